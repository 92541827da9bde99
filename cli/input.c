#include "input.h"

#include "fail.h"
#include "literal.h"

#include <errno.h>
#include <fcntl.h>
#include <parquet_cow/storage.h>
#include <unistd.h>

enum { MAGIC_SIZE = 4 };

/* The magic alone would also claim a CSV header such as "PARENT_ID". In Parquet, binary follows. */
static bool starts_like_parquet(const char *data, size_t size) {
    if (size <= MAGIC_SIZE)
        return false;
    const char next = data[MAGIC_SIZE];
    const bool has_magic =
        memcmp(data, "PAR1", MAGIC_SIZE) == 0 || memcmp(data, "PARE", MAGIC_SIZE) == 0;
    return has_magic && g_ascii_iscntrl(next) && !g_ascii_isspace(next);
}

static pcow_status read_all(int descriptor, const char *name, GString *bytes, pcow_error *error) {
    char block[1 << 16];
    for (;;) {
        const ssize_t size = read(descriptor, block, sizeof block);
        if (size == 0)
            return PCOW_OK;
        if (size > 0)
            g_string_append_len(bytes, block, size);
        else if (errno != EINTR)
            return FAIL(error, PCOW_IO_ERROR, name, "cannot read the batch: %s", g_strerror(errno));
    }
}

static pcow_status load_object(const char *path, input *batch, pcow_error *error) {
    pcow_source source = PCOW_INIT(pcow_source);
    TRY(pcow_storage_open(batch->asked->storage, path, &source, error));
    char head[MAGIC_SIZE + 1];
    const size_t size = MIN(sizeof head, source.size);
    pcow_status status = source.read(source.context, 0, size, head, error);
    if (status == PCOW_OK && starts_like_parquet(head, size))
        return request_open_source(batch->asked, &source, &batch->file, error);
    if (status == PCOW_OK)
        status = source.read(source.context, 0, source.size,
                             g_string_set_size(batch->bytes, source.size)->str, error);
    source.close(source.context);
    return status;
}

/* A Parquet file is read where it lies. Anything else, a pipe too, is read into memory. */
static pcow_status load_path(const char *path, input *batch, pcow_error *error) {
    if (is_url(path))
        return load_object(path, batch, error);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, PCOW_IO_ERROR, path, "cannot open the batch: %s", g_strerror(errno));
    char head[MAGIC_SIZE + 1];
    const bool is_parquet = pread(descriptor, head, sizeof head, 0) == sizeof head &&
                            starts_like_parquet(head, sizeof head);
    const pcow_status status = is_parquet
                                   ? request_open_file(batch->asked, path, &batch->file, error)
                                   : read_all(descriptor, path, batch->bytes, error);
    close(descriptor);
    return status;
}

static pcow_status read_memory(void *context, uint64_t offset, size_t size, void *out,
                               pcow_error *error) {
    const GString *bytes = context;
    if (offset > bytes->len || size > bytes->len - offset)
        return FAIL(error, PCOW_CORRUPT, NULL, "the batch ends too early");
    memcpy(out, bytes->str + offset, size);
    return PCOW_OK;
}

static pcow_status open_memory(const char *name, input *batch, pcow_error *error) {
    pcow_source source = PCOW_INIT(pcow_source);
    source.context = batch->bytes;
    source.name = name;
    source.size = batch->bytes->len;
    source.read = read_memory;
    return request_open_source(batch->asked, &source, &batch->file, error);
}

static bool has_columns(const struct ArrowSchema *schema, const GPtrArray *names) {
    for (guint i = 0; i < names->len; i++) {
        int64_t column = 0;
        while (column < schema->n_children &&
               !g_str_equal(schema->children[column]->name, names->pdata[i]))
            column++;
        if (column == schema->n_children)
            return false;
    }
    return true;
}

/* Where a needed column is nested or missing, all are read, and the library finds or names it. */
static pcow_status read_parquet(const input_needs *needs, input *batch, pcow_error *error) {
    pcow_read_options options = PCOW_INIT(pcow_read_options);
    options.fit_int96 = true;
    if (needs->columns) {
        struct ArrowSchema schema;
        TRY(pcow_file_schema(batch->file, &schema, error));
        if (has_columns(&schema, needs->columns)) {
            options.columns = (const char *const *)needs->columns->pdata;
            options.column_count = needs->columns->len;
        }
        schema.release(&schema);
    }
    TRY(pcow_file_check_calendar(batch->file, &options, error));
    return pcow_file_read(batch->file, &options, &batch->stream, error);
}

static pcow_status keep_first_path(void *context, const char *path, pcow_error *error) {
    (void)error;
    char **first = context;
    if (!*first)
        *first = g_strdup(path);
    return PCOW_OK;
}

/* The dataset's schema costs a footer for each file. For keys alone the first file's will do,
 * but a listing finishes an interrupted change, which a dry run must not, and a table's files may
 * have other names and types than it has. */
static pcow_status read_types(const input_needs *needs, struct ArrowSchema *schema,
                              pcow_error *error) {
    g_autofree char *first = NULL;
    if (needs->columns && !needs->asked->table && !request_has(needs->asked, OPTION_DRY_RUN))
        TRY(pcow_dataset_list(needs->table, keep_first_path, &first, error));
    pcow_file *file = NULL;
    if (first && request_open_file(needs->asked, first, &file, error) == PCOW_OK) {
        const pcow_status status = pcow_file_schema(file, schema, error);
        pcow_file_close(file);
        if (status != PCOW_OK || has_columns(schema, needs->columns))
            return status;
        schema->release(schema);
    }
    return pcow_dataset_schema(needs->table, schema, error);
}

static pcow_status read_text(const char *name, const input_needs *needs, input *batch,
                             pcow_error *error) {
    struct ArrowSchema table;
    TRY(read_types(needs, &table, error));
    const request *asked = needs->asked;
    const text_options options = {
        .table = &table,
        .columns = needs->columns ? (const char *const *)needs->columns->pdata : NULL,
        .column_count = needs->columns ? needs->columns->len : 0,
        .order_by = asked->order_by,
        .op = asked->op,
        .encoding = asked->encoding,
        .date_order = asked->date_order,
        .decimal_mark = asked->decimal_mark,
        .is_private = needs->is_private};
    batch->name = name;
    const pcow_status status = text_batch_read(g_steal_pointer(&batch->bytes), &options,
                                               &batch->stream, &batch->lines, error);
    table.release(&table);
    if (status != PCOW_OK)
        g_strlcpy(error->file, name, sizeof error->file);
    return status;
}

void input_add_line(const input *batch, pcow_error *error) {
    if (error->batch_row < 0 || (size_t)error->batch_row >= batch->lines.count)
        return;
    g_autofree char *cause = g_strdup_printf("%s (line %zu of %s)", error->message,
                                             batch->lines.numbers[error->batch_row], batch->name);
    if (g_strlcpy(error->message, cause, sizeof error->message) >= sizeof error->message)
        *g_utf8_find_prev_char(error->message, error->message + sizeof error->message - 1) = '\0';
}

static pcow_status open_from(const input_needs *needs, input *batch, pcow_error *error) {
    const bool is_piped = g_str_equal(needs->asked->from, "-");
    const char *name = is_piped ? "standard input" : needs->asked->from;
    GString *bytes = batch->bytes = g_string_new(NULL);
    TRY(is_piped ? read_all(STDIN_FILENO, name, bytes, error) : load_path(name, batch, error));
    if (starts_like_parquet(bytes->str, bytes->len))
        TRY(open_memory(name, batch, error));
    if (batch->file)
        return read_parquet(needs, batch, error);
    return read_text(name, needs, batch, error);
}

/* The row holds the --where values first. One whose column is also set gets another name. */
static pcow_status open_literal(const input_needs *needs, input *batch, pcow_error *error) {
    const request *asked = needs->asked;
    const assignments *where = &asked->where;
    assignments *row = &batch->row;
    *row = (assignments){g_ptr_array_new_with_free_func(g_free), g_ptr_array_new()};
    bool is_renamed = false;
    for (guint i = 0; i < where->columns->len; i++) {
        const char *name = where->columns->pdata[i];
        const bool is_set = names_include(asked->set.columns, name);
        g_ptr_array_add(row->columns, g_strconcat(is_set ? "--where " : "", name, NULL));
        is_renamed |= is_set;
    }
    for (guint i = 0; i < asked->set.columns->len; i++)
        g_ptr_array_add(row->columns, g_strdup(asked->set.columns->pdata[i]));
    g_ptr_array_extend(row->values, where->values, NULL, NULL);
    g_ptr_array_extend(row->values, asked->set.values, NULL, NULL);

    if (is_renamed)
        batch->key_in_batch = (const char *const *)row->columns->pdata;
    if (!literal_may_nest(&asked->set))
        return literal_stream(row, NULL, &batch->stream, error);
    struct ArrowSchema table;
    TRY(pcow_dataset_schema(needs->table, &table, error));
    const pcow_status status = literal_stream(row, &table, &batch->stream, error);
    table.release(&table);
    return status;
}

pcow_status input_open(const input_needs *needs, input *batch, pcow_error *error) {
    const request *asked = needs->asked;
    const GPtrArray *key = asked->from ? asked->key : asked->where.columns;
    *batch = (input){.asked = asked, .key = (const char *const *)key->pdata, .key_count = key->len};
    return asked->from ? open_from(needs, batch, error) : open_literal(needs, batch, error);
}

void input_close(input *batch) {
    if (batch->stream.release)
        batch->stream.release(&batch->stream);
    pcow_file_close(batch->file);
    g_free(batch->lines.numbers);
    if (batch->bytes)
        g_string_free(batch->bytes, TRUE);
    g_clear_pointer(&batch->row.columns, g_ptr_array_unref);
    g_clear_pointer(&batch->row.values, g_ptr_array_unref);
}

pcow_status input_check_selection(const request *asked, pcow_error *error) {
    if (request_has(asked, OPTION_REMEMBER_DELETES) && !asked->order_by)
        return WRONG(error, "--remember-deletes needs --order-by, to tell which events are late");
    if (!request_has(asked, OPTION_FROM))
        TRY(request_refuse(asked, OPTIONS_OF_TEXT, OPTION_WHERE | OPTION_ROWS, error));
    if (request_has(asked, OPTION_ROWS))
        return request_refuse(asked, OPTION_ROWS,
                              OPTION_KEY | OPTION_WHERE | OPTION_ORDER_BY | OPTION_OP, error);
    if (request_has(asked, OPTION_WHERE)) {
        for (guint i = 0; i < asked->key->len; i++)
            if (!names_include(asked->where.columns, asked->key->pdata[i]))
                return WRONG(error, "no --where gives a value for the key column \"%s\"",
                             (const char *)asked->key->pdata[i]);
        return request_refuse(asked, OPTION_WHERE, OPTION_FROM | OPTION_ORDER_BY | OPTION_OP,
                              error);
    }
    if (!request_has(asked, OPTION_KEY | OPTION_FROM))
        return WRONG(error, "say which rows: --where COL=VALUE, or --key COL --from BATCH");
    if (!request_has(asked, OPTION_KEY))
        return WRONG(error, "--from needs --key, to name the columns that identify a row");
    if (!request_has(asked, OPTION_FROM))
        return WRONG(error, "--key needs --from, to name the batch that holds the keys");
    return PCOW_OK;
}

pcow_status input_check_keys(const request *asked, pcow_error *error) {
    TRY(request_refuse(asked, OPTION_ROWS, OPTION_FROM, error));
    return input_check_selection(asked, error);
}

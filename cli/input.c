/* Reads the batch of --from: tells Parquet from text, and finds the types of the latter. */
#include "session.h"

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

static pcow_status load_object(session *s, const char *path, pcow_error *error) {
    pcow_source source = PCOW_INIT(pcow_source);
    TRY(pcow_storage_open(s->run.storage, path, &source, error));
    char head[MAGIC_SIZE + 1];
    const size_t size = MIN(sizeof head, source.size);
    pcow_status status = source.read(source.context, 0, size, head, error);
    if (status == PCOW_OK && starts_like_parquet(head, size))
        return pcow_file_open_source(&source, &s->run, &s->batch.file, error);
    if (status == PCOW_OK)
        status = source.read(source.context, 0, source.size,
                             g_string_set_size(s->batch.bytes, source.size)->str, error);
    source.close(source.context);
    return status;
}

/* A Parquet file is read where it lies. Anything else, a pipe too, is read into memory. */
static pcow_status load_path(session *s, const char *path, pcow_error *error) {
    if (is_url(path))
        return load_object(s, path, error);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, PCOW_IO_ERROR, path, "cannot open the batch: %s", g_strerror(errno));
    char head[MAGIC_SIZE + 1];
    const bool is_parquet = pread(descriptor, head, sizeof head, 0) == sizeof head &&
                            starts_like_parquet(head, sizeof head);
    const pcow_status status = is_parquet ? pcow_file_open(path, &s->run, &s->batch.file, error)
                                          : read_all(descriptor, path, s->batch.bytes, error);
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
static pcow_status read_parquet(input *batch, const GPtrArray *columns, pcow_error *error) {
    pcow_read_options options = PCOW_INIT(pcow_read_options);
    options.fit_int96 = true;
    if (columns) {
        struct ArrowSchema schema;
        TRY(pcow_file_schema(batch->file, &schema, error));
        if (has_columns(&schema, columns)) {
            options.columns = STRINGS(columns);
            options.column_count = columns->len;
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
static pcow_status read_types(session *s, const GPtrArray *columns, struct ArrowSchema *schema,
                              pcow_error *error) {
    g_autofree char *first = NULL;
    if (columns && !s->asked->table && !request_has(s->asked, OPTION_DRY_RUN))
        TRY(pcow_dataset_list(s->dataset, keep_first_path, &first, error));
    g_autoptr(pcow_file) file = NULL;
    if (first && pcow_file_open(first, &s->run, &file, error) == PCOW_OK) {
        TRY(pcow_file_schema(file, schema, error));
        if (has_columns(schema, columns))
            return PCOW_OK;
        schema->release(schema);
    }
    return pcow_dataset_schema(s->dataset, schema, error);
}

static pcow_status read_as_text(session *s, const GPtrArray *columns, bool is_private,
                                pcow_error *error) {
    const request *asked = s->asked;
    input *batch = &s->batch;
    struct ArrowSchema table;
    TRY(read_types(s, columns, &table, error));
    const text_options options = {&table,    columns,        asked->order_by,
                                  asked->op, asked->dialect, is_private};
    const pcow_status status = text_batch_read(g_steal_pointer(&batch->bytes), &options,
                                               &batch->stream, batch->lines, error);
    table.release(&table);
    if (status != PCOW_OK)
        g_strlcpy(error->file, batch->name, sizeof error->file);
    return status;
}

static GPtrArray *key_columns(const request *asked) {
    GPtrArray *columns = g_ptr_array_new();
    g_ptr_array_extend(columns, asked->key, NULL, NULL);
    if (asked->order_by && !names_include(columns, asked->order_by))
        g_ptr_array_add(columns, (char *)asked->order_by);
    return columns;
}

static pcow_status open_from(session *s, batch_use use, pcow_error *error) {
    const bool is_piped = g_str_equal(s->asked->from, "-");
    const char *name = s->batch.name = is_piped ? "standard input" : s->asked->from;
    GString *bytes = s->batch.bytes;
    TRY(is_piped ? read_all(STDIN_FILENO, name, bytes, error) : load_path(s, name, error));
    const pcow_source memory = {sizeof memory, .context = bytes, .name = name, .size = bytes->len,
                                .read = read_memory};
    if (starts_like_parquet(bytes->str, bytes->len))
        TRY(pcow_file_open_source(&memory, &s->run, &s->batch.file, error));
    g_autoptr(GPtrArray) columns = use == BATCH_ROWS ? NULL : key_columns(s->asked);
    return s->batch.file ? read_parquet(&s->batch, columns, error)
                         : read_as_text(s, columns, use == BATCH_SUBJECTS, error);
}

/* The readers of text batches put all that they repeat in quotation marks, which a value may hold
 * too. So everything from the first mark to the last goes, but for the name of a key's column. */
static void hide_quotations(const request *asked, pcow_error *error) {
    char *rest = error->message;
    for (guint i = 0; i < asked->key->len; i++) {
        g_autofree char *place = g_strdup_printf("column \"%s\": ", (char *)asked->key->pdata[i]);
        char *found = strstr(error->message, place);
        if (found && strchr(found, '"') == strchr(error->message, '"'))
            rest = found + strlen(place);
    }
    char *first = strpbrk(rest, "\"'");
    if (error->status != PCOW_BAD_BATCH || !first)
        return;
    const char *last = first;
    for (const char *mark = first; mark; mark = strpbrk(mark + 1, "\"'"))
        last = mark;
    g_autofree char *hidden = g_strconcat("\"***\"", last == first ? "" : last + 1, NULL);
    g_strlcpy(first, hidden, sizeof error->message - (size_t)(first - error->message));
}

pcow_status session_open_batch(session *s, batch_use use, pcow_error *error) {
    const request *asked = s->asked;
    const GPtrArray *key = asked->from ? asked->key : asked->where.columns;
    s->batch.key = (pcow_key_options){sizeof s->batch.key, STRINGS(key), key->len};
    TRY(session_open_dataset(s, error));
    const pcow_status status =
        asked->from ? open_from(s, use, error) : session_open_literal(s, error);
    if (status != PCOW_OK && use == BATCH_SUBJECTS)
        hide_quotations(asked, error);
    return status;
}

size_t line_of(const input *batch, int64_t batch_row) {
    const size_t row = (size_t)batch_row;
    return row < batch->lines->len ? g_array_index(batch->lines, size_t, row) : row + 1;
}

void input_add_line(const input *batch, pcow_error *error) {
    if (error->batch_row < 0 || (size_t)error->batch_row >= batch->lines->len)
        return;
    g_autofree char *cause = g_strdup_printf("%s (line %zu of %s)", error->message,
                                             line_of(batch, error->batch_row), batch->name);
    if (g_strlcpy(error->message, cause, sizeof error->message) >= sizeof error->message)
        *g_utf8_find_prev_char(error->message, error->message + sizeof error->message - 1) = '\0';
}

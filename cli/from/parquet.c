#include "from/parquet.h"

#include "fail.h"
#include "request.h"

#include <errno.h>
#include <parquet_cow/describe.h>

typedef struct chain {
    batch_files *files;
    GPtrArray *columns;
    GArray *starts;
    size_t rows;                     /* of the files so far */
    struct ArrowArrayStream current; /* of the file at hand */
    struct ArrowSchema schema;       /* of the first file with rows, */
    const char *first;               /* which has this name */
    char failure[sizeof(pcow_error)];
} chain;

bool has_columns(const struct ArrowSchema *schema, const GPtrArray *names) {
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
static pcow_status read_file(chain *c, pcow_error *error) {
    const pcow_file *file = c->files->parquet;
    pcow_read_options options = {sizeof options, .fit_int96 = true};
    if (c->columns) {
        struct ArrowSchema schema;
        TRY(pcow_file_schema(file, &schema, error));
        if (has_columns(&schema, c->columns)) {
            options.columns = STRINGS(c->columns);
            options.column_count = c->columns->len;
        }
        schema.release(&schema);
    }
    TRY(pcow_file_check_calendar(file, &options, error));
    return pcow_file_read(file, &options, &c->current, error);
}

/* A file with no rows may have columns of no type, so it counts only as the batch's last resort. */
static pcow_status pass_empty_files(chain *c, pcow_error *error) {
    while (c->files->parquet) {
        pcow_file_info *info;
        TRY(pcow_file_describe(c->files->parquet, PCOW_DESCRIBE_FOOTER, &info, error));
        const size_t rows = (size_t)info->rows;
        pcow_file_info_free(info);
        g_array_append_val(c->starts, c->rows);
        c->rows += rows;
        if (rows > 0 || (!c->first && c->files->opened == c->files->paths->len))
            break;
        TRY(batch_files_next(c->files, error));
    }
    return PCOW_OK;
}

/* Writers call a list's elements by different names. */
static bool has_same_layout(const struct ArrowSchema *a, const struct ArrowSchema *b) {
    bool is_same = g_str_equal(a->format, b->format) && a->n_children == b->n_children &&
                   !a->dictionary == !b->dictionary &&
                   (!a->dictionary || has_same_layout(a->dictionary, b->dictionary));
    for (int64_t i = 0; is_same && i < a->n_children; i++)
        is_same = has_same_layout(a->children[i], b->children[i]) &&
                  (!g_str_equal(a->format, "+s") ||
                   g_str_equal(a->children[i]->name, b->children[i]->name));
    return is_same;
}

/* Leaves `current` released after the last. */
static pcow_status start_file(chain *c, pcow_error *error) {
    TRY(pass_empty_files(c, error));
    if (!c->files->parquet)
        return PCOW_OK;
    TRY(read_file(c, error));
    struct ArrowSchema schema;
    if (c->current.get_schema(&c->current, &schema) != 0)
        return FAIL(error, PCOW_BAD_BATCH, c->files->name, "%s",
                    c->current.get_last_error(&c->current));
    if (!c->first) {
        c->first = c->files->name;
        c->schema = schema;
        return PCOW_OK;
    }
    const bool is_same = has_same_layout(&c->schema, &schema);
    schema.release(&schema);
    return is_same ? PCOW_OK
                   : FAIL(error, PCOW_BAD_BATCH, c->files->name,
                          "its columns differ from those of %s in name, order or type: give each "
                          "kind of file as a batch of its own",
                          c->first);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    chain *c = stream->private_data;
    return c->current.release ? c->current.get_schema(&c->current, out) : EINVAL;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    chain *c = stream->private_data;
    out->release = NULL;
    while (c->current.release) {
        const int code = c->current.get_next(&c->current, out);
        if (code != 0 || out->release || c->files->opened == c->files->paths->len)
            return code;
        c->current.release(&c->current);
        pcow_error error;
        if (batch_files_next(c->files, &error) != PCOW_OK || start_file(c, &error) != PCOW_OK) {
            pcow_error_format(&error, c->failure, sizeof c->failure);
            return error.status == PCOW_IO_ERROR ? EIO : EINVAL;
        }
    }
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    chain *c = stream->private_data;
    return c->failure[0] || !c->current.release ? c->failure
                                                : c->current.get_last_error(&c->current);
}

static void release(struct ArrowArrayStream *stream) {
    chain *c = stream->private_data;
    if (c->current.release)
        c->current.release(&c->current);
    if (c->schema.release)
        c->schema.release(&c->schema);
    g_clear_pointer(&c->columns, g_ptr_array_unref);
    g_free(c);
    stream->release = NULL;
}

pcow_status parquet_batch_read(batch_files *files, GPtrArray *columns, GArray *starts,
                               struct ArrowArrayStream *stream, pcow_error *error) {
    chain *c = g_new(chain, 1);
    *c = (chain){files, columns ? g_ptr_array_ref(columns) : NULL, .starts = starts};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, c};
    return start_file(c, error);
}

/* Writes a stream of rows to a new file: Parquet, CSV or JSON Lines. */
#include <strings.h>

#include "arrow/input.h"
#include "arrow/lines.h"
#include "base/arguments.h"
#include "base/options.h"
#include "io/writing.h"
#include "surgery/edit.h"

enum { WRITE_STEP = 1 << 20 };

typedef struct saving {
    struct ArrowArrayStream *rows;
    pcow_save_options options;
    pcow_pool *pool;
    pcow_file *model;
    pcow_edit *edit;
    pcow_writing writing;
    pcow_buffer text; /* that is yet to be written */
    int64_t count;
} saving;

static void saving_free(saving *s) {
    if (s->rows->release)
        s->rows->release(s->rows);
    pcow_buffer_free(&s->text);
    pcow_writing_free(&s->writing);
    pcow_edit_free(s->edit);
    pcow_file_close(s->model);
    pcow_pool_free(s->pool);
}

static pcow_status save_parquet(saving *s, const char *path, pcow_error *error) {
    struct ArrowSchema schema = {0};
    PCOW_TRY(pcow_stream_status(s->rows, s->rows->get_schema(s->rows, &schema), "", error));
    const pcow_status status = pcow_file_create(&schema, NULL, &s->model, error);
    schema.release(&schema);
    PCOW_TRY(status);
    PCOW_TRY(pcow_edit_new(s->model, &s->edit, error));
    PCOW_TRY(pcow_edit_append(s->edit, s->rows, error));
    s->edit->like = s->options.like;
    s->count = (int64_t)s->edit->appended_rows;
    return pcow_edit_save_on(s->edit, path, false, s->pool, NULL, error);
}

static pcow_status flush(saving *s, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&s->text, error));
    PCOW_TRY(
        pcow_pool_progress(s->pool, "writing rows", (uint64_t)PCOW_MAX(s->count, 0), 0, error));
    if (s->text.size)
        PCOW_TRY(pcow_writing_append(&s->writing, pcow_buffer_bytes(&s->text), error));
    s->text.size = 0;
    return PCOW_OK;
}

static pcow_status add_line(void *context, pcow_buffer *line, pcow_error *error) {
    saving *s = context;
    pcow_buffer_append(&s->text, line->data, line->size);
    pcow_buffer_append_u8(&s->text, '\n');
    s->count++;
    return s->text.size < WRITE_STEP ? PCOW_OK : flush(s, error);
}

static pcow_status save_text(saving *s, const char *path, bool is_csv, pcow_error *error) {
    s->writing = (pcow_writing){{.path = path, .like = s->options.like}, .pool = s->pool};
    s->count = is_csv ? -1 : 0; /* the header is no row */
    PCOW_TRY(pcow_writing_begin(pcow_pool_storage(s->pool), &s->writing, error));
    PCOW_TRY(pcow_rows_as_lines(s->rows, is_csv, add_line, s, error));
    PCOW_TRY(flush(s, error));
    return pcow_writing_publish(&s->writing, error);
}

static bool has_ending(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

static pcow_status save(saving *s, const char *path, pcow_error *error) {
    PCOW_TRY(pcow_pool_new(s->options.run, &s->pool, error));
    PCOW_TRY(pcow_check_target(pcow_pool_storage(s->pool), path, error));
    if (has_ending(path, ".parquet"))
        return save_parquet(s, path, error);
    if (has_ending(path, ".csv"))
        return save_text(s, path, true, error);
    if (has_ending(path, ".jsonl") || has_ending(path, ".ndjson"))
        return save_text(s, path, false, error);
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                     "the name must tell the format: end it with .parquet, .csv or .jsonl");
}

pcow_status pcow_rows_save(struct ArrowArrayStream *rows, const char *path,
                           const pcow_save_options *options, int64_t *count, pcow_error *error) {
    PCOW_REQUIRE(rows, error);
    PCOW_REQUIRE(rows->release, error);
    PCOW_AUTO(saving) s = {.rows = rows};
    PCOW_REQUIRE(path, error);
    PCOW_REQUIRE(count, error);
    PCOW_TRY(PCOW_READ_OPTIONS(&s.options, options, error));
    PCOW_TRY(pcow_in_file(save(&s, path, error), error, path));
    *count = s.count;
    return PCOW_OK;
}

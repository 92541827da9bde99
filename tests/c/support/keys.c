#include "support/keys.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct producer {
    struct ArrowArrayStream stream;
    struct ArrowSchema field, *fields[1];
    struct ArrowArray column, *columns[1];
    const void *buffers[2];
    bool is_read;
} producer;

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    producer *self = stream->private_data;
    *schema = (struct ArrowSchema){"+s", "", .n_children = 1, .children = self->fields,
                                   .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    producer *self = stream->private_data;
    *array = (struct ArrowArray){.length = self->column.length,
                                 .n_buffers = 1,
                                 .buffers = self->buffers,
                                 .n_children = 1,
                                 .children = self->columns,
                                 .release = self->is_read ? NULL : release_array};
    self->is_read = true;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return NULL;
}

struct ArrowArrayStream *keys_stream(const int64_t *ids, size_t count) {
    static producer self;
    self = (producer){.stream = {get_schema, get_next, get_last_error, release_stream, &self},
                      .field = {"l", "id", .flags = ARROW_FLAG_NULLABLE, .release = release_schema},
                      .fields = {&self.field},
                      .column = {(int64_t)count, .n_buffers = 2, .buffers = self.buffers,
                                 .release = release_array},
                      .columns = {&self.column},
                      .buffers = {NULL, ids}};
    return &self.stream;
}

struct ArrowArrayStream *null_key_stream(void) {
    static const int64_t zeros[1];
    producer *self = keys_stream(zeros, 1)->private_data;
    self->buffers[0] = zeros;
    self->column.null_count = 1;
    return &self->stream;
}

pcow_file *keys_file(const char *path, const int64_t *ids, size_t count) {
    struct ArrowArrayStream *stream = keys_stream(ids, count);
    struct ArrowSchema schema;
    get_schema(stream, &schema);
    const pcow_create_options options = {
        .struct_size = sizeof options, .row_group_rows = 700, .page_rows = 100};
    pcow_error error;
    pcow_file *file;
    pcow_edit *edit;
    assert_ok(pcow_file_create(&schema, &options, &file, &error));
    assert_ok(pcow_edit_new(file, &edit, &error));
    assert_ok(pcow_edit_append(edit, stream, &error));
    assert_ok(pcow_edit_save(edit, path, NULL, NULL, &error));
    pcow_edit_free(edit);
    pcow_file_close(file);
    assert_ok(pcow_file_open(path, NULL, &file, &error));
    return file;
}

int enter_scratch(void **state) {
    const char *parent = getenv("TMPDIR");
    char *path;
    if (asprintf(&path, "%s/pcow-test-XXXXXX", parent ? parent : "/tmp") < 0)
        return -1;
    *state = path;
    return mkdtemp(path) ? chdir(path) : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

int leave_scratch(void **state) {
    const int result = chdir("/") | nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

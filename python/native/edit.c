/* The calls of edit.h. */
#include "records.h"
#include "stream.h"

#include <stdlib.h>

FUNCTION(edit_new) {
    pcow_file *file = get_handle(self, "file", "File")->file;
    RUN(self, pcow_edit_new, file, &self->edit);
}

FUNCTION(edit_update) {
    size_t count;
    const int64_t *rows = get_integers(required(in), "rows", &count);
    struct ArrowArrayStream *values = get_stream(in, "values");
    RUN(self, pcow_edit_update, self->on->edit, rows, count, values);
}

FUNCTION(edit_take_after) {
    const char *like = get_path(in, "like");
    RUN(self, pcow_edit_take_after, self->on->edit, like);
}

FUNCTION(edit_delete) {
    size_t count;
    const int64_t *rows = get_integers(required(in), "rows", &count);
    RUN(self, pcow_edit_delete, self->on->edit, rows, count);
}

FUNCTION(edit_append) {
    struct ArrowArrayStream *rows = get_stream(in, "rows");
    RUN(self, pcow_edit_append, self->on->edit, rows);
}

FUNCTION(edit_put_columns) {
    const bool replaces = get_flag(in, "replace");
    struct ArrowArrayStream *values = get_stream(in, "values");
    RUN(self, replaces ? pcow_edit_replace_columns : pcow_edit_add_columns, self->on->edit, values);
}

FUNCTION(edit_drop_columns) {
    size_t count;
    const char **names = get_names(required(in), "columns", &count);
    RUN(self, pcow_edit_drop_columns, self->on->edit, names, count);
}

FUNCTION(edit_rename_columns) {
    size_t count;
    const char **names = get_names(in, "old_names", &count);
    const char **new_names = get_other_names(in, "new_names", count);
    RUN(self, pcow_edit_rename_columns, self->on->edit, names, new_names, count);
}

FUNCTION(edit_set_field_ids) {
    const struct ArrowSchema *schema = get_schema(in, "schema");
    RUN(self, pcow_edit_set_field_ids, self->on->edit, schema);
}

FUNCTION(edit_conform) {
    const struct ArrowSchema *schema = get_schema(in, "schema");
    RUN(self, pcow_edit_conform, self->on->edit, schema);
}

FUNCTION(edit_drop_metadata) {
    const char *key = get_text(required(in), "key");
    RUN(self, pcow_edit_drop_metadata, self->on->edit, key);
}

/* With no path, it only plans. */
FUNCTION(edit_save) {
    const char *path = get_path(required(in), "path");
    const pcow_run_options *run = get_run_options(self);
    pcow_edit_report *report = NULL;
    if (path ? RUN(self, pcow_edit_save, self->on->edit, path, run, &report)
             : RUN(self, pcow_edit_plan, self->on->edit, run, &report))
        self->result = record_of(&edit_report_type, report);
    pcow_edit_report_free(report);
}

static pcow_status write_memory(void *context, const void *data, size_t size,
                                pcow_error *Py_UNUSED(error)) {
    return fwrite(data, 1, size, context) == size ? PCOW_OK : PCOW_NO_MEMORY;
}

FUNCTION(edit_to_bytes) {
    const pcow_run_options *run = get_run_options(self);
    char *data = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&data, &size);
    const pcow_sink sink = {.struct_size = sizeof sink, .context = memory, .write = write_memory};
    const bool has_failed = memory && !RUN(self, pcow_edit_write, self->on->edit, &sink, run, NULL);
    const bool is_whole = memory && fclose(memory) == 0 && data;
    if (!has_failed)
        self->result =
            is_whole ? PyBytes_FromStringAndSize(data, (Py_ssize_t)size) : PyErr_NoMemory();
    free(data);
}

PyMethodDef edit_methods[] = {METHOD(edit_new),           METHOD(edit_update),
                              METHOD(edit_delete),        METHOD(edit_take_after),
                              METHOD(edit_append),        METHOD(edit_put_columns),
                              METHOD(edit_drop_columns),  METHOD(edit_rename_columns),
                              METHOD(edit_set_field_ids), METHOD(edit_conform),
                              METHOD(edit_drop_metadata), METHOD(edit_save),
                              METHOD(edit_to_bytes),      {0}};

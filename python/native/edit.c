/* The calls of edit.h. */
#include "arguments.h"
#include "parquet_cow/table.h"
#include "records.h"
#include "stream.h"

#include <stdlib.h>

FUNCTION(edit_new) {
    handle *file;
    if (!PyArg_ParseTuple(args, "O&", as_file, &file))
        return NULL;
    handle *self = handle_new(HANDLE_EDIT, args);
    if (!self)
        return NULL;
    pcow_error error;
    return handle_opened(self, pcow_edit_new(file->file, &self->edit, &error), &error);
}

FUNCTION(edit_update) {
    handle *self;
    position_list rows;
    struct ArrowArrayStream *batch;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_edit, &self, as_position_list, &rows, as_stream,
                          &batch))
        return NULL;
    RETURN_NONE_AFTER(self, pcow_edit_update(self->edit, rows.items, rows.count, batch, &error));
}

FUNCTION(edit_take_after) {
    handle *self;
    const char *like;
    if (!PyArg_ParseTuple(args, "O&O&", as_edit, &self, as_text, &like))
        return NULL;
    RETURN_NONE_AFTER(self, pcow_edit_take_after(self->edit, like, &error));
}

FUNCTION(edit_delete) {
    handle *self;
    position_list rows;
    if (!PyArg_ParseTuple(args, "O&O&", as_edit, &self, as_position_list, &rows))
        return NULL;
    RETURN_NONE_AFTER(self, pcow_edit_delete(self->edit, rows.items, rows.count, &error));
}

typedef pcow_status batch_call(pcow_edit *, struct ArrowArrayStream *, pcow_error *);

static PyObject *with_batch(batch_call *call, PyObject *args) {
    handle *self;
    struct ArrowArrayStream *batch;
    if (!PyArg_ParseTuple(args, "O&O&", as_edit, &self, as_stream, &batch))
        return NULL;
    RETURN_NONE_AFTER(self, call(self->edit, batch, &error));
}

FUNCTION(edit_append) {
    return with_batch(pcow_edit_append, args);
}

FUNCTION(edit_add_columns) {
    return with_batch(pcow_edit_add_columns, args);
}

FUNCTION(edit_replace_columns) {
    return with_batch(pcow_edit_replace_columns, args);
}

FUNCTION(edit_drop_columns) {
    handle *self;
    TEXT_LIST(names);
    if (!PyArg_ParseTuple(args, "O&O&", as_edit, &self, as_text_list, &names))
        return NULL;
    RETURN_NONE_AFTER(self, pcow_edit_drop_columns(self->edit, names.items, names.count, &error));
}

FUNCTION(edit_rename_columns) {
    handle *self;
    TEXT_LIST(names);
    TEXT_LIST(new_names);
    if (!PyArg_ParseTuple(args, "O&O&O&", as_edit, &self, as_text_list, &names, as_text_list,
                          &new_names))
        return NULL;
    const size_t count = Py_MIN(names.count, new_names.count);
    RETURN_NONE_AFTER(
        self, pcow_edit_rename_columns(self->edit, names.items, new_names.items, count, &error));
}

FUNCTION(edit_set_field_ids) {
    handle *self;
    struct ArrowSchema *schema;
    if (!PyArg_ParseTuple(args, "O&O&", as_edit, &self, as_schema, &schema))
        return NULL;
    RETURN_NONE_AFTER(self, pcow_edit_set_field_ids(self->edit, schema, &error));
}

FUNCTION(edit_conform) {
    handle *self;
    struct ArrowSchema *schema;
    if (!PyArg_ParseTuple(args, "O&O&", as_edit, &self, as_schema, &schema))
        return NULL;
    RETURN_NONE_AFTER(self, pcow_edit_conform(self->edit, schema, &error));
}

FUNCTION(edit_drop_metadata) {
    handle *self;
    const char *key;
    if (!PyArg_ParseTuple(args, "O&s", as_edit, &self, &key))
        return NULL;
    RETURN_NONE_AFTER(self, pcow_edit_drop_metadata(self->edit, key, &error));
}

/* With no path, it only plans. */
FUNCTION(edit_save) {
    handle *self;
    const char *path;
    listener call = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&", as_edit, &self, as_text, &path, as_listener, &call) ||
        !handle_claim(self))
        return NULL;
    pcow_edit_report *report = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = path ? pcow_edit_save(self->edit, path, &call.run, &report, &error)
                              : pcow_edit_plan(self->edit, &call.run, &report, &error));
    self->is_busy = false;
    PyObject *result =
        listener_succeeded(&call, status, &error) ? record_of(&edit_report_type, report) : NULL;
    pcow_edit_report_free(report);
    return result;
}

static pcow_status write_memory(void *context, const void *data, size_t size,
                                pcow_error *Py_UNUSED(error)) {
    return fwrite(data, 1, size, context) == size ? PCOW_OK : PCOW_NO_MEMORY;
}

static bool write_to(FILE *memory, handle *self, listener *call) {
    if (!handle_claim(self))
        return false;
    const pcow_sink sink = {.struct_size = sizeof sink, .context = memory, .write = write_memory};
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_edit_write(self->edit, &sink, &call->run, NULL, &error));
    self->is_busy = false;
    return listener_succeeded(call, status, &error);
}

FUNCTION(edit_to_bytes) {
    handle *self;
    listener call = {0};
    if (!PyArg_ParseTuple(args, "O&O&", as_edit, &self, as_listener, &call))
        return NULL;
    char *data = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&data, &size);
    if (!memory)
        return PyErr_NoMemory();
    const bool is_written = write_to(memory, self, &call);
    const bool is_whole = fclose(memory) == 0 && data;
    PyObject *result = NULL;
    if (is_written)
        result = is_whole ? PyBytes_FromStringAndSize(data, (Py_ssize_t)size) : PyErr_NoMemory();
    free(data);
    return result;
}

PyMethodDef edit_methods[] = {METHOD(edit_new),
                              METHOD(edit_update),
                              METHOD(edit_delete),
                              METHOD(edit_take_after),
                              METHOD(edit_append),
                              METHOD(edit_add_columns),
                              METHOD(edit_replace_columns),
                              METHOD(edit_drop_columns),
                              METHOD(edit_rename_columns),
                              METHOD(edit_set_field_ids),
                              METHOD(edit_conform),
                              METHOD(edit_drop_metadata),
                              METHOD(edit_save),
                              METHOD(edit_to_bytes),
                              {0}};

/* The calls of index.h. */
#include "arguments.h"
#include "records.h"
#include "stream.h"

#include <stdlib.h>

FUNCTION(index_open) {
    handle *self = handle_new(HANDLE_INDEX, args);
    if (!self)
        return NULL;
    const char *directory;
    TEXT_LIST(key);
    pcow_index_options options = PCOW_INIT(pcow_index_options);
    pcow_limits limits;
    if (!PyArg_ParseTuple(args, "yO&O&O&O&", &directory, as_text_list, &key, as_bool,
                          &options.rebuild, as_listener, &self->listener, as_limits, &limits)) {
        Py_DECREF(self->capsule);
        return NULL;
    }
    options.key = key.items;
    options.key_count = key.count;
    pcow_run_options run = self->listener.run;
    run.limits = &limits;
    options.run = &run;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_index_open(directory, &options, &self->index, &error));
    return handle_opened(self, status, &error);
}

FUNCTION(index_add) {
    handle *self, *file;
    TEXT_LIST(key);
    pcow_index_file entry = PCOW_INIT(pcow_index_file);
    if (!PyArg_ParseTuple(args, "O&(yzO&)O&", as_index, &self, &entry.name, &entry.version,
                          as_text_list, &key, as_file, &file))
        return NULL;
    entry.key = key.items;
    RETURN_NONE_AFTER(self, pcow_index_add(self->index, &entry, file->file, &error));
}

static PyObject *replace(handle *self, const char *old_name, const pcow_edit *edit,
                         const pcow_index_file *entry, const pcow_file *file) {
    RETURN_NONE_AFTER(self, pcow_index_replace(self->index, old_name, edit, entry, file, &error));
}

FUNCTION(index_replace) {
    handle *self, *edit, *file;
    const char *old_name;
    TEXT_LIST(key);
    pcow_index_file entry = PCOW_INIT(pcow_index_file);
    if (!PyArg_ParseTuple(args, "O&yO&(yzO&)O&", as_index, &self, &old_name, as_edit, &edit,
                          &entry.name, &entry.version, as_text_list, &key, as_file, &file) ||
        !handle_claim(edit))
        return NULL;
    entry.key = key.items;
    PyObject *result = replace(self, old_name, edit->edit, &entry, file->file);
    edit->is_busy = false;
    return result;
}

FUNCTION(index_remove) {
    handle *self;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&y", as_index, &self, &name))
        return NULL;
    RETURN_NONE_AFTER(self, pcow_index_remove(self->index, name, &error));
}

FUNCTION(index_commit) {
    handle *self;
    pcow_index_commit_options options = PCOW_INIT(pcow_index_commit_options);
    if (!PyArg_ParseTuple(args, "O&O&", as_index, &self, as_bool, &options.erase))
        return NULL;
    RETURN_NONE_AFTER(self, pcow_index_commit(self->index, &options, &error));
}

FUNCTION(index_verify) {
    handle *self;
    if (!PyArg_ParseTuple(args, "O&", as_index, &self))
        return NULL;
    RETURN_NONE_AFTER(self, pcow_index_verify(self->index, &error));
}

FUNCTION(index_describe) {
    handle *self;
    if (!PyArg_ParseTuple(args, "O&", as_index, &self) || !handle_claim(self))
        return NULL;
    pcow_index_info *info = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_index_describe(self->index, &info, &error));
    PyObject *result =
        handle_succeeded(self, status, &error) ? record_of(&index_info_type, info) : NULL;
    pcow_index_info_free(info);
    return result;
}

/* Candidates wait here, so that the GIL is taken once for many: two rows, then a name. */
typedef struct candidates {
    listener *listener;
    PyObject *by_file; /* name: (batch rows, rows) */
    size_t size;
    char waiting[1 << 20];
} candidates;

static bool add_candidate(PyObject *by_file, const char *name, int64_t batch_row, int64_t row) {
    PyObject *key = text_of(name);
    if (!key)
        return false;
    PyObject *lists = Py_XNewRef(PyDict_GetItem(by_file, key));
    if (!lists && (lists = Py_BuildValue("([][])")) && PyDict_SetItem(by_file, key, lists) < 0)
        Py_CLEAR(lists);
    const bool added =
        lists && append_new(PyTuple_GetItem(lists, 0), PyLong_FromLongLong(batch_row)) &&
        append_new(PyTuple_GetItem(lists, 1),
                   row == PCOW_ROW_BY_BOUNDS ? Py_NewRef(Py_None) : PyLong_FromLongLong(row));
    Py_XDECREF(lists);
    Py_DECREF(key);
    return added;
}

/* Hands over those that wait, and then one more unless `last_name` is NULL. */
static pcow_status hand_over(candidates *self, const char *last_name, const int64_t last_rows[2]) {
    const PyGILState_STATE state = PyGILState_Ensure();
    bool added = true;
    for (size_t at = 0; added && at < self->size;) {
        int64_t rows[2];
        memcpy(rows, self->waiting + at, sizeof rows);
        const char *name = self->waiting + at + sizeof rows;
        added = add_candidate(self->by_file, name, rows[0], rows[1]);
        at += sizeof rows + strlen(name) + 1;
    }
    if (added && last_name)
        add_candidate(self->by_file, last_name, last_rows[0], last_rows[1]);
    self->size = 0;
    return listener_leave(self->listener, state);
}

static pcow_status on_candidate(void *context, const pcow_candidate *candidate,
                                pcow_error *Py_UNUSED(error)) {
    candidates *self = context;
    const char *name = candidate->name;
    const int64_t rows[2] = {candidate->batch_row, candidate->row};
    const size_t name_size = strlen(name) + 1;
    if (sizeof rows + name_size > sizeof self->waiting - self->size)
        return hand_over(self, name, rows);
    memcpy(self->waiting + self->size, rows, sizeof rows);
    memcpy(self->waiting + self->size + sizeof rows, name, name_size);
    self->size += sizeof rows + name_size;
    return PCOW_OK;
}

static bool look_up(handle *self, struct ArrowArrayStream *batch, candidates *found) {
    if (!handle_claim(self))
        return false;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_index_lookup(self->index, batch, NULL, on_candidate, found, &error));
    hand_over(found, NULL, NULL);
    return handle_succeeded(self, status, &error);
}

FUNCTION(index_lookup) {
    handle *self;
    struct ArrowArrayStream *batch;
    if (!PyArg_ParseTuple(args, "O&O&", as_index, &self, as_stream, &batch))
        return NULL;
    candidates *found = malloc(sizeof *found);
    if (!found)
        return PyErr_NoMemory();
    found->listener = &self->listener;
    found->size = 0;
    PyObject *by_file = found->by_file = PyDict_New();
    if (by_file && !look_up(self, batch, found))
        Py_CLEAR(by_file);
    free(found);
    return by_file;
}

PyMethodDef index_methods[] = {METHOD(index_open),     METHOD(index_add),    METHOD(index_replace),
                               METHOD(index_remove),   METHOD(index_commit), METHOD(index_verify),
                               METHOD(index_describe), METHOD(index_lookup), {0}};

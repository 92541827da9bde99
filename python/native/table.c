/* Each callback calls its namesake in parquet_cow.table._Calls, which gives text as bytes. */
#include "table.h"

#include "arguments.h"
#include "records.h"
#include "stream.h"

static bool parse_file(PyObject *item, size_t width, const char **texts, pcow_table_file *file) {
    *file = (pcow_table_file){.struct_size = sizeof *file, .partition = texts};
    size_t size;
    PyObject *values;
    if (!PyArg_ParseTuple(item, "yO&O&OO&O&", &file->path, as_text, &file->version, as_size, &size,
                          &values, as_bool, &file->has_deleted_rows, as_bool, &file->is_superseded))
        return false;
    file->size = size;
    for (size_t i = 0; i < width; i++)
        if (!as_text(PyTuple_GetItem(values, (Py_ssize_t)i), &texts[i]))
            return false;
    return true;
}

static bool parse_lists(bound_format *self, PyObject *field_items, PyObject *file_items) {
    const size_t width = (size_t)PyTuple_Size(field_items);
    const size_t count = (size_t)PyTuple_Size(file_items);
    PyMem_Free(self->arrays);
    self->arrays = PyMem_Malloc(count * (sizeof(pcow_table_file) + (1 + width) * sizeof(void *)) +
                                width * (sizeof(pcow_partition_field) + sizeof(void *)));
    if (!self->arrays)
        return PyErr_NoMemory();
    pcow_table_file *files = self->arrays;
    pcow_partition_field *fields = (void *)(files + count);
    const pcow_table_file **file_list = (void *)(fields + width);
    const pcow_partition_field **field_list = (void *)(file_list + count);
    const char **texts = (void *)(field_list + width);
    for (size_t i = 0; i < width; i++) {
        pcow_partition_field *field = &fields[i];
        field->struct_size = sizeof *field;
        field_list[i] = field;
        if (!PyArg_ParseTuple(PyTuple_GetItem(field_items, (Py_ssize_t)i), "O&O&O&", as_text,
                              &field->source, as_bool, &field->is_identity, as_bool,
                              &field->is_current))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        file_list[i] = &files[i];
        if (!parse_file(PyTuple_GetItem(file_items, (Py_ssize_t)i), width, texts + i * width,
                        &files[i]))
            return false;
    }
    self->table.partition_fields = field_list;
    self->table.partition_field_count = width;
    self->table.files = file_list;
    self->table.file_count = count;
    return true;
}

static pcow_status on_list(void *context, pcow_table_operation operation, const pcow_table **table,
                           pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_XDECREF(self->listed);
    self->listed = PyObject_CallMethod(self->calls, "list", "i", (int)operation);
    self->table = (pcow_table)PCOW_INIT(pcow_table);
    PyObject *fields, *files;
    int matching = 0;
    if (self->listed && PyArg_ParseTuple(self->listed, "O&ssO!O!i", as_schema, &self->table.schema,
                                         &self->table.shape, &self->table.codec, &PyTuple_Type,
                                         &fields, &PyTuple_Type, &files, &matching))
        parse_lists(self, fields, files);
    self->table.matching = (pcow_matching)matching;
    *table = &self->table;
    return listener_answer(self->listener, state, error);
}

/* Ends a callback whose result, which this drops, is the capsule of a stream or None. */
static pcow_status give_stream(bound_format *self, PyGILState_STATE state, PyObject *result,
                               struct ArrowArrayStream *out, pcow_error *error) {
    struct ArrowArrayStream *stream;
    if (result && result != Py_None && as_stream(result, &stream)) {
        *out = *stream;
        stream->release = NULL;
    }
    Py_XDECREF(result);
    return listener_answer(self->listener, state, error);
}

static pcow_status on_bounds(void *context, const char *column, struct ArrowArrayStream *bounds,
                             pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(self->calls, "bounds", "N", text_of(column));
    return give_stream(self, state, result, bounds, error);
}

static pcow_status on_deleted_rows(void *context, size_t file, struct ArrowArrayStream *rows,
                                   pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(self->calls, "deleted_rows", "n", (Py_ssize_t)file);
    return give_stream(self, state, result, rows, error);
}

static pcow_status on_partition(void *context, size_t field, struct ArrowArrayStream *values,
                                struct ArrowArrayStream *texts, pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallMethod(self->calls, "partition", "nN", (Py_ssize_t)field, stream_move(values));
    return give_stream(self, state, result, texts, error);
}

static pcow_status on_place(void *context, size_t file, const char *const *partition,
                            const char **path, pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_XDECREF(self->placed);
    self->placed = PyObject_CallMethod(self->calls, "place", "nN", (Py_ssize_t)file,
                                       texts_of(partition, self->table.partition_field_count));
    if (self->placed)
        as_text(self->placed, path);
    return listener_answer(self->listener, state, error);
}

/* `running` is the capsule of a commit, whose context is its format until that commit returns. */
static PyObject *holds_keys(PyObject *running, PyObject *added) {
    const pcow_table_commit *commit = PyCapsule_GetPointer(running, NULL);
    const bound_format *self = PyCapsule_GetContext(running);
    if (!self)
        return PyErr_Format(PyExc_ValueError, "this commit is over");
    listener own = {0};
    const pcow_table_format *format = table_format_of(added, &own);
    if (!format)
        return NULL;
    bool holds = false;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = commit->holds_keys(commit, format, &holds, &error));
    const bool succeeded =
        listener_succeeded(own.type || own.refusal ? &own : self->listener, status, &error);
    listener_clear(&own);
    return succeeded ? PyBool_FromLong(holds) : NULL;
}

static pcow_status on_commit(void *context, pcow_table_commit *commit, pcow_error *error) {
    static PyMethodDef method = {"holds_keys", holds_keys, METH_O, NULL};
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *running = PyCapsule_New(commit, NULL, NULL), *result = NULL, *failure;
    PyObject *change = running ? record_of(&change_report_type, commit->change) : NULL;
    if (change) {
        PyCapsule_SetContext(running, self);
        result = PyObject_CallMethod(self->calls, "commit", "NNN", change,
                                     texts_of(commit->matched, commit->matched_count),
                                     PyCFunction_New(&method, running));
        PyCapsule_SetContext(running, NULL);
    }
    long long snapshot, races_lost;
    if (result && PyArg_ParseTuple(result, "O&LLO", as_bool, &commit->has_snapshot, &snapshot,
                                   &races_lost, &failure)) {
        commit->snapshot = snapshot;
        commit->races_lost = races_lost;
        if (failure != Py_None)
            PyErr_Restore(PyObject_Type(failure), Py_NewRef(failure),
                          PyException_GetTraceback(failure));
    }
    Py_XDECREF(result);
    Py_XDECREF(running);
    return listener_answer(self->listener, state, error);
}

static void destroy(PyObject *capsule) {
    bound_format *self = PyCapsule_GetPointer(capsule, NULL);
    Py_XDECREF(self->calls);
    Py_XDECREF(self->listed);
    Py_XDECREF(self->placed);
    history_answer_free(&self->answer);
    PyMem_Free(self->arrays);
    PyMem_Free(self);
}

const pcow_table_format *table_format_of(PyObject *format, listener *owner) {
    PyObject *module = PyImport_ImportModule("parquet_cow.table");
    PyObject *calls = module ? PyObject_CallMethod(module, "_Calls", "(O)", format) : NULL;
    Py_XDECREF(module);
    if (!calls)
        return NULL;
    bound_format *self = PyMem_Malloc(sizeof *self);
    PyObject *capsule = self ? PyCapsule_New(self, NULL, destroy) : PyErr_NoMemory();
    if (!capsule) {
        Py_DECREF(calls);
        PyMem_Free(self);
        return NULL;
    }
    *self = (bound_format){.format = {sizeof self->format, self, on_list, on_bounds,
                                      on_deleted_rows, on_partition, on_place, on_commit, false},
                           .listener = owner,
                           .calls = calls};
    PyObject *is_part = PyObject_GetAttrString(calls, "is_part");
    self->format.is_part = is_part == Py_True;
    Py_XDECREF(is_part);
    self->format.history = PyObject_HasAttrString(format, "_history") ? &history_calls : NULL;
    Py_XDECREF(owner->table);
    owner->table = capsule;
    return is_part ? &self->format : NULL;
}

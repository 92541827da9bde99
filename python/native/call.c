#include "call.h"

#include "errors.h"
#include "records.h"

static const char capsule_name[] = "parquet_cow.handle";

static bool has_object(const call *self) {
    return self->dataset || self->edit || self->file || self->index || self->storage;
}

static void destroy(PyObject *capsule) {
    /* Closing can release a caller's arrays, whose Python code must not find an exception set. */
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    call *self = PyCapsule_GetPointer(capsule, capsule_name);
    if (has_object(self)) {
        PyThreadState *thread = PyEval_SaveThread();
        pcow_dataset_close(self->dataset);
        pcow_edit_free(self->edit);
        pcow_file_close(self->file);
        pcow_index_close(self->index);
        pcow_storage_free(self->storage);
        PyEval_RestoreThread(thread);
    }
    listener_clear(&self->own);
    Py_XDECREF(self->in.kept);
    PyMem_Free(self);
    PyErr_Restore(type, value, traceback);
}

call *handle_in(call *self, PyObject *capsule) {
    static const pcow_error busy = {.status = PCOW_INVALID_ARGUMENT,
                                    .row_group = -1,
                                    .page = -1,
                                    .batch_row = -1,
                                    .message = "an edit or an index takes one call at a time"};
    call *handle = capsule ? PyCapsule_GetPointer(capsule, capsule_name) : NULL;
    if (handle && handle->is_busy) {
        raise_error(&busy);
    } else if (handle && (handle->edit || handle->index)) {
        handle->is_busy = true;
        self->claimed[self->claimed[0] != NULL] = handle;
    }
    return handle ? handle : self;
}

static void begin(call *self, PyObject *args, PyObject *keywords) {
    PyObject *handle = PyTuple_Size(args) > 0 ? PyTuple_GetItem(args, 0) : Py_None;
    self->in = (fields){keywords, Py_BuildValue("[OO]", handle, keywords ? keywords : args), false};
    self->on = handle_in(self, handle == Py_None ? NULL : handle);
    self->listener = self->on->dataset || self->on->index ? &self->on->own : &self->own;
}

PyObject *call_run(call_body *body, PyObject *args, PyObject *keywords) {
    call *self = PyMem_Calloc(1, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(self, capsule_name, destroy);
    if (!capsule) {
        PyMem_Free(self);
        return NULL;
    }
    self->capsule = capsule;
    begin(self, args, keywords);
    if (!PyErr_Occurred())
        body(self, self->in);
    for (size_t i = 0; i < 2 && self->claimed[i]; i++)
        self->claimed[i]->is_busy = false;
    PyObject *result = self->result;
    if (!result)
        result = Py_NewRef(has_object(self) ? capsule : Py_None);
    if (PyErr_Occurred())
        Py_CLEAR(result);
    Py_DECREF(capsule);
    return result;
}

bool call_begin(call *self) {
    self->thread = PyErr_Occurred() ? NULL : PyEval_SaveThread();
    return self->thread;
}

bool call_end(call *self, pcow_status status) {
    if (!self->thread)
        return false;
    PyEval_RestoreThread(self->thread);
    return listener_succeeded(self->listener, status, &self->error);
}

call *get_handle(call *self, const char *name, const char *class_name) {
    const fields owner = get_instance(required(self->in), name, "parquet_cow", class_name);
    return handle_in(self, get_object(owner, "_handle"));
}

const pcow_run_options *get_run_options(call *self) {
    const fields in = self->in, limits = get_instance(in, "limits", "parquet_cow", "Limits");
    listener *own = &self->own;
    listener_init(own, get_converted(in, "progress", "callback"));
    own->run.threads = get_count(in, "threads");
    own->run.compression_level = get_integer(in, "compression_level");
    if (get_object(in, "storage"))
        own->run.storage = get_handle(self, "storage", "Storage")->storage;
    own->limits.footer_size = get_count(limits, "footer_size");
    own->limits.page_size = get_count(limits, "page_size");
    own->limits.columns = get_count(limits, "columns");
    own->limits.depth = get_count(limits, "depth");
    own->limits.memory = get_count(limits, "memory");
    return &own->run;
}

pcow_status call_collect(call *self, PyGILState_STATE state, PyObject *item) {
    append_new(self->result, item);
    return listener_leave(self->listener, state);
}

/* One call of a function of the module: `function(handle, **keywords)`, where the handle may be
 * None or left out.
 *
 * A call that opens an object of the library lives on in a capsule, and that is the object's
 * handle. It keeps its arguments alive, and closes the object when the last reference goes. */
#ifndef PCOW_PYTHON_CALL_H
#define PCOW_PYTHON_CALL_H

#include "arguments.h"
#include "listener.h"

typedef struct call {
    PyObject *capsule; /* that owns this */
    fields in;
    struct call *on; /* the handle that it was given; itself with none */
    /* What it gives, unless an exception is set. The default is its handle, or else None. */
    PyObject *result;
    pcow_dataset *dataset; /* it opens at most one of these five */
    pcow_edit *edit;
    pcow_file *file;
    pcow_index *index;
    pcow_storage *storage;
    listener own;
    listener *listener; /* a dataset's and an index's serves every call on it */
    bool is_busy;       /* an edit or an index takes one call at a time */
    struct call *claimed[2];
    PyThreadState *thread;
    pcow_error error;
} call;

typedef void call_body(call *self, fields in);
PyObject *call_run(call_body *body, PyObject *args, PyObject *keywords);

/* Defines a function of the module, and gives its line in a table of methods. */
#define FUNCTION(name)                                                                       \
    static call_body name##_body;                                                            \
    static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) { \
        return call_run(name##_body, args, keywords);                                        \
    }                                                                                        \
    static void name##_body(call *self, __attribute__((unused)) fields in)
#define METHOD(name) \
    { #name, (PyCFunction)(void (*)(void))name, METH_VARARGS | METH_KEYWORDS, NULL }

/* Unless an exception is set, calls the library, and raises what a callback raised or else any
 * error. True on success. The arguments are evaluated without the GIL, and the error comes last. */
#define RUN(self, function, ...) \
    call_end(self, call_begin(self) ? (function)(__VA_ARGS__, &(self)->error) : PCOW_CANCELLED)
bool call_begin(call *self);
bool call_end(call *self, pcow_status status);

/* A handle, or that of an instance of the package's class. For none, or with an exception, they
 * give one that has no object. */
call *handle_in(call *self, PyObject *capsule);
call *get_handle(call *self, const char *name, const char *class_name);

/* From the keywords threads, progress, storage, limits and compression_level. */
const pcow_run_options *get_run_options(call *self);

/* For a callback that began with PyGILState_Ensure: adds a new item to the list in `result`. */
pcow_status call_collect(call *self, PyGILState_STATE state, PyObject *item);

#endif

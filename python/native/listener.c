#include "listener.h"

#include "errors.h"

#include <time.h>

/* Taking the GIL from a busy thread costs milliseconds, so it is not done at every step. */
enum { MILLISECONDS_BETWEEN_LOOKS = 50 };

static bool is_time_to_look(listener *self) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const int64_t now = (int64_t)clock.tv_sec * 1000 + clock.tv_nsec / 1000000;
    if (now < self->next_look)
        return false;
    self->next_look = now + MILLISECONDS_BETWEEN_LOOKS;
    return true;
}

static pcow_status on_progress(void *context, const char *stage, uint64_t done, uint64_t total,
                               pcow_error *Py_UNUSED(error)) {
    listener *self = context;
    if (self->type)
        return PCOW_CANCELLED;
    if (!self->progress && !is_time_to_look(self))
        return PCOW_OK;
    const PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_CheckSignals() == 0 && self->progress)
        Py_DecRef(PyObject_CallFunction(self->progress, "sKK", stage, (unsigned long long)done,
                                        (unsigned long long)total));
    return listener_leave(self, state);
}

void listener_init(listener *self, PyObject *progress) {
    self->progress = progress;
    self->limits.struct_size = sizeof self->limits;
    self->run = (pcow_run_options){.struct_size = sizeof self->run,
                                   .progress = on_progress,
                                   .progress_context = self,
                                   .limits = &self->limits};
}

pcow_status listener_leave(listener *self, PyGILState_STATE state) {
    if (self->type)
        PyErr_Clear();
    else
        PyErr_Fetch(&self->type, &self->value, &self->traceback);
    PyGILState_Release(state);
    return self->type ? PCOW_CANCELLED : PCOW_OK;
}

pcow_status listener_answer(listener *self, PyGILState_STATE state, pcow_error *error) {
    if (self->type || !PyErr_Occurred())
        return listener_leave(self, state);
    PyErr_Fetch(&self->type, &self->value, &self->traceback);
    PyErr_NormalizeException(&self->type, &self->value, &self->traceback);
    if (!error_of(self->value, error))
        return listener_leave(self, state);
    if (self->traceback)
        PyException_SetTraceback(self->value, self->traceback);
    Py_XDECREF(self->refusal);
    self->refusal = self->value;
    self->refused = *error;
    self->value = NULL;
    Py_CLEAR(self->type);
    Py_CLEAR(self->traceback);
    PyGILState_Release(state);
    return error->status;
}

bool listener_succeeded(listener *self, pcow_status status, const pcow_error *error) {
    if (self->type)
        PyErr_Restore(self->type, self->value, self->traceback);
    else if (status == PCOW_OK)
        return true;
    else if (self->refusal && memcmp(error, &self->refused, sizeof *error) == 0)
        PyErr_SetObject((PyObject *)Py_TYPE(self->refusal), self->refusal);
    else
        raise_error(error);
    self->type = self->value = self->traceback = NULL;
    Py_CLEAR(self->refusal); /* its traceback may hold the handle that owns this */
    return false;
}

void listener_clear(listener *self) {
    Py_CLEAR(self->refusal);
    Py_CLEAR(self->type);
    Py_CLEAR(self->value);
    Py_CLEAR(self->traceback);
}

/* Stands between a call that runs without the GIL and Python: it passes on progress, looks for
 * Ctrl-C, and keeps what a callback raises until the call has returned. */
#ifndef PCOW_PYTHON_LISTENER_H
#define PCOW_PYTHON_LISTENER_H

#include "binding.h"

typedef struct listener {
    pcow_run_options run; /* points to this listener */
    pcow_limits limits;
    PyObject *progress; /* borrowed; may be NULL */
    int64_t next_look;  /* when to look for signals again, in milliseconds */
    PyObject *type, *value, *traceback;
    PyObject *refusal;  /* the last parquet_cow.Error that a callback raised */
    pcow_error refused; /* what the library was told of that */
} listener;

/* Sets a zeroed listener up where it is to stay. */
void listener_init(listener *self, PyObject *progress);

/* Ends a callback that began with PyGILState_Ensure. Keeps the first exception that was set, and
 * returns what the callback should. */
pcow_status listener_leave(listener *self, PyGILState_STATE state);

/* The same, but a parquet_cow.Error goes to the library, which may deal with it. */
pcow_status listener_answer(listener *self, PyGILState_STATE state, pcow_error *error);

/* After the call: raises what a callback raised, or else any error. */
bool listener_succeeded(listener *self, pcow_status status, const pcow_error *error);

void listener_clear(listener *self);

#endif

/* Turns the library's errors into the exceptions of parquet_cow.errors. */
#ifndef PCOW_PYTHON_ERRORS_H
#define PCOW_PYTHON_ERRORS_H

#include "binding.h"

/* A new exception, which is not raised. */
PyObject *exception_of(const pcow_error *error);
void raise_error(const pcow_error *error);

/* The reverse. False for an exception that is not one of those. */
bool error_of(PyObject *exception, pcow_error *error);

#endif

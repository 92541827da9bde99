/* Turns the library's errors into the exceptions of parquet_cow.errors. */
#ifndef PCOW_PYTHON_ERRORS_H
#define PCOW_PYTHON_ERRORS_H

#include "binding.h"

/* A new exception, which is not raised. */
PyObject *exception_of(const pcow_error *error);

/* The reverse. False for an exception that is not one of those. */
bool error_of(PyObject *exception, pcow_error *error);

/* Raises `error` unless `status` is PCOW_OK. */
bool succeeded(pcow_status status, const pcow_error *error);

/* The same, as the result of a function that returns None. */
PyObject *none_or_raise(pcow_status status, const pcow_error *error);

#endif

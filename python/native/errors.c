#include "errors.h"

PyObject *exception_of(const pcow_error *error) {
    char line[sizeof *error + 256];
    return PyObject_CallMethod(module_of("parquet_cow.errors"), "_from_native", "iyyyiyLL",
                               (int)error->status, pcow_error_format(error, line, sizeof line),
                               error->message, error->file, (int)error->row_group, error->column,
                               (long long)error->page, (long long)error->batch_row);
}

bool error_of(PyObject *exception, pcow_error *error) {
    PyObject *parts =
        PyObject_CallMethod(module_of("parquet_cow.errors"), "_to_native", "O", exception);
    int status, row_group;
    long long page, batch_row;
    const char *message, *file, *column;
    const bool is_ours = parts && parts != Py_None &&
                         PyArg_ParseTuple(parts, "iyyyiLL", &status, &message, &file, &column,
                                          &row_group, &page, &batch_row);
    if (is_ours) {
        *error = (pcow_error){(pcow_status)status, row_group, page, batch_row, "", "", "", {0}};
        snprintf(error->message, sizeof error->message, "%s", message);
        snprintf(error->file, sizeof error->file, "%s", file);
        snprintf(error->column, sizeof error->column, "%s", column);
    }
    Py_XDECREF(parts);
    return is_ours;
}

void raise_error(const pcow_error *error) {
    PyObject *exception = exception_of(error);
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
}

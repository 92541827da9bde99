/* What the parts of the extension share. The extension converts arguments and results and nothing
 * more: python/parquet_cow/ is the interface, and _native.pyi there gives each function's types. */
#ifndef PCOW_PYTHON_BINDING_H
#define PCOW_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <parquet_cow/parquet_cow.h>

#define WITHOUT_GIL(statement)                       \
    do {                                             \
        PyThreadState *thread = PyEval_SaveThread(); \
        statement;                                   \
        PyEval_RestoreThread(thread);                \
    } while (0)

/* Declares a function of the module, and its line in a table of methods. */
#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define METHOD(name) \
    { #name, name, METH_VARARGS, NULL }

extern PyMethodDef dataset_methods[];
extern PyMethodDef edit_methods[];
extern PyMethodDef erasure_methods[];
extern PyMethodDef file_methods[];
extern PyMethodDef index_methods[];
extern PyMethodDef part_methods[];
extern PyMethodDef storage_methods[];
extern PyMethodDef stream_methods[];

#endif

/* What the parts of the extension share. The extension converts arguments and results and nothing
 * more: python/parquet_cow/ is the interface. */
#ifndef PCOW_PYTHON_BINDING_H
#define PCOW_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <parquet_cow/parquet_cow.h>

extern PyMethodDef columns_methods[], dataset_methods[], edit_methods[], erasure_methods[],
    file_methods[], history_methods[], index_methods[], storage_methods[], stream_methods[],
    table_methods[];

/* One of the package's modules, borrowed. A look at sys.modules is quicker than an import. */
static inline PyObject *module_of(const char *name) {
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), name);
    return module ? module : PyErr_Format(PyExc_ImportError, "%s is not loaded", name);
}

static inline PyObject *class_of(const char *module_name, const char *name) {
    PyObject *module = module_of(module_name);
    return module ? PyObject_GetAttrString(module, name) : NULL;
}

#endif

/* The module parquet_cow._native. */
#include "binding.h"

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "parquet_cow._native"};
    PyMethodDef *const parts[] = {columns_methods, dataset_methods, edit_methods,  erasure_methods,
                                  file_methods,    history_methods, index_methods, storage_methods,
                                  stream_methods,  table_methods};

    PyObject *module = PyModule_Create(&definition);
    bool failed = !module || PyModule_AddStringConstant(module, "version", pcow_version()) < 0;
    for (size_t i = 0; !failed && i < sizeof parts / sizeof *parts; i++)
        failed = PyModule_AddFunctions(module, parts[i]) < 0;
    if (failed)
        Py_CLEAR(module);
    return module;
}

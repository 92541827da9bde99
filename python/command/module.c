/* The module parquet_cow._command: the program of cli/, with Python as its host. It stands apart so
 * that the package loads no GLib. It has its own copy of the library, and so its own storage. */
#include "arguments.h"
#include "handle.h"
#include "program.h"
#include "records.h"
#include "table.h"

typedef struct python_host {
    PyObject *open, *migrate;
    PyObject *result; /* holds what the program was lent */
    listener listener;
} python_host;

static PyObject *tuple_of(const GPtrArray *texts) {
    return texts_of((const char *const *)texts->pdata, texts->len);
}

static pcow_status open_table(void *context, request *asked, pcow_error *error) {
    python_host *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    self->result = PyObject_CallFunction(self->open, "NNN", text_of(asked->path),
                                         text_of(asked->catalog), tuple_of(asked->properties));
    PyObject *format;
    if (self->result &&
        PyArg_ParseTuple(self->result, "yO&O", &asked->path, as_storage, &asked->storage, &format))
        asked->table = table_format_of(format, &self->listener);
    return listener_answer(&self->listener, state, error);
}

static pcow_status migrate(void *context, const request *asked, const char **report,
                           pcow_error *error) {
    python_host *self = context;
    const pcow_limits *limits = &asked->limits;
    const PyGILState_STATE state = PyGILState_Ensure();
    self->result = PyObject_CallFunction(
        self->migrate, "NNNNN(NN)k(kkkk)i", text_of(asked->path), text_of(asked->new_table),
        text_of(asked->catalog), tuple_of(asked->properties), text_of(asked->location),
        tuple_of(asked->partition_types.columns), tuple_of(asked->partition_types.values),
        asked->threads, limits->footer_size, limits->page_size, limits->columns, limits->depth,
        request_has(asked, OPTION_JSON));
    if (self->result)
        as_text(self->result, report);
    return listener_answer(&self->listener, state, error);
}

FUNCTION(run) {
    TEXT_LIST(words);
    python_host self = {0};
    if (!PyArg_ParseTuple(args, "O&OO", as_text_list, &words, &self.open, &self.migrate))
        return NULL;
    g_autofree char **arguments = g_new0(char *, words.count + 1);
    memcpy(arguments, words.items, words.count * sizeof *arguments);
    const table_host host = {&self, open_table, migrate};
    int status;
    WITHOUT_GIL(status = program_run(arguments, &host));
    const bool is_over = listener_succeeded(&self.listener, PCOW_OK, NULL);
    listener_clear(&self.listener);
    Py_XDECREF(self.result);
    return is_over ? PyLong_FromLong(status) : NULL;
}

PyMODINIT_FUNC PyInit__command(void);

PyMODINIT_FUNC PyInit__command(void) {
    static PyMethodDef methods[] = {METHOD(run), {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "parquet_cow._command",
                                     .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddFunctions(module, storage_methods) < 0)
        Py_CLEAR(module);
    return module;
}

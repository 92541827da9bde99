/* The module parquet_cow._command: the program of cli/, with Python as its host. It stands apart so
 * that the package loads no GLib. It has its own copy of the library, and so its own storage. */
#include "condition.h"
#include "program.h"
#include "records.h"
#include "table.h"

static PyObject *tuple_of(const GPtrArray *texts) {
    return texts_of((const char *const *)texts->pdata, texts->len);
}

static pcow_status open_table(void *context, request *asked, pcow_error *error) {
    call *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(
        get_object(self->in, "open"), "NNNNN", text_of(asked->path), text_of(asked->catalog),
        tuple_of(asked->properties), text_of(asked->branch),
        request_has(asked, OPTION_CREATE) ? tuple_of(asked->partition_by) : Py_NewRef(Py_None));
    const fields opened = {keep(self->in, result), self->in.kept, false};
    if (opened.object) {
        asked->path = get_path(opened, "path");
        asked->storage = handle_in(self, get_object(opened, "storage"))->storage;
        asked->table = get_table(self, opened);
    }
    return listener_answer(self->listener, state, error);
}

static pcow_status migrate(void *context, const request *asked, const char **report,
                           pcow_error *error) {
    call *self = context;
    const pcow_limits *limits = &asked->limits;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(
        get_object(self->in, "migrate"), "NNNNNN(NN)k(kkkk)i", text_of(asked->path),
        text_of(asked->new_table), text_of(asked->catalog), tuple_of(asked->properties),
        text_of(asked->location), tuple_of(asked->table_properties),
        tuple_of(asked->partition_types.columns), tuple_of(asked->partition_types.values),
        asked->threads, limits->footer_size, limits->page_size, limits->columns, limits->depth,
        request_has(asked, OPTION_JSON));
    if (keep(self->in, result))
        *report = PyBytes_AsString(result);
    return listener_answer(self->listener, state, error);
}

static pcow_status read_sql(void *context, request *asked, bool is_discreet, pcow_error *error) {
    call *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(
        get_object(self->in, "read_sql"), "NNNi", tuple_of(asked->where_sql),
        tuple_of(asked->set_sql.columns), tuple_of(asked->set_sql.values), is_discreet);
    const fields prepared = {keep(self->in, result), self->in.kept, false};
    asked->predicate = get_expression(self, prepared, "predicate");
    asked->computed = get_expression(self, prepared, "computed");
    return listener_answer(self->listener, state, error);
}

FUNCTION(run) {
    size_t count;
    const char **words = get_paths(in, "words", &count);
    char **arguments = keep_zeros(in, count + 1, sizeof *arguments);
    const table_host host = {self, open_table, migrate, read_sql};
    if (!call_begin(self))
        return;
    const int status = program_run(memcpy(arguments, words, count * sizeof *words), &host);
    if (call_end(self, PCOW_OK))
        self->result = PyLong_FromLong(status);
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

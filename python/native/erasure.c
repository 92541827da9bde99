/* The calls of forget.h that erase, or that serve an erasure elsewhere. */
#include "arguments.h"
#include "errors.h"
#include "records.h"
#include "stream.h"

typedef struct request {
    pcow_forget_options options;
    text_list key, redact, values;
} request;

static void request_free(request *self) {
    text_list_free(&self->key);
    text_list_free(&self->redact);
    text_list_free(&self->values);
}

#define REQUEST(name) __attribute__((cleanup(request_free))) request name = {0}

static int as_request(PyObject *tuple, void *out) {
    request *self = out;
    pcow_forget_options *options = &self->options;
    options->struct_size = sizeof *options;
    if (!PyArg_ParseTuple(tuple, "O&O&O&O&O&O&(O&O&O&)", as_text_list, &self->key, as_text_list,
                          &self->redact, as_text_list, &self->values, as_bool, &options->receipt,
                          as_text, &options->receipt_path, as_bool, &options->purge, as_text,
                          &options->output, as_text, &options->stage_directory, as_bool,
                          &options->dry_run))
        return 0;
    options->key = self->key.items;
    options->key_count = self->key.count;
    options->redact = self->redact.items;
    options->redact_values = self->values.items;
    options->redact_count = self->redact.count;
    return 1;
}

static PyObject *report_of(handle *self, pcow_status status, const pcow_error *error,
                           pcow_forget_report *report) {
    PyObject *result =
        handle_succeeded(self, status, error) ? record_of(&forget_report_type, report) : NULL;
    pcow_forget_report_free(report);
    return result;
}

FUNCTION(dataset_forget) {
    handle *self;
    struct ArrowArrayStream *subjects;
    REQUEST(asked);
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(args, "O&O&O&|O&y#", as_dataset, &self, as_stream, &subjects, as_request,
                          &asked, as_bool, &asked.options.only_row_values,
                          &asked.options.row_values, &size))
        return NULL;
    asked.options.row_values_size = (size_t)size;
    pcow_forget_report *report = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status =
                    pcow_dataset_forget(self->dataset, subjects, &asked.options, &report, &error));
    return report_of(self, status, &error, report);
}

FUNCTION(dataset_ask) {
    handle *self;
    struct ArrowArrayStream *subjects;
    REQUEST(asked);
    TEXT_LIST(items);
    int question;
    PyObject *places;
    if (!PyArg_ParseTuple(args, "O&O&O&iO&Y", as_dataset, &self, as_stream, &subjects, as_request,
                          &asked, &question, as_text_list, &items, &places))
        return NULL;
    uint32_t *bits = (void *)PyByteArray_AsString(places);
    RETURN_NONE_AFTER(self, pcow_dataset_ask(self->dataset, subjects, &asked.options,
                                             (pcow_question)question, TEXTS(items), bits, &error));
}

typedef struct driver {
    handle *dataset;
    PyObject *commit, *ask;
} driver;

static pcow_status on_commit(void *context, pcow_change_report *report, pcow_error *error) {
    const driver *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *snapshot = PyObject_CallNoArgs(self->commit);
    report->has_snapshot = snapshot && snapshot != Py_None;
    report->snapshot = report->has_snapshot ? PyLong_AsLongLong(snapshot) : 0;
    Py_XDECREF(snapshot);
    return listener_answer(&self->dataset->listener, state, error);
}

static pcow_status on_ask(void *context, pcow_question question, pcow_texts items, uint32_t *places,
                          pcow_error *error) {
    const driver *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *answers =
        PyObject_CallFunction(self->ask, "iN", (int)question, texts_of(items.items, items.count));
    for (size_t i = 0; answers && i < items.count && !PyErr_Occurred(); i++) {
        PyObject *answer = PySequence_GetItem(answers, (Py_ssize_t)i);
        places[i] = answer ? (uint32_t)PyLong_AsUnsignedLong(answer) : 0;
        Py_XDECREF(answer);
    }
    Py_XDECREF(answers);
    return listener_answer(&self->dataset->listener, state, error);
}

FUNCTION(dataset_forget_finish) {
    driver self;
    REQUEST(asked);
    TEXT_LIST(receipts);
    TEXT_LIST(replaced);
    long long subjects, unmatched;
    if (!PyArg_ParseTuple(args, "O&O&O&O&LLOO", as_dataset, &self.dataset, as_request, &asked,
                          as_text_list, &receipts, as_text_list, &replaced, &subjects, &unmatched,
                          &self.commit, &self.ask))
        return NULL;
    const pcow_forget_parts parts = {sizeof parts, TEXTS(receipts), TEXTS(replaced), subjects,
                                     unmatched,    &self,           on_commit,       on_ask};
    pcow_forget_report *report = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_dataset_forget_finish(self.dataset->dataset, &parts, &asked.options,
                                                    &report, &error));
    return report_of(self.dataset, status, &error, report);
}

static pcow_status on_masked(void *result, const char *text, pcow_error *Py_UNUSED(error)) {
    *(PyObject **)result = text_of(text);
    return PCOW_OK;
}

FUNCTION(mask_subjects) {
    PyObject *batch, *result = NULL;
    struct ArrowArrayStream *subjects = NULL;
    TEXT_LIST(key);
    const char *text;
    if (!PyArg_ParseTuple(args, "OO&y", &batch, as_text_list, &key, &text) ||
        (batch != Py_None && !as_stream(batch, &subjects)))
        return NULL;
    const pcow_key_options options = {sizeof options, key.items, key.count};
    pcow_error error;
    const pcow_status status =
        pcow_mask_subjects(subjects, &options, text, on_masked, (void *)&result, &error);
    return succeeded(status, &error) ? result : NULL;
}

PyMethodDef erasure_methods[] = {METHOD(dataset_forget),
                                 METHOD(dataset_ask),
                                 METHOD(dataset_forget_finish),
                                 METHOD(mask_subjects),
                                 {0}};

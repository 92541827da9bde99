/* The calls of forget.h. */
#include "condition.h"
#include "records.h"
#include "stream.h"
#include "table.h"

FUNCTION(dataset_audit) {
    const pcow_key_options options = get_key(required(in));
    struct ArrowArrayStream *subjects = get_stream(in, "subjects");
    pcow_audit_report *report = NULL;
    if (RUN(self, pcow_dataset_audit, self->on->dataset, subjects, &options, &report))
        self->result = record_of(&audit_report_type, report);
    pcow_audit_report_free(report);
}

static pcow_forget_options get_forget_options(fields in) {
    pcow_forget_options options = PCOW_INIT(pcow_forget_options);
    options.key =
        get_names(get_object(in, "comparisons") ? in : required(in), "key", &options.key_count);
    const fields values = {get_converted(in, "redact", "redaction"), in.kept, false};
    options.redact = get_names(values, "redact", &options.redact_count);
    options.redact_values = get_texts(values, "the values in redact", &options.redact_count);
    options.receipt = get_flag(in, "receipt");
    if (get_converted(in, "receipt", "is_path") == Py_True)
        options.receipt_path = get_path(in, "receipt");
    options.purge = get_flag(in, "purge");
    options.output = get_path(in, "output");
    options.stage_directory = get_path(in, "stage_directory");
    options.dry_run = get_flag(in, "dry_run");
    options.only_row_values = get_flag(in, "only_row_values");
    options.row_values = get_bytes(in, "row_values", &options.row_values_size);
    return options;
}

FUNCTION(dataset_forget) {
    const pcow_forget_options options = get_forget_options(in);
    const pcow_where *where = get_condition(self, in);
    struct ArrowArrayStream *subjects = where ? NULL : get_stream(in, "subjects");
    pcow_forget_report *report = NULL;
    if (where ? RUN(self, pcow_dataset_forget_where, self->on->dataset, where, &options, &report)
              : RUN(self, pcow_dataset_forget, self->on->dataset, subjects, &options, &report))
        self->result = record_of(&forget_report_type, report);
    pcow_forget_report_free(report);
}

FUNCTION(dataset_ask) {
    const pcow_forget_options options = get_forget_options(in);
    const question asked = get_question(in);
    struct ArrowArrayStream *subjects = get_stream(in, "subjects");
    if (RUN(self, pcow_dataset_ask, self->on->dataset, subjects, &options, asked.kind, asked.items,
            asked.places))
        self->result = answer_to(asked);
}

static pcow_status on_commit(void *context, pcow_change_report *report, pcow_error *error) {
    const call *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *snapshot = PyObject_CallNoArgs(get_object(self->in, "commit"));
    report->has_snapshot = snapshot && snapshot != Py_None;
    report->snapshot = report->has_snapshot ? PyLong_AsLongLong(snapshot) : 0;
    Py_XDECREF(snapshot);
    return listener_answer(self->listener, state, error);
}

static pcow_status on_ask(void *context, pcow_question kind, pcow_texts items, uint32_t *places,
                          pcow_error *error) {
    const call *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *answers = PyObject_CallFunction(get_object(self->in, "ask"), "iN", (int)kind,
                                              texts_of(items.items, items.count));
    for (size_t i = 0; answers && i < items.count && !PyErr_Occurred(); i++) {
        PyObject *answer = PySequence_GetItem(answers, (Py_ssize_t)i);
        places[i] = answer ? (uint32_t)PyLong_AsUnsignedLong(answer) : 0;
        Py_XDECREF(answer);
    }
    Py_XDECREF(answers);
    return listener_answer(self->listener, state, error);
}

FUNCTION(dataset_forget_finish) {
    const pcow_forget_options options = get_forget_options(in);
    pcow_forget_parts parts = {sizeof parts, .context = self, .commit = on_commit, .ask = on_ask};
    parts.receipts.items = get_texts(in, "receipts", &parts.receipts.count);
    parts.replaced.items = get_paths(in, "replaced", &parts.replaced.count);
    parts.subjects = get_integer(in, "subjects");
    parts.subjects_unmatched = get_integer(in, "subjects_unmatched");
    pcow_forget_report *report = NULL;
    if (RUN(self, pcow_dataset_forget_finish, self->on->dataset, &parts, &options, &report))
        self->result = record_of(&forget_report_type, report);
    pcow_forget_report_free(report);
}

static pcow_status on_masked(void *context, const char *text, pcow_error *Py_UNUSED(error)) {
    call *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    self->result = text_of(text);
    return listener_leave(self->listener, state);
}

FUNCTION(mask_subjects) {
    const pcow_key_options options = get_key(required(in));
    const char *text = get_path(in, "text");
    struct ArrowArrayStream *subjects =
        get_object(in, "subjects") ? get_stream(in, "subjects") : NULL;
    RUN(self, pcow_mask_subjects, subjects, &options, text, on_masked, self);
}

PyMethodDef erasure_methods[] = {METHOD(dataset_audit), METHOD(dataset_forget),
                                 METHOD(dataset_ask),   METHOD(dataset_forget_finish),
                                 METHOD(mask_subjects), {0}};

/* The calls of dataset*.h and forget.h. The package opens a dataset for each call,
 * so no two threads meet on one. */
#include "arguments.h"
#include "errors.h"
#include "records.h"
#include "stream.h"
#include "table.h"

FUNCTION(dataset_open) {
    handle *self = handle_new(HANDLE_DATASET, args);
    if (!self)
        return NULL;
    const char *path;
    TEXT_LIST(files);
    TEXT_LIST(versions);
    pcow_limits limits;
    PyObject *table;
    pcow_dataset_options options = PCOW_INIT(pcow_dataset_options);
    if (!PyArg_ParseTuple(args, "O&O&O&O&OO&O&OO&O&", as_text, &path, as_text_list, &files, as_text,
                          &options.index_directory, as_bool, &options.no_wait, &self->listener.note,
                          as_listener, &self->listener, as_limits, &limits, &table, as_text_list,
                          &versions, as_size, &options.other_count) ||
        (table != Py_None && !(options.table = table_format_of(table, &self->listener)))) {
        Py_DECREF(self->capsule);
        return NULL;
    }
    pcow_run_options run = self->listener.run;
    run.limits = &limits;
    options.run = &run;
    options.files = files.items;
    options.versions = versions.items;
    options.file_count = files.count;
    options.note = listener_note;
    options.note_context = &self->listener;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_dataset_open(path, &options, &self->dataset, &error));
    return handle_opened(self, status, &error);
}

/* A list that a callback fills. */
typedef struct collector {
    handle *dataset;
    PyObject *items;
} collector;

static PyObject *collected(collector *self, pcow_status status, const pcow_error *error) {
    if (!handle_succeeded(self->dataset, status, error))
        Py_CLEAR(self->items);
    return self->items;
}

static pcow_status collect(collector *self, const record_type *type, const void *record) {
    const PyGILState_STATE state = PyGILState_Ensure();
    append_new(self->items, record_of(type, record));
    return listener_leave(&self->dataset->listener, state);
}

static pcow_status on_file(void *context, const char *path, pcow_error *Py_UNUSED(error)) {
    collector *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    append_new(self->items, text_of(path));
    return listener_leave(&self->dataset->listener, state);
}

FUNCTION(dataset_list) {
    collector paths;
    if (!PyArg_ParseTuple(args, "O&", as_dataset, &paths.dataset) || !(paths.items = PyList_New(0)))
        return NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_dataset_list(paths.dataset->dataset, on_file, &paths, &error));
    return collected(&paths, status, &error);
}

static PyObject *result_of(handle *self, pcow_status status, const pcow_error *error,
                           const record_type *type, const void *record) {
    return handle_succeeded(self, status, error) ? record_of(type, record) : NULL;
}

typedef pcow_status change_call(pcow_dataset *, struct ArrowArrayStream *,
                                const pcow_change_options *, pcow_change_report **, pcow_error *);

static PyObject *change(change_call *call, PyObject *args) {
    handle *self;
    struct ArrowArrayStream *batch;
    TEXT_LIST(key);
    TEXT_LIST(key_in_batch);
    pcow_change_options options = PCOW_INIT(pcow_change_options);
    long long remember_deletes;
    Py_ssize_t outcome_count = 0;
    if (!PyArg_ParseTuple(args, "O&O&(O&O&zz)(O&O&O&)L|O&z#", as_dataset, &self, as_stream, &batch,
                          as_text_list, &key, as_text_list, &key_in_batch, &options.order_by,
                          &options.op, as_text, &options.output, as_text, &options.stage_directory,
                          as_bool, &options.dry_run, &remember_deletes, as_bool,
                          &options.new_files_only, &options.outcomes, &outcome_count))
        return NULL;
    options.key = key.items;
    options.key_count = key.count;
    options.key_in_batch = key_in_batch.items;
    options.remember_deletes = remember_deletes;
    options.outcome_count = (size_t)outcome_count;
    options.matches_only = options.new_files_only && !options.outcomes;
    pcow_change_report *report = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = call(self->dataset, batch, &options, &report, &error));
    PyObject *result = result_of(self, status, &error, &change_report_type, report);
    pcow_change_report_free(report);
    return result;
}

FUNCTION(dataset_update) {
    return change(pcow_dataset_update, args);
}

FUNCTION(dataset_upsert) {
    return change(pcow_dataset_upsert, args);
}

FUNCTION(dataset_delete) {
    return change(pcow_dataset_delete, args);
}

FUNCTION(dataset_apply) {
    handle *self, *edit;
    if (!PyArg_ParseTuple(args, "O&O&", as_dataset, &self, as_edit, &edit) || !handle_claim(edit))
        return NULL;
    pcow_change_report *report = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_dataset_apply(self->dataset, edit->edit, NULL, &report, &error));
    edit->is_busy = false;
    PyObject *result = result_of(self, status, &error, &change_report_type, report);
    pcow_change_report_free(report);
    return result;
}

/* The arguments of a call that takes a dataset, a batch and a key. */
typedef struct keyed_call {
    handle *self;
    struct ArrowArrayStream *batch;
    text_list key;
    pcow_key_options options;
} keyed_call;

static void keyed_call_free(keyed_call *call) {
    text_list_free(&call->key);
}

#define KEYED_CALL(name) __attribute__((cleanup(keyed_call_free))) keyed_call name = {0}

static bool parse_keyed(PyObject *args, keyed_call *call) {
    if (!PyArg_ParseTuple(args, "O&O&O&", as_dataset, &call->self, as_stream, &call->batch,
                          as_text_list, &call->key))
        return false;
    call->options = (pcow_key_options){sizeof call->options, call->key.items, call->key.count};
    return true;
}

FUNCTION(dataset_get) {
    KEYED_CALL(call);
    if (!parse_keyed(args, &call))
        return NULL;
    struct ArrowArrayStream rows;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status =
                    pcow_dataset_get(call.self->dataset, call.batch, &call.options, &rows, &error));
    if (handle_succeeded(call.self, status, &error))
        return stream_capsule(&rows, call.self);
    if (status == PCOW_OK)
        rows.release(&rows);
    return NULL;
}

static pcow_status on_positions(void *context, const pcow_positions *positions,
                                pcow_error *Py_UNUSED(error)) {
    return collect(context, &positions_type, positions);
}

static pcow_status on_location(void *context, const pcow_location *location,
                               pcow_error *Py_UNUSED(error)) {
    return collect(context, &location_type, location);
}

static PyObject *find(PyObject *args, bool by_index) {
    KEYED_CALL(call);
    if (!parse_keyed(args, &call))
        return NULL;
    collector found = {call.self, PyList_New(0)};
    if (!found.items)
        return NULL;
    pcow_dataset *dataset = call.self->dataset;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = by_index ? pcow_dataset_index_lookup(dataset, call.batch, &call.options,
                                                              on_location, &found, &error)
                                  : pcow_dataset_locate(dataset, call.batch, &call.options,
                                                        on_positions, &found, &error));
    return collected(&found, status, &error);
}

FUNCTION(dataset_locate) {
    return find(args, false);
}

FUNCTION(dataset_index_lookup) {
    return find(args, true);
}

FUNCTION(dataset_recover) {
    static const char *const names[] = {[PCOW_RECOVERY_NONE] = "none",
                                        [PCOW_RECOVERY_UNDONE] = "undone",
                                        [PCOW_RECOVERY_FINISHED] = "finished"};
    handle *self;
    if (!PyArg_ParseTuple(args, "O&", as_dataset, &self))
        return NULL;
    pcow_recovery recovery;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_dataset_recover(self->dataset, &recovery, &error));
    return handle_succeeded(self, status, &error) ? text_of(names[recovery]) : NULL;
}

FUNCTION(dataset_audit) {
    KEYED_CALL(call);
    if (!parse_keyed(args, &call))
        return NULL;
    handle *self = call.self;
    pcow_audit_report *report = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status =
                    pcow_dataset_audit(self->dataset, call.batch, &call.options, &report, &error));
    PyObject *result = result_of(self, status, &error, &audit_report_type, report);
    pcow_audit_report_free(report);
    return result;
}

static PyObject *index_states(handle *self, pcow_index_report *report, pcow_status status,
                              const pcow_error *error) {
    PyObject *result = handle_succeeded(self, status, error)
                           ? records_of(&index_state_type, report->indexes, report->index_count)
                           : NULL;
    pcow_index_report_free(report);
    return result;
}

FUNCTION(dataset_index_build) {
    handle *self;
    TEXT_LIST(key);
    if (!PyArg_ParseTuple(args, "O&O&", as_dataset, &self, as_text_list, &key))
        return NULL;
    pcow_index_build_options options = PCOW_INIT(pcow_index_build_options);
    options.key = key.items;
    options.key_count = key.count;
    pcow_index_report *report = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_dataset_index_build(self->dataset, &options, &report, &error));
    return index_states(self, report, status, &error);
}

FUNCTION(dataset_index_status) {
    handle *self;
    TEXT_LIST(key);
    if (!PyArg_ParseTuple(args, "O&O&", as_dataset, &self, as_text_list, &key))
        return NULL;
    const pcow_key_options options = {sizeof options, key.items, key.count};
    pcow_index_report *report = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_dataset_index_status(self->dataset, &options, &report, &error));
    return index_states(self, report, status, &error);
}

PyMethodDef dataset_methods[] = {
    METHOD(dataset_open),         METHOD(dataset_list),        METHOD(dataset_update),
    METHOD(dataset_upsert),       METHOD(dataset_delete),      METHOD(dataset_get),
    METHOD(dataset_locate),       METHOD(dataset_recover),

    METHOD(dataset_audit),        METHOD(dataset_index_build), METHOD(dataset_index_status),
    METHOD(dataset_index_lookup), METHOD(dataset_apply),       {0}};

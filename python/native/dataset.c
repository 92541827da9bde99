/* The calls of dataset*.h. The package opens a dataset for each call, so no two threads meet on
 * one. */
#include "condition.h"
#include "records.h"
#include "stream.h"
#include "table.h"

static void on_note(void *context, const char *note) {
    call *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DecRef(PyObject_CallMethod(module_of("parquet_cow.dataset"), "_note", "yO", note,
                                  get_object(required(self->in), "table")));
    listener_leave(self->listener, state);
}

FUNCTION(dataset_open) {
    const char *path = get_path(in, "path");
    pcow_dataset_options options = {sizeof options, .note = on_note, .note_context = self};
    options.files = get_paths(in, "files", &options.file_count);
    options.index_directory = get_path(in, "index_directory");
    options.no_wait = !get_flag(in, "wait");
    options.run = get_run_options(self);
    options.table = get_table(self, in);
    options.versions = get_other_names(in, "versions", options.file_count);
    options.other_count = get_count(in, "other_count");
    options.create = get_flag(in, "create");
    options.partition_by = get_names(in, "partition_by", &options.partition_count);
    RUN(self, pcow_dataset_open, path, &options, &self->dataset);
}

static pcow_status on_file(void *self, const char *path, pcow_error *Py_UNUSED(error)) {
    const PyGILState_STATE state = PyGILState_Ensure();
    return call_collect(self, state, text_of(path));
}

FUNCTION(dataset_list) {
    self->result = PyList_New(0);
    RUN(self, pcow_dataset_list, self->on->dataset, on_file, self);
}

typedef pcow_status change_call(pcow_dataset *, struct ArrowArrayStream *,
                                const pcow_change_options *, pcow_change_report **, pcow_error *);

static void change_where(call *self, const pcow_where *where, pcow_change_options options,
                         bool deletes) {
    const fields in = self->in;
    const pcow_new_values values = {
        sizeof values, get_object(in, "changes") ? get_renamed_stream(in, "changes") : NULL,
        get_expression(self, in, "computed")};
    options.include = NULL;
    pcow_dataset *dataset = self->on->dataset;
    pcow_change_report *report = NULL;
    if (deletes ? RUN(self, pcow_dataset_delete_where, dataset, where, &options, &report)
                : RUN(self, pcow_dataset_update_where, dataset, where, &values, &options, &report))
        self->result = record_of(&change_report_type, report);
    pcow_change_report_free(report);
}

static void change(call *self, fields in, change_call *function) {
    const pcow_where *where = get_condition(self, in);
    pcow_change_options options = PCOW_INIT(pcow_change_options);
    options.key = get_names(where ? in : required(in), "key", &options.key_count);
    options.key_in_batch = get_other_names(in, "key_in_batch", options.key_count);
    options.order_by = get_text(in, "order_by");
    options.op = get_text(in, "op");
    options.add_columns = get_flag(in, "add_columns");
    options.envelope = get_text(in, "envelope");
    options.include = get_names(in, "include", &options.include_count);
    options.nulls_match = get_flag(in, "nulls_match");
    options.insert_only = get_flag(in, "insert_only");
    options.delete_missing = get_flag(in, "delete_missing");
    options.output = get_path(in, "output");
    options.stage_directory = get_path(in, "stage_directory");
    options.dry_run = get_flag(in, "dry_run");
    PyObject *seconds = get_converted(in, "remember_deletes", "seconds");
    options.remember_deletes = seconds ? PyLong_AsLongLong(seconds) : 0;
    options.new_files_only = get_flag(in, "is_shared");
    options.outcomes = get_bytes(in, "outcomes", &options.outcome_count);
    options.matches_only = options.new_files_only && !options.outcomes;
    if (where) {
        change_where(self, where, options, function == pcow_dataset_delete);
        return;
    }
    struct ArrowArrayStream *changes = get_renamed_stream(in, "changes");
    pcow_change_report *report = NULL;
    if (RUN(self, function, self->on->dataset, changes, &options, &report))
        self->result = record_of(&change_report_type, report);
    pcow_change_report_free(report);
}

FUNCTION(dataset_update) {
    change(self, in, pcow_dataset_update);
}

FUNCTION(dataset_upsert) {
    change(self, in, pcow_dataset_upsert);
}

FUNCTION(dataset_delete) {
    change(self, in, pcow_dataset_delete);
}

FUNCTION(dataset_apply) {
    const pcow_edit *edit = get_handle(self, "edit", "Edit")->edit;
    pcow_change_report *report = NULL;
    if (RUN(self, pcow_dataset_apply, self->on->dataset, edit, NULL, &report))
        self->result = record_of(&change_report_type, report);
    pcow_change_report_free(report);
}

FUNCTION(dataset_compact) {
    pcow_compact_options options = PCOW_INIT(pcow_compact_options);
    options.target_size = get_count(in, "target_size");
    options.dry_run = get_flag(in, "dry_run");
    pcow_change_report *report = NULL;
    if (RUN(self, pcow_dataset_compact, self->on->dataset, &options, &report))
        self->result = record_of(&change_report_type, report);
    pcow_change_report_free(report);
}

FUNCTION(dataset_get) {
    const pcow_where *where = get_condition(self, in);
    const pcow_key_options options = get_key(where ? in : required(in));
    struct ArrowArrayStream *keys = where ? NULL : get_stream(in, "keys"), rows = {0};
    if (where ? RUN(self, pcow_dataset_get_where, self->on->dataset, where, &rows)
              : RUN(self, pcow_dataset_get, self->on->dataset, keys, &options, &rows))
        self->result = stream_capsule(&rows, self->on);
    else if (rows.release)
        rows.release(&rows);
}

static pcow_status on_positions(void *self, const pcow_positions *positions,
                                pcow_error *Py_UNUSED(error)) {
    const PyGILState_STATE state = PyGILState_Ensure();
    return call_collect(self, state, record_of(&positions_type, positions));
}

FUNCTION(dataset_locate) {
    const pcow_key_options options = get_key(required(in));
    struct ArrowArrayStream *keys = get_stream(in, "keys");
    self->result = PyList_New(0);
    RUN(self, pcow_dataset_locate, self->on->dataset, keys, &options, on_positions, self);
}

static pcow_status on_location(void *self, const pcow_location *location,
                               pcow_error *Py_UNUSED(error)) {
    const PyGILState_STATE state = PyGILState_Ensure();
    return call_collect(self, state, record_of(&location_type, location));
}

FUNCTION(dataset_index_lookup) {
    const pcow_key_options options = get_key(required(in));
    struct ArrowArrayStream *keys = get_stream(in, "keys");
    self->result = PyList_New(0);
    RUN(self, pcow_dataset_index_lookup, self->on->dataset, keys, &options, on_location, self);
}

FUNCTION(dataset_recover) {
    static const char *const names[] = {[PCOW_RECOVERY_NONE] = "none",
                                        [PCOW_RECOVERY_UNDONE] = "undone",
                                        [PCOW_RECOVERY_FINISHED] = "finished"};
    pcow_recovery recovery = PCOW_RECOVERY_NONE;
    if (RUN(self, pcow_dataset_recover, self->on->dataset, &recovery))
        self->result = text_of(names[recovery]);
}

static void give_states(call *self, pcow_index_report *report) {
    if (!PyErr_Occurred() && report)
        self->result = records_of(&index_state_type, report->indexes, report->index_count);
    pcow_index_report_free(report);
}

FUNCTION(dataset_index_build) {
    pcow_index_build_options options = PCOW_INIT(pcow_index_build_options);
    options.key = get_names(required(in), "key", &options.key_count);
    pcow_index_report *report = NULL;
    RUN(self, pcow_dataset_index_build, self->on->dataset, &options, &report);
    give_states(self, report);
}

FUNCTION(dataset_index_status) {
    const pcow_key_options options = get_key(in);
    pcow_index_report *report = NULL;
    RUN(self, pcow_dataset_index_status, self->on->dataset, &options, &report);
    give_states(self, report);
}

FUNCTION(dataset_snapshot) {
    const bool dry_run = get_flag(in, "dry_run");
    pcow_snapshot *snapshot = NULL;
    if (RUN(self, dry_run ? pcow_dataset_preview : pcow_dataset_snapshot, self->on->dataset,
            &snapshot))
        self->result = record_of(&snapshot_type, snapshot);
    pcow_snapshot_free(snapshot);
}

static pcow_shard_options get_shard_options(fields in) {
    pcow_shard_options options = PCOW_INIT(pcow_shard_options);
    options.key = get_names(required(in), "key", &options.key_count);
    options.key_in_batch = get_other_names(in, "key_in_batch", options.key_count);
    options.op = get_text(in, "op");
    options.nulls_match = get_flag(in, "nulls_match");
    options.shard_count = get_count(in, "shard_count");
    options.shard = get_count(in, "shard");
    options.work = (pcow_shard_work)get_integer(in, "work");
    return options;
}

FUNCTION(dataset_shard) {
    const pcow_shard_options options = get_shard_options(in);
    pcow_index_report *report = NULL;
    RUN(self, pcow_dataset_shard, self->on->dataset, &options, &report);
    give_states(self, report);
}

FUNCTION(dataset_route) {
    const pcow_shard_options options = get_shard_options(in);
    struct ArrowArrayStream *changes = get_renamed_stream(in, "changes");
    pcow_routes *routes = NULL;
    if (RUN(self, pcow_dataset_route, self->on->dataset, changes, &options, &routes))
        self->result = record_of(&routes_type, routes);
    pcow_routes_free(routes);
}

FUNCTION(dataset_commit) {
    pcow_commit_options options = PCOW_INIT(pcow_commit_options);
    options.version = get_text(in, "version");
    options.names = get_texts(in, "names", &options.count);
    options.staged_paths = get_texts(in, "staged_paths", &options.count);
    options.erase = get_flag(in, "erase");
    options.deletes_version = get_text(in, "deletes_version");
    options.deletes = get_bytes(in, "deletes", &options.deletes_size);
    RUN(self, pcow_dataset_commit, self->on->dataset, &options);
}

PyMethodDef dataset_methods[] = {
    METHOD(dataset_open),         METHOD(dataset_list),        METHOD(dataset_update),
    METHOD(dataset_upsert),       METHOD(dataset_delete),      METHOD(dataset_apply),
    METHOD(dataset_compact),      METHOD(dataset_get),         METHOD(dataset_locate),
    METHOD(dataset_recover),      METHOD(dataset_index_build), METHOD(dataset_index_status),
    METHOD(dataset_index_lookup), METHOD(dataset_snapshot),    METHOD(dataset_shard),
    METHOD(dataset_route),        METHOD(dataset_commit),      {0}};

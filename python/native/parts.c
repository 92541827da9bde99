/* The calls of dataset_commit.h. */
#include "arguments.h"
#include "records.h"
#include "stream.h"

FUNCTION(dataset_snapshot) {
    handle *self;
    bool dry_run;
    if (!PyArg_ParseTuple(args, "O&O&", as_dataset, &self, as_bool, &dry_run))
        return NULL;
    pcow_snapshot *snapshot = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = (dry_run ? pcow_dataset_preview
                                  : pcow_dataset_snapshot)(self->dataset, &snapshot, &error));
    PyObject *result =
        handle_succeeded(self, status, &error) ? record_of(&snapshot_type, snapshot) : NULL;
    pcow_snapshot_free(snapshot);
    return result;
}

FUNCTION(dataset_shard) {
    handle *self;
    TEXT_LIST(key);
    pcow_shard_options options = PCOW_INIT(pcow_shard_options);
    int work;
    if (!PyArg_ParseTuple(args, "O&O&O&O&i", as_dataset, &self, as_text_list, &key, as_size,
                          &options.shard, as_size, &options.shard_count, &work))
        return NULL;
    options.key = key.items;
    options.key_count = key.count;
    options.work = (pcow_shard_work)work;
    pcow_index_report *report = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_dataset_shard(self->dataset, &options, &report, &error));
    PyObject *result = handle_succeeded(self, status, &error)
                           ? records_of(&index_state_type, report->indexes, report->index_count)
                           : NULL;
    pcow_index_report_free(report);
    return result;
}

FUNCTION(dataset_route) {
    handle *self;
    struct ArrowArrayStream *batch;
    TEXT_LIST(key);
    TEXT_LIST(key_in_batch);
    pcow_shard_options options = PCOW_INIT(pcow_shard_options);
    if (!PyArg_ParseTuple(args, "O&O&O&O&zO&", as_dataset, &self, as_stream, &batch, as_text_list,
                          &key, as_text_list, &key_in_batch, &options.op, as_size,
                          &options.shard_count))
        return NULL;
    options.key = key.items;
    options.key_count = key.count;
    options.key_in_batch = key_in_batch.items;
    pcow_routes *routes = NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_dataset_route(self->dataset, batch, &options, &routes, &error));
    PyObject *result =
        handle_succeeded(self, status, &error) ? record_of(&routes_type, routes) : NULL;
    pcow_routes_free(routes);
    return result;
}

FUNCTION(dataset_commit) {
    handle *self;
    TEXT_LIST(names);
    TEXT_LIST(staged);
    Py_ssize_t size;
    pcow_commit_options options = PCOW_INIT(pcow_commit_options);
    if (!PyArg_ParseTuple(args, "O&(sz)O&O&y#O&", as_dataset, &self, &options.version,
                          &options.deletes_version, as_text_list, &names, as_text_list, &staged,
                          &options.deletes, &size, as_bool, &options.erase))
        return NULL;
    options.names = names.items;
    options.staged_paths = staged.items;
    options.count = names.count;
    options.deletes_size = (size_t)size;
    RETURN_NONE_AFTER(self, pcow_dataset_commit(self->dataset, &options, &error));
}

PyMethodDef part_methods[] = {METHOD(dataset_snapshot),
                              METHOD(dataset_shard),
                              METHOD(dataset_route),
                              METHOD(dataset_commit),
                              {0}};

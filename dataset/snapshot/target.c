#include "dataset/snapshot/target.h"

#include <inttypes.h>

#include "base/options.h"
#include "dataset/change/delivery.h"
#include "dataset/locate/select.h"
#include "dataset/lock/lock.h"
#include "dataset/table/format.h"
#include "io/files.h"
#include "parquet_cow/storage.h"

static pcow_status enter(pcow_call *call, pcow_error *error) {
    const pcow_dataset *dataset = call->dataset;
    call->locks = PCOW_NEW(&call->arena, pcow_locks, 1);
    PCOW_TRY_MEMORY(call->locks, error);
    call->locks->own = PCOW_NOT_HELD;
    if (call->remembers && call->purpose == PCOW_TO_CHANGE && !dataset->format.is_part)
        PCOW_TRY(pcow_lock(dataset, call->pool, &call->locks->own, error));
    call->may_write_indexes = call->purpose == PCOW_TO_READ || call->purpose >= PCOW_TO_INDEX;
    const pcow_neighbour own = {dataset->real_path, dataset->state, PCOW_HOLDS_LASTING, true};
    pcow_buffer_append(&call->neighbours.list, &own, sizeof own);
    PCOW_TRY(pcow_buffer_status(&call->neighbours.list, error));
    return pcow_snapshot_list(call, error);
}

static void unlock(pcow_call *call) {
    pcow_unlock(&call->locks->own);
}

typedef struct own_commit {
    pcow_table_commit shown; /* first, so that a pointer to it is one to the whole */
    const pcow_delivery *delivery;
    bool is_lost; /* to another writer, so that its files may serve again */
} own_commit;

static pcow_status begin(pcow_delivery *delivery, pcow_error *error) {
    delivery->commit = PCOW_NEW(&delivery->call->arena, own_commit, 1);
    return pcow_arena_status(&delivery->call->arena, error);
}

/* A file of the directory of `path`, or else any, or else the table's directory if that is on a
 * disk. */
static const char *find_neighbour(const pcow_call *call, const char *path) {
    const pcow_listing *listing = &call->listing;
    const size_t size = (size_t)(pcow_base_name(path) - path);
    size_t first = 0;
    for (size_t end = listing->file_count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (strncmp(listing->files[middle].path, path, size) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    if (listing->file_count == 0)
        return pcow_is_local(call->dataset->real_path) ? call->dataset->real_path : NULL;
    return listing->files[PCOW_MIN(first, listing->file_count - 1)].path;
}

static pcow_status place(pcow_delivery *delivery, size_t number, pcow_error *error) {
    pcow_call *call = delivery->call;
    pcow_file_result *result = &delivery->results[number];
    const pcow_data_file *file = result->file;
    pcow_spare_file *spare =
        file && !result->takes_rows ? pcow_redo_find(delivery->destination.redo, file) : NULL;
    if (spare) {
        result->path = spare->path;
        result->edit = spare->edit;
        result->is_written = true;
        spare->edit = NULL;
        return PCOW_OK;
    }
    PCOW_TRY(pcow_format_place(call, false, file, result->partition, &result->path, error));
    result->like = file ? NULL : find_neighbour(call, result->path);
    return PCOW_OK;
}

static pcow_status holds_keys(const pcow_table_commit *commit, const pcow_table_format *added,
                              bool *holds, pcow_error *error) {
    const pcow_delivery *delivery = ((const own_commit *)commit)->delivery;
    pcow_dataset others = *delivery->call->dataset;
    PCOW_TRY(PCOW_READ_OPTIONS(&others.format, added, error));
    if (!others.format.list)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the table's format cannot list");
    others.options.table = &others.format;
    PCOW_AUTO(pcow_call) call = {0};
    PCOW_AUTO(pcow_located) located = {0};
    /* Any new file has the old columns. */
    *holds = delivery->call->operation == PCOW_TABLE_ALTER;
    if (*holds || delivery->call->operation == PCOW_TABLE_COMPACT)
        return PCOW_OK;
    PCOW_TRY(pcow_call_begin(&call, &others, PCOW_TO_GLANCE, error));
    const pcow_redo *redo = delivery->destination.redo;
    PCOW_AUTO(pcow_selection) selection = {0};
    PCOW_TRY(redo->where
                 ? pcow_select(&call, (pcow_choice){.where = redo->where}, &selection, error)
                 : pcow_locate(&call, &redo->search, &located, error));
    *holds = pcow_selection_count(&selection) > 0;
    for (size_t i = 0; i < located.file_count; i++)
        *holds |= located.matches[i].size > 0 ||
                  (redo->relies_on_all && !call.listing.files[i].is_excluded);
    return PCOW_OK;
}

static pcow_status publish_deletes(const pcow_delivery *delivery, pcow_error *error) {
    pcow_storage *storage = delivery->call->dataset->run.storage;
    for (size_t i = 0; i < delivery->record_count; i++)
        PCOW_EACH (const pcow_renaming, draft, delivery->records[i].renames) {
            PCOW_TRY(pcow_storage_move(storage, draft->from, draft->to, error));
        }
    return PCOW_OK;
}

static pcow_status run(pcow_delivery *delivery, pcow_change_report *report, bool erase,
                       pcow_error *error) {
    pcow_call *call = delivery->call;
    const pcow_table_format *format = call->listing.format;
    pcow_redo *redo = delivery->destination.redo;
    pcow_redo_discard(redo, call->dataset);
    report->files_redone = redo->files_redone;
    report->races_lost = redo->races_lost;
    own_commit *commit = delivery->commit;
    *commit = (own_commit){{.struct_size = sizeof commit->shown,
                            .change = report,
                            .matched = PCOW_ITEMS(const char *, redo->matched),
                            .matched_count = PCOW_ITEM_COUNT(char *, redo->matched),
                            .holds_keys = holds_keys},
                           .delivery = delivery};
    PCOW_TRY(pcow_pool_progress(call->pool, "committing", 0, 0, error));
    PCOW_TRY(pcow_lock_confirm(call->locks->own, error));
    pcow_error heard;
    const pcow_status status = pcow_callback_status(
        format->commit(format->context, &commit->shown, pcow_callback_prepare(&heard)), &heard,
        error);
    report->races_lost = redo->races_lost += commit->shown.races_lost;
    report->snapshot = commit->shown.snapshot;
    report->has_snapshot = commit->shown.has_snapshot;
    delivery->is_decided = status == PCOW_OK || status == PCOW_COMMIT_UNKNOWN ||
                           status == PCOW_CANCELLED || report->has_snapshot;
    commit->is_lost = status == PCOW_CONFLICT && !erase;
    PCOW_TRY(status);
    pcow_error fault;
    if (delivery->indexes && pcow_index_set_commit(delivery->indexes, erase, &fault) != PCOW_OK)
        pcow_note(call->dataset, "the index will catch up later: %s", fault.message);
    const pcow_status published = publish_deletes(delivery, error);
    if (!report->has_snapshot)
        return published;
    return pcow_error_append(pcow_past_commit(published, error), error,
                             "; snapshot %" PRId64 " is committed, and the same call finishes this",
                             report->snapshot);
}

static void end(pcow_delivery *delivery) {
    const own_commit *commit = delivery->commit;
    for (size_t i = 0; !delivery->is_decided && i < delivery->result_count; i++) {
        pcow_file_result *result = &delivery->results[i];
        if (result->rows.feed_path)
            (void)pcow_remove_file(delivery->call->dataset->run.storage, result->rows.feed_path,
                                   NULL);
        if (!result->is_written)
            continue;
        if (commit->is_lost && result->file && !result->takes_rows &&
            pcow_redo_keep(delivery->destination.redo, result->file, result->path, result->edit))
            result->edit = NULL;
        else
            (void)pcow_remove_file(delivery->call->dataset->run.storage, result->path, NULL);
    }
}

pcow_status pcow_snapshot_target_settle(pcow_dataset *dataset, pcow_error *error) {
    static const pcow_target_calls TARGET = {
        enter, unlock, begin, place, run, end, .alter = pcow_snapshot_alter};
    pcow_table_format *format = &dataset->format;
    PCOW_TRY(PCOW_READ_OPTIONS(format, dataset->options.table, error));
    if (!format->list || !format->place || !format->commit)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a format must list, place and commit");
    dataset->options.table = format;
    dataset->target = &TARGET;
    size_t size = strlen(dataset->path);
    while (size > 1 && dataset->path[size - 1] == '/')
        size--;
    /* Nothing lies beside a whole bucket. */
    const bool is_top = !pcow_is_local(dataset->real_path) && pcow_is_top(dataset->real_path);
    if (!dataset->state)
        dataset->state = pcow_arena_printf(&dataset->arena, "%.*s%s" PCOW_STATE_SUFFIX, (int)size,
                                           dataset->path, is_top ? "/" : "");
    dataset->beside = dataset->state;
    return pcow_arena_status(&dataset->arena, error);
}

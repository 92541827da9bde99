/* What a purge does to a table's files and indexes. The format gives up the history itself. */
#include "dataset/change/sidecars.h"
#include "dataset/erase/survey.h"
#include "dataset/table/format.h"
#include "dataset/table/lineage.h"
#include "io/listing.h"
#include "parquet_cow/index.h"

enum { MOST_ATTEMPTS = 20 };

static pcow_status rewrite_file(void *context, size_t index, pcow_error *error) {
    pcow_delivery *delivery = context;
    const pcow_file_result *result = &delivery->results[index];
    if (result->is_removed)
        return PCOW_OK;
    pcow_file *file;
    PCOW_TRY(pcow_data_file_open(result->file, &file, error));
    pcow_edit *edit = NULL;
    pcow_status status = pcow_erasing_edit(result->file, file, NULL, &edit, error);
    if (status == PCOW_OK)
        status = pcow_lineage_store(result->file, edit, NULL, error);
    if (status == PCOW_OK)
        status = pcow_delivery_write(delivery, index, edit, error);
    pcow_edit_free(edit);
    pcow_file_close(file);
    return status;
}

/* Commits these live files without their deleted rows. */
static pcow_status rewrite_files(const pcow_dataset *dataset, pcow_redo *redo, pcow_texts paths,
                                 pcow_error *error) {
    PCOW_AUTO(pcow_call) call = {dataset, PCOW_TO_CHANGE, .operation = PCOW_TABLE_FORGET};
    PCOW_TRY(pcow_call_enter(&call, error));
    PCOW_CLEANUP(pcow_delivery_end) pcow_delivery delivery = {0};
    PCOW_TRY(pcow_delivery_begin(&delivery, &call, (pcow_destination){.redo = redo}, NULL,
                                 paths.count, error));
    for (size_t i = 0; i < paths.count; i++) {
        const pcow_data_file *found = pcow_listing_find(&call.listing, paths.items[i]);
        if (!found)
            return pcow_changed_meanwhile(paths.items[i], error);
        pcow_data_file *file = &call.listing.files[found - call.listing.files];
        PCOW_TRY(pcow_survey_file(&call, file, error));
        PCOW_TRY(pcow_format_deleted_rows(&call, file, error));
        delivery.results[i].file = file;
        delivery.results[i].is_removed = (int64_t)file->deleted_count == file->rows;
    }
    PCOW_TRY(pcow_delivery_place(&delivery, error));
    PCOW_TRY(pcow_pool_for(call.pool, paths.count, rewrite_file, &delivery, error));
    return pcow_delivery_finish(&delivery, &(pcow_change_report){0}, true, NULL, error);
}

/* Losing to another writer is no failure. */
static pcow_status rewrite_on_branch(const pcow_dataset *table, const char *name, pcow_texts paths,
                                     pcow_error *error) {
    pcow_dataset branch = *table;
    for (size_t i = 0; name && i < table->format.other_branch_count; i++) {
        PCOW_TRY(pcow_branch_dataset(table, i, &branch, error));
        if (strcmp(branch.format.branch, name) == 0)
            name = NULL;
    }
    pcow_redo redo = {0};
    const pcow_status status = name ? PCOW_CONFLICT : rewrite_files(&branch, &redo, paths, error);
    (void)pcow_redo_again(&redo, &branch, PCOW_OK);
    return status == PCOW_CONFLICT ? PCOW_OK : status;
}

/* With Hadoop's checksum of it, and the directories of partitions that this leaves empty. */
static pcow_status purge_file(pcow_storage *storage, const char *path, pcow_arena *arena,
                              int64_t *count, pcow_error *error) {
    const char *folder = pcow_parent_of(arena, path);
    PCOW_TRY(pcow_arena_status(arena, error));
    /* In a versioned bucket, removing what is not there would leave a marker with its name. */
    bool is_there;
    PCOW_TRY(pcow_has_file(storage, path, &is_there, error));
    if (!is_there)
        return PCOW_OK;
    PCOW_TRY(pcow_remove_checksum(storage, path, error));
    PCOW_TRY(pcow_storage_remove(storage, path, error));
    ++*count;
    return pcow_retire_partition(storage, folder, arena, error);
}

/* A rollback may have brought a file back meanwhile. */
static pcow_status list_live(const pcow_table_survey *s, pcow_texts *live, pcow_error *error) {
    PCOW_AUTO(pcow_call) call = {0};
    PCOW_TRY(pcow_call_begin(&call, s->call.dataset, PCOW_TO_GLANCE, error));
    for (size_t i = 0; i < call.listing.file_count; i++)
        pcow_texts_add(live, pcow_resolved(s->arena, call.listing.files[i].path), s->arena);
    pcow_texts_sort(live);
    return PCOW_OK;
}

/* The spared files are listed first, and not before memory is known to have sufficed. */
static pcow_status remove_unneeded(const pcow_table_survey *s, pcow_texts paths, pcow_texts *spared,
                                   pcow_texts *outside, pcow_error *error) {
    pcow_texts live = {0}, own = {0};
    PCOW_TRY(list_live(s, &live, error));
    for (size_t i = 0; i < paths.count; i++)
        if (!pcow_texts_have(live, pcow_resolved(s->arena, paths.items[i])))
            pcow_texts_add(pcow_is_tables_own(s, paths.items[i]) ? &own : spared, paths.items[i],
                           s->arena);
    PCOW_TRY(pcow_spared_write(s, spared, error));
    for (size_t i = 0; i < own.count; i++) {
        if (!pcow_lies_in_table(s, own.items[i]))
            pcow_texts_add(outside, own.items[i], s->arena);
        PCOW_TRY(purge_file(s->call.dataset->run.storage, own.items[i], s->arena,
                            &s->erasure->made->shown.files_purged, error));
    }
    return PCOW_OK;
}

static pcow_status try_purge(pcow_erasure *e, pcow_purged *purged, bool *is_done,
                             pcow_error *error) {
    PCOW_AUTO(pcow_table_survey) s = {0};
    PCOW_TRY(pcow_survey_table(&s, e, error));
    pcow_texts paths = {0}, spared = {0};
    PCOW_TRY(pcow_spared_read(&s, &spared, error));
    pcow_history_answer answer;
    PCOW_TRY(pcow_ask_history(e, PCOW_HISTORY_GIVE_UP, &s.taint, &answer, error));
    *is_done = !answer.has_moved && answer.to_rewrite.count == 0;
    e->has_begun_purge |= !*is_done || answer.snapshot_count > 0;
    pcow_texts_add_all(&paths, *is_done ? answer.unneeded : answer.to_rewrite, s.arena);
    PCOW_TRY(pcow_arena_status(s.arena, error));
    if (!*is_done)
        return paths.count ? rewrite_on_branch(&e->dataset, answer.branch, paths, error) : PCOW_OK;
    pcow_texts_add_all(&spared, answer.doubtful, s.arena);
    purged->before = s.findings;
    return remove_unneeded(&s, paths, &spared, &purged->removed, error);
}

pcow_status pcow_purge_history(pcow_erasure *e, pcow_purged *purged, pcow_error *error) {
    bool is_done = false;
    for (int attempt = 0; !is_done && attempt < MOST_ATTEMPTS; attempt++)
        PCOW_TRY(try_purge(e, purged, &is_done, error));
    return is_done ? PCOW_OK
                   : PCOW_FAIL_IN_FILE(error, e->dataset.path, PCOW_CONFLICT,
                                       "other writers kept the purge from ending");
}

static pcow_status purge_index(const pcow_call *call, pcow_index *index, pcow_error *error) {
    pcow_index_info *info;
    PCOW_TRY(pcow_index_describe(index, &info, error));
    pcow_status status = PCOW_OK;
    for (size_t i = 0; status == PCOW_OK && i < info->file_count; i++) {
        const pcow_data_file *file = pcow_listing_find(&call->listing, info->files[i]->name);
        if (!file || file->is_superseded)
            status = pcow_index_remove(index, info->files[i]->name, error);
    }
    pcow_index_info_free(info);
    PCOW_TRY(status);
    const pcow_index_commit_options erase = {sizeof erase, .erase = true};
    return pcow_index_commit(index, &erase, error);
}

pcow_status pcow_purge_indexes(const pcow_table_survey *s, pcow_error *error) {
    const pcow_call *call = &s->call;
    pcow_arena *arena = s->arena;
    pcow_storage *storage = call->dataset->run.storage;
    const char *home = pcow_join(arena, call->dataset->state, "index");
    const pcow_index_options options = {sizeof options, .run = &call->dataset->run};
    PCOW_AUTO(pcow_buffer) names = {0}, inside = {0};
    PCOW_TRY(pcow_read_directory_if_there(storage, home, arena, &names, error));
    PCOW_EACH (const char *, name, names) {
        const char *directory = pcow_join(arena, home, *name);
        /* A shard to which no file has fallen is empty. */
        inside.size = 0;
        if (pcow_read_directory(storage, directory, arena, &inside, NULL) == PCOW_OK &&
            !inside.size)
            continue;
        pcow_index *index = NULL;
        if (pcow_index_open(directory, &options, &index, NULL) != PCOW_OK ||
            purge_index(call, index, NULL) != PCOW_OK)
            pcow_note_finding(pcow_site_of(&s->erasure->inquiry, &s->erasure->remaining, directory),
                              PCOW_TRACE_INDEX, NULL);
        pcow_index_close(index);
    }
    return PCOW_OK;
}

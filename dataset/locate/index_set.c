/* What is noted is only kept. The indexes follow it when they are prepared, file by file in the
 * order of the names, so that they come out the same on any number of threads. */
#include "dataset/locate/index_set.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "index/columns.h"
#include "index/commit.h"
#include "index/ingest.h"
#include "io/files.h"

typedef struct noted_file {
    const char *name;
    const char *staged_path;
    const char **partition;
    pcow_merged_files merged;
    pcow_row_changes *changes; /* for each index */
} noted_file;

struct pcow_index_set {
    pcow_call *call;
    bool may_write;
    pcow_synced *indexes;
    size_t count;
    pcow_buffer candidates;
    pthread_mutex_t mutex; /* for the next two, while files are noted */
    pcow_buffer noted;
    pcow_arena arena;
};

static pcow_status open_all(pcow_index_set *set, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) places = {0};
    PCOW_TRY(pcow_call_index_places(set->call, &places, error));
    set->indexes = PCOW_NEW(&set->arena, pcow_synced, PCOW_ITEM_COUNT(pcow_index_place, places));
    PCOW_TRY_MEMORY(set->indexes, error);
    PCOW_EACH (const pcow_index_place, place, places) {
        pcow_synced *synced = &set->indexes[set->count++];
        *synced = pcow_synced_at(set->call, *place);
        synced->may_write = set->may_write;
        PCOW_TRY(pcow_synced_open(synced, error));
        pcow_synced_compare(synced);
        PCOW_TRY(pcow_synced_catch_up(synced, error));
    }
    return PCOW_OK;
}

pcow_status pcow_call_open_indexes(pcow_call *call, pcow_index_set **set, pcow_error *error) {
    const char *state = call->dataset->state;
    *set = NULL;
    if (pcow_is_part(call->dataset) || !pcow_has_indexes(call->dataset))
        return PCOW_OK;
    *set = PCOW_NEW(&call->arena, pcow_index_set, 1);
    PCOW_TRY_MEMORY(*set, error);
    (*set)->call = call;
    (*set)->may_write =
        call->may_write_indexes && (!pcow_is_local(state) || access(state, W_OK) == 0);
    pthread_mutex_init(&(*set)->mutex, NULL);
    return open_all(*set, error);
}

static size_t noted_count(const pcow_index_set *set) {
    return PCOW_ITEM_COUNT(noted_file, set->noted);
}

void pcow_index_set_close(pcow_index_set *set) {
    if (!set)
        return;
    for (size_t i = 0; i < set->count; i++) {
        pcow_synced_free(&set->indexes[i]);
        for (size_t file = 0; file < noted_count(set); file++)
            pcow_row_changes_free(&PCOW_ITEMS(noted_file, set->noted)[file].changes[i]);
    }
    pcow_buffer_free(&set->candidates);
    pcow_buffer_free(&set->noted);
    pthread_mutex_destroy(&set->mutex);
    pcow_arena_free(&set->arena);
}

int64_t pcow_index_set_files_read(const pcow_index_set *set) {
    int64_t most = 0;
    for (size_t i = 0; set && i < set->count; i++)
        most = PCOW_MAX(most, set->indexes[i].files_read);
    return most;
}

bool pcow_index_set_serves(const pcow_index_set *set, const char *const *columns, size_t count) {
    for (size_t i = 0; i < set->count; i++)
        if (pcow_synced_serves(&set->indexes[i], columns, count))
            return true;
    return false;
}

/* Of the indexes that can answer, the one that uses most of the key; or NULL. */
static pcow_synced *best_for(const pcow_index_set *set, const pcow_index_query *query) {
    pcow_synced *best = NULL;
    for (pcow_synced *one = set->indexes; one < set->indexes + set->count; one++)
        if (one->index &&
            pcow_synced_serves(one, query->keys->stored_names, query->keys->stored_count) &&
            (!best || one->place.key_count > best->place.key_count))
            best = one;
    return best;
}

bool pcow_index_set_type(const pcow_index_set *set, const char *column, pcow_type *type) {
    for (const pcow_synced *one = set->indexes; one < set->indexes + set->count; one++)
        for (size_t i = 0; one->index && i < one->index->key_count; i++)
            if (strcmp(one->place.key[i], column) == 0 && pcow_index_type(one->index, i, type))
                return true;
    return false;
}

/* Deals with a failure of work on an index: damage is mended if it can be, all else passed on. */
static pcow_status after_failure(pcow_synced *synced, const pcow_error *fault, pcow_error *error) {
    if (!pcow_is_index_damage(fault))
        return pcow_error_pass(fault, error);
    pcow_synced_give_up(synced, fault);
    return pcow_synced_catch_up(synced, error);
}

pcow_status pcow_index_set_propose(pcow_index_set *set, const pcow_index_query *query,
                                   const pcow_candidates **proposals, pcow_error *error) {
    pcow_candidates *made = PCOW_NEW(&set->arena, pcow_candidates, set->call->listing.file_count);
    PCOW_TRY_MEMORY(made, error);
    *proposals = made;
    pcow_synced *best = best_for(set, query);
    pcow_error fault;
    if (!best || pcow_synced_propose(best, query, made, &set->candidates, &fault) == PCOW_OK)
        return PCOW_OK;
    PCOW_TRY(after_failure(best, &fault, error));
    return best->index ? pcow_synced_propose(best, query, made, &set->candidates, error) : PCOW_OK;
}

/* Gives room for the file's changes, or NULL. */
static pcow_row_changes *add_noted(pcow_index_set *set, const pcow_index_change *change) {
    pthread_mutex_lock(&set->mutex);
    noted_file file = {.name = pcow_arena_string(&set->arena, change->name),
                       .partition = change->partition,
                       .merged = change->merged,
                       .changes = PCOW_NEW(&set->arena, pcow_row_changes, set->count)};
    if (change->staged_path)
        file.staged_path = pcow_arena_string(&set->arena, change->staged_path);
    if (!set->arena.failed)
        pcow_buffer_append(&set->noted, &file, sizeof file);
    const bool failed = set->arena.failed || set->noted.failed;
    pthread_mutex_unlock(&set->mutex);
    return failed ? NULL : file.changes;
}

pcow_status pcow_index_set_note(pcow_index_set *set, const pcow_index_change *change,
                                pcow_error *error) {
    if (set->count == 0 || !set->may_write)
        return PCOW_OK;
    pcow_row_changes *changes = add_noted(set, change);
    PCOW_TRY_MEMORY(changes, error);
    for (size_t i = 0; change->staged_path && i < set->count; i++) {
        const pcow_index_place *place = &set->indexes[i].place;
        if (set->indexes[i].index)
            PCOW_TRY(pcow_row_changes_of(change->edit, place->key, place->key_count, &changes[i],
                                         error));
    }
    return PCOW_OK;
}

static pcow_status follow_file(pcow_synced *synced, const noted_file *noted,
                               const pcow_row_changes *changes, pcow_error *error) {
    const pcow_call *call = synced->call;
    const pcow_listing *table = call->listing.format ? &call->listing : NULL;
    pcow_data_file written = {.name = table ? noted->staged_path : noted->name,
                              .path = noted->staged_path,
                              .run = &call->dataset->run,
                              .partition = noted->partition,
                              .table = table};
    pcow_file *file;
    PCOW_TRY(table ? pcow_data_file_open_keyed(&written, synced->place.key, synced->place.key_count,
                                               &file, error)
                   : pcow_file_open(written.path, written.run, &file, error));
    written.identity = pcow_source_identity(&file->source);
    const pcow_file_version version = pcow_file_version_of(&written);
    const pcow_arrival arrival = {
        {.name = written.name, .version = version.text, .key = synced->place.key}, file, !table};
    pcow_member *member = pcow_member_find(synced->index, noted->name);
    pcow_status status =
        member ? pcow_index_follow(synced->index, member, changes, &arrival, call->pool, error)
               : pcow_index_ingest(synced->index, &arrival, 1, call->pool, error);
    pcow_file_close(file);
    /* A file that the index had to leave out stays out. */
    if (status == PCOW_UNSUPPORTED && !member && !synced->index->has_failed)
        status = PCOW_OK;
    return status;
}

/* A file that is found by its bounds, or lacks the key, has no fingerprints to hand on. */
static bool has_fingerprints(const pcow_index *index, const pcow_data_file *file) {
    const pcow_member *member = pcow_member_find(index, file->name);
    return member && member->rows == file->rows && (member->segments.size || member->rows == 0) &&
           !member->lane;
}

static pcow_status drop_deleted(pcow_index *index, const pcow_data_file *file, pcow_member **member,
                                pcow_error *error) {
    *member = pcow_member_find(index, file->name);
    PCOW_TRY(pcow_member_cut(index, *member, file->deleted_rows, file->deleted_count, true, error));
    (*member)->rows -= (int64_t)file->deleted_count;
    return PCOW_OK;
}

/* Gives the first file's member the rows of all, if it can. Else the new file will be read. */
static pcow_status follow_merge(const pcow_synced *synced, const noted_file *noted,
                                pcow_row_changes *changes, pcow_error *error) {
    const pcow_data_file *first = pcow_listing_find(&synced->call->listing, noted->name);
    changes->is_total = !has_fingerprints(synced->index, first);
    for (size_t i = 0; i < noted->merged.count; i++)
        changes->is_total |= !has_fingerprints(synced->index, noted->merged.files[i]);
    if (changes->is_total)
        return PCOW_OK;
    pcow_member *member, *other;
    PCOW_TRY(drop_deleted(synced->index, first, &member, error));
    for (size_t i = 0; i < noted->merged.count; i++) {
        PCOW_TRY(drop_deleted(synced->index, noted->merged.files[i], &other, error));
        PCOW_TRY(pcow_member_absorb(synced->index, member, other, error));
    }
    return PCOW_OK;
}

static pcow_status follow_noted(pcow_index_set *set, size_t number, bool erase, pcow_error *error) {
    pcow_synced *synced = &set->indexes[number];
    const noted_file *files = PCOW_ITEMS(const noted_file, set->noted);
    for (size_t i = 0; i < noted_count(set); i++)
        if (files[i].merged.files)
            PCOW_TRY(follow_merge(synced, &files[i], &files[i].changes[number], error));
    for (size_t i = 0; i < noted_count(set); i++) {
        pcow_member *member = pcow_member_find(synced->index, files[i].name);
        if (member && !files[i].staged_path)
            pcow_member_remove(synced->index, member);
    }
    for (size_t i = 0; i < noted_count(set); i++)
        if (files[i].staged_path)
            PCOW_TRY(follow_file(synced, &files[i], &files[i].changes[number], error));
    if (!set->call->listing.format)
        return pcow_index_prepare(synced->index, erase, set->call->pool, error);
    bool may_stand; /* either way, the table is as it was */
    return pcow_index_commit_on(synced->index, erase, set->call->pool, &may_stand, error);
}

static pcow_status prepare_one(pcow_index_set *set, size_t number, bool erase, pcow_error *error) {
    pcow_synced *synced = &set->indexes[number];
    pcow_error fault;
    if (synced->index && follow_noted(set, number, erase, &fault) != PCOW_OK) {
        PCOW_TRY(after_failure(synced, &fault, error));
        if (synced->index)
            return follow_noted(set, number, erase, error);
    }
    /* An index that cannot be used will notice the edit later, but may hold fingerprints now. */
    return erase && !synced->index ? pcow_error_pass(&synced->fault, error) : PCOW_OK;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const noted_file *)a)->name, ((const noted_file *)b)->name);
}

static void sort_noted(pcow_index_set *set) {
    if (noted_count(set) > 1)
        qsort(set->noted.data, noted_count(set), sizeof(noted_file), by_name);
}

pcow_status pcow_index_set_commit(pcow_index_set *set, bool erase, pcow_error *error) {
    pcow_status last = PCOW_OK;
    sort_noted(set);
    for (size_t i = 0; (erase || noted_count(set)) && i < set->count; i++) {
        pcow_synced *synced = &set->indexes[i];
        pcow_status status = synced->index ? pcow_index_lock(synced->index, error) : PCOW_OK;
        if (status == PCOW_OK)
            status = prepare_one(set, i, erase, error);
        last = status == PCOW_OK ? last : status;
    }
    return last;
}

pcow_status pcow_index_set_prepare(pcow_index_set *set, bool erase, const pcow_renaming **renames,
                                   size_t *count, pcow_error *error) {
    pcow_renaming *made = PCOW_NEW(&set->arena, pcow_renaming, set->count);
    PCOW_TRY(pcow_arena_status(&set->arena, error));
    *renames = made;
    *count = 0;
    if (erase && set->count && !set->may_write)
        return PCOW_FAIL_IN_FILE(error, set->call->dataset->state, PCOW_IO_ERROR,
                                 "cannot write to the indexes");
    sort_noted(set);
    for (size_t i = 0; set->may_write && i < set->count; i++) {
        PCOW_TRY(prepare_one(set, i, erase, error));
        const pcow_synced *synced = &set->indexes[i];
        if (synced->index && synced->index->is_prepared)
            made[(*count)++] = (pcow_renaming){
                pcow_join(&set->arena, synced->place.directory, PCOW_STAGED_MANIFEST),
                pcow_join(&set->arena, synced->place.directory, PCOW_MANIFEST)};
    }
    return pcow_arena_status(&set->arena, error);
}

void pcow_index_set_keep(pcow_index_set *set) {
    for (size_t i = 0; i < set->count; i++)
        if (set->indexes[i].index && set->indexes[i].index->is_prepared)
            pcow_index_hand_over(set->indexes[i].index);
}

pcow_status pcow_index_sweep_home(pcow_storage *storage, const char *home, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) places = {0};
    PCOW_TRY(pcow_index_places(storage, home, &arena, &places, error));
    PCOW_EACH (const pcow_index_place, place, places) {
        PCOW_TRY(pcow_index_sweep(storage, place->directory, error));
    }
    return PCOW_OK;
}

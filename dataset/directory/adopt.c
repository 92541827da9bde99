/* Takes snapshots, and commits files that other processes staged on the strength of one. */
#include "parquet_cow/dataset_commit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/change/delivery.h"
#include "dataset/directory/commit.h"
#include "dataset/directory/walk.h"
#include "dataset/directory/workplace.h"
#include "dataset/erase/tombstones.h"
#include "dataset/locate/index_home.h"
#include "dataset/locate/locate.h"
#include "dataset/table/paths.h"
#include "io/local.h"

static pcow_status begin_call(pcow_call *call, pcow_error *error) {
    const pcow_dataset *dataset = call->dataset;
    if (dataset->is_one_file || dataset->options.files)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "only a whole directory can be changed by many processes");
    return pcow_call_enter(call, error);
}

static void end_call(pcow_call *call) {
    if (call->pool)
        pcow_call_end(call);
}

/* NULL when memory has run out. */
static const char *version_of_all(const pcow_listing *listing, pcow_arena *arena) {
    XXH64_hash_t hash = 0;
    for (size_t i = 0; i < listing->file_count; i++) {
        const char *name = listing->files[i].name;
        const char *version = pcow_snapshot_version_of(&listing->files[i], arena);
        if (!version)
            return NULL;
        hash = XXH64(version, strlen(version), XXH64(name, strlen(name), hash));
    }
    return pcow_arena_printf(arena, "%016" PRIx64, (uint64_t)hash);
}

static pcow_status hash_path(void *context, const pcow_object *object, pcow_error *error) {
    (void)error;
    const char *name = pcow_base_name(object->path);
    *(uint64_t *)context += XXH64(name, strlen(name), 0);
    return PCOW_OK;
}

/* Deletes are added only in runs with new names. */
static pcow_status version_of_deletes(pcow_call *call, pcow_arena *arena, const char **version,
                                      pcow_error *error) {
    uint64_t hash = 0;
    for (size_t i = 0; i <= pcow_neighbour_count(&call->neighbours); i++) {
        const pcow_neighbour *other = i ? pcow_neighbour_at(&call->neighbours, i - 1) : NULL;
        if (other && (other->is_own || !(other->holds & PCOW_HOLDS_LASTING)))
            continue;
        const char *home = other ? other->state : call->dataset->state;
        const char *folder = pcow_join(&call->arena, home, PCOW_DELETES "/");
        PCOW_TRY(pcow_arena_status(&call->arena, error));
        PCOW_TRY(
            pcow_storage_list(call->dataset->run.storage, folder, false, hash_path, &hash, error));
    }
    *version = hash ? pcow_arena_printf(arena, "%016" PRIx64, hash) : "";
    return pcow_arena_status(arena, error);
}

typedef struct owned_snapshot {
    pcow_snapshot shown; /* first, so that a pointer to it is one to the whole */
    pcow_arena arena;
} owned_snapshot;

static pcow_status fill(owned_snapshot *made, pcow_call *call, pcow_error *error) {
    const pcow_listing *listing = &call->listing;
    pcow_arena *arena = &made->arena;
    pcow_snapshot_file *files = PCOW_NEW(arena, pcow_snapshot_file, listing->file_count);
    const pcow_snapshot_file **list =
        PCOW_NEW(arena, const pcow_snapshot_file *, listing->file_count);
    const char **columns = PCOW_NEW(arena, const char *, listing->partition_column_count);
    PCOW_TRY(pcow_arena_status(arena, error));
    for (size_t i = 0; i < listing->file_count; i++) {
        const pcow_data_file *file = &listing->files[i];
        files[i] = (pcow_snapshot_file){sizeof *files, pcow_arena_string(arena, file->name),
                                        pcow_snapshot_version_of(file, arena)};
        list[i] = &files[i];
    }
    for (size_t i = 0; i < listing->partition_column_count; i++)
        columns[i] = pcow_arena_string(arena, listing->partition_columns[i]);
    made->shown = (pcow_snapshot){
        .struct_size = sizeof made->shown,
        .root = pcow_arena_string(arena, call->dataset->real_path),
        .version = version_of_all(listing, arena),
        .files = list,
        .file_count = listing->file_count,
        .partition_columns = columns,
        .partition_column_count = listing->partition_column_count,
        .stage_directory = pcow_join(arena, pcow_workplace_of(call->dataset, arena), PCOW_JOBS),
        .shard_directory = pcow_join(arena, call->dataset->state, PCOW_SHARDS)};
    return version_of_deletes(call, arena, &made->shown.deletes_version, error);
}

static pcow_status take_snapshot(const pcow_dataset *dataset, pcow_purpose purpose,
                                 pcow_snapshot **snapshot, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(snapshot, error);
    owned_snapshot *made = calloc(1, sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    pcow_call call = {dataset, purpose, .operation = PCOW_TABLE_UPDATE};
    pcow_status status = begin_call(&call, error);
    if (status == PCOW_OK)
        status = fill(made, &call, error);
    end_call(&call);
    if (status == PCOW_OK)
        *snapshot = &made->shown;
    else
        pcow_snapshot_free(&made->shown);
    return status;
}

pcow_status pcow_dataset_snapshot(pcow_dataset *dataset, pcow_snapshot **snapshot,
                                  pcow_error *error) {
    return take_snapshot(dataset, PCOW_TO_CHANGE, snapshot, error);
}

pcow_status pcow_dataset_preview(pcow_dataset *dataset, pcow_snapshot **snapshot,
                                 pcow_error *error) {
    return take_snapshot(dataset, PCOW_TO_PLAN, snapshot, error);
}

void pcow_snapshot_free(pcow_snapshot *snapshot) {
    if (snapshot)
        pcow_arena_free(&((owned_snapshot *)snapshot)->arena);
    free(snapshot);
}

typedef struct adoption {
    pcow_commit_options options;
    pcow_call call;
    pcow_index_set *indexes; /* only for an erasure */
    pcow_redo redo;          /* the caller does again what a conflict has spoilt */
    pcow_delivery delivery;
    pcow_delete_record record;
    pcow_buffer tombstones;
} adoption;

static const pcow_data_file *listed_as(const adoption *a, size_t number) {
    return pcow_listing_find(&a->call.listing, a->options.names[number]);
}

static pcow_status check_names(adoption *a, pcow_error *error) {
    const pcow_commit_options *options = &a->options;
    const char **sorted = PCOW_NEW(&a->call.arena, const char *, options->count);
    PCOW_TRY(pcow_arena_status(&a->call.arena, error));
    for (size_t i = 0; i < options->count; i++) {
        const char *name = sorted[i] = options->names[i];
        if (!name || !pcow_stays_inside(name) || !(options->staged_paths[i] || listed_as(a, i)))
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "\"%s\" is no file of the dataset",
                             name ? name : "");
    }
    pcow_sort_names(sorted, options->count);
    for (size_t i = 1; i < options->count; i++)
        if (strcmp(sorted[i - 1], sorted[i]) == 0)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "%s is given twice", sorted[i]);
    return PCOW_OK;
}

static pcow_status check_version(adoption *a, pcow_error *error) {
    const char *version = version_of_all(&a->call.listing, &a->call.arena);
    PCOW_TRY_MEMORY(version, error);
    const char *heeded = a->options.deletes_version, *deletes = NULL;
    if (heeded)
        PCOW_TRY(version_of_deletes(&a->call, &a->call.arena, &deletes, error));
    if (strcmp(version, a->options.version) == 0 && (!heeded || strcmp(deletes, heeded) == 0))
        return PCOW_OK;
    return pcow_changed_meanwhile(a->call.dataset->path, error);
}

static pcow_status take_in(void *context, size_t number, pcow_error *error) {
    const adoption *a = context;
    const pcow_commit *commit = a->delivery.commit;
    const char *staged = a->options.staged_paths[number];
    if (!staged)
        return PCOW_OK;
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *place = pcow_staged_path(&arena, commit->staging, number);
    PCOW_TRY_MEMORY(place, error);
    return pcow_move_file(a->call.dataset->run.storage,
                          (pcow_relocation){staged, place, .is_staged = true}, error);
}

/* The journal names only files of its own staging directory. In an erasure the indexes only drop
 * the old files, and take the new ones when they are next used. */
static pcow_status take_in_all(adoption *a, pcow_error *error) {
    const pcow_commit_options *options = &a->options;
    pcow_commit *commit = a->delivery.commit;
    PCOW_TRY(pcow_for_requests(a->call.dataset->run.storage, commit->staging, options->count,
                               take_in, a, error));
    PCOW_TRY(pcow_flush_parent(pcow_join(&a->call.arena, commit->staging, "0"), error));
    for (size_t i = 0; i < options->count; i++) {
        const pcow_data_file *old = listed_as(a, i);
        pcow_commit_file(commit, options->staged_paths[i] ? i : PCOW_NOT_STAGED, old,
                         options->names[i]);
        if (old && a->indexes)
            PCOW_TRY(
                pcow_index_set_note(a->indexes, &(pcow_index_change){.name = old->name}, error));
    }
    return PCOW_OK;
}

static pcow_status remember_deletes(adoption *a, pcow_error *error) {
    const pcow_commit_options *options = &a->options;
    const pcow_dataset *dataset = a->call.dataset;
    a->delivery.records = &a->record;
    a->delivery.record_count = 1;
    for (pcow_cursor in = pcow_cursor_of(pcow_bytes_of(options->deletes, options->deletes_size));
         in.left > 0;)
        PCOW_TRY(pcow_delete_record_decode(&a->record, dataset->run.storage, dataset->state,
                                           dataset->format.branch, &in, &a->tombstones, error));
    a->record.model = pcow_dataset_model(dataset);
    if (a->call.listing.file_count)
        pcow_delete_record_admit(&a->record, a->record.model, a->call.listing.files[0].path);
    for (size_t i = 0; i < options->count; i++)
        if (listed_as(a, i))
            pcow_delete_record_admit(&a->record, a->record.model, listed_as(a, i)->path);
    return pcow_delete_record_add(&a->record, &a->tombstones, error);
}

static pcow_status adopt(adoption *a, pcow_error *error) {
    PCOW_TRY(begin_call(&a->call, error));
    PCOW_TRY(check_version(a, error));
    PCOW_TRY(check_names(a, error));
    if (a->options.erase)
        PCOW_TRY(pcow_call_open_indexes(&a->call, &a->indexes, error));
    PCOW_TRY(pcow_delivery_begin(&a->delivery, &a->call, (pcow_destination){.redo = &a->redo},
                                 a->indexes, 0, error));
    if (a->options.count > 0)
        PCOW_TRY(take_in_all(a, error));
    const pcow_erased erased = {.found = {a->options.deletes, a->options.deletes_size}};
    PCOW_TRY(a->options.erase ? pcow_erase_tombstones(&a->delivery, erased, error)
                              : remember_deletes(a, error));
    return pcow_delivery_finish(&a->delivery, &(pcow_change_report){0}, a->options.erase, NULL,
                                error);
}

pcow_status pcow_dataset_commit(pcow_dataset *dataset, const pcow_commit_options *options,
                                pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    adoption a = {0};
    PCOW_TRY(PCOW_READ_OPTIONS(&a.options, options, error));
    if (!a.options.version || (a.options.count > 0 && !(a.options.names && a.options.staged_paths)))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a commit needs a snapshot's version, and both lists of files");
    if ((a.options.deletes_size > 0 && !a.options.deletes) ||
        (a.options.erase && a.options.deletes_size % sizeof(pcow_fingerprint)))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "these are not the deletes of parts");
    if (a.options.count > 0 && dataset->options.table)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a table's format commits its files");
    a.call = (pcow_call){dataset, PCOW_TO_CHANGE, PCOW_TABLE_UPDATE,
                         .remembers = a.options.deletes_version || a.options.deletes_size};
    const pcow_status status = adopt(&a, error);
    pcow_delivery_end(&a.delivery);
    pcow_buffer_free(&a.tombstones);
    pcow_index_set_close(a.indexes);
    end_call(&a.call);
    return status;
}

#include "dataset/locate/index_sync.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "dataset/table/paths.h"
#include "index/commit.h"
#include "index/ingest.h"

enum { FILES_AT_ONCE = 32 };

pcow_file_version pcow_file_version_of(const pcow_data_file *file) {
    pcow_file_version version = {"indexed"}; /* the file of a table never changes */
    const pcow_identity identity = file->identity;
    if (!file->table)
        (void)snprintf(version.text, sizeof version.text, "%" PRIx64 "-%" PRIx64 "-%" PRIx64,
                       identity.size, identity.version[0], identity.version[1]);
    return version;
}

/* The file with this name, or NULL. */
static const pcow_data_file *find_listed(const pcow_synced *synced, const char *name) {
    const pcow_listing listing = {.files = synced->files, .file_count = synced->file_count};
    return pcow_listing_find(&listing, name);
}

/* Tells the user `what` of the index, and then `cause`, which may be NULL. */
static void tell(const pcow_synced *synced, const char *what, const pcow_error *cause) {
    char reason[1024];
    if (!synced->is_shard)
        pcow_note(synced->call->dataset, "index %s: %s%s%s",
                  pcow_base_name(synced->place.directory), what, cause ? ": " : "",
                  cause ? pcow_error_format(cause, reason, sizeof reason) : "");
}

/* Whether a failure is that of the call, and so no reason to go on without a file or an index. */
static bool ends_call(pcow_status status) {
    return status == PCOW_NO_MEMORY || status == PCOW_CANCELLED;
}

static pcow_status open_listed(void *context, const char *name, pcow_file **file,
                               pcow_error *error) {
    const pcow_synced *synced = context;
    const pcow_data_file *listed = find_listed(synced, name);
    if (!listed)
        return PCOW_FAIL(error, PCOW_CONFLICT, "it is no longer in the dataset");
    return pcow_data_file_open_keyed(listed, synced->place.key, synced->place.key_count, file,
                                     error);
}

static pcow_status open_index(pcow_synced *synced, pcow_index_options options, pcow_error *error) {
    options.struct_size = sizeof options;
    options.run = &synced->call->dataset->run;
    options.open_file = open_listed;
    options.open_context = synced;
    PCOW_TRY(pcow_index_open(synced->place.directory, &options, &synced->index, error));
    synced->index->folder.is_guarded = !synced->call->listing.format && !synced->is_shard;
    synced->index->folder.model = pcow_dataset_model(synced->call->dataset);
    return PCOW_OK;
}

void pcow_synced_free(pcow_synced *synced) {
    pcow_index_close(synced->index);
    synced->index = NULL;
}

void pcow_synced_give_up(pcow_synced *synced, const pcow_error *fault) {
    synced->fault = *fault;
    pcow_synced_free(synced);
}

static void check_labels(pcow_synced *synced) {
    const pcow_index_place *place = &synced->place;
    bool agrees = place->key_count == synced->index->key_count;
    for (size_t i = 0; agrees && i < place->key_count; i++)
        agrees = strcmp(place->labels[i], synced->index->key[i]) == 0;
    if (agrees)
        return;
    pcow_error fault;
    pcow_folder_set_damage(&synced->index->folder, PCOW_MANIFEST, "it is of another key", &fault);
    pcow_synced_give_up(synced, &fault);
}

pcow_status pcow_synced_open(pcow_synced *synced, pcow_error *error) {
    pcow_index_place *place = &synced->place;
    pcow_arena *arena = &synced->call->arena;
    const pcow_status status = open_index(synced, (pcow_index_options){0}, &synced->fault);
    if (status == PCOW_INVALID_ARGUMENT)
        pcow_folder_set_damage(&(pcow_folder){.path = place->directory}, PCOW_MANIFEST,
                               "the file is missing, or its build has not finished",
                               &synced->fault);
    if (status != PCOW_OK)
        return ends_call(status) ? pcow_error_pass(&synced->fault, error) : PCOW_OK;
    if (synced->call->listing.format) {
        check_labels(synced);
        return PCOW_OK;
    }
    place->labels = place->key = PCOW_NEW(arena, const char *, synced->index->key_count);
    place->key_count = place->key ? synced->index->key_count : 0;
    for (size_t i = 0; i < place->key_count; i++)
        place->key[i] = pcow_arena_string(arena, synced->index->key[i]);
    return pcow_arena_status(arena, error);
}

/* A writer can give a file its old size and time back, but not its ctime. Our own renames set that
 * too, which is why the manifest's comes last. */
bool pcow_member_is_current(const pcow_index *index, const pcow_member *member,
                            const pcow_data_file *file) {
    return (file->changed <= index->committed_at) &&
           strcmp(member->version, pcow_file_version_of(file).text) == 0;
}

void pcow_synced_compare(pcow_synced *synced) {
    pcow_index *index = synced->index;
    if (!index)
        return;
    for (size_t left = pcow_pointer_count(&index->members); left > 0; left--) {
        pcow_member *member = pcow_member_at(&index->members, left - 1);
        const pcow_data_file *file = find_listed(synced, member->name);
        if (file && pcow_member_is_current(index, member, file))
            continue;
        ++*(file ? &synced->replaced : &synced->removed);
        pcow_member_remove(index, member);
    }
    synced->added = synced->file_count - pcow_pointer_count(&index->members) - synced->replaced;
}

/* Some files on their way into the index. */
typedef struct intake {
    const pcow_data_file *listed[FILES_AT_ONCE];
    pcow_file *files[FILES_AT_ONCE];
    size_t count;
    const pcow_index_place *place;
} intake;

static pcow_status open_one(void *context, size_t number, pcow_error *error) {
    intake *in = context;
    return pcow_data_file_open_keyed(in->listed[number], in->place->key, in->place->key_count,
                                     &in->files[number], error);
}

static pcow_status take_in(pcow_synced *synced, intake in, pcow_error *error) {
    pcow_file_version versions[FILES_AT_ONCE];
    pcow_arrival arrivals[FILES_AT_ONCE];
    in.place = &synced->place;
    pcow_status status = pcow_pool_for(synced->call->pool, in.count, open_one, &in, error);
    for (size_t i = 0; i < in.count; i++) {
        versions[i] = pcow_file_version_of(in.listed[i]);
        arrivals[i] = (pcow_arrival){
            {.name = in.listed[i]->name, .version = versions[i].text, .key = synced->place.key},
            in.files[i],
            false};
    }
    if (status == PCOW_OK)
        status = pcow_index_ingest(synced->index, arrivals, in.count, synced->call->pool, error);
    for (size_t i = 0; i < in.count; i++)
        pcow_file_close(in.files[i]);
    synced->files_read += status == PCOW_OK ? (int64_t)in.count : 0;
    return status;
}

/* A file that cannot be indexed is left to a scan, which fails only if it needs that file. */
static pcow_status take_in_readable(pcow_synced *synced, intake in, pcow_error *error) {
    const pcow_status status = take_in(synced, in, error);
    if (status == PCOW_OK || ends_call(status) || synced->index->has_failed)
        return status;
    if (in.count == 1)
        tell(synced, "leaves out a file", error);
    for (size_t i = 0; in.count > 1 && i < in.count; i++)
        PCOW_TRY(take_in_readable(synced, (intake){.listed = {in.listed[i]}, .count = 1}, error));
    return PCOW_OK;
}

typedef pcow_status intake_fn(pcow_synced *synced, intake in, pcow_error *error);

/* Indexes the listed files that are no members, and commits. */
static pcow_status complete(pcow_synced *synced, intake_fn *take, pcow_error *error) {
    pcow_pool *pool = synced->call->pool;
    PCOW_TRY(pcow_index_lock(synced->index, error));
    for (size_t next = 0; next < synced->file_count;) {
        PCOW_TRY(pcow_pool_progress(pool, "indexing files", next, synced->file_count, error));
        intake in = {0};
        for (; next < synced->file_count && in.count < FILES_AT_ONCE; next++)
            if (!pcow_member_find(synced->index, synced->files[next].name))
                in.listed[in.count++] = &synced->files[next];
        if (in.count)
            PCOW_TRY(take(synced, in, error));
    }
    bool may_stand; /* either way, the dataset is as it was */
    return pcow_index_commit_on(synced->index, false, pool, &may_stand, error);
}

static pcow_status build(pcow_synced *synced, size_t hash_bits, intake_fn *take,
                         pcow_error *error) {
    const pcow_index_options options = {.key = synced->place.labels,
                                        .key_count = synced->place.key_count,
                                        .hash_bits = hash_bits,
                                        .rebuild = true};
    PCOW_TRY(open_index(synced, options, error));
    return complete(synced, take, error);
}

pcow_status pcow_synced_build(pcow_synced *synced, size_t hash_bits, pcow_error *error) {
    pcow_error fault;
    if (build(synced, hash_bits, take_in, &fault) == PCOW_OK)
        return PCOW_OK;
    pcow_synced_give_up(synced, &fault);
    pcow_index_place_vacate(&synced->place);
    return pcow_error_pass(&fault, error);
}

static pcow_status mend(pcow_synced *synced, pcow_error *error) {
    if (synced->may_write && synced->place.key_count && pcow_is_index_damage(&synced->fault)) {
        tell(synced, "building it again", &synced->fault);
        pcow_error fault;
        if (build(synced, 0, take_in_readable, &fault) == PCOW_OK)
            return PCOW_OK;
        pcow_synced_give_up(synced, &fault);
    }
    if (ends_call(synced->fault.status))
        return pcow_error_pass(&synced->fault, error);
    tell(synced, "not used", &synced->fault);
    return PCOW_OK;
}

pcow_status pcow_synced_catch_up(pcow_synced *synced, pcow_error *error) {
    if (!synced->index)
        return mend(synced, error);
    if (synced->added + synced->replaced + synced->removed == 0)
        return PCOW_OK;
    /* No lock keeps a table's other writers from its index. */
    const bool may_write = synced->may_write && (!synced->call->listing.format ||
                                                 pcow_index_lock(synced->index, NULL) == PCOW_OK);
    char what[256];
    (void)snprintf(what, sizeof what,
                   "others have added %zu file%s, replaced %zu and removed %zu; %s", synced->added,
                   synced->added == 1 ? "" : "s", synced->replaced, synced->removed,
                   may_write ? "indexing those again" : "scanning those");
    tell(synced, what, NULL);
    pcow_error fault;
    if (!may_write || complete(synced, take_in_readable, &fault) == PCOW_OK)
        return PCOW_OK;
    pcow_synced_give_up(synced, &fault);
    return mend(synced, error);
}

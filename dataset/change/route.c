/* Tells which files may hold each key of a batch, and which rows have one key. */
#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/change/events.h"
#include "dataset/deletes/fingerprints.h"
#include "dataset/locate/locate.h"

typedef struct owned_routes {
    pcow_routes shown; /* first, so that a pointer to it is one to the whole */
    pcow_arena arena;
} owned_routes;

typedef struct routing {
    pcow_call *call;
    const pcow_keys *keys;
    const pcow_route **routes;
    owned_routes *made;
} routing;

static pcow_status take_fingerprints(routing *r, pcow_error *error) {
    pcow_arena *arena = &r->call->arena;
    pcow_fingerprints made;
    PCOW_TRY(pcow_fingerprints_of_keys(r->keys, pcow_record_columns(NULL, r->keys, arena),
                                       &(pcow_scope){0}, arena, &made, error));
    pcow_fingerprint *all = PCOW_NEW(&r->made->arena, pcow_fingerprint, made.count);
    for (size_t row = 0; all && row < made.count; row++)
        all[row] = pcow_fingerprint_at(&made, row);
    r->made->shown.fingerprints = (const uint8_t *)all;
    r->made->shown.fingerprints_size = made.count * sizeof *all;
    return pcow_arena_status(&r->made->arena, error);
}

/* `rows` is NULL where the file may hold any key. */
static void add_route(routing *r, const pcow_data_file *file, const pcow_buffer *rows) {
    pcow_arena *arena = &r->made->arena;
    arena->failed |= rows && rows->failed;
    if (rows ? rows->size == 0 : !pcow_keys_admit_partition(r->keys, PCOW_NONE, file))
        return;
    pcow_route *route = PCOW_NEW(arena, pcow_route, 1);
    if (!route)
        return;
    *route = (pcow_route){sizeof *route, .path = pcow_arena_string(arena, file->path)};
    route->count = rows ? PCOW_ITEM_COUNT(int64_t, *rows) : 0;
    route->batch_rows = rows ? (const void *)pcow_arena_text(arena, pcow_buffer_bytes(rows)) : NULL;
    r->routes[r->made->shown.file_count++] = route;
}

/* A shard that cannot be used costs time, and never a row. */
static pcow_status ask_shard(routing *r, pcow_synced *shard, pcow_error *error) {
    pcow_buffer *hits = PCOW_NEW(&r->call->arena, pcow_buffer, shard->file_count);
    pcow_candidates *proposals = PCOW_NEW(&r->call->arena, pcow_candidates, shard->file_count);
    PCOW_TRY(pcow_arena_status(&r->call->arena, error));
    const pcow_index_query query = {r->keys, .insist = true, .keys_by_file = hits};
    PCOW_AUTO(pcow_buffer) candidates = {0};
    pcow_status status = pcow_synced_open(shard, error);
    if (status == PCOW_OK && shard->index &&
        pcow_synced_serves(shard, r->keys->stored_names, r->keys->stored_count)) {
        pcow_synced_compare(shard);
        status = pcow_synced_propose(shard, &query, proposals, &candidates, error);
    }
    for (size_t i = 0; i < shard->file_count; i++) {
        add_route(r, &shard->files[i], proposals[i].rows ? &hits[i] : NULL);
        pcow_buffer_free(&hits[i]);
    }
    pcow_synced_free(shard);
    return status == PCOW_NO_MEMORY || status == PCOW_CANCELLED ? status : PCOW_OK;
}

static pcow_status route(routing *r, const pcow_shard_options *options, pcow_error *error) {
    const pcow_listing *listing = &r->call->listing;
    PCOW_TRY(take_fingerprints(r, error));
    pcow_synced *shards;
    size_t count;
    PCOW_TRY(pcow_shards_divide(r->call, options, &shards, &count, error));
    r->made->shown.struct_size = sizeof r->made->shown;
    r->made->shown.files = r->routes =
        PCOW_NEW(&r->made->arena, const pcow_route *, listing->file_count);
    PCOW_TRY_MEMORY(r->routes, error);
    for (size_t i = 0; r->keys->distinct && i < count; i++)
        PCOW_TRY(ask_shard(r, &shards[i], error));
    for (size_t i = 0; r->keys->distinct && !count && i < listing->file_count; i++)
        add_route(r, &listing->files[i], NULL);
    return pcow_arena_status(&r->made->arena, error);
}

pcow_status pcow_dataset_route(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                               const pcow_shard_options *options, pcow_routes **routes,
                               pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, batch, error);
    PCOW_REQUIRE_OR_RELEASE(routes, batch, error);
    PCOW_AUTO(pcow_key_query) found = {.search.is_futile = true};
    PCOW_TRY(pcow_key_query_begin(&found, batch, NULL, error));
    pcow_shard_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    found.search.key =
        (pcow_key_names){ours.key, ours.key_in_batch, ours.key_count, ours.nulls_match};
    /* An event that has no key, such as a truncate, is refused for what it is. */
    PCOW_AUTO(pcow_events) events = {0};
    PCOW_TRY(pcow_events_begin(&events, PCOW_UPSERT, &found.input, NULL, ours.op, error));
    PCOW_TRY(pcow_key_query_run(&found, dataset, PCOW_TO_GLANCE, error));
    routing r = {&found.call, &found.located.keys, .made = calloc(1, sizeof(owned_routes))};
    PCOW_TRY_MEMORY(r.made, error);
    const pcow_status status = route(&r, &ours, error);
    if (status == PCOW_OK)
        *routes = &r.made->shown;
    else
        pcow_routes_free(&r.made->shown);
    return status;
}

void pcow_routes_free(pcow_routes *routes) {
    if (routes)
        pcow_arena_free(&((owned_routes *)routes)->arena);
    free(routes);
}

/* Tells which files may hold each key of a batch, and which rows have one key. */
#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/change/events.h"
#include "dataset/deletes/fingerprints.h"
#include "dataset/locate/index_propose.h"
#include "dataset/locate/locate.h"
#include "dataset/locate/shards.h"

typedef struct owned_routes {
    pcow_routes shown; /* first, so that a pointer to it is one to the whole */
    pcow_arena arena;
} owned_routes;

typedef struct routing {
    pcow_shard_options options;
    pcow_input input;
    pcow_call call;
    pcow_located located;
    const pcow_route **routes;
    owned_routes *made;
} routing;

static pcow_status take_fingerprints(routing *r, pcow_error *error) {
    const pcow_keys *keys = &r->located.keys;
    pcow_fingerprints made;
    PCOW_TRY(pcow_fingerprints_begin(&made, r->input.rows, &r->call.arena, error));
    for (const pcow_key_part *part = keys->parts; part < keys->parts + keys->part_count; part++) {
        if (pcow_part_is_stored(part))
            pcow_fingerprints_take(&made, &part->column.cells->records);
        for (size_t row = 0; !pcow_part_is_stored(part) && row < made.count; row++)
            pcow_fingerprints_take_partition(&made, row,
                                             pcow_values_get(&part->partition.texts, row));
    }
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
    if (rows ? rows->size == 0 : !pcow_keys_admit_partition(&r->located.keys, file))
        return;
    pcow_route *route = PCOW_NEW(arena, pcow_route, 1);
    if (!route)
        return;
    *route = (pcow_route){sizeof *route, .path = pcow_arena_string(arena, file->path)};
    route->count = rows ? PCOW_ITEM_COUNT(int64_t, *rows) : 0;
    int64_t *copy = PCOW_NEW(arena, int64_t, route->count);
    route->batch_rows = copy && rows ? memcpy(copy, rows->data, rows->size) : NULL;
    r->routes[r->made->shown.file_count++] = route;
}

/* It hears of each row that the index proposes, and of each key within a sorted file's bounds. */
static bool note_hit(void *context, size_t key, size_t file) {
    pcow_buffer_append(&((pcow_buffer *)context)[file], &(int64_t){(int64_t)key}, sizeof(int64_t));
    return false;
}

/* A shard that cannot be used costs time, and never a row. */
static pcow_status ask_shard(routing *r, pcow_shard *shard, pcow_index_query query,
                             pcow_error *error) {
    const size_t count = shard->scope.file_count;
    pcow_buffer *hits = query.context = PCOW_NEW(&r->call.arena, pcow_buffer, count);
    pcow_proposal *proposals = PCOW_NEW(&r->call.arena, pcow_proposal, count);
    PCOW_TRY(pcow_arena_status(&r->call.arena, error));
    for (size_t i = 0; i < count; i++)
        proposals[i].scan = true;
    pcow_buffer candidates = {0};
    pcow_status status = pcow_synced_open(&shard->synced, &r->call.arena, error);
    if (status == PCOW_OK && shard->synced.index) {
        pcow_synced_compare(&shard->synced);
        if (pcow_synced_serves(&shard->synced, query.columns, query.column_count))
            status = pcow_synced_propose(&shard->synced, &query, proposals, &candidates, error);
    }
    for (size_t i = 0; i < count; i++) {
        add_route(r, &shard->scope.files[i], proposals[i].scan ? NULL : &hits[i]);
        pcow_buffer_free(&hits[i]);
    }
    pcow_buffer_free(&candidates);
    pcow_index_close(shard->synced.index);
    return status == PCOW_NO_MEMORY || status == PCOW_CANCELLED ? status : PCOW_OK;
}

static pcow_status route(routing *r, const pcow_dataset *dataset, pcow_error *error) {
    pcow_call *call = &r->call;
    const pcow_shard_options *options = &r->options;
    PCOW_TRY(pcow_call_begin(call, dataset, PCOW_TO_GLANCE, error));
    /* An event that has no key, such as a truncate, is refused for what it is. */
    pcow_events events;
    const pcow_status status =
        pcow_events_begin(&events, PCOW_UPSERT, &r->input, NULL, options->op, error);
    pcow_events_free(&events);
    PCOW_TRY(status);
    const pcow_search search = {
        &r->input, {options->key, options->key_in_batch, options->key_count}, .is_futile = true};
    PCOW_TRY(pcow_locate(call, &search, &r->located, error));
    PCOW_TRY(take_fingerprints(r, error));
    pcow_shards shards;
    PCOW_TRY(pcow_shards_divide(&shards, call, options, error));
    pcow_index_query query;
    PCOW_TRY(pcow_index_query_of(call, &r->located.keys, &query, error));
    query.admits = note_hit;
    query.insist = true;
    r->made->shown.files = r->routes =
        PCOW_NEW(&r->made->arena, const pcow_route *, call->listing.file_count);
    PCOW_TRY(pcow_arena_status(&r->made->arena, error));
    for (size_t i = 0; r->input.rows && i < shards.count; i++)
        PCOW_TRY(ask_shard(r, &shards.all[i], query, error));
    for (size_t i = 0; r->input.rows && !shards.count && i < call->listing.file_count; i++)
        add_route(r, &call->listing.files[i], NULL);
    return pcow_arena_status(&r->made->arena, error);
}

pcow_status pcow_dataset_route(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                               const pcow_shard_options *options, pcow_routes **routes,
                               pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, batch, error);
    PCOW_REQUIRE_OR_RELEASE(routes, batch, error);
    routing r = {0};
    PCOW_TRY(pcow_input_collect(batch, &r.input, error));
    r.made = calloc(1, sizeof *r.made);
    pcow_status status =
        r.made ? PCOW_READ_OPTIONS(&r.options, options, error) : PCOW_OUT_OF_MEMORY(error);
    if (status == PCOW_OK) {
        r.made->shown.struct_size = sizeof r.made->shown;
        status = route(&r, dataset, error);
        pcow_located_free(&r.located);
        pcow_call_end(&r.call);
    }
    pcow_input_free(&r.input);
    if (status == PCOW_OK)
        *routes = &r.made->shown;
    else if (r.made)
        pcow_routes_free(&r.made->shown);
    return status;
}

void pcow_routes_free(pcow_routes *routes) {
    if (routes)
        pcow_arena_free(&((owned_routes *)routes)->arena);
    free(routes);
}

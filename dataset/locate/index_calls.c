/* The public calls that build a dataset's indexes and report on them. */
#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/locate/index_sync.h"

typedef struct own_report {
    pcow_index_report shown;
    pcow_buffer states; /* pcow_index_state * */
    pcow_index_state *last;
    pcow_arena arena;
} own_report;

static pcow_status count_contents(const pcow_index *index, pcow_index_state *state,
                                  pcow_error *error) {
    pcow_index_info *info;
    PCOW_TRY(pcow_index_describe(index, &info, error));
    state->rows = info->rows;
    state->files = (int64_t)info->file_count;
    state->runs = info->runs;
    state->bytes = info->bytes;
    for (size_t i = 0; i < info->file_count; i++)
        state->files_by_bounds += info->files[i]->by_bounds;
    pcow_index_info_free(info);
    return PCOW_OK;
}

static pcow_status add_state(own_report *made, const pcow_synced *synced, pcow_error *error) {
    pcow_index_state *state = made->last = PCOW_NEW(&made->arena, pcow_index_state, 1);
    const char **key = PCOW_NEW(&made->arena, const char *, synced->place.key_count);
    PCOW_TRY(pcow_arena_status(&made->arena, error));
    char damage[2048];
    *state =
        (pcow_index_state){.struct_size = sizeof *state,
                           .directory = pcow_arena_string(&made->arena, synced->place.directory),
                           .key = key,
                           .key_count = synced->place.key_count};
    for (size_t i = 0; i < state->key_count; i++)
        key[i] = pcow_arena_string(&made->arena, synced->place.key[i]);
    if (synced->index)
        PCOW_TRY(count_contents(synced->index, state, error));
    else
        state->damage = pcow_arena_string(&made->arena,
                                          pcow_error_format(&synced->fault, damage, sizeof damage));
    PCOW_TRY(pcow_pointers_insert(&made->states, made->shown.index_count, state, error));
    made->shown.indexes = PCOW_ITEMS(const pcow_index_state *, made->states);
    made->shown.index_count++;
    return pcow_arena_status(&made->arena, error);
}

static pcow_status check_columns(pcow_call *call, const pcow_index_place *place,
                                 pcow_error *error) {
    if (call->listing.file_count)
        PCOW_TRY(pcow_survey_file(call, &call->listing.files[0], error));
    for (size_t i = 0; i < place->key_count; i++) {
        const pcow_layout *layout;
        PCOW_TRY(pcow_find_column(call, place->key[i], &layout, error));
    }
    return PCOW_OK;
}

static pcow_status build(pcow_call *call, const void *given, own_report *made, pcow_error *error) {
    pcow_index_build_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    PCOW_AUTO(pcow_synced) synced = pcow_synced_at(call, (pcow_index_place){0});
    PCOW_TRY(
        pcow_index_place_of(call, options.key, options.key_count, false, &synced.place, error));
    PCOW_TRY(check_columns(call, &synced.place, error));
    PCOW_TRY(pcow_synced_build(&synced, options.hash_bits, error));
    return add_state(made, &synced, error);
}

static pcow_status examine(pcow_call *call, pcow_index_place place, own_report *made,
                           pcow_error *error) {
    PCOW_AUTO(pcow_synced) synced = pcow_synced_at(call, place);
    PCOW_TRY(pcow_synced_open(&synced, error));
    pcow_error fault;
    if (synced.index && pcow_index_verify(synced.index, &fault) != PCOW_OK) {
        if (!pcow_is_index_damage(&fault))
            return pcow_error_pass(&fault, error);
        pcow_synced_give_up(&synced, &fault);
    }
    PCOW_TRY(add_state(made, &synced, error));
    pcow_synced_compare(&synced);
    made->last->files_added = (int64_t)synced.added;
    made->last->files_replaced = (int64_t)synced.replaced;
    made->last->files_removed = (int64_t)synced.removed;
    return PCOW_OK;
}

static pcow_status examine_all(pcow_call *call, const void *given, own_report *made,
                               pcow_error *error) {
    pcow_key_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    pcow_index_place only = {0};
    if (options.key)
        PCOW_TRY(pcow_index_place_of(call, options.key, options.key_count, false, &only, error));
    PCOW_AUTO(pcow_buffer) places = {0};
    PCOW_TRY(pcow_call_index_places(call, &places, error));
    PCOW_EACH (const pcow_index_place, place, places) {
        if (!only.directory || strcmp(only.directory, place->directory) == 0)
            PCOW_TRY(examine(call, *place, made, error));
    }
    return PCOW_OK;
}

static pcow_status tend_shard(pcow_call *call, const void *given, own_report *made,
                              pcow_error *error) {
    pcow_shard_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    pcow_synced *shards;
    size_t count;
    PCOW_TRY(pcow_shards_divide(call, &options, &shards, &count, error));
    if (options.shard >= options.shard_count)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "there is no shard %zu", options.shard);
    if (count == 0)
        return PCOW_OK;
    PCOW_AUTO(pcow_synced) shard = shards[options.shard];
    shard.may_write = options.work != PCOW_SHARD_CHECK;
    if (shard.may_write)
        PCOW_TRY(check_columns(call, &shard.place, error));
    PCOW_TRY(pcow_synced_open(&shard, error));
    pcow_synced_compare(&shard);
    if (options.work == PCOW_SHARD_BUILD && !shard.index)
        PCOW_TRY(pcow_synced_build(&shard, 0, error));
    else if (shard.may_write)
        PCOW_TRY(pcow_synced_catch_up(&shard, error));
    PCOW_TRY(add_state(made, &shard, error));
    made->last->files_added =
        shard.may_write ? shard.files_read : (int64_t)(shard.added + shard.replaced);
    made->last->files_removed = (int64_t)shard.removed;
    return PCOW_OK;
}

typedef pcow_status work_fn(pcow_call *call, const void *options, own_report *made,
                            pcow_error *error);

static pcow_status run(const pcow_dataset *dataset, pcow_purpose purpose, work_fn *work,
                       const void *options, pcow_index_report **report, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_AUTO(pcow_call) call = {0};
    PCOW_TRY(pcow_call_begin(&call, dataset, purpose, error));
    own_report *made = calloc(1, sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    made->shown.struct_size = sizeof made->shown;
    const pcow_status status = work(&call, options, made, error);
    if (status == PCOW_OK && report)
        *report = &made->shown;
    else
        pcow_index_report_free(&made->shown);
    return status;
}

pcow_status pcow_dataset_index_build(pcow_dataset *dataset, const pcow_index_build_options *options,
                                     pcow_index_report **report, pcow_error *error) {
    return run(dataset, PCOW_TO_INDEX, build, options, report, error);
}

pcow_status pcow_dataset_index_status(pcow_dataset *dataset, const pcow_key_options *options,
                                      pcow_index_report **report, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(report, error);
    return run(dataset, PCOW_TO_READ, examine_all, options, report, error);
}

pcow_status pcow_dataset_shard(pcow_dataset *dataset, const pcow_shard_options *options,
                               pcow_index_report **report, pcow_error *error) {
    return run(dataset, PCOW_TO_GLANCE, tend_shard, options, report, error);
}

void pcow_index_report_free(pcow_index_report *report) {
    own_report *made = (own_report *)report;
    if (!made)
        return;
    pcow_buffer_free(&made->states);
    pcow_arena_free(&made->arena);
    free(made);
}

/* The public calls that build a dataset's indexes and report on them. */
#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/locate/index_key.h"
#include "dataset/locate/shards.h"
#include "parquet_cow/dataset_commit.h"

typedef struct own_report {
    pcow_index_report shown;
    pcow_buffer states; /* pcow_index_state * */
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

static pcow_status add_state(own_report *made, const pcow_synced *synced, pcow_index_state **added,
                             pcow_error *error) {
    pcow_index_state *state = PCOW_NEW(&made->arena, pcow_index_state, 1);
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
    *added = state;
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

static pcow_status place_of(pcow_call *call, const char *const *key, size_t key_count,
                            pcow_index_place *place, pcow_error *error) {
    pcow_stored_key stored;
    PCOW_TRY(pcow_stored_key_of(call, key, key_count, &stored, error));
    if (call->listing.format)
        return pcow_index_place_in_table(call->dataset->state, call->listing.schema, stored.columns,
                                         stored.count, &call->arena, place, error);
    return pcow_index_place_for(call->dataset->state, stored.columns, stored.count, &call->arena,
                                place, error);
}

static pcow_status build(pcow_call *call, const pcow_index_build_options *given, own_report *made,
                         pcow_error *error) {
    pcow_index_build_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    const pcow_index_scope scope = pcow_index_scope_of(call);
    pcow_synced synced = {.scope = &scope};
    PCOW_TRY(place_of(call, options.key, options.key_count, &synced.place, error));
    PCOW_TRY(check_columns(call, &synced.place, error));
    PCOW_TRY(pcow_synced_build(&synced, options.hash_bits, error));
    pcow_index_state *state;
    const pcow_status status = add_state(made, &synced, &state, error);
    pcow_index_close(synced.index);
    return status;
}

static pcow_status examine(pcow_synced *synced, pcow_arena *arena, own_report *made,
                           pcow_error *error) {
    PCOW_TRY(pcow_synced_open(synced, arena, error));
    pcow_error fault;
    if (synced->index && pcow_index_verify(synced->index, &fault) != PCOW_OK) {
        if (!pcow_is_index_damage(&fault))
            return pcow_error_pass(&fault, error);
        pcow_synced_give_up(synced, &fault);
    }
    pcow_index_state *state;
    PCOW_TRY(add_state(made, synced, &state, error));
    if (synced->index)
        pcow_synced_compare(synced);
    state->files_added = (int64_t)synced->added;
    state->files_replaced = (int64_t)synced->replaced;
    state->files_removed = (int64_t)synced->removed;
    return PCOW_OK;
}

static pcow_status examine_all(pcow_call *call, const pcow_key_options *given, own_report *made,
                               pcow_error *error) {
    pcow_key_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    pcow_index_place only = {0};
    if (options.key)
        PCOW_TRY(place_of(call, options.key, options.key_count, &only, error));
    const pcow_index_scope scope = pcow_index_scope_of(call);
    pcow_buffer places = {0};
    pcow_status status = pcow_index_scope_places(&scope, &call->arena, &places, error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(pcow_index_place, places); i++) {
        pcow_synced synced = {.scope = &scope, .place = PCOW_ITEMS(pcow_index_place, places)[i]};
        if (!only.directory || strcmp(only.directory, synced.place.directory) == 0)
            status = examine(&synced, &call->arena, made, error);
        pcow_index_close(synced.index);
    }
    pcow_buffer_free(&places);
    return status;
}

static pcow_status finish(pcow_status status, pcow_call *call, own_report *made,
                          pcow_index_report **report) {
    pcow_call_end(call);
    made->shown.struct_size = sizeof made->shown;
    if (status == PCOW_OK && report)
        *report = &made->shown;
    else
        pcow_index_report_free(&made->shown);
    return status;
}

pcow_status pcow_dataset_index_build(pcow_dataset *dataset, const pcow_index_build_options *options,
                                     pcow_index_report **report, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    own_report *made = calloc(1, sizeof *made);
    if (!made)
        return PCOW_OUT_OF_MEMORY(error);
    pcow_call call;
    pcow_status status = pcow_call_begin(&call, dataset, PCOW_TO_INDEX, error);
    if (status == PCOW_OK)
        status = build(&call, options, made, error);
    return finish(status, &call, made, report);
}

pcow_status pcow_dataset_index_status(pcow_dataset *dataset, const pcow_key_options *options,
                                      pcow_index_report **report, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(report, error);
    own_report *made = calloc(1, sizeof *made);
    if (!made)
        return PCOW_OUT_OF_MEMORY(error);
    pcow_call call;
    pcow_status status = pcow_call_begin(&call, dataset, PCOW_TO_READ, error);
    if (status == PCOW_OK)
        status = examine_all(&call, options, made, error);
    return finish(status, &call, made, report);
}

static pcow_status work_on_shard(pcow_synced *synced, pcow_shard_work work, pcow_arena *arena,
                                 pcow_error *error) {
    PCOW_TRY(pcow_synced_open(synced, arena, error));
    if (synced->index)
        pcow_synced_compare(synced);
    if (work == PCOW_SHARD_CHECK)
        return PCOW_OK;
    if (synced->index)
        return pcow_synced_catch_up(synced, error);
    return work == PCOW_SHARD_BUILD ? pcow_synced_build(synced, 0, error)
                                    : pcow_synced_mend(synced, error);
}

static pcow_status tend_shard(pcow_call *call, const pcow_shard_options *options, own_report *made,
                              pcow_error *error) {
    pcow_shards shards;
    PCOW_TRY(pcow_shards_divide(&shards, call, options, error));
    if (options->shard >= options->shard_count)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "there is no shard %zu", options->shard);
    if (shards.count == 0)
        return PCOW_OK;
    pcow_shard *shard = &shards.all[options->shard];
    pcow_synced *synced = &shard->synced;
    shard->scope.may_write = options->work != PCOW_SHARD_CHECK;
    if (shard->scope.may_write)
        PCOW_TRY(check_columns(call, &synced->place, error));
    pcow_status status = work_on_shard(synced, options->work, &call->arena, error);
    pcow_index_state *state;
    if (status == PCOW_OK)
        status = add_state(made, synced, &state, error);
    if (status == PCOW_OK) {
        state->files_added = shard->scope.may_write ? synced->files_read
                                                    : (int64_t)(synced->added + synced->replaced);
        state->files_removed = (int64_t)synced->removed;
    }
    pcow_index_close(synced->index);
    return status;
}

pcow_status pcow_dataset_shard(pcow_dataset *dataset, const pcow_shard_options *options,
                               pcow_index_report **report, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    pcow_shard_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    own_report *made = calloc(1, sizeof *made);
    if (!made)
        return PCOW_OUT_OF_MEMORY(error);
    pcow_call call;
    pcow_status status = pcow_call_begin(&call, dataset, PCOW_TO_GLANCE, error);
    if (status == PCOW_OK)
        status = tend_shard(&call, &ours, made, error);
    return finish(status, &call, made, report);
}

void pcow_index_report_free(pcow_index_report *report) {
    own_report *made = (own_report *)report;
    if (!made)
        return;
    pcow_buffer_free(&made->states);
    pcow_arena_free(&made->arena);
    free(made);
}

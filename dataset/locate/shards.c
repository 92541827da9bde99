#include "dataset/locate/shards.h"

#include "codec/codec.h"
#include "dataset/locate/index_key.h"

/* The directory of each shard starts as that of the place. */
static pcow_status find_place(pcow_call *call, pcow_stored_key key, pcow_index_place *place,
                              pcow_error *error) {
    const char *state = call->dataset->state;
    pcow_arena *arena = &call->arena;
    if (call->listing.format)
        return pcow_index_place_in_table(state, call->listing.schema, key.columns, key.count, arena,
                                         place, error);
    PCOW_TRY(pcow_index_place_for(state, key.columns, key.count, arena, place, error));
    place->directory = pcow_join(arena, state, PCOW_SHARDS);
    for (size_t i = 0; i < key.count; i++) {
        const char *label = pcow_index_label_of(place->key[i], arena);
        PCOW_TRY(pcow_arena_status(arena, error));
        place->directory =
            pcow_arena_printf(arena, "%s%c%s", place->directory, i ? '+' : '/', label);
    }
    return pcow_arena_status(arena, error);
}

static pcow_index_scope *scope_of(const pcow_shards *shards, const pcow_data_file *file) {
    return &shards->all[pcow_crc32(pcow_bytes_of_text(file->path)) % shards->count].scope;
}

static void deal_files(const pcow_shards *shards, const pcow_listing *listing,
                       pcow_data_file *dealt) {
    for (size_t i = 0; i < listing->file_count; i++)
        scope_of(shards, &listing->files[i])->file_count++;
    for (size_t i = 0, start = 0; i < shards->count; i++) {
        shards->all[i].scope.files = dealt + start;
        start += shards->all[i].scope.file_count;
        shards->all[i].scope.file_count = 0;
    }
    for (size_t i = 0; i < listing->file_count; i++) {
        pcow_index_scope *scope = scope_of(shards, &listing->files[i]);
        pcow_data_file *file = dealt + (scope->files - dealt) + scope->file_count++;
        *file = listing->files[i];
        file->name = file->path;
    }
}

pcow_status pcow_shards_divide(pcow_shards *shards, pcow_call *call,
                               const pcow_shard_options *options, pcow_error *error) {
    *shards = (pcow_shards){0};
    pcow_arena *arena = &call->arena;
    if (!pcow_is_part(call->dataset))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "only a part of a dataset has shards");
    if (options->shard_count == 0)
        return PCOW_OK;
    pcow_stored_key key = {0};
    const pcow_status status =
        pcow_stored_key_of(call, options->key, options->key_count, &key, error);
    if (status != PCOW_OK)
        return key.columns && key.count == 0 ? PCOW_OK : status;
    pcow_index_place place;
    PCOW_TRY(find_place(call, key, &place, error));
    const char *stem = place.directory;
    pcow_shard *all = PCOW_NEW(arena, pcow_shard, options->shard_count);
    pcow_data_file *dealt = PCOW_NEW(arena, pcow_data_file, call->listing.file_count);
    PCOW_TRY(pcow_arena_status(arena, error));
    *shards = (pcow_shards){all, options->shard_count};
    for (size_t i = 0; i < shards->count; i++) {
        place.directory = pcow_arena_printf(arena, "%s@%zu-of-%zu", stem, i, shards->count);
        all[i].scope = pcow_index_scope_of(call);
        all[i].scope.file_count = 0;
        all[i].scope.notice = NULL;
        all[i].scope.is_shard = true;
        all[i].synced = (pcow_synced){.scope = &all[i].scope, .place = place};
    }
    deal_files(shards, &call->listing, dealt);
    return pcow_arena_status(arena, error);
}

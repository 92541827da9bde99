/* Divides the files of a part among the shards of an index. */
#include "codec/codec.h"
#include "dataset/locate/index_sync.h"

static size_t shard_of(const pcow_data_file *file, size_t count) {
    return pcow_crc32(pcow_bytes_of_text(file->path)) % count;
}

pcow_status pcow_shards_divide(pcow_call *call, const pcow_shard_options *options,
                               pcow_synced **shards, size_t *count, pcow_error *error) {
    const pcow_listing *listing = &call->listing;
    pcow_arena *arena = &call->arena;
    if (!pcow_is_part(call->dataset))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "only a part of a dataset has shards");
    pcow_index_place place = {0};
    if (options->shard_count)
        PCOW_TRY(pcow_index_place_of(call, options->key, options->key_count, true, &place, error));
    *count = place.key_count ? options->shard_count : 0;
    pcow_synced *all = *shards = PCOW_NEW(arena, pcow_synced, *count);
    PCOW_TRY_MEMORY(all, error);
    for (size_t i = 0; *count && i < listing->file_count; i++)
        all[shard_of(&listing->files[i], *count)].file_count++;
    const char *stem = place.directory;
    for (size_t i = 0; i < *count; i++) {
        place.directory = pcow_arena_printf(arena, "%s@%zu-of-%zu", stem, i, *count);
        pcow_data_file *files = PCOW_NEW(arena, pcow_data_file, all[i].file_count);
        all[i] = (pcow_synced){call, place, files, .is_shard = true};
    }
    for (size_t i = 0; *count && !arena->failed && i < listing->file_count; i++) {
        pcow_synced *shard = &all[shard_of(&listing->files[i], *count)];
        pcow_data_file *file = &shard->files[shard->file_count++];
        *file = listing->files[i];
        file->name = file->path;
    }
    return pcow_arena_status(arena, error);
}

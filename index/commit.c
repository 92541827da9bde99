/* Writes what changed, publishes it, and removes what is no longer named. */
#include "index/commit.h"

#include <xxhash.h>

#include "index/manifest.h"

/* Gives a place in `map` to the segments that need one, and counts what is live in the others. */
static void list_changed(const pcow_member *member, pcow_row_map *map, pcow_buffer *bytes) {
    PCOW_EACH (pcow_segment, segment, member->segments) {
        if (segment->map)
            segment->map->live_size += segment->size;
        if (segment->map || pcow_extent_count(segment) <= 1)
            continue;
        segment->map = map;
        segment->offset = bytes->size;
        pcow_segment_encode(segment, bytes);
        segment->size = bytes->size - segment->offset;
        if (!bytes->failed)
            segment->checksum = XXH3_64bits(bytes->data + segment->offset, segment->size);
    }
}

/* A list keeps its checksum, so damage to it is not hidden by the move. */
static void move_lists(const pcow_member *member, const pcow_row_map *from, pcow_row_map *to,
                       pcow_buffer *bytes) {
    PCOW_EACH (pcow_segment, segment, member->segments) {
        if (segment->map != from)
            continue;
        const uint8_t *list = from->file.data + segment->offset;
        segment->map = to;
        segment->offset = bytes->size;
        pcow_buffer_append(bytes, list, segment->size);
    }
}

/* The new map takes in those that are half dead or not much larger, which keeps them few. */
static void fill_row_map(pcow_index *index, pcow_row_map *map, pcow_buffer *bytes) {
    const size_t older = pcow_pointer_count(&index->row_maps) - 1;
    for (size_t i = 0; i < older; i++)
        pcow_row_map_at(index, i)->live_size = 0;
    PCOW_EACH (pcow_member *, member, index->members)
        list_changed(*member, map, bytes);
    for (size_t left = older; left > 0; left--) {
        pcow_row_map *old = pcow_row_map_at(index, left - 1);
        if (old->live_size > 2 * bytes->size && old->live_size > old->size / 2)
            continue;
        PCOW_EACH (pcow_member *, member, index->members)
            move_lists(*member, old, map, bytes);
        pcow_index_drop_row_map(index, old);
    }
}

static pcow_status write_row_map(pcow_index *index, pcow_error *error) {
    pcow_row_map *map;
    PCOW_TRY(pcow_index_new_row_map(index, &map, error));
    PCOW_AUTO(pcow_buffer) bytes = {0};
    fill_row_map(index, map, &bytes);
    PCOW_TRY(pcow_buffer_status(&bytes, error));
    if (bytes.size == 0) {
        pcow_index_drop_row_map(index, map);
        return PCOW_OK;
    }
    map->id = index->next_id++;
    map->size = bytes.size;
    const pcow_part_name name = pcow_rows_name(map->id);
    PCOW_TRY(pcow_folder_put(&index->folder, name.text, pcow_buffer_bytes(&bytes), error));
    return pcow_folder_map(&index->folder, name.text, &map->file, NULL, NULL, error);
}

static pcow_status stage_manifest(pcow_index *index, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) bytes = {0};
    pcow_manifest_write(index, &bytes);
    index->is_prepared = true;
    index->manifest_checksum = pcow_manifest_checksum(pcow_buffer_bytes(&bytes));
    index->manifest_size = bytes.size;
    PCOW_TRY(pcow_buffer_status(&bytes, error));
    return pcow_folder_put(&index->folder, PCOW_STAGED_MANIFEST, pcow_buffer_bytes(&bytes), error);
}

pcow_status pcow_index_prepare(pcow_index *index, bool erase, pcow_pool *pool, pcow_error *error) {
    if (!index->is_changed && !erase)
        return PCOW_OK;
    PCOW_TRY(pcow_index_lock(index, error));
    PCOW_TRY(pcow_index_settle(index, erase, pool, error));
    if (!index->is_changed)
        return PCOW_OK;
    for (size_t i = 0; i < pcow_pointer_count(&index->runs); i++) {
        const pcow_run *run = pcow_run_at(index, i);
        PCOW_TRY(pcow_folder_align(&index->folder, pcow_run_name(run->id).text, error));
        if (!run->is_published)
            PCOW_TRY(pcow_folder_flush(&index->folder, pcow_run_name(run->id).text, error));
    }
    for (size_t i = 0; i < pcow_pointer_count(&index->row_maps); i++)
        PCOW_TRY(pcow_folder_align(&index->folder,
                                   pcow_rows_name(pcow_row_map_at(index, i)->id).text, error));
    PCOW_TRY(write_row_map(index, error));
    PCOW_TRY(stage_manifest(index, error));
    return pcow_folder_flush(&index->folder, ".", error);
}

void pcow_index_hand_over(pcow_index *index) {
    for (size_t i = 0; i < pcow_pointer_count(&index->runs); i++)
        pcow_run_at(index, i)->is_published = true;
    for (size_t i = 0; i < pcow_pointer_count(&index->row_maps); i++)
        pcow_row_map_at(index, i)->is_published = true;
    index->is_prepared = index->is_changed = index->ignores_stored = false;
}

static bool is_named(const pcow_index *index, uint64_t id) {
    bool named = false;
    for (size_t i = 0; i < pcow_pointer_count(&index->runs); i++)
        named |= pcow_run_at(index, i)->id == id;
    for (size_t i = 0; i < pcow_pointer_count(&index->row_maps); i++)
        named |= pcow_row_map_at(index, i)->id == id;
    return named;
}

static pcow_status remove_unnamed(const pcow_index *index, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) ids = {0};
    PCOW_TRY(pcow_folder_list(&index->folder, &ids, error));
    bool removed = false;
    PCOW_EACH (const uint64_t, id, ids) {
        if (is_named(index, *id))
            continue;
        removed = true;
        PCOW_TRY(pcow_folder_remove(&index->folder, pcow_run_name(*id).text, error));
        PCOW_TRY(pcow_folder_remove(&index->folder, pcow_rows_name(*id).text, error));
    }
    PCOW_TRY(pcow_folder_remove(&index->folder, PCOW_STAGED_MANIFEST, error));
    return removed ? pcow_folder_flush(&index->folder, ".", error) : PCOW_OK;
}

pcow_status pcow_index_commit_on(pcow_index *index, bool erase, pcow_pool *pool, bool *may_stand,
                                 pcow_error *error) {
    *may_stand = false;
    PCOW_TRY(pcow_index_prepare(index, erase, pool, error));
    if (index->is_prepared) {
        const pcow_status renamed =
            pcow_folder_rename(&index->folder, PCOW_STAGED_MANIFEST, PCOW_MANIFEST, error);
        /* Off the disk, a write whose answer was lost may have happened. */
        *may_stand =
            renamed == PCOW_OK || (!pcow_is_local(index->folder.base) && renamed != PCOW_CONFLICT);
        PCOW_TRY(renamed);
        pcow_index_hand_over(index);
        PCOW_TRY(pcow_folder_flush(&index->folder, ".", error));
    }
    if (index->is_locked)
        PCOW_TRY(remove_unnamed(index, error));
    pcow_index_unlock(index);
    return PCOW_OK;
}

pcow_status pcow_index_sweep(pcow_storage *storage, const char *directory, pcow_error *error) {
    pcow_index *stored;
    pcow_error fault;
    const pcow_run_options run = {.struct_size = sizeof run, .storage = storage};
    const pcow_index_options options = {.struct_size = sizeof options, .run = &run};
    const pcow_status opened = pcow_index_open(directory, &options, &stored, &fault);
    if (opened != PCOW_OK)
        return opened == PCOW_NO_MEMORY ? pcow_error_pass(&fault, error) : PCOW_OK;
    const pcow_status status = remove_unnamed(stored, error);
    pcow_index_close(stored);
    return status;
}

/* Writes what changed, publishes it, and removes what is no longer named. */
#include "index/commit.h"

#include <xxhash.h>

#include "index/manifest.h"
#include "index/merge.h"

/* Calls `visit` for the segments that need a place in a row map. */
static void for_listed_segments(pcow_index *index, void (*visit)(pcow_segment *, void *),
                                void *context) {
    for (size_t i = 0; i < pcow_pointer_count(&index->members); i++) {
        const pcow_member *member = pcow_member_at(&index->members, i);
        for (size_t j = 0; j < pcow_segment_count(member); j++) {
            pcow_segment *segment = &pcow_segments(member)[j];
            if (segment->map || pcow_extent_count(segment) > 1)
                visit(segment, context);
        }
    }
}

typedef struct map_writer {
    pcow_row_map *map;
    pcow_buffer bytes;
    const pcow_row_map *absorbed;
} map_writer;

static void list_if_changed(pcow_segment *segment, void *context) {
    map_writer *w = context;
    if (segment->map) {
        segment->map->live_size += segment->size;
        return;
    }
    segment->map = w->map;
    segment->offset = w->bytes.size;
    pcow_segment_encode(segment, &w->bytes);
    segment->size = w->bytes.size - segment->offset;
    if (!w->bytes.failed)
        segment->checksum = XXH3_64bits(w->bytes.data + segment->offset, segment->size);
}

/* A list keeps its checksum, so damage to it is not hidden by the move. */
static void move_if_absorbed(pcow_segment *segment, void *context) {
    map_writer *w = context;
    if (segment->map != w->absorbed)
        return;
    const uint8_t *list = segment->map->file.data + segment->offset;
    segment->map = w->map;
    segment->offset = w->bytes.size;
    pcow_buffer_append(&w->bytes, list, segment->size);
}

/* The new map takes in those that are half dead or not much larger, which keeps them few. */
static void fill_row_map(pcow_index *index, map_writer *w) {
    const size_t older = pcow_pointer_count(&index->row_maps) - 1;
    for (size_t i = 0; i < older; i++)
        pcow_row_map_at(index, i)->live_size = 0;
    for_listed_segments(index, list_if_changed, w);
    for (size_t left = older; left > 0; left--) {
        pcow_row_map *map = pcow_row_map_at(index, left - 1);
        if (map->live_size > 2 * w->bytes.size && map->live_size > map->size / 2)
            continue;
        w->absorbed = map;
        for_listed_segments(index, move_if_absorbed, w);
        pcow_index_drop_row_map(index, map);
    }
}

static pcow_status store_row_map(pcow_index *index, map_writer *w, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&w->bytes, error));
    if (w->bytes.size == 0) {
        pcow_index_drop_row_map(index, w->map);
        return PCOW_OK;
    }
    w->map->id = index->next_id++;
    w->map->size = w->bytes.size;
    const pcow_part_name name = pcow_rows_name(w->map->id);
    PCOW_TRY(pcow_folder_put(&index->folder, name.text, pcow_buffer_bytes(&w->bytes), error));
    return pcow_folder_map(&index->folder, name.text, &w->map->file, NULL, NULL, error);
}

static pcow_status write_row_map(pcow_index *index, pcow_error *error) {
    map_writer w = {0};
    PCOW_TRY(pcow_index_new_row_map(index, &w.map, error));
    fill_row_map(index, &w);
    const pcow_status status = store_row_map(index, &w, error);
    pcow_buffer_free(&w.bytes);
    return status;
}

static pcow_status stage_manifest(pcow_index *index, pcow_error *error) {
    pcow_buffer bytes = {0};
    pcow_manifest_write(index, &bytes);
    index->is_prepared = true;
    pcow_status status = pcow_buffer_status(&bytes, error);
    if (status == PCOW_OK)
        status =
            pcow_folder_put(&index->folder, PCOW_STAGED_MANIFEST, pcow_buffer_bytes(&bytes), error);
    index->manifest_checksum = pcow_manifest_checksum(pcow_buffer_bytes(&bytes));
    index->manifest_size = bytes.size;
    pcow_buffer_free(&bytes);
    return status;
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
    pcow_buffer ids = {0};
    pcow_status status = pcow_folder_list(&index->folder, &ids, error);
    bool removed = false;
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(uint64_t, ids); i++) {
        const uint64_t id = PCOW_ITEMS(const uint64_t, ids)[i];
        if (is_named(index, id))
            continue;
        removed = true;
        status = pcow_folder_remove(&index->folder, pcow_run_name(id).text, error);
        if (status == PCOW_OK)
            status = pcow_folder_remove(&index->folder, pcow_rows_name(id).text, error);
    }
    pcow_buffer_free(&ids);
    PCOW_TRY(status);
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

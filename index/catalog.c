/* Keeps the lists of an index's members, runs and row maps. */
#include "index/catalog.h"

#include <stdlib.h>

pcow_status pcow_pointers_insert(pcow_buffer *list, size_t at, void *pointer, pcow_error *error) {
    const size_t after = pcow_pointer_count(list) - at;
    PCOW_TRY_MEMORY(pcow_buffer_extend(list, sizeof pointer), error);
    uint8_t *place = list->data + at * sizeof pointer;
    memmove(place + sizeof pointer, place, after * sizeof pointer);
    memcpy(place, (const void *)&pointer, sizeof pointer);
    return PCOW_OK;
}

void pcow_pointers_remove(pcow_buffer *list, const void *pointer) {
    for (size_t end = list->size; end > 0; end -= sizeof pointer) {
        uint8_t *place = list->data + end - sizeof pointer;
        if (memcmp(place, (const void *)&pointer, sizeof pointer) == 0) {
            memmove(place, place + sizeof pointer, list->size - end);
            list->size -= sizeof pointer;
            return;
        }
    }
}

/* How many members have a name before `name`. */
static size_t place_of(const pcow_index *index, const char *name) {
    size_t low = 0;
    for (size_t high = pcow_pointer_count(&index->members); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(pcow_member_at(&index->members, middle)->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

pcow_member *pcow_member_find(const pcow_index *index, const char *name) {
    const size_t at = place_of(index, name);
    if (at == pcow_pointer_count(&index->members))
        return NULL;
    pcow_member *member = pcow_member_at(&index->members, at);
    return strcmp(member->name, name) == 0 ? member : NULL;
}

pcow_status pcow_member_rename(pcow_index *index, pcow_member *member, const char *name,
                               const char *version, pcow_error *error) {
    name = pcow_arena_string(&index->arena, name);
    version = pcow_arena_string(&index->arena, version ? version : "");
    PCOW_TRY(pcow_arena_status(&index->arena, error));
    index->is_changed = true;
    member->version = version;
    pcow_member *namesake = pcow_member_find(index, name);
    if (namesake == member)
        return PCOW_OK;
    if (namesake)
        pcow_member_remove(index, namesake);
    if (member->name)
        pcow_pointers_remove(&index->members, member);
    member->name = name;
    return pcow_pointers_insert(&index->members, place_of(index, name), member, error);
}

pcow_status pcow_member_add(pcow_index *index, const char *name, const char *version, int64_t rows,
                            pcow_member **member, pcow_error *error) {
    *member = PCOW_NEW(&index->arena, pcow_member, 1);
    PCOW_TRY_MEMORY(*member, error);
    (*member)->rows = rows;
    return pcow_member_rename(index, *member, name, version, error);
}

void pcow_member_remove(pcow_index *index, pcow_member *member) {
    PCOW_EACH (pcow_segment, segment, member->segments)
        pcow_segment_free(segment);
    pcow_buffer_free(&member->segments);
    if (member->lane)
        pcow_pointers_remove(&member->lane->members, member);
    member->lane = NULL;
    pcow_pointers_remove(&index->members, member);
    index->is_changed = true;
}

static pcow_status start_pending(pcow_index *index, pcow_error *error) {
    pcow_run *run;
    PCOW_TRY(pcow_index_new_run(index, &run, error));
    run->bins = calloc((size_t)1 << PCOW_BIN_BITS, sizeof *run->bins);
    PCOW_TRY_MEMORY(run->bins, error);
    index->pending = run;
    return PCOW_OK;
}

/* The member's last segment if `extent` can follow it, or else a new one. */
static pcow_segment *segment_for(pcow_member *member, pcow_run *run, pcow_extent extent) {
    const size_t count = pcow_segment_count(member);
    pcow_segment *last = count ? &pcow_segments(member)[count - 1] : NULL;
    if (last && last->run == run && last->extents.size) {
        const pcow_extent end = pcow_extents(last)[pcow_extent_count(last) - 1];
        if (end.slot + end.count == extent.slot && end.row + end.count <= extent.row)
            return last;
    }
    const pcow_segment fresh = {.run = run};
    pcow_buffer_append(&member->segments, &fresh, sizeof fresh);
    return member->segments.failed ? NULL : &pcow_segments(member)[count];
}

static void fill_bins(pcow_run *run, unsigned hash_bits, const uint64_t *hashes, size_t count) {
    const uint64_t kept_bits = pcow_at_top(UINT64_MAX, hash_bits);
    for (size_t i = 0; i < count; i++) {
        const uint64_t entry = (hashes[i] & kept_bits) | (run->slots + i);
        if (hashes[i] != PCOW_NO_KEY)
            pcow_buffer_append(&run->bins[pcow_top_bits(entry, PCOW_BIN_BITS)], &entry,
                               sizeof entry);
    }
    run->slots += (uint32_t)count;
}

pcow_status pcow_member_enter(pcow_index *index, pcow_member *member, int64_t row,
                              const uint64_t *hashes, size_t count, pcow_pool *pool,
                              pcow_error *error) {
    index->is_changed = true;
    for (size_t done = 0; done < count;) {
        if (index->pending && index->pending->slots >= index->pending_limit)
            PCOW_TRY(pcow_index_spill(index, pool, error));
        if (!index->pending)
            PCOW_TRY(start_pending(index, error));
        pcow_run *run = index->pending;
        const size_t room = index->pending_limit - run->slots;
        const pcow_extent extent = {row + (int64_t)done, run->slots,
                                    (uint32_t)PCOW_MIN(room, count - done)};
        pcow_segment *segment = segment_for(member, run, extent);
        PCOW_TRY_MEMORY(segment, error);
        pcow_segment_extend(segment, extent);
        PCOW_TRY(pcow_buffer_status(&segment->extents, error));
        fill_bins(run, index->hash_bits, hashes + done, extent.count);
        done += extent.count;
    }
    return PCOW_OK;
}

void pcow_member_tidy(pcow_member *member) {
    pcow_segment *segments = pcow_segments(member);
    size_t kept = 0;
    for (size_t i = 0; i < pcow_segment_count(member); i++) {
        if (segments[i].rows)
            segments[kept++] = segments[i];
        else
            pcow_segment_free(&segments[i]);
    }
    member->segments.size = kept * sizeof *segments;
}

pcow_status pcow_member_cut(pcow_index *index, pcow_member *member, const int64_t *rows,
                            size_t count, bool close_up, pcow_error *error) {
    if (count == 0)
        return PCOW_OK;
    index->is_changed = true;
    PCOW_EACH (pcow_segment, segment, member->segments) {
        PCOW_TRY(pcow_segment_load(segment, member->rows, error));
        PCOW_TRY(pcow_segment_cut(segment, rows, count, close_up, error));
    }
    pcow_member_tidy(member);
    return PCOW_OK;
}

pcow_status pcow_member_absorb(pcow_index *index, pcow_member *member, pcow_member *other,
                               pcow_error *error) {
    PCOW_EACH (pcow_segment, segment, other->segments)
        PCOW_TRY(pcow_segment_load(segment, other->rows, error));
    if (!pcow_buffer_reserve(&member->segments, other->segments.size))
        return PCOW_OUT_OF_MEMORY(error);
    PCOW_EACH (pcow_segment, segment, other->segments) {
        PCOW_EACH (pcow_extent, extent, segment->extents)
            extent->row += member->rows;
        segment->map = NULL;
        pcow_buffer_append(&member->segments, segment, sizeof *segment);
    }
    member->rows += other->rows;
    other->segments.size = 0;
    pcow_member_remove(index, other);
    return PCOW_OK;
}

pcow_status pcow_index_new_run(pcow_index *index, pcow_run **run, pcow_error *error) {
    *run = PCOW_NEW(&index->arena, pcow_run, 1);
    PCOW_TRY_MEMORY(*run, error);
    (*run)->folder = &index->folder;
    return pcow_pointers_insert(&index->runs, pcow_pointer_count(&index->runs), *run, error);
}

pcow_status pcow_index_new_row_map(pcow_index *index, pcow_row_map **map, pcow_error *error) {
    *map = PCOW_NEW(&index->arena, pcow_row_map, 1);
    PCOW_TRY_MEMORY(*map, error);
    return pcow_pointers_insert(&index->row_maps, pcow_pointer_count(&index->row_maps), *map,
                                error);
}

/* A file that cannot be removed here is left to the next sweep, which does report it. */

void pcow_index_drop_run(pcow_index *index, pcow_run *run) {
    if (run->id && !run->is_published)
        pcow_folder_remove(&index->folder, pcow_run_name(run->id).text, NULL);
    if (index->pending == run)
        index->pending = NULL;
    pcow_pointers_remove(&index->runs, run);
    pcow_run_free(run);
}

void pcow_index_drop_row_map(pcow_index *index, pcow_row_map *map) {
    if (map->id && !map->is_published)
        pcow_folder_remove(&index->folder, pcow_rows_name(map->id).text, NULL);
    pcow_pointers_remove(&index->row_maps, map);
    pcow_unmap(&map->file);
}

void pcow_index_clear(pcow_index *index) {
    for (size_t i = 0; i < PCOW_LANES; i++)
        pcow_buffer_free(&index->lanes[i].members);
    for (size_t left; (left = pcow_pointer_count(&index->members));)
        pcow_member_remove(index, pcow_member_at(&index->members, left - 1));
    for (size_t left = pcow_pointer_count(&index->runs); left > 0; left--)
        pcow_index_drop_run(index, pcow_run_at(index, left - 1));
    for (size_t left = pcow_pointer_count(&index->row_maps); left > 0; left--)
        pcow_index_drop_row_map(index, pcow_row_map_at(index, left - 1));
    pcow_buffer_free(&index->members);
    pcow_buffer_free(&index->runs);
    pcow_buffer_free(&index->row_maps);
}

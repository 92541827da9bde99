/* Reads and writes the manifest. Each part's writer stands beside its reader. */
#include "index/manifest.h"

#include <xxhash.h>

#include "base/cursor.h"

#define MAGIC "PCOWINDX"
enum { MAGIC_SIZE = 8, FORMAT_VERSION = 1, CHECKSUM_SIZE = 8 };

/* More rows than any file has, and few enough that sums of them do not overflow. */
#define MAX_ROWS (UINT64_C(1) << 44)

/* A number outside its range fails the cursor, and reads as the least. */
static uint64_t read_number(pcow_cursor *in, uint64_t least, uint64_t most) {
    const uint64_t number = pcow_cursor_varint(in);
    in->failed |= number < least || number > most;
    return in->failed ? least : number;
}

static size_t read_count(pcow_cursor *in) {
    return read_number(in, 0, in->left);
}

/* The item of `list` that a number names, counting from `first`. NULL for a number below that. */
static void *read_reference(pcow_cursor *in, const pcow_buffer *list, size_t first) {
    const uint64_t number = pcow_cursor_varint(in);
    in->failed |= number >= pcow_pointer_count(list) + first;
    return in->failed || number < first ? NULL : PCOW_ITEMS(void *, *list)[number - first];
}

static void write_text(pcow_buffer *out, const char *text) {
    pcow_buffer_append(out, text, strlen(text) + 1);
}

/* Points into the manifest. */
static const char *read_text(pcow_cursor *in) {
    const size_t size = strnlen((const char *)in->at, in->left);
    const pcow_bytes text = pcow_cursor_take(in, size + 1);
    return in->failed ? "" : (const char *)text.data;
}

static void write_key(const pcow_index *index, pcow_buffer *out) {
    pcow_buffer_append_varint(out, index->hash_bits);
    pcow_buffer_append_varint(out, index->key_count);
    for (size_t i = 0; i < index->key_count; i++) {
        write_text(out, index->key[i]);
        pcow_buffer_append_varint(out, index->elements[i].count > 0);
        if (index->elements[i].count)
            pcow_thrift_write(&index->elements[i], out);
    }
}

/* The element's name points into its bytes, so it is read once for its size and once from a copy.
 */
static pcow_status read_element(pcow_cursor *in, pcow_arena *arena, pcow_thrift *element,
                                pcow_error *error) {
    const uint8_t *start = in->at;
    pcow_type type;
    if (pcow_thrift_read(in, "key column", arena, element, NULL) != PCOW_OK ||
        pcow_type_read(element, false, &type, NULL) != PCOW_OK) {
        in->failed = true;
        return PCOW_OK;
    }
    pcow_cursor copy =
        pcow_cursor_of(pcow_arena_copy(arena, pcow_bytes_of(start, (size_t)(in->at - start))));
    PCOW_TRY(pcow_arena_status(arena, error));
    return pcow_thrift_read(&copy, "key column", arena, element, error);
}

static pcow_status read_key(pcow_index *index, pcow_cursor *in, pcow_error *error) {
    index->hash_bits = (unsigned)read_number(in, 1, PCOW_HASH_BITS);
    index->key_count = read_number(in, 1, PCOW_MAX_KEY_COLUMNS);
    for (size_t i = 0; i < index->key_count; i++) {
        index->key[i] = pcow_arena_string(&index->arena, read_text(in));
        index->elements[i] = (pcow_thrift){0};
        if (read_number(in, 0, 1))
            PCOW_TRY(read_element(in, &index->arena, &index->elements[i], error));
    }
    return pcow_arena_status(&index->arena, error);
}

static void write_runs(const pcow_index *index, pcow_buffer *out) {
    pcow_buffer_append_varint(out, pcow_pointer_count(&index->runs));
    for (size_t i = 0; i < pcow_pointer_count(&index->runs); i++) {
        pcow_run *run = pcow_run_at(index, i);
        run->number = i;
        pcow_buffer_append_varint(out, run->id);
        pcow_buffer_append_varint(out, run->size);
        pcow_buffer_append_varint(out, run->slots);
        pcow_buffer_append(out, &run->checksum, sizeof run->checksum);
    }
}

static pcow_status read_runs(pcow_index *index, pcow_cursor *in, pcow_error *error) {
    for (size_t left = read_count(in); left > 0 && !in->failed; left--) {
        pcow_run *run;
        PCOW_TRY(pcow_index_new_run(index, &run, error));
        run->is_published = true;
        run->id = read_number(in, 1, index->next_id - 1);
        run->size = pcow_cursor_varint(in);
        run->slots = (uint32_t)read_number(in, 1, PCOW_SLOT_MASK + 1);
        run->checksum = pcow_cursor_u64(in);
        if (!in->failed)
            PCOW_TRY(pcow_run_map(run, index->hash_bits, error));
    }
    return PCOW_OK;
}

static void write_row_maps(const pcow_index *index, pcow_buffer *out) {
    pcow_buffer_append_varint(out, pcow_pointer_count(&index->row_maps));
    for (size_t i = 0; i < pcow_pointer_count(&index->row_maps); i++) {
        pcow_row_map *map = pcow_row_map_at(index, i);
        map->number = i;
        pcow_buffer_append_varint(out, map->id);
        pcow_buffer_append_varint(out, map->size);
    }
}

static pcow_status read_row_maps(pcow_index *index, pcow_cursor *in, pcow_error *error) {
    for (size_t left = read_count(in); left > 0 && !in->failed; left--) {
        pcow_row_map *map;
        PCOW_TRY(pcow_index_new_row_map(index, &map, error));
        map->is_published = true;
        map->id = read_number(in, 1, index->next_id - 1);
        map->size = read_number(in, 1, INT64_MAX);
        const pcow_part_name name = pcow_rows_name(map->id);
        PCOW_TRY(pcow_folder_map(&index->folder, name.text, &map->file, NULL, NULL, error));
        if (!in->failed && map->file.size != map->size)
            return PCOW_DAMAGED(&index->folder, name.text,
                                "the file is missing, or has the wrong size", error);
    }
    return PCOW_OK;
}

static void write_segment(const pcow_segment *segment, pcow_buffer *out) {
    pcow_buffer_append_varint(out, segment->run->number);
    pcow_buffer_append_varint(out, segment->first_slot);
    pcow_buffer_append_varint(out, segment->rows);
    pcow_buffer_append_varint(out, segment->map ? segment->map->number + 1 : 0);
    if (!segment->map) {
        pcow_buffer_append_varint(out, (uint64_t)pcow_extents(segment)->row);
        return;
    }
    pcow_buffer_append_varint(out, segment->offset);
    pcow_buffer_append_varint(out, segment->size);
    pcow_buffer_append(out, &segment->checksum, sizeof segment->checksum);
}

static pcow_status read_segment(pcow_index *index, pcow_cursor *in, pcow_member *member,
                                pcow_error *error) {
    pcow_run *run = read_reference(in, &index->runs, 0);
    if (!run)
        return PCOW_OK;
    pcow_segment *segment = (void *)pcow_buffer_extend(&member->segments, sizeof *segment);
    PCOW_TRY_MEMORY(segment, error);
    *segment = (pcow_segment){.run = run};
    const uint32_t slot = (uint32_t)read_number(in, 0, run->slots - 1);
    const uint32_t unclaimed = run->slots - PCOW_MAX(slot, run->live_slots);
    const uint32_t rows = (uint32_t)read_number(in, 1, PCOW_MIN(unclaimed, (uint64_t)member->rows));
    segment->map = read_reference(in, &index->row_maps, 1);
    if (!segment->map) {
        const int64_t row = (int64_t)read_number(in, 0, (uint64_t)member->rows - rows);
        pcow_segment_extend(segment, (pcow_extent){row, slot, rows});
        return pcow_buffer_status(&segment->extents, error);
    }
    segment->first_slot = slot;
    segment->rows = rows;
    run->live_slots += rows;
    segment->offset = read_number(in, 0, segment->map->size);
    segment->size = read_number(in, 1, segment->map->size - segment->offset);
    segment->checksum = pcow_cursor_u64(in);
    return PCOW_OK;
}

static void write_members(const pcow_index *index, pcow_buffer *out) {
    pcow_buffer_append_varint(out, pcow_pointer_count(&index->members));
    for (size_t i = 0; i < pcow_pointer_count(&index->members); i++) {
        pcow_member *member = pcow_member_at(&index->members, i);
        member->number = i;
        write_text(out, member->name);
        write_text(out, member->version);
        pcow_buffer_append_varint(out, (uint64_t)member->rows);
        pcow_buffer_append_varint(out, pcow_segment_count(member));
        PCOW_EACH (const pcow_segment, segment, member->segments)
            write_segment(segment, out);
    }
}

static pcow_status read_members(pcow_index *index, pcow_cursor *in, pcow_error *error) {
    for (size_t left = read_count(in); left > 0 && !in->failed; left--) {
        const char *name = read_text(in);
        const char *version = read_text(in);
        const int64_t rows = (int64_t)read_number(in, 0, MAX_ROWS);
        pcow_member *member;
        PCOW_TRY(pcow_member_add(index, name, version, rows, &member, error));
        for (size_t segments = read_count(in); segments > 0 && !in->failed; segments--)
            PCOW_TRY(read_segment(index, in, member, error));
    }
    return PCOW_OK;
}

static void write_lanes(const pcow_index *index, pcow_buffer *out) {
    pcow_buffer_append_varint(out, PCOW_LANES);
    for (const pcow_lane *lane = index->lanes; lane < index->lanes + PCOW_LANES; lane++) {
        pcow_buffer_append_varint(out, lane->column);
        pcow_buffer_append_varint(out, pcow_pointer_count(&lane->members));
        for (size_t i = 0; i < pcow_pointer_count(&lane->members); i++) {
            pcow_buffer_append_varint(out, pcow_member_at(&lane->members, i)->number);
            pcow_buffer_append_varint(out, pcow_member_at(&lane->members, i)->leaf);
        }
    }
}

static pcow_status read_lanes(pcow_index *index, pcow_cursor *in, pcow_error *error) {
    const size_t count = read_number(in, 0, PCOW_LANES);
    for (pcow_lane *lane = index->lanes; lane < index->lanes + count; lane++) {
        lane->column = read_number(in, 0, index->key_count - 1);
        for (size_t i = 0, members = read_count(in); i < members; i++) {
            pcow_member *member = read_reference(in, &index->members, 0);
            if (!member || member->lane || member->segments.size) {
                in->failed = true;
                return PCOW_OK;
            }
            PCOW_TRY(pcow_pointers_insert(&lane->members, i, member, error));
            member->lane = lane;
            member->leaf = pcow_cursor_varint(in);
        }
    }
    return PCOW_OK;
}

void pcow_manifest_write(const pcow_index *index, pcow_buffer *out) {
    pcow_buffer_append(out, MAGIC, MAGIC_SIZE);
    pcow_buffer_append_varint(out, FORMAT_VERSION);
    pcow_buffer_append_varint(out, index->next_id);
    write_key(index, out);
    write_runs(index, out);
    write_row_maps(index, out);
    write_members(index, out);
    write_lanes(index, out);
    const uint64_t checksum = XXH3_64bits(out->data, out->size);
    pcow_buffer_append(out, &checksum, sizeof checksum);
}

uint64_t pcow_manifest_checksum(pcow_bytes manifest) {
    if (manifest.size < CHECKSUM_SIZE)
        return 0;
    return pcow_load_u64(manifest.data + manifest.size - CHECKSUM_SIZE);
}

pcow_status pcow_manifest_read(pcow_index *index, pcow_bytes manifest, pcow_error *error) {
    if (manifest.size < MAGIC_SIZE + CHECKSUM_SIZE ||
        memcmp(manifest.data, MAGIC, MAGIC_SIZE) != 0 ||
        XXH3_64bits(manifest.data, manifest.size - CHECKSUM_SIZE) !=
            pcow_manifest_checksum(manifest))
        return PCOW_DAMAGED(&index->folder, PCOW_MANIFEST, "the file fails its checksum", error);
    pcow_cursor in = pcow_cursor_of(
        pcow_bytes_of(manifest.data + MAGIC_SIZE, manifest.size - MAGIC_SIZE - CHECKSUM_SIZE));
    const uint64_t version = pcow_cursor_varint(&in);
    if (version != FORMAT_VERSION)
        return PCOW_FAIL_IN_FILE(error, index->folder.path, PCOW_UNSUPPORTED,
                                 "the index has format version %llu, and this library reads "
                                 "version %d: use a newer one, or build the index again",
                                 (unsigned long long)version, FORMAT_VERSION);
    index->next_id = read_number(&in, 1, INT64_MAX);
    PCOW_TRY(read_key(index, &in, error));
    PCOW_TRY(read_runs(index, &in, error));
    PCOW_TRY(read_row_maps(index, &in, error));
    PCOW_TRY(read_members(index, &in, error));
    PCOW_TRY(read_lanes(index, &in, error));
    if (in.failed || in.left)
        return PCOW_DAMAGED(&index->folder, PCOW_MANIFEST, "the file contradicts itself", error);
    return PCOW_OK;
}

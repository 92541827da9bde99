#include "dataset/locate/segments.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The set of a bucket must hash in another way, or its keys would crowd together. */
enum { SEED = 5 };

/* False when a part is null. A key of one part is just its value. */
static bool spell_key(pcow_segmenter *s, pcow_part_rows *parts, size_t row, pcow_bytes *key) {
    const size_t count = s->how->keys->part_count;
    bool is_whole = true;
    pcow_buffer_clear(&s->scratch);
    for (pcow_part_rows *part = parts; part < parts + count; part++) {
        const pcow_records *records = part->records;
        if (!records) {
            pcow_buffer_append_u32(&s->scratch, part->ids ? part->ids[row] : part->id);
        } else if (pcow_records_definition(records, row) < records->leaf->max_definition) {
            is_whole = false;
        } else {
            *key = pcow_values_get(part->values, part->next_value++);
            if (count == 1)
                return !s->keys.width || key->size == s->keys.width;
            pcow_buffer_append_varint(&s->scratch, key->size);
            pcow_buffer_append(&s->scratch, key->data, key->size);
        }
    }
    s->rows.failed |= s->scratch.failed;
    *key = pcow_buffer_bytes(&s->scratch);
    return is_whole;
}

pcow_status pcow_segmenter_add(pcow_segmenter *s, pcow_part_rows *parts, size_t first, size_t count,
                               int64_t number, pcow_error *error) {
    const pcow_keys *keys = s->how->keys;
    if (s->row_count >= s->how->segment_rows || number != s->first_row + (int64_t)s->row_count ||
        s->keys.storage.size > pcow_spill_budget(keys->input->spill) / 16)
        PCOW_TRY(pcow_segmenter_flush(s, error));
    if (s->row_count == 0) {
        s->first_row = number;
        pcow_values_reset(&s->keys, keys->part_count == 1 ? keys->parts->column.values->width : 0);
    }
    if (keys->part_count == 1 && parts->values->count == parts->records->rows &&
        parts->values->width == s->keys.width) {
        pcow_values_append_range(&s->keys, parts->values, first, count);
        uint32_t *rows = (void *)pcow_buffer_extend(&s->rows, count * sizeof *rows);
        for (size_t i = 0; rows && i < count; i++)
            rows[i] = (uint32_t)(s->row_count + i);
    } else {
        for (size_t i = 0; i < count; i++) {
            pcow_bytes key;
            if (!spell_key(s, parts, first + i, &key))
                continue;
            pcow_values_append(&s->keys, key);
            pcow_buffer_append_u32(&s->rows, (uint32_t)(s->row_count + i));
        }
    }
    s->row_count += count;
    PCOW_TRY(pcow_values_status(&s->keys, error));
    return pcow_buffer_status(&s->rows, error);
}

/* The bucket count for a key that the batch cannot have. */
static uint32_t bucket_of(const pcow_segmenter *s, pcow_bytes key) {
    const pcow_bucketing *how = s->how;
    const uint64_t hash = XXH3_64bits_withSeed(key.data, key.size, SEED);
    if (how->marks) {
        _Atomic uint64_t *word = &how->marks[(hash >> 32) * how->mark_words >> 32];
        const uint64_t mark = UINT64_C(1) << hash % 64 | UINT64_C(1) << hash / 64 % 64;
        if (s->is_batch)
            atomic_fetch_or_explicit(word, mark, memory_order_relaxed);
        else if ((atomic_load_explicit(word, memory_order_relaxed) & mark) != mark)
            return (uint32_t)how->bucket_count;
    }
    return (uint32_t)((hash & UINT32_MAX) * how->bucket_count >> 32);
}

static pcow_status sort_keys(pcow_segmenter *s, pcow_segment *made, pcow_error *error) {
    const size_t count = s->keys.count, bucket_count = s->how->bucket_count;
    pcow_buffer_clear(&s->scratch);
    uint32_t *buckets = (void *)pcow_buffer_extend(&s->scratch, 2 * count * sizeof *buckets);
    uint32_t *starts = made->starts = PCOW_NEW(&made->arena, uint32_t, bucket_count + 3);
    PCOW_TRY_MEMORY(buckets && starts, error);
    for (size_t i = 0; i < count; i++) {
        buckets[i] = bucket_of(s, pcow_values_get(&s->keys, i));
        starts[buckets[i] + 2]++;
    }
    for (size_t i = 2; i < bucket_count + 2; i++)
        starts[i] += starts[i - 1];
    uint32_t *order = buckets + count;
    for (uint32_t i = 0; i < count; i++)
        order[starts[buckets[i] + 1]++] = i;

    const size_t kept = starts[bucket_count];
    made->rows = PCOW_NEW(&made->arena, uint32_t, s->is_batch ? kept : 2 * kept);
    PCOW_TRY_MEMORY(made->rows, error);
    made->ids = made->rows + kept;
    for (size_t i = 0; i < kept; i++)
        made->rows[i] = PCOW_ITEMS(uint32_t, s->rows)[order[i]];
    if (kept == count)
        pcow_values_reserve_like(&made->keys, &s->keys);
    pcow_values_gather(&made->keys, &s->keys, order, kept);
    return pcow_values_status(&made->keys, error);
}

pcow_status pcow_segmenter_flush(pcow_segmenter *s, pcow_error *error) {
    if (s->row_count == 0)
        return PCOW_OK;
    pcow_spill *spill = s->how->keys->input->spill;
    pcow_segment *made = (void *)pcow_buffer_extend(s->segments, sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    *made =
        (pcow_segment){s->first_row, s->row_count, {.width = s->keys.width}, .arena.spill = spill};
    pcow_values_spill(&made->keys, spill);
    PCOW_TRY(sort_keys(s, made, error));
    s->row_count = s->rows.size = 0;
    return PCOW_OK;
}

void pcow_segmenter_free(pcow_segmenter *s) {
    pcow_values_free(&s->keys);
    pcow_buffer_free(&s->rows);
    pcow_buffer_free(&s->scratch);
}

pcow_values pcow_segment_bucket(const pcow_segment *segment, size_t bucket) {
    const size_t first = segment->starts[bucket];
    pcow_values view = segment->keys;
    view.count = segment->starts[bucket + 1] - first;
    if (first && view.width)
        view.storage.data += first * view.width;
    else if (first)
        view.starts.data += first * sizeof(size_t);
    return view;
}

void pcow_segments_free(pcow_buffer *segments) {
    PCOW_EACH (pcow_segment, segment, *segments) {
        pcow_values_free(&segment->keys);
        pcow_arena_free(&segment->arena);
    }
    pcow_buffer_free(segments);
}

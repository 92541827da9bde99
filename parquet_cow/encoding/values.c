#include "encoding/values.h"

enum {
    GATHERED_AT_ONCE = 128,
    WIDE_COPY = 48 /* a shorter byte array moves as so many bytes, with no call */
};

void pcow_values_reset(pcow_values *values, size_t width) {
    values->width = width;
    values->count = 0;
    values->borrowed = (pcow_bytes){0};
    pcow_buffer_clear(&values->storage);
    pcow_buffer_clear(&values->starts);
}

void pcow_values_reserve_like(pcow_values *values, const pcow_values *like) {
    pcow_buffer_reserve(&values->storage, pcow_values_bytes(like).size + WIDE_COPY);
    pcow_buffer_reserve(&values->starts, like->starts.size);
}

void pcow_values_own(pcow_values *values) {
    if (!values->borrowed.data)
        return;
    pcow_buffer_append(&values->storage, values->borrowed.data, values->borrowed.size);
    if (!values->storage.failed)
        values->borrowed = (pcow_bytes){0};
}

void pcow_values_take(pcow_values *values, pcow_buffer *buffer) {
    if (!buffer->data || values->borrowed.data != buffer->data)
        return;
    pcow_buffer_free(&values->storage);
    values->storage = *buffer;
    values->storage.size = values->borrowed.size;
    values->borrowed = (pcow_bytes){0};
    *buffer = (pcow_buffer){0};
}

uint8_t *pcow_values_make_room(pcow_values *values, size_t count, size_t size) {
    pcow_values_own(values);
    const size_t starts_size = values->width ? 0 : pcow_size_multiply(count, sizeof(size_t));
    if (starts_size && !pcow_buffer_reserve(&values->starts, starts_size))
        return NULL;
    uint8_t *room = pcow_buffer_extend(&values->storage, size);
    if (room) {
        values->count += count;
        values->starts.size += starts_size;
    }
    return room;
}

uint8_t *pcow_values_extend(pcow_values *values, size_t count) {
    return pcow_values_make_room(values, count, pcow_size_multiply(count, values->width));
}

void pcow_values_append(pcow_values *values, pcow_bytes value) {
    uint8_t *room =
        pcow_values_make_room(values, 1, values->width ? values->width : 4 + value.size);
    if (!room)
        return;
    if (!values->width) {
        const size_t start = (size_t)(room - values->storage.data);
        PCOW_ITEMS(size_t, values->starts)[values->count - 1] = start;
        pcow_store_u32(room, (uint32_t)value.size);
        room += 4;
    }
    if (value.size > 0)
        memcpy(room, value.data, value.size);
}

void pcow_values_append_range(pcow_values *values, const pcow_values *from, size_t first,
                              size_t count) {
    if (count == 0)
        return;
    const size_t start = pcow_values_offset(from, first);
    const size_t size = pcow_values_offset(from, first + count) - start;
    uint8_t *room = pcow_values_make_room(values, count, size);
    if (!room)
        return;
    memcpy(room, pcow_values_bytes(from).data + start, size);
    if (values->width)
        return;
    const size_t moved_to = (size_t)(room - values->storage.data);
    const size_t *old_starts = PCOW_ITEMS(const size_t, from->starts) + first;
    size_t *new_starts = PCOW_ITEMS(size_t, values->starts) + values->count - count;
    for (size_t i = 0; i < count; i++)
        new_starts[i] = old_starts[i] - start + moved_to;
}

/* Inlined with a constant width, the copy becomes one move. */
static inline void gather_fixed(uint8_t *out, const uint8_t *from, size_t width,
                                const uint32_t *indices, size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, from + indices[i] * width, width);
}

/* Each loop follows one pointer, so that its cache misses overlap. */
static void gather_arrays(pcow_values *values, const pcow_values *from, const uint32_t *indices,
                          size_t count) {
    const pcow_bytes bytes = pcow_values_bytes(from);
    const size_t *from_starts = PCOW_ITEMS(const size_t, from->starts);
    size_t sources[GATHERED_AT_ONCE], size = 4 * count;
    for (size_t i = 0; i < count; i++)
        sources[i] = from_starts[indices[i]];
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(bytes.data + sources[i]);
        __builtin_prefetch(bytes.data + PCOW_MIN(sources[i] + WIDE_COPY - 1, bytes.size));
    }
    for (size_t i = 0; i < count; i++)
        size += pcow_load_u32(bytes.data + sources[i]);
    if (!pcow_values_make_room(values, count, size + WIDE_COPY))
        return;
    values->storage.size -= WIDE_COPY;
    uint8_t *storage = values->storage.data;
    size_t *starts = PCOW_ITEMS(size_t, values->starts) + values->count - count;
    size_t at = values->storage.size - size;
    for (size_t i = 0; i < count; i++) {
        starts[i] = at;
        at += 4 + (size_t)pcow_load_u32(bytes.data + sources[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const size_t value_size = (i + 1 < count ? starts[i + 1] : at) - starts[i];
        if (value_size <= WIDE_COPY && sources[i] + WIDE_COPY <= bytes.size)
            memcpy(storage + starts[i], bytes.data + sources[i], WIDE_COPY);
        else
            memcpy(storage + starts[i], bytes.data + sources[i], value_size);
    }
}

void pcow_values_gather(pcow_values *values, const pcow_values *from, const uint32_t *indices,
                        size_t count) {
    if (!values->width) {
        for (size_t done = 0; done < count; done += GATHERED_AT_ONCE)
            gather_arrays(values, from, indices + done,
                          PCOW_MIN(count - done, (size_t)GATHERED_AT_ONCE));
        return;
    }
    uint8_t *room = pcow_values_extend(values, count);
    const uint8_t *bytes = pcow_values_bytes(from).data;
    if (!room)
        return;
    if (values->width == 4)
        gather_fixed(room, bytes, 4, indices, count);
    else if (values->width == 8)
        gather_fixed(room, bytes, 8, indices, count);
    else if (values->width == 1)
        gather_fixed(room, bytes, 1, indices, count);
    else
        gather_fixed(room, bytes, values->width, indices, count);
}

void pcow_values_free(pcow_values *values) {
    pcow_buffer_free(&values->storage);
    pcow_buffer_free(&values->starts);
    pcow_values_reset(values, values->width);
}

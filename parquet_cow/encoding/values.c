#include "encoding/values.h"

void pcow_values_reset(pcow_values *values, size_t width) {
    values->width = width;
    values->count = 0;
    values->borrowed = (pcow_bytes){0};
    pcow_buffer_clear(&values->storage);
    pcow_buffer_clear(&values->starts);
}

void pcow_values_own(pcow_values *values) {
    if (!values->borrowed.data)
        return;
    pcow_buffer_append(&values->storage, values->borrowed.data, values->borrowed.size);
    if (!values->storage.failed)
        values->borrowed = (pcow_bytes){0};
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

static void gather_arrays(pcow_values *values, const pcow_values *from, const uint32_t *indices,
                          size_t count) {
    enum { WIDE_COPY = 48, AHEAD = 16 }; /* a shorter value moves as so many bytes, with no call */
    const pcow_bytes bytes = pcow_values_bytes(from);
    const size_t *from_starts = PCOW_ITEMS(const size_t, from->starts);
    if (count == 0 || !pcow_values_make_room(values, count, 0))
        return;
    size_t *starts = PCOW_ITEMS(size_t, values->starts) + values->count - count;
    for (size_t i = 0; i < count; i++)
        starts[i] = from_starts[indices[i]];
    pcow_buffer out = values->storage;
    for (size_t i = 0; i < count; i++) {
        const size_t start = starts[i], later = starts[PCOW_MIN(i + AHEAD, count - 1)];
        __builtin_prefetch(bytes.data + later);
        __builtin_prefetch(bytes.data + PCOW_MIN(later + WIDE_COPY - 1, bytes.size));
        const size_t size = 4 + (size_t)pcow_load_u32(bytes.data + start);
        starts[i] = out.size;
        uint8_t *room = pcow_buffer_extend(&out, PCOW_MAX(size, (size_t)WIDE_COPY));
        if (!room) {
            values->count -= count - i;
            values->starts.size = values->count * sizeof *starts;
            break;
        }
        if (size <= WIDE_COPY && start + WIDE_COPY <= bytes.size)
            memcpy(room, bytes.data + start, WIDE_COPY);
        else
            memcpy(room, bytes.data + start, size);
        out.size = starts[i] + size;
    }
    values->storage = out;
}

void pcow_values_gather(pcow_values *values, const pcow_values *from, const uint32_t *indices,
                        size_t count) {
    if (!values->width) {
        gather_arrays(values, from, indices, count);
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

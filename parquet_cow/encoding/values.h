/* A run of values of one physical type, with no nulls.
 *
 * They lie as PLAIN encodes them, except that a boolean takes a whole byte. So a PLAIN page is
 * read without a copy, and a range of values moves with one memcpy. Running out of memory is
 * remembered, as in a buffer. */
#ifndef PCOW_ENCODING_VALUES_H
#define PCOW_ENCODING_VALUES_H

#include "base/buffer.h"

/* The format's numbers. */
typedef enum pcow_physical {
    PCOW_BOOLEAN = 0,
    PCOW_INT32 = 1,
    PCOW_INT64 = 2,
    PCOW_INT96 = 3,
    PCOW_FLOAT = 4,
    PCOW_DOUBLE = 5,
    PCOW_BYTE_ARRAY = 6,
    PCOW_FIXED_LEN_BYTE_ARRAY = 7
} pcow_physical;

typedef struct pcow_values {
    size_t width; /* 0 for byte arrays, which each follow their 4-byte length */
    size_t count;
    pcow_bytes borrowed; /* holds the values in place of `storage`, when it has data */
    pcow_buffer storage;
    pcow_buffer starts; /* for byte arrays: the size_t offset of each one's length */
} pcow_values;

static inline pcow_bytes pcow_values_bytes(const pcow_values *values) {
    return values->borrowed.data ? values->borrowed : pcow_buffer_bytes(&values->storage);
}

/* Where value `index` starts in the bytes. `index` may be the count. */
static inline size_t pcow_values_offset(const pcow_values *values, size_t index) {
    if (values->width)
        return index * values->width;
    return index < values->count ? PCOW_ITEMS(const size_t, values->starts)[index]
                                 : pcow_values_bytes(values).size;
}

/* One value, with no length before it. */
static inline pcow_bytes pcow_values_get(const pcow_values *values, size_t index) {
    const uint8_t *bytes = pcow_values_bytes(values).data;
    if (values->width)
        return pcow_bytes_of(bytes + index * values->width, values->width);
    const uint8_t *length = bytes + PCOW_ITEMS(const size_t, values->starts)[index];
    return pcow_bytes_of(length + 4, pcow_load_u32(length));
}

/* Empties the run for values of `width`, and keeps its memory. */
void pcow_values_reset(pcow_values *values, size_t width);

static inline void pcow_values_spill(pcow_values *values, pcow_spill *spill) {
    pcow_buffer_spill(&values->storage, spill);
    pcow_buffer_spill(&values->starts, spill);
}

/* Makes room for gathering all of `like`. */
void pcow_values_reserve_like(pcow_values *values, const pcow_values *like);

/* Copies borrowed bytes into `storage`. Every append does so first. */
void pcow_values_own(pcow_values *values);

/* Makes `buffer` the storage, if the values are borrowed from its start, and leaves it empty. */
void pcow_values_take(pcow_values *values, pcow_buffer *buffer);

/* `value` must not lie in the run itself. */
void pcow_values_append(pcow_values *values, pcow_bytes value);

void pcow_values_append_range(pcow_values *values, const pcow_values *from, size_t first,
                              size_t count);

/* Appends `from[indices[i]]` for each i. The indices must be in range. */
void pcow_values_gather(pcow_values *values, const pcow_values *from, const uint32_t *indices,
                        size_t count);

/* Adds `count` values of a fixed width for the caller to fill. NULL when memory has run out. */
uint8_t *pcow_values_extend(pcow_values *values, size_t count);

/* The same for values of any width, `size` bytes in all. For byte arrays that counts their lengths,
 * and the caller fills their `starts` too. */
uint8_t *pcow_values_make_room(pcow_values *values, size_t count, size_t size);

static inline pcow_status pcow_values_status(const pcow_values *values, pcow_error *error) {
    return values->storage.failed || values->starts.failed ? PCOW_OUT_OF_MEMORY(error) : PCOW_OK;
}

void pcow_values_free(pcow_values *values);

#endif

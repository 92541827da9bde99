/* A caller's Arrow array beside its parsed type, and the ways to get at its values.
 * An index counts from the array's own offset. Buffers need not be aligned. */
#ifndef PCOW_ARROW_ARRAY_H
#define PCOW_ARROW_ARRAY_H

#include "arrow/datatype.h"
#include "base/name_table.h"
#include "parquet_cow/arrow.h"

typedef struct pcow_array {
    pcow_datatype type; /* of the indices, when there is a dictionary */
    const char *name;
    const char *format;
    size_t length;
    size_t offset;
    const uint8_t *validity; /* NULL when nothing is null */
    const uint8_t *data;     /* values, offsets or views */
    const void *const *buffers;
    size_t buffer_count;
    const struct pcow_array *children;
    size_t child_count;
    pcow_name_table names; /* of the children */
    const struct pcow_array *dictionary;
} pcow_array;

/* Checks that the array has the buffers and children of its type, and looks into none of them.
 * With NULL for `array`, the result has the type and no values. It borrows from all three. */
pcow_status pcow_array_open(const struct ArrowSchema *schema, const struct ArrowArray *array,
                            pcow_arena *arena, pcow_array *opened, pcow_error *error);

/* Checks offsets, views, dictionary indices and type ids. All that follows relies on it. */
pcow_status pcow_array_validate(const pcow_array *array, pcow_error *error);

/* A view holds a value this short in itself, after its length. */
enum { PCOW_INLINE_VIEW_SIZE = 12 };

static inline bool pcow_bit(const uint8_t *bits, size_t index) {
    return bits[index / 8] >> (index % 8) & 1;
}

/* A signed little-endian integer of 1, 2, 4 or 8 bytes. */
static inline int64_t pcow_load_signed(const uint8_t *at, size_t width) {
    if (width == 8)
        return (int64_t)pcow_load_u64(at);
    if (width == 4)
        return (int32_t)pcow_load_u32(at);
    return width == 2 ? (int16_t)(at[0] | at[1] << 8) : (at[0] ^ 0x80) - 0x80;
}

static inline bool pcow_array_is_valid(const pcow_array *array, size_t index) {
    return !array->validity || pcow_bit(array->validity, array->offset + index);
}

static inline const uint8_t *pcow_array_at(const pcow_array *array, size_t index) {
    return array->data + (array->offset + index) * array->type.width;
}

/* An integer or an offset. An unsigned one of 64 bits may come out negative. */
static inline int64_t pcow_array_integer(const pcow_array *array, size_t index) {
    const size_t width = array->type.width;
    const int64_t value = pcow_load_signed(pcow_array_at(array, index), width);
    return array->type.is_unsigned && width < 8 ? value & (((int64_t)1 << 8 * width) - 1) : value;
}

/* A string or binary of any layout. */
static inline pcow_bytes pcow_array_bytes(const pcow_array *array, size_t index) {
    if (array->type.kind == PCOW_ARROW_BYTES) {
        const int64_t start = pcow_array_integer(array, index);
        const size_t size = (size_t)(pcow_array_integer(array, index + 1) - start);
        return pcow_bytes_of(size ? (const uint8_t *)array->buffers[2] + start : array->data, size);
    }
    if (array->type.width == 0)
        return pcow_bytes_of_text("");
    const uint8_t *at = pcow_array_at(array, index);
    if (array->type.kind == PCOW_ARROW_FIXED_BYTES)
        return pcow_bytes_of(at, array->type.width);
    const uint32_t size = pcow_load_u32(at);
    if (size <= PCOW_INLINE_VIEW_SIZE)
        return pcow_bytes_of(at + 4, size);
    const uint8_t *buffer = array->buffers[2 + (size_t)pcow_load_u32(at + 8)];
    return pcow_bytes_of(buffer + pcow_load_u32(at + 12), size);
}

typedef struct pcow_elements {
    size_t first;
    size_t count;
} pcow_elements;

/* Where, in its child, a list or map of any layout has its elements. */
pcow_elements pcow_array_elements(const pcow_array *array, size_t index);

/* Whether a union, which is always one of a value and "unchanged", selects the latter. */
static inline bool pcow_array_is_unchanged(const pcow_array *array, size_t index) {
    return ((const uint8_t *)array->buffers[0])[array->offset + index] == array->type.type_ids[1];
}

/* Where, in its child, a union has the value. */
static inline size_t pcow_array_selected(const pcow_array *array, size_t index) {
    return array->type.kind == PCOW_ARROW_DENSE_UNION ? (size_t)pcow_array_integer(array, index)
                                                      : array->offset + index;
}

/* Looks through dictionaries to the array that holds the value. NULL when the value is null. */
static inline const pcow_array *pcow_array_follow(const pcow_array *array, size_t *index) {
    while (array->type.kind != PCOW_ARROW_NULL && pcow_array_is_valid(array, *index)) {
        if (!array->dictionary)
            return array;
        *index = (size_t)pcow_array_integer(array, *index);
        array = array->dictionary;
    }
    return NULL;
}

#endif

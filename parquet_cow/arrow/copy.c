#include "arrow/copy.h"

enum { ALIGNMENT = 16, VIEW_BUFFER_BITS = 30 };

typedef struct block {
    uint8_t *memory; /* NULL while it is only measured */
    size_t size;
} block;

/* Rows of an array, and where the addresses of their buffers go. */
typedef struct slice {
    const pcow_array *array;
    size_t first;
    size_t count;
    const void **buffers;
} slice;

static void *take(block *out, size_t size) {
    const size_t start = out->size;
    out->size += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return out->memory ? out->memory + start : NULL;
}

static uint8_t *take_buffer(block *out, slice rows, size_t number, size_t size) {
    uint8_t *buffer = take(out, size);
    if (rows.buffers)
        rows.buffers[number] = buffer;
    return buffer;
}

static void copy_items(block *out, slice rows, size_t number, size_t first, size_t size) {
    uint8_t *buffer = take_buffer(out, rows, number, size);
    if (buffer && size)
        memcpy(buffer, (const uint8_t *)rows.array->buffers[number] + first, size);
}

static void copy_bits(block *out, slice rows, size_t number) {
    const size_t first = rows.array->offset + rows.first, size = (rows.count + 7) / 8;
    if (first % 8 == 0) {
        copy_items(out, rows, number, first / 8, size);
        return;
    }
    uint8_t *bits = take_buffer(out, rows, number, size);
    for (size_t i = 0; bits && i < rows.count; i++)
        bits[i / 8] |= (uint8_t)(pcow_bit(rows.array->buffers[number], first + i) << i % 8);
}

static void store(uint8_t *offsets, size_t width, size_t index, size_t value) {
    if (width == sizeof(uint32_t))
        pcow_store_u32(offsets + index * width, (uint32_t)value);
    else
        pcow_store_u64(offsets + index * width, value);
}

/* This and the next give the range of bytes or elements that the rows use. */
static pcow_elements copy_offsets(block *out, slice rows) {
    const pcow_array array = *rows.array;
    uint8_t *offsets = take_buffer(out, rows, 1, (rows.count + 1) * array.type.width);
    if (rows.count == 0)
        return (pcow_elements){0, 0};
    const size_t start = (size_t)pcow_array_integer(&array, rows.first);
    for (size_t i = 1; offsets && i <= rows.count; i++)
        store(offsets, array.type.width, i,
              (size_t)pcow_array_integer(&array, rows.first + i) - start);
    return (pcow_elements){start,
                           (size_t)pcow_array_integer(&array, rows.first + rows.count) - start};
}

/* What a row of a list view or a dense union uses of its child. */
static pcow_elements used_by(const pcow_array *array, size_t row) {
    if (array->type.kind == PCOW_ARROW_DENSE_UNION)
        return (pcow_elements){pcow_array_selected(array, row),
                               !pcow_array_is_unchanged(array, row)};
    return pcow_array_is_valid(array, row) ? pcow_array_elements(array, row)
                                           : (pcow_elements){0, 0};
}

static pcow_elements copy_scattered_offsets(block *out, slice rows) {
    const size_t width = rows.array->type.width;
    uint8_t *offsets = take_buffer(out, rows, 1, rows.count * width);
    size_t start = SIZE_MAX, end = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const pcow_elements used = used_by(rows.array, rows.first + i);
        start = used.count ? PCOW_MIN(start, used.first) : start;
        end = used.count ? PCOW_MAX(end, used.first + used.count) : end;
    }
    for (size_t i = 0; offsets && i < rows.count; i++) {
        const pcow_elements used = used_by(rows.array, rows.first + i);
        store(offsets, width, i, used.count ? used.first - start : 0);
    }
    return end ? (pcow_elements){start, end - start} : (pcow_elements){0, 0};
}

static pcow_bytes long_value(slice rows, size_t index) {
    const pcow_bytes value = pcow_array_is_valid(rows.array, rows.first + index)
                                 ? pcow_array_bytes(rows.array, rows.first + index)
                                 : (pcow_bytes){0};
    return value.size > PCOW_INLINE_VIEW_SIZE ? value : (pcow_bytes){0};
}

/* The long values lie in one run, in which a buffer starts at every gigabyte. Gives the number of
 * all buffers, for which it makes the list. */
static size_t copy_views(block *out, slice *rows) {
    size_t size = 0;
    for (size_t i = 0; i < rows->count; i++)
        size += long_value(*rows, i).size;
    const size_t count = (size >> VIEW_BUFFER_BITS) + 1, width = rows->array->type.width;
    rows->buffers = (const void **)take(out, (count + 3) * sizeof(void *));
    copy_items(out, *rows, 1, (rows->array->offset + rows->first) * width, rows->count * width);
    uint8_t *bytes = take(out, size), *sizes = take_buffer(out, *rows, 2 + count, 8 * count);
    for (size_t i = 0; bytes && i < count; i++) {
        rows->buffers[2 + i] = bytes + (i << VIEW_BUFFER_BITS);
        pcow_store_u64(sizes + 8 * i, size - (i << VIEW_BUFFER_BITS));
    }
    for (size_t i = 0, at = 0; bytes && i < rows->count; i++) {
        const pcow_bytes value = long_value(*rows, i);
        if (!value.data)
            continue;
        uint8_t *view = (uint8_t *)rows->buffers[1] + i * width;
        pcow_store_u32(view + 8, (uint32_t)(at >> VIEW_BUFFER_BITS));
        pcow_store_u32(view + 12, (uint32_t)(at % ((size_t)1 << VIEW_BUFFER_BITS)));
        memcpy(bytes + at, value.data, value.size);
        at += value.size;
    }
    return count + 3;
}

/* All but the validity and the views. Gives the rows of the children that belong to these. */
static pcow_elements copy_buffers(block *out, slice rows) {
    const pcow_datatype *type = &rows.array->type;
    const size_t first = rows.array->offset + rows.first;
    if (pcow_datatype_is_union(type))
        copy_items(out, rows, 0, first, rows.count);
    switch (type->kind) {
    case PCOW_ARROW_OTHER: /* such a union must have its buffers, though nothing looks into them */
        for (size_t i = 0; i < rows.array->buffer_count; i++)
            take_buffer(out, rows, i, 1);
        return (pcow_elements){0, 0};
    case PCOW_ARROW_BOOLEAN:
        copy_bits(out, rows, 1);
        break;
    case PCOW_ARROW_BYTES: {
        const pcow_elements bytes = copy_offsets(out, rows);
        copy_items(out, rows, 2, bytes.first, bytes.count);
        break;
    }
    case PCOW_ARROW_LIST:
    case PCOW_ARROW_MAP:
        return copy_offsets(out, rows);
    case PCOW_ARROW_LIST_VIEW:
        copy_items(out, rows, 2, first * type->width, rows.count * type->width);
        return copy_scattered_offsets(out, rows);
    case PCOW_ARROW_DENSE_UNION:
        return copy_scattered_offsets(out, rows);
    case PCOW_ARROW_FIXED_LIST:
        return (pcow_elements){first * type->width, rows.count * type->width};
    case PCOW_ARROW_NULL:
    case PCOW_ARROW_BYTES_VIEW:
    case PCOW_ARROW_STRUCT:
    case PCOW_ARROW_SPARSE_UNION:
        break;
    default:
        copy_items(out, rows, 1, first * type->width, rows.count * type->width);
    }
    return (pcow_elements){first, rows.count};
}

/* Of two arrays of one type. */
static bool is_same(const pcow_array *a, const pcow_array *b) {
    bool is_so = a->length == b->length && a->offset == b->offset && a->validity == b->validity &&
                 a->buffer_count == b->buffer_count;
    for (size_t i = 0; is_so && i < a->buffer_count; i++)
        is_so = a->buffers[i] == b->buffers[i];
    for (size_t i = 0; is_so && i < a->child_count; i++)
        is_so = is_same(&a->children[i], &b->children[i]);
    return is_so && (!a->dictionary || is_same(a->dictionary, b->dictionary));
}

static struct ArrowArray *copy(block *out, slice rows, pcow_precedent before);

static struct ArrowArray *copy_dictionary(block *out, const pcow_array *dictionary,
                                          pcow_precedent before) {
    if (before.array && is_same(dictionary, before.array->dictionary))
        return before.copy ? before.copy->dictionary : NULL;
    return copy(out, (slice){dictionary, .count = dictionary->length}, (pcow_precedent){0});
}

static struct ArrowArray *copy(block *out, slice rows, pcow_precedent before) {
    const pcow_array *array = rows.array;
    struct ArrowArray *made = take(out, sizeof *made);
    size_t buffer_count = array->buffer_count;
    if (array->type.kind == PCOW_ARROW_BYTES_VIEW)
        buffer_count = copy_views(out, &rows);
    else
        rows.buffers = (const void **)take(out, buffer_count * sizeof(void *));
    if (array->validity)
        copy_bits(out, rows, 0);
    const pcow_elements below = copy_buffers(out, rows);
    struct ArrowArray **children =
        (struct ArrowArray **)take(out, array->child_count * sizeof(void *));
    for (size_t i = 0; i < array->child_count; i++) {
        const pcow_precedent older = {before.array ? &before.array->children[i] : NULL,
                                      before.copy ? before.copy->children[i] : NULL};
        struct ArrowArray *child =
            copy(out, (slice){&array->children[i], below.first, .count = below.count}, older);
        if (children)
            children[i] = child;
    }
    struct ArrowArray *dictionary =
        array->dictionary ? copy_dictionary(out, array->dictionary, before) : NULL;
    if (made)
        *made = (struct ArrowArray){.length = (int64_t)rows.count,
                                    .null_count = array->validity ? -1 : 0,
                                    .n_buffers = (int64_t)buffer_count,
                                    .n_children = (int64_t)array->child_count,
                                    .buffers = rows.buffers,
                                    .children = children,
                                    .dictionary = dictionary};
    return made;
}

size_t pcow_array_copy(const pcow_array *array, pcow_precedent before, void *memory) {
    block out = {memory, 0};
    copy(&out, (slice){array, .count = array->length}, before);
    return out.size;
}

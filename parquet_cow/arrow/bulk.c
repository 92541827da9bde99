/* Imports a run of a flat column at once, where its values need a check at most. The records are
 * the same as from casting each value. */
#include "arrow/cast.h"
#include "arrow/moment.h"
#include "arrow/text.h"

/* Neighbouring rows of an array. */
typedef struct run {
    const pcow_array *array;
    size_t first;
    size_t end;
    size_t values; /* how many of them are not null */
} run;

static size_t count_values(const pcow_array *array, size_t first, size_t end) {
    if (!array->validity)
        return end - first;
    size_t count = 0;
    for (size_t i = first; i < end; i++)
        count += pcow_array_is_valid(array, i);
    return count;
}

static bool has_same_unit(const pcow_target *target, const pcow_datatype *type) {
    return type->per_second == target->per_second && target->type->physical != PCOW_INT96;
}

/* Whether every value of the Arrow type is, bit for bit, a value of the target. */
static bool has_same_bits(const pcow_target *target, const pcow_datatype *type) {
    if (type->width != target->type->width || type->width == 0)
        return false;
    switch (type->kind) {
    case PCOW_ARROW_INTEGER:
        return target->domain == PCOW_DOMAIN_INTEGER && type->width == target->integer_width &&
               type->is_unsigned == target->type->is_unsigned;
    case PCOW_ARROW_FLOAT:
        return target->domain == PCOW_DOMAIN_FLOAT;
    case PCOW_ARROW_DATE:
    case PCOW_ARROW_TIMESTAMP:
        return target->domain == PCOW_DOMAIN_MOMENT && has_same_unit(target, type);
    case PCOW_ARROW_FIXED_BYTES:
        return target->domain == PCOW_DOMAIN_UUID ||
               (target->domain == PCOW_DOMAIN_BYTES && !pcow_type_is_text(target->type));
    default:
        return false;
    }
}

/* Copies every value, and moves on only past those that count: nulls would defeat a branch. */
static inline void pack(const run *rows, size_t width, uint8_t *room) {
    const pcow_array array = *rows->array;
    const uint8_t *from = pcow_array_at(&array, 0), *full = room + rows->values * width;
    for (size_t i = rows->first; room < full; i++) {
        memcpy(room, from + i * width, width);
        room += pcow_array_is_valid(&array, i) * width;
    }
}

static bool copy_bits(const run *rows, pcow_values *out) {
    uint8_t *room = pcow_values_extend(out, rows->values);
    if (!room)
        return false;
    if (rows->values == rows->end - rows->first)
        memcpy(room, pcow_array_at(rows->array, rows->first), rows->values * out->width);
    else if (out->width == 4)
        pack(rows, 4, room);
    else if (out->width == 8)
        pack(rows, 8, room);
    else
        pack(rows, out->width, room);
    return true;
}

static bool copy_booleans(const run *rows, pcow_values *out) {
    uint8_t *room = pcow_values_extend(out, rows->values);
    for (size_t i = rows->first; room && i < rows->end; i++)
        if (pcow_array_is_valid(rows->array, i))
            *room++ = pcow_bit(rows->array->data, rows->array->offset + i);
    return room != NULL;
}

typedef struct range {
    int64_t least;
    int64_t most;
} range;

static int64_t largest_in(size_t width, bool is_unsigned) {
    return width >= 8 ? INT64_MAX : ((int64_t)1 << (8 * width - !is_unsigned)) - 1;
}

/* Whether the target stores the same integers as the Arrow type; if so, some that it takes. */
static bool find_range(const pcow_target *target, const pcow_datatype *type, range *allowed) {
    const pcow_type *to = target->type;
    const bool is_number = type->kind == PCOW_ARROW_INTEGER || type->kind == PCOW_ARROW_DECIMAL;
    if (target->domain == PCOW_DOMAIN_INTEGER && is_number && type->scale == 0) {
        allowed->most = largest_in(target->integer_width, to->is_unsigned);
        allowed->least = to->is_unsigned ? 0 : -allowed->most - 1;
    } else if (target->domain == PCOW_DOMAIN_DECIMAL && is_number && type->scale == to->scale &&
               to->width > 0) {
        const int64_t most = to->precision <= 18 ? (int64_t)target->limit.limbs[0] - 1 : INT64_MAX;
        allowed->most = PCOW_MIN(most, largest_in(to->width, false));
        allowed->least = -allowed->most;
    } else if (target->domain == PCOW_DOMAIN_TIME_OF_DAY && type->kind == PCOW_ARROW_TIME &&
               has_same_unit(target, type)) {
        *allowed = (range){0, PCOW_SECONDS_A_DAY * target->per_second - 1};
    } else {
        return false;
    }
    if (type->is_unsigned)
        allowed->least = 0;
    return true;
}

static inline bool read_in_range(const pcow_array *array, size_t index, range allowed,
                                 int64_t *value) {
    const uint8_t *at = pcow_array_at(array, index);
    *value = array->type.width > 8 ? (int64_t)pcow_load_u64(at) : pcow_array_integer(array, index);
    for (size_t i = 8; i < array->type.width; i += 8)
        if ((int64_t)pcow_load_u64(at + i) != -(*value < 0))
            return false;
    return *value >= allowed.least && *value <= allowed.most;
}

static inline void store_integer(int64_t value, pcow_physical physical, uint8_t *out,
                                 size_t width) {
    if (physical == PCOW_INT32)
        pcow_store_u32(out, (uint32_t)value);
    else if (physical == PCOW_INT64)
        pcow_store_u64(out, (uint64_t)value);
    else
        for (size_t i = width; i-- > 0; value >>= 8)
            out[i] = (uint8_t)value;
}

static bool copy_integers(const run *rows, range allowed, pcow_physical physical,
                          pcow_values *out) {
    const pcow_array array = *rows->array;
    const size_t width = out->width, size = pcow_size_multiply(rows->values, width);
    if (!pcow_buffer_reserve(&out->storage, size))
        return false;
    uint8_t *room = out->storage.data + out->storage.size;
    for (size_t i = rows->first; i < rows->end; i++) {
        int64_t value;
        if (!pcow_array_is_valid(&array, i))
            continue;
        if (!read_in_range(&array, i, allowed, &value))
            return false;
        store_integer(value, physical, room, width);
        room += width;
    }
    out->storage.size += size;
    out->count += rows->values;
    return true;
}

/* The bytes of all the values, or SIZE_MAX when one would be refused. */
static size_t measure_bytes(const run *rows, bool is_text) {
    const pcow_array *array = rows->array;
    if (array->type.kind == PCOW_ARROW_BYTES && array->buffers[2]) {
        const int64_t start = pcow_array_integer(array, rows->first);
        const size_t size = (size_t)(pcow_array_integer(array, rows->end) - start);
        const pcow_bytes all = pcow_bytes_of((const uint8_t *)array->buffers[2] + start, size);
        if (size <= INT32_MAX && (!is_text || pcow_is_ascii(all)))
            return size;
    }
    size_t size = 0;
    for (size_t i = rows->first; i < rows->end; i++) {
        if (!pcow_array_is_valid(array, i))
            continue;
        const pcow_bytes value = pcow_array_bytes(array, i);
        if (value.size > INT32_MAX || (is_text && !pcow_is_utf8(value)))
            return SIZE_MAX;
        size += value.size;
    }
    return size;
}

static bool copy_byte_arrays(const run *rows, bool is_text, pcow_values *out) {
    const size_t size = measure_bytes(rows, is_text);
    if (size == SIZE_MAX || !pcow_buffer_reserve(&out->storage, size + 4 * rows->values))
        return false;
    size_t *starts = (void *)pcow_buffer_extend(&out->starts, rows->values * sizeof *starts);
    if (!starts)
        return false;
    const pcow_array array = *rows->array;
    uint8_t *bytes = out->storage.data;
    size_t at = out->storage.size;
    for (size_t i = rows->first; i < rows->end; i++) {
        if (!pcow_array_is_valid(&array, i))
            continue;
        const pcow_bytes value = pcow_array_bytes(&array, i);
        *starts++ = at;
        pcow_store_u32(bytes + at, (uint32_t)value.size);
        memcpy(bytes + at + 4, value.data, value.size);
        at += 4 + value.size;
    }
    out->storage.size = at;
    out->count += rows->values;
    return true;
}

static bool copy_values(const pcow_target *target, const run *rows, pcow_values *out) {
    const pcow_datatype *type = &rows->array->type;
    range allowed;
    if (has_same_bits(target, type))
        return copy_bits(rows, out);
    if (find_range(target, type, &allowed))
        return copy_integers(rows, allowed, target->type->physical, out);
    if (target->domain == PCOW_DOMAIN_BOOLEAN && type->kind == PCOW_ARROW_BOOLEAN)
        return copy_booleans(rows, out);
    return target->domain == PCOW_DOMAIN_BYTES && out->width == 0 && pcow_datatype_is_bytes(type) &&
           target->type->logical != PCOW_LOGICAL_JSON &&
           copy_byte_arrays(rows, pcow_type_is_text(target->type), out);
}

static void append_levels(const run *rows, pcow_records *out) {
    const size_t count = rows->end - rows->first;
    const uint8_t present = out->leaf->max_definition;
    out->rows += count;
    out->slots += count;
    uint8_t *levels = present ? pcow_buffer_extend(&out->definition, count) : NULL;
    if (!levels)
        return;
    if (rows->values == count) {
        memset(levels, present, count);
        return;
    }
    const pcow_array array = *rows->array;
    for (size_t i = 0, first = rows->first; i < count; i++)
        levels[i] = (uint8_t)(present - !pcow_array_is_valid(&array, first + i));
}

bool pcow_bulk_import(const pcow_target *target, const pcow_array *array, size_t first,
                      size_t count, pcow_records *out) {
    if (count == 0 || array->dictionary)
        return false;
    const run rows = {array, first, first + count, count_values(array, first, first + count)};
    if (rows.values < count && out->leaf->node->repetition != PCOW_OPTIONAL)
        return false;
    if (!copy_values(target, &rows, &out->values))
        return false;
    append_levels(&rows, out);
    return true;
}

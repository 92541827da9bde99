#include "format/order.h"

#include "encoding/vector.h"
#include "format/fields.h"

/* A number's rank is an unsigned integer that sorts as the number does. */
typedef uint64_t (*rank_fn)(const uint8_t *value);

static inline uint64_t rank_boolean(const uint8_t *value) {
    return value[0];
}

static inline uint64_t rank_uint32(const uint8_t *value) {
    return pcow_load_u32(value);
}

static inline uint64_t rank_uint64(const uint8_t *value) {
    return pcow_load_u64(value);
}

static inline uint64_t rank_int32(const uint8_t *value) {
    return pcow_load_u32(value) ^ UINT32_C(1) << 31;
}

static inline uint64_t rank_int64(const uint8_t *value) {
    return pcow_load_u64(value) ^ UINT64_C(1) << 63;
}

/* Takes a float's bits at the top of a word. */
static inline uint64_t rank_ieee(uint64_t bits) {
    return bits ^ ((0 - (bits >> 63)) | UINT64_C(1) << 63);
}

static inline uint64_t half_bits(const uint8_t *value) {
    return (uint64_t)value[1] << 8 | value[0];
}

static inline uint64_t rank_half(const uint8_t *value) {
    return rank_ieee(half_bits(value) << 48);
}

static inline uint64_t rank_float(const uint8_t *value) {
    return rank_ieee((uint64_t)pcow_load_u32(value) << 32);
}

static inline uint64_t rank_double(const uint8_t *value) {
    return rank_ieee(pcow_load_u64(value));
}

static inline bool is_half_nan(pcow_bytes value) {
    return (half_bits(value.data) & 0x7FFF) > 0x7C00;
}

static inline bool is_float_nan(pcow_bytes value) {
    return (pcow_load_u32(value.data) & INT32_MAX) > 0x7F800000;
}

static inline bool is_double_nan(pcow_bytes value) {
    return (pcow_load_u64(value.data) & INT64_MAX) > UINT64_C(0x7FF0000000000000);
}

static inline int compare_ranks(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

typedef struct ranking {
    pcow_extremes found;
    uint64_t least;
    uint64_t greatest;
} ranking;

/* A new extreme is rare, so that the branch for it is well predicted. */
PCOW_INLINE void consider(ranking *so_far, pcow_bytes value, rank_fn rank,
                          bool (*is_nan)(pcow_bytes)) {
    const uint64_t place = rank(value.data);
    if (__builtin_expect(place >= so_far->least && place <= so_far->greatest, 1) ||
        (is_nan && is_nan(value)))
        return;
    if (place <= so_far->least) {
        so_far->least = place;
        so_far->found.min = value;
    }
    if (place >= so_far->greatest) {
        so_far->greatest = place;
        so_far->found.max = value;
    }
}

/* Inlined for each order. The last value goes first, which settles a sorted column at once. */
PCOW_INLINE pcow_extremes ranked_extremes(const pcow_values *values, size_t first, size_t count,
                                          size_t width, rank_fn rank, bool (*is_nan)(pcow_bytes)) {
    enum { BETWEEN_VECTORS = 16 };
    ranking so_far = {.least = UINT64_MAX};
    const pcow_extremes *found = &so_far.found;
    const uint8_t *bytes = pcow_values_bytes(values).data;
    const size_t end = first + count;
    const bool are_floats = rank == rank_float || rank == rank_double;
    if (count > 0)
        consider(&so_far, pcow_bytes_of(bytes + (end - 1) * width, width), rank, is_nan);
    for (size_t i = first; i < end;) {
        for (const size_t stop = PCOW_MIN(i + BETWEEN_VECTORS, end); i < stop; i++)
            consider(&so_far, pcow_bytes_of(bytes + i * width, width), rank, is_nan);
        if ((rank == rank_int32 || rank == rank_int64 || are_floats) && found->min.data)
            i += pcow_vector_within(bytes + i * width, end - i, width, are_floats, found->min.data,
                                    found->max.data);
    }
    return *found;
}

#define RANKED_ORDER(name, width, is_nan)                                                    \
    static int compare_##name(pcow_bytes a, pcow_bytes b) {                                  \
        return compare_ranks(rank_##name(a.data), rank_##name(b.data));                      \
    }                                                                                        \
    static pcow_extremes name##_extremes(const pcow_order *order, const pcow_values *values, \
                                         size_t first, size_t count) {                       \
        (void)order;                                                                         \
        return ranked_extremes(values, first, count, width, rank_##name, is_nan);            \
    }

RANKED_ORDER(boolean, 1, NULL)
RANKED_ORDER(int32, 4, NULL)
RANKED_ORDER(int64, 8, NULL)
RANKED_ORDER(uint32, 4, NULL)
RANKED_ORDER(uint64, 8, NULL)
RANKED_ORDER(half, 2, is_half_nan)
RANKED_ORDER(float, 4, is_float_nan)
RANKED_ORDER(double, 8, is_double_nan)

/* The day comes last in an INT96, after the nanoseconds. */
static int compare_int96(pcow_bytes a, pcow_bytes b) {
    const int by_day = compare_ranks(rank_int32(a.data + 8), rank_int32(b.data + 8));
    return by_day ? by_day : compare_ranks(rank_int64(a.data), rank_int64(b.data));
}

/* Byte `index` of a big-endian integer that is sign-extended to `size` bytes. */
static uint8_t extended_byte(pcow_bytes number, size_t size, size_t index) {
    const size_t padding = size - number.size;
    if (index >= padding)
        return number.data[index - padding];
    return number.size && number.data[0] >= 0x80 ? 0xFF : 0;
}

static int compare_decimal(pcow_bytes a, pcow_bytes b) {
    const size_t size = PCOW_MAX(a.size, b.size);
    for (size_t i = 0; i < size; i++) {
        const int sign = i == 0 ? 0x80 : 0;
        const int order = (extended_byte(a, size, i) ^ sign) - (extended_byte(b, size, i) ^ sign);
        if (order)
            return order;
    }
    return 0;
}

static int compare_bytes(pcow_bytes a, pcow_bytes b) {
    return pcow_bytes_compare(a, b);
}

static inline void widen(pcow_extremes *found, pcow_bytes value,
                         int (*compare)(pcow_bytes, pcow_bytes)) {
    if (!found->min.data)
        *found = (pcow_extremes){value, value};
    else if (compare(value, found->max) > 0)
        found->max = value;
    else if (compare(value, found->min) < 0)
        found->min = value;
}

static pcow_extremes any_extremes(const pcow_order *order, const pcow_values *values, size_t first,
                                  size_t count) {
    pcow_extremes found = {0};
    for (size_t i = first; i < first + count; i++)
        widen(&found, pcow_values_get(values, i), order->compare);
    return found;
}

/* The first eight bytes as a number, which sorts as they do. */
static inline uint64_t rank_start(pcow_bytes value) {
    if (value.size >= sizeof(uint64_t))
        return __builtin_bswap64(pcow_load_u64(value.data));
    uint64_t rank = 0;
    for (size_t i = 0; i < value.size; i++)
        rank |= (uint64_t)value.data[i] << (56 - 8 * i);
    return rank;
}

/* Most values start with bytes that lie between those of the extremes. */
static pcow_extremes bytes_extremes(const pcow_order *order, const pcow_values *values,
                                    size_t first, size_t count) {
    (void)order;
    const pcow_values own = *values;
    ranking so_far = {.least = UINT64_MAX};
    for (size_t i = first; i < first + count; i++) {
        const pcow_bytes value = pcow_values_get(&own, i);
        const uint64_t place = rank_start(value);
        if (__builtin_expect(place > so_far.least && place < so_far.greatest, 1))
            continue;
        widen(&so_far.found, value, compare_bytes);
        so_far.least = PCOW_MIN(so_far.least, place);
        so_far.greatest = PCOW_MAX(so_far.greatest, place);
    }
    return so_far.found;
}

#define ORDER(name) .compare = compare_##name, .extremes = name##_extremes

static const pcow_order booleans = {ORDER(boolean), .is_signed = true};
static const pcow_order int32s[] = {{ORDER(int32), .is_signed = true}, {ORDER(uint32)}};
static const pcow_order int64s[] = {{ORDER(int64), .is_signed = true}, {ORDER(uint64)}};
static const pcow_order halves[] = {{ORDER(half), .is_nan = is_half_nan},
                                    {ORDER(half), .is_nan = is_half_nan, .is_total = true}};
static const pcow_order floats[] = {{ORDER(float), .is_nan = is_float_nan, .is_signed = true},
                                    {ORDER(float), .is_nan = is_float_nan, .is_total = true}};
static const pcow_order doubles[] = {{ORDER(double), .is_nan = is_double_nan, .is_signed = true},
                                     {ORDER(double), .is_nan = is_double_nan, .is_total = true}};
static const pcow_order int96s = {.compare = compare_int96, .extremes = any_extremes};
static const pcow_order decimals = {.compare = compare_decimal, .extremes = any_extremes};
static const pcow_order byte_strings = {ORDER(bytes), .is_bytewise = true};

static const pcow_order *float_orders(const pcow_type *type) {
    if (type->logical == PCOW_LOGICAL_FLOAT16)
        return halves;
    return type->physical == PCOW_FLOAT ? floats : type->physical == PCOW_DOUBLE ? doubles : NULL;
}

const pcow_order *pcow_order_of(const pcow_type *type, int column_order) {
    const pcow_logical logical = type->logical;
    if (logical == PCOW_LOGICAL_OTHER || logical == PCOW_LOGICAL_INTERVAL ||
        logical == PCOW_LOGICAL_GEOMETRY || logical == PCOW_LOGICAL_GEOGRAPHY)
        return NULL;
    if (type->physical == PCOW_INT96)
        return column_order == COLUMN_ORDER_INT96 ? &int96s : NULL;
    const pcow_order *of_floats = float_orders(type);
    if (of_floats && column_order == COLUMN_ORDER_IEEE_754)
        return &of_floats[1];
    if (column_order != 0 && column_order != COLUMN_ORDER_TYPE)
        return NULL;
    if (of_floats)
        return of_floats;
    if (type->physical == PCOW_BOOLEAN)
        return &booleans;
    if (type->physical == PCOW_INT32 || type->physical == PCOW_INT64)
        return &(type->physical == PCOW_INT32 ? int32s : int64s)[type->is_unsigned];
    return logical == PCOW_LOGICAL_DECIMAL ? &decimals : &byte_strings;
}

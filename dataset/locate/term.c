#include "dataset/locate/term.h"

#include <math.h>
#include <stdio.h>

#include "arrow/cast.h"
#include "arrow/floats.h"
#include "arrow/moment.h"
#include "arrow/text.h"

__extension__ typedef __int128 int128;

typedef enum side { BELOW, AT, ABOVE } side;

/* The value that stands in for a literal, with no other value between the two. */
typedef struct pivot {
    uint8_t bytes[PCOW_NUMBER_BYTES]; /* of the canonical type */
    size_t size;
    side lies; /* of the literal */
} pivot;

static void put_word(pivot *p, uint64_t bits) {
    pcow_store_u64(p->bytes, bits);
    p->size = sizeof bits;
}

static void put_extreme(pivot *p, bool is_least, bool is_unsigned) {
    put_word(p, (is_least ? 0 : UINT64_MAX) ^ (is_unsigned ? 0 : UINT64_C(1) << 63));
    p->lies = is_least ? ABOVE : BELOW;
}

/* The unscaled number, cut towards zero, or to one digit more than any decimal has. */
static pcow_number cut_number(const pcow_numeral *written, int32_t scale, side *lies) {
    const int64_t count = (int64_t)written->count;
    const int64_t whole = count ? count + written->exponent + scale : 0;
    const int kept = (int)PCOW_MAX(0, PCOW_MIN(whole, count));
    char text[PCOW_NUMBER_TEXT_SIZE];
    const char *sign = written->is_negative ? "-" : "";
    if (whole > PCOW_NUMBER_DIGITS)
        (void)snprintf(text, sizeof text, "%s1e%d", sign, PCOW_NUMBER_DIGITS);
    else
        (void)snprintf(text, sizeof text, "%s0%.*se%d", sign, kept, written->digits,
                       (int)PCOW_MAX(whole - kept, 0));
    if (whole > PCOW_NUMBER_DIGITS || kept < count)
        *lies = written->is_negative ? ABOVE : BELOW;
    pcow_number number = {0};
    (void)pcow_number_parse(pcow_bytes_of_text(text), &number);
    (void)pcow_number_rescale(&number, 0);
    return number;
}

static bool read_number(pcow_bytes text, const pcow_type *wide, pivot *p) {
    pcow_numeral written;
    if (!pcow_numeral_read(text, &written))
        return false;
    const bool is_decimal = wide->logical == PCOW_LOGICAL_DECIMAL;
    const pcow_number number = cut_number(&written, is_decimal ? wide->scale : 0, &p->lies);
    uint8_t little[PCOW_NUMBER_BYTES];
    p->size = is_decimal ? sizeof little : sizeof(uint64_t);
    const bool fits = pcow_number_store(&number, wide->is_unsigned, little, p->size);
    for (size_t i = 0; i < p->size; i++)
        p->bytes[i] = little[is_decimal ? p->size - 1 - i : i];
    if (!fits)
        put_extreme(p, number.is_negative, wide->is_unsigned);
    return true;
}

/* As for a key, 0.1 means the column's float that is nearest to it, unless that is 0 or infinite.
 */
static bool read_float(pcow_bytes text, size_t width, pivot *p) {
    double value = 0;
    const pcow_fit fit = pcow_float_parse(text, width, &value);
    if (fit == PCOW_LOSES)
        p->lies = (value == 0) == (signbit(value) != 0) ? ABOVE : BELOW;
    put_word(p, pcow_load_u64(&value));
    return fit != PCOW_ALIEN;
}

static bool read_moment(pcow_bytes text, const pcow_target *target, pivot *p) {
    pcow_moment moment;
    const pcow_fit fit = target->domain == PCOW_DOMAIN_MOMENT
                             ? pcow_moment_parse(text, &moment)
                             : pcow_time_of_day_parse(text, &moment);
    p->lies = fit == PCOW_LOSES ? BELOW : AT;
    p->size = PCOW_INT96_SIZE;
    if (fit == PCOW_ALIEN || target->type->physical == PCOW_INT96)
        return fit != PCOW_ALIEN && pcow_moment_store_int96(moment, p->bytes);
    /* A column of local times does not say what instants they are. */
    if (moment.offset != 0 && !target->type->is_utc)
        return false;
    const int64_t unit = target->per_second ? PCOW_NANOS_A_SECOND / target->per_second
                                            : (int64_t)PCOW_SECONDS_A_DAY * PCOW_NANOS_A_SECOND;
    const int128 nanos = (int128)moment.seconds * PCOW_NANOS_A_SECOND + moment.nanos;
    const int128 count = nanos / unit - (nanos % unit < 0);
    if (nanos % unit != 0)
        p->lies = BELOW;
    put_word(p, (uint64_t)count);
    if (count != (int64_t)count)
        put_extreme(p, count < 0, false);
    return true;
}

static bool read_pivot(pcow_bytes text, const pcow_type *type, pivot *p) {
    const pcow_target target = pcow_target_of(type);
    const pcow_type wide = pcow_canonical_type(type);
    bool truth = false;
    switch (target.domain) {
    case PCOW_DOMAIN_INTEGER:
    case PCOW_DOMAIN_DECIMAL:
        return read_number(text, &wide, p);
    case PCOW_DOMAIN_FLOAT:
        return read_float(text, type->width, p);
    case PCOW_DOMAIN_UUID:
        p->size = PCOW_UUID_SIZE;
        return pcow_uuid_parse(text, p->bytes);
    case PCOW_DOMAIN_BOOLEAN:
        p->size = pcow_boolean_parse(text, &truth);
        p->bytes[0] = truth;
        return p->size > 0;
    default:
        return read_moment(text, &target, p);
    }
}

pcow_status pcow_term_make(const pcow_comparison *comparison, const pcow_type *type,
                           pcow_arena *arena, pcow_term *term, pcow_error *error) {
    static const bool ACCEPTED[][3] = {
        [PCOW_EQUAL] = {false, true, false},   [PCOW_NOT_EQUAL] = {true, false, true},
        [PCOW_LESS] = {true, false, false},    [PCOW_LESS_OR_EQUAL] = {true, true, false},
        [PCOW_GREATER] = {false, false, true}, [PCOW_GREATER_OR_EQUAL] = {false, true, true}};
    const bool *accepted = ACCEPTED[comparison->comparator];
    const pcow_bytes text = pcow_bytes_of(comparison->value, comparison->value_size);
    char name[PCOW_TYPE_NAME_SIZE];
    *term = (pcow_term){*type, pcow_canonical_order(type), .pivot = text};
    if (!term->order)
        return PCOW_FAIL_IN_COLUMN(error, comparison->column, PCOW_INVALID_ARGUMENT,
                                   "values of type %s have no order", pcow_type_name(type, name));
    pivot p = {.lies = AT};
    if (pcow_domain_of(type) != PCOW_DOMAIN_BYTES) {
        if (!read_pivot(pcow_text_trim(text), type, &p) ||
            (comparison->comparator == PCOW_EQUAL && p.lies != AT))
            return PCOW_FAIL_IN_COLUMN(error, comparison->column, PCOW_BAD_BATCH,
                                       "what it is compared with is no value of its type, %s",
                                       pcow_type_name(type, name));
        const pcow_type wide = pcow_canonical_type(type);
        uint8_t scratch[PCOW_CANONICAL_SCRATCH];
        term->pivot = pcow_arena_copy(
            arena, pcow_key_canonical(&wide, pcow_bytes_of(p.bytes, p.size), scratch));
    }
    term->accepts[BELOW] = accepted[BELOW];
    term->accepts[AT] = accepted[p.lies];
    term->accepts[ABOVE] = accepted[ABOVE];
    return pcow_arena_status(arena, error);
}

static side side_of(const pcow_term *term, pcow_bytes value) {
    const int order = term->order->compare(value, term->pivot);
    return order < 0 ? BELOW : order > 0 ? ABOVE : AT;
}

pcow_verdict pcow_term_judge(const pcow_term *term, const pcow_statistics *statistics) {
    const pcow_order *order = term->order;
    const pcow_bytes min = statistics->min.value, max = statistics->max.value;
    if (!min.data || !max.data || (order->is_nan && (order->is_nan(min) || order->is_nan(max))))
        return PCOW_OF_SOME;
    /* Some writers cut a maximum and do not round it up, so it admits all that starts with it. */
    const side first = side_of(term, min);
    const side last =
        order->is_bytewise && pcow_bytes_start_with(term->pivot, max) ? ABOVE : side_of(term, max);
    bool may_fail = statistics->nulls != 0, may_hold = false;
    for (side each = PCOW_MIN(first, last); each <= PCOW_MAX(first, last); each++)
        *(term->accepts[each] ? &may_hold : &may_fail) = true;
    /* Bounds say nothing of NaN. */
    if (order->is_nan && statistics->nans != 0)
        *(term->accepts[order->is_nan(term->pivot) ? AT : ABOVE] ? &may_hold : &may_fail) = true;
    return !may_hold ? PCOW_OF_NONE : may_fail ? PCOW_OF_SOME : PCOW_OF_ALL;
}

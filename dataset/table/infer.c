#include "dataset/table/infer.h"

#include <inttypes.h>
#include <math.h>

#include "arrow/array.h"
#include "arrow/derive.h"
#include "arrow/floats.h"
#include "arrow/moment.h"
#include "arrow/text.h"
#include "parquet_cow/dataset.h"

#define EXTENSION_KEY "ARROW:extension:name"

enum { DATE_SIZE = 10, MOST_DIGITS = 38, INT64_DIGITS = 19 };

/* The types that hold a value, from the best. */
enum {
    AS_BOOLEAN = 1 << 0,
    AS_INTEGER = 1 << 1,
    AS_WIDE_INTEGER = 1 << 2,
    AS_DOUBLE = 1 << 3,
    AS_DATE = 1 << 4,
    AS_LOCAL_MICROS = 1 << 5,
    AS_LOCAL_NANOS = 1 << 6,
    AS_UTC_MICROS = 1 << 7,
    AS_UTC_NANOS = 1 << 8,
    AS_DECIMAL = 1 << 9,
    AS_MOMENT = AS_DATE | AS_LOCAL_MICROS | AS_LOCAL_NANOS | AS_UTC_MICROS | AS_UTC_NANOS,
    AS_ANY = (AS_DECIMAL << 1) - 1
};

/* What the values of a leaf have shown so far. */
typedef struct evidence {
    unsigned types;
    bool has_value;
    int64_t whole_digits, scale;
} evidence;

/* 007, +1 and .5 may be codes, whose spelling a number would lose. */
static bool is_spelled_as_number(pcow_bytes text) {
    unsigned first, second;
    pcow_text_take(&text, '-');
    return pcow_text_take_digit(&text, &first) && text.data[(ptrdiff_t)text.size - 1] != '.' &&
           (first > 0 || !pcow_text_take_digit(&text, &second));
}

static bool is_a_double(pcow_bytes text, const pcow_numeral *written) {
    double real;
    char shortest[PCOW_NUMBER_TEXT_SIZE];
    pcow_numeral again;
    return pcow_float_parse(text, sizeof real, &real) == PCOW_FITS && isfinite(real) &&
           pcow_numeral_read(pcow_bytes_of_text(pcow_float_format(real, sizeof real, shortest)),
                             &again) &&
           again.count == written->count && memcmp(again.digits, written->digits, again.count) == 0;
}

static bool is_an_int64(pcow_bytes text) {
    pcow_number number;
    uint8_t stored[sizeof(int64_t)];
    return text.size < INT64_DIGITS ||
           (pcow_number_parse(text, &number) == PCOW_FITS && pcow_number_rescale(&number, 0) &&
            pcow_number_store(&number, false, stored, sizeof stored));
}

static unsigned types_of_number(pcow_bytes text, const pcow_numeral *written, evidence *seen) {
    enum { EXACT_DIGITS = 15, SAFE_EXPONENT = 280 };
    const int64_t whole_digits = (int64_t)written->count + written->exponent;
    seen->whole_digits = PCOW_MAX(seen->whole_digits, whole_digits);
    seen->scale = PCOW_MAX(seen->scale, written->count ? -written->exponent : 0);
    unsigned types = AS_DECIMAL;
    /* Printing is slow, and no integer below 9e15 needs it, such as the microseconds from 1970. */
    const bool is_short =
        written->count <= EXACT_DIGITS ||
        (written->exponent == 0 && whole_digits == 16 && written->digits[0] < '9');
    if ((seen->types & AS_DOUBLE) &&
        ((is_short && imaxabs(written->exponent) < SAFE_EXPONENT) || is_a_double(text, written)))
        types |= AS_DOUBLE;
    pcow_bytes rest = text;
    pcow_text_take(&rest, '-');
    for (unsigned digit; pcow_text_take_digit(&rest, &digit);)
        continue;
    if (rest.size > 0)
        return types;
    return types | (is_an_int64(text) ? AS_INTEGER : 0U) |
           (whole_digits <= MOST_DIGITS ? AS_WIDE_INTEGER : 0U);
}

static unsigned types_of_moment(pcow_bytes text) {
    pcow_moment moment;
    if (text.size < DATE_SIZE || text.data[4] != '-' || text.data[7] != '-' ||
        pcow_moment_parse(text, &moment) != PCOW_FITS)
        return 0;
    bool has_zone = false;
    for (size_t i = DATE_SIZE + 1; i < text.size; i++)
        has_zone |= strchr("+-ZzUuGg", text.data[i]) != NULL;
    int64_t count;
    unsigned types = text.size == DATE_SIZE ? AS_DATE : 0;
    if (pcow_moment_count(moment, pcow_per_second(PCOW_MICROS), &count))
        types |= has_zone ? AS_UTC_MICROS : AS_LOCAL_MICROS;
    if (pcow_moment_count(moment, PCOW_NANOS_A_SECOND, &count))
        types |= has_zone ? AS_UTC_NANOS : AS_LOCAL_NANOS;
    return types;
}

static unsigned types_of(pcow_bytes text, evidence *seen) {
    static const char *const NOT_FINITE[] = {"NaN", "Infinity", "-Infinity", "nan", "inf", "-inf"};
    if (pcow_text_is(text, "true") || pcow_text_is(text, "false"))
        return AS_BOOLEAN;
    for (size_t i = 0; i < PCOW_COUNT_OF(NOT_FINITE); i++)
        if (pcow_bytes_equal(text, pcow_bytes_of_text(NOT_FINITE[i])))
            return AS_DOUBLE;
    pcow_numeral written;
    if (is_spelled_as_number(text) && pcow_numeral_read(text, &written))
        return types_of_number(text, &written, seen);
    return types_of_moment(text);
}

static const char *format_of(evidence seen, pcow_arena *arena) {
    static const char *const FORMATS[] = {"b",    "l",    "d:38,0",  "g",      "tdD",
                                          "tsu:", "tsn:", "tsu:UTC", "tsn:UTC"};
    for (size_t i = 0; i < PCOW_COUNT_OF(FORMATS); i++)
        if (seen.types >> i & 1)
            return FORMATS[i];
    if (seen.types == AS_DECIMAL && seen.whole_digits + seen.scale <= MOST_DIGITS)
        return pcow_arena_printf(arena, "d:%d,%d", MOST_DIGITS, (int)seen.scale);
    return "u";
}

/* One field, in each of the batch's arrays. */
typedef struct pieces {
    const struct ArrowSchema *type;
    const pcow_array **arrays; /* the first has no values */
    size_t count;
    const char *blank;
    bool is_untyped;
    pcow_bytes meaning; /* the value of its PCOW_UNTYPED_KEY */
} pieces;

static const char *infer_text(pieces leaf, pcow_arena *arena) {
    const bool is_quoted = pcow_bytes_equal(leaf.meaning, pcow_bytes_of_text(PCOW_UNTYPED_QUOTED));
    if (leaf.meaning.size && !is_quoted)
        return pcow_arena_text(arena, leaf.meaning);
    evidence seen = {.types = is_quoted ? AS_MOMENT : AS_ANY};
    for (size_t part = 0; part < leaf.count; part++) {
        const pcow_array *texts = leaf.arrays[part];
        for (size_t i = 0; seen.types && i < texts->length; i++) {
            if (!pcow_array_is_valid(texts, i))
                continue;
            const unsigned types = types_of(pcow_array_bytes(texts, i), &seen);
            seen.types &= types;
            seen.has_value = true;
        }
    }
    return seen.has_value ? format_of(seen, arena) : leaf.blank;
}

/* A dictionary counts as the only child. No arrays when memory has run out. */
static pieces child_of(pieces parent, size_t index, pcow_arena *arena) {
    pieces child = parent;
    child.type = parent.type->dictionary ? parent.type->dictionary : parent.type->children[index];
    child.arrays = PCOW_NEW(arena, const pcow_array *, parent.count);
    for (size_t i = 0; child.arrays && i < parent.count; i++)
        child.arrays[i] = parent.type->dictionary ? parent.arrays[i]->dictionary
                                                  : &parent.arrays[i]->children[index];
    return child;
}

static struct ArrowSchema *infer(pieces given, const char *name, pcow_arena *arena) {
    if (!given.arrays)
        return NULL;
    const pcow_array *shape = given.arrays[0];
    given.meaning = pcow_field_metadata(given.type, PCOW_UNTYPED_KEY);
    given.is_untyped |= given.meaning.data != NULL;
    if (shape->dictionary || pcow_datatype_is_union(&shape->type))
        return infer(child_of(given, 0, arena), name, arena);
    const char *format = shape->type.kind == PCOW_ARROW_NULL       ? given.blank
                         : given.is_untyped && shape->type.is_text ? infer_text(given, arena)
                                                                   : shape->format;
    struct ArrowSchema *field = pcow_new_field(arena, name, format, shape->child_count);
    const pcow_bytes extension = pcow_field_metadata(given.type, EXTENSION_KEY);
    if (field && extension.data)
        field->metadata = pcow_new_field_metadata(arena, EXTENSION_KEY, extension);
    for (size_t i = 0; field && i < shape->child_count; i++)
        field->children[i] = infer(child_of(given, i, arena), shape->children[i].name, arena);
    if (arena->failed || !field)
        return NULL;
    if (shape->type.kind == PCOW_ARROW_MAP && field->children[0]->n_children > 0)
        field->children[0]->flags = field->children[0]->children[0]->flags = 0;
    return field;
}

pcow_status pcow_infer_field(const pcow_input *input, size_t column, const char *blank,
                             pcow_arena *arena, struct ArrowSchema **field, pcow_error *error) {
    const size_t count = input->array_count + 1;
    const pieces given = {input->schema.children[column],
                          PCOW_NEW(arena, const pcow_array *, count), count, .blank = blank};
    pcow_array *arrays = PCOW_NEW(arena, pcow_array, count);
    PCOW_TRY_MEMORY(arrays && given.arrays, error);
    for (size_t i = 0; i < count; i++) {
        PCOW_TRY(pcow_array_open(given.type, i ? input->arrays[i - 1].children[column] : NULL,
                                 arena, &arrays[i], error));
        given.arrays[i] = &arrays[i];
    }
    *field = infer(given, arrays->name, arena);
    return *field ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
}

bool pcow_field_keep_typed(struct ArrowSchema *field) {
    if (field->n_children == 0)
        return strcmp(field->format, PCOW_NO_TYPE) != 0 && strcmp(field->format, "+s") != 0;
    int64_t kept = 0;
    for (int64_t i = 0; i < field->n_children; i++)
        if (pcow_field_keep_typed(field->children[i]))
            field->children[kept++] = field->children[i];
    field->n_children = kept;
    return kept > 0;
}

static void release_nothing(struct ArrowSchema *field) {
    field->release = NULL;
}

struct ArrowSchema *pcow_new_field(pcow_arena *arena, const char *name, const char *format,
                                   size_t children) {
    struct ArrowSchema *field = PCOW_NEW(arena, struct ArrowSchema, 1);
    if (!field || !format)
        return NULL;
    *field = (struct ArrowSchema){.format = pcow_arena_string(arena, format),
                                  .name = pcow_arena_string(arena, name),
                                  .flags = ARROW_FLAG_NULLABLE,
                                  .n_children = (int64_t)children,
                                  .children = PCOW_NEW(arena, struct ArrowSchema *, children),
                                  .release = release_nothing};
    return arena->failed ? NULL : field;
}

const char *pcow_new_field_metadata(pcow_arena *arena, const char *key, pcow_bytes value) {
    PCOW_AUTO(pcow_buffer) bytes = {0};
    pcow_buffer_append_u32(&bytes, 1);
    pcow_buffer_append_u32(&bytes, (uint32_t)strlen(key));
    pcow_buffer_append(&bytes, key, strlen(key));
    pcow_buffer_append_u32(&bytes, (uint32_t)value.size);
    pcow_buffer_append(&bytes, value.data, value.size);
    arena->failed |= bytes.failed;
    return pcow_arena_text(arena, pcow_buffer_bytes(&bytes));
}

#include "arrow/datatype.h"

#include <stdlib.h>

#include "arrow/ipc.h"

enum { MILLI = 1000, MICRO = 1000 * MILLI, NANO = 1000 * MICRO, LARGEST_SCALE = 1000 };

/* A format that ends in a colon may go on with a time zone. */
static const struct {
    const char *format;
    pcow_datatype type;
} plain_formats[] = {
    {"n", {PCOW_ARROW_NULL, .stored_kind = KIND_NULL}},
    {"b", {PCOW_ARROW_BOOLEAN, .stored_kind = KIND_BOOLEAN}},
    {"c", {PCOW_ARROW_INTEGER, KIND_INT, .width = 1}},
    {"s", {PCOW_ARROW_INTEGER, KIND_INT, .width = 2}},
    {"i", {PCOW_ARROW_INTEGER, KIND_INT, .width = 4}},
    {"l", {PCOW_ARROW_INTEGER, KIND_INT, .width = 8}},
    {"C", {PCOW_ARROW_INTEGER, KIND_INT, .width = 1, .is_unsigned = true}},
    {"S", {PCOW_ARROW_INTEGER, KIND_INT, .width = 2, .is_unsigned = true}},
    {"I", {PCOW_ARROW_INTEGER, KIND_INT, .width = 4, .is_unsigned = true}},
    {"L", {PCOW_ARROW_INTEGER, KIND_INT, .width = 8, .is_unsigned = true}},
    {"e", {PCOW_ARROW_FLOAT, KIND_FLOAT, .width = 2}},
    {"f", {PCOW_ARROW_FLOAT, KIND_FLOAT, .width = 4}},
    {"g", {PCOW_ARROW_FLOAT, KIND_FLOAT, .width = 8}},
    {"z", {PCOW_ARROW_BYTES, KIND_BINARY, .width = 4}},
    {"Z", {PCOW_ARROW_BYTES, KIND_LARGE_BINARY, .width = 8}},
    {"vz", {PCOW_ARROW_BYTES_VIEW, KIND_BINARY_VIEW, .width = 16}},
    {"u", {PCOW_ARROW_BYTES, KIND_TEXT, .width = 4, .is_text = true}},
    {"U", {PCOW_ARROW_BYTES, KIND_LARGE_TEXT, .width = 8, .is_text = true}},
    {"vu", {PCOW_ARROW_BYTES_VIEW, KIND_TEXT_VIEW, .width = 16, .is_text = true}},
    {"tdD", {PCOW_ARROW_DATE, KIND_DATE, .width = 4}},
    {"tdm", {PCOW_ARROW_DATE, KIND_DATE, .width = 8, .per_second = MILLI}},
    {"tts", {PCOW_ARROW_TIME, KIND_TIME, .width = 4, .per_second = 1}},
    {"ttm", {PCOW_ARROW_TIME, KIND_TIME, .width = 4, .per_second = MILLI}},
    {"ttu", {PCOW_ARROW_TIME, KIND_TIME, .width = 8, .per_second = MICRO}},
    {"ttn", {PCOW_ARROW_TIME, KIND_TIME, .width = 8, .per_second = NANO}},
    {"tss:", {PCOW_ARROW_TIMESTAMP, KIND_TIMESTAMP, .width = 8, .per_second = 1}},
    {"tsm:", {PCOW_ARROW_TIMESTAMP, KIND_TIMESTAMP, .width = 8, .per_second = MILLI}},
    {"tsu:", {PCOW_ARROW_TIMESTAMP, KIND_TIMESTAMP, .width = 8, .per_second = MICRO}},
    {"tsn:", {PCOW_ARROW_TIMESTAMP, KIND_TIMESTAMP, .width = 8, .per_second = NANO}},
    {"tDs", {PCOW_ARROW_INTEGER, KIND_DURATION, .width = 8, .per_second = 1}},
    {"tDm", {PCOW_ARROW_INTEGER, KIND_DURATION, .width = 8, .per_second = MILLI}},
    {"tDu", {PCOW_ARROW_INTEGER, KIND_DURATION, .width = 8, .per_second = MICRO}},
    {"tDn", {PCOW_ARROW_INTEGER, KIND_DURATION, .width = 8, .per_second = NANO}},
    {"+s", {.kind = PCOW_ARROW_STRUCT}},
    {"+l", {PCOW_ARROW_LIST, .width = 4}},
    {"+L", {PCOW_ARROW_LIST, KIND_LARGE_LIST, .width = 8}},
    {"+vl", {PCOW_ARROW_LIST_VIEW, .width = 4}},
    {"+vL", {PCOW_ARROW_LIST_VIEW, .width = 8}},
    {"+m", {PCOW_ARROW_MAP, .width = 4}},
};

enum { MOST_PARAMETERS = 3 };

/* Reads the numbers after `prefix`, between commas. Gives their count, or 0 for any other text. */
static size_t read_parameters(const char *format, const char *prefix,
                              long numbers[MOST_PARAMETERS]) {
    if (!pcow_starts_with(format, prefix))
        return 0;
    const char *at = format + strlen(prefix);
    for (size_t count = 0; count < MOST_PARAMETERS; count++) {
        char *end;
        numbers[count] = strtol(at, &end, 10);
        if (end == at || (*end && *end != ','))
            return 0;
        if (!*end)
            return count + 1;
        at = end + 1;
    }
    return 0;
}

static pcow_datatype decimal_type(long precision, long scale, long bits) {
    const bool is_valid = (bits == 32 || bits == 64 || bits == 128 || bits == 256) &&
                          scale >= -LARGEST_SCALE && scale <= LARGEST_SCALE;
    return (pcow_datatype){
        is_valid ? PCOW_ARROW_DECIMAL : PCOW_ARROW_OTHER, KIND_DECIMAL, .width = (size_t)bits / 8,
        .precision = (int32_t)PCOW_MAX(0, PCOW_MIN(precision, INT32_MAX)), .scale = (int32_t)scale};
}

static pcow_datatype sized_type(pcow_arrow_kind kind, uint8_t stored_kind, long size) {
    return (pcow_datatype){size >= 0 && size <= INT32_MAX ? kind : PCOW_ARROW_OTHER, stored_kind,
                           .width = (size_t)size};
}

static pcow_datatype union_type(pcow_arrow_kind kind, const long ids[2]) {
    const bool is_valid =
        ids[0] != ids[1] && PCOW_MIN(ids[0], ids[1]) >= 0 && PCOW_MAX(ids[0], ids[1]) <= INT8_MAX;
    return (pcow_datatype){is_valid ? kind : PCOW_ARROW_OTHER, .width = 4,
                           .type_ids = {(uint8_t)ids[0], (uint8_t)ids[1]}};
}

pcow_datatype pcow_datatype_parse(const char *format) {
    for (size_t i = 0; i < PCOW_COUNT_OF(plain_formats); i++) {
        const char *known = plain_formats[i].format;
        const size_t size = strlen(known);
        if (strncmp(format, known, size) == 0 && (!format[size] || known[size - 1] == ':'))
            return plain_formats[i].type;
    }
    long numbers[MOST_PARAMETERS];
    const size_t count = read_parameters(format, "d:", numbers);
    if (count >= 2)
        return decimal_type(numbers[0], numbers[1], count == 3 ? numbers[2] : 128);
    if (read_parameters(format, "w:", numbers) == 1)
        return sized_type(PCOW_ARROW_FIXED_BYTES, KIND_FIXED_BINARY, numbers[0]);
    if (read_parameters(format, "+w:", numbers) == 1)
        return sized_type(PCOW_ARROW_FIXED_LIST, KIND_FIXED_LIST, numbers[0]);
    if (read_parameters(format, "+us:", numbers) == 2)
        return union_type(PCOW_ARROW_SPARSE_UNION, numbers);
    if (read_parameters(format, "+ud:", numbers) == 2)
        return union_type(PCOW_ARROW_DENSE_UNION, numbers);
    return (pcow_datatype){.kind = PCOW_ARROW_OTHER};
}

/* The types of a stored Arrow schema. */
#include <stdlib.h>

#include "arrow/ipc.h"

enum { MOST_PARAMETERS = 3 };

/* The sizes of the scalars in each type's table. */
static const uint8_t PARAMETER_SIZES[KIND_COUNT][MOST_PARAMETERS] = {
    [KIND_INT] = {4, 1},     [KIND_FLOAT] = {2},        [KIND_DECIMAL] = {4, 4, 4},
    [KIND_DATE] = {2},       [KIND_TIME] = {2, 4},      [KIND_TIMESTAMP] = {2},
    [KIND_INTERVAL] = {2},   [KIND_FIXED_BINARY] = {4}, [KIND_MAP] = {1},
    [KIND_FIXED_LIST] = {4}, [KIND_DURATION] = {2}};

/* One that ends in a colon has more after it. */
static const struct {
    const char *format;
    uint8_t kind;
    uint32_t parameters[MOST_PARAMETERS];
} FORMATS[] = {
    {"n", KIND_NULL, {0}},
    {"b", KIND_BOOLEAN, {0}},
    {"c", KIND_INT, {8, true}},
    {"C", KIND_INT, {8, false}},
    {"s", KIND_INT, {16, true}},
    {"S", KIND_INT, {16, false}},
    {"i", KIND_INT, {32, true}},
    {"I", KIND_INT, {32, false}},
    {"l", KIND_INT, {64, true}},
    {"L", KIND_INT, {64, false}},
    {"e", KIND_FLOAT, {0}},
    {"f", KIND_FLOAT, {1}},
    {"g", KIND_FLOAT, {2}},
    {"z", KIND_BINARY, {0}},
    {"u", KIND_TEXT, {0}},
    {"w:", KIND_FIXED_BINARY, {0}},
    {"d:", KIND_DECIMAL, {0, 0, 128}},
    {"tdD", KIND_DATE, {0}},
    {"ttm", KIND_TIME, {1, 32}},
    {"ttu", KIND_TIME, {2, 64}},
    {"ttn", KIND_TIME, {3, 64}},
    {"tsm:", KIND_TIMESTAMP, {1}},
    {"tsu:", KIND_TIMESTAMP, {2}},
    {"tsn:", KIND_TIMESTAMP, {3}},
    {"tDs", KIND_DURATION, {0}},
    {"tDm", KIND_DURATION, {1}},
    {"tDu", KIND_DURATION, {2}},
    {"tDn", KIND_DURATION, {3}},
    {"Z", KIND_LARGE_BINARY, {0}},
    {"U", KIND_LARGE_TEXT, {0}},
    {"vz", KIND_BINARY_VIEW, {0}},
    {"vu", KIND_TEXT_VIEW, {0}},
    {"+L", KIND_LARGE_LIST, {0}},
    {"+w:", KIND_FIXED_LIST, {0}},
};

pcow_stored_type pcow_stored_type_read(const pcow_buffer *from, uint8_t kind, size_t field) {
    const size_t table = pcow_flat_member(from, field, FIELD_TYPE);
    pcow_stored_type type = {.kind = kind};
    for (size_t i = 0; i < MOST_PARAMETERS && PARAMETER_SIZES[kind][i]; i++)
        if (pcow_flat_slot(from, table, i))
            pcow_flat_set(&type.parameters, i,
                          pcow_flat_scalar(from, table, i, PARAMETER_SIZES[kind][i]));
    if (kind == KIND_TIMESTAMP)
        type.zone = pcow_flat_string(from, pcow_flat_member(from, table, TIMESTAMP_ZONE));
    return type;
}

pcow_stored_type pcow_stored_type_of(const char *format) {
    for (size_t known = 0; known < PCOW_COUNT_OF(FORMATS); known++) {
        const size_t size = strlen(FORMATS[known].format);
        if (strncmp(format, FORMATS[known].format, size) != 0)
            continue;
        pcow_stored_type type = {.kind = FORMATS[known].kind};
        const char *rest = format + size;
        for (size_t i = 0; i < MOST_PARAMETERS && PARAMETER_SIZES[type.kind][i]; i++)
            pcow_flat_set(&type.parameters, i, FORMATS[known].parameters[i]);
        if (type.kind == KIND_TIMESTAMP) {
            type.zone = pcow_bytes_of_text(rest);
            return type;
        }
        for (size_t i = 0; i < MOST_PARAMETERS && *rest; i++) {
            char *end;
            pcow_flat_set(&type.parameters, i, (uint32_t)strtol(rest, &end, 10));
            rest = end + (*end == ',');
        }
        return type;
    }
    return (pcow_stored_type){0};
}

pcow_stored_type pcow_stored_type_refine(pcow_stored_type type, const char *format) {
    const pcow_stored_type given = pcow_stored_type_of(format);
    if (type.kind == KIND_TIMESTAMP)
        type.zone = pcow_bytes_of_text(format + strlen("ts?:"));
    return given.kind == 0 || given.kind == type.kind ? type : given;
}

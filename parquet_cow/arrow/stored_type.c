/* The types of a stored Arrow schema. */
#include "arrow/datatype.h"
#include "arrow/ipc.h"

enum { MOST_PARAMETERS = 3 };

/* The sizes of the scalars in each type's table. */
static const uint8_t PARAMETER_SIZES[KIND_COUNT][MOST_PARAMETERS] = {
    [KIND_INT] = {4, 1},     [KIND_FLOAT] = {2},        [KIND_DECIMAL] = {4, 4, 4},
    [KIND_DATE] = {2},       [KIND_TIME] = {2, 4},      [KIND_TIMESTAMP] = {2},
    [KIND_INTERVAL] = {2},   [KIND_FIXED_BINARY] = {4}, [KIND_MAP] = {1},
    [KIND_FIXED_LIST] = {4}, [KIND_DURATION] = {2}};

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

static pcow_stored_type make(uint8_t kind, uint32_t first, uint32_t second, uint32_t third) {
    pcow_stored_type type = {.kind = kind, .parameters.values = {first, second, third}};
    for (size_t i = 0; i < MOST_PARAMETERS; i++)
        type.parameters.has[i] = PARAMETER_SIZES[kind][i] > 0;
    return type;
}

/* But for its zone. */
static pcow_stored_type type_of(const char *format) {
    const pcow_datatype type = pcow_datatype_parse(format);
    const uint8_t kind = type.stored_kind;
    const uint32_t width = (uint32_t)type.width;
    const int64_t ticks = type.per_second;
    const uint32_t unit = ticks <= 1 ? 0 : ticks == 1000 ? 1 : ticks == 1000000 ? 2 : 3;
    switch (kind) {
    case KIND_INT:
        return make(kind, 8 * width, !type.is_unsigned, 0);
    case KIND_FLOAT: /* half, single or double */
        return make(kind, width / 4, 0, 0);
    case KIND_DECIMAL:
        return make(kind, (uint32_t)type.precision, (uint32_t)type.scale, 8 * width);
    case KIND_FIXED_BINARY:
    case KIND_FIXED_LIST:
        return make(kind, width, 0, 0);
    default:
        return make(kind, unit, 8 * width, 0);
    }
}

pcow_stored_type pcow_stored_type_refine(pcow_stored_type type, const char *format) {
    const pcow_stored_type given = type_of(format);
    if (given.kind != 0 && given.kind != type.kind)
        type = given;
    if (type.kind == KIND_TIMESTAMP)
        type.zone = pcow_bytes_of_text(format + strlen("ts?:"));
    return type;
}

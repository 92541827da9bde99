/* Rows of Arrow arrays as JSON, losing nothing. docs/cli.md lists the forms. */
#include <inttypes.h>
#include <math.h>

#include "arrow/derive.h"
#include "arrow/floats.h"
#include "arrow/input.h"
#include "arrow/json.h"
#include "arrow/moment.h"
#include "arrow/quote.h"
#include "arrow/text.h"
#include "base/arguments.h"
#include "base/base64.h"
#include "parquet_cow/file.h"

/* What is worked out once of each field. */
typedef struct layout {
    pcow_bytes label; /* its name, quoted */
    bool is_uuid;
    struct layout *children;
} layout;

static layout layout_of(const struct ArrowSchema *field, const pcow_array *type,
                        pcow_arena *arena) {
    PCOW_AUTO(pcow_buffer) label = {0};
    pcow_json_quote(&label, pcow_bytes_of_text(type->name));
    arena->failed |= label.failed;
    for (; type->dictionary; type = type->dictionary)
        field = field->dictionary;
    const layout made = {pcow_arena_copy(arena, pcow_buffer_bytes(&label)),
                         pcow_field_is_extension(field, "arrow.uuid"),
                         PCOW_NEW(arena, layout, type->child_count)};
    for (size_t i = 0; made.children && i < type->child_count; i++)
        made.children[i] = layout_of(field->children[i], &type->children[i], arena);
    return made;
}

static void put(pcow_buffer *out, const char *text) {
    pcow_buffer_append(out, text, strlen(text));
}

static void put_bytes(pcow_buffer *out, const layout *field, pcow_bytes bytes) {
    if (bytes.size == PCOW_UUID_SIZE && field->is_uuid) {
        for (size_t i = 0; i < PCOW_UUID_SIZE; i++)
            pcow_buffer_printf(out, "%s%02x",
                               i == 0                    ? "\""
                               : pcow_uuid_has_hyphen(i) ? "-"
                                                         : "",
                               bytes.data[i]);
        put(out, "\"");
    } else if (pcow_is_utf8(bytes)) {
        pcow_json_quote(out, bytes);
    } else {
        put(out, "{\"base64\":\"");
        pcow_base64_encode(bytes, out);
        put(out, "\"}");
    }
}

static void put_real(pcow_buffer *out, double value, size_t width) {
    char text[PCOW_NUMBER_TEXT_SIZE];
    if (!isfinite(value)) {
        put(out, isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"");
        return;
    }
    put(out, pcow_float_format(value, width == sizeof(float) ? width : sizeof value, text));
    /* Parsers read a bare "-0" as the integer 0. */
    put(out, strpbrk(text, ".e") ? "" : ".0");
}

/* A fraction has all the digits of its unit. */
static void put_clock(pcow_buffer *out, uint64_t seconds, uint64_t ticks, int64_t per_second) {
    pcow_buffer_printf(out, "%02" PRIu64 ":%02" PRIu64 ":%02" PRIu64, seconds / 3600,
                       seconds / 60 % 60, seconds % 60);
    if (ticks != 0)
        pcow_buffer_printf(out, ".%0*" PRIu64,
                           per_second == 1000      ? 3
                           : per_second == 1000000 ? 6
                                                   : 9,
                           ticks);
}

static void put_time(pcow_buffer *out, int64_t count, int64_t per_second) {
    const uint64_t ticks = count < 0 ? -(uint64_t)count : (uint64_t)count;
    put(out, count < 0 ? "\"-" : "\"");
    put_clock(out, ticks / (uint64_t)per_second, ticks % (uint64_t)per_second, per_second);
    put(out, "\"");
}

static void put_moment(pcow_buffer *out, const pcow_array *array, int64_t count) {
    const int64_t per_second = array->type.per_second;
    const pcow_moment moment = pcow_moment_of(count, per_second);
    const pcow_date date = pcow_date_of(moment);
    const char *sign = date.year < 0 ? "-" : date.year > 9999 ? "+" : "";
    pcow_buffer_printf(out, "\"%s%04jd-%02d-%02d", sign, imaxabs(date.year), date.month, date.day);
    if (array->type.kind == PCOW_ARROW_TIMESTAMP) {
        put(out, "T");
        put_clock(out, date.second, (uint64_t)(moment.nanos * per_second / PCOW_NANOS_A_SECOND),
                  per_second);
        put(out, array->format[strlen("ts?:")] ? "Z" : "");
    }
    put(out, "\"");
}

/* False for a type that has no form in JSON. */
static bool put_scalar(pcow_buffer *out, const pcow_array *array, size_t index) {
    const pcow_datatype *type = &array->type;
    char text[PCOW_QUOTE_SIZE];
    if (type->kind == PCOW_ARROW_BOOLEAN || type->kind == PCOW_ARROW_INTEGER)
        put(out, pcow_quote(array, index, text));
    else if (type->kind == PCOW_ARROW_DECIMAL)
        pcow_buffer_printf(out, "\"%s\"", pcow_quote(array, index, text));
    else if (type->kind == PCOW_ARROW_FLOAT)
        put_real(out, pcow_float_load(pcow_array_at(array, index), type->width), type->width);
    else if (type->kind == PCOW_ARROW_TIME)
        put_time(out, pcow_array_integer(array, index), type->per_second);
    else if (type->kind == PCOW_ARROW_DATE || type->kind == PCOW_ARROW_TIMESTAMP)
        put_moment(out, array, pcow_array_integer(array, index));
    else
        return false;
    return true;
}

static pcow_status put_value(pcow_buffer *out, const layout *field, const pcow_array *array,
                             size_t index, pcow_error *error) {
    if (!(array = pcow_array_follow(array, &index))) {
        put(out, "null");
        return PCOW_OK;
    }
    if (array->type.kind == PCOW_ARROW_STRUCT) {
        put(out, "{");
        for (size_t i = 0; i < array->child_count; i++) {
            put(out, i > 0 ? "," : "");
            pcow_buffer_append(out, field->children[i].label.data, field->children[i].label.size);
            put(out, ":");
            PCOW_TRY(put_value(out, &field->children[i], &array->children[i], array->offset + index,
                               error));
        }
        put(out, "}");
    } else if (pcow_datatype_is_list(&array->type)) {
        const pcow_elements elements = pcow_array_elements(array, index);
        put(out, "[");
        for (size_t i = 0; i < elements.count; i++) {
            put(out, i > 0 ? "," : "");
            PCOW_TRY(put_value(out, field->children, array->children, elements.first + i, error));
        }
        put(out, "]");
    } else if (pcow_datatype_is_bytes(&array->type)) {
        put_bytes(out, field, pcow_array_bytes(array, index));
    } else if (!put_scalar(out, array, index)) {
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "the Arrow type \"%s\" of \"%s\" cannot be printed", array->format,
                         array->name);
    }
    return PCOW_OK;
}

static pcow_status show_rows(const struct ArrowSchema *schema, const struct ArrowArray *array,
                             pcow_json_fn on_row, void *context, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) text = {0};
    pcow_array rows;
    PCOW_TRY(pcow_array_open(schema, array, &arena, &rows, error));
    PCOW_TRY(pcow_array_validate(&rows, error));
    const layout fields = layout_of(schema, &rows, &arena);
    PCOW_TRY(pcow_arena_status(&arena, error));
    for (size_t row = 0; row < rows.length; row++, text.size = 0) {
        PCOW_TRY(put_value(&text, &fields, &rows, row, error));
        pcow_buffer_append_u8(&text, 0);
        PCOW_TRY(pcow_buffer_status(&text, error));
        pcow_error heard;
        const pcow_status status =
            on_row(context, (char *)text.data, pcow_callback_prepare(&heard));
        PCOW_TRY(pcow_callback_status(status, &heard, error));
    }
    return PCOW_OK;
}

pcow_status pcow_rows_as_json(struct ArrowArrayStream *rows, pcow_json_fn on_row, void *context,
                              pcow_error *error) {
    PCOW_REQUIRE(rows, error);
    PCOW_REQUIRE(rows->release, error);
    PCOW_REQUIRE_OR_RELEASE(on_row, rows, error);
    struct ArrowSchema schema = {0};
    pcow_status status = pcow_stream_status(rows, rows->get_schema(rows, &schema), "", error);
    const bool has_schema = status == PCOW_OK;
    for (struct ArrowArray array; status == PCOW_OK; array.release(&array)) {
        status = pcow_stream_status(rows, rows->get_next(rows, &array), "", error);
        if (status != PCOW_OK || !array.release)
            break;
        status = show_rows(&schema, &array, on_row, context, error);
    }
    if (has_schema)
        schema.release(&schema);
    rows->release(rows);
    return status;
}

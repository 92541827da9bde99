#include "arrow/lines.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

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

/* Empty text differs from null by its quotes. No reader is left to guess at the separator. */
static void put_field(pcow_buffer *out, pcow_bytes text) {
    bool is_plain = text.size && pcow_text_trim(text).size == text.size;
    for (size_t i = 0; is_plain && i < text.size; i++)
        is_plain = !strchr("\",;|\t\r\n", text.data[i]);
    put(out, is_plain ? "" : "\"");
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            put(out, "\"");
        pcow_buffer_append_u8(out, text.data[i]);
    }
    put(out, is_plain ? "" : "\"");
}

typedef struct printer {
    bool is_csv;
    pcow_line_fn on_line;
    void *context;
    pcow_buffer line;
    pcow_buffer cell;
    pcow_buffer header;
} printer;

static void printer_free(printer *p) {
    pcow_buffer_free(&p->line);
    pcow_buffer_free(&p->cell);
    pcow_buffer_free(&p->header);
}

static pcow_status refuse_as_csv(const char *what, pcow_error *error) {
    return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                     "CSV would not give back %s: write Parquet or JSON Lines", what);
}

/* Text stands as it is, and all else as in JSON, but for the quotes of a single value. */
static pcow_status cell_text(printer *p, const layout *field, const pcow_array *array, size_t index,
                             pcow_bytes *text, pcow_error *error) {
    if (pcow_datatype_is_bytes(&array->type) && !field->is_uuid) {
        *text = pcow_array_bytes(array, index);
        return pcow_is_utf8(*text) ? PCOW_OK : refuse_as_csv("bytes that are not UTF-8", error);
    }
    p->cell.size = 0;
    PCOW_TRY(put_value(&p->cell, field, array, index, error));
    PCOW_TRY(pcow_buffer_status(&p->cell, error));
    const size_t quote = p->cell.data[0] == '"';
    *text = pcow_bytes_of(p->cell.data + quote, p->cell.size - 2 * quote);
    return PCOW_OK;
}

static pcow_status put_record(printer *p, const layout *fields, const pcow_array *rows, size_t row,
                              pcow_error *error) {
    bool is_blank = true;
    for (size_t i = 0; i < rows->child_count; i++) {
        size_t index = rows->offset + row;
        const pcow_array *cell = pcow_array_follow(&rows->children[i], &index);
        put(&p->line, i > 0 ? "," : "");
        if (!cell)
            continue;
        pcow_bytes text;
        PCOW_TRY(pcow_in_column(cell_text(p, &fields->children[i], cell, index, &text, error),
                                error, rows->children[i].name));
        put_field(&p->line, text);
        is_blank &= rows->child_count > 1 && pcow_text_trim(text).size == 0;
    }
    if (is_blank)
        return refuse_as_csv("a row that is all blank", error);
    if (p->line.size == p->header.size && !p->line.failed &&
        strncasecmp((char *)p->line.data, (char *)p->header.data, p->line.size) == 0)
        return refuse_as_csv("a row that reads like the header", error);
    return PCOW_OK;
}

static pcow_status end_line(printer *p, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&p->line, error));
    PCOW_TRY(p->on_line(p->context, &p->line, error));
    p->line.size = 0;
    return PCOW_OK;
}

static pcow_status show_header(printer *p, const struct ArrowSchema *schema, pcow_error *error) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        const char *name = schema->children[i]->name;
        put(&p->header, i > 0 ? "," : "");
        put_field(&p->header, pcow_bytes_of_text(name ? name : ""));
    }
    PCOW_TRY(pcow_buffer_status(&p->header, error));
    pcow_buffer_append(&p->line, p->header.data, p->header.size);
    return end_line(p, error);
}

static pcow_status show_rows(printer *p, const struct ArrowSchema *schema,
                             const struct ArrowArray *array, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_array rows;
    PCOW_TRY(pcow_array_open(schema, array, &arena, &rows, error));
    PCOW_TRY(pcow_array_validate(&rows, error));
    if (p->is_csv && rows.type.kind != PCOW_ARROW_STRUCT)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "rows must be a struct of columns");
    const layout fields = layout_of(schema, &rows, &arena);
    PCOW_TRY(pcow_arena_status(&arena, error));
    for (size_t row = 0; row < rows.length; row++) {
        PCOW_TRY(p->is_csv ? put_record(p, &fields, &rows, row, error)
                           : put_value(&p->line, &fields, &rows, row, error));
        PCOW_TRY(end_line(p, error));
    }
    return PCOW_OK;
}

pcow_status pcow_rows_as_lines(struct ArrowArrayStream *rows, bool is_csv, pcow_line_fn on_line,
                               void *context, pcow_error *error) {
    PCOW_AUTO(printer) p = {is_csv, on_line, .context = context};
    struct ArrowSchema schema = {0};
    pcow_status status = pcow_stream_status(rows, rows->get_schema(rows, &schema), "", error);
    const bool has_schema = status == PCOW_OK;
    if (has_schema && is_csv)
        status = show_header(&p, &schema, error);
    for (struct ArrowArray array; status == PCOW_OK; array.release(&array)) {
        status = pcow_stream_status(rows, rows->get_next(rows, &array), "", error);
        if (status != PCOW_OK || !array.release)
            break;
        status = show_rows(&p, &schema, &array, error);
    }
    if (has_schema)
        schema.release(&schema);
    rows->release(rows);
    return status;
}

typedef struct listener {
    pcow_json_fn on_row;
    void *context;
} listener;

static pcow_status tell_row(void *context, pcow_buffer *line, pcow_error *error) {
    const listener *to = context;
    pcow_buffer_append_u8(line, 0);
    PCOW_TRY(pcow_buffer_status(line, error));
    pcow_error heard;
    return pcow_callback_status(
        to->on_row(to->context, (char *)line->data, pcow_callback_prepare(&heard)), &heard, error);
}

pcow_status pcow_rows_as_json(struct ArrowArrayStream *rows, pcow_json_fn on_row, void *context,
                              pcow_error *error) {
    PCOW_REQUIRE(rows, error);
    PCOW_REQUIRE(rows->release, error);
    PCOW_REQUIRE_OR_RELEASE(on_row, rows, error);
    return pcow_rows_as_lines(rows, false, tell_row, &(listener){on_row, context}, error);
}

/* Decodes values into text that the engine parses. */
#include "dataset/envelope/coding.h"

#include "arrow/moment.h"
#include "base/base64.h"
#include "dataset/table/column.h"
#include "parquet_cow/dataset.h"

/* Readings, as bits. */
enum { IN_MILLIS = 1, IN_MICROS = 2, IN_NANOS = 4, IN_DIGITS = 1, IN_BASE64 = 2 };

static void put(pcow_buffer *out, const char *text) {
    pcow_buffer_append(out, text, strlen(text));
}

/* Connect always pads, so a word such as NAN is no base64. */
static pcow_status put_bytes(pcow_buffer *out, pcow_bytes text, pcow_error *error) {
    if (text.size % 4 == 0 && pcow_base64_decode(text, out))
        return PCOW_OK;
    PCOW_TRY(pcow_buffer_status(out, error));
    return PCOW_FAIL(error, PCOW_BAD_BATCH, "\"%.*s\" is not in base64", pcow_shown_size(text),
                     (const char *)text.data);
}

static pcow_status put_decimal(pcow_buffer *out, pcow_bytes text, int64_t scale,
                               pcow_error *error) {
    const size_t start = out->size;
    PCOW_TRY(put_bytes(out, text, error));
    const size_t size = out->size - start;
    out->size = start;
    if (size == 0 || size > PCOW_NUMBER_BYTES || scale < -PCOW_NUMBER_DIGITS ||
        scale > PCOW_NUMBER_DIGITS)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "\"%.*s\" is no decimal of up to %d digits",
                         pcow_shown_size(text), (const char *)text.data, PCOW_NUMBER_DIGITS);
    uint8_t little[PCOW_NUMBER_BYTES];
    for (size_t i = 0; i < size; i++)
        little[i] = out->data[start + size - 1 - i];
    const pcow_number number = pcow_number_load(pcow_bytes_of(little, size), false, (int32_t)scale);
    char digits[PCOW_NUMBER_TEXT_SIZE];
    put(out, pcow_number_format(&number, digits));
    return PCOW_OK;
}

static void put_moment(pcow_buffer *out, pcow_coding coding, int64_t count) {
    char text[PCOW_MOMENT_TEXT_SIZE];
    /* MySQL's TIME is a span, which may be negative. */
    if (coding.kind == PCOW_AS_TIME && count < 0) {
        put(out, "-");
        count = -count;
    }
    put(out, (coding.kind == PCOW_AS_TIME ? pcow_time_of_day_format : pcow_moment_format)(
                 pcow_moment_of(count, coding.per_second), text));
}

/* The unit in which a count is a time of 1980 to 2200, or after the first two minutes of a day. No
 * count is that in two, and the usual stand-ins for never, such as 9999-12-31, are in none. */
static unsigned unit_shown(pcow_coding coding, int64_t count) {
    static const int64_t YEAR_1980 = 315532800, YEAR_2200 = 7258118400, TWO_MINUTES = 120;
    const bool is_time = coding.kind == PCOW_AS_TIME;
    for (unsigned unit = IN_MILLIS; unit <= IN_NANOS; unit <<= 1) {
        count /= 1000;
        if (count >= (is_time ? TWO_MINUTES : YEAR_1980) &&
            count < (is_time ? PCOW_SECONDS_A_DAY : YEAR_2200))
            return unit;
    }
    return 0;
}

/* JSON has no number for these. */
static bool is_not_finite(const char *text) {
    return !strcmp(text, "NaN") || !strcmp(text + (*text == '-'), "Infinity");
}

static unsigned readings_of_decimal(pcow_bytes text) {
    if (is_not_finite((const char *)text.data))
        return IN_DIGITS;
    pcow_numeral number;
    const bool is_digits = pcow_numeral_read(text, &number);
    const bool may_be_base64 = text.size % 4 == 0 && !memchr(text.data, '.', text.size) &&
                               !memchr(text.data, '-', text.size);
    return !is_digits ? IN_BASE64 : may_be_base64 ? IN_DIGITS | IN_BASE64 : IN_DIGITS;
}

static pcow_status add_decimal(pcow_json_column *column, pcow_bytes text, pcow_cell_state *state,
                               pcow_error *error) {
    const unsigned readings = column->coding.is_open ? readings_of_decimal(text) : IN_BASE64;
    if (readings == (IN_DIGITS | IN_BASE64))
        *state = PCOW_CELL_OPEN;
    else
        column->readings |= readings;
    if (readings == IN_BASE64)
        return put_decimal(&column->text, text, column->coding.scale, error);
    pcow_buffer_append(&column->text, text.data, text.size);
    return PCOW_OK;
}

/* The counts that stand for Postgres's infinities are the same in any unit. NULL for another. */
static const char *infinity_of(pcow_coding coding, int64_t count) {
    const bool is_date = coding.kind == PCOW_AS_DAYS;
    if (count == (is_date ? -2147472692 : 9223372036825200000))
        return "infinity";
    return count == (is_date ? -2147472691 : -9223372036832400000) ? "-infinity" : NULL;
}

/* False for what is no count, which the engine then refuses. */
static bool add_count(pcow_json_column *column, const pcow_json *value, pcow_cell_state *state) {
    pcow_coding coding = column->coding;
    const int64_t count = pcow_json_integer(value, INT64_MIN);
    const char *infinity = infinity_of(coding, count);
    if (infinity) {
        put(&column->text, infinity);
        return true;
    }
    if (count == INT64_MIN || (coding.kind == PCOW_AS_DAYS && count != (int32_t)count))
        return false;
    if (coding.kind == PCOW_AS_DAYS || !coding.is_open || count == 0) {
        put_moment(&column->text, coding, count);
        return true;
    }
    column->readings |= unit_shown(coding, count);
    pcow_buffer_append(&column->text, &count, sizeof count);
    *state = PCOW_CELL_OPEN;
    return true;
}

/* Base64 of this length is such by a chance of one in four billion. */
static bool shows_hex(pcow_bytes text) {
    return text.size >= 16 && strspn((const char *)text.data, "0123456789abcdef") == text.size;
}

static pcow_status add_scalar(pcow_json_column *column, const pcow_json *value,
                              pcow_cell_state *state, pcow_error *error) {
    const pcow_coding coding = column->coding;
    const bool is_string = value->kind == PCOW_JSON_STRING;
    pcow_bytes text = value->text;
    if (is_string && !column->meaning && !is_not_finite((const char *)text.data))
        column->meaning = PCOW_UNTYPED_QUOTED;
    if (is_string && (coding.kind == PCOW_AS_UNKNOWN_BYTES ||
                      (coding.kind == PCOW_AS_BASE64 && coding.is_open && shows_hex(text))))
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "the target has bytes here, and the source sends hex or other text: set "
                         "binary.handling.mode=bytes");
    if (is_string && coding.kind == PCOW_AS_BASE64) {
        column->is_binary = true;
        return put_bytes(&column->text, text, error);
    }
    if (is_string && coding.kind == PCOW_AS_UNSCALED)
        return add_decimal(column, text, state, error);
    if (coding.kind >= PCOW_AS_DAYS && add_count(column, value, state))
        return PCOW_OK;
    /* An IsoDate has a zone. */
    text.size -= coding.kind == PCOW_AS_DAYS && pcow_ends_with((const char *)text.data, "Z");
    pcow_buffer_append(&column->text, text.data, text.size);
    return PCOW_OK;
}

/* The string that holds the value of an object which stands for a single one, or NULL. */
static const pcow_json *find_wrapped(const pcow_json_column *column, const pcow_json *object) {
    if (object->kind != PCOW_JSON_OBJECT || column->form > PCOW_FORM_LEAF)
        return NULL;
    const bool is_decimal =
        object->count == 2 && pcow_json_is(pcow_json_get(object, "scale"), PCOW_JSON_NUMBER);
    const bool is_bytes = column->coding.kind == PCOW_AS_OWN_BYTES;
    const pcow_json *inner = pcow_json_get(object, is_bytes ? "base64" : "value");
    return (is_decimal || is_bytes) && pcow_json_is(inner, PCOW_JSON_STRING) ? inner : NULL;
}

/* With neither a schema nor a type in the target, it could be a struct. */
static bool is_single(const pcow_json_column *column, const pcow_json *value) {
    return value->kind < PCOW_JSON_ARRAY ||
           (find_wrapped(column, value) &&
            (column->form || (column->stored && column->stored->n_children == 0)));
}

static pcow_status add_leaf(pcow_json_column *column, const pcow_json *value,
                            pcow_cell_state *state, pcow_error *error) {
    const pcow_json *inner = find_wrapped(column, value);
    if (!inner)
        return add_scalar(column, value, state, error);
    if (column->coding.kind == PCOW_AS_OWN_BYTES)
        return put_bytes(&column->text, inner->text, error);
    return put_decimal(&column->text, inner->text,
                       pcow_json_integer(pcow_json_get(value, "scale"), INT64_MAX), error);
}

static pcow_status add_fields(pcow_json_column *column, const pcow_json *object, size_t event,
                              pcow_error *error) {
    for (size_t i = 0; i < object->count; i++) {
        const char *name = (const char *)object->items[i]->key.data;
        pcow_json_column *field = pcow_json_column_field(column, name, i);
        PCOW_TRY_MEMORY(field, error);
        if (field->states.size > column->states.size)
            return PCOW_FAIL(error, PCOW_BAD_BATCH, "\"%.80s\" is given twice", name);
        PCOW_TRY(pcow_coding_add(field, object->items[i], event, error));
    }
    return PCOW_OK;
}

/* A map is an object, or an array of pairs. */
static pcow_status add_entry(pcow_json_column *entries, const pcow_json *item, size_t event,
                             pcow_error *error) {
    const pcow_json name = {PCOW_JSON_STRING, .text = item->key};
    if (!item->key.data && item->count != 2)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "expected a key and a value");
    PCOW_TRY(pcow_coding_add(pcow_json_column_child(entries, 0),
                             item->key.data ? &name : item->items[0], event, error));
    PCOW_TRY(pcow_coding_add(pcow_json_column_child(entries, 1),
                             item->key.data ? item : item->items[1], event, error));
    pcow_json_column_end_cell(entries, PCOW_CELL_GIVEN);
    return PCOW_OK;
}

pcow_status pcow_coding_add(pcow_json_column *column, const pcow_json *value, size_t event,
                            pcow_error *error) {
    pcow_cell_state state = value->kind == PCOW_JSON_NULL ? PCOW_CELL_NULL : PCOW_CELL_GIVEN;
    const pcow_form form = is_single(column, value)          ? PCOW_FORM_LEAF
                           : value->kind == PCOW_JSON_OBJECT ? PCOW_FORM_STRUCT
                                                             : PCOW_FORM_LIST;
    if (state == PCOW_CELL_GIVEN) {
        PCOW_TRY(pcow_coding_take_form(column, form, error));
        if (column->form == PCOW_FORM_LEAF)
            PCOW_TRY(add_leaf(column, value, &state, error));
        else if (column->form == PCOW_FORM_STRUCT)
            PCOW_TRY(add_fields(column, value, event, error));
    }
    for (size_t i = 0; column->form >= PCOW_FORM_LIST && i < value->count; i++)
        PCOW_TRY((column->form == PCOW_FORM_MAP ? add_entry : pcow_coding_add)(
            pcow_json_column_child(column, 0), value->items[i], event, error));
    if (state == PCOW_CELL_OPEN && !column->open_event)
        column->open_event = event + 1;
    pcow_json_column_end_cell(column, state);
    return pcow_arena_status(column->arena, error);
}

static int64_t per_second_of(unsigned reading) {
    return pcow_per_second(reading == IN_MILLIS   ? PCOW_MILLIS
                           : reading == IN_MICROS ? PCOW_MICROS
                                                  : PCOW_NANOS);
}

static pcow_status settle_cell(const pcow_json_column *column, pcow_bytes cell, pcow_buffer *out,
                               pcow_error *error) {
    pcow_coding coding = column->coding;
    const unsigned reading = column->readings;
    if (coding.kind != PCOW_AS_UNSCALED) {
        coding.per_second = per_second_of(reading);
        put_moment(out, coding, (int64_t)pcow_load_u64(cell.data));
    } else if (reading == IN_BASE64) {
        return put_decimal(out, cell, coding.scale, error);
    } else {
        pcow_buffer_append(out, cell.data, cell.size);
    }
    return PCOW_OK;
}

static pcow_status settle_leaf(pcow_json_column *column, pcow_error *error) {
    const pcow_coding coding = column->coding;
    /* Counts that show a coarser unit than the target's may be of its own, and of early 1970. */
    const bool is_coarse =
        coding.kind != PCOW_AS_UNSCALED && per_second_of(column->readings) < coding.per_second;
    /* A later event's schema does not speak for an earlier one. */
    if (!coding.is_open || pcow_count_bits(column->readings) != 1 || is_coarse)
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "the values do not show whether they are %s: send the events with their "
                         "schema (value.converter.schemas.enable=true)",
                         coding.kind == PCOW_AS_UNSCALED ? "digits or base64"
                                                         : "milli-, micro- or nanoseconds");
    PCOW_AUTO(pcow_buffer) old = column->text;
    column->text = (pcow_buffer){.spill = old.spill};
    int64_t *ends = PCOW_ITEMS(int64_t, column->offsets) + 1;
    for (size_t i = 0, start = 0; i < column->states.size; i++) {
        const pcow_bytes cell = pcow_bytes_of(old.data + start, (size_t)ends[i] - start);
        if (column->states.data[i] == PCOW_CELL_OPEN) {
            PCOW_TRY(settle_cell(column, cell, &column->text, error));
            column->states.data[i] = PCOW_CELL_GIVEN;
        } else {
            pcow_buffer_append(&column->text, cell.data, cell.size);
        }
        start = (size_t)ends[i];
        ends[i] = (int64_t)column->text.size;
    }
    return pcow_buffer_status(&column->text, error);
}

pcow_status pcow_coding_settle(pcow_json_column *column, pcow_error *error) {
    PCOW_EACH (pcow_json_column *, child, column->children)
        PCOW_TRY(pcow_coding_settle(*child, error));
    if (!column->open_event)
        return PCOW_OK;
    return pcow_in_column(
        pcow_in_batch_row(settle_leaf(column, error), error, column->open_event - 1), error,
        column->name);
}

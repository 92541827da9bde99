/* Finds the forms and codings of columns. */
#include "arrow/datatype.h"
#include "arrow/derive.h"
#include "dataset/envelope/coding.h"

enum { MILLI = 1000, MICRO = 1000 * MILLI, NANO = 1000 * MICRO, MOST_DIGITS = 38 };

#define CONNECT "org.apache.kafka.connect.data."
#define TIME "io.debezium.time."

/* By a field's name, or else its type. Any other is text as it stands. */
static const struct {
    const char *name;
    const char *meaning;
    pcow_coding coding;
} KNOWN[] = {
    {TIME "Date", "tdD", {.kind = PCOW_AS_DAYS}},
    {TIME "IsoDate", "tdD", {.kind = PCOW_AS_DAYS}},
    {CONNECT "Date", "tdD", {.kind = PCOW_AS_DAYS}},
    {TIME "Time", "ttm", {PCOW_AS_TIME, .per_second = MILLI}},
    {TIME "MicroTime", "ttu", {PCOW_AS_TIME, .per_second = MICRO}},
    {TIME "NanoTime", "ttn", {PCOW_AS_TIME, .per_second = NANO}},
    {TIME "IsoTime", "ttu", {.kind = PCOW_AS_WRITTEN}},
    {CONNECT "Time", "ttm", {PCOW_AS_TIME, .per_second = MILLI}},
    {TIME "Timestamp", "tsm:", {PCOW_AS_INSTANT, .per_second = MILLI}},
    {TIME "MicroTimestamp", "tsu:", {PCOW_AS_INSTANT, .per_second = MICRO}},
    {TIME "NanoTimestamp", "tsn:", {PCOW_AS_INSTANT, .per_second = NANO}},
    {TIME "IsoTimestamp", "tsu:", {.kind = PCOW_AS_WRITTEN}},
    {TIME "ZonedTimestamp", "tsu:UTC", {.kind = PCOW_AS_WRITTEN}},
    {CONNECT "Timestamp", "tsm:", {PCOW_AS_INSTANT, .per_second = MILLI}},
    {CONNECT "Decimal", "u", {.kind = PCOW_AS_UNSCALED}},
    /* No decimal type holds every scale. */
    {"io.debezium.data.VariableScaleDecimal", "u", {.kind = PCOW_AS_UNSCALED}},
    {"bytes", "z", {.kind = PCOW_AS_BASE64}},
    {"boolean", "b", {.is_open = true}},
    {"int8", "c", {.is_open = true}},
    {"int16", "s", {.is_open = true}},
    {"int32", "i", {.is_open = true}},
    {"int64", "l", {.is_open = true}},
    {"float", "f", {.is_open = true}},
    {"float32", "f", {.is_open = true}},
    {"double", "g", {.is_open = true}},
    {"float64", "g", {.is_open = true}},
};

static pcow_datatype stored_type(const pcow_json_column *column) {
    const struct ArrowSchema *stored = column->stored;
    if (!stored)
        return (pcow_datatype){.kind = PCOW_ARROW_NULL};
    return pcow_datatype_parse((stored->dictionary ? stored->dictionary : stored)->format);
}

static pcow_form form_of(const pcow_datatype *type) {
    if (type->kind == PCOW_ARROW_MAP)
        return PCOW_FORM_MAP;
    if (pcow_datatype_is_list(type))
        return PCOW_FORM_LIST;
    return type->kind == PCOW_ARROW_STRUCT ? PCOW_FORM_STRUCT
           : type->kind == PCOW_ARROW_NULL ? PCOW_FORM_UNKNOWN
                                           : PCOW_FORM_LEAF;
}

static pcow_coding coding_of_target(const pcow_json_column *column) {
    const pcow_datatype type = stored_type(column);
    pcow_coding coding = {.is_open = true, .scale = type.scale};
    if (type.kind == PCOW_ARROW_DECIMAL)
        coding.kind = PCOW_AS_UNSCALED;
    else if (type.kind == PCOW_ARROW_DATE)
        coding.kind = PCOW_AS_DAYS;
    else if (type.kind == PCOW_ARROW_TIME)
        coding.kind = PCOW_AS_TIME;
    else if (type.kind == PCOW_ARROW_TIMESTAMP)
        coding.kind = PCOW_AS_INSTANT;
    else if (pcow_datatype_is_bytes(&type) && !type.is_text &&
             !pcow_field_is_extension(column->stored, "arrow.uuid"))
        coding.kind = PCOW_AS_BASE64;
    if (coding.kind > PCOW_AS_DAYS)
        coding.per_second = type.per_second;
    return coding;
}

pcow_status pcow_coding_take_form(pcow_json_column *column, pcow_form form, pcow_error *error) {
    static const char *const NAMES[] = {"null", "a single value", "an object", "an array", "a map"};
    if (column->form == PCOW_FORM_UNKNOWN) {
        const pcow_datatype type = stored_type(column);
        column->form = form_of(&type) ? form_of(&type) : form;
        column->coding = coding_of_target(column);
        if (column->form >= PCOW_FORM_LIST)
            PCOW_TRY_MEMORY(pcow_json_column_items(column), error);
    }
    if (column->form == form || (column->form == PCOW_FORM_MAP && form != PCOW_FORM_LEAF))
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_BAD_BATCH, "expected %s, but found %s", NAMES[column->form],
                     NAMES[form]);
}

static bool says(const pcow_json *field, const char *member, const char *text) {
    const char *given = pcow_json_text(pcow_json_get(field, member));
    return given && strcmp(given, text) == 0;
}

/* Parameters are strings. */
static int64_t parameter(const pcow_json *field, const char *name, int64_t otherwise) {
    const pcow_json *given = pcow_json_get(pcow_json_get(field, "parameters"), name);
    if (!given || !given->text.data)
        return otherwise;
    return pcow_json_integer(&(pcow_json){PCOW_JSON_NUMBER, .text = given->text}, otherwise);
}

static pcow_status learn_decimal(pcow_json_column *column, const pcow_json *field,
                                 pcow_error *error) {
    const int64_t scale = parameter(field, "scale", INT64_MAX);
    const int64_t digits = parameter(field, "connect.decimal.precision", MOST_DIGITS);
    if (scale < INT16_MIN || scale > INT16_MAX)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "the schema gives this decimal no scale");
    column->coding.scale = (int32_t)scale;
    if (scale >= 0 && scale <= digits && digits > 0 && digits <= MOST_DIGITS)
        column->meaning = pcow_arena_printf(column->arena, "d:%d,%d", (int)digits, (int)scale);
    return pcow_arena_status(column->arena, error);
}

static size_t find_known(const pcow_json *field, const char *member) {
    size_t at = 0;
    while (at < PCOW_COUNT_OF(KNOWN) && !says(field, member, KNOWN[at].name))
        at++;
    return at;
}

static pcow_status learn_leaf(pcow_json_column *column, const pcow_json *field, size_t known,
                              pcow_error *error) {
    PCOW_TRY(pcow_coding_take_form(column, PCOW_FORM_LEAF, error));
    const bool is_known = known < PCOW_COUNT_OF(KNOWN);
    column->meaning = is_known ? KNOWN[known].meaning : "u";
    column->coding = is_known ? KNOWN[known].coding : (pcow_coding){0};
    if (column->coding.is_open)
        column->coding = coding_of_target(column);
    if (!pcow_json_text(pcow_json_get(field, "name")) && says(field, "type", "string") &&
        coding_of_target(column).kind == PCOW_AS_BASE64)
        column->coding.kind = PCOW_AS_UNKNOWN_BYTES;
    /* A target may keep times as the counts that they come as. */
    if (column->coding.kind >= PCOW_AS_DAYS && stored_type(column).kind == PCOW_ARROW_INTEGER)
        column->coding = (pcow_coding){0};
    column->is_binary |= column->coding.kind == PCOW_AS_BASE64;
    return says(field, "name", CONNECT "Decimal") ? learn_decimal(column, field, error) : PCOW_OK;
}

static pcow_status learn_fields(pcow_json_column *column, const pcow_json *fields,
                                pcow_error *error) {
    PCOW_TRY(pcow_coding_take_form(column, PCOW_FORM_STRUCT, error));
    for (size_t i = 0; column->form == PCOW_FORM_STRUCT && i < pcow_json_count(fields); i++) {
        const char *name = pcow_json_text(pcow_json_get(fields->items[i], "field"));
        if (!name)
            return PCOW_FAIL(error, PCOW_BAD_BATCH, "a field of the schema has no name");
        pcow_json_column *field = pcow_json_column_field(column, name, i);
        PCOW_TRY_MEMORY(field, error);
        PCOW_TRY(pcow_in_column(pcow_coding_learn(field, fields->items[i], error), error, name));
    }
    return PCOW_OK;
}

pcow_status pcow_coding_learn(pcow_json_column *column, const pcow_json *field, pcow_error *error) {
    const size_t known = find_known(field, "name");
    if (known < PCOW_COUNT_OF(KNOWN))
        return learn_leaf(column, field, known, error);
    if (says(field, "type", "struct"))
        return learn_fields(column, pcow_json_get(field, "fields"), error);
    if (says(field, "type", "array")) {
        PCOW_TRY(pcow_coding_take_form(column, PCOW_FORM_LIST, error));
        return pcow_coding_learn(pcow_json_column_items(column), pcow_json_get(field, "items"),
                                 error);
    }
    if (!says(field, "type", "map"))
        return learn_leaf(column, field, find_known(field, "type"), error);
    PCOW_TRY(pcow_coding_take_form(column, PCOW_FORM_MAP, error));
    const pcow_json_column *entries = pcow_json_column_items(column);
    PCOW_TRY(
        pcow_coding_learn(pcow_json_column_child(entries, 0), pcow_json_get(field, "keys"), error));
    return pcow_coding_learn(pcow_json_column_child(entries, 1), pcow_json_get(field, "values"),
                             error);
}

/* Integers and text may be counts and base64 still, as from a reader of JSON. */
static void learn_arrow_leaf(pcow_json_column *column, const struct ArrowSchema *field,
                             const pcow_datatype *type) {
    if (pcow_field_is_extension(field, "arrow.uuid") || type->is_text)
        return;
    column->meaning = field->format;
    if (pcow_datatype_is_bytes(type)) {
        column->coding = (pcow_coding){.kind = PCOW_AS_OWN_BYTES};
        column->is_binary = true;
    } else if (type->kind >= PCOW_ARROW_DECIMAL) {
        column->coding = (pcow_coding){0};
    }
}

pcow_status pcow_coding_learn_arrow(pcow_json_column *column, const struct ArrowSchema *field,
                                    pcow_error *error) {
    const pcow_datatype type = pcow_datatype_parse(field->format);
    const pcow_form form = form_of(&type);
    /* A decimal of any scale is an object too, which the values will show. */
    if (form == PCOW_FORM_UNKNOWN || (form == PCOW_FORM_STRUCT && field->n_children == 2 &&
                                      strcmp(field->children[0]->name, "scale") == 0))
        return PCOW_OK;
    PCOW_TRY(pcow_coding_take_form(column, form, error));
    if (form == PCOW_FORM_LEAF)
        learn_arrow_leaf(column, field, &type);
    for (int64_t i = 0; column->form == form && i < field->n_children; i++) {
        const struct ArrowSchema *part = field->children[i];
        pcow_json_column *child = form == PCOW_FORM_STRUCT
                                      ? pcow_json_column_field(column, part->name, (size_t)i)
                                      : pcow_json_column_items(column);
        PCOW_TRY_MEMORY(child, error);
        for (int64_t n = 0; form == PCOW_FORM_MAP && n < 2 && n < part->n_children; n++)
            PCOW_TRY(pcow_coding_learn_arrow(pcow_json_column_child(child, (size_t)n),
                                             part->children[n], error));
        if (form != PCOW_FORM_MAP)
            PCOW_TRY(
                pcow_in_column(pcow_coding_learn_arrow(child, part, error), error, part->name));
    }
    return PCOW_OK;
}

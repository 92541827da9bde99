#include "batch/json_lines.h"

#include "batch/json_value.h"
#include "fail.h"

/* One value on its way into the columns. */
typedef struct record {
    json_value value;
    size_t line;
    sheet *rows;
    pcow_error *error;
} record;

static pcow_status add_value(const record *r, column *cells, json_t *value);

static pcow_status refuse(const record *r, const column *cells, const char *wanted,
                          const json_t *value) {
    static const char *const FOUND[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array", [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number",  [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null"};
    return FAIL_AT(r->error, r->line, cells, "expected %s, but found %s", wanted,
                   FOUND[json_typeof(value)]);
}

/* GLib passes over what is no digit. So the bytes must spell the text again, but for padding. */
static bool add_base64(GString *out, span text) {
    while (!span_is_empty(text) && text.end[-1] == '=')
        text.end--;
    const size_t digits = span_size(text);
    g_autofree char *padded =
        g_strdup_printf("%.*s%.*s", (int)digits, text.at, (int)(-digits % 4), "==");
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(padded, &size);
    g_string_append_len(out, (char *)bytes, (gssize)size);
    g_autofree char *again = g_base64_encode(bytes, size);
    return strcspn(again, "=") == digits && g_str_equal(again, padded);
}

static pcow_status add_leaf(const record *r, column *cells, json_t *value) {
    const json_t *base64 = json_object_size(value) == 1 ? json_object_get(value, "base64") : NULL;
    if (json_is_string(base64) && cells->kind == KIND_TEXT) {
        cells->format = "Z";
        if (!add_base64(cells->text, json_value_text(&r->value, base64)))
            return FAIL_AT(r->error, r->line, cells, "the bytes are not in base64");
    } else if (!json_is_object(value) && !json_is_array(value)) {
        const span text = json_value_text(&r->value, value);
        span_append(cells->text, cells->kind == KIND_TEXT ? text : span_trim(text));
    } else if (cells->type) {
        return refuse(r, cells, "a single value", value);
    }
    return PCOW_OK;
}

static pcow_status add_fields(const record *r, column *cells, json_t *object) {
    if (!json_is_object(object))
        return refuse(r, cells, "an object", object);
    size_t position = 0;
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        /* Most objects have their fields in the order of the first. */
        column *field = position < column_child_count(cells) ? column_child(cells, position) : NULL;
        if (!field || strcmp(field->name, name) != 0)
            field = column_find(cells, name);
        if (!field)
            TRY(sheet_field(r->rows, cells, name, r->line, &field, r->error));
        if (!field)
            continue;
        if (column_size(field) > column_size(cells))
            return FAIL_AT(r->error, r->line, cells, "\"%s\" is given twice", field->name);
        TRY(add_value(r, field, value));
        position++;
    }
    return PCOW_OK;
}

static pcow_status add_pair(const record *r, column *entries, json_t *key, json_t *value) {
    TRY(add_value(r, column_child(entries, 0), key));
    TRY(add_value(r, column_child(entries, 1), value));
    column_end_cell(entries, CELL_GIVEN);
    return PCOW_OK;
}

static pcow_status add_entry(const record *r, column *entries, json_t *entry) {
    json_t *key = json_object_get(entry, "key");
    json_t *value = json_object_get(entry, "value");
    if (json_array_size(entry) == 2)
        return add_pair(r, entries, json_array_get(entry, 0), json_array_get(entry, 1));
    if (key && value && json_object_size(entry) == 2)
        return add_pair(r, entries, key, value);
    if (json_is_null(entry))
        return refuse(r, entries, "a key and a value", entry);
    return add_value(r, entries, entry);
}

static pcow_status add_members(const record *r, column *entries, json_t *object) {
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        json_t *key = json_string(name);
        const pcow_status status = add_pair(r, entries, key, value);
        json_decref(key);
        TRY(status);
    }
    return PCOW_OK;
}

static pcow_status add_items(const record *r, column *cells, json_t *value) {
    column *items = column_child(cells, 0);
    const bool is_map = cells->kind == KIND_MAP && column_child_count(items) == 2;
    if (is_map && json_is_object(value))
        return add_members(r, items, value);
    if (!json_is_array(value))
        return refuse(r, cells, is_map ? "an object or an array of pairs" : "an array", value);
    for (size_t i = 0; i < json_array_size(value); i++)
        TRY((is_map ? add_entry : add_value)(r, items, json_array_get(value, i)));
    if (column_size(items) > INT32_MAX)
        return FAIL_AT(r->error, r->line, cells, "the batch has too many items; split it");
    return PCOW_OK;
}

static pcow_status add_value(const record *r, column *cells, json_t *value) {
    if (json_is_null(value)) {
        column_end_cell(cells, CELL_NULL);
        return PCOW_OK;
    }
    if (column_is_leaf(cells))
        TRY(add_leaf(r, cells, value));
    else
        TRY((cells->kind == KIND_STRUCT ? add_fields : add_items)(r, cells, value));
    column_end_cell(cells, CELL_GIVEN);
    return PCOW_OK;
}

static pcow_status take_cell(span *text, record r, column *cells, GString *scratch) {
    r.value = json_value_take(text, scratch);
    if (!r.value.root)
        return FAIL_AT(r.error, r.line, cells, "this is not valid JSON: %s", r.value.fault.text);
    const pcow_status status = add_value(&r, cells, r.value.root);
    json_decref(r.value.root);
    return status;
}

pcow_status json_cell_read(span text, size_t line, sheet *rows, column *cells, pcow_error *error) {
    g_autoptr(GString) scratch = g_string_new(NULL);
    const record r = {.line = line, .rows = rows, .error = error};
    const pcow_status status = take_cell(&text, r, cells, scratch);
    if (status == PCOW_OK && !span_is_empty(text))
        return FAIL_AT(error, line, cells, "\"%.*s\" follows the JSON value", QUOTED(text));
    return status;
}

/* Passes what may stand between two objects: white space, commas and lines of comment. In a request
 * to erase, a comment may name a subject. */
static void skip_gap(span *text, const sheet *rows) {
    for (;;) {
        const char letter = span_peek(*text);
        if (letter && strchr(" \t\r\n,", letter))
            text->at++;
        else if (!rows->options->is_private && span_take(text, "//"))
            span_take_line(text);
        else if (!span_take(text, "\xEF\xBB\xBF"))
            return;
    }
}

static pcow_status read_objects(span text, record r, GString *scratch) {
    const char *counted = text.at;
    skip_gap(&text, r.rows);
    bool is_in_array = span_take(&text, "[");
    for (skip_gap(&text, r.rows); !span_is_empty(text); skip_gap(&text, r.rows)) {
        r.line += span_count_line_ends((span){counted, text.at});
        counted = text.at;
        if (is_in_array && span_take(&text, "]")) {
            is_in_array = false;
            continue;
        }
        if (span_peek(text) != '{')
            return FAIL_AT(r.error, r.line, NULL, "expected a JSON object, but found \"%.*s\"",
                           QUOTED(text));
        sheet_start_row(r.rows, r.line);
        TRY(take_cell(&text, r, r.rows->root, scratch));
    }
    if (is_in_array)
        return FAIL_AT(r.error, r.line, NULL, "the batch ends before its array is closed");
    return PCOW_OK;
}

pcow_status json_lines_read(span text, sheet *rows, pcow_error *error) {
    g_autoptr(GString) scratch = g_string_new(NULL);
    rows->is_json = true;
    const pcow_status status =
        read_objects(text, (record){.line = 1, .rows = rows, .error = error}, scratch);
    return status;
}

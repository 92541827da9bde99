/* Reads JSON Lines, and JSON values, into columns. */
#include "batch/json_value.h"
#include "batch/sheet.h"

/* One value on its way into the columns. */
typedef struct record {
    json_value *value;
    size_t line;
    sheet *rows;
    pcow_error *error;
} record;

static pcow_status add_value(const record *r, column *cells, const json_node *value);

static pcow_status refuse(const record *r, const column *cells, const char *wanted,
                          const json_node *value) {
    static const char *const FOUND[] = {"null",     "a boolean", "a number",
                                        "a string", "an array",  "an object"};
    return FAIL_AT(r->error, r->line, cells, "expected %s, but found %s", wanted,
                   FOUND[value->kind]);
}

/* GLib passes over what is no digit. So the bytes must spell the text again, but for padding. */
static bool add_base64(GString *out, span text) {
    while (!span_is_empty(text) && text.end[-1] == '=')
        text.end--;
    const size_t digits = span_size(text);
    g_autoptr(GString) padded = g_string_new_len(text.at, (gssize)digits);
    g_string_append_len(padded, "===", (gssize)(-digits % 4));
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(padded->str, &size);
    g_string_append_len(out, (char *)bytes, (gssize)size);
    g_autofree char *again = g_base64_encode(bytes, size);
    return strcspn(again, "=") == digits && g_str_equal(again, padded->str);
}

/* The value of this name in an object that has just `count` members, or NULL. */
static const json_node *member(const record *r, const json_node *object, size_t count,
                               const char *name) {
    if (object->kind != JSON_OBJECT || object->size != 2 * count)
        return NULL;
    for (const json_node *key = object + 1; key < json_next(object); key = json_next(key + 1))
        if (key->size == strlen(name) && g_str_equal(json_value_text(r->value, key).at, name))
            return key + 1;
    return NULL;
}

static pcow_status add_leaf(const record *r, column *cells, const json_node *value) {
    const json_node *base64 = member(r, value, 1, "base64");
    if (base64 && base64->kind == JSON_STRING && cells->kind == KIND_TEXT) {
        cells->format = "Z";
        if (!add_base64(cells->text, json_value_text(r->value, base64)))
            return FAIL_AT(r->error, r->line, cells, "the bytes are not in base64");
    } else if (value->kind < JSON_ARRAY) {
        const span text = json_value_text(r->value, value);
        span_append(cells->text, cells->kind == KIND_TEXT ? text : span_trim(text));
        cells->is_quoted |= value->kind == JSON_STRING && !cells->type && !json_is_not_finite(text);
    } else if (cells->type || r->rows->options->takes_new) {
        return refuse(r, cells, "a single value", value);
    }
    return PCOW_OK;
}

static pcow_status add_fields(const record *r, column *cells, const json_node *object) {
    if (object->kind != JSON_OBJECT)
        return refuse(r, cells, "an object", object);
    const GPtrArray *old_names = r->rows->options->renames.old_names;
    const bool may_be_renamed = cells == r->rows->root && old_names && old_names->len > 0;
    size_t position = 0;
    for (const json_node *key = object + 1; key < json_next(object); key = json_next(key + 1)) {
        const char *name = json_value_text(r->value, key).at;
        if (strlen(name) != key->size)
            return FAIL_AT(r->error, r->line, cells, "a name holds a zero byte");
        /* Most objects have their fields in the order of the first. */
        column *field = position < column_child_count(cells) ? column_child(cells, position) : NULL;
        if (!field || strcmp(field->name, name) != 0)
            field = column_find(cells, name);
        if (!field || may_be_renamed)
            TRY(sheet_field(r->rows, cells, name, r->line, &field, r->error));
        if (!field)
            continue;
        if (column_size(field) > column_size(cells))
            return FAIL_AT(r->error, r->line, cells, "\"%s\" is given twice", field->name);
        TRY(add_value(r, field, key + 1));
        position++;
    }
    return PCOW_OK;
}

static pcow_status add_pair(const record *r, column *entries, const json_node *key,
                            const json_node *value) {
    TRY(add_value(r, column_child(entries, 0), key));
    TRY(add_value(r, column_child(entries, 1), value));
    column_end_cell(entries, CELL_GIVEN);
    return PCOW_OK;
}

static pcow_status add_entry(const record *r, column *entries, const json_node *entry) {
    const json_node *key = member(r, entry, 2, "key");
    const json_node *value = member(r, entry, 2, "value");
    if (entry->kind == JSON_ARRAY && entry->size == 2)
        return add_pair(r, entries, entry + 1, json_next(entry + 1));
    if (key && value)
        return add_pair(r, entries, key, value);
    if (entry->kind == JSON_NULL)
        return refuse(r, entries, "a key and a value", entry);
    return add_value(r, entries, entry);
}

static pcow_status add_members(const record *r, column *entries, const json_node *object) {
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (const json_node *key = object + 1; key < json_next(object); key = json_next(key + 1)) {
        const span name = json_value_text(r->value, key);
        if (!g_hash_table_add(seen, g_bytes_new_static(name.at, key->size)))
            return FAIL_AT(r->error, r->line, entries, "\"%.*s\" is given twice", QUOTED(name));
        TRY(add_pair(r, entries, key, key + 1));
    }
    return PCOW_OK;
}

static pcow_status add_items(const record *r, column *cells, const json_node *value) {
    column *items = column_child(cells, 0);
    const bool is_map = cells->kind == KIND_MAP && column_child_count(items) == 2;
    if (is_map && value->kind == JSON_OBJECT)
        return add_members(r, items, value);
    if (value->kind != JSON_ARRAY)
        return refuse(r, cells, is_map ? "an object or an array of pairs" : "an array", value);
    for (const json_node *item = value + 1; item < json_next(value); item = json_next(item))
        TRY((is_map ? add_entry : add_value)(r, items, item));
    return PCOW_OK;
}

static pcow_status add_value(const record *r, column *cells, const json_node *value) {
    if (value->kind == JSON_NULL) {
        column_end_cell(cells, CELL_NULL);
        return PCOW_OK;
    }
    if (value->kind >= JSON_ARRAY && r->rows->options->takes_new && !member(r, value, 1, "base64"))
        column_reshape(cells, value->kind == JSON_ARRAY ? KIND_LIST : KIND_STRUCT);
    if (column_is_leaf(cells))
        TRY(add_leaf(r, cells, value));
    else
        TRY((cells->kind == KIND_STRUCT ? add_fields : add_items)(r, cells, value));
    column_end_cell(cells, CELL_GIVEN);
    return PCOW_OK;
}

static pcow_status take_cell(span *text, const record *r, column *cells) {
    const json_node *root = json_value_take(r->value, text);
    if (!root)
        return FAIL_AT(r->error, r->line, cells, "this is not valid JSON: %s", r->value->fault);
    return add_value(r, cells, root);
}

pcow_status json_cell_read(span text, size_t line, sheet *rows, column *cells, pcow_error *error) {
    g_autoptr(json_value) value = json_value_new();
    TRY(take_cell(&text, &(record){value, line, rows, error}, cells));
    if (!span_is_empty(text))
        return FAIL_AT(error, line, cells, "\"%.*s\" follows the JSON value", QUOTED(text));
    return PCOW_OK;
}

/* Passes what may stand between two objects: white space, commas and lines of comment. In a request
 * to erase, a comment may name a subject. */
static void skip_gap(span *text, const sheet *rows) {
    for (;;) {
        span_take_any(text, " \t\r\n,");
        if (!rows->options->is_private && span_take(text, "//"))
            span_take_line(text);
        else if (!span_take(text, "\xEF\xBB\xBF"))
            return;
    }
}

/* The library parses it. A tombstone is null. */
static void take_event(span *text, column *root) {
    column *events =
        column_child_count(root) ? column_child(root, 0) : column_add_field(root, "value", NULL);
    const char *start = text->at;
    if (!span_take(text, "null"))
        json_value_skip(text);
    span_append(events->text, (span){start, text->at});
    column_end_cell(events, CELL_GIVEN);
    column_end_cell(root, CELL_GIVEN);
}

pcow_status json_lines_read(span text, sheet *rows, pcow_error *error) {
    g_autoptr(json_value) value = json_value_new();
    record r = {value, 1, rows, error};
    rows->is_json = true;
    const char *counted = text.at;
    skip_gap(&text, rows);
    bool is_in_array = span_take(&text, "[");
    for (skip_gap(&text, rows); !span_is_empty(text); skip_gap(&text, rows)) {
        r.line += span_count_line_ends((span){counted, text.at});
        counted = text.at;
        if (is_in_array && span_take(&text, "]")) {
            is_in_array = false;
            continue;
        }
        const bool is_event = rows->options->is_of_events;
        if (span_peek(text) != '{' && !(is_event && span_take(&(span){text.at, text.end}, "null")))
            return FAIL_AT(error, r.line, NULL, "expected a JSON object, but found \"%.*s\"",
                           QUOTED(text));
        sheet_start_row(rows, r.line);
        if (is_event)
            take_event(&text, rows->root);
        else
            TRY(take_cell(&text, &r, rows->root));
    }
    if (is_in_array)
        return FAIL_AT(error, r.line, NULL, "the batch ends before its array is closed");
    return PCOW_OK;
}

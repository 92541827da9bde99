#include "literal.h"

#include "batch/export.h"
#include "batch/json_lines.h"
#include "batch/normalize.h"
#include "fail.h"

static bool looks_nested(const char *value) {
    const char first = span_peek(span_trim(span_of(value ? value : "")));
    return first == '[' || first == '{';
}

bool literal_may_nest(const assignments *row) {
    for (guint i = 0; i < row->values->len; i++)
        if (looks_nested(row->values->pdata[i]))
            return true;
    return false;
}

/* The field of a struct that a name, or a path through structs, means. */
static const struct ArrowSchema *find_field(const struct ArrowSchema *type, const char *path) {
    const struct ArrowSchema *found = NULL;
    for (int64_t i = 0; g_str_equal(type->format, "+s") && i < type->n_children; i++) {
        const struct ArrowSchema *field = type->children[i];
        const size_t size = strlen(field->name);
        if (g_str_equal(path, field->name))
            return field;
        if (!found && g_str_has_prefix(path, field->name) && path[size] == '.')
            found = find_field(field, path + size + 1);
    }
    return found;
}

static pcow_status add_value(sheet *rows, const char *name, const char *value, pcow_error *error) {
    const struct ArrowSchema *table = rows->options->table;
    const struct ArrowSchema *type = looks_nested(value) ? find_field(table, name) : NULL;
    if (type && type->n_children > 0)
        return json_cell_read(span_of(value), NO_LINE, rows,
                              column_add_field(rows->root, name, type), error);
    column *cells = column_add_field(rows->root, name, NULL);
    if (value)
        span_append(cells->text, span_of(value));
    column_end_cell(cells, value ? CELL_GIVEN : CELL_NULL);
    return PCOW_OK;
}

static pcow_status read_row(const assignments *row, sheet *rows, pcow_error *error) {
    rows->is_json = true;
    sheet_start_row(rows, NO_LINE);
    for (guint i = 0; i < row->columns->len; i++)
        TRY(add_value(rows, row->columns->pdata[i], row->values->pdata[i], error));
    column_end_cell(rows->root, CELL_GIVEN);
    return normalize(rows, error);
}

pcow_status literal_stream(const assignments *row, const struct ArrowSchema *table,
                           struct ArrowArrayStream *stream, pcow_error *error) {
    static const struct ArrowSchema no_columns = {.format = "+s", .name = ""};
    const text_options options = {.table = table ? table : &no_columns};
    sheet rows = sheet_new(&options);
    const pcow_status status = read_row(row, &rows, error);
    if (status == PCOW_OK)
        export_stream(rows.root, stream);
    sheet_free(&rows);
    return status;
}

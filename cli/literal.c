/* A batch of one row, as --where and --set give it. A value stays text for the library to parse,
 * but that of a list, map or struct is JSON, as in a field of CSV. */
#include "batch/sheet.h"
#include "session.h"

static bool looks_nested(const char *value) {
    const char first = span_peek(span_trim(span_of(value ? value : "")));
    return first == '[' || first == '{';
}

static pcow_status add_value(sheet *rows, const char *name, const char *value, pcow_error *error) {
    const struct ArrowSchema *type = looks_nested(value) ? sheet_type_of(rows, name) : NULL;
    if (type && type->n_children > 0)
        return json_cell_read(span_of(value), NO_LINE, rows,
                              column_add_field(rows->root, name, type), error);
    column *cells = column_add_field(rows->root, name, NULL);
    if (value)
        span_append(cells->text, span_of(value));
    column_end_cell(cells, value ? CELL_GIVEN : CELL_NULL);
    return PCOW_OK;
}

/* The row holds the --where values first. One whose column is also set gets another name. */
static pcow_status read_row(session *s, sheet *rows, pcow_error *error) {
    const assignments *where = &s->asked->where, *set = &s->asked->set;
    input *batch = &s->batch;
    bool is_renamed = false;
    rows->is_json = true;
    sheet_start_row(rows, NO_LINE);
    for (guint i = 0; !s->where && i < where->columns->len; i++) {
        const char *name = where->columns->pdata[i];
        const bool is_set = names_include(set->columns, name);
        g_ptr_array_add(batch->names, g_strconcat(is_set ? "--where " : "", name, NULL));
        TRY(add_value(rows, batch->names->pdata[i], where->values->pdata[i], error));
        is_renamed |= is_set;
    }
    for (guint i = 0; i < set->columns->len; i++)
        TRY(add_value(rows, set->columns->pdata[i], set->values->pdata[i], error));
    column_end_cell(rows->root, CELL_GIVEN);
    batch->key_in_batch = is_renamed ? STRINGS(batch->names) : NULL;
    TRY(normalize(rows, error));
    sheet_export(rows, &batch->stream);
    return PCOW_OK;
}

/* The table's types are read only if a value looks like JSON. */
pcow_status session_open_literal(session *s, pcow_error *error) {
    TRY(session_find_condition(s, error));
    struct ArrowSchema table = {.format = "+s", .name = ""};
    const GPtrArray *values = s->asked->set.values;
    for (guint i = 0; i < values->len && !table.release; i++)
        if (looks_nested(values->pdata[i]))
            TRY(pcow_dataset_schema(s->dataset, &table, error));
    const text_options options = {.table = &table};
    g_auto(sheet) rows = sheet_new(&options);
    const pcow_status status = read_row(s, &rows, error);
    if (table.release)
        table.release(&table);
    return status;
}

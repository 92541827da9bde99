#include "batch/column.h"

static column_kind kind_of(const struct ArrowSchema *type) {
    static const struct {
        const char *prefix;
        column_kind kind;
    } KINDS[] = {
        {"b", KIND_BOOLEAN},    {"d:", KIND_FRACTION}, {"td", KIND_DATE},   {"tt", KIND_TIME},
        {"ts", KIND_TIMESTAMP}, {"tD", KIND_INTEGER},  {"+s", KIND_STRUCT}, {"+l", KIND_LIST},
        {"+L", KIND_LIST},      {"+w", KIND_LIST},     {"+m", KIND_MAP},
    };
    if (!type)
        return KIND_TEXT;
    if (type->dictionary)
        return kind_of(type->dictionary);
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++)
        if (g_str_has_prefix(type->format, KINDS[i].prefix))
            return KINDS[i].kind;
    if (strchr("cCsSiIlL", type->format[0]))
        return KIND_INTEGER;
    return strchr("efg", type->format[0]) ? KIND_FRACTION : KIND_TEXT;
}

column *column_new(column *parent, const char *name, const struct ArrowSchema *type) {
    column *cells = g_new(column, 1);
    *cells = (column){.name = g_strdup(name),
                      .type = type,
                      .kind = kind_of(type),
                      .format = "U",
                      .is_in_list = parent && (parent->is_in_list || parent->kind != KIND_STRUCT),
                      .parent = parent,
                      .children = g_ptr_array_new(),
                      .states = g_string_new(NULL),
                      .offsets = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(int64_t)), 1),
                      .text = g_string_new(NULL)};
    if (parent)
        g_ptr_array_add(parent->children, cells);
    if (type && (cells->kind != KIND_STRUCT || cells->is_in_list))
        for (int64_t i = 0; i < type->n_children; i++)
            column_new(cells, type->children[i]->name, type->children[i]);
    return cells;
}

void column_free(column *cells) {
    for (size_t i = 0; i < column_child_count(cells); i++)
        column_free(column_child(cells, i));
    g_clear_pointer(&cells->respelled, column_free);
    g_free(cells->name);
    g_ptr_array_unref(cells->children);
    g_string_free(cells->states, TRUE);
    g_array_unref(cells->offsets);
    if (cells->text)
        g_string_free(cells->text, TRUE);
    g_free(cells);
}

column *column_find(const column *cells, const char *name) {
    for (size_t i = 0; i < column_child_count(cells); i++)
        if (strcmp(column_child(cells, i)->name, name) == 0)
            return column_child(cells, i);
    return NULL;
}

/* What a struct's cell in this state means for a field that it does not give. */
static cell_state state_of_missing(const column *field, cell_state of_struct) {
    return of_struct == CELL_GIVEN && !field->is_in_list ? CELL_ABSENT : CELL_NULL;
}

column *column_add_field(column *cells, const char *name, const struct ArrowSchema *type) {
    column *field = column_new(cells, name, type);
    for (size_t i = 0; i < column_size(cells); i++)
        column_end_cell(field, state_of_missing(field, (cell_state)cells->states->str[i]));
    return field;
}

void column_end_cell(column *cells, cell_state state) {
    g_string_append_c(cells->states, (char)state);
    if (cells->kind != KIND_STRUCT) {
        const size_t end =
            column_is_leaf(cells) ? cells->text->len : column_size(column_child(cells, 0));
        g_array_append_vals(cells->offsets, &(int64_t){(int64_t)end}, 1);
        return;
    }
    for (size_t i = 0; i < column_child_count(cells); i++) {
        column *field = column_child(cells, i);
        if (column_size(field) < column_size(cells))
            column_end_cell(field, state_of_missing(field, state));
    }
}

static void take_spellings(column *cells) {
    column *values = g_steal_pointer(&cells->respelled);
    if (values) {
        const column old = *cells;
        cells->text = values->text;
        cells->offsets = values->offsets;
        values->text = old.text;
        values->offsets = old.offsets;
        column_free(values);
    }
    for (size_t i = 0; i < column_child_count(cells); i++)
        take_spellings(column_child(cells, i));
}

static void append_cells(column *cells, const column *more) {
    for (size_t i = 0; i < column_child_count(more); i++) {
        const column *given = column_child(more, i);
        column *field = column_find(cells, given->name);
        append_cells(field ? field : column_add_field(cells, given->name, given->type), given);
    }
    if (cells->kind == KIND_STRUCT) {
        for (size_t i = 0; i < column_size(more); i++)
            column_end_cell(cells, (cell_state)more->states->str[i]);
        return;
    }
    const int64_t start = column_offset(cells, column_size(cells));
    for (size_t i = 1; i <= column_size(more); i++)
        g_array_append_vals(cells->offsets, &(int64_t){start + column_offset(more, i)}, 1);
    span_append(cells->states, span_of_string(more->states));
    span_append(cells->text, span_of_string(more->text));
    if (!g_str_equal(more->format, "U"))
        cells->format = more->format;
}

void column_append(column *cells, column *more) {
    take_spellings(cells);
    take_spellings(more);
    append_cells(cells, more);
}

size_t column_row_of(const column *cells, size_t index) {
    const column *parent = cells->parent;
    if (!parent)
        return index;
    if (parent->kind == KIND_STRUCT)
        return column_row_of(parent, index);
    size_t list = 0;
    while ((size_t)column_offset(parent, list + 1) <= index)
        list++;
    return column_row_of(parent, list);
}

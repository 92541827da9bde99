#include "batch/column.h"

enum { MOST_DEPTH = 100 };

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

static void adopt(column *parent, column *child) {
    g_ptr_array_add(parent->children, child);
    if (!parent->by_name)
        parent->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(parent->by_name, child->name))
        g_hash_table_insert(parent->by_name, child->name, child);
}

static column *make_column(warehouse *home, column *parent, const char *name,
                           const struct ArrowSchema *type) {
    column *cells = g_new(column, 1);
    *cells = (column){.name = g_strdup(name),
                      .type = type,
                      .kind = kind_of(type),
                      .format = "U",
                      .is_in_list = parent && (parent->is_in_list || parent->kind != KIND_STRUCT),
                      .parent = parent,
                      .children = g_ptr_array_new(),
                      .states.home = home,
                      .offsets.home = home,
                      .values.home = home,
                      .text = g_string_new(NULL)};
    store_add(&cells->offsets, &(int64_t){0}, sizeof(int64_t));
    if (parent)
        adopt(parent, cells);
    if (type && (cells->kind != KIND_STRUCT || cells->is_in_list))
        for (int64_t i = 0; i < type->n_children; i++)
            make_column(home, cells, type->children[i]->name, type->children[i]);
    return cells;
}

column *column_new(warehouse *home, const struct ArrowSchema *type) {
    return make_column(home, NULL, "", type);
}

void column_free(column *cells) {
    for (size_t i = 0; i < column_child_count(cells); i++)
        column_free(column_child(cells, i));
    g_clear_pointer(&cells->respelled, column_free);
    g_free(cells->name);
    g_ptr_array_unref(cells->children);
    g_clear_pointer(&cells->by_name, g_hash_table_unref);
    store_free(&cells->states);
    store_free(&cells->offsets);
    store_free(&cells->values);
    g_string_free(cells->text, TRUE);
    g_free(cells);
}

column *column_find(const column *cells, const char *name) {
    return cells->by_name ? g_hash_table_lookup(cells->by_name, name) : NULL;
}

/* What a struct's cell in this state means for a field that it does not give. */
static cell_state state_of_missing(const column *field, cell_state of_struct) {
    return of_struct == CELL_GIVEN && !field->is_in_list ? CELL_ABSENT : CELL_NULL;
}

column *column_add_field(column *cells, const char *name, const struct ArrowSchema *type) {
    column *field = make_column(cells->states.home, cells, name, type);
    for (size_t i = 0; i < column_size(cells); i++)
        column_end_cell(field, state_of_missing(field, column_state(cells, i)));
    return field;
}

static bool is_blank(const column *cells) {
    return !cells->type && column_is_leaf(cells) &&
           !memchr(store_span(&cells->states).at, CELL_GIVEN, column_size(cells));
}

bool column_reshape(column *cells, column_kind kind) {
    size_t depth = 0;
    for (const column *at = cells; at; at = at->parent)
        depth++;
    if (depth > MOST_DEPTH || !is_blank(cells))
        return false;
    cells->kind = kind;
    if (kind == KIND_LIST)
        make_column(cells->states.home, cells, "element", NULL);
    return true;
}

void column_end_cell(column *cells, cell_state state) {
    store_add(&cells->states, &(char){(char)state}, 1);
    if (cells->kind != KIND_STRUCT) {
        store_add(&cells->values, cells->text->str, cells->text->len);
        cells->text->len = 0;
        const size_t end =
            column_is_leaf(cells) ? cells->values.size : column_size(column_child(cells, 0));
        store_add(&cells->offsets, &(int64_t){(int64_t)end}, sizeof(int64_t));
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
        cells->values = values->values;
        cells->offsets = values->offsets;
        values->values = old.values;
        values->offsets = old.offsets;
        column_free(values);
    }
    for (size_t i = 0; i < column_child_count(cells); i++)
        take_spellings(column_child(cells, i));
}

static const column *append_cells(column *cells, const column *more) {
    const bool is_alike =
        cells->kind == more->kind || (column_is_leaf(cells) && column_is_leaf(more));
    if (!is_alike && !is_blank(more) && !column_reshape(cells, more->kind))
        return more;
    for (size_t i = 0; i < column_child_count(more); i++) {
        const column *given = column_child(more, i);
        column *field = column_find(cells, given->name);
        const column *unlike =
            append_cells(field ? field : column_add_field(cells, given->name, given->type), given);
        if (unlike)
            return unlike;
    }
    if (cells->kind == KIND_STRUCT) {
        for (size_t i = 0; i < column_size(more); i++)
            column_end_cell(cells, column_state(more, i));
        return NULL;
    }
    if (warehouse_has_failed(cells->states.home))
        return NULL;
    const int64_t start = column_offset(cells, column_size(cells));
    for (size_t i = 1; i <= column_size(more); i++)
        store_add(&cells->offsets, &(int64_t){start + column_offset(more, i)}, sizeof(int64_t));
    store_add(&cells->states, more->states.data, more->states.size);
    store_add(&cells->values, more->values.data, more->values.size);
    if (!g_str_equal(more->format, "U"))
        cells->format = more->format;
    cells->is_quoted |= more->is_quoted;
    return NULL;
}

const column *column_append(column *cells, column *more) {
    take_spellings(cells);
    take_spellings(more);
    return append_cells(cells, more);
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

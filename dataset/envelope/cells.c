#include "dataset/envelope/cells.h"

#include "base/names.h"
#include "dataset/table/infer.h"
#include "parquet_cow/dataset.h"

enum { MOST_BUFFERS = 3 };

pcow_json_column *pcow_json_column_new(pcow_arena *arena, const char *name,
                                       const struct ArrowSchema *stored) {
    pcow_json_column *column = PCOW_NEW(arena, pcow_json_column, 1);
    name = pcow_arena_string(arena, name);
    if (!column || !name)
        return NULL;
    *column = (pcow_json_column){.name = name, .stored = stored, .arena = arena};
    column->states.spill = column->offsets.spill = column->text.spill = arena->spill;
    return column;
}

static pcow_json_column *add_child(pcow_json_column *column, const char *name,
                                   const struct ArrowSchema *stored) {
    pcow_json_column *child = pcow_json_column_new(column->arena, name, stored);
    if (child)
        pcow_buffer_append(&column->children, (const void *)&child, sizeof(pcow_json_column *));
    column->arena->failed |= column->children.failed;
    return column->arena->failed ? NULL : child;
}

static const struct ArrowSchema *find_stored(const struct ArrowSchema *fields, const char *name) {
    const struct ArrowSchema *found = NULL;
    for (int64_t i = 0; fields && i < fields->n_children; i++) {
        const struct ArrowSchema *field = fields->children[i];
        if (strcmp(field->name, name) == 0 || (!found && pcow_same_name(field->name, name)))
            found = field;
    }
    return found;
}

static pcow_cell_state state_of_missing(uint8_t of_struct) {
    return of_struct == PCOW_CELL_GIVEN ? PCOW_CELL_UNCHANGED : PCOW_CELL_NULL;
}

pcow_json_column *pcow_json_column_field(pcow_json_column *column, const char *name, size_t guess) {
    const size_t width = pcow_json_column_width(column);
    for (size_t i = 0; i < width; i++) {
        pcow_json_column *field = pcow_json_column_child(column, (guess + i) % width);
        if (strcmp(field->name, name) == 0)
            return field;
    }
    pcow_json_column *field = add_child(column, name, find_stored(column->stored, name));
    for (size_t i = 0; field && i < column->states.size; i++)
        pcow_json_column_end_cell(field, state_of_missing(column->states.data[i]));
    return field;
}

pcow_json_column *pcow_json_column_items(pcow_json_column *column) {
    if (column->children.size)
        return pcow_json_column_child(column, 0);
    const struct ArrowSchema *stored = column->stored;
    stored = stored && stored->n_children == 1 ? stored->children[0] : NULL;
    pcow_json_column *items = add_child(column, "element", stored);
    if (!items || column->form != PCOW_FORM_MAP)
        return items;
    items->form = PCOW_FORM_STRUCT;
    const bool is_pair = stored && stored->n_children == 2;
    return add_child(items, "key", is_pair ? stored->children[0] : NULL) &&
                   add_child(items, "value", is_pair ? stored->children[1] : NULL)
               ? items
               : NULL;
}

void pcow_json_column_end_cell(pcow_json_column *column, pcow_cell_state state) {
    pcow_buffer_append_u8(&column->states, (uint8_t)state);
    if (column->form == PCOW_FORM_STRUCT) {
        PCOW_EACH (pcow_json_column *, field, column->children)
            if ((*field)->states.size < column->states.size)
                pcow_json_column_end_cell(*field, state_of_missing((uint8_t)state));
    } else {
        const size_t end = column->children.size ? pcow_json_column_child(column, 0)->states.size
                                                 : column->text.size;
        if (column->offsets.size == 0)
            pcow_buffer_fill(&column->offsets, 0, sizeof(int64_t));
        pcow_buffer_append(&column->offsets, &(int64_t){(int64_t)end}, sizeof(int64_t));
    }
    column->arena->failed |= column->states.failed || column->offsets.failed || column->text.failed;
}

static void release_nothing(struct ArrowArray *array) {
    array->release = NULL;
}

/* The two halves of a column in Arrow. */
typedef struct pair {
    struct ArrowSchema **schema;
    struct ArrowArray **array;
} pair;

static pair child_of(pair parent, size_t index) {
    return (pair){&(*parent.schema)->children[index], &(*parent.array)->children[index]};
}

/* False when memory has run out. */
static bool start(pair out, const pcow_json_column *column, const char *format, size_t children) {
    pcow_arena *arena = column->arena;
    *out.schema = pcow_new_field(arena, column->name, format, children);
    *out.array = PCOW_NEW(arena, struct ArrowArray, 1);
    if (!*out.schema || !*out.array)
        return false;
    **out.array = (struct ArrowArray){.length = (int64_t)column->states.size,
                                      .n_children = (int64_t)children,
                                      .buffers = PCOW_NEW(arena, const void *, MOST_BUFFERS),
                                      .children = PCOW_NEW(arena, struct ArrowArray *, children),
                                      .release = release_nothing};
    return !arena->failed;
}

static void give(pair out, const void *buffer) {
    (*out.array)->buffers[(*out.array)->n_buffers++] = buffer;
}

static void give_validity(pair out, const pcow_json_column *column) {
    uint8_t *bits = PCOW_NEW(column->arena, uint8_t, column->states.size / 8 + 1);
    for (size_t i = 0; bits && i < column->states.size; i++) {
        const bool is_given = column->states.data[i] == PCOW_CELL_GIVEN;
        bits[i / 8] |= (uint8_t)(is_given << i % 8);
        (*out.array)->null_count += !is_given;
    }
    give(out, bits);
}

/* Arrow has no large map. */
static pcow_status give_short_offsets(pair out, const pcow_json_column *column, pcow_error *error) {
    const size_t count = PCOW_ITEM_COUNT(int64_t, column->offsets);
    const int64_t *wide = PCOW_ITEMS(int64_t, column->offsets);
    if (count > 0 && wide[count - 1] > INT32_MAX)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "the batch has over 2 billion entries: split it");
    int32_t *offsets = PCOW_NEW(column->arena, int32_t, count + 1);
    for (size_t i = 0; offsets && i < count; i++)
        offsets[i] = (int32_t)wide[i];
    give(out, offsets);
    return PCOW_OK;
}

static pcow_status export_column(const pcow_json_column *column, pair out, pcow_error *error);

static pcow_status export_values(const pcow_json_column *column, pair out, pcow_error *error) {
    static const char *const FORMATS[] = {[PCOW_FORM_UNKNOWN] = "U",
                                          [PCOW_FORM_LEAF] = "U",
                                          [PCOW_FORM_STRUCT] = "+s",
                                          [PCOW_FORM_LIST] = "+L",
                                          [PCOW_FORM_MAP] = "+m"};
    const size_t width = pcow_json_column_width(column);
    PCOW_TRY_MEMORY(start(out, column, column->is_binary ? "Z" : FORMATS[column->form], width),
                    error);
    give_validity(out, column);
    if (column->form == PCOW_FORM_MAP)
        PCOW_TRY(give_short_offsets(out, column, error));
    else if (column->form != PCOW_FORM_STRUCT)
        give(out, column->offsets.data);
    if (column->form <= PCOW_FORM_LEAF) {
        give(out, column->text.data);
        (*out.schema)->metadata =
            pcow_new_field_metadata(column->arena, PCOW_UNTYPED_KEY,
                                    pcow_bytes_of_text(column->meaning ? column->meaning : ""));
    }
    for (size_t i = 0; i < width; i++)
        PCOW_TRY(export_column(pcow_json_column_child(column, i), child_of(out, i), error));
    return pcow_arena_status(column->arena, error);
}

static pcow_status export_column(const pcow_json_column *column, pair out, pcow_error *error) {
    const size_t length = column->states.size;
    if (length == 0 || !memchr(column->states.data, PCOW_CELL_UNCHANGED, length))
        return export_values(column, out, error);
    uint8_t *choices = PCOW_NEW(column->arena, uint8_t, length);
    PCOW_TRY_MEMORY(choices && start(out, column, "+us:0,1", 2) &&
                        start(child_of(out, 1), column, "n", 0),
                    error);
    (*out.schema)->children[1]->name = "unchanged";
    for (size_t i = 0; i < length; i++)
        choices[i] = column->states.data[i] == PCOW_CELL_UNCHANGED;
    give(out, choices);
    return export_values(column, child_of(out, 0), error);
}

pcow_status pcow_json_column_export(const pcow_json_column *column, struct ArrowSchema **schema,
                                    struct ArrowArray **array, pcow_error *error) {
    return export_values(column, (pair){schema, array}, error);
}

void pcow_json_column_free(pcow_json_column *column) {
    if (!column)
        return;
    PCOW_EACH (pcow_json_column *, child, column->children)
        pcow_json_column_free(*child);
    pcow_buffer_free(&column->children);
    pcow_buffer_free(&column->states);
    pcow_buffer_free(&column->offsets);
    pcow_buffer_free(&column->text);
}

/* Takes values from a file's leaves to the table's, and from a batch's to the file's. */
#include <stdlib.h>

#include "arrow/shape.h"
#include "dataset/table/mapping.h"
#include "surgery/rewrite/changes.h"

/* Decodes what follows PCOW_NULL_PARTITION in the text of a value that has no plain one. */
static pcow_bytes decode(const char *digits, pcow_buffer *bytes) {
    for (; digits[0] && digits[1]; digits += 2)
        pcow_buffer_append_u8(bytes, (uint8_t)strtol((char[]){digits[0], digits[1], 0}, NULL, 16));
    return bytes->size ? pcow_buffer_bytes(bytes) : (pcow_bytes){0};
}

pcow_bytes pcow_mapping_constant(const pcow_data_file *listed, const pcow_node *leaf,
                                 pcow_buffer *scratch) {
    const pcow_listing *table = listed->table;
    for (size_t i = 0; listed->partition && i < table->field_count; i++) {
        const char *text = listed->partition[i];
        if (!text || !table->fields[i].is_identity || table->fields[i].source != leaf)
            continue;
        const bool is_plain = table->format ? !pcow_starts_with(text, PCOW_NULL_PARTITION)
                                            : strcmp(text, PCOW_NULL_PARTITION) != 0;
        return is_plain ? pcow_bytes_of_text(text)
                        : decode(text + strlen(PCOW_NULL_PARTITION), scratch);
    }
    return table->mapping->fields[leaf->first_element].initial_default;
}

pcow_status pcow_mapping_conversion(const pcow_data_file *listed, const pcow_file *file,
                                    const pcow_leaf *leaf, const pcow_leaf *to,
                                    pcow_values *constant, pcow_conversion *conversion,
                                    pcow_error *error) {
    const pcow_leaf *own = file->footer.schema.leaves;
    size_t shared = SIZE_MAX, from = leaf->node->first_leaf;
    pcow_bytes text = {0};
    PCOW_AUTO(pcow_buffer) scratch = {0};
    if (file->counterparts) {
        pcow_shape at = pcow_shape_of(pcow_top_of(leaf->node));
        for (shared = 0;; at = pcow_shape_toward(&at, leaf)) {
            const pcow_node *held = file->counterparts[at.node->first_element];
            if (!held || held->leaf_count == 0) {
                text = pcow_mapping_constant(listed, leaf->node, &scratch);
                break;
            }
            from = held->first_leaf;
            if (held->type.logical == PCOW_LOGICAL_NULL)
                break;
            shared++;
            if (at.node->is_leaf)
                break;
        }
    }
    PCOW_TRY(pcow_buffer_status(&scratch, error));
    pcow_values_reset(constant, to->type.width);
    if (text.data)
        PCOW_TRY(
            pcow_in_column(pcow_convert_text(text, &to->type, constant, error), error, leaf->path));
    *conversion = pcow_conversion_of(shared ? &own[from] : NULL, to, shared,
                                     text.data ? pcow_values_get(constant, 0) : text);
    return PCOW_OK;
}

/* The rows of a batch that go to one file. */
typedef struct selection {
    const pcow_batch *batch;
    const size_t *rows;
    size_t count;
} selection;

/* A conformed file's levels differ only by what it has optional and the table always has. */
static pcow_status convert_cells(const selection *s, const pcow_cells *from,
                                 const pcow_conversion *conversion, pcow_cells *to,
                                 pcow_error *error) {
    const pcow_node *around = (to->lacking ? to->lacking : conversion->to->node)->parent;
    pcow_records_spill(&to->records, pcow_records_spill_of(&from->records));
    if (from->unchanged)
        PCOW_TRY(pcow_cells_allow_unchanged(to, s->count, error));
    PCOW_AUTO(pcow_records) gathered = {0};
    pcow_records_spill(&gathered, pcow_records_spill_of(&from->records));
    pcow_records_reset(&gathered, conversion->from, false);
    for (size_t i = 0; i < s->count; i++) {
        const size_t row = s->rows[i];
        const uint8_t stays = from->unchanged ? from->unchanged[row] : 0;
        if (stays)
            to->unchanged[i] = stays > 1 ? (uint8_t)(1 + conversion->levels[stays - 1]) : 1;
        if (from->kind == PCOW_CELLS_GIVEN) {
            pcow_records_append(&gathered, &from->records, pcow_records_row(&from->records, row),
                                NULL);
            continue;
        }
        const uint8_t level = conversion->levels[pcow_records_definition(&from->records, row)];
        pcow_records_add_slot(&to->records, 0, PCOW_MIN(level, around->definition_level));
    }
    PCOW_TRY(pcow_records_status(&gathered, error));
    PCOW_TRY(pcow_convert(conversion, &gathered, 0, &to->records, error));
    return pcow_records_map_rows(&to->records, error);
}

/* The conversion of a batch's leaf to the file's, whose `to` is NULL if the file has none. */
static pcow_conversion way_in(const pcow_file *file, const pcow_leaf *leaf) {
    const pcow_node *own = file->counterparts[leaf->node->first_element];
    if (!own)
        return (pcow_conversion){0};
    return pcow_conversion_of(leaf, &file->footer.schema.leaves[own->first_leaf], SIZE_MAX,
                              (pcow_bytes){0});
}

/* Gives a batch that borrows all the cells, or NULL if some do not suit the file as they are. */
static const pcow_batch *borrow(pcow_edit *edit, const pcow_batch *batch, bool takes_defaults) {
    const pcow_schema *schema = &edit->file->footer.schema;
    pcow_batch *made = PCOW_NEW(&edit->arena, pcow_batch, 1);
    pcow_cells *leaves = PCOW_NEW(&edit->arena, pcow_cells, schema->leaf_count);
    if (!made || !leaves)
        return NULL;
    for (size_t i = 0; i < batch->schema->leaf_count; i++) {
        const pcow_conversion way = way_in(edit->file, &batch->schema->leaves[i]);
        if (!way.to)
            continue;
        const bool has_default = takes_defaults && way.from->node->fill;
        if ((batch->leaves[i].kind != PCOW_CELLS_ABSENT || has_default) &&
            !(way.keeps_levels && pcow_types_agree(&way.from->type, &way.to->type)))
            return NULL;
        leaves[way.to->node->first_leaf] = batch->leaves[i];
    }
    *made = (pcow_batch){schema, batch->rows, leaves};
    return made;
}

static pcow_status convert_batch(pcow_edit *edit, const selection *s, const pcow_batch **result,
                                 pcow_error *error) {
    const pcow_schema *schema = &edit->file->footer.schema;
    uint32_t *origins = PCOW_NEW(&edit->arena, uint32_t, s->count);
    pcow_batch *made;
    PCOW_TRY(pcow_edit_new_batch(edit, &made, error));
    *made = (pcow_batch){schema, s->count, calloc(schema->leaf_count + 1, sizeof(pcow_cells))};
    PCOW_TRY_MEMORY(made->leaves && origins, error);
    *result = made;
    for (size_t i = 0; i < s->count; i++)
        origins[i] = (uint32_t)pcow_cells_origin(s->batch->leaves, s->rows[i]);
    for (size_t i = 0; i < s->batch->schema->leaf_count; i++) {
        const pcow_cells *from = &s->batch->leaves[i];
        const pcow_conversion way = way_in(edit->file, &s->batch->schema->leaves[i]);
        if (!way.to || from->kind == PCOW_CELLS_ABSENT)
            continue;
        pcow_cells *to = &made->leaves[way.to->node->first_leaf];
        *to = (pcow_cells){.kind = from->kind, .origins = origins};
        if (from->kind == PCOW_CELLS_BESIDE)
            to->lacking = edit->file->counterparts[from->lacking->first_element];
        pcow_records_reset(&to->records, way.to, false);
        PCOW_TRY(pcow_in_column(convert_cells(s, from, &way, to, error), error, way.to->path));
    }
    return PCOW_OK;
}

pcow_status pcow_mapping_add_update(pcow_edit *edit, pcow_update update, pcow_error *error) {
    selection s = {update.batch, .count = update.count};
    if (!edit->file->counterparts || (update.batch = borrow(edit, s.batch, false)))
        return pcow_edit_add_update(edit, update, error);
    size_t *rows = PCOW_NEW(&edit->arena, size_t, s.count);
    pcow_match *matches = PCOW_NEW(&edit->arena, pcow_match, s.count);
    PCOW_TRY(pcow_arena_status(&edit->arena, error));
    for (size_t i = 0; i < s.count; i++) {
        rows[i] = update.matches[i].batch_row;
        matches[i] = (pcow_match){update.matches[i].row, i};
    }
    s.rows = rows;
    update.matches = matches;
    PCOW_TRY(convert_batch(edit, &s, &update.batch, error));
    return pcow_edit_add_update(edit, update, error);
}

/* The table's defaults are filled in first, as they have the table's types. */
static pcow_status convert_appended(const pcow_edit *edit, pcow_append append,
                                    const pcow_conversion *way, pcow_records *to,
                                    pcow_error *error) {
    const pcow_cells *from = &append.batch->leaves[way->from->node->first_leaf];
    PCOW_AUTO(pcow_records) whole = {0};
    pcow_records_reset(&whole, way->from, false);
    pcow_records_spill(&whole, edit->arena.spill);
    pcow_records_spill(to, edit->arena.spill);
    for (size_t i = 0; i < append.count; i++) {
        const size_t row = append.batch_rows ? append.batch_rows[i] : i;
        const pcow_cell cell = pcow_appended_cell(from, way->from->node, row);
        if (cell.records) {
            pcow_records_append(&whole, cell.records, cell.span, NULL);
            continue;
        }
        PCOW_TRY(pcow_in_batch_row(
            pcow_cell_check(&cell, edit, way->from, way->to->node->first_leaf, error), error,
            pcow_cells_origin(from, row)));
        pcow_records_add_slot(&whole, 0, cell.level);
    }
    PCOW_TRY(pcow_records_status(&whole, error));
    pcow_records_reset(to, way->to, false);
    PCOW_TRY(pcow_convert(way, &whole, 0, to, error));
    return pcow_records_map_rows(to, error);
}

pcow_status pcow_mapping_add_append(pcow_edit *edit, pcow_append append, pcow_error *error) {
    if (!edit->file->counterparts)
        return pcow_edit_add_append(edit, append, error);
    const pcow_batch *suited = borrow(edit, append.batch, true);
    if (suited)
        return pcow_edit_add_append(edit, (pcow_append){suited, append.batch_rows, append.count},
                                    error);
    const pcow_schema *schema = &edit->file->footer.schema, *given = append.batch->schema;
    pcow_batch *made;
    PCOW_TRY(pcow_edit_new_batch(edit, &made, error));
    *made = (pcow_batch){schema, append.count, calloc(schema->leaf_count + 1, sizeof(pcow_cells))};
    PCOW_TRY_MEMORY(made->leaves, error);
    for (size_t i = 0; i < given->leaf_count; i++) {
        const pcow_conversion way = way_in(edit->file, &given->leaves[i]);
        if (!way.to)
            continue;
        pcow_cells *to = &made->leaves[way.to->node->first_leaf];
        to->kind = PCOW_CELLS_GIVEN;
        PCOW_TRY(pcow_in_column(convert_appended(edit, append, &way, &to->records, error), error,
                                way.to->path));
    }
    return pcow_edit_add_append(edit, (pcow_append){made, NULL, append.count}, error);
}

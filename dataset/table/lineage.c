#include "dataset/table/lineage.h"

#include <stdlib.h>

#include "format/fields.h"
#include "format/statistics.h"
#include "surgery/columns/plan.h"
#include "surgery/leaf_reader.h"

static bool has_lineage(const pcow_data_file *listed) {
    return listed->table && listed->table->mapping->lineage[PCOW_ROW_ID].name;
}

/* Whether the file has the column, and as one that takes nulls. Any other is encoded anew. */
static bool is_patched(const pcow_file *file, pcow_lineage_column column) {
    return file->lineage[column] && file->lineage[column]->repetition == PCOW_OPTIONAL;
}

static int64_t inherited_by(const pcow_data_file *listed, pcow_lineage_column column, int64_t row) {
    const int64_t first = listed->inherited[column];
    return column == PCOW_ROW_ID && first >= 0 ? first + row : first;
}

static pcow_status check_room(const pcow_data_file *listed, const pcow_file *file,
                              pcow_error *error) {
    return listed->inherited[PCOW_ROW_ID] > INT64_MAX - file->footer.rows
               ? PCOW_FAIL(error, PCOW_CORRUPT, "its first row id leaves no room for its rows")
               : PCOW_OK;
}

/* Lays what a file stores over what its rows inherit. The context points to the next of those. */
static pcow_status lay_over(void *context, const pcow_records *some, pcow_error *error) {
    int64_t **next = context, *items = *next, signs = 0;
    const uint8_t *value = pcow_values_bytes(&some->values).data;
    for (size_t i = 0; i < some->rows; i++) {
        if (pcow_records_definition(some, i) == some->leaf->max_definition) {
            signs |= items[i] = (int64_t)pcow_load_u64(value);
            value += sizeof *items;
        }
    }
    *next += some->rows;
    return signs < 0 ? PCOW_FAIL(error, PCOW_CORRUPT, "a row's id or version is negative")
                     : PCOW_OK;
}

pcow_status pcow_lineage_read(const pcow_data_file *listed, const pcow_file *file,
                              pcow_lineage_column column, const int64_t *rows, size_t count,
                              pcow_buffer *values, pcow_error *error) {
    if (!has_lineage(listed))
        return PCOW_OK;
    PCOW_TRY(check_room(listed, file, error));
    int64_t *next = (void *)pcow_buffer_extend(values, pcow_size_multiply(count, sizeof *next));
    PCOW_TRY_MEMORY(next, error);
    for (size_t i = 0; i < count; i++)
        next[i] = inherited_by(listed, column, rows ? rows[i] : (int64_t)i);
    const pcow_node *own = file->lineage[column];
    if (!own)
        return PCOW_OK;
    return pcow_in_column(
        pcow_leaf_scan(file, own->first_leaf, rows, count, lay_over, (void *)&next, error), error,
        own->path);
}

static bool has_row(const uint8_t *bitmap, size_t row) {
    return bitmap && bitmap[row / 8] >> row % 8 & 1;
}

/* The cells take the buffer over. */
static pcow_status make_cells(pcow_buffer *values, const pcow_leaf *leaf, pcow_cells *cells,
                              pcow_error *error) {
    pcow_records *records = &cells->records;
    const size_t rows = PCOW_ITEM_COUNT(int64_t, *values);
    cells->kind = PCOW_CELLS_GIVEN;
    pcow_records_reset(records, leaf, false);
    uint8_t *levels = pcow_buffer_extend(&records->definition, rows);
    PCOW_TRY(pcow_records_status(records, error));
    int64_t *items = PCOW_ITEMS(int64_t, *values);
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        const bool is_known = items[row] >= 0;
        levels[row] = is_known;
        items[count] = items[row];
        count += is_known;
    }
    values->size = count * sizeof *items;
    records->rows = records->slots = rows;
    records->values.count = count;
    records->values.storage = *values;
    *values = (pcow_buffer){0};
    return pcow_records_map_rows(records, error);
}

static pcow_status open_fresh(pcow_column_plan *plan, const pcow_mapping *mapping,
                              pcow_error *error) {
    pcow_arena *arena = &plan->arena;
    pcow_thrift described = pcow_thrift_new_struct();
    pcow_thrift *root =
        pcow_thrift_set_structs(arena, &described, FILE_SCHEMA, 1 + PCOW_LINEAGE_COLUMNS);
    PCOW_TRY_MEMORY(root, error);
    pcow_thrift_set_binary(arena, root, ELEMENT_NAME, pcow_bytes_of_text("schema"));
    pcow_thrift_set_i32(arena, root, ELEMENT_NUM_CHILDREN, PCOW_LINEAGE_COLUMNS);
    for (size_t i = 0; i < PCOW_LINEAGE_COLUMNS; i++) {
        const pcow_hidden_field *field = &mapping->lineage[i];
        pcow_thrift *element = root + 1 + i;
        pcow_thrift_set_i32(arena, element, ELEMENT_TYPE, PCOW_INT64);
        pcow_thrift_set_i32(arena, element, ELEMENT_REPETITION, PCOW_OPTIONAL);
        pcow_thrift_set_binary(arena, element, ELEMENT_NAME, pcow_bytes_of_text(field->name));
        if (field->id)
            pcow_thrift_set_i32(arena, element, ELEMENT_FIELD_ID, field->id);
    }
    PCOW_TRY(pcow_plan_open_fresh(plan, &described, NULL, error));
    const pcow_schema *schema = &plan->fresh->footer.schema;
    for (size_t i = 0; i < PCOW_LINEAGE_COLUMNS; i++)
        ((pcow_node *)schema->leaves[i].node)->is_lineage = true;
    plan->values = (pcow_batch){schema, (size_t)plan->old->rows,
                                calloc(PCOW_LINEAGE_COLUMNS, sizeof(pcow_cells))};
    PCOW_TRY_MEMORY(plan->values.leaves, error);
    return PCOW_OK;
}

/* The rows in `cleared`, which may be NULL, become null. */
static pcow_status plan_column(pcow_column_plan *plan, const pcow_data_file *listed,
                               pcow_lineage_column column, const uint8_t *cleared,
                               pcow_error *error) {
    const pcow_file *file = plan->edit->file;
    const pcow_mapping *mapping = listed->table->mapping;
    pcow_planned_column *planned = &plan->columns[plan->count++];
    *planned = (pcow_planned_column){.name = mapping->lineage[column].name};
    if (is_patched(file, column)) {
        planned->old =
            &plan->old->schema.root->children[pcow_column_position(file->lineage[column])];
        return PCOW_OK;
    }
    const size_t rows = (size_t)file->footer.rows;
    PCOW_AUTO(pcow_buffer) values = {0};
    PCOW_TRY(pcow_lineage_read(listed, file, column, NULL, rows, &values, error));
    for (size_t row = 0; cleared && row < PCOW_ITEM_COUNT(int64_t, values); row++)
        if (has_row(cleared, row))
            PCOW_ITEMS(int64_t, values)[row] = -1;
    if (!plan->fresh)
        PCOW_TRY(open_fresh(plan, mapping, error));
    const pcow_leaf *leaf = &plan->fresh->footer.schema.leaves[column];
    planned->fresh = leaf->node;
    return make_cells(&values, leaf, &plan->values.leaves[column], error);
}

/* `stored` becomes the file's footer, with the names that it has in its Thrift. */
static pcow_status make_plan(pcow_column_plan *plan, pcow_footer *stored,
                             const pcow_data_file *listed, pcow_edit *edit, const uint8_t *updated,
                             pcow_error *error) {
    PCOW_TRY(pcow_plan_begin(plan, edit, PCOW_LINEAGE_COLUMNS, error));
    *stored = edit->file->footer;
    PCOW_TRY(pcow_schema_read(&stored->thrift, &plan->arena, &stored->schema, error));
    plan->old = stored;
    plan->count = 0;
    for (size_t i = 0; i < stored->schema.root->child_count; i++) {
        const pcow_node *node = &stored->schema.root->children[i];
        if (!edit->file->footer.schema.root->children[i].is_lineage)
            plan->columns[plan->count++] = (pcow_planned_column){.old = node, .name = node->name};
    }
    PCOW_TRY(plan_column(plan, listed, PCOW_ROW_ID, NULL, error));
    return plan_column(plan, listed, PCOW_ROW_VERSION, updated, error);
}

static pcow_status add_columns(const pcow_data_file *listed, pcow_edit *edit,
                               const uint8_t *updated, pcow_error *error) {
    const bool must_rewrite = edit->must_rewrite;
    pcow_column_plan plan;
    pcow_footer stored;
    PCOW_TRY(pcow_plan_end(&plan, make_plan(&plan, &stored, listed, edit, updated, error), error));
    edit->must_rewrite = must_rewrite;
    return pcow_mapping_label_view(listed->table->mapping, edit, error);
}

/* Gives a batch of the edit's own, which sets one of the columns. It uses up `values`. */
static pcow_status make_batch(pcow_edit *edit, pcow_lineage_column column, pcow_buffer *values,
                              pcow_batch **batch, pcow_error *error) {
    const pcow_schema *schema = &edit->file->footer.schema;
    const size_t leaf = edit->file->lineage[column]->first_leaf;
    PCOW_TRY(pcow_buffer_status(values, error));
    PCOW_TRY(pcow_edit_new_batch(edit, batch, error));
    **batch = (pcow_batch){schema, PCOW_ITEM_COUNT(int64_t, *values),
                           calloc(schema->leaf_count, sizeof(pcow_cells))};
    PCOW_TRY_MEMORY((*batch)->leaves, error);
    return make_cells(values, &schema->leaves[leaf], &(*batch)->leaves[leaf], error);
}

/* The rows in which a column is null. */
typedef struct gaps {
    uint8_t *bitmap;
    size_t next_row;
} gaps;

static pcow_status mark_gaps(void *context, const pcow_records *some, pcow_error *error) {
    gaps *found = context;
    for (size_t i = 0; some->values.count < some->rows && i < some->rows; i++) {
        const size_t row = found->next_row + i;
        found->bitmap[row / 8] |= (uint8_t)(!some->definition.data[i] << row % 8);
    }
    found->next_row += some->rows;
    return pcow_records_status(some, error);
}

static bool may_have_gaps(const pcow_footer *footer, size_t leaf) {
    for (size_t i = 0; i < footer->group_count; i++) {
        const pcow_thrift *stated =
            pcow_thrift_struct(footer->groups[i].chunks[leaf].meta, META_STATISTICS);
        if (pcow_statistics_read(&footer->schema.leaves[leaf], stated).nulls != 0)
            return true;
    }
    return false;
}

/* Adds an update that fills the column's gaps, and makes null the rows in `cleared`, or NULL. */
static pcow_status patch_column(const pcow_data_file *listed, pcow_edit *edit,
                                pcow_lineage_column column, const uint8_t *cleared,
                                pcow_error *error) {
    const pcow_file *file = edit->file;
    const size_t rows = (size_t)file->footer.rows, leaf = file->lineage[column]->first_leaf;
    gaps found = {.bitmap = PCOW_NEW(&edit->arena, uint8_t, rows / 8 + 1)};
    PCOW_TRY_MEMORY(found.bitmap, error);
    if (may_have_gaps(&file->footer, leaf))
        PCOW_TRY(pcow_in_column(pcow_leaf_scan(file, leaf, NULL, rows, mark_gaps, &found, error),
                                error, file->lineage[column]->path));
    size_t count = 0;
    for (size_t i = 0; i < (rows + 7) / 8; i++)
        count += pcow_count_bits(found.bitmap[i] |= cleared ? cleared[i] : 0);
    if (count == 0)
        return PCOW_OK;
    pcow_match *matches = PCOW_NEW(&edit->arena, pcow_match, count);
    PCOW_TRY_MEMORY(matches, error);
    PCOW_AUTO(pcow_buffer) values = {0};
    for (size_t row = 0, done = 0; done < count; row++) {
        if (!has_row(found.bitmap, row))
            continue;
        const int64_t value =
            has_row(cleared, row) ? -1 : inherited_by(listed, column, (int64_t)row);
        pcow_buffer_append(&values, &value, sizeof value);
        matches[done] = (pcow_match){(int64_t)row, done};
        done++;
    }
    pcow_batch *batch;
    PCOW_TRY(make_batch(edit, column, &values, &batch, error));
    edit->incidental_updates++;
    return pcow_edit_add_update(edit, (pcow_update){batch, matches, count}, error);
}

pcow_status pcow_lineage_store(const pcow_data_file *listed, pcow_edit *edit,
                               const uint8_t *updated, pcow_error *error) {
    if (!has_lineage(listed))
        return PCOW_OK;
    PCOW_TRY(check_room(listed, edit->file, error));
    PCOW_TRY(pcow_mapping_label_view(listed->table->mapping, edit, error));
    const bool patches_ids = is_patched(edit->file, PCOW_ROW_ID);
    const bool patches_versions = is_patched(edit->file, PCOW_ROW_VERSION);
    if (!patches_ids || !patches_versions)
        PCOW_TRY(add_columns(listed, edit, updated, error));
    if (patches_ids)
        PCOW_TRY(patch_column(listed, edit, PCOW_ROW_ID, NULL, error));
    return patches_versions ? patch_column(listed, edit, PCOW_ROW_VERSION, updated, error)
                            : PCOW_OK;
}

pcow_status pcow_lineage_give(pcow_edit *edit, pcow_lineage_column column, pcow_buffer *values,
                              pcow_error *error) {
    const pcow_node *own = edit->file->lineage[column];
    if (!own)
        return PCOW_OK;
    const pcow_schema *schema = &edit->file->footer.schema;
    pcow_batch *given, *joined = PCOW_NEW(&edit->arena, pcow_batch, 1);
    pcow_cells *leaves = PCOW_NEW(&edit->arena, pcow_cells, schema->leaf_count);
    PCOW_TRY_MEMORY(joined && leaves, error);
    PCOW_TRY(make_batch(edit, column, values, &given, error));
    pcow_append *last =
        PCOW_ITEMS(pcow_append, edit->appends) + PCOW_ITEM_COUNT(pcow_append, edit->appends) - 1;
    memcpy(leaves, last->batch->leaves, schema->leaf_count * sizeof *leaves);
    leaves[own->first_leaf] = given->leaves[own->first_leaf];
    *joined = (pcow_batch){schema, last->batch->rows, leaves};
    last->batch = joined;
    return PCOW_OK;
}

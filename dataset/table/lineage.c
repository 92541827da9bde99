#include "dataset/table/lineage.h"

#include <stdlib.h>

#include "format/fields.h"
#include "surgery/columns/plan.h"
#include "surgery/leaf_reader.h"

static bool has_lineage(const pcow_data_file *listed) {
    return listed->table && listed->table->mapping->lineage[PCOW_ROW_ID].name;
}

/* Lays what a file stores over what its rows inherit. */
typedef struct overlay {
    int64_t *next;
    size_t stored; /* how many rows so far have a value of their own */
} overlay;

static pcow_status lay_over(void *context, const pcow_records *some, pcow_error *error) {
    overlay *o = context;
    const uint8_t *value = pcow_values_bytes(&some->values).data;
    int64_t *next = o->next, signs = 0;
    for (size_t i = 0; i < some->rows; i++) {
        if (pcow_records_definition(some, i) == some->leaf->max_definition) {
            signs |= next[i] = (int64_t)pcow_load_u64(value);
            value += sizeof *next;
        }
    }
    o->next += some->rows;
    o->stored += some->values.count;
    return signs < 0 ? PCOW_FAIL(error, PCOW_CORRUPT, "a row's id or version is negative")
                     : PCOW_OK;
}

/* Sets `stored` to how many of the values the file holds. */
static pcow_status read_values(const pcow_data_file *listed, const pcow_file *file,
                               pcow_lineage_column column, const int64_t *rows, size_t count,
                               pcow_buffer *values, size_t *stored, pcow_error *error) {
    const int64_t first = listed->inherited[column];
    const bool counts = column == PCOW_ROW_ID && first >= 0;
    if (counts && file->footer.rows > INT64_MAX - first)
        return PCOW_FAIL(error, PCOW_CORRUPT, "its first row id leaves no room for its rows");
    overlay o = {.next =
                     (void *)pcow_buffer_extend(values, pcow_size_multiply(count, sizeof first))};
    PCOW_TRY(pcow_buffer_status(values, error));
    for (size_t i = 0; i < count; i++)
        o.next[i] = !counts ? first : first + (rows ? rows[i] : (int64_t)i);
    const pcow_node *own = file->lineage[column];
    if (own)
        PCOW_TRY(
            pcow_in_column(pcow_leaf_scan(file, own->first_leaf, rows, count, lay_over, &o, error),
                           error, own->path));
    *stored = o.stored;
    return PCOW_OK;
}

pcow_status pcow_lineage_read(const pcow_data_file *listed, const pcow_file *file,
                              pcow_lineage_column column, const int64_t *rows, size_t count,
                              pcow_buffer *values, pcow_error *error) {
    size_t stored;
    return has_lineage(listed)
               ? read_values(listed, file, column, rows, count, values, &stored, error)
               : PCOW_OK;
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

static void clear_rows(pcow_buffer *values, const uint8_t *rows) {
    int64_t *items = PCOW_ITEMS(int64_t, *values);
    for (size_t row = 0, count = PCOW_ITEM_COUNT(int64_t, *values); row < count; row++)
        items[row] |= -(int64_t)(rows[row / 8] >> row % 8 & 1);
}

/* The rows in `cleared`, which may be NULL, become null. */
static pcow_status plan_column(pcow_column_plan *plan, const pcow_data_file *listed,
                               pcow_lineage_column column, const uint8_t *cleared,
                               pcow_error *error) {
    const pcow_file *file = plan->edit->file;
    const pcow_mapping *mapping = listed->table->mapping;
    const pcow_node *own = file->lineage[column];
    const size_t rows = (size_t)file->footer.rows;
    PCOW_AUTO(pcow_buffer) values = {0};
    size_t stored = 0;
    PCOW_TRY(read_values(listed, file, column, NULL, rows, &values, &stored, error));
    pcow_planned_column *planned = &plan->columns[plan->count++];
    *planned = (pcow_planned_column){.name = mapping->lineage[column].name};
    if (own && own->repetition == PCOW_OPTIONAL && stored == rows && !cleared) {
        planned->old = &plan->old->schema.root->children[pcow_column_position(own)];
        return PCOW_OK;
    }
    if (cleared)
        clear_rows(&values, cleared);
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

pcow_status pcow_lineage_store(const pcow_data_file *listed, pcow_edit *edit,
                               const uint8_t *updated, pcow_error *error) {
    if (!has_lineage(listed))
        return PCOW_OK;
    const bool must_rewrite = edit->must_rewrite;
    pcow_column_plan plan;
    pcow_footer stored;
    PCOW_TRY(pcow_plan_end(&plan, make_plan(&plan, &stored, listed, edit, updated, error), error));
    edit->must_rewrite = must_rewrite;
    return pcow_mapping_label_view(listed->table->mapping, edit, error);
}

pcow_status pcow_lineage_give(pcow_edit *edit, pcow_lineage_column column, pcow_buffer *values,
                              pcow_error *error) {
    const pcow_node *own = edit->file->lineage[column];
    if (!own)
        return PCOW_OK;
    const pcow_schema *schema = &edit->file->footer.schema;
    pcow_batch *owner, *joined = PCOW_NEW(&edit->arena, pcow_batch, 1);
    pcow_cells *leaves = PCOW_NEW(&edit->arena, pcow_cells, schema->leaf_count);
    PCOW_TRY(pcow_edit_new_batch(edit, &owner, error));
    *owner = (pcow_batch){schema, 0, calloc(schema->leaf_count, sizeof(pcow_cells))};
    PCOW_TRY_MEMORY(joined && leaves && owner->leaves && !values->failed, error);
    const size_t leaf = own->first_leaf;
    PCOW_TRY(make_cells(values, &schema->leaves[leaf], &owner->leaves[leaf], error));

    pcow_append *last =
        PCOW_ITEMS(pcow_append, edit->appends) + PCOW_ITEM_COUNT(pcow_append, edit->appends) - 1;
    memcpy(leaves, last->batch->leaves, schema->leaf_count * sizeof *leaves);
    leaves[leaf] = owner->leaves[leaf];
    *joined = (pcow_batch){schema, last->batch->rows, leaves};
    last->batch = joined;
    return PCOW_OK;
}

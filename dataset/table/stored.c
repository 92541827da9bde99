#include "dataset/table/stored.h"

#include <stdlib.h>

#include "arrow/shape.h"
#include "dataset/table/completion.h"
#include "dataset/table/lineage.h"
#include "surgery/leaf_reader.h"

typedef struct reading {
    pcow_stored_rows *stored;
    const pcow_file *file;
    size_t first_leaf;
    const int64_t *rows;
    size_t count;
    bool is_move;
    pcow_spill *spill;
} reading;

static pcow_status read_leaf(void *context, size_t index, pcow_error *error) {
    const reading *r = context;
    const pcow_data_file *listed = r->stored->file;
    const size_t number = r->first_leaf + index;
    const pcow_leaf *leaf = &listed->layout->schema->leaves[number];
    PCOW_AUTO(pcow_values) constant = {0};
    pcow_conversion way;
    PCOW_TRY(pcow_mapping_conversion(listed, r->file, leaf, leaf, &constant, &way, error));
    pcow_records_spill(&r->stored->leaves[number], r->spill);
    return pcow_leaf_read(r->file, &way, r->rows, r->count, r->is_move, &r->stored->leaves[number],
                          error);
}

pcow_status pcow_stored_rows_read(pcow_stored_rows *stored, const pcow_call *call,
                                  const pcow_data_file *file, const pcow_node *node,
                                  const int64_t *rows, size_t count, pcow_error *error) {
    const size_t leaf_count = file->layout->schema->leaf_count;
    *stored = (pcow_stored_rows){file, .leaves = calloc(leaf_count + 1, sizeof(pcow_records))};
    PCOW_TRY_MEMORY(stored->leaves, error);
    pcow_file *opened;
    PCOW_TRY(pcow_data_file_open(file, &opened, error));
    pcow_edit *edit = NULL;
    pcow_status status = pcow_is_incomplete(file) ? pcow_edit_new(opened, &edit, error) : PCOW_OK;
    if (edit)
        status = pcow_complete_edit(call, file, edit, error);
    reading r = {stored, edit ? edit->file : opened, node->first_leaf,          rows,
                 count,  .is_move = !node->parent,   .spill = call->arena.spill};
    if (status == PCOW_OK)
        status = pcow_pool_for(call->pool, node->leaf_count, read_leaf, &r, error);
    if (status == PCOW_OK && r.is_move)
        status = pcow_lineage_read(file, opened, PCOW_ROW_ID, rows, count, &stored->ids, error);
    if (status == PCOW_OK && r.is_move)
        status = pcow_lineage_read(file, opened, PCOW_ROW_VERSION, rows, count, &stored->versions,
                                   error);
    pcow_edit_free(edit);
    pcow_file_close(opened);
    return pcow_in_file(status, error, file->path);
}

static const pcow_node *find_column(const pcow_stored_rows *stored, const pcow_leaf *leaf) {
    const pcow_node *own =
        pcow_schema_lookup(stored->file->layout->schema, pcow_top_of(leaf->node)->name);
    return own && !own->parent->parent ? own : NULL;
}

bool pcow_stored_rows_have(const pcow_stored_rows *stored, const pcow_schema *schema, size_t leaf) {
    return stored->file->layout->schema == schema
               ? stored->leaves[leaf].leaf != NULL
               : find_column(stored, &schema->leaves[leaf]) != NULL;
}

/* Takes `own` down the way to another schema's leaf, and counts the shapes that both have. It gives
 * SIZE_MAX if that is all of them. */
static size_t follow(pcow_shape *own, const pcow_leaf *leaf) {
    pcow_shape theirs = pcow_shape_of(pcow_top_of(leaf->node));
    for (size_t shared = 0;; shared++) {
        if (own->kind == PCOW_SHAPE_PRIMITIVE)
            return pcow_holds_only_nulls(own->node) ? shared : SIZE_MAX;
        const pcow_shape next = pcow_shape_toward(&theirs, leaf);
        const size_t index = theirs.repeated ? 0 : (size_t)(next.node - theirs.node->children);
        if (index >= pcow_shape_child_count(own))
            return shared + 1;
        *own = pcow_shape_child(own, index);
        theirs = next;
    }
}

pcow_status pcow_stored_rows_find(const pcow_stored_rows *stored, const pcow_schema *schema,
                                  size_t leaf, pcow_records *nulls, const pcow_records **found,
                                  pcow_error *error) {
    const bool has_it = pcow_stored_rows_have(stored, schema, leaf);
    if (!has_it || stored->file->layout->schema == schema) {
        *found = has_it ? &stored->leaves[leaf] : NULL;
        return PCOW_OK;
    }
    const pcow_leaf *wanted = &schema->leaves[leaf];
    pcow_shape own = pcow_shape_of(find_column(stored, wanted));
    const size_t shared = follow(&own, wanted);
    const pcow_records *nearest = *found = &stored->leaves[own.node->first_leaf];
    if (shared == SIZE_MAX)
        return PCOW_OK;
    const pcow_conversion way = pcow_conversion_of(nearest->leaf, wanted, shared, (pcow_bytes){0});
    *found = nulls;
    pcow_records_reset(nulls, wanted, false);
    PCOW_TRY(pcow_convert(&way, way.from ? nearest : NULL, nearest->rows, nulls, error));
    return pcow_records_map_rows(nulls, error);
}

pcow_batch pcow_stored_rows_batch(const pcow_stored_rows *stored, size_t count, pcow_arena *arena) {
    const pcow_schema *schema = stored->file->layout->schema;
    pcow_cells *leaves = PCOW_NEW(arena, pcow_cells, schema->leaf_count);
    for (size_t i = 0; leaves && i < schema->leaf_count; i++)
        leaves[i] = (pcow_cells){.kind = PCOW_CELLS_GIVEN, .records = stored->leaves[i]};
    return (pcow_batch){schema, count, leaves};
}

void pcow_stored_rows_free(pcow_stored_rows *stored) {
    for (size_t i = 0; stored->leaves && i < stored->file->layout->schema->leaf_count; i++)
        pcow_records_free(&stored->leaves[i]);
    free(stored->leaves);
    pcow_buffer_free(&stored->ids);
    pcow_buffer_free(&stored->versions);
    *stored = (pcow_stored_rows){0};
}

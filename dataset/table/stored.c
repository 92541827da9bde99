#include "dataset/table/stored.h"

#include <stdlib.h>

#include "dataset/table/lineage.h"
#include "surgery/leaf_reader.h"

typedef struct reading {
    pcow_stored_rows *stored;
    const pcow_file *file;
    size_t first_leaf;
    const int64_t *rows;
    size_t count;
    bool is_move;
} reading;

static pcow_status read_leaf(void *context, size_t index, pcow_error *error) {
    const reading *r = context;
    const pcow_data_file *listed = r->stored->file;
    const size_t number = r->first_leaf + index;
    const pcow_leaf *leaf = &listed->layout->schema->leaves[number];
    PCOW_AUTO(pcow_values) constant = {0};
    pcow_conversion way;
    PCOW_TRY(pcow_mapping_conversion(listed, r->file, leaf, leaf, &constant, &way, error));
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
    reading r = {stored, opened, node->first_leaf, rows, count, .is_move = !node->parent};
    pcow_status status = pcow_pool_for(call->pool, node->leaf_count, read_leaf, &r, error);
    if (status == PCOW_OK && r.is_move)
        status = pcow_lineage_read(file, opened, PCOW_ROW_ID, rows, count, &stored->ids, error);
    if (status == PCOW_OK && r.is_move)
        status = pcow_lineage_read(file, opened, PCOW_ROW_VERSION, rows, count, &stored->versions,
                                   error);
    pcow_file_close(opened);
    return pcow_in_file(status, error, file->path);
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

#include "dataset/table/stored.h"

#include <stdlib.h>

#include "arrow/export.h"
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
    pcow_values constant = {0};
    pcow_conversion way;
    pcow_status status =
        pcow_mapping_conversion(listed, r->file, leaf, leaf, &constant, &way, error);
    if (status == PCOW_OK)
        status = pcow_leaf_read(r->file, &way, r->rows, r->count, r->is_move,
                                &r->stored->leaves[number], error);
    pcow_values_free(&constant);
    return status;
}

static pcow_status read_leaves(reading r, const pcow_call *call, const pcow_data_file *listed,
                               size_t count, pcow_error *error) {
    const size_t leaf_count = listed->layout->schema->leaf_count;
    *r.stored = (pcow_stored_rows){listed, calloc(leaf_count + 1, sizeof(pcow_records))};
    if (!r.stored->leaves)
        return PCOW_OUT_OF_MEMORY(error);
    return pcow_in_file(pcow_pool_for(call->pool, count, read_leaf, &r, error), error,
                        listed->path);
}

pcow_status pcow_stored_rows_read(pcow_stored_rows *stored, const pcow_call *call,
                                  const pcow_data_file *file, const pcow_node *node,
                                  const int64_t *rows, size_t count, pcow_error *error) {
    *stored = (pcow_stored_rows){0};
    pcow_file *opened;
    PCOW_TRY(pcow_data_file_open(file, &opened, error));
    const reading r = {stored, opened, node->first_leaf, rows, count, .is_move = !node->parent};
    const pcow_status status = read_leaves(r, call, file, node->leaf_count, error);
    pcow_file_close(opened);
    return status;
}

pcow_status pcow_stored_rows_export(const pcow_call *call, const pcow_data_file *listed,
                                    const pcow_file *file, const int64_t *rows, size_t count,
                                    struct ArrowArray *out, pcow_error *error) {
    const pcow_schema *schema = listed->layout->schema;
    pcow_arena arena = {0};
    const pcow_node **columns = PCOW_NEW(&arena, const pcow_node *, schema->root->child_count);
    const pcow_records **leaves = PCOW_NEW(&arena, const pcow_records *, schema->leaf_count);
    pcow_stored_rows stored = {0};
    pcow_status status = pcow_arena_status(&arena, error);
    if (status == PCOW_OK)
        status = read_leaves((reading){&stored, file, 0, rows, count, false}, call, listed,
                             schema->leaf_count, error);
    if (status == PCOW_OK) {
        for (size_t i = 0; i < schema->root->child_count; i++)
            columns[i] = &schema->root->children[i];
        for (size_t i = 0; i < schema->leaf_count; i++)
            leaves[i] = &stored.leaves[i];
        const pcow_export what = {columns, schema->root->child_count, NULL};
        status = pcow_export_rows(&what, leaves, count, call->pool, out, error);
    }
    pcow_stored_rows_free(&stored);
    pcow_arena_free(&arena);
    return pcow_in_file(status, error, listed->path);
}

void pcow_stored_rows_free(pcow_stored_rows *stored) {
    for (size_t i = 0; stored->leaves && i < stored->file->layout->schema->leaf_count; i++)
        pcow_records_free(&stored->leaves[i]);
    free(stored->leaves);
    *stored = (pcow_stored_rows){0};
}

#include "dataset/table/stored.h"

#include <stdlib.h>

#include "arrow/conventions.h"
#include "surgery/leaf_reader.h"

typedef struct reading {
    pcow_stored_rows *stored;
    pcow_file *file;
    size_t first_leaf;
    bool is_move;
    pcow_wanted *groups; /* those with a wanted row */
    size_t group_count;
    pcow_arena arena;
} reading;

static pcow_status split_by_group(reading *r, const int64_t *rows, size_t count,
                                  pcow_error *error) {
    const pcow_footer *footer = &r->file->footer;
    int64_t *in_group = PCOW_NEW(&r->arena, int64_t, count);
    r->groups = PCOW_NEW(&r->arena, pcow_wanted, footer->group_count);
    PCOW_TRY(pcow_arena_status(&r->arena, error));
    for (size_t index = 0, next = 0; index < footer->group_count; index++) {
        const pcow_row_group *group = &footer->groups[index];
        const size_t first = next;
        for (; next < count && rows[next] - group->first_row < group->rows; next++)
            in_group[next] = rows[next] - group->first_row;
        if (next > first)
            r->groups[r->group_count++] = (pcow_wanted){index, in_group + first, next - first};
    }
    return PCOW_OK;
}

static pcow_status read_groups(const reading *r, size_t leaf, pcow_leaf_reader *reader,
                               pcow_records *out, pcow_error *error) {
    for (size_t i = 0; i < r->group_count; i++) {
        PCOW_TRY(pcow_leaf_reader_start(reader, r->file, leaf, r->groups[i], error));
        PCOW_TRY(pcow_leaf_reader_fill(reader, r->groups[i].count, SIZE_MAX, error));
        pcow_records_append(out, &reader->ready, pcow_records_all(&reader->ready), NULL);
    }
    return pcow_records_map_rows(out, error);
}

static pcow_status read_leaf(void *context, size_t index, pcow_error *error) {
    const reading *r = context;
    const size_t leaf = r->first_leaf + index;
    pcow_records *out = &r->stored->leaves[leaf];
    pcow_records_reset(out, &r->stored->file->layout->schema->leaves[leaf], false);
    pcow_leaf_reader reader = {0};
    const pcow_status status = read_groups(r, leaf, &reader, out, error);
    pcow_leaf_reader_free(&reader);
    PCOW_TRY(status);
    return r->is_move ? pcow_calendar_check(&r->file->footer, leaf, &out->values, error) : PCOW_OK;
}

pcow_status pcow_stored_rows_read(pcow_stored_rows *stored, const pcow_call *call,
                                  const pcow_data_file *file, const pcow_node *node,
                                  const int64_t *rows, size_t count, pcow_error *error) {
    const size_t leaf_count = file->layout->schema->leaf_count;
    *stored = (pcow_stored_rows){file, calloc(leaf_count + 1, sizeof *stored->leaves)};
    if (!stored->leaves)
        return PCOW_OUT_OF_MEMORY(error);
    reading r = {.stored = stored, .first_leaf = node->first_leaf, .is_move = !node->parent};
    PCOW_TRY(pcow_data_file_open(file, &r.file, error));
    pcow_status status = split_by_group(&r, rows, count, error);
    if (status == PCOW_OK)
        status = pcow_pool_for(call->pool, node->leaf_count, read_leaf, &r, error);
    pcow_arena_free(&r.arena);
    pcow_file_close(r.file);
    return pcow_in_file(status, error, file->path);
}

void pcow_stored_rows_free(pcow_stored_rows *stored) {
    for (size_t i = 0; stored->leaves && i < stored->file->layout->schema->leaf_count; i++)
        pcow_records_free(&stored->leaves[i]);
    free(stored->leaves);
    *stored = (pcow_stored_rows){0};
}

#include "dataset/erase/cells.h"

#include <stdlib.h>

pcow_status pcow_for_matched_chunks(pcow_call *call, const pcow_file *file, size_t leaf,
                                    const pcow_buffer *matches, pcow_cells_fn task, void *context,
                                    pcow_error *error) {
    const pcow_match *items = PCOW_ITEMS(const pcow_match, *matches);
    const size_t count = PCOW_ITEM_COUNT(pcow_match, *matches);
    pcow_cell_reader reader = {.workspace = pcow_workspace_take(&call->workspaces)};
    pcow_status status = reader.workspace ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
    for (size_t at = 0; status == PCOW_OK && at < count;) {
        const size_t group = pcow_footer_group_of(&file->footer, items[at].row);
        const pcow_row_group *rows = &file->footer.groups[group];
        reader.matches = items + at;
        for (reader.count = 0; at < count && items[at].row < rows->first_row + rows->rows; at++)
            reader.count++;
        status = pcow_chunk_open(&reader.chunk, &file->source, &file->footer, group, leaf, error);
        if (status == PCOW_OK)
            status = task(context, &reader, error);
        pcow_chunk_close(&reader.chunk);
    }
    pcow_records_free(&reader.cells);
    pcow_workspace_return(&call->workspaces, reader.workspace);
    return status;
}

pcow_status pcow_cell_reader_take(pcow_cell_reader *reader, pcow_error *error) {
    pcow_chunk *chunk = &reader->chunk;
    int64_t *rows = calloc(reader->count, sizeof *rows);
    if (!rows)
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < reader->count; i++)
        rows[i] = reader->matches[i].row - chunk->footer->groups[chunk->group].first_row;
    pcow_records_reset(&reader->cells, chunk->leaf, false);
    const pcow_status status =
        pcow_chunk_take(chunk, rows, reader->count, reader->workspace, &reader->cells, error);
    free(rows);
    return status;
}

/* Decodes the pages of key columns that hold some rows, and no others. */
#include "index/read_keys.h"

#include "page/chunk.h"

enum { PIECE_ROWS = 1 << 20 };

void pcow_key_pieces(pcow_key_piece all, pcow_buffer *pieces) {
    const pcow_footer *footer = &all.source->file->footer;
    for (size_t done = 0; done < all.count;) {
        pcow_key_piece piece = all;
        piece.rows = all.rows ? all.rows + done : NULL;
        piece.hashes = all.hashes ? all.hashes + done : NULL;
        piece.first_row = all.rows ? all.rows[done] : all.first_row + (int64_t)done;
        const pcow_row_group *group =
            &footer->groups[pcow_footer_group_of(footer, piece.first_row)];
        const int64_t end = PCOW_MIN(group->first_row + group->rows, piece.first_row + PIECE_ROWS);
        piece.count = PCOW_MIN(all.count - done, (size_t)(end - piece.first_row));
        while (piece.rows && piece.rows[piece.count - 1] >= end)
            piece.count--;
        pcow_buffer_append(pieces, &piece, sizeof piece);
        done += piece.count;
    }
}

static pcow_status hash_neighbours(const pcow_key_piece *piece, pcow_chunk *chunk, int64_t first,
                                   pcow_workspace *workspace, pcow_error *error) {
    for (size_t done = 0; done < piece->count;) {
        const int64_t row = first + (int64_t)done;
        const size_t page = pcow_chunk_run_of(chunk, row);
        PCOW_TRY(pcow_chunk_read(chunk, page, workspace, error));
        const size_t skipped = (size_t)(row - chunk->pages[page].first_row);
        if (skipped >= workspace->page.rows)
            return PCOW_FAIL(error, PCOW_CORRUPT, "the pages hold fewer rows than the row group");
        const size_t count = PCOW_MIN(piece->count - done, workspace->page.rows - skipped);
        pcow_key_hash_column(&workspace->page, &chunk->dictionary, skipped, count,
                             piece->hashes + done);
        done += count;
    }
    return PCOW_OK;
}

static pcow_status hash_chosen(const pcow_key_piece *piece, pcow_chunk *chunk, int64_t group_start,
                               pcow_workspace *workspace, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    int64_t *rows = PCOW_NEW(&arena, int64_t, piece->count);
    PCOW_TRY_MEMORY(rows, error);
    for (size_t i = 0; i < piece->count; i++)
        rows[i] = piece->rows[i] - group_start;
    PCOW_AUTO(pcow_records) taken = {0};
    pcow_records_reset(&taken, chunk->leaf, false);
    PCOW_TRY(pcow_chunk_take(chunk, rows, piece->count, workspace, &taken, error));
    pcow_key_hash_column(&taken, NULL, 0, piece->count, piece->hashes);
    return PCOW_OK;
}

static pcow_status hash_column(const pcow_key_piece *piece, size_t leaf, pcow_workspace *workspace,
                               pcow_error *error) {
    const pcow_file *file = piece->source->file;
    const size_t group = pcow_footer_group_of(&file->footer, piece->first_row);
    const int64_t start = file->footer.groups[group].first_row;
    if (!piece->rows && (int64_t)piece->count > file->footer.groups[group].rows / 8)
        pcow_chunk_expect(&file->source, &file->footer.groups[group].chunks[leaf]);
    PCOW_SCOPED_CHUNK chunk = {0};
    PCOW_TRY(pcow_chunk_open(&chunk, &file->source, &file->footer, group, leaf, error));
    PCOW_TRY(pcow_chunk_load_dictionary(&chunk, workspace, error));
    const pcow_status status =
        piece->rows ? hash_chosen(piece, &chunk, start, workspace, error)
                    : hash_neighbours(piece, &chunk, piece->first_row - start, workspace, error);
    return pcow_in_chunk(status, error, &chunk);
}

pcow_status pcow_key_piece_hash(const pcow_key_piece *piece, pcow_workspaces *workspaces,
                                pcow_error *error) {
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    pcow_key_hash_start(piece->hashes, piece->count);
    for (size_t i = 0; i < piece->source->count; i++)
        PCOW_TRY(hash_column(piece, piece->source->leaves[i], workspace, error));
    return PCOW_OK;
}

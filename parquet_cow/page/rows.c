/* Finds rows among the pages of a chunk, and takes them out. */
#include <inttypes.h>

#include "format/page_index.h"
#include "page/chunk.h"

static bool starts_row(const pcow_buffer *repetition) {
    return repetition->size > 0 && repetition->data[0] == 0;
}

static pcow_status count_all_rows(pcow_chunk *chunk, pcow_workspace *workspace, pcow_error *error) {
    const pcow_buffer *levels = &workspace->scratch;
    int64_t row = 0;
    for (size_t i = 0; i < chunk->page_count; i++) {
        pcow_page *page = &chunk->pages[i];
        PCOW_TRY(pcow_chunk_read_repetition(chunk, i, workspace, error));
        page->first_row = row;
        page->rows = pcow_count_level(levels->data, levels->size, 0);
        page->joined |= i > 0 && !starts_row(levels);
        row += (int64_t)page->rows;
    }
    if (row != chunk->rows)
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "the pages hold %" PRId64 " rows, but the footer counts %" PRId64, row,
                         chunk->rows);
    chunk->rows_are_certain = true;
    return PCOW_OK;
}

static bool adopt_offset_index(pcow_chunk *chunk, const pcow_offset_index *index) {
    if (index->page_count != chunk->page_count || index->pages[0].first_row != 0)
        return false;
    for (size_t i = 0; i < chunk->page_count; i++) {
        const pcow_page_location *location = &index->pages[i];
        const int64_t end = i + 1 < chunk->page_count ? location[1].first_row : chunk->rows;
        if (end <= location->first_row || (uint64_t)location->offset != chunk->pages[i].offset)
            return false;
        chunk->pages[i].first_row = location->first_row;
        chunk->pages[i].rows = (size_t)(end - location->first_row);
    }
    return true;
}

/* Whether V2 headers or an offset index give each page its rows. */
static pcow_status adopt_claims(pcow_chunk *chunk, bool *adopted, pcow_error *error) {
    int64_t rows = 0;
    *adopted = true;
    for (size_t i = 0; i < chunk->page_count; i++) {
        if (chunk->pages[i].joined) {
            *adopted = false;
            return PCOW_OK;
        }
        *adopted &= chunk->pages[i].rows > 0 && chunk->pages[i].first_row == rows;
        rows += (int64_t)chunk->pages[i].rows;
    }
    if (*adopted && rows == chunk->rows)
        return PCOW_OK;
    pcow_offset_index index;
    PCOW_TRY(pcow_offset_index_read(chunk->source, chunk->meta, &chunk->arena, &index, error));
    *adopted = adopt_offset_index(chunk, &index);
    return PCOW_OK;
}

/* The claims of some pages hold when each starts a row and has that many, and the next page starts
 * one too. */
static pcow_status confirm_pages(pcow_chunk *chunk, size_t first, size_t last,
                                 pcow_workspace *workspace, bool *holds, pcow_error *error) {
    const pcow_buffer *levels = &workspace->scratch;
    for (size_t i = first; *holds && i <= last + 1 && i < chunk->page_count; i++) {
        PCOW_TRY(pcow_chunk_read_repetition(chunk, i, workspace, error));
        *holds = starts_row(levels) && (i > last || pcow_count_level(levels->data, levels->size,
                                                                     0) == chunk->pages[i].rows);
    }
    return PCOW_OK;
}

/* A column index may count each page's levels, which its writer does apart from counting rows. */
static pcow_status compare_histograms(pcow_chunk *chunk, bool *agree, pcow_error *error) {
    pcow_column_index index;
    PCOW_TRY(pcow_column_index_read(chunk->source, chunk->meta, chunk->leaf, &chunk->arena, &index,
                                    error));
    *agree = index.page_count == chunk->page_count && index.form.repetition_histograms;
    for (size_t i = 0; *agree && i < chunk->page_count; i++)
        *agree = index.pages[i].repetition_histogram[0] == (int64_t)chunk->pages[i].rows;
    return PCOW_OK;
}

/* A page that has as many rows as it claims may still start at another row. So the claims need a
 * second witness, or else the pages are counted up to the nearer end of the chunk. */
static pcow_status confirm_claims(pcow_chunk *chunk, const int64_t *rows, size_t count,
                                  pcow_workspace *workspace, bool *holds, pcow_error *error) {
    bool has_witness;
    PCOW_TRY(compare_histograms(chunk, &has_witness, error));
    if (!has_witness) {
        const size_t first = pcow_chunk_run_of(chunk, rows[0]);
        const size_t last = pcow_chunk_run_of(chunk, rows[count - 1]);
        return last < chunk->page_count - first
                   ? confirm_pages(chunk, 0, last, workspace, holds, error)
                   : confirm_pages(chunk, first, chunk->page_count - 1, workspace, holds, error);
    }
    for (size_t i = 0, last = SIZE_MAX; i < count; i++) {
        const size_t page = pcow_chunk_run_of(chunk, rows[i]);
        if (page != last)
            PCOW_TRY(confirm_pages(chunk, page, page, workspace, holds, error));
        last = page;
    }
    return PCOW_OK;
}

static pcow_status find_rows(pcow_chunk *chunk, const int64_t *rows, size_t count,
                             pcow_workspace *workspace, pcow_error *error) {
    bool holds = false;
    if (rows && count < chunk->page_count / 2)
        PCOW_TRY(adopt_claims(chunk, &holds, error));
    if (holds && count > 0)
        PCOW_TRY(confirm_claims(chunk, rows, count, workspace, &holds, error));
    return holds ? PCOW_OK : count_all_rows(chunk, workspace, error);
}

pcow_status pcow_chunk_find_rows(pcow_chunk *chunk, const int64_t *rows, size_t count,
                                 pcow_workspace *workspace, pcow_error *error) {
    if (chunk->rows_are_certain)
        return PCOW_OK;
    if (chunk->page_count == 1) {
        /* Reading the page checks this. */
        chunk->pages[0].rows = (size_t)chunk->rows;
        chunk->rows_are_certain = true;
        return PCOW_OK;
    }
    return pcow_in_chunk(find_rows(chunk, rows, count, workspace, error), error, chunk);
}

pcow_status pcow_chunk_read_run(pcow_chunk *chunk, size_t first, pcow_workspace *workspace,
                                pcow_error *error) {
    if (pcow_uses_dictionary(chunk->pages[first].header.encoding) ||
        pcow_chunk_run_end(chunk, first) > first + 1)
        PCOW_TRY(pcow_chunk_load_dictionary(chunk, workspace, error));
    return pcow_chunk_read(chunk, first, workspace, error);
}

/* Appends those of `rows` that lie in the run just read, and returns how many they are. */
static size_t take_from_run(const pcow_chunk *chunk, size_t first, const pcow_records *run,
                            const int64_t *rows, size_t count, pcow_records *out) {
    const int64_t start = chunk->pages[first].first_row, end = start + (int64_t)run->rows;
    pcow_span span = {0};
    size_t taken = 0;
    while (taken < count && rows[taken] < end) {
        const size_t row = (size_t)(rows[taken] - start);
        size_t together = 1;
        while (taken + together < count && row + together < run->rows &&
               rows[taken + together] == rows[taken] + (int64_t)together)
            together++;
        /* A repeated row is the last of the span before. */
        if (row < span.row + span.rows)
            span.rows = span.slots = span.values = 0;
        span = pcow_records_next(run, span, row - span.row - span.rows);
        span = pcow_records_next(run, span, together);
        pcow_records_append(out, run, span, &chunk->dictionary);
        taken += together;
    }
    return taken;
}

pcow_status pcow_chunk_take(pcow_chunk *chunk, const int64_t *rows, size_t count,
                            pcow_workspace *workspace, pcow_records *out, pcow_error *error) {
    const pcow_records *run = &workspace->page;
    PCOW_TRY(pcow_chunk_find_rows(chunk, rows, count, workspace, error));
    for (size_t i = 0; !rows && i < chunk->page_count; i = pcow_chunk_run_end(chunk, i)) {
        PCOW_TRY(pcow_chunk_read_run(chunk, i, workspace, error));
        pcow_records_append(out, run, pcow_records_all(run), &chunk->dictionary);
    }
    for (size_t done = 0; rows && done < count;) {
        if (rows[done] < 0 || rows[done] >= chunk->rows)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "there is no row %" PRId64, rows[done]);
        const size_t first = pcow_chunk_run_of(chunk, rows[done]);
        PCOW_TRY(pcow_chunk_read_run(chunk, first, workspace, error));
        done += take_from_run(chunk, first, run, rows + done, count - done, out);
    }
    return pcow_records_status(out, error);
}

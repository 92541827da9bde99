/* The pages of one column chunk: where each lies and which rows it holds.
 *
 * The map comes from the page headers, which are truer than the footer. Pages are read in runs. A
 * run is one page, unless the next is `joined` to it; so a run always holds whole rows. */
#ifndef PCOW_PAGE_CHUNK_H
#define PCOW_PAGE_CHUNK_H

#include <stdatomic.h>

#include "format/footer.h"
#include "format/page_header.h"
#include "page/workspace.h"

typedef struct pcow_page {
    pcow_page_header header;
    uint64_t offset;
    size_t header_size;
    int64_t first_row; /* in the row group; in a repeated column, see pcow_chunk_find_rows */
    size_t rows;       /* that start in this page */
    bool joined;       /* it goes on with a row, or a DELTA prefix, of the page before */
} pcow_page;

static inline pcow_range pcow_page_range(const pcow_page *page) {
    return (pcow_range){page->offset, page->header_size + page->header.compressed_size};
}

typedef struct pcow_chunk {
    const pcow_source *source;
    const pcow_footer *footer;
    const pcow_chunk_meta *meta;
    const pcow_leaf *leaf;
    size_t group;
    int64_t rows;
    pcow_range range; /* of all its pages */
    bool has_dictionary;
    pcow_page dictionary_page;
    pcow_values dictionary; /* after pcow_chunk_load_dictionary */
    bool dictionary_is_loaded;
    bool keeps_dictionary_stream;  /* set it before the dictionary is loaded */
    pcow_buffer dictionary_stream; /* the body of that page, if it is compressed and not huge */
    pcow_page *pages;              /* the data pages */
    size_t page_count;
    bool rows_are_certain;
    atomic_size_t pages_decoded;
    atomic_int lz4_framing; /* of the page last decoded */
    pcow_buffer page_list;
    pcow_arena arena;
} pcow_chunk;

/* Every call here names the file, row group, column and page in its errors. */

/* Reads the page headers, and no body. Close the chunk after a failure too. */
pcow_status pcow_chunk_open(pcow_chunk *chunk, const pcow_source *source, const pcow_footer *footer,
                            size_t group, size_t leaf, pcow_error *error);

/* Before opening a chunk: most of its pages will be read, so a far-away source may fetch them in
 * bulk. */
void pcow_chunk_expect(const pcow_source *source, const pcow_chunk_meta *meta);

/* A zeroed chunk is allowed. */
void pcow_chunk_close(pcow_chunk *chunk);
#define PCOW_SCOPED_CHUNK PCOW_CLEANUP(pcow_chunk_close) pcow_chunk

/* Makes sure of the runs that hold `rows`, which ascend and count from the row group's start; of
 * all runs when `rows` is NULL. Only a repeated column needs this, and there it decodes levels:
 * the headers of V1 pages do not count rows, and an offset index may miscount them. */
pcow_status pcow_chunk_find_rows(pcow_chunk *chunk, const int64_t *rows, size_t count,
                                 pcow_workspace *workspace, pcow_error *error);

/* The first page of the run that holds `row`. */
size_t pcow_chunk_run_of(const pcow_chunk *chunk, int64_t row);

/* The page after the last of the run that starts at page `first`. */
size_t pcow_chunk_run_end(const pcow_chunk *chunk, size_t first);

/* Does nothing when the chunk has no dictionary, or has it loaded. */
pcow_status pcow_chunk_load_dictionary(pcow_chunk *chunk, pcow_workspace *workspace,
                                       pcow_error *error);

void pcow_chunk_unload_dictionary(pcow_chunk *chunk);

/* Decodes the run that starts at page `first` into `workspace->page`, and checks its checksums.
 * The result is indexed when the whole run is dictionary-encoded. The dictionary must be loaded
 * to look indices up, and to read a run of several pages. Many threads may read at once. */
pcow_status pcow_chunk_read(pcow_chunk *chunk, size_t first, pcow_workspace *workspace,
                            pcow_error *error);

/* Whether it shows, for less than decoding costs, that none of a page's byte arrays has this byte.
 */
bool pcow_chunk_page_lacks(pcow_chunk *chunk, size_t page, uint8_t byte, pcow_workspace *workspace);

/* pcow_chunk_read, after loading the dictionary if the run needs it; so for one thread at a time.
 */
pcow_status pcow_chunk_read_run(pcow_chunk *chunk, size_t first, pcow_workspace *workspace,
                                pcow_error *error);

/* pcow_chunk_read for a run whose rows need not be known, and so are not checked. */
pcow_status pcow_chunk_read_slots(pcow_chunk *chunk, size_t first, pcow_workspace *workspace,
                                  pcow_error *error);

/* Appends one page, whatever run it is in, to `workspace->page`, which the caller has reset:
 * indexed only for a dictionary-encoded page. */
pcow_status pcow_chunk_read_page(pcow_chunk *chunk, size_t page, pcow_workspace *workspace,
                                 pcow_error *error);

/* Reads the repetition levels of a data page into `workspace->scratch`. */
pcow_status pcow_chunk_read_repetition(pcow_chunk *chunk, size_t page, pcow_workspace *workspace,
                                       pcow_error *error);

/* Appends `rows`, as for pcow_chunk_find_rows, to `out`, which is not indexed. A row may repeat. */
pcow_status pcow_chunk_take(pcow_chunk *chunk, const int64_t *rows, size_t count,
                            pcow_workspace *workspace, pcow_records *out, pcow_error *error);

/* Returns `status`, and adds the chunk's place to a failure. */
static inline pcow_status pcow_in_chunk(pcow_status status, pcow_error *error,
                                        const pcow_chunk *chunk) {
    pcow_in_row_group(status, error, chunk->group);
    pcow_in_column(status, error, chunk->leaf->path);
    return pcow_in_file(status, error, chunk->source->name);
}

#endif

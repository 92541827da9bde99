/* The checks behind pcow_file_verify.
 *
 * They count and compare value by value, and share none of the writer's short cuts, so that they
 * can judge it. Each adds what it finds to a list of faults. One that returns a status fails only
 * for a cause outside the file, such as a read error, and needs an `error` that is not NULL. */
#ifndef PCOW_SURGERY_VERIFY_CHECKS_H
#define PCOW_SURGERY_VERIFY_CHECKS_H

#include "format/geometry.h"
#include "format/page_index.h"
#include "page/chunk.h"
#include "surgery/verify/faults.h"

/* What a page or a chunk really holds. */
typedef struct pcow_tally {
    int64_t slots;
    int64_t values;
    int64_t nans;
    int64_t value_bytes;
    pcow_extremes extremes;
    int64_t repetitions[UINT8_MAX + 1]; /* slots at each level */
    int64_t definitions[UINT8_MAX + 1];
    bool has_bad_text;
    bool may_count_elements; /* its writer's null counts leave out null and empty lists */
} pcow_tally;

/* Lets a value outlive its page, as a copy in `storage`. It may be that already, or be none. */
static inline pcow_status pcow_verify_hold(pcow_buffer *storage, pcow_bytes *value,
                                           pcow_error *error) {
    if (!value->data || value->data == storage->data)
        return PCOW_OK;
    pcow_buffer_clear(storage);
    uint8_t *copy = pcow_buffer_extend(storage, value->size);
    if (!copy)
        return PCOW_OUT_OF_MEMORY(error);
    value->data = memcpy(copy, value->data, value->size);
    return PCOW_OK;
}

/* pages.c: decodes the chunk, and runs every check on it. */
pcow_status pcow_verify_pages(pcow_chunk *chunk, pcow_workspace *workspace, pcow_faults *faults,
                              pcow_error *error);

/* layout.c: what the footer states of sizes, offsets and encodings, against the page headers. */
void pcow_verify_chunk_layout(const pcow_chunk *chunk, pcow_faults *faults);
void pcow_verify_group_layout(const pcow_footer *footer, size_t group, pcow_faults *faults);

/* dictionary.c: the entries of a dictionary that is loaded. */
pcow_status pcow_verify_dictionary(const pcow_chunk *chunk, pcow_faults *faults, pcow_error *error);

/* statistics.c: what is stated of the values, against their tally. */
void pcow_verify_statistics(const pcow_thrift *statistics, const char *where, const pcow_leaf *leaf,
                            const pcow_tally *tally, pcow_faults *faults);
void pcow_verify_size_statistics(const pcow_thrift *sizes, const pcow_leaf *leaf,
                                 const pcow_tally *tally, pcow_faults *faults);
void pcow_verify_page_entry(const pcow_page_entry *entry, const pcow_leaf *leaf,
                            const pcow_tally *tally, pcow_faults *faults);
void pcow_verify_boundary_order(const pcow_column_index *index, const pcow_leaf *leaf,
                                pcow_faults *faults);
void pcow_verify_extent(const pcow_thrift *statistics, const pcow_geometry_extent *real,
                        pcow_faults *faults);

/* The leaf's order, in which -0 equals +0 unless its bounds tell them apart. */
int pcow_verify_compare(const pcow_leaf *leaf, pcow_bytes a, pcow_bytes b);

/* sorting.c: the row group's `sorting_columns`, against its rows. */
pcow_status pcow_verify_sorting(const pcow_source *source, const pcow_footer *footer, size_t group,
                                pcow_workspace *workspace, pcow_faults *faults, pcow_error *error);

#endif

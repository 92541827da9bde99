/* Finds the sought values in all that a Parquet file holds besides its rows. */
#ifndef PCOW_DATASET_ERASE_RESIDUE_H
#define PCOW_DATASET_ERASE_RESIDUE_H

#include "dataset/erase/findings.h"

/* Dictionaries, bounds, Bloom filters, gaps, the schema and key-value metadata. Findings borrow
 * `path`. */
pcow_status pcow_find_residue(pcow_inquiry *inquiry, const char *path, const pcow_file *file,
                              pcow_findings *findings, pcow_error *error);

/* The same for a file that is only a footer, as _metadata is. */
pcow_status pcow_find_in_summary(const pcow_inquiry *inquiry, const char *path,
                                 const pcow_thrift *metadata, pcow_findings *findings,
                                 pcow_error *error);

/* In what other programs note on any file, which its replacement keeps. */
pcow_status pcow_search_labels(const pcow_inquiry *inquiry, const char *path,
                               const pcow_source *source, pcow_findings *findings,
                               pcow_error *error);

/* The parts of pcow_find_residue. */

pcow_status pcow_find_in_chunk(pcow_inquiry *inquiry, const pcow_sought *sought,
                               const pcow_file *file, pcow_site site, pcow_findings *findings,
                               pcow_error *error);

pcow_status pcow_find_in_gaps(const pcow_inquiry *inquiry, const char *path, const pcow_file *file,
                              pcow_findings *findings, pcow_error *error);

/* Appends the uint32_t subjects that are bounds in a copy of a ColumnMetaData. */
void pcow_find_in_copied_bounds(const pcow_inquiry *inquiry, const pcow_schema *schema,
                                const pcow_thrift *meta, pcow_buffer *subjects);

#endif

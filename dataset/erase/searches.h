/* The searches of one file. Unlike locate.h they ask no index, bound or Bloom filter, so that each
 * is a check on the other. Any thread may run them. */
#ifndef PCOW_DATASET_ERASE_SEARCHES_H
#define PCOW_DATASET_ERASE_SEARCHES_H

#include "dataset/erase/hits.h"

/* All that follow, for a file that is open. */
pcow_status pcow_audit_file(pcow_site at, pcow_error *error);
pcow_status pcow_audit_beside_rows(pcow_site at, pcow_error *error);

/* The same for a path that is not listed, of any kind. A failure to read it is a finding. */
pcow_status pcow_audit_other_file(pcow_site at, pcow_error *error);

static inline bool pcow_is_summary(const char *path) {
    const char *entry = pcow_base_name(path);
    return strcmp(entry, "_metadata") == 0 || strcmp(entry, "_common_metadata") == 0;
}

/* Appends a pcow_match for each row that has a subject's key, by ascending row. Those that only
 * nearly have one are findings, if the site takes any. */
pcow_status pcow_find_subjects(pcow_site at, pcow_buffer *matches, pcow_error *error);

/* Dictionaries, bounds, Bloom filters, gaps, the schema and key-value metadata. */
pcow_status pcow_find_residue(pcow_site at, pcow_error *error);

/* The same for a file that is only a footer, as _metadata is. */
pcow_status pcow_find_in_summary(pcow_site at, const pcow_thrift *metadata, pcow_error *error);

/* In what other programs note on any file, which its replacement keeps. */
pcow_status pcow_find_in_labels(pcow_site at, const pcow_source *source, pcow_error *error);

/* Finds the keys in other columns. In a dry run `gone` has the matches, which do not count where
 * they would be erased, and then dropped columns do not either. Else it is NULL. */
pcow_status pcow_find_mentions(pcow_site at, const pcow_buffer *gone, pcow_error *error);

/* In a file's name, below the dataset. */
void pcow_find_in_name(pcow_site at, const char *name);

/* Spares the values that a row of this file holds which is not among `matches`; with NULL, which
 * is no subject's. */
pcow_status pcow_spare_shared(pcow_site at, const pcow_buffer *matches, pcow_error *error);

/* Whether that has anything left to do. */
bool pcow_may_be_shared(const pcow_inquiry *inquiry);

/* Whether the table has deleted this row of a file. `at` moves up to it, past so many others. */
static inline bool pcow_is_deleted(const pcow_data_file *listed, size_t *at, int64_t row) {
    while (*at < listed->deleted_count && listed->deleted_rows[*at] < row)
        ++*at;
    return *at < listed->deleted_count && listed->deleted_rows[*at] == row;
}

/* The parts of pcow_find_residue. */

pcow_status pcow_find_in_chunk(pcow_site at, const pcow_sought *sought, pcow_error *error);
pcow_status pcow_find_in_gaps(pcow_site at, pcow_error *error);

/* `pairs` is a list of KeyValue, or NULL. An `edit` is given the entries without the values. */
pcow_status pcow_find_in_entries(pcow_site at, const pcow_schema *schema, const pcow_thrift *pairs,
                                 pcow_edit *edit, pcow_error *error);

/* Appends the subjects that are bounds in a copy of a ColumnMetaData. */
void pcow_find_in_copied_bounds(const pcow_inquiry *inquiry, const pcow_schema *schema,
                                const pcow_thrift *meta, pcow_buffer *subjects);

#endif

/* Brings files into the index: whole, or by what an edit changed in them. */
#ifndef PCOW_INDEX_INGEST_H
#define PCOW_INDEX_INGEST_H

#include "index/catalog.h"
#include "surgery/edit.h"

/* What an edit did to the keys of a file, in a form that outlives the edit. Both lists hold int64_t
 * rows, ascending, each once. */
typedef struct pcow_row_changes {
    bool is_total;       /* no row is known to have kept its key, and the rest says nothing */
    pcow_buffer deleted; /* rows of the old file */
    pcow_buffer rekeyed; /* rows of the new file whose keys may have changed */
    size_t appended;
} pcow_row_changes;

/* `columns` are those of the key that the edit may have changed. `edit` may be NULL, when nothing
 * is known. Free the changes after a failure too. */
pcow_status pcow_row_changes_of(const pcow_edit *edit, const char *const *columns, size_t count,
                                pcow_row_changes *changes, pcow_error *error);

void pcow_row_changes_free(pcow_row_changes *changes);

typedef struct pcow_arrival {
    pcow_index_file entry;
    const pcow_file *file;
    bool is_staged; /* it is not yet in the directory where it will be read */
} pcow_arrival;

/* Reads the files' keys on all threads. After a failure none of them is a member, and the index
 * can still be used unless `has_failed` is set. */
pcow_status pcow_index_ingest(pcow_index *index, const pcow_arrival *arrivals, size_t count,
                              pcow_pool *pool, pcow_error *error);

/* Makes `member` stand for the file that came of these changes to its own. */
pcow_status pcow_index_follow(pcow_index *index, pcow_member *member,
                              const pcow_row_changes *changes, const pcow_arrival *arrival,
                              pcow_pool *pool, pcow_error *error);

#endif

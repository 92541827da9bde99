/* The key-value entry that names this library in a file that it wrote.
 *
 * It also remembers how large the first writer made row groups and pages. Deletes wear those
 * down, so that the file itself would soon no longer tell. docs/formats.md has its fields. */
#ifndef PCOW_SURGERY_REWRITE_STAMP_H
#define PCOW_SURGERY_REWRITE_STAMP_H

#include "format/footer.h"

#define PCOW_STAMP_KEY "parquet_cow"

enum { PCOW_DEFAULT_GROUP_ROWS = 1 << 20, PCOW_DEFAULT_PAGE_ROWS = 20000 };

typedef struct pcow_stamp {
    bool is_present;
    int64_t group_rows;
    int64_t *page_rows;
    size_t leaf_count;
    pcow_codec codec;
} pcow_stamp;

/* Takes from the footer what the entry does not tell, but for `page_rows`. Refuses a newer
 * format. */
pcow_status pcow_stamp_read(const pcow_footer *footer, pcow_arena *arena, pcow_stamp *stamp,
                            pcow_error *error);

/* For rows of the size that the file's have. */
int64_t pcow_default_group_rows(const pcow_footer *footer);

/* A stream's first batches leave row groups and pages that are too tiny to follow for long. These
 * two give the rows at which one is full once `appended` rows join the file, where so far it was
 * `rows`. A size that a caller chose for a new file stays. */
int64_t pcow_group_rows_for(const pcow_footer *footer, int64_t rows, int64_t appended);
int64_t pcow_page_rows_for(const pcow_footer *footer, int64_t rows, int64_t appended);

/* `metadata` is a FileMetaData that has its row groups. */
pcow_status pcow_stamp_write(const pcow_stamp *stamp, pcow_arena *arena, pcow_thrift *metadata,
                             pcow_error *error);

#endif

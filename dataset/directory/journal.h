/* The steps of a commit as text. docs/formats.md has the format. This does no I/O. */
#ifndef PCOW_DATASET_DIRECTORY_JOURNAL_H
#define PCOW_DATASET_DIRECTORY_JOURNAL_H

#include "dataset/table/listing.h"

/* A commit takes them in this order, so that an outside reader sees a moved row twice rather than
 * not at all. */
typedef enum pcow_step_kind {
    PCOW_STEP_DISCARD, /* of a file that holds no rows, whatever has become of it */
    PCOW_STEP_ADD,
    PCOW_STEP_REPLACE,
    PCOW_STEP_REMOVE,
    PCOW_STEP_STATE /* a rename among the indexes */
} pcow_step_kind;

typedef struct pcow_step {
    pcow_step_kind kind;
    const char *name;       /* relative to the dataset's root; for STATE, to its state */
    const char *from;       /* ADD and REPLACE: in the staging directory; STATE: as `name` */
    pcow_identity original; /* REPLACE and REMOVE: what the name must still stand for */
} pcow_step;

typedef struct pcow_journal {
    /* The staging directory's inode. Where that differs, the dataset was copied after the crash,
     * and of each identity only the size still holds. Under a lease, the random number that names
     * the directory. */
    uint64_t staging_id;
    pcow_buffer steps; /* pcow_step */
} pcow_journal;

void pcow_journal_write(const pcow_journal *journal, pcow_buffer *text);

/* The names are put in `arena`. Free the steps after a failure too. */
pcow_status pcow_journal_parse(pcow_bytes text, pcow_arena *arena, pcow_journal *journal,
                               pcow_error *error);

#endif

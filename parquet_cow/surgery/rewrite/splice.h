/* What the ways of splicing changes into a page share. */
#ifndef PCOW_SURGERY_REWRITE_SPLICE_H
#define PCOW_SURGERY_REWRITE_SPLICE_H

#include "surgery/rewrite/patch.h"

/* The workspace holds the stored rows in `page`, and what is asked of them in `changes`. */
typedef struct pcow_splicer {
    pcow_patch *patch;
    pcow_stretch *stretch;
    pcow_workspace *workspace;
    const pcow_values *dictionary; /* the stored one */
    pcow_cells *gathered;          /* see pcow_gather_cells */
    pcow_records *out;
    bool is_restricted; /* the file's conventions may refuse a new value */
} pcow_splicer;

/* Whether the page has many simple changes, in a flat column. */
bool pcow_is_dense(const pcow_splicer *self);

/* For a dense page: whether every row is given, and most differ. It marks those that it finds to.
 */
bool pcow_is_replaced(const pcow_splicer *self, int64_t first_row);

/* If any row changes, puts them all, and makes `done` all the stored rows. */
pcow_status pcow_splice_dense(const pcow_splicer *self, int64_t first_row, pcow_span *done,
                              pcow_error *error);

#endif

/* Checks the steps of a journal against the files, and takes them: in a commit and in its recovery.
 */
#ifndef PCOW_DATASET_DIRECTORY_MOVES_H
#define PCOW_DATASET_DIRECTORY_MOVES_H

#include "dataset/directory/workplace.h"

/* A step, with its names made paths. `from` is NULL for a removal. */
typedef struct pcow_move {
    const pcow_step *step;
    const char *from;
    const char *to;
    const char *directory; /* of `to` */
    bool is_done;          /* before a crash */
} pcow_move;

typedef struct pcow_moves {
    pcow_move *items;
    size_t count;
} pcow_moves;

/* The moves live in the commit's arena. */
pcow_status pcow_moves_resolve(pcow_commit *commit, pcow_moves *all, pcow_error *error);

/* PCOW_CONFLICT if the move would lose a file that someone else has written since the listing. In
 * a copy of the dataset, only the size tells. */
pcow_status pcow_move_check_target(const pcow_commit *commit, const pcow_move *m, bool is_copy,
                                   pcow_error *error);

/* A name with no ".." in it can still leave the dataset, through a link. */
pcow_status pcow_move_refuse_links(const pcow_commit *commit, const pcow_move *m,
                                   pcow_error *error);

/* All that can be known to fail must do so before the commit is decided. */
pcow_status pcow_moves_check(const pcow_commit *commit, pcow_moves all, pcow_error *error);

/* Takes those that are not done, and flushes their directories. */
pcow_status pcow_moves_take(pcow_commit *commit, pcow_moves all, pcow_error *error);

#endif

/* Lets the local writers of overlapping paths go one at a time, in the order in which they came.
 *
 * Each marks the directory that it writes, and every directory above its path, with a read lock of
 * fcntl(2) on one byte, whose offset is its time of arrival. Such locks never block, are apart from
 * those of flock(2), and end with the process. It waits until it sees no earlier mark of an
 * overlapping path. Then it marks time 0, and looks again: of two who do so at once, at least one
 * sees the other, so that exclusion does not rest on the clock. */
#ifndef PCOW_DATASET_LOCK_QUEUE_H
#define PCOW_DATASET_LOCK_QUEUE_H

#include "base/buffer.h"
#include "dataset/table/dataset.h"

/* All zeros is in no queue. */
typedef struct pcow_queue {
    pcow_buffer directories; /* int: descriptors, from the innermost up */
    int64_t arrival;
    bool is_first;
} pcow_queue;

/* Joins if need be, and sets `is_first` once it is our turn. Leave after a failure too. */
pcow_status pcow_queue_advance(pcow_queue *queue, const pcow_dataset *dataset, pcow_error *error);

void pcow_queue_leave(pcow_queue *queue);

#endif

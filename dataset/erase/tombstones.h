/* Takes the subjects' fingerprints out of the remembered deletes. */
#ifndef PCOW_DATASET_ERASE_TOMBSTONES_H
#define PCOW_DATASET_ERASE_TOMBSTONES_H

#include "dataset/change/delivery.h"
#include "dataset/locate/locate.h"

/* Whose tombstones go: those of the subjects, or those that parts have found. */
typedef struct pcow_erased {
    const pcow_located *located;
    pcow_bytes found;     /* pcow_fingerprint */
    pcow_buffer *to_find; /* a part changes no record, and only appends those here */
} pcow_erased;

/* Joins the delivery's commit, if it makes one. The records of overlapping paths change at once. */
pcow_status pcow_erase_tombstones(pcow_delivery *delivery, pcow_erased subjects, pcow_error *error);

#endif

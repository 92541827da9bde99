/* Takes the subjects' fingerprints out of the remembered deletes. */
#ifndef PCOW_DATASET_ERASE_TOMBSTONES_H
#define PCOW_DATASET_ERASE_TOMBSTONES_H

#include "dataset/change/delivery.h"
#include "dataset/locate/locate.h"

/* Joins the delivery's commit, if it makes one. The records of overlapping paths change at once. */
pcow_status pcow_erase_tombstones(pcow_delivery *delivery, const pcow_located *subjects,
                                  pcow_error *error);

#endif

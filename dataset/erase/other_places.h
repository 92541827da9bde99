/* Finds the sought values around the data files: in paths, summaries, other files and links. */
#ifndef PCOW_DATASET_ERASE_OTHER_PLACES_H
#define PCOW_DATASET_ERASE_OTHER_PLACES_H

#include "dataset/erase/findings.h"

typedef struct pcow_other_places {
    pcow_findings lasting;
    pcow_findings removable; /* in summaries, markers and empty directories */
    pcow_buffer to_discard;  /* const char *: the names that a commit must discard for those */
} pcow_other_places;

/* Looks at all in a dataset's directory that is not a data file, and with `staged_too` at what an
 * interrupted change left. Paths and names live in the inquiry. */
pcow_status pcow_search_other_places(pcow_inquiry *inquiry, bool staged_too,
                                     pcow_other_places *found, pcow_error *error);

void pcow_other_places_free(pcow_other_places *found);

/* Of any kind, and not listed. Any thread may. A failure to read it is a finding. */
pcow_status pcow_search_other_file(pcow_inquiry *inquiry, const char *path, pcow_findings *findings,
                                   pcow_error *error);

/* Adds a finding if the file's name, below the dataset, holds a sought value. */
void pcow_search_name(const pcow_inquiry *inquiry, const char *name, const char *path,
                      pcow_findings *findings);

/* Adds a finding if the file's bytes would outlast its replacement. */
void pcow_search_links(const pcow_dataset *dataset, const pcow_data_file *listed,
                       const pcow_buffer *matches, pcow_findings *findings);

#endif

/* The fields that a call is to drop or rename, and all that depends on them. */
#ifndef PCOW_DATASET_COLUMNS_CHOICE_H
#define PCOW_DATASET_COLUMNS_CHOICE_H

#include "dataset/table/completion.h"

typedef struct pcow_choice {
    const char *const *names;
    const char *const *new_names; /* NULL for a drop */
    size_t count;
} pcow_choice;

/* Appends a pcow_graft on the dataset's whole schema for each, but for one that has its new name
 * already. It refuses what could not be done soundly. */
pcow_status pcow_choice_resolve(pcow_call *call, const pcow_schema *schema, pcow_choice choice,
                                pcow_buffer *grafts, pcow_error *error);

/* What the grafts leave of a dataset's indexes, which go by the names of their keys. All zeros is
 * for none that has to change. */
typedef struct pcow_renewal {
    pcow_buffer spent; /* const char *: the directories to remove */
    pcow_buffer keys;  /* pcow_key_options: those of all the indexes that are to be */
    pcow_arena arena;
} pcow_renewal;

/* Call it before the listing changes. It borrows nothing. */
pcow_status pcow_renewal_plan(pcow_renewal *renewal, pcow_call *call, const pcow_schema *schema,
                              const pcow_buffer *grafts, pcow_error *error);

/* Call it once the commit's call has ended. No answer rests on an index, so a failure is a note. */
void pcow_renewal_run(const pcow_renewal *renewal, pcow_dataset *dataset);

void pcow_renewal_free(pcow_renewal *renewal);

#endif

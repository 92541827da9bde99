/* The files that a plan starts: their names, their models, and how much each takes. */
#ifndef PCOW_DATASET_CHANGE_NEW_FILES_H
#define PCOW_DATASET_CHANGE_NEW_FILES_H

#include "dataset/change/plan.h"

/* A partition that rows arrive in. */
typedef struct pcow_place {
    const char **values;         /* by field; NULL for one that is not current */
    pcow_buffer files;           /* pcow_file_plan *: the best first, once it has routes */
    const pcow_data_file *other; /* one of another part, or NULL */
    struct pcow_place_route *routes;
    size_t next_number; /* for the name of a new file */
} pcow_place;

/* Adds a file of this layout to the plan. It refuses one that the globs would not include. */
pcow_status pcow_plan_start_file(pcow_plan *plan, pcow_place *place, const pcow_layout *layout,
                                 pcow_file_plan **home, pcow_error *error);

/* The bytes at which a file takes no more rows. */
static inline uint64_t pcow_full_size(const pcow_listing *listing) {
    enum { FULL = 1 << 30 };
    return listing->file_size ? listing->file_size : FULL;
}

#endif

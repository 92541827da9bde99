/* All in which a directory and a table differ: how a call gets at the files, and how new ones are
 * committed. It is chosen once, when the dataset is opened. */
#ifndef PCOW_DATASET_TABLE_TARGET_H
#define PCOW_DATASET_TABLE_TARGET_H

#include "base/arena.h"
#include "base/buffer.h"
#include "parquet_cow/dataset.h"

struct pcow_call;
struct pcow_delivery;

typedef struct pcow_target_calls {
    /* Locks, recovers and lists, as the call's purpose asks. */
    pcow_status (*enter)(struct pcow_call *call, pcow_error *error);
    /* At any time after that, also if it failed, and more than once. */
    void (*unlock)(struct pcow_call *call);

    /* The rest serve a delivery to the dataset itself. */
    pcow_status (*begin)(struct pcow_delivery *delivery, pcow_error *error);
    /* Gives a result its `path`. */
    pcow_status (*place)(struct pcow_delivery *delivery, size_t result, pcow_error *error);
    /* Commits the results, the indexes and the remembered deletes, and sets `is_decided` once the
     * new files are no longer ours to remove. `erase` is for the indexes. */
    pcow_status (*commit)(struct pcow_delivery *delivery, pcow_change_report *report, bool erase,
                          pcow_error *error);
    /* Removes what is not committed. */
    void (*end)(struct pcow_delivery *delivery);

    /* The first makes a receipt part of the commit, and the second saves it afterwards. */
    pcow_status (*stage_receipt)(struct pcow_delivery *delivery, const char *path, const char *like,
                                 const char *text, pcow_error *error);
    pcow_status (*save_receipt)(struct pcow_delivery *delivery, const char *text, pcow_arena *arena,
                                const char **saved_as, pcow_error *error);

    /* Only a table has this. It lists again, with the columns that some pcow_graft on its schema
     * make, and the commit then gives it those. No node of the old schema outlasts it. */
    pcow_status (*alter)(struct pcow_call *call, const pcow_buffer *grafts, pcow_error *error);
} pcow_target_calls;

#endif

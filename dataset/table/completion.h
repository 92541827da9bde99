/* Gives all the files of a directory the same columns and fields.
 *
 * 1. The call's `whole` is a file with no rows, and with every field that a file has or is to gain.
 * 2. A layout that lacks some of them shows its files as they will be. So whatever takes leaves of
 *    such a layout to an open file completes an edit of that file first.
 * 3. A field is only ever added. Those that a file has keep their types and their order. */
#ifndef PCOW_DATASET_TABLE_COMPLETION_H
#define PCOW_DATASET_TABLE_COMPLETION_H

#include "dataset/table/call.h"
#include "surgery/columns/graft.h"

/* Gives all the columns of the call's dataset. For a directory it surveys every file, and makes the
 * `whole`. A change to that ends the schema's life. */
pcow_status pcow_call_whole_schema(pcow_call *call, const pcow_schema **schema, pcow_error *error);

/* Changes the `whole`. */
pcow_status pcow_graft_whole(pcow_call *call, const pcow_footer *donor, const pcow_buffer *grafts,
                             pcow_error *error);

/* Call it once, when the `whole` is as it is to be. */
pcow_status pcow_complete_layouts(pcow_call *call, pcow_error *error);

static inline bool pcow_is_incomplete(const pcow_data_file *listed) {
    return listed->layout && listed->layout->incomplete;
}

/* Gives a new edit of the file what that lacks, if anything. */
pcow_status pcow_complete_edit(const pcow_call *call, const pcow_data_file *listed, pcow_edit *edit,
                               pcow_error *error);

#endif

/* Takes the edits of one call to their destination, keeps the indexes in step, and reports.
 * It knows files, and nothing of keys or rows. */
#ifndef PCOW_DATASET_CHANGE_DELIVERY_H
#define PCOW_DATASET_CHANGE_DELIVERY_H

#include "dataset/change/redo.h"
#include "dataset/deletes/record.h"

/* As in pcow_change_options. With none of these, the files are committed to the dataset. */
typedef struct pcow_destination {
    const char *output;
    const char *stage_directory;
    bool dry_run;
    bool drafts_output; /* it gets its name only when the delivery is finished */
    pcow_redo *redo;    /* a commit to a table needs one */
} pcow_destination;

/* Refuses a destination that does not suit the dataset, drops an output that is the source
 * itself, and gives the purpose with which to begin the call. */
pcow_status pcow_destination_settle(pcow_destination *destination, const pcow_dataset *dataset,
                                    pcow_purpose *purpose, pcow_error *error);

/* One file on its way. A result that is neither written nor removed counts for nothing. */
typedef struct pcow_file_result {
    const pcow_data_file *file; /* the caller sets this, or else the name of a new file */
    const char *name;
    bool is_removed;        /* the caller sets this in place of writing */
    const char *path;       /* of the new file; NULL in a dry run */
    bool is_written;        /* so something may be there */
    pcow_edit_report *edit; /* of the last writing */
    const char *like;       /* optional: the file whose readers an added one gets */
    const char **partition; /* of an added file */
    pcow_file_change rows;  /* optional: its sets of rows and its columns, in the result's arena */
    bool takes_rows;        /* from elsewhere, which may be other ones at the next attempt */
    bool takes_inserts;     /* some of those are new */
    pcow_merged_files merged;
} pcow_file_result;

typedef struct pcow_delivery {
    pcow_call *call;
    pcow_destination destination;
    pcow_index_set *indexes; /* NULL unless they are to be kept in step */
    pcow_file_result *results;
    size_t result_count;
    void *commit;                /* the target's own; NULL unless it commits */
    const pcow_buffer *discards; /* optional: the names of other files that the commit removes */
    pcow_renaming draft;         /* of the output, under a hidden name beside its place; or zeros */
    uint64_t tag;                /* keeps apart the calls that share a caller's directory */
    pcow_delete_record *records; /* Optional: the commit takes their drafts, and closes them. */
    size_t record_count;
    bool is_decided;
    bool is_finished;
    pcow_arena *arenas; /* by result */
} pcow_delivery;

/* Makes `count` empty results. `indexes` may be NULL. End the delivery after a failure too. */
pcow_status pcow_delivery_begin(pcow_delivery *delivery, pcow_call *call,
                                pcow_destination destination, pcow_index_set *indexes, size_t count,
                                pcow_error *error);

/* Says where each result that is to be written goes. Call it once they have their files or names.
 * One that then has an `edit` was written by an earlier attempt, and need only be sealed. */
pcow_status pcow_delivery_place(pcow_delivery *delivery, pcow_error *error);

/* Any thread may make the next two calls, each on a result of its own. */

/* Writes the result's file, in place of what it was before. The edit may be of that very file. */
pcow_status pcow_delivery_write(pcow_delivery *delivery, size_t result, const pcow_edit *edit,
                                pcow_error *error);

/* Call it once, after the last writing. It tells the indexes; `edit` is the one that made the
 * new file from the old, or NULL to have them read it. A file in which nothing changed is dropped,
 * unless it is the output. */
pcow_status pcow_delivery_seal(pcow_delivery *delivery, size_t result, const pcow_edit *edit,
                               pcow_error *error);

/* Commits, if that is the destination. `counts` has the counts of rows and keys and
 * `pages_scanned`; the rest of the report is filled in here. `erase` is for the indexes. */
pcow_status pcow_delivery_finish(pcow_delivery *delivery, const pcow_change_report *counts,
                                 bool erase, pcow_change_report **report, pcow_error *error);

/* Removes what an unfinished delivery has staged. A zeroed one is allowed. */
void pcow_delivery_end(pcow_delivery *delivery);

static inline bool pcow_destination_is_dataset(const pcow_destination *destination) {
    return !destination->output && !destination->stage_directory && !destination->dry_run;
}

/* For the saving of a file that commits nothing: doubt about it is no doubt about the dataset. */
static inline pcow_status pcow_short_of_commit(pcow_status status, pcow_error *error) {
    if (status == PCOW_COMMIT_UNKNOWN && error)
        error->status = PCOW_IO_ERROR;
    return status == PCOW_COMMIT_UNKNOWN ? PCOW_IO_ERROR : status;
}

/* The rest is for the report, which borrows nothing and so outlives the dataset. */

/* Adds the results to a copy of `counts`. Their edits' reports and arenas are still the delivery's.
 */
pcow_status pcow_report_new(const pcow_delivery *delivery, const pcow_change_report *counts,
                            pcow_change_report **report, pcow_error *error);

/* Makes them the report's. */
void pcow_report_take_results(pcow_change_report *report, pcow_delivery *delivery);

/* Of a result that is written or removed. */
pcow_file_fate pcow_file_result_fate(const pcow_file_result *result);

/* Adds to a bitmap of the file's rows those that start items of `size` bytes. */
void pcow_mark_rows(uint8_t **set, const pcow_buffer *items, size_t size, int64_t rows,
                    pcow_arena *arena);

/* Gives `sets` the top-level columns that the batch sets. */
void pcow_name_columns(pcow_file_change *sets, const pcow_batch *batch, pcow_arena *arena);

#endif

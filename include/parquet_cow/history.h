/* What a table keeps besides its live files, as an erasure has to see it.
 *
 * The library searches the superseded files and all else in the table's directories, removes what
 * a purge frees, and writes the receipt. The format adds the places of its own metadata. */
#ifndef PCOW_HISTORY_H
#define PCOW_HISTORY_H

#include "parquet_cow/forget.h"

/* What counts as holding a subject. */
typedef struct pcow_taint {
    size_t struct_size;
    pcow_texts key;
    pcow_texts held;   /* superseded files and strays in which one was found */
    pcow_texts gone;   /* superseded files that are no more, and whose bounds admit one */
    pcow_texts strays; /* the table's own Parquet files that no metadata names, held or not */
    pcow_texts doomed; /* in a dry run, the live files that the erasure would replace */
    pcow_ask_fn ask;   /* for the format's own texts and partitions; ask about many at once */
    void *ask_context;
} pcow_taint;

/* A step is given this zeroed, and fills the fields that name it. */
typedef struct pcow_history_answer {
    size_t struct_size;
    const char *operation_id; /* prepare: what the coming commit will bear, for the receipt */
    /* describe: the files that `judge` answers for; and the directories outside the table's own to
     * which its files are written, and which other tables may share. */
    pcow_texts metadata;
    pcow_texts directories;
    /* judge: of these only the place, the path and the detail count. The library masks them. */
    const pcow_trace *const *traces;
    size_t trace_count;
    /* give_up and foresee */
    const int64_t *snapshots;
    size_t snapshot_count;
    /* give_up: what the table needs no more, in the order in which to remove it; and strays that
     * may be of forgotten snapshots, or else of a commit that is under way. */
    pcow_texts unneeded;
    pcow_texts doubtful;
    /* give_up, in place of those: live files that must first lose their deleted rows; or that the
     * table has moved on, by this call or another's. The library then looks at it again. */
    pcow_texts to_rewrite;
    bool has_moved;
    const char *branch; /* whose files are `to_rewrite`, if it is one of the `other_branches` */
} pcow_history_answer;

/* All but the first two speak of the latest listing, which was for PCOW_TABLE_HISTORY. */
typedef enum pcow_history_step {
    PCOW_HISTORY_PREPARE = 0,       /* before anything is erased */
    PCOW_HISTORY_PREPARE_PURGE = 1, /* the same, and refuse if others may need the files */
    PCOW_HISTORY_DESCRIBE = 2,
    /* Find the metadata that holds a subject, or tells of the values in a tainted file. */
    PCOW_HISTORY_JUDGE = 3,
    PCOW_HISTORY_FORESEE = 4, /* the same, and tell what the next would do */
    PCOW_HISTORY_GIVE_UP = 5  /* take the tainted history out of the table, and remove no file */
} pcow_history_step;

/* It follows the rules of the format's other calls. `taint` is NULL for the first three steps. */
typedef pcow_status (*pcow_history_fn)(void *context, pcow_history_step step,
                                       const pcow_taint *taint, pcow_history_answer *answer,
                                       pcow_error *error);

#endif

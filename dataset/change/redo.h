/* Makes a change to a table again after another writer has spoilt it, and keeps the new files
 * that still serve. */
#ifndef PCOW_DATASET_CHANGE_REDO_H
#define PCOW_DATASET_CHANGE_REDO_H

#include "dataset/locate/locate.h"

/* A file that an earlier attempt wrote in the place of a listed one. */
typedef struct pcow_spare_file {
    const char *name;
    const char *version;
    const char *path;
    pcow_edit_report *edit; /* NULL once it is taken or removed */
    int64_t first_row_id;   /* of the listed one */
} pcow_spare_file;

/* All zeros is that of a first attempt. */
typedef struct pcow_redo {
    size_t attempts;
    int64_t races_lost;
    int64_t files_redone;
    pcow_search search;             /* what this attempt looked for, */
    const struct pcow_where *where; /* or this in its place, */
    pcow_buffer matched;            /* const char *: and the files in which it found any */
    pcow_buffer spares;             /* pcow_spare_file, by name */
    const char *shape;              /* of the table that those suit */
    bool relies_on_all; /* any row that another writer adds spoils it, whatever its key */
    pcow_arena arena;
} pcow_redo;

/* Notes what an attempt rests on. It borrows the search's batch, and the call's names. */
pcow_status pcow_redo_rely_on(pcow_redo *redo, const pcow_call *call, const pcow_search *search,
                              const pcow_located *located, pcow_error *error);

/* Takes over the new file and its report, or returns false. Call it in the order of the files. */
bool pcow_redo_keep(pcow_redo *redo, const pcow_data_file *file, const char *path,
                    pcow_edit_report *edit);

/* The spare of this file as it is now, if that is still there; or NULL. */
pcow_spare_file *pcow_redo_find(pcow_redo *redo, const pcow_data_file *file);

/* Removes the spares that were not taken. */
void pcow_redo_discard(pcow_redo *redo, const pcow_dataset *dataset);

/* Whether an attempt that ended so is to be made again. If not, it frees all. */
bool pcow_redo_again(pcow_redo *redo, const pcow_dataset *dataset, pcow_status status);

#endif

/* What is behind a pcow_dataset: where things are. It keeps nothing about the files. */
#ifndef PCOW_DATASET_TABLE_DATASET_H
#define PCOW_DATASET_TABLE_DATASET_H

#include "dataset/table/target.h"
#include "parquet_cow/table.h"

#define PCOW_STATE_SUFFIX ".pcow"

struct pcow_dataset {
    pcow_arena arena;
    const pcow_target_calls *target;
    pcow_dataset_options options; /* with copies of all that the caller's pointed to */
    pcow_table_format format;     /* to which the options point, if it is a table */
    pcow_run_options run;         /* its storage is held, and never NULL */
    pcow_limits limits;
    const char *path;      /* as the caller spelt it; NULL for a bare list of files */
    const char *real_path; /* absolute, with no symbolic link */
    const char *root;      /* the directory to which the files' names are relative */
    const char *state;     /* holds the indexes; it may not exist, and is NULL if there is none */
    const char *beside;    /* the default for `state`; NULL with no path */
    const char *whole;     /* the directory of which it is a partition or a file, or NULL */
    bool is_one_file;
};

/* The real path of the directory that it is, or that its one file is in. */
static inline const char *pcow_real_root(const pcow_dataset *dataset) {
    return dataset->is_one_file ? dataset->root : dataset->real_path;
}

/* Of a directory or a table that many processes change: see dataset_commit.h. */
static inline bool pcow_is_part(const pcow_dataset *dataset) {
    return dataset->options.versions || dataset->format.is_part;
}

/* A dataset needs one file to keep its schema. A caller who lists some files has it elsewhere. */
static inline bool pcow_keeps_last_file(const pcow_dataset *dataset) {
    const pcow_dataset_options *options = &dataset->options;
    return options->versions ? options->other_count == 0 : !options->files && !options->table;
}

/* What the dataset's state takes after: its path, or else a file of its list, or NULL. */
const char *pcow_dataset_model(const pcow_dataset *dataset);

bool pcow_has_indexes(const pcow_dataset *dataset);

/* Call it on the caller's thread only. */
void pcow_note(const pcow_dataset *dataset, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif

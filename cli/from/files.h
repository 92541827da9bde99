/* The files of the batch that --from names, one at a time: standard input, a file, or all those
 * below a directory. docs/batches.md has the rules. */
#ifndef PCOW_CLI_FROM_FILES_H
#define PCOW_CLI_FROM_FILES_H

#include "batch/store.h"

#include <parquet_cow/file.h>

/* All zeros is a closed one. */
typedef struct batch_files {
    const pcow_run_options *run;
    GPtrArray *paths;   /* in the batch's order; an empty directory has none */
    GPtrArray *folders; /* COLUMN for each folder COLUMN=VALUE that holds any of them */
    char *unfinished;   /* NULL, or a file that was passed over, and may show a failed writer */
    size_t opened;      /* how many of the paths */
    /* The file at hand: Parquet, or else text that you may take. After the last it is neither. */
    bool has_one;
    const char *name;
    pcow_file *parquet;
    store bytes;
} batch_files;

/* With the first file at hand. `home` may be NULL. Close them after a failure too. */
pcow_status batch_files_open(batch_files *files, const char *from, const pcow_run_options *run,
                             warehouse *home, pcow_error *error);

/* Refuses text after Parquet, and Parquet after text. */
pcow_status batch_files_next(batch_files *files, pcow_error *error);

void batch_files_close(batch_files *files);

#endif

/* The batch that a command works from: a file, standard input, or --where and --set. */
#ifndef PCOW_CLI_INPUT_H
#define PCOW_CLI_INPUT_H

#include "batch/text.h"
#include "request.h"

#include <parquet_cow/dataset.h>

typedef struct input_needs {
    const request *asked;
    pcow_dataset *table;      /* its schema gives a text batch its types */
    const GPtrArray *columns; /* those that the command looks at; NULL means all */
    bool is_private;          /* as in text_options */
} input_needs;

typedef struct input {
    const request *asked;
    struct ArrowArrayStream stream;
    const char *const *key;
    size_t key_count;
    const char *const *key_in_batch; /* NULL when the batch calls the key by its own names */
    const char *name;                /* of a text batch */
    text_lines lines;

    /* What the stream borrows. */
    pcow_file *file;
    GString *bytes;
    assignments row;
} input;

/* Close the input whether or not this fails. */
pcow_status input_open(const input_needs *needs, input *batch, pcow_error *error);

/* Adds the line to an error about a row of a text batch. */
void input_add_line(const input *batch, pcow_error *error);

/* Releases the stream, unless a call has taken it. A zeroed input is allowed. */
void input_close(input *batch);

/* Checks that the options choose rows in exactly one way. A failure is wrong usage. */
pcow_status input_check_selection(const request *asked, pcow_error *error);

/* The same for a command that takes no values. */
pcow_status input_check_keys(const request *asked, pcow_error *error);

static inline pcow_key_options input_key(const input *batch) {
    return (pcow_key_options){sizeof(pcow_key_options), batch->key, batch->key_count};
}

#endif

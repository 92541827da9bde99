/* One run of a command: what was asked, and all that has been opened for it. The program closes it,
 * so a command may return at any failure. */
#ifndef PCOW_CLI_SESSION_H
#define PCOW_CLI_SESSION_H

#include "console.h"
#include "fail.h"
#include "from/files.h"
#include "request.h"
#include "json/object.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcow_file, pcow_file_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcow_file_info, pcow_file_info_free)

/* The batch that a command works from: files, standard input, or --where and --set. */
typedef struct input {
    struct ArrowArrayStream stream;
    pcow_key_options key;
    const char *const *key_in_batch; /* NULL when the batch calls the key by its own names */
    store lines;                     /* size_t: where each row of text starts in its file */
    GArray *starts;                  /* size_t: the first row of each file */

    /* What the above borrow. */
    batch_files files;
    warehouse home;
    GPtrArray *names;
} input;

typedef struct session {
    const request *asked;
    pcow_run_options run; /* with progress going to the console */
    json_out *json;       /* NULL without --json; the outermost object is open */
    bool is_incomplete;   /* the work succeeded only in part, which the exit status must tell */
    pcow_dataset *dataset;
    input batch;
    const pcow_where *where; /* NULL, or it chooses the rows, and the batch has only --set */
    pcow_where condition;    /* these two hold it */
    GPtrArray *comparisons;
    pcow_file *file; /* that of --rows */
    int64_t *rows;
    size_t row_count;
} session;

/* Subjects are keys that no error may quote. */
typedef enum batch_use { BATCH_KEYS, BATCH_SUBJECTS, BATCH_ROWS } batch_use;

session session_new(const request *asked);
void session_close(session *s);

pcow_status session_open_dataset(session *s, pcow_error *error);

/* Opens the dataset too, whose schema gives a text batch its types. */
pcow_status session_open_batch(session *s, batch_use use, pcow_error *error);

/* Makes the batch one row of the values of --where and --set. */
pcow_status session_open_literal(session *s, pcow_error *error);

/* Sets `where`, unless the rows are chosen by a key. */
pcow_status session_find_condition(session *s, pcow_error *error);

/* Once no row has matched, tells of a --where that was written as SQL is. */
void session_explain_no_match(const session *s);

/* That of the dataset's first file. `schema` stays as it is where that cannot serve. */
pcow_status session_first_schema(const session *s, struct ArrowSchema *schema, pcow_error *error);

/* Opens the file, and lists every position of --rows in the order given. */
pcow_status session_open_rows(session *s, pcow_error *error);

static inline size_t line_count(const input *batch) {
    return batch->lines.size / sizeof(size_t);
}

/* A Parquet batch has no lines, so its rows are counted from 1. */
size_t line_of(const input *batch, int64_t batch_row);

/* Adds to an error about a row its line in a text batch, and its file among several. */
void input_add_line(const input *batch, pcow_error *error);

#endif

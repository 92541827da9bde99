/* Erases people from a dataset, and proves that they are gone. docs/erasure.md states the promise.
 *
 * A subject is one row of a batch, and names rows by key as in dataset.h. Both calls work on a
 * file, a directory, a table with its history, or a caller's list of files. With a list, or a part
 * of a table, they look at nothing else.
 *
 * No error, trace or receipt holds a subject's value: a subject is named by its batch row. */
#ifndef PCOW_FORGET_H
#define PCOW_FORGET_H

#include "parquet_cow/dataset.h"

/* Where a value can survive. */
typedef enum pcow_trace_place {
    PCOW_TRACE_ROWS = 0,
    PCOW_TRACE_DICTIONARY = 1,
    PCOW_TRACE_BOUNDS = 2,        /* of a page, a chunk or a summary file; whole or cut short */
    PCOW_TRACE_BLOOM_FILTER = 3,  /* it admits the value, and the chunk's rows do not explain why */
    PCOW_TRACE_KEY_VALUE = 4,     /* key-value metadata, ARROW:schema included */
    PCOW_TRACE_GAP = 5,           /* bytes between chunks */
    PCOW_TRACE_SCHEMA = 6,        /* a column's name or description */
    PCOW_TRACE_PATH = 7,          /* the name of a file or a directory */
    PCOW_TRACE_OTHER_FILE = 8,    /* a file among the data that is not Parquet */
    PCOW_TRACE_LINK = 9,          /* a link keeps a replaced file alive under another name */
    PCOW_TRACE_UNCHECKED = 10,    /* what cannot be read, and so may hold any subject */
    PCOW_TRACE_OLD_VERSION = 11,  /* a versioned bucket keeps it; it is not read */
    PCOW_TRACE_NEAR_MATCH = 12,   /* a key but for case, spaces or its form in Unicode */
    PCOW_TRACE_OTHER_COLUMN = 13, /* a key in a cell or a dictionary of another column */
    PCOW_TRACE_UPLOAD = 14,       /* an unfinished upload to S3, which cannot be read */
    PCOW_TRACE_LABEL = 15,        /* a file's extended attributes, or an object's metadata */
    /* The rest are a table's. */
    PCOW_TRACE_MANIFEST = 16,
    PCOW_TRACE_SNAPSHOT = 17,
    PCOW_TRACE_METADATA = 18,
    PCOW_TRACE_LOG = 19,
    PCOW_TRACE_CHECKPOINT = 20,
    PCOW_TRACE_EARLIER_ROWS = 21, /* one may be a subject's, from before its key changed */
    PCOW_TRACE_INDEX = 22         /* fingerprints that a purge could not remove */
} pcow_trace_place;

/* The name that receipts use, such as "bloom_filter". */
PCOW_API const char *pcow_trace_place_name(pcow_trace_place place);

typedef struct pcow_trace {
    size_t struct_size;
    pcow_trace_place place;
    const char *path;        /* with asterisks over any subject's value in it */
    int64_t row_group;       /* or -1 */
    const char *column;      /* or NULL */
    const char *detail;      /* such as "column index", or an entry's key; or NULL */
    const int64_t *subjects; /* ascending batch rows; a repeated subject counts as its first */
    size_t subject_count;    /* 0 when it is not known whom this concerns */
} pcow_trace;

typedef struct pcow_audit_report {
    size_t struct_size;
    const pcow_trace *const *traces; /* none when the subjects are absent */
    size_t trace_count;
    int64_t subjects; /* distinct ones */
    int64_t files_checked;
    int64_t pages_checked; /* decoded ones, dictionaries included */
} pcow_audit_report;

/* Looks for the subjects in a dataset of any writer, trusting no index, bound or Bloom filter.
 * Finding them is no failure: see the report, which you free. */
PCOW_API pcow_status pcow_dataset_audit(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                                        const pcow_key_options *options, pcow_audit_report **report,
                                        pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_audit_report_free(pcow_audit_report *report);

typedef struct pcow_forget_options {
    size_t struct_size;
    const char *const *key;
    size_t key_count;
    /* Keep the rows, and replace these columns or fields of structs in them. */
    const char *const *redact;
    /* For each, its new value as text, or NULL for null. NULL makes all null. */
    const char *const *redact_values;
    size_t redact_count;
    const char *output; /* these three as in pcow_change_options */
    const char *stage_directory;
    bool dry_run;
    bool receipt; /* make one, which reads each changed file twice more for its checksums */
    /* Optional: the line of the request from which each batch row came, for the receipt. Without
     * it, batch row 0 is line 1. */
    const size_t *lines;
    size_t line_count;
    /* In a versioned bucket, remove for good ALL old versions of the dataset's objects, once the
     * change is committed. Without it they are reported as traces. Likewise, give up the history of
     * a table that holds the subjects, and remove its files. */
    bool purge;
    /* Optional: save a receipt here, as part of the commit, so that after a crash recovery saves
     * it. An earlier receipt is kept, and any other file is refused. A table's commit cannot carry
     * it, so until it is saved the counts stand in this path plus ".unfinished". */
    const char *receipt_path;
    const char *table_name; /* optional: what a table's receipt calls it, in place of its path */
    /* For parts, since what a subject's row holds in one may be a category in all. A first call
     * only finds that, and reports nothing else. The second takes all parts' finds, end to end. */
    bool only_row_values;
    const uint8_t *row_values;
    size_t row_values_size;
} pcow_forget_options;

typedef struct pcow_forget_report {
    size_t struct_size;
    /* Redacted rows count as updated. A file may be rewritten with no row changed. Its paths are
     * the real ones, so they show a subject that a partition is named after. */
    const pcow_change_report *change;
    const char *const *masked_paths; /* for each of its files, the path as a trace would give it */
    /* The proof, over the files as they are after the change. Its traces could NOT be removed:
     * the erasure is complete only if there are none. A dry run has those that it can foresee. */
    const pcow_audit_report *audit;
    const pcow_trace *const *cleaned; /* what was removed besides rows, by its former place */
    size_t cleaned_count;
    const char *receipt;      /* JSON, or NULL */
    const char *receipt_path; /* where it was saved; NULL if not, of which a note then tells */
    /* What the purge of a table gave up, or in a dry run would; and how many files it removed. */
    const int64_t *snapshots_given_up;
    size_t snapshot_count;
    int64_t files_purged;
    const uint8_t *row_values; /* with `only_row_values`: the subjects' own data, or NULL */
    size_t row_values_size;
} pcow_forget_report;

/* Removes or redacts the subjects' rows, removes their values from wherever else they stand, and
 * audits the result before it is committed or handed over. PCOW_OK means that all that could be
 * done is done: look at the audit in the report, which you free. */
PCOW_API pcow_status pcow_dataset_forget(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                                         const pcow_forget_options *options,
                                         pcow_forget_report **report, pcow_error *error);

/* NULL is allowed. */
PCOW_API void pcow_forget_report_free(pcow_forget_report *report);

/* Hands `text`, such as another library's error, to `on_masked` with asterisks over the subjects'
 * values and over each partition of a key column. `subjects` may be NULL for only the latter. */
PCOW_API pcow_status pcow_mask_subjects(struct ArrowArrayStream *subjects,
                                        const pcow_key_options *options, const char *text,
                                        pcow_path_fn on_masked, void *context, pcow_error *error);

/* The rest serves those who do not hold the subjects: a table's format, and the driver of an
 * erasure whose subjects and files are spread over many machines. */

typedef struct pcow_texts {
    const char *const *items;
    size_t count;
} pcow_texts;

/* What an item is, and what in it counts. These values never change. */
typedef enum pcow_question {
    PCOW_ASK_STATEMENT = 0, /* text about rows, such as a predicate: all of a key, as whole words */
    PCOW_ASK_REMARK = 1,    /* the same among ids and settings, where a number proves nothing */
    PCOW_ASK_PARTITION = 2, /* a path: all of a key, as "column=value" */
    PCOW_ASK_NAME = 3,      /* one name of a path: whatever a trace would mask */
    PCOW_ASK_FILE = 4,      /* the path of any file: whatever an audit finds there */
    PCOW_ASK_BOUNDS = 5     /* the path of a table's file: a key that its metadata admits */
} pcow_question;

/* Sets, for each item, the bit `1 << place` of each place in it that holds a subject. `places`
 * starts as zeros, and the answers for parts of the subjects combine by OR. */
typedef pcow_status (*pcow_ask_fn)(void *context, pcow_question question, pcow_texts items,
                                   uint32_t *places, pcow_error *error);

/* Answers so. Of the options only the key and `redact` count. A file is read as the table's if the
 * dataset lists it. */
PCOW_API pcow_status pcow_dataset_ask(pcow_dataset *dataset, struct ArrowArrayStream *subjects,
                                      const pcow_forget_options *options, pcow_question question,
                                      pcow_texts items, uint32_t *places, pcow_error *error);

/* What calls of pcow_dataset_forget on parts of a dataset have staged. */
typedef struct pcow_forget_parts {
    size_t struct_size;
    pcow_texts receipts; /* theirs, if one is wanted */
    pcow_texts replaced; /* the paths of the files that they replace or remove */
    int64_t subjects;
    int64_t subjects_unmatched;
    void *context;
    /* Commits their files, and sets the report's `snapshot` and `has_snapshot`. */
    pcow_status (*commit)(void *context, pcow_change_report *report, pcow_error *error);
    pcow_ask_fn ask;
} pcow_forget_parts;

/* Has the parts committed, and does all that pcow_dataset_forget does outside the live files. The
 * report's `change` is empty, and only its receipt repeats the traces of the parts. */
PCOW_API pcow_status pcow_dataset_forget_finish(pcow_dataset *dataset,
                                                const pcow_forget_parts *parts,
                                                const pcow_forget_options *options,
                                                pcow_forget_report **report, pcow_error *error);

#endif

/* Statuses, errors, the options that many calls share, and what holds for every call:
 *
 * 1. A call that can fail returns a pcow_status and fills `error`, which may be NULL. Its results
 *    are set only with PCOW_OK. A failure has changed no data, unless it is PCOW_COMMIT_UNKNOWN.
 *    NULL for a handle, or for another pointer that the call needs, is PCOW_INVALID_ARGUMENT.
 * 2. A struct that starts with `struct_size` can gain fields at its end. Declare yours with
 *    PCOW_INIT. Zero is the default of every option, and NULL options stand for all defaults.
 *    The library lists its own structs by pointer, and you free them with the call named for that.
 * 3. An ArrowArrayStream that you pass in is read to its end and released, on failure too. A stream
 *    or a schema that you are given is yours to release.
 * 4. A callback takes its context first and an error last, which is never NULL. It returns PCOW_OK
 *    to go on. Any other status ends the call with that status, and with what the callback put in
 *    the error, if anything; PCOW_CANCELLED needs no message. Only `note` and `close`, which cannot
 *    fail, return nothing. What a callback is shown lasts until it returns.
 * 5. Callbacks run on the thread that made the call, unless their comment says otherwise. A
 *    pcow_file or a pcow_storage may be shared between threads; any other handle belongs to one
 *    thread at a time. No setting is global, and nothing is printed.
 * 6. The values of an enum never change, and more may come.
 * 7. Rows, row groups, columns and pages count from 0. Text is UTF-8. */
#ifndef PCOW_COMMON_H
#define PCOW_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define PCOW_API extern "C" __attribute__((visibility("default")))
#else
#define PCOW_API __attribute__((visibility("default")))
#endif

/* Starts a struct with its size and all defaults:
 *     pcow_run_options options = PCOW_INIT(pcow_run_options); */
#define PCOW_INIT(type) \
    { .struct_size = sizeof(type) }

/* The library's version, such as "0.1.0". */
PCOW_API const char *pcow_version(void);

/* How many letters must be put in, taken out or replaced to turn one name into the other, whatever
 * their case: for suggesting what a user meant. Only the first 128 letters of each count. */
PCOW_API size_t pcow_name_distance(const char *a, const char *b);

/* Treat a status that you do not know as a failure. */
typedef enum pcow_status {
    PCOW_OK = 0,
    PCOW_INVALID_ARGUMENT = 1, /* an unknown column, a row that the file does not have */
    PCOW_NO_MEMORY = 2,
    PCOW_IO_ERROR = 3,
    PCOW_CORRUPT = 4,     /* the file is damaged, or is not Parquet */
    PCOW_UNSUPPORTED = 5, /* the file is valid, but uses something that is refused */
    PCOW_BAD_BATCH = 6,   /* a value does not fit its column, or a key is null or repeated */
    PCOW_CANCELLED = 7,   /* a callback asked to stop */
    PCOW_CONFLICT = 8,    /* another writer holds the data, or changed it meanwhile */
    /* It failed at or after the point where a change takes effect, so the change may stand. Do not
     * simply try again: recover the dataset, which leaves it all old or all new, and look. */
    PCOW_COMMIT_UNKNOWN = 9
} pcow_status;

/* Why a call failed, and where. A part of the place that does not apply is "" or -1.
 * Its size never changes, so that it needs no setting up: new fields come out of `reserved`. */
typedef struct pcow_error {
    pcow_status status;
    int32_t row_group;
    int64_t page; /* among the chunk's data pages */
    int64_t batch_row;
    char file[1024];
    char column[256];
    char message[1024];    /* the cause alone */
    uint64_t reserved[16]; /* zero */
} pcow_error;

/* Writes the place and the cause as one line, cut to fit `capacity`, and returns `text`:
 *     trips.parquet: column "tip", batch row 17: "n/a" is not a DOUBLE
 * The line is empty for a NULL `error`, and nothing is written to a NULL `text`. */
PCOW_API const char *pcow_error_format(const pcow_error *error, char *text, size_t capacity);

/* Hears how far a stage of the work has come, but no longer once a commit has begun. The names of
 * the stages are for people, and may change. `total` is 0 where it is not known. */
typedef pcow_status (*pcow_progress_fn)(void *context, const char *stage, uint64_t done,
                                        uint64_t total, pcow_error *error);

/* A file past one of these is PCOW_UNSUPPORTED, before the memory that it asks for is taken. */
typedef struct pcow_limits {
    size_t struct_size;
    size_t footer_size; /* in bytes, and of each page index too; default 256 MiB */
    /* In bytes, inflated, and with at least 4 for each value; default 1 GiB. A larger page can
     * still be copied. */
    size_t page_size;
    size_t columns; /* leaf columns; default 500,000 */
    size_t depth;   /* of the schema, where a list takes two levels; default 100, at most 200 */
    /* This one refuses nothing. About so many bytes stay in memory when a batch updates, upserts or
     * deletes by key, and the rest spills to a temporary file; default 512 MiB. */
    size_t memory;
} pcow_limits;

typedef struct pcow_storage pcow_storage; /* see storage.h */

typedef struct pcow_run_options {
    size_t struct_size;
    pcow_progress_fn progress;
    void *progress_context;
    size_t threads;            /* the calling one included; 0 means one for each core */
    pcow_storage *storage;     /* for s3:// paths; NULL takes the settings from the environment */
    const pcow_limits *limits; /* for the files that are opened with these options */
    /* Of the zstd, gzip and brotli pages that rows are written to, as each library counts. 0 takes
     * the table's, or else follows the file. One that a codec lacks is its nearest. */
    int64_t compression_level;
} pcow_run_options;

/* For the calls that look for a key and change nothing. */
typedef struct pcow_key_options {
    size_t struct_size;
    const char *const *key; /* the key's columns */
    size_t key_count;
    /* These as in pcow_change_options, for the calls that locate rows. An audit refuses them. */
    const char *const *include;
    size_t include_count;
    bool nulls_match;
} pcow_key_options;

#endif

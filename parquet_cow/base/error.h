/* Raises errors, passes them up, and adds their place on the way. */
#ifndef PCOW_BASE_ERROR_H
#define PCOW_BASE_ERROR_H

#include "parquet_cow/common.h"

/* Returns from the function unless `call` gives PCOW_OK. */
#define PCOW_TRY(call)                   \
    do {                                 \
        const pcow_status tried_ = call; \
        if (tried_ != PCOW_OK)           \
            return tried_;               \
    } while (0)

/* Marks a local whose address is given to `release` when its scope ends, so that PCOW_TRY may
 * leave early. It must have an initialiser. */
#define PCOW_CLEANUP(release) __attribute__((cleanup(release)))
#define PCOW_AUTO(type) PCOW_CLEANUP(type##_free) type

/* Sets the cause, clears the place, and yields `status`. A macro, so that analysers see that. */
#define PCOW_FAIL(error, status, ...) \
    (pcow_error_set(error, status, __VA_ARGS__), (pcow_status)(status))
#define PCOW_OUT_OF_MEMORY(error) PCOW_FAIL(error, PCOW_NO_MEMORY, "out of memory")

/* PCOW_FAIL, with that part of the place. */
#define PCOW_FAIL_IN_FILE(error, name, ...) pcow_in_file(PCOW_FAIL(error, __VA_ARGS__), error, name)
#define PCOW_FAIL_IN_COLUMN(error, path, ...) \
    pcow_in_column(PCOW_FAIL(error, __VA_ARGS__), error, path)

/* Returns from the function if an allocation gave NULL. */
#define PCOW_TRY_MEMORY(allocated, error) \
    PCOW_TRY((allocated) ? PCOW_OK : PCOW_OUT_OF_MEMORY(error))

/* The same as a PCOW_IO_ERROR, with ": " and the system's words for errno after the cause. */
#define PCOW_FAIL_ERRNO(error, ...) \
    (pcow_error_set_errno(error, __VA_ARGS__), (pcow_status)PCOW_IO_ERROR)

void pcow_error_set(pcow_error *error, pcow_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void pcow_error_set_errno(pcow_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Makes a failure that was caught in `fault` the caller's, and returns its status. */
static inline pcow_status pcow_error_pass(const pcow_error *fault, pcow_error *error) {
    if (error)
        *error = *fault;
    return fault->status;
}

/* Returns `status`, and adds to the cause of a failure. It needs no memory. */
pcow_status pcow_error_append(pcow_status status, pcow_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns `status`, or PCOW_COMMIT_UNKNOWN in place of a failure. */
static inline pcow_status pcow_past_commit(pcow_status status, pcow_error *error) {
    if (status != PCOW_OK && error)
        error->status = PCOW_COMMIT_UNKNOWN;
    return status == PCOW_OK ? PCOW_OK : PCOW_COMMIT_UNKNOWN;
}

/* Readies the error that a caller's callback is given, and returns it. */
static inline pcow_error *pcow_callback_prepare(pcow_error *heard) {
    heard->row_group = -1;
    heard->page = heard->batch_row = -1;
    heard->file[0] = heard->column[0] = heard->message[0] = '\0';
    return heard;
}

/* Makes a whole error of what a caller's callback left in `heard`, and returns `status`. */
pcow_status pcow_callback_status(pcow_status status, const pcow_error *heard, pcow_error *error);

/* Copies text into a field of an error, cut at a character's boundary. */
void pcow_error_copy_text(char *field, size_t capacity, const char *text);

/* Each of these returns `status`. After a failure it fills in its part of the place, unless a
 * callee, which knows better, already has. */

static inline pcow_status pcow_in_file(pcow_status status, pcow_error *error, const char *name) {
    if (status != PCOW_OK && error && !error->file[0])
        pcow_error_copy_text(error->file, sizeof error->file, name);
    return status;
}

static inline pcow_status pcow_in_column(pcow_status status, pcow_error *error, const char *path) {
    if (status != PCOW_OK && error && !error->column[0])
        pcow_error_copy_text(error->column, sizeof error->column, path);
    return status;
}

static inline pcow_status pcow_in_row_group(pcow_status status, pcow_error *error, size_t group) {
    if (status != PCOW_OK && error && error->row_group < 0)
        error->row_group = (int32_t)group;
    return status;
}

static inline pcow_status pcow_in_page(pcow_status status, pcow_error *error, size_t page) {
    if (status != PCOW_OK && error && error->page < 0)
        error->page = (int64_t)page;
    return status;
}

static inline pcow_status pcow_in_batch_row(pcow_status status, pcow_error *error, size_t row) {
    if (status != PCOW_OK && error && error->batch_row < 0)
        error->batch_row = (int64_t)row;
    return status;
}

#endif

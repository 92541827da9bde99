/* The process's dealings with its user: standard streams, progress and signals. */
#ifndef PCOW_CLI_CONSOLE_H
#define PCOW_CLI_CONSOLE_H

#include <parquet_cow/common.h>

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_INCOMPLETE = 3,
    EXIT_COMMIT_UNKNOWN = 4
};

/* The count, and the "s" that its noun then needs, for the format "%lld row%s". */
#define COUNTED(count) (long long)(count), (count) == 1 ? "" : "s"

/* Call this before any file is opened. */
void console_open(void);

/* A pcow_progress_fn that draws on a terminal, and cancels once a caught signal has come. */
pcow_status console_progress(void *context, const char *stage, uint64_t done, uint64_t total,
                             pcow_error *error);

/* From here on, a signal to stop cancels the work instead of ending the process. */
void console_catch_signals(void);

bool console_is_interrupted(void);

/* Ends the process by the signal that was caught, if any, so that a calling script stops too. */
void console_resend_signal(void);

/* Write to standard output. A failure shows in console_flush, and makes print_bytes false. */
__attribute__((format(printf, 1, 2))) void print(const char *format, ...);
bool print_bytes(const char *bytes, size_t size);

/* Prints text from a file, with control characters made harmless, padded to `width`. */
void print_name(const char *text, size_t width);

/* Gives 0 if all output has been accepted, and otherwise the errno of the first failure. */
int console_flush(void);

/* Write one line to standard error. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
void note_error(const pcow_error *error);

#endif

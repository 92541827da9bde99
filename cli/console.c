#include "console.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* Work that ends sooner than this never shows progress. */
enum { FIRST_PROGRESS_MICROSECONDS = 300000, NEXT_PROGRESS_MICROSECONDS = 100000 };

static atomic_int caught_signal;
static int output_errno;
static atomic_bool may_have_committed;
static struct {
    bool is_wanted;
    bool is_shown;
    int64_t next_time;
} progress;

/* GLib and Thrift end the process by a signal when an allocation fails. */
static void exit_if_out_of_memory(int number) {
    static const char before[] = "pcow: out of memory\n";
    static const char after[] =
        "pcow: out of memory, and the change may stand: run `pcow recover`\n";
    if (errno != ENOMEM) {
        (void)raise(number);
        return;
    }
    const char *text = may_have_committed ? after : before;
    (void)!write(STDERR_FILENO, text, strlen(text));
    _exit(may_have_committed ? EXIT_COMMIT_UNKNOWN : EXIT_FAILED);
}

/* Printing the message would need memory, and so lose errno. */
static void on_fatal_message(const char *domain, GLogLevelFlags level, const char *text,
                             void *data) {
    if (strstr(text, "failed to allocate")) {
        errno = ENOMEM;
        exit_if_out_of_memory(SIGABRT);
    }
    g_log_default_handler(domain, level, text, data);
}

void console_open(void) {
    caught_signal = output_errno = 0;
    may_have_committed = false;

    /* A data file that took the number of a closed stream would receive what is printed. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != stream)
            _exit(EXIT_FAILURE);

    /* As errors of `write`, these let an edit clean up after itself. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    const struct sigaction once = {.sa_handler = exit_if_out_of_memory,
                                   .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGABRT, &once, NULL);
    sigaction(SIGTRAP, &once, NULL);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal_message, NULL);

    progress.is_wanted = isatty(STDERR_FILENO) && g_strcmp0(getenv("TERM"), "dumb") != 0;
    progress.next_time = g_get_monotonic_time() + FIRST_PROGRESS_MICROSECONDS;
}

static void clear_progress(void) {
    if (progress.is_shown)
        (void)fputs("\r\033[K", stderr);
    progress.is_shown = false;
}

pcow_status console_progress(void *context, const char *stage, uint64_t done, uint64_t total,
                             pcow_error *error) {
    (void)context, (void)error;
    if (g_str_equal(stage, "committing"))
        may_have_committed = true;
    if (progress.is_wanted && g_get_monotonic_time() >= progress.next_time) {
        if (total > 0)
            (void)fprintf(stderr, "\r%s %3.0f%%\033[K", stage,
                          100.0 * (double)done / (double)total);
        else
            (void)fprintf(stderr, "\r%s\033[K", stage);
        progress.is_shown = true;
        progress.next_time = g_get_monotonic_time() + NEXT_PROGRESS_MICROSECONDS;
    }
    return caught_signal == 0 ? PCOW_OK : PCOW_CANCELLED;
}

static void remember_signal(int number) {
    caught_signal = number;
}

void console_catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction catch = {.sa_handler = remember_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        /* What nohup or a shell chose to ignore stays ignored. */
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &catch, NULL);
    }
}

bool console_is_interrupted(void) {
    return caught_signal != 0;
}

void console_resend_signal(void) {
    if (caught_signal != 0) {
        (void)signal(caught_signal, SIG_DFL);
        (void)raise(caught_signal);
    }
}

static void record_output(bool succeeded) {
    if (!succeeded && output_errno == 0)
        output_errno = errno;
}

void print(const char *format, ...) {
    clear_progress();
    va_list args;
    va_start(args, format);
    record_output(vprintf(format, args) >= 0);
    va_end(args);
}

bool print_bytes(const char *bytes, size_t size) {
    clear_progress();
    record_output(fwrite(bytes, 1, size, stdout) == size);
    return output_errno == 0;
}

static char *printable(const char *text) {
    char *copy = g_utf8_make_valid(text, -1);
    for (char *at = copy; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = '?';
    return copy;
}

void print_name(const char *text, size_t width) {
    g_autofree char *name = printable(text);
    const size_t length = (size_t)g_utf8_strlen(name, -1);
    print("%s%*s", name, length < width ? (int)(width - length) : 0, "");
}

int console_flush(void) {
    clear_progress();
    record_output(fflush(stdout) == 0);
    return output_errno;
}

void note(const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *line = printable(text);
    console_flush();
    (void)fprintf(stderr, "pcow: %s\n", line);
}

void note_error(const pcow_error *error) {
    char text[sizeof *error + 128];
    note("%s", pcow_error_format(error, text, sizeof text));
}

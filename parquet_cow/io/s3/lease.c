/* A lock in S3: a small object that its holder writes again every few seconds. One that has not
 * been written for its term, by the server's clock, may be taken over.
 *
 * A holder that stalls can lose it unawares, so what it writes must be safe to arrive late. */
#include "io/s3/calls.h"

#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

/* The term, in seconds, is stated in the object, so that it may differ between writers. */
#define TERM_HEADER "x-amz-meta-pcow-lease"
#define TERM_TEXT "30"
#define VERSION_HEADER "x-amz-meta-pcow-lease-version"
#define VERSION_TEXT "1"
enum { VERSION = 1, TERM_SECONDS = 30, RENEWAL_SECONDS = 5 };

typedef struct pcow_s3_lease {
    pcow_storage *storage;
    pthread_t keeper;
    pthread_mutex_t lock; /* for all below */
    pthread_cond_t released;
    pcow_etag etag;
    time_t term_began; /* no later than the server thinks */
    bool is_lost;
    bool is_released;
    char path[];
} pcow_s3_lease;

/* This clock goes on while the machine sleeps. */
static time_t now(void) {
    struct timespec moment = {0};
    clock_gettime(CLOCK_BOOTTIME, &moment);
    return moment.tv_sec;
}

/* The content is random, so that each term has its own ETag. */
static pcow_status begin_term(pcow_s3_lease *lease, pcow_error *error) {
    pcow_token content;
    PCOW_TRY(pcow_token_new(&content, error));
    pcow_header version = {VERSION_HEADER, VERSION_TEXT, NULL};
    const pcow_header term = {TERM_HEADER, TERM_TEXT, &version};
    pcow_s3_target target = {lease->path, lease->etag.text, .properties = &term};
    PCOW_AUTO(pcow_s3_client) client = {.storage = lease->storage};
    const time_t began = now();
    PCOW_TRY(pcow_s3_put(&client, &target, pcow_bytes_of_text(content.text), error));
    lease->etag = target.written;
    lease->term_began = began;
    return PCOW_OK;
}

static bool is_held(pcow_s3_lease *lease) {
    lease->is_lost |= now() - lease->term_began >= TERM_SECONDS;
    return !lease->is_lost;
}

/* The conditions on our writes do not suffice: some servers ignore them once the object is gone. */
static pcow_status confirm(pcow_s3_lease *lease, pcow_error *error) {
    if (is_held(lease)) {
        PCOW_AUTO(pcow_s3_client) client = {.storage = lease->storage};
        pcow_s3_object found;
        PCOW_TRY(pcow_s3_head(&client, lease->path, NULL, &found, error));
        lease->is_lost = strcmp(found.etag.text, lease->etag.text) != 0;
    }
    if (is_held(lease))
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, lease->path, PCOW_CONFLICT,
                             "the lock was lost meanwhile; try again");
}

/* A renewal that ends after the term may have found the lease taken and given up again. */
static void renew(pcow_s3_lease *lease) {
    const time_t began = lease->term_began;
    if (confirm(lease, NULL) == PCOW_OK)
        lease->is_lost = begin_term(lease, NULL) == PCOW_CONFLICT || now() - began >= TERM_SECONDS;
}

static void *keep_renewing(void *context) {
    pcow_s3_lease *lease = context;
    pthread_mutex_lock(&lease->lock);
    while (!lease->is_released) {
        struct timespec due = {0};
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_sec += RENEWAL_SECONDS;
        if (pthread_cond_timedwait(&lease->released, &lease->lock, &due) != 0)
            renew(lease);
    }
    pthread_mutex_unlock(&lease->lock);
    return NULL;
}

/* Signals are for the caller's threads. */
static bool start_keeper(pcow_s3_lease *lease) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&lease->released, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&lease->lock, NULL);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(&lease->keeper, NULL, keep_renewing, lease) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void give_up(pcow_s3_lease *lease) {
    if (is_held(lease))
        (void)pcow_s3_remove(lease->storage, lease->path, lease->etag.text, NULL);
    pthread_cond_destroy(&lease->released);
    pthread_mutex_destroy(&lease->lock);
    free(lease);
}

static bool read_date(const char *text, time_t *moment) {
    const locale_t english = text ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : (locale_t)0;
    if (!english)
        return false;
    struct tm fields = {0};
    const bool is_date = strptime_l(text, "%a, %d %b %Y %H:%M:%S", &fields, english) != NULL;
    freelocale(english);
    *moment = timegm(&fields);
    return is_date;
}

/* PCOW_CONFLICT while it is another's, or the server does not tell its age. */
static pcow_status acquire(pcow_s3_lease *lease, pcow_error *error) {
    PCOW_AUTO(pcow_s3_client) client = {.storage = lease->storage};
    pcow_s3_object found;
    uint64_t term, version;
    PCOW_TRY(pcow_s3_head(&client, lease->path, NULL, &found, error));
    if (!pcow_s3_number(pcow_header_get(found.headers, TERM_HEADER), &term))
        term = TERM_SECONDS;
    if (pcow_s3_number(pcow_header_get(found.headers, VERSION_HEADER), &version) &&
        version > VERSION)
        return PCOW_FAIL_IN_FILE(error, lease->path, PCOW_UNSUPPORTED,
                                 "the lock has version %" PRIu64 ": use a newer parquet_cow",
                                 version);
    time_t date, written;
    const bool has_run_out = read_date(pcow_header_get(found.headers, "date"), &date) &&
                             read_date(pcow_header_get(found.headers, "last-modified"), &written) &&
                             date > written && (uint64_t)(date - written) > term;
    if (found.exists && !has_run_out)
        return PCOW_CONFLICT;
    lease->etag = found.etag;
    return begin_term(lease, error);
}

pcow_status pcow_s3_lease_try(void *storage, const char *path, void **lease, pcow_error *error) {
    pcow_s3_lease *made = calloc(1, sizeof *made + strlen(path) + 1);
    PCOW_TRY_MEMORY(made, error);
    made->storage = storage;
    memcpy(made->path, path, strlen(path) + 1);
    const pcow_status status = acquire(made, error);
    if (status != PCOW_OK) {
        free(made);
        return status == PCOW_CONFLICT ? PCOW_OK : status;
    }
    if (!start_keeper(made)) {
        give_up(made);
        return PCOW_FAIL(error, PCOW_NO_MEMORY, "cannot start a thread");
    }
    *lease = made;
    return PCOW_OK;
}

pcow_status pcow_s3_lease_confirm(void *held, pcow_error *error) {
    pcow_s3_lease *lease = held;
    pthread_mutex_lock(&lease->lock);
    const pcow_status status = confirm(lease, error);
    pthread_mutex_unlock(&lease->lock);
    return status;
}

void pcow_s3_lease_release(void *held) {
    pcow_s3_lease *lease = held;
    pthread_mutex_lock(&lease->lock);
    lease->is_released = true;
    pthread_cond_signal(&lease->released);
    pthread_mutex_unlock(&lease->lock);
    pthread_join(lease->keeper, NULL);
    give_up(lease);
}

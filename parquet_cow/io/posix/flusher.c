#include "io/posix/flusher.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static void *flush(void *context) {
    pcow_flusher *flusher = context;
    if (fdatasync(flusher->descriptor) != 0)
        flusher->failure = errno;
    flusher->is_busy = false;
    return NULL;
}

bool pcow_flusher_start(pcow_flusher *flusher, int descriptor) {
    if (flusher->is_busy || !pcow_flusher_wait(flusher))
        return false;
    flusher->descriptor = descriptor;
    flusher->is_busy = true;
    /* Signals belong to the program. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    flusher->has_thread = pthread_create(&flusher->thread, NULL, flush, flusher) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!flusher->has_thread)
        flusher->is_busy = false;
    return flusher->has_thread;
}

bool pcow_flusher_wait(pcow_flusher *flusher) {
    if (flusher->has_thread)
        pthread_join(flusher->thread, NULL);
    flusher->has_thread = false;
    if (flusher->failure)
        errno = flusher->failure;
    return !flusher->failure;
}

/* Descriptors that carry locks. */
#include "io/local.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <unistd.h>

#include "io/posix/access.h"
#include "io/posix/file.h"

/* A handler of fork takes no argument, so this is the library's only global state. */
enum { MOST_TRACKED = 1 << 16 };
static atomic_bool is_tracked[MOST_TRACKED];
static pthread_once_t handler_once = PTHREAD_ONCE_INIT;

/* The numbers stay taken, because the thread that forked may yet close them. */
static void drop_in_child(void) {
    for (int descriptor = 0; descriptor < MOST_TRACKED; descriptor++) {
        if (!atomic_load_explicit(&is_tracked[descriptor], memory_order_relaxed))
            continue;
        const int harmless = open("/", O_PATH | O_CLOEXEC);
        dup3(harmless, descriptor, O_CLOEXEC);
        close(harmless);
    }
}

static void install_handler(void) {
    pthread_atfork(NULL, NULL, drop_in_child);
}

int pcow_lock_descriptor_open(int directory, const char *path, int flags) {
    pthread_once(&handler_once, install_handler);
    const int descriptor = openat(directory, path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor >= 0 && descriptor < MOST_TRACKED)
        is_tracked[descriptor] = true;
    return descriptor;
}

void pcow_lock_descriptor_close(int descriptor) {
    if (descriptor < 0)
        return;
    const int reason = errno;
    /* Closing alone leaves them to a child of vfork, which runs no handler, until its exec. */
    flock(descriptor, LOCK_UN);
    fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    if (descriptor < MOST_TRACKED)
        is_tracked[descriptor] = false;
    close(descriptor);
    errno = reason;
}

bool pcow_descriptor_is_at(int descriptor, const char *path) {
    struct stat named, held;
    return stat(path, &named) == 0 && fstat(descriptor, &held) == 0 &&
           pcow_is_same_inode(&named, &held);
}

int pcow_lock_path(const char *path, int flags) {
    for (;;) {
        const int descriptor = pcow_lock_descriptor_open(AT_FDCWD, path, flags);
        if (descriptor < 0)
            return -1;
        const bool is_locked = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
        /* The holder before us may have put a new file in the place of the one that we locked. */
        if (is_locked && pcow_descriptor_is_at(descriptor, path))
            return descriptor;
        pcow_lock_descriptor_close(descriptor);
        if (!is_locked)
            return -1;
    }
}

void pcow_share_lock(int lock, const char *directory) {
    struct stat facts;
    pcow_access access;
    if (fstat(lock, &facts) != 0 || facts.st_size > 0 || facts.st_nlink != 1 ||
        facts.st_uid != geteuid() || pcow_access_of_path(directory, &access, NULL) != PCOW_OK)
        return;
    pcow_access_require(&access, ACL_WRITE);
    pcow_access_limit(&access, ACL_READ | ACL_WRITE);
    pcow_access_set_owner(&access, access.owner, ACL_READ | ACL_WRITE);
    (void)pcow_access_give(lock, &access, false, NULL);
}

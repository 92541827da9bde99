#include "base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/arguments.h"
#include "base/bytes.h"
#include "base/spill_file.h"

enum {
    /* The kernel caches a file in aligned pieces of up to this size, and a store needs room on the
     * disk for all of its piece. So room is taken and given back only in whole ones. */
    HUGE_PAGE = 2 << 20,
    WORTH_HUGE_PAGES = 2 * HUGE_PAGE,
    ROOM_TO_GROW = 8, /* a large block may become so many times as large before it must move */
    WORTH_MAPPING = 4096,
    MAPPINGS_A_DOUBLING = 2048, /* of that size, since a process may have only some 65,000 */
    LEAST_RESIDENT = 8 << 20,
    WATCH_NANOS = 2000000
};

typedef struct mapping {
    struct mapping *next;
    struct mapping **link; /* what points to this one */
    uint8_t *start;
    size_t offset;
    size_t size;
} mapping;

/* Stands before each block. */
typedef struct header {
    alignas(max_align_t) mapping *mapped; /* NULL on the heap */
    size_t size;                          /* with the header */
} header;

struct pcow_spill {
    size_t budget;
    atomic_size_t on_heap;
    atomic_size_t mapping_count;
    atomic_bool is_used; /* so the file is open, and the watcher runs */

    pthread_mutex_t file_lock; /* for the next three; the disk may keep it long */
    int file;
    size_t end;
    pcow_error fault;

    pthread_mutex_t lock; /* for the rest */
    mapping *mappings;
    int statistics;   /* /proc/self/statm, or -1 */
    size_t of_others; /* what was resident when none of the file was */
    pthread_t watcher;
    pthread_cond_t closed;
    bool is_closing;
};

/* Faulting small pages in would cost more than filling them. The advice covers whole pages, since a
 * mapping that it split could not be grown in place. */
static void *prefer_huge_pages(void *memory, size_t size) {
    if (memory && size >= WORTH_HUGE_PAGES) {
        const size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
        (void)madvise((char *)memory - into_page, into_page + size, MADV_HUGEPAGE);
    }
    return memory;
}

/* The bytes that the process has resident of all files, or SIZE_MAX if it cannot be told. */
static size_t resident_size(int statistics) {
    char text[128] = "", *at = text;
    if (pread(statistics, text, sizeof text - 1, 0) <= 0)
        return SIZE_MAX;
    size_t pages = 0;
    for (int field = 0; field < 3; field++)
        pages = strtoull(at, &at, 10);
    return pages * (size_t)getpagesize();
}

/* The heap's blocks and the file's share 3/8 of the budget. The rest is for reading and rewriting.
 */
static size_t resident_allowed(const pcow_spill *spill) {
    const size_t eighth = spill->budget / 8, on_heap = spill->on_heap;
    return PCOW_MAX(3 * eighth - PCOW_MIN(on_heap, 2 * eighth), (size_t)LEAST_RESIDENT);
}

static void relieve(pcow_spill *spill) {
    const size_t now = resident_size(spill->statistics);
    spill->of_others = PCOW_MIN(spill->of_others, now);
    if (now != SIZE_MAX && now - spill->of_others <= resident_allowed(spill))
        return;
    for (const mapping *each = spill->mappings; each; each = each->next)
        (void)madvise(each->start, each->size, MADV_DONTNEED);
    /* Others' files may have grown, but some of this is our own, back already. */
    const size_t left = resident_size(spill->statistics);
    spill->of_others = PCOW_MIN(left, pcow_size_add(spill->of_others, LEAST_RESIDENT));
}

void pcow_spill_relieve(pcow_spill *spill) {
    if (!pcow_spill_is_used(spill))
        return;
    pthread_mutex_lock(&spill->lock);
    relieve(spill);
    pthread_mutex_unlock(&spill->lock);
}

static void *watch(void *context) {
    enum { SECOND = 1000000000 };
    pcow_spill *spill = context;
    pthread_mutex_lock(&spill->lock);
    while (!spill->is_closing) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_sec += (until.tv_nsec + WATCH_NANOS) / SECOND;
        until.tv_nsec = (until.tv_nsec + WATCH_NANOS) % SECOND;
        pthread_cond_timedwait(&spill->closed, &spill->lock, &until);
        relieve(spill);
    }
    pthread_mutex_unlock(&spill->lock);
    return NULL;
}

static void close_files(const pcow_spill *spill) {
    close(spill->file);
    if (spill->statistics >= 0)
        close(spill->statistics);
}

static pcow_status begin_file(pcow_spill *spill, pcow_error *error) {
    PCOW_TRY(pcow_spill_file_open(&spill->file, error));
    spill->statistics = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    spill->of_others = resident_size(spill->statistics);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    spill->is_used = pthread_create(&spill->watcher, NULL, watch, spill) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (spill->is_used)
        return PCOW_OK;
    close_files(spill);
    return PCOW_OUT_OF_MEMORY(error);
}

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

/* Takes room on the disk for a range of the file. Its lock is held, as for the next. A piece that
 * starts before `from` has its room and may be in use, and on a file system that cannot book,
 * glibc writes zeros back where it has read them. */
static pcow_status book(pcow_spill *spill, size_t from, size_t to) {
    from = round_up(from, HUGE_PAGE);
    if (from >= to)
        return PCOW_OK;
    do
        errno = posix_fallocate(spill->file, (off_t)from, (off_t)(round_up(to, HUGE_PAGE) - from));
    while (errno == EINTR);
    if (errno == 0)
        return PCOW_OK;
    pcow_error_set_errno(&spill->fault, "cannot spill the batch to a temporary file");
    return pcow_error_append(PCOW_IO_ERROR, &spill->fault,
                             "; set TMPDIR to a directory with more room, or allow more memory");
}

static header *map(pcow_spill *spill, size_t size, bool may_grow) {
    if (!spill->is_used && begin_file(spill, &spill->fault) != PCOW_OK)
        return NULL;
    const bool is_large = size >= HUGE_PAGE;
    const size_t unit = is_large ? HUGE_PAGE : (size_t)getpagesize();
    const size_t offset = round_up(spill->end, unit);
    const size_t room = round_up(is_large && may_grow ? size * ROOM_TO_GROW : size, unit);
    mapping *made = book(spill, offset, offset + size) == PCOW_OK ? malloc(sizeof *made) : NULL;
    void *start =
        made ? mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_SHARED, spill->file, (off_t)offset)
             : MAP_FAILED;
    if (start == MAP_FAILED) {
        free(made);
        return NULL;
    }
    (void)madvise(start, room, MADV_DONTFORK);
    pthread_mutex_lock(&spill->lock);
    *made = (mapping){spill->mappings, &spill->mappings, start, offset, room};
    if (made->next)
        made->next->link = &made->next;
    spill->mappings = made;
    spill->mapping_count++;
    pthread_mutex_unlock(&spill->lock);
    spill->end = offset + room;
    ((header *)start)->mapped = made;
    return start;
}

/* A block of the file: `old` made larger if it is one and has the room, or else a new one. */
static header *take_from_file(pcow_spill *spill, header *old, size_t size, bool may_grow) {
    const mapping *own = old ? old->mapped : NULL;
    pthread_mutex_lock(&spill->file_lock);
    header *made = old;
    if (!own || size > own->size)
        made = map(spill, size, may_grow);
    else if (size > old->size &&
             book(spill, own->offset + old->size, own->offset + size) != PCOW_OK)
        made = NULL;
    pthread_mutex_unlock(&spill->file_lock);
    if (made)
        made->size = size;
    return made;
}

static void unmap(pcow_spill *spill, mapping *gone) {
    pthread_mutex_lock(&spill->lock);
    *gone->link = gone->next;
    if (gone->next)
        gone->next->link = gone->link;
    spill->mapping_count--;
    pthread_mutex_unlock(&spill->lock);
    munmap(gone->start, gone->size);
    if (gone->offset % HUGE_PAGE == 0 && gone->size % HUGE_PAGE == 0)
        (void)fallocate(spill->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                        (off_t)gone->offset, (off_t)gone->size);
    free(gone);
}

/* Once a batch has proved too large, the budget is better spent on the file's pages. */
static bool suits_heap(const pcow_spill *spill, size_t size, size_t growth) {
    const size_t doublings = PCOW_MIN(spill->mapping_count / MAPPINGS_A_DOUBLING, (size_t)32);
    return size < PCOW_MIN(spill->budget, (size_t)WORTH_MAPPING) << doublings ||
           spill->on_heap + growth <= spill->budget / (spill->is_used ? 8 : 2);
}

static void *on_heap(pcow_spill *spill, header *made, size_t size, size_t growth) {
    if (!prefer_huge_pages(made, size))
        return NULL;
    *made = (header){.size = size};
    spill->on_heap += growth;
    return made + 1;
}

static bool is_absurd(size_t size) {
    return size > PTRDIFF_MAX / 4 / ROOM_TO_GROW;
}

void *pcow_spill_resize(pcow_spill *spill, void *block, size_t size) {
    if (!spill)
        return prefer_huge_pages(realloc(block, size), size);
    if (is_absurd(size))
        return NULL;
    header *old = block ? (header *)block - 1 : NULL;
    const size_t old_size = old ? old->size : 0;
    size = PCOW_MAX(size + sizeof(header), old_size);
    if (!(old && old->mapped) && suits_heap(spill, size, size - old_size))
        return on_heap(spill, realloc(old, size), size, size - old_size);
    header *made = take_from_file(spill, old, size, true);
    if (made && old && made != old) {
        memcpy(made + 1, block, old_size - sizeof(header));
        pcow_spill_release(spill, block);
    }
    return made ? made + 1 : NULL;
}

void *pcow_spill_on_disk(pcow_spill *spill, size_t size) {
    header *made =
        is_absurd(size) ? NULL : take_from_file(spill, NULL, size + sizeof(header), false);
    return made ? made + 1 : NULL;
}

void *pcow_spill_zeros(pcow_spill *spill, size_t count, size_t size) {
    const size_t bytes = pcow_size_multiply(count, size), whole = bytes + sizeof(header);
    if (!spill)
        return prefer_huge_pages(calloc(count, size), bytes);
    return !is_absurd(bytes) && suits_heap(spill, whole, whole)
               ? on_heap(spill, calloc(1, whole), whole, whole)
               : pcow_spill_on_disk(spill, bytes);
}

void pcow_spill_release(pcow_spill *spill, void *block) {
    if (!spill || !block) {
        free(block);
        return;
    }
    header *gone = (header *)block - 1;
    if (gone->mapped) {
        unmap(spill, gone->mapped);
        return;
    }
    spill->on_heap -= gone->size;
    free(gone);
}

void pcow_spill_count(pcow_spill *spill, ptrdiff_t size) {
    if (spill)
        spill->on_heap += (size_t)size;
}

size_t pcow_spill_budget(const pcow_spill *spill) {
    return spill ? spill->budget : SIZE_MAX;
}

bool pcow_spill_is_used(pcow_spill *spill) {
    return spill && spill->is_used;
}

pcow_status pcow_spill_explain(pcow_spill *spill, pcow_status status, pcow_error *error) {
    return status == PCOW_NO_MEMORY && spill && spill->fault.status != PCOW_OK
               ? pcow_error_pass(&spill->fault, error)
               : status;
}

pcow_status pcow_spill_new(size_t budget, pcow_spill **spill, pcow_error *error) {
    PCOW_REQUIRE(spill, error);
    pcow_spill *made = calloc(1, sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    made->budget = budget ? budget : PCOW_MEMORY_DEFAULT;
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&made->closed, &steady);
    pthread_condattr_destroy(&steady);
    pthread_mutex_init(&made->lock, NULL);
    pthread_mutex_init(&made->file_lock, NULL);
    *spill = made;
    return PCOW_OK;
}

void pcow_spill_free(pcow_spill *spill) {
    if (!spill)
        return;
    if (spill->is_used) {
        pthread_mutex_lock(&spill->lock);
        spill->is_closing = true;
        pthread_cond_signal(&spill->closed);
        pthread_mutex_unlock(&spill->lock);
        pthread_join(spill->watcher, NULL);
        close_files(spill);
    }
    pthread_mutex_destroy(&spill->file_lock);
    pthread_cond_destroy(&spill->closed);
    pthread_mutex_destroy(&spill->lock);
    free(spill);
}

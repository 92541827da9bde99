/* Stands between the library and a source that lies off the disk, or whose requests are costly. For
 * any other source the hints do nothing. */
#ifndef PCOW_IO_REMOTE_H
#define PCOW_IO_REMOTE_H

#include "io/cache.h"
#include "io/extended.h"

typedef struct pcow_remote {
    pcow_source inner;
    pcow_cache *cache;     /* NULL where requests are cheap */
    pcow_storage *storage; /* held; NULL for a caller's bare source */
    char path[];
} pcow_remote;

/* The end of a file, which is fetched when it is opened. */
enum { PCOW_TAIL_FETCH = 128 << 10 };

pcow_status pcow_remote_new(const char *path, pcow_remote **remote, pcow_error *error);
void pcow_remote_free(void *remote);

/* Takes over both, on failure too, and puts its own source in the place of `source`. */
pcow_status pcow_remote_wrap(pcow_remote *remote, pcow_source *source, pcow_error *error);

/* The same for a caller's source, if it says that its requests are costly. */
pcow_status pcow_source_wrap(pcow_source *source, pcow_error *error);

/* NULL for a source of another kind, and for NULL. */
const pcow_remote *pcow_remote_of(const pcow_source *source);

/* As its maker knows it. */
static inline const pcow_source *pcow_source_unwrapped(const pcow_source *source) {
    return pcow_remote_of(source) ? &pcow_remote_of(source)->inner : source;
}

/* Whether `path` names the file that `source` reads, or did when that was opened. */
bool pcow_was_source(const pcow_source *source, const char *path);

/* Whether each of its reads is a costly request. */
bool pcow_source_is_remote(const pcow_source *source);

/* Most of these bytes will be read. */
void pcow_source_expect(const pcow_source *source, uint64_t offset, uint64_t size);

/* These ascending spans will be read next. */
pcow_status pcow_source_prefetch(const pcow_source *source, const pcow_byte_span *spans,
                                 size_t count, pcow_error *error);

#endif

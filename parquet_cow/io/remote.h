/* Stands between the library and a source that lies off the disk, or whose requests are costly.
 *
 * It turns many small reads into few large ones, and keeps what came. A read that misses fetches a
 * little more than it needs; twice as much as the last time, when it goes on where that ended; and
 * a whole window, inside a span that was announced as dense. Many threads may read at once. */
#ifndef PCOW_IO_REMOTE_H
#define PCOW_IO_REMOTE_H

#include "io/source.h"

typedef struct pcow_remote {
    pcow_source inner;
    pcow_storage *storage; /* held; NULL for a caller's bare source */
    char *path;
} pcow_remote;

/* The end of a file, which is fetched when it is opened. */
enum { PCOW_TAIL_FETCH = 128 << 10 };

/* Makes `source` of what it takes out of `remote`. Free that after any call. */
pcow_status pcow_remote_wrap(pcow_remote *remote, pcow_source *source, pcow_error *error);
void pcow_remote_free(pcow_remote *remote);

/* The same in place of a caller's source, if it says that its requests are costly. */
pcow_status pcow_source_wrap(pcow_source *source, pcow_error *error);

/* NULL for a source of another kind, and for NULL. */
const pcow_remote *pcow_remote_of(const pcow_source *source);

/* As its maker knows it. */
static inline const pcow_source *pcow_source_unwrapped(const pcow_source *source) {
    return pcow_remote_of(source) ? &pcow_remote_of(source)->inner : source;
}

/* Whether each of its reads is a costly request. For any other, the next two do nothing. They are
 * hints, and cut their spans to the file. */
bool pcow_source_is_remote(const pcow_source *source);

/* Most of these bytes will be read. */
void pcow_source_expect(const pcow_source *source, uint64_t offset, uint64_t size);

/* Fetches ascending spans at once, the near ones merged. Those in a dense span wait for it. */
pcow_status pcow_source_prefetch(const pcow_source *source, const pcow_byte_span *spans,
                                 size_t count, pcow_error *error);

#endif

/* Maps files. A mirror stands in for one off the disk: memory of its size, filled where needed. */
#ifndef PCOW_IO_MIRROR_H
#define PCOW_IO_MIRROR_H

#include "io/files.h"

typedef struct pcow_mirror pcow_mirror;

/* `bytes->data` is NULL when there is no such file. Where `mirror` is set, bytes must be filled
 * before they are read, and then stay until they are unmapped. `changed` gets the time at which the
 * file was last written or renamed, in nanoseconds, or UINT64_MAX. Those two may be NULL. */
pcow_status pcow_map(pcow_storage *storage, const char *path, pcow_bytes *bytes,
                     pcow_mirror **mirror, uint64_t *changed, pcow_error *error);

void pcow_unmap(pcow_bytes *bytes);

/* Lets the system take back the memory of mapped bytes, which can still be read. */
void pcow_release_pages(pcow_bytes bytes);

/* NULL is allowed. */
void pcow_mirror_free(pcow_mirror *mirror);

/* The spans come in any order, and are cut to the file. Many threads may fill at once. */
pcow_status pcow_mirror_fill(pcow_mirror *mirror, const pcow_byte_span *spans, size_t count,
                             pcow_error *error);

#endif

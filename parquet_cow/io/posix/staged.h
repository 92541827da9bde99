/* A local file in the making, which gets its name only when it is whole and flushed. */
#ifndef PCOW_IO_POSIX_STAGED_H
#define PCOW_IO_POSIX_STAGED_H

#include "io/writing.h"

/* The new file will stand at its path, or where a symbolic link there leads. It takes after its
 * source if that is local, and else after `like`; a copy of an object is private. Nothing is
 * created before the first byte arrives. `file` is that of a pcow_writing. */
pcow_status pcow_staged_new(void *context, const pcow_new_file *file, pcow_sink *sink,
                            pcow_error *error);
pcow_status pcow_staged_publish(void *writing, pcow_error *error);
void pcow_staged_free(void *writing);

#endif

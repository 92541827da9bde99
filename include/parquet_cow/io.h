/* Bring your own storage: every byte is read from a pcow_source and written to a pcow_sink. */
#ifndef PCOW_IO_H
#define PCOW_IO_H

#include "parquet_cow/common.h"

/* The bytes of one file, which must not change while it is open. */
typedef struct pcow_source {
    size_t struct_size;
    void *context;
    const char *name; /* for errors */
    uint64_t size;
    /* Fills all of `out`. Several threads call it at once. */
    pcow_status (*read)(void *context, uint64_t offset, size_t size, void *out, pcow_error *error);
    /* Optional. Called once, when the file is closed or fails to open. */
    void (*close)(void *context);
} pcow_source;

/* Takes a new file from its first byte to its last. */
typedef struct pcow_sink {
    size_t struct_size;
    void *context;
    pcow_status (*write)(void *context, const void *data, size_t size, pcow_error *error);
    /* Optional. Appends up to `size` bytes of the source without moving them through memory, and
     * sets `copied` to how many. The rest, which may be all, then arrives through `write`. */
    pcow_status (*copy)(void *context, const pcow_source *source, uint64_t offset, uint64_t size,
                        uint64_t *copied, pcow_error *error);
} pcow_sink;

#endif

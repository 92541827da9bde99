/* Every byte is read from a pcow_source and written to a pcow_sink. You may bring your own. */
#ifndef PCOW_IO_H
#define PCOW_IO_H

#include "parquet_cow/common.h"

typedef struct pcow_byte_span {
    uint64_t offset;
    uint64_t size;
} pcow_byte_span;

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
    /* How many bytes could be read in the time that it takes to ask. Unless it is 0, near reads are
     * merged, and what came is kept. */
    uint64_t request_cost;
    /* Optional, with a `request_cost`. Fills each `into[i]` with `spans[i]`, in any order. */
    pcow_status (*read_many)(void *context, const pcow_byte_span *spans, uint8_t *const *into,
                             size_t count, pcow_error *error);
    const char *version; /* of a storage's file, as its listing gives it */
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
    uint64_t least_copy; /* a shorter range is not offered to `copy` */
} pcow_sink;

#endif

/* A file in the making, in any storage. */
#ifndef PCOW_IO_WRITING_H
#define PCOW_IO_WRITING_H

#include "io/files.h"

typedef struct pcow_writing {
    /* Set the path, and of these what applies. All is borrowed. */
    pcow_new_file file;        /* first, so that our own storages find the rest */
    const pcow_source *source; /* of which `file.origin` is made */
    /* For a part of an index. On a disk that has its name at once, and is not flushed. */
    const struct pcow_audience *audience;
    pcow_pool *pool;
    bool is_staged; /* a commit will move it, or it will be announced */
    /* These are set for you. */
    pcow_sink sink;
    bool replaces_source;
    size_t shared_block; /* a copy shares blocks if it keeps its offset modulo this; or 0 */
    pcow_storage *storage;
} pcow_writing;

/* A NULL `storage` stands for the source's. Free it after a failure too. */
pcow_status pcow_writing_begin(pcow_storage *storage, pcow_writing *writing, pcow_error *error);
pcow_status pcow_writing_append(pcow_writing *writing, pcow_bytes bytes, pcow_error *error);

/* Offers a range to the sink's `copy`, if it has one. The rest is yours to write. */
pcow_status pcow_sink_copy(const pcow_sink *sink, const pcow_source *source, uint64_t offset,
                           uint64_t size, uint64_t *copied, pcow_error *error);

/* After the last byte. Where writes can arrive late, another may stop this one from now on. */
pcow_status pcow_writing_announce(pcow_writing *writing, pcow_error *error);

/* PCOW_CONFLICT when the source was written to meanwhile, or was to be replaced and already is. */
pcow_status pcow_writing_publish(pcow_writing *writing, pcow_error *error);

/* Leaves nothing of a file that was not published. */
void pcow_writing_free(pcow_writing *writing);

/* From the beginning to the end. */
pcow_status pcow_write_whole(pcow_storage *storage, pcow_new_file file, pcow_bytes bytes,
                             pcow_error *error);

/* Makes a new file of our own, for those who may read its directory, so that it outlasts a crash.
 */
pcow_status pcow_put_file(pcow_storage *storage, const char *path, pcow_bytes bytes,
                          pcow_error *error);

#endif

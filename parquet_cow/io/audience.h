/* Who may read files that are made from the data of many others, such as an index. */
#ifndef PCOW_IO_AUDIENCE_H
#define PCOW_IO_AUDIENCE_H

#include "io/files.h"
#include "io/posix/access.h"

/* All zeros leaves it to the umask or the bucket. Free its arena. */
typedef struct pcow_audience {
    bool knows_readers;
    pcow_access readers;            /* on a disk: those who may read all of the data */
    struct pcow_header *encryption; /* in S3, where a KMS key is what keeps readers out */
    pcow_arena arena;
} pcow_audience;

/* Takes it from a file that was written for it, if that is there. */
pcow_status pcow_audience_recall(pcow_audience *audience, pcow_storage *storage, const char *path,
                                 pcow_error *error);

typedef struct pcow_admission {
    const char *directory; /* of the audience's files */
    const pcow_source *data;
    const char *place; /* optional: where the data is or will be */
    bool is_only;      /* what was admitted before no longer counts */
} pcow_admission;

/* Closes it to those who may not read the data. */
pcow_status pcow_audience_admit(pcow_audience *audience, pcow_storage *storage,
                                pcow_admission admission, pcow_error *error);

/* Appends bytes that are equal only for local files that the same users may use. */
pcow_status pcow_describe_readers(const pcow_source *source, pcow_buffer *out, pcow_error *error);

/* Gives an older file the readers that new ones get, as far as it is ours to change. */
pcow_status pcow_audience_align(const pcow_audience *audience, const char *path, pcow_error *error);

#endif

/* The stored text of a position in a source's log, and the order of two. docs/formats.md has the
 * format: the version, the log's counters, and a tail of fixed size. */
#ifndef PCOW_DATASET_TABLE_POSITION_TEXT_H
#define PCOW_DATASET_TABLE_POSITION_TEXT_H

#include "base/buffer.h"

#define PCOW_POSITION_VERSION "dbz1:"
#define PCOW_IDENTITY_ADVICE \
    "make the key the source's primary key, or set REPLICA IDENTITY FULL there"

enum { PCOW_UNORDERED = 2 };

/* How much an event tells of its row. It has no part in the order. */
typedef enum pcow_extent {
    PCOW_EXTENT_NONE = 0, /* the text is no position */
    PCOW_EXTENT_WHOLE = 'W',
    PCOW_EXTENT_PARTIAL = 'P', /* it has a placeholder for a value */
    PCOW_EXTENT_BLANK = 'B'    /* a delete, whose key may be a filler for what was not sent */
} pcow_extent;

/* Appends the tail. `sent` is in milliseconds from 1970, or 0 if it is not known. */
void pcow_position_end(pcow_buffer *out, bool is_snapshot, int64_t sent, pcow_extent extent);

/* Of any version. */
bool pcow_is_position(pcow_bytes text);

pcow_extent pcow_position_extent(pcow_bytes text);

/* Whether they differ only in their tails. */
bool pcow_positions_share_place(pcow_bytes a, pcow_bytes b);

/* -1, 0 or 1; or PCOW_UNORDERED, and `why` gives the reason. */
int pcow_position_compare(pcow_bytes a, pcow_bytes b, const char **why);

#endif

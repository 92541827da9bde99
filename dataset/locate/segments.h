/* Keys of neighbouring rows, sorted into the buckets of a join. A key of several parts is one run
 * of bytes here. */
#ifndef PCOW_DATASET_LOCATE_SEGMENTS_H
#define PCOW_DATASET_LOCATE_SEGMENTS_H

#include <stdatomic.h>

#include "dataset/locate/keys.h"

typedef struct pcow_segment {
    int64_t first_row;
    size_t row_count; /* with those that can match nothing, and were left out */
    pcow_values keys;
    uint32_t *starts; /* of each bucket among the keys, and the end */
    uint32_t *rows;   /* these two for each key: its row, from the first, */
    uint32_t *ids;    /* and room for its id */
    pcow_arena arena;
} pcow_segment;

/* What all segments of a join share. */
typedef struct pcow_bucketing {
    const pcow_keys *keys;
    size_t bucket_count;
    size_t segment_rows;
    _Atomic uint64_t *marks; /* NULL, or a bit for each hash, which turns most strangers away */
    size_t mark_words;
} pcow_bucketing;

/* The rows of one part of the key that are at hand. */
typedef struct pcow_part_rows {
    const pcow_records *records; /* NULL for a partition column, */
    const pcow_values *values;   /* canonical */
    size_t next_value;
    const uint32_t *ids; /* which has these by row, or else... */
    uint32_t id;         /* ...this for all */
} pcow_part_rows;

/* Makes segments of rows that come in order. Set the first three fields. */
typedef struct pcow_segmenter {
    const pcow_bucketing *how;
    pcow_buffer *segments; /* pcow_segment */
    bool is_batch;         /* so it sets the marks, and does not heed them */
    int64_t first_row;
    size_t row_count;
    pcow_values keys;
    pcow_buffer rows;
    pcow_buffer scratch;
} pcow_segmenter;

/* Takes `count` rows of `parts`, from row `first`, which is row `number` of their file or batch. */
pcow_status pcow_segmenter_add(pcow_segmenter *s, pcow_part_rows *parts, size_t first, size_t count,
                               int64_t number, pcow_error *error);

/* Makes a segment of the rows that are in none yet. */
pcow_status pcow_segmenter_flush(pcow_segmenter *s, pcow_error *error);

void pcow_segmenter_free(pcow_segmenter *s);

/* A view that serves only to get values one by one. */
pcow_values pcow_segment_bucket(const pcow_segment *segment, size_t bucket);

void pcow_segments_free(pcow_buffer *segments);

#endif

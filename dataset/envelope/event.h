/* Reads one event of Debezium after another into columns. */
#ifndef PCOW_DATASET_ENVELOPE_EVENT_H
#define PCOW_DATASET_ENVELOPE_EVENT_H

#include "dataset/envelope/cells.h"

enum { PCOW_TABLE_NAME_PARTS = 3 };

/* The caller sets the columns and the key. */
typedef struct pcow_event_reader {
    pcow_json_column *rows;
    pcow_json_column *op, *position; /* these two have a cell for each row */
    const char *const *key;
    size_t key_count;
    size_t count;        /* of the events so far */
    pcow_buffer origins; /* int64_t: for each row, its event's number */
    bool has_placeholders;
    /* Of Postgres: an update shows that "before" has only the primary key, and a delete, counted
     * from 1, has a filler in the key and a value elsewhere. */
    bool has_bare_update;
    size_t blank_delete;
    pcow_buffer head; /* of the last event with a schema: all its text before the payload */
    const char *table[PCOW_TABLE_NAME_PARTS]; /* each from the first event that has it */
} pcow_event_reader;

/* Empty text is a tombstone. */
pcow_status pcow_event_read(pcow_event_reader *reader, pcow_bytes text, pcow_error *error);

/* Refuses what only all the events together show to be wrong. */
pcow_status pcow_event_reader_finish(const pcow_event_reader *reader, pcow_error *error);

void pcow_event_reader_free(pcow_event_reader *reader);

#endif

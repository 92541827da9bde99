/* A batch's rows as events: each sets cells of its key's rows, or deletes them. The events of a
 * key form a chain, from the newest back to the oldest. */
#ifndef PCOW_DATASET_CHANGE_EVENTS_H
#define PCOW_DATASET_CHANGE_EVENTS_H

#include "dataset/locate/keys.h"

typedef enum pcow_verb { PCOW_UPDATE, PCOW_UPSERT, PCOW_DELETE } pcow_verb;

typedef struct pcow_events {
    pcow_verb verb;
    const pcow_input *input;
    const char *order_by; /* or NULL */
    pcow_column order;
    const pcow_order *ordering; /* NULL for text */
    uint8_t *operations;        /* by batch row; NULL when the verb says it */
    uint8_t *deletes;           /* by batch row: it sets no cell. NULL when the verb says it. */
    uint32_t *newest;           /* by key. These two may be NULL when each key has one event. */
    uint32_t *before;           /* by batch row; PCOW_NONE ends a chain */
    /* uint32_t. For each long chain: how many events follow its last delete, then those and the one
     * before them, from the newest back. */
    pcow_buffer lines;
    uint32_t *line_places; /* NULL, or by key: 0, or where its newest stands in those */
    pcow_arena arena;
} pcow_events;

/* The last `depth` events of a key, none of them a delete. */
typedef struct pcow_history {
    uint32_t newest;
    uint32_t depth;
} pcow_history;

/* A place in the order of events. With no data it lies before them all. */
typedef struct pcow_age {
    pcow_bytes value; /* canonical, and of the order's type, unless... */
    bool is_spelled;  /* ...it is as order_text.h has it */
} pcow_age;

/* Reads the operations. Free the events after a failure too. */
pcow_status pcow_events_begin(pcow_events *events, pcow_verb verb, const pcow_input *input,
                              const char *order_by, const char *op, pcow_error *error);

/* Reads the order in the type that the data has, and forms the chains. Refuses a repeated key that
 * no order settles. */
pcow_status pcow_events_finish(pcow_events *events, const pcow_keys *keys, const pcow_call *call,
                               pcow_error *error);

/* Zeroed events are allowed. */
void pcow_events_free(pcow_events *events);

static inline uint32_t pcow_event_newest(const pcow_events *events, uint32_t key) {
    return events->newest ? events->newest[key] : key;
}

static inline uint32_t pcow_event_before(const pcow_events *events, uint32_t event) {
    return events->before ? events->before[event] : PCOW_NONE;
}

static inline bool pcow_event_deletes(const pcow_events *events, uint32_t event) {
    return events->deletes ? events->deletes[event] : events->verb == PCOW_DELETE;
}

/* `order` is negative where the event is the older. Refuses a pair that has no order. */
pcow_status pcow_event_compare(const pcow_events *events, uint32_t event, pcow_age age, int *order,
                               pcow_error *error);

/* Goes on to the event of a long chain at which pcow_events_since will stop, by halving. */
pcow_status pcow_events_leap(const pcow_events *events, uint32_t key, pcow_age since,
                             uint32_t *depth, uint32_t *at, pcow_error *error);

/* Goes back through a key's events until a delete, which sets `is_deleted`, or one older than
 * `since`. */
static inline pcow_status pcow_events_since(const pcow_events *events, uint32_t key, pcow_age since,
                                            pcow_history *history, bool *is_deleted,
                                            pcow_error *error) {
    *history = (pcow_history){pcow_event_newest(events, key), 0};
    *is_deleted = false;
    uint32_t at = history->newest;
    if (events->line_places && events->line_places[key])
        PCOW_TRY(pcow_events_leap(events, key, since, &history->depth, &at, error));
    for (; at != PCOW_NONE; at = pcow_event_before(events, at)) {
        int order = 0;
        if (since.value.data)
            PCOW_TRY(pcow_event_compare(events, at, since, &order, error));
        *is_deleted = order >= 0 && pcow_event_deletes(events, at);
        if (order < 0 || *is_deleted)
            break;
        history->depth++;
    }
    return PCOW_OK;
}

#endif

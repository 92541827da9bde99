/* What an audit looks for: for each column, the values that must not survive.
 *
 * These are the subjects' own values, and for `forget` what their rows held in the columns that are
 * redacted or categorical. A value that somebody else's row holds too is spared: the surname in a
 * composite key, a country among the categories. */
#ifndef PCOW_DATASET_ERASE_INQUIRY_H
#define PCOW_DATASET_ERASE_INQUIRY_H

#include <stdatomic.h>

#include "dataset/erase/near.h"
#include "dataset/locate/keys.h"
#include "parquet_cow/forget.h"

/* The values sought in one column. It points into itself, so it must not move. */
typedef struct pcow_sought {
    const char *column;
    pcow_type type;
    const pcow_key_part *part; /* NULL for a column outside the key */
    const pcow_value_set *set; /* of canonical values; for a partition column, of texts */
    atomic_bool *is_spared;    /* by id */
    atomic_size_t left;        /* distinct values that are not spared */
    pcow_spellings spellings;
    pcow_near near;     /* in the key */
    pcow_values values; /* these three outside the key */
    pcow_buffer owners; /* for each value, the uint32_t subject whose row held it */
    pcow_value_set own_set;
} pcow_sought;

typedef struct pcow_inquiry {
    const pcow_forget_options *options; /* an audit's have only the key */
    pcow_call *call;
    const pcow_keys *keys;
    pcow_buffer sought; /* pcow_sought *: the parts of the key in order, then the rest */
    bool keys_stay;     /* only other columns are redacted, so the keys are no secret */
    bool has_format;    /* so paths and messages are spelt in ways that are not ours */
    atomic_uint_least64_t pages_decoded;
    pcow_arena arena;
    pthread_mutex_t lock; /* a task uses the arena only with this */
} pcow_inquiry;

/* Whether it is only some files of a dataset, so that nothing else is to be looked at. */
static inline bool pcow_is_selection(const pcow_dataset *dataset) {
    return dataset->options.files || dataset->format.is_part;
}

/* Refuses a batch that lacks a column of the key, without quoting the names that it has: they are
 * subjects where a header line was left out. Refuses a key that a table lacks too. */
pcow_status pcow_check_subjects(const pcow_inquiry *inquiry, const pcow_input *input,
                                pcow_error *error);

/* Whether the subjects' values in this column are to go: all do, unless some are redacted. */
bool pcow_is_erased(const pcow_inquiry *inquiry, const char *column);

/* Seeks the values of one part of the key, or of every part. */
pcow_status pcow_inquiry_seek_part(pcow_inquiry *inquiry, const pcow_key_part *part,
                                   pcow_error *error);
pcow_status pcow_inquiry_seek_keys(pcow_inquiry *inquiry, pcow_error *error);

/* Adds a column with no values. NULL when memory has run out. */
pcow_sought *pcow_inquiry_add(pcow_inquiry *inquiry, const char *column, const pcow_type *type);

/* Call once a column outside the key has all its values. */
pcow_status pcow_inquiry_seal(pcow_inquiry *inquiry, pcow_sought *sought, pcow_error *error);

/* A zeroed inquiry is allowed. */
void pcow_inquiry_free(pcow_inquiry *inquiry);

static inline size_t pcow_sought_count(const pcow_inquiry *inquiry) {
    return PCOW_ITEM_COUNT(pcow_sought *, inquiry->sought);
}

static inline pcow_sought *pcow_sought_at(const pcow_inquiry *inquiry, size_t number) {
    return PCOW_ITEMS(pcow_sought *, inquiry->sought)[number];
}

static inline bool pcow_sought_is_stored(const pcow_sought *sought) {
    return !sought->part || pcow_part_is_stored(sought->part);
}

/* Whether `id`, which may be PCOW_NONE, is of a value that must go. */
static inline bool pcow_is_wanted(const pcow_sought *sought, uint32_t id) {
    return id != PCOW_NONE && !sought->is_spared[id];
}

/* Any thread may. */
void pcow_spare(pcow_sought *sought, uint32_t id);

/* The batch row of the first subject that has this value. */
static inline uint32_t pcow_subject_of(const pcow_sought *sought, uint32_t id) {
    return sought->part ? id : PCOW_ITEMS(const uint32_t, sought->owners)[id];
}

/* A list of subjects is a buffer of int64_t, in which they may repeat. */
static inline void pcow_add_subject(pcow_buffer *subjects, int64_t subject) {
    pcow_buffer_append(subjects, &subject, sizeof subject);
}

/* Adds the subject of a value, if that is wanted. */
static inline void pcow_blame(const pcow_sought *sought, uint32_t id, pcow_buffer *subjects) {
    if (pcow_is_wanted(sought, id))
        pcow_add_subject(subjects, pcow_subject_of(sought, id));
}

/* The column's leaf in a file; SIZE_MAX when the file has none that can hold the values. */
size_t pcow_sought_leaf(const pcow_sought *sought, const pcow_schema *schema);

/* The id of a value as `leaf` stores it, or PCOW_NONE. */
uint32_t pcow_sought_find(const pcow_sought *sought, const pcow_leaf *leaf, pcow_bytes stored);

/* The id of the value that is spelt just so, or PCOW_NONE. */
uint32_t pcow_sought_spelt(const pcow_sought *sought, const char *text);

/* Values as a leaf stores them, to be told apart. */
typedef struct pcow_lookup {
    const pcow_leaf *leaf;
    const pcow_values *stored;
    pcow_workspace *workspace;
    pcow_buffer *ids; /* gets a uint32_t for each, though with none found it may stay empty */
    size_t found;     /* how many of those are not PCOW_NONE */
} pcow_lookup;

/* Each takes a pcow_sought. The second finds near matches too, with the ids of its loose values. */
pcow_status pcow_look_up(const void *sought, pcow_lookup *lookup, pcow_error *error);
pcow_status pcow_look_up_near(const void *sought, pcow_lookup *lookup, pcow_error *error);

bool pcow_key_has_text(const pcow_inquiry *inquiry);

/* The first subject whose parts have these ids from pcow_look_up_near, or PCOW_NONE. */
uint32_t pcow_near_subject(const pcow_inquiry *inquiry, const uint32_t *tuple);

#endif

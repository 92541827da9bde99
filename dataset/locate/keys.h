/* The keys of a batch. A key's id is the first batch row that has it. */
#ifndef PCOW_DATASET_LOCATE_KEYS_H
#define PCOW_DATASET_LOCATE_KEYS_H

#include "dataset/table/call.h"
#include "dataset/table/partition.h"
#include "key/pair_set.h"

typedef struct pcow_key_names {
    const char *const *columns;
    const char *const *in_batch; /* NULL when the batch calls them the same */
    size_t count;
    bool nulls_match;
} pcow_key_names;

/* Refuses a key with no columns, or with one that has no name or is named twice. */
pcow_status pcow_key_check(const char *const *columns, size_t count, pcow_error *error);

/* The rows of a file that are worth a look: all when `rows` is NULL. They ascend, and may repeat.
 */
typedef struct pcow_candidates {
    const pcow_match *rows;
    size_t count;
} pcow_candidates;

static inline bool pcow_candidates_are_none(pcow_candidates candidates) {
    return candidates.rows && candidates.count == 0;
}

/* One column of the key. */
typedef struct pcow_key_part {
    const char *name;
    const char *name_in_batch;
    size_t partition_column; /* SIZE_MAX for a column that the files store */
    pcow_column column;
    pcow_values texts;          /* of a partition column: as pcow_partition_read gives them, */
    pcow_values unsigned_texts; /* and if they are floats, with no sign before a zero */
    pcow_values *derived; /* of a stored one, by field: those of a table, where they are known */
    pcow_value_set set;   /* of the values, or of the texts */
    /* Of a stored one: the first batch row with a null, or PCOW_NONE. Writers miscount nulls, so
     * with any, nothing is ruled out by this part. */
    uint32_t null_id;
    pcow_values padded; /* then the values of the set, with a blank for each null */
    /* For pruning: ascending values with no key outside them. When `is_sparse` they are all the
     * keys, so none lies between them either. Empty when bounds can rule nothing out. */
    pcow_buffer landmarks; /* pcow_bytes */
    bool is_sparse;
    const pcow_order *order;
} pcow_key_part;

typedef struct pcow_keys {
    const pcow_input *input; /* for a blank batch, one of their own with the key's columns */
    pcow_key_part *parts;    /* in the caller's order */
    size_t part_count;
    const char **stored_names; /* of the parts that are no partition columns */
    size_t stored_count;
    size_t field_count;
    const uint32_t *of_row; /* the id of each batch row's key */
    size_t distinct;
    bool are_joined; /* so the stored parts have no sets, and the last two wait for the join */
    bool nulls_match;
    /* The parts' numbers in the order of matching: stored ones first, and of those first the one
     * with the most distinct values, which narrows best. */
    size_t *sequence;
    pcow_pair_set *pairs; /* for each step but the first: joins its part to those before */
    pcow_arena arena;
} pcow_keys;

static inline bool pcow_part_is_stored(const pcow_key_part *part) {
    return part->partition_column == SIZE_MAX;
}

/* Keys are read in steps, because their partition values and the indexes decide which files are
 * surveyed for the types of the rest. Free the keys after a failure too. */

/* Reads the parts that are partition columns. */
pcow_status pcow_keys_begin(pcow_keys *keys, const pcow_listing *listing, const pcow_input *input,
                            pcow_key_names names, pcow_error *error);

/* Reads a stored part in the type that the surveyed files give it, unless it has that already. */
pcow_status pcow_keys_read_part(pcow_keys *keys, pcow_key_part *part, pcow_call *call,
                                pcow_error *error);

/* These two need the stored parts read. The first guesses the bytes of the keys and their sets. */
size_t pcow_keys_memory(const pcow_keys *keys);
bool pcow_keys_need_join(const pcow_keys *keys);

/* Reads every stored part so, and gives the keys their ids, unless that takes a join. */
pcow_status pcow_keys_finish(pcow_keys *keys, pcow_call *call, pcow_error *error);

/* Zeroed keys are allowed. */
void pcow_keys_free(pcow_keys *keys);

/* Finds a stored part's column in a file: NULL where the file lacks it, or its type holds only
 * nulls. */
pcow_status pcow_part_find(const pcow_key_part *part, const pcow_schema *schema,
                           const pcow_node **node, pcow_error *error);

/* The file's value in a partition column, as keys have it. */
pcow_bytes pcow_partition_key(const pcow_data_file *file, size_t column);

/* The id of the file's value among those of a partition part, or PCOW_NONE. */
uint32_t pcow_part_id_of(const pcow_key_part *part, const pcow_data_file *file);

/* The id of the key whose parts have these ids, or PCOW_NONE. */
uint32_t pcow_keys_find(const pcow_keys *keys, const uint32_t *tuple);

/* Whether the file's partition values leave room for this key, or for any if it is PCOW_NONE. */
bool pcow_keys_admit_partition(const pcow_keys *keys, uint32_t key, const pcow_data_file *file);

/* Appends a key as people write it. */
void pcow_keys_print(pcow_buffer *out, const pcow_keys *keys, size_t batch_row);

#endif

/* Integers that lie close together index a table. Other values are hashed, with open addressing.
 * A large set outgrows the caches, so values go in blocks: all are hashed and their slots fetched
 * before the first is looked at. */
#include "key/value_set.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    BLOCK = 128,
    SPARE_SLOTS = 64,
    FEWEST_SLOTS = 2048, /* so that a small dictionary turns nearly every stranger away at once */
    MOST_ENTRIES = 1 << 30,
    DENSE_ROOM = 4,        /* entries of the table for each value: as many bytes as its slots */
    MARKS_A_VALUE = 16,    /* so that one stranger in 16 gets past the marks */
    MOST_MARKED = 1 << 19, /* with more values the marks would miss the cache too */
    WORD = sizeof(uint64_t)
};

/* With a constant size, the hash is a few instructions. */
static inline uint64_t hash_of(pcow_bytes value) {
    if (value.size == sizeof(uint32_t))
        return XXH3_64bits(value.data, sizeof(uint32_t));
    return value.size == WORD ? XXH3_64bits(value.data, WORD) : XXH3_64bits(value.data, value.size);
}

/* The upper half of a hash picks the slot and the mark, and is kept in the slot. */
static inline size_t scale(uint64_t hash, size_t count) {
    return (size_t)(((hash >> 32) * count) >> 32);
}

static inline uint32_t id_in(uint64_t slot) {
    return (uint32_t)slot - 1;
}

/* The first slot from `at` on that is free or has this hash. */
static inline size_t next_likely(const pcow_value_set *set, size_t at, uint64_t hash) {
    for (;; at++) {
        if (at == set->slot_count)
            at = 0;
        const uint64_t slot = set->slots[at];
        if (!slot || slot >> 32 == hash >> 32)
            return at;
    }
}

/* The slot from `at` on that holds the value, or else the free one where it belongs. */
static inline size_t slot_for(const pcow_value_set *set, size_t at, uint64_t hash,
                              pcow_bytes value) {
    for (;; at++) {
        at = next_likely(set, at, hash);
        const uint64_t slot = set->slots[at];
        if (!slot || pcow_bytes_equal(value, pcow_values_get(set->values, id_in(slot))))
            return at;
    }
}

static void hash_block(const pcow_values *values, size_t first, size_t count, uint64_t *hashes) {
    const pcow_values own = *values;
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_of(pcow_values_get(&own, first + i));
}

static inline uint64_t slot_of(uint64_t hash, size_t id) {
    return hash >> 32 << 32 | (id + 1);
}

/* Gives the hashes of the values that are about to be added. */
static void fetch_block(const pcow_value_set *set, const pcow_values *values, size_t first,
                        size_t count, uint64_t *hashes) {
    hash_block(values, first, count, hashes);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&set->slots[scale(hashes[i], set->slot_count)]);
}

static void add_block(pcow_value_set *set, size_t first, size_t count) {
    uint64_t hashes[BLOCK];
    fetch_block(set, set->values, first, count, hashes);
    for (size_t i = 0; i < count; i++) {
        const pcow_bytes value = pcow_values_get(set->values, first + i);
        uint64_t *slot =
            &set->slots[slot_for(set, scale(hashes[i], set->slot_count), hashes[i], value)];
        if (!*slot) {
            *slot = slot_of(hashes[i], first + i);
            set->distinct++;
        }
        if (set->ids)
            set->ids[first + i] = id_in(*slot);
    }
    for (size_t i = 0; set->marks && i < count; i++) {
        const size_t mark = scale(hashes[i], set->mark_count);
        set->marks[mark / 64] |= (uint64_t)1 << mark % 64;
    }
}

static void add_around_gaps(pcow_value_set *set, const bool *is_gap) {
    uint32_t gap = PCOW_NONE;
    for (uint32_t i = 0; i < set->values->count; i++) {
        if (is_gap[i])
            set->ids[i] = gap = PCOW_MIN(gap, i);
        else
            add_block(set, i, 1);
    }
    set->has_gaps = gap != PCOW_NONE;
    set->distinct += set->has_gaps;
}

static pcow_status build_hashed(pcow_value_set *set, const bool *is_gap, pcow_error *error) {
    const size_t count = set->values->count;
    set->slot_count = 2 * count + SPARE_SLOTS;
    set->slots = pcow_spill_zeros(set->spill, set->slot_count, sizeof *set->slots);
    set->mark_count = count <= MOST_MARKED ? MARKS_A_VALUE * (count + SPARE_SLOTS) : 0;
    set->marks = set->mark_count ? calloc(set->mark_count / 64 + 1, sizeof *set->marks) : NULL;
    if (!set->slots || (set->mark_count && !set->marks))
        return PCOW_OUT_OF_MEMORY(error);
    if (is_gap)
        add_around_gaps(set, is_gap);
    for (size_t first = 0; !is_gap && first < count; first += BLOCK)
        add_block(set, first, PCOW_MIN((size_t)BLOCK, count - first));
    return PCOW_OK;
}

static inline uint64_t word_at(const pcow_values *values, size_t index) {
    return pcow_load_u64(pcow_values_bytes(values).data + index * WORD);
}

/* Sets `least` and `span`, and tells whether a table of that span is worth its memory. */
static bool is_dense(pcow_value_set *set) {
    const pcow_values *values = set->values;
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; values->width == WORD && i < values->count; i++) {
        least = PCOW_MIN(least, (int64_t)word_at(values, i));
        most = PCOW_MAX(most, (int64_t)word_at(values, i));
        if ((uint64_t)most - (uint64_t)least >= DENSE_ROOM * values->count)
            return false;
    }
    set->least = (uint64_t)least;
    set->span = (uint64_t)most - (uint64_t)least + 1;
    return least <= most;
}

static pcow_status build_dense(pcow_value_set *set, pcow_error *error) {
    set->table = pcow_spill_zeros(set->spill, set->span + 1, sizeof *set->table);
    PCOW_TRY_MEMORY(set->table, error);
    const pcow_values values = *set->values;
    size_t distinct = 0;
    for (uint32_t i = 0; i < values.count; i++) {
        uint32_t *entry = &set->table[word_at(&values, i) - set->least];
        const uint32_t known = *entry;
        distinct += known == 0;
        *entry = known ? known : i + 1;
        set->ids[i] = *entry - 1;
    }
    set->distinct = distinct;
    return PCOW_OK;
}

pcow_status pcow_value_set_build(pcow_value_set *set, const pcow_values *values,
                                 pcow_error *error) {
    return pcow_value_set_build_with_gaps(set, values, NULL, error);
}

pcow_status pcow_value_set_build_with_gaps(pcow_value_set *set, const pcow_values *values,
                                           const bool *is_gap, pcow_error *error) {
    *set = (pcow_value_set){.values = values, .spill = values->storage.spill};
    if (values->count > (UINT32_MAX - SPARE_SLOTS) / 2)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "a batch of %zu rows is too large",
                         values->count);
    set->ids = pcow_spill_zeros(set->spill, values->count + 1, sizeof *set->ids);
    PCOW_TRY_MEMORY(set->ids, error);
    return !is_gap && is_dense(set) ? build_dense(set, error) : build_hashed(set, is_gap, error);
}

void pcow_value_set_free(pcow_value_set *set) {
    pcow_spill_release(set->spill, set->table);
    free(set->marks);
    pcow_spill_release(set->spill, set->slots);
    pcow_spill_release(set->spill, set->ids);
    *set = (pcow_value_set){0};
}

/* The entry after the table's last is free, and stands for all that lie outside it. */
static inline uint32_t find_dense(const pcow_value_set *set, uint64_t word) {
    return set->table[PCOW_MIN(word - set->least, set->span)] - 1;
}

uint32_t pcow_value_set_find(const pcow_value_set *set, pcow_bytes value) {
    if (set->table)
        return value.size == WORD ? find_dense(set, pcow_load_u64(value.data)) : PCOW_NONE;
    const uint64_t hash = hash_of(value);
    return id_in(set->slots[slot_for(set, scale(hash, set->slot_count), hash, value)]);
}

static size_t find_all_dense(const pcow_value_set *set, const pcow_values *values, uint32_t *ids) {
    size_t found = 0;
    for (size_t i = 0; i < values->count; i++) {
        ids[i] = pcow_value_set_find(set, pcow_values_get(values, i));
        found += ids[i] != PCOW_NONE;
    }
    return found;
}

/* Comparing with one value costs less than hashing. */
static size_t find_the_one(pcow_bytes wanted, const pcow_values *values, uint32_t *ids) {
    size_t found = 0;
    for (size_t i = 0; i < values->count; i++) {
        const pcow_bytes value = pcow_values_get(values, i);
        const bool may_match =
            value.size == wanted.size &&
            (value.size < WORD || pcow_load_u64(value.data + value.size - WORD) ==
                                      pcow_load_u64(wanted.data + value.size - WORD));
        const bool matches = may_match && pcow_bytes_equal(value, wanted);
        ids[i] = matches ? 0 : PCOW_NONE;
        found += matches;
    }
    return found;
}

/* Lists the values whose marks are set, with no branch to mispredict. */
static size_t pass_marks(const pcow_value_set *set, const uint64_t *hashes, size_t count,
                         uint8_t *passed) {
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t mark = scale(hashes[i], set->mark_count);
        passed[left] = (uint8_t)i;
        left += !set->marks || (set->marks[mark / 64] >> mark % 64 & 1);
    }
    return left;
}

static size_t find_block(const pcow_value_set *set, const pcow_values *values, size_t first,
                         size_t count, uint32_t *ids) {
    uint64_t hashes[BLOCK];
    size_t slots[BLOCK], likely = 0, found = 0;
    uint8_t left[BLOCK] = {0};
    memset(ids, 0xFF, count * sizeof *ids);
    hash_block(values, first, count, hashes);
    count = pass_marks(set, hashes, count, left);
    for (size_t n = 0; n < count; n++) {
        slots[n] = scale(hashes[left[n]], set->slot_count);
        __builtin_prefetch(&set->slots[slots[n]]);
    }
    for (size_t n = 0; n < count; n++) {
        slots[likely] = next_likely(set, slots[n], hashes[left[n]]);
        left[likely] = left[n];
        likely += set->slots[slots[likely]] != 0;
    }
    const uint8_t *stored = pcow_values_bytes(set->values).data;
    for (size_t n = 0; n < likely; n++)
        __builtin_prefetch(stored + pcow_values_offset(set->values, id_in(set->slots[slots[n]])));
    for (size_t n = 0; n < likely; n++) {
        const size_t i = left[n];
        const pcow_bytes value = pcow_values_get(values, first + i);
        ids[i] = id_in(set->slots[slot_for(set, slots[n], hashes[i], value)]);
        found += ids[i] != PCOW_NONE;
    }
    return found;
}

size_t pcow_value_set_find_all(const pcow_value_set *set, const pcow_values *values,
                               uint32_t *ids) {
    if (set->table)
        return find_all_dense(set, values, ids);
    if (set->distinct == 1 && !set->has_gaps)
        return find_the_one(pcow_values_get(set->values, 0), values, ids);
    size_t found = 0;
    for (size_t first = 0; first < values->count; first += BLOCK)
        found += find_block(set, values, first, PCOW_MIN((size_t)BLOCK, values->count - first),
                            ids + first);
    return found;
}

/* Keeps the slots at most half full. */
static pcow_status make_room(pcow_dictionary *dictionary, size_t entries, pcow_error *error) {
    const pcow_value_set old = dictionary->set;
    dictionary->set.values = &dictionary->entries;
    if (entries > MOST_ENTRIES)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "a dictionary has over 2^30 entries");
    if (old.slots && 2 * entries <= old.slot_count)
        return PCOW_OK;
    const size_t count = PCOW_MAX((size_t)2 << pcow_bit_width(entries), (size_t)FEWEST_SLOTS);
    uint64_t *slots = calloc(count, sizeof *slots);
    PCOW_TRY_MEMORY(slots, error);
    for (size_t i = 0; old.slots && i < old.slot_count; i++) {
        size_t at = scale(old.slots[i], count);
        while (old.slots[i] && slots[at])
            at = (at + 1) & (count - 1);
        slots[at] |= old.slots[i];
    }
    free(old.slots);
    dictionary->set.slots = slots;
    dictionary->set.slot_count = count;
    return PCOW_OK;
}

pcow_status pcow_dictionary_open(pcow_dictionary *dictionary, const pcow_values *entries,
                                 pcow_error *error) {
    *dictionary = (pcow_dictionary){.entries.width = entries->width};
    pcow_values_append_range(&dictionary->entries, entries, 0, entries->count);
    PCOW_TRY(pcow_values_status(&dictionary->entries, error));
    PCOW_TRY(make_room(dictionary, entries->count, error));
    for (size_t first = 0; first < entries->count; first += BLOCK)
        add_block(&dictionary->set, first, PCOW_MIN((size_t)BLOCK, entries->count - first));
    return PCOW_OK;
}

void pcow_dictionary_close(pcow_dictionary *dictionary) {
    pcow_values_free(&dictionary->entries);
    pcow_value_set_free(&dictionary->set);
}

pcow_status pcow_dictionary_add(pcow_dictionary *dictionary, const pcow_values *values,
                                uint32_t *indices, pcow_error *error) {
    const pcow_value_set *set = &dictionary->set;
    uint64_t hashes[BLOCK];
    for (size_t first = 0; first < values->count; first += BLOCK) {
        const size_t count = PCOW_MIN((size_t)BLOCK, values->count - first);
        PCOW_TRY(make_room(dictionary, dictionary->entries.count + BLOCK, error));
        fetch_block(set, values, first, count, hashes);
        for (size_t i = 0; i < count; i++) {
            const pcow_bytes value = pcow_values_get(values, first + i);
            uint64_t *slot =
                &set->slots[slot_for(set, scale(hashes[i], set->slot_count), hashes[i], value)];
            if (!*slot) {
                pcow_values_append(&dictionary->entries, value);
                PCOW_TRY(pcow_values_status(&dictionary->entries, error));
                *slot = slot_of(hashes[i], dictionary->entries.count - 1);
            }
            if (indices)
                indices[first + i] = id_in(*slot);
        }
    }
    return PCOW_OK;
}

void pcow_dictionary_mark(const pcow_dictionary *dictionary, const pcow_values *values,
                          size_t count, uint8_t *marks, uint8_t mark) {
    uint32_t ids[BLOCK];
    for (size_t first = 0; first < count; first += BLOCK) {
        const size_t size = PCOW_MIN((size_t)BLOCK, count - first);
        const size_t found = find_block(&dictionary->set, values, first, size, ids);
        for (size_t i = 0; found > 0 && i < size; i++)
            marks[first + i] = ids[i] == PCOW_NONE ? marks[first + i] : mark;
    }
}

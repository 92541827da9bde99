/* Leads from the slots that a run gives to members and rows. */
#include "index/find.h"

#include "base/sort.h"
#include "index/lanes.h"
#include "index/probes.h"

/* So many keys can be told apart in probes. */
enum { KEYS_AT_ONCE = 1 << PCOW_SLOT_BITS };

typedef struct owner {
    pcow_extent first; /* its slot at least; the rest spares most hits a look at the segment */
    pcow_segment *segment;
    const pcow_member *member;
} owner;

typedef struct finder {
    const owner *owners; /* of one run's slots, in their order */
    size_t owner_count;
    size_t passed; /* keys before those of the probes */
    pcow_hit_fn on_hit;
    void *context;
} finder;

PCOW_ORDER_BY(by_first_slot, owner, first.slot)

enum { BISECTED_AT_ONCE = 64 };

/* Each step of a bisection waits for the one before, so many go side by side. */
static void find_owners(const finder *f, const pcow_slot_hit *hits, size_t count,
                        uint32_t *numbers) {
    const owner *owners = f->owners;
    memset(numbers, 0, count * sizeof *numbers);
    for (uint32_t left = (uint32_t)f->owner_count; left > 1; left -= left / 2)
        for (size_t i = 0; i < count; i++)
            numbers[i] += left / 2 * (owners[numbers[i] + left / 2].first.slot <= hits[i].slot);
}

static pcow_status tell_rows(void *context, const pcow_buffer *found, pcow_error *error) {
    const finder *f = context;
    const pcow_slot_hit *hits = PCOW_ITEMS(const pcow_slot_hit, *found);
    const size_t count = PCOW_ITEM_COUNT(pcow_slot_hit, *found);
    uint32_t numbers[BISECTED_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        if (i % BISECTED_AT_ONCE == 0)
            find_owners(f, hits + i, PCOW_MIN(count - i, (size_t)BISECTED_AT_ONCE), numbers);
        const owner *at = &f->owners[numbers[i % BISECTED_AT_ONCE]];
        const uint32_t into = hits[i].slot - at->first.slot;
        int64_t row = at->first.row + into;
        if (into >= at->first.count) {
            PCOW_TRY(pcow_segment_load(at->segment, at->member->rows, error));
            row = pcow_segment_row_of(at->segment, hits[i].slot);
        }
        if (row >= 0)
            PCOW_TRY(f->on_hit(f->context, f->passed + hits[i].key, at->member, row, error));
    }
    return PCOW_OK;
}

static void add_owner(pcow_buffer *owners, pcow_segment *segment, const pcow_member *member) {
    const pcow_extent first =
        segment->extents.size ? *pcow_extents(segment) : (pcow_extent){.slot = segment->first_slot};
    pcow_buffer_append(owners, &(owner){first, segment, member}, sizeof(owner));
}

static pcow_status find_in_run(const pcow_index *index, pcow_run *run, const pcow_probes *probes,
                               finder f, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) owners = {0};
    PCOW_EACH (pcow_member *, member, index->members)
        PCOW_EACH (pcow_segment, segment, (*member)->segments)
            if (segment->run == run)
                add_owner(&owners, segment, *member);
    if (owners.failed || owners.size == 0)
        return pcow_buffer_status(&owners, error);
    f.owners = PCOW_ITEMS(const owner, owners);
    f.owner_count = PCOW_ITEM_COUNT(owner, owners);
    qsort(owners.data, f.owner_count, sizeof(owner), by_first_slot);
    return pcow_probes_pass(probes, run, tell_rows, &f, error);
}

pcow_status pcow_index_hash(const pcow_index *index, const pcow_records *cells, pcow_buffer *hashes,
                            pcow_error *error) {
    if (index->runs.size == 0)
        return PCOW_OK;
    uint64_t *added = (void *)pcow_buffer_extend(hashes, cells->rows * sizeof *added);
    PCOW_TRY_MEMORY(added, error);
    pcow_key_hash_start(added, cells->rows);
    for (size_t i = 0; i < index->key_count; i++)
        pcow_key_hash_column(&cells[i], NULL, 0, cells->rows, added);
    return PCOW_OK;
}

pcow_status pcow_index_find(pcow_index *index, const pcow_buffer *hashes, pcow_pool *pool,
                            pcow_hit_fn on_hit, void *context, pcow_error *error) {
    const size_t count = PCOW_ITEM_COUNT(uint64_t, *hashes);
    if (count > 0)
        PCOW_TRY(pcow_index_spill(index, NULL, error));
    for (finder f = {.on_hit = on_hit, .context = context}; f.passed < count;
         f.passed += KEYS_AT_ONCE) {
        pcow_probes probes;
        PCOW_TRY(pcow_probes_make(&probes, PCOW_ITEMS(uint64_t, *hashes) + f.passed,
                                  PCOW_MIN(count - f.passed, (size_t)KEYS_AT_ONCE), pool, error));
        PCOW_EACH (pcow_run *, run, index->runs)
            PCOW_TRY(find_in_run(index, *run, &probes, f, error));
    }
    return PCOW_OK;
}

pcow_status pcow_index_propose(pcow_index *index, const pcow_records *cells, pcow_pool *pool,
                               pcow_hit_fn on_hit, void *context, pcow_error *error) {
    PCOW_TRY(pcow_lanes_find(index, cells, on_hit, context, error));
    PCOW_AUTO(pcow_buffer) hashes = {0};
    PCOW_TRY(pcow_index_hash(index, cells, &hashes, error));
    return pcow_index_find(index, &hashes, pool, on_hit, context, error);
}

typedef struct checker {
    const pcow_segment *segment;
    const int64_t *rows;
    const uint64_t *hashes;
    size_t count;
    const int64_t *asked; /* the hashes, each once, or a key of many rows would cost their square */
    bool *holds;
} checker;

static pcow_status check_slots(void *context, const pcow_buffer *hits, pcow_error *error) {
    const checker *c = context;
    (void)error;
    PCOW_EACH (const pcow_slot_hit, hit, *hits) {
        const int64_t row = pcow_segment_row_of(c->segment, hit->slot);
        const size_t at = pcow_count_before(c->rows, sizeof row, c->count, row);
        if (at < c->count && c->rows[at] == row && c->hashes[at] != PCOW_NO_KEY &&
            c->hashes[at] == (uint64_t)c->asked[hit->key])
            c->holds[at] = true;
    }
    return PCOW_OK;
}

pcow_status pcow_member_holds(pcow_member *member, const int64_t *rows, const uint64_t *hashes,
                              size_t count, pcow_pool *pool, bool *holds, pcow_error *error) {
    memset(holds, 0, count);
    PCOW_AUTO(pcow_arena) arena = {0};
    int64_t *asked = PCOW_NEW(&arena, int64_t, count);
    uint64_t *words = PCOW_NEW(&arena, uint64_t, count);
    PCOW_TRY_MEMORY(asked && words, error);
    memcpy(asked, hashes, count * sizeof *asked);
    /* A row that goes unchecked is only entered again. */
    const size_t distinct = pcow_sort_unique(asked, PCOW_MIN(count, (size_t)KEYS_AT_ONCE));
    memcpy(words, asked, distinct * sizeof *words);
    pcow_probes probes;
    PCOW_TRY(pcow_probes_make(&probes, words, distinct, pool, error));
    PCOW_EACH (pcow_segment, segment, member->segments) {
        if (segment->run->bins)
            continue;
        checker c = {segment, rows, hashes, count, asked, holds};
        PCOW_TRY(pcow_segment_load(segment, member->rows, error));
        PCOW_TRY(pcow_probes_pass(&probes, segment->run, check_slots, &c, error));
    }
    return PCOW_OK;
}

/* Leads from the slots that a run gives to members and rows. */
#include "index/find.h"

#include "base/sort.h"
#include "index/lanes.h"

typedef struct owner {
    uint32_t first_slot;
    pcow_segment *segment;
    const pcow_member *member;
} owner;

typedef struct finder {
    const owner *owners; /* of one run's slots, in their order */
    size_t owner_count;
    uint64_t *hashes; /* in about the order that runs have them */
    size_t *keys;     /* whose each is */
    size_t count;
    size_t passed; /* keys before the portion at hand */
    pcow_hit_fn on_hit;
    void *context;
} finder;

PCOW_ORDER_BY(by_first_slot, owner, first_slot)

static pcow_status on_slot(void *context, size_t number, uint32_t slot, pcow_error *error) {
    const finder *f = context;
    const owner *at = f->owners;
    for (size_t left = f->owner_count; left > 1; left -= left / 2)
        at += at[left / 2].first_slot <= slot ? left / 2 : 0;
    PCOW_TRY(pcow_segment_load(at->segment, at->member->rows, error));
    const int64_t row = pcow_segment_row_of(at->segment, slot);
    const size_t key = f->keys[f->passed + number];
    return row < 0 ? PCOW_OK : f->on_hit(f->context, key, at->member, row, error);
}

/* Sorts by the first bits, so that a large batch passes through a run once, from front to back. */
static pcow_status order_hashes(finder *f, const uint64_t *hashes, pcow_arena *arena,
                                pcow_error *error) {
    enum { MOST_BITS = 12 };
    const unsigned bits = PCOW_MIN(pcow_bit_width(f->count), (unsigned)MOST_BITS);
    size_t *starts = PCOW_NEW(arena, size_t, ((size_t)1 << bits) + 1);
    f->hashes = PCOW_NEW(arena, uint64_t, f->count);
    f->keys = PCOW_NEW(arena, size_t, f->count);
    PCOW_TRY_MEMORY(starts && f->hashes && f->keys, error);
    for (size_t key = 0; key < f->count; key++)
        starts[pcow_top_bits(hashes[key], bits) + 1]++;
    for (size_t i = 1; i < (size_t)1 << bits; i++)
        starts[i] += starts[i - 1];
    for (size_t key = 0; key < f->count; key++) {
        const size_t at = starts[pcow_top_bits(hashes[key], bits)]++;
        f->hashes[at] = hashes[key];
        f->keys[at] = key;
    }
    return PCOW_OK;
}

/* Gives the mapped pages back after each portion, or memory would grow with the run. */
static pcow_status pass_through(pcow_run *run, finder *f, pcow_error *error) {
    enum { PORTION_SIZE = 24 << 20, MAPPED_BY_A_FAULT = 64 << 10 };
    const size_t portions = run->size / PORTION_SIZE + 1;
    const size_t step = PCOW_MAX(f->count / portions + 1, (size_t)PORTION_SIZE / MAPPED_BY_A_FAULT);
    for (f->passed = 0; f->passed < f->count; f->passed += step) {
        const size_t count = PCOW_MIN(step, f->count - f->passed);
        PCOW_TRY(pcow_run_find(run, f->hashes + f->passed, count, on_slot, f, error));
        if (step < f->count)
            pcow_release_pages(run->file);
    }
    return PCOW_OK;
}

static pcow_status find_in_run(const pcow_index *index, pcow_run *run, finder *f,
                               pcow_error *error) {
    PCOW_AUTO(pcow_buffer) owners = {0};
    PCOW_EACH (pcow_member *, member, index->members)
        PCOW_EACH (pcow_segment, segment, (*member)->segments)
            if (segment->run == run)
                pcow_buffer_append(&owners, &(owner){segment->first_slot, segment, *member},
                                   sizeof(owner));
    if (owners.failed || owners.size == 0)
        return pcow_buffer_status(&owners, error);
    f->owners = PCOW_ITEMS(const owner, owners);
    f->owner_count = PCOW_ITEM_COUNT(owner, owners);
    qsort(owners.data, f->owner_count, sizeof(owner), by_first_slot);
    return pass_through(run, f, error);
}

pcow_status pcow_index_propose(pcow_index *index, const pcow_records *cells, pcow_hit_fn on_hit,
                               void *context, pcow_error *error) {
    PCOW_TRY(pcow_lanes_find(index, cells, on_hit, context, error));
    if (index->runs.size == 0 || cells->rows == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_index_spill(index, NULL, error));
    finder f = {.count = cells->rows, .on_hit = on_hit, .context = context};
    PCOW_AUTO(pcow_arena) arena = {0};
    uint64_t *hashes = PCOW_NEW(&arena, uint64_t, f.count);
    PCOW_TRY_MEMORY(hashes, error);
    pcow_key_hash_start(hashes, f.count);
    for (size_t i = 0; i < index->key_count; i++)
        pcow_key_hash_column(&cells[i], NULL, 0, f.count, hashes);
    PCOW_TRY(order_hashes(&f, hashes, &arena, error));
    PCOW_EACH (pcow_run *, run, index->runs)
        PCOW_TRY(find_in_run(index, *run, &f, error));
    return PCOW_OK;
}

typedef struct checker {
    const pcow_segment *segment;
    const int64_t *rows;
    bool *holds;
} checker;

static pcow_status check_slot(void *context, size_t key, uint32_t slot, pcow_error *error) {
    const checker *c = context;
    (void)error;
    if (!c->holds[key])
        c->holds[key] = pcow_segment_row_of(c->segment, slot) == c->rows[key];
    return PCOW_OK;
}

pcow_status pcow_member_holds(pcow_member *member, const int64_t *rows, const uint64_t *hashes,
                              size_t count, bool *holds, pcow_error *error) {
    memset(holds, 0, count);
    PCOW_EACH (pcow_segment, segment, member->segments) {
        if (segment->run->bins)
            continue;
        checker c = {segment, rows, holds};
        PCOW_TRY(pcow_segment_load(segment, member->rows, error));
        PCOW_TRY(pcow_run_find(segment->run, hashes, count, check_slot, &c, error));
    }
    return PCOW_OK;
}

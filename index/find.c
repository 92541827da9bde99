/* Leads from the slots that a run gives to members and rows. */
#include "index/find.h"

#include <stdlib.h>

#include "base/sort.h"
#include "index/merge.h"

typedef struct owner {
    uint32_t first_slot;
    pcow_segment *segment;
    const pcow_member *member;
} owner;

typedef struct finder {
    pcow_buffer owners; /* of one run's slots, in their order */
    uint64_t *hashes;   /* in about the order that runs have them */
    size_t *keys;       /* whose each is */
    size_t count;
    size_t passed; /* keys before the portion at hand */
    pcow_hit_fn on_hit;
    void *context;
} finder;

PCOW_ORDER_BY(by_first_slot, owner, first_slot)

static pcow_status on_slot(void *context, size_t number, uint32_t slot, pcow_error *error) {
    const finder *f = context;
    const owner *at = PCOW_ITEMS(const owner, f->owners);
    for (size_t left = PCOW_ITEM_COUNT(owner, f->owners); left > 1; left -= left / 2)
        at += at[left / 2].first_slot <= slot ? left / 2 : 0;
    PCOW_TRY(pcow_segment_load(at->segment, at->member->rows, error));
    const int64_t row = pcow_segment_row_of(at->segment, slot);
    const size_t key = f->keys[f->passed + number];
    return row < 0 ? PCOW_OK : f->on_hit(f->context, key, at->member, row, error);
}

/* Sorts by the first bits, so that a large batch passes through a run once, from front to back. */
static pcow_status order_hashes(finder *f, const uint64_t *hashes, pcow_error *error) {
    enum { MOST_BITS = 12 };
    const unsigned bits = PCOW_MIN(pcow_bit_width(f->count), (unsigned)MOST_BITS);
    size_t *starts = calloc(((size_t)1 << bits) + 1, sizeof *starts);
    f->hashes = calloc(f->count + 1, sizeof *f->hashes);
    f->keys = calloc(f->count + 1, sizeof *f->keys);
    if (!starts || !f->hashes || !f->keys) {
        free(starts);
        return PCOW_OUT_OF_MEMORY(error);
    }
    for (size_t key = 0; key < f->count; key++)
        starts[pcow_top_bits(hashes[key], bits) + 1]++;
    for (size_t i = 1; i < (size_t)1 << bits; i++)
        starts[i] += starts[i - 1];
    for (size_t key = 0; key < f->count; key++) {
        const size_t at = starts[pcow_top_bits(hashes[key], bits)]++;
        f->hashes[at] = hashes[key];
        f->keys[at] = key;
    }
    free(starts);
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
    pcow_buffer_clear(&f->owners);
    for (size_t i = 0; i < pcow_pointer_count(&index->members); i++) {
        const pcow_member *member = pcow_member_at(&index->members, i);
        for (size_t j = 0; j < pcow_segment_count(member); j++) {
            pcow_segment *segment = &pcow_segments(member)[j];
            const owner found = {segment->first_slot, segment, member};
            if (segment->run == run)
                pcow_buffer_append(&f->owners, &found, sizeof found);
        }
    }
    PCOW_TRY(pcow_buffer_status(&f->owners, error));
    if (f->owners.size == 0)
        return PCOW_OK;
    qsort(f->owners.data, PCOW_ITEM_COUNT(owner, f->owners), sizeof(owner), by_first_slot);
    return pass_through(run, f, error);
}

pcow_status pcow_index_find(pcow_index *index, const uint64_t *hashes, size_t count,
                            pcow_hit_fn on_hit, void *context, pcow_error *error) {
    finder f = {.count = count, .on_hit = on_hit, .context = context};
    PCOW_TRY(pcow_index_spill(index, NULL, error));
    pcow_status status = order_hashes(&f, hashes, error);
    for (size_t i = 0; status == PCOW_OK && i < pcow_pointer_count(&index->runs); i++)
        status = find_in_run(index, pcow_run_at(index, i), &f, error);
    free(f.hashes);
    free(f.keys);
    pcow_buffer_free(&f.owners);
    return status;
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
    for (size_t i = 0; i < pcow_segment_count(member); i++) {
        pcow_segment *segment = &pcow_segments(member)[i];
        if (segment->run->bins)
            continue;
        checker c = {segment, rows, holds};
        PCOW_TRY(pcow_segment_load(segment, member->rows, error));
        PCOW_TRY(pcow_run_find(segment->run, hashes, count, check_slot, &c, error));
    }
    return PCOW_OK;
}

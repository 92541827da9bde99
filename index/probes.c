#include "index/probes.h"

enum {
    PART_KEYS = 256,     /* each may map 64 KiB of a run */
    MOST_FINE_BITS = 12, /* by which a part is sorted */
    PARTS_AHEAD = 16,
    WORDS_IN_A_LINE = 8, /* of the cache */
    KEPT_MAPPED = 24 << 20
};

/* Sorts by the `bits` that follow the `skipped` first, and leaves in `ends` where each of the
 * 2^bits groups ends. */
static void sort_by_bits(const uint64_t *from, size_t count, unsigned skipped, unsigned bits,
                         uint32_t *ends, uint64_t *to) {
    const size_t last = ((size_t)1 << bits) - 1;
    const unsigned shift = 63 - skipped - bits;
    memset(ends, 0, (last + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[from[i] >> 1 >> shift & last]++;
    for (uint32_t i = 0, start = 0; i <= last; i++) {
        const uint32_t size = ends[i];
        ends[i] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t place = ends[from[i] >> 1 >> shift & last]++;
        __builtin_prefetch(&to[PCOW_MIN(place + WORDS_IN_A_LINE, count)], 1);
        to[place] = from[i];
    }
}

typedef struct sorting {
    const pcow_probes *probes;
    const uint64_t *by_part;
} sorting;

static pcow_status sort_part(void *context, size_t part, pcow_error *error) {
    const sorting *s = context;
    const size_t first = s->probes->starts[part], count = s->probes->starts[part + 1] - first;
    const unsigned bits = PCOW_MIN(pcow_bit_width(count), (unsigned)MOST_FINE_BITS);
    uint32_t ends[1 << MOST_FINE_BITS];
    (void)error;
    sort_by_bits(s->by_part + first, count, s->probes->part_bits, bits, ends,
                 s->probes->words + first);
    return PCOW_OK;
}

pcow_status pcow_probes_make(pcow_probes *probes, uint64_t *hashes, size_t count, pcow_pool *pool,
                             pcow_error *error) {
    const unsigned bits = PCOW_MIN(pcow_bit_width(count / PART_KEYS), (unsigned)PCOW_BIN_BITS);
    *probes = (pcow_probes){.words = hashes, .part_bits = bits, .pool = pool};
    PCOW_AUTO(pcow_buffer) room = {0};
    uint64_t *by_part = (void *)pcow_buffer_extend(&room, count * sizeof *by_part);
    PCOW_TRY_MEMORY(by_part, error);
    for (size_t key = 0; key < count; key++)
        hashes[key] = (hashes[key] & ~PCOW_SLOT_MASK) | key;
    sort_by_bits(hashes, count, 0, bits, probes->starts + 1, by_part);
    return pcow_pool_for(pool, (size_t)1 << bits, sort_part, &(sorting){probes, by_part}, error);
}

typedef struct passage {
    const pcow_probes *probes;
    pcow_run *run;
    pcow_slots_fn on_slots;
    void *context;
    pcow_search_step steps[1 << PCOW_BIN_BITS]; /* by part */
} passage;

static pcow_status search_part(void *context, size_t part, pcow_error *error) {
    passage *p = context;
    /* Neighbouring steps share cache lines, which threads would fight over. */
    pcow_search_step own = p->steps[part];
    const pcow_status status = pcow_run_find(p->run, &own, error);
    p->steps[part] = own;
    /* Or memory would grow with the run. A fault maps the pages around it too, hence from the start
     * of the file. */
    if (p->run->size > KEPT_MAPPED)
        pcow_release_pages(
            pcow_bytes_of(p->run->file.data, p->run->size * (part + 1) >> p->probes->part_bits));
    return status;
}

static pcow_status tell_part(void *context, size_t part, pcow_error *error) {
    passage *p = context;
    pcow_search_step *step = &p->steps[part];
    PCOW_TRY(p->on_slots(p->context, &step->hits, error));
    while (step->left > 0) {
        PCOW_TRY(search_part(p, part, error));
        PCOW_TRY(p->on_slots(p->context, &step->hits, error));
    }
    pcow_buffer_free(&step->hits);
    return PCOW_OK;
}

static size_t one_part(void *context, size_t part) {
    (void)context, (void)part;
    return 1;
}

static void passage_free(passage *p) {
    for (size_t i = 0; i < (size_t)1 << p->probes->part_bits; i++)
        pcow_buffer_free(&p->steps[i].hits);
}

pcow_status pcow_probes_pass(const pcow_probes *probes, pcow_run *run, pcow_slots_fn on_slots,
                             void *context, pcow_error *error) {
    const size_t parts = (size_t)1 << probes->part_bits;
    PCOW_AUTO(passage) p = {probes, run, on_slots, .context = context};
    for (size_t i = 0; i < parts; i++)
        p.steps[i] = (pcow_search_step){probes->words + probes->starts[i],
                                        .left = probes->starts[i + 1] - probes->starts[i]};
    PCOW_TRY(pcow_run_fetch(run, probes->words, probes->starts[parts], error));
    const pcow_pipeline pipeline = {parts, &p, search_part, tell_part, one_part, PARTS_AHEAD};
    if (parts > 1)
        return pcow_pool_pipeline(probes->pool, &pipeline, error);
    PCOW_TRY(search_part(&p, 0, error));
    return tell_part(&p, 0, error);
}

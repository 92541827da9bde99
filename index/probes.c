#include "index/probes.h"

enum {
    PART_KEYS = 256,     /* each may map 64 KiB of a run */
    MOST_FINE_BITS = 12, /* by which a part is sorted */
    PARTS_AHEAD = 16,
    KEPT_MAPPED = 24 << 20
};

/* Sorts by the `bits` that follow the `skipped` first. `starts` has room for 2^bits + 1. */
static void sort_by_bits(const uint64_t *from, size_t count, unsigned skipped, unsigned bits,
                         size_t *starts, uint64_t *to) {
    const size_t groups = (size_t)1 << bits;
    memset(starts, 0, (groups + 1) * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[pcow_top_bits(from[i] << skipped, bits)]++;
    for (size_t i = 1; i <= groups; i++)
        starts[i] += starts[i - 1];
    for (size_t i = count; i-- > 0;)
        to[--starts[pcow_top_bits(from[i] << skipped, bits)]] = from[i];
}

typedef struct sorting {
    const pcow_probes *probes;
    const uint64_t *by_part;
} sorting;

static pcow_status sort_part(void *context, size_t part, pcow_error *error) {
    const sorting *s = context;
    const size_t first = s->probes->starts[part], count = s->probes->starts[part + 1] - first;
    const unsigned bits = PCOW_MIN(pcow_bit_width(count), (unsigned)MOST_FINE_BITS);
    PCOW_AUTO(pcow_buffer) starts = {0};
    PCOW_TRY_MEMORY(pcow_buffer_extend(&starts, (((size_t)1 << bits) + 1) * sizeof(size_t)), error);
    sort_by_bits(s->by_part + first, count, s->probes->part_bits, bits, PCOW_ITEMS(size_t, starts),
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
    sort_by_bits(hashes, count, 0, bits, probes->starts, by_part);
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

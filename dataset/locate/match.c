/* Pages do not line up across columns, so a key is matched one column at a time: each narrows the
 * rows that the next must look at, and joins the id of their value to the one that they have so
 * far. In the end that is their key's. Rows go in blocks that stay in the cache. */
#include "dataset/locate/match.h"

enum { BLOCK = 2048 };

typedef struct matching {
    const pcow_matcher *matcher;
    pcow_workspace *workspace;
    pcow_sifted *sifted; /* by sieve: the run last read */
    size_t count;        /* of the block's rows that may still match */
    int64_t *rows;
    uint32_t *ids;    /* of the parts so far */
    uint32_t *rights; /* of the next part */
} matching;

static void start_block(matching *m, int64_t first, int64_t end) {
    const uint32_t *ids = PCOW_ITEMS(const uint32_t, m->sifted->ids) + (first - m->sifted->first);
    size_t count = 0;
    for (int64_t row = first; row < end; row++, ids++) {
        m->rows[count] = row;
        m->ids[count] = *ids;
        count += *ids != PCOW_NONE;
    }
    m->count = count;
}

static pcow_status read_rights(matching *m, size_t step, pcow_error *error) {
    pcow_sifted *sifted = &m->sifted[step];
    for (size_t i = 0; i < m->count;) {
        if (m->rows[i] >= sifted->end)
            PCOW_TRY(pcow_sieve_read(&m->matcher->sieves[step], m->rows[i], m->workspace, sifted,
                                     error));
        const uint32_t *ids = sifted->has_any ? PCOW_ITEMS(uint32_t, sifted->ids) : NULL;
        for (; i < m->count && m->rows[i] < sifted->end; i++)
            m->rights[i] = ids ? ids[m->rows[i] - sifted->first] : PCOW_NONE;
    }
    return PCOW_OK;
}

static pcow_status add_part(matching *m, size_t step, pcow_error *error) {
    const pcow_keys *keys = m->matcher->keys;
    if (step < m->matcher->sieve_count)
        PCOW_TRY(read_rights(m, step, error));
    else
        for (size_t i = 0; i < m->count; i++)
            m->rights[i] = m->matcher->tuple[keys->sequence[step]];
    pcow_pair_set_find_all(&keys->pairs[step], m->ids, m->rights, m->count);
    size_t count = 0;
    for (size_t i = 0, before = m->count; i < before; i++) {
        const uint32_t id = m->ids[i];
        m->rows[count] = m->rows[i];
        m->ids[count] = id;
        count += id != PCOW_NONE;
    }
    m->count = count;
    return PCOW_OK;
}

static pcow_status keep_matches(const matching *m, pcow_buffer *matches, pcow_error *error) {
    pcow_match *out = (void *)pcow_buffer_extend(matches, m->count * sizeof *out);
    PCOW_TRY_MEMORY(out, error);
    for (size_t i = 0, count = m->count; i < count; i++)
        out[i] = (pcow_match){m->rows[i], m->ids[i]};
    return PCOW_OK;
}

static pcow_status match_run(matching *m, size_t page, pcow_buffer *matches, pcow_error *error) {
    pcow_sieve *sieves = m->matcher->sieves;
    const int64_t first = sieves->first_row + sieves->chunk.pages[page].first_row;
    const int64_t end = pcow_sieve_run_end(sieves, page);
    for (size_t i = 0; i < m->matcher->sieve_count; i++)
        if (first == end || !pcow_sieve_wants(&sieves[i], first, end))
            return PCOW_OK;
    PCOW_TRY(pcow_sieve_read(sieves, first, m->workspace, m->sifted, error));
    for (int64_t row = first; m->sifted->has_any && row < end; row += BLOCK) {
        start_block(m, row, PCOW_MIN(row + BLOCK, end));
        for (size_t step = 1; step < m->matcher->keys->part_count; step++)
            PCOW_TRY(add_part(m, step, error));
        PCOW_TRY(keep_matches(m, matches, error));
    }
    return PCOW_OK;
}

pcow_status pcow_match_pages(const pcow_matcher *matcher, size_t first, size_t end,
                             pcow_workspace *workspace, pcow_buffer *matches, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    matching m = {.matcher = matcher, .workspace = workspace};
    m.sifted = PCOW_NEW(&arena, pcow_sifted, matcher->sieve_count);
    m.rows = PCOW_NEW(&arena, int64_t, BLOCK);
    m.ids = PCOW_NEW(&arena, uint32_t, BLOCK);
    m.rights = PCOW_NEW(&arena, uint32_t, BLOCK);
    pcow_status status = pcow_arena_status(&arena, error);
    for (size_t page = first; status == PCOW_OK && page < end; page++)
        if (matcher->sieves->wanted[page])
            status = match_run(&m, page, matches, error);
    for (size_t i = 0; m.sifted && i < matcher->sieve_count; i++)
        pcow_buffer_free(&m.sifted[i].ids);
    return status;
}

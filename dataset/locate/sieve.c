#include "dataset/locate/sieve.h"

#include <stdlib.h>

#include "dataset/locate/prune.h"
#include "io/remote.h"

static size_t count_before(pcow_candidates candidates, int64_t row) {
    return pcow_count_before(candidates.rows, sizeof(pcow_match), candidates.count, row);
}

pcow_candidates pcow_candidates_within(pcow_candidates candidates, int64_t first, int64_t count) {
    if (!candidates.rows)
        return candidates;
    const size_t start = count_before(candidates, first);
    return (pcow_candidates){candidates.rows + start,
                             count_before(candidates, first + count) - start};
}

/* Fills `ids` with each value's id, and tells whether any has one. */
static pcow_status identify(const pcow_sieve *s, const pcow_values *values,
                            pcow_workspace *workspace, uint32_t *ids, bool *has_any,
                            pcow_error *error) {
    values = pcow_canonical_values(&s->chunk.leaf->type, values, &workspace->patched.values);
    PCOW_TRY(pcow_values_status(values, error));
    *has_any = pcow_value_set_find_all(&s->part->set, values, ids) > 0;
    return PCOW_OK;
}

static uint32_t *make_ids(pcow_buffer *ids, size_t count) {
    pcow_buffer_clear(ids);
    return (void *)pcow_buffer_extend(ids, pcow_size_multiply(count, sizeof(uint32_t)));
}

static pcow_status read_dictionary(pcow_sieve *s, pcow_workspace *workspace, bool *has_any,
                                   pcow_error *error) {
    PCOW_TRY(pcow_chunk_load_dictionary(&s->chunk, workspace, error));
    uint32_t *ids = make_ids(&s->entries, s->chunk.dictionary.count);
    return ids ? identify(s, &s->chunk.dictionary, workspace, ids, has_any, error)
               : PCOW_OUT_OF_MEMORY(error);
}

static bool is_indexed(const pcow_sieve *s, size_t page) {
    return pcow_uses_dictionary(s->chunk.pages[page].header.encoding);
}

static pcow_status choose_pages(pcow_sieve *s, pcow_workspace *workspace, pcow_error *error) {
    const pcow_page *pages = s->chunk.pages;
    const size_t count = s->chunk.page_count;
    for (size_t i = 0; i < count; i++)
        s->wanted[i] = !pcow_candidates_are_none(pcow_candidates_within(
            s->candidates, s->first_row + pages[i].first_row, (int64_t)pages[i].rows));
    PCOW_TRY(pcow_prune_pages(s->part, &s->chunk, s->wanted, error));

    bool needs_dictionary = false;
    for (size_t i = 0; i < count; i++)
        needs_dictionary |= pages[i].joined || (s->wanted[i] && is_indexed(s, i));
    if (needs_dictionary && s->chunk.has_dictionary) {
        bool has_any = false;
        PCOW_TRY(read_dictionary(s, workspace, &has_any, error));
        for (size_t i = 0; i < count && !has_any && s->part->null_id == PCOW_NONE; i++)
            s->wanted[i] = s->wanted[i] && !is_indexed(s, i);
    }
    for (size_t i = count; i-- > 1;) {
        if (pages[i].joined) {
            s->wanted[i - 1] |= s->wanted[i];
            s->wanted[i] = false;
        }
    }
    return PCOW_OK;
}

/* From a far-away file, the wanted pages come together and not one by one. */
static pcow_status prefetch_wanted(const pcow_sieve *s, pcow_error *error) {
    if (!pcow_source_is_remote(s->chunk.source))
        return PCOW_OK;
    PCOW_AUTO(pcow_buffer) spans = {0};
    for (size_t i = 0; i < s->chunk.page_count; i++) {
        const pcow_range page = pcow_page_range(&s->chunk.pages[i]);
        if (s->wanted[i])
            pcow_buffer_append(&spans, &(pcow_byte_span){page.offset, page.size},
                               sizeof(pcow_byte_span));
    }
    return pcow_source_prefetch(s->chunk.source, PCOW_ITEMS(pcow_byte_span, spans),
                                PCOW_ITEM_COUNT(pcow_byte_span, spans), error);
}

/* Its chunk is one page of all the rows, with no leaf and nothing to decode. */
static pcow_status open_on_nulls(pcow_sieve *sieve, int64_t rows, pcow_error *error) {
    sieve->chunk.pages = PCOW_NEW(&sieve->chunk.arena, pcow_page, 1);
    sieve->wanted = malloc(sizeof *sieve->wanted);
    PCOW_TRY_MEMORY(sieve->chunk.pages && sieve->wanted, error);
    sieve->chunk.page_count = 1;
    sieve->chunk.pages->rows = (size_t)rows;
    sieve->wants_any = *sieve->wanted = true;
    return PCOW_OK;
}

pcow_status pcow_sieve_open(pcow_sieve *sieve, const pcow_file *file, size_t group, size_t leaf,
                            pcow_workspace *workspace, pcow_error *error) {
    sieve->first_row = file->footer.groups[group].first_row;
    if (leaf == PCOW_ONLY_NULLS)
        return open_on_nulls(sieve, file->footer.groups[group].rows, error);
    PCOW_TRY(pcow_chunk_open(&sieve->chunk, &file->source, &file->footer, group, leaf, error));
    sieve->wanted = calloc(sieve->chunk.page_count + 1, sizeof *sieve->wanted);
    PCOW_TRY_MEMORY(sieve->wanted, error);
    PCOW_TRY(pcow_in_chunk(choose_pages(sieve, workspace, error), error, &sieve->chunk));
    for (size_t i = 0; i < sieve->chunk.page_count; i++)
        sieve->wants_any |= sieve->wanted[i];
    return prefetch_wanted(sieve, error);
}

void pcow_sieve_close(pcow_sieve *sieve) {
    free(sieve->wanted);
    pcow_buffer_free(&sieve->entries);
    pcow_chunk_close(&sieve->chunk);
}

/* The row after the last of the run that starts at this page. */
static int64_t run_end(const pcow_sieve *sieve, size_t page) {
    const pcow_page *last = &sieve->chunk.pages[pcow_chunk_run_end(&sieve->chunk, page) - 1];
    return sieve->first_row + last->first_row + (int64_t)last->rows;
}

/* Whether a wanted run holds any of these rows. */
static bool wants(const pcow_sieve *sieve, int64_t first, int64_t end) {
    const pcow_chunk *chunk = &sieve->chunk;
    for (size_t i = pcow_chunk_run_of(chunk, first - sieve->first_row);
         i < chunk->page_count && sieve->first_row + chunk->pages[i].first_row < end; i++)
        if (sieve->wanted[i])
            return true;
    return false;
}

/* What a sieve makes of the rows of one run. */
typedef struct sifted_run {
    int64_t first;
    int64_t end;
    bool has_any;    /* without this, `ids` means nothing */
    pcow_buffer ids; /* for each row, the uint32_t id of its value, or PCOW_NONE */
} sifted_run;

/* Looks at the candidates alone, in a run that has a value of its own for each row. */
static pcow_status confirm(const pcow_sieve *s, pcow_candidates candidates,
                           pcow_workspace *workspace, sifted_run *sifted, pcow_error *error) {
    const pcow_values *values = &workspace->page.values;
    pcow_values *chosen = &workspace->given.values;
    uint32_t *rows = make_ids(&workspace->scratch, 2 * candidates.count);
    PCOW_TRY_MEMORY(rows, error);
    for (size_t i = 0; i < candidates.count; i++)
        rows[i] = (uint32_t)(candidates.rows[i].row - sifted->first);
    pcow_values_reset(chosen, values->width);
    pcow_values_gather(chosen, values, rows, candidates.count);
    PCOW_TRY(pcow_values_status(chosen, error));
    uint32_t *found = rows + candidates.count, *ids = PCOW_ITEMS(uint32_t, sifted->ids);
    PCOW_TRY(identify(s, chosen, workspace, found, &sifted->has_any, error));
    memset(ids, 0xFF, sifted->ids.size);
    for (size_t i = 0; i < candidates.count; i++)
        ids[rows[i]] = found[i];
    return PCOW_OK;
}

/* Turns an id for each value into one for each row. */
static void spread_over_nulls(const pcow_records *records, uint32_t null_id, uint32_t *ids) {
    for (size_t row = records->rows, value = records->values.count; row > value;) {
        row--;
        const bool is_null = records->definition.data[row] != records->leaf->max_definition;
        ids[row] = is_null ? null_id : ids[--value];
    }
}

static pcow_status sift(const pcow_sieve *s, pcow_workspace *workspace, sifted_run *sifted,
                        pcow_error *error) {
    const pcow_records *records = &workspace->page;
    uint32_t *ids = make_ids(&sifted->ids, records->rows);
    PCOW_TRY_MEMORY(ids, error);
    const pcow_candidates here =
        pcow_candidates_within(s->candidates, sifted->first, (int64_t)records->rows);
    if (records->is_indexed) {
        const uint32_t *entries = PCOW_ITEMS(const uint32_t, s->entries);
        for (size_t i = 0; i < records->values.count; i++)
            ids[i] = entries[pcow_records_indices(records)[i]];
        sifted->has_any = true;
    } else if (here.rows && here.count < records->rows / 4 &&
               records->values.count == records->rows) {
        PCOW_TRY(confirm(s, here, workspace, sifted, error));
    } else {
        PCOW_TRY(identify(s, &records->values, workspace, ids, &sifted->has_any, error));
    }
    spread_over_nulls(records, s->part->null_id, ids);
    sifted->has_any |= s->part->null_id != PCOW_NONE && records->values.count < records->rows;
    return PCOW_OK;
}

static pcow_status sift_nulls(const pcow_sieve *s, sifted_run *sifted, pcow_error *error) {
    uint32_t *ids = make_ids(&sifted->ids, s->chunk.pages->rows);
    PCOW_TRY_MEMORY(ids, error);
    for (size_t row = 0; row < s->chunk.pages->rows; row++)
        ids[row] = s->part->null_id;
    sifted->has_any = true;
    return PCOW_OK;
}

/* Sifts the run that holds `row`, and decodes it only if it is wanted. */
static pcow_status read_run(pcow_sieve *sieve, int64_t row, pcow_workspace *workspace,
                            sifted_run *sifted, pcow_error *error) {
    const size_t page = pcow_chunk_run_of(&sieve->chunk, row - sieve->first_row);
    sifted->first = sieve->first_row + sieve->chunk.pages[page].first_row;
    sifted->end = run_end(sieve, page);
    sifted->has_any = false;
    if (!sieve->wanted[page])
        return PCOW_OK;
    if (!sieve->chunk.leaf)
        return sift_nulls(sieve, sifted, error);
    PCOW_TRY(pcow_chunk_read(&sieve->chunk, page, workspace, error));
    return sift(sieve, workspace, sifted, error);
}

/* Pages do not line up across columns, so a key is matched one column at a time: each narrows the
 * rows that the next must look at, and joins the id of their value to the one that they have so
 * far. In the end that is their key's. Rows go in blocks that stay in the cache. */
enum { BLOCK = 2048 };

typedef struct matching {
    const pcow_matcher *matcher;
    pcow_workspace *workspace;
    sifted_run *sifted; /* by sieve: the run last read */
    size_t count;       /* of the block's rows that may still match */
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
    sifted_run *sifted = &m->sifted[step];
    for (size_t i = 0; i < m->count;) {
        if (m->rows[i] >= sifted->end)
            PCOW_TRY(read_run(&m->matcher->sieves[step], m->rows[i], m->workspace, sifted, error));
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
    const int64_t end = run_end(sieves, page);
    for (size_t i = 0; i < m->matcher->sieve_count; i++)
        if (first == end || !wants(&sieves[i], first, end))
            return PCOW_OK;
    PCOW_TRY(read_run(sieves, first, m->workspace, m->sifted, error));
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
    m.sifted = PCOW_NEW(&arena, sifted_run, matcher->sieve_count);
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

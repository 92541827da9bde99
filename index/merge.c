/* A merge numbers the live rows of its runs afresh, file by file, and copies their entries. */
#include <stdlib.h>

#include "base/sort.h"
#include "index/catalog.h"

enum {
    RUNS_WORTH_A_MERGE = 4,
    SLOTS_FOR_EACH_DEAD = 8 /* a run is written again once more than one in so many are dead */
};

/* Neighbouring slots of an old run, and where they go. */
typedef struct move {
    uint32_t from;
    uint32_t to;
    uint32_t count;
} move;

typedef struct source {
    pcow_run *run;
    pcow_buffer moves;
    uint32_t *first_move; /* by stretch of 2^shift slots: the first that ends after its start */
    unsigned shift;
} source;

typedef struct merger {
    source *sources;
    size_t count;
    pcow_run *target;
    pcow_buffer pieces;
} merger;

typedef struct piece {
    pcow_extent extent;
    size_t source;
} piece;

PCOW_ORDER_BY(by_row, piece, extent.row)

PCOW_ORDER_BY(by_origin, move, from)

/* Empties the member's segments in the chosen runs into `m->pieces`. */
static pcow_status take_pieces(merger *m, pcow_member *member, pcow_error *error) {
    pcow_buffer_clear(&m->pieces);
    PCOW_EACH (pcow_segment, segment, member->segments) {
        if (!segment->run->is_chosen)
            continue;
        PCOW_TRY(pcow_segment_load(segment, member->rows, error));
        PCOW_EACH (const pcow_extent, extent, segment->extents)
            pcow_buffer_append(&m->pieces, &(piece){*extent, segment->run->number}, sizeof(piece));
        pcow_segment_free(segment);
    }
    pcow_member_tidy(member);
    return pcow_buffer_status(&m->pieces, error);
}

static pcow_status renumber(merger *m, pcow_member *member, pcow_error *error) {
    PCOW_TRY(take_pieces(m, member, error));
    piece *pieces = PCOW_ITEMS(piece, m->pieces);
    const size_t count = PCOW_ITEM_COUNT(piece, m->pieces);
    if (count == 0)
        return PCOW_OK;
    qsort(pieces, count, sizeof *pieces, by_row);

    const pcow_segment empty = {.run = m->target};
    pcow_buffer_append(&member->segments, &empty, sizeof empty);
    PCOW_TRY(pcow_buffer_status(&member->segments, error));
    pcow_segment *joined = &pcow_segments(member)[pcow_segment_count(member) - 1];
    for (size_t i = 0; i < count; i++) {
        const pcow_extent old = pieces[i].extent;
        const move moved = {old.slot, m->target->slots, old.count};
        pcow_buffer_append(&m->sources[pieces[i].source].moves, &moved, sizeof moved);
        pcow_segment_extend(joined, (pcow_extent){old.row, moved.to, old.count});
        m->target->slots += old.count;
    }
    return pcow_buffer_status(&joined->extents, error);
}

/* Entries come in no order of slots, so each must find its move in about one step. */
static pcow_status map_moves(source *from, pcow_error *error) {
    const move sentinel = {.from = UINT32_MAX};
    pcow_buffer_append(&from->moves, &sentinel, sizeof sentinel);
    PCOW_TRY(pcow_buffer_status(&from->moves, error));
    move *moves = PCOW_ITEMS(move, from->moves);
    const size_t count = PCOW_ITEM_COUNT(move, from->moves);
    qsort(moves, count, sizeof *moves, by_origin);

    from->shift = pcow_bit_width(from->run->slots / count / 16);
    const size_t stretches = (from->run->slots >> from->shift) + 1;
    from->first_move = malloc(stretches * sizeof *from->first_move);
    PCOW_TRY_MEMORY(from->first_move, error);
    uint32_t at = 0;
    for (size_t i = 0; i < stretches; i++) {
        while (moves[at].from + moves[at].count <= i << from->shift)
            at++;
        from->first_move[i] = at;
    }
    return PCOW_OK;
}

/* Gives the entries from `first` on their new slots, and drops those of rows that are gone. */
static void move_entries(const source *from, pcow_buffer *entries, size_t first) {
    uint64_t *words = PCOW_ITEMS(uint64_t, *entries);
    const size_t count = PCOW_ITEM_COUNT(uint64_t, *entries);
    size_t kept = first;
    for (size_t i = first; i < count; i++) {
        const uint32_t slot = (uint32_t)(words[i] & PCOW_SLOT_MASK);
        if (slot >= from->run->slots)
            continue;
        const move *at =
            PCOW_ITEMS(const move, from->moves) + from->first_move[slot >> from->shift];
        while (at->from + at->count <= slot)
            at++;
        if (at->from <= slot)
            words[kept++] = (words[i] & ~PCOW_SLOT_MASK) | (at->to + slot - at->from);
    }
    entries->size = kept * sizeof *words;
}

static pcow_status gather(void *context, uint64_t prefix, unsigned bits, pcow_buffer *entries,
                          pcow_error *error) {
    const merger *m = context;
    const size_t expected = m->target->slots >> bits;
    pcow_buffer_reserve(entries, (expected + expected / 8) * sizeof(uint64_t));
    for (size_t i = 0; i < m->count; i++) {
        const size_t first = PCOW_ITEM_COUNT(uint64_t, *entries);
        PCOW_TRY(pcow_run_read(m->sources[i].run, prefix, bits, entries, error));
        move_entries(&m->sources[i], entries, first);
    }
    return PCOW_OK;
}

static pcow_status write_target(pcow_index *index, merger *m, pcow_pool *pool, pcow_error *error) {
    PCOW_TRY(pcow_index_new_run(index, &m->target, error));
    for (size_t i = 0; i < pcow_pointer_count(&index->members); i++)
        PCOW_TRY(renumber(m, pcow_member_at(&index->members, i), error));
    for (size_t i = 0; i < m->count; i++)
        PCOW_TRY(map_moves(&m->sources[i], error));
    m->target->id = index->next_id++;
    PCOW_TRY(pcow_run_write(m->target, index->hash_bits, gather, m, pool, error));
    for (size_t i = 0; i < m->count; i++)
        pcow_index_drop_run(index, m->sources[i].run);
    return PCOW_OK;
}

/* Replaces the chosen runs, which have live slots, by one. */
static pcow_status merge_chosen(pcow_index *index, pcow_pool *pool, pcow_error *error) {
    merger m = {.sources = calloc(pcow_pointer_count(&index->runs) + 1, sizeof *m.sources)};
    PCOW_TRY_MEMORY(m.sources, error);
    for (size_t i = 0; i < pcow_pointer_count(&index->runs); i++) {
        pcow_run *run = pcow_run_at(index, i);
        run->number = m.count;
        if (run->is_chosen)
            m.sources[m.count++].run = run;
    }
    index->is_changed = true;
    const pcow_status status = write_target(index, &m, pool, error);
    index->has_failed |= status != PCOW_OK;
    for (size_t i = 0; i < m.count; i++) {
        pcow_buffer_free(&m.sources[i].moves);
        free(m.sources[i].first_move);
    }
    pcow_buffer_free(&m.pieces);
    free(m.sources);
    return status;
}

pcow_status pcow_index_spill(pcow_index *index, pcow_pool *pool, pcow_error *error) {
    if (index->pending && index->pending->live_slots == 0)
        pcow_index_drop_run(index, index->pending);
    if (!index->pending)
        return PCOW_OK;
    index->pending->is_chosen = true;
    return merge_chosen(index, pool, error);
}

/* What is new comes first, and then the older runs from small to large. */
static int by_age_and_size(const void *a, const void *b) {
    const pcow_run *left = *(pcow_run *const *)a;
    const pcow_run *right = *(pcow_run *const *)b;
    if (left->is_published != right->is_published)
        return left->is_published ? 1 : -1;
    if (left->live_slots != right->live_slots)
        return left->live_slots < right->live_slots ? -1 : 1;
    return PCOW_COMPARE(left->id, right->id);
}

/* How many of the sorted runs, from the first, are due to become one. An old run is taken only
 * along with at least its own size, so an entry is copied a logarithmic number of times. */
static size_t count_due(const pcow_index *index) {
    size_t fresh = 0;
    size_t due = 0;
    uint64_t slots = 0;
    for (size_t i = 0; i < pcow_pointer_count(&index->runs); i++) {
        const pcow_run *run = pcow_run_at(index, i);
        if (slots + run->live_slots > index->run_limit)
            break;
        if (!run->is_published)
            due = ++fresh;
        else if (run->live_slots <= slots && i + 1 - fresh + (fresh > 0) >= RUNS_WORTH_A_MERGE)
            due = i + 1;
        slots += run->live_slots;
    }
    return due;
}

static bool needs_writing(const pcow_run *run, bool erase) {
    const uint32_t dead = run->slots - run->live_slots;
    return run->bins || dead > (erase ? 0 : run->slots / SLOTS_FOR_EACH_DEAD);
}

static void drop_empty_runs(pcow_index *index) {
    for (size_t left = pcow_pointer_count(&index->runs); left > 0; left--) {
        if (pcow_run_at(index, left - 1)->live_slots == 0) {
            pcow_index_drop_run(index, pcow_run_at(index, left - 1));
            index->is_changed = true;
        }
    }
}

pcow_status pcow_index_settle(pcow_index *index, bool erase, pcow_pool *pool, pcow_error *error) {
    drop_empty_runs(index);
    while (index->runs.size) {
        qsort(index->runs.data, pcow_pointer_count(&index->runs), sizeof(void *), by_age_and_size);
        const size_t due = count_due(index);
        if (due < 2)
            break;
        for (size_t i = 0; i < due; i++)
            pcow_run_at(index, i)->is_chosen = true;
        PCOW_TRY(merge_chosen(index, pool, error));
    }
    for (size_t left = pcow_pointer_count(&index->runs); left > 0; left--) {
        pcow_run *run = pcow_run_at(index, left - 1);
        run->is_chosen = needs_writing(run, erase);
        if (run->is_chosen)
            PCOW_TRY(merge_chosen(index, pool, error));
    }
    return PCOW_OK;
}

#include "dataset/locate/index_propose.h"

#include <stdlib.h>

#include "base/sort.h"
#include "index/columns.h"
#include "index/lookup.h"

/* Costs, in rows that a scan gets through in the same time. So many keys that looking them up
 * costs a scan lie in every page anyway. */
enum {
    COST_OF_A_KEY = 24,
    COST_OF_A_PROBE = 8, /* of one key in one run */
    COST_OF_A_CANDIDATE = 8,
    NEGLIGIBLE_COST = 1 << 19
};

typedef struct hit {
    int64_t row;
    uint32_t key;
    uint32_t file;
} hit;

typedef struct asking {
    const pcow_index_query *query;
    pcow_records cells[PCOW_MAX_KEY_COLUMNS];
    uint64_t budget; /* what a scan would cost */
    bool is_over_budget;
    pcow_buffer hits;
    size_t *counts;  /* by file */
    bool *by_bounds; /* by file: its range holds a key */
    pcow_arena arena;
} asking;

static size_t column_number(const char *const *columns, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(columns[i], name) == 0)
            return i;
    return SIZE_MAX;
}

bool pcow_synced_serves(const pcow_synced *synced, const char *const *columns, size_t count) {
    for (size_t i = 0; i < synced->place.key_count; i++)
        if (column_number(columns, count, synced->place.key[i]) == SIZE_MAX)
            return false;
    return synced->place.key_count > 0;
}

/* False for keys that the scan must judge: those with a null, or of a type that does not compare.
 */
static bool take_cells(asking *a, const pcow_synced *synced) {
    const pcow_index *index = synced->index;
    const pcow_index_query *query = a->query;
    for (size_t i = 0; i < index->key_count; i++) {
        const pcow_records *cells =
            query->cells[column_number(query->columns, query->column_count, synced->place.key[i])];
        pcow_type type;
        if (cells->values.count != cells->rows || cells->rows > UINT32_MAX ||
            !pcow_index_type(index, i, &type) || !pcow_key_types_agree(&type, &cells->leaf->type))
            return false;
        a->cells[i] = *cells;
    }
    return true;
}

static bool is_wanted(const asking *a, size_t file) {
    return !a->query->wanted || a->query->wanted[file];
}

/* Gives each member the number of its file. Both lists go by name. */
static void number_members(asking *a, const pcow_synced *synced) {
    const pcow_buffer *members = &synced->index->members;
    for (size_t i = 0, file = 0; i < pcow_pointer_count(members); i++, file++) {
        pcow_member *member = pcow_member_at(members, i);
        while (strcmp(synced->scope->files[file].name, member->name) != 0)
            file++;
        member->number = file;
        a->budget += is_wanted(a, file) ? (uint64_t)member->rows : 0;
    }
}

static pcow_status on_hit(void *context, size_t key, const pcow_member *member, int64_t row,
                          pcow_error *error) {
    asking *a = context;
    const size_t file = member->number;
    a->is_over_budget = a->budget < COST_OF_A_CANDIDATE && !a->query->insist;
    if (a->is_over_budget)
        return PCOW_FAIL(error, PCOW_CANCELLED, "a scan costs less");
    a->budget -= COST_OF_A_CANDIDATE;
    if (!is_wanted(a, file) ||
        (a->query->admits && !a->query->admits(a->query->context, key, file)))
        return PCOW_OK;
    if (row == PCOW_ROW_BY_BOUNDS) {
        a->by_bounds[file] = true;
        return PCOW_OK;
    }
    pcow_buffer_append(&a->hits, &(hit){row, (uint32_t)key, (uint32_t)file}, sizeof(hit));
    a->counts[file]++;
    return PCOW_OK;
}

typedef struct sorting {
    pcow_match *matches;
    const size_t *ends; /* by file */
} sorting;

PCOW_ORDER_BY(by_row, pcow_match, row)

static pcow_status sort_file(void *context, size_t file, pcow_error *error) {
    const sorting *s = context;
    const size_t first = file ? s->ends[file - 1] : 0;
    (void)error;
    qsort(s->matches + first, s->ends[file] - first, sizeof *s->matches, by_row);
    return PCOW_OK;
}

/* Lays the hits out by file and row, and leaves in `counts` where each file's end. */
static pcow_status arrange(asking *a, const pcow_index_scope *scope, pcow_buffer *candidates,
                           pcow_error *error) {
    const size_t count = PCOW_ITEM_COUNT(hit, a->hits);
    PCOW_TRY(pcow_buffer_status(&a->hits, error));
    pcow_buffer_clear(candidates);
    if (!pcow_buffer_extend(candidates, (count + 1) * sizeof(pcow_match)))
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t file = 0, start = 0; file < scope->file_count; file++) {
        const size_t next = start + a->counts[file];
        a->counts[file] = start;
        start = next;
    }
    sorting s = {PCOW_ITEMS(pcow_match, *candidates), a->counts};
    for (size_t i = 0; i < count; i++) {
        const hit found = PCOW_ITEMS(const hit, a->hits)[i];
        s.matches[a->counts[found.file]++] = (pcow_match){found.row, found.key};
    }
    return count > 1 ? pcow_pool_for(scope->pool, scope->file_count, sort_file, &s, error)
                     : PCOW_OK;
}

static pcow_status ask(asking *a, pcow_synced *synced, pcow_proposal *proposals,
                       pcow_buffer *candidates, pcow_error *error) {
    pcow_index *index = synced->index;
    if (!take_cells(a, synced))
        return PCOW_OK;
    number_members(a, synced);
    const uint64_t for_each_key =
        COST_OF_A_KEY + COST_OF_A_PROBE * pcow_pointer_count(&index->runs);
    if (a->cells->rows * for_each_key > a->budget && !a->query->insist)
        return PCOW_OK;

    a->counts = PCOW_NEW(&a->arena, size_t, synced->scope->file_count);
    a->by_bounds = PCOW_NEW(&a->arena, bool, synced->scope->file_count);
    PCOW_TRY(pcow_arena_status(&a->arena, error));
    const pcow_status status = pcow_index_propose(index, a->cells, on_hit, a, error);
    if (status != PCOW_OK)
        return a->is_over_budget ? PCOW_OK : status;
    PCOW_TRY(arrange(a, synced->scope, candidates, error));
    for (size_t i = 0; i < pcow_pointer_count(&index->members); i++) {
        const pcow_member *member = pcow_member_at(&index->members, i);
        const size_t file = member->number, first = file ? a->counts[file - 1] : 0;
        /* It may have been indexed by a release that knew a column only in one case. */
        a->by_bounds[file] |= member->rows > 0 && !member->lane && member->segments.size == 0;
        proposals[file] =
            (pcow_proposal){a->by_bounds[file], PCOW_ITEMS(const pcow_match, *candidates) + first,
                            a->counts[file] - first};
    }
    return PCOW_OK;
}

pcow_status pcow_synced_propose(pcow_synced *synced, const pcow_index_query *query,
                                pcow_proposal *proposals, pcow_buffer *candidates,
                                pcow_error *error) {
    asking a = {.query = query, .budget = NEGLIGIBLE_COST};
    const pcow_status status = ask(&a, synced, proposals, candidates, error);
    pcow_buffer_free(&a.hits);
    pcow_arena_free(&a.arena);
    return status;
}

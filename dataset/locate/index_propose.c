/* Asks one index for the rows of some keys. */
#include <stdlib.h>

#include "base/sort.h"
#include "dataset/locate/index_sync.h"
#include "index/columns.h"
#include "index/find.h"

/* Costs, in numbers that a scan gets through in the same time. So many keys that looking them up
 * costs a scan lie in every page anyway. */
enum {
    COST_OF_A_TEXT = 3, /* to a scan */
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
    const pcow_data_file *files;
    pcow_records cells[PCOW_MAX_KEY_COLUMNS];
    uint64_t budget; /* what a scan would cost */
    bool is_over_budget;
    pcow_buffer hits;
    size_t *counts;  /* by file */
    bool *by_bounds; /* by file: its range holds a key */
    pcow_arena arena;
} asking;

static bool is_among(const char *const *columns, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(columns[i], name) == 0)
            return true;
    return false;
}

bool pcow_synced_serves(const pcow_synced *synced, const char *const *columns, size_t count) {
    for (size_t i = 0; i < synced->place.key_count; i++)
        if (!is_among(columns, count, synced->place.key[i]))
            return false;
    return synced->place.key_count > 0;
}

/* False for keys that the scan must judge: those with a null, or of a type that does not compare.
 */
static bool take_cells(asking *a, const pcow_synced *synced) {
    const pcow_index *index = synced->index;
    for (size_t i = 0; i < index->key_count; i++) {
        const pcow_key_part *part = a->query->keys->parts;
        while (strcmp(part->name, synced->place.key[i]) != 0)
            part++;
        const pcow_records *cells = &part->column.cells->records;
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
    uint64_t for_each_row = 1;
    for (size_t i = 0; i < synced->index->key_count; i++)
        for_each_row = a->cells[i].values.width ? for_each_row : COST_OF_A_TEXT;
    for (size_t i = 0, file = 0; i < pcow_pointer_count(members); i++, file++) {
        pcow_member *member = pcow_member_at(members, i);
        while (strcmp(synced->files[file].name, member->name) != 0)
            file++;
        member->number = file;
        a->budget += is_wanted(a, file) ? for_each_row * (uint64_t)member->rows : 0;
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
    if (a->query->keys_by_file)
        pcow_buffer_append(&a->query->keys_by_file[file], &(int64_t){(int64_t)key},
                           sizeof(int64_t));
    if (a->query->keys_by_file || !is_wanted(a, file) ||
        !pcow_keys_admit_partition(a->query->keys, (uint32_t)key, &a->files[file]))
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
    pcow_match *spare;  /* as many as the matches */
} sorting;

PCOW_ORDER_BY(by_row, pcow_match, row)

enum { FEW_MATCHES = 64, MOST_DIGIT_BITS = 12 };

static void sort_by_digit(const pcow_match *from, size_t count, unsigned shift, unsigned bits,
                          pcow_match *to) {
    const size_t last = ((size_t)1 << bits) - 1;
    size_t ends[1 << MOST_DIGIT_BITS];
    memset(ends, 0, (last + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[(uint64_t)from[i].row >> shift & last]++;
    for (size_t i = 1; i <= last; i++)
        ends[i] += ends[i - 1];
    for (size_t i = count; i-- > 0;)
        to[--ends[(uint64_t)from[i].row >> shift & last]] = from[i];
}

static pcow_status sort_file(void *context, size_t file, pcow_error *error) {
    const sorting *s = context;
    const size_t first = file ? s->ends[file - 1] : 0, count = s->ends[file] - first;
    pcow_match *matches = s->matches + first;
    (void)error;
    if (count < FEW_MATCHES) {
        qsort(matches, count, sizeof *matches, by_row);
        return PCOW_OK;
    }
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= (uint64_t)matches[i].row;
    const unsigned width = pcow_bit_width(all);
    const unsigned most = PCOW_MIN(pcow_bit_width(count), (unsigned)MOST_DIGIT_BITS);
    /* There and back again. The last round takes no more bits than are left. */
    for (unsigned shift = 0, bits; shift < width; shift += 2 * bits) {
        bits = PCOW_MIN((width - shift + 1) / 2, most);
        sort_by_digit(matches, count, shift, bits, s->spare + first);
        sort_by_digit(s->spare + first, count, shift + bits, bits, matches);
    }
    return PCOW_OK;
}

/* Lays the hits out by file and row, and leaves in `counts` where each file's end. */
static pcow_status arrange(asking *a, const pcow_synced *synced, pcow_buffer *candidates,
                           pcow_error *error) {
    const size_t count = PCOW_ITEM_COUNT(hit, a->hits);
    PCOW_TRY(pcow_buffer_status(&a->hits, error));
    pcow_buffer_clear(candidates);
    PCOW_TRY_MEMORY(pcow_buffer_extend(candidates, (count + 1) * sizeof(pcow_match)), error);
    for (size_t file = 0, start = 0; file < synced->file_count; file++) {
        const size_t next = start + a->counts[file];
        a->counts[file] = start;
        start = next;
    }
    _Static_assert(sizeof(hit) == sizeof(pcow_match), "the hits' memory serves the sorting");
    sorting s = {PCOW_ITEMS(pcow_match, *candidates), a->counts, PCOW_ITEMS(pcow_match, a->hits)};
    PCOW_EACH (const hit, found, a->hits) {
        s.matches[a->counts[found->file]++] = (pcow_match){found->row, found->key};
    }
    return count > 1 ? pcow_pool_for(synced->call->pool, synced->file_count, sort_file, &s, error)
                     : PCOW_OK;
}

static void asking_free(asking *a) {
    pcow_buffer_free(&a->hits);
    pcow_arena_free(&a->arena);
}

pcow_status pcow_synced_propose(pcow_synced *synced, const pcow_index_query *query,
                                pcow_candidates *proposals, pcow_buffer *candidates,
                                pcow_error *error) {
    PCOW_AUTO(asking) a = {query, synced->files, .budget = NEGLIGIBLE_COST};
    pcow_index *index = synced->index;
    if (!take_cells(&a, synced))
        return PCOW_OK;
    number_members(&a, synced);
    const uint64_t for_each_key =
        COST_OF_A_KEY + COST_OF_A_PROBE * pcow_pointer_count(&index->runs);
    if (a.cells->rows * for_each_key > a.budget && !query->insist)
        return PCOW_OK;

    a.counts = PCOW_NEW(&a.arena, size_t, synced->file_count);
    a.by_bounds = PCOW_NEW(&a.arena, bool, synced->file_count);
    PCOW_TRY(pcow_arena_status(&a.arena, error));
    const pcow_status status =
        pcow_index_propose(index, a.cells, synced->call->pool, on_hit, &a, error);
    if (status != PCOW_OK)
        return a.is_over_budget ? PCOW_OK : status;
    PCOW_TRY(arrange(&a, synced, candidates, error));
    for (size_t i = 0; i < pcow_pointer_count(&index->members); i++) {
        const pcow_member *member = pcow_member_at(&index->members, i);
        const size_t file = member->number, first = file ? a.counts[file - 1] : 0;
        /* It may have been indexed by a release that knew a column only in one case. */
        const bool is_blank = member->rows > 0 && !member->lane && member->segments.size == 0;
        if (!a.by_bounds[file] && !is_blank)
            proposals[file] = (pcow_candidates){PCOW_ITEMS(const pcow_match, *candidates) + first,
                                                a.counts[file] - first};
    }
    return PCOW_OK;
}

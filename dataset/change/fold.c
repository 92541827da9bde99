#include "dataset/change/fold.h"

#include <stdlib.h>

#include "base/names.h"

static bool has_same_type(const pcow_type *a, const pcow_type *b) {
    return a->physical == b->physical && a->width == b->width && a->logical == b->logical &&
           a->precision == b->precision && a->scale == b->scale && a->unit == b->unit &&
           a->is_utc == b->is_utc && a->bits == b->bits && a->is_unsigned == b->is_unsigned;
}

static bool has_same_shape(const pcow_node *a, const pcow_node *b) {
    bool is_same = pcow_same_name(a->name, b->name) && a->repetition == b->repetition &&
                   a->is_leaf == b->is_leaf && a->child_count == b->child_count &&
                   has_same_type(&a->type, &b->type);
    for (size_t i = 0; is_same && i < a->child_count; i++)
        is_same = has_same_shape(&a->children[i], &b->children[i]);
    return is_same;
}

bool pcow_schema_covers(const pcow_schema *wide, const pcow_schema *narrow) {
    for (size_t i = 0; wide != narrow && i < narrow->root->child_count; i++) {
        const pcow_node *column = &narrow->root->children[i];
        const pcow_node *other = pcow_schema_lookup(wide, column->name);
        if (!other || !has_same_shape(column, other))
            return false;
    }
    return true;
}

typedef struct folding {
    const pcow_events *events;
    const pcow_batch *batch;
    const pcow_draft *drafts;
    uint32_t *origins;
    bool has_others; /* some drafts have stored or computed cells */
    pcow_batch *folded;
    pcow_spill *spill;
} folding;

/* What the events of one draft make of one leaf. */
typedef struct outcome {
    const pcow_records *records; /* NULL unless a row of these gives the cell */
    size_t row;
    bool is_nulled;  /* a struct around the leaf was set to null */
    uint8_t present; /* the definition level that the cell has at least */
} outcome;

/* Passes the newest events of a key that all say the same of a leaf, and give it no cell. Each of
 * the key's rows would else go through them again. */
typedef struct shortcut {
    uint32_t newest;
    uint32_t passed; /* 0 for none */
    uint32_t next;
    uint8_t present;
} shortcut;

enum { SHORTCUTS = 1021 };

static outcome look_back(const pcow_events *events, const pcow_cells *cells, pcow_history history,
                         shortcut *way) {
    if (cells->kind == PCOW_CELLS_ABSENT || history.depth == 0)
        return (outcome){0};
    shortcut own = way && way->passed && way->newest == history.newest
                       ? *way
                       : (shortcut){history.newest, .next = history.newest};
    outcome found = {.present = own.present};
    for (uint32_t n = own.passed, at = own.next; n < history.depth; n++) {
        const size_t row = pcow_cells_place(cells, at);
        const uint8_t stays = cells->unchanged ? cells->unchanged[row] : 0;
        if (!stays && cells->kind == PCOW_CELLS_GIVEN)
            return (outcome){&cells->records, row, false, found.present};
        const uint8_t level =
            stays ? (uint8_t)(stays - 1) : pcow_records_definition(&cells->records, row);
        found.present = PCOW_MAX(found.present, level);
        found.is_nulled = !stays && level < cells->lacking->parent->definition_level;
        if (found.is_nulled)
            break;
        at = pcow_event_before(events, at);
        if (way && (n == 0 || found.present == own.present))
            *way = own = (shortcut){history.newest, n + 1, at, found.present};
    }
    return found;
}

bool pcow_history_sets(const pcow_events *events, const pcow_cells *cells, pcow_history history) {
    return look_back(events, cells, history, NULL).records;
}

static const pcow_records *find_computed(const pcow_draft *draft, size_t leaf) {
    const pcow_cells *cells = draft->computed ? &draft->computed->batch.leaves[leaf] : NULL;
    return cells && cells->kind == PCOW_CELLS_GIVEN ? &cells->records : NULL;
}

void pcow_add_blank(pcow_records *records) {
    pcow_records_add_slot(records, 0, 0);
    if (records->leaf->max_definition > 0)
        return;
    uint8_t *room = records->values.width ? pcow_values_extend(&records->values, 1) : NULL;
    if (room)
        memset(room, 0, records->values.width);
    else if (!records->values.width)
        pcow_values_append(&records->values, pcow_bytes_of_text(""));
}

static pcow_status add_unchanged(pcow_cells *cells, size_t rows, uint8_t present,
                                 pcow_error *error) {
    PCOW_TRY(pcow_cells_allow_unchanged(cells, rows, error));
    cells->unchanged[cells->records.rows] = (uint8_t)(1 + present);
    pcow_add_blank(&cells->records);
    return PCOW_OK;
}

static pcow_status add_cell(pcow_cells *cells, size_t rows, outcome found, pcow_error *error) {
    if (!found.records && !found.is_nulled)
        return add_unchanged(cells, rows, found.present, error);
    if (found.records) {
        const pcow_span span = pcow_records_row(found.records, found.row);
        if (pcow_records_definition(found.records, span.slot) >= found.present) {
            pcow_records_append(&cells->records, found.records, span, NULL);
            return PCOW_OK;
        }
    }
    if (found.present == cells->records.leaf->max_definition)
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "it is required, and has no value in a struct that was null");
    pcow_records_add_slot(&cells->records, 0, found.present);
    return PCOW_OK;
}

static pcow_status fold_cells(const folding *f, size_t leaf, pcow_cells *cells, pcow_error *error) {
    const pcow_stored_rows *source = NULL;
    const pcow_records *stored = NULL;
    PCOW_AUTO(pcow_arena) arena = {0};
    const size_t way_count =
        f->events->line_places ? PCOW_MIN(f->folded->rows, (size_t)SHORTCUTS) : 0;
    shortcut *ways = way_count ? PCOW_NEW(&arena, shortcut, way_count) : NULL;
    PCOW_TRY(pcow_arena_status(&arena, error));
    PCOW_AUTO(pcow_records) nulls = {0};
    for (size_t i = 0; i < f->folded->rows; i++) {
        const pcow_draft *draft = &f->drafts[i];
        outcome found = {find_computed(draft, leaf), .row = draft->computed_row};
        if (!found.records)
            found = look_back(f->events, &f->batch->leaves[leaf], draft->history,
                              ways ? &ways[draft->history.newest % way_count] : NULL);
        if (draft->stored && !found.records && !found.is_nulled) {
            if (draft->stored != source)
                PCOW_TRY(pcow_stored_rows_find(draft->stored, f->batch->schema, leaf, &nulls,
                                               &stored, error));
            source = draft->stored;
            found.records = stored;
            found.row = draft->stored_row;
        }
        PCOW_TRY(pcow_in_batch_row(add_cell(cells, f->folded->rows, found, error), error,
                                   draft->history.newest));
    }
    return pcow_records_map_rows(&cells->records, error);
}

static bool has_cells(const folding *f, size_t leaf) {
    const pcow_stored_rows *seen = NULL;
    for (size_t i = 0; f->has_others && i < f->folded->rows; i++) {
        const pcow_stored_rows *stored = f->drafts[i].stored;
        if (find_computed(&f->drafts[i], leaf) ||
            (stored && stored != seen && pcow_stored_rows_have(stored, f->batch->schema, leaf)))
            return true;
        seen = stored;
    }
    return f->batch->leaves[leaf].kind != PCOW_CELLS_ABSENT;
}

static pcow_status fold_leaf(void *context, size_t leaf, pcow_error *error) {
    const folding *f = context;
    const pcow_leaf *column = &f->batch->schema->leaves[leaf];
    pcow_cells cells = {.origins = f->origins};
    pcow_records_reset(&cells.records, column, false);
    pcow_records_spill(&cells.records, f->spill);
    pcow_status status = PCOW_OK;
    if (has_cells(f, leaf)) {
        cells.kind = PCOW_CELLS_GIVEN;
        status = fold_cells(f, leaf, &cells, error);
    }
    f->folded->leaves[leaf] = cells;
    return pcow_in_column(status, error, column->path);
}

pcow_status pcow_fold(const pcow_events *events, const pcow_batch *batch, const pcow_buffer *drafts,
                      pcow_pool *pool, pcow_arena *arena, pcow_batch *folded, pcow_error *error) {
    const size_t leaf_count = batch->schema->leaf_count;
    *folded = (pcow_batch){batch->schema, PCOW_ITEM_COUNT(pcow_draft, *drafts),
                           calloc(leaf_count + 1, sizeof(pcow_cells))};
    folding f = {.events = events,
                 .batch = batch,
                 .drafts = PCOW_ITEMS(const pcow_draft, *drafts),
                 .origins = PCOW_NEW(arena, uint32_t, folded->rows),
                 .folded = folded,
                 .spill = arena->spill};
    PCOW_TRY_MEMORY(folded->leaves && f.origins, error);
    for (size_t i = 0; i < folded->rows; i++) {
        f.origins[i] = f.drafts[i].history.newest;
        f.has_others |= f.drafts[i].stored || f.drafts[i].computed;
    }
    return pcow_pool_for(pool, leaf_count, fold_leaf, &f, error);
}

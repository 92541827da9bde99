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
} folding;

/* What the events of one draft make of one leaf. */
typedef struct outcome {
    const pcow_records *records; /* NULL unless a row of these gives the cell */
    size_t row;
    bool is_nulled;  /* a struct around the leaf was set to null */
    uint8_t present; /* the definition level that the cell has at least */
} outcome;

static outcome look_back(const pcow_events *events, const pcow_cells *cells, pcow_history history) {
    outcome found = {0};
    uint32_t at = history.newest;
    for (uint32_t n = 0; cells->kind != PCOW_CELLS_ABSENT && n < history.depth;
         n++, at = pcow_event_before(events, at)) {
        if (cells->unchanged && cells->unchanged[at]) {
            found.present = PCOW_MAX(found.present, (uint8_t)(cells->unchanged[at] - 1));
            continue;
        }
        if (cells->kind == PCOW_CELLS_GIVEN)
            return (outcome){&cells->records, at, false, found.present};
        const uint8_t level = pcow_records_definition(&cells->records, at);
        found.present = PCOW_MAX(found.present, level);
        found.is_nulled = level < cells->lacking->parent->definition_level;
        if (found.is_nulled)
            break;
    }
    return found;
}

bool pcow_history_sets(const pcow_events *events, const pcow_cells *cells, pcow_history history) {
    return look_back(events, cells, history).records;
}

static const pcow_records *find_computed(const pcow_draft *draft, size_t leaf) {
    const pcow_cells *cells = draft->computed ? &draft->computed->batch.leaves[leaf] : NULL;
    return cells && cells->kind == PCOW_CELLS_GIVEN ? &cells->records : NULL;
}

/* The stored rows' records for a leaf of a schema that covers theirs, or NULL. */
static const pcow_records *find_stored(const pcow_stored_rows *stored, const pcow_schema *schema,
                                       size_t leaf) {
    if (stored->file->layout->schema == schema)
        return stored->leaves[leaf].leaf ? &stored->leaves[leaf] : NULL;
    const pcow_node *column = pcow_top_of(schema->leaves[leaf].node);
    const pcow_node *own = pcow_schema_lookup(stored->file->layout->schema, column->name);
    return own && !own->parent->parent
               ? &stored->leaves[own->first_leaf + leaf - column->first_leaf]
               : NULL;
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
    if (!cells->unchanged && !(cells->unchanged = calloc(rows, 1)))
        return PCOW_OUT_OF_MEMORY(error);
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
    for (size_t i = 0; i < f->folded->rows; i++) {
        const pcow_draft *draft = &f->drafts[i];
        outcome found = {find_computed(draft, leaf), .row = draft->computed_row};
        if (!found.records)
            found = look_back(f->events, &f->batch->leaves[leaf], draft->history);
        if (draft->stored && !found.records && !found.is_nulled) {
            if (draft->stored != source)
                stored = find_stored(draft->stored, f->batch->schema, leaf);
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
            (stored && stored != seen && find_stored(stored, f->batch->schema, leaf)))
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
                 .folded = folded};
    PCOW_TRY_MEMORY(folded->leaves && f.origins, error);
    for (size_t i = 0; i < folded->rows; i++) {
        f.origins[i] = f.drafts[i].history.newest;
        f.has_others |= f.drafts[i].stored || f.drafts[i].computed;
    }
    return pcow_pool_for(pool, leaf_count, fold_leaf, &f, error);
}

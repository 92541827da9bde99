#include "dataset/change/cast_batch.h"

#include <stdlib.h>

#include "arrow/arrange.h"
#include "base/names.h"
#include "dataset/change/gaps.h"

typedef struct loading {
    pcow_cast_batches *casts;
    const pcow_plan *plan;
    size_t rows;
    uint8_t *ignored;    /* these three by batch row */
    bool *filled;        /* in the column that is being looked at */
    bool *needs_column;  /* it has a value for one that the layout lacks */
    pcow_buffer *events; /* uint32_t: the batch rows that go to one file */
    uint32_t *reach;     /* NULL, or by the newest event of a key: the depth that is yet to list */
} loading;

static bool takes_values(const pcow_file_plan *file) {
    return file->updates.size || file->folds.size || file->arrivals.size;
}

/* The rows of a key share their newest events, which are listed once. */
static void list_drafts(loading *l, const pcow_buffer *drafts) {
    PCOW_EACH (const pcow_draft, draft, *drafts) {
        if (l->reach && draft->history.depth > 1)
            l->reach[draft->history.newest] =
                PCOW_MAX(l->reach[draft->history.newest], draft->history.depth);
    }
    PCOW_EACH (const pcow_draft, draft, *drafts) {
        uint32_t at = draft->history.newest, depth = draft->history.depth;
        if (l->reach && depth > 1) {
            depth = l->reach[at];
            l->reach[at] = 0;
        }
        for (; depth > 0; depth--, at = pcow_event_before(&l->plan->events, at))
            pcow_buffer_append_u32(l->events, at);
    }
}

/* Fills `events`, and returns how many there are. */
static size_t list_events(loading *l, const pcow_file_plan *file) {
    l->events->size = 0;
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_match, file->updates); i++)
        pcow_buffer_append_u32(l->events,
                               (uint32_t)PCOW_ITEMS(pcow_match, file->updates)[i].batch_row);
    list_drafts(l, &file->fold_drafts);
    list_drafts(l, &file->arrivals);
    return PCOW_ITEM_COUNT(uint32_t, *l->events);
}

/* Ignores the rows that go to no file of a cast batch, and gives the first such file, or NULL. */
static const pcow_data_file *ignore_strangers(loading *l, const pcow_cast_batch *cast) {
    const pcow_data_file *first = NULL;
    PCOW_EACH (pcow_file_plan *, file, l->plan->files) {
        if ((*file)->cast != cast)
            continue;
        if (!first) {
            first = (*file)->file;
            memset(l->ignored, 1, l->rows);
        }
        for (size_t n = list_events(l, *file); n-- > 0;)
            l->ignored[PCOW_ITEMS(uint32_t, *l->events)[n]] = 0;
    }
    return first;
}

static bool lacks(const pcow_layout *layout, const pcow_payload_column *column) {
    return !column->is_partition && !pcow_payload_node(column, layout->schema);
}

/* Adds a gap that has a donor, unless another of the batch's columns has met it. */
static void note_gap(pcow_cast_batch *wide, const pcow_gap *gap) {
    PCOW_EACH (const pcow_gap, known, wide->gaps) {
        if (known->field == gap->field)
            return;
    }
    pcow_buffer_append(&wide->gaps, gap, sizeof *gap);
    if (wide->gaps.failed)
        pcow_file_close(gap->made);
}

/* The column is of the null type in every file that has it. */
static pcow_status type_column(loading *l, const pcow_layout *having,
                               const pcow_payload_column *column, pcow_gap *gap,
                               pcow_error *error) {
    PCOW_AUTO(pcow_buffer) gaps = {0};
    PCOW_TRY(pcow_find_inner_gaps(&l->plan->payload, column, having, &gaps, error));
    pcow_gap *own = PCOW_ITEMS(pcow_gap, gaps);
    PCOW_TRY(pcow_gap_make_donor(own, l->plan->payload.input, column->number, error));
    if (!own->donor)
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "every file gives the column a type that holds only nulls, and the new "
                         "values do not show which it should get: give the batch as Parquet");
    gap->donor = gap->made = own->made;
    gap->field = own->field;
    return PCOW_OK;
}

/* A column that a file lacks is null there already, so only a value needs it added. */
static pcow_status find_outer_gap(loading *l, const pcow_layout *layout,
                                  const pcow_payload_column *column, pcow_cast_batch *wide,
                                  pcow_error *error) {
    PCOW_TRY(pcow_payload_find_values(&l->plan->payload, column, l->filled, error));
    size_t first = SIZE_MAX;
    for (size_t row = l->rows; row-- > 0;) {
        if (l->filled[row] && !l->ignored[row]) {
            l->needs_column[row] = true;
            first = row;
        }
    }
    if (first == SIZE_MAX)
        return PCOW_OK;
    const pcow_layout *having = pcow_layout_having(l->plan->call, column->name);
    const pcow_node *theirs = pcow_schema_lookup(having->schema, column->name);
    pcow_gap gap = pcow_outer_gap(layout, theirs);
    pcow_gap_find_donor(&gap, l->plan->call);
    if (lacks(having, column) &&
        pcow_same_name(gap.field ? gap.field->path : gap.place->path, theirs->path))
        PCOW_TRY(type_column(l, having, column, &gap, error));
    else if (!gap.donor || lacks(having, column))
        return pcow_in_batch_row(
            PCOW_FAIL(error, PCOW_UNSUPPORTED,
                      "this file's type for the column cannot gain such a field"),
            error, first);
    note_gap(wide, &gap);
    return PCOW_OK;
}

/* A batch's type must fit as a whole, whatever the values. A gap with no donor stays, and the cast
 * refuses it. */
static pcow_status find_inner_gaps(loading *l, const pcow_layout *layout,
                                   const pcow_payload_column *column, pcow_cast_batch *wide,
                                   pcow_error *error) {
    PCOW_AUTO(pcow_buffer) gaps = {0};
    PCOW_TRY(pcow_find_inner_gaps(&l->plan->payload, column, layout, &gaps, error));
    PCOW_EACH (pcow_gap, gap, gaps) {
        pcow_gap_find_donor(gap, l->plan->call);
        if (!gap->donor && gap->given && gap->place->repetition == PCOW_OPTIONAL)
            PCOW_TRY(pcow_gap_make_donor(gap, l->plan->payload.input, column->number, error));
        if (gap->donor) {
            note_gap(wide, gap);
            memset(l->needs_column, true, l->rows * sizeof *l->needs_column);
        }
    }
    return PCOW_OK;
}

static pcow_status find_gaps(loading *l, const pcow_layout *layout, pcow_cast_batch *wide,
                             pcow_error *error) {
    const pcow_payload *payload = &l->plan->payload;
    memset(l->needs_column, 0, l->rows * sizeof *l->needs_column);
    for (size_t i = 0; i < payload->column_count; i++) {
        const pcow_payload_column *column = &payload->columns[i];
        const pcow_status status = (lacks(layout, column) ? find_outer_gap : find_inner_gaps)(
            l, layout, column, wide, error);
        PCOW_TRY(pcow_in_column(status, error, column->name));
    }
    return pcow_buffer_status(&wide->gaps, error);
}

static void move_to_wide(loading *l, const pcow_cast_batch *plain, const pcow_cast_batch *wide) {
    PCOW_EACH (pcow_file_plan *, file, l->plan->files) {
        const size_t count = (*file)->cast == plain ? list_events(l, *file) : 0;
        for (size_t n = 0; n < count; n++)
            if (l->needs_column[PCOW_ITEMS(uint32_t, *l->events)[n]])
                (*file)->cast = wide;
    }
}

pcow_status pcow_cast_batch_widen(const pcow_cast_batch *cast, pcow_edit *edit, pcow_error *error) {
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_gap, cast->gaps); i++)
        PCOW_TRY(pcow_gap_close(&PCOW_ITEMS(pcow_gap, cast->gaps)[i], edit, error));
    return PCOW_OK;
}

static pcow_status make_keyless(pcow_cast_batch *cast, const pcow_payload *payload,
                                pcow_error *error) {
    const pcow_schema *schema = cast->whole.schema;
    pcow_cells *leaves = calloc(schema->leaf_count + 1, sizeof *leaves);
    PCOW_TRY_MEMORY(leaves, error);
    memcpy(leaves, cast->whole.leaves, schema->leaf_count * sizeof *leaves);
    cast->keyless = (pcow_batch){schema, cast->whole.rows, leaves};
    for (size_t i = 0; i < payload->column_count; i++) {
        const pcow_payload_column *column = &payload->columns[i];
        const pcow_node *node = column->is_key ? pcow_payload_node(column, schema) : NULL;
        if (node && node->is_leaf && node->parent == schema->root)
            leaves[node->first_leaf] =
                (pcow_cells){.records = {.leaf = &schema->leaves[node->first_leaf]},
                             .origins = leaves->origins,
                             .places = leaves->places};
    }
    return PCOW_OK;
}

static pcow_status arrange(loading *l, const pcow_cast_batch *cast, pcow_arrangement *arrangement,
                           pcow_error *error) {
    const pcow_plan *plan = l->plan;
    PCOW_TRY(pcow_arrangement_begin(arrangement, plan->payload.input, &plan->call->arena, error));
    PCOW_EACH (pcow_file_plan *, file, plan->files) {
        const size_t count = (*file)->cast == cast ? list_events(l, *file) : 0;
        pcow_arrangement_add(arrangement, PCOW_ITEMS(uint32_t, *l->events), count);
    }
    return pcow_buffer_status(l->events, error);
}

/* Only rows that are appended need their key. */
static pcow_status load(loading *l, pcow_cast_batch *cast, const pcow_schema *schema,
                        const uint8_t *ignored, pcow_error *error) {
    const pcow_payload *payload = &l->plan->payload;
    bool needs_key = false;
    PCOW_EACH (pcow_file_plan *, file, l->plan->files) {
        needs_key |= (*file)->cast == cast && (*file)->arrivals.size;
    }
    pcow_binding *bindings = PCOW_NEW(&l->plan->call->arena, pcow_binding, payload->column_count);
    PCOW_TRY_MEMORY(bindings, error);
    size_t count = 0;
    for (size_t i = 0; i < payload->column_count; i++) {
        const pcow_payload_column *column = &payload->columns[i];
        const pcow_node *node = l->plan->call->listing.format
                                    ? pcow_schema_lookup(schema, column->name)
                                    : pcow_payload_node(column, schema);
        if (node && (needs_key || !column->is_key))
            bindings[count++] = (pcow_binding){column->number, node, ignored};
    }
    pcow_arrangement arrangement = {0};
    if (pcow_spill_is_used(payload->input->spill))
        PCOW_TRY(arrange(l, cast, &arrangement, error));
    PCOW_TRY(pcow_batch_import_arranged(
        payload->input, bindings, count, schema, l->plan->call->pool,
        pcow_arrangement_finish(&arrangement) ? &arrangement : NULL, &cast->whole, error));
    return make_keyless(cast, payload, error);
}

/* A row need suit only the files that it goes to. */
static pcow_status load_own_rows(loading *l, pcow_cast_batch *cast, const pcow_schema *schema,
                                 pcow_error *error) {
    const pcow_data_file *user = ignore_strangers(l, cast);
    return user ? pcow_in_file(load(l, cast, schema, l->ignored, error), error, user->path)
                : PCOW_OK;
}

static pcow_status load_layout(loading *l, const pcow_layout *layout, pcow_error *error) {
    pcow_cast_batch *plain = &l->casts->items[2 * layout->number], *wide = plain + 1;
    const pcow_data_file *user = ignore_strangers(l, plain);
    if (!user)
        return PCOW_OK;
    PCOW_TRY(pcow_in_file(find_gaps(l, layout, wide, error), error, user->path));
    if (wide->gaps.size) {
        move_to_wide(l, plain, wide);
        PCOW_TRY(pcow_edit_new(layout->file, &wide->widening, error));
        PCOW_TRY(pcow_cast_batch_widen(wide, wide->widening, error));
        PCOW_TRY(load_own_rows(l, wide, &wide->widening->file->footer.schema, error));
    }
    return load_own_rows(l, plain, layout->schema, error);
}

static pcow_status load_each_layout(loading *l, pcow_error *error) {
    pcow_call *call = l->plan->call;
    l->ignored = PCOW_NEW(&call->arena, uint8_t, l->rows);
    l->filled = PCOW_NEW(&call->arena, bool, l->rows);
    l->needs_column = PCOW_NEW(&call->arena, bool, l->rows);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    for (size_t i = 0; i < pcow_layout_count(call); i++)
        PCOW_TRY(load_layout(l, pcow_layout_at(call, i), error));
    return pcow_buffer_status(l->events, error);
}

static bool is_uniform(const pcow_plan *plan) {
    bool is_so = pcow_layout_count(plan->call) == 1;
    for (size_t i = 0; is_so && i < plan->payload.column_count; i++)
        is_so = !lacks(pcow_layout_at(plan->call, 0), &plan->payload.columns[i]);
    return is_so;
}

/* The file that has what another lacks may be one that the search had no reason to open. */
static pcow_status survey_for_donors(const pcow_plan *plan, bool *needs_type, pcow_error *error) {
    const pcow_payload *payload = &plan->payload;
    PCOW_AUTO(pcow_buffer) gaps = {0};
    for (size_t i = 0; i < payload->column_count; i++) {
        const pcow_payload_column *column = &payload->columns[i];
        const pcow_layout *widest = pcow_layout_having(plan->call, column->name);
        if (widest)
            PCOW_TRY(pcow_find_inner_gaps(payload, column, widest, &gaps, error));
    }
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_gap, gaps); i++)
        *needs_type |= PCOW_ITEMS(pcow_gap, gaps)[i].given != NULL;
    return gaps.size ? pcow_survey(plan->call, NULL, error) : PCOW_OK;
}

pcow_status pcow_cast_batches_make(pcow_cast_batches *casts, const pcow_plan *plan,

                                   pcow_error *error) {
    pcow_call *call = plan->call;
    bool needs_type = false;
    const bool is_table = call->listing.format; /* its schema is not ours to widen */
    if (!is_table)
        PCOW_TRY(survey_for_donors(plan, &needs_type, error));
    const size_t count = 2 * pcow_layout_count(call);
    casts->items = PCOW_NEW(&call->arena, pcow_cast_batch, count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    casts->count = count;
    if (plan->events.verb == PCOW_DELETE)
        return PCOW_OK;
    PCOW_EACH (pcow_file_plan *, file, plan->files) {
        if (takes_values(*file))
            (*file)->cast = &casts->items[2 * (*file)->file->layout->number];
    }

    PCOW_AUTO(pcow_buffer) events = {.spill = call->arena.spill};
    loading l = {casts, plan, .events = &events, .rows = plan->payload.input->rows};
    if (plan->events.line_places)
        l.reach = PCOW_NEW(&call->arena, uint32_t, l.rows);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    if (!is_table && (needs_type || !is_uniform(plan)))
        return load_each_layout(&l, error);
    /* All rows must then suit the one layout, so a bad value shows even if nothing matches. */
    const pcow_layout *layout = pcow_layout_at(call, 0);
    return pcow_in_file(load(&l, casts->items, layout->schema, plan->events.deletes, error), error,
                        call->dataset->path ? call->dataset->path : layout->model->path);
}

void pcow_cast_batches_free(pcow_cast_batches *casts) {
    for (size_t i = 0; i < casts->count; i++) {
        pcow_cast_batch *cast = &casts->items[i];
        pcow_batch_free(&cast->whole);
        free(cast->keyless.leaves);
        pcow_edit_free(cast->widening);
        for (size_t n = 0; n < PCOW_ITEM_COUNT(pcow_gap, cast->gaps); n++)
            pcow_file_close(PCOW_ITEMS(pcow_gap, cast->gaps)[n].made);
        pcow_buffer_free(&cast->gaps);
    }
    *casts = (pcow_cast_batches){0};
}

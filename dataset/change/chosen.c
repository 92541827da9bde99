#include "dataset/change/chosen.h"

#include <stdlib.h>

#include "dataset/locate/evaluate.h"

static void release_no_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_no_array(struct ArrowArray *array) {
    array->release = NULL;
}

/* A constant becomes a dictionary, so that no row needs a copy of it. */
static void join_schemas(struct ArrowSchema *joined, const struct ArrowSchema *constants,
                         pcow_arena *arena) {
    const size_t own = (size_t)joined->n_children, more = (size_t)constants->n_children;
    struct ArrowSchema **children = PCOW_NEW(arena, struct ArrowSchema *, own + more);
    struct ArrowSchema *fields = PCOW_NEW(arena, struct ArrowSchema, more);
    for (size_t i = 0; !arena->failed && i < own; i++)
        children[i] = joined->children[i];
    for (size_t i = 0; !arena->failed && i < more; i++) {
        struct ArrowSchema *given = constants->children[i];
        fields[i] = (struct ArrowSchema){"l",
                                         given->name,
                                         given->metadata,
                                         ARROW_FLAG_NULLABLE,
                                         .dictionary = given,
                                         .release = release_no_schema};
        children[own + i] = &fields[i];
    }
    joined->n_children = (int64_t)(own + more);
    joined->children = children;
    joined->release = release_no_schema;
}

static void join_arrays(struct ArrowArray *joined, const struct ArrowArray *constants,
                        const void **indices, pcow_arena *arena) {
    const size_t own = (size_t)joined->n_children, more = (size_t)constants->n_children;
    struct ArrowArray **children = PCOW_NEW(arena, struct ArrowArray *, own + more);
    struct ArrowArray *columns = PCOW_NEW(arena, struct ArrowArray, more);
    for (size_t i = 0; !arena->failed && i < own; i++)
        children[i] = joined->children[i];
    for (size_t i = 0; !arena->failed && i < more; i++) {
        columns[i] = (struct ArrowArray){.length = joined->offset + joined->length,
                                         .n_buffers = 2,
                                         .buffers = indices,
                                         .dictionary = constants->children[i],
                                         .release = release_no_array};
        children[own + i] = &columns[i];
    }
    joined->n_children = (int64_t)(own + more);
    joined->children = children;
    joined->release = release_no_array;
}

/* Gives each computed row the constants too. */
static pcow_status join(pcow_chosen *chosen, const pcow_input *constants, pcow_arena *arena,
                        pcow_error *error) {
    const pcow_input *computed = &chosen->computed;
    const struct ArrowArray *row = constants->arrays;
    while (row->length == 0)
        row++;
    int64_t longest = 0;
    for (size_t i = 0; i < computed->array_count; i++)
        longest = PCOW_MAX(longest, computed->arrays[i].offset + computed->arrays[i].length);
    pcow_input *joined = chosen->batch = PCOW_NEW(arena, pcow_input, 1);
    struct ArrowArray *arrays = PCOW_NEW(arena, struct ArrowArray, computed->array_count);
    int64_t *indices = PCOW_NEW(arena, int64_t, (size_t)longest);
    const void **buffers = PCOW_NEW(arena, const void *, 2);
    PCOW_TRY(pcow_arena_status(arena, error));
    for (int64_t i = 0; i < longest; i++)
        indices[i] = row->offset;
    buffers[1] = indices;
    *joined = *computed;
    joined->arrays = arrays;
    join_schemas(&joined->schema, &constants->schema, arena);
    for (size_t i = 0; i < computed->array_count; i++) {
        arrays[i] = computed->arrays[i];
        join_arrays(&arrays[i], row, buffers, arena);
    }
    return pcow_arena_status(arena, error);
}

static pcow_status compute(pcow_call *call, const pcow_conditional *change,
                           const pcow_input *constants, pcow_chosen *chosen, pcow_error *error) {
    const pcow_selection *selection = &chosen->selection;
    if (pcow_selection_count(selection) >= PCOW_NONE)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "values can be computed for at most %u rows at once", PCOW_NONE - 1);
    chosen->batch = &chosen->computed;
    PCOW_TRY(pcow_evaluate(call, change->computed, selection->ranges, &chosen->computed, error));
    chosen->computed.spill = constants->spill;
    return constants->schema.n_children ? join(chosen, constants, &call->arena, error) : PCOW_OK;
}

/* The batch row goes up by `step` with each match. */
static pcow_status list_matches(const pcow_buffer *ranges, size_t *batch_row, size_t step,
                                pcow_buffer *matches, pcow_error *error) {
    const size_t size = pcow_size_multiply(pcow_ranges_count(ranges), sizeof(pcow_match));
    if (size == 0)
        return PCOW_OK;
    pcow_match *match = (void *)pcow_buffer_extend(matches, size);
    PCOW_TRY_MEMORY(match, error);
    PCOW_EACH (const pcow_row_range, range, *ranges)
        for (int64_t row = range->first; row < range->end; row++, *batch_row += step)
            *match++ = (pcow_match){row, *batch_row};
    return PCOW_OK;
}

pcow_status pcow_choose_rows(pcow_call *call, const pcow_conditional *change, pcow_input *constants,
                             pcow_index_set *indexes, pcow_located *located, pcow_chosen *chosen,
                             pcow_error *error) {
    pcow_selection *selection = &chosen->selection;
    const pcow_choice choice = {.where = change->where, .indexes = indexes};
    PCOW_TRY(pcow_select(call, choice, selection, error));
    chosen->batch = constants;
    if (change->computed)
        PCOW_TRY(compute(call, change, constants, chosen, error));

    const size_t rows = chosen->batch->rows;
    uint32_t *ids = PCOW_NEW(&call->arena, uint32_t, rows);
    *located = (pcow_located){.keys = {.input = chosen->batch, .of_row = ids, .distinct = rows},
                              .matches = calloc(selection->file_count + 1, sizeof(pcow_buffer)),
                              .file_count = selection->file_count,
                              .pages_scanned = selection->pages_scanned,
                              .files_scanned = selection->files_scanned};
    PCOW_TRY_MEMORY(located->matches && !call->arena.failed, error);
    for (size_t i = 0; i < selection->file_count; i++)
        located->matches[i].spill = constants->spill;
    for (size_t row = 0; row < rows; row++)
        ids[row] = (uint32_t)row;
    for (size_t i = 0, batch_row = 0;
         call->operation != PCOW_TABLE_DELETE && i < selection->file_count; i++)
        PCOW_TRY(list_matches(&selection->ranges[i], &batch_row, change->computed != NULL,
                              &located->matches[i], error));
    return PCOW_OK;
}

void pcow_chosen_free(pcow_chosen *chosen) {
    pcow_selection_free(&chosen->selection);
    chosen->computed.spill = NULL; /* it was borrowed */
    pcow_input_free(&chosen->computed);
}

pcow_status pcow_list_deletes(const pcow_call *call, size_t index, const pcow_buffer *ranges,
                              pcow_buffer *rows, bool *goes_whole, pcow_error *error) {
    const pcow_data_file *file = &call->listing.files[index];
    const size_t count = pcow_ranges_count(ranges);
    /* A feed tells of each row, and the last file may have to stay. */
    *goes_whole = count > 0 && (int64_t)(count + file->deleted_count) == file->rows &&
                  !call->listing.change_column && index + 1 < call->listing.file_count;
    if (*goes_whole || count == 0)
        return PCOW_OK;
    int64_t *next = (void *)pcow_buffer_extend(rows, pcow_size_multiply(count, sizeof *next));
    PCOW_TRY_MEMORY(next, error);
    PCOW_EACH (const pcow_row_range, range, *ranges)
        for (int64_t row = range->first; row < range->end; row++)
            *next++ = row;
    return PCOW_OK;
}

uint8_t *pcow_mark_live_rows(const pcow_data_file *file, pcow_arena *arena) {
    const size_t rows = (size_t)file->rows;
    uint8_t *set = PCOW_NEW(arena, uint8_t, rows / 8 + 1);
    if (!set)
        return NULL;
    memset(set, 0xFF, rows / 8);
    set[rows / 8] = (uint8_t)((1U << rows % 8) - 1);
    for (size_t i = 0; i < file->deleted_count; i++)
        set[file->deleted_rows[i] / 8] &= (uint8_t) ~(1U << file->deleted_rows[i] % 8);
    return set;
}

/* From a caller's batch to candidates. The batch passes in portions, of which only the hashes stay.
 */
#include "arrow/batch.h"
#include "base/arguments.h"
#include "base/options.h"
#include "index/columns.h"
#include "index/find.h"
#include "index/lanes.h"

enum {
    PORTION_ROWS = 1 << 15, /* are hashed while the next are read */
    SLICE_ROWS = 2048       /* are cast at once, and stay in the cache */
};

typedef struct lookup {
    pcow_index *index;
    struct ArrowArrayStream *stream;
    pcow_candidate_fn on_candidate;
    void *context;
    pcow_pool *pool;
    pcow_schema schema;
    pcow_binding bindings[PCOW_MAX_KEY_COLUMNS];
    size_t passed; /* rows before the portion at hand */
    pcow_input portion;
    pcow_input next;
    size_t first; /* the batch row that the index calls key 0 */
    pcow_buffer hashes;
    pcow_arena arena;
} lookup;

static pcow_status tell_caller(void *context, size_t key, const pcow_member *member, int64_t row,
                               pcow_error *error) {
    const lookup *l = context;
    const pcow_candidate candidate = {sizeof candidate, (int64_t)(l->first + key), member->name,
                                      row};
    pcow_error heard;
    return pcow_callback_status(
        l->on_candidate(l->context, &candidate, pcow_callback_prepare(&heard)), &heard, error);
}

static pcow_status bind_column(const pcow_input *input, const char *column, const pcow_leaf *leaf,
                               pcow_binding *binding, pcow_error *error) {
    for (size_t i = 0; i < (size_t)input->schema.n_children; i++) {
        const char *name = input->schema.children[i]->name;
        *binding = (pcow_binding){i, leaf->node, NULL};
        if (name && strcmp(name, column) == 0)
            return PCOW_OK;
    }
    return PCOW_FAIL_IN_COLUMN(error, column, PCOW_BAD_BATCH,
                               "the batch lacks this column of the key");
}

static pcow_status refuse_nulls(const pcow_cells *cells, pcow_error *error) {
    const pcow_records *records = &cells->records;
    for (size_t row = 0; row < records->rows; row++) {
        if (pcow_records_definition(records, row) && !(cells->unchanged && cells->unchanged[row]))
            continue;
        pcow_in_batch_row(PCOW_FAIL(error, PCOW_BAD_BATCH, "a key cannot be null"), error, row);
        return pcow_in_column(PCOW_BAD_BATCH, error, records->leaf->path);
    }
    return PCOW_OK;
}

static pcow_status bind_key(lookup *l, const pcow_key_options *options, pcow_error *error) {
    pcow_key_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    PCOW_TRY(pcow_index_check_usable(l->index, error));
    if (ours.key && ours.key_count != l->index->key_count)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "%zu names were given for a key of %zu",
                         ours.key_count, l->index->key_count);
    PCOW_TRY(pcow_index_schema(l->index, &l->arena, &l->schema, error));
    for (size_t i = 0; i < l->schema.leaf_count; i++) {
        const pcow_leaf *leaf = &l->schema.leaves[i];
        const char *column = ours.key && ours.key[i] ? ours.key[i] : leaf->path;
        PCOW_TRY(bind_column(&l->portion, column, leaf, &l->bindings[i], error));
    }
    return PCOW_OK;
}

static pcow_status after_rows(pcow_status status, size_t rows, pcow_error *error) {
    if (status != PCOW_OK && error && error->batch_row >= 0)
        error->batch_row += (int64_t)rows;
    return status;
}

typedef pcow_status (*cells_fn)(lookup *l, const pcow_records *cells, pcow_error *error);

static pcow_status cast_slice(lookup *l, struct ArrowArray rows, cells_fn use, pcow_error *error) {
    const size_t count = l->schema.leaf_count;
    const pcow_input slice = {l->portion.schema, &rows, 1, .rows = (size_t)rows.length};
    PCOW_AUTO(pcow_batch) keys = {0};
    PCOW_TRY(
        after_rows(pcow_batch_import(&slice, l->bindings, count, &l->schema, NULL, &keys, error),
                   l->first, error));
    pcow_records cells[PCOW_MAX_KEY_COLUMNS];
    for (size_t i = 0; i < count; i++) {
        PCOW_TRY(after_rows(refuse_nulls(&keys.leaves[i], error), l->first, error));
        cells[i] = keys.leaves[i].records;
    }
    return use(l, cells, error);
}

static pcow_status cast_portion(lookup *l, cells_fn use, pcow_error *error) {
    l->first = l->passed;
    for (size_t i = 0; i < l->portion.array_count; i++) {
        const struct ArrowArray *whole = &l->portion.arrays[i];
        for (int64_t row = 0; row < whole->length; row += SLICE_ROWS) {
            struct ArrowArray slice = *whole;
            slice.offset += row;
            slice.length = PCOW_MIN(whole->length - row, (int64_t)SLICE_ROWS);
            PCOW_TRY(cast_slice(l, slice, use, error));
            l->first += (size_t)slice.length;
        }
    }
    return PCOW_OK;
}

static pcow_status hash(lookup *l, const pcow_records *cells, pcow_error *error) {
    return pcow_index_hash(l->index, cells, &l->hashes, error);
}

static pcow_status find_in_lanes(lookup *l, const pcow_records *cells, pcow_error *error) {
    return pcow_lanes_find(l->index, cells, tell_caller, l, error);
}

static bool has_lanes(const pcow_index *index) {
    for (size_t i = 0; i < PCOW_LANES; i++)
        if (index->lanes[i].members.size)
            return true;
    return false;
}

/* The stream is the caller's, so it has the first task. */
static pcow_status read_or_hash(void *context, size_t task, pcow_error *error) {
    lookup *l = context;
    if (task == 1 || l->portion.rows < PORTION_ROWS)
        return cast_portion(l, hash, error);
    return after_rows(pcow_input_read(l->stream, PORTION_ROWS, &l->next, error),
                      l->passed + l->portion.rows, error);
}

static pcow_status look_up(lookup *l, const pcow_key_options *options, pcow_error *error) {
    PCOW_TRY(pcow_input_read(l->stream, PORTION_ROWS, &l->portion, error));
    PCOW_TRY(bind_key(l, options, error));
    if (l->schema.leaf_count == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_pool_new(&l->index->run_options, &l->pool, error));
    for (bool goes_on = true; goes_on;) {
        goes_on = l->portion.rows >= PORTION_ROWS;
        PCOW_TRY(pcow_pool_for(l->pool, goes_on ? 2 : 1, read_or_hash, l, error));
        if (has_lanes(l->index))
            PCOW_TRY(cast_portion(l, find_in_lanes, error));
        l->passed += l->portion.rows;
        pcow_input_free(&l->portion);
        l->portion = l->next;
        l->next = (pcow_input){0};
    }
    l->first = 0;
    return pcow_index_find(l->index, &l->hashes, l->pool, tell_caller, l, error);
}

static void lookup_free(lookup *l) {
    pcow_pool_free(l->pool);
    pcow_input_free(&l->portion);
    pcow_input_free(&l->next);
    pcow_buffer_free(&l->hashes);
    pcow_arena_free(&l->arena);
    if (l->stream && l->stream->release)
        l->stream->release(l->stream);
}

pcow_status pcow_index_lookup(pcow_index *index, struct ArrowArrayStream *batch,
                              const pcow_key_options *options, pcow_candidate_fn on_candidate,
                              void *context, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(index, batch, error);
    PCOW_REQUIRE_OR_RELEASE(on_candidate, batch, error);
    PCOW_AUTO(lookup) l = {index, batch, on_candidate, .context = context};
    return look_up(&l, options, error);
}

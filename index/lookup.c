/* From a caller's batch to candidates. */
#include "arrow/batch.h"
#include "base/arguments.h"
#include "base/options.h"
#include "index/columns.h"
#include "index/find.h"

typedef struct lookup {
    pcow_candidate_fn on_candidate;
    void *context;
} lookup;

static pcow_status tell_caller(void *context, size_t key, const pcow_member *member, int64_t row,
                               pcow_error *error) {
    const lookup *l = context;
    const pcow_candidate candidate = {sizeof candidate, (int64_t)key, member->name, row};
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

pcow_status pcow_index_lookup(pcow_index *index, struct ArrowArrayStream *batch,
                              const pcow_key_options *options, pcow_candidate_fn on_candidate,
                              void *context, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(index, batch, error);
    PCOW_REQUIRE_OR_RELEASE(on_candidate, batch, error);
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_input) input = {0};
    PCOW_TRY(pcow_input_collect(batch, &input, error));
    pcow_key_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    PCOW_TRY(pcow_index_check_usable(index, error));
    if (ours.key && ours.key_count != index->key_count)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "%zu names were given for a key of %zu",
                         ours.key_count, index->key_count);
    pcow_schema schema;
    PCOW_TRY(pcow_index_schema(index, &arena, &schema, error));
    if (schema.leaf_count == 0)
        return PCOW_OK;
    pcow_binding bindings[PCOW_MAX_KEY_COLUMNS];
    for (size_t i = 0; i < schema.leaf_count; i++) {
        const char *column = ours.key && ours.key[i] ? ours.key[i] : schema.leaves[i].path;
        PCOW_TRY(bind_column(&input, column, &schema.leaves[i], &bindings[i], error));
    }
    PCOW_AUTO(pcow_batch) keys = {0};
    PCOW_TRY(pcow_batch_import(&input, bindings, schema.leaf_count, &schema, NULL, &keys, error));
    pcow_records cells[PCOW_MAX_KEY_COLUMNS];
    for (size_t i = 0; i < schema.leaf_count; i++) {
        PCOW_TRY(refuse_nulls(&keys.leaves[i], error));
        cells[i] = keys.leaves[i].records;
    }
    return pcow_index_propose(index, cells, tell_caller, &(lookup){on_candidate, context}, error);
}

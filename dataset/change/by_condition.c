/* Update and delete by condition. */
#include "base/arguments.h"
#include "base/options.h"
#include "dataset/change/change.h"
#include "dataset/locate/evaluate.h"

/* Columns are added before any row is looked at, so their types are learnt from no rows. */
static pcow_status learn_types(const pcow_dataset *dataset, const pcow_expression *computed,
                               pcow_input *none, pcow_error *error) {
    if (pcow_is_part(dataset))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "a part of a dataset cannot add columns");
    PCOW_AUTO(pcow_call) call = {0};
    PCOW_TRY(pcow_call_begin(&call, dataset, PCOW_TO_GLANCE, error));
    if (!call.listing.format)
        PCOW_TRY(pcow_survey(&call, NULL, error));
    const pcow_buffer *ranges = PCOW_NEW(&call.arena, pcow_buffer, call.listing.file_count);
    PCOW_TRY_MEMORY(ranges, error);
    return pcow_evaluate(&call, computed, ranges, none, error);
}

/* `constants` is zeroed if there are none. */
static pcow_status change_where(const pcow_dataset *dataset, pcow_verb verb,
                                pcow_conditional conditional, pcow_input *constants,
                                const pcow_change_options *given, pcow_change_report **report,
                                pcow_error *error) {
    pcow_where where;
    pcow_change_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&where, conditional.where, error));
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    if (options.key || options.key_in_batch || options.order_by || options.op ||
        options.remember_deletes || options.keys_are_new || options.matches_only ||
        options.outcomes || options.nulls_match || options.insert_only || options.delete_missing ||
        options.include || options.envelope)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a condition does not go with a key, or with options for a key's events");
    options.include = where.include;
    options.include_count = where.include_count;
    conditional.where = &where;
    PCOW_AUTO(pcow_input) new_columns = {0};
    if (options.add_columns && conditional.computed) {
        PCOW_TRY(learn_types(dataset, conditional.computed, &new_columns, error));
        conditional.new_columns = &new_columns;
        options.add_columns = false;
    }
    if (!constants->spill) {
        *constants = (pcow_input){.schema = {.format = "+s", .name = ""}, .rows = 1};
        PCOW_TRY(pcow_spill_new(dataset->limits.memory, &constants->spill, error));
    }
    const pcow_status status =
        pcow_change_run(dataset, verb, constants, &options, &conditional, report, error);
    /* The caller has no batch with such a row. */
    if (status != PCOW_OK && error)
        error->batch_row = -1;
    return status;
}

pcow_status pcow_dataset_update_where(pcow_dataset *dataset, const pcow_where *where,
                                      const pcow_new_values *values,
                                      const pcow_change_options *options,
                                      pcow_change_report **report, pcow_error *error) {
    PCOW_REQUIRE(values, error);
    pcow_new_values ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, values, error));
    PCOW_REQUIRE_OR_RELEASE(dataset, ours.constants, error);
    PCOW_REQUIRE_OR_RELEASE(where, ours.constants, error);
    PCOW_AUTO(pcow_input) constants = {0};
    if (ours.constants)
        PCOW_TRY(pcow_input_spool(ours.constants, dataset->limits.memory, &constants, error));
    if (ours.constants && constants.rows != 1)
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "with a condition the new values are one row, and these are %zu",
                         constants.rows);
    if (constants.schema.n_children == 0 && !ours.computed)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "an update needs a column to set");
    const pcow_conditional conditional = {where, .computed = ours.computed};
    return change_where(dataset, PCOW_UPDATE, conditional, &constants, options, report, error);
}

pcow_status pcow_dataset_delete_where(pcow_dataset *dataset, const pcow_where *where,
                                      const pcow_change_options *options,
                                      pcow_change_report **report, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(where, error);
    PCOW_AUTO(pcow_input) none = {0};
    return change_where(dataset, PCOW_DELETE, (pcow_conditional){.where = where}, &none, options,
                        report, error);
}

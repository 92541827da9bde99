#include "dataset/change/merging.h"

#include "dataset/table/format.h"

pcow_status pcow_merge_check(const pcow_dataset *dataset, pcow_verb verb, const pcow_input *input,
                             const pcow_change_options *options, pcow_error *error) {
    if (options->insert_only && verb != PCOW_UPSERT)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "insert_only is for an upsert");
    if (options->insert_only && options->op)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "insert_only takes no change stream, whose events may delete");
    if (!options->delete_missing)
        return PCOW_OK;
    if (verb == PCOW_DELETE)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "delete_missing is for an update or an upsert");
    if (options->op)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "delete_missing takes no change stream, which lacks every row that did "
                         "not change");
    if (pcow_is_part(dataset) || options->matches_only || options->outcomes)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "delete_missing is not supported on Spark, or in a part of a change");
    if (input->rows == 0)
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "the batch is empty, so deleting what it lacks would delete every row");
    return PCOW_OK;
}

pcow_status pcow_merge_survey(pcow_call *call, pcow_error *error) {
    const pcow_listing *listing = &call->listing;
    bool *included = PCOW_NEW(&call->arena, bool, listing->file_count);
    PCOW_TRY_MEMORY(included, error);
    for (size_t i = 0; i < listing->file_count; i++)
        included[i] = !listing->files[i].is_excluded;
    PCOW_TRY(pcow_survey(call, included, error));
    for (size_t i = 0; i < listing->file_count; i++)
        if (included[i])
            PCOW_TRY(pcow_format_deleted_rows(call, &listing->files[i], error));
    return PCOW_OK;
}

pcow_status pcow_merge_list_missing(const pcow_data_file *file, const pcow_buffer *matches,
                                    pcow_buffer *rows, pcow_error *error) {
    const pcow_match *found = PCOW_ITEMS(const pcow_match, *matches);
    const size_t count = PCOW_ITEM_COUNT(pcow_match, *matches);
    size_t match = 0, deleted = 0;
    for (int64_t row = 0; !file->is_excluded && !rows->failed && row < file->rows; row++) {
        if (match < count && found[match].row == row)
            match++;
        else if (deleted < file->deleted_count && file->deleted_rows[deleted] == row)
            deleted++;
        else
            pcow_buffer_append(rows, &row, sizeof row);
    }
    return pcow_buffer_status(rows, error);
}

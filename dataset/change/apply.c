/* Commits a caller's edit by position of one of the dataset's files. */
#include "base/arguments.h"
#include "base/options.h"
#include "dataset/change/delivery.h"

typedef struct application {
    const pcow_edit *edit;
    pcow_call call;
    pcow_index_set *indexes;
    pcow_delivery delivery;
} application;

static void application_free(application *a) {
    pcow_delivery_end(&a->delivery);
    pcow_index_set_close(a->indexes);
    pcow_call_end(&a->call);
}

static pcow_status find_source(const pcow_call *call, const pcow_source *source,
                               const pcow_data_file **found, pcow_error *error) {
    for (size_t i = 0; i < call->listing.file_count; i++) {
        *found = &call->listing.files[i];
        if (!call->dataset->is_one_file && strcmp((*found)->path, source->name) != 0)
            continue;
        if (pcow_identity_equal((*found)->identity, pcow_source_identity(source)))
            return PCOW_OK;
        return PCOW_FAIL(error, PCOW_CONFLICT,
                         "the dataset's file is not the one that was opened: another writer may "
                         "have replaced it meanwhile");
    }
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the dataset lists no file by this path");
}

static pcow_status apply(application *a, const pcow_dataset *dataset, pcow_change_report **report,
                         pcow_error *error) {
    PCOW_TRY(pcow_call_begin(&a->call, dataset, PCOW_TO_CHANGE, error));
    const pcow_source *source = &a->edit->origin->source;
    const pcow_data_file *file = NULL;
    PCOW_TRY(pcow_in_file(find_source(&a->call, source, &file, error), error, source->name));
    PCOW_TRY(pcow_call_open_indexes(&a->call, &a->indexes, error));
    PCOW_TRY(
        pcow_delivery_begin(&a->delivery, &a->call, (pcow_destination){0}, a->indexes, 1, error));
    pcow_file_result *result = a->delivery.results;
    result->file = file;
    PCOW_TRY(pcow_delivery_place(&a->delivery, error));
    PCOW_TRY(pcow_delivery_write(&a->delivery, 0, a->edit, error));
    result->takes_inserts = result->edit->rows_inserted > 0;
    const pcow_change_report counts = {.rows_updated = result->edit->rows_updated,
                                       .rows_inserted = result->edit->rows_inserted,
                                       .rows_deleted = result->edit->rows_deleted};
    /* An index cannot follow a change to columns, and reads the new file instead. */
    PCOW_TRY(pcow_delivery_seal(&a->delivery, 0, a->edit->view.file ? NULL : a->edit, error));
    return pcow_delivery_finish(&a->delivery, &counts, false, report, error);
}

pcow_status pcow_dataset_apply(pcow_dataset *dataset, const pcow_edit *edit,
                               const pcow_apply_options *options, pcow_change_report **report,
                               pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(edit, error);
    pcow_apply_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    if (!dataset->path)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "only a dataset with a path can take an edit");
    if (dataset->options.table)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "a table takes no edit by position");
    pcow_edit borrowed = *edit;
    borrowed.only_if_changed = true;
    PCOW_AUTO(application) a = {.edit = &borrowed};
    return apply(&a, dataset, report, error);
}

#include "dataset/change/delivery.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "dataset/change/sidecars.h"
#include "dataset/table/paths.h"
#include "io/local.h"

pcow_status pcow_destination_settle(pcow_destination *destination, const pcow_dataset *dataset,
                                    pcow_purpose *purpose, pcow_error *error) {
    const char *output = destination->output, *directory = destination->stage_directory;
    if ((output && !*output) || (directory && !*directory))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the place to write to has no name");
    if (dataset->options.table && (output || directory))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "a table is changed by a commit, and takes no output and no staging");
    if (output && directory)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "give an output or a directory to stage in, not both");
    if (!dataset->path && !directory && !destination->dry_run)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a list of files with no path can be changed only by staging");
    if (output && !dataset->is_one_file)
        return PCOW_FAIL_IN_FILE(error, dataset->path ? dataset->path : "", PCOW_INVALID_ARGUMENT,
                                 "an output is for a single file, and this is a directory");
    if (output && pcow_resolves_to(output, dataset->real_path))
        destination->output = NULL;
    if (destination->output)
        PCOW_TRY(pcow_check_target(dataset->run.storage, output, error));
    PCOW_TRY(pcow_check_scheme(dataset->run.storage, directory, error));
    const bool is_in_place = !destination->output && !directory;
    if (destination->dry_run)
        *purpose = is_in_place ? PCOW_TO_PLAN : PCOW_TO_PLAN_COPY;
    else
        *purpose = is_in_place ? PCOW_TO_CHANGE : PCOW_TO_READ;
    return PCOW_OK;
}

/* A rename would replace a link or a device as readily as a file. */
static pcow_status resolve(const char **target, pcow_arena *arena, pcow_error *error) {
    struct stat there;
    if (!pcow_is_local(*target) || stat(*target, &there) != 0)
        return PCOW_OK;
    if (!S_ISREG(there.st_mode))
        return PCOW_FAIL(error, PCOW_IO_ERROR, "cannot write: it is not a regular file");
    char *real = realpath(*target, NULL);
    if (!real)
        return PCOW_FAIL_ERRNO(error, "cannot write");
    *target = pcow_arena_string(arena, real);
    free(real);
    return pcow_arena_status(arena, error);
}

static pcow_status name_draft(pcow_delivery *delivery, pcow_error *error) {
    pcow_arena *arena = &delivery->call->arena;
    const char *target = delivery->destination.output;
    PCOW_TRY(pcow_in_file(resolve(&target, arena, error), error, delivery->destination.output));
    const int directory_size = (int)(pcow_base_name(target) - target);
    delivery->draft = (pcow_renaming){
        pcow_arena_printf(arena, "%.*s.pcow-%016" PRIx64, directory_size, target, delivery->tag),
        target};
    return pcow_arena_status(arena, error);
}

static pcow_status publish_draft(pcow_storage *storage, pcow_renaming draft, pcow_error *error) {
    PCOW_TRY(pcow_remove_checksum(storage, draft.to, error));
    PCOW_TRY(pcow_move_file(storage, (pcow_relocation){draft.from, .to = draft.to}, error));
    return pcow_error_append(pcow_flush_parent(draft.to, error), error,
                             "; this file is in place, but may not outlast a loss of power");
}

static pcow_status prepare_staging(pcow_delivery *delivery, pcow_error *error) {
    const pcow_destination *destination = &delivery->destination;
    const pcow_dataset *dataset = delivery->call->dataset;
    if (pcow_destination_is_dataset(destination))
        return dataset->target->begin(delivery, error);
    if (destination->dry_run || (destination->output && !destination->drafts_output))
        return PCOW_OK;
    if (getentropy(&delivery->tag, sizeof delivery->tag) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot draw a name for the staged files");
    if (destination->output)
        return name_draft(delivery, error);
    /* A caller's own directory may be where the files stay. */
    const bool is_ours = strstr(destination->stage_directory, PCOW_STATE_SUFFIX "/");
    return (is_ours ? pcow_make_staging_directory : pcow_storage_make_directory)(
        destination->stage_directory, pcow_dataset_model(dataset), error);
}

pcow_status pcow_delivery_begin(pcow_delivery *delivery, pcow_call *call,
                                pcow_destination destination, pcow_index_set *indexes, size_t count,
                                pcow_error *error) {
    const bool commits = pcow_destination_is_dataset(&destination);
    *delivery = (pcow_delivery){.call = call,
                                .destination = destination,
                                .indexes = commits ? indexes : NULL,
                                .results = PCOW_NEW(&call->arena, pcow_file_result, count),
                                .arenas = PCOW_NEW(&call->arena, pcow_arena, count)};
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    delivery->result_count = count;
    if (!commits)
        pcow_call_unlock(call);
    return prepare_staging(delivery, error);
}

static pcow_status place(pcow_delivery *delivery, size_t result, pcow_error *error) {
    const pcow_destination *destination = &delivery->destination;
    const char **path = &delivery->results[result].path;
    pcow_arena *arena = &delivery->arenas[result];
    if (pcow_destination_is_dataset(destination))
        return delivery->call->dataset->target->place(delivery, result, error);
    if (destination->output) {
        *path = delivery->draft.from ? delivery->draft.from : destination->output;
        return PCOW_OK;
    }
    const char *name =
        pcow_arena_printf(arena, "part-%05zu-%016" PRIx64 ".parquet", result, delivery->tag);
    *path = name ? pcow_join(arena, destination->stage_directory, name) : NULL;
    return pcow_arena_status(arena, error);
}

pcow_status pcow_delivery_place(pcow_delivery *delivery, pcow_error *error) {
    for (size_t i = 0; !delivery->destination.dry_run && i < delivery->result_count; i++)
        if (!delivery->results[i].is_removed)
            PCOW_TRY(place(delivery, i, error));
    return PCOW_OK;
}

/* A table's new file is written where it stays. A new partition takes after another. */
static pcow_status make_directory_of(pcow_delivery *delivery, size_t result, pcow_error *error) {
    const pcow_file_result *sent = &delivery->results[result];
    pcow_arena *arena = &delivery->arenas[result];
    const char *directory = pcow_parent_of(arena, sent->path);
    const char *root = delivery->call->dataset->real_path;
    const char *neighbour = sent->file ? sent->file->path : sent->like;
    const char *like = strchr(pcow_base_name(directory), '=') && neighbour && neighbour != root
                           ? pcow_parent_of(arena, neighbour)
                           : root;
    PCOW_TRY(pcow_arena_status(arena, error));
    return pcow_storage_make_directory(directory, like, error);
}

pcow_status pcow_delivery_write(pcow_delivery *delivery, size_t result, const pcow_edit *edit,
                                pcow_error *error) {
    pcow_file_result *sent = &delivery->results[result];
    const char *path = sent->path;
    sent->is_written = path != NULL; /* a save that fails late leaves its file */
    pcow_edit_report *report = NULL;
    const bool is_in_table = delivery->call->listing.format != NULL;
    if (path && is_in_table)
        PCOW_TRY(make_directory_of(delivery, result, error));
    pcow_edit borrowed = *edit;
    borrowed.like = sent->like ? sent->like : edit->like;
    const pcow_status status = pcow_edit_save_on(
        &borrowed, path, pcow_destination_is_dataset(&delivery->destination) && !is_in_table,
        delivery->call->pool, &report, error);
    if (status != PCOW_OK && error && path && delivery->draft.from &&
        strcmp(error->file, path) == 0)
        pcow_error_copy_text(error->file, sizeof error->file, delivery->destination.output);
    PCOW_TRY(pcow_short_of_commit(status, error));
    report->changed |= sent->edit && sent->edit->changed;
    report->rows_changed =
        PCOW_MAX(report->rows_changed, sent->edit ? sent->edit->rows_changed : 0);
    pcow_edit_report_free(sent->edit);
    sent->edit = report;
    return PCOW_OK;
}

static const char *name_of(const pcow_file_result *result) {
    return result->file ? result->file->name : result->name;
}

pcow_status pcow_delivery_seal(pcow_delivery *delivery, size_t result, const pcow_edit *edit,
                               pcow_error *error) {
    pcow_file_result *sent = &delivery->results[result];
    if (!sent->edit || delivery->destination.output)
        return PCOW_OK;
    if (!sent->edit->changed) {
        pcow_edit_report_free(sent->edit);
        sent->edit = NULL;
        const char *path = sent->is_written ? sent->path : NULL;
        sent->is_written = false;
        return path ? pcow_remove_file(delivery->call->dataset->run.storage, path, error) : PCOW_OK;
    }
    const pcow_index_change change = {.name = name_of(sent),
                                      .staged_path = sent->path,
                                      .edit = edit,
                                      .merged = sent->merged,
                                      .partition =
                                          sent->file ? sent->file->partition : sent->partition};
    return delivery->indexes ? pcow_index_set_note(delivery->indexes, &change, error) : PCOW_OK;
}

static pcow_status commit(pcow_delivery *delivery, pcow_change_report *report, bool erase,
                          pcow_error *error) {
    for (size_t i = 0; delivery->indexes && i < delivery->result_count; i++)
        if (delivery->results[i].is_removed)
            PCOW_TRY(pcow_index_set_note(
                delivery->indexes, &(pcow_index_change){.name = name_of(&delivery->results[i])},
                error));
    return delivery->call->dataset->target->commit(delivery, report, erase, error);
}

pcow_status pcow_delivery_finish(pcow_delivery *delivery, const pcow_change_report *counts,
                                 bool erase, pcow_change_report **report, pcow_error *error) {
    /* The report comes first, because nothing may fail once the data has changed. */
    pcow_change_report *made;
    PCOW_TRY(pcow_report_new(delivery, counts, &made, error));
    made->files_indexed = pcow_index_set_files_read(delivery->indexes);
    pcow_status status = PCOW_OK;
    if (pcow_destination_is_dataset(&delivery->destination))
        status = commit(delivery, made, erase, error);
    else if (delivery->draft.from)
        status = publish_draft(delivery->call->dataset->run.storage, delivery->draft, error);
    delivery->is_finished = status == PCOW_OK;
    if (delivery->is_finished)
        pcow_report_take_results(made, delivery);
    if (delivery->is_finished && report)
        *report = made;
    else
        pcow_change_report_free(made);
    return status;
}

void pcow_delivery_end(pcow_delivery *delivery) {
    const bool is_ours_to_remove =
        (delivery->destination.stage_directory || delivery->draft.from) && !delivery->is_finished;
    for (size_t i = 0; i < delivery->record_count; i++)
        pcow_delete_record_close(&delivery->records[i], delivery->is_decided,
                                 delivery->is_finished);
    if (delivery->commit)
        delivery->call->dataset->target->end(delivery);
    for (size_t i = 0; i < delivery->result_count; i++) {
        pcow_file_result *result = &delivery->results[i];
        if (result->is_written && is_ours_to_remove)
            (void)pcow_remove_file(delivery->call->dataset->run.storage, result->path, NULL);
        pcow_edit_report_free(result->edit);
        pcow_arena_free(&delivery->arenas[i]);
    }
    *delivery = (pcow_delivery){0};
}

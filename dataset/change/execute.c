#include "dataset/change/execute.h"

#include "dataset/change/report.h"

#include "dataset/change/cast_batch.h"

typedef struct execution {
    const pcow_plan *plan;
    pcow_input *input;
    pcow_call *call;
    const pcow_file_plan **files; /* by result */
    size_t file_count;
    pcow_cast_batches casts;
    pcow_delivery delivery;
} execution;

static pcow_status choose_files(execution *e, bool needs_output, pcow_error *error) {
    const pcow_plan *plan = e->plan;
    const size_t added = PCOW_ITEM_COUNT(pcow_file_plan *, plan->added);
    e->files = PCOW_NEW(&e->call->arena, const pcow_file_plan *, plan->listed_count + added);
    if (!e->files)
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < plan->listed_count; i++)
        if (needs_output || pcow_file_plan_has_work(&plan->listed[i]))
            e->files[e->file_count++] = &plan->listed[i];
    for (size_t i = 0; i < added; i++)
        e->files[e->file_count++] = PCOW_ITEMS(pcow_file_plan *, plan->added)[i];
    return PCOW_OK;
}

/* The edit of one file, and all that it borrows. */
typedef struct job {
    const execution *whole;
    const pcow_file_plan *plan;
    const pcow_cast_batch *cast; /* or NULL */
    pcow_file *file;
    pcow_edit *edit;
    pcow_batch folded;
    pcow_batch arriving;
    pcow_arena arena;
} job;

static pcow_update update_of(const pcow_batch *batch, const pcow_buffer *matches) {
    return (pcow_update){batch, PCOW_ITEMS(const pcow_match, *matches),
                         PCOW_ITEM_COUNT(pcow_match, *matches)};
}

static pcow_status add_updates(job *j, const pcow_batch *batch, pcow_error *error) {
    const pcow_file_plan *plan = j->plan;
    if (plan->updates.size)
        PCOW_TRY(pcow_mapping_add_update(j->edit, update_of(batch, &plan->updates), error));
    if (!plan->folds.size)
        return PCOW_OK;
    PCOW_TRY(pcow_fold(j->whole->plan->events, batch, &plan->fold_drafts, j->whole->call->pool,
                       &j->arena, &j->folded, error));
    return pcow_mapping_add_update(j->edit, update_of(&j->folded, &plan->folds), error);
}

static pcow_status add_arrivals(job *j, const pcow_batch *batch, pcow_error *error) {
    const pcow_buffer *arrivals = &j->plan->arrivals;
    const pcow_draft *drafts = PCOW_ITEMS(const pcow_draft, *arrivals);
    const size_t count = PCOW_ITEM_COUNT(pcow_draft, *arrivals);
    size_t *rows = PCOW_NEW(&j->arena, size_t, count);
    if (!rows)
        return PCOW_OUT_OF_MEMORY(error);
    bool are_plain = true;
    for (size_t i = 0; i < count; i++) {
        rows[i] = drafts[i].history.newest;
        are_plain &= drafts[i].history.depth == 1 && !drafts[i].stored;
    }
    if (are_plain)
        return pcow_mapping_add_append(j->edit, (pcow_append){batch, rows, count}, error);
    PCOW_TRY(pcow_fold(j->whole->plan->events, batch, arrivals, j->whole->call->pool, &j->arena,
                       &j->arriving, error));
    return pcow_mapping_add_append(j->edit, (pcow_append){&j->arriving, NULL, count}, error);
}

static pcow_status make_edit(job *j, pcow_error *error) {
    const pcow_file_plan *plan = j->plan;
    PCOW_TRY(pcow_data_file_open(plan->file, &j->file, error));
    PCOW_TRY(pcow_edit_new(j->file, &j->edit, error));
    if (j->cast)
        PCOW_TRY(pcow_cast_batch_widen(j->cast, j->edit, error));
    const bool updates = plan->updates.size || plan->folds.size;
    PCOW_TRY(pcow_mapping_conform(plan->file, j->edit, updates ? &j->cast->keyless : NULL, error));
    j->edit->starts_empty = plan->new_name != NULL;
    j->edit->only_if_changed = !j->whole->delivery.destination.output;
    if (plan->deletes.size)
        PCOW_TRY(pcow_edit_delete(j->edit, PCOW_ITEMS(const int64_t, plan->deletes),
                                  PCOW_ITEM_COUNT(int64_t, plan->deletes), error));
    if (plan->file->deleted_count && !plan->new_name)
        PCOW_TRY(
            pcow_edit_delete(j->edit, plan->file->deleted_rows, plan->file->deleted_count, error));
    if (!j->cast)
        return PCOW_OK;
    PCOW_TRY(add_updates(j, &j->cast->keyless, error));
    return plan->arrivals.size ? add_arrivals(j, &j->cast->whole, error) : PCOW_OK;
}

static pcow_status describe_rows(execution *e, size_t result, pcow_error *error) {
    const pcow_file_plan *plan = e->files[result];
    pcow_arena *arena = &e->delivery.arenas[result];
    const int64_t rows = plan->file->rows;
    uint8_t *updated = NULL, *deleted = NULL, *moved = NULL;
    pcow_mark_rows(&updated, &plan->updates, sizeof(pcow_match), rows, arena);
    pcow_mark_rows(&updated, &plan->folds, sizeof(pcow_match), rows, arena);
    pcow_mark_rows(&moved, &plan->leaving, sizeof(int64_t), rows, arena);
    if (plan->deletes.size > plan->leaving.size)
        pcow_mark_rows(&deleted, &plan->deletes, sizeof(int64_t), rows, arena);
    for (size_t i = 0; deleted && moved && i < (size_t)(rows + 7) / 8; i++)
        deleted[i] &= (uint8_t)~moved[i];
    pcow_file_change *sets = &e->delivery.results[result].rows;
    *sets = (pcow_file_change){.updated = updated, .deleted = deleted, .moved = moved};
    if (updated && e->casts.of_file[result])
        pcow_name_columns(sets, &e->casts.of_file[result]->keyless, arena);
    return pcow_arena_status(arena, error);
}

static pcow_status write_file(void *context, size_t result, pcow_error *error) {
    execution *e = context;
    PCOW_TRY(describe_rows(e, result, error));
    if (e->delivery.results[result].is_removed || e->delivery.results[result].edit)
        return pcow_delivery_seal(&e->delivery, result, NULL, error);
    PCOW_TRY(pcow_pool_progress(e->call->pool, "writing files", result, e->file_count, error));
    job j = {.whole = e, .plan = e->files[result], .cast = e->casts.of_file[result]};
    pcow_status status = make_edit(&j, error);
    if (status == PCOW_OK)
        status = pcow_delivery_write(&e->delivery, result, j.edit, error);
    const bool is_widened = j.cast && j.cast->widening;
    if (status == PCOW_OK)
        status = pcow_delivery_seal(&e->delivery, result, is_widened ? NULL : j.edit, error);
    pcow_edit_free(j.edit);
    pcow_batch_free(&j.folded);
    pcow_batch_free(&j.arriving);
    pcow_arena_free(&j.arena);
    pcow_file_close(j.file);
    return pcow_in_file(status, error, j.plan->file->path);
}

/* A dataset's last file stays when it is empty, because it alone still knows the schema. */
static void name_results(execution *e) {
    pcow_file_result *results = e->delivery.results;
    size_t removed = 0;
    for (size_t i = 0; i < e->file_count; i++) {
        const pcow_file_plan *file = e->files[i];
        results[i] = (pcow_file_result){.file = file->new_name ? NULL : file->file,
                                        .name = file->new_name,
                                        .partition = file->partition,
                                        .is_removed = pcow_file_plan_empties(file)};
        removed += results[i].is_removed;
    }
    if (removed == e->plan->listed_count && removed == e->file_count &&
        pcow_keeps_last_file(e->call->dataset))
        results[removed - 1].is_removed = false;
}

static pcow_status remember_deletes(execution *e, pcow_error *error) {
    pcow_remembered *remembered = e->plan->remembered;
    if (!pcow_destination_is_dataset(&e->delivery.destination) || e->call->dataset->format.is_part)
        return PCOW_OK;
    e->delivery.records = &remembered->record;
    e->delivery.record_count = 1;
    const char *model = pcow_dataset_model(e->call->dataset);
    const pcow_listing *listing = &e->call->listing;
    pcow_delete_record_admit(&remembered->record, model,
                             listing->file_count ? listing->files[0].path : model);
    for (size_t i = 0; i < e->file_count; i++)
        if (e->files[i]->deletes.size)
            pcow_delete_record_admit(&remembered->record, model, e->files[i]->file->path);
    return pcow_delete_record_add(&remembered->record, &remembered->tombstones, error);
}

static pcow_status run(execution *e, pcow_destination destination, pcow_index_set *indexes,
                       pcow_change_report **report, pcow_error *error) {
    PCOW_TRY(choose_files(e, destination.output != NULL, error));
    PCOW_TRY(pcow_cast_batches_make(&e->casts, e->plan, e->files, e->file_count, error));
    if (!e->call->listing.format)
        pcow_input_release_arrays(e->input);
    PCOW_TRY(
        pcow_delivery_begin(&e->delivery, e->call, destination, indexes, e->file_count, error));
    name_results(e);
    PCOW_TRY(pcow_delivery_place(&e->delivery, error));
    PCOW_TRY(pcow_pool_for(e->call->pool, e->file_count, write_file, e, error));
    PCOW_TRY(remember_deletes(e, error));
    return pcow_delivery_finish(&e->delivery, &e->plan->counts, false, report, error);
}

pcow_status pcow_plan_execute(const pcow_plan *plan, pcow_input *input,
                              pcow_destination destination, pcow_index_set *indexes,
                              pcow_change_report **report, pcow_error *error) {
    execution e = {.plan = plan, .input = input, .call = plan->call};
    const pcow_status status = run(&e, destination, indexes, report, error);
    pcow_delivery_end(&e.delivery);
    pcow_cast_batches_free(&e.casts);
    return status;
}

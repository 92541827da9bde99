/* Update, upsert and delete by key: locates, plans, and writes an edit of each file, on all
 * threads. */
#include "dataset/change/change.h"

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/change/cast_batch.h"
#include "dataset/change/creation.h"
#include "dataset/change/feed.h"
#include "dataset/change/merging.h"
#include "dataset/change/rules.h"
#include "dataset/envelope/debezium.h"
#include "dataset/table/additions.h"
#include "dataset/table/completion.h"
#include "dataset/table/lineage.h"

enum { ATTEMPTS_TO_JOIN = 2 };

/* One attempt. */
typedef struct change {
    pcow_call call;
    pcow_index_set *indexes;
    pcow_chosen chosen;
    pcow_plan plan;
    pcow_cast_batches casts;
    pcow_file_plan **files; /* by result */
    size_t file_count;
    pcow_delivery delivery;
} change;

static void change_free(change *c) {
    pcow_delivery_end(&c->delivery);
    pcow_cast_batches_free(&c->casts);
    pcow_plan_free(&c->plan);
    pcow_chosen_free(&c->chosen);
    pcow_index_set_close(c->indexes);
    pcow_call_end(&c->call);
}

/* The edit of one file, and all that it borrows. */
typedef struct job {
    const change *whole;
    const pcow_file_plan *plan;
    pcow_file *file;
    pcow_edit *edit;
    pcow_batch folded;
    pcow_batch arriving;
    pcow_arena arena;
} job;

static void job_free(job *j) {
    pcow_edit_free(j->edit);
    pcow_batch_free(&j->folded);
    pcow_batch_free(&j->arriving);
    pcow_arena_free(&j->arena);
    pcow_file_close(j->file);
}

static pcow_update update_of(const pcow_batch *batch, const pcow_buffer *matches) {
    return (pcow_update){batch, PCOW_ITEMS(const pcow_match, *matches),
                         PCOW_ITEM_COUNT(pcow_match, *matches)};
}

/* Points the matches to where the batch has their rows now. */
static pcow_status follow_rows(job *j, pcow_update *update, pcow_error *error) {
    const uint32_t *places = update->batch->leaves->places;
    if (!places)
        return PCOW_OK;
    pcow_match *moved = PCOW_NEW(&j->arena, pcow_match, update->count);
    PCOW_TRY_MEMORY(moved, error);
    for (size_t i = 0; i < update->count; i++)
        moved[i] = (pcow_match){update->matches[i].row, places[update->matches[i].batch_row]};
    update->matches = moved;
    return PCOW_OK;
}

static pcow_status add_updates(job *j, const pcow_batch *batch, pcow_error *error) {
    const pcow_file_plan *plan = j->plan;
    pcow_update plain = update_of(batch, &plan->updates);
    PCOW_TRY(follow_rows(j, &plain, error));
    if (plain.count)
        PCOW_TRY(pcow_mapping_add_update(j->edit, plain, error));
    if (!plan->folds.size)
        return PCOW_OK;
    PCOW_TRY(pcow_fold(&j->whole->plan.events, batch, &plan->fold_drafts, j->whole->call.pool,
                       &j->arena, &j->folded, error));
    return pcow_mapping_add_update(j->edit, update_of(&j->folded, &plan->folds), error);
}

static bool brings_ids(const pcow_buffer *arrivals) {
    PCOW_EACH (const pcow_draft, draft, *arrivals)
        if (draft->stored && draft->stored->ids.size)
            return true;
    return false;
}

static pcow_status give_ids(job *j, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) ids = {0};
    PCOW_EACH (const pcow_draft, draft, j->plan->arrivals) {
        const int64_t id =
            draft->stored ? PCOW_ITEMS(int64_t, draft->stored->ids)[draft->stored_row] : -1;
        pcow_buffer_append(&ids, &id, sizeof id);
    }
    return pcow_lineage_give(j->edit, PCOW_ROW_ID, &ids, error);
}

static pcow_status add_arrivals(job *j, const pcow_batch *batch, pcow_error *error) {
    const pcow_buffer *arrivals = &j->plan->arrivals;
    const pcow_draft *drafts = PCOW_ITEMS(const pcow_draft, *arrivals);
    const size_t count = PCOW_ITEM_COUNT(pcow_draft, *arrivals);
    size_t *rows = PCOW_NEW(&j->arena, size_t, count);
    PCOW_TRY_MEMORY(rows, error);
    bool are_plain = true;
    for (size_t i = 0; i < count; i++) {
        rows[i] = pcow_cells_place(batch->leaves, drafts[i].history.newest);
        are_plain &= drafts[i].history.depth == 1 && !drafts[i].stored && !drafts[i].computed;
    }
    if (are_plain)
        return pcow_mapping_add_append(j->edit, (pcow_append){batch, rows, count}, error);
    PCOW_TRY(pcow_fold(&j->whole->plan.events, batch, arrivals, j->whole->call.pool, &j->arena,
                       &j->arriving, error));
    PCOW_TRY(pcow_mapping_add_append(j->edit, (pcow_append){&j->arriving, NULL, count}, error));
    return brings_ids(arrivals) ? give_ids(j, error) : PCOW_OK;
}

static pcow_status make_edit(job *j, const uint8_t *updated, pcow_error *error) {
    const pcow_file_plan *plan = j->plan;
    PCOW_TRY(pcow_data_file_open(plan->file, &j->file, error));
    PCOW_TRY(pcow_edit_new(j->file, &j->edit, error));
    j->edit->deletes.spill = j->edit->arena.spill = j->arena.spill = j->whole->call.arena.spill;
    PCOW_TRY(pcow_complete_edit(&j->whole->call, plan->file, j->edit, error));
    if (plan->cast)
        PCOW_TRY(pcow_cast_batch_widen(plan->cast, j->edit, error));
    const bool updates = plan->updates.size || plan->folds.size;
    const pcow_batch *sets =
        updates ? pcow_computed_over(&plan->computed, &plan->cast->keyless, &j->arena) : NULL;
    PCOW_TRY(pcow_arena_status(&j->arena, error));
    PCOW_TRY(plan->arrivals.size ? pcow_mapping_conform_whole(plan->file, j->edit, error)
                                 : pcow_mapping_conform(plan->file, j->edit, sets, error));
    if (!plan->new_name || brings_ids(&plan->arrivals))
        PCOW_TRY(pcow_lineage_store(plan->file, j->edit, updated, error));
    j->edit->starts_empty = plan->new_name != NULL;
    j->edit->only_if_changed = !j->whole->delivery.destination.output;
    if (plan->deletes.size)
        PCOW_TRY(pcow_edit_delete(j->edit, PCOW_ITEMS(const int64_t, plan->deletes),
                                  PCOW_ITEM_COUNT(int64_t, plan->deletes), error));
    if (plan->file->deleted_count && !plan->new_name)
        PCOW_TRY(
            pcow_edit_delete(j->edit, plan->file->deleted_rows, plan->file->deleted_count, error));
    if (!plan->cast)
        return PCOW_OK;
    PCOW_TRY(add_updates(j, &plan->cast->keyless, error));
    return plan->arrivals.size ? add_arrivals(j, &plan->cast->whole, error) : PCOW_OK;
}

static pcow_status describe_rows(change *c, size_t result, pcow_error *error) {
    const pcow_file_plan *plan = c->files[result];
    pcow_arena *arena = &c->delivery.arenas[result];
    const int64_t rows = plan->file->rows;
    uint8_t *updated = NULL, *deleted = NULL, *moved = NULL;
    pcow_mark_rows(&updated, &plan->updates, sizeof(pcow_match), rows, arena);
    pcow_mark_rows(&updated, &plan->folds, sizeof(pcow_match), rows, arena);
    pcow_mark_rows(&moved, &plan->leaving, sizeof(int64_t), rows, arena);
    if (plan->deletes.size > plan->leaving.size)
        pcow_mark_rows(&deleted, &plan->deletes, sizeof(int64_t), rows, arena);
    for (size_t i = 0; deleted && moved && i < (size_t)(rows + 7) / 8; i++)
        deleted[i] &= (uint8_t)~moved[i];
    if (plan->goes_whole)
        deleted = pcow_mark_live_rows(plan->file, arena);
    pcow_file_change *sets = &c->delivery.results[result].rows;
    *sets = (pcow_file_change){.updated = updated, .deleted = deleted, .moved = moved};
    if (updated && plan->cast)
        pcow_name_columns(sets, pcow_computed_over(&plan->computed, &plan->cast->keyless, arena),
                          arena);
    return pcow_arena_status(arena, error);
}

static pcow_status write_file(void *context, size_t result, pcow_error *error) {
    change *c = context;
    PCOW_TRY(describe_rows(c, result, error));
    if (c->delivery.results[result].is_removed || c->delivery.results[result].edit)
        return pcow_delivery_seal(&c->delivery, result, NULL, error);
    PCOW_TRY(pcow_pool_progress(c->call.pool, "writing files", result, c->file_count, error));
    const pcow_file_plan *plan = c->files[result];
    PCOW_AUTO(job) j = {.whole = c, .plan = plan};
    pcow_status status = make_edit(&j, c->delivery.results[result].rows.updated, error);
    if (status == PCOW_OK)
        status = pcow_delivery_write(&c->delivery, result, j.edit, error);
    const bool is_widened = plan->cast && plan->cast->widening;
    if (status == PCOW_OK)
        status = pcow_delivery_seal(&c->delivery, result, is_widened ? NULL : j.edit, error);
    return pcow_in_file(status, error, plan->file->path);
}

static bool has_inserts(const pcow_buffer *arrivals) {
    PCOW_EACH (const pcow_draft, draft, *arrivals)
        if (!draft->stored)
            return true;
    return false;
}

/* A dataset's last file stays when it is empty, because it alone still knows the schema. */
static void name_results(change *c) {
    pcow_file_result *results = c->delivery.results;
    size_t removed = 0;
    for (size_t i = 0; i < c->file_count; i++) {
        const pcow_file_plan *file = c->files[i];
        results[i] = (pcow_file_result){.file = file->new_name ? NULL : file->file,
                                        .name = file->new_name,
                                        .partition = file->partition,
                                        .takes_rows = file->arrivals.size > 0,
                                        .takes_inserts = has_inserts(&file->arrivals),
                                        .is_removed = pcow_file_plan_empties(file)};
        removed += results[i].is_removed;
    }
    if (removed > 0 && removed == c->plan.listed_count && removed == c->file_count &&
        pcow_keeps_last_file(c->call.dataset))
        results[removed - 1].is_removed = false;
}

static pcow_status remember_deletes(change *c, pcow_error *error) {
    pcow_remembered *remembered = &c->plan.remembered;
    if (!pcow_destination_is_dataset(&c->delivery.destination) || c->call.dataset->format.is_part)
        return PCOW_OK;
    c->delivery.records = &remembered->record;
    c->delivery.record_count = 1;
    const char *model = pcow_dataset_model(c->call.dataset);
    const pcow_listing *listing = &c->call.listing;
    remembered->record.model = model;
    if (listing->file_count || c->file_count)
        pcow_delete_record_admit(&remembered->record, model,
                                 listing->file_count ? listing->files[0].path
                                                     : c->delivery.results[0].path);
    for (size_t i = 0; i < c->file_count; i++)
        if (c->files[i]->deletes.size)
            pcow_delete_record_admit(&remembered->record, model, c->files[i]->file->path);
    return pcow_delete_record_add(&remembered->record, &remembered->tombstones, error);
}

/* Only the writing tells whether a row that is given again differs. */
static pcow_status check_append_only(const change *c, pcow_error *error) {
    const char *setting = c->call.listing.append_only;
    for (size_t i = 0; setting && i < c->file_count; i++) {
        const pcow_file_result *result = &c->delivery.results[i];
        if (result->file && (result->edit || result->is_removed))
            return PCOW_FAIL_IN_FILE(
                error, c->call.dataset->path, PCOW_UNSUPPORTED,
                "the table uses %s, and this would change or delete a row, so it is refused",
                setting);
    }
    return PCOW_OK;
}

static pcow_status deliver(change *c, pcow_input *input, pcow_destination destination,
                           pcow_change_report **report, pcow_error *error) {
    pcow_plan *plan = &c->plan;
    PCOW_TRY(pcow_cast_batches_make(&c->casts, plan, error));
    if (c->call.listing.format)
        PCOW_TRY(pcow_plan_divide_files(plan, &c->casts.items->whole, error));
    else
        pcow_input_release_arrays(input);
    c->files =
        PCOW_NEW(&c->call.arena, pcow_file_plan *, PCOW_ITEM_COUNT(pcow_file_plan *, plan->files));
    PCOW_TRY_MEMORY(c->files, error);
    PCOW_EACH (pcow_file_plan *, file, plan->files) {
        if (destination.output || pcow_file_plan_has_work(*file) ||
            pcow_is_incomplete((*file)->file))
            c->files[c->file_count++] = *file;
    }
    PCOW_TRY(
        pcow_delivery_begin(&c->delivery, &c->call, destination, c->indexes, c->file_count, error));
    name_results(c);
    PCOW_TRY(pcow_delivery_place(&c->delivery, error));
    PCOW_TRY(pcow_pool_for(c->call.pool, c->file_count, write_file, c, error));
    PCOW_TRY(check_append_only(c, error));
    PCOW_TRY(pcow_feed_write(&c->delivery, c->files, &plan->events, error));
    PCOW_TRY(remember_deletes(c, error));
    return pcow_delivery_finish(&c->delivery, &plan->counts, false, report, error);
}

/* An index that is left of an earlier target catches up at its next use. */
static pcow_status prepare_target(change *c, pcow_verb verb, pcow_input *input,
                                  const pcow_conditional *conditional, pcow_error *error) {
    if (c->call.listing.is_absent)
        return conditional ? PCOW_OK : pcow_call_create(&c->call, input, c->plan.options, error);
    if (conditional && conditional->new_columns)
        PCOW_TRY(pcow_call_add_columns(&c->call, conditional->new_columns, NULL, error));
    else if (verb != PCOW_DELETE)
        PCOW_TRY(pcow_call_take_in_columns(&c->call, input, c->plan.options, error));
    return pcow_call_open_indexes(&c->call, &c->indexes, error);
}

static pcow_status attempt(const pcow_dataset *dataset, pcow_verb verb, pcow_input *input,
                           const pcow_change_options *options, const pcow_conditional *conditional,
                           pcow_redo *redo, pcow_change_report **report, pcow_error *error) {
    static const pcow_table_operation OPERATIONS[] = {[PCOW_UPDATE] = PCOW_TABLE_UPDATE,
                                                      [PCOW_UPSERT] = PCOW_TABLE_UPSERT,
                                                      [PCOW_DELETE] = PCOW_TABLE_DELETE};
    pcow_destination destination = {options->output, options->stage_directory,
                                    .dry_run = options->dry_run, .redo = redo};
    pcow_purpose purpose;
    PCOW_TRY(pcow_destination_settle(&destination, dataset, &purpose, error));
    const bool remembers = options->order_by && options->remember_deletes >= 0;
    PCOW_AUTO(change)
    c = {.call = {dataset, purpose, OPERATIONS[verb], .remembers = remembers,
                  .arena.spill = input->spill},
         .plan = {.call = &c.call, .options = options}};
    PCOW_TRY(pcow_call_enter(&c.call, error));
    PCOW_TRY(prepare_target(&c, verb, input, conditional, error));
    /* Writers that only insert would go on spoiling each other's work in a small file. */
    if (redo->attempts >= ATTEMPTS_TO_JOIN)
        c.call.listing.small_file_size = PCOW_MIN(c.call.listing.small_file_size, (uint64_t)1);

    if (conditional) {
        PCOW_TRY(pcow_choose_rows(&c.call, conditional, input, c.indexes, &c.plan.located,
                                  &c.chosen, error));
        input = c.chosen.batch;
        c.plan.doomed = verb == PCOW_DELETE ? c.chosen.selection.ranges : NULL;
    }
    PCOW_TRY(pcow_events_begin(&c.plan.events, verb, input, options->order_by, options->op, error));
    const pcow_search search = {
        .input = input,
        .key = {options->key, options->key_in_batch, options->key_count, options->nulls_match},
        .include = {options->include, options->include_count},
        .indexes = c.indexes,
        .is_futile = options->keys_are_new || options->outcomes};
    if (!conditional)
        PCOW_TRY(pcow_locate(&c.call, &search, &c.plan.located, error));
    PCOW_TRY(pcow_redo_rely_on(redo, &c.call, &search, &c.plan.located, error));
    PCOW_TRY(pcow_plan_make(&c.plan, error));
    PCOW_TRY(pcow_plan_place_rows(&c.plan, error));
    /* The keys' hash tables are as large as the batch, and writing has no use for them. */
    pcow_located_free(&c.plan.located);
    return deliver(&c, input, destination, report, error);
}

pcow_status pcow_change_run(const pcow_dataset *dataset, pcow_verb verb, pcow_input *input,
                            const pcow_change_options *options, const pcow_conditional *conditional,
                            pcow_change_report **report, pcow_error *error) {
    pcow_redo redo = {.where = conditional ? conditional->where : NULL,
                      .relies_on_all = options->delete_missing};
    pcow_status status;
    do {
        /* An expression need not give the same again, as random() does not. */
        if (conditional && (conditional->computed || conditional->where->predicate))
            pcow_redo_discard(&redo, dataset);
        status = attempt(dataset, verb, input, options, conditional, &redo, report, error);
    } while (pcow_redo_again(&redo, dataset, status));
    return pcow_spill_explain(input->spill, status, error);
}

static pcow_status make_change(const pcow_dataset *dataset, pcow_verb verb,
                               struct ArrowArrayStream *batch, const pcow_change_options *given,
                               pcow_change_report **report, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, batch, error);
    PCOW_AUTO(pcow_input) input = {0};
    PCOW_TRY(pcow_input_spool(batch, dataset->limits.memory, &input, error));
    pcow_change_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    if (options.envelope && verb != PCOW_UPSERT)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "an envelope is for an upsert");
    PCOW_TRY(pcow_merge_check(dataset, verb, &input, &options, error));
    return pcow_change_run(dataset, verb, &input, &options, NULL, report, error);
}

pcow_status pcow_dataset_update(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                const pcow_change_options *options, pcow_change_report **report,
                                pcow_error *error) {
    return make_change(dataset, PCOW_UPDATE, batch, options, report, error);
}

pcow_status pcow_dataset_upsert(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                const pcow_change_options *options, pcow_change_report **report,
                                pcow_error *error) {
    pcow_change_options own;
    if (!dataset || PCOW_READ_OPTIONS(&own, options, NULL) != PCOW_OK || !own.envelope)
        return make_change(dataset, PCOW_UPSERT, batch, options, report, error);
    PCOW_AUTO(pcow_unwrapped) events = {0};
    PCOW_TRY(pcow_debezium_unwrap(&events, dataset, batch, &own, error));
    const pcow_status status = make_change(dataset, PCOW_UPSERT, &events.rows, &own, report, error);
    return pcow_unwrapped_outcome(&events, status, report, error);
}

pcow_status pcow_dataset_delete(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                const pcow_change_options *options, pcow_change_report **report,
                                pcow_error *error) {
    return make_change(dataset, PCOW_DELETE, batch, options, report, error);
}

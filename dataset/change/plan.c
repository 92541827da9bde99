#include "dataset/change/plan.h"

#include <stdatomic.h>

#include "dataset/change/chosen.h"
#include "dataset/change/merging.h"
#include "dataset/change/omissions.h"
#include "dataset/change/rules.h"

typedef struct planning {
    pcow_plan *plan;
    atomic_bool *loses;    /* these two by key: one of its rows is deleted, */
    atomic_bool *survives; /* and one is not, or is inserted or skipped */
    pcow_buffer *notes;    /* of omissions.h: by listed file, and then for the new rows */
    size_t note_count;
    pcow_history *heirs;
} planning;

static void planning_free(planning *p) {
    for (size_t i = 0; p->notes && i < p->note_count; i++)
        pcow_buffer_free(&p->notes[i]);
}

/* The values of the order's column in the matching rows of one file. */
typedef struct ages {
    pcow_stored_rows stored;
    const pcow_records *records; /* NULL when the file does not store them */
    pcow_bytes shared;           /* of all rows, where it is a partition column */
    uint8_t scratch[PCOW_CANONICAL_SCRATCH];
} ages;

static pcow_status read_stored_ages(ages *found, const pcow_plan *plan, const pcow_file_plan *file,
                                    const pcow_node *node, pcow_error *error) {
    PCOW_TRY(pcow_check_primitive(node, error));
    PCOW_TRY(pcow_check_comparable(&node->type, &plan->events.order.type, error));
    PCOW_AUTO(pcow_arena) arena = {.spill = plan->call->arena.spill};
    const int64_t *rows = pcow_rows_of(&file->updates, &arena);
    PCOW_TRY_MEMORY(rows, error);
    PCOW_TRY(pcow_stored_rows_read(&found->stored, plan->call, file->file, node, rows,
                                   PCOW_ITEM_COUNT(pcow_match, file->updates), error));
    found->records = &found->stored.leaves[node->first_leaf];
    return PCOW_OK;
}

static pcow_status read_ages(ages *found, const pcow_plan *plan, const pcow_file_plan *file,
                             pcow_error *error) {
    const char *name = plan->events.order_by;
    if (!name)
        return PCOW_OK;
    const size_t column = pcow_partition_column(&plan->call->listing, name);
    const pcow_node *node = pcow_schema_lookup(file->file->layout->schema, name);
    if (column != SIZE_MAX && strcmp(file->file->partition[column], PCOW_NULL_PARTITION) != 0)
        found->shared = pcow_bytes_of_text(file->file->partition[column]);
    else if (column == SIZE_MAX && node && node->type.logical != PCOW_LOGICAL_NULL)
        return pcow_in_column(read_stored_ages(found, plan, file, node, error), error, name);
    return PCOW_OK;
}

/* A null, a NaN and empty text are no age. */
static pcow_age age_of(ages *found, const pcow_events *events, size_t match) {
    if (!found->records)
        return (pcow_age){found->shared, true};
    const pcow_span span = pcow_records_row(found->records, match);
    if (!span.values)
        return (pcow_age){0};
    const pcow_bytes value =
        pcow_key_canonical(&found->records->leaf->type,
                           pcow_values_get(&found->records->values, span.value), found->scratch);
    const bool is_nan =
        events->ordering && events->ordering->is_nan && events->ordering->is_nan(value);
    return value.size == 0 || is_nan ? (pcow_age){0} : (pcow_age){value, false};
}

static bool leaves_partition(const pcow_plan *plan, const pcow_data_file *file,
                             const pcow_draft *draft) {
    const pcow_payload *payload = &plan->payload;
    for (size_t c = 0; (payload->may_move || draft->computed) && c < payload->partition_count;
         c++) {
        const pcow_bytes value = pcow_payload_partition(payload, c, draft);
        if (value.data && (payload->partitions[c].may_move || draft->computed) &&
            file->partition[c] && !pcow_bytes_equal(value, pcow_bytes_of_text(file->partition[c])))
            return true;
    }
    return false;
}

static void add_leaver(pcow_file_plan *file, int64_t row, pcow_draft draft) {
    draft.stored = &file->stored;
    draft.stored_row = PCOW_ITEM_COUNT(int64_t, file->leaving);
    pcow_buffer_append(&file->leavers, &draft, sizeof draft);
    pcow_buffer_append(&file->leaving, &row, sizeof row);
    pcow_buffer_append(&file->deletes, &row, sizeof row);
}

static pcow_status read_leavers(const pcow_call *call, pcow_file_plan *file, pcow_error *error) {
    if (file->leaving.failed || file->deletes.failed || file->leavers.failed)
        return PCOW_OUT_OF_MEMORY(error);
    if (file->leaving.size == 0)
        return PCOW_OK;
    return pcow_stored_rows_read(&file->stored, call, file->file, file->file->layout->schema->root,
                                 PCOW_ITEMS(int64_t, file->leaving),
                                 PCOW_ITEM_COUNT(int64_t, file->leaving), error);
}

/* Whether rows that change all wait as folds, until the table's rules have seen them. */
static bool is_ruled(const pcow_plan *plan) {
    return plan->ruled.leaves;
}

/* A row whose key changes moves, if its new events need its cells. A table's rules would not see
 * it do so. */
static pcow_status delete_row(const planning *p, pcow_file_plan *file, pcow_match match,
                              pcow_age age, pcow_error *error) {
    pcow_history heir = {0};
    if (p->heirs && p->plan->call->listing.ruled_count == 0) {
        heir = p->heirs[match.batch_row];
        PCOW_TRY(
            pcow_omissions_inherit(&p->plan->events, (uint32_t)match.batch_row, age, &heir, error));
    }
    if (heir.depth == 0) {
        pcow_buffer_append(&file->deletes, &match.row, sizeof match.row);
        return PCOW_OK;
    }
    add_leaver(file, match.row, (pcow_draft){.history = heir});
    atomic_store_explicit(&p->survives[p->plan->located.keys.of_row[heir.newest]], true,
                          memory_order_relaxed);
    return PCOW_OK;
}

/* `updates` comes with all the matches, and keeps those that take one event where they are. */
static pcow_status judge_rows(const planning *p, pcow_file_plan *file, ages *found,
                              pcow_error *error) {
    const pcow_events *events = &p->plan->events;
    pcow_match *matches = PCOW_ITEMS(pcow_match, file->updates);
    const size_t count = PCOW_ITEM_COUNT(pcow_match, file->updates);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t row = matches[i].row;
        const uint32_t key = (uint32_t)matches[i].batch_row;
        bool is_deleted;
        pcow_draft draft = {0};
        pcow_age age = age_of(found, events, i);
        age = age.value.data ? age : pcow_remembered_age(&p->plan->remembered, key);
        PCOW_TRY(pcow_events_since(events, key, age, &draft.history, &is_deleted, error));
        atomic_store_explicit(&(is_deleted ? p->loses : p->survives)[key], true,
                              memory_order_relaxed);
        if (is_deleted) {
            PCOW_TRY(delete_row(p, file, matches[i], age, error));
            continue;
        }
        if (p->note_count)
            PCOW_TRY(pcow_omissions_judge_row(events, &p->plan->remembered, key, age,
                                              &draft.history, &p->notes[file - p->plan->listed],
                                              error));
        if (draft.history.depth == 0) {
            file->rows_skipped++;
        } else if (!is_ruled(p->plan) && leaves_partition(p->plan, file->file, &draft)) {
            add_leaver(file, row, draft);
        } else if (is_ruled(p->plan) || draft.history.depth > 1) {
            const pcow_match fold = {row, PCOW_ITEM_COUNT(pcow_draft, file->fold_drafts)};
            pcow_buffer_append(&file->folds, &fold, sizeof fold);
            pcow_buffer_append(&file->fold_drafts, &draft, sizeof draft);
        } else {
            matches[kept++] = (pcow_match){row, draft.history.newest};
        }
    }
    file->updates.size = kept * sizeof *matches;
    return PCOW_OK;
}

/* Whether each match just takes the one event of its key. */
static bool is_plain(const pcow_plan *plan) {
    const pcow_events *events = &plan->events;
    return events->verb != PCOW_DELETE && !events->order_by && !events->deletes &&
           !plan->payload.may_move && !is_ruled(plan);
}

static void mark_plain(const planning *p, const pcow_buffer *updates) {
    atomic_bool *survives = p->survives;
    const pcow_match *match = PCOW_ITEMS(const pcow_match, *updates);
    for (size_t left = PCOW_ITEM_COUNT(pcow_match, *updates); left > 0; left--, match++)
        atomic_store_explicit(&survives[match->batch_row], true, memory_order_relaxed);
}

static pcow_status judge_file(void *context, size_t index, pcow_error *error) {
    const planning *p = context;
    const pcow_call *call = p->plan->call;
    pcow_file_plan *file = &p->plan->listed[index];
    *file = (pcow_file_plan){.file = &call->listing.files[index],
                             .updates = p->plan->located.matches[index]};
    p->plan->located.matches[index] = (pcow_buffer){0};
    pcow_file_plan_spill(file, call->arena.spill);
    if (p->plan->doomed)
        return pcow_list_deletes(call, index, &p->plan->doomed[index], &file->deletes,
                                 &file->goes_whole, error);
    if (p->plan->options->delete_missing)
        PCOW_TRY(pcow_merge_list_missing(file->file, &file->updates, &file->deletes, error));
    if (file->updates.size == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_pool_progress(call->pool, "planning", index, p->plan->listed_count, error));

    if (p->plan->options->insert_only) {
        mark_plain(p, &file->updates);
        file->rows_skipped = (int64_t)PCOW_ITEM_COUNT(pcow_match, file->updates);
        pcow_buffer_free(&file->updates);
        return PCOW_OK;
    }
    if (is_plain(p->plan)) {
        mark_plain(p, &file->updates);
        return PCOW_OK;
    }
    ages found = {0};
    pcow_status status = read_ages(&found, p->plan, file, error);
    if (status == PCOW_OK)
        status = judge_rows(p, file, &found, error);
    pcow_stored_rows_free(&found.stored);
    if (file->folds.failed || file->fold_drafts.failed)
        status = PCOW_OUT_OF_MEMORY(error);
    if (status == PCOW_OK)
        status = read_leavers(call, file, error);
    return pcow_in_file(status, error, file->file->path);
}

static pcow_status rule_file(pcow_plan *plan, pcow_file_plan *file, pcow_error *error) {
    pcow_match *folds = PCOW_ITEMS(pcow_match, file->folds);
    pcow_draft *drafts = PCOW_ITEMS(pcow_draft, file->fold_drafts);
    const pcow_ruled_rows rows = {&plan->events, &plan->ruled,
                                  file->file,    &file->folds,
                                  drafts,        PCOW_ITEM_COUNT(pcow_draft, file->fold_drafts)};
    PCOW_TRY(pcow_rules_apply(plan->call, rows, &file->computed, error));
    size_t kept = 0;
    for (size_t i = 0; i < rows.count; i++) {
        if (leaves_partition(plan, file->file, &drafts[i])) {
            add_leaver(file, folds[i].row, drafts[i]);
        } else {
            folds[kept] = (pcow_match){folds[i].row, kept};
            drafts[kept++] = drafts[i];
        }
    }
    file->folds.size = kept * sizeof *folds;
    file->fold_drafts.size = kept * sizeof *drafts;
    return read_leavers(plan->call, file, error);
}

static pcow_status rule_inserts(pcow_plan *plan, pcow_error *error) {
    const size_t count = (size_t)plan->counts.rows_inserted;
    if (count == 0 || plan->call->listing.ruled_count == 0)
        return PCOW_OK;
    PCOW_AUTO(pcow_batch) batch = {0};
    PCOW_TRY(pcow_rules_cast(plan->call, &plan->payload, true, &batch, error));
    pcow_draft *drafts = PCOW_ITEMS(pcow_draft, plan->homeless) + plan->counts.rows_moved;
    const pcow_ruled_rows rows = {&plan->events, &batch, .drafts = drafts, .count = count};
    return pcow_rules_apply(plan->call, rows, &plan->computed, error);
}

static void gather_file(pcow_plan *plan, pcow_file_plan *file) {
    const int64_t moved = (int64_t)PCOW_ITEM_COUNT(pcow_draft, file->leavers);
    plan->counts.rows_moved += moved;
    plan->counts.rows_updated += moved + (int64_t)(PCOW_ITEM_COUNT(pcow_match, file->updates) +
                                                   PCOW_ITEM_COUNT(pcow_match, file->folds));
    plan->counts.rows_deleted += (int64_t)PCOW_ITEM_COUNT(int64_t, file->deletes) - moved;
    if (file->goes_whole)
        plan->counts.rows_deleted += file->file->rows - (int64_t)file->file->deleted_count;
    plan->counts.rows_skipped += file->rows_skipped;
    pcow_buffer_append(&plan->homeless, file->leavers.data, file->leavers.size);
    pcow_buffer_free(&file->leavers);
    pcow_buffer_append(&plan->files, (const void *)&file, sizeof(pcow_file_plan *));
}

/* An upsert inserts what follows a key's last delete, in this batch or an earlier one. */
static pcow_status judge_insert(const planning *p, uint32_t key, pcow_error *error) {
    pcow_plan *plan = p->plan;
    pcow_draft draft = {0};
    bool is_deleted;
    PCOW_TRY(pcow_events_since(&plan->events, key, pcow_remembered_age(&plan->remembered, key),
                               &draft.history, &is_deleted, error));
    if (p->note_count)
        PCOW_TRY(pcow_omissions_judge_key(&plan->events, &plan->remembered, key, draft.history,
                                          p->loses[key], &p->notes[plan->listed_count], error));
    if (draft.history.depth > 0) {
        pcow_buffer_append(&plan->homeless, &draft, sizeof draft);
        plan->counts.rows_inserted++;
    } else if (is_deleted || p->loses[key]) {
        return PCOW_OK;
    } else {
        plan->counts.rows_skipped++;
    }
    atomic_store_explicit(&p->survives[key], true, memory_order_relaxed);
    return PCOW_OK;
}

static pcow_status judge_keys(const planning *p, pcow_error *error) {
    pcow_plan *plan = p->plan;
    const pcow_keys *keys = &p->plan->located.keys;
    for (uint32_t row = 0; row < keys->input->rows; row++) {
        const uint32_t key = keys->of_row[row];
        if (key == row && !p->survives[key] && plan->events.verb == PCOW_UPSERT)
            PCOW_TRY(judge_insert(p, key, error));
        if (p->survives[key] || p->loses[key])
            continue;
        plan->counts.keys_unmatched += key == row;
        pcow_buffer_append(&plan->unmatched, &(int64_t){row}, sizeof(int64_t));
    }
    return PCOW_OK;
}

static pcow_status tell_outcomes(const planning *p, pcow_error *error) {
    const pcow_keys *keys = &p->plan->located.keys;
    uint8_t *outcomes = PCOW_NEW(&p->plan->call->arena, uint8_t, keys->input->rows);
    for (size_t row = 0; outcomes && row < keys->input->rows; row++) {
        const uint32_t key = keys->of_row[row];
        outcomes[row] = p->survives[key] ? PCOW_KEY_KEPT
                        : p->loses[key]  ? PCOW_KEY_DELETED
                                         : PCOW_KEY_ABSENT;
    }
    p->plan->counts.outcomes = outcomes;
    p->plan->counts.outcome_count = keys->input->rows;
    return pcow_arena_status(&p->plan->call->arena, error);
}

/* Other parts have judged the rows, and another call commits. */
static pcow_status take_outcomes(const planning *p, pcow_error *error) {
    const pcow_change_options *options = p->plan->options;
    const pcow_keys *keys = &p->plan->located.keys;
    pcow_plan *plan = p->plan;
    if (options->outcome_count != keys->input->rows)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "each batch row needs one outcome");
    for (size_t row = 0; row < keys->input->rows; row++)
        if (options->outcomes[row] != PCOW_KEY_ABSENT)
            (options->outcomes[row] == PCOW_KEY_KEPT ? p->survives : p->loses)[keys->of_row[row]] =
                true;
    pcow_buffer *tombstones = &plan->remembered.tombstones;
    if (tombstones->size)
        pcow_delete_record_encode(&plan->remembered.record, tombstones, &plan->deletes);
    plan->counts.deletes = plan->deletes.data;
    plan->counts.deletes_size = plan->deletes.size;
    PCOW_TRY(pcow_buffer_status(tombstones, error));
    return pcow_buffer_status(&plan->deletes, error);
}

pcow_status pcow_plan_make(pcow_plan *plan, pcow_error *error) {
    pcow_call *call = plan->call;
    const pcow_change_options *options = plan->options;
    const pcow_located *located = &plan->located;
    const pcow_keys *keys = &located->keys;
    if (options->delete_missing)
        PCOW_TRY(pcow_merge_survey(call, error));
    PCOW_TRY(pcow_events_finish(&plan->events, keys, call, error));
    PCOW_TRY(pcow_payload_read(&plan->payload, call, keys, &plan->events, options, error));
    PCOW_TRY(pcow_remembered_read(&plan->remembered, call, keys, &plan->payload, options, error));
    PCOW_TRY(pcow_rules_cast(call, &plan->payload, false, &plan->ruled, error));

    plan->homeless.spill = plan->unmatched.spill = call->arena.spill;
    plan->listed = PCOW_NEW(&call->arena, pcow_file_plan, located->file_count);
    plan->counts.pages_scanned = located->pages_scanned;
    plan->counts.files_scanned = located->files_scanned;
    const size_t note_count = options->envelope ? located->file_count + 1 : 0;
    PCOW_AUTO(planning)
    p = {plan,
         PCOW_NEW(&call->arena, atomic_bool, keys->input->rows),
         PCOW_NEW(&call->arena, atomic_bool, keys->input->rows),
         PCOW_NEW(&call->arena, pcow_buffer, note_count),
         note_count,
         NULL};
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    if (options->envelope)
        PCOW_TRY(pcow_omissions_find_heirs(&plan->events, &plan->remembered, keys, located->matches,
                                           located->file_count, &p.heirs, error));
    plan->listed_count = located->file_count;
    PCOW_TRY(pcow_pool_for(call->pool, plan->listed_count, judge_file, &p, error));
    for (size_t i = 0; is_ruled(plan) && i < plan->listed_count; i++)
        PCOW_TRY(rule_file(plan, &plan->listed[i], error));
    for (size_t i = 0; i < plan->listed_count; i++)
        gather_file(plan, &plan->listed[i]);
    if (options->outcomes)
        PCOW_TRY(take_outcomes(&p, error));
    if (keys->part_count > 0)
        PCOW_TRY((options->matches_only ? tell_outcomes : judge_keys)(&p, error));
    PCOW_TRY(pcow_omissions_remember(&plan->remembered, keys, options->remember_deletes, p.notes,
                                     note_count, error));
    plan->counts.unmatched_rows = PCOW_ITEMS(int64_t, plan->unmatched);
    plan->counts.unmatched_row_count = PCOW_ITEM_COUNT(int64_t, plan->unmatched);
    PCOW_TRY(pcow_buffer_status(&plan->unmatched, error));
    PCOW_TRY(pcow_buffer_status(&plan->files, error));
    PCOW_TRY(pcow_buffer_status(&plan->homeless, error));
    return rule_inserts(plan, error);
}

void pcow_file_plan_spill(pcow_file_plan *file, pcow_spill *spill) {
    file->folds.spill = file->fold_drafts.spill = file->deletes.spill = spill;
    file->leavers.spill = file->leaving.spill = file->arrivals.spill = spill;
}

void pcow_file_plan_free(pcow_file_plan *file) {
    pcow_buffer_free(&file->updates);
    pcow_buffer_free(&file->folds);
    pcow_buffer_free(&file->fold_drafts);
    pcow_buffer_free(&file->deletes);
    pcow_buffer_free(&file->leavers);
    pcow_buffer_free(&file->leaving);
    pcow_buffer_free(&file->arrivals);
    pcow_stored_rows_free(&file->stored);
    pcow_computed_free(&file->computed);
}

void pcow_plan_free(pcow_plan *plan) {
    for (size_t i = 0; i < plan->listed_count; i++)
        pcow_file_plan_free(&plan->listed[i]);
    PCOW_EACH (pcow_file_plan *, file, plan->files) {
        if ((*file)->new_name)
            pcow_file_plan_free(*file);
    }
    pcow_batch_free(&plan->ruled);
    pcow_computed_free(&plan->computed);
    pcow_remembered_free(&plan->remembered);
    pcow_payload_free(&plan->payload);
    pcow_events_free(&plan->events);
    pcow_located_free(&plan->located);
    pcow_buffer_free(&plan->files);
    pcow_buffer_free(&plan->homeless);
    pcow_buffer_free(&plan->unmatched);
    pcow_buffer_free(&plan->deletes);
    *plan = (pcow_plan){0};
}

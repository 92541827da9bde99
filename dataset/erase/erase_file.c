/* Erases the subjects from one file, and proves the result. */
#include "dataset/change/rules.h"
#include "dataset/erase/erasure.h"
#include "dataset/erase/redaction.h"
#include "dataset/table/lineage.h"
#include "format/fields.h"
#include "io/local.h"
#include "surgery/pandas.h"

/* In a file that could be read, only a gap is ever unchecked. */
#define INCURABLE (PCOW_PLACE(PCOW_TRACE_SCHEMA) | PCOW_PLACE(PCOW_TRACE_NEAR_MATCH))

typedef struct job {
    pcow_erasure *erasure;
    size_t index;
    pcow_site at; /* in the newest version of the file; its findings are those that remain */
    const pcow_data_file *listed;
    const pcow_file *source;
    const pcow_buffer *matches;
    pcow_file_result *result;
    pcow_outcome *outcome;
    pcow_buffer shown; /* the matches that the table has not deleted already */
    pcow_buffer kept;  /* those that are redacted, by their rows in the new file */
    bool must_change;
    pcow_batch redaction; /* zeroed unless rows are redacted */
    pcow_edit *edit;      /* from the source to the new file; NULL once that is written again */
    pcow_file *written;
} job;

static size_t match_count(const job *j) {
    return PCOW_ITEM_COUNT(pcow_match, j->shown);
}

static bool has_curable(const job *j) {
    return pcow_findings_places(j->at.findings) & ~INCURABLE;
}

/* Moves what the edit is to cure to the cleaned findings. */
static pcow_status cure(job *j, pcow_edit *edit, pcow_error *error) {
    const pcow_footer *footer = &edit->file->footer;
    pcow_findings found = {0};
    for (pcow_findings_take(&found, j->at.findings); found.first;) {
        const pcow_trace *trace = &found.first->trace;
        const bool is_curable = PCOW_PLACE(trace->place) & ~INCURABLE;
        for (size_t leaf = 0; trace->column && is_curable && leaf < footer->schema.leaf_count;
             leaf++)
            if (pcow_edit_origin_leaf(edit, leaf) == found.first->leaf)
                PCOW_TRY(pcow_edit_scrub(edit, (size_t)trace->row_group, leaf, error));
        edit->must_rewrite |=
            trace->place == PCOW_TRACE_GAP || trace->place == PCOW_TRACE_UNCHECKED;
        pcow_findings_take_first(is_curable ? &j->outcome->cleaned : j->at.findings, &found);
    }
    const pcow_thrift *pairs = pcow_thrift_structs(&footer->thrift, FILE_KEY_VALUES);
    return pcow_find_in_entries(pcow_site_of(j->at.inquiry, &found, ""), &footer->schema, pairs,
                                edit, error);
}

pcow_status pcow_erasing_edit(const pcow_data_file *listed, const pcow_file *file,
                              const pcow_batch *redaction, pcow_edit **edit, pcow_error *error) {
    PCOW_TRY(pcow_edit_new(file, edit, error));
    PCOW_TRY(pcow_mapping_conform(listed, *edit, redaction, error));
    (*edit)->compresses_afresh = true;
    (*edit)->must_rewrite |= listed->table && !redaction;
    return listed->deleted_count
               ? pcow_edit_delete(*edit, listed->deleted_rows, listed->deleted_count, error)
               : PCOW_OK;
}

static pcow_status delete_rows(job *j, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const int64_t *rows = pcow_rows_of(&j->shown, &arena);
    PCOW_TRY_MEMORY(rows, error);
    PCOW_TRY(pcow_edit_delete(j->edit, rows, match_count(j), error));
    const bool is_of_table = j->listed->table || !j->erasure->dataset.path;
    return pcow_edit_free_labels(j->edit, is_of_table ? PCOW_LABELS_DROPPED : PCOW_LABELS_STORED,
                                 error);
}

/* `plan` is NULL unless the table's rules have computed cells. */
static pcow_status redact_rows(job *j, const pcow_file_plan *plan, pcow_error *error) {
    const pcow_update update = {&j->redaction, PCOW_ITEMS(pcow_match, j->shown), match_count(j)};
    pcow_status status = pcow_mapping_add_update(j->edit, update, error);
    if (status == PCOW_OK && plan) {
        const pcow_update computed = {&plan->computed.batch, PCOW_ITEMS(pcow_match, plan->folds),
                                      match_count(j)};
        status = pcow_mapping_add_update(j->edit, computed, error);
    }
    if (status != PCOW_OK && error)
        error->batch_row = -1;
    return status;
}

static pcow_status write_first(job *j, pcow_error *error) {
    const bool redacts = j->kept.size > 0;
    const pcow_schema *schema =
        j->listed->table ? j->listed->table->schema : &j->source->footer.schema;
    const pcow_file_plan *plan = j->erasure->plans ? j->erasure->plans[j->index] : NULL;
    plan = plan && plan->computed.batch.leaves ? plan : NULL;
    const pcow_batch *sets = NULL;
    if (redacts) {
        pcow_arena *arena = &j->erasure->delivery.arenas[j->index];
        PCOW_TRY(pcow_redaction_batch(&j->erasure->options, schema, &j->redaction, error));
        sets = plan ? pcow_computed_over(&plan->computed, &j->redaction, arena) : &j->redaction;
        pcow_name_columns(&j->result->rows, sets, arena);
        PCOW_TRY(pcow_arena_status(arena, error));
    }
    PCOW_TRY(pcow_erasing_edit(j->listed, j->source, sets, &j->edit, error));
    j->edit->must_rewrite |= pcow_has_stale_field(j->source);
    if (!redacts && match_count(j) > 0)
        PCOW_TRY(delete_rows(j, error));
    PCOW_TRY(pcow_lineage_store(j->listed, j->edit, j->result->rows.updated, error));
    if (redacts)
        PCOW_TRY(redact_rows(j, plan, error));
    PCOW_TRY(cure(j, j->edit, error));
    return pcow_delivery_write(&j->erasure->delivery, j->index, j->edit, error);
}

static pcow_status write_again(job *j, pcow_error *error) {
    const pcow_edit_report first = *j->result->edit;
    pcow_edit_free(j->edit);
    j->edit = NULL;
    pcow_edit *edit;
    PCOW_TRY(pcow_edit_new(j->written, &edit, error));
    pcow_status status = cure(j, edit, error);
    if (status == PCOW_OK)
        status = pcow_delivery_write(&j->erasure->delivery, j->index, edit, error);
    pcow_edit_free(edit);
    j->result->edit->rows_updated = first.rows_updated;
    j->result->edit->rows_deleted = first.rows_deleted;
    return status;
}

static pcow_status inspect_written(job *j, pcow_error *error) {
    pcow_file_close(j->written);
    j->written = NULL;
    PCOW_TRY(pcow_file_open(j->result->path, j->result->file->run, &j->written, error));
    if (j->listed->table)
        PCOW_TRY(pcow_mapping_label(j->listed->table->mapping, PCOW_AS_STORED, j->written, error));
    j->at.file = j->written;
    j->outcome->remaining = (pcow_findings){0};
    return pcow_find_residue(j->at, error);
}

static bool is_same_text(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool has_its_like(const pcow_findings *findings, const pcow_trace *trace) {
    for (const pcow_finding *one = findings->first; one; one = one->next)
        if (one->trace.place == trace->place && is_same_text(one->trace.column, trace->column) &&
            is_same_text(one->trace.detail, trace->detail))
            return true;
    return false;
}

/* What only the subjects' own rows explained shows in the new file, which is then written again.
 * Only what is gone in the end counts as cleaned. */
static pcow_status rewrite(job *j, pcow_error *error) {
    PCOW_TRY(write_first(j, error));
    if (!j->result->is_written)
        return PCOW_OK;
    PCOW_TRY(inspect_written(j, error));
    if (!has_curable(j))
        return PCOW_OK;
    PCOW_TRY(write_again(j, error));
    PCOW_TRY(inspect_written(j, error));
    pcow_findings tried = {0};
    for (pcow_findings_take(&tried, &j->outcome->cleaned); tried.first;)
        pcow_findings_take_first(
            has_its_like(j->at.findings, &tried.first->trace) ? NULL : &j->outcome->cleaned,
            &tried);
    return PCOW_OK;
}

/* Also finds the near matches, which is all that a dry run can do here. */
static pcow_status prove_rows(job *j, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) found = {0};
    PCOW_TRY(pcow_find_subjects(j->at, &found, error));
    if (j->erasure->options.dry_run)
        return PCOW_OK;
    /* Redacted rows stay where they were, and may still have their keys. */
    bool holds = true;
    size_t at = 0;
    PCOW_EACH (const pcow_match, match, found)
        holds &= pcow_match_at(&j->kept, &at, match->row) != NULL;
    if (holds && j->kept.size)
        PCOW_TRY(pcow_redaction_confirm(j->at, &j->kept, &holds, error));
    if (holds)
        return PCOW_OK;
    j->erasure->has_missed_rows = true;
    return PCOW_FAIL(error, PCOW_CORRUPT, "the proof failed: a subject's row would remain");
}

static pcow_status take_checksum(void *context, size_t which, pcow_error *error) {
    const job *j = context;
    const pcow_file *file = which == 0 ? j->source : j->written;
    pcow_checksum *checksum = which == 0 ? &j->outcome->before : &j->outcome->after;
    return file ? pcow_checksum_of(&file->source, checksum, error) : PCOW_OK;
}

/* Whether the new file is to take the place of the old, as that of a directory's part is. */
static bool keeps_names(const pcow_erasure *e) {
    return e->dataset.options.versions ||
           (!e->destination.output && !e->destination.stage_directory);
}

/* Adds a finding if the file's bytes would outlast its replacement. */
static void search_links(const job *j) {
    const pcow_dataset *dataset = &j->erasure->dataset;
    struct stat status;
    if (!pcow_is_local(j->at.path) ||
        lstat(dataset->is_one_file ? dataset->real_path : j->at.path, &status) != 0 ||
        (!S_ISLNK(status.st_mode) && status.st_nlink <= 1))
        return;
    pcow_buffer subjects = {0};
    PCOW_EACH (const pcow_match, match, *j->matches)
        pcow_add_subject(&subjects, (int64_t)match->batch_row);
    pcow_add_finding(j->at, PCOW_TRACE_LINK,
                     S_ISLNK(status.st_mode) ? "the target of this symbolic link"
                                             : "another hard link to the old file",
                     &subjects);
}

static bool must_go(const job *j) {
    if (j->index == j->erasure->keeper)
        return false;
    const int64_t rows = j->source->footer.rows;
    if (rows > 0)
        return j->must_change && !j->kept.size &&
               (int64_t)(match_count(j) + j->listed->deleted_count) == rows;
    pcow_findings named = {0};
    pcow_find_in_name(pcow_site_of(j->at.inquiry, &named, j->at.path), j->listed->name);
    return named.first;
}

static pcow_status keep_clean(job *j, pcow_error *error) {
    PCOW_TRY(pcow_find_residue(j->at, error));
    if (j->must_change || has_curable(j) || j->erasure->destination.output)
        PCOW_TRY(rewrite(j, error));
    PCOW_TRY(prove_rows(j, error));
    PCOW_TRY(pcow_find_in_labels(j->at, &j->source->source, error));
    PCOW_TRY(pcow_find_mentions(j->at, j->written ? NULL : j->matches, error));
    if (keeps_names(j->erasure))
        pcow_find_in_name(j->at, j->listed->name);
    return pcow_delivery_seal(&j->erasure->delivery, j->index, j->edit, error);
}

/* Nobody can change a row that the table has deleted, or a column that it has dropped. */
static pcow_status search_hidden(job *j, pcow_error *error) {
    if (j->must_change || !(j->listed->deleted_count || pcow_has_stale_field(j->source)))
        return PCOW_OK;
    PCOW_TRY(pcow_audit_file(j->at, error));
    const uint32_t in_rows = j->listed->deleted_count ? PCOW_PLACE(PCOW_TRACE_NEAR_MATCH) |
                                                            PCOW_PLACE(PCOW_TRACE_OTHER_COLUMN)
                                                      : 0;
    j->must_change = pcow_findings_places(j->at.findings) & (in_rows | PCOW_PLACE(PCOW_TRACE_ROWS));
    j->outcome->remaining = (pcow_findings){0};
    return PCOW_OK;
}

static pcow_status sort_matches(job *j, pcow_error *error) {
    const bool redacts = j->erasure->options.redact_count;
    size_t at = 0;
    PCOW_EACH (const pcow_match, match, *j->matches) {
        if (pcow_is_deleted(j->listed, &at, match->row))
            continue;
        pcow_buffer_append(&j->shown, &(pcow_match){match->row, 0}, sizeof *match);
        if (redacts)
            pcow_buffer_append(&j->kept, &(pcow_match){match->row - (int64_t)at, 0}, sizeof *match);
    }
    pcow_arena *arena = &j->erasure->delivery.arenas[j->index];
    uint8_t *set = NULL;
    pcow_mark_rows(&set, &j->shown, sizeof(pcow_match), j->source->footer.rows, arena);
    *(redacts ? &j->result->rows.updated : &j->result->rows.deleted) = set;
    arena->failed |= j->shown.failed || j->kept.failed;
    return pcow_arena_status(arena, error);
}

static void job_free(job *j) {
    pcow_edit_free(j->edit);
    pcow_file_close(j->written);
    pcow_batch_free(&j->redaction);
    pcow_buffer_free(&j->shown);
    pcow_buffer_free(&j->kept);
}

pcow_status pcow_erase_file(void *erasure, pcow_site at, pcow_buffer *matches, pcow_error *error) {
    pcow_erasure *e = erasure;
    const size_t index = pcow_file_number(at);
    pcow_file_result *result = &e->delivery.results[index];
    pcow_outcome *outcome = &e->outcomes[index];
    at.findings = &outcome->remaining;
    PCOW_AUTO(job)
    j = {e,         index,   at,
         at.listed, at.file, matches,
         result,    outcome, .must_change = matches->size > 0};
    PCOW_TRY(sort_matches(&j, error));
    PCOW_TRY(search_hidden(&j, error));
    result->is_removed = must_go(&j);
    if (!result->is_removed)
        PCOW_TRY(keep_clean(&j, error));
    if (!result->is_removed && !result->edit)
        return PCOW_OK;
    outcome->is_changed = true;
    outcome->fate = pcow_file_result_fate(result);
    if (keeps_names(e))
        search_links(&j);
    return e->options.receipt ? pcow_pool_for(e->call.pool, 2, take_checksum, &j, error) : PCOW_OK;
}

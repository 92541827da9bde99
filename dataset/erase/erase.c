#include "dataset/erase/erase.h"

#include <stdlib.h>

#include "dataset/change/report.h"
#include "dataset/erase/audit.h"
#include "dataset/erase/entries.h"
#include "dataset/erase/mentions.h"
#include "dataset/erase/other_places.h"
#include "dataset/erase/redaction.h"
#include "dataset/erase/residue.h"
#include "dataset/erase/rows.h"
#include "dataset/table/mapping.h"
#include "format/fields.h"
#include "surgery/pandas.h"

typedef struct job {
    pcow_erasure *erasure;
    pcow_inquiry *inquiry;
    size_t index;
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
    pcow_arena arena;
} job;

static size_t match_count(const job *j) {
    return PCOW_ITEM_COUNT(pcow_match, j->shown);
}

static bool has_dropped_column(const pcow_file *file) {
    for (size_t i = 0; i < file->footer.schema.leaf_count; i++)
        if (file->footer.schema.leaves[i].node->is_dropped)
            return true;
    return false;
}

/* In a file that could be read, only a gap is ever unchecked. */
static bool is_curable(const pcow_finding *finding) {
    return finding->place != PCOW_TRACE_SCHEMA && finding->place != PCOW_TRACE_NEAR_MATCH;
}

static bool has_curable(const pcow_findings *findings) {
    for (size_t i = 0; i < pcow_finding_count(findings); i++)
        if (is_curable(pcow_finding_at(findings, i)))
            return true;
    return false;
}

static pcow_status cure_entries(job *j, pcow_edit *edit, pcow_error *error) {
    const pcow_footer *footer = &edit->file->footer;
    pcow_findings known = {0};
    pcow_buffer clean = {0};
    const pcow_entry_search search = {j->inquiry, "", &footer->schema, &known, &clean, &j->arena};
    pcow_status status = pcow_search_entries(
        &search, pcow_thrift_list(&footer->thrift, FILE_KEY_VALUES, PCOW_THRIFT_STRUCT), error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(pcow_clean_entry, clean); i++) {
        const pcow_clean_entry *entry = &PCOW_ITEMS(pcow_clean_entry, clean)[i];
        status = pcow_edit_set_key_value(edit, entry->key, entry->value, error);
    }
    pcow_findings_free(&known);
    pcow_buffer_free(&clean);
    return status;
}

static pcow_status cure(job *j, pcow_edit *edit, const pcow_findings *findings, pcow_error *error) {
    for (size_t i = 0; i < pcow_finding_count(findings); i++) {
        const pcow_finding *finding = pcow_finding_at(findings, i);
        const size_t leaves = edit->file->footer.schema.leaf_count;
        for (size_t leaf = 0; finding->site.column && is_curable(finding) && leaf < leaves; leaf++)
            if (pcow_edit_origin_leaf(edit, leaf) == finding->site.leaf)
                PCOW_TRY(pcow_edit_scrub(edit, finding->site.group, leaf, error));
        edit->must_rewrite |=
            finding->place == PCOW_TRACE_GAP || finding->place == PCOW_TRACE_UNCHECKED;
    }
    return cure_entries(j, edit, error);
}

pcow_status pcow_erasing_edit(const pcow_data_file *listed, const pcow_file *file,
                              const pcow_batch *redaction, pcow_edit **edit, pcow_error *error) {
    PCOW_TRY(pcow_edit_new(file, edit, error));
    PCOW_TRY(pcow_mapping_conform(listed, *edit, redaction, error));
    (*edit)->must_rewrite |= listed->table && !redaction;
    return listed->deleted_count
               ? pcow_edit_delete(*edit, listed->deleted_rows, listed->deleted_count, error)
               : PCOW_OK;
}

static pcow_status delete_rows(job *j, pcow_error *error) {
    int64_t *rows = PCOW_NEW(&j->arena, int64_t, match_count(j));
    if (!rows)
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < match_count(j); i++)
        rows[i] = PCOW_ITEMS(pcow_match, j->shown)[i].row;
    PCOW_TRY(pcow_edit_delete(j->edit, rows, match_count(j), error));
    const bool is_of_table = j->listed->table || !j->inquiry->call->dataset->path;
    return pcow_edit_free_labels(j->edit, is_of_table ? PCOW_LABELS_DROPPED : PCOW_LABELS_STORED,
                                 error);
}

static pcow_status redact_rows(job *j, pcow_error *error) {
    const pcow_update update = {&j->redaction, PCOW_ITEMS(pcow_match, j->shown), match_count(j)};
    const pcow_status status = pcow_mapping_add_update(j->edit, update, error);
    if (status != PCOW_OK && error)
        error->batch_row = -1;
    return status;
}

static pcow_status write_first(job *j, const pcow_findings *residue, pcow_error *error) {
    const bool redacts = j->kept.size > 0;
    const pcow_schema *schema =
        j->listed->table ? j->listed->table->schema : &j->source->footer.schema;
    if (redacts) {
        PCOW_TRY(pcow_redaction_batch(j->erasure->options, schema, &j->redaction, error));
        pcow_name_columns(&j->result->rows, &j->redaction, &j->erasure->delivery->arenas[j->index]);
    }
    PCOW_TRY(
        pcow_erasing_edit(j->listed, j->source, redacts ? &j->redaction : NULL, &j->edit, error));
    j->edit->must_rewrite |= has_dropped_column(j->source);
    if (match_count(j) > 0)
        PCOW_TRY(redacts ? redact_rows(j, error) : delete_rows(j, error));
    PCOW_TRY(cure(j, j->edit, residue, error));
    return pcow_delivery_write(j->erasure->delivery, j->index, j->edit, error);
}

static pcow_status write_again(job *j, const pcow_findings *residue, pcow_error *error) {
    const pcow_edit_report first = *j->result->edit;
    pcow_edit_free(j->edit);
    j->edit = NULL;
    pcow_edit *edit;
    PCOW_TRY(pcow_edit_new(j->written, &edit, error));
    pcow_status status = cure(j, edit, residue, error);
    if (status == PCOW_OK)
        status = pcow_delivery_write(j->erasure->delivery, j->index, edit, error);
    pcow_edit_free(edit);
    j->result->edit->rows_updated = first.rows_updated;
    j->result->edit->rows_deleted = first.rows_deleted;
    return status;
}

static pcow_status inspect_written(job *j, pcow_findings *residue, pcow_error *error) {
    pcow_file_close(j->written);
    j->written = NULL;
    PCOW_TRY(pcow_file_open(j->result->path, j->result->file->run, &j->written, error));
    if (j->listed->table)
        PCOW_TRY(pcow_mapping_label(j->listed->table->mapping, PCOW_AS_STORED, j->written, error));
    return pcow_find_residue(j->inquiry, j->listed->path, j->written, residue, error);
}

static bool is_same_text(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool is_same_kind(const pcow_finding *a, const pcow_finding *b) {
    return a->place == b->place && is_same_text(a->site.column, b->site.column) &&
           is_same_text(a->detail, b->detail);
}

/* Keeps of the cleaned findings those that are gone. */
static void drop_uncured(pcow_outcome *outcome) {
    pcow_findings all = outcome->cleaned;
    outcome->cleaned = (pcow_findings){.list.failed = all.list.failed};
    for (size_t i = 0; i < pcow_finding_count(&all); i++) {
        pcow_finding *one = pcow_finding_at(&all, i);
        bool is_gone = is_curable(one);
        for (size_t n = 0; is_gone && n < pcow_finding_count(&outcome->remaining); n++)
            is_gone = !is_same_kind(one, pcow_finding_at(&outcome->remaining, n));
        if (is_gone)
            pcow_findings_add(&outcome->cleaned, one->place, one->site, one->detail,
                              &one->subjects);
    }
    pcow_findings_free(&all);
}

/* What only the subjects' own rows explained shows in the new file, which is then written again. */
static pcow_status rewrite(job *j, pcow_error *error) {
    pcow_outcome *outcome = j->outcome;
    PCOW_TRY(write_first(j, &outcome->remaining, error));
    pcow_findings_take(&outcome->cleaned, &outcome->remaining);
    if (!j->result->is_written) {
        for (size_t i = 0; i < pcow_finding_count(&outcome->cleaned); i++) {
            pcow_finding *one = pcow_finding_at(&outcome->cleaned, i);
            if (!is_curable(one))
                pcow_findings_add(&outcome->remaining, one->place, one->site, one->detail,
                                  &one->subjects);
        }
        return PCOW_OK;
    }
    PCOW_TRY(inspect_written(j, &outcome->remaining, error));
    if (!has_curable(&outcome->remaining))
        return PCOW_OK;
    PCOW_TRY(write_again(j, &outcome->remaining, error));
    pcow_findings_take(&outcome->cleaned, &outcome->remaining);
    return inspect_written(j, &outcome->remaining, error);
}

/* Redacted rows stay where they were, and may still have their keys. */
static bool are_all_redacted(const job *j, const pcow_buffer *found) {
    const pcow_match *matches = PCOW_ITEMS(const pcow_match, j->kept);
    const size_t count = PCOW_ITEM_COUNT(pcow_match, j->kept);
    for (size_t i = 0, at = 0; i < PCOW_ITEM_COUNT(pcow_match, *found); i++) {
        const int64_t row = PCOW_ITEMS(const pcow_match, *found)[i].row;
        while (at < count && matches[at].row < row)
            at++;
        if (at == count || matches[at].row != row)
            return false;
    }
    return true;
}

/* Also finds the near matches, which is all that a dry run can do here. */
static pcow_status prove_rows(job *j, const pcow_file *file, pcow_error *error) {
    pcow_buffer found = {0};
    pcow_status status =
        pcow_find_subjects(j->inquiry, j->listed, file, &found, &j->outcome->remaining, error);
    bool holds = are_all_redacted(j, &found);
    pcow_buffer_free(&found);
    if (j->erasure->options->dry_run)
        return status;
    if (status == PCOW_OK && holds && j->kept.size)
        status = pcow_redaction_confirm(j->inquiry->call, j->erasure->options, file, &j->kept,
                                        &holds, error);
    if (status != PCOW_OK || holds)
        return status;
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
static bool keeps_names(const job *j) {
    const pcow_destination *destination = &j->erasure->delivery->destination;
    return j->inquiry->call->dataset->options.versions ||
           (!destination->output && !destination->stage_directory);
}

static bool must_go(const job *j) {
    if (j->index == j->erasure->keeper)
        return false;
    const int64_t rows = j->source->footer.rows;
    if (rows > 0)
        return j->must_change && !j->kept.size &&
               (int64_t)(match_count(j) + j->listed->deleted_count) == rows;
    pcow_findings named = {0};
    pcow_search_name(j->inquiry, j->listed->name, j->listed->path, &named);
    const bool is_named = pcow_finding_count(&named) > 0;
    pcow_findings_free(&named);
    return is_named;
}

static pcow_status keep_clean(job *j, pcow_error *error) {
    const pcow_destination *destination = &j->erasure->delivery->destination;
    pcow_outcome *outcome = j->outcome;
    PCOW_TRY(pcow_find_residue(j->inquiry, j->listed->path, j->source, &outcome->remaining, error));
    if (j->must_change || has_curable(&outcome->remaining) || destination->output)
        PCOW_TRY(rewrite(j, error));
    drop_uncured(outcome);
    const pcow_file *result = j->written ? j->written : j->source;
    const pcow_foresight gone = {j->erasure->options, j->matches};
    PCOW_TRY(prove_rows(j, result, error));
    PCOW_TRY(pcow_search_labels(j->inquiry, j->listed->path, &j->source->source,
                                &outcome->remaining, error));
    PCOW_TRY(pcow_find_mentions(j->inquiry, j->listed, result, j->written ? NULL : &gone,
                                &outcome->remaining, error));
    if (keeps_names(j))
        pcow_search_name(j->inquiry, j->listed->name, j->listed->path, &outcome->remaining);
    return pcow_delivery_seal(j->erasure->delivery, j->index, j->edit, error);
}

/* Nobody can change a row that the table has deleted, or a column that it has dropped. */
static pcow_status search_hidden(job *j, pcow_error *error) {
    if (j->must_change || !(j->listed->deleted_count || has_dropped_column(j->source)))
        return PCOW_OK;
    pcow_findings found = {0};
    const pcow_status status = pcow_audit_file(j->inquiry, j->listed, j->source, &found, error);
    const uint32_t in_rows = j->listed->deleted_count ? PCOW_PLACE(PCOW_TRACE_NEAR_MATCH) |
                                                            PCOW_PLACE(PCOW_TRACE_OTHER_COLUMN)
                                                      : 0;
    j->must_change = pcow_findings_places(&found) & (in_rows | PCOW_PLACE(PCOW_TRACE_ROWS));
    const pcow_status noted = status == PCOW_OK ? pcow_buffer_status(&found.list, error) : status;
    pcow_findings_free(&found);
    return noted;
}

static pcow_status sort_matches(job *j, pcow_error *error) {
    const bool redacts = j->erasure->options->redact_count;
    for (size_t i = 0, at = 0; i < PCOW_ITEM_COUNT(pcow_match, *j->matches); i++) {
        const int64_t row = PCOW_ITEMS(const pcow_match, *j->matches)[i].row;
        if (pcow_is_deleted(j->listed, &at, row))
            continue;
        pcow_buffer_append(&j->shown, &(pcow_match){row, 0}, sizeof(pcow_match));
        if (redacts)
            pcow_buffer_append(&j->kept, &(pcow_match){row - (int64_t)at, 0}, sizeof(pcow_match));
    }
    j->must_change = j->matches->size > 0;
    pcow_arena *arena = &j->erasure->delivery->arenas[j->index];
    uint8_t *set = NULL;
    pcow_mark_rows(&set, &j->shown, sizeof(pcow_match), j->source->footer.rows, arena);
    *(redacts ? &j->result->rows.updated : &j->result->rows.deleted) = set;
    arena->failed |= j->shown.failed || j->kept.failed;
    return pcow_arena_status(arena, error);
}

static pcow_status run(job *j, pcow_error *error) {
    j->result->file = j->listed;
    PCOW_TRY(sort_matches(j, error));
    PCOW_TRY(search_hidden(j, error));
    j->result->is_removed = must_go(j);
    if (!j->result->is_removed)
        PCOW_TRY(keep_clean(j, error));
    if (!j->result->is_removed && !j->result->edit)
        return PCOW_OK;
    j->outcome->is_changed = true;
    j->outcome->fate = pcow_file_result_fate(j->result);
    if (keeps_names(j))
        pcow_search_links(j->inquiry->call->dataset, j->listed, j->matches, &j->outcome->remaining);
    return j->erasure->options->receipt
               ? pcow_pool_for(j->inquiry->call->pool, 2, take_checksum, j, error)
               : PCOW_OK;
}

pcow_status pcow_erase_file(void *context, size_t index, const pcow_file *file, pcow_error *error) {
    pcow_erasure *erasure = context;
    job j = {.erasure = erasure,
             .inquiry = erasure->inquiry,
             .index = index,
             .listed = &erasure->inquiry->call->listing.files[index],
             .source = file,
             .matches = &erasure->matches[index],
             .result = &erasure->delivery->results[index],
             .outcome = &erasure->outcomes[index]};
    const pcow_status status = run(&j, error);
    pcow_edit_free(j.edit);
    pcow_file_close(j.written);
    pcow_batch_free(&j.redaction);
    pcow_buffer_free(&j.shown);
    pcow_buffer_free(&j.kept);
    pcow_arena_free(&j.arena);
    return status;
}

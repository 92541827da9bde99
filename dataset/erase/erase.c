#include "dataset/erase/erase.h"

#include <stdlib.h>

#include "dataset/erase/entries.h"
#include "dataset/erase/labels.h"
#include "dataset/erase/mentions.h"
#include "dataset/erase/other_places.h"
#include "dataset/erase/redaction.h"
#include "dataset/erase/residue.h"
#include "dataset/erase/rows.h"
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
    pcow_batch redaction; /* zeroed unless rows are redacted */
    pcow_edit *edit;      /* from the source to the new file; NULL once that is written again */
    pcow_file *written;
    pcow_arena arena;
} job;

static size_t match_count(const job *j) {
    return PCOW_ITEM_COUNT(pcow_match, *j->matches);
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
        if (finding->site.column && is_curable(finding))
            PCOW_TRY(pcow_edit_scrub(edit, finding->site.group, finding->site.leaf, error));
        edit->must_rewrite |=
            finding->place == PCOW_TRACE_GAP || finding->place == PCOW_TRACE_UNCHECKED;
    }
    return cure_entries(j, edit, error);
}

static pcow_status delete_rows(job *j, pcow_error *error) {
    int64_t *rows = PCOW_NEW(&j->arena, int64_t, match_count(j));
    if (!rows)
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < match_count(j); i++)
        rows[i] = PCOW_ITEMS(pcow_match, *j->matches)[i].row;
    PCOW_TRY(pcow_edit_delete(j->edit, rows, match_count(j), error));
    const bool is_of_table = !j->inquiry->call->dataset->path;
    return pcow_edit_free_labels(j->edit, is_of_table ? PCOW_LABELS_DROPPED : PCOW_LABELS_STORED,
                                 error);
}

static pcow_status redact_rows(job *j, pcow_error *error) {
    pcow_match *rows = PCOW_NEW(&j->arena, pcow_match, match_count(j));
    if (!rows)
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < match_count(j); i++)
        rows[i].row = PCOW_ITEMS(pcow_match, *j->matches)[i].row;
    PCOW_TRY(
        pcow_redaction_batch(j->erasure->options, &j->source->footer.schema, &j->redaction, error));
    const pcow_status status =
        pcow_edit_add_update(j->edit, (pcow_update){&j->redaction, rows, match_count(j)}, error);
    if (status != PCOW_OK && error)
        error->batch_row = -1;
    return status;
}

static pcow_status write_first(job *j, const pcow_findings *residue, pcow_error *error) {
    PCOW_TRY(pcow_edit_new(j->source, &j->edit, error));
    if (match_count(j) > 0)
        PCOW_TRY(j->erasure->options->redact_count ? redact_rows(j, error) : delete_rows(j, error));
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
    const pcow_match *matches = PCOW_ITEMS(const pcow_match, *j->matches);
    const size_t count = j->redaction.leaves ? match_count(j) : 0;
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
    if (status == PCOW_OK && holds && j->redaction.leaves)
        status = pcow_redaction_confirm(j->inquiry->call, &j->redaction, file, j->matches, &holds,
                                        error);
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

static bool must_go(const job *j) {
    if (j->index == j->erasure->keeper)
        return false;
    const int64_t rows = j->source->footer.rows;
    if (rows > 0)
        return !j->erasure->options->redact_count && (int64_t)match_count(j) == rows;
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
    if (match_count(j) > 0 || has_curable(&outcome->remaining) || destination->output)
        PCOW_TRY(rewrite(j, error));
    drop_uncured(outcome);
    const pcow_file *result = j->written ? j->written : j->source;
    const pcow_foresight gone = {j->erasure->options, j->matches};
    PCOW_TRY(prove_rows(j, result, error));
    PCOW_TRY(pcow_search_labels(j->inquiry, j->listed->path, &j->source->source,
                                &outcome->remaining, error));
    PCOW_TRY(pcow_find_mentions(j->inquiry, j->listed->path, result, j->written ? NULL : &gone,
                                &outcome->remaining, error));
    if (!destination->output && !destination->stage_directory)
        pcow_search_name(j->inquiry, j->listed->name, j->listed->path, &outcome->remaining);
    return pcow_delivery_seal(j->erasure->delivery, j->index, j->edit, error);
}

static pcow_status run(job *j, pcow_error *error) {
    const pcow_destination *destination = &j->erasure->delivery->destination;
    j->result->file = j->listed;
    j->result->is_removed = must_go(j);
    if (!j->result->is_removed)
        PCOW_TRY(keep_clean(j, error));
    if (!j->result->is_removed && !j->result->edit)
        return PCOW_OK;
    if (!destination->output && !destination->stage_directory)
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
    pcow_arena_free(&j.arena);
    return status;
}

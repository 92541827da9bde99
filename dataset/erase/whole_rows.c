/* Plans an erasure as a change, for a table whose rules or feed need its rows whole. */
#include "dataset/change/rules.h"
#include "dataset/erase/erasure.h"
#include "dataset/erase/redaction.h"

/* A redaction is one event, which every row takes. */
static pcow_status draft_rows(pcow_file_plan *plan, const pcow_buffer *matches, pcow_error *error) {
    size_t at = 0;
    PCOW_EACH (const pcow_match, match, *matches) {
        if (pcow_is_deleted(plan->file, &at, match->row))
            continue;
        const pcow_match fold = {match->row, PCOW_ITEM_COUNT(pcow_draft, plan->fold_drafts)};
        pcow_buffer_append(&plan->folds, &fold, sizeof fold);
        pcow_buffer_append(&plan->fold_drafts, &(pcow_draft){.history = {0, 1}},
                           sizeof(pcow_draft));
    }
    PCOW_TRY(pcow_buffer_status(&plan->folds, error));
    return pcow_buffer_status(&plan->fold_drafts, error);
}

static pcow_status refuse_moves(const pcow_file_plan *plan, pcow_error *error) {
    for (size_t field = 0; field < plan->computed.field_count; field++) {
        const pcow_values *texts = &plan->computed.partitions[field];
        const char *own = plan->file->partition[field];
        for (size_t row = 0; own && row < texts->count; row++)
            if (!pcow_bytes_equal(pcow_values_get(texts, row), pcow_bytes_of_text(own)))
                return PCOW_FAIL_IN_COLUMN(error, plan->file->table->fields[field].source->path,
                                           PCOW_UNSUPPORTED,
                                           "it decides partitions, and the redaction would change "
                                           "it: delete the rows, or update them first");
    }
    return PCOW_OK;
}

static pcow_status apply_rules(pcow_erasure *e, pcow_file_plan *plan, pcow_error *error) {
    const pcow_ruled_rows rows = {&(pcow_events){0},
                                  &e->redaction.keyless,
                                  plan->file,
                                  &plan->folds,
                                  PCOW_ITEMS(pcow_draft, plan->fold_drafts),
                                  PCOW_ITEM_COUNT(pcow_draft, plan->fold_drafts)};
    const pcow_status status = pcow_rules_apply(&e->call, rows, &plan->computed, error);
    /* The event is none of the caller's batch. */
    if (status != PCOW_OK && error)
        error->batch_row = -1;
    return status == PCOW_OK ? refuse_moves(plan, error) : status;
}

pcow_status pcow_plan_whole_rows(pcow_erasure *e, pcow_error *error) {
    const pcow_listing *listing = &e->call.listing;
    if (!listing->change_column && !listing->ruled_count)
        return PCOW_OK;
    pcow_file_plan *plans = PCOW_NEW(&e->call.arena, pcow_file_plan, listing->file_count);
    pcow_file_plan **each = PCOW_NEW(&e->call.arena, pcow_file_plan *, listing->file_count);
    PCOW_TRY(pcow_arena_status(&e->call.arena, error));
    for (size_t i = 0; i < listing->file_count; i++) {
        plans[i] = (pcow_file_plan){.file = &listing->files[i], .cast = &e->redaction};
        each[i] = &plans[i];
    }
    e->plans = each;
    if (!e->options.redact_count)
        return PCOW_OK;
    PCOW_TRY(pcow_redaction_batch(&e->options, listing->schema, &e->redaction.keyless, error));
    for (size_t i = 0; i < listing->file_count; i++) {
        PCOW_TRY(draft_rows(&plans[i], &e->located.matches[i], error));
        if (listing->ruled_count)
            PCOW_TRY(apply_rules(e, &plans[i], error));
    }
    return PCOW_OK;
}

void pcow_whole_rows_free(pcow_erasure *e) {
    for (size_t i = 0; e->plans && i < e->call.listing.file_count; i++)
        pcow_file_plan_free(e->plans[i]);
    pcow_batch_free(&e->redaction.keyless);
}

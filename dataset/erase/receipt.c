#include "dataset/erase/receipt.h"

#include <stddef.h>
#include <time.h>

#include "arrow/json.h"
#include "dataset/change/report.h"
#include "dataset/erase/mask.h"
#include "io/listing.h"

enum { RECEIPT_VERSION = 1 };

static void add_path(pcow_json *object, const char *key, const pcow_conclusion *c,
                     const char *path) {
    pcow_json_add_text(object, key,
                       path && object ? pcow_mask_path(c->inquiry, path, object->arena) : NULL);
}

static void add_names(pcow_json *object, const char *key, const char *const *names, size_t count) {
    pcow_json *list = pcow_json_add(object, key, PCOW_JSON_ARRAY);
    for (size_t i = 0; i < count; i++)
        pcow_json_add_text(list, NULL, names[i]);
}

static void add_if_known(pcow_json *object, const char *key, bool is_known, int64_t number) {
    if (is_known)
        pcow_json_add_integer(object, key, number);
    else
        pcow_json_add(object, key, PCOW_JSON_NULL);
}

static void add_lines(pcow_json *object, const char *key, const pcow_forget_options *options,
                      const int64_t *batch_rows, size_t count) {
    pcow_json *list = pcow_json_add(object, key, PCOW_JSON_ARRAY);
    for (size_t i = 0; i < count; i++) {
        const size_t row = (size_t)batch_rows[i];
        const bool is_given = options->lines && row < options->line_count;
        pcow_json_add_integer(list, NULL, (int64_t)(is_given ? options->lines[row] : row + 1));
    }
}

static void add_traces(pcow_json *all, const char *key, const pcow_conclusion *c,
                       const pcow_trace *const *traces, size_t count) {
    pcow_json *list = pcow_json_add(all, key, PCOW_JSON_ARRAY);
    for (size_t i = 0; i < count; i++) {
        const pcow_trace *trace = traces[i];
        pcow_json *item = pcow_json_add(list, NULL, PCOW_JSON_OBJECT);
        pcow_json_add_text(item, "place", pcow_trace_place_name(trace->place));
        pcow_json_add_text(item, "path", trace->path);
        add_if_known(item, "row_group", trace->row_group >= 0, trace->row_group);
        pcow_json_add_text(item, "column", trace->column);
        pcow_json_add_text(item, "detail", trace->detail);
        add_lines(item, "lines", c->options, trace->subjects, trace->subject_count);
    }
}

static void add_checksum(pcow_json *file, const char *key, const pcow_checksum *checksum) {
    pcow_json *item =
        pcow_json_add(file, key, *checksum->sha256 ? PCOW_JSON_OBJECT : PCOW_JSON_NULL);
    pcow_json_add_integer(item, "size", (int64_t)checksum->size);
    pcow_json_add_text(item, "sha256", checksum->sha256);
}

static void add_files(pcow_json *all, const pcow_conclusion *c) {
    const pcow_erasure *erasure = c->erasure;
    pcow_json *list = pcow_json_add(all, "files", PCOW_JSON_ARRAY);
    for (size_t i = 0; erasure && i < erasure->delivery->result_count; i++) {
        const pcow_file_result *result = &erasure->delivery->results[i];
        const pcow_outcome *outcome = &erasure->outcomes[i];
        if (!outcome->is_changed)
            continue;
        const bool has_own_name = c->destination.stage_directory || result->file->table;
        pcow_json *item = pcow_json_add(list, NULL, PCOW_JSON_OBJECT);
        add_path(item, "path", c, result->file->path);
        pcow_json_add_text(item, "fate", pcow_file_fate_name(outcome->fate));
        add_path(item, "written_to", c,
                 has_own_name && !result->is_removed ? result->path : c->destination.output);
        pcow_json_add_integer(item, "rows_erased",
                              (int64_t)PCOW_ITEM_COUNT(pcow_match, erasure->matches[i]));
        add_checksum(item, "before", &outcome->before);
        add_checksum(item, "after", &outcome->after);
    }
}

static bool is_checked(pcow_trace_place place, const pcow_dataset *dataset, bool is_committed) {
    const bool has_history =
        dataset->path && pcow_keeps_history(dataset->run.storage, dataset->path);
    switch (place) {
    case PCOW_TRACE_PATH:
    case PCOW_TRACE_LINK:
        return is_committed;
    case PCOW_TRACE_OTHER_FILE:
        return !dataset->is_one_file && !pcow_is_selection(dataset);
    case PCOW_TRACE_OLD_VERSION:
        return is_committed && has_history;
    case PCOW_TRACE_UPLOAD:
        return is_committed && has_history && !pcow_is_selection(dataset);
    default:
        return place > PCOW_TRACE_LABEL ? is_committed && dataset->format.history
                                        : place != PCOW_TRACE_UNCHECKED;
    }
}

static void add_checks(pcow_json *all, const pcow_conclusion *c, bool is_committed) {
    const pcow_inquiry *inquiry = c->inquiry;
    pcow_json *checks = pcow_json_add(all, "checked", PCOW_JSON_OBJECT);
    pcow_json_add_integer(checks, "files", c->made->audit.files_checked);
    pcow_json_add_integer(checks, "pages", c->made->audit.pages_checked);
    pcow_json *columns = pcow_json_add(checks, "columns", PCOW_JSON_ARRAY);
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++)
        if (pcow_sought_at(inquiry, i)->left > 0)
            pcow_json_add_text(columns, NULL, pcow_sought_at(inquiry, i)->column);
    pcow_json *places = pcow_json_add(checks, "places", PCOW_JSON_ARRAY);
    for (pcow_trace_place place = PCOW_TRACE_ROWS; place < PCOW_TRACE_INDEX; place++)
        if (is_checked(place, inquiry->call->dataset, is_committed))
            pcow_json_add_text(places, NULL, pcow_trace_place_name(place));
    pcow_json_add_boolean(checks, "indexes_cleaned", c->has_indexes);
}

#define COUNT(name) \
    { #name, offsetof(pcow_change_report, name) }
static const struct {
    const char *name;
    size_t offset;
} TABLE_COUNTS[] = {COUNT(rows_updated),    COUNT(rows_inserted),  COUNT(rows_moved),
                    COUNT(rows_skipped),    COUNT(keys_unmatched), COUNT(files_rewritten),
                    COUNT(files_added),     COUNT(files_removed),  COUNT(pages_copied),
                    COUNT(pages_rewritten), COUNT(files_scanned),  COUNT(files_indexed),
                    COUNT(races_lost),      COUNT(files_redone)};

static void add_table(pcow_json *all, const pcow_conclusion *c, const pcow_change_report *counts) {
    const char *name = c->options->table_name;
    add_path(all, "table", c, name ? name : c->inquiry->call->dataset->path);
    add_if_known(all, "snapshot", counts->has_snapshot, counts->snapshot);
    pcow_json_add_text(all, "operation_id", c->operation_id);
    pcow_json_add_boolean(all, "purged", c->options->purge);
    pcow_json *list = pcow_json_add(all, "snapshots_given_up", PCOW_JSON_ARRAY);
    for (size_t i = 0; i < c->sweep.snapshot_count; i++)
        pcow_json_add_integer(list, NULL, c->sweep.snapshots[i]);
    pcow_json_add_integer(all, "files_purged", c->sweep.files_purged);
    for (size_t i = 0; i < PCOW_COUNT_OF(TABLE_COUNTS); i++)
        pcow_json_add_integer(
            all, TABLE_COUNTS[i].name,
            (int64_t)pcow_load_u64((const uint8_t *)counts + TABLE_COUNTS[i].offset));
}

/* Adds a part's counts and lists to those of the whole. Names are listed once. */
static void merge(pcow_json *whole, const pcow_json *part, const char *const *keys) {
    for (; *keys; keys++) {
        pcow_json *own = pcow_json_get(whole, *keys), *more = pcow_json_get(part, *keys);
        if (pcow_json_is(own, PCOW_JSON_NUMBER))
            pcow_json_add_integer(whole, *keys,
                                  (int64_t)((uint64_t)pcow_json_integer(own, 0) +
                                            (uint64_t)pcow_json_integer(more, 0)));
        for (size_t i = 0; i < pcow_json_count(more); i++) {
            pcow_json *item = pcow_json_at(more, i);
            /* The parts had the subjects in an order of their own. */
            pcow_json_clear(pcow_json_get(item, "lines"));
            if (!whole->arena->failed && pcow_json_get(item, "written_to") &&
                !pcow_json_get(whole, "table"))
                pcow_json_add(item, "written_to", PCOW_JSON_NULL);
            if (!pcow_json_text(item) || !pcow_json_lists(own, pcow_json_text(item)))
                pcow_json_add_copy(own, NULL, item);
        }
    }
}

static pcow_status add_parts(pcow_json *all, pcow_texts receipts, pcow_error *error) {
    static const char *const KEYS[] = {"rows_deleted",    "rows_redacted",   "files",
                                       "cleaned",         "remaining",       "rows_updated",
                                       "pages_copied",    "pages_rewritten", "files_scanned",
                                       "files_rewritten", "files_removed",   NULL};
    for (size_t i = 0; all && i < receipts.count; i++) {
        const pcow_json *part = pcow_json_read(all->arena, pcow_bytes_of_text(receipts.items[i]));
        PCOW_TRY(pcow_arena_status(all->arena, error));
        if (!pcow_json_get(part, "remaining"))
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "part %zu gave no receipt", i);
        merge(all, part, KEYS);
        merge(pcow_json_get(all, "checked"), pcow_json_get(part, "checked"),
              (const char *const[]){"files", "pages", "columns", NULL});
    }
    pcow_json_add_boolean(all, "complete", pcow_json_count(pcow_json_get(all, "remaining")) == 0);
    return PCOW_OK;
}

static void add_all(pcow_json *all, const pcow_conclusion *c, const pcow_change_report *counts) {
    const pcow_forget_options *options = c->options;
    const pcow_forget_report *report = &c->made->shown;
    const pcow_dataset *dataset = c->inquiry->call->dataset;
    const bool is_committed =
        pcow_destination_is_dataset(&c->destination) && !dataset->format.is_part;
    char now[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){time(NULL)}, &parts))
        (void)strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", &parts);
    pcow_json_add_text(all, "format",
                       dataset->options.table ? PCOW_TABLE_RECEIPT_FORMAT : PCOW_RECEIPT_FORMAT);
    pcow_json_add_integer(all, "version", RECEIPT_VERSION);
    pcow_json_add_text(all, "library", pcow_version());
    pcow_json_add_text(all, "time", now);
    add_path(all, "dataset", c, dataset->path);
    add_names(all, "key", options->key, options->key_count);
    add_names(all, "redacted", options->redact, options->redact_count);
    pcow_json_add_boolean(all, "committed", is_committed);
    pcow_json_add_boolean(all, "complete", report->audit->trace_count == 0);
    pcow_json_add_integer(all, "subjects", report->audit->subjects);
    pcow_json_add_integer(all, "subjects_unmatched", counts->keys_unmatched);
    add_lines(all, "unmatched_lines", options, counts->unmatched_rows, counts->unmatched_row_count);
    pcow_json_add_integer(all, "rows_deleted", counts->rows_deleted);
    pcow_json_add_integer(all, "rows_redacted", counts->rows_updated);
    add_files(all, c);
    add_checks(all, c, is_committed);
    add_traces(all, "cleaned", c, report->cleaned, report->cleaned_count);
    add_traces(all, "remaining", c, report->audit->traces, report->audit->trace_count);
    if (dataset->options.table)
        add_table(all, c, counts);
}

pcow_status pcow_receipt_write(const pcow_conclusion *c, const pcow_change_report *counts,
                               pcow_error *error) {
    pcow_arena arena = {0};
    pcow_json *all = pcow_json_new(&arena, PCOW_JSON_OBJECT);
    add_all(all, c, counts);
    const pcow_status status =
        c->sweep.parts ? add_parts(all, c->sweep.parts->receipts, error) : PCOW_OK;
    const pcow_bytes text = pcow_json_print(all, 2);
    if (!arena.failed)
        c->made->shown.receipt =
            pcow_arena_printf(&c->made->arena, "%s\n", (const char *)text.data);
    c->made->arena.failed |= arena.failed;
    pcow_arena_free(&arena);
    return status == PCOW_OK ? pcow_arena_status(&c->made->arena, error) : status;
}

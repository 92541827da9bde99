#include "dataset/erase/receipt.h"

#include <time.h>

#include "arrow/json.h"
#include "dataset/change/report.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/receipt_file.h"
#include "io/s3/address.h"

enum { RECEIPT_VERSION = 1 };

static void add_path(pcow_json *object, const char *key, const pcow_erasure *erasure,
                     const char *path) {
    if (object && path)
        path = pcow_mask_path(erasure->inquiry, path, object->arena);
    pcow_json_add_text(object, key, path);
}

static void add_names(pcow_json *object, const char *key, const char *const *names, size_t count) {
    pcow_json *list = pcow_json_add(object, key, PCOW_JSON_ARRAY);
    for (size_t i = 0; i < count; i++)
        pcow_json_add_text(list, NULL, names[i]);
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

static void add_traces(pcow_json *object, const char *key, const pcow_forget_options *options,
                       const pcow_trace *const *traces, size_t count) {
    pcow_json *list = pcow_json_add(object, key, PCOW_JSON_ARRAY);
    for (size_t i = 0; i < count; i++) {
        const pcow_trace *trace = traces[i];
        pcow_json *item = pcow_json_add(list, NULL, PCOW_JSON_OBJECT);
        pcow_json_add_text(item, "place", pcow_trace_place_name(trace->place));
        pcow_json_add_text(item, "path", trace->path);
        pcow_json_add(item, "row_group", PCOW_JSON_NULL);
        if (trace->row_group >= 0)
            pcow_json_add_integer(item, "row_group", trace->row_group);
        pcow_json_add_text(item, "column", trace->column);
        pcow_json_add_text(item, "detail", trace->detail);
        add_lines(item, "lines", options, trace->subjects, trace->subject_count);
    }
}

static void add_checksum(pcow_json *object, const char *key, const pcow_checksum *checksum) {
    pcow_json *item =
        pcow_json_add(object, key, checksum->sha256[0] ? PCOW_JSON_OBJECT : PCOW_JSON_NULL);
    pcow_json_add_integer(item, "size", (int64_t)checksum->size);
    pcow_json_add_text(item, "sha256", checksum->sha256);
}

static void add_files(pcow_json *object, const pcow_erasure *erasure) {
    pcow_json *list = pcow_json_add(object, "files", PCOW_JSON_ARRAY);
    for (size_t i = 0; i < erasure->delivery->result_count; i++) {
        const pcow_file_result *result = &erasure->delivery->results[i];
        if (!result->edit && !result->is_removed)
            continue;
        const pcow_destination *destination = &erasure->delivery->destination;
        pcow_json *item = pcow_json_add(list, NULL, PCOW_JSON_OBJECT);
        add_path(item, "path", erasure, result->file->path);
        pcow_json_add_text(item, "fate", pcow_file_fate_name(pcow_file_result_fate(result)));
        add_path(item, "written_to", erasure,
                 destination->stage_directory ? result->path : destination->output);
        pcow_json_add_integer(item, "rows_erased",
                              (int64_t)PCOW_ITEM_COUNT(pcow_match, erasure->matches[i]));
        add_checksum(item, "before", &erasure->outcomes[i].before);
        add_checksum(item, "after", &erasure->outcomes[i].after);
    }
}

static bool is_checked(pcow_trace_place place, const pcow_dataset *dataset, bool is_committed) {
    switch (place) {
    case PCOW_TRACE_PATH:
    case PCOW_TRACE_LINK:
        return is_committed;
    case PCOW_TRACE_OTHER_FILE:
        return !dataset->is_one_file && !dataset->options.files;
    case PCOW_TRACE_OLD_VERSION:
        return is_committed && pcow_is_s3(dataset->path);
    case PCOW_TRACE_UPLOAD:
        return is_committed && pcow_is_s3(dataset->path) && !dataset->options.files;
    default:
        return place != PCOW_TRACE_UNCHECKED;
    }
}

static void add_checks(pcow_json *object, const pcow_erasure *erasure,
                       const pcow_audit_report *audit) {
    const pcow_inquiry *inquiry = erasure->inquiry;
    const pcow_dataset *dataset = inquiry->call->dataset;
    const bool is_committed = pcow_destination_is_dataset(&erasure->delivery->destination);
    pcow_json *checks = pcow_json_add(object, "checked", PCOW_JSON_OBJECT);
    pcow_json_add_integer(checks, "files", audit->files_checked);
    pcow_json_add_integer(checks, "pages", audit->pages_checked);
    pcow_json *columns = pcow_json_add(checks, "columns", PCOW_JSON_ARRAY);
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++)
        if (pcow_sought_at(inquiry, i)->left > 0)
            pcow_json_add_text(columns, NULL, pcow_sought_at(inquiry, i)->column);
    pcow_json *places = pcow_json_add(checks, "places", PCOW_JSON_ARRAY);
    for (pcow_trace_place place = PCOW_TRACE_ROWS; place <= PCOW_TRACE_LABEL; place++)
        if (is_checked(place, dataset, is_committed))
            pcow_json_add_text(places, NULL, pcow_trace_place_name(place));
    pcow_json_add_boolean(checks, "indexes_cleaned", erasure->delivery->indexes != NULL);
}

static void add_time(pcow_json *object) {
    char text[32] = "";
    struct tm now;
    if (gmtime_r(&(time_t){time(NULL)}, &now))
        (void)strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &now);
    pcow_json_add_text(object, "time", text);
}

static void fill(pcow_json *all, const pcow_erasure *erasure, const pcow_change_report *counts,
                 const pcow_forget_report *report) {
    const pcow_forget_options *options = erasure->options;
    const pcow_audit_report *audit = report->audit;
    pcow_json_add_text(all, "format", PCOW_RECEIPT_FORMAT);
    pcow_json_add_integer(all, "version", RECEIPT_VERSION);
    pcow_json_add_text(all, "library", pcow_version());
    add_time(all);
    add_path(all, "dataset", erasure, erasure->inquiry->call->dataset->path);
    add_names(all, "key", options->key, options->key_count);
    add_names(all, "redacted", options->redact, options->redact_count);
    pcow_json_add_boolean(all, "committed",
                          pcow_destination_is_dataset(&erasure->delivery->destination));
    pcow_json_add_boolean(all, "complete", audit->trace_count == 0);
    pcow_json_add_integer(all, "subjects", audit->subjects);
    pcow_json_add_integer(all, "subjects_unmatched", counts->keys_unmatched);
    add_lines(all, "unmatched_lines", options, counts->unmatched_rows, counts->unmatched_row_count);
    pcow_json_add_integer(all, "rows_deleted", counts->rows_deleted);
    pcow_json_add_integer(all, "rows_redacted", counts->rows_updated);
    add_files(all, erasure);
    add_checks(all, erasure, audit);
    add_traces(all, "cleaned", options, report->cleaned, report->cleaned_count);
    add_traces(all, "remaining", options, audit->traces, audit->trace_count);
}

pcow_status pcow_receipt_write(const pcow_erasure *erasure, const pcow_change_report *counts,
                               const pcow_forget_report *report, pcow_arena *arena,
                               const char **receipt, pcow_error *error) {
    pcow_arena tree = {0};
    pcow_json *all = pcow_json_new(&tree, PCOW_JSON_OBJECT);
    fill(all, erasure, counts, report);
    const pcow_bytes text = pcow_json_print(all, 2);
    arena->failed |= tree.failed;
    *receipt = tree.failed ? NULL : pcow_arena_printf(arena, "%s\n", (const char *)text.data);
    pcow_arena_free(&tree);
    return pcow_arena_status(arena, error);
}

#include "dataset/erase/receipt.h"

#include <jansson.h>
#include <time.h>

#include "arrow/text.h"
#include "dataset/change/report.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/receipt_file.h"
#include "io/s3/address.h"

enum { RECEIPT_VERSION = 1 };

/* Remembers that memory ran out, so that no step needs a check. */
typedef struct writer {
    const pcow_erasure *erasure;
    const pcow_forget_options *options;
    pcow_arena arena;
} writer;

static json_t *set(writer *w, json_t *object, const char *key, json_t *value) {
    const bool failed = json_object_set_new(object, key, value) != 0;
    w->arena.failed |= failed;
    return failed ? NULL : value;
}

static json_t *append(writer *w, json_t *array, json_t *value) {
    const bool failed = json_array_append_new(array, value) != 0;
    w->arena.failed |= failed;
    return failed ? NULL : value;
}

/* A path need not be UTF-8, and JSON must. */
static json_t *text_of(const char *text) {
    if (!text)
        return json_null();
    pcow_buffer valid = {0};
    for (pcow_bytes rest = pcow_bytes_of_text(text); rest.size > 0;) {
        const size_t size = pcow_utf8_character(rest), taken = size ? size : 1;
        pcow_buffer_append(&valid, size ? (const char *)rest.data : "\xEF\xBF\xBD",
                           size ? size : 3);
        rest = pcow_bytes_of(rest.data + taken, rest.size - taken);
    }
    json_t *made =
        valid.failed ? NULL : json_stringn(valid.size ? (const char *)valid.data : "", valid.size);
    pcow_buffer_free(&valid);
    return made;
}

static json_t *path_of(writer *w, const char *path) {
    return text_of(path ? pcow_mask_path(w->erasure->inquiry, path, &w->arena) : NULL);
}

static json_t *names_of(writer *w, const char *const *names, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        append(w, list, text_of(names[i]));
    return list;
}

static json_t *lines_of(writer *w, const int64_t *batch_rows, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const size_t row = (size_t)batch_rows[i];
        const bool is_given = w->options->lines && row < w->options->line_count;
        append(w, list, json_integer((json_int_t)(is_given ? w->options->lines[row] : row + 1)));
    }
    return list;
}

static json_t *traces_of(writer *w, const pcow_trace *const *traces, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const pcow_trace *trace = traces[i];
        json_t *item = append(w, list, json_object());
        set(w, item, "place", text_of(pcow_trace_place_name(trace->place)));
        set(w, item, "path", text_of(trace->path));
        set(w, item, "row_group",
            trace->row_group < 0 ? json_null() : json_integer(trace->row_group));
        set(w, item, "column", text_of(trace->column));
        set(w, item, "detail", text_of(trace->detail));
        set(w, item, "lines", lines_of(w, trace->subjects, trace->subject_count));
    }
    return list;
}

static json_t *checksum_of(const pcow_checksum *checksum) {
    if (!checksum->sha256[0])
        return json_null();
    return json_pack("{s:I,s:s}", "size", (json_int_t)checksum->size, "sha256", checksum->sha256);
}

static json_t *files_of(writer *w) {
    const pcow_erasure *erasure = w->erasure;
    json_t *list = json_array();
    for (size_t i = 0; i < erasure->delivery->result_count; i++) {
        const pcow_file_result *result = &erasure->delivery->results[i];
        if (!result->edit && !result->is_removed)
            continue;
        const pcow_destination *destination = &erasure->delivery->destination;
        json_t *item = append(w, list, json_object());
        set(w, item, "path", path_of(w, result->file->path));
        set(w, item, "fate", text_of(pcow_file_fate_name(pcow_file_result_fate(result))));
        set(w, item, "written_to",
            path_of(w, destination->stage_directory && result->edit ? result->path
                                                                    : destination->output));
        set(w, item, "rows_erased",
            json_integer((json_int_t)PCOW_ITEM_COUNT(pcow_match, erasure->matches[i])));
        set(w, item, "before", checksum_of(&erasure->outcomes[i].before));
        set(w, item, "after", checksum_of(&erasure->outcomes[i].after));
    }
    return list;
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

static json_t *checks_of(writer *w, const pcow_audit_report *audit) {
    const pcow_inquiry *inquiry = w->erasure->inquiry;
    const pcow_dataset *dataset = inquiry->call->dataset;
    const bool is_committed = pcow_destination_is_dataset(&w->erasure->delivery->destination);
    json_t *checks = json_object();
    set(w, checks, "files", json_integer(audit->files_checked));
    set(w, checks, "pages", json_integer(audit->pages_checked));
    json_t *columns = set(w, checks, "columns", json_array());
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++)
        if (pcow_sought_at(inquiry, i)->left > 0)
            append(w, columns, text_of(pcow_sought_at(inquiry, i)->column));
    json_t *places = set(w, checks, "places", json_array());
    for (pcow_trace_place place = PCOW_TRACE_ROWS; place <= PCOW_TRACE_LABEL; place++)
        if (is_checked(place, dataset, is_committed))
            append(w, places, text_of(pcow_trace_place_name(place)));
    set(w, checks, "indexes_cleaned", json_boolean(w->erasure->delivery->indexes != NULL));
    return checks;
}

static json_t *time_now(void) {
    char text[32] = "";
    struct tm now;
    if (gmtime_r(&(time_t){time(NULL)}, &now))
        (void)strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &now);
    return json_string(text);
}

static json_t *receipt_of(writer *w, const pcow_change_report *counts,
                          const pcow_forget_report *report) {
    const pcow_forget_options *options = w->options;
    const pcow_audit_report *audit = report->audit;
    json_t *all = json_object();
    set(w, all, "format", json_string(PCOW_RECEIPT_FORMAT));
    set(w, all, "version", json_integer(RECEIPT_VERSION));
    set(w, all, "library", json_string(pcow_version()));
    set(w, all, "time", time_now());
    set(w, all, "dataset", path_of(w, w->erasure->inquiry->call->dataset->path));
    set(w, all, "key", names_of(w, options->key, options->key_count));
    set(w, all, "redacted", names_of(w, options->redact, options->redact_count));
    set(w, all, "committed",
        json_boolean(pcow_destination_is_dataset(&w->erasure->delivery->destination)));
    set(w, all, "complete", json_boolean(audit->trace_count == 0));
    set(w, all, "subjects", json_integer(audit->subjects));
    set(w, all, "subjects_unmatched", json_integer(counts->keys_unmatched));
    set(w, all, "unmatched_lines",
        lines_of(w, counts->unmatched_rows, counts->unmatched_row_count));
    set(w, all, "rows_deleted", json_integer(counts->rows_deleted));
    set(w, all, "rows_redacted", json_integer(counts->rows_updated));
    set(w, all, "files", files_of(w));
    set(w, all, "checked", checks_of(w, audit));
    set(w, all, "cleaned", traces_of(w, report->cleaned, report->cleaned_count));
    set(w, all, "remaining", traces_of(w, audit->traces, audit->trace_count));
    return all;
}

static int collect(const char *text, size_t size, void *context) {
    pcow_buffer_append(context, text, size);
    return 0;
}

pcow_status pcow_receipt_write(const pcow_erasure *erasure, const pcow_change_report *counts,
                               const pcow_forget_report *report, pcow_arena *arena,
                               const char **receipt, pcow_error *error) {
    writer w = {.erasure = erasure, .options = erasure->options};
    json_t *all = receipt_of(&w, counts, report);
    pcow_buffer text = {0};
    arena->failed |= w.arena.failed || json_dump_callback(all, collect, &text, JSON_INDENT(2)) != 0;
    pcow_buffer_append_u8(&text, '\n');
    arena->failed |= text.failed;
    *receipt = pcow_arena_text(arena, pcow_buffer_bytes(&text));
    pcow_buffer_free(&text);
    json_decref(all);
    pcow_arena_free(&w.arena);
    return pcow_arena_status(arena, error);
}

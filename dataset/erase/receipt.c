/* The JSON for an auditor. docs/erasure.md lists its fields. */
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <stddef.h>
#include <time.h>

#include "arrow/json.h"
#include "dataset/erase/erasure.h"
#include "dataset/erase/mask.h"
#include "io/listing.h"
#include "io/source.h"

enum { RECEIPT_VERSION = 1, BLOCK = 1 << 20 };

pcow_status pcow_checksum_of(const pcow_source *source, pcow_checksum *checksum,
                             pcow_error *error) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    PCOW_AUTO(pcow_buffer) block = {0};
    for (uint64_t at = 0; at < source->size; at += BLOCK) {
        PCOW_TRY(pcow_source_load(source, at, PCOW_MIN(source->size - at, (size_t)BLOCK), &block,
                                  error));
        sha256_update(&hash, block.size, block.data);
    }
    uint8_t digest[SHA256_DIGEST_SIZE];
#if NETTLE_VERSION_MAJOR < 4
    sha256_digest(&hash, sizeof digest, digest);
#else
    sha256_digest(&hash, digest);
#endif
    *checksum = (pcow_checksum){.size = source->size};
    base16_encode_update(checksum->sha256, sizeof digest, digest);
    return PCOW_OK;
}

static void add_path(pcow_json *object, const char *key, const pcow_erasure *e, const char *path) {
    pcow_json_add_text(object, key,
                       object ? pcow_mask_path(&e->inquiry, path, object->arena) : NULL);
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

static void add_traces(pcow_json *all, const char *key, const pcow_erasure *e,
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
        add_lines(item, "lines", &e->options, trace->subjects, trace->subject_count);
    }
}

static void add_checksum(pcow_json *file, const char *key, const pcow_checksum *checksum) {
    pcow_json *item =
        pcow_json_add(file, key, *checksum->sha256 ? PCOW_JSON_OBJECT : PCOW_JSON_NULL);
    pcow_json_add_integer(item, "size", (int64_t)checksum->size);
    pcow_json_add_text(item, "sha256", checksum->sha256);
}

static void add_files(pcow_json *all, const pcow_erasure *e) {
    pcow_json *list = pcow_json_add(all, "files", PCOW_JSON_ARRAY);
    for (size_t i = 0; i < e->delivery.result_count; i++) {
        const pcow_file_result *result = &e->delivery.results[i];
        const pcow_outcome *outcome = &e->outcomes[i];
        if (!outcome->is_changed)
            continue;
        const bool has_own_name = e->destination.stage_directory || result->file->table;
        pcow_json *item = pcow_json_add(list, NULL, PCOW_JSON_OBJECT);
        add_path(item, "path", e, result->file->path);
        pcow_json_add_text(item, "fate", pcow_file_fate_name(outcome->fate));
        add_path(item, "written_to", e,
                 has_own_name && !result->is_removed ? result->path : e->destination.output);
        pcow_json_add_integer(item, "rows_erased",
                              (int64_t)PCOW_ITEM_COUNT(pcow_match, e->located.matches[i]));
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

static void add_checks(pcow_json *all, const pcow_erasure *e, bool is_committed) {
    const pcow_inquiry *inquiry = &e->inquiry;
    pcow_json *checks = pcow_json_add(all, "checked", PCOW_JSON_OBJECT);
    pcow_json_add_integer(checks, "files", e->made->audit.files_checked);
    pcow_json_add_integer(checks, "pages", e->made->audit.pages_checked);
    pcow_json *columns = pcow_json_add(checks, "columns", PCOW_JSON_ARRAY);
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++)
        if (pcow_sought_at(inquiry, i)->left > 0)
            pcow_json_add_text(columns, NULL, pcow_sought_at(inquiry, i)->column);
    pcow_json *places = pcow_json_add(checks, "places", PCOW_JSON_ARRAY);
    for (pcow_trace_place place = PCOW_TRACE_ROWS; place < PCOW_TRACE_INDEX; place++)
        if (is_checked(place, &e->dataset, is_committed))
            pcow_json_add_text(places, NULL, pcow_trace_place_name(place));
    pcow_json_add_boolean(checks, "indexes_cleaned",
                          e->parts ? pcow_has_indexes(&e->dataset) : e->delivery.indexes != NULL);
}

#define COUNT(name) \
    { #name, offsetof(pcow_change_report, name) }
static const struct {
    const char *name;
    size_t offset;
} COUNTS[] = {COUNT(rows_updated),    COUNT(rows_inserted),  COUNT(rows_moved),
              COUNT(rows_skipped),    COUNT(keys_unmatched), COUNT(files_rewritten),
              COUNT(files_added),     COUNT(files_removed),  COUNT(pages_copied),
              COUNT(pages_rewritten), COUNT(files_scanned),  COUNT(files_indexed),
              COUNT(races_lost),      COUNT(files_redone)};

/* A directory has no name as a table, and no snapshots. */
static void add_change(pcow_json *all, const pcow_erasure *e, const pcow_change_report *counts) {
    const char *name = e->options.table_name ? e->options.table_name : e->dataset.path;
    const pcow_forget_report *report = &e->made->shown;
    add_path(all, "table", e, e->dataset.options.table ? name : NULL);
    add_if_known(all, "snapshot", counts->has_snapshot, counts->snapshot);
    pcow_json_add_text(all, "operation_id", e->operation_id);
    pcow_json_add_boolean(all, "purged", e->options.purge);
    pcow_json *list = pcow_json_add(all, "snapshots_given_up", PCOW_JSON_ARRAY);
    for (size_t i = 0; i < report->snapshot_count; i++)
        pcow_json_add_integer(list, NULL, report->snapshots_given_up[i]);
    pcow_json_add_integer(all, "files_purged", report->files_purged);
    for (size_t i = 0; i < PCOW_COUNT_OF(COUNTS); i++)
        pcow_json_add_integer(all, COUNTS[i].name,
                              (int64_t)pcow_load_u64((const uint8_t *)counts + COUNTS[i].offset));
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
            /* A directory's files have moved on from there. */
            if (pcow_json_get(item, "written_to") &&
                pcow_json_is(pcow_json_get(whole, "table"), PCOW_JSON_NULL))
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

static void add_all(pcow_json *all, const pcow_erasure *e, const pcow_change_report *counts) {
    const pcow_forget_options *options = &e->options;
    const pcow_forget_report *report = &e->made->shown;
    const pcow_dataset *dataset = &e->dataset;
    const bool is_committed =
        pcow_destination_is_dataset(&e->destination) && !dataset->format.is_part;
    char now[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){time(NULL)}, &parts))
        (void)strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", &parts);
    pcow_json_add_text(all, "format",
                       dataset->options.table ? PCOW_TABLE_RECEIPT_FORMAT : PCOW_RECEIPT_FORMAT);
    pcow_json_add_integer(all, "version", RECEIPT_VERSION);
    pcow_json_add_text(all, "library", pcow_version());
    pcow_json_add_text(all, "time", now);
    add_path(all, "dataset", e, dataset->path);
    add_names(all, "key", options->key, options->key_count);
    if (e->is_by_condition)
        pcow_json_add_boolean(all, "by_condition", true);
    add_names(all, "redacted", options->redact, options->redact_count);
    pcow_json_add_boolean(all, "committed", is_committed);
    pcow_json_add_boolean(all, "complete", report->audit->trace_count == 0);
    pcow_json_add_integer(all, "subjects", report->audit->subjects);
    pcow_json_add_integer(all, "subjects_unmatched", counts->keys_unmatched);
    add_lines(all, "unmatched_lines", options, counts->unmatched_rows, counts->unmatched_row_count);
    pcow_json_add_integer(all, "rows_deleted", counts->rows_deleted);
    pcow_json_add_integer(all, "rows_redacted", counts->rows_updated);
    add_files(all, e);
    add_checks(all, e, is_committed);
    add_traces(all, "cleaned", e, report->cleaned, report->cleaned_count);
    add_traces(all, "remaining", e, report->audit->traces, report->audit->trace_count);
    add_change(all, e, counts);
}

pcow_status pcow_receipt_write(const pcow_erasure *e, const pcow_change_report *counts,
                               pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_json *all = pcow_json_new(&arena, PCOW_JSON_OBJECT);
    add_all(all, e, counts);
    PCOW_TRY(e->parts ? add_parts(all, e->parts->receipts, error) : PCOW_OK);
    const pcow_bytes text = pcow_json_print(all, 2);
    PCOW_TRY(pcow_arena_status(&arena, error));
    e->made->shown.receipt = pcow_arena_printf(&e->made->arena, "%s\n", (const char *)text.data);
    return pcow_arena_status(&e->made->arena, error);
}

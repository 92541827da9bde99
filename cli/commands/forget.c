/* pcow forget. */
#include "command.h"
#include "report.h"

#include <stdio.h>

static void print_as_json(const session *s, const pcow_forget_report *report) {
    const pcow_audit_report *audit = report->audit;
    json_out *out = s->json;
    put_report(s, report->change, report->masked_paths);
    JSON_FIELD(out, audit, subjects);
    json_array(out, "unmatched_lines");
    for (size_t i = 0; i < report->change->unmatched_row_count; i++)
        json_number(out, NULL, (int64_t)line_of(&s->batch, report->change->unmatched_rows[i]),
                    true);
    yajl_gen_array_close(out);
    json_flag(out, "complete", audit->trace_count == 0);
    put_traces(out, "cleaned", report->cleaned, report->cleaned_count, &s->batch);
    put_traces(out, "remaining", audit->traces, audit->trace_count, &s->batch);
    json_array(out, "snapshots_given_up");
    for (size_t i = 0; i < report->snapshot_count; i++)
        json_number(out, NULL, report->snapshots_given_up[i], true);
    yajl_gen_array_close(out);
    JSON_FIELD(out, report, files_purged);
    json_finish(out);
}

/* A purge cannot be undone, so it is advised only where it may help. */
static void print_advice(const request *asked, const pcow_audit_report *audit) {
    const unsigned near = 1U << PCOW_TRACE_NEAR_MATCH, other = 1U << PCOW_TRACE_OTHER_COLUMN,
                   upload = 1U << PCOW_TRACE_UPLOAD;
    unsigned places = 0;
    for (size_t i = 0; i < audit->trace_count; i++)
        places |= 1U << audit->traces[i]->place;
    if (places & near)
        print("a near match differs in case, spaces or encoding, and is not erased: if it is the "
              "same person, request that spelling too\n");
    if (places & other)
        print("a key stands in another column, which is left alone: update those cells, or forget "
              "by that column with --redact\n");
    if (places & upload)
        print(
            "an unfinished upload cannot be read: let it finish or abort it, and run this again\n");
    if (request_has(asked, OPTION_PURGE))
        return;
    if (places & 1U << PCOW_TRACE_OLD_VERSION)
        print("the bucket keeps old versions: add --purge to remove all of this dataset's, "
              "for good\n");
    else if (asked->table && places & ~(near | other | upload))
        print("the table keeps its history: add --purge to give up what holds the subjects, "
              "for good\n");
}

/* A Delta table gives up all its earlier versions, which may be thousands: a run takes one line. */
static void print_given_up(const char *verb, const pcow_forget_report *report) {
    const int64_t *ids = report->snapshots_given_up;
    for (size_t first = 0, last; first < report->snapshot_count; first = last + 1) {
        last = first;
        while (last + 1 < report->snapshot_count && ids[last] < INT64_MAX &&
               ids[last] + 1 == ids[last + 1])
            last++;
        if (last == first)
            print("%s snapshot %lld\n", verb, (long long)ids[first]);
        else
            print("%s snapshots %lld to %lld\n", verb, (long long)ids[first], (long long)ids[last]);
    }
}

static void print_as_text(const session *s, const pcow_forget_report *report) {
    const pcow_audit_report *audit = report->audit;
    const bool is_plan = request_has(s->asked, OPTION_DRY_RUN);
    if (is_plan)
        traces_print("to clean:", report->cleaned, report->cleaned_count, &s->batch);
    report_print(s, report->change, report->masked_paths);
    if (!is_plan && report->cleaned_count > 0)
        print("cleaned %lld place%s besides the rows\n", COUNTED(report->cleaned_count));
    print_given_up(is_plan ? "a purge would give up" : "gave up", report);
    if (!is_plan && report->files_purged > 0)
        print("purged %lld file%s\n", COUNTED(report->files_purged));
    traces_print(is_plan ? "would remain:" : "remains:", audit->traces, audit->trace_count,
                 &s->batch);
    if (audit->trace_count > 0)
        print("incomplete: %lld trace%s cannot be removed\n", COUNTED(audit->trace_count));
    else if (!is_plan)
        print_absent(audit);
    print_advice(s->asked, audit);
}

static pcow_status run_forget(session *s, pcow_error *error) {
    const request *asked = s->asked;
    TRY(session_open_batch(s, BATCH_SUBJECTS, error));
    const pcow_forget_options options = {sizeof options,
                                         .key = s->where ? STRINGS(asked->key) : s->batch.key.key,
                                         .key_count =
                                             s->where ? asked->key->len : s->batch.key.key_count,
                                         .redact = STRINGS(asked->redact.columns),
                                         .redact_values = STRINGS(asked->redact.values),
                                         .redact_count = asked->redact.columns->len,
                                         .output = asked->output,
                                         .dry_run = request_has(asked, OPTION_DRY_RUN),
                                         .purge = request_has(asked, OPTION_PURGE),
                                         .receipt_path = asked->receipt,
                                         .table_name = asked->name,
                                         .lines = (void *)s->batch.lines.data,
                                         .line_count = line_count(&s->batch)};
    console_catch_signals();
    pcow_forget_report *report = NULL;
    TRY(s->where ? pcow_dataset_forget_where(s->dataset, s->where, &options, &report, error)
                 : pcow_dataset_forget(s->dataset, &s->batch.stream, &options, &report, error));
    const bool is_saved = !asked->receipt || report->receipt_path;
    if (!is_saved)
        (void)fputs(report->receipt, stderr);
    (s->json ? print_as_json : print_as_text)(s, report);
    s->is_incomplete = !is_saved || report->audit->trace_count > 0;
    pcow_forget_report_free(report);
    return PCOW_OK;
}

static pcow_status check_forget(const request *asked, pcow_error *error) {
    TRY(usage_refuse(asked, OPTION_RECEIPT, OPTION_DRY_RUN, error));
    TRY(usage_refuse(asked, OPTION_PURGE, OPTION_OUTPUT, error));
    return usage_check_keys(asked, error);
}

const command forget_command = {
    .name = "forget",
    .summary = "erase people from rows and metadata, and prove it",
    .usage = "PATH --key COL[,COL] --from BATCH [--redact COL[=VALUE],...] [--receipt FILE]\n"
             "PATH (--where COL=VALUE | --where-sql SQL)...",
    .details = "Removes every row that matches, and its key from the dictionaries, bounds, Bloom\n"
               "filters and metadata of all files. The new files are checked before they replace\n"
               "the old. What cannot be removed is listed, and gives status 3.",
    .options = OPTION_KEY | OPTION_FROM | OPTIONS_OF_TEXT | OPTION_WHERE | OPTION_WHERE_SQL |
               OPTION_REDACT | OPTION_PURGE | OPTION_RECEIPT | OPTION_OUTPUT | OPTION_DRY_RUN |
               OPTION_INDEX | OPTIONS_OF_TABLE | OPTION_COMPRESSION_LEVEL | OPTIONS_OF_RUN |
               OPTION_JSON,
    .writes = true,
    .check = check_forget,
    .run = run_forget,
};

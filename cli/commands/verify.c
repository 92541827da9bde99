/* pcow verify. */
#include "command.h"
#include "report.h"
#include "verify/compare.h"

#include <parquet_cow/storage.h>

typedef struct audit {
    session *s;
    int64_t fault_count;
    int64_t files;
    int64_t faulty_files;
    int64_t rows;
    int64_t pages;
} audit;

static void put_fault(json_out *out, const pcow_error *fault) {
    json_object(out, NULL);
    json_text(out, "file", fault->file);
    JSON_FIELD(out, fault, row_group);
    json_text(out, "column", fault->column[0] ? fault->column : NULL);
    JSON_FIELD(out, fault, page);
    json_text(out, "message", fault->message);
    yajl_gen_map_close(out);
}

static pcow_status record_fault(void *context, const pcow_error *fault, pcow_error *error) {
    (void)error;
    audit *totals = context;
    totals->fault_count++;
    note_error(fault);
    if (totals->s->json)
        put_fault(totals->s->json, fault);
    return PCOW_OK;
}

/* Both readers share one source, so that they see the same file if an edit replaces it. */
static pcow_status read_twice(audit *totals, const char *path, pcow_error *error) {
    const pcow_run_options *run = &totals->s->run;
    pcow_source source = PCOW_INIT(pcow_source);
    TRY(pcow_storage_open(run->storage, path, &source, error));
    g_autoptr(pcow_file) file = NULL;
    TRY(pcow_file_open_source(&source, run, &file, error));
    TRY(pcow_file_verify(file, run, record_fault, totals, error));

    g_autoptr(pcow_file_info) info = NULL;
    TRY(pcow_file_describe(file, PCOW_DESCRIBE_PAGES, &info, error));
    compare_with_thrift(&source, info, record_fault, totals);
    totals->rows += info->rows;
    for (size_t group = 0; group < info->row_group_count; group++)
        for (size_t column = 0; column < info->column_count; column++)
            totals->pages += (int64_t)info->row_groups[group]->chunks[column]->page_count;
    return PCOW_OK;
}

/* A file that cannot be checked is one more fault, and the others are still checked. */
static pcow_status audit_file(void *context, const char *path, pcow_error *error) {
    audit *totals = context;
    const int64_t faults_before = totals->fault_count;
    pcow_error failure;
    const pcow_status status = read_twice(totals, path, &failure);
    const bool is_recorded = status == PCOW_CORRUPT && totals->fault_count > faults_before;
    if (status != PCOW_OK && !is_recorded)
        TRY(record_fault(totals, &failure, error));
    totals->files++;
    totals->faulty_files += totals->fault_count > faults_before;
    return PCOW_OK;
}

static pcow_status audit_all(audit *totals, pcow_error *error) {
    const request *asked = totals->s->asked;
    if (!is_url(asked->path) && !asked->table && !g_file_test(asked->path, G_FILE_TEST_IS_DIR))
        return audit_file(totals, asked->path, error);
    TRY(session_open_dataset(totals->s, error));
    return pcow_dataset_list(totals->s->dataset, audit_file, totals, error);
}

static void print_totals(const audit *totals) {
    json_out *out = totals->s->json;
    if (out) {
        yajl_gen_array_close(out);
        json_flag(out, "ok", totals->fault_count == 0);
        json_count(out, "files_checked", totals->files);
        json_count(out, "rows_checked", totals->rows);
        json_count(out, "pages_checked", totals->pages);
        json_finish(out);
    } else if (totals->fault_count == 0) {
        print("ok: %lld file%s, %lld row%s, %lld page%s\n", COUNTED(totals->files),
              COUNTED(totals->rows), COUNTED(totals->pages));
    }
}

static pcow_status verify_absent(session *s, pcow_error *error) {
    TRY(session_open_batch(s, BATCH_SUBJECTS, error));
    pcow_audit_report *report = NULL;
    TRY(pcow_dataset_audit(s->dataset, &s->batch.stream, &s->batch.key, &report, error));
    const size_t count = report->trace_count;
    if (s->json) {
        json_flag(s->json, "ok", count == 0);
        JSON_FIELD(s->json, report, subjects);
        JSON_FIELD(s->json, report, files_checked);
        JSON_FIELD(s->json, report, pages_checked);
        put_traces(s->json, "traces", report->traces, count, &s->batch);
        json_finish(s->json);
    } else if (count == 0) {
        print_absent(report);
    } else {
        traces_print("found:", report->traces, count, &s->batch);
    }
    pcow_audit_report_free(report);
    if (count > 0)
        return FAIL(error, PCOW_CORRUPT, NULL, "not shown to be absent: %lld trace%s",
                    COUNTED(count));
    session_explain_no_match(s);
    return PCOW_OK;
}

static pcow_status run_verify(session *s, pcow_error *error) {
    if (request_has(s->asked, OPTION_ABSENT))
        return verify_absent(s, error);
    if (s->json)
        json_array(s->json, "faults");
    audit totals = {.s = s};
    TRY(audit_all(&totals, error));
    print_totals(&totals);
    if (totals.fault_count == 0)
        return PCOW_OK;
    return FAIL(error, PCOW_CORRUPT, NULL, "%lld fault%s in %lld of %lld file%s",
                COUNTED(totals.fault_count), (long long)totals.faulty_files, COUNTED(totals.files));
}

#define SUBJECTS (OPTION_KEY | OPTION_FROM | OPTIONS_OF_TEXT | OPTION_WHERE)

static pcow_status check_verify(const request *asked, pcow_error *error) {
    if (request_has(asked, OPTION_ABSENT))
        return usage_check_keys(asked, error);
    return request_has(asked, SUBJECTS) ? WRONG(error, "verify takes keys only with --absent")
                                        : PCOW_OK;
}

const command verify_command = {
    .name = "verify",
    .summary = "decode every page, and check all metadata",
    .usage = "PATH\n"
             "PATH --absent (--key COL[,COL] --from BATCH | --where COL=VALUE...)",
    .details =
        "Decodes every page and checks all metadata against what the pages hold. Then reads\n"
        "the metadata again with Apache Thrift, and compares. Any fault gives status 1.\n"
        "With --absent, lists each place where the keys survive. Any gives status 1.",
    .options =
        OPTION_ABSENT | SUBJECTS | OPTION_INDEX | OPTIONS_OF_TABLE | OPTIONS_OF_RUN | OPTION_JSON,
    .check = check_verify,
    .run = run_verify,
};

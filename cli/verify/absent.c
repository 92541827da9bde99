#include "verify/absent.h"

#include "console.h"
#include "fail.h"
#include "session.h"
#include "traces.h"
#include "json/object.h"

static void print_audit(const request *asked, const pcow_audit_report *report, const input *batch) {
    if (request_has(asked, OPTION_JSON)) {
        g_autoptr(json_out) out = json_start();
        json_flag(out, "ok", report->trace_count == 0);
        JSON_FIELD(out, report, subjects);
        JSON_FIELD(out, report, files_checked);
        JSON_FIELD(out, report, pages_checked);
        put_traces(out, "traces", report->traces, report->trace_count, batch);
        json_finish(out);
    } else if (report->trace_count == 0) {
        print("absent: no trace of %lld subject%s in %lld file%s\n", COUNTED(report->subjects),
              COUNTED(report->files_checked));
    } else {
        traces_print("found:", report->traces, report->trace_count, batch);
    }
}

static pcow_status audit(const request *asked, pcow_dataset *dataset, input *batch,
                         pcow_error *error) {
    const pcow_key_options key = input_key(batch);
    pcow_audit_report *report = NULL;
    TRY(pcow_dataset_audit(dataset, &batch->stream, &key, &report, error));
    print_audit(asked, report, batch);
    const size_t count = report->trace_count;
    pcow_audit_report_free(report);
    if (count == 0)
        return PCOW_OK;
    (void)console_flush();
    return FAIL(error, PCOW_CORRUPT, NULL, "not shown to be absent: %lld trace%s", COUNTED(count));
}

pcow_status verify_absent(const request *asked, pcow_error *error) {
    return session_run(asked, BATCH_SUBJECTS, audit, error);
}

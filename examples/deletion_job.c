/* Erases the people that a Parquet file lists from a dataset, and prints the receipt.
 *
 *     deletion_job users/ email requests.parquet > receipt.json
 *
 * The exit status is 0 only if the audit finds no trace of them afterwards. */
#include <parquet_cow/parquet_cow.h>
#include <stdio.h>

static pcow_status forget(pcow_dataset *dataset, const char *key, const pcow_file *requests,
                          pcow_forget_report **report, pcow_error *error) {
    struct ArrowArrayStream subjects;
    const pcow_status status = pcow_file_read(requests, NULL, &subjects, error);
    if (status != PCOW_OK)
        return status;
    pcow_forget_options options = PCOW_INIT(pcow_forget_options);
    options.key = &key;
    options.key_count = 1;
    options.receipt = true;
    return pcow_dataset_forget(dataset, &subjects, &options, report, error);
}

static bool is_complete(const pcow_audit_report *audit) {
    for (size_t i = 0; i < audit->trace_count; i++)
        (void)fprintf(stderr, "%s: a trace remains: %s\n", audit->traces[i]->path,
                      pcow_trace_place_name(audit->traces[i]->place));
    return audit->trace_count == 0;
}

int main(int count, char **arguments) {
    if (count != 4) {
        (void)fputs("usage: deletion_job DATASET KEY REQUESTS\n", stderr);
        return 2;
    }
    pcow_error error;
    pcow_dataset *dataset = NULL;
    pcow_file *requests = NULL;
    pcow_forget_report *report = NULL;
    bool done = false;
    if (pcow_dataset_open(arguments[1], NULL, &dataset, &error) == PCOW_OK &&
        pcow_file_open(arguments[3], NULL, &requests, &error) == PCOW_OK &&
        forget(dataset, arguments[2], requests, &report, &error) == PCOW_OK) {
        done = puts(report->receipt) != EOF && is_complete(report->audit);
    } else {
        char line[sizeof error];
        (void)fprintf(stderr, "%s\n", pcow_error_format(&error, line, sizeof line));
    }
    pcow_forget_report_free(report);
    pcow_file_close(requests);
    pcow_dataset_close(dataset);
    return done ? 0 : 1;
}

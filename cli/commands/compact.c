/* pcow compact. */
#include "command.h"
#include "report.h"

#include <parquet_cow/compact.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcow_change_report, pcow_change_report_free)

static void print_merge(const pcow_change_report *report, size_t first) {
    const pcow_edit_report *edit = report->files[first]->edit;
    size_t end = first + 1;
    while (end < report->file_count && report->files[end]->merged_into)
        end++;
    print_name(report->files[first]->path, 0);
    if (!edit) {
        print(": remove, as no row is left\n");
        return;
    }
    if (end > first + 1)
        print(" and %lld other file%s", COUNTED((int64_t)(end - first - 1)));
    g_autofree char *copied = g_format_size((guint64)edit->bytes_copied);
    g_autofree char *written = g_format_size((guint64)edit->bytes_written);
    print(": copy %s, write %s\n", copied, written);
}

static void print_compaction(const pcow_change_report *report, bool is_plan) {
    for (size_t i = 0; is_plan && i < report->file_count; i++)
        if (!report->files[i]->merged_into)
            print_merge(report, i);
    if (is_plan)
        print("Dry run: nothing was written. The result would be:\n");
    if (report->file_count == 0)
        print("nothing to compact\n");
    else
        print("%lld file%s compacted into %lld: %lld page%s copied, %lld rewritten\n",
              COUNTED((int64_t)report->file_count), (long long)report->files_rewritten,
              COUNTED(report->pages_copied), (long long)report->pages_rewritten);
    if (report->has_snapshot)
        print("committed as snapshot %lld\n", (long long)report->snapshot);
}

static pcow_status run_compact(session *s, pcow_error *error) {
    const pcow_compact_options options = {sizeof options, s->asked->target_size,
                                          request_has(s->asked, OPTION_DRY_RUN)};
    TRY(session_open_dataset(s, error));
    console_catch_signals();
    g_autoptr(pcow_change_report) report = NULL;
    TRY(pcow_dataset_compact(s->dataset, &options, &report, error));
    if (s->json)
        report_print(s, report, NULL);
    else
        print_compaction(report, options.dry_run);
    return PCOW_OK;
}

const command compact_command = {
    .name = "compact",
    .summary = "merge small files, and leave out a table's deleted rows",
    .usage = "PATH [--target-size SIZE]",
    .details = "Merges the small files of each partition, in one commit that changes no row. Row\n"
               "groups of a healthy size are copied, and smaller ones are encoded again.",
    .options = OPTION_TARGET_SIZE | OPTION_DRY_RUN | OPTION_INDEX | OPTIONS_OF_TABLE |
               OPTION_COMPRESSION_LEVEL | OPTIONS_OF_RUN | OPTION_JSON,
    .writes = true,
    .run = run_compact,
};

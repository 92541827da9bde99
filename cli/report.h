/* Prints what a change did or would do, and what a search for subjects found. */
#ifndef PCOW_CLI_REPORT_H
#define PCOW_CLI_REPORT_H

#include "session.h"

#include <parquet_cow/forget.h>

/* As text, or as JSON if that was asked for. `masked` is NULL, or the paths to show for the files.
 */
void report_print(const session *s, const pcow_change_report *report, const char *const *masked);

/* Adds the fields of --json to the open object. */
void put_report(const session *s, const pcow_change_report *report, const char *const *masked);

/* One line for each trace, which starts with `verb`. */
void traces_print(const char *verb, const pcow_trace *const *traces, size_t count,
                  const input *batch);

void put_traces(json_out *out, const char *key, const pcow_trace *const *traces, size_t count,
                const input *batch);

/* For an audit that found no trace. */
void print_absent(const pcow_audit_report *audit);

#endif

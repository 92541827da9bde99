/* Prints what a change did, or under --dry-run what it would do. */
#ifndef PCOW_CLI_REPORT_H
#define PCOW_CLI_REPORT_H

#include "request.h"

#include "json/object.h"

#include <parquet_cow/dataset.h>

/* As text, or as JSON if that was asked for. */
void report_print(const request *asked, const pcow_change_report *report);

/* Adds the fields of --json to the open object. */
void put_report(json_out *out, const request *asked, const pcow_change_report *report);

#endif

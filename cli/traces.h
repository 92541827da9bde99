/* Prints where subjects' values stand. A subject is named by its line in the request. */
#ifndef PCOW_CLI_TRACES_H
#define PCOW_CLI_TRACES_H

#include "input.h"

#include "json/object.h"

#include <parquet_cow/forget.h>

/* A Parquet batch has no lines, so its rows are counted from 1. */
size_t line_of(const input *batch, int64_t batch_row);

/* One line for each trace, which starts with `verb`. */
void traces_print(const char *verb, const pcow_trace *const *traces, size_t count,
                  const input *batch);

void put_traces(json_out *out, const char *key, const pcow_trace *const *traces, size_t count,
                const input *batch);

#endif

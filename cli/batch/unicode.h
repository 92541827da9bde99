/* Turns the bytes of a text file into UTF-8. */
#ifndef PCOW_CLI_BATCH_UNICODE_H
#define PCOW_CLI_BATCH_UNICODE_H

#include "batch/span.h"

#include <parquet_cow/common.h>

/* `encoding` is a name that iconv knows, or NULL for UTF-8. A byte-order mark overrules it, and is
 * left out. You free the start of `text`, also after a failure. */
pcow_status unicode_decode(span bytes, const char *encoding, span *text, pcow_error *error);

#endif

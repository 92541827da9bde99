/* Bring the JSON documents that describe a schema in line with a plan. Each is a pcow_refresh_fn
 * whose context is a pcow_new_schema. */
#ifndef PCOW_SURGERY_COLUMNS_DESCRIPTIONS_H
#define PCOW_SURGERY_COLUMNS_DESCRIPTIONS_H

#include "surgery/columns/plan.h"
#include "surgery/entries.h"

typedef struct pcow_new_schema {
    const pcow_column_plan *plan;
    const pcow_node *root; /* has a child for each of the plan's columns */
} pcow_new_schema;

pcow_status pcow_reshape_pandas(const void *context, pcow_json *document, pcow_error *error);
pcow_status pcow_reshape_geoparquet(const void *context, pcow_json *document, pcow_error *error);
pcow_status pcow_reshape_huggingface(const void *context, pcow_json *document, pcow_error *error);
pcow_status pcow_reshape_spark(const void *context, pcow_json *document, pcow_error *error);

#endif

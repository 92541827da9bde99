/* A file's description as JSON. */
#ifndef PCOW_CLI_JSON_DESCRIPTION_H
#define PCOW_CLI_JSON_DESCRIPTION_H

#include "json/object.h"

#include <parquet_cow/describe.h>

/* Adds its fields to the open object. */
void put_description(json_out *out, const char *path, const pcow_file_info *info);

#endif

/* Keeps true what GeoParquet's `geo` document says of a file's geometry columns. */
#ifndef PCOW_SURGERY_GEOPARQUET_H
#define PCOW_SURGERY_GEOPARQUET_H

#include "arrow/json.h"
#include "surgery/edit.h"

/* Changes `geo` in place. A claim that cannot be kept true is removed. */
pcow_status pcow_refresh_geoparquet(const pcow_edit *edit, const bool *changed_leaves,
                                    pcow_json *geo, pcow_error *error);

#endif

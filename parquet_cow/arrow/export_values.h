/* The Arrow type of a leaf, and its values in that type's buffers. */
#ifndef PCOW_ARROW_EXPORT_VALUES_H
#define PCOW_ARROW_EXPORT_VALUES_H

#include "arrow/export.h"
#include "arrow/shape.h"

enum { PCOW_FORMAT_SIZE = 32 };

/* The type of a leaf, with a unit for an INT96. */
pcow_type pcow_exported_type(const pcow_export *what, const pcow_node *leaf);

pcow_status pcow_export_format(const pcow_type *type, char format[PCOW_FORMAT_SIZE],
                               pcow_error *error);

/* Adds the buffers after the first. The array has its length, and its count of nulls; the first
 * buffer has a bit set for each entry that takes the next of `values`. */
pcow_status pcow_export_values(const pcow_type *type, const pcow_values *values,
                               struct ArrowArray *array, pcow_error *error);

/* Makes a zeroed array one of the values, with no nulls. Release it after a failure too. */
pcow_status pcow_export_all_values(const pcow_type *type, const pcow_values *values,
                                   struct ArrowArray *array, pcow_error *error);

/* The name of the Arrow extension type that a field has, or NULL. */
const char *pcow_export_extension(const pcow_shape *shape);

#endif

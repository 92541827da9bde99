/* The type of a column that is made for a batch's values. */
#ifndef PCOW_DATASET_TABLE_INFER_H
#define PCOW_DATASET_TABLE_INFER_H

#include "arrow/input.h"
#include "base/arena.h"

/* Gives a nullable field that lies in `arena`, and needs no release. A leaf keeps the type that it
 * has, or that its PCOW_UNTYPED_KEY names. Other text takes the first type that holds each of its
 * values exactly. A leaf that shows no type gets the format `blank`. */
pcow_status pcow_infer_field(const pcow_input *input, size_t column, const char *blank,
                             pcow_arena *arena, struct ArrowSchema **field, pcow_error *error);

#define PCOW_NO_TYPE "n"

/* Takes out the fields that show no type, and tells whether anything is left. */
bool pcow_field_keep_typed(struct ArrowSchema *field);

/* A nullable field in `arena`, with room for its children. NULL when memory has run out. */
struct ArrowSchema *pcow_new_field(pcow_arena *arena, const char *name, const char *format,
                                   size_t children);

/* Arrow's metadata with one entry, in `arena`. */
const char *pcow_new_field_metadata(pcow_arena *arena, const char *key, pcow_bytes value);

#endif

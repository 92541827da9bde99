/* How Kafka Connect writes values in JSON. A column learns its coding from a schema, or else from
 * the target's type. That leaves open whether a count is of milli-, micro- or nanoseconds, and
 * whether 1234 is base64. Such values are settled by the others of their column, or refused. */
#ifndef PCOW_DATASET_ENVELOPE_CODING_H
#define PCOW_DATASET_ENVELOPE_CODING_H

#include "arrow/json.h"
#include "dataset/envelope/cells.h"

/* From a field of Connect's schema. A later call overrules an earlier one. */
pcow_status pcow_coding_learn(pcow_json_column *column, const pcow_json *field, pcow_error *error);

/* From the type that the values had in Arrow, with no dictionary or union in it. */
pcow_status pcow_coding_learn_arrow(pcow_json_column *column, const struct ArrowSchema *field,
                                    pcow_error *error);

/* Adds a cell from the event with this number. */
pcow_status pcow_coding_add(pcow_json_column *column, const pcow_json *value, size_t event,
                            pcow_error *error);

/* Leaves no cell open. An error's `batch_row` is an event's number. */
pcow_status pcow_coding_settle(pcow_json_column *column, pcow_error *error);

/* For the two halves of this module: gives a column with no form that of the target's type, or else
 * this one. It fails if the column then has another. */
pcow_status pcow_coding_take_form(pcow_json_column *column, pcow_form form, pcow_error *error);

#endif

#include "dataset/envelope/new_columns.h"

#include "base/base64.h"
#include "base/names.h"
#include "dataset/table/column.h"
#include "dataset/table/dataset.h"

static pcow_bytes cell_of(const pcow_json_column *column, size_t row) {
    const int64_t *offsets = PCOW_ITEMS(const int64_t, column->offsets);
    return pcow_bytes_of(column->text.data + offsets[row],
                         (size_t)(offsets[row + 1] - offsets[row]));
}

/* Many a word is base64 too, but none ends in its padding. */
static bool shows_base64(const pcow_json_column *column) {
    PCOW_AUTO(pcow_buffer) bytes = {0};
    bool is_padded = false;
    for (size_t row = 0; row < column->states.size; row++) {
        const pcow_bytes cell = cell_of(column, row);
        pcow_buffer_clear(&bytes);
        if (cell.size % 4 != 0 || !pcow_base64_decode(cell, &bytes))
            return false;
        is_padded |= cell.size > 0 && cell.data[cell.size - 1] == '=';
    }
    return is_padded;
}

static bool has_only_integers(const pcow_json_column *column) {
    for (size_t i = 0; i < column->text.size; i++)
        if (!strchr("-0123456789", column->text.data[i]))
            return false;
    return true;
}

static pcow_status refuse(const char *doubt, pcow_error *error) {
    return PCOW_FAIL(error, PCOW_BAD_BATCH,
                     "%s: send the events with their schema (value.converter.schemas.enable=true), "
                     "or make the column first",
                     doubt);
}

/* Sets `has_counts` if integers of no known meaning become a column. */
static pcow_status settle(pcow_json_column *column, const pcow_dataset *dataset, bool is_partition,
                          bool *has_counts, pcow_error *error) {
    PCOW_EACH (pcow_json_column *, child, column->children)
        PCOW_TRY(settle(*child, dataset, false, has_counts, error));
    if (column->stored || column->form != PCOW_FORM_LEAF)
        return PCOW_OK;
    /* Delta has no time of day, and Spark reads none in Iceberg. */
    if (dataset->options.table && column->meaning && pcow_starts_with(column->meaning, "tt"))
        column->meaning = "u";
    if (column->text.size == 0)
        return PCOW_OK;
    if (column->meaning && strcmp(column->meaning, PCOW_UNTYPED_QUOTED) == 0 &&
        shows_base64(column))
        return refuse("its base64 may be of decimals or of bytes", error);
    if (column->meaning || !has_only_integers(column))
        return PCOW_OK;
    *has_counts = true;
    return is_partition ? refuse("its integers may be dates, by which to partition", error)
                        : PCOW_OK;
}

pcow_status pcow_new_columns_settle(pcow_json_column *rows, const pcow_dataset *dataset,
                                    pcow_error *error) {
    const pcow_dataset_options *options = &dataset->options;
    bool has_counts = false;
    PCOW_EACH (pcow_json_column *, column, rows->children) {
        const char *name = (*column)->name;
        const bool is_partition =
            pcow_name_find(options->partition_by, options->partition_count, name) != SIZE_MAX;
        PCOW_TRY(pcow_in_column(settle(*column, dataset, is_partition, &has_counts, error), error,
                                name));
    }
    if (has_counts)
        pcow_note(dataset, "the events have no schema, so in new columns dates and times stay "
                           "integers, and decimals base64");
    return PCOW_OK;
}

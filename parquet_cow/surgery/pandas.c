#include "surgery/pandas.h"

#include "surgery/columns/columns.h"
#include "surgery/entries.h"

typedef struct range {
    json_t *entry; /* NULL unless there is a range that pandas heeds */
    const json_t *name;
    json_int_t start;
    json_int_t step;
} range;

static uint64_t range_length(json_int_t start, json_int_t stop, json_int_t step) {
    if (step > 0)
        return start < stop ? ((uint64_t)stop - (uint64_t)start - 1) / (uint64_t)step + 1 : 0;
    return start > stop ? ((uint64_t)start - (uint64_t)stop - 1) / -(uint64_t)step + 1 : 0;
}

/* pandas ignores a range of another length than the file, as each part of a split frame has. */
static range read_range(json_t *entry, int64_t rows) {
    const char *kind = json_string_value(json_object_get(entry, "kind"));
    const json_int_t stop = json_integer_value(json_object_get(entry, "stop"));
    const range found = {entry, json_object_get(entry, "name"),
                         json_integer_value(json_object_get(entry, "start")),
                         json_integer_value(json_object_get(entry, "step"))};
    const bool is_heeded = kind && strcmp(kind, "range") == 0 && found.step != 0 &&
                           range_length(found.start, stop, found.step) == (uint64_t)rows;
    return is_heeded ? found : (range){0};
}

/* Whether the labels are data, and a row that stays comes after one that goes. */
static bool would_shift(const range *labels, const pcow_edit *edit) {
    const int64_t deleted = (int64_t)PCOW_ITEM_COUNT(int64_t, edit->deletes);
    return labels->name && !json_is_null(labels->name) && deleted > 0 &&
           PCOW_ITEMS(const int64_t, edit->deletes)[0] < edit->file->footer.rows - deleted;
}

pcow_status pcow_refresh_pandas(const pcow_edit *edit, int64_t rows, json_t *document,
                                pcow_error *error) {
    const json_t *levels = json_object_get(document, "index_columns");
    for (size_t i = 0; i < json_array_size(levels); i++) {
        const range labels = read_range(json_array_get(levels, i), edit->file->footer.rows);
        if (would_shift(&labels, edit))
            return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                             "removing a row would relabel those after it, because the pandas "
                             "index \"%s\" is stored only as a range: first save the frame with "
                             "to_parquet(index=True), which makes it a column",
                             json_is_string(labels.name) ? json_string_value(labels.name) : "?");
        json_int_t stop;
        if (labels.entry && rows != edit->file->footer.rows &&
            !__builtin_mul_overflow(labels.step, rows, &stop) &&
            !__builtin_add_overflow(labels.start, stop, &stop))
            json_integer_set(json_object_get(labels.entry, "stop"), stop);
    }
    return PCOW_OK;
}

/* A level of the index that is to be a range no longer. */
typedef struct level {
    size_t number;
    const char *column; /* NULL if its labels are dropped */
} level;

static pcow_status describe_level(const void *context, json_t *document, pcow_error *error) {
    const level *freed = context;
    json_t *levels = json_object_get(document, "index_columns");
    if (!freed->column) {
        json_array_remove(levels, freed->number);
        return PCOW_OK;
    }
    json_t *column =
        json_pack("{s:O, s:s, s:s, s:s, s:n}", "name",
                  json_object_get(json_array_get(levels, freed->number), "name"), "field_name",
                  freed->column, "pandas_type", "int64", "numpy_type", "int64", "metadata");
    json_t *columns = json_object_get(document, "columns");
    const bool is_done = (!json_is_array(columns) || json_array_append(columns, column) == 0) &&
                         json_array_set_new(levels, freed->number, json_string(freed->column)) == 0;
    json_decref(column);
    return is_done ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
}

/* pandas names the column after the index, unless another has that name. */
static const char *name_column(pcow_edit *edit, const range *labels) {
    const char *name = json_string_value(labels->name);
    name = name ? pcow_arena_string(&edit->arena, name) : "";
    for (size_t n = 0; name && (!*name || pcow_schema_lookup(&edit->file->footer.schema, name));
         n++)
        name = pcow_arena_printf(&edit->arena, "__index_level_%zu__", n);
    return name;
}

static pcow_status free_level(pcow_edit *edit, const range *labels, size_t number,
                              pcow_label_fate fate, pcow_error *error) {
    const level freed = {number, fate == PCOW_LABELS_STORED ? name_column(edit, labels) : NULL};
    PCOW_TRY(pcow_arena_status(&edit->arena, error));
    if (freed.column)
        PCOW_TRY(
            pcow_edit_add_range_column(edit, freed.column, labels->start, labels->step, error));
    return pcow_edit_refresh_entry(edit, PCOW_PANDAS_KEY, describe_level, &freed, error);
}

pcow_status pcow_edit_free_labels(pcow_edit *edit, pcow_label_fate fate, pcow_error *error) {
    json_t *document;
    PCOW_TRY(pcow_entry_read(&edit->file->footer.thrift, PCOW_PANDAS_KEY, &document, error));
    const json_t *levels = json_object_get(document, "index_columns");
    pcow_status status = PCOW_OK;
    for (size_t i = json_array_size(levels); status == PCOW_OK && i-- > 0;) {
        const range labels = read_range(json_array_get(levels, i), edit->file->footer.rows);
        if (would_shift(&labels, edit))
            status = free_level(edit, &labels, i, fate, error);
    }
    json_decref(document);
    return status;
}

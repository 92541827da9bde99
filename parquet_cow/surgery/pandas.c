#include "surgery/pandas.h"

#include "surgery/columns/columns.h"
#include "surgery/entries.h"

typedef struct range {
    pcow_json *entry; /* NULL unless there is a range that pandas heeds */
    const pcow_json *name;
    int64_t start;
    int64_t step;
} range;

static uint64_t range_length(int64_t start, int64_t stop, int64_t step) {
    if (step > 0)
        return start < stop ? ((uint64_t)stop - (uint64_t)start - 1) / (uint64_t)step + 1 : 0;
    return start > stop ? ((uint64_t)start - (uint64_t)stop - 1) / -(uint64_t)step + 1 : 0;
}

/* pandas ignores a range of another length than the file, as each part of a split frame has. */
static range read_range(pcow_json *entry, int64_t rows) {
    const char *kind = pcow_json_text(pcow_json_get(entry, "kind"));
    const int64_t stop = pcow_json_integer(pcow_json_get(entry, "stop"), 0);
    const range found = {entry, pcow_json_get(entry, "name"),
                         pcow_json_integer(pcow_json_get(entry, "start"), 0),
                         pcow_json_integer(pcow_json_get(entry, "step"), 0)};
    const bool is_heeded = kind && strcmp(kind, "range") == 0 && found.step != 0 &&
                           range_length(found.start, stop, found.step) == (uint64_t)rows;
    return is_heeded ? found : (range){0};
}

/* Whether the labels are data, and a row that stays comes after one that goes. */
static bool would_shift(const range *labels, const pcow_edit *edit) {
    const int64_t deleted = (int64_t)PCOW_ITEM_COUNT(int64_t, edit->deletes);
    return labels->name && labels->name->kind != PCOW_JSON_NULL && deleted > 0 &&
           PCOW_ITEMS(const int64_t, edit->deletes)[0] < edit->file->footer.rows - deleted;
}

pcow_status pcow_refresh_pandas(const pcow_edit *edit, int64_t rows, pcow_json *document,
                                pcow_error *error) {
    const pcow_json *levels = pcow_json_get(document, "index_columns");
    for (size_t i = 0; i < pcow_json_count(levels); i++) {
        const range labels = read_range(pcow_json_at(levels, i), edit->file->footer.rows);
        if (would_shift(&labels, edit))
            return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                             "removing a row would relabel those after it, because the pandas "
                             "index \"%s\" is stored only as a range: first save the frame with "
                             "to_parquet(index=True), which makes it a column",
                             pcow_json_text(labels.name) ? pcow_json_text(labels.name) : "?");
        int64_t stop;
        if (labels.entry && rows != edit->file->footer.rows &&
            !__builtin_mul_overflow(labels.step, rows, &stop) &&
            !__builtin_add_overflow(labels.start, stop, &stop))
            pcow_json_add_integer(labels.entry, "stop", stop);
    }
    return PCOW_OK;
}

bool pcow_renumber_pandas(pcow_json *document, int64_t rows) {
    const pcow_json *levels = pcow_json_get(document, "index_columns");
    bool are_unnamed = true;
    for (size_t i = 0; i < pcow_json_count(levels); i++) {
        pcow_json *entry = pcow_json_at(levels, i);
        const pcow_json *name = pcow_json_get(entry, "name");
        are_unnamed &= !name || name->kind == PCOW_JSON_NULL;
        pcow_json_add_integer(entry, "start", 0);
        pcow_json_add_integer(entry, "stop", rows);
        pcow_json_add_integer(entry, "step", 1);
    }
    return are_unnamed;
}

/* Makes a level of the index a range no longer. With no `name` of a column, it is dropped. */
static void describe_level(pcow_json *document, size_t number, const char *name) {
    pcow_json *levels = pcow_json_get(document, "index_columns");
    if (!name) {
        pcow_json_remove_at(levels, number);
        return;
    }
    pcow_json *entry = pcow_json_at(levels, number);
    pcow_json *column = pcow_json_add(pcow_json_get(document, "columns"), NULL, PCOW_JSON_OBJECT);
    pcow_json_add_copy(column, "name", pcow_json_get(entry, "name"));
    pcow_json_add_text(column, "field_name", name);
    pcow_json_add_text(column, "pandas_type", "int64");
    pcow_json_add_text(column, "numpy_type", "int64");
    pcow_json_add(column, "metadata", PCOW_JSON_NULL);
    pcow_json_set_text(entry, name);
}

/* pandas names the column after the index, unless another has that name. */
static const char *name_column(pcow_edit *edit, const range *labels) {
    const char *name = pcow_json_text(labels->name);
    name = name ? pcow_arena_string(&edit->arena, name) : "";
    for (size_t n = 0; name && (!*name || pcow_schema_lookup(&edit->file->footer.schema, name));
         n++)
        name = pcow_arena_printf(&edit->arena, "__index_level_%zu__", n);
    return name;
}

static pcow_status free_level(pcow_edit *edit, const range *labels, size_t number,
                              pcow_label_fate fate, pcow_error *error) {
    const char *name = fate == PCOW_LABELS_STORED ? name_column(edit, labels) : NULL;
    PCOW_TRY(pcow_arena_status(&edit->arena, error));
    if (name)
        PCOW_TRY(pcow_edit_add_range_column(edit, name, labels->start, labels->step, error));
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_json *document = pcow_entry_read(&edit->file->footer.thrift, PCOW_PANDAS_KEY, &arena);
    describe_level(document, number, name);
    const pcow_bytes text = pcow_json_print(document, 0);
    PCOW_TRY(pcow_arena_status(&arena, error));
    return pcow_edit_replace_entry(edit, PCOW_PANDAS_KEY, text, error);
}

pcow_status pcow_edit_free_labels(pcow_edit *edit, pcow_label_fate fate, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const pcow_json *document =
        pcow_entry_read(&edit->file->footer.thrift, PCOW_PANDAS_KEY, &arena);
    const pcow_json *levels = pcow_json_get(document, "index_columns");
    PCOW_TRY(pcow_arena_status(&arena, error));
    for (size_t i = pcow_json_count(levels); i-- > 0;) {
        const range labels = read_range(pcow_json_at(levels, i), edit->file->footer.rows);
        if (would_shift(&labels, edit))
            PCOW_TRY(free_level(edit, &labels, i, fate, error));
    }
    return PCOW_OK;
}

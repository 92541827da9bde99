#include "surgery/key_values.h"

#include "format/fields.h"
#include "surgery/entries.h"
#include "surgery/geoparquet.h"
#include "surgery/pandas.h"

/* What the functions that refresh a JSON document go by. */
typedef struct change {
    const pcow_edit *edit;
    const bool *changed_leaves;
    int64_t rows;
} change;

static pcow_status refresh_pandas(const void *context, pcow_json *document, pcow_error *error) {
    const change *what = context;
    return pcow_refresh_pandas(what->edit, what->rows, document, error);
}

static pcow_status refresh_geo(const void *context, pcow_json *document, pcow_error *error) {
    const change *what = context;
    return pcow_refresh_geoparquet(what->edit, what->changed_leaves, document, error);
}

/* Where the keys have no column of their own, any column may be a part of them. */
static void refresh_hudi(pcow_entries *all, const change *what) {
    const pcow_footer *source = &what->edit->file->footer;
    const pcow_node *keys = pcow_schema_lookup(&source->schema, PCOW_HUDI_KEY_COLUMN);
    if (pcow_edit_changes(what->edit, what->changed_leaves, keys ? keys : source->schema.root))
        pcow_entries_remove_hudi_summary(all);
}

bool pcow_edit_changes(const pcow_edit *edit, const bool *changed_leaves, const pcow_node *node) {
    bool changes = edit->starts_empty || edit->appended_rows > 0 || edit->deletes.size > 0;
    for (size_t i = 0; i < node->leaf_count; i++)
        changes |= changed_leaves[node->first_leaf + i];
    return changes;
}

pcow_status pcow_refresh_key_values(const pcow_edit *edit, const bool *changed_leaves,
                                    pcow_arena *arena, pcow_thrift *metadata, pcow_error *error) {
    const change what = {edit, changed_leaves, pcow_thrift_int(metadata, FILE_NUM_ROWS, 0)};
    pcow_entries all = pcow_entries_open(arena, metadata);
    refresh_hudi(&all, &what);
    pcow_status status = pcow_entries_refresh(&all, PCOW_PANDAS_KEY, refresh_pandas, &what, error);
    if (status == PCOW_OK)
        status = pcow_entries_refresh(&all, "geo", refresh_geo, &what, error);
    return pcow_entries_close(&all, status, error);
}

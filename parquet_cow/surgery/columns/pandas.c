/* The `pandas` entry: a dtype for each column, which of them are the index, and what type the
 * columns' labels have. A column that it does not list converts by its Arrow type. */
#include "surgery/columns/plan.h"

/* Old writers give no `field_name`. */
static const char *field_name_of(const pcow_json *entry) {
    const char *name = pcow_json_text(pcow_json_get(entry, "field_name"));
    return name ? name : pcow_json_text(pcow_json_get(entry, "name"));
}

static void reshape_entry(pcow_json *entry, const pcow_planned_column *fate) {
    if (!pcow_column_is_kept(fate)) {
        pcow_json_add_text(entry, "pandas_type", "object");
        pcow_json_add_text(entry, "numpy_type", "object");
        pcow_json_add(entry, "metadata", PCOW_JSON_NULL);
    } else if (strcmp(fate->name, fate->old->name) != 0) {
        pcow_json_add_text(entry, "name", fate->name);
        pcow_json_add_text(entry, "field_name", fate->name);
    }
}

/* A level of the index must be listed, even when we no longer know its dtype. */
static void reshape_entries(const pcow_column_plan *plan, pcow_json *entries,
                            const pcow_json *indexes) {
    for (size_t i = pcow_json_count(entries); i-- > 0;) {
        pcow_json *entry = pcow_json_at(entries, i);
        const pcow_planned_column *fate = pcow_planned_fate(plan, field_name_of(entry));
        if (!fate || (!pcow_column_is_kept(fate) && !pcow_json_lists(indexes, fate->name)))
            pcow_json_remove_at(entries, i);
        else
            reshape_entry(entry, fate);
    }
}

static void reshape_indexes(const pcow_column_plan *plan, pcow_json *indexes) {
    for (size_t i = pcow_json_count(indexes); i-- > 0;) {
        pcow_json *index = pcow_json_at(indexes, i);
        const pcow_planned_column *fate = pcow_planned_fate(plan, pcow_json_text(index));
        if (pcow_json_text(index) && !fate)
            pcow_json_remove_at(indexes, i);
        else if (fate)
            pcow_json_set_text(index, fate->name);
    }
}

/* Labels that are numbers, dates or tuples are parsed from the names, and a new name may be none.
 */
static void reshape_labels(const pcow_column_plan *plan, pcow_json *levels) {
    const char *type = pcow_json_text(pcow_json_get(pcow_json_at(levels, 0), "pandas_type"));
    if (pcow_json_count(levels) == 1 && type && strcmp(type, "unicode") == 0)
        return;
    for (const pcow_planned_column *at = plan->columns; at < plan->columns + plan->count; at++)
        if (!at->old || strcmp(at->name, at->old->name) != 0)
            pcow_json_clear(levels);
}

void pcow_reshape_pandas(const pcow_column_plan *plan, pcow_json *document) {
    pcow_json *indexes = pcow_json_get(document, "index_columns");
    reshape_labels(plan, pcow_json_get(document, "column_indexes"));
    reshape_entries(plan, pcow_json_get(document, "columns"), indexes);
    reshape_indexes(plan, indexes);
}

/* GeoParquet's `geo` entry, which names the geometry columns and the columns of their boxes.
 * Nothing that it says of a replaced column need still hold, so that is a geometry no longer. */
#include "surgery/columns/plan.h"

/* What a column is now called, or NULL when its values are gone. */
static const char *new_name(const pcow_column_plan *plan, const char *name) {
    const pcow_planned_column *fate = pcow_planned_fate(plan, name);
    return fate && pcow_column_is_kept(fate) ? fate->name : NULL;
}

static void reshape_covering(const pcow_column_plan *plan, pcow_json *column) {
    const pcow_json *paths = pcow_json_get(pcow_json_get(column, "covering"), "bbox");
    for (size_t i = 0; pcow_json_is(paths, PCOW_JSON_OBJECT) && i < paths->count; i++) {
        pcow_json *first = pcow_json_at(paths->items[i], 0);
        const char *name = new_name(plan, pcow_json_text(first));
        if (name)
            pcow_json_set_text(first, name);
        else
            pcow_json_remove(column, "covering");
    }
}

void pcow_reshape_geoparquet(const pcow_column_plan *plan, pcow_json *document) {
    if (!pcow_json_is(pcow_json_get(document, "columns"), PCOW_JSON_OBJECT))
        return;
    const pcow_json stored = *pcow_json_get(document, "columns");
    pcow_json *kept = pcow_json_add(document, "columns", PCOW_JSON_OBJECT);
    const char *primary = new_name(plan, pcow_json_text(pcow_json_get(document, "primary_column")));
    for (size_t i = 0; i < stored.count; i++) {
        const char *name = new_name(plan, (const char *)stored.items[i]->key.data);
        if (name)
            reshape_covering(plan, pcow_json_add_copy(kept, name, stored.items[i]));
        primary = primary ? primary : name;
    }
    pcow_json_add_text(document, "primary_column", primary);
    if (kept->count == 0)
        pcow_json_clear(document);
}

/* The `huggingface` entry: a feature for each column, which alone has the names of class labels and
 * marks images and sounds. A column that it does not list gets the feature of its Arrow type. */
#include "surgery/columns/plan.h"

void pcow_reshape_huggingface(const pcow_column_plan *plan, pcow_json *document) {
    pcow_json *info = pcow_json_get(document, "info");
    if (!pcow_json_is(pcow_json_get(info, "features"), PCOW_JSON_OBJECT))
        return;
    const pcow_json stored = *pcow_json_get(info, "features");
    pcow_json *features = pcow_json_add(info, "features", PCOW_JSON_OBJECT);
    for (const pcow_planned_column *at = plan->columns; at < plan->columns + plan->count; at++)
        if (pcow_column_is_kept(at) && pcow_json_get(&stored, at->old->name))
            pcow_json_add_copy(features, at->name, pcow_json_get(&stored, at->old->name));
}

#include "surgery/columns/outline.h"

#include "format/fields.h"

pcow_status pcow_outline_begin(pcow_outline *outline, pcow_edit *edit, size_t more,
                               pcow_error *error) {
    PCOW_TRY(pcow_plan_begin(&outline->plan, edit, more, error));
    const pcow_thrift root = pcow_thrift_new_struct();
    pcow_buffer_append(&outline->elements, &root, sizeof root);
    return pcow_buffer_status(&outline->elements, error);
}

size_t pcow_outline_put(pcow_outline *outline, const pcow_footer *footer, const pcow_node *node,
                        const void *cause) {
    const pcow_thrift element =
        pcow_thrift_clone(&outline->plan.arena, pcow_element_of(&footer->thrift, node));
    pcow_buffer_append(&outline->elements, &element, sizeof element);
    if (node->is_leaf) {
        const size_t kept = cause ? PCOW_NEW_LEAF : node->first_leaf;
        pcow_buffer_append(&outline->kept, &kept, sizeof kept);
        pcow_buffer_append(&outline->causes, (const void *)&cause, sizeof cause);
    }
    return PCOW_ITEM_COUNT(pcow_thrift, outline->elements) - 1;
}

static bool has_failed(const pcow_outline *outline) {
    return outline->elements.failed || outline->kept.failed || outline->causes.failed ||
           outline->plan.arena.failed;
}

bool pcow_outline_set(pcow_outline *outline, size_t element, int member, int64_t value) {
    pcow_thrift *own = &PCOW_ITEMS(pcow_thrift, outline->elements)[element];
    if (has_failed(outline) || pcow_thrift_int(own, member, INT64_MIN) == value)
        return false;
    pcow_thrift_set_i32(&outline->plan.arena, own, member, value);
    return true;
}

bool pcow_outline_name(pcow_outline *outline, size_t element, const char *name) {
    pcow_thrift *own = &PCOW_ITEMS(pcow_thrift, outline->elements)[element];
    if (has_failed(outline) ||
        pcow_bytes_equal(pcow_thrift_binary(own, ELEMENT_NAME), pcow_bytes_of_text(name)))
        return false;
    pcow_thrift_set_binary(&outline->plan.arena, own, ELEMENT_NAME, pcow_bytes_of_text(name));
    return true;
}

static pcow_status convert_leaves(pcow_outline *outline, pcow_values *constants,
                                  pcow_error *error) {
    const pcow_schema *fresh = &outline->plan.fresh->footer.schema;
    const void **causes = PCOW_ITEMS(const void *, outline->causes);
    pcow_conversion *ways = PCOW_NEW(&outline->plan.arena, pcow_conversion, fresh->leaf_count);
    PCOW_TRY_MEMORY(ways, error);
    for (size_t i = 0; i < fresh->leaf_count; i++)
        if (causes[i])
            PCOW_TRY(outline->convert(outline, causes[i], &fresh->leaves[i], &constants[i],
                                      &ways[i], error));
    return pcow_plan_convert(&outline->plan, ways, error);
}

static pcow_status open_fresh(pcow_outline *outline, size_t columns, pcow_error *error) {
    pcow_column_plan *plan = &outline->plan;
    pcow_outline_set(outline, 0, ELEMENT_NUM_CHILDREN, (int64_t)columns);
    pcow_thrift described = pcow_thrift_new_struct();
    pcow_thrift *elements = pcow_thrift_set_structs(
        &plan->arena, &described, FILE_SCHEMA, PCOW_ITEM_COUNT(pcow_thrift, outline->elements));
    PCOW_TRY(pcow_arena_status(&plan->arena, error));
    memcpy(elements, outline->elements.data, outline->elements.size);
    PCOW_TRY(pcow_plan_open_fresh(plan, &described, NULL, error));
    const pcow_node *fresh = plan->fresh->footer.schema.root->children;
    for (pcow_planned_column *at = plan->columns; at < plan->columns + plan->count; at++) {
        if (at->fresh) {
            at->leaves = PCOW_ITEMS(size_t, outline->kept) + fresh->first_leaf;
            at->fresh = fresh++;
        }
    }
    return PCOW_OK;
}

static pcow_status make_fresh(pcow_outline *outline, pcow_error *error) {
    const size_t leaves = PCOW_ITEM_COUNT(size_t, outline->kept);
    pcow_values *constants = PCOW_NEW(&outline->plan.arena, pcow_values, leaves);
    PCOW_TRY_MEMORY(!has_failed(outline), error);
    size_t columns = 0;
    for (size_t i = 0; i < outline->plan.count; i++)
        columns += outline->plan.columns[i].fresh != NULL;
    if (columns == 0)
        return PCOW_OK;
    PCOW_TRY(open_fresh(outline, columns, error));
    const pcow_status status = convert_leaves(outline, constants, error);
    for (size_t i = 0; i < leaves; i++)
        pcow_values_free(&constants[i]);
    return status;
}

pcow_status pcow_outline_end(pcow_outline *outline, pcow_status status, pcow_error *error) {
    status = pcow_plan_end(&outline->plan, status == PCOW_OK ? make_fresh(outline, error) : status,
                           error);
    pcow_buffer_free(&outline->elements);
    pcow_buffer_free(&outline->kept);
    pcow_buffer_free(&outline->causes);
    return status;
}

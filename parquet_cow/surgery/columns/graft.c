/* Gives a file a field that another has. The new leaves hold no values. Inside a column they take
 * their levels from a neighbour: a struct or list around them is null or empty where it was. */
#include "arrow/shape.h"
#include "format/fields.h"
#include "surgery/columns/columns.h"
#include "surgery/columns/plan.h"

/* Grafts and new columns leave every other node at its position. */
static const pcow_node *find_again(const pcow_node *root, const pcow_node *node) {
    return node->parent ? &find_again(root, node->parent)->children[pcow_column_position(node)]
                        : root;
}

/* A schema of the one column, with the graft. */
static pcow_status describe(pcow_column_plan *plan, const pcow_node *column, const pcow_node *place,
                            const pcow_node *field, pcow_thrift *described, pcow_error *error) {
    pcow_arena *arena = &plan->arena;
    const size_t own = place->first_element - column->first_element;
    const size_t end = own + place->element_count, before = place->is_leaf ? own : end;
    const size_t after = column->element_count - end;
    pcow_thrift *root = pcow_thrift_set_structs(arena, described, FILE_SCHEMA,
                                                1 + before + field->element_count + after);
    PCOW_TRY_MEMORY(root, error);
    pcow_thrift_set_i32(arena, root, ELEMENT_NUM_CHILDREN, 1);
    const pcow_thrift *old = pcow_element_of(&plan->old->thrift, column);
    pcow_thrift *graft = pcow_thrift_clone_all(arena, old, before, root + 1);
    pcow_thrift_clone_all(arena, old + end, after,
                          pcow_thrift_clone_all(arena, pcow_element_of(&plan->donor->thrift, field),
                                                field->element_count, graft));
    PCOW_TRY(pcow_arena_status(arena, error));
    if (field->repetition == PCOW_REQUIRED)
        pcow_thrift_set_i32(arena, graft, ELEMENT_REPETITION, PCOW_OPTIONAL);
    if (place->is_leaf && place->name)
        pcow_thrift_set_binary(arena, graft, ELEMENT_NAME, pcow_bytes_of_text(place->name));
    else if (!place->is_leaf)
        pcow_thrift_set_i32(arena, &root[1 + own], ELEMENT_NUM_CHILDREN,
                            (int64_t)place->child_count + 1);
    return PCOW_OK;
}

/* How many shapes lie above the leaf or struct that `node` is, on the way to a leaf in it. */
static size_t depth_of(const pcow_node *node, const pcow_leaf *leaf) {
    size_t depth = 0;
    for (pcow_shape at = pcow_shape_of(pcow_top_of(node)); at.node != node || at.repeated; depth++)
        at = pcow_shape_toward(&at, leaf);
    return depth;
}

static pcow_status plan_column(pcow_column_plan *plan, const pcow_node *field, pcow_error *error) {
    const pcow_node nothing = {.is_leaf = true};
    pcow_thrift described = pcow_thrift_new_struct();
    PCOW_TRY(describe(plan, &nothing, &nothing, field, &described, error));
    PCOW_TRY(pcow_plan_open_fresh(plan, &described, NULL, error));
    PCOW_TRY(pcow_plan_add_fresh(plan, error));
    plan->columns[plan->count - 1].model = field;
    const pcow_schema *fresh = &plan->fresh->footer.schema;
    pcow_conversion *nulls = PCOW_NEW(&plan->arena, pcow_conversion, fresh->leaf_count);
    PCOW_TRY_MEMORY(nulls, error);
    for (size_t i = 0; i < fresh->leaf_count; i++)
        nulls[i] = pcow_conversion_of(NULL, &fresh->leaves[i], 0, (pcow_bytes){0});
    return pcow_plan_convert(plan, nulls, error);
}

static pcow_status plan_graft(pcow_column_plan *plan, pcow_edit *edit, const pcow_node *place,
                              const pcow_footer *other, const pcow_node *field, pcow_error *error) {
    PCOW_TRY(pcow_plan_begin(plan, edit, 1, error));
    plan->donor = other;
    if (!place->parent)
        return plan_column(plan, field, error);
    place = find_again(plan->old->schema.root, place);
    const pcow_node *top = pcow_top_of(place);
    pcow_thrift described = pcow_thrift_new_struct();
    PCOW_TRY(describe(plan, top, place, field, &described, error));
    PCOW_TRY(pcow_plan_open_fresh(plan, &described, NULL, error));
    const pcow_schema *fresh = &plan->fresh->footer.schema;
    size_t *leaves = PCOW_NEW(&plan->arena, size_t, fresh->leaf_count);
    pcow_conversion *conversions = PCOW_NEW(&plan->arena, pcow_conversion, fresh->leaf_count);
    PCOW_TRY(pcow_arena_status(&plan->arena, error));
    pcow_planned_column *column = &plan->columns[pcow_column_position(top)];
    column->fresh = fresh->root->children;
    column->model = place == top && place->is_leaf ? field : NULL;
    column->leaves = leaves;

    const pcow_leaf *neighbour = &plan->old->schema.leaves[place->first_leaf];
    const size_t first = place->first_leaf + place->leaf_count - place->is_leaf - top->first_leaf;
    const size_t shared = depth_of(place, neighbour) + !place->is_leaf;
    for (size_t i = 0; i < fresh->leaf_count; i++) {
        leaves[i] = top->first_leaf + (i < first ? i : i - field->leaf_count + place->is_leaf);
        if (i < first || i >= first + field->leaf_count)
            continue;
        leaves[i] = PCOW_NEW_LEAF;
        conversions[i] = pcow_conversion_of(neighbour, &fresh->leaves[i], shared, (pcow_bytes){0});
    }
    return pcow_plan_convert(plan, conversions, error);
}

pcow_status pcow_edit_graft(pcow_edit *edit, const pcow_node *place, const pcow_footer *other,
                            const pcow_node *field, pcow_error *error) {
    pcow_column_plan plan;
    return pcow_plan_end(&plan, plan_graft(&plan, edit, place, other, field, error), error);
}

#include "arrow/shape.h"

/* The one repeated child that a list or map must have. A group without it reads as a struct. */
static const pcow_node *repeated_child(const pcow_node *node) {
    const bool has_one = node->child_count == 1 && node->children[0].repetition == PCOW_REPEATED;
    return has_one ? node->children : NULL;
}

/* Old writers put MAP_KEY_VALUE where MAP belongs. */
static bool is_annotated_map(const pcow_node *node) {
    return node->type.logical == PCOW_LOGICAL_MAP ||
           node->type.logical == PCOW_LOGICAL_MAP_KEY_VALUE;
}

/* The shape of one occurrence of `node`, whatever its repetition. */
static pcow_shape shape_of_one(const pcow_node *node) {
    pcow_shape shape = {.kind = node->is_leaf ? PCOW_SHAPE_PRIMITIVE : PCOW_SHAPE_STRUCT,
                        .node = node,
                        .present = node->definition_level,
                        .is_nullable = node->repetition == PCOW_OPTIONAL};
    const pcow_node *repeated = repeated_child(node);
    if (repeated && (node->type.logical == PCOW_LOGICAL_LIST || is_annotated_map(node))) {
        const bool has_pairs = is_annotated_map(node) && repeated->child_count == 2;
        shape.kind = has_pairs ? PCOW_SHAPE_MAP : PCOW_SHAPE_LIST;
        shape.repeated = repeated;
    }
    return shape;
}

pcow_shape pcow_shape_of(const pcow_node *node) {
    if (node->repetition != PCOW_REPEATED)
        return shape_of_one(node);
    return (pcow_shape){.kind = PCOW_SHAPE_LIST,
                        .node = node,
                        .repeated = node,
                        .present = (uint8_t)(node->definition_level - 1)};
}

static bool has_legacy_element_name(const pcow_node *repeated) {
    const char *list = repeated->parent->name;
    const size_t size = strlen(list);
    return strcmp(repeated->name, "array") == 0 || (strncmp(repeated->name, list, size) == 0 &&
                                                    strcmp(repeated->name + size, "_tuple") == 0);
}

/* The backward-compatibility rules of LogicalTypes.md: whether the repeated node is itself the
 * element, and not just a wrapper around it. */
static bool repeats_the_element(const pcow_shape *list) {
    const pcow_node *repeated = list->repeated;
    if (repeated == list->node || repeated->child_count != 1)
        return true;
    if (is_annotated_map(list->node))
        return false;
    return repeated_child(repeated) || has_legacy_element_name(repeated);
}

pcow_shape pcow_shape_child(const pcow_shape *shape, size_t index) {
    const pcow_node *repeated = shape->repeated;
    if (shape->kind == PCOW_SHAPE_MAP)
        return (pcow_shape){.kind = PCOW_SHAPE_STRUCT,
                            .node = repeated,
                            .present = repeated->definition_level,
                            .is_entry = true};
    if (shape->kind == PCOW_SHAPE_LIST)
        return repeats_the_element(shape) ? shape_of_one(repeated)
                                          : pcow_shape_of(repeated->children);
    pcow_shape field = pcow_shape_of(&shape->node->children[index]);
    /* Presto and Hive declare keys optional, but no reader takes a null one. */
    if (shape->is_entry && index == 0)
        field.is_nullable = false;
    return field;
}

pcow_shape pcow_shape_toward(const pcow_shape *shape, const pcow_leaf *leaf) {
    const pcow_node *node = leaf->node;
    if (shape->kind != PCOW_SHAPE_STRUCT)
        return pcow_shape_child(shape, 0);
    while (node->parent != shape->node)
        node = node->parent;
    return pcow_shape_child(shape, (size_t)(node - shape->node->children));
}

/* How the elements of a schema read as primitives, structs, lists and maps.
 *
 * Parquet spells a list with one, two or three elements, by the age of the writer. A shape hides
 * which: a list has one child, its element, and a map has one, the struct of a key and a value. */
#ifndef PCOW_ARROW_SHAPE_H
#define PCOW_ARROW_SHAPE_H

#include "format/schema.h"

typedef enum pcow_shape_kind {
    PCOW_SHAPE_PRIMITIVE,
    PCOW_SHAPE_STRUCT,
    PCOW_SHAPE_LIST, /* also a map with no values, as the list of its keys */
    PCOW_SHAPE_MAP
} pcow_shape_kind;

typedef struct pcow_shape {
    pcow_shape_kind kind;
    const pcow_node *node;     /* gives the name, the field id and the leaves */
    const pcow_node *repeated; /* of a list or map: its levels are those of an element */
    uint8_t present;           /* the least definition level at which it is not null */
    bool is_nullable;
    bool is_entry; /* the struct that a map repeats */
} pcow_shape;

/* The shape of a top-level column, or of a field of a struct. */
pcow_shape pcow_shape_of(const pcow_node *node);

static inline size_t pcow_shape_child_count(const pcow_shape *shape) {
    return shape->repeated ? 1 : shape->node->child_count;
}

pcow_shape pcow_shape_child(const pcow_shape *shape, size_t index);

/* The child that holds a leaf. */
pcow_shape pcow_shape_toward(const pcow_shape *shape, const pcow_leaf *leaf);

/* Whether a list's repeated node is its element, as old writers have it. Under this name that
 * holds whatever the list is called, and however few fields the element has. */
#define PCOW_TWO_LEVEL_NAME "array"
static inline bool pcow_shape_has_two_levels(const pcow_shape *shape) {
    return shape->kind == PCOW_SHAPE_LIST && shape->repeated != shape->node &&
           pcow_shape_child(shape, 0).node == shape->repeated;
}

/* Writers name the parts of lists and maps as they please. */
static inline bool pcow_shape_goes_by_position(const pcow_shape *shape) {
    return shape->repeated || shape->is_entry;
}

static inline bool pcow_node_holds(const pcow_node *node, size_t leaf) {
    return leaf >= node->first_leaf && leaf - node->first_leaf < node->leaf_count;
}

#endif

#include "format/schema.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/names.h"
#include "format/fields.h"

/* Each path repeats the names above it, so a small schema could spell out gigabytes. */
enum { MOST_PATH_BYTES = 64 << 20 };

enum { WORTH_HASHING = 64 }; /* columns */

typedef struct builder {
    const pcow_thrift *elements;
    const pcow_thrift *column_orders;
    size_t next;      /* element */
    size_t unclaimed; /* elements that no group so far counts among its children */
    pcow_arena *arena;
    pcow_leaf *leaves;
    size_t leaf_count;
    size_t path_bytes;
} builder;

static int column_order(const builder *build, size_t leaf) {
    if (!build->column_orders || leaf >= build->column_orders->count)
        return 0;
    const pcow_thrift *order = &build->column_orders->items[leaf];
    return order->count ? order->items[0].id : -1;
}

static void add_leaf(builder *build, const pcow_node *node) {
    build->leaves[build->leaf_count] = (pcow_leaf){
        .node = node,
        .path = node->path,
        .type = node->type,
        .order = pcow_order_of(&node->type, column_order(build, build->leaf_count)),
        .max_definition = node->definition_level,
        .max_repetition = node->repetition_level,
    };
    build->leaf_count++;
}

/* Reads all of an element but its children. */
static pcow_status read_element(builder *build, const pcow_thrift *element, pcow_node *node,
                                pcow_error *error) {
    const pcow_node *parent = node->parent;
    node->name = pcow_arena_text(build->arena, pcow_thrift_binary(element, ELEMENT_NAME));
    node->path = parent ? node->name : "";
    if (node->name && parent && parent->parent)
        node->path = pcow_arena_printf(build->arena, "%s.%s", parent->path, node->name);
    PCOW_TRY_MEMORY(node->name && node->path, error);
    if (!parent)
        return PCOW_OK;
    build->path_bytes += strlen(node->path);
    if (build->path_bytes > MOST_PATH_BYTES)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "the paths of the columns take over %d MiB",
                         MOST_PATH_BYTES >> 20);

    const int64_t repetition = pcow_thrift_int(element, ELEMENT_REPETITION, PCOW_REQUIRED);
    if (repetition < PCOW_REQUIRED || repetition > PCOW_REPEATED)
        return PCOW_FAIL(error, PCOW_CORRUPT, "repetition %" PRId64 " is unknown", repetition);
    node->repetition = (pcow_repetition)repetition;
    node->definition_level = (uint8_t)(parent->definition_level + (repetition != PCOW_REQUIRED));
    node->repetition_level = (uint8_t)(parent->repetition_level + (repetition == PCOW_REPEATED));
    node->has_field_id = pcow_thrift_field(element, ELEMENT_FIELD_ID, PCOW_THRIFT_I32) != NULL;
    node->field_id = (int32_t)pcow_thrift_int(element, ELEMENT_FIELD_ID, 0);
    node->is_leaf = pcow_thrift_int(element, ELEMENT_NUM_CHILDREN, 0) == 0 &&
                    pcow_thrift_field(element, ELEMENT_TYPE, PCOW_THRIFT_I32);
    return pcow_type_read(element, !node->is_leaf, &node->type, error);
}

static pcow_status read_node(builder *build, pcow_node *node, size_t depth, pcow_error *error) {
    if (depth > PCOW_MAX_DEPTH)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "the schema is nested over %d levels deep",
                         PCOW_MAX_DEPTH);
    node->first_element = build->next;
    const pcow_thrift *element = &build->elements->items[build->next++];
    const pcow_status status = read_element(build, element, node, error);
    PCOW_TRY(pcow_in_column(status, error, node->path));
    node->first_leaf = build->leaf_count;
    if (node->is_leaf)
        add_leaf(build, node);

    node->child_count = (size_t)pcow_thrift_int(element, ELEMENT_NUM_CHILDREN, 0);
    if (node->child_count > build->unclaimed)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the schema ends inside a group");
    build->unclaimed -= node->child_count;
    pcow_node *children = PCOW_NEW(build->arena, pcow_node, node->child_count);
    PCOW_TRY(pcow_arena_status(build->arena, error));
    node->children = children;
    for (size_t i = 0; i < node->child_count; i++) {
        children[i].parent = node;
        PCOW_TRY(read_node(build, &children[i], depth + 1, error));
    }
    node->leaf_count = build->leaf_count - node->first_leaf;
    node->element_count = build->next - node->first_element;
    return PCOW_OK;
}

/* The slot of the first column with this name, or else a free one. */
static size_t slot_of(const pcow_node *root, const uint32_t *slots, const char *name) {
    const size_t count = 2 * root->child_count;
    size_t at = XXH3_64bits(name, strlen(name)) % count;
    while (slots[at] && strcmp(root->children[slots[at] - 1].name, name) != 0)
        at = (at + 1) % count;
    return at;
}

static pcow_status hash_names(pcow_schema *schema, pcow_arena *arena, pcow_error *error) {
    const pcow_node *root = schema->root;
    uint32_t *slots = PCOW_NEW(arena, uint32_t, 2 * root->child_count);
    PCOW_TRY_MEMORY(slots, error);
    for (size_t i = root->child_count; i-- > 0;)
        slots[slot_of(root, slots, root->children[i].name)] = (uint32_t)i + 1;
    schema->by_name = slots;
    return PCOW_OK;
}

pcow_status pcow_schema_read(const pcow_thrift *metadata, pcow_arena *arena, pcow_schema *schema,
                             pcow_error *error) {
    builder build = {.elements = pcow_thrift_structs(metadata, FILE_SCHEMA),
                     .column_orders = pcow_thrift_structs(metadata, FILE_COLUMN_ORDERS),
                     .arena = arena};
    if (!build.elements || build.elements->count == 0)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the footer has no schema");
    build.unclaimed = build.elements->count - 1;
    build.leaves = PCOW_NEW(arena, pcow_leaf, build.elements->count);
    pcow_node *root = PCOW_NEW(arena, pcow_node, 1);
    PCOW_TRY_MEMORY(build.leaves && root, error);
    PCOW_TRY(read_node(&build, root, 0, error));
    if (build.next != build.elements->count)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the schema has elements outside its root");
    *schema = (pcow_schema){root, build.leaves, .leaf_count = build.leaf_count};
    return root->child_count >= WORTH_HASHING ? hash_names(schema, arena, error) : PCOW_OK;
}

void pcow_chunk_set_path(const pcow_thrift *metadata, const pcow_node *leaf, pcow_arena *arena,
                         pcow_thrift *meta) {
    size_t depth = 0;
    for (const pcow_node *node = leaf; node->parent; node = node->parent)
        depth++;
    pcow_thrift *path = pcow_thrift_set_list(arena, meta, META_PATH, PCOW_THRIFT_BINARY, depth);
    for (const pcow_node *node = leaf; path && node->parent; node = node->parent) {
        const pcow_bytes name = pcow_thrift_binary(pcow_element_of(metadata, node), ELEMENT_NAME);
        path[--depth].bytes = name.data;
        path[depth].count = (uint32_t)name.size;
    }
}

const pcow_thrift *pcow_element_of(const pcow_thrift *metadata, const pcow_node *node) {
    return pcow_thrift_structs(metadata, FILE_SCHEMA)->items + node->first_element;
}

static bool is_struct(const pcow_node *node) {
    const pcow_logical logical = node->type.logical;
    return !node->is_leaf && node->repetition != PCOW_REPEATED && logical != PCOW_LOGICAL_LIST &&
           logical != PCOW_LOGICAL_MAP && logical != PCOW_LOGICAL_MAP_KEY_VALUE;
}

/* The first node that `name` means, other than `but`. */
static const pcow_node *lookup_below(const pcow_node *group, const char *name, bool in_any_case,
                                     const pcow_node *but) {
    for (size_t i = 0; i < group->child_count; i++) {
        const pcow_node *at = &group->children[i];
        if (!at->is_dropped && at != but &&
            (in_any_case ? pcow_same_name(name, at->name) : !strcmp(name, at->name)))
            return at;
    }
    for (size_t i = 0; i < group->child_count; i++) {
        const pcow_node *child = &group->children[i];
        const char *rest =
            is_struct(child) && *child->name && (in_any_case || pcow_starts_with(name, child->name))
                ? pcow_name_after(name, child->name)
                : NULL;
        const pcow_node *found =
            rest && *rest == '.' ? lookup_below(child, rest + 1, in_any_case, but) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

const pcow_node *pcow_schema_lookup(const pcow_schema *schema, const char *name) {
    const uint32_t hit =
        schema->by_name ? schema->by_name[slot_of(schema->root, schema->by_name, name)] : 0;
    if (hit && !schema->root->children[hit - 1].is_dropped)
        return &schema->root->children[hit - 1];
    const pcow_node *exact = lookup_below(schema->root, name, false, NULL);
    return exact ? exact : lookup_below(schema->root, name, true, NULL);
}

pcow_status pcow_schema_resolve(const pcow_schema *schema, const char *name, const pcow_node **node,
                                pcow_error *error) {
    *node = pcow_schema_lookup(schema, name);
    const pcow_node *rival = *node && strcmp((*node)->path, name) != 0
                                 ? lookup_below(schema->root, name, true, *node)
                                 : NULL;
    if (!rival)
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "\"%s\" could mean \"%s\" or \"%s\"", name,
                     (*node)->path, rival->path);
}

static void find_nearest(const pcow_node *group, const char *name, const char **nearest,
                         size_t *least) {
    for (size_t i = 0; i < group->child_count; i++) {
        const pcow_node *child = &group->children[i];
        const size_t to_path = pcow_name_distance(name, child->path),
                     to_name = pcow_name_distance(name, child->name);
        const size_t edits = PCOW_MIN(to_path, to_name + 1);
        const bool is_close =
            PCOW_MIN(to_path, to_name) <= strnlen(name, PCOW_LONGEST_COMPARED) / 2;
        if (is_close && edits < *least) {
            *least = edits;
            *nearest = child->path;
        }
        if (is_struct(child))
            find_nearest(child, name, nearest, least);
    }
}

pcow_status pcow_schema_find(const pcow_schema *schema, const char *name, const pcow_node **node,
                             pcow_error *error) {
    PCOW_TRY(pcow_schema_resolve(schema, name, node, error));
    if (*node)
        return PCOW_OK;
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    find_nearest(schema->root, name, &nearest, &least);
    if (!nearest)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "there is no column \"%s\"", name);
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                     "there is no column \"%s\"; the nearest is \"%s\"", name, nearest);
}

#include "surgery/unshred.h"

#include "format/variant.h"

/* The next slot of a leaf, and the next of its values. */
typedef struct place {
    size_t slot;
    size_t value;
} place;

typedef struct walk {
    const pcow_records *leaves;
    place *places;
    size_t first_leaf;
    pcow_bytes metadata; /* of the value at hand */
    pcow_buffer *out;
    bool is_damaged;
} walk;

/* The levels of the next slot below a node; zero after the last. */
static uint8_t next_level(const walk *w, const pcow_node *node, bool of_repetition) {
    const size_t leaf = node->first_leaf - w->first_leaf, slot = w->places[leaf].slot;
    if (slot >= w->leaves[leaf].slots)
        return 0;
    return (of_repetition ? pcow_records_repetition : pcow_records_definition)(&w->leaves[leaf],
                                                                               slot);
}

static bool is_present(const walk *w, const pcow_node *node) {
    return node && next_level(w, node, false) >= node->definition_level;
}

/* Passes one slot of each leaf of a node, and gives the value that the last of them has. */
static pcow_bytes take(walk *w, const pcow_node *node) {
    pcow_bytes value = {0};
    for (size_t i = 0; node && i < node->leaf_count; i++) {
        const pcow_records *leaf = &w->leaves[node->first_leaf - w->first_leaf + i];
        place *at = &w->places[leaf - w->leaves];
        if (at->slot >= leaf->slots)
            w->is_damaged = true;
        else if (pcow_records_definition(leaf, at->slot++) == leaf->leaf->max_definition)
            value = pcow_values_get(&leaf->values, at->value++);
    }
    return value;
}

static void close_members(walk *w, size_t start, bool is_object, const pcow_buffer *members) {
    w->out->failed |= members->failed;
    w->is_damaged |=
        !pcow_variant_close(w->out, start, is_object, PCOW_ITEMS(pcow_variant_member, *members),
                            PCOW_ITEM_COUNT(pcow_variant_member, *members));
}

static bool put_value(walk *w, const pcow_node *group);

static void put_array(walk *w, const pcow_node *repeated) {
    const size_t start = w->out->size;
    PCOW_AUTO(pcow_buffer) members = {0};
    bool has_more = is_present(w, repeated);
    if (!has_more)
        take(w, repeated);
    for (; has_more && !w->is_damaged;
         has_more = next_level(w, repeated, true) == repeated->repetition_level) {
        const pcow_variant_member element = {.start = w->out->size};
        pcow_buffer_append(&members, &element, sizeof element);
        if (!put_value(w, repeated->children))
            pcow_variant_put_null(w->out);
    }
    close_members(w, start, false, &members);
}

/* `rest` is an object of the fields that are not shredded, or empty. */
static void put_object(walk *w, const pcow_node *fields, pcow_bytes rest) {
    const size_t start = w->out->size;
    PCOW_AUTO(pcow_buffer) members = {0};
    for (const pcow_node *at = fields->children; at < fields->children + fields->child_count;
         at++) {
        pcow_variant_member field = {w->out->size, .name = pcow_bytes_of_text(at->name)};
        if (!put_value(w, at))
            continue;
        w->is_damaged |= !pcow_variant_find_id(w->metadata, &field);
        pcow_buffer_append(&members, &field, sizeof field);
    }
    w->is_damaged |= rest.size && !pcow_variant_put_fields(w->out, w->metadata, rest, &members);
    close_members(w, start, true, &members);
}

/* False if it is missing. */
static bool put_value(walk *w, const pcow_node *group) {
    const pcow_node *typed = pcow_variant_part(group, "typed_value");
    const pcow_bytes whole = take(w, pcow_variant_part(group, "value"));
    if (!is_present(w, typed)) {
        take(w, typed);
        pcow_buffer_append(w->out, whole.data, whole.size);
        return whole.size > 0;
    }
    if (typed->is_leaf) {
        const pcow_bytes value = take(w, typed);
        w->is_damaged = w->is_damaged || !pcow_variant_put_primitive(w->out, &typed->type, value);
    } else if (typed->type.logical == PCOW_LOGICAL_LIST) {
        put_array(w, typed->children);
    } else {
        put_object(w, typed, whole);
    }
    return true;
}

static bool is_bytes(const pcow_node *node) {
    return node->is_leaf && node->type.physical == PCOW_BYTE_ARRAY &&
           node->repetition != PCOW_REPEATED;
}

/* Whether a group has a value, a typed one or both, and so many `others`. */
static bool is_well_formed(const pcow_node *group, size_t others) {
    const pcow_node *value = pcow_variant_part(group, "value");
    const pcow_node *typed = pcow_variant_part(group, "typed_value");
    if ((!value && !typed) || group->child_count != others + !!value + !!typed ||
        (value && !is_bytes(value)) || (typed && typed->repetition == PCOW_REPEATED))
        return false;
    if (!typed || typed->is_leaf)
        return true;
    if (typed->type.logical == PCOW_LOGICAL_LIST) {
        if (typed->child_count != 1 || typed->children->repetition != PCOW_REPEATED ||
            typed->children->child_count != 1)
            return false;
        typed = typed->children;
    }
    for (size_t i = 0; i < typed->child_count; i++)
        if (typed->children[i].repetition == PCOW_REPEATED ||
            !is_well_formed(&typed->children[i], 0))
            return false;
    return typed->child_count > 0;
}

pcow_status pcow_unshred(const pcow_node *group, const pcow_records *leaves, pcow_values *out,
                         pcow_error *error) {
    const pcow_node *metadata = pcow_variant_part(group, "metadata");
    if (!metadata || !is_bytes(metadata) || !is_well_formed(group, 1))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "it is not shredded as a VARIANT may be");
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) value = {0};
    walk w = {leaves, PCOW_NEW(&arena, place, group->leaf_count), group->first_leaf, .out = &value};
    PCOW_TRY_MEMORY(w.places, error);
    for (size_t left = leaves[metadata->first_leaf - w.first_leaf].slots; left > 0; left--) {
        if (!is_present(&w, metadata)) {
            take(&w, group);
            continue;
        }
        value.size = 0;
        w.metadata = take(&w, metadata);
        if (!put_value(&w, group))
            pcow_variant_put_null(&value);
        PCOW_TRY(pcow_buffer_status(&value, error));
        if (w.is_damaged)
            return PCOW_FAIL(error, PCOW_CORRUPT, "the parts of a shredded VARIANT do not agree");
        pcow_values_append(out, pcow_buffer_bytes(&value));
    }
    return pcow_values_status(out, error);
}

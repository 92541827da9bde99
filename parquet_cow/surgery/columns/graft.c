/* A new leaf holds no values. Inside a column it takes its levels from a neighbour, so that a
 * struct or list around it is null or empty where it was. */
#include "surgery/columns/graft.h"

#include "arrow/shape.h"
#include "base/names.h"
#include "format/fields.h"
#include "format/variant.h"
#include "surgery/columns/outline.h"

typedef struct link {
    pcow_graft graft;
    const struct link *next;
} link;

/* What is asked of one element of the file. */
typedef struct fate {
    const link *gains;
    const pcow_graft *change; /* of its name, or its end */
    bool differs;             /* in its type, or anywhere below */
} fate;

typedef struct grafting {
    pcow_outline outline;
    fate *fates;
    const pcow_node *hollow; /* a struct that would have no field left, or NULL */
} grafting;

static const pcow_node *find_again(const pcow_node *root, const pcow_node *node) {
    return node->parent ? &find_again(root, node->parent)->children[pcow_column_position(node)]
                        : root;
}

static pcow_status list_fates(grafting *g, const pcow_graft *grafts, size_t count,
                              pcow_error *error) {
    const pcow_node *root = g->outline.plan.old->schema.root;
    link *links = PCOW_NEW(&g->outline.plan.arena, link, count);
    g->fates = PCOW_NEW(&g->outline.plan.arena, fate, root->element_count);
    PCOW_TRY_MEMORY(links && g->fates, error);
    for (size_t i = count; i-- > 0;) {
        const pcow_node *place = find_again(root, grafts[i].place);
        fate *own = &g->fates[place->first_element];
        links[i] = (link){{place, grafts[i].field, grafts[i].name}, own->gains};
        if (grafts[i].field)
            own->gains = &links[i];
        else
            own->change = &links[i].graft;
        for (const pcow_node *at = grafts[i].field ? place : place->parent; at; at = at->parent)
            g->fates[at->first_element].differs = true;
    }
    return PCOW_OK;
}

/* NULL for a node that is dropped. */
static const char *name_of(const grafting *g, const pcow_node *node) {
    const pcow_graft *change = g->fates[node->first_element].change;
    return change ? change->name : node->name;
}

static size_t put_donors(grafting *g, const pcow_node *node, const pcow_graft *graft) {
    const size_t element = pcow_outline_put(&g->outline, g->outline.plan.donor, node, graft);
    if (node == graft->field && node->repetition == PCOW_REQUIRED)
        pcow_outline_set(&g->outline, element, ELEMENT_REPETITION, PCOW_OPTIONAL);
    for (size_t i = 0; i < node->child_count; i++)
        put_donors(g, &node->children[i], graft);
    return element;
}

static void put_own(grafting *g, const pcow_node *node) {
    pcow_outline *outline = &g->outline;
    const link *gain = g->fates[node->first_element].gains;
    const size_t element = node->is_leaf && gain
                               ? put_donors(g, gain->graft.field, &gain->graft)
                               : pcow_outline_put(outline, outline->plan.old, node, NULL);
    pcow_outline_name(outline, element, name_of(g, node));
    if (node->is_leaf)
        return;
    int64_t count = 0;
    for (const pcow_node *at = node->children; at < node->children + node->child_count; at++) {
        if (name_of(g, at)) {
            put_own(g, at);
            count++;
        }
    }
    for (; gain; gain = gain->next, count++)
        put_donors(g, gain->graft.field, &gain->graft);
    pcow_outline_set(outline, element, ELEMENT_NUM_CHILDREN, count);
    g->hollow = count || !node->child_count ? g->hollow : node;
}

static pcow_status make_plan(grafting *g, pcow_error *error) {
    pcow_column_plan *plan = &g->outline.plan;
    const pcow_node *root = plan->old->schema.root;
    plan->count = 0;
    for (const pcow_node *at = root->children; at < root->children + root->child_count; at++) {
        const fate *own = &g->fates[at->first_element];
        if (!name_of(g, at))
            continue;
        plan->columns[plan->count++] = (pcow_planned_column){
            at, own->differs ? at : NULL, name_of(g, at),
            .model = at->is_leaf && own->gains ? own->gains->graft.field : NULL};
        if (own->differs)
            put_own(g, at);
    }
    for (const link *gain = g->fates->gains; gain; gain = gain->next) {
        const pcow_node *field = gain->graft.field;
        plan->columns[plan->count++] =
            (pcow_planned_column){.fresh = field, .name = field->name, .model = field};
        put_donors(g, field, &gain->graft);
    }
    PCOW_TRY(pcow_plan_check_names(plan, error));
    return g->hollow ? PCOW_FAIL_IN_COLUMN(error, g->hollow->path, PCOW_UNSUPPORTED,
                                           "it would have no field left")
                     : PCOW_OK;
}

/* How many shapes lie above the leaf or struct that `node` is, on the way to a leaf in it. */
static size_t depth_of(const pcow_node *node, const pcow_leaf *leaf) {
    size_t depth = 0;
    for (pcow_shape at = pcow_shape_of(pcow_top_of(node)); at.node != node || at.repeated; depth++)
        at = pcow_shape_toward(&at, leaf);
    return depth;
}

static pcow_status convert(const pcow_outline *outline, const void *cause, const pcow_leaf *to,
                           pcow_values *constant, pcow_conversion *conversion, pcow_error *error) {
    (void)constant, (void)error;
    const pcow_node *place = ((const pcow_graft *)cause)->place;
    const pcow_leaf *neighbour =
        place->parent ? &outline->plan.old->schema.leaves[place->first_leaf] : NULL;
    const size_t shared = neighbour ? depth_of(place, neighbour) + !place->is_leaf : 0;
    *conversion = pcow_conversion_of(neighbour, to, shared, (pcow_bytes){0});
    return PCOW_OK;
}

pcow_status pcow_edit_graft_all(pcow_edit *edit, const pcow_footer *donor, const pcow_graft *grafts,
                                size_t count, pcow_error *error) {
    if (count == 0)
        return PCOW_OK;
    grafting g = {.outline.convert = convert};
    pcow_status status = pcow_outline_begin(&g.outline, edit, count, error);
    /* With no donor, the columns that differ would be described as if they were replaced. */
    g.outline.plan.donor = donor ? donor : g.outline.plan.old;
    if (status == PCOW_OK)
        status = list_fates(&g, grafts, count, error);
    if (status == PCOW_OK)
        status = make_plan(&g, error);
    return pcow_outline_end(&g.outline, status, error);
}

pcow_name_table pcow_names_of_children(const pcow_node *group, pcow_arena *arena) {
    const pcow_name_table names = pcow_name_table_new(group->child_count, arena);
    for (size_t i = 0; i < group->child_count; i++)
        pcow_name_table_add(names, i, group->children[i].name);
    return names;
}

const pcow_node *pcow_child_among(const pcow_node *group, pcow_name_table names, const char *name) {
    const pcow_node *found = NULL;
    PCOW_EACH_NAMESAKE (at, names, name) {
        const pcow_node *child = &group->children[at.number];
        if (strcmp(child->name, name) == 0 || (!found && pcow_same_name(child->name, name)))
            found = child;
    }
    return found;
}

const pcow_node *pcow_child_named(const pcow_node *group, const char *name) {
    return pcow_child_among(group, (pcow_name_table){.count = group->child_count}, name);
}

static bool is_variant(const pcow_node *node) {
    return node->type.logical == PCOW_LOGICAL_VARIANT ||
           (pcow_variant_part(node, "metadata") && pcow_variant_part(node, "typed_value"));
}

static void offer(const pcow_node *place, const pcow_node *field, pcow_buffer *grafts) {
    if (field->repetition != PCOW_REPEATED && field->leaf_count > 0)
        pcow_buffer_append(grafts, &(pcow_graft){place, field, NULL}, sizeof(pcow_graft));
}

static void compare(pcow_shape own, pcow_shape theirs, pcow_buffer *grafts);

static void compare_fields(const pcow_node *own, const pcow_node *theirs, pcow_buffer *grafts) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const pcow_name_table names = pcow_names_of_children(own, &arena);
    grafts->failed |= arena.failed;
    for (size_t i = 0; i < theirs->child_count; i++) {
        const pcow_node *field = &theirs->children[i];
        /* Files mostly agree on the order of their fields. */
        const bool is_in_place =
            i < own->child_count && !strcmp(own->children[i].name, field->name);
        const pcow_node *match =
            is_in_place ? &own->children[i] : pcow_child_among(own, names, field->name);
        if (match)
            compare(pcow_shape_of(match), pcow_shape_of(field), grafts);
        else
            offer(own, field, grafts);
    }
}

static void compare(pcow_shape own, pcow_shape theirs, pcow_buffer *grafts) {
    if (own.is_nullable && pcow_holds_only_nulls(own.node) && !pcow_holds_only_nulls(theirs.node))
        offer(own.node, theirs.node, grafts);
    if (own.kind != theirs.kind || own.is_entry != theirs.is_entry || own.node->leaf_count == 0 ||
        is_variant(own.node) || is_variant(theirs.node))
        return;
    if (pcow_shape_goes_by_position(&own))
        compare(pcow_shape_child(&own, own.is_entry), pcow_shape_child(&theirs, own.is_entry),
                grafts);
    else
        compare_fields(own.node, theirs.node, grafts);
}

void pcow_find_grafts(const pcow_schema *own, const pcow_schema *other, pcow_buffer *grafts) {
    compare_fields(own->root, other->root, grafts);
}

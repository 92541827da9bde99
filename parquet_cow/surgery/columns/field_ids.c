/* Carries field ids from one column's fields to another's. They match as a reader sees them, so it
 * does not matter how either spells its lists. */
#include <inttypes.h>

#include "arrow/shape.h"
#include "format/fields.h"
#include "surgery/columns/plan.h"

typedef struct carrier {
    pcow_column_plan *plan;
    pcow_thrift *elements;
    bool *is_new; /* by element: its id is one that it did not have in the file */
    /* A caller asks for these ids: they win, and each field must match. Otherwise they are those
     * of a replaced column, and only fill gaps. */
    bool is_asked;
} carrier;

static void carry_id(const carrier *self, const pcow_node *from, const pcow_node *to) {
    const bool is_same = to->has_field_id && from->has_field_id && to->field_id == from->field_id;
    if (is_same)
        self->is_new[to->first_element] = false;
    if (is_same || !from->has_field_id || (to->has_field_id && !self->is_asked))
        return;
    pcow_thrift_set_i32(&self->plan->arena, &self->elements[to->first_element], ELEMENT_FIELD_ID,
                        from->field_id);
    self->is_new[to->first_element] = self->is_asked;
    self->plan->changes_ids = true;
}

/* Which child of `to` matches that of `from`; SIZE_MAX for none. */
static size_t match_child(const pcow_shape *from, size_t index, const pcow_shape *to) {
    if (from->repeated || from->is_entry)
        return index < pcow_shape_child_count(to) ? index : SIZE_MAX;
    for (size_t i = 0; i < to->node->child_count; i++)
        if (strcmp(to->node->children[i].name, from->node->children[index].name) == 0)
            return i;
    return SIZE_MAX;
}

static pcow_status refuse_kind(const pcow_shape *from, const pcow_shape *to, pcow_error *error) {
    static const char *const kinds[] = {[PCOW_SHAPE_PRIMITIVE] = "a primitive",
                                        [PCOW_SHAPE_STRUCT] = "a struct",
                                        [PCOW_SHAPE_LIST] = "a list",
                                        [PCOW_SHAPE_MAP] = "a map"};
    return PCOW_FAIL_IN_COLUMN(error, to->node->path, PCOW_INVALID_ARGUMENT,
                               "it is %s, but the schema of ids has %s", kinds[to->kind],
                               kinds[from->kind]);
}

static pcow_status carry_below(const carrier *self, const pcow_shape *from, const pcow_shape *to,
                               pcow_error *error) {
    if (from->kind != to->kind)
        return self->is_asked ? refuse_kind(from, to, error) : PCOW_OK;
    for (size_t i = 0; i < pcow_shape_child_count(from); i++) {
        const pcow_shape given = pcow_shape_child(from, i);
        const size_t match = match_child(from, i, to);
        if (match == SIZE_MAX && self->is_asked)
            return PCOW_FAIL_IN_COLUMN(error, to->node->path, PCOW_INVALID_ARGUMENT,
                                       "it has no field \"%s\"", given.node->name);
        if (match == SIZE_MAX)
            continue;
        const pcow_shape child = pcow_shape_child(to, match);
        /* A bare repeated field is both a list and its element, and its one id is the list's. */
        if (child.node == to->node && given.node->has_field_id && self->is_asked)
            return PCOW_FAIL_IN_COLUMN(error, to->node->path, PCOW_UNSUPPORTED,
                                       "a bare repeated field has no place for the id of its "
                                       "element: replace the column");
        if (child.node != to->node && given.node != from->node)
            carry_id(self, given.node, child.node);
        PCOW_TRY(carry_below(self, &given, &child, error));
    }
    return PCOW_OK;
}

static int64_t id_of(const carrier *self, const pcow_node *node) {
    return pcow_thrift_int(&self->elements[node->first_element], ELEMENT_FIELD_ID, -1);
}

/* A reader that finds a field by its id must have no choice. Ids need not be unique beyond one
 * group: those that come from Protocol Buffers are not. */
static pcow_status check_unique(const carrier *self, const pcow_node *group, pcow_error *error) {
    const pcow_node *end = group->children + group->child_count;
    for (const pcow_node *field = group->children; field < end; field++) {
        const int64_t id = self->is_new[field->first_element] ? id_of(self, field) : -1;
        for (const pcow_node *other = group->children; id >= 0 && other < end; other++)
            if (other != field && id_of(self, other) == id)
                return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                                 "\"%s\" and \"%s\" would both have the field id %" PRId64,
                                 field->path, other->path, id);
        PCOW_TRY(check_unique(self, field, error));
    }
    return PCOW_OK;
}

pcow_status pcow_assign_field_ids(pcow_column_plan *plan, const pcow_node *root,
                                  pcow_thrift *elements, pcow_error *error) {
    carrier self = {plan, elements, PCOW_NEW(&plan->arena, bool, root->element_count), false};
    PCOW_TRY_MEMORY(self.is_new, error);
    for (size_t i = 0; i < plan->count; i++) {
        const pcow_planned_column *column = &plan->columns[i];
        const pcow_node *node = &root->children[i];
        self.is_asked = pcow_column_is_kept(column);
        memset(self.is_new + node->first_element, !self.is_asked, node->element_count);
        if (!column->ids)
            continue;
        const pcow_shape from = pcow_shape_of(column->ids), to = pcow_shape_of(node);
        carry_id(&self, column->ids, node);
        PCOW_TRY(carry_below(&self, &from, &to, error));
    }
    return check_unique(&self, root, error);
}

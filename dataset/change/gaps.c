#include "dataset/change/gaps.h"

#include "arrow/array.h"
#include "arrow/moment.h"
#include "arrow/shape.h"
#include "arrow/text.h"
#include "base/names.h"
#include "surgery/columns/graft.h"

static void find_gaps(const pcow_shape *shape, const pcow_array *types,
                      const struct ArrowSchema *given, pcow_buffer *gaps) {
    while (types->dictionary || pcow_datatype_is_union(&types->type)) {
        given = types->dictionary ? given->dictionary : given->children[0];
        types = types->dictionary ? types->dictionary : types->children;
    }
    if (pcow_holds_only_nulls(shape->node) && types->type.kind != PCOW_ARROW_NULL)
        pcow_buffer_append(gaps, &(pcow_gap){.place = shape->node, .given = given},
                           sizeof(pcow_gap));
    if (shape->kind == PCOW_SHAPE_PRIMITIVE ||
        (shape->repeated != NULL) != pcow_datatype_is_list(&types->type))
        return;
    const pcow_node *group = shape->node;
    PCOW_AUTO(pcow_arena) arena = {0};
    const pcow_name_table names = pcow_names_of_children(group, &arena);
    gaps->failed |= arena.failed;
    for (size_t i = 0; i < types->child_count; i++) {
        const char *name = types->children[i].name;
        const bool is_in_place =
            i < group->child_count && strcmp(group->children[i].name, name) == 0;
        const pcow_node *field =
            is_in_place ? &group->children[i] : pcow_child_among(group, names, name);
        if (pcow_shape_goes_by_position(shape) ? i < pcow_shape_child_count(shape)
                                               : field != NULL) {
            const pcow_shape child = pcow_shape_goes_by_position(shape) ? pcow_shape_child(shape, i)
                                                                        : pcow_shape_of(field);
            find_gaps(&child, &types->children[i], given->children[i], gaps);
        } else if (!pcow_shape_goes_by_position(shape)) {
            pcow_buffer_append(gaps, &(pcow_gap){.place = shape->node, .name = name},
                               sizeof(pcow_gap));
        }
    }
}

pcow_status pcow_find_inner_gaps(const pcow_payload *payload, const pcow_payload_column *column,
                                 const pcow_layout *layout, pcow_buffer *gaps, pcow_error *error) {
    const pcow_node *node = pcow_schema_lookup(layout->schema, column->name);
    if (!node || column->is_partition || (node->is_leaf && !pcow_holds_only_nulls(node)))
        return PCOW_OK;
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_array types;
    const pcow_shape shape = pcow_shape_of(node);
    const struct ArrowSchema *given = payload->input->schema.children[column->number];
    PCOW_TRY(pcow_array_open(given, NULL, &arena, &types, error));
    find_gaps(&shape, &types, given, gaps);
    return pcow_buffer_status(gaps, error);
}

pcow_gap pcow_outer_gap(const pcow_layout *layout, const pcow_node *theirs) {
    if (!theirs->parent)
        return (pcow_gap){.place = layout->schema->root};
    const pcow_gap above = pcow_outer_gap(layout, theirs->parent);
    if (above.name || above.place->is_leaf)
        return above;
    const pcow_node *own = pcow_child_named(above.place, theirs->name);
    return own ? (pcow_gap){.place = own} : (pcow_gap){.place = above.place, .name = theirs->name};
}

static bool is_within(const pcow_node *node, const pcow_node *group) {
    return node->first_element - group->first_element < group->element_count;
}

/* What another schema has in a gap that lies at or below `own`, or NULL. */
static const pcow_node *find_field(const pcow_gap *gap, pcow_shape own, pcow_shape theirs) {
    if (own.node == gap->place && !own.repeated && !gap->name)
        return own.node->repetition == PCOW_OPTIONAL && theirs.node->repetition != PCOW_REPEATED &&
                       pcow_holds_only_nulls(own.node)
                   ? theirs.node
                   : NULL;
    if (own.kind != theirs.kind || own.is_entry != theirs.is_entry)
        return NULL;
    if (own.node == gap->place && !own.repeated)
        return pcow_child_named(theirs.node, gap->name);
    for (size_t i = 0; i < pcow_shape_child_count(&own); i++) {
        const pcow_shape child = pcow_shape_child(&own, i);
        if (!is_within(gap->place, child.node))
            continue;
        if (pcow_shape_goes_by_position(&own))
            return find_field(gap, child, pcow_shape_child(&theirs, i));
        const pcow_node *field = pcow_child_named(theirs.node, child.node->name);
        return field ? find_field(gap, child, pcow_shape_of(field)) : NULL;
    }
    return NULL;
}

void pcow_gap_find_donor(pcow_gap *gap, const pcow_call *call) {
    const pcow_node *root = gap->place;
    while (root->parent)
        root = root->parent;
    for (size_t i = 0; i < pcow_layout_count(call); i++) {
        const pcow_layout *layout = pcow_layout_at(call, i);
        const pcow_node *field =
            find_field(gap, (pcow_shape){.kind = PCOW_SHAPE_STRUCT, .node = root},
                       (pcow_shape){.kind = PCOW_SHAPE_STRUCT, .node = layout->schema->root});
        if (field && field->leaf_count > 0 && (gap->name || !pcow_holds_only_nulls(field)) &&
            (!gap->field || pcow_node_says_more(field, gap->field))) {
            gap->donor = layout->file;
            gap->field = field;
        }
    }
}

static bool can_only_be_text(pcow_bytes value) {
    pcow_numeral number;
    pcow_moment moment;
    return value.size > 0 && !pcow_numeral_read(value, &number) &&
           pcow_moment_parse(value, &moment) != PCOW_FITS && !pcow_text_is(value, "true") &&
           !pcow_text_is(value, "false");
}

static bool shows_text(const pcow_gap *gap, const struct ArrowSchema *type,
                       const pcow_array *array) {
    for (size_t i = 0; i < array->child_count; i++)
        if (shows_text(gap, type->children[i], &array->children[i]))
            return true;
    const bool is_text = type == gap->given && array->type.kind == PCOW_ARROW_BYTES;
    for (size_t i = 0; is_text && i < array->length; i++)
        if (pcow_array_is_valid(array, i) && can_only_be_text(pcow_array_bytes(array, i)))
            return true;
    return false;
}

pcow_status pcow_gap_make_donor(pcow_gap *gap, const pcow_input *input, size_t column,
                                pcow_error *error) {
    bool is_known = !pcow_input_is_untyped(input, column);
    for (size_t i = 0; !is_known && i < input->array_count; i++) {
        PCOW_AUTO(pcow_arena) arena = {0};
        pcow_array rows;
        PCOW_TRY(pcow_array_open(&input->schema, &input->arrays[i], &arena, &rows, error));
        is_known = shows_text(gap, &input->schema, &rows);
    }
    if (!is_known)
        return PCOW_OK;
    struct ArrowSchema field = *gap->given, *fields = &field;
    field.name = gap->place->name;
    field.flags |= ARROW_FLAG_NULLABLE;
    const struct ArrowSchema schema = {
        .format = "+s", .name = "", .n_children = 1, .children = &fields, .release = field.release};
    PCOW_TRY(pcow_file_create(&schema, NULL, &gap->made, error));
    gap->donor = gap->made;
    gap->field = gap->donor->footer.schema.root->children;
    return PCOW_OK;
}

pcow_status pcow_gap_close(const pcow_gap *gap, pcow_edit *edit, pcow_error *error) {
    return pcow_edit_graft(edit, gap->place, &gap->donor->footer, gap->field, error);
}

/* Brings a file's schema in line with the table's, as one plan for an edit's columns. A leaf keeps
 * its chunks unless it lacks the room that is asked for. */
#include <stdlib.h>

#include "base/arguments.h"
#include "dataset/table/mapping.h"
#include "dataset/table/needs.h"
#include "format/fields.h"
#include "format/variant.h"
#include "surgery/columns/outline.h"

typedef struct conforming {
    pcow_outline outline; /* first, so that a pointer to it is one to the whole */
    const pcow_data_file *listed;
    const pcow_mapping *mapping;
    const pcow_file *file;
    const uint8_t *needs;
    pcow_footer stored; /* the file's, with the names that it has in its Thrift */
    bool differs;       /* the column at hand does inside */
} conforming;

static const char *stored_name(const conforming *c, const pcow_node *field) {
    const char *name = c->mapping->fields[field->first_element].stored_name;
    return name && *name ? name : field->name;
}

static size_t put_element(conforming *c, const pcow_file *file, const pcow_node *node,
                          const char *name, const pcow_node *field) {
    const size_t element =
        pcow_outline_put(&c->outline, &file->footer, node, file == c->file ? NULL : field);
    c->differs |= name && pcow_outline_name(&c->outline, element, name);
    c->differs |= field->has_field_id &&
                  pcow_outline_set(&c->outline, element, ELEMENT_FIELD_ID, field->field_id);
    return element;
}

/* Puts a field as the table has it, and has all its leaves encoded. */
static void put_anew(conforming *c, const pcow_node *field) {
    const size_t element = put_element(c, c->mapping->model, field, stored_name(c, field), field);
    size_t count = 0;
    c->differs = true;
    for (const pcow_node *at = field->children; at && at < field->children + field->child_count;
         at++) {
        if (at->type.logical != PCOW_LOGICAL_NULL ||
            *c->mapping->fields[at->first_element].stored_name) {
            put_anew(c, at);
            count++;
        }
    }
    if (count < field->child_count)
        pcow_outline_set(&c->outline, element, ELEMENT_NUM_CHILDREN, (int64_t)count);
}

/* Puts all that is below a node as the file has it. It stands for `field`, which has no id. */
static void put_inside(conforming *c, const pcow_node *own, const pcow_node *field) {
    for (size_t i = 0; i < own->child_count; i++) {
        put_element(c, c->file, &own->children[i], NULL, field);
        put_inside(c, &own->children[i], field);
    }
}

static const pcow_node *held_for(const conforming *c, const pcow_node *field) {
    const pcow_node *own = c->file->counterparts[field->first_element];
    return own && own->leaf_count ? own : NULL;
}

/* Whether the file is to have a field of `group`. One that has lost all its own takes the first. */
static bool is_put(const conforming *c, const pcow_node *field, bool is_group_empty) {
    const pcow_need asked = pcow_need_of(c->needs, field);
    if (!*c->mapping->fields[field->first_element].stored_name)
        return asked == PCOW_NEEDS_COMPARABLE;
    return held_for(c, field) || asked != PCOW_NEEDS_NOTHING || is_group_empty;
}

static bool holds_none(const conforming *c, const pcow_node *group) {
    for (size_t i = 0; i < group->child_count; i++)
        if (held_for(c, &group->children[i]))
            return false;
    return true;
}

static void put(conforming *c, pcow_shape field, pcow_shape own, const char *name);

static void put_field(conforming *c, const pcow_node *field) {
    if (held_for(c, field))
        put(c, pcow_shape_of(field), pcow_shape_of(held_for(c, field)), stored_name(c, field));
    else
        put_anew(c, field);
}

static void put_fields(conforming *c, const pcow_node *group, const pcow_node *own) {
    const size_t element = PCOW_ITEM_COUNT(pcow_thrift, c->outline.elements) - 1;
    const bool is_empty = holds_none(c, group);
    size_t count = 0;
    for (const pcow_node *at = group->children; at < group->children + group->child_count; at++) {
        if (is_put(c, at, is_empty && count == 0)) {
            put_field(c, at);
            count++;
        }
    }
    c->differs |= count != own->child_count;
    pcow_outline_set(&c->outline, element, ELEMENT_NUM_CHILDREN, (int64_t)count);
}

/* The parts of a list or map keep the names that they have, which NULL stands for. */
static void put(conforming *c, pcow_shape field, pcow_shape own, const char *name) {
    if (!pcow_meets_needs(c->needs, c->outline.plan.edit, &field, &own)) {
        put_anew(c, field.node);
        return;
    }
    if (own.repeated != own.node)
        put_element(c, c->file, own.node, name, field.node);
    if (pcow_is_shredded(&field, &own))
        put_inside(c, own.node, field.node->children);
    else if (own.kind == PCOW_SHAPE_STRUCT && !own.is_entry)
        put_fields(c, field.node, own.node);
    if (own.kind == PCOW_SHAPE_LIST && pcow_shape_child(&own, 0).node != own.repeated)
        put_element(c, c->file, own.repeated, NULL, field.repeated);
    const char *inner = own.repeated == own.node          ? name
                        : pcow_shape_has_two_levels(&own) ? PCOW_TWO_LEVEL_NAME
                                                          : NULL;
    for (size_t i = 0; pcow_shape_goes_by_position(&own) && i < pcow_shape_child_count(&own); i++)
        put(c, pcow_shape_child(&field, i), pcow_shape_child(&own, i), inner);
}

/* Adds a column to the plan. Only one that differs inside stays in the outline. */
static void plan_column(conforming *c, const pcow_node *field) {
    pcow_outline *outline = &c->outline;
    const pcow_node *own = held_for(c, field);
    pcow_planned_column *column = &outline->plan.columns[outline->plan.count++];
    *column = (pcow_planned_column){.name = stored_name(c, field)};
    column->old = own ? &c->stored.schema.root->children[pcow_column_position(own)] : NULL;
    const size_t elements = outline->elements.size, leaves = outline->kept.size;
    c->differs = false;
    put_field(c, field);
    const bool is_same_leaf = own && own->is_leaf && field->is_leaf &&
                              outline->kept.size > leaves &&
                              pcow_load_u64(outline->kept.data + leaves) != PCOW_NEW_LEAF;
    if (c->differs && !is_same_leaf) {
        column->fresh = field;
        return;
    }
    column->ids = c->differs ? field : NULL;
    outline->elements.size = elements;
    outline->kept.size = outline->causes.size = leaves;
}

static pcow_status convert(const pcow_outline *outline, const void *cause, const pcow_leaf *to,
                           pcow_values *constant, pcow_conversion *conversion, pcow_error *error) {
    const conforming *c = (const conforming *)outline;
    const pcow_node *field = cause;
    return pcow_mapping_conversion(c->listed, c->file,
                                   &c->mapping->model->footer.schema.leaves[field->first_leaf], to,
                                   constant, conversion, error);
}

static pcow_status make_plan(conforming *c, pcow_edit *edit, pcow_error *error) {
    const pcow_node *root = c->mapping->model->footer.schema.root;
    pcow_column_plan *plan = &c->outline.plan;
    PCOW_TRY(
        pcow_outline_begin(&c->outline, edit, root->child_count + PCOW_LINEAGE_COLUMNS, error));
    c->stored = c->file->footer;
    PCOW_TRY(pcow_schema_read(&c->stored.thrift, &plan->arena, &c->stored.schema, error));
    plan->old = &c->stored;
    plan->count = 0;
    const bool is_empty = holds_none(c, root);
    for (const pcow_node *at = root->children; at < root->children + root->child_count; at++)
        if (is_put(c, at, is_empty && plan->count == 0))
            plan_column(c, at);
    for (size_t i = 0; i < PCOW_LINEAGE_COLUMNS; i++)
        if (c->file->lineage[i])
            plan->columns[plan->count++] = (pcow_planned_column){
                .old = &c->stored.schema.root->children[pcow_column_position(c->file->lineage[i])],
                .name = c->mapping->lineage[i].name};
    return PCOW_OK;
}

static pcow_status reshape(const pcow_data_file *listed, const pcow_file *file, pcow_edit *edit,
                           const uint8_t *needs, pcow_error *error) {
    conforming c = {{.convert = convert}, listed, listed->table->mapping, file, .needs = needs};
    return pcow_outline_end(&c.outline, make_plan(&c, edit, error), error);
}

pcow_status pcow_mapping_meet_needs(const pcow_data_file *listed, pcow_edit *edit,
                                    const uint8_t *needs, pcow_error *error) {
    const bool must_rewrite = edit->must_rewrite;
    PCOW_TRY(reshape(listed, edit->file, edit, needs, error));
    edit->must_rewrite = must_rewrite;
    return pcow_mapping_label_view(listed->table->mapping, edit, error);
}

/* `labelled` is a copy of the caller's file that has a schema of its own. */
static pcow_status adopt(const pcow_mapping *mapping, pcow_file *labelled, pcow_edit *edit,
                         pcow_error *error) {
    const pcow_listing table = {.mapping = mapping, .schema = &mapping->model->footer.schema};
    pcow_footer *footer = &labelled->footer;
    PCOW_TRY(pcow_schema_read(&footer->thrift, &footer->arena, &footer->schema, error));
    PCOW_TRY(pcow_mapping_label(mapping, PCOW_AS_FOUND, labelled, error));
    uint8_t *needs = PCOW_NEW(&footer->arena, uint8_t, table.schema->leaf_count);
    PCOW_TRY_MEMORY(needs, error);
    memset(needs, PCOW_NEEDS_READABLE, table.schema->leaf_count);
    return reshape(&(pcow_data_file){.table = &table}, labelled, edit, needs, error);
}

pcow_status pcow_edit_conform(pcow_edit *edit, const struct ArrowSchema *schema,
                              pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    pcow_file *labelled = calloc(1, sizeof *labelled + 1);
    PCOW_TRY_MEMORY(labelled, error);
    labelled->footer = edit->file->footer;
    labelled->footer.arena = (pcow_arena){0};
    pcow_mapping mapping;
    pcow_status status = pcow_mapping_make(&mapping, &(pcow_table){.schema = schema}, error);
    if (status == PCOW_OK)
        status = adopt(&mapping, labelled, edit, error);
    pcow_mapping_free(&mapping);
    pcow_file_close(labelled);
    return pcow_in_file(status, error, edit->origin->name);
}

pcow_status pcow_mapping_conform(const pcow_data_file *listed, pcow_edit *edit,
                                 const pcow_batch *batch, pcow_error *error) {
    static const uint8_t of_kind[] = {
        [PCOW_CELLS_GIVEN] = PCOW_NEEDS_VALUES, [PCOW_CELLS_BESIDE] = PCOW_NEEDS_NULLS};
    if (!listed->table)
        return PCOW_OK;
    const size_t count = listed->table->schema->leaf_count;
    uint8_t *needs = PCOW_NEW(&edit->arena, uint8_t, count);
    PCOW_TRY_MEMORY(needs, error);
    for (size_t i = 0; batch && i < count; i++)
        needs[i] = of_kind[batch->leaves[i].kind];
    const pcow_mapped_field *fields = listed->table->mapping->fields;
    for (size_t i = 0; i < count; i++) {
        const pcow_node *leaf = listed->table->schema->leaves[i].node;
        const uint8_t least =
            pcow_is_whole_variant(leaf->parent) ? PCOW_NEEDS_VALUES : PCOW_NEEDS_PRESENCE;
        if (fields[leaf->first_element].is_always_stored)
            needs[i] = PCOW_MAX(needs[i], least);
    }
    return pcow_mapping_meet_needs(listed, edit, needs, error);
}

pcow_status pcow_mapping_conform_whole(const pcow_data_file *listed, pcow_edit *edit,
                                       pcow_error *error) {
    if (!listed->table)
        return PCOW_OK;
    const size_t count = listed->table->schema->leaf_count;
    uint8_t *needs = PCOW_NEW(&edit->arena, uint8_t, count);
    PCOW_TRY_MEMORY(needs, error);
    return pcow_mapping_meet_needs(listed, edit, memset(needs, PCOW_NEEDS_VALUES, count), error);
}

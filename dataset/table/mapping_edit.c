/* Brings a file's schema in line with the table's, as one plan for an edit's columns. A leaf keeps
 * its chunks unless it lacks the room that is asked for. */
#include <stddef.h>
#include <stdlib.h>

#include "arrow/cast.h"
#include "arrow/shape.h"
#include "base/arguments.h"
#include "dataset/table/call.h"
#include "format/fields.h"
#include "format/variant.h"
#include "key/canonical.h"
#include "surgery/columns/plan.h"

/* What is asked of a leaf. Each of the first four asks more than the one before. */
typedef enum need {
    NOTHING,
    PRESENCE,   /* it is there */
    NULLS,      /* and null wherever the table allows */
    VALUES,     /* and takes each value of the table's type */
    READABLE,   /* it is there, and Iceberg's readers take it for the table's type */
    COMPARABLE, /* it is there, and its canonical values are the table's */
} need;

typedef struct conforming {
    const pcow_data_file *listed;
    const pcow_mapping *mapping;
    const pcow_file *file;
    const uint8_t *needs; /* by leaf of the model */
    pcow_column_plan plan;
    pcow_footer stored;   /* the file's, with the names that it has in its Thrift */
    pcow_buffer elements; /* pcow_thrift: the schema of the columns that differ inside */
    pcow_buffer fields;   /* size_t, by leaf of those: the model's... */
    pcow_buffer kept;     /* ...and the file's, or PCOW_NEW_LEAF */
    bool differs;         /* the column at hand does */
} conforming;

static need need_of(const conforming *c, const pcow_node *field) {
    uint8_t most = NOTHING;
    for (size_t i = 0; i < field->leaf_count; i++)
        most = PCOW_MAX(most, c->needs[field->first_leaf + i]);
    return (need)most;
}

static bool takes_values(const pcow_type *own, const pcow_type *field) {
    const pcow_target a = pcow_target_of(own), b = pcow_target_of(field);
    if (a.domain == PCOW_DOMAIN_DECIMAL)
        return a.domain == b.domain && own->scale == field->scale &&
               own->precision >= field->precision;
    if (a.domain == PCOW_DOMAIN_BYTES)
        return a.domain == b.domain && own->width == field->width &&
               (own->logical == field->logical || own->logical == PCOW_LOGICAL_NONE);
    return a.domain == b.domain && own->is_unsigned == field->is_unsigned &&
           a.integer_width >= b.integer_width && a.per_second >= b.per_second &&
           !a.per_second == !b.per_second;
}

static bool reads_as(const pcow_type *own, const pcow_type *field) {
    if (pcow_domain_of(own) != pcow_domain_of(field) || own->is_unsigned ||
        own->logical == PCOW_LOGICAL_FLOAT16 || own->physical == PCOW_INT96)
        return false;
    if (pcow_domain_of(own) == PCOW_DOMAIN_BYTES)
        return own->logical == field->logical && (!field->width || own->width == field->width);
    return own->scale == field->scale && own->unit == field->unit &&
           (own->logical != PCOW_LOGICAL_TIMESTAMP || own->is_utc == field->is_utc);
}

/* A file may have optional what the table always has. Elsewhere that would let a null in. */
static bool has_same_nulls(const pcow_shape *field, const pcow_shape *own) {
    return field->present == 0 ||
           (field->node->repetition == PCOW_OPTIONAL) == (own->node->repetition == PCOW_OPTIONAL);
}

static bool is_shredded(const pcow_shape *field, const pcow_shape *own) {
    return pcow_is_whole_variant(field->node) && own->kind == PCOW_SHAPE_STRUCT &&
           pcow_variant_is_shredded(own->node);
}

static bool fits(const conforming *c, const pcow_shape *field, const pcow_shape *own) {
    const need asked = need_of(c, field->node);
    const pcow_type *type = &own->node->type, *wanted = &field->node->type;
    /* A bare repeated field has no place for the id of its element. */
    if (own->repeated == own->node && field->node->has_field_id && asked != COMPARABLE)
        return false;
    if (asked <= PRESENCE)
        return true;
    if (own->kind != field->kind || is_shredded(field, own) ||
        (asked <= VALUES && !has_same_nulls(field, own)))
        return false;
    if (own->kind == PCOW_SHAPE_LIST && pcow_shape_child(own, 0).node == own->repeated) {
        const pcow_shape element = pcow_shape_child(field, 0), held = pcow_shape_child(own, 0);
        return fits(c, &element, &held);
    }
    if (own->kind != PCOW_SHAPE_PRIMITIVE || asked == NULLS)
        return true;
    if (asked == COMPARABLE)
        return pcow_check_comparable(type, wanted, NULL) == PCOW_OK;
    const size_t categories =
        pcow_conventions_categories(c->plan.edit->conventions, own->node->first_leaf);
    return asked == READABLE
               ? reads_as(type, wanted)
               : takes_values(type, wanted) && (!categories || categories >= INT32_MAX);
}

static const char *stored_name(const conforming *c, const pcow_node *field) {
    const char *name = c->mapping->fields[field->first_element].stored_name;
    return name && *name ? name : field->name;
}

static void put_element(conforming *c, const pcow_file *file, const pcow_node *node,
                        const char *name, const pcow_node *field) {
    pcow_arena *arena = &c->plan.arena;
    pcow_thrift element = pcow_thrift_clone(arena, pcow_element_of(&file->footer.thrift, node));
    if (name &&
        !pcow_bytes_equal(pcow_thrift_binary(&element, ELEMENT_NAME), pcow_bytes_of_text(name))) {
        pcow_thrift_set_binary(arena, &element, ELEMENT_NAME, pcow_bytes_of_text(name));
        c->differs = true;
    }
    if (field->has_field_id && !(node->has_field_id && node->field_id == field->field_id)) {
        pcow_thrift_set_i32(arena, &element, ELEMENT_FIELD_ID, field->field_id);
        c->differs = true;
    }
    pcow_buffer_append(&c->elements, &element, sizeof element);
    if (node->is_leaf) {
        const size_t kept = file == c->file ? node->first_leaf : PCOW_NEW_LEAF;
        pcow_buffer_append(&c->fields, &field->first_leaf, sizeof field->first_leaf);
        pcow_buffer_append(&c->kept, &kept, sizeof kept);
    }
}

static void count_children(conforming *c, size_t element, size_t count) {
    if (!c->elements.failed && !c->plan.arena.failed)
        pcow_thrift_set_i32(&c->plan.arena, &PCOW_ITEMS(pcow_thrift, c->elements)[element],
                            ELEMENT_NUM_CHILDREN, (int64_t)count);
}

/* Puts a field as the table has it, and has all its leaves encoded. */
static void put_anew(conforming *c, const pcow_node *field) {
    const size_t element = PCOW_ITEM_COUNT(pcow_thrift, c->elements);
    size_t count = 0;
    c->differs = true;
    put_element(c, c->mapping->model, field, stored_name(c, field), field);
    for (const pcow_node *at = field->children; at && at < field->children + field->child_count;
         at++) {
        if (at->type.logical != PCOW_LOGICAL_NULL ||
            *c->mapping->fields[at->first_element].stored_name) {
            put_anew(c, at);
            count++;
        }
    }
    if (count < field->child_count)
        count_children(c, element, count);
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
    const need asked = need_of(c, field);
    if (!*c->mapping->fields[field->first_element].stored_name)
        return asked == COMPARABLE;
    return held_for(c, field) || asked != NOTHING || is_group_empty;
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
    const size_t element = PCOW_ITEM_COUNT(pcow_thrift, c->elements) - 1;
    const bool is_empty = holds_none(c, group);
    size_t count = 0;
    for (const pcow_node *at = group->children; at < group->children + group->child_count; at++) {
        if (is_put(c, at, is_empty && count == 0)) {
            put_field(c, at);
            count++;
        }
    }
    c->differs |= count != own->child_count;
    count_children(c, element, count);
}

/* The parts of a list or map keep the names that they have, which NULL stands for. */
static void put(conforming *c, pcow_shape field, pcow_shape own, const char *name) {
    if (!fits(c, &field, &own)) {
        put_anew(c, field.node);
        return;
    }
    if (own.repeated != own.node)
        put_element(c, c->file, own.node, name, field.node);
    if (is_shredded(&field, &own))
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

/* Adds a column to the plan. Only one that differs inside stays in `elements`. */
static bool plan_column(conforming *c, const pcow_node *field) {
    const pcow_node *own = held_for(c, field);
    pcow_planned_column *column = &c->plan.columns[c->plan.count++];
    *column = (pcow_planned_column){.name = stored_name(c, field)};
    column->old = own ? &c->stored.schema.root->children[pcow_column_position(own)] : NULL;
    const size_t elements = c->elements.size, leaves = c->kept.size;
    c->differs = false;
    put_field(c, field);
    const bool is_same_leaf = own && own->is_leaf && field->is_leaf && c->kept.size > leaves &&
                              pcow_load_u64(c->kept.data + leaves) != PCOW_NEW_LEAF;
    if (c->differs && !is_same_leaf) {
        column->fresh = field;
        return true;
    }
    column->ids = c->differs ? field : NULL;
    c->elements.size = elements;
    c->kept.size = c->fields.size = leaves;
    return false;
}

static pcow_status convert_leaves(conforming *c, pcow_values *constants, pcow_error *error) {
    const pcow_schema *fresh = &c->plan.fresh->footer.schema;
    const pcow_leaf *fields = c->mapping->model->footer.schema.leaves;
    pcow_conversion *conversions = PCOW_NEW(&c->plan.arena, pcow_conversion, fresh->leaf_count);
    PCOW_TRY(pcow_arena_status(&c->plan.arena, error));
    for (size_t i = 0; i < fresh->leaf_count; i++)
        if (PCOW_ITEMS(size_t, c->kept)[i] == PCOW_NEW_LEAF)
            PCOW_TRY(pcow_mapping_conversion(
                c->listed, c->file, &fields[PCOW_ITEMS(size_t, c->fields)[i]], &fresh->leaves[i],
                &constants[i], &conversions[i], error));
    return pcow_plan_convert(&c->plan, conversions, error);
}

static pcow_status plan_fresh(conforming *c, pcow_error *error) {
    pcow_column_plan *plan = &c->plan;
    pcow_thrift described = pcow_thrift_new_struct();
    pcow_thrift *elements = pcow_thrift_set_structs(&plan->arena, &described, FILE_SCHEMA,
                                                    PCOW_ITEM_COUNT(pcow_thrift, c->elements));
    const size_t count = PCOW_ITEM_COUNT(size_t, c->kept);
    pcow_values *constants = PCOW_NEW(&plan->arena, pcow_values, count);
    PCOW_TRY(pcow_arena_status(&plan->arena, error));
    memcpy(elements, c->elements.data, c->elements.size);
    PCOW_TRY(pcow_plan_open_fresh(plan, &described, NULL, error));
    const pcow_node *fresh = plan->fresh->footer.schema.root->children;
    for (pcow_planned_column *at = plan->columns; at < plan->columns + plan->count; at++) {
        if (at->fresh) {
            at->leaves = PCOW_ITEMS(size_t, c->kept) + fresh->first_leaf;
            at->fresh = fresh++;
        }
    }
    const pcow_status status = convert_leaves(c, constants, error);
    for (size_t i = 0; i < count; i++)
        pcow_values_free(&constants[i]);
    return status;
}

static pcow_status make_plan(conforming *c, pcow_edit *edit, pcow_error *error) {
    const pcow_node *root = c->mapping->model->footer.schema.root;
    PCOW_TRY(pcow_plan_begin(&c->plan, edit, root->child_count + PCOW_LINEAGE_COLUMNS, error));
    c->stored = c->file->footer;
    PCOW_TRY(pcow_schema_read(&c->stored.thrift, &c->plan.arena, &c->stored.schema, error));
    c->plan.old = &c->stored;
    c->plan.count = 0;
    put_element(c, c->mapping->model, root, NULL, root);
    const bool is_empty = holds_none(c, root);
    size_t fresh = 0;
    for (const pcow_node *at = root->children; at < root->children + root->child_count; at++)
        if (is_put(c, at, is_empty && c->plan.count == 0))
            fresh += plan_column(c, at);
    for (size_t i = 0; i < PCOW_LINEAGE_COLUMNS; i++)
        if (c->file->lineage[i])
            c->plan.columns[c->plan.count++] = (pcow_planned_column){
                .old = &c->stored.schema.root->children[pcow_column_position(c->file->lineage[i])],
                .name = c->mapping->lineage[i].name};
    count_children(c, 0, fresh);
    if (c->elements.failed || c->fields.failed || c->kept.failed || c->plan.arena.failed)
        return PCOW_OUT_OF_MEMORY(error);
    return fresh ? plan_fresh(c, error) : PCOW_OK;
}

static pcow_status reshape(const pcow_data_file *listed, const pcow_file *file, pcow_edit *edit,
                           const uint8_t *needs, pcow_error *error) {
    conforming c = {listed, listed->table->mapping, file, .needs = needs};
    const pcow_status status = pcow_plan_end(&c.plan, make_plan(&c, edit, error), error);
    pcow_buffer_free(&c.elements);
    pcow_buffer_free(&c.fields);
    pcow_buffer_free(&c.kept);
    return status;
}

static pcow_status conform(const pcow_data_file *listed, pcow_edit *edit, const uint8_t *needs,
                           pcow_error *error) {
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
    memset(needs, READABLE, table.schema->leaf_count);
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
    static const uint8_t of_kind[] = {[PCOW_CELLS_GIVEN] = VALUES, [PCOW_CELLS_BESIDE] = NULLS};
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
        const uint8_t least = pcow_is_whole_variant(leaf->parent) ? VALUES : PRESENCE;
        if (fields[leaf->first_element].is_always_stored)
            needs[i] = PCOW_MAX(needs[i], least);
    }
    return conform(listed, edit, needs, error);
}

pcow_status pcow_mapping_conform_whole(const pcow_data_file *listed, pcow_edit *edit,
                                       pcow_error *error) {
    if (!listed->table)
        return PCOW_OK;
    const size_t count = listed->table->schema->leaf_count;
    uint8_t *needs = PCOW_NEW(&edit->arena, uint8_t, count);
    PCOW_TRY_MEMORY(needs, error);
    return conform(listed, edit, memset(needs, VALUES, count), error);
}

/* Marks a column that has values in the file, but no chunks whose own could be compared. */
static pcow_status find_needs(const pcow_data_file *listed, const pcow_file *file,
                              const char *column, uint8_t *needs, pcow_error *error) {
    const pcow_schema *schema = listed->table->schema;
    const pcow_node *field = pcow_schema_lookup(schema, column);
    if (!field || !field->is_leaf)
        return PCOW_OK;
    const pcow_leaf *leaf = &schema->leaves[field->first_leaf];
    PCOW_AUTO(pcow_values) constant = {0};
    pcow_conversion way;
    PCOW_TRY(pcow_mapping_conversion(listed, file, leaf, leaf, &constant, &way, error));
    if (way.is_lacking ? constant.count > 0
                       : pcow_check_comparable(&way.from->type, &leaf->type, NULL) != PCOW_OK)
        needs[field->first_leaf] = COMPARABLE;
    return PCOW_OK;
}

/* The context of a view's source is its extension. */
static void close_view(void *context) {
    pcow_edit *edit = (void *)((char *)context - offsetof(pcow_edit, view.extension));
    pcow_file *origin = (pcow_file *)edit->origin;
    edit->view.file = NULL;
    pcow_edit_free(edit);
    pcow_file_close(origin);
}

static pcow_status provide(const pcow_data_file *listed, const char *const *columns, size_t count,
                           pcow_file *file, pcow_edit **edit, pcow_error *error) {
    const size_t leaf_count = listed->table->schema->leaf_count;
    uint8_t *needs = PCOW_NEW(&file->footer.arena, uint8_t, leaf_count);
    PCOW_TRY_MEMORY(needs, error);
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(find_needs(listed, file, columns[i], needs, error));
    if (!memchr(needs, COMPARABLE, leaf_count))
        return PCOW_OK;
    PCOW_TRY(pcow_edit_new(file, edit, error));
    return conform(listed, *edit, needs, error);
}

pcow_status pcow_data_file_open_keyed(const pcow_data_file *listed, const char *const *columns,
                                      size_t count, pcow_file **file, pcow_error *error) {
    PCOW_TRY(pcow_data_file_open(listed, file, error));
    pcow_edit *edit = NULL;
    const pcow_status status =
        listed->table ? provide(listed, columns, count, *file, &edit, error) : PCOW_OK;
    if (status == PCOW_OK && edit && edit->view.file) {
        *file = edit->view.file;
        (*file)->source.close = close_view;
        return PCOW_OK;
    }
    pcow_edit_free(edit);
    if (status != PCOW_OK) {
        pcow_file_close(*file);
        *file = NULL;
    }
    return pcow_in_file(status, error, listed->path);
}

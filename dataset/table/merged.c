#include "dataset/table/merged.h"

#include <stdlib.h>

#include "arrow/owned.h"
#include "arrow/shape.h"
#include "base/arguments.h"
#include "base/names.h"
#include "dataset/table/partition.h"
#include "format/fields.h"

typedef struct column {
    const char *name;
    const pcow_layout *layout; /* gives its type; NULL for one that is taken from the paths */
    const pcow_node *node;
    size_t partition_column;
    size_t holders; /* the layouts that have it */
    bool is_optional;
} column;

typedef struct merging {
    pcow_call *call;
    size_t layout_count;
    pcow_buffer columns;
    pcow_buffer elements; /* pcow_thrift */
    pcow_arena *arena;
} merging;

/* The column to which a file's `node` belongs, or with no node a partition column. Two columns of
 * one file stay two, however alike their names are. */
static column *find_column(const merging *m, const char *name, const pcow_schema *schema,
                           const pcow_node *node) {
    column *columns = PCOW_ITEMS(column, m->columns);
    const size_t count = PCOW_ITEM_COUNT(column, m->columns);
    /* Files mostly agree on the order of their columns. */
    const size_t guess = node ? (size_t)(node - schema->root->children) : 0;
    for (size_t i = 0; i < count; i++)
        if (strcmp(columns[(guess + i) % count].name, name) == 0)
            return &columns[(guess + i) % count];
    for (size_t i = 0; (!node || m->layout_count > 1) && i < count; i++)
        if (pcow_same_name(columns[i].name, name) &&
            (!node || pcow_schema_lookup(schema, columns[i].name) == node))
            return &columns[i];
    return NULL;
}

static void add_column(merging *m, const pcow_layout *layout, const pcow_node *node) {
    const bool is_optional = node->repetition == PCOW_OPTIONAL;
    const bool is_first_of_name =
        m->layout_count == 1 && pcow_schema_lookup(layout->schema, node->name) == node;
    column *known = is_first_of_name ? NULL : find_column(m, node->name, layout->schema, node);
    if (!known) {
        const column added = {node->name, layout, node, SIZE_MAX, 1, is_optional};
        pcow_buffer_append(&m->columns, &added, sizeof added);
        return;
    }
    known->holders++;
    known->is_optional |= is_optional;
    if (pcow_node_says_more(node, known->node) ||
        (!pcow_node_says_more(known->node, node) && known->node->repetition == PCOW_REQUIRED)) {
        known->layout = layout;
        known->node = node;
    }
}

/* A column that some files store and others leave to their paths is taken from the paths. */
static void add_partition_column(merging *m, size_t number) {
    const column added = {m->call->listing.partition_columns[number], .partition_column = number};
    column *known = find_column(m, added.name, NULL, NULL);
    if (!known)
        pcow_buffer_append(&m->columns, &added, sizeof added);
    else if (known->holders < m->layout_count)
        *known = added;
}

static void put_element(merging *m, pcow_thrift element, const char *name,
                        pcow_repetition repetition) {
    pcow_thrift_set_binary(m->arena, &element, ELEMENT_NAME, pcow_bytes_of_text(name));
    pcow_thrift_set_i32(m->arena, &element, ELEMENT_REPETITION, repetition);
    pcow_buffer_append(&m->elements, &element, sizeof element);
}

static void put_new(merging *m, const char *name, const pcow_type *type, size_t children) {
    pcow_thrift element = pcow_thrift_new_struct();
    pcow_type_write(type, children > 0, m->arena, &element);
    if (children > 0)
        pcow_thrift_set_i32(m->arena, &element, ELEMENT_NUM_CHILDREN, (int64_t)children);
    put_element(m, element, name, PCOW_OPTIONAL);
}

static pcow_status put_stored(merging *m, const column *given, pcow_error *error) {
    struct ArrowSchema trial;
    const pcow_export alone = {.columns = &given->node, .column_count = 1};
    PCOW_TRY(
        pcow_in_file(pcow_export_schema(&alone, &trial, error), error, given->layout->model->path));
    trial.release(&trial);
    const pcow_thrift *own = pcow_element_of(&given->layout->file->footer.thrift, given->node);
    const pcow_repetition repetition = given->node->repetition;
    const bool is_optional = given->is_optional || given->holders < m->layout_count;
    /* A bare repeated field cannot be null, but a list around it can. */
    const bool is_wrapped = is_optional && repetition == PCOW_REPEATED;
    if (is_wrapped)
        put_new(m, given->name, &(pcow_type){.logical = PCOW_LOGICAL_LIST}, 1);
    put_element(m, pcow_thrift_clone(m->arena, own), is_wrapped ? PCOW_TWO_LEVEL_NAME : given->name,
                is_optional && !is_wrapped ? PCOW_OPTIONAL : repetition);
    pcow_buffer_append(&m->elements, own + 1, (given->node->element_count - 1) * sizeof *own);
    return PCOW_OK;
}

static pcow_status make_schema(merging *m, pcow_footer *footer, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&m->columns, error));
    put_new(m, "", &(pcow_type){0}, PCOW_ITEM_COUNT(column, m->columns));
    PCOW_EACH (const column, each, m->columns) {
        if (each->node)
            PCOW_TRY(put_stored(m, each, error));
        else
            put_new(m, each->name, pcow_partition_type(&m->call->listing, each->partition_column),
                    0);
    }
    footer->thrift = pcow_thrift_new_struct();
    pcow_thrift *elements = pcow_thrift_set_structs(m->arena, &footer->thrift, FILE_SCHEMA,
                                                    PCOW_ITEM_COUNT(pcow_thrift, m->elements));
    PCOW_TRY_MEMORY(!m->arena->failed && !m->elements.failed, error);
    memcpy(elements, m->elements.data, m->elements.size);
    return pcow_schema_read(&footer->thrift, m->arena, &footer->schema, error);
}

/* No file is written by this mapping, so a stored name need only say that files hold the field. An
 * alias has its zero, since a name may be empty. */
static void map_fields(pcow_mapped_field *fields, const pcow_node *group) {
    for (const pcow_node *at = group->children; at < group->children + group->child_count; at++) {
        fields[at->first_element] = (pcow_mapped_field){
            .stored_name = "held", .aliases = pcow_bytes_of(at->name, strlen(at->name) + 1)};
        map_fields(fields, at);
    }
}

static void merging_free(merging *m) {
    pcow_buffer_free(&m->columns);
    pcow_buffer_free(&m->elements);
}

static pcow_status merge(pcow_call *call, const bool *wanted, pcow_error *error) {
    pcow_listing *listing = &call->listing;
    pcow_mapping *mapping = &call->mapping;
    PCOW_AUTO(merging) m = {.call = call, .arena = &mapping->arena};
    for (size_t i = 0; i < pcow_layout_count(call); i++) {
        const pcow_layout *layout = pcow_layout_at(call, i);
        if (wanted && !wanted[i])
            continue;
        m.layout_count++;
        for (size_t n = 0; n < layout->schema->root->child_count; n++)
            add_column(&m, layout, &layout->schema->root->children[n]);
    }
    for (size_t i = 0; i < listing->partition_column_count; i++)
        add_partition_column(&m, i);
    mapping->model = calloc(1, sizeof *mapping->model + 1);
    PCOW_TRY_MEMORY(mapping->model, error);
    PCOW_TRY(make_schema(&m, &mapping->model->footer, error));

    listing->mapping = mapping;
    listing->schema = &mapping->model->footer.schema;
    const pcow_node *root = listing->schema->root;
    pcow_listed_field *fields = PCOW_NEW(m.arena, pcow_listed_field, listing->field_count);
    listing->fields = fields;
    mapping->fields = PCOW_NEW(m.arena, pcow_mapped_field, root->element_count);
    PCOW_TRY(pcow_arena_status(m.arena, error));
    map_fields(mapping->fields, root);
    for (size_t i = 0; i < root->child_count; i++) {
        const column *given = &PCOW_ITEMS(column, m.columns)[i];
        if (given->node)
            continue;
        fields[given->partition_column] = (pcow_listed_field){&root->children[i], true, true};
        mapping->fields[root->children[i].first_element].stored_name = "";
    }
    return PCOW_OK;
}

void pcow_unmerge_layouts(pcow_call *call) {
    if (call->listing.format)
        return;
    pcow_mapping_free(&call->mapping);
    call->listing.schema = NULL;
    call->listing.mapping = NULL;
    call->listing.fields = NULL;
}

pcow_status pcow_merge_layouts(pcow_call *call, const bool *wanted, pcow_export *columns,
                               pcow_error *error) {
    if (!call->listing.format) {
        pcow_unmerge_layouts(call);
        PCOW_TRY(merge(call, wanted, error));
    }
    const pcow_node *root = call->listing.schema->root;
    const pcow_node **nodes = PCOW_NEW(&call->arena, const pcow_node *, root->child_count);
    for (size_t i = 0; nodes && i < root->child_count; i++)
        nodes[i] = &root->children[i];
    *columns = (pcow_export){.columns = nodes, .column_count = root->child_count};
    return pcow_arena_status(&call->arena, error);
}

static pcow_status give_no_columns(struct ArrowSchema *schema, pcow_error *error) {
    struct ArrowSchema made = {0};
    const pcow_status status = pcow_owned_schema(&made, "+s", "", (pcow_bytes){0}, 0, error);
    if (status == PCOW_OK)
        *schema = made;
    else if (made.release)
        made.release(&made);
    return status;
}

static pcow_status read_schema(const pcow_dataset *dataset, pcow_purpose purpose,
                               struct ArrowSchema *schema, pcow_error *error) {
    PCOW_AUTO(pcow_call)
    call = {dataset, purpose, purpose == PCOW_TO_INDEX ? PCOW_TABLE_INDEX : PCOW_TABLE_READ,
            .may_find_nothing = true};
    PCOW_TRY(pcow_call_enter(&call, error));
    if (call.listing.is_absent)
        return give_no_columns(schema, error);
    if (!call.listing.format)
        PCOW_TRY(pcow_survey(&call, NULL, error));
    pcow_export columns;
    PCOW_TRY(pcow_merge_layouts(&call, NULL, &columns, error));
    return pcow_export_schema(&columns, schema, error);
}

pcow_status pcow_dataset_schema(pcow_dataset *dataset, struct ArrowSchema *schema,
                                pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(schema, error);
    const pcow_status status = read_schema(dataset, PCOW_TO_GLANCE, schema, error);
    return pcow_lost_to_writer(dataset, status) ? read_schema(dataset, PCOW_TO_INDEX, schema, error)
                                                : status;
}

#include "dataset/columns/choice.h"

#include "dataset/deletes/fingerprints.h"
#include "dataset/deletes/record.h"
#include "dataset/table/additions.h"

typedef struct choosing {
    pcow_call *call;
    const pcow_schema *schema;
    const pcow_graft **chosen; /* by element */
    const char *verb;
} choosing;

/* The chosen field that a node is, or lies in; or NULL. */
static const pcow_node *find_chosen(const choosing *c, const pcow_node *node) {
    while (node && !c->chosen[node->first_element])
        node = node->parent;
    return node;
}

static pcow_status refuse_partition(const choosing *c, const char *name, pcow_error *error) {
    return PCOW_FAIL_IN_COLUMN(error, name, PCOW_UNSUPPORTED,
                               "the dataset is partitioned by it, so it cannot be %s", c->verb);
}

/* A field's new name may repeat the path of its struct. */
static pcow_status read_new_name(const pcow_node *node, const char *given, const char **name,
                                 pcow_error *error) {
    const char *rest =
        given && node->parent->parent ? pcow_name_after(given, node->parent->path) : NULL;
    *name = rest && *rest == '.' ? rest + 1 : given;
    return pcow_check_new_name(*name, error);
}

static pcow_status choose(const choosing *c, pcow_choice choice, size_t number, pcow_graft *graft,
                          pcow_error *error) {
    const char *name = choice.names[number];
    if (!name)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the name of a column is NULL");
    if (pcow_partition_column(&c->call->listing, name) != SIZE_MAX)
        return refuse_partition(c, name, error);
    PCOW_TRY(pcow_schema_find(c->schema, name, &graft->place, error));
    if (graft->place->parent->type.logical == PCOW_LOGICAL_VARIANT)
        return PCOW_FAIL_IN_COLUMN(error, name, PCOW_UNSUPPORTED,
                                   "it is a part of a VARIANT, so it cannot be %s", c->verb);
    if (c->chosen[graft->place->first_element])
        return PCOW_FAIL_IN_COLUMN(error, name, PCOW_INVALID_ARGUMENT, "it is named twice");
    c->chosen[graft->place->first_element] = graft;
    return choice.new_names
               ? read_new_name(graft->place, choice.new_names[number], &graft->name, error)
               : PCOW_OK;
}

/* NULL for one that is dropped. */
static const char *name_after(const choosing *c, const pcow_node *node) {
    const pcow_graft *graft = c->chosen[node->first_element];
    return graft ? graft->name : node->name;
}

static pcow_status check_rename(const choosing *c, const pcow_graft *graft, pcow_error *error) {
    const pcow_node *group = graft->place->parent;
    bool is_taken =
        !group->parent && pcow_partition_column(&c->call->listing, graft->name) != SIZE_MAX;
    for (const pcow_node *at = group->children; at < group->children + group->child_count; at++)
        is_taken |= at != graft->place && pcow_same_name(name_after(c, at), graft->name);
    return is_taken ? PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "there is a column \"%s\" already",
                                graft->name)
                    : PCOW_OK;
}

static pcow_status check_drop(const choosing *c, const pcow_graft *graft, pcow_error *error) {
    const pcow_node *group = graft->place->parent;
    const pcow_mapping *mapping = c->call->listing.mapping;
    for (const pcow_node *at = group->children; at < group->children + group->child_count; at++)
        if (name_after(c, at) && (!mapping || *mapping->fields[at->first_element].stored_name))
            return PCOW_OK;
    return group->parent
               ? PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                           "\"%s\" would have no field left: drop it whole", group->path)
               : PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the files would have no column left");
}

/* A record goes by the names of its columns, and holds the values of its order. */
static pcow_status check_record(const choosing *c, const pcow_delete_record *record,
                                pcow_error *error) {
    for (const char *name = NULL; record->runs.size && pcow_next_name(record->columns, &name);)
        if (find_chosen(c, pcow_schema_lookup(c->schema, name)))
            return PCOW_FAIL_IN_COLUMN(error, name, PCOW_UNSUPPORTED,
                                       "deletes are remembered by it, so it cannot be %s: wait "
                                       "until they expire, or remove %s and let late events in",
                                       c->verb, record->directory);
    return PCOW_OK;
}

static pcow_status check_records(const choosing *c, const char *state, pcow_error *error) {
    pcow_storage *storage = c->call->dataset->run.storage;
    PCOW_AUTO(pcow_buffer) names = {0};
    PCOW_TRY(pcow_delete_records_list(storage, state, &c->call->arena, &names, error));
    PCOW_EACH (const char *, name, names) {
        if (**name == '.')
            continue;
        pcow_delete_record record;
        pcow_status status = pcow_delete_record_open(&record, storage, state, *name, error);
        if (status == PCOW_OK)
            status = check_record(c, &record, error);
        pcow_delete_record_close(&record, false, false);
        PCOW_TRY(status);
    }
    return PCOW_OK;
}

static pcow_status check_dependents(const choosing *c, pcow_error *error) {
    const pcow_listing *listing = &c->call->listing;
    for (size_t i = 0; listing->format && i < listing->field_count; i++)
        if (find_chosen(c, listing->fields[i].source))
            return refuse_partition(c, listing->fields[i].source->path, error);
    /* With an output, the dataset stays as it is. */
    const pcow_purpose purpose = c->call->purpose;
    PCOW_EACH (const pcow_neighbour, neighbour, c->call->neighbours.list)
        if ((purpose == PCOW_TO_CHANGE || purpose == PCOW_TO_PLAN) &&
            neighbour->holds & PCOW_HOLDS_LASTING)
            PCOW_TRY(check_records(c, neighbour->state, error));
    return PCOW_OK;
}

pcow_status pcow_choice_resolve(pcow_call *call, const pcow_schema *schema, pcow_choice choice,
                                pcow_buffer *grafts, pcow_error *error) {
    const choosing c = {call, schema,
                        PCOW_NEW(&call->arena, const pcow_graft *, schema->root->element_count),
                        choice.new_names ? "renamed" : "dropped"};
    pcow_graft *all = PCOW_NEW(&call->arena, pcow_graft, choice.count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    for (size_t i = 0; i < choice.count; i++)
        PCOW_TRY(choose(&c, choice, i, &all[i], error));
    for (const pcow_graft *graft = all; graft < all + choice.count; graft++) {
        const bool is_idle = graft->name ? strcmp(graft->name, graft->place->name) == 0
                                         : find_chosen(&c, graft->place->parent) != NULL;
        if (is_idle) {
            c.chosen[graft->place->first_element] = NULL;
            continue;
        }
        PCOW_TRY((graft->name ? check_rename : check_drop)(&c, graft, error));
        pcow_buffer_append(grafts, graft, sizeof *graft);
    }
    PCOW_TRY(pcow_buffer_status(grafts, error));
    return check_dependents(&c, error);
}

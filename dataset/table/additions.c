/* The batch's columns become the schema of a donor, and what that has more is grafted on. */
#include "dataset/table/additions.h"

#include "arrow/shape.h"
#include "arrow/text.h"
#include "base/names.h"
#include "dataset/table/column.h"
#include "dataset/table/completion.h"
#include "dataset/table/infer.h"

typedef struct adding {
    pcow_call *call;
    const pcow_schema *schema;
    struct ArrowSchema **structs; /* by element of the schema: the donor's, or NULL */
    size_t room;                  /* for the children of each of those */
    pcow_buffer offered; /* const char *: the names of the batch's columns that the donor has */
    pcow_file *donor;
    pcow_name_table *names; /* by element of the donor: of its children, once they are checked */
    pcow_buffer grafts;
    pcow_arena arena;
} adding;

static void adding_free(adding *a) {
    pcow_buffer_free(&a->offered);
    pcow_buffer_free(&a->grafts);
    pcow_file_close(a->donor);
    pcow_arena_free(&a->arena);
}

/* The innermost struct that a dotted name leads into. It leaves the rest of the name. */
static const pcow_node *find_parent(adding *a, const char **name) {
    const char *whole = *name;
    for (size_t size = strlen(whole); size-- > 1;) {
        const char *start =
            whole[size] == '.' ? pcow_arena_text(&a->arena, pcow_bytes_of(whole, size)) : NULL;
        const pcow_node *node = start ? pcow_schema_lookup(a->schema, start) : NULL;
        if (node && pcow_shape_of(node).kind == PCOW_SHAPE_STRUCT) {
            *name = whole + size + 1;
            return node;
        }
    }
    return a->schema->root;
}

/* Puts a field into the donor's counterpart of a struct. */
static void put_field(adding *a, const pcow_node *parent, struct ArrowSchema *field) {
    struct ArrowSchema **own = &a->structs[parent->first_element];
    if (!*own) {
        if (!(*own = pcow_new_field(&a->arena, parent->name, "+s", a->room)))
            return;
        (*own)->n_children = 0;
        if (parent->parent)
            put_field(a, parent->parent, *own);
    }
    (*own)->children[(*own)->n_children++] = field;
}

static pcow_status offer_column(adding *a, const pcow_input *input, size_t column,
                                pcow_error *error) {
    const char *name = pcow_input_column_name(input, column);
    const pcow_node *known = pcow_schema_lookup(a->schema, name);
    if ((known && known->is_leaf && !pcow_holds_only_nulls(known)) ||
        pcow_partition_column(&a->call->listing, name) != SIZE_MAX)
        return PCOW_OK;
    struct ArrowSchema *field;
    PCOW_TRY(pcow_infer_field(input, column, PCOW_NO_TYPE, &a->arena, &field, error));
    if (!pcow_field_keep_typed(field))
        return PCOW_OK;
    pcow_buffer_append(&a->offered, (const void *)&name, sizeof name);
    const pcow_node *parent = known ? known->parent : find_parent(a, &name);
    field->name = known ? known->name : name;
    put_field(a, parent, field);
    return pcow_arena_status(&a->arena, error);
}

pcow_status pcow_check_new_name(const char *name, pcow_error *error) {
    if (name && *name && pcow_is_utf8(pcow_bytes_of_text(name)))
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                     "the name of a column must be UTF-8, and not empty");
}

/* Most readers match names in any case. */
static pcow_status check_names(adding *a, const pcow_node *field, pcow_error *error) {
    PCOW_TRY(pcow_in_column(pcow_check_new_name(field->name, error), error, field->path));
    pcow_name_table *names = &a->names[field->parent->first_element];
    if (names->count == 0)
        *names = pcow_names_of_children(field->parent, &a->arena);
    PCOW_EACH_NAMESAKE (at, *names, field->name) {
        const pcow_node *other = &field->parent->children[at.number];
        if (other < field && pcow_same_name(other->name, field->name))
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                             "\"%s\" and \"%s\" differ only in case, so they cannot both be added",
                             other->path, field->path);
    }
    for (size_t i = 0; i < field->child_count; i++)
        PCOW_TRY(check_names(a, &field->children[i], error));
    return pcow_arena_status(&a->arena, error);
}

/* A table's column of the null type is not ours to give another. */
static pcow_status choose_grafts(adding *a, pcow_error *error) {
    pcow_call *call = a->call;
    PCOW_TRY(pcow_file_create(a->structs[0], NULL, &a->donor, error));
    pcow_find_grafts(a->schema, &a->donor->footer.schema, &a->grafts);
    PCOW_TRY(pcow_buffer_status(&a->grafts, error));
    call->added = PCOW_NEW(&call->arena, const char *, PCOW_ITEM_COUNT(pcow_graft, a->grafts));
    a->names = PCOW_NEW(&a->arena, pcow_name_table, a->donor->footer.schema.root->element_count);
    PCOW_TRY_MEMORY(call->added && a->names, error);
    PCOW_EACH (const pcow_graft, graft, a->grafts) {
        if (graft->place->is_leaf && call->listing.format)
            continue;
        PCOW_TRY(check_names(a, graft->field, error));
        call->added[call->added_count] = pcow_arena_string(&call->arena, graft->field->path);
        PCOW_ITEMS(pcow_graft, a->grafts)[call->added_count++] = *graft;
    }
    a->grafts.size = call->added_count * sizeof(pcow_graft);
    return pcow_arena_status(&call->arena, error);
}

static pcow_status add(adding *a, const pcow_input *input, const bool *skipped, pcow_error *error) {
    pcow_call *call = a->call;
    a->structs = PCOW_NEW(&a->arena, struct ArrowSchema *, a->schema->root->element_count);
    PCOW_TRY_MEMORY(a->structs, error);
    for (size_t i = 0; i < a->room; i++)
        if (!skipped || !skipped[i])
            PCOW_TRY(offer_column(a, input, i, error));
    if (a->structs[0])
        PCOW_TRY(choose_grafts(a, error));
    if (call->listing.format)
        return a->grafts.size ? call->dataset->target->alter(call, &a->grafts, error) : PCOW_OK;
    PCOW_TRY(pcow_graft_whole(call, a->donor ? &a->donor->footer : NULL, &a->grafts, error));
    return pcow_complete_layouts(call, error);
}

/* A change passes over the columns that the dataset still lacks, so none may have a value. */
static pcow_status check_taken(adding *a, pcow_error *error) {
    PCOW_TRY(pcow_call_whole_schema(a->call, &a->schema, error));
    PCOW_EACH (const char *, name, a->offered)
        if (!pcow_schema_lookup(a->schema, *name))
            return PCOW_FAIL_IN_COLUMN(error, *name, PCOW_UNSUPPORTED,
                                       "the column around it cannot gain a field");
    return pcow_buffer_status(&a->offered, error);
}

pcow_status pcow_call_add_columns(pcow_call *call, const pcow_input *input, const bool *skipped,
                                  pcow_error *error) {
    PCOW_AUTO(adding) a = {call, .room = (size_t)input->schema.n_children};
    PCOW_TRY(pcow_call_whole_schema(call, &a.schema, error));
    const char *path = call->dataset->path ? call->dataset->path : "";
    PCOW_TRY(pcow_in_file(add(&a, input, skipped, error), error, path));
    return pcow_in_file(check_taken(&a, error), error, path);
}

static bool steers(const char *name, const pcow_change_options *options) {
    const char *const *key = options->key_in_batch ? options->key_in_batch : options->key;
    bool does =
        pcow_is_row_label(name) || (options->op && pcow_same_name(name, options->op)) ||
        (options->order_by && !options->envelope && pcow_same_name(name, options->order_by));
    for (size_t i = 0; options->key && i < options->key_count; i++)
        does |= (key[i] && pcow_same_name(name, key[i])) ||
                (options->key[i] && pcow_same_name(name, options->key[i]));
    return does;
}

pcow_status pcow_call_take_in_columns(pcow_call *call, pcow_input *input,
                                      const pcow_change_options *options, pcow_error *error) {
    input->may_have_blanks = options->add_columns;
    if (options->add_columns && pcow_is_part(call->dataset))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "a part of a dataset cannot add columns: add them to the whole first");
    if (!options->add_columns || input->rows == 0)
        return PCOW_OK;
    bool *skipped = PCOW_NEW(&call->arena, bool, (size_t)input->schema.n_children);
    PCOW_TRY_MEMORY(skipped, error);
    for (size_t i = 0; i < (size_t)input->schema.n_children; i++)
        skipped[i] = steers(pcow_input_column_name(input, i), options);
    return pcow_call_add_columns(call, input, skipped, error);
}

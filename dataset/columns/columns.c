/* Changes the columns of a dataset: settles its new schema, writes again each file that does not
 * suit that, and commits as any change does. */
#include "parquet_cow/columns.h"

#include "arrow/array.h"
#include "base/arguments.h"
#include "base/names.h"
#include "base/options.h"
#include "dataset/change/delivery.h"
#include "dataset/columns/choice.h"
#include "dataset/table/additions.h"
#include "dataset/table/format.h"
#include "dataset/table/lineage.h"

typedef struct wish {
    const pcow_input *added; /* with no rows; or NULL, and then there is a choice */
    pcow_choice choice;
} wish;

/* A field that is dropped or renamed, in words that outlast the schema. */
typedef struct fate {
    const char *path;
    const char *name; /* NULL for a drop */
    size_t element;
    bool has_twin;      /* as "id" has in "ID", so that only its own spelling means it */
    pcow_bytes aliases; /* in a table: those by which the listed files have it, or else the new */
    const char *stored_name;
} fate;

/* One attempt. */
typedef struct alteration {
    pcow_call call;
    pcow_buffer grafts;
    fate *fates;
    size_t fate_count;
    bool renames_in_files; /* of a table */
    pcow_index_set *indexes;
    pcow_delivery delivery;
} alteration;

static void alteration_free(alteration *a) {
    pcow_delivery_end(&a->delivery);
    pcow_index_set_close(a->indexes);
    pcow_buffer_free(&a->grafts);
    pcow_call_end(&a->call);
}

static pcow_status add(pcow_call *call, const pcow_schema *schema, const pcow_input *columns,
                       pcow_error *error) {
    const size_t count = (size_t)columns->schema.n_children;
    for (size_t i = 0; i < count; i++) {
        const char *name = pcow_input_column_name(columns, i);
        if (pcow_schema_lookup(schema, name) ||
            pcow_partition_column(&call->listing, name) != SIZE_MAX)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "there is a column \"%s\" already",
                             name);
    }
    PCOW_TRY(pcow_call_add_columns(call, columns, NULL, error));
    return call->added_count == count ? PCOW_OK
                                      : PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                                                  "a new column needs a type other than null");
}

static bool has_twin(const pcow_node *node) {
    for (; node->parent; node = node->parent)
        for (size_t i = 0; i < node->parent->child_count; i++)
            if (&node->parent->children[i] != node &&
                pcow_same_name(node->parent->children[i].name, node->name))
                return true;
    return false;
}

static pcow_status note_fates(alteration *a, pcow_error *error) {
    pcow_arena *arena = &a->call.arena;
    a->fates = PCOW_NEW(arena, fate, PCOW_ITEM_COUNT(pcow_graft, a->grafts));
    PCOW_TRY_MEMORY(a->fates, error);
    PCOW_EACH (const pcow_graft, graft, a->grafts) {
        fate *own = &a->fates[a->fate_count++];
        *own = (fate){pcow_arena_string(arena, graft->place->path), graft->name,
                      .element = graft->place->first_element, .has_twin = has_twin(graft->place)};
        if (!a->call.listing.format)
            continue;
        const pcow_mapped_field *field = &a->call.mapping.fields[own->element];
        own->aliases = pcow_arena_copy(arena, field->aliases);
        own->stored_name = pcow_arena_string(arena, field->stored_name);
    }
    return pcow_arena_status(arena, error);
}

/* Until they are written again, the listed files have their old names. */
static void swap_aliases(alteration *a) {
    for (fate *own = a->fates; a->renames_in_files && own < a->fates + a->fate_count; own++) {
        pcow_bytes *aliases = &a->call.mapping.fields[own->element].aliases;
        const pcow_bytes others = *aliases;
        *aliases = own->aliases;
        own->aliases = others;
    }
}

static pcow_status alter_table(alteration *a, pcow_error *error) {
    pcow_call *call = &a->call;
    const size_t elements = call->listing.schema->root->element_count;
    PCOW_TRY(call->dataset->target->alter(call, &a->grafts, error));
    if (!a->fates->name || call->mapping.matching != PCOW_MATCH_BY_NAME)
        return PCOW_OK;
    if (call->listing.schema->root->element_count != elements)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "its format did more than rename");
    for (const fate *own = a->fates; own < a->fates + a->fate_count; own++)
        a->renames_in_files |=
            strcmp(own->stored_name, call->mapping.fields[own->element].stored_name) != 0;
    swap_aliases(a);
    return PCOW_OK;
}

static pcow_status settle_schema(alteration *a, wish wanted, pcow_renewal *renewal,
                                 pcow_error *error) {
    pcow_call *call = &a->call;
    const pcow_schema *schema;
    PCOW_TRY(pcow_call_whole_schema(call, &schema, error));
    if (wanted.added)
        return add(call, schema, wanted.added, error);
    PCOW_TRY(pcow_choice_resolve(call, schema, wanted.choice, &a->grafts, error));
    if (a->grafts.size == 0)
        return PCOW_OK;
    PCOW_TRY(note_fates(a, error));
    if (call->purpose == PCOW_TO_CHANGE)
        PCOW_TRY(pcow_renewal_plan(renewal, call, schema, &a->grafts, error));
    if (call->listing.format)
        return alter_table(a, error);
    /* No file is to gain what it would then lose. */
    if (!wanted.choice.new_names)
        PCOW_TRY(pcow_graft_whole(call, NULL, &a->grafts, error));
    return pcow_complete_layouts(call, error);
}

static void find_grafts(const alteration *a, const pcow_schema *own, pcow_buffer *grafts) {
    for (const fate *at = a->fates; at < a->fates + a->fate_count; at++) {
        const pcow_node *node = pcow_schema_lookup(own, at->path);
        if (node && (!at->has_twin || strcmp(node->path, at->path) == 0))
            pcow_buffer_append(grafts, &(pcow_graft){node, NULL, at->name}, sizeof(pcow_graft));
    }
}

static pcow_status edit_in_directory(const alteration *a, const pcow_data_file *listed,
                                     pcow_edit *edit, pcow_error *error) {
    PCOW_TRY(pcow_complete_edit(&a->call, listed, edit, error));
    PCOW_AUTO(pcow_buffer) grafts = {0};
    find_grafts(a, &edit->file->footer.schema, &grafts);
    PCOW_TRY(pcow_buffer_status(&grafts, error));
    return pcow_edit_graft_all(edit, NULL, PCOW_ITEMS(pcow_graft, grafts),
                               PCOW_ITEM_COUNT(pcow_graft, grafts), error);
}

static pcow_status edit_in_table(const alteration *a, const pcow_data_file *listed, pcow_edit *edit,
                                 pcow_error *error) {
    if (!a->renames_in_files && !pcow_has_stale_field(edit->file))
        return PCOW_OK;
    PCOW_TRY(pcow_mapping_conform(listed, edit, NULL, error));
    PCOW_TRY(pcow_lineage_store(listed, edit, NULL, error));
    edit->must_rewrite = true;
    return pcow_edit_delete(edit, listed->deleted_rows, listed->deleted_count, error);
}

static pcow_status write_edit(alteration *a, size_t result, pcow_edit *edit, pcow_error *error) {
    const pcow_data_file *listed = a->delivery.results[result].file;
    PCOW_TRY((listed->table ? edit_in_table : edit_in_directory)(a, listed, edit, error));
    if (edit->must_rewrite || a->delivery.destination.output)
        PCOW_TRY(pcow_delivery_write(&a->delivery, result, edit, error));
    return pcow_delivery_seal(&a->delivery, result, edit, error);
}

static pcow_status write_file(void *context, size_t number, pcow_error *error) {
    alteration *a = context;
    const pcow_file_result *result = &a->delivery.results[number];
    if (result->is_removed || result->edit)
        return pcow_delivery_seal(&a->delivery, number, NULL, error);
    PCOW_TRY(
        pcow_pool_progress(a->call.pool, "writing files", number, a->delivery.result_count, error));
    pcow_file *file;
    pcow_edit *edit = NULL;
    PCOW_TRY(pcow_data_file_open(result->file, &file, error));
    pcow_status status = pcow_edit_new(file, &edit, error);
    if (status == PCOW_OK)
        status = pcow_blame_data(write_edit(a, number, edit, error), error);
    pcow_edit_free(edit);
    pcow_file_close(file);
    return pcow_in_file(status, error, result->file->path);
}

/* What a table knew of a renamed column's old file may be of another column now. */
static pcow_status name_result(alteration *a, size_t number, pcow_error *error) {
    pcow_data_file *file = &a->call.listing.files[number];
    pcow_file_result *result = &a->delivery.results[number];
    result->file = file;
    if (!file->table)
        return PCOW_OK;
    PCOW_TRY(pcow_format_deleted_rows(&a->call, file, error));
    result->is_removed = file->deleted_count && (int64_t)file->deleted_count == file->rows;
    const pcow_node *root = file->table->schema->root;
    const size_t count = a->renames_in_files ? root->child_count : 0;
    const char **columns = PCOW_NEW(&a->delivery.arenas[number], const char *, count);
    for (size_t i = 0; columns && i < count; i++)
        columns[i] = pcow_arena_string(&a->delivery.arenas[number], root->children[i].name);
    result->rows = (pcow_file_change){.columns = columns, .column_count = count};
    return pcow_arena_status(&a->delivery.arenas[number], error);
}

static pcow_status deliver(alteration *a, pcow_destination destination, pcow_change_report **report,
                           pcow_error *error) {
    pcow_call *call = &a->call;
    const bool drops = a->fate_count && !a->fates->name;
    const size_t count =
        !call->listing.format || drops || a->renames_in_files ? call->listing.file_count : 0;
    if (count && call->listing.append_only)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "the table uses %s, and this would replace its files, so it is refused",
                         call->listing.append_only);
    PCOW_TRY(pcow_delivery_begin(&a->delivery, call, destination, a->indexes, count, error));
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(name_result(a, i, error));
    PCOW_TRY(pcow_delivery_place(&a->delivery, error));
    PCOW_TRY(pcow_pool_for(call->pool, count, write_file, a, error));
    swap_aliases(a);
    return pcow_delivery_finish(&a->delivery, &(pcow_change_report){0}, false, report, error);
}

static pcow_status attempt(const pcow_dataset *dataset, wish wanted, pcow_destination destination,
                           pcow_renewal *renewal, pcow_change_report **report, pcow_error *error) {
    pcow_purpose purpose;
    PCOW_TRY(pcow_destination_settle(&destination, dataset, &purpose, error));
    PCOW_AUTO(alteration) a = {.call = {dataset, purpose, .operation = PCOW_TABLE_ALTER}};
    PCOW_TRY(pcow_call_enter(&a.call, error));
    PCOW_TRY(pcow_in_file(settle_schema(&a, wanted, renewal, error), error, dataset->path));
    if (renewal->spent.size == 0)
        PCOW_TRY(pcow_call_open_indexes(&a.call, &a.indexes, error));
    return pcow_in_file(deliver(&a, destination, report, error), error, dataset->path);
}

static pcow_status alter(pcow_dataset *dataset, wish wanted, const pcow_columns_options *given,
                         pcow_change_report **report, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    pcow_columns_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    if (!dataset->path || pcow_is_part(dataset))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "only a dataset with a path can have its columns changed, and no part");
    if (wanted.added ? wanted.added->schema.n_children == 0 : wanted.choice.count == 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "no column is named");
    pcow_redo redo = {0};
    const pcow_destination destination = {options.output, .dry_run = options.dry_run,
                                          .redo = &redo};
    pcow_status status;
    do {
        PCOW_AUTO(pcow_renewal) renewal = {0};
        status = attempt(dataset, wanted, destination, &renewal, report, error);
        if (status == PCOW_OK)
            pcow_renewal_run(&renewal, dataset);
    } while (pcow_redo_again(&redo, dataset, status));
    return status;
}

pcow_status pcow_dataset_add_columns(pcow_dataset *dataset, const struct ArrowSchema *columns,
                                     const pcow_columns_options *options,
                                     pcow_change_report **report, pcow_error *error) {
    PCOW_REQUIRE(columns, error);
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_array types;
    PCOW_TRY(pcow_array_open(columns, NULL, &arena, &types, error));
    if (types.type.kind != PCOW_ARROW_STRUCT)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the schema must be a struct of columns");
    return alter(dataset, (wish){.added = &(pcow_input){.schema = *columns}}, options, report,
                 error);
}

pcow_status pcow_dataset_drop_columns(pcow_dataset *dataset, const char *const *names, size_t count,
                                      const pcow_columns_options *options,
                                      pcow_change_report **report, pcow_error *error) {
    PCOW_REQUIRE(names, error);
    return alter(dataset, (wish){.choice = {names, NULL, count}}, options, report, error);
}

pcow_status pcow_dataset_rename_columns(pcow_dataset *dataset, const char *const *names,
                                        const char *const *new_names, size_t count,
                                        const pcow_columns_options *options,
                                        pcow_change_report **report, pcow_error *error) {
    PCOW_REQUIRE(names, error);
    PCOW_REQUIRE(new_names, error);
    return alter(dataset, (wish){.choice = {names, new_names, count}}, options, report, error);
}

/* Takes in what a table's format lists, and checks it. */
#include "dataset/snapshot/target.h"

#include "base/options.h"
#include "dataset/table/column.h"
#include "io/files.h"

static const char *keep(pcow_listing *listing, const char *text) {
    return pcow_arena_string(&listing->arena, text ? text : "");
}

/* The model is the one layout, and the file that new ones are made from. */
static pcow_status read_schema(pcow_call *call, const pcow_table *table, pcow_error *error) {
    pcow_listing *listing = &call->listing;
    PCOW_TRY(pcow_mapping_make(&call->mapping, table, error));
    listing->mapping = &call->mapping;
    listing->schema = &call->mapping.model->footer.schema;
    pcow_data_file *model = PCOW_NEW(&call->arena, pcow_data_file, 1);
    PCOW_TRY_MEMORY(model, error);
    *model = (pcow_data_file){.path = call->dataset->path,
                              .run = &call->dataset->run,

                              .table = listing,
                              .number = PCOW_MODEL_NUMBER};
    PCOW_TRY_MEMORY(pcow_layout_add(call, (pcow_layout){.schema = listing->schema, .model = model}),
                    error);
    return PCOW_OK;
}

/* Sets `is_column` to whether the field is a column that no file holds. */
static pcow_status read_field(pcow_listing *listing, const pcow_table *table, size_t number,
                              pcow_listed_field *field, bool *is_column, pcow_error *error) {
    pcow_partition_field given;
    PCOW_TRY(PCOW_READ_OPTIONS(&given, table->partition_fields[number], error));
    *field = (pcow_listed_field){.is_identity = given.is_identity, .is_current = given.is_current};
    *is_column = false;
    if (!given.source)
        return PCOW_OK;
    PCOW_TRY(pcow_schema_find(listing->schema, given.source, &field->source, error));
    PCOW_TRY(pcow_check_primitive(field->source, error));
    *is_column =
        given.is_identity && !*listing->mapping->fields[field->source->first_element].stored_name;
    return PCOW_OK;
}

static pcow_status read_fields(pcow_listing *listing, const pcow_table *table, pcow_error *error) {
    const size_t count = table->partition_field_count;
    pcow_listed_field *fields = PCOW_NEW(&listing->arena, pcow_listed_field, count);
    listing->partition_columns = PCOW_NEW(&listing->arena, const char *, count);
    PCOW_TRY(pcow_arena_status(&listing->arena, error));
    listing->fields = fields;
    if (count > 0 && !(table->partition_fields && listing->format->partition))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "its format cannot tell partitions");
    for (size_t i = 0; i < count; i++) {
        bool is_column;
        PCOW_TRY(read_field(listing, table, i, &fields[i], &is_column, error));
        if (is_column && i > listing->partition_column_count)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                             "partition fields that no file holds must come first");
        if (is_column)
            listing->partition_columns[listing->partition_column_count++] = fields[i].source->path;
    }
    listing->field_count = count;
    return PCOW_OK;
}

static pcow_status read_file(pcow_call *call, const pcow_table *table, size_t number,
                             pcow_error *error) {
    pcow_listing *listing = &call->listing;
    pcow_table_file given;
    PCOW_TRY(PCOW_READ_OPTIONS(&given, table->files[number], error));
    if (!given.path || (listing->field_count && !given.partition) ||
        (given.has_deleted_rows && !listing->format->deleted_rows))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "its file %zu lacks a path, a partition or its deleted rows", number);
    PCOW_TRY(pcow_check_scheme(call->dataset->run.storage, given.path, error));
    const char *path = keep(listing, given.path);
    const pcow_data_file file = {.name = path,
                                 .path = path,
                                 .run = &call->dataset->run,
                                 .identity = {.size = given.size},
                                 .partition =
                                     PCOW_NEW(&listing->arena, const char *, listing->field_count),
                                 .table = listing,
                                 .number = number,
                                 .version = keep(listing, given.version),
                                 .cohort = keep(listing, given.cohort),
                                 .has_deleted_rows = given.has_deleted_rows,
                                 .is_superseded = given.is_superseded,
                                 .is_on_other_branch = given.is_on_other_branch,
                                 .inherited = {given.first_row_id, given.row_version}};
    for (size_t c = 0; file.partition && c < listing->field_count; c++) {
        const char *value = given.partition[c];
        if (value || c < listing->partition_column_count)
            file.partition[c] = value ? keep(listing, value) : PCOW_NULL_PARTITION;
    }
    pcow_buffer_append(&listing->file_list, &file, sizeof file);
    return pcow_arena_status(&listing->arena, error);
}

static pcow_status read_rules(pcow_listing *listing, const pcow_table *table, pcow_error *error) {
    const size_t count = table->ruled_column_count;
    if ((count && !(table->ruled_columns && listing->format->apply_rules)) ||
        (table->change_column && !listing->format->place_changes))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "its format lacks the call for its rules or its feed");
    if (table->change_column && pcow_schema_lookup(listing->schema, table->change_column))
        return PCOW_FAIL_IN_COLUMN(error, table->change_column, PCOW_UNSUPPORTED,
                                   "the table's feed needs its name");
    listing->append_only = table->append_only ? keep(listing, table->append_only) : NULL;
    listing->change_column = table->change_column ? keep(listing, table->change_column) : NULL;
    const pcow_node **ruled = PCOW_NEW(&listing->arena, const pcow_node *, count);
    PCOW_TRY(pcow_arena_status(&listing->arena, error));
    for (size_t i = 0; i < count; i++) {
        const char *name = table->ruled_columns[i];
        PCOW_TRY(pcow_schema_find(listing->schema, name ? name : "", &ruled[i], error));
        ruled[i] = pcow_top_of(ruled[i]);
    }
    listing->ruled = ruled;
    listing->ruled_count = count;
    return PCOW_OK;
}

pcow_status pcow_snapshot_take_in(pcow_call *call, const pcow_table *given, pcow_error *error) {
    pcow_listing *listing = &call->listing;
    listing->format = &call->dataset->format;
    pcow_table table;
    PCOW_TRY(PCOW_READ_OPTIONS(&table, given, error));
    if (!table.schema || (table.file_count && !table.files))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "its format gave no schema or no files");
    listing->is_absent = call->dataset->options.create && table.schema->n_children == 0;
    if (listing->is_absent)
        return PCOW_OK;
    listing->shape = keep(listing, table.shape);
    listing->file_size = table.file_size;
    listing->small_file_size = table.small_file_size;
    PCOW_TRY(read_schema(call, &table, error));
    PCOW_TRY(read_fields(listing, &table, error));
    PCOW_TRY(read_rules(listing, &table, error));
    for (size_t i = 0; i < table.file_count; i++)
        PCOW_TRY(read_file(call, &table, i, error));
    return pcow_listing_sort(listing, error);
}

pcow_status pcow_snapshot_list(pcow_call *call, pcow_error *error) {
    const pcow_table_format *format = &call->dataset->format;
    const pcow_table *table = NULL;
    pcow_error heard;
    PCOW_TRY(pcow_callback_status(
        format->list(format->context, call->operation, &table, pcow_callback_prepare(&heard)),
        &heard, error));
    return pcow_in_file(pcow_snapshot_take_in(call, table, error), error, call->dataset->path);
}

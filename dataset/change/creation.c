#include "dataset/change/creation.h"

#include "base/names.h"
#include "dataset/table/infer.h"
#include "dataset/table/partition.h"
#include "surgery/columns/graft.h"

static bool is_named(const char *name, const char *wanted) {
    return wanted && pcow_same_name(name, wanted);
}

static bool only_deletes(const pcow_events *events) {
    size_t row = 0;
    while (row < events->input->rows && pcow_event_deletes(events, (uint32_t)row))
        row++;
    return row == events->input->rows;
}

/* A column of the key has the key's name. */
static const char *name_in_target(const pcow_change_options *options, const char *name) {
    for (size_t i = 0; options->key_in_batch && i < options->key_count; i++)
        if (is_named(name, options->key_in_batch[i]))
            return options->key[i];
    return name;
}

static bool is_needed(const pcow_call *call, const pcow_change_options *options, const char *name) {
    const pcow_dataset_options *dataset = &call->dataset->options;
    for (size_t i = 0; i < options->key_count; i++)
        if (is_named(name, options->key[i]))
            return true;
    return pcow_name_find(dataset->partition_by, dataset->partition_count, name) != SIZE_MAX;
}

static bool has_empty_struct(const struct ArrowSchema *field) {
    bool has = field->n_children == 0 && strcmp(field->format, "+s") == 0;
    for (int64_t i = 0; !has && i < field->n_children; i++)
        has = has_empty_struct(field->children[i]);
    return has;
}

/* Sets `field` to NULL for a column that the target is not to have. One with no value can wait for
 * the batch that shows its type, if columns are added as they come. */
static pcow_status make_field(pcow_call *call, const pcow_events *events, size_t column,
                              const pcow_change_options *options, struct ArrowSchema **field,
                              pcow_error *error) {
    const pcow_input *input = events->input;
    const char *given = pcow_input_column_name(input, column);
    const char *name = name_in_target(options, given);
    *field = NULL;
    if (is_named(name, options->op) || pcow_is_row_label(name) ||
        (!pcow_same_name(name, given) && pcow_input_column(input, name) != SIZE_MAX))
        return PCOW_OK;
    struct ArrowSchema *shown;
    PCOW_TRY(pcow_infer_field(input, column, PCOW_NO_TYPE, &call->arena, &shown, error));
    const bool is_blank = strcmp(shown->format, PCOW_NO_TYPE) == 0;
    if (has_empty_struct(shown) && options->add_columns) {
        shown->name = name;
        *field = pcow_field_keep_typed(shown) ? shown : NULL;
        return PCOW_OK;
    }
    if (has_empty_struct(shown))
        return PCOW_FAIL_IN_COLUMN(error, name, PCOW_UNSUPPORTED,
                                   "Parquet cannot hold an object that is always {}: leave it out, "
                                   "or let it wait for a field with add_columns");
    if (is_blank && options->add_columns && !is_needed(call, options, name))
        return PCOW_OK;
    if (is_blank && !only_deletes(events))
        pcow_note(call->dataset, "column \"%s\" has no value to show its type, and is text", name);
    if (is_blank || shown->n_children > 0)
        PCOW_TRY(pcow_infer_field(input, column, "u", &call->arena, &shown, error));
    shown->name = name;
    *field = shown;
    return PCOW_OK;
}

static size_t find_field(const struct ArrowSchema *schema, const char *name) {
    size_t at = 0;
    while (at < (size_t)schema->n_children && !pcow_same_name(schema->children[at]->name, name))
        at++;
    return at < (size_t)schema->n_children ? at : SIZE_MAX;
}

typedef struct blueprint {
    struct ArrowSchema *schema;
    const char **partitions; /* as the schema spells them */
    size_t partition_count;
} blueprint;

/* A batch with no rows need not have it. Any other is refused later, by what it lacks. */
static pcow_status add_key(blueprint *made, const pcow_change_options *options, pcow_arena *arena,
                           pcow_error *error) {
    struct ArrowSchema *schema = made->schema;
    for (size_t i = 0; i < options->key_count && !arena->failed; i++) {
        int64_t at = 0;
        while (at < schema->n_children &&
               !pcow_name_is_within(options->key[i], schema->children[at]->name))
            at++;
        if (at == schema->n_children)
            schema->children[schema->n_children++] = pcow_new_field(arena, options->key[i], "u", 0);
    }
    return pcow_arena_status(arena, error);
}

static pcow_status find_partitions(blueprint *made, const char *const *names, pcow_error *error) {
    for (size_t i = 0; i < made->partition_count; i++) {
        const size_t field = find_field(made->schema, names[i]);
        if (field == SIZE_MAX)
            return PCOW_FAIL_IN_COLUMN(error, names[i], PCOW_INVALID_ARGUMENT,
                                       "the batch lacks this column, by which to partition");
        made->partitions[i] = made->schema->children[field]->name;
        if (made->schema->children[field]->n_children > 0)
            return PCOW_FAIL_IN_COLUMN(error, names[i], PCOW_INVALID_ARGUMENT,
                                       "a struct, list or map cannot name a partition");
        if (pcow_name_find(made->partitions, i, names[i]) != SIZE_MAX)
            return PCOW_FAIL_IN_COLUMN(error, names[i], PCOW_INVALID_ARGUMENT,
                                       "the partitions name it twice");
    }
    if (made->partition_count < (size_t)made->schema->n_children)
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the files would have no column");
}

/* A table that does not exist is one with no columns. Its format knows the partitions. */
static pcow_status start_table(pcow_call *call, const blueprint *made, pcow_error *error) {
    pcow_file *donor;
    PCOW_TRY(pcow_file_create(made->schema, NULL, &donor, error));
    const pcow_node *root = donor->footer.schema.root;
    PCOW_AUTO(pcow_buffer) grafts = {0};
    for (size_t i = 0; i < root->child_count; i++)
        pcow_buffer_append(&grafts, &(pcow_graft){root, .field = &root->children[i]},
                           sizeof(pcow_graft));
    pcow_status status = pcow_buffer_status(&grafts, error);
    if (status == PCOW_OK)
        status = call->dataset->target->alter(call, &grafts, error);
    pcow_file_close(donor);
    return status;
}

/* New files are named after their model, which lies in the partition of nulls. */
static pcow_status place_model(pcow_call *call, const blueprint *made, pcow_data_file *model,
                               pcow_error *error) {
    *model =
        (pcow_data_file){.path = call->dataset->path,
                         .run = &call->dataset->run,
                         .partition = PCOW_NEW(&call->arena, const char *, made->partition_count)};
    PCOW_AUTO(pcow_buffer) name = {0};
    for (size_t i = 0; model->partition && i < made->partition_count; i++) {
        model->partition[i] = PCOW_NULL_PARTITION;
        pcow_partition_append(&name, made->partitions[i], pcow_bytes_of_text(PCOW_NULL_PARTITION));
    }
    model->name = pcow_arena_text(&call->arena, pcow_buffer_bytes(&name));
    PCOW_TRY_MEMORY(!call->arena.failed && !name.failed, error);
    return PCOW_OK;
}

static pcow_status start_files(pcow_call *call, const blueprint *made, pcow_error *error) {
    pcow_listing *listing = &call->listing;
    listing->partition_columns = made->partitions;
    listing->field_count = listing->partition_column_count = made->partition_count;
    struct ArrowSchema *stored = made->schema;
    int64_t kept = 0;
    for (int64_t i = 0; i < stored->n_children; i++)
        if (pcow_partition_column(listing, stored->children[i]->name) == SIZE_MAX)
            stored->children[kept++] = stored->children[i];
    stored->n_children = kept;
    pcow_data_file *model = PCOW_NEW(&call->arena, pcow_data_file, 1);
    PCOW_TRY_MEMORY(model, error);
    PCOW_TRY(place_model(call, made, model, error));
    pcow_file *file;
    PCOW_TRY(pcow_file_create(stored, NULL, &file, error));
    model->in_memory = file;
    if (pcow_layout_add(call, (pcow_layout){&file->footer.schema, model, .file = file}))
        return PCOW_OK;
    pcow_file_close(file);
    return PCOW_OUT_OF_MEMORY(error);
}

pcow_status pcow_call_create(pcow_call *call, pcow_input *input, const pcow_change_options *options,
                             pcow_error *error) {
    const pcow_dataset_options *dataset = &call->dataset->options;
    const size_t width = (size_t)input->schema.n_children;
    input->may_have_blanks = options->add_columns;
    PCOW_AUTO(pcow_events) events = {0};
    PCOW_TRY(pcow_events_begin(&events, PCOW_UPSERT, input, NULL, options->op, error));
    PCOW_TRY(pcow_key_check(options->key, options->key_count, error));
    /* Deletes alone are remembered and make nothing, so they need not show the partitions. */
    blueprint made = {pcow_new_field(&call->arena, "", "+s", width + options->key_count),
                      PCOW_NEW(&call->arena, const char *, dataset->partition_count),
                      only_deletes(&events) ? 0 : dataset->partition_count};
    PCOW_TRY_MEMORY(made.schema && made.partitions, error);
    made.schema->n_children = 0;
    for (size_t i = 0; i < width; i++) {
        struct ArrowSchema *field;
        PCOW_TRY(make_field(call, &events, i, options, &field, error));
        if (field && find_field(made.schema, field->name) != SIZE_MAX)
            return PCOW_FAIL_IN_COLUMN(error, field->name, PCOW_BAD_BATCH,
                                       "the batch gives it twice, if case does not count");
        if (field)
            made.schema->children[made.schema->n_children++] = field;
    }
    PCOW_TRY(add_key(&made, options, &call->arena, error));
    PCOW_TRY(find_partitions(&made, dataset->partition_by, error));
    return (call->listing.format ? start_table : start_files)(call, &made, error);
}

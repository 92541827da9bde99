#include "dataset/change/payload.h"

#include "arrow/array.h"
#include "base/names.h"
#include "dataset/table/format.h"

static bool is_named(const char *name, const char *wanted) {
    return wanted && pcow_same_name(name, wanted);
}

/* The part of the key that a column of the batch gives. */
static const pcow_key_part *find_part(const pcow_keys *keys, size_t column) {
    for (size_t i = 0; i < keys->part_count; i++)
        if (pcow_same_name(pcow_input_column_name(keys->input, column),
                           keys->parts[i].name_in_batch) &&
            pcow_input_column(keys->input, keys->parts[i].name_in_batch) == column)
            return &keys->parts[i];
    return NULL;
}

/* Whether the batch gives new values for a column of the key, beside the ones to look for. */
static bool is_replaced(const pcow_keys *keys, const pcow_key_part *part) {
    const size_t column = pcow_input_column(keys->input, part->name);
    return column != SIZE_MAX && !find_part(keys, column);
}

/* An update leaves the key's pages alone, so it would drop a second spelling of the key unseen. */
static pcow_status refuse_second_key(const pcow_keys *keys, const pcow_payload_column *column,
                                     const pcow_schema *schema, pcow_error *error) {
    for (const pcow_key_part *part = keys->parts; part < keys->parts + keys->part_count; part++)
        if (!column->is_key && pcow_same_name(part->name, column->name) &&
            !is_replaced(keys, part) &&
            pcow_schema_lookup(schema, part->name) == pcow_schema_lookup(schema, column->name))
            return PCOW_FAIL_IN_COLUMN(error, part->name, PCOW_BAD_BATCH,
                                       "the batch gives it twice");
    return PCOW_OK;
}

/* `part` is that of the key which the batch's column gives, or NULL. The format is not asked again
 * what it has told of that. */
static pcow_status read_partition(pcow_payload *payload, size_t field, pcow_binding binding,
                                  const pcow_key_part *part, pcow_error *error) {
    pcow_partition_source *source = &payload->partitions[field];
    if (source->column)
        return PCOW_FAIL_IN_COLUMN(error, payload->listing->partition_columns[field],
                                   PCOW_BAD_BATCH, "the batch gives it twice");
    payload->may_move |= source->may_move = !part;
    if (part && (!pcow_part_is_stored(part) || part->derived[field].count)) {
        source->column = &part->column;
        source->texts = pcow_part_is_stored(part) ? &part->derived[field] : &part->texts;
        return PCOW_OK;
    }
    source->column = &source->own_column;
    source->texts = &source->own_texts;
    binding.unchanged = payload->events->deletes;
    return pcow_partition_read(payload->listing, field, payload->input, binding,
                               &source->own_column, &source->own_texts, error);
}

/* The column of the batch that gives `leaf`, or a struct around it. */
static const pcow_payload_column *find_giver(const pcow_payload *payload, const pcow_schema *schema,
                                             const pcow_node *leaf, const pcow_node **node) {
    for (*node = leaf; *node && (*node)->parent; *node = (*node)->parent)
        for (size_t i = 0; i < payload->column_count; i++)
            if (pcow_schema_lookup(schema, payload->columns[i].name) == *node)
                return &payload->columns[i];
    return NULL;
}

/* The partition fields of a table that follow from columns which its files hold. */
static pcow_status derive_partitions(pcow_payload *payload, const pcow_keys *keys,
                                     pcow_error *error) {
    const pcow_listing *listing = payload->listing;
    for (size_t c = listing->partition_column_count; c < listing->field_count; c++) {
        const pcow_node *node;
        const pcow_payload_column *giver =
            find_giver(payload, listing->schema, listing->fields[c].source, &node);
        if (giver)
            PCOW_TRY(read_partition(payload, c, (pcow_binding){giver->number, node, NULL},
                                    find_part(keys, giver->number), error));
    }
    return PCOW_OK;
}

pcow_status pcow_payload_read(pcow_payload *payload, pcow_call *call, const pcow_keys *keys,
                              const pcow_events *events, const pcow_change_options *options,
                              pcow_error *error) {
    const pcow_listing *listing = &call->listing;
    const size_t count = events->verb == PCOW_DELETE ? 0 : (size_t)events->input->schema.n_children;
    *payload = (pcow_payload){
        .input = events->input,
        .listing = listing,
        .events = events,
        .columns = PCOW_NEW(&call->arena, pcow_payload_column, count),
        .partitions = PCOW_NEW(&call->arena, pcow_partition_source, listing->field_count)};
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    payload->partition_count = listing->field_count;

    for (size_t i = 0; i < count; i++) {
        const char *name = pcow_input_column_name(keys->input, i);
        const pcow_key_part *part = find_part(keys, i);
        if (part && is_replaced(keys, part))
            continue;
        pcow_payload_column column = {i, part ? part->name : name, part != NULL, false};
        const size_t field = pcow_partition_column(listing, column.name);
        column.is_partition = field != SIZE_MAX;
        const bool steers = is_named(name, options->op) || is_named(name, options->order_by);
        const pcow_layout *layout = NULL;
        if (column.is_partition)
            PCOW_TRY(read_partition(payload, field, (pcow_binding){.column = i}, part, error));
        else if ((steers || pcow_is_row_label(column.name) || options->add_columns) &&
                 !pcow_layout_having(call, column.name))
            continue;
        else
            PCOW_TRY(pcow_find_column(call, column.name, &layout, error));
        if (layout)
            PCOW_TRY(refuse_second_key(keys, &column, layout->schema, error));
        payload->columns[payload->column_count++] = column;
    }
    return derive_partitions(payload, keys, error);
}

void pcow_payload_free(pcow_payload *payload) {
    for (size_t i = 0; i < payload->partition_count; i++) {
        pcow_column_free(&payload->partitions[i].own_column);
        pcow_values_free(&payload->partitions[i].own_texts);
        pcow_values_free(&payload->partitions[i].derived);
    }
    *payload = (pcow_payload){0};
}

/* A struct that lacks the leaf sets it only by being null. */
static bool sets_value(const pcow_column *column, size_t row) {
    const pcow_cells *cells = column->cells;
    if (pcow_column_is_unchanged(column, row))
        return false;
    return cells->kind == PCOW_CELLS_GIVEN ||
           (cells->records.definition.size &&
            cells->records.definition.data[row] < cells->lacking->parent->definition_level);
}

pcow_bytes pcow_payload_partition(const pcow_payload *payload, size_t column,
                                  const pcow_draft *draft) {
    if (draft->computed && draft->computed->partitions[column].count)
        return pcow_values_get(&draft->computed->partitions[column], draft->computed_row);
    const pcow_partition_source *source = &payload->partitions[column];
    const pcow_history history = draft->history;
    uint32_t at = history.newest;
    for (uint32_t n = 0; source->column && n < history.depth;
         n++, at = pcow_event_before(payload->events, at))
        if (sets_value(source->column, at))
            return pcow_values_get(source->texts, at);
    return pcow_bytes_of(NULL, 0);
}

pcow_status pcow_draft_partition(const pcow_payload *payload, size_t field, const pcow_draft *draft,
                                 pcow_bytes *value, pcow_error *error) {
    const pcow_listing *listing = payload->listing;
    const pcow_stored_rows *stored = draft->stored;
    *value = pcow_payload_partition(payload, field, draft);
    if (!value->data && stored && stored->file->partition[field])
        *value = pcow_bytes_of_text(stored->file->partition[field]);
    if (value->data)
        return PCOW_OK;
    if (!listing->format)
        return PCOW_FAIL_IN_COLUMN(error, listing->partition_columns[field], PCOW_BAD_BATCH,
                                   "a row to insert needs a value for this partition "
                                   "column, if only null");
    /* It follows from the row's own cell, or in a new row from the column's default. */
    const pcow_node *leaf = listing->fields[field].source;
    const pcow_records *from = !leaf    ? NULL
                               : stored ? &stored->leaves[leaf->first_leaf]
                                        : leaf->fill;
    pcow_partition_source *source = &payload->partitions[field];
    if (from && from != source->derived_from)
        PCOW_TRY(pcow_format_partition(listing, field, from, &source->derived, error));
    source->derived_from = from;
    *value = from ? pcow_values_get(&source->derived, draft->stored_row)
                  : pcow_bytes_of_text(PCOW_NULL_PARTITION);
    return PCOW_OK;
}

const pcow_node *pcow_payload_node(const pcow_payload_column *column, const pcow_schema *schema) {
    const pcow_node *node = pcow_schema_lookup(schema, column->name);
    return node && node->type.logical != PCOW_LOGICAL_NULL ? node : NULL;
}

static bool has_value(const pcow_array *array, size_t index) {
    while ((array = pcow_array_follow(array, &index)) && pcow_datatype_is_union(&array->type)) {
        if (pcow_array_is_unchanged(array, index))
            return false;
        index = pcow_array_selected(array, index);
        array = array->children;
    }
    return array != NULL;
}

pcow_status pcow_payload_find_values(const pcow_payload *payload, const pcow_payload_column *column,
                                     bool *filled, pcow_error *error) {
    const pcow_input *input = payload->input;
    for (size_t i = 0; i < input->array_count; i++) {
        PCOW_AUTO(pcow_arena) arena = {0};
        pcow_array rows;
        PCOW_TRY(pcow_array_open(&input->schema, &input->arrays[i], &arena, &rows, error));
        for (size_t row = 0; row < rows.length; row++)
            *filled++ = has_value(&rows.children[column->number], rows.offset + row);
    }
    return PCOW_OK;
}

#include "dataset/locate/keys.h"

#include <stdlib.h>

#include "arrow/quote.h"
#include "base/names.h"
#include "dataset/locate/prune.h"

static pcow_status name_part(pcow_keys *keys, pcow_key_names names, size_t number,
                             pcow_error *error) {
    pcow_key_part *part = &keys->parts[number];
    part->name = names.columns[number];
    part->name_in_batch =
        names.in_batch && names.in_batch[number] ? names.in_batch[number] : part->name;
    if (!part->name)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a column of the key has no name");
    for (size_t i = 0; i < number; i++)
        if (strcmp(keys->parts[i].name, part->name) == 0)
            return pcow_in_column(PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the key names it twice"),
                                  error, part->name);
    return PCOW_OK;
}

static pcow_status read_partition_part(pcow_key_part *part, const pcow_listing *listing,
                                       const pcow_input *input, pcow_error *error) {
    size_t column;
    PCOW_TRY(pcow_input_find(input, part->name_in_batch, "key", &column, error));
    PCOW_TRY(pcow_partition_values_read(&part->partition, listing, part->partition_column, input,
                                        column, NULL, error));
    PCOW_TRY(pcow_column_require_values(&part->partition.column, "key", error));
    return pcow_value_set_build(&part->set, &part->partition.texts, error);
}

pcow_status pcow_keys_begin(pcow_keys *keys, const pcow_listing *listing, const pcow_input *input,
                            pcow_key_names names, pcow_error *error) {
    *keys = (pcow_keys){.input = input};
    if (names.count == 0 || !names.columns)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a key needs at least one column");
    keys->parts = calloc(names.count, sizeof *keys->parts);
    keys->stored_names = (const char **)calloc(names.count, sizeof(char *));
    if (!keys->parts || !keys->stored_names)
        return PCOW_OUT_OF_MEMORY(error);
    keys->part_count = names.count;
    for (size_t i = 0; i < names.count; i++) {
        pcow_key_part *part = &keys->parts[i];
        PCOW_TRY(name_part(keys, names, i, error));
        part->partition_column = pcow_partition_column(listing, part->name);
        if (pcow_part_is_stored(part))
            keys->stored_names[keys->stored_count++] = part->name;
        else
            PCOW_TRY(read_partition_part(part, listing, input, error));
    }
    return PCOW_OK;
}

/* The batch gives a field of a struct by its dotted name, or inside one of the structs. */
static pcow_status bind_part(const pcow_key_part *part, const pcow_input *input,
                             const pcow_node *leaf, pcow_binding *binding, pcow_error *error) {
    *binding = (pcow_binding){pcow_input_column(input, part->name_in_batch), leaf, NULL};
    while (binding->column == SIZE_MAX && binding->node->parent->parent) {
        binding->node = binding->node->parent;
        binding->column = pcow_input_column(input, binding->node->path);
    }
    if (binding->column != SIZE_MAX)
        return PCOW_OK;
    return pcow_input_find(input, part->name_in_batch, "key", &binding->column, error);
}

pcow_status pcow_keys_read_part(pcow_keys *keys, pcow_key_part *part, pcow_call *call,
                                pcow_error *error) {
    const pcow_layout *layout;
    PCOW_TRY(pcow_find_column(call, part->name, &layout, error));
    if (pcow_schema_lookup(layout->schema, part->name)->type.logical == PCOW_LOGICAL_NULL) {
        PCOW_TRY(pcow_survey(call, NULL, error));
        layout = pcow_layout_having(call, part->name);
    }
    const pcow_node *leaf = pcow_schema_lookup(layout->schema, part->name);
    PCOW_TRY(pcow_check_primitive(leaf, error));
    if (part->column.values &&
        pcow_check_comparable(&leaf->type, &part->column.type, NULL) == PCOW_OK)
        return PCOW_OK;
    pcow_binding binding;
    PCOW_TRY(bind_part(part, keys->input, leaf, &binding, error));
    const char *given = pcow_input_column_name(keys->input, binding.column);
    if (pcow_same_name(given, part->name) && pcow_schema_lookup(layout->schema, given) != leaf)
        return pcow_in_column(PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                                        "the batch lacks this column, the key; \"%s\" is another",
                                        given),
                              error, part->name);
    /* No row has a key yet, so the batch's type is as good as any. */
    if (leaf->type.logical == PCOW_LOGICAL_NULL && binding.node == leaf)
        return pcow_column_read_as(&part->column, keys->input, binding.column, NULL, NULL, error);
    const pcow_status status =
        pcow_column_read(&part->column, keys->input, binding, layout->schema, leaf, error);
    return pcow_in_file(status, error, call->dataset->path ? call->dataset->path : "");
}

static pcow_status prepare_part(void *context, size_t number, pcow_error *error) {
    pcow_key_part *part = &((pcow_keys *)context)->parts[number];
    if (!pcow_part_is_stored(part))
        return PCOW_OK;
    PCOW_TRY(pcow_column_require_values(&part->column, "key", error));
    PCOW_TRY(pcow_value_set_build(&part->set, part->column.values, error));
    return pcow_prune_prepare(part, error);
}

static size_t rank_of(const pcow_key_part *part) {
    return pcow_part_is_stored(part) ? 1 + part->set.distinct : 0;
}

static pcow_status combine_parts(pcow_keys *keys, pcow_error *error) {
    size_t *sequence = keys->sequence = calloc(keys->part_count, sizeof *keys->sequence);
    keys->pairs = calloc(keys->part_count, sizeof *keys->pairs);
    if (!sequence || !keys->pairs)
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < keys->part_count; i++) {
        size_t at = i;
        for (; at > 0 && rank_of(&keys->parts[sequence[at - 1]]) < rank_of(&keys->parts[i]); at--)
            sequence[at] = sequence[at - 1];
        sequence[at] = i;
    }
    keys->of_row = keys->parts[sequence[0]].set.ids;
    keys->distinct = keys->parts[sequence[0]].set.distinct;
    for (size_t step = 1; step < keys->part_count; step++) {
        PCOW_TRY(pcow_pair_set_build(&keys->pairs[step], keys->of_row,
                                     keys->parts[sequence[step]].set.ids, keys->input->rows,
                                     error));
        keys->of_row = keys->pairs[step].ids;
        keys->distinct = keys->pairs[step].distinct;
    }
    return PCOW_OK;
}

pcow_status pcow_keys_finish(pcow_keys *keys, pcow_call *call, pcow_error *error) {
    for (size_t i = 0; i < keys->part_count; i++)
        if (pcow_part_is_stored(&keys->parts[i]))
            PCOW_TRY(pcow_keys_read_part(keys, &keys->parts[i], call, error));
    PCOW_TRY(pcow_pool_for(call->pool, keys->part_count, prepare_part, keys, error));
    return combine_parts(keys, error);
}

pcow_status pcow_part_find(const pcow_key_part *part, const pcow_schema *schema,
                           const pcow_node **node, pcow_error *error) {
    const pcow_node *found;
    PCOW_TRY(pcow_schema_resolve(schema, part->name, &found, error));
    *node = found && found->type.logical != PCOW_LOGICAL_NULL ? found : NULL;
    if (!*node)
        return PCOW_OK;
    PCOW_TRY(pcow_check_primitive(found, error));
    return pcow_in_column(pcow_check_comparable(&found->type, &part->column.type, error), error,
                          part->name);
}

uint32_t pcow_keys_find(const pcow_keys *keys, const uint32_t *tuple) {
    uint32_t id = tuple[keys->sequence[0]];
    for (size_t step = 1; id != PCOW_NONE && step < keys->part_count; step++)
        pcow_pair_set_find_all(&keys->pairs[step], &id, &tuple[keys->sequence[step]], 1);
    return id;
}

void pcow_keys_free(pcow_keys *keys) {
    for (size_t i = 0; i < keys->part_count; i++) {
        pcow_key_part *part = &keys->parts[i];
        pcow_partition_values_free(&part->partition);
        pcow_column_free(&part->column);
        pcow_value_set_free(&part->set);
        pcow_buffer_free(&part->landmarks);
        if (keys->pairs)
            pcow_pair_set_free(&keys->pairs[i]);
    }
    free(keys->parts);
    free((void *)keys->stored_names);
    free(keys->sequence);
    free(keys->pairs);
    *keys = (pcow_keys){0};
}

bool pcow_keys_admit_partition(const pcow_keys *keys, const pcow_data_file *file) {
    for (size_t i = 0; i < keys->part_count; i++)
        if (!pcow_part_is_stored(&keys->parts[i]) &&
            pcow_part_id_of(&keys->parts[i], file) == PCOW_NONE)
            return false;
    return true;
}

/* Appends a cell as the batch gives it, if the batch has a column of this name. */
static bool print_cell(pcow_buffer *out, const pcow_input *input, const char *name, size_t row) {
    const size_t column = pcow_input_column(input, name);
    const struct ArrowArray *rows = input->arrays;
    for (; row >= (size_t)rows->length; rows++)
        row -= (size_t)rows->length;
    pcow_arena arena = {0};
    pcow_array opened;
    const pcow_array *cell = NULL;
    if (column != SIZE_MAX &&
        pcow_array_open(&input->schema, rows, &arena, &opened, NULL) == PCOW_OK) {
        row += opened.offset;
        cell = pcow_array_follow(&opened.children[column], &row);
    }
    const bool is_printable = cell && !pcow_datatype_is_union(&cell->type);
    char text[PCOW_QUOTE_SIZE];
    if (is_printable)
        pcow_buffer_printf(out, "%s", pcow_quote(cell, row, text));
    pcow_arena_free(&arena);
    return is_printable;
}

void pcow_keys_print(pcow_buffer *out, const pcow_keys *keys, size_t batch_row) {
    for (size_t i = 0; i < keys->part_count; i++) {
        const pcow_key_part *part = &keys->parts[i];
        const pcow_column *column =
            pcow_part_is_stored(part) ? &part->column : &part->partition.column;
        pcow_buffer_printf(out, "%s%s=", i ? ", " : "", part->name);
        if (!print_cell(out, keys->input, part->name_in_batch, batch_row))
            pcow_canonical_print(out, &column->type, pcow_column_value(column, batch_row));
    }
}

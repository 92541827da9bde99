#include "dataset/locate/keys.h"

#include <stdlib.h>

#include "arrow/number.h"
#include "arrow/quote.h"
#include "base/names.h"

enum { MOST_SORTED_KEYS = 1 << 15 }; /* sorting more costs more than a scan of most files */

pcow_status pcow_key_check(const char *const *columns, size_t count, pcow_error *error) {
    if (!columns || count == 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a key needs at least one column");
    for (size_t i = 0; i < count; i++) {
        if (!columns[i])
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a column of the key has no name");
        for (size_t before = 0; before < i; before++)
            if (strcmp(columns[before], columns[i]) == 0)
                return PCOW_FAIL_IN_COLUMN(error, columns[i], PCOW_INVALID_ARGUMENT,
                                           "the key names it twice");
    }
    return PCOW_OK;
}

/* 0.0 matches -0.0, though a table gives each a partition. */
static bool has_two_zeros(const pcow_listing *listing, size_t column) {
    return listing && listing->format &&
           pcow_canonical_type(&listing->fields[column].source->type).physical == PCOW_DOUBLE;
}

static pcow_bytes drop_sign_of_zero(pcow_bytes text) {
    pcow_numeral number;
    if (text.size && text.data[0] == '-' && pcow_numeral_read(text, &number) && number.count == 0)
        return pcow_bytes_of(text.data + 1, text.size - 1);
    return text;
}

/* A cell that is left unchanged is no key, even where a null is. */
static pcow_status require_key(const pcow_keys *keys, const pcow_column *column,
                               pcow_error *error) {
    if (!keys->nulls_match)
        return pcow_column_require_values(
            column,
            "the key is null or missing; in a change or a get, --nulls-match has null match null",
            error);
    for (size_t row = 0; column->cells->unchanged && row < keys->input->rows; row++)
        if (pcow_column_is_unchanged(column, row))
            return pcow_in_batch_row(
                PCOW_FAIL_IN_COLUMN(error, column->cells->records.leaf->path, PCOW_BAD_BATCH,
                                    "the key is missing: give it, if only as null"),
                error, row);
    return PCOW_OK;
}

static pcow_status read_partition_part(const pcow_keys *keys, pcow_key_part *part,
                                       const pcow_listing *listing, pcow_error *error) {
    const pcow_input *input = keys->input;
    pcow_binding binding = {0};
    PCOW_TRY(pcow_input_find(input, part->name_in_batch, "key", &binding.column, error));
    PCOW_TRY(pcow_partition_read(listing, part->partition_column, input, binding, &part->column,
                                 &part->texts, error));
    PCOW_TRY(require_key(keys, &part->column, error));
    if (!has_two_zeros(listing, part->partition_column))
        return pcow_value_set_build(&part->set, &part->texts, error);
    for (size_t i = 0; i < part->texts.count; i++)
        pcow_values_append(&part->unsigned_texts,
                           drop_sign_of_zero(pcow_values_get(&part->texts, i)));
    PCOW_TRY(pcow_values_status(&part->unsigned_texts, error));
    return pcow_value_set_build(&part->set, &part->unsigned_texts, error);
}

pcow_bytes pcow_partition_key(const pcow_data_file *file, size_t column) {
    const pcow_bytes text = pcow_bytes_of_text(file->partition[column]);
    return has_two_zeros(file->table, column) ? drop_sign_of_zero(text) : text;
}

uint32_t pcow_part_id_of(const pcow_key_part *part, const pcow_data_file *file) {
    return pcow_value_set_find(&part->set, pcow_partition_key(file, part->partition_column));
}

static void release_nothing(struct ArrowSchema *schema) {
    schema->release = NULL;
}

/* Stands in for a blank batch: the columns of the key, of the null type. */
static const pcow_input *without_rows(pcow_key_names names, pcow_arena *arena) {
    pcow_input *input = PCOW_NEW(arena, pcow_input, 1);
    struct ArrowSchema *fields = PCOW_NEW(arena, struct ArrowSchema, names.count);
    struct ArrowSchema **children = PCOW_NEW(arena, struct ArrowSchema *, names.count);
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < names.count; i++) {
        const char *name =
            names.in_batch && names.in_batch[i] ? names.in_batch[i] : names.columns[i];
        fields[i] = (struct ArrowSchema){
            .format = "n", .name = name, .flags = ARROW_FLAG_NULLABLE, .release = release_nothing};
        children[i] = &fields[i];
    }
    input->schema = (struct ArrowSchema){.format = "+s",
                                         .name = "",
                                         .n_children = (int64_t)names.count,
                                         .children = children,
                                         .release = release_nothing};
    return input;
}

pcow_status pcow_keys_begin(pcow_keys *keys, const pcow_listing *listing, const pcow_input *input,
                            pcow_key_names names, pcow_error *error) {
    *keys = (pcow_keys){
        .input = input, .field_count = listing->field_count, .nulls_match = names.nulls_match};
    PCOW_TRY(pcow_key_check(names.columns, names.count, error));
    keys->arena.spill = input->spill;
    if (pcow_input_is_blank(input))
        keys->input = without_rows(names, &keys->arena);
    keys->parts = PCOW_NEW(&keys->arena, pcow_key_part, names.count);
    keys->stored_names = PCOW_NEW(&keys->arena, const char *, names.count);
    keys->sequence = PCOW_NEW(&keys->arena, size_t, names.count);
    keys->pairs = PCOW_NEW(&keys->arena, pcow_pair_set, names.count);
    pcow_values *derived = PCOW_NEW(&keys->arena, pcow_values, names.count * keys->field_count);
    PCOW_TRY(pcow_arena_status(&keys->arena, error));
    for (size_t i = 0; i < names.count; i++) {
        pcow_key_part *part = &keys->parts[keys->part_count++];
        part->name = names.columns[i];
        part->name_in_batch = names.in_batch && names.in_batch[i] ? names.in_batch[i] : part->name;
        part->partition_column = pcow_partition_column(listing, part->name);
        part->null_id = PCOW_NONE;
        part->derived = derived + i * keys->field_count;
        if (pcow_part_is_stored(part))
            keys->stored_names[keys->stored_count++] = part->name;
        else
            PCOW_TRY(read_partition_part(keys, part, listing, error));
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
        return PCOW_FAIL_IN_COLUMN(error, part->name, PCOW_INVALID_ARGUMENT,
                                   "the batch lacks this column, the key; \"%s\" is another",
                                   given);
    pcow_column_free(&part->column);
    /* No row has a key yet, so the batch's type is as good as any. */
    if (leaf->type.logical == PCOW_LOGICAL_NULL && binding.node == leaf)
        return pcow_column_read_as(&part->column, keys->input, binding.column, NULL, NULL, error);
    pcow_status status =
        pcow_column_read(&part->column, keys->input, binding, layout->schema, leaf, error);
    if (status == PCOW_OK && part->column.cells->kind != PCOW_CELLS_GIVEN)
        status = PCOW_FAIL_IN_COLUMN(error, leaf->path, PCOW_INVALID_ARGUMENT,
                                     "the batch lacks this field");
    return pcow_in_file(status, error, call->dataset->path ? call->dataset->path : "");
}

static int compare_landmarks(const void *a, const void *b, void *part) {
    return ((const pcow_key_part *)part)
        ->order->compare(*(const pcow_bytes *)a, *(const pcow_bytes *)b);
}

static bool has_nan(const pcow_order *order, const pcow_values *values) {
    for (size_t i = 0; order->is_nan && i < values->count; i++)
        if (order->is_nan(pcow_values_get(values, i)))
            return true;
    return false;
}

static pcow_status set_landmarks(pcow_key_part *part, pcow_error *error) {
    const pcow_values *values = part->column.values;
    part->order = pcow_canonical_order(&part->column.type);
    if (!part->order || values->count == 0 || has_nan(part->order, values))
        return PCOW_OK;
    part->is_sparse = part->set.ids && part->set.distinct <= MOST_SORTED_KEYS;
    if (!part->is_sparse) {
        const pcow_extremes extremes = part->order->extremes(part->order, values, 0, values->count);
        pcow_buffer_append(&part->landmarks, &extremes.min, sizeof extremes.min);
        pcow_buffer_append(&part->landmarks, &extremes.max, sizeof extremes.max);
        return pcow_buffer_status(&part->landmarks, error);
    }
    for (size_t i = 0; i < values->count; i++) {
        const pcow_bytes value = pcow_values_get(values, i);
        if (part->set.ids[i] == i)
            pcow_buffer_append(&part->landmarks, &value, sizeof value);
    }
    PCOW_TRY(pcow_buffer_status(&part->landmarks, error));
    qsort_r(part->landmarks.data, part->set.distinct, sizeof(pcow_bytes), compare_landmarks, part);
    return PCOW_OK;
}

static pcow_status gather_with_nulls(pcow_key_part *part, size_t rows, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const size_t width = part->column.values->width;
    bool *is_null = PCOW_NEW(&arena, bool, rows);
    const pcow_bytes blank = pcow_bytes_of(PCOW_NEW(&arena, uint8_t, width), width);
    PCOW_TRY(pcow_arena_status(&arena, error));
    pcow_values_reset(&part->padded, width);
    for (size_t row = 0; row < rows; row++) {
        const pcow_bytes value = pcow_column_value(&part->column, row);
        is_null[row] = !value.data;
        if (is_null[row] && part->null_id == PCOW_NONE)
            part->null_id = (uint32_t)row;
        pcow_values_append(&part->padded, value.data ? value : blank);
    }
    PCOW_TRY(pcow_values_status(&part->padded, error));
    return pcow_value_set_build_with_gaps(&part->set, &part->padded, is_null, error);
}

static pcow_status prepare_part(void *context, size_t number, pcow_error *error) {
    const pcow_keys *keys = context;
    pcow_key_part *part = &keys->parts[number];
    if (!pcow_part_is_stored(part))
        return PCOW_OK;
    PCOW_TRY(require_key(keys, &part->column, error));
    if (part->column.values->count < keys->input->rows)
        return gather_with_nulls(part, keys->input->rows, error);
    if (!keys->are_joined)
        PCOW_TRY(pcow_value_set_build(&part->set, part->column.values, error));
    return set_landmarks(part, error);
}

static size_t rank_of(const pcow_key_part *part) {
    return pcow_part_is_stored(part) ? 1 + part->set.distinct : 0;
}

static pcow_status combine_parts(pcow_keys *keys, pcow_error *error) {
    size_t *sequence = keys->sequence;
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

size_t pcow_keys_memory(const pcow_keys *keys) {
    enum { A_SET = 20, A_PAIR_SET = 24 }; /* bytes for each row */
    size_t size = keys->input->rows * (keys->part_count * (A_SET + A_PAIR_SET) - A_PAIR_SET);
    for (const pcow_key_part *part = keys->parts; part < keys->parts + keys->part_count; part++)
        if (pcow_part_is_stored(part))
            size += pcow_values_bytes(part->column.values).size + part->column.values->starts.size;
    return size;
}

/* A join matches no nulls. */
bool pcow_keys_need_join(const pcow_keys *keys) {
    for (const pcow_key_part *part = keys->parts; part < keys->parts + keys->part_count; part++)
        if (pcow_part_is_stored(part) && part->column.values->count < keys->input->rows)
            return false;
    pcow_spill *spill = keys->input->spill;
    const size_t eighths = pcow_spill_is_used(spill) ? 2 : 3;
    return keys->stored_count > 0 &&
           pcow_keys_memory(keys) > pcow_spill_budget(spill) / 8 * eighths;
}

pcow_status pcow_keys_finish(pcow_keys *keys, pcow_call *call, pcow_error *error) {
    for (size_t i = 0; i < keys->part_count; i++)
        if (pcow_part_is_stored(&keys->parts[i]))
            PCOW_TRY(pcow_keys_read_part(keys, &keys->parts[i], call, error));
    keys->are_joined = pcow_keys_need_join(keys);
    keys->distinct = keys->input->rows;
    PCOW_TRY(pcow_pool_for(call->pool, keys->part_count, prepare_part, keys, error));
    return keys->are_joined ? PCOW_OK : combine_parts(keys, error);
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
        pcow_values_free(&part->texts);
        pcow_values_free(&part->unsigned_texts);
        pcow_values_free(&part->padded);
        for (size_t field = 0; field < keys->field_count; field++)
            pcow_values_free(&part->derived[field]);
        pcow_column_free(&part->column);
        pcow_value_set_free(&part->set);
        pcow_buffer_free(&part->landmarks);
        pcow_pair_set_free(&keys->pairs[i]);
    }
    pcow_arena_free(&keys->arena);
    *keys = (pcow_keys){0};
}

bool pcow_keys_admit_partition(const pcow_keys *keys, uint32_t key, const pcow_data_file *file) {
    for (const pcow_key_part *part = keys->parts; part < keys->parts + keys->part_count; part++) {
        if (pcow_part_is_stored(part))
            continue;
        const uint32_t id = pcow_part_id_of(part, file);
        if (id == PCOW_NONE || (key != PCOW_NONE && id != part->set.ids[key]))
            return false;
    }
    return true;
}

/* Appends a cell as the batch gives it, if the batch has a column of this name. */
static bool print_cell(pcow_buffer *out, const pcow_input *input, const char *name, size_t row) {
    const size_t column = pcow_input_column(input, name);
    const struct ArrowArray *rows = input->arrays;
    for (; row >= (size_t)rows->length; rows++)
        row -= (size_t)rows->length;
    PCOW_AUTO(pcow_arena) arena = {0};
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
    return is_printable;
}

void pcow_keys_print(pcow_buffer *out, const pcow_keys *keys, size_t batch_row) {
    for (size_t i = 0; i < keys->part_count; i++) {
        const pcow_key_part *part = &keys->parts[i];
        pcow_buffer_printf(out, "%s%s=", i ? ", " : "", part->name);
        const pcow_bytes value = pcow_column_value(&part->column, batch_row);
        if (!value.data)
            pcow_buffer_printf(out, "null");
        else if (!print_cell(out, keys->input, part->name_in_batch, batch_row))
            pcow_canonical_print(out, &part->column.type, value);
    }
}

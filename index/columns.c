/* Matches the key's columns to the schemas of files. */
#include "index/columns.h"

#include "format/fields.h"

/* Of two types of one family, the higher rank takes more of the other's values. */
static int64_t rank_of(const pcow_type *type) {
    const int64_t bits = type->bits ? type->bits : (int64_t)type->width * 8;
    if (type->physical == PCOW_FLOAT || type->physical == PCOW_DOUBLE)
        return INT64_MAX - 64 + bits;
    if (type->logical == PCOW_LOGICAL_DECIMAL)
        return 1024 + (int64_t)type->precision;
    if (type->physical == PCOW_BYTE_ARRAY)
        return INT64_MAX;
    return 4 * bits + type->unit - type->is_unsigned;
}

static pcow_status keep_element(pcow_index *index, size_t column, const pcow_thrift *element,
                                pcow_error *error) {
    PCOW_AUTO(pcow_buffer) bytes = {0};
    pcow_thrift_write(element, &bytes);
    pcow_cursor copy = pcow_cursor_of(pcow_arena_copy(&index->arena, pcow_buffer_bytes(&bytes)));
    PCOW_TRY_MEMORY(!bytes.failed && !index->arena.failed, error);
    return pcow_thrift_read(&copy, "key column", &index->arena, &index->elements[column], error);
}

bool pcow_index_type(const pcow_index *index, size_t column, pcow_type *type) {
    return index->elements[column].count &&
           pcow_type_read(&index->elements[column], false, type, NULL) == PCOW_OK;
}

static pcow_status note_type(pcow_index *index, size_t column, const pcow_footer *footer,
                             const pcow_node *node, pcow_error *error) {
    const pcow_type *type = &node->type;
    pcow_type known;
    if (pcow_index_type(index, column, &known)) {
        char names[2][PCOW_TYPE_NAME_SIZE];
        if (!pcow_key_types_agree(type, &known))
            return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                             "its type is %s here and %s in the files that are indexed",
                             pcow_type_name(type, names[0]), pcow_type_name(&known, names[1]));
        if (rank_of(type) <= rank_of(&known))
            return PCOW_OK;
    }
    return keep_element(index, column, pcow_element_of(&footer->thrift, node), error);
}

static pcow_status find_leaves(pcow_index *index, const char *const *names, pcow_key_source *source,
                               pcow_error *error) {
    const pcow_footer *footer = &source->file->footer;
    for (size_t i = 0; i < index->key_count; i++) {
        const pcow_node *node = pcow_schema_lookup(&footer->schema, names[i]);
        if (!node || node->type.logical == PCOW_LOGICAL_NULL)
            return PCOW_OK;
        if (!node->is_leaf || node->repetition_level)
            return PCOW_FAIL_IN_COLUMN(error, names[i], PCOW_UNSUPPORTED,
                                       "a key cannot be a list, a map or a struct");
        source->leaves[i] = node->first_leaf;
    }
    for (size_t i = 0; i < index->key_count; i++)
        PCOW_TRY(pcow_in_column(
            note_type(index, i, footer, footer->schema.leaves[source->leaves[i]].node, error),
            error, names[i]));
    source->count = index->key_count;
    return PCOW_OK;
}

pcow_status pcow_key_source_open(pcow_index *index, const pcow_file *file, const char *const *names,
                                 pcow_key_source *source, pcow_error *error) {
    *source = (pcow_key_source){.file = file};
    return pcow_in_file(find_leaves(index, names ? names : index->key, source, error), error,
                        file->name);
}

pcow_status pcow_index_schema(const pcow_index *index, pcow_arena *arena, pcow_schema *schema,
                              pcow_error *error) {
    *schema = (pcow_schema){0};
    for (size_t i = 0; i < index->key_count; i++)
        if (index->elements[i].count == 0)
            return PCOW_OK;
    pcow_thrift metadata = pcow_thrift_new_struct();
    pcow_thrift *root =
        pcow_thrift_set_structs(arena, &metadata, FILE_SCHEMA, index->key_count + 1);
    PCOW_TRY_MEMORY(root, error);
    pcow_thrift_set_binary(arena, root, ELEMENT_NAME, pcow_bytes_of_text("key"));
    pcow_thrift_set_i32(arena, root, ELEMENT_NUM_CHILDREN, (int64_t)index->key_count);
    for (size_t i = 0; i < index->key_count; i++) {
        pcow_thrift *element = root + 1 + i;
        *element = pcow_thrift_clone(arena, &index->elements[i]);
        pcow_thrift_set_binary(arena, element, ELEMENT_NAME, pcow_bytes_of_text(index->key[i]));
        pcow_thrift_set_i32(arena, element, ELEMENT_REPETITION, PCOW_OPTIONAL);
    }
    PCOW_TRY(pcow_arena_status(arena, error));
    return pcow_schema_read(&metadata, arena, schema, error);
}

#include "surgery/references.h"

#include <stdlib.h>

#include "format/fields.h"
#include "surgery/leaf_reader.h"

enum { LOGICAL_FILE = 19, ROWS_AT_ONCE = 4096 };

static const pcow_node *field_named(const pcow_node *group, const char *name) {
    for (const pcow_node *at = group->children; at < group->children + group->child_count; at++)
        if (at->is_leaf && strcmp(at->name, name) == 0)
            return at;
    return NULL;
}

/* Whether a slot has an offset, and no URI beside it. `uris` is NULL for a column with none. */
static bool has_bare_offset(const pcow_records *offsets, const pcow_records *uris) {
    for (size_t slot = 0, value = 0; slot < offsets->slots; slot++) {
        const bool has_uri = uris && slot < uris->slots &&
                             pcow_records_definition(uris, slot) == uris->leaf->max_definition &&
                             pcow_values_get(&uris->values, value++).size > 0;
        if (!has_uri && pcow_records_definition(offsets, slot) == offsets->leaf->max_definition)
            return true;
    }
    return false;
}

static pcow_status check_group(const pcow_file *file, size_t group, const pcow_node *const *fields,
                               pcow_leaf_reader *readers, pcow_error *error) {
    const pcow_wanted all = {group, NULL, (size_t)file->footer.groups[group].rows};
    const size_t count = fields[1] ? 2 : 1;
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(pcow_leaf_reader_start(&readers[i], file, fields[i]->first_leaf, all, error));
    while (readers->taken < all.count) {
        for (size_t i = 0; i < count; i++) {
            PCOW_TRY(pcow_leaf_reader_drop(&readers[i], readers[i].ready.rows, error));
            PCOW_TRY(pcow_leaf_reader_fill(&readers[i], ROWS_AT_ONCE, SIZE_MAX, error));
        }
        if (has_bare_offset(&readers[0].ready, fields[1] ? &readers[1].ready : NULL))
            return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                             "a FILE value with an offset and no uri points into this file, "
                             "which is not supported");
    }
    return PCOW_OK;
}

static pcow_status check_file_column(const pcow_file *file, const pcow_node *node,
                                     pcow_error *error) {
    const pcow_node *fields[] = {field_named(node, "offset"), field_named(node, "uri")};
    pcow_leaf_reader readers[2] = {0};
    pcow_status status = PCOW_OK;
    for (size_t i = 0; fields[0] && status == PCOW_OK && i < file->footer.group_count; i++)
        if (file->footer.groups[i].rows > 0)
            status = pcow_in_row_group(check_group(file, i, fields, readers, error), error, i);
    pcow_leaf_reader_free(&readers[0]);
    pcow_leaf_reader_free(&readers[1]);
    return pcow_in_column(status, error, node->path);
}

static pcow_status check_columns(const pcow_file *file, const pcow_node *node, pcow_error *error) {
    const pcow_thrift *element = pcow_element_of(&file->footer.thrift, node);
    if (pcow_thrift_struct(pcow_thrift_struct(element, ELEMENT_LOGICAL_TYPE), LOGICAL_FILE))
        return check_file_column(file, node, error);
    for (size_t i = 0; i < node->child_count; i++)
        PCOW_TRY(check_columns(file, &node->children[i], error));
    return PCOW_OK;
}

/* Whether something that we know ends at `offset`, and nothing that we know starts there. */
static bool starts_gap(const pcow_footer *footer, uint64_t offset) {
    bool follows = false;
    for (size_t group = 0; group < footer->group_count; group++) {
        for (size_t leaf = 0; leaf < footer->schema.leaf_count; leaf++) {
            const pcow_chunk_meta *chunk = &footer->groups[group].chunks[leaf];
            const pcow_range bloom = {chunk->bloom_offset,
                                      (uint32_t)pcow_thrift_int(chunk->meta, META_BLOOM_LENGTH, 0)};
            const pcow_range parts[] = {chunk->pages, chunk->offset_index, chunk->column_index,
                                        bloom};
            for (size_t i = 0; i < PCOW_COUNT_OF(parts); i++) {
                if (parts[i].offset == offset)
                    return false;
                follows |= parts[i].offset + parts[i].size == offset;
            }
        }
    }
    return follows && offset < footer->offset;
}

/* An index of a writer's own is put after the pages, and found by an entry such as
 * "my_index_offset". */
static pcow_status check_entries(const pcow_edit *edit, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const pcow_thrift *pairs = pcow_thrift_structs(&edit->file->footer.thrift, FILE_KEY_VALUES);
    for (size_t i = 0; pairs && i < pairs->count; i++) {
        const char *key =
            pcow_arena_text(&arena, pcow_thrift_binary(&pairs->items[i], KEY_VALUE_KEY));
        const char *value =
            key && strcasestr(key, "offset")
                ? pcow_arena_text(&arena, pcow_thrift_binary(&pairs->items[i], KEY_VALUE_VALUE))
                : NULL;
        if (value && *value && !value[strspn(value, "0123456789")] &&
            starts_gap(&edit->origin->footer, strtoull(value, NULL, 10)))
            return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                             "the entry \"%s\" points to bytes outside the pages, which an edit "
                             "would lose: drop the entry first",
                             key);
    }
    return pcow_arena_status(&arena, error);
}

pcow_status pcow_refuse_references(const pcow_edit *edit, pcow_error *error) {
    PCOW_TRY(check_entries(edit, error));
    return check_columns(edit->file, edit->file->footer.schema.root, error);
}

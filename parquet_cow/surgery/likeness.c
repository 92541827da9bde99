#include "surgery/likeness.h"

#include <xxhash.h>

#include "arrow/stored_rebuild.h"
#include "format/fields.h"
#include "format/variant.h"
#include "surgery/pandas.h"
#include "surgery/references.h"
#include "surgery/rewrite/stamp.h"

bool pcow_entries_generalize(pcow_entries *all, int64_t rows) {
    pcow_entries_remove_hudi_summary(all);
    const pcow_json *geometries = pcow_json_get(pcow_entries_edit(all, "geo"), "columns");
    for (size_t i = 0; geometries && i < geometries->count; i++)
        pcow_json_remove(geometries->items[i], "bbox");
    return pcow_renumber_pandas(pcow_entries_edit(all, PCOW_PANDAS_KEY), rows);
}

static void put(pcow_buffer *out, pcow_bytes bytes) {
    pcow_buffer_append_varint(out, bytes.size);
    pcow_buffer_append(out, bytes.data, bytes.size);
}

static void put_list(pcow_buffer *out, const pcow_thrift *metadata, int id) {
    pcow_thrift *list = pcow_thrift_structs(metadata, id);
    const pcow_thrift holder = {
        .type = PCOW_THRIFT_STRUCT, .count = list && list->count > 0, .items = list};
    pcow_thrift_write(&holder, out);
}

/* Its bytes shift with the length of each entry in it, so it is written anew. */
static pcow_status put_stored_schema(pcow_buffer *out, const pcow_footer *footer, pcow_bytes text,
                                     pcow_arena *arena, pcow_error *error) {
    const pcow_node *root = footer->schema.root;
    pcow_stored_column *models = PCOW_NEW(arena, pcow_stored_column, root->child_count);
    PCOW_TRY(pcow_arena_status(arena, error));
    pcow_stored_schema old = pcow_stored_schema_decode(text), made = {0};
    for (size_t i = 0; i < root->child_count; i++)
        models[i] = (pcow_stored_column){.schema = &old, .index = i};
    const pcow_stored_plan plan = {root, models, &old, .limit = footer->limits.footer_size};
    const pcow_status status = pcow_stored_root(&old).child_count == root->child_count
                                   ? pcow_stored_schema_rebuild(&plan, &made, NULL, error)
                                   : PCOW_OK;
    put(out, made.flat.size ? pcow_buffer_bytes(&made.flat) : text);
    out->failed |= old.flat.failed;
    pcow_buffer_free(&old.flat);
    pcow_buffer_free(&made.flat);
    return status;
}

static pcow_status put_meaning(pcow_buffer *out, const pcow_footer *footer, bool *is_alone,
                               pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_thrift metadata = pcow_thrift_new_struct();
    pcow_key_values_copy(&arena, &footer->thrift, &metadata);
    PCOW_TRY(pcow_arena_status(&arena, error));
    pcow_entries all = pcow_entries_open(&arena, &metadata);
    *is_alone |= !pcow_entries_generalize(&all, 0);
    PCOW_TRY(pcow_entries_close(&all, PCOW_OK, error));
    PCOW_TRY(put_stored_schema(out, footer, pcow_key_value_get(&metadata, PCOW_STORED_SCHEMA_KEY),
                               &arena, error));
    pcow_key_value_remove(&metadata, PCOW_STORED_SCHEMA_KEY);
    pcow_key_value_remove(&metadata, PCOW_STAMP_KEY);
    put_list(out, &metadata, FILE_KEY_VALUES);
    put_list(out, &footer->thrift, FILE_SCHEMA);
    return PCOW_OK;
}

static void put_make(pcow_buffer *out, const pcow_footer *footer) {
    put(out, pcow_bytes_of_text(footer->created_by));
    put_list(out, &footer->thrift, FILE_COLUMN_ORDERS);
    uint8_t has = 0;
    for (size_t i = 0; footer->rows > 0 && i < footer->schema.leaf_count; i++) {
        const pcow_chunk_meta *chunk = &footer->groups[pcow_footer_group_of(footer, 0)].chunks[i];
        pcow_buffer_append_varint(out, chunk->codec);
        has |= (uint8_t)((chunk->offset_index.size > 0) | (chunk->column_index.size > 0) << 1 |
                         (pcow_thrift_struct(chunk->meta, META_STATISTICS) != NULL) << 2);
    }
    pcow_buffer_append_u8(out, has);
}

pcow_digest pcow_digest_of(pcow_bytes bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    return (pcow_digest){{hash.high64, hash.low64}};
}

static bool is_shredded(const pcow_leaf *leaf) {
    for (const pcow_node *node = leaf->node; node->parent; node = node->parent)
        if (pcow_variant_part(node, "metadata") && pcow_variant_part(node, "typed_value"))
            return true;
    return false;
}

/* A table's VARIANT is put together again when rows come or go, which only a small file is worth.
 */
static bool is_plain(const pcow_edit *edit) {
    enum { WORTH_SHREDDING = 2 << 20 };
    const pcow_footer *footer = &edit->file->footer;
    const bool unshreds = edit->file->counterparts && footer->file_size < WORTH_SHREDDING;
    for (size_t i = 0; i < footer->schema.leaf_count; i++)
        if (is_shredded(&footer->schema.leaves[i])
                ? !unshreds
                : pcow_conventions_restrict(edit->conventions, i) ||
                      pcow_conventions_categories(edit->conventions, i))
            return false;
    return !pcow_key_value_get(&footer->thrift, "geo").data;
}

static pcow_status examine(const pcow_edit *edit, pcow_likeness *likeness, pcow_error *error) {
    pcow_error refusal;
    const pcow_status status = pcow_refuse_references(edit, &refusal);
    if (status != PCOW_OK && status != PCOW_UNSUPPORTED)
        return pcow_error_pass(&refusal, error);
    likeness->is_alone = status != PCOW_OK;
    PCOW_AUTO(pcow_buffer) bytes = {0};
    PCOW_TRY(put_meaning(&bytes, &edit->file->footer, &likeness->is_alone, error));
    likeness->meaning = pcow_digest_of(pcow_buffer_bytes(&bytes));
    put_make(&bytes, &edit->file->footer);
    likeness->make = pcow_digest_of(pcow_buffer_bytes(&bytes));
    likeness->is_plain = !likeness->is_alone && is_plain(edit);
    return pcow_buffer_status(&bytes, error);
}

pcow_status pcow_likeness_of(const pcow_file *file, pcow_likeness *likeness, pcow_error *error) {
    pcow_edit *edit;
    PCOW_TRY(pcow_edit_new(file, &edit, error));
    const pcow_status status = examine(edit, likeness, error);
    pcow_edit_free(edit);
    return pcow_in_file(status, error, file->name);
}

#include "surgery/rewrite/assembly.h"

#include "format/fields.h"
#include "surgery/geoparquet.h"
#include "surgery/likeness.h"
#include "surgery/pandas.h"

/* A copy of a struct whose own fields can be set without touching `from`. */
static pcow_thrift copy_fields(pcow_arena *arena, const pcow_thrift *from) {
    pcow_thrift copy = pcow_thrift_new_struct();
    copy.items = PCOW_NEW(arena, pcow_thrift, from->count);
    for (; copy.items && copy.count < from->count; copy.count++)
        copy.items[copy.count] = from->items[copy.count];
    return copy;
}

pcow_status pcow_assembly_begin(pcow_assembly *assembly, const pcow_edit *edit, pcow_output *output,
                                pcow_error *error) {
    const pcow_footer *footer = &edit->file->footer;
    const size_t leaves = footer->schema.leaf_count;
    pcow_arena *arena = &assembly->arena;
    assembly->first = assembly->edit = edit;
    assembly->output = output;
    assembly->metadata = copy_fields(arena, &footer->thrift);
    assembly->changed_leaves = PCOW_NEW(arena, bool, leaves);
    assembly->changed_chunks = PCOW_NEW(arena, bool, leaves);
    assembly->blooms = PCOW_NEW(arena, pcow_piece, leaves);
    PCOW_TRY(pcow_arena_status(arena, error));
    return pcow_output_copy(output, (pcow_range){0, PCOW_MAGIC_SIZE}, error);
}

/* Rows stay sorted by the columns before the first that changed. */
static void keep_sorting(pcow_assembly *assembly, const pcow_group_plan *plan, pcow_thrift *group) {
    pcow_thrift *list = pcow_thrift_structs(group, GROUP_SORTING_COLUMNS);
    uint32_t kept = 0;
    for (; list && kept < list->count && plan->appended == 0; kept++) {
        const size_t leaf = (size_t)pcow_thrift_int(&list->items[kept], SORTING_COLUMN, -1);
        if (leaf >= assembly->edit->file->footer.schema.leaf_count ||
            assembly->changed_chunks[leaf])
            break;
    }
    if (list && kept > 0)
        list->count = kept;
    else
        pcow_thrift_remove(group, GROUP_SORTING_COLUMNS);
}

/* Sets a field that the row group has, or that a new one should have as its neighbours do. */
static void set_optional(pcow_assembly *assembly, pcow_thrift *group, int id, pcow_thrift_type type,
                         int64_t value) {
    const pcow_footer *footer = &assembly->edit->file->footer;
    if (pcow_thrift_field(group, id, type) || footer->group_count == 0 ||
        pcow_thrift_field(footer->groups[0].thrift, id, type))
        pcow_thrift_set_int(&assembly->arena, group, id, type, value);
}

static void describe_group(pcow_assembly *assembly, const pcow_group_plan *plan,
                           pcow_thrift *group) {
    int64_t size = 0, uncompressed_size = 0, start = INT64_MAX;
    for (size_t i = 0; i < assembly->edit->file->footer.schema.leaf_count; i++) {
        const pcow_thrift *meta = pcow_thrift_struct(&assembly->chunks[i], CHUNK_META);
        const int64_t claimed = pcow_thrift_int(meta, META_UNCOMPRESSED_SIZE, 0);
        const int64_t data = pcow_thrift_int(meta, META_DATA_PAGE_OFFSET, 0);
        const int64_t dictionary = pcow_thrift_int(meta, META_DICTIONARY_PAGE_OFFSET, 0);
        size += pcow_thrift_int(meta, META_COMPRESSED_SIZE, 0);
        if (__builtin_add_overflow(uncompressed_size, claimed, &uncompressed_size))
            uncompressed_size = INT64_MAX;
        start = PCOW_MIN(start, dictionary > 0 ? dictionary : data);
    }
    pcow_thrift_set_i64(&assembly->arena, group, GROUP_NUM_ROWS, plan->rows);
    pcow_thrift_set_i64(&assembly->arena, group, GROUP_TOTAL_BYTE_SIZE, uncompressed_size);
    set_optional(assembly, group, GROUP_FILE_OFFSET, PCOW_THRIFT_I64, start);
    set_optional(assembly, group, GROUP_COMPRESSED_SIZE, PCOW_THRIFT_I64, size);
    const size_t ordinal = PCOW_ITEM_COUNT(pcow_thrift, assembly->groups);
    set_optional(assembly, group, GROUP_ORDINAL, PCOW_THRIFT_I16, (int64_t)ordinal);
    if (ordinal > INT16_MAX)
        pcow_thrift_remove(group, GROUP_ORDINAL);
    keep_sorting(assembly, plan, group);
}

static pcow_status write_blooms(pcow_assembly *assembly, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&assembly->bloom_bytes, error));
    for (size_t i = 0; i < assembly->edit->file->footer.schema.leaf_count; i++) {
        pcow_piece bloom = assembly->blooms[i];
        pcow_thrift *meta = pcow_thrift_struct(&assembly->chunks[i], CHUNK_META);
        if (bloom.size == 0)
            continue;
        if (bloom.bytes)
            bloom.bytes = assembly->bloom_bytes.data + bloom.offset;
        pcow_output_align(assembly->output, &bloom, 1);
        pcow_note_range(&assembly->arena, meta, META_BLOOM_OFFSET, assembly->output->size,
                        bloom.size);
        PCOW_TRY(pcow_output_add(assembly->output, &bloom, 1, error));
    }
    pcow_buffer_clear(&assembly->bloom_bytes);
    return PCOW_OK;
}

/* Deleting rows cannot put the others out of order. */
static bool may_reorder(const pcow_patch *patch) {
    const pcow_group_plan *plan = patch->group;
    return patch->is_changed && plan->source &&
           pcow_count_changes(plan, patch->leaf_number, 0, plan->source->rows) > plan->delete_count;
}

/* A sequel's footer, with which a row group shares its bounds, is gone before ours is written. */
static pcow_status keep_group(pcow_assembly *assembly, pcow_error *error) {
    pcow_thrift group = assembly->group;
    if (assembly->edit != assembly->first) {
        PCOW_AUTO(pcow_buffer) bytes = {0};
        PCOW_TRY(pcow_arena_status(&assembly->arena, error));
        pcow_thrift_write(&group, &bytes);
        pcow_cursor in =
            pcow_cursor_of(pcow_arena_copy(&assembly->arena, pcow_buffer_bytes(&bytes)));
        PCOW_TRY_MEMORY(!bytes.failed && !assembly->arena.failed, error);
        PCOW_TRY(pcow_thrift_read(&in, "row group", &assembly->arena, &group, error));
    }
    pcow_buffer_append(&assembly->groups, &group, sizeof group);
    return pcow_buffer_status(&assembly->groups, error);
}

pcow_status pcow_assembly_add(pcow_assembly *assembly, const pcow_new_chunk *chunk,
                              pcow_error *error) {
    const pcow_group_plan *plan = chunk->patch.group;
    const size_t leaf = chunk->patch.leaf_number;
    const size_t leaves = assembly->edit->file->footer.schema.leaf_count;
    pcow_arena *arena = &assembly->arena;
    pcow_thrift *group = &assembly->group;
    if (leaf == 0) {
        *group = plan->source ? copy_fields(arena, plan->source->thrift) : pcow_thrift_new_struct();
        assembly->chunks = pcow_thrift_set_structs(arena, group, GROUP_COLUMNS, leaves);
    }
    PCOW_TRY(pcow_arena_status(arena, error));
    const pcow_piece *pieces = PCOW_ITEMS(const pcow_piece, chunk->pieces);
    const size_t piece_count = PCOW_ITEM_COUNT(pcow_piece, chunk->pieces);
    pcow_output_align(assembly->output, pieces, piece_count);
    const uint64_t offset = assembly->output->size;
    assembly->chunks[leaf] = pcow_new_chunk_metadata(chunk, offset, arena);
    PCOW_TRY(pcow_new_chunk_add_indexes(chunk, offset, 0, &assembly->column_indexes,
                                        &assembly->offset_indexes, arena, &assembly->chunks[leaf],
                                        error));
    PCOW_TRY(pcow_output_add(assembly->output, pieces, piece_count, error));
    assembly->changed_leaves[leaf] |= chunk->patch.is_changed;
    assembly->changed_chunks[leaf] = may_reorder(&chunk->patch);
    assembly->blooms[leaf] = chunk->bloom;
    if (chunk->bloom.bytes) {
        assembly->blooms[leaf].offset = assembly->bloom_bytes.size;
        pcow_buffer_append(&assembly->bloom_bytes, chunk->bloom.bytes, chunk->bloom.size);
    }
    if (leaf + 1 < leaves)
        return PCOW_OK;
    describe_group(assembly, plan, group);
    PCOW_TRY(write_blooms(assembly, error));
    return keep_group(assembly, error);
}

static pcow_status write_indexes(pcow_assembly *assembly, int offset_id, const pcow_buffer *indexes,
                                 pcow_error *error) {
    PCOW_EACH (const pcow_thrift, group, assembly->groups) {
        const pcow_thrift *chunks = pcow_thrift_structs(group, GROUP_COLUMNS);
        for (size_t k = 0; chunks && k < chunks->count; k++) {
            pcow_thrift *offset = pcow_thrift_field(&chunks->items[k], offset_id, PCOW_THRIFT_I64);
            if (offset)
                offset->integer += (int64_t)assembly->output->size;
        }
    }
    return pcow_output_write(assembly->output, pcow_buffer_bytes(indexes), error);
}

/* Keeps true the entries that describe rows, or refuses an edit after which one would give them a
 * wrong meaning. */
static pcow_status refresh_entries(const pcow_assembly *assembly, int64_t rows, pcow_entries *all,
                                   pcow_error *error) {
    const pcow_edit *edit = assembly->edit;
    const pcow_schema *schema = &edit->file->footer.schema;
    if (edit->sequels) {
        (void)pcow_entries_generalize(all, rows);
        return PCOW_OK;
    }
    /* Where Hudi's keys have no column of their own, any column may be a part of them. */
    const pcow_node *keys = pcow_schema_lookup(schema, PCOW_HUDI_KEY_COLUMN);
    if (pcow_edit_changes(edit, assembly->changed_leaves, keys ? keys : schema->root))
        pcow_entries_remove_hudi_summary(all);
    PCOW_TRY(pcow_refresh_pandas(edit, rows, pcow_entries_edit(all, PCOW_PANDAS_KEY), error));
    return pcow_refresh_geoparquet(edit, assembly->changed_leaves, pcow_entries_edit(all, "geo"),
                                   error);
}

static pcow_status write_key_values(pcow_assembly *assembly, int64_t rows, const pcow_stamp *stamp,
                                    pcow_error *error) {
    pcow_arena *arena = &assembly->arena;
    pcow_thrift *metadata = &assembly->metadata;
    pcow_key_values_copy(arena, metadata, metadata);
    PCOW_TRY(pcow_arena_status(arena, error));
    PCOW_EACH (const pcow_key_value_change, change, assembly->edit->key_values) {
        if (change->value.data)
            pcow_key_value_set(arena, metadata, change->key, change->value);
        else
            pcow_key_value_remove(metadata, change->key);
    }
    pcow_entries all = pcow_entries_open(arena, metadata);
    PCOW_TRY(pcow_entries_close(&all, refresh_entries(assembly, rows, &all, error), error));
    return stamp ? pcow_stamp_write(stamp, arena, metadata, error) : PCOW_OK;
}

pcow_status pcow_assembly_end(pcow_assembly *assembly, const pcow_stamp *stamp, pcow_buffer *footer,
                              pcow_error *error) {
    int64_t rows = 0;
    pcow_thrift *listed =
        pcow_thrift_set_structs(&assembly->arena, &assembly->metadata, FILE_ROW_GROUPS,
                                PCOW_ITEM_COUNT(pcow_thrift, assembly->groups));
    PCOW_TRY(pcow_arena_status(&assembly->arena, error));
    PCOW_EACH (const pcow_thrift, group, assembly->groups) {
        rows += pcow_thrift_int(group, GROUP_NUM_ROWS, 0);
        *listed++ = *group;
    }
    assembly->edit = assembly->first;
    pcow_thrift_set_i64(&assembly->arena, &assembly->metadata, FILE_NUM_ROWS, rows);
    PCOW_TRY(write_key_values(assembly, rows, stamp, error));
    PCOW_TRY(write_indexes(assembly, CHUNK_COLUMN_INDEX_OFFSET, &assembly->column_indexes, error));
    PCOW_TRY(write_indexes(assembly, CHUNK_OFFSET_INDEX_OFFSET, &assembly->offset_indexes, error));
    PCOW_TRY(pcow_arena_status(&assembly->arena, error));
    pcow_footer_write(&assembly->metadata, footer);
    PCOW_TRY(pcow_buffer_status(footer, error));
    if (footer->size > INT32_MAX)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "the footer would pass Parquet's limit of 2 GiB");
    PCOW_TRY(pcow_output_write(assembly->output, pcow_buffer_bytes(footer), error));
    return pcow_output_flush(assembly->output, error);
}

void pcow_assembly_free(pcow_assembly *assembly) {
    pcow_arena_free(&assembly->arena);
    pcow_buffer_free(&assembly->groups);
    pcow_buffer_free(&assembly->bloom_bytes);
    pcow_buffer_free(&assembly->column_indexes);
    pcow_buffer_free(&assembly->offset_indexes);
}

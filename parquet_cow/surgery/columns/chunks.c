/* Encodes new columns in the row groups and the style of the file that they join. Each chunk is
 * made as if its rows were appended to an empty file, and goes into the view's extension. */
#include <stdlib.h>

#include "format/bloom.h"
#include "format/fields.h"
#include "io/source.h"
#include "surgery/columns/plan.h"
#include "surgery/leaf_reader.h"
#include "surgery/rewrite/new_chunk.h"

enum { SMALLEST_BLOOM = PCOW_BLOOM_BLOCK_SIZE, FIRST_HEADER_SIZE = 16 << 10 };

/* How the origin's writer made its chunks. */
typedef struct habits {
    pcow_codec codec;
    int64_t page_rows;
    bool has_offset_index;
    bool has_column_index;
    bool has_crc;
} habits;

/* We cannot write LZO, and readers disagree on what legacy LZ4 is. */
static pcow_codec writable(pcow_codec codec) {
    return codec == PCOW_LZO || codec == PCOW_LZ4 || codec > PCOW_LZ4_RAW ? PCOW_SNAPPY : codec;
}

/* A header that is damaged, or very long, shows none. */
static pcow_status find_crc(const pcow_file *file, const pcow_chunk_meta *chunk, pcow_arena *arena,
                            bool *has_crc, pcow_error *error) {
    const size_t size = PCOW_MIN(chunk->pages.size, (uint64_t)FIRST_HEADER_SIZE);
    uint8_t *bytes = PCOW_NEW(arena, uint8_t, size);
    PCOW_TRY_MEMORY(bytes, error);
    PCOW_TRY(pcow_source_read(&file->source, chunk->pages.offset, size, bytes, error));
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(bytes, size));
    pcow_page_header header;
    *has_crc = pcow_page_header_read(&in, arena, &header, NULL) == PCOW_OK && header.has_crc;
    return pcow_arena_status(arena, error);
}

static pcow_status find_habits(const pcow_file *origin, pcow_arena *arena, habits *found,
                               pcow_error *error) {
    const pcow_footer *footer = &origin->footer;
    pcow_stamp stamp;
    PCOW_TRY(pcow_stamp_read(footer, arena, &stamp, error));
    *found = (habits){.codec = stamp.codec, .page_rows = stamp.leaf_count ? stamp.page_rows[0] : 0};
    if (footer->rows == 0 || footer->schema.leaf_count == 0)
        return PCOW_OK;
    const pcow_chunk_meta *chunks = footer->groups[pcow_footer_group_of(footer, 0)].chunks;
    for (size_t i = 0; i < footer->schema.leaf_count; i++) {
        found->has_offset_index |= chunks[i].offset_index.size > 0;
        found->has_column_index |= chunks[i].column_index.size > 0;
    }
    return find_crc(origin, chunks, arena, &found->has_crc, error);
}

/* The chunk of the leaf that one of a new column takes over from, or NULL. */
static const pcow_chunk_meta *predecessor(const pcow_column_plan *plan,
                                          const pcow_planned_column *column,
                                          const pcow_leaf *leaf) {
    const pcow_footer *old = plan->old;
    for (size_t i = 0; column->old && old->rows > 0 && i < column->old->leaf_count; i++) {
        const size_t number = column->old->first_leaf + i;
        if (strcmp(old->schema.leaves[number].path, leaf->path) == 0)
            return &old->groups[pcow_footer_group_of(old, 0)].chunks[number];
    }
    return NULL;
}

/* A replaced leaf hands on its codec, and that it has Bloom filters. They grow to fit. */
static pcow_style style_of(const pcow_column_plan *plan, const habits *usual,
                           const pcow_planned_column *column, const pcow_leaf *leaf) {
    const pcow_chunk_meta *before = predecessor(plan, column, leaf);
    pcow_style style = pcow_default_style(leaf, writable(before ? before->codec : usual->codec),
                                          plan->old->quirks, usual->has_column_index);
    style.has_offset_index |= usual->has_offset_index;
    style.pages.has_crc = usual->has_crc;
    if (before && before->bloom_offset && leaf->type.physical != PCOW_BOOLEAN)
        style.bloom_size = SMALLEST_BLOOM;
    return style;
}

static pcow_status choose_styles(pcow_column_plan *plan, pcow_rewrite_context *context,
                                 pcow_error *error) {
    const pcow_schema *schema = &plan->fresh->footer.schema;
    habits usual;
    PCOW_TRY(find_habits(plan->edit->origin, &plan->arena, &usual, error));
    pcow_style *styles = PCOW_NEW(&plan->arena, pcow_style, schema->leaf_count);
    int64_t *page_rows = PCOW_NEW(&plan->arena, int64_t, schema->leaf_count);
    PCOW_TRY_MEMORY(styles && page_rows, error);
    for (const pcow_planned_column *at = plan->columns; at < plan->columns + plan->count; at++) {
        for (size_t i = 0; at->fresh && i < at->fresh->leaf_count; i++) {
            const size_t leaf = at->fresh->first_leaf + i;
            styles[leaf] = style_of(plan, &usual, at, &schema->leaves[leaf]);
            page_rows[leaf] = usual.page_rows;
        }
    }
    context->styles = styles;
    context->stamp = (pcow_stamp){.page_rows = page_rows, .leaf_count = schema->leaf_count};
    return PCOW_OK;
}

static pcow_status store(pcow_column_plan *plan, const pcow_new_chunk *chunk, pcow_thrift *thrift,
                         pcow_error *error) {
    pcow_buffer *out = &plan->edit->view.extension.bytes;
    const uint64_t base = plan->edit->view.extension.base->size, offset = base + out->size;
    *thrift = pcow_new_chunk_metadata(chunk, offset, &plan->arena);
    PCOW_EACH (const pcow_piece, piece, chunk->pieces)
        pcow_buffer_append(out, piece->bytes, piece->size);

    pcow_note_range(&plan->arena, pcow_thrift_struct(thrift, CHUNK_META), META_BLOOM_OFFSET,
                    base + out->size, chunk->bloom.size);
    pcow_buffer_append(out, chunk->bloom.bytes, chunk->bloom.size);
    return pcow_new_chunk_add_indexes(chunk, offset, base, out, out, &plan->arena, thrift, error);
}

/* A row group with no rows is never written, so its chunks need only be well formed. */
static pcow_thrift empty_chunk(const pcow_leaf *leaf, const pcow_style *style, pcow_arena *arena) {
    pcow_thrift chunk = pcow_thrift_new_struct();
    pcow_thrift *meta = pcow_thrift_set_struct(arena, &chunk, CHUNK_META);
    pcow_thrift_set_i32(arena, meta, META_TYPE, leaf->type.physical);
    pcow_thrift_set_i32(arena, meta, META_CODEC, style->pages.codec);
    pcow_thrift_set_i64(arena, meta, META_NUM_VALUES, 0);
    return chunk;
}

static pcow_status encode_chunk(pcow_column_plan *plan, const pcow_rewrite_context *context,
                                const pcow_group_plan *group, size_t leaf, pcow_thrift *thrift,
                                pcow_error *error) {
    if (group->rows == 0) {
        *thrift = empty_chunk(&plan->fresh->footer.schema.leaves[leaf], &context->styles[leaf],
                              &plan->arena);
        return PCOW_OK;
    }
    PCOW_AUTO(pcow_new_chunk) chunk = {0};
    PCOW_TRY(pcow_new_chunk_make(&chunk, context, group, leaf, error));
    return store(plan, &chunk, thrift, error);
}

static pcow_status encode_groups(pcow_column_plan *plan, const pcow_rewrite_context *context,
                                 bool is_constant, pcow_error *error) {
    const size_t leaves = plan->fresh->footer.schema.leaf_count;
    pcow_thrift *next = PCOW_NEW(&plan->arena, pcow_thrift, plan->old->group_count * leaves);
    PCOW_TRY_MEMORY(next, error);
    plan->fresh_chunks = next;
    for (size_t number = 0; number < plan->old->group_count; number++) {
        const pcow_row_group *stored = &plan->old->groups[number];
        const pcow_group_plan group = {.number = number,
                                       .first_appended =
                                           is_constant ? 0 : (size_t)stored->first_row,
                                       .appended = (size_t)stored->rows,
                                       .rows = stored->rows};
        for (size_t leaf = 0; leaf < leaves; leaf++, next++)
            if (plan->values.leaves[leaf].kind != PCOW_CELLS_ABSENT)
                PCOW_TRY(encode_chunk(plan, context, &group, leaf, next, error));
    }
    return pcow_arena_status(&plan->arena, error);
}

/* The batch's only row, as often as the largest row group needs it. */
static pcow_status repeat_row(pcow_column_plan *plan, pcow_append *rows, pcow_error *error) {
    for (size_t i = 0; i < plan->old->group_count; i++)
        rows->count = PCOW_MAX(rows->count, (size_t)plan->old->groups[i].rows);
    if (rows->count > INT32_MAX)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "a row group of over 2^31 rows cannot take a new column");
    rows->batch_rows = PCOW_NEW(&plan->arena, size_t, rows->count);
    return pcow_arena_status(&plan->arena, error);
}

static pcow_status encode(pcow_column_plan *plan, pcow_edit *filling, pcow_rewrite_context *context,
                          pcow_error *error) {
    pcow_append rows = {&plan->values, NULL, plan->values.rows};
    const bool is_constant = rows.count == 1;
    if (is_constant)
        PCOW_TRY(repeat_row(plan, &rows, error));
    PCOW_TRY(pcow_edit_add_append(filling, rows, error));
    PCOW_TRY(choose_styles(plan, context, error));
    const pcow_run_options alone = {.struct_size = sizeof alone,
                                    .threads = 1,
                                    .compression_level = plan->edit->origin->asked_level};
    PCOW_TRY(pcow_pool_new(&alone, &context->pool, error));
    return encode_groups(plan, context, is_constant, error);
}

pcow_status pcow_plan_convert(pcow_column_plan *plan, const pcow_conversion *conversions,
                              pcow_error *error) {
    const pcow_schema *schema = &plan->fresh->footer.schema;
    size_t rows = 0;
    for (const pcow_conversion *at = conversions; at < conversions + schema->leaf_count; at++)
        rows = at->from ? (size_t)plan->old->rows
                        : PCOW_MAX(rows, (size_t)(at->to && plan->old->rows));
    plan->values = (pcow_batch){schema, rows, calloc(schema->leaf_count + 1, sizeof(pcow_cells))};
    PCOW_TRY_MEMORY(plan->values.leaves, error);
    for (size_t i = 0; i < schema->leaf_count; i++) {
        pcow_cells *cells = &plan->values.leaves[i];
        cells->kind = conversions[i].to ? PCOW_CELLS_GIVEN : PCOW_CELLS_ABSENT;
        if (conversions[i].to)
            PCOW_TRY(pcow_leaf_read(plan->edit->file, &conversions[i], NULL, rows, true,
                                    &cells->records, error));
    }
    return PCOW_OK;
}

pcow_status pcow_encode_fresh_columns(pcow_column_plan *plan, pcow_error *error) {
    pcow_edit *filling;
    plan->fresh->level = plan->edit->origin->level;
    PCOW_TRY(pcow_edit_new(plan->fresh, &filling, error));
    PCOW_AUTO(pcow_workspaces) workspaces = PCOW_NO_WORKSPACES;
    pcow_rewrite_context context = {
        .edit = filling, .workspaces = &workspaces, .first_entries = plan->categories};
    const pcow_status status = encode(plan, filling, &context, error);
    pcow_pool_free(context.pool);
    pcow_edit_free(filling);
    return status;
}

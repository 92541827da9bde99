/* Copies what a footer and its page headers state into the public structs of describe.h. */
#include <stdlib.h>

#include "base/arguments.h"
#include "format/fields.h"
#include "format/statistics.h"
#include "page/chunk.h"
#include "surgery/file.h"

/* The caller holds the first member, which is how the arena is found again. */
typedef struct description {
    pcow_file_info info;
    pcow_arena arena;
} description;

typedef struct describer {
    const pcow_footer *footer;
    const pcow_source *source; /* NULL unless the pages are wanted */
    pcow_arena *arena;
    pcow_workspace workspace;
} describer;

/* Every helper may give or store NULL when memory has run out. The arena is asked at the end. */

static const void *keep(pcow_arena *arena, const void *item, size_t size) {
    void *copy = pcow_arena_alloc(arena, 1, size);
    return copy ? memcpy(copy, item, size) : NULL;
}

/* A sum is unknown, which is -1, once any of its parts is. */
static int64_t add_counts(int64_t a, int64_t b) {
    int64_t sum = 0;
    return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? -1 : sum;
}

static const pcow_statistics_info *describe_statistics(pcow_arena *arena, int64_t values,
                                                       const pcow_statistics *statistics) {
    pcow_statistics_info info = {.struct_size = sizeof info,
                                 .values = values,
                                 .nulls = statistics->nulls,
                                 .nans = statistics->nans};
    if (pcow_has_bounds(statistics)) {
        info.min = pcow_arena_copy(arena, statistics->min.value).data;
        info.min_size = statistics->min.value.size;
        info.min_is_exact = statistics->min.is_exact;
        info.max = pcow_arena_copy(arena, statistics->max.value).data;
        info.max_size = statistics->max.value.size;
        info.max_is_exact = statistics->max.is_exact;
    }
    return keep(arena, &info, sizeof info);
}

static const pcow_statistics_info *merge_statistics(const describer *self, size_t column) {
    const pcow_leaf *leaf = &self->footer->schema.leaves[column];
    const bool is_float = leaf->order && leaf->order->is_nan;
    pcow_statistics merged = {.nans = is_float ? 0 : -1};
    int64_t values = 0;
    bool is_bounded = true;
    for (size_t group = 0; group < self->footer->group_count; group++) {
        const pcow_chunk_meta *chunk = &self->footer->groups[group].chunks[column];
        if (chunk->num_values == 0)
            continue;
        const pcow_statistics part = pcow_chunk_statistics(self->footer, chunk, leaf);
        const bool is_all_null = part.nulls == chunk->num_values;
        values = add_counts(values, chunk->num_values);
        merged.nulls = add_counts(merged.nulls, part.nulls);
        if (is_all_null)
            continue;
        merged.nans = add_counts(merged.nans, part.nans);
        if (pcow_has_bounds(&part))
            pcow_statistics_widen(&merged, leaf, &part);
        else if (add_counts(part.nulls, part.nans) != chunk->num_values)
            is_bounded = false;
    }
    if (!is_bounded)
        merged.min = merged.max = (pcow_bound){0};
    return describe_statistics(self->arena, values, &merged);
}

static const pcow_column_info *describe_column(const describer *self, size_t column) {
    const pcow_leaf *leaf = &self->footer->schema.leaves[column];
    char logical_name[PCOW_TYPE_NAME_SIZE];
    pcow_column_info info = {
        .struct_size = sizeof info,
        .path = pcow_arena_string(self->arena, leaf->path),
        .physical_type = pcow_physical_name(leaf->type.physical),
        .logical_type =
            pcow_arena_string(self->arena, pcow_logical_name(&leaf->type, logical_name)),
        .max_definition_level = leaf->max_definition,
        .max_repetition_level = leaf->max_repetition,
        .field_id = leaf->node->field_id,
        .has_field_id = leaf->node->has_field_id,
        .statistics = merge_statistics(self, column),
    };
    for (size_t group = 0; group < self->footer->group_count; group++)
        info.size =
            add_counts(info.size, (int64_t)self->footer->groups[group].chunks[column].pages.size);
    return keep(self->arena, &info, sizeof info);
}

static const pcow_page_info *describe_page(pcow_arena *arena, const pcow_page *page) {
    const pcow_page_header *header = &page->header;
    const bool is_dictionary = header->type == PCOW_DICTIONARY_PAGE;
    const pcow_page_info info = {
        .struct_size = sizeof info,
        .type = pcow_page_type_name(header->type),
        .encoding = pcow_encoding_name(header->encoding),
        .offset = (int64_t)page->offset,
        .size = (int64_t)pcow_page_range(page).size,
        .uncompressed_size = (int64_t)(page->header_size + header->uncompressed_size),
        .values = (int64_t)header->num_values,
        .first_row = is_dictionary ? -1 : page->first_row,
        .rows = is_dictionary ? 0 : (int64_t)page->rows,
        .has_checksum = header->has_crc,
    };
    return keep(arena, &info, sizeof info);
}

static pcow_status describe_pages(describer *self, size_t group, size_t column,
                                  pcow_chunk_info *info, pcow_error *error) {
    PCOW_SCOPED_CHUNK chunk = {0};
    PCOW_TRY(pcow_chunk_open(&chunk, self->source, self->footer, group, column, error));
    PCOW_TRY(pcow_chunk_find_rows(&chunk, NULL, 0, &self->workspace, error));
    const pcow_page_info **pages =
        PCOW_NEW(self->arena, const pcow_page_info *, chunk.page_count + 1);
    PCOW_TRY_MEMORY(pages, error);
    if (chunk.has_dictionary)
        pages[info->page_count++] = describe_page(self->arena, &chunk.dictionary_page);
    for (size_t page = 0; page < chunk.page_count; page++)
        pages[info->page_count++] = describe_page(self->arena, &chunk.pages[page]);
    info->pages = pages;
    return PCOW_OK;
}

static pcow_chunk_info describe_chunk(const describer *self, const pcow_chunk_meta *chunk,
                                      const pcow_leaf *leaf) {
    pcow_statistics statistics = pcow_chunk_statistics(self->footer, chunk, leaf);
    /* A chunk's bounds are told as they are stored, with the signs that their zeros have there. */
    const pcow_thrift *stored = pcow_thrift_struct(chunk->meta, META_STATISTICS);
    if (pcow_has_bounds(&statistics) && pcow_thrift_binary(stored, STATS_MIN).data) {
        statistics.min.value = pcow_thrift_binary(stored, STATS_MIN);
        statistics.max.value = pcow_thrift_binary(stored, STATS_MAX);
    }
    return (pcow_chunk_info){
        .struct_size = sizeof(pcow_chunk_info),
        .codec = pcow_codec_name(chunk->codec),
        .offset = (int64_t)chunk->pages.offset,
        .size = (int64_t)chunk->pages.size,
        .uncompressed_size = pcow_thrift_int(chunk->meta, META_UNCOMPRESSED_SIZE, -1),
        .statistics = describe_statistics(self->arena, chunk->num_values, &statistics),
        .offset_index_offset = (int64_t)chunk->offset_index.offset,
        .column_index_offset = (int64_t)chunk->column_index.offset,
        .bloom_filter_offset = (int64_t)chunk->bloom_offset,
    };
}

static pcow_status describe_group(describer *self, size_t number, const pcow_row_group_info **out,
                                  pcow_error *error) {
    const pcow_schema *schema = &self->footer->schema;
    const pcow_row_group *group = &self->footer->groups[number];
    const pcow_chunk_info **chunks =
        PCOW_NEW(self->arena, const pcow_chunk_info *, schema->leaf_count);
    PCOW_TRY_MEMORY(chunks, error);
    pcow_row_group_info info = {.struct_size = sizeof info,
                                .first_row = group->first_row,
                                .rows = group->rows,
                                .chunks = chunks,
                                .chunk_count = schema->leaf_count};
    for (size_t column = 0; column < schema->leaf_count; column++) {
        pcow_chunk_info chunk =
            describe_chunk(self, &group->chunks[column], &schema->leaves[column]);
        if (self->source)
            PCOW_TRY(describe_pages(self, number, column, &chunk, error));
        if (chunk.offset > 0 && (info.offset == 0 || chunk.offset < info.offset))
            info.offset = chunk.offset;
        info.size = add_counts(info.size, chunk.size);
        chunks[column] = keep(self->arena, &chunk, sizeof chunk);
    }
    *out = keep(self->arena, &info, sizeof info);
    return PCOW_OK;
}

static const pcow_key_value *describe_key_value(pcow_arena *arena, const pcow_thrift *pair) {
    const pcow_bytes value = pcow_thrift_binary(pair, KEY_VALUE_VALUE);
    const pcow_key_value info = {
        .struct_size = sizeof info,
        .key = pcow_arena_text(arena, pcow_thrift_binary(pair, KEY_VALUE_KEY)),
        .value = value.data ? pcow_arena_text(arena, value) : NULL,
        .value_size = value.size,
    };
    return keep(arena, &info, sizeof info);
}

static pcow_status describe_file(describer *self, pcow_file_info *info, pcow_error *error) {
    const pcow_footer *footer = self->footer;
    const pcow_thrift *pairs = pcow_thrift_structs(&footer->thrift, FILE_KEY_VALUES);
    const size_t pair_count = pairs ? pairs->count : 0;
    const pcow_column_info **columns =
        PCOW_NEW(self->arena, const pcow_column_info *, footer->schema.leaf_count);
    const pcow_row_group_info **groups =
        PCOW_NEW(self->arena, const pcow_row_group_info *, footer->group_count);
    const pcow_key_value **key_values = PCOW_NEW(self->arena, const pcow_key_value *, pair_count);
    PCOW_TRY_MEMORY(columns && groups && key_values, error);
    *info = (pcow_file_info){
        .struct_size = sizeof *info,
        .size = (int64_t)footer->file_size,
        .rows = footer->rows,
        .created_by = pcow_arena_string(self->arena, footer->created_by),
        .columns = columns,
        .column_count = footer->schema.leaf_count,
        .row_groups = groups,
        .row_group_count = footer->group_count,
        .key_values = key_values,
        .key_value_count = pair_count,
    };
    for (size_t column = 0; column < info->column_count; column++)
        columns[column] = describe_column(self, column);
    for (size_t group = 0; group < info->row_group_count; group++)
        PCOW_TRY(describe_group(self, group, &groups[group], error));
    for (size_t pair = 0; pair < pair_count; pair++)
        key_values[pair] = describe_key_value(self->arena, &pairs->items[pair]);
    return pcow_arena_status(self->arena, error);
}

static pcow_status describe(const pcow_footer *footer, const pcow_source *source,
                            pcow_file_info **info, pcow_error *error) {
    *info = NULL;
    description *result = calloc(1, sizeof *result);
    PCOW_TRY_MEMORY(result, error);
    describer self = {.footer = footer, .source = source, .arena = &result->arena};
    const pcow_status status = describe_file(&self, &result->info, error);
    pcow_workspace_free(&self.workspace);
    if (status == PCOW_OK)
        *info = &result->info;
    else
        pcow_file_info_free(&result->info);
    return status;
}

pcow_status pcow_describe_footer(const pcow_footer *footer, pcow_file_info **info,
                                 pcow_error *error) {
    return describe(footer, NULL, info, error);
}

pcow_status pcow_file_describe(const pcow_file *file, pcow_describe_depth depth,
                               pcow_file_info **info, pcow_error *error) {
    PCOW_REQUIRE(file, error);
    PCOW_REQUIRE(info, error);
    if (depth != PCOW_DESCRIBE_FOOTER && depth != PCOW_DESCRIBE_PAGES)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "%d is not a depth of description",
                         (int)depth);
    return describe(&file->footer, depth == PCOW_DESCRIBE_PAGES ? &file->source : NULL, info,
                    error);
}

void pcow_file_info_free(pcow_file_info *info) {
    description *whole = (description *)info;
    if (whole)
        pcow_arena_free(&whole->arena);
    free(whole);
}

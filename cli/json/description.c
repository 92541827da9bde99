#include "json/description.h"

static void put_page(json_out *out, const pcow_page_info *page) {
    json_object(out, NULL);
    json_text(out, "type", page->type);
    json_text(out, "encoding", page->encoding);
    JSON_FIELD(out, page, offset);
    JSON_FIELD(out, page, size);
    JSON_FIELD(out, page, uncompressed_size);
    JSON_FIELD(out, page, values);
    JSON_FIELD(out, page, first_row);
    JSON_FIELD(out, page, rows);
    json_flag(out, "has_checksum", page->has_checksum);
    yajl_gen_map_close(out);
}

static void put_chunk(json_out *out, const pcow_chunk_info *chunk, const pcow_column_info *column) {
    json_object(out, NULL);
    json_text(out, "column", column->path);
    json_text(out, "codec", chunk->codec);
    JSON_FIELD(out, chunk, offset);
    JSON_FIELD(out, chunk, size);
    JSON_FIELD(out, chunk, uncompressed_size);
    JSON_FIELD(out, chunk->statistics, values);
    JSON_FIELD(out, chunk->statistics, nulls);
    json_flag(out, "has_offset_index", chunk->offset_index_offset);
    json_flag(out, "has_column_index", chunk->column_index_offset);
    json_flag(out, "has_bloom_filter", chunk->bloom_filter_offset);
    json_array(out, "pages");
    for (size_t i = 0; i < chunk->page_count; i++)
        put_page(out, chunk->pages[i]);
    yajl_gen_array_close(out);
    yajl_gen_map_close(out);
}

static void put_group(json_out *out, const pcow_row_group_info *group, const pcow_file_info *info) {
    json_object(out, NULL);
    JSON_FIELD(out, group, first_row);
    JSON_FIELD(out, group, rows);
    JSON_FIELD(out, group, offset);
    JSON_FIELD(out, group, size);
    json_array(out, "chunks");
    for (size_t i = 0; i < info->column_count; i++)
        put_chunk(out, group->chunks[i], info->columns[i]);
    yajl_gen_array_close(out);
    yajl_gen_map_close(out);
}

static void put_column(json_out *out, const pcow_column_info *column) {
    json_object(out, NULL);
    json_text(out, "path", column->path);
    json_text(out, "physical_type", column->physical_type);
    json_text(out, "logical_type", column->logical_type[0] ? column->logical_type : NULL);
    JSON_FIELD(out, column, max_definition_level);
    JSON_FIELD(out, column, max_repetition_level);
    json_number(out, "field_id", column->field_id, column->has_field_id);
    JSON_FIELD(out, column, size);
    JSON_FIELD(out, column->statistics, values);
    JSON_FIELD(out, column->statistics, nulls);
    yajl_gen_map_close(out);
}

void put_description(json_out *out, const char *path, const pcow_file_info *info) {
    json_text(out, "path", path);
    JSON_FIELD(out, info, size);
    JSON_FIELD(out, info, rows);
    json_text(out, "created_by", info->created_by);
    json_array(out, "metadata_keys");
    for (size_t i = 0; i < info->key_value_count; i++)
        json_text(out, NULL, info->key_values[i]->key);
    yajl_gen_array_close(out);
    json_array(out, "columns");
    for (size_t i = 0; i < info->column_count; i++)
        put_column(out, info->columns[i]);
    yajl_gen_array_close(out);
    json_array(out, "row_groups");
    for (size_t i = 0; i < info->row_group_count; i++)
        put_group(out, info->row_groups[i], info);
    yajl_gen_array_close(out);
}

/* Makes a file with no rows, in memory. */
#include <strings.h>

#include "arrow/derive.h"
#include "base/arguments.h"
#include "base/options.h"
#include "format/fields.h"
#include "io/source.h"
#include "surgery/file.h"
#include "surgery/rewrite/stamp.h"

enum { FORMAT_VERSION = 2 };

static pcow_status find_codec(const char *name, pcow_codec *codec, pcow_error *error) {
    static const pcow_codec codecs[] = {PCOW_SNAPPY, PCOW_ZSTD,   PCOW_LZ4_RAW,
                                        PCOW_GZIP,   PCOW_BROTLI, PCOW_UNCOMPRESSED};
    for (size_t i = 0; i < PCOW_COUNT_OF(codecs); i++) {
        *codec = codecs[i];
        if (!name || strcasecmp(name, pcow_codec_name(*codec)) == 0 ||
            (*codec == PCOW_UNCOMPRESSED && strcasecmp(name, "none") == 0))
            return PCOW_OK;
    }
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                     "\"%s\" is not a codec: choose snappy, zstd, lz4_raw, gzip, brotli or none",
                     name);
}

static pcow_status write_empty_file(const struct ArrowSchema *schema, pcow_create_options options,
                                    pcow_arena *arena, pcow_buffer *bytes, pcow_error *error) {
    if ((uint64_t)options.row_group_rows > INT32_MAX || (uint64_t)options.page_rows > INT32_MAX)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the rows of a row group or page must be from 1 to 2^31 - 1");
    pcow_stamp stamp = {.group_rows = options.row_group_rows ? options.row_group_rows
                                                             : PCOW_DEFAULT_GROUP_ROWS,
                        .page_rows = &options.page_rows,
                        .leaf_count = 1};
    PCOW_TRY(find_codec(options.codec, &stamp.codec, error));
    pcow_thrift metadata = pcow_thrift_new_struct();
    PCOW_TRY(pcow_derive_schema(schema, arena, &metadata, error));
    pcow_thrift_set_i32(arena, &metadata, FILE_VERSION, FORMAT_VERSION);
    pcow_thrift_set_i64(arena, &metadata, FILE_NUM_ROWS, 0);
    pcow_thrift_set_structs(arena, &metadata, FILE_ROW_GROUPS, 0);
    /* parquet-java ignores statistics unless the name has this form. */
    const char *writer =
        pcow_arena_printf(arena, "parquet_cow version %s (build 0)", pcow_version());
    PCOW_TRY_MEMORY(writer, error);
    pcow_thrift_set_binary(arena, &metadata, FILE_CREATED_BY, pcow_bytes_of_text(writer));
    PCOW_TRY(pcow_stamp_write(&stamp, arena, &metadata, error));
    pcow_buffer_append(bytes, PCOW_MAGIC, PCOW_MAGIC_SIZE);
    pcow_footer_write(&metadata, bytes);
    return PCOW_OK;
}

pcow_status pcow_file_create(const struct ArrowSchema *schema, const pcow_create_options *options,
                             pcow_file **file, pcow_error *error) {
    PCOW_REQUIRE(schema, error);
    PCOW_REQUIRE(file, error);
    pcow_create_options chosen;
    PCOW_TRY(PCOW_READ_OPTIONS(&chosen, options, error));
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_buffer bytes = {0};
    PCOW_TRY(write_empty_file(schema, chosen, &arena, &bytes, error));
    pcow_source source;
    PCOW_TRY(pcow_source_from_memory(&bytes, "", &source, error));
    return pcow_file_open_source(&source, NULL, file, error);
}

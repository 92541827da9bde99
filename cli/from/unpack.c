#include "from/unpack.h"

#include "fail.h"

#include <libdeflate.h>
#include <zstd.h>

enum { LEAST_ROOM = 1 << 16, USUAL_RATIO = 8 };

typedef struct libdeflate_decompressor gzip_reader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gzip_reader, libdeflate_free_decompressor)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DCtx, ZSTD_freeDCtx)

/* Each of these two is given `out` as room, and leaves what it has put there. They return what is
 * wrong, or NULL. */

/* libdeflate takes a member whole, so one that finds no room starts again with twice as much. */
static const char *unpack_gzip(const GString *packed, GString *out) {
    g_autoptr(gzip_reader) reader = libdeflate_alloc_decompressor();
    size_t at = 0, size = 0;
    while (reader && at < packed->len) {
        size_t read, written;
        const enum libdeflate_result result =
            libdeflate_gzip_decompress_ex(reader, packed->str + at, packed->len - at,
                                          out->str + size, out->len - size, &read, &written);
        if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
            g_string_set_size(out, 2 * out->len);
            continue;
        }
        if (result != LIBDEFLATE_SUCCESS)
            return "it is damaged, or cut short";
        at += read;
        size += written;
    }
    g_string_truncate(out, size);
    return reader ? NULL : "there is no memory";
}

static const char *unpack_zstd(const GString *packed, GString *out) {
    g_autoptr(ZSTD_DCtx) reader = ZSTD_createDCtx();
    if (!reader)
        return "there is no memory";
    ZSTD_inBuffer in = {packed->str, packed->len, 0};
    ZSTD_outBuffer room = {out->str, out->len, 0};
    size_t wanted;
    do {
        if (room.pos == room.size) {
            g_string_set_size(out, 2 * out->len);
            room = (ZSTD_outBuffer){out->str, out->len, room.pos};
        }
        wanted = ZSTD_decompressStream(reader, &room, &in);
        if (ZSTD_isError(wanted))
            return ZSTD_getErrorName(wanted);
    } while (in.pos < in.size || (wanted && room.pos == room.size));
    g_string_truncate(out, room.pos);
    return wanted ? "it is cut short" : NULL;
}

/* pzstd starts with a frame that readers skip. */
static bool is_zstd(const GString *bytes) {
    guint32 magic = 0;
    memcpy(&magic, bytes->str, MIN(bytes->len, sizeof magic));
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

pcow_status unpack(GString **bytes, pcow_error *error) {
    const bool is_gzip = g_str_has_prefix((*bytes)->str, "\x1F\x8B");
    if (!is_gzip && !is_zstd(*bytes))
        return PCOW_OK;
    g_autoptr(GString) packed = *bytes;
    *bytes = g_string_set_size(g_string_new(NULL), LEAST_ROOM + USUAL_RATIO * packed->len);
    const char *fault = (is_gzip ? unpack_gzip : unpack_zstd)(packed, *bytes);
    if (!fault)
        return PCOW_OK;
    return FAIL(error, PCOW_BAD_BATCH, NULL, "cannot undo the batch's %s: %s",
                is_gzip ? "gzip" : "zstd", fault);
}

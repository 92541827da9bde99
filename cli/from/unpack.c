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
static const char *unpack_gzip(const store *packed, store *out) {
    g_autoptr(gzip_reader) reader = libdeflate_alloc_decompressor();
    size_t at = 0, size = 0;
    while (reader && at < packed->size) {
        size_t read, written;
        const enum libdeflate_result result =
            libdeflate_gzip_decompress_ex(reader, packed->data + at, packed->size - at,
                                          out->data + size, out->capacity - size, &read, &written);
        if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
            if (!store_reserve(out, 2 * out->capacity))
                return "there is no room";
            continue;
        }
        if (result != LIBDEFLATE_SUCCESS)
            return "it is damaged, or cut short";
        at += read;
        size += written;
    }
    out->size = size;
    return reader ? NULL : "there is no memory";
}

static const char *unpack_zstd(const store *packed, store *out) {
    g_autoptr(ZSTD_DCtx) reader = ZSTD_createDCtx();
    if (!reader)
        return "there is no memory";
    ZSTD_inBuffer in = {packed->data, packed->size, 0};
    ZSTD_outBuffer room = {out->data, out->capacity, 0};
    size_t wanted;
    do {
        if (room.pos == room.size) {
            if (!store_reserve(out, 2 * out->capacity))
                return "there is no room";
            room = (ZSTD_outBuffer){out->data, out->capacity, room.pos};
        }
        wanted = ZSTD_decompressStream(reader, &room, &in);
        if (ZSTD_isError(wanted))
            return ZSTD_getErrorName(wanted);
    } while (in.pos < in.size || (wanted && room.pos == room.size));
    out->size = room.pos;
    return wanted ? "it is cut short" : NULL;
}

/* pzstd starts with a frame that readers skip. */
static bool is_zstd(const store *bytes) {
    guint32 magic = 0;
    memcpy(&magic, store_span(bytes).at, MIN(bytes->size, sizeof magic));
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

pcow_status unpack(store *bytes, pcow_error *error) {
    const bool is_gzip = bytes->size >= 2 && memcmp(bytes->data, "\x1F\x8B", 2) == 0;
    if (!is_gzip && !is_zstd(bytes))
        return PCOW_OK;
    g_auto(store) packed = store_take(bytes);
    const char *fault = store_reserve(bytes, LEAST_ROOM + USUAL_RATIO * packed.size)
                            ? (is_gzip ? unpack_gzip : unpack_zstd)(&packed, bytes)
                            : NULL;
    TRY(warehouse_status(bytes->home, PCOW_OK, error));
    if (!fault)
        return PCOW_OK;
    return FAIL(error, PCOW_BAD_BATCH, NULL, "cannot undo the batch's %s: %s",
                is_gzip ? "gzip" : "zstd", fault);
}

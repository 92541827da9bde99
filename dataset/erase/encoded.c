/* Finds values in bytes of unknown kind, and in what those decode to: gzip, zstd, base64, UTF-16
 * and the escapes of URLs. */
#include <libdeflate.h>
#include <utf8proc.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "arrow/text.h"
#include "base/base64.h"
#include "dataset/erase/mask.h"
#include "dataset/table/paths.h"

/* Eleven digits of base64 hold eight bytes, the least that is telling. */
enum { MOST_LAYERS = 3, SHORTEST_BASE64 = 11, LEAST_ROOM = 1 << 16, MOST_UNPACKED = 256 << 20 };

typedef enum unpacked { WHOLE, NO_ROOM, DAMAGED } unpacked;

/* Fills `out` up to `room` bytes. */
typedef unpacked (*unpack_fn)(pcow_bytes packed, size_t room, pcow_buffer *out);

static unpacked unpack_gzip(pcow_bytes packed, size_t room, pcow_buffer *out) {
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    out->failed |= !decompressor;
    enum libdeflate_result result = decompressor ? LIBDEFLATE_SUCCESS : LIBDEFLATE_BAD_DATA;
    for (size_t at = 0, used = 0, made = 0; result == LIBDEFLATE_SUCCESS && at < packed.size;
         at += used) {
        result =
            libdeflate_gzip_decompress_ex(decompressor, packed.data + at, packed.size - at,
                                          out->data + out->size, room - out->size, &used, &made);
        out->size += result == LIBDEFLATE_SUCCESS ? made : 0;
    }
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS              ? WHOLE
           : result == LIBDEFLATE_INSUFFICIENT_SPACE ? NO_ROOM
                                                     : DAMAGED;
}

static unpacked unpack_zstd(pcow_bytes packed, size_t room, pcow_buffer *out) {
    const size_t made = ZSTD_decompress(out->data, room, packed.data, packed.size);
    if (ZSTD_isError(made))
        return ZSTD_getErrorCode(made) == ZSTD_error_dstSize_tooSmall ? NO_ROOM : DAMAGED;
    out->size = made;
    return WHOLE;
}

typedef struct format {
    const char *name;
    size_t offset;
    pcow_bytes magic;
    unpack_fn unpack; /* NULL for one that is only recognized */
    bool is_word;     /* a text may start so too, but has no zero byte */
} format;

#define MAGIC(text) \
    { (const uint8_t *)(text), sizeof(text) - 1 }

static const format FORMATS[] = {
    {"gzip that is damaged or too large", 0, MAGIC("\x1F\x8B\x08"), unpack_gzip, false},
    {"zstd that is damaged or too large", 0, MAGIC("\x28\xB5\x2F\xFD"), unpack_zstd, false},
    {"bzip2", 4, MAGIC("1AY&SY"), NULL, false},
    {"xz", 0, MAGIC("\xFD\x37zXZ\0"), NULL, false},
    {"LZ4", 0, MAGIC("\x04\x22\x4D\x18"), NULL, false},
    {"Snappy", 4, MAGIC("sNaPpY"), NULL, false},
    {"a ZIP archive or a workbook", 0, MAGIC("PK\3\4"), NULL, false},
    {"a 7z archive", 0, MAGIC("7z\xBC\xAF\x27\x1C"), NULL, false},
    {"a tar archive", 257, MAGIC("ustar"), NULL, true},
    {"PDF", 0, MAGIC("%PDF-"), NULL, false},
    {"Avro", 0, MAGIC("Obj\1"), NULL, false},
    {"ORC", 0, MAGIC("ORC"), NULL, true},
    {"Arrow IPC", 0, MAGIC("ARROW1\0"), NULL, false},
    {"packed Parquet", 0, MAGIC("PAR1\x15"), NULL, false},
    {"encrypted Parquet", 0, MAGIC("PARE"), NULL, true},
};

static const format *format_of(pcow_bytes bytes) {
    for (const format *f = FORMATS; f < FORMATS + PCOW_COUNT_OF(FORMATS); f++)
        if (bytes.size >= f->offset + f->magic.size &&
            memcmp(bytes.data + f->offset, f->magic.data, f->magic.size) == 0)
            return !f->is_word || memchr(bytes.data, 0, bytes.size) ? f : NULL;
    return NULL;
}

typedef struct search {
    const pcow_inquiry *inquiry;
    pcow_buffer *subjects;
    size_t room; /* for all that is still to be unpacked */
    const char *unread;
} search;

static void search_layer(search *s, pcow_bytes bytes, size_t layers);

static bool unpack(search *s, const format *f, pcow_bytes packed, pcow_buffer *out) {
    unpacked result = f->unpack ? NO_ROOM : DAMAGED;
    for (size_t room = LEAST_ROOM; result == NO_ROOM && room <= s->room; room *= 4) {
        out->size = 0;
        result = pcow_buffer_reserve(out, room) ? f->unpack(packed, room, out) : DAMAGED;
    }
    s->room -= result == NO_ROOM ? s->room : out->size;
    return result == WHOLE;
}

/* Known by its byte-order mark, or by the zero in an ASCII character. */
static void decode_utf16(pcow_bytes bytes, pcow_buffer *out) {
    if (bytes.size < 2)
        return;
    const uint8_t *start = bytes.data;
    const bool is_big = start[0] == 0 || (start[0] == 0xFE && start[1] == 0xFF);
    if (!is_big && start[1] != 0 && (start[0] != 0xFF || start[1] != 0xFE))
        return;
    for (size_t at = 0; at + 2 <= bytes.size; at += 2) {
        uint8_t character[4];
        const int32_t code = bytes.data[at + !is_big] << 8 | bytes.data[at + is_big];
        pcow_buffer_append(out, character, (size_t)utf8proc_encode_char(code, character));
    }
}

static bool is_base64(uint8_t byte) {
    return (byte >= '/' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           byte == '+';
}

/* Hashes and long words decode too, to noise, in which only a telling value counts. */
static void search_base64(search *s, pcow_bytes text, size_t layers, pcow_buffer *decoded) {
    for (size_t start = 0, end = 0; start < text.size && !decoded->failed; start = ++end) {
        while (end < text.size && is_base64(text.data[end]))
            end++;
        if (end - start < SHORTEST_BASE64)
            continue;
        const size_t before = decoded->size;
        (void)pcow_base64_decode(pcow_bytes_of(text.data + start, end - start), decoded);
        const pcow_bytes run = pcow_bytes_of(decoded->data + before, decoded->size - before);
        const format *f = format_of(run);
        const bool is_text = !f && pcow_is_utf8(run);
        if (f && f->unpack)
            search_layer(s, run, layers);
        else if (!is_text)
            pcow_subjects_near_text(s->inquiry, run, s->subjects);
        decoded->size = is_text ? decoded->size : before;
        /* MIME breaks its lines between groups of four digits. */
        if (end == text.size || (text.data[end] != '\n' && text.data[end] != '\r'))
            pcow_buffer_append_u8(decoded, '\n');
    }
    search_layer(s, pcow_buffer_bytes(decoded), layers);
}

static void search_text(const search *s, pcow_bytes text) {
    pcow_subjects_in_text(s->inquiry, text, s->subjects);
    pcow_subjects_near_text(s->inquiry, text, s->subjects);
}

static void search_escaped(const search *s, pcow_bytes text) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *plain = memchr(text.data, '%', text.size) ? pcow_unescape(&arena, text) : "";
    pcow_subjects_near_text(s->inquiry, pcow_bytes_of_text(plain), s->subjects);
    s->subjects->failed |= arena.failed;
}

static void search_layer(search *s, pcow_bytes bytes, size_t layers) {
    if (bytes.size == 0)
        return;
    const format *f = format_of(bytes);
    PCOW_AUTO(pcow_buffer) inner = {0};
    if (layers > 0 && f && unpack(s, f, bytes, &inner)) {
        search_layer(s, pcow_buffer_bytes(&inner), layers - 1);
    } else {
        s->unread = f ? f->name : s->unread;
        search_text(s, bytes);
        search_escaped(s, bytes);
        inner.size = 0;
        decode_utf16(bytes, &inner);
        search_text(s, pcow_buffer_bytes(&inner));
        inner.size = 0;
        if (layers > 0)
            search_base64(s, bytes, layers - 1, &inner);
    }
    s->subjects->failed |= inner.failed;
}

const char *pcow_search_encoded(const pcow_inquiry *inquiry, pcow_bytes bytes,
                                pcow_buffer *subjects) {
    search s = {inquiry, subjects, MOST_UNPACKED, NULL};
    search_layer(&s, bytes, MOST_LAYERS);
    return s.unread;
}

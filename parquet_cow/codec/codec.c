/* One row of a table for each codec, and the thin calls into its library. */
#include "codec/codec.h"

#include "base/cursor.h"
#include "codec/compressors.h"
#include "codec/snappy_decode.h"
#include "codec/snappy_edit.h"
#include "codec/zstd_edit.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

/* A file does not record its levels. These give about the sizes of the common writers. */
enum { ZSTD_LEVEL = 1, GZIP_LEVEL = 6, BROTLI_LEVEL = 5 };
enum { HIGHEST_GZIP_LEVEL = 12 }; /* the other libraries take any number */

/* Before a Hadoop block stand its two sizes, plain and compressed. Hadoop's decompressor has room
 * for 256 KiB of either. */
enum { HADOOP_PREFIX = 8, HADOOP_BLOCK = 128 << 10 };

/* One call of a library. Compression finds its room in `size`, and leaves there what it used. */
typedef struct job {
    pcow_codec_contexts *contexts;
    pcow_bytes in;
    uint8_t *out;
    size_t size;
    pcow_lz4_framing framing;
    int level;
} job;

static pcow_status sound_if(bool is_sound) {
    return is_sound ? PCOW_OK : PCOW_CORRUPT;
}

static bool snappy_pack(job *work) {
    return pcow_snappy_compress(work->in.data, work->in.size, work->out, &work->size);
}

static pcow_status snappy_unpack(job *work) {
    pcow_buffer *matches = &work->contexts->snappy_matches;
    return sound_if(pcow_snappy_decode(work->in, work->out, work->size,
                                       work->contexts->expects_edit ? matches : NULL));
}

static bool snappy_edit(pcow_codec_contexts *contexts, const pcow_edited *old, pcow_bytes plain,
                        pcow_buffer *out) {
    pcow_buffer *matches = &contexts->snappy_matches;
    if (!old->was_expected) {
        pcow_buffer_clear(&contexts->scratch);
        uint8_t *text = pcow_buffer_extend(&contexts->scratch, old->size);
        out->failed |= !text;
        if (!text || !pcow_snappy_decode(old->stream, text, old->size, matches))
            return false;
    }
    out->failed |= matches->failed;
    pcow_snappy_edit(old, matches, plain, &contexts->scratch, out);
    return true;
}

static size_t gzip_bound(size_t size) {
    return libdeflate_gzip_compress_bound(NULL, size);
}

static bool gzip_compress(job *work) {
    struct libdeflate_compressor **compressor = &work->contexts->gzip_compressor;
    const int level = work->level > 0 ? PCOW_MIN(work->level, HIGHEST_GZIP_LEVEL) : GZIP_LEVEL;
    if (!*compressor || work->contexts->gzip_level != level) {
        libdeflate_free_compressor(*compressor);
        *compressor = libdeflate_alloc_compressor(work->contexts->gzip_level = level);
    }
    if (!*compressor)
        return false;
    work->size =
        libdeflate_gzip_compress(*compressor, work->in.data, work->in.size, work->out, work->size);
    return work->size > 0;
}

static pcow_status gzip_decompress(job *work) {
    struct libdeflate_decompressor **decompressor = &work->contexts->gzip_decompressor;
    if (!*decompressor)
        *decompressor = libdeflate_alloc_decompressor();
    if (!*decompressor)
        return PCOW_NO_MEMORY;
    pcow_cursor members = pcow_cursor_of(work->in);
    size_t done = 0;
    while (members.left > 0) {
        size_t used = 0;
        size_t made = 0;
        if (libdeflate_gzip_decompress_ex(*decompressor, members.at, members.left, work->out + done,
                                          work->size - done, &used, &made) != LIBDEFLATE_SUCCESS)
            return PCOW_CORRUPT;
        pcow_cursor_take(&members, used);
        done += made;
    }
    return sound_if(done == work->size);
}

/* The library's own bound counts on a fallback that only its one-shot call has. */
static size_t brotli_bound(size_t size) {
    return size + size / 64 + 1024;
}

static bool brotli_compress(job *work) {
    return pcow_brotli_compress(work->level > 0 ? work->level : BROTLI_LEVEL, work->in.data,
                                work->in.size, work->out, &work->size);
}

static pcow_status brotli_decompress(job *work) {
    BrotliDecoderState *decoder = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    if (!decoder)
        return PCOW_NO_MEMORY;
    const BrotliDecoderResult result = BrotliDecoderDecompressStream(
        decoder, &work->in.size, &work->in.data, &work->size, &work->out, NULL);
    const BrotliDecoderErrorCode cause = BrotliDecoderGetErrorCode(decoder);
    BrotliDecoderDestroyInstance(decoder);
    if (cause <= BROTLI_DECODER_ERROR_ALLOC_CONTEXT_MODES &&
        cause >= BROTLI_DECODER_ERROR_ALLOC_BLOCK_TYPE_TREES)
        return PCOW_NO_MEMORY;
    return sound_if(result == BROTLI_DECODER_RESULT_SUCCESS && work->size == 0);
}

static bool zstd_compress(job *work) {
    const int level = work->level ? work->level : ZSTD_LEVEL;
    ZSTD_CCtx **compressor = &work->contexts->zstd_compressor;
    if (!*compressor)
        *compressor = ZSTD_createCCtx();
    if (!*compressor)
        return false;
    work->size =
        ZSTD_compressCCtx(*compressor, work->out, work->size, work->in.data, work->in.size, level);
    return !ZSTD_isError(work->size);
}

static ZSTD_DCtx *zstd_decompressor(pcow_codec_contexts *contexts) {
    if (!contexts->zstd_decompressor)
        contexts->zstd_decompressor = ZSTD_createDCtx();
    return contexts->zstd_decompressor;
}

static pcow_status zstd_decompress(job *work) {
    ZSTD_DCtx *decompressor = zstd_decompressor(work->contexts);
    if (!decompressor)
        return PCOW_NO_MEMORY;
    return sound_if(ZSTD_decompressDCtx(decompressor, work->out, work->size, work->in.data,
                                        work->in.size) == work->size);
}

/* A small page is compressed in less time than it takes to read its tables. */
static bool zstd_edit(pcow_codec_contexts *contexts, const pcow_edited *old, pcow_bytes plain,
                      pcow_buffer *out) {
    enum { SMALL_PAGE = 8 << 10 };
    return plain.size > SMALL_PAGE && pcow_zstd_edit(contexts, old, plain, out);
}

static size_t lz4_bound(size_t size) {
    return (size_t)LZ4_compressBound((int)size);
}

static size_t lz4_legacy_bound(size_t size) {
    return size / HADOOP_BLOCK * (HADOOP_PREFIX + lz4_bound(HADOOP_BLOCK)) + HADOOP_PREFIX +
           lz4_bound(size % HADOOP_BLOCK);
}

static bool lz4_raw_compress(job *work) {
    work->size = (size_t)LZ4_compress_default((const char *)work->in.data, (char *)work->out,
                                              (int)work->in.size, (int)work->size);
    return work->size > 0;
}

/* The bytes made, or SIZE_MAX. */
static size_t lz4_block(pcow_bytes block, uint8_t *out, size_t room) {
    const int made =
        LZ4_decompress_safe((const char *)block.data, (char *)out, (int)block.size, (int)room);
    return made < 0 ? SIZE_MAX : (size_t)made;
}

static pcow_status lz4_raw_decompress(job *work) {
    return sound_if(lz4_block(work->in, work->out, work->size) == work->size);
}

static bool lz4_legacy_compress(job *work) {
    if (work->framing == PCOW_LZ4_BARE)
        return lz4_raw_compress(work);
    pcow_cursor rest = pcow_cursor_of(work->in);
    work->size = 0;
    do {
        uint8_t *prefix = work->out + work->size;
        const pcow_bytes plain = pcow_cursor_take(&rest, PCOW_MIN(rest.left, (size_t)HADOOP_BLOCK));
        job block = {.in = plain, .out = prefix + HADOOP_PREFIX, .size = lz4_bound(plain.size)};
        if (!lz4_raw_compress(&block))
            return false;
        pcow_store_u32(prefix, __builtin_bswap32((uint32_t)plain.size));
        pcow_store_u32(prefix + 4, __builtin_bswap32((uint32_t)block.size));
        work->size += HADOOP_PREFIX + block.size;
    } while (rest.left > 0);
    return true;
}

static size_t hadoop_size(pcow_cursor *cursor) {
    return __builtin_bswap32(pcow_cursor_u32(cursor));
}

/* A block is its plain size, then sized pieces until that many bytes are made. Hadoop gives an
 * empty block no piece, and Arrow gives it one. */
static bool hadoop_decompress(const job *work) {
    pcow_cursor cursor = pcow_cursor_of(work->in);
    size_t done = 0;
    while (cursor.left > 0) {
        const size_t end = done + hadoop_size(&cursor);
        if (cursor.failed || end > work->size)
            return false;
        if (end == done && cursor.left == 0)
            break;
        do {
            const pcow_bytes piece = pcow_cursor_take(&cursor, hadoop_size(&cursor));
            const size_t made = lz4_block(piece, work->out + done, end - done);
            if (cursor.failed || made == SIZE_MAX)
                return false;
            done += made;
        } while (done < end);
    }
    return done == work->size;
}

static pcow_status lz4_legacy_decompress(job *work) {
    work->framing = hadoop_decompress(work) ? PCOW_LZ4_HADOOP : PCOW_LZ4_BARE;
    return work->framing == PCOW_LZ4_HADOOP ? PCOW_OK : lz4_raw_decompress(work);
}

typedef struct codec_entry {
    const char *name;
    size_t best_ratio; /* no stream grows by more, so a false size is caught before allocation */
    size_t (*bound)(size_t size);
    bool (*compress)(job *work); /* with room for the bound, it fails only for want of memory */
    pcow_status (*decompress)(job *work);
    /* Optional; see pcow_compress_edited. It may leave bytes behind when it gives up. */
    bool (*edit)(pcow_codec_contexts *contexts, const pcow_edited *old, pcow_bytes plain,
                 pcow_buffer *out);
} codec_entry;

static const codec_entry codecs[] = {
    [PCOW_UNCOMPRESSED] = {.name = "UNCOMPRESSED"},
    [PCOW_SNAPPY] = {"SNAPPY", 22, snappy_max_compressed_length, snappy_pack, snappy_unpack,
                     snappy_edit},
    [PCOW_GZIP] = {"GZIP", 1032, gzip_bound, gzip_compress, gzip_decompress, NULL},
    [PCOW_LZO] = {.name = "LZO"},
    [PCOW_BROTLI] = {"BROTLI", SIZE_MAX, brotli_bound, brotli_compress, brotli_decompress, NULL},
    [PCOW_LZ4] = {"LZ4", 255, lz4_legacy_bound, lz4_legacy_compress, lz4_legacy_decompress, NULL},
    [PCOW_ZSTD] = {"ZSTD", 1 << 19, ZSTD_compressBound, zstd_compress, zstd_decompress, zstd_edit},
    [PCOW_LZ4_RAW] = {"LZ4_RAW", 255, lz4_bound, lz4_raw_compress, lz4_raw_decompress, NULL},
};

const char *pcow_codec_name(pcow_codec codec) {
    return (size_t)codec < PCOW_COUNT_OF(codecs) ? codecs[codec].name : "UNKNOWN";
}

bool pcow_codec_has_levels(pcow_codec codec) {
    return codec == PCOW_ZSTD || codec == PCOW_GZIP || codec == PCOW_BROTLI;
}

static pcow_status check_supported(pcow_codec codec, pcow_error *error) {
    if ((size_t)codec >= PCOW_COUNT_OF(codecs))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "codec number %d is not supported", (int)codec);
    if (!codecs[codec].compress)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "the %s codec is not supported",
                         codecs[codec].name);
    return PCOW_OK;
}

static pcow_status damaged(pcow_codec codec, size_t packed, size_t size, pcow_error *error) {
    return PCOW_FAIL(error, PCOW_CORRUPT,
                     "%zu bytes of %s data are damaged, or do not hold the %zu that the page "
                     "header gives",
                     packed, codecs[codec].name, size);
}

pcow_status pcow_decompress(pcow_codec_contexts *contexts, pcow_codec codec, pcow_bytes packed,
                            size_t size, pcow_buffer *out, pcow_lz4_framing *framing,
                            pcow_error *error) {
    PCOW_TRY(check_supported(codec, error));
    /* Some writers do not call the codec for an empty body. */
    if (packed.size == 0 && size == 0)
        return pcow_buffer_extend(out, 0) ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
    if (size > INT32_MAX || packed.size > INT32_MAX ||
        size > pcow_size_multiply(packed.size, codecs[codec].best_ratio))
        return damaged(codec, packed.size, size, error);

    job work = {contexts, packed, pcow_buffer_extend(out, size), size, PCOW_LZ4_HADOOP, 0};
    PCOW_TRY_MEMORY(work.out, error);
    const pcow_status status = codecs[codec].decompress(&work);
    if (status != PCOW_OK) {
        out->size -= size;
        if (status == PCOW_NO_MEMORY)
            return PCOW_OUT_OF_MEMORY(error);
        return damaged(codec, packed.size, size, error);
    }
    if (framing && codec == PCOW_LZ4)
        *framing = work.framing;
    return PCOW_OK;
}

bool pcow_decompress_start(pcow_codec_contexts *contexts, pcow_codec codec, pcow_bytes packed,
                           size_t size, pcow_buffer *out) {
    ZSTD_DCtx *decompressor = codec == PCOW_ZSTD ? zstd_decompressor(contexts) : NULL;
    if (!decompressor || !pcow_buffer_reserve(out, size))
        return false;
    ZSTD_inBuffer in = {packed.data, packed.size, 0};
    ZSTD_outBuffer made = {out->data + out->size, size, 0};
    (void)ZSTD_DCtx_reset(decompressor, ZSTD_reset_session_only);
    if (ZSTD_isError(ZSTD_decompressStream(decompressor, &made, &in)) || made.pos < size)
        return false;
    out->size += size;
    return true;
}

pcow_status pcow_compress(pcow_codec_contexts *contexts, pcow_codec codec, pcow_lz4_framing framing,
                          int level, pcow_bytes plain, pcow_buffer *out, pcow_error *error) {
    PCOW_TRY(check_supported(codec, error));
    const bool is_lz4 = codec == PCOW_LZ4 || codec == PCOW_LZ4_RAW;
    if (plain.size > (is_lz4 ? LZ4_MAX_INPUT_SIZE : INT32_MAX))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "%zu bytes are too many for one %s page",
                         plain.size, codecs[codec].name);
    if (plain.size == 0)
        plain = pcow_bytes_of_text(""); /* the libraries want an address even for no bytes */

    const size_t start = out->size;
    const size_t bound = codecs[codec].bound(plain.size);
    job work = {contexts, plain, pcow_buffer_extend(out, bound), bound, framing, level};
    const bool is_done = work.out && codecs[codec].compress(&work);
    out->size = start + (is_done ? work.size : 0);
    return is_done ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
}

pcow_status pcow_compress_harder(pcow_codec_contexts *contexts, pcow_codec codec, pcow_bytes plain,
                                 size_t goal, size_t start, int *level, pcow_buffer *out,
                                 pcow_error *error) {
    static const int levels[] = {3, 9}; /* most writers' default, and about the highest in use */
    for (size_t i = 0; codec == PCOW_ZSTD && i < PCOW_COUNT_OF(levels); i++) {
        const size_t size = out->size - start, bound = ZSTD_compressBound(plain.size);
        if (size <= goal || levels[i] <= *level)
            continue;
        PCOW_TRY_MEMORY(pcow_buffer_reserve(out, bound), error);
        job work = {.contexts = contexts,
                    .in = plain,
                    .out = out->data + out->size,
                    .size = bound,
                    .level = levels[i]};
        if (!zstd_compress(&work))
            return PCOW_OUT_OF_MEMORY(error);
        if (work.size >= size)
            break;
        memcpy(out->data + start, work.out, work.size);
        out->size = start + work.size;
        *level = levels[i];
    }
    return PCOW_OK;
}

bool pcow_compress_edited(pcow_codec_contexts *contexts, pcow_codec codec, const pcow_edited *old,
                          pcow_bytes plain, pcow_buffer *out) {
    const double most_lost = 0.05;
    if ((size_t)codec >= PCOW_COUNT_OF(codecs) || !codecs[codec].edit || plain.size > INT32_MAX ||
        pcow_lost_share(old, plain.size) > most_lost)
        return false;
    const size_t start = out->size;
    if (codecs[codec].edit(contexts, old, plain, out) && !out->failed)
        return true;
    out->size = start;
    return false;
}

void pcow_codec_contexts_free(pcow_codec_contexts *contexts) {
    ZSTD_freeCCtx(contexts->zstd_compressor);
    ZSTD_freeDCtx(contexts->zstd_decompressor);
    pcow_zstd_editor_free(contexts->zstd_editor);
    libdeflate_free_compressor(contexts->gzip_compressor);
    libdeflate_free_decompressor(contexts->gzip_decompressor);
    pcow_buffer_free(&contexts->snappy_matches);
    pcow_buffer_free(&contexts->scratch);
    *contexts = (pcow_codec_contexts){0};
}

uint32_t pcow_crc32(pcow_bytes bytes) {
    return libdeflate_crc32(0, bytes.data, bytes.size);
}

/* Compresses and decompresses page bodies through each codec's own library. Bodies that are
 * UNCOMPRESSED never come here. */
#ifndef PCOW_CODEC_CODEC_H
#define PCOW_CODEC_CODEC_H

#include "codec/kept.h"

/* The format's numbers. A file may hold others. */
typedef enum pcow_codec {
    PCOW_UNCOMPRESSED = 0,
    PCOW_SNAPPY = 1,
    PCOW_GZIP = 2,
    PCOW_LZO = 3,
    PCOW_BROTLI = 4,
    PCOW_LZ4 = 5,
    PCOW_ZSTD = 6,
    PCOW_LZ4_RAW = 7
} pcow_codec;

/* Writers disagree on what the legacy LZ4 codec means. Only a page's bytes tell which it is. */
typedef enum pcow_lz4_framing { PCOW_LZ4_HADOOP, PCOW_LZ4_BARE } pcow_lz4_framing;

/* The libraries' contexts, made when first needed and reused, by one thread at a time. All zeros
 * is a fresh set. Output never depends on what a context did before. */
typedef struct pcow_codec_contexts {
    struct ZSTD_CCtx_s *zstd_compressor;
    struct ZSTD_DCtx_s *zstd_decompressor;
    struct pcow_zstd_editor *zstd_editor;
    struct libdeflate_compressor *gzip_compressor;
    int gzip_level; /* of that compressor */
    struct libdeflate_decompressor *gzip_decompressor;
    bool expects_edit; /* set it while a stream is decompressed, to speed up its edit */
    pcow_buffer snappy_matches;
    pcow_buffer scratch;
} pcow_codec_contexts;

void pcow_codec_contexts_free(pcow_codec_contexts *contexts);

/* The format's name, such as "SNAPPY"; "UNKNOWN" for a number that it does not define. */
const char *pcow_codec_name(pcow_codec codec);

bool pcow_codec_has_levels(pcow_codec codec);

/* Appends exactly `size` bytes to `out`, or fails: PCOW_CORRUPT for anything else in `packed`,
 * PCOW_UNSUPPORTED for LZO and unknown codecs. Legacy LZ4 sets `framing`, which may be NULL. */
pcow_status pcow_decompress(pcow_codec_contexts *contexts, pcow_codec codec, pcow_bytes packed,
                            size_t size, pcow_buffer *out, pcow_lz4_framing *framing,
                            pcow_error *error);

/* Appends the first `size` bytes of the plain text. False, with nothing appended, when the codec
 * has no cheap way to, or when anything is amiss: pcow_decompress then tells what. */
bool pcow_decompress_start(pcow_codec_contexts *contexts, pcow_codec codec, pcow_bytes packed,
                           size_t size, pcow_buffer *out);

/* Appends the compressed form of `plain` to `out`. A level of 0 is the default, and one that the
 * codec lacks is its nearest. */
pcow_status pcow_compress(pcow_codec_contexts *contexts, pcow_codec codec, pcow_lz4_framing framing,
                          int level, pcow_bytes plain, pcow_buffer *out, pcow_error *error);

/* Follows pcow_compress, whose stream ends `out` from `start` on. While that is larger than `goal`
 * and zstd's levels above `*level` gain something, it takes their streams and levels instead. */
pcow_status pcow_compress_harder(pcow_codec_contexts *contexts, pcow_codec codec, pcow_bytes plain,
                                 size_t goal, size_t start, int *level, pcow_buffer *out,
                                 pcow_error *error);

/* A page may compress worse than the one that it replaces by this factor. */
#define PCOW_TOLERATED_WEAR 1.02

/* Appends a stream for `plain` that is made from the old one, and holds none of its bytes that were
 * not kept. False, with nothing appended, when the codec has no way to, or none that is likely to
 * pay. Running out of memory marks `out` as failed. */
bool pcow_compress_edited(pcow_codec_contexts *contexts, pcow_codec codec, const pcow_edited *old,
                          pcow_bytes plain, pcow_buffer *out);

/* The checksum of a page: gzip's CRC-32. */
uint32_t pcow_crc32(pcow_bytes bytes);

#endif

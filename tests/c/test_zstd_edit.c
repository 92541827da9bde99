/* An edited zstd frame, as the library's decompressor reads it. */
#include <zstd.h>

#include "codec/zstd_edit.h"
#include "codec/zstd_read.h"
#include "support/check.h"

static pcow_error error;
static pcow_codec_contexts contexts;
static pcow_buffer old_text, old_frame, text, kept, frame, out;

static int free_all(void **state) {
    (void)state;
    pcow_buffer *buffers[] = {&old_text, &old_frame, &text, &kept, &frame, &out};
    for (size_t i = 0; i < PCOW_COUNT_OF(buffers); i++)
        pcow_buffer_free(buffers[i]);
    pcow_codec_contexts_free(&contexts);
    return 0;
}

/* Between them, these give blocks, literals and tables of every kind, and recent distances. */
typedef enum matter { ADDRESSES, TIMES, LETTERS, NOISE, RUN, PATTERN, MIXED } matter;

static void append_sample(pcow_buffer *to, matter kind, size_t size, uint64_t *seed) {
    const size_t end = to->size + size;
    while (to->size < end) {
        const uint64_t number = next_random(seed), time = (to->size << 7) + number % 999;
        if (kind == MIXED)
            append_sample(to, (matter)(number % MIXED), number / 8 % 9000, seed);
        else if (kind == ADDRESSES)
            pcow_buffer_printf(to, "rider%d@example.org;", (int)(number % 30000));
        else if (kind == LETTERS)
            pcow_buffer_append_u8(to, (uint8_t)('0' + number % 64));
        else if (kind == RUN || kind == PATTERN)
            pcow_buffer_append(to, kind == RUN ? "zzzzzzzz" : "01234567", 8);
        else
            pcow_buffer_append(to, kind == TIMES ? &time : &number, 8);
    }
    to->size = end;
}

/* A flush ends a block, so that a small text has many. */
static void compress_old(int level, size_t block, bool has_checksum) {
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, has_checksum);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, 19);
    pcow_buffer_clear(&old_frame);
    assert_true(pcow_buffer_reserve(&old_frame, 2 * old_text.size + 100));
    ZSTD_outBuffer to = {old_frame.data, old_frame.capacity, 0};
    for (ZSTD_inBuffer from = {old_text.data, 0, 0}; from.pos < old_text.size;) {
        from.size = PCOW_MIN(from.size + block, old_text.size);
        const ZSTD_EndDirective end = from.size < old_text.size ? ZSTD_e_flush : ZSTD_e_end;
        assert_int_equal(ZSTD_compressStream2(compressor, &to, &from, end), 0);
    }
    old_frame.size = to.pos;
    ZSTD_freeCCtx(compressor);
}

static void start(matter kind, size_t size, int level, size_t block, uint64_t *seed) {
    pcow_buffer_clear(&old_text);
    pcow_buffer_clear(&text);
    pcow_buffer_clear(&kept);
    append_sample(&old_text, kind, size, seed);
    compress_old(level, block, *seed & 1);
}

static void keep(size_t from, size_t size) {
    size = PCOW_MIN(size, old_text.size - from);
    pcow_kept_add(&kept, from, text.size, size);
    pcow_buffer_append(&text, old_text.data + from, size);
}

static bool edit(void) {
    const pcow_edited old = {.stream = pcow_buffer_bytes(&old_frame),
                             .size = old_text.size,
                             .kept = PCOW_ITEMS(const pcow_kept, kept),
                             .kept_count = PCOW_ITEM_COUNT(pcow_kept, kept)};
    pcow_buffer_clear(&frame);
    return pcow_zstd_edit(&contexts, &old, pcow_buffer_bytes(&text), &frame);
}

static void assert_reads_back(void) {
    pcow_buffer_clear(&out);
    assert_ok(pcow_decompress(&contexts, PCOW_ZSTD, pcow_buffer_bytes(&frame), text.size, &out,
                              NULL, &error));
    assert_true(pcow_bytes_equal(pcow_buffer_bytes(&out), pcow_buffer_bytes(&text)));
}

static void any_edit_reads_back(void **state) {
    (void)state;
    static const int levels[] = {1, 3, -3, 7, 16};
    for (uint64_t round = 1, seed = 1; round <= 210; round++) {
        const bool is_large = round % 30 == 0;
        start((matter)(round % (MIXED + 1)), is_large ? 300000 : 200 + round * 100,
              levels[round % 5], is_large ? 1 << 20 : 300 + next_random(&seed) % 4000, &seed);
        const size_t longest = (size_t)16 << round % 13, gap = round % 4 ? 20 : 2000;
        keep(round % 3, 100);
        for (size_t at = 103; at < old_text.size;) {
            const size_t size = 1 + next_random(&seed) % longest;
            const size_t dropped = next_random(&seed) % 2 * (next_random(&seed) % gap);
            const size_t added = round % 2 ? dropped : next_random(&seed) % gap;
            append_sample(&text, MIXED, added, &seed);
            if ((at += dropped) < old_text.size)
                keep(at, size);
            at += size;
        }
        assert_true(edit());
        assert_reads_back();
    }
}

static void deleting_one_row_in_a_hundred_costs_little_at_any_level(void **state) {
    (void)state;
    for (int level = 1; level <= 9; level *= 3) {
        uint64_t seed = 1;
        start(ADDRESSES, 300000, level, 1 << 20, &seed);
        const uint8_t *end = old_text.data + old_text.size;
        size_t row = 0;
        for (const uint8_t *at = old_text.data, *next; (next = memchr(at, ';', (size_t)(end - at)));
             at = next + 1)
            if (++row % 100)
                keep((size_t)(at - old_text.data), (size_t)(next + 1 - at));
        assert_true(edit());
        assert_reads_back();
        assert_true(frame.size * old_text.size < old_frame.size * text.size / 100 * 102);
    }
}

/* How many of the old blocks have their last bytes in the new frame. */
static size_t blocks_taken_whole(void) {
    enum { TAIL = 64 };
    static pcow_zstd_reader reader;
    assert_true(pcow_zstd_open(&reader, pcow_buffer_bytes(&old_frame), old_text.size));
    size_t count = 0;
    for (pcow_zstd_block block = {0}; !block.is_last;) {
        assert_true(pcow_zstd_read(&reader, &block, &out));
        count += memmem(frame.data, frame.size, reader.in.at - TAIL, TAIL) != NULL;
    }
    return count;
}

static void blocks_that_an_edit_does_not_reach_are_taken_whole(void **state) {
    (void)state;
    uint64_t seed = 2;
    start(ADDRESSES, 100000, 9, 10000, &seed);
    keep(0, 75000);
    keep(75020, 100000);
    assert_true(edit());
    assert_reads_back();
    assert_int_equal(blocks_taken_whole(), 7);

    /* These have no matches, and all use the tree of the first. */
    start(LETTERS, 100000, 1, 10000, &seed);
    keep(20, 100000);
    assert_true(edit());
    assert_reads_back();
    assert_int_equal(blocks_taken_whole(), 9);
}

static void no_removed_byte_is_left_among_the_literals(void **state) {
    (void)state;
    uint64_t seed = 3;
    start(NOISE, 30000, 3, 10000, &seed);
    memcpy(old_text.data + 25000, old_text.data + 5000, 100);
    compress_old(3, 10000, false);
    const uint8_t *secret = old_text.data + 5000;
    assert_non_null(memmem(old_frame.data, old_frame.size, secret, 8));
    keep(0, 5000);
    keep(5050, 19950);
    keep(25050, 30000);
    assert_true(edit());
    assert_reads_back();
    for (size_t i = 0; i < 47; i++)
        assert_null(memmem(frame.data, frame.size, secret + i, 4));
}

static void a_damaged_frame_that_the_library_takes_gives_no_wrong_text(void **state) {
    (void)state;
    uint64_t seed = 4;
    size_t edited = 0;
    for (size_t round = 0; round < 18; round++) {
        start(round % 2 ? ADDRESSES : TIMES, 3000, round % 3 ? 1 : 9, 1000, &seed);
        for (size_t tries = 0; tries < 200; tries++) {
            uint8_t *byte = old_frame.data + next_random(&seed) % old_frame.size, was = *byte;
            *byte ^= (uint8_t)(1 << tries % 8);
            if (ZSTD_decompress(old_text.data, 3000, old_frame.data, old_frame.size) == 3000) {
                pcow_buffer_clear(&text);
                pcow_buffer_clear(&kept);
                keep(0, 1500);
                keep(1510, 3000);
                if (edit() && ++edited)
                    assert_reads_back();
            }
            *byte = was;
        }
    }
    assert_true(edited > 150);
}

static void several_frames_are_left_to_the_compressor(void **state) {
    (void)state;
    uint64_t seed = 5;
    start(ADDRESSES, 5000, 1, 5000, &seed);
    append_sample(&text, ADDRESSES, 5000, &seed);
    assert_ok(pcow_compress(&contexts, PCOW_ZSTD, PCOW_LZ4_BARE, 0, pcow_buffer_bytes(&text),
                            &old_frame, &error));
    pcow_buffer_append(&old_text, text.data, text.size);
    pcow_buffer_clear(&text);
    keep(10, 10000);
    assert_false(edit());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_edit_reads_back),
        cmocka_unit_test(deleting_one_row_in_a_hundred_costs_little_at_any_level),
        cmocka_unit_test(blocks_that_an_edit_does_not_reach_are_taken_whole),
        cmocka_unit_test(no_removed_byte_is_left_among_the_literals),
        cmocka_unit_test(a_damaged_frame_that_the_library_takes_gives_no_wrong_text),
        cmocka_unit_test(several_frames_are_left_to_the_compressor),
    };
    return cmocka_run_group_tests(tests, NULL, free_all);
}

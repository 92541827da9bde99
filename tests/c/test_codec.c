/* The codecs: streams that other tools made, round trips, and damage. */
#include "codec/codec.h"
#include "support/check.h"

#define BYTES(literal) pcow_bytes_of(literal, sizeof(literal) - 1)

static const pcow_codec supported[] = {PCOW_SNAPPY, PCOW_GZIP, PCOW_BROTLI,
                                       PCOW_LZ4,    PCOW_ZSTD, PCOW_LZ4_RAW};

static pcow_error error;
static pcow_codec_contexts contexts;
static pcow_buffer plain, packed, out;

static int free_all(void **state) {
    (void)state;
    pcow_codec_contexts_free(&contexts);
    pcow_buffer_free(&plain);
    pcow_buffer_free(&packed);
    pcow_buffer_free(&out);
    return 0;
}

static pcow_status decompress(pcow_codec codec, pcow_bytes stream, size_t size) {
    pcow_buffer_clear(&out);
    return pcow_decompress(&contexts, codec, stream, size, &out, NULL, &error);
}

static void assert_holds(pcow_codec codec, pcow_bytes stream, const char *text) {
    assert_ok(decompress(codec, stream, strlen(text)));
    assert_true(pcow_bytes_equal(pcow_buffer_bytes(&out), pcow_bytes_of_text(text)));
}

/* Fills `plain` with text that compresses, and `packed` with its compressed form. */
static void compress_sample(pcow_codec codec, size_t size) {
    uint64_t seed = size;
    pcow_buffer_clear(&plain);
    while (plain.size < size)
        pcow_buffer_printf(&plain, "row %d, ", (int)(next_random(&seed) % 100));
    plain.size = size;
    pcow_buffer_clear(&packed);
    assert_ok(pcow_compress(&contexts, codec, PCOW_LZ4_HADOOP, 0, pcow_buffer_bytes(&plain),
                            &packed, &error));
}

static void reads_the_streams_of_other_tools(void **state) {
    (void)state;
    const char *text = "page page page page page page";
    assert_holds(PCOW_SNAPPY, BYTES("\x1D\x10\x70\x61\x67\x65\x20\x5E\x05\x00"), text);
    assert_holds(PCOW_GZIP,
                 BYTES("\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03\x2B\x48\x4C\x4F\x55\x28\xC0\x41"
                       "\x00\x00\x85\x8A\xEA\x88\x1D\x00\x00\x00"),
                 text);
    assert_holds(PCOW_BROTLI,
                 BYTES("\x1B\x1C\x00\x00\x04\x26\x72\xA4\xB1\x06\xED\xFA\x60\x27\x0A\xDD\x05"),
                 text);
    assert_holds(
        PCOW_ZSTD,
        BYTES("\x28\xB5\x2F\xFD\x20\x1D\x5D\x00\x00\x28\x70\x61\x67\x65\x20\x01\x00\x00\x8B\x16"),
        text);
    assert_holds(PCOW_LZ4_RAW,
                 BYTES("\x5F\x70\x61\x67\x65\x20\x05\x00\x00\x50\x20\x70\x61\x67\x65"), text);
}

static void reads_several_members_and_frames(void **state) {
    (void)state;
    assert_holds(PCOW_GZIP,
                 BYTES("\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03\xCB\xCF\x4B\x05\x00\xF1\x86\x6C"
                       "\x7A\x03\x00\x00\x00\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03\x2B\x29\xCF"
                       "\x07\x00\x66\x8A\xCA\x11\x03\x00\x00\x00"),
                 "onetwo");
    assert_holds(PCOW_ZSTD,
                 BYTES("\x28\xB5\x2F\xFD\x20\x03\x19\x00\x00\x6F\x6E\x65\x28\xB5\x2F\xFD\x20\x03"
                       "\x19\x00\x00\x74\x77\x6F"),
                 "onetwo");
}

static void reads_hadoop_blocks_and_their_pieces(void **state) {
    (void)state;
    assert_holds(PCOW_LZ4, BYTES("\0\0\0\3\0\0\0\4\x30one\0\0\0\3\0\0\0\4\x30two"), "onetwo");
    assert_holds(PCOW_LZ4, BYTES("\0\0\0\6\0\0\0\4\x30one\0\0\0\4\x30two"), "onetwo");
    assert_holds(PCOW_LZ4, BYTES("\0\0\0\0"), "");
}

static void keeps_either_framing_of_legacy_lz4(void **state) {
    (void)state;
    const pcow_bytes streams[] = {
        [PCOW_LZ4_HADOOP] = BYTES("\0\0\0\3\0\0\0\4\x30one"), [PCOW_LZ4_BARE] = BYTES("\x30one")};
    for (pcow_lz4_framing framing = PCOW_LZ4_HADOOP; framing <= PCOW_LZ4_BARE; framing++) {
        pcow_lz4_framing found = framing == PCOW_LZ4_BARE ? PCOW_LZ4_HADOOP : PCOW_LZ4_BARE;
        assert_ok(pcow_decompress(&contexts, PCOW_LZ4, streams[framing], 3, &out, &found, &error));
        assert_int_equal(found, framing);
        pcow_buffer_clear(&packed);
        assert_ok(pcow_compress(&contexts, PCOW_LZ4, framing, 0, BYTES("one"), &packed, &error));
        assert_true(pcow_bytes_equal(pcow_buffer_bytes(&packed), streams[framing]));
    }
}

static void round_trips_any_size(void **state) {
    (void)state;
    const size_t sizes[] = {0, 1, 100, 300000};
    for (size_t i = 0; i < PCOW_COUNT_OF(supported); i++) {
        assert_holds(supported[i], (pcow_bytes){0}, "");
        for (size_t j = 0; j < PCOW_COUNT_OF(sizes); j++) {
            compress_sample(supported[i], sizes[j]);
            assert_ok(decompress(supported[i], pcow_buffer_bytes(&packed), sizes[j]));
            assert_true(pcow_bytes_equal(pcow_buffer_bytes(&out), pcow_buffer_bytes(&plain)));
        }
    }
}

static void accepts_the_best_ratio_that_a_codec_reaches(void **state) {
    (void)state;
    pcow_buffer_fill(&plain, 0, 8 << 20);
    for (size_t i = 0; i < PCOW_COUNT_OF(supported); i++) {
        pcow_buffer_clear(&packed);
        assert_ok(pcow_compress(&contexts, supported[i], PCOW_LZ4_BARE, 0,
                                pcow_buffer_bytes(&plain), &packed, &error));
        assert_ok(decompress(supported[i], pcow_buffer_bytes(&packed), plain.size));
    }
}

static void rejects_a_wrong_size_or_a_cut_stream(void **state) {
    (void)state;
    for (size_t i = 0; i < PCOW_COUNT_OF(supported); i++) {
        const pcow_codec codec = supported[i];
        const char *name = pcow_codec_name(codec);
        compress_sample(codec, 500);
        assert_fails(decompress(codec, pcow_buffer_bytes(&packed), 499), PCOW_CORRUPT, name);
        assert_fails(decompress(codec, pcow_buffer_bytes(&packed), 501), PCOW_CORRUPT, name);
        for (size_t size = 0; size < packed.size; size++)
            assert_fails(decompress(codec, pcow_bytes_of(packed.data, size), 500), PCOW_CORRUPT,
                         name);
        assert_int_equal(out.size, 0);
    }
}

static void allocates_nothing_for_an_impossible_size(void **state) {
    (void)state;
    assert_fails(decompress(PCOW_SNAPPY, BYTES("\3\x08one"), INT32_MAX), PCOW_CORRUPT, "SNAPPY");
    assert_int_equal(out.capacity, 0);
}

static void refuses_other_codecs_by_name(void **state) {
    (void)state;
    assert_fails(decompress(PCOW_LZO, BYTES("x"), 1), PCOW_UNSUPPORTED, "LZO");
    assert_fails(pcow_compress(&contexts, PCOW_LZO, PCOW_LZ4_BARE, 0, BYTES("x"), &out, &error),
                 PCOW_UNSUPPORTED, "LZO");
}

static void computes_the_standard_check_value(void **state) {
    (void)state;
    assert_int_equal(pcow_crc32(BYTES("123456789")), 0xCBF43926);
    assert_int_equal(pcow_crc32((pcow_bytes){0}), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(reads_the_streams_of_other_tools, free_all),
        cmocka_unit_test_teardown(reads_several_members_and_frames, free_all),
        cmocka_unit_test_teardown(reads_hadoop_blocks_and_their_pieces, free_all),
        cmocka_unit_test_teardown(keeps_either_framing_of_legacy_lz4, free_all),
        cmocka_unit_test_teardown(round_trips_any_size, free_all),
        cmocka_unit_test_teardown(accepts_the_best_ratio_that_a_codec_reaches, free_all),
        cmocka_unit_test_teardown(rejects_a_wrong_size_or_a_cut_stream, free_all),
        cmocka_unit_test_teardown(allocates_nothing_for_an_impossible_size, free_all),
        cmocka_unit_test_teardown(refuses_other_codecs_by_name, free_all),
        cmocka_unit_test_teardown(computes_the_standard_check_value, free_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Our snappy decoder and editor, judged by the library's decompressor. */
#include <snappy-c.h>
#include <stdlib.h>

#include "codec/codec.h"
#include "codec/snappy_decode.h"
#include "codec/snappy_edit.h"
#include "support/check.h"

static pcow_error error;
static pcow_codec_contexts contexts;
static pcow_buffer old_text, old_stream, text, kept, matches, scratch, stream, out;

static int free_all(void **state) {
    (void)state;
    pcow_buffer *buffers[] = {&old_text, &old_stream, &text,   &kept,
                              &matches,  &scratch,    &stream, &out};
    for (size_t i = 0; i < PCOW_COUNT_OF(buffers); i++)
        pcow_buffer_free(buffers[i]);
    pcow_codec_contexts_free(&contexts);
    return 0;
}

/* Words, runs of one byte, and noise, for matches that are near, far and overlapping. */
static void append_sample(pcow_buffer *to, size_t size, uint64_t *seed) {
    const size_t end = to->size + size;
    while (to->size < end) {
        const uint64_t kind = next_random(seed) % 200, number = next_random(seed);
        if (kind == 0)
            pcow_buffer_fill(to, (uint8_t)number, number % 300);
        for (size_t i = 0; kind == 1 && i < number % 400; i++)
            pcow_buffer_append_u8(to, (uint8_t)next_random(seed));
        pcow_buffer_printf(to, "rider %d;", (int)(number % 3000));
    }
    to->size = end;
}

/* Keeps pieces of up to `longest` bytes, and drops and adds a few between them. */
static void edit_text(size_t longest, uint64_t *seed) {
    pcow_buffer_clear(&text);
    pcow_buffer_clear(&kept);
    for (size_t at = next_random(seed) % 3; at < old_text.size; at += next_random(seed) % 20) {
        const size_t wanted = 1 + next_random(seed) % longest;
        const pcow_kept piece = {(uint32_t)at, (uint32_t)text.size,
                                 (uint32_t)PCOW_MIN(wanted, old_text.size - at)};
        pcow_buffer_append(&kept, &piece, sizeof piece);
        pcow_buffer_append(&text, old_text.data + at, piece.size);
        append_sample(&text, next_random(seed) % 2 * (next_random(seed) % 20), seed);
        at += piece.size;
    }
}

/* Whether the library accepts the stream, whose text is then in `out`. The copies have no room to
 * spare, so that a sanitizer sees any step outside them. */
static bool is_read_alike(pcow_bytes packed, size_t size) {
    size_t made = size;
    pcow_buffer_clear(&out);
    char *expected = (char *)pcow_buffer_extend(&out, size);
    const bool is_sound =
        snappy_uncompress((const char *)packed.data, packed.size, expected, &made) == SNAPPY_OK &&
        made == size;
    pcow_buffer *lists[] = {NULL, &matches};
    for (size_t i = 0; i < PCOW_COUNT_OF(lists); i++) {
        uint8_t *copy = malloc(packed.size), *found = calloc(size + !size, 1);
        memcpy(copy, packed.data, packed.size);
        assert_int_equal(
            pcow_snappy_decode(pcow_bytes_of(copy, packed.size), found, size, lists[i]), is_sound);
        assert_true(!is_sound || memcmp(found, expected, size) == 0);
        free(copy);
        free(found);
    }
    return is_sound;
}

static void assert_edit_reads_back(void) {
    pcow_buffer_clear(&stream);
    const pcow_edited old = {pcow_buffer_bytes(&old_stream), old_text.size,
                             PCOW_ITEMS(const pcow_kept, kept), PCOW_ITEM_COUNT(pcow_kept, kept),
                             false};
    assert_true(is_read_alike(old.stream, old.size));
    assert_true(pcow_bytes_equal(pcow_buffer_bytes(&out), pcow_buffer_bytes(&old_text)));
    pcow_snappy_edit(&old, &matches, pcow_buffer_bytes(&text), &scratch, &stream);
    assert_true(is_read_alike(pcow_buffer_bytes(&stream), text.size));
    assert_true(pcow_bytes_equal(pcow_buffer_bytes(&out), pcow_buffer_bytes(&text)));
}

static void edit_sample(size_t size, size_t longest, uint64_t seed) {
    pcow_buffer_clear(&old_text);
    pcow_buffer_clear(&old_stream);
    append_sample(&old_text, size, &seed);
    assert_ok(pcow_compress(&contexts, PCOW_SNAPPY, PCOW_LZ4_HADOOP, 0,
                            pcow_buffer_bytes(&old_text), &old_stream, &error));
    edit_text(longest, &seed);
    assert_edit_reads_back();
}

static void any_edit_reads_back(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 300; seed++)
        edit_sample(seed % 10 ? seed * 7 : seed * 900, (size_t)1 << seed % 17, seed);
}

/* One element of any kind and size that the format allows, however wasteful. */
static void append_element(pcow_buffer *elements, uint64_t *seed) {
    static const size_t lengths[] = {0, 1, 2, 4};
    const size_t kind = old_text.size ? next_random(seed) % 4 : 0;
    size_t size = 1 + next_random(seed) % (next_random(seed) % 8 ? 8 : 64);
    if (kind == 0) {
        const bool is_long = size > 60 || next_random(seed) % 20 == 0;
        pcow_buffer_append_u8(elements, (uint8_t)((is_long ? 60 : size - 1) << 2));
        pcow_buffer_append(elements, &(uint8_t){(uint8_t)(size - 1)}, is_long);
        append_sample(&old_text, size, seed);
        pcow_buffer_append(elements, old_text.data + old_text.size - size, size);
        return;
    }
    const size_t reach = kind == 1 ? 2047 : kind == 2 ? 65535 : old_text.size;
    const size_t distance = 1 + next_random(seed) % PCOW_MIN(reach, old_text.size);
    size = kind == 1 ? 4 + size % 8 : size;
    pcow_buffer_append_u8(elements, (uint8_t)(kind == 1 ? 1 | (size - 4) << 2 | distance >> 8 << 5
                                                        : kind | (size - 1) << 2));
    pcow_buffer_append(elements, &distance, lengths[kind]);
    for (size_t i = 0; i < size; i++)
        pcow_buffer_append_u8(&old_text, old_text.data[old_text.size - distance]);
}

static void make_any_stream(size_t size, uint64_t *seed) {
    pcow_buffer_clear(&old_text);
    pcow_buffer_clear(&old_stream);
    pcow_buffer_clear(&out);
    while (old_text.size < size)
        append_element(&out, seed);
    pcow_buffer_append_varint(&old_stream, old_text.size);
    pcow_buffer_append(&old_stream, out.data, out.size);
}

static void a_damaged_stream_is_refused_just_when_the_library_refuses_it(void **state) {
    (void)state;
    size_t refused = 0, accepted = 0;
    for (uint64_t round = 1, seed = 1; round <= 60; round++) {
        make_any_stream(round * 10, &seed);
        for (size_t at = 0; at < old_stream.size; at++) {
            const uint8_t sound = old_stream.data[at];
            old_stream.data[at] = at % 4 ? (uint8_t)next_random(&seed) : 0;
            ++*(is_read_alike(pcow_buffer_bytes(&old_stream), old_text.size) ? &accepted
                                                                             : &refused);
            old_stream.data[at] = sound;
            assert_false(is_read_alike(pcow_bytes_of(old_stream.data, at + !at), old_text.size));
        }
    }
    assert_true(refused > 1000 && accepted > 1000);
}

static void a_stream_of_any_encoder_can_be_edited(void **state) {
    (void)state;
    for (uint64_t round = 1, seed = 1; round <= 200; round++) {
        make_any_stream(round % 10 ? round * 20 : round * 800, &seed);
        edit_text((size_t)1 << round % 17, &seed);
        pcow_buffer_free(&stream); /* so that a sanitizer sees where its room ends */
        assert_edit_reads_back();
    }
}

static void a_few_edits_cost_little_compression(void **state) {
    (void)state;
    edit_sample(300000, 30000, 1);
    assert_true(old_stream.size < old_text.size * 2 / 3);
    assert_true(stream.size < old_stream.size * 102 / 100);
}

static void a_match_whose_source_is_deleted_turns_to_the_neighbouring_rows(void **state) {
    (void)state;
    uint64_t seed = 1;
    pcow_buffer *buffers[] = {&old_text, &old_stream, &text, &kept, &scratch};
    for (size_t i = 0; i < PCOW_COUNT_OF(buffers); i++)
        pcow_buffer_clear(buffers[i]);
    for (size_t row = 0; row < 5000; row++) {
        const size_t start = old_text.size;
        pcow_buffer_printf(&old_text, "rider%d@example.org", (int)(next_random(&seed) % 999999));
        const size_t size = row % 50 == 49 ? 0 : old_text.size - start;
        pcow_kept_add(&kept, start, text.size, size);
        pcow_buffer_append(&text, old_text.data + start, size);
    }
    assert_ok(pcow_compress(&contexts, PCOW_SNAPPY, PCOW_LZ4_HADOOP, 0,
                            pcow_buffer_bytes(&old_text), &old_stream, &error));
    assert_edit_reads_back();
    assert_true(stream.size < old_stream.size);
}

static void a_match_with_a_four_byte_distance_is_understood(void **state) {
    (void)state;
    static const char far[] = "\x15\x14"
                              "abcdef"
                              "\x17\x06\x00\x00\x00"
                              "\x20"
                              "123456789";
    const pcow_kept all = {0, 1, 21};
    pcow_buffer_clear(&old_stream);
    pcow_buffer_clear(&text);
    pcow_buffer_clear(&kept);
    pcow_buffer_append(&old_stream, far, sizeof far - 1);
    pcow_buffer_clear(&old_text);
    pcow_buffer_printf(&old_text, "abcdefabcdef123456789");
    pcow_buffer_printf(&text, "-abcdefabcdef123456789");
    pcow_buffer_append(&kept, &all, sizeof all);
    assert_edit_reads_back();
    assert_true(stream.size < text.size);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_edit_reads_back),
        cmocka_unit_test(a_stream_of_any_encoder_can_be_edited),
        cmocka_unit_test(a_damaged_stream_is_refused_just_when_the_library_refuses_it),
        cmocka_unit_test(a_match_whose_source_is_deleted_turns_to_the_neighbouring_rows),
        cmocka_unit_test(a_few_edits_cost_little_compression),
        cmocka_unit_test(a_match_with_a_four_byte_distance_is_understood),
    };
    return cmocka_run_group_tests(tests, NULL, free_all);
}

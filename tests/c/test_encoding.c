/* The encodings: the specification's examples, round trips, and damage. */
#include <stdlib.h>

#include "encoding/bit_pack.h"
#include "encoding/encoding.h"
#include "support/check.h"

#define BYTES(literal) pcow_bytes_of(literal, sizeof(literal) - 1)

enum { MOST = 1500 };

typedef struct pairing {
    pcow_encoding encoding;
    pcow_physical type;
    size_t width;
} pairing;

static const pairing pairings[] = {
    {PCOW_PLAIN, PCOW_BOOLEAN, 1},
    {PCOW_PLAIN, PCOW_INT96, 12},
    {PCOW_PLAIN, PCOW_BYTE_ARRAY, 0},
    {PCOW_RLE, PCOW_BOOLEAN, 1},
    {PCOW_DELTA_BINARY_PACKED, PCOW_INT32, 4},
    {PCOW_DELTA_BINARY_PACKED, PCOW_INT64, 8},
    {PCOW_DELTA_LENGTH_BYTE_ARRAY, PCOW_BYTE_ARRAY, 0},
    {PCOW_DELTA_BYTE_ARRAY, PCOW_BYTE_ARRAY, 0},
    {PCOW_DELTA_BYTE_ARRAY, PCOW_FIXED_LEN_BYTE_ARRAY, 11},
    {PCOW_BYTE_STREAM_SPLIT, PCOW_FLOAT, 4},
    {PCOW_BYTE_STREAM_SPLIT, PCOW_INT64, 8},
    {PCOW_BYTE_STREAM_SPLIT, PCOW_FIXED_LEN_BYTE_ARRAY, 3},
};

static const size_t counts[] = {0, 1, 2, 7, 8, 9, 33, 128, 129, 130, 505, MOST};

static pcow_error error;
static pcow_values values, decoded;
static pcow_buffer encoded;
static uint64_t seed;

static int free_all(void **state) {
    (void)state;
    pcow_values_free(&values);
    pcow_values_free(&decoded);
    pcow_buffer_free(&encoded);
    seed = 0;
    return 0;
}

/* Gives `encoded` an allocation of just `size` bytes, so that a sanitizer sees any read past it. */
static pcow_bytes tight(size_t size) {
    encoded.size = encoded.capacity = size;
    uint8_t *moved = realloc(encoded.data, PCOW_MAX(size, 1));
    assert_non_null(moved);
    encoded.data = moved;
    return pcow_buffer_bytes(&encoded);
}

/* Numbers of `bits` bits, in stretches that are random and stretches that repeat. */
static void draw(uint64_t *numbers, size_t count, unsigned bits) {
    for (size_t i = 0; i < count;) {
        const bool repeats = next_random(&seed) % 2;
        const size_t end = i + 1 + next_random(&seed) % 60;
        for (const size_t start = i; i < PCOW_MIN(end, count); i++)
            numbers[i] = repeats && i > start ? numbers[start]
                         : bits               ? next_random(&seed) >> (64 - bits)
                                              : 0;
    }
}

static void draw_values(const pairing *pair, size_t count) {
    uint64_t numbers[MOST];
    draw(numbers, count, pair->type == PCOW_BOOLEAN ? 1 : (unsigned)(next_random(&seed) % 65));
    pcow_values_reset(&values, pair->width);
    for (size_t i = 0; i < count; i++) {
        const uint64_t value[3] = {pair->width > 8 ? 7 : numbers[i], numbers[i], ~numbers[i]};
        pcow_values_append(&values,
                           pcow_bytes_of(value, pair->width ? pair->width : numbers[i] % 24));
    }
}

static pcow_bytes encode(const pairing *pair, size_t first, size_t count) {
    pcow_buffer_clear(&encoded);
    assert_ok(
        pcow_encode_values(pair->encoding, pair->type, &values, first, count, &encoded, &error));
    return tight(encoded.size);
}

static pcow_status decode(const pairing *pair, pcow_bytes bytes, size_t count) {
    pcow_values_reset(&decoded, pair->width);
    return pcow_decode_values(pair->encoding, pair->type, bytes, count, &decoded, &error);
}

static void assert_bytes(pcow_bytes got, pcow_bytes wanted) {
    assert_int_equal(got.size, wanted.size);
    assert_true(pcow_bytes_equal(got, wanted));
}

static void assert_decoded_equal_values(void) {
    assert_int_equal(decoded.count, values.count);
    for (size_t i = 0; i < values.count; i++)
        assert_bytes(pcow_values_get(&decoded, i), pcow_values_get(&values, i));
}

/* `values` must encode to `bytes`, and those decode to them. */
static void assert_encoded_as(const pairing *pair, pcow_bytes bytes) {
    assert_bytes(encode(pair, 0, values.count), bytes);
    assert_ok(decode(pair, bytes, values.count));
    assert_decoded_equal_values();
}

static void set_fixed(size_t width, const void *items, size_t count) {
    pcow_values_reset(&values, width);
    memcpy(pcow_values_extend(&values, count), items, count * width);
}

static void set_words(const char *const words[4]) {
    pcow_values_reset(&values, 0);
    for (size_t i = 0; i < 4; i++)
        pcow_values_append(&values, pcow_bytes_of_text(words[i]));
}

static void packs_as_one_bit_at_a_time_would(void **state) {
    (void)state;
    enum { COUNT = 101, PADDED = 104 };
    for (unsigned width = 0; width <= 64; width++) {
        uint64_t wide[2][COUNT];
        uint32_t middle[2][COUNT];
        uint8_t narrow[2][COUNT];
        uint8_t packed[PADDED * 8];
        const size_t size = PADDED / 8 * width;
        draw(wide[0], COUNT, width);
        pcow_buffer_clear(&encoded);
        pcow_buffer_fill(&encoded, 0, size);
        for (size_t bit = 0; bit < COUNT * width; bit++)
            encoded.data[bit / 8] |=
                (uint8_t)((wide[0][bit / width] >> bit % width & 1) << bit % 8);
        for (size_t i = 0; i < COUNT; i++) {
            middle[0][i] = (uint32_t)wide[0][i];
            narrow[0][i] = (uint8_t)wide[0][i];
        }
        const pcow_bytes model = tight(size);
        pcow_pack_u64(wide[0], COUNT, width, packed);
        assert_memory_equal(packed, model.data, size);
        pcow_unpack_u64(model, width, wide[1], COUNT);
        assert_memory_equal(wide[0], wide[1], sizeof wide[0]);
        if (width > 32)
            continue;
        pcow_pack_u32(middle[0], COUNT, width, memset(packed, 0xFF, size));
        assert_memory_equal(packed, model.data, size);
        pcow_unpack_u32(model, width, middle[1], COUNT);
        assert_memory_equal(middle[0], middle[1], sizeof middle[0]);
        /* One group is too short for the vector loop. */
        for (size_t at = 0; at + PCOW_GROUP <= COUNT; at += PCOW_GROUP) {
            uint32_t group[PCOW_GROUP];
            pcow_unpack_u32(pcow_bytes_of(model.data + at / PCOW_GROUP * width, width), width,
                            group, PCOW_GROUP);
            assert_memory_equal(group, middle[1] + at, sizeof group);
        }
        if (width > 8)
            continue;
        pcow_pack_u8(narrow[0], COUNT, width, memset(packed, 0xFF, size));
        assert_memory_equal(packed, model.data, size);
        pcow_unpack_u8(model, width, narrow[1], COUNT);
        assert_memory_equal(narrow[0], narrow[1], sizeof narrow[0]);
    }
}

static void assert_levels_encoded_as(uint8_t max, pcow_bytes levels, pcow_bytes bytes) {
    uint8_t read[MOST];
    pcow_buffer_clear(&encoded);
    pcow_encode_levels(max, levels.data, levels.size, &encoded);
    assert_bytes(pcow_buffer_bytes(&encoded), bytes);
    assert_ok(pcow_decode_levels(PCOW_RLE, bytes, max, read, levels.size, &error));
    assert_memory_equal(read, levels.data, levels.size);
}

static void levels_match_the_specification(void **state) {
    (void)state;
    const pcow_bytes zero_to_seven = BYTES("\0\1\2\3\4\5\6\7");
    assert_levels_encoded_as(7, zero_to_seven, BYTES("\3\x88\xC6\xFA"));
    uint8_t read[8];
    assert_ok(pcow_decode_levels(PCOW_BIT_PACKED, BYTES("\x05\x39\x77"), 7, read, 8, &error));
    assert_memory_equal(read, zero_to_seven.data, sizeof read);
}

static void equal_levels_are_one_run_and_padding_is_zeros(void **state) {
    (void)state;
    uint8_t ones[1000];
    memset(ones, 1, sizeof ones);
    assert_levels_encoded_as(1, pcow_bytes_of(ones, sizeof ones), BYTES("\xD0\x0F\1"));
    assert_levels_encoded_as(3, BYTES("\3\2\3"), BYTES("\3\x3B\0"));
}

static void deltas_match_the_specification(void **state) {
    (void)state;
    const pairing pair = {PCOW_DELTA_BINARY_PACKED, PCOW_INT32, 4};
    set_fixed(4, (const int32_t[]){1, 2, 3, 4, 5}, 5);
    assert_encoded_as(&pair, BYTES("\x80\1\4\5\2\2\0\0\0\0"));
    set_fixed(4, (const int32_t[]){7, 5, 3, 1, 2, 3, 4, 5}, 8);
    assert_encoded_as(&pair, BYTES("\x80\1\4\x08\x0E\3\2\0\0\0\xC0\x3F\0\0\0\0\0\0"));
    /* Other shapes of block, and any width for a miniblock that is not used. */
    assert_ok(decode(&pair, BYTES("\x10\2\x08\x0E\3\2\xFF\xC0\x3F"), 8));
    assert_decoded_equal_values();
}

static void int32_deltas_wrap_in_32_bits(void **state) {
    (void)state;
    set_fixed(4, (const int32_t[]){INT32_MAX, INT32_MIN, INT32_MAX}, 3);
    /* The differences are 1 and -1. */
    assert_encoded_as(&(pairing){PCOW_DELTA_BINARY_PACKED, PCOW_INT32, 4},
                      BYTES("\x80\1\4\3\xFE\xFF\xFF\xFF\x0F\1\2\0\0\0\2\0\0\0\0\0\0\0"));
}

static void byte_arrays_match_the_specification(void **state) {
    (void)state;
    set_words((const char *const[]){"Hello", "World", "Foobar", "ABCDEF"});
    assert_encoded_as(&(pairing){PCOW_DELTA_LENGTH_BYTE_ARRAY, PCOW_BYTE_ARRAY, 0},
                      BYTES("\x80\1\4\4\x0A\0\1\0\0\0\2\0\0\0HelloWorldFoobarABCDEF"));
    set_words((const char *const[]){"axis", "axle", "babble", "babyhood"});
    assert_encoded_as(&(pairing){PCOW_DELTA_BYTE_ARRAY, PCOW_BYTE_ARRAY, 0},
                      BYTES("\x80\1\4\4\0\3\3\0\0\0\x44\1\0\0\0\0\0\0\0\0\0\0"   /* 0, 2, 0, 3 */
                            "\x80\1\4\4\x08\3\3\0\0\0\x70\0\0\0\0\0\0\0\0\0\0\0" /* 4, 2, 6, 5 */
                            "axislebabbleyhood"));
}

static void a_first_prefix_comes_from_the_page_before(void **state) {
    (void)state;
    const pairing pair = {PCOW_DELTA_BYTE_ARRAY, PCOW_BYTE_ARRAY, 0};
    const pcow_bytes page = BYTES("\x80\1\4\1\4\x80\1\4\1\4le");
    assert_fails(decode(&pair, page, 1), PCOW_CORRUPT, "shares 2 bytes");
    pcow_values_append(&decoded, BYTES("axis"));
    assert_ok(pcow_decode_values(pair.encoding, pair.type, page, 1, &decoded, &error));
    assert_bytes(pcow_values_get(&decoded, 1), BYTES("axle"));
}

static void split_streams_match_the_specification(void **state) {
    (void)state;
    set_fixed(4, "\xAA\xBB\xCC\xDD\x00\x11\x22\x33\xA3\xB4\xC5\xD6", 3);
    assert_encoded_as(&(pairing){PCOW_BYTE_STREAM_SPLIT, PCOW_FLOAT, 4},
                      BYTES("\xAA\x00\xA3\xBB\x11\xB4\xCC\x22\xC5\xDD\x33\xD6"));
}

static void booleans_are_bits_and_runs_follow_their_length(void **state) {
    (void)state;
    set_fixed(1, "\1\0\1", 3);
    assert_encoded_as(&(pairing){PCOW_PLAIN, PCOW_BOOLEAN, 1}, BYTES("\5"));
    assert_encoded_as(&(pairing){PCOW_RLE, PCOW_BOOLEAN, 1}, BYTES("\2\0\0\0\3\5"));
}

static void plain_values_are_borrowed_without_their_padding(void **state) {
    (void)state;
    const pcow_bytes page = BYTES("\2\0\0\0hi\0\0\0\0\0\0\0\0");
    assert_ok(decode(&(pairing){PCOW_PLAIN, PCOW_BYTE_ARRAY, 0}, page, 1));
    assert_ptr_equal(pcow_values_bytes(&decoded).data, page.data);
    assert_int_equal(pcow_values_bytes(&decoded).size, 6);
}

static void values_round_trip_across_two_pages(void **state) {
    (void)state;
    for (size_t round = 0; round < 20 * PCOW_COUNT_OF(counts); round++) {
        for (const pairing *pair = pairings; pair < pairings + PCOW_COUNT_OF(pairings); pair++) {
            const size_t count = counts[round % PCOW_COUNT_OF(counts)];
            const size_t cut = next_random(&seed) % 2 ? next_random(&seed) % (count + 1) : 0;
            draw_values(pair, count);
            assert_ok(decode(pair, encode(pair, 0, cut), cut));
            pcow_values_own(&decoded);
            assert_ok(pcow_decode_values(pair->encoding, pair->type, encode(pair, cut, count - cut),
                                         count - cut, &decoded, &error));
            assert_decoded_equal_values();
        }
    }
}

static void levels_and_indices_round_trip_at_every_width(void **state) {
    (void)state;
    for (size_t round = 0; round < 33 * PCOW_COUNT_OF(counts); round++) {
        const unsigned bits = (unsigned)(round / PCOW_COUNT_OF(counts));
        const size_t count = counts[round % PCOW_COUNT_OF(counts)];
        uint64_t numbers[MOST];
        uint32_t indices[2][MOST];
        uint8_t levels[2][MOST];
        const uint8_t max = (uint8_t)((UINT64_C(1) << bits) - 1);
        draw(numbers, count, bits);
        for (size_t i = 0; i < count; i++) {
            indices[0][i] = (uint32_t)numbers[i];
            levels[0][i] = (uint8_t)numbers[i];
        }
        pcow_buffer_clear(&encoded);
        pcow_encode_indices(indices[0], count, &encoded);
        assert_in_range(encoded.data[0], 0, bits);
        assert_ok(
            pcow_decode_indices(tight(encoded.size), (size_t)1 << bits, indices[1], count, &error));
        assert_memory_equal(indices[0], indices[1], count * sizeof(uint32_t));
        pcow_buffer_clear(&encoded);
        pcow_encode_levels(max, levels[0], count, &encoded);
        assert_ok(pcow_decode_levels(PCOW_RLE, tight(encoded.size), max, levels[1], count, &error));
        assert_memory_equal(levels[0], levels[1], count);
    }
}

static void a_cut_page_fails_unless_only_padding_is_lost(void **state) {
    (void)state;
    for (const pairing *pair = pairings; pair < pairings + PCOW_COUNT_OF(pairings); pair++) {
        draw_values(pair, 140);
        for (size_t size = encode(pair, 0, values.count).size; size-- > 0;) {
            const pcow_status status = decode(pair, tight(size), values.count);
            if (status == PCOW_OK)
                assert_decoded_equal_values();
            else
                assert_int_equal(status, PCOW_CORRUPT);
        }
    }
}

static void a_damaged_page_fails_or_gives_its_count(void **state) {
    (void)state;
    for (size_t round = 0; round < 6000; round++) {
        const pairing *pair = &pairings[round % PCOW_COUNT_OF(pairings)];
        draw_values(pair, 140);
        const pcow_bytes page = encode(pair, 0, values.count);
        const size_t reach = next_random(&seed) % 2 ? page.size : PCOW_MIN(page.size, 16);
        encoded.data[next_random(&seed) % reach] = (uint8_t)next_random(&seed);
        const pcow_status status = decode(pair, page, values.count);
        if (status == PCOW_OK)
            assert_int_equal(decoded.count, values.count);
        else
            assert_int_equal(status, PCOW_CORRUPT);
    }
}

static void a_false_count_allocates_nothing(void **state) {
    (void)state;
    const pcow_bytes page = BYTES("\x80\1\4\xFF\xFF\xFF\xFF\7\0\0\0\0\0\0");
    for (const pairing *pair = pairings; pair < pairings + PCOW_COUNT_OF(pairings); pair++) {
        assert_fails(decode(pair, page, INT32_MAX), PCOW_CORRUPT, "2147483647 values");
        assert_int_equal(decoded.storage.capacity + decoded.starts.capacity, 0);
    }
}

static void numbers_out_of_range_are_named(void **state) {
    (void)state;
    uint32_t indices[9];
    uint8_t levels[9];
    assert_fails(pcow_decode_indices(BYTES("\2\4\3"), 3, indices, 2, &error), PCOW_CORRUPT,
                 "index 3 is outside a dictionary of 3");
    assert_fails(pcow_decode_indices(BYTES("\0\4"), 0, indices, 2, &error), PCOW_CORRUPT,
                 "index 0 is outside a dictionary of 0");
    assert_fails(pcow_decode_indices(BYTES("\x21\4"), 3, indices, 2, &error), PCOW_CORRUPT,
                 "33 bits");
    assert_fails(pcow_decode_indices(BYTES("\1\3\0"), 3, indices, 9, &error), PCOW_CORRUPT,
                 "ends before its 9 values");
    assert_fails(pcow_decode_levels(PCOW_RLE, BYTES("\4\3"), 2, levels, 2, &error), PCOW_CORRUPT,
                 "level 3");
    assert_fails(decode(&(pairing){PCOW_RLE, PCOW_BOOLEAN, 1}, BYTES("\2\0\0\0\4\2"), 2),
                 PCOW_CORRUPT, "not 0 or 1");
    /* DuckDB pads with old indices. */
    assert_ok(pcow_decode_indices(BYTES("\2\3\xF4\xFF"), 2, indices, 2, &error));
}

static void other_encodings_are_refused_by_name(void **state) {
    (void)state;
    assert_fails(decode(&(pairing){PCOW_ALP, PCOW_DOUBLE, 8}, BYTES("x"), 1), PCOW_UNSUPPORTED,
                 "ALP");
    assert_fails(decode(&(pairing){PCOW_DELTA_BINARY_PACKED, PCOW_INT96, 12}, BYTES("x"), 1),
                 PCOW_UNSUPPORTED, "INT96");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(packs_as_one_bit_at_a_time_would, free_all),
        cmocka_unit_test_teardown(levels_match_the_specification, free_all),
        cmocka_unit_test_teardown(equal_levels_are_one_run_and_padding_is_zeros, free_all),
        cmocka_unit_test_teardown(deltas_match_the_specification, free_all),
        cmocka_unit_test_teardown(int32_deltas_wrap_in_32_bits, free_all),
        cmocka_unit_test_teardown(byte_arrays_match_the_specification, free_all),
        cmocka_unit_test_teardown(a_first_prefix_comes_from_the_page_before, free_all),
        cmocka_unit_test_teardown(split_streams_match_the_specification, free_all),
        cmocka_unit_test_teardown(booleans_are_bits_and_runs_follow_their_length, free_all),
        cmocka_unit_test_teardown(plain_values_are_borrowed_without_their_padding, free_all),
        cmocka_unit_test_teardown(values_round_trip_across_two_pages, free_all),
        cmocka_unit_test_teardown(levels_and_indices_round_trip_at_every_width, free_all),
        cmocka_unit_test_teardown(a_cut_page_fails_unless_only_padding_is_lost, free_all),
        cmocka_unit_test_teardown(a_damaged_page_fails_or_gives_its_count, free_all),
        cmocka_unit_test_teardown(a_false_count_allocates_nothing, free_all),
        cmocka_unit_test_teardown(numbers_out_of_range_are_named, free_all),
        cmocka_unit_test_teardown(other_encodings_are_refused_by_name, free_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

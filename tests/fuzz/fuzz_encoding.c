/* Every decoder of values, levels and indices. What one accepts must survive being encoded again.
 *
 *     input:  encoding | physical type | width or highest level | u16 count | encoded bytes */
#include <stdlib.h>

#include "encoding/encoding.h"
#include "fuzz.h"

static void check_values(pcow_encoding encoding, pcow_physical type, size_t fixed_width,
                         size_t count, pcow_bytes encoded) {
    const size_t widths[] = {1, 4, 8, 12, 4, 8, 0, fixed_width};
    pcow_error error;
    pcow_values first = {.width = widths[type]}, second = first;
    pcow_buffer again = {0};
    if (pcow_decode_values(encoding, type, encoded, count, &first, &error) == PCOW_OK &&
        pcow_values_bytes(&first).size < 1 << 22) {
        REQUIRE(first.count == count);
        REQUIRE_OK(pcow_encode_values(encoding, type, &first, 0, count, &again, &error));
        REQUIRE_OK(
            pcow_decode_values(encoding, type, pcow_buffer_bytes(&again), count, &second, &error));
        for (size_t i = 0; i < count; i++)
            REQUIRE(pcow_bytes_equal(pcow_values_get(&first, i), pcow_values_get(&second, i)));
    }
    pcow_values_free(&first);
    pcow_values_free(&second);
    pcow_buffer_free(&again);
}

static void check_levels(pcow_encoding encoding, uint8_t max, size_t count, pcow_bytes encoded) {
    pcow_error error;
    uint8_t *first = malloc(count), *second = malloc(count);
    pcow_buffer again = {0};
    REQUIRE(first && second);
    if (pcow_decode_levels(encoding, encoded, max, first, count, &error) == PCOW_OK) {
        pcow_encode_levels(max, first, count, &again);
        REQUIRE_OK(
            pcow_decode_levels(PCOW_RLE, pcow_buffer_bytes(&again), max, second, count, &error));
        REQUIRE(memcmp(first, second, count) == 0);
    }
    free(first);
    free(second);
    pcow_buffer_free(&again);
}

static void check_indices(size_t entries, size_t count, pcow_bytes encoded) {
    pcow_error error;
    uint32_t *first = calloc(count, sizeof *first), *second = calloc(count, sizeof *second);
    pcow_buffer again = {0};
    REQUIRE(first && second);
    if (pcow_decode_indices(encoded, entries, first, count, &error) == PCOW_OK) {
        pcow_encode_indices(first, count, &again);
        REQUIRE_OK(pcow_decode_indices(pcow_buffer_bytes(&again), entries, second, count, &error));
        for (size_t i = 0; i < count; i++)
            REQUIRE(first[i] == second[i] && first[i] < entries);
    }
    free(first);
    free(second);
    pcow_buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(data, size));
    const pcow_encoding encoding = (pcow_encoding)pcow_cursor_u8(&in);
    const pcow_physical type = (pcow_physical)(pcow_cursor_u8(&in) % 8);
    const uint8_t width = pcow_cursor_u8(&in);
    size_t count = pcow_cursor_u8(&in);
    count |= (size_t)pcow_cursor_u8(&in) << 8;
    const pcow_bytes encoded = pcow_cursor_rest(&in);
    if (count == 0 || width == 0)
        return 0;
    check_values(encoding, type, width, count, encoded);
    check_levels(encoding, width, count, encoded);
    if (pcow_uses_dictionary(encoding))
        check_indices((size_t)1 << width % 32, count, encoded);
    return 0;
}

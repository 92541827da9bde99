/* The hybrid of repeated and bit-packed runs, which holds levels, dictionary indices and booleans.
 * Also the BIT_PACKED levels that it replaced.
 *
 * A run starts with a varint. An even one is twice a count, and the repeated number follows. An odd
 * one is twice a count of groups, plus one, and the packed groups follow.
 *
 * The inlined loops serve items of one byte and of four, and are compiled once for each. */
#include "base/cursor.h"
#include "encoding/bit_pack.h"
#include "encoding/encoding.h"
#include "encoding/methods.h"

/* The most groups whose header is one byte, which is where other writers end a run too. */
enum { LONGEST_PACKED_RUN = 63 * PCOW_GROUP };

PCOW_INLINE uint32_t item_at(const uint8_t *items, size_t item_size, size_t index) {
    return item_size == 1 ? items[index] : pcow_load_u32(items + index * item_size);
}

PCOW_INLINE void fill(void *items, size_t item_size, uint32_t number, size_t count) {
    if (item_size == 1)
        memset(items, (int)number, count);
    else
        for (size_t i = 0; i < count; i++)
            ((uint32_t *)items)[i] = number;
}

static uint8_t largest_byte(const uint8_t *items, size_t count) {
    uint8_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = PCOW_MAX(largest, items[i]);
    return largest;
}

/* Subtraction finds an index out of range faster than a maximum would: plain x86-64 has no vector
 * maximum for these. `limit` is at most 2^31, so the top bit tells. */
static bool all_below(const uint32_t *indices, size_t count, uint32_t limit) {
    uint32_t signs = 0;
    for (size_t i = 0; i < count; i++)
        signs |= indices[i] | (limit - 1 - indices[i]);
    return signs >> 31 == 0;
}

/* False if the runs end too soon. The last one may hold more than is asked, or lack its padding. */
PCOW_INLINE bool decode_runs(pcow_bytes encoded, unsigned width, uint8_t *items, size_t item_size,
                             size_t count) {
    pcow_cursor cursor = pcow_cursor_of(encoded);
    while (count > 0) {
        const uint64_t header = pcow_cursor_varint(&cursor);
        const size_t length =
            header & 1 ? pcow_size_multiply(header >> 1, PCOW_GROUP) : header >> 1;
        const size_t taken = PCOW_MIN(length, count);
        const pcow_bytes rest = {cursor.at, cursor.left};
        const pcow_bytes body =
            pcow_cursor_take(&cursor, pcow_packed_size(header & 1 ? taken : 1, width));
        if (cursor.failed)
            return false;
        if (header & 1 && item_size == 1) {
            pcow_unpack_u8(rest, width, items, taken);
        } else if (header & 1) {
            pcow_unpack_u32(rest, width, (void *)items, taken);
        } else {
            uint32_t number = 0;
            for (size_t i = 0; i < body.size; i++)
                number |= (uint32_t)body.data[i] << 8 * i;
            fill(items, item_size, number, taken);
        }
        items += taken * item_size;
        count -= taken;
    }
    return true;
}

static bool decode_byte_runs(pcow_bytes encoded, unsigned width, uint8_t *items, size_t count) {
    return decode_runs(encoded, width, items, 1, count);
}

/* How many items equal the first, found a word at a time. */
PCOW_INLINE size_t repeat_count(const uint8_t *items, size_t item_size, size_t count) {
    const uint32_t first = item_at(items, item_size, 0);
    const uint64_t pattern =
        first * (item_size == 1 ? UINT64_C(0x0101010101010101) : UINT64_C(0x0000000100000001));
    const size_t step = sizeof pattern / item_size;
    size_t same = 0;
    for (; same + step <= count; same += step) {
        const uint64_t difference = pcow_load_u64(items + same * item_size) ^ pattern;
        if (difference)
            return same + (size_t)__builtin_ctzll(difference) / 8 / item_size;
    }
    while (same < count && item_at(items, item_size, same) == first)
        same++;
    return same;
}

PCOW_INLINE void append_packed(const uint8_t *items, size_t item_size, size_t count, unsigned width,
                               pcow_buffer *out) {
    for (size_t done = 0; done < count; done += LONGEST_PACKED_RUN) {
        const size_t length = PCOW_MIN(count - done, LONGEST_PACKED_RUN);
        const size_t groups = pcow_group_count(length);
        uint8_t *run = pcow_buffer_extend(out, 1 + groups * width);
        if (!run)
            return;
        run[0] = (uint8_t)(groups << 1 | 1);
        if (item_size == 1)
            pcow_pack_u8(items + done, length, width, run + 1);
        else
            pcow_pack_u32((const void *)(items + done * item_size), length, width, run + 1);
    }
}

PCOW_INLINE void encode_runs(const uint8_t *items, size_t item_size, size_t count, unsigned width,
                             pcow_buffer *out) {
    /* A repeated run must save its own bytes, and the header of the packed run after it. */
    const size_t number_size = pcow_packed_size(1, width);
    const size_t shortest = width ? PCOW_MAX(PCOW_GROUP, (number_size + 2) * 8 / width) : 0;
    size_t written = 0;
    /* Only the last packed run may be padded, so a repeated one starts where a group would. */
    for (size_t at = 0; at < count;) {
        const size_t repeats = repeat_count(items + at * item_size, item_size, count - at);
        if (repeats < shortest && repeats < count - written) {
            at += PCOW_GROUP;
            continue;
        }
        append_packed(items + written * item_size, item_size, at - written, width, out);
        pcow_buffer_append_varint(out, repeats << 1);
        const uint32_t number = item_at(items, item_size, at);
        pcow_buffer_append(out, &number, PCOW_MIN(number_size, sizeof number));
        at += repeats;
        written = at;
    }
    if (written < count)
        append_packed(items + written * item_size, item_size, count - written, width, out);
}

static void encode_byte_runs(const uint8_t *items, size_t count, unsigned width, pcow_buffer *out) {
    encode_runs(items, 1, count, width, out);
}

pcow_status pcow_decode_indices(pcow_bytes encoded, size_t dictionary_size, uint32_t *indices,
                                size_t count, pcow_error *error) {
    if (count == 0)
        return PCOW_OK;
    pcow_cursor cursor = pcow_cursor_of(encoded);
    const unsigned width = pcow_cursor_u8(&cursor);
    if (width > 32)
        return PCOW_FAIL(error, PCOW_CORRUPT, "dictionary indices cannot be %u bits wide", width);
    if (!decode_runs(pcow_cursor_rest(&cursor), width, (uint8_t *)indices, sizeof *indices, count))
        return PCOW_TOO_SHORT(error, "dictionary-encoded", count);
    if (all_below(indices, count, (uint32_t)PCOW_MIN(dictionary_size, INT32_MAX)))
        return PCOW_OK;
    for (size_t i = 0; i < count; i++)
        if (indices[i] >= dictionary_size)
            return PCOW_FAIL(error, PCOW_CORRUPT, "index %u is outside a dictionary of %zu entries",
                             indices[i], dictionary_size);
    return PCOW_OK;
}

void pcow_encode_indices(const uint32_t *indices, size_t count, pcow_buffer *out) {
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= indices[i];
    const unsigned width = pcow_bit_width(bits);
    pcow_buffer_append_u8(out, (uint8_t)width);
    encode_runs((const uint8_t *)indices, sizeof *indices, count, width, out);
}

/* BIT_PACKED has no runs, and by the format puts the highest bit first. */
static bool decode_legacy(pcow_bytes encoded, unsigned width, bool is_low_first, uint8_t *levels,
                          size_t count) {
    if (pcow_packed_size(count, width) > encoded.size)
        return false;
    for (size_t i = 0, bit = 0; i < count; i++) {
        unsigned level = 0;
        for (unsigned done = 0; done < width; done++, bit++) {
            const unsigned byte = encoded.data[bit / 8];
            level = is_low_first ? level | (byte >> bit % 8 & 1) << done
                                 : level << 1 | (byte >> (7 - bit % 8) & 1);
        }
        levels[i] = (uint8_t)level;
    }
    return true;
}

static pcow_status check_levels(bool are_whole, pcow_encoding encoding, uint8_t max,
                                const uint8_t *levels, size_t count, pcow_error *error) {
    if (!are_whole)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the %s data ends before its %zu levels do",
                         pcow_encoding_name(encoding), count);
    const uint8_t largest = largest_byte(levels, count);
    if (largest > max)
        return PCOW_FAIL(error, PCOW_CORRUPT, "level %u is above the column's highest, %u", largest,
                         max);
    return PCOW_OK;
}

pcow_status pcow_decode_low_first_levels(pcow_bytes encoded, uint8_t max, uint8_t *levels,
                                         size_t count, pcow_error *error) {
    const bool are_whole = decode_legacy(encoded, pcow_bit_width(max), true, levels, count);
    return check_levels(are_whole, PCOW_BIT_PACKED, max, levels, count, error);
}

pcow_status pcow_decode_levels(pcow_encoding encoding, pcow_bytes encoded, uint8_t max,
                               uint8_t *levels, size_t count, pcow_error *error) {
    if (count == 0)
        return PCOW_OK;
    if (max == 0) {
        memset(levels, 0, count);
        return PCOW_OK;
    }
    if (encoding != PCOW_RLE && encoding != PCOW_BIT_PACKED)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "the %s encoding (number %d) is not supported for levels",
                         pcow_encoding_name(encoding), (int)encoding);
    const unsigned width = pcow_bit_width(max);
    const bool are_whole = encoding == PCOW_RLE
                               ? decode_byte_runs(encoded, width, levels, count)
                               : decode_legacy(encoded, width, false, levels, count);
    return check_levels(are_whole, encoding, max, levels, count, error);
}

void pcow_encode_levels(uint8_t max, const uint8_t *levels, size_t count, pcow_buffer *out) {
    if (max > 0)
        encode_byte_runs(levels, count, pcow_bit_width(max), out);
}

pcow_status pcow_rle_decode_booleans(pcow_bytes encoded, size_t count, pcow_values *out,
                                     pcow_error *error) {
    pcow_cursor cursor = pcow_cursor_of(encoded);
    const pcow_bytes runs = pcow_cursor_take(&cursor, pcow_cursor_u32(&cursor));
    if (cursor.failed)
        return PCOW_TOO_SHORT(error, "RLE", count);
    uint8_t *booleans = pcow_values_extend(out, count);
    PCOW_TRY_MEMORY(booleans, error);
    if (!decode_byte_runs(runs, 1, booleans, count))
        return PCOW_TOO_SHORT(error, "RLE", count);
    if (largest_byte(booleans, count) > 1)
        return PCOW_FAIL(error, PCOW_CORRUPT, "an RLE run repeats a boolean that is not 0 or 1");
    return PCOW_OK;
}

void pcow_rle_encode_booleans(const pcow_values *values, size_t first, size_t count,
                              pcow_buffer *out) {
    const size_t start = out->size;
    pcow_buffer_append_u32(out, 0);
    if (count > 0)
        encode_byte_runs(pcow_values_bytes(values).data + first, count, 1, out);
    if (!out->failed)
        pcow_store_u32(out->data + start, (uint32_t)(out->size - start - 4));
}

/* DELTA_BINARY_PACKED, and the two encodings of byte arrays that keep their lengths in it.
 *
 * After a header with the first number come blocks of differences. A block is its smallest
 * difference, a bit width for each miniblock, and the miniblocks: what each difference has over the
 * smallest, bit-packed. All arithmetic wraps in the width of the type. */
#include "base/cursor.h"
#include "encoding/bit_pack.h"
#include "encoding/methods.h"

/* The shape that is written. Any shape is read, BLOCK numbers at a time. */
enum { BLOCK = 128, MINIBLOCKS = 4, MINIBLOCK = BLOCK / MINIBLOCKS };

typedef struct delta_reader {
    pcow_cursor cursor;
    size_t miniblocks;
    size_t miniblock_length;
    uint64_t last;
} delta_reader;

/* Reads the header at the cursor, and checks that the bytes after it can hold `count` numbers. */
static pcow_status read_header(delta_reader *reader, size_t count, pcow_error *error) {
    const uint64_t block_length = pcow_cursor_varint(&reader->cursor);
    reader->miniblocks = pcow_cursor_varint(&reader->cursor);
    const uint64_t total = pcow_cursor_varint(&reader->cursor);
    reader->last = (uint64_t)pcow_cursor_zigzag(&reader->cursor);
    if (reader->cursor.failed)
        return PCOW_TOO_SHORT(error, "delta-encoded", count);
    if (block_length == 0 || block_length > INT32_MAX || reader->miniblocks == 0 ||
        reader->miniblocks > block_length || block_length % (reader->miniblocks * PCOW_GROUP) != 0)
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "a delta block of %zu values cannot have %zu miniblocks",
                         (size_t)block_length, reader->miniblocks);
    if (total != count)
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "the delta header counts %zu values, but the page has %zu", (size_t)total,
                         count);
    reader->miniblock_length = block_length / reader->miniblocks;
    const size_t blocks = pcow_size_add(count - 1, block_length - 1) / block_length;
    if (pcow_size_multiply(blocks, 1 + reader->miniblocks) > reader->cursor.left)
        return PCOW_TOO_SHORT(error, "delta-encoded", count);
    return PCOW_OK;
}

static void read_miniblock(delta_reader *reader, unsigned bits, uint64_t smallest, uint8_t *out,
                           size_t width, size_t count) {
    uint64_t last = reader->last;
    for (size_t done = 0; done < count; done += BLOCK) {
        const size_t length = PCOW_MIN(count - done, BLOCK);
        uint64_t extras[BLOCK];
        pcow_unpack_u64(pcow_bytes_of(reader->cursor.at, reader->cursor.left), bits, extras,
                        length);
        pcow_cursor_take(&reader->cursor, pcow_packed_size(length, bits));
        for (size_t i = 0; i < length; i++, out += width) {
            last += smallest + extras[i];
            if (width == 4)
                pcow_store_u32(out, (uint32_t)last);
            else
                pcow_store_u64(out, last);
        }
    }
    reader->last = last;
    const size_t padding =
        pcow_packed_size(reader->miniblock_length, bits) - pcow_packed_size(count, bits);
    pcow_cursor_take(&reader->cursor, PCOW_MIN(padding, reader->cursor.left));
}

static pcow_status read_blocks(delta_reader *reader, uint8_t *out, size_t width, size_t count,
                               pcow_error *error) {
    memcpy(out, &reader->last, width);
    for (size_t done = 1; done < count && !reader->cursor.failed;) {
        const uint64_t smallest = (uint64_t)pcow_cursor_zigzag(&reader->cursor);
        const pcow_bytes bits = pcow_cursor_take(&reader->cursor, reader->miniblocks);
        for (size_t i = 0; i < bits.size && done < count && !reader->cursor.failed; i++) {
            /* Not the type's width: DuckDB has written INT32 differences of 33 bits. */
            if (bits.data[i] > 64)
                return PCOW_FAIL(error, PCOW_CORRUPT, "a delta miniblock cannot be %u bits wide",
                                 bits.data[i]);
            const size_t length = PCOW_MIN(count - done, reader->miniblock_length);
            read_miniblock(reader, bits.data[i], smallest, out + done * width, width, length);
            done += length;
        }
    }
    return reader->cursor.failed ? PCOW_TOO_SHORT(error, "delta-encoded", count) : PCOW_OK;
}

/* Appends the numbers at the cursor to `out`, and moves the cursor past them. */
static pcow_status read_numbers(pcow_cursor *cursor, size_t count, pcow_values *out,
                                pcow_error *error) {
    delta_reader reader = {.cursor = *cursor};
    PCOW_TRY(read_header(&reader, count, error));
    uint8_t *numbers = pcow_values_extend(out, count);
    PCOW_TRY_MEMORY(numbers, error);
    PCOW_TRY(read_blocks(&reader, numbers, out->width, count, error));
    *cursor = reader.cursor;
    return PCOW_OK;
}

static int64_t number_at(const uint8_t *at, size_t width) {
    return width == 4 ? (int32_t)pcow_load_u32(at) : (int64_t)pcow_load_u64(at);
}

/* Writes the `count` differences that follow the number at `numbers`. */
static void write_block(const uint8_t *numbers, size_t width, size_t count, pcow_buffer *out) {
    uint64_t extras[BLOCK] = {0};
    int64_t smallest = INT64_MAX;
    for (size_t i = 0; i < count; i++, numbers += width) {
        const int64_t difference =
            width == 4 ? (int32_t)(pcow_load_u32(numbers + 4) - pcow_load_u32(numbers))
                       : (int64_t)(pcow_load_u64(numbers + 8) - pcow_load_u64(numbers));
        extras[i] = (uint64_t)difference;
        smallest = PCOW_MIN(smallest, difference);
    }
    for (size_t i = 0; i < count; i++)
        extras[i] -= (uint64_t)smallest;

    uint8_t bits[MINIBLOCKS];
    for (size_t miniblock = 0; miniblock < MINIBLOCKS; miniblock++) {
        uint64_t all = 0;
        for (size_t i = 0; i < MINIBLOCK; i++)
            all |= extras[miniblock * MINIBLOCK + i];
        bits[miniblock] = (uint8_t)pcow_bit_width(all);
    }
    pcow_buffer_append_zigzag(out, smallest);
    pcow_buffer_append(out, bits, sizeof bits);
    for (size_t miniblock = 0; miniblock < MINIBLOCKS; miniblock++) {
        uint8_t *packed = pcow_buffer_extend(out, pcow_packed_size(MINIBLOCK, bits[miniblock]));
        if (packed)
            pcow_pack_u64(extras + miniblock * MINIBLOCK, MINIBLOCK, bits[miniblock], packed);
    }
}

pcow_status pcow_delta_decode_integers(pcow_bytes encoded, size_t count, pcow_values *out,
                                       pcow_error *error) {
    pcow_cursor cursor = pcow_cursor_of(encoded);
    return read_numbers(&cursor, count, out, error);
}

void pcow_delta_encode_integers(const pcow_values *values, size_t first, size_t count,
                                pcow_buffer *out) {
    const size_t width = values->width;
    const uint8_t *numbers = pcow_values_bytes(values).data;
    pcow_buffer_append_varint(out, BLOCK);
    pcow_buffer_append_varint(out, MINIBLOCKS);
    pcow_buffer_append_varint(out, count);
    pcow_buffer_append_zigzag(out, count ? number_at(numbers + first * width, width) : 0);
    for (size_t done = 1; done < count; done += BLOCK)
        write_block(numbers + (first + done - 1) * width, width, PCOW_MIN(count - done, BLOCK),
                    out);
}

/* Byte arrays. Each is a prefix of the one before it, then a suffix of its own.
 * DELTA_LENGTH_BYTE_ARRAY is the case with no prefixes. */

typedef struct array_parts {
    const uint32_t *prefixes; /* may be NULL */
    const uint32_t *suffixes;
    size_t count;
    pcow_bytes bytes; /* of all the suffixes */
} array_parts;

/* Checks every length, and finds the room that the arrays take in `out`. */
static pcow_status measure_arrays(const array_parts *parts, const pcow_values *out, size_t *size,
                                  pcow_error *error) {
    size_t before = out->count ? pcow_values_get(out, out->count - 1).size : 0;
    size_t suffix_bytes = 0;
    *size = out->width ? 0 : 4 * parts->count;
    for (size_t i = 0; i < parts->count; i++) {
        const size_t prefix = parts->prefixes ? parts->prefixes[i] : 0;
        if (prefix > before)
            return PCOW_FAIL(error, PCOW_CORRUPT,
                             "a value shares %zu bytes with the one before it, which has %zu",
                             prefix, before);
        before = prefix + parts->suffixes[i];
        if (before > INT32_MAX || (out->width && before != out->width))
            return PCOW_FAIL(error, PCOW_CORRUPT, "a value of this column cannot have %zu bytes",
                             before);
        suffix_bytes += parts->suffixes[i];
        *size += before;
    }
    if (suffix_bytes > parts->bytes.size)
        return PCOW_TOO_SHORT(error, "delta-encoded", parts->count);
    return PCOW_OK;
}

static pcow_status build_arrays(const array_parts *parts, pcow_values *out, pcow_error *error) {
    size_t size = 0;
    PCOW_TRY(measure_arrays(parts, out, &size, error));
    const size_t first = out->count;
    uint8_t *at = pcow_values_make_room(out, parts->count, size);
    PCOW_TRY_MEMORY(at, error);
    const uint8_t *before = first ? pcow_values_get(out, first - 1).data : at;
    const uint8_t *suffix = parts->bytes.data;
    for (size_t i = 0; i < parts->count; i++) {
        const uint32_t prefix = parts->prefixes ? parts->prefixes[i] : 0;
        const uint32_t length = prefix + parts->suffixes[i];
        if (!out->width) {
            PCOW_ITEMS(size_t, out->starts)[first + i] = (size_t)(at - out->storage.data);
            pcow_store_u32(at, length);
            at += 4;
        }
        if (prefix > 0)
            memcpy(at, before, prefix);
        memcpy(at + prefix, suffix, parts->suffixes[i]);
        suffix += parts->suffixes[i];
        before = at;
        at += length;
    }
    return PCOW_OK;
}

static pcow_status decode_arrays(pcow_bytes encoded, bool has_prefixes, size_t count,
                                 pcow_values *out, pcow_error *error) {
    pcow_cursor cursor = pcow_cursor_of(encoded);
    PCOW_AUTO(pcow_values) lengths = {.width = sizeof(uint32_t)};
    PCOW_TRY(read_numbers(&cursor, count, &lengths, error));
    if (has_prefixes)
        PCOW_TRY(read_numbers(&cursor, count, &lengths, error));
    const uint32_t *numbers = PCOW_ITEMS(const uint32_t, lengths.storage);
    const array_parts parts = {has_prefixes ? numbers : NULL, numbers + lengths.count - count,
                               count, pcow_cursor_rest(&cursor)};
    return build_arrays(&parts, out, error);
}

static size_t common_prefix(pcow_bytes a, pcow_bytes b) {
    const size_t limit = PCOW_MIN(a.size, b.size);
    size_t same = 0;
    while (same + 8 <= limit && pcow_load_u64(a.data + same) == pcow_load_u64(b.data + same))
        same += 8;
    while (same < limit && a.data[same] == b.data[same])
        same++;
    return same;
}

static void encode_arrays(const pcow_values *values, bool has_prefixes, size_t first, size_t count,
                          pcow_buffer *out) {
    pcow_values lengths = {.width = sizeof(uint32_t)};
    uint32_t *prefixes = (void *)pcow_values_extend(&lengths, 2 * count);
    if (!prefixes) {
        out->failed = true;
        return;
    }
    uint32_t *suffixes = prefixes + count;
    pcow_bytes before = {0};
    for (size_t i = 0; i < count; i++) {
        const pcow_bytes value = pcow_values_get(values, first + i);
        prefixes[i] = has_prefixes ? (uint32_t)common_prefix(before, value) : 0;
        suffixes[i] = (uint32_t)value.size - prefixes[i];
        before = value;
    }
    if (has_prefixes)
        pcow_delta_encode_integers(&lengths, 0, count, out);
    pcow_delta_encode_integers(&lengths, count, count, out);
    for (size_t i = 0; i < count; i++)
        pcow_buffer_append(out, pcow_values_get(values, first + i).data + prefixes[i], suffixes[i]);
    pcow_values_free(&lengths);
}

pcow_status pcow_delta_decode_lengths(pcow_bytes encoded, size_t count, pcow_values *out,
                                      pcow_error *error) {
    return decode_arrays(encoded, false, count, out, error);
}

void pcow_delta_encode_lengths(const pcow_values *values, size_t first, size_t count,
                               pcow_buffer *out) {
    encode_arrays(values, false, first, count, out);
}

pcow_status pcow_delta_decode_prefixes(pcow_bytes encoded, size_t count, pcow_values *out,
                                       pcow_error *error) {
    return decode_arrays(encoded, true, count, out, error);
}

void pcow_delta_encode_prefixes(const pcow_values *values, size_t first, size_t count,
                                pcow_buffer *out) {
    encode_arrays(values, true, first, count, out);
}

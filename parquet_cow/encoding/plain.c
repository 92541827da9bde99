/* PLAIN: values end to end, a byte array after its length, a boolean in one bit.
 * Bytes after the last value are ignored, because fastparquet pads its pages. */
#include "encoding/bit_pack.h"
#include "encoding/methods.h"

/* Notes where each array will start once `encoded` follows the bytes of `out`, in the spare room
 * of its starts. Returns the size of them all, or SIZE_MAX if they do not fit. */
static size_t find_starts(pcow_bytes encoded, size_t count, pcow_values *out) {
    size_t *starts = PCOW_ITEMS(size_t, out->starts) + out->count;
    const size_t base = pcow_values_bytes(out).size;
    size_t at = 0, i = 0;
    /* While the lengths are equal, as those of IDs are, no load waits for the one before. */
    const size_t step = 4 + (size_t)(count ? pcow_load_u32(encoded.data) : 0);
    for (; i < count && at + 4 <= encoded.size && pcow_load_u32(encoded.data + at) == step - 4;
         i++, at += step)
        starts[i] = base + at;
    for (; i < count; i++) {
        if (at + 4 > encoded.size)
            return SIZE_MAX;
        starts[i] = base + at;
        at += 4 + (size_t)pcow_load_u32(encoded.data + at);
    }
    return at;
}

pcow_status pcow_plain_decode(pcow_bytes encoded, size_t count, pcow_values *out,
                              pcow_error *error) {
    size_t size = pcow_size_multiply(count, out->width ? out->width : 4);
    if (!out->width && size <= encoded.size) {
        PCOW_TRY_MEMORY(pcow_buffer_reserve(&out->starts, count * sizeof(size_t)), error);
        size = find_starts(encoded, count, out);
    }
    if (size > encoded.size)
        return PCOW_TOO_SHORT(error, "PLAIN", count);

    if (out->count == 0) {
        out->borrowed = pcow_bytes_of(encoded.data, size);
        out->count = count;
        out->starts.size = out->width ? 0 : count * sizeof(size_t);
        return PCOW_OK;
    }
    uint8_t *room = pcow_values_make_room(out, count, size);
    PCOW_TRY_MEMORY(room, error);
    memcpy(room, encoded.data, size);
    return PCOW_OK;
}

void pcow_plain_encode(const pcow_values *values, size_t first, size_t count, pcow_buffer *out) {
    if (count == 0)
        return;
    const size_t start = pcow_values_offset(values, first);
    pcow_buffer_append(out, pcow_values_bytes(values).data + start,
                       pcow_values_offset(values, first + count) - start);
}

pcow_status pcow_plain_decode_booleans(pcow_bytes encoded, size_t count, pcow_values *out,
                                       pcow_error *error) {
    if (pcow_group_count(count) > encoded.size)
        return PCOW_TOO_SHORT(error, "PLAIN", count);
    uint8_t *booleans = pcow_values_extend(out, count);
    PCOW_TRY_MEMORY(booleans, error);
    pcow_unpack_u8(encoded, 1, booleans, count);
    return PCOW_OK;
}

void pcow_plain_encode_booleans(const pcow_values *values, size_t first, size_t count,
                                pcow_buffer *out) {
    uint8_t *packed = pcow_buffer_extend(out, pcow_group_count(count));
    if (packed && count > 0)
        pcow_pack_u8(pcow_values_bytes(values).data + first, count, 1, packed);
}

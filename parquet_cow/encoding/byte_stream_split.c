/* BYTE_STREAM_SPLIT: the first byte of every value, then the second of every value, and so on. */
#include "encoding/methods.h"

/* With a constant width, the compiler turns these two into vector shuffles. */

PCOW_INLINE void join(const uint8_t *restrict streams, size_t width, size_t count,
                      uint8_t *restrict values) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            values[i * width + byte] = streams[byte * count + i];
}

PCOW_INLINE void split(const uint8_t *restrict values, size_t width, size_t count,
                       uint8_t *restrict streams) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            streams[byte * count + i] = values[i * width + byte];
}

pcow_status pcow_split_decode(pcow_bytes encoded, size_t count, pcow_values *out,
                              pcow_error *error) {
    /* Readers find the streams by the size, or by the count. So the two must agree. */
    if (encoded.size != pcow_size_multiply(count, out->width))
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "%zu bytes of BYTE_STREAM_SPLIT data are not %zu values of %zu bytes",
                         encoded.size, count, out->width);
    uint8_t *values = pcow_values_extend(out, count);
    PCOW_TRY_MEMORY(values, error);
    if (out->width == 4)
        join(encoded.data, 4, count, values);
    else if (out->width == 8)
        join(encoded.data, 8, count, values);
    else
        join(encoded.data, out->width, count, values);
    return PCOW_OK;
}

void pcow_split_encode(const pcow_values *values, size_t first, size_t count, pcow_buffer *out) {
    uint8_t *streams = pcow_buffer_extend(out, count * values->width);
    if (!streams || count == 0)
        return;
    const uint8_t *from = pcow_values_bytes(values).data + first * values->width;
    if (values->width == 4)
        split(from, 4, count, streams);
    else if (values->width == 8)
        split(from, 8, count, streams);
    else
        split(from, values->width, count, streams);
}

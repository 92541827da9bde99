/* The reader of zstd's matches, on any bytes. An edit of a frame that the library accepts must read
 * back as the edited text.
 *
 *     input:  changes, as for fuzz_change | frame */
#include <stdlib.h>
#include <zstd.h>

#include "codec/zstd_edit.h"
#include "codec/zstd_read.h"
#include "fuzz.h"

enum { LARGEST_TEXT = 300000 };

static void read_matches(pcow_bytes frame) {
    PCOW_AUTO(pcow_buffer) matches = {0};
    pcow_zstd_reader reader;
    bool goes_on = pcow_zstd_open(&reader, frame, LARGEST_TEXT);
    for (pcow_zstd_block block; goes_on; pcow_buffer_clear(&matches))
        goes_on = pcow_zstd_read(&reader, &block, &matches) && !block.is_last;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static uint8_t old_text[LARGEST_TEXT];
    static pcow_codec_contexts contexts;
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(data, size));
    const pcow_bytes changes = pcow_cursor_take(&in, FUZZ_CHANGES_SIZE);
    const pcow_bytes frame = pcow_cursor_rest(&in);
    read_matches(frame);
    const size_t old_size = ZSTD_decompress(old_text, sizeof old_text, frame.data, frame.size);
    if (ZSTD_isError(old_size))
        return 0;
    PCOW_AUTO(pcow_buffer) text = {0};
    PCOW_AUTO(pcow_buffer) kept = {0};
    PCOW_AUTO(pcow_buffer) edited = {0};
    PCOW_AUTO(pcow_buffer) back = {0};
    fuzz_change(changes, pcow_bytes_of(old_text, old_size), &text, &kept);
    const pcow_edited old = {.stream = frame,
                             .size = old_size,
                             .kept = PCOW_ITEMS(const pcow_kept, kept),
                             .kept_count = PCOW_ITEM_COUNT(pcow_kept, kept)};
    if (!pcow_zstd_edit(&contexts, &old, pcow_buffer_bytes(&text), &edited))
        return 0;
    pcow_error error;
    REQUIRE_OK(pcow_decompress(&contexts, PCOW_ZSTD, pcow_buffer_bytes(&edited), text.size, &back,
                               NULL, &error));
    REQUIRE(pcow_bytes_equal(pcow_buffer_bytes(&back), pcow_buffer_bytes(&text)));
    return 0;
}

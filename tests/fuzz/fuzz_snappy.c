/* Our decoder, on any bytes, which must agree with the library's. An edit of a stream that they
 * accept must read back as the edited text.
 *
 *     input:  changes, as for fuzz_change | stream */
#include <snappy-c.h>
#include <stdlib.h>

#include "codec/snappy_decode.h"
#include "codec/snappy_edit.h"
#include "fuzz.h"

enum { LARGEST_TEXT = 300000 };

static bool library_reads(pcow_bytes stream, uint8_t *text, size_t size) {
    size_t made = size;
    const snappy_status status =
        snappy_uncompress((const char *)stream.data, stream.size, (char *)text, &made);
    return status == SNAPPY_OK && made == size;
}

static void check_edit(pcow_bytes changes, pcow_bytes stream, const pcow_buffer *matches,
                       pcow_bytes old_text) {
    PCOW_AUTO(pcow_buffer) text = {0};
    PCOW_AUTO(pcow_buffer) kept = {0};
    PCOW_AUTO(pcow_buffer) scratch = {0};
    PCOW_AUTO(pcow_buffer) edited = {0};
    fuzz_change(changes, old_text, &text, &kept);
    const pcow_edited old = {.stream = stream,
                             .size = old_text.size,
                             .kept = PCOW_ITEMS(const pcow_kept, kept),
                             .kept_count = PCOW_ITEM_COUNT(pcow_kept, kept)};
    pcow_snappy_edit(&old, matches, pcow_buffer_bytes(&text), &scratch, &edited);
    pcow_buffer_clear(&scratch);
    uint8_t *back = pcow_buffer_extend(&scratch, text.size);
    REQUIRE(library_reads(pcow_buffer_bytes(&edited), back, text.size));
    REQUIRE(pcow_bytes_equal(pcow_buffer_bytes(&scratch), pcow_buffer_bytes(&text)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static uint8_t expected[LARGEST_TEXT];
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(data, size));
    const pcow_bytes changes = pcow_cursor_take(&in, FUZZ_CHANGES_SIZE);
    const pcow_bytes stream = {in.at, in.left};
    const size_t stated = pcow_cursor_varint(&in) % LARGEST_TEXT;
    PCOW_AUTO(pcow_buffer) matches = {0};
    uint8_t *found = malloc(stated + !stated);
    const bool is_sound = pcow_snappy_decode(stream, found, stated, &matches);
    REQUIRE(is_sound == pcow_snappy_decode(stream, found, stated, NULL));
    /* The library takes a literal of 2^32 bytes for an empty one, so it may accept more. */
    if (is_sound) {
        REQUIRE(library_reads(stream, expected, stated) && memcmp(found, expected, stated) == 0);
        check_edit(changes, stream, &matches, pcow_bytes_of(found, stated));
    }
    free(found);
    return 0;
}

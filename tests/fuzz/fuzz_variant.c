/* Any bytes as a file whose shredded VARIANTs are put together; and as one cell, whose first byte
 * is the size of its metadata. That is checked, taken apart and closed again. */
#include "arrow/text.h"
#include "format/variant.h"
#include "fuzz.h"
#include "surgery/leaf_reader.h"
#include "surgery/unshred.h"

static void check_cell(pcow_cursor in) {
    const pcow_bytes metadata = pcow_cursor_take(&in, pcow_cursor_u8(&in));
    const pcow_bytes value = pcow_cursor_rest(&in);
    (void)pcow_variant_fault(metadata, value, pcow_is_utf8);
    PCOW_AUTO(pcow_buffer) out = {0}, members = {0};
    if (pcow_variant_put_fields(&out, metadata, value, &members) &&
        pcow_variant_close(&out, 0, true, PCOW_ITEMS(pcow_variant_member, members),
                           PCOW_ITEM_COUNT(pcow_variant_member, members)))
        (void)pcow_variant_fault(metadata, pcow_buffer_bytes(&out), pcow_is_utf8);
}

static pcow_status gather(void *records, const pcow_records *some, pcow_error *error) {
    pcow_records_append(records, some, pcow_records_all(some), NULL);
    return pcow_records_status(records, error);
}

static void check_column(const pcow_file *file, const pcow_node *group) {
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_values) whole = {0};
    pcow_records *leaves = PCOW_NEW(&arena, pcow_records, group->leaf_count);
    pcow_error error;
    pcow_status status = PCOW_OK;
    for (size_t i = 0; status == PCOW_OK && i < group->leaf_count; i++) {
        const size_t leaf = group->first_leaf + i;
        pcow_records_reset(&leaves[i], &file->footer.schema.leaves[leaf], false);
        status =
            pcow_leaf_scan(file, leaf, NULL, (size_t)file->footer.rows, gather, &leaves[i], &error);
    }
    pcow_values_reset(&whole, 0);
    if (status == PCOW_OK)
        (void)pcow_unshred(group, leaves, &whole, &error);
    for (size_t i = 0; i < group->leaf_count; i++)
        pcow_records_free(&leaves[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_cell(pcow_cursor_of(pcow_bytes_of(data, size)));
    pcow_file *file = fuzz_open(pcow_bytes_of(data, size));
    for (size_t i = 0; file && i < file->footer.schema.root->child_count; i++)
        check_column(file, &file->footer.schema.root->children[i]);
    pcow_file_close(file);
    return 0;
}

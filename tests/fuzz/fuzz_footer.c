/* Any bytes as a footer: parsed, described, and turned into an Arrow schema; and what its
 * key-value entries ask of an edit is read. */
#include <stdlib.h>

#include "arrow/conventions.h"
#include "fuzz.h"
#include "surgery/file.h"
#include "surgery/rewrite/stamp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pcow_error error;
    pcow_file *file = calloc(1, sizeof *file + 1);
    REQUIRE(file);
    if (pcow_footer_parse(pcow_bytes_of(data, size), 1 << 20, &file->footer, &error) == PCOW_OK) {
        pcow_file_info *info = NULL;
        struct ArrowSchema schema;
        const pcow_node *node;
        if (pcow_file_describe(file, PCOW_DESCRIBE_FOOTER, &info, &error) == PCOW_OK)
            pcow_file_info_free(info);
        if (pcow_file_schema(file, &schema, &error) == PCOW_OK)
            schema.release(&schema);
        (void)pcow_schema_find(&file->footer.schema, "c0.f1", &node, &error);
        const pcow_conventions *conventions;
        (void)pcow_conventions_read(&file->footer, &file->footer.arena, &conventions, &error);
        (void)pcow_stamp_read(&file->footer, &file->footer.arena, &(pcow_stamp){0}, &error);
    }
    pcow_footer_free(&file->footer);
    free(file);
    return 0;
}

#include "surgery/columns/view.h"

#include <stdlib.h>

#include "arrow/conventions.h"

static pcow_status parse(const pcow_thrift *metadata, uint64_t offset, pcow_footer *footer,
                         pcow_error *error) {
    pcow_buffer bytes = {0};
    pcow_thrift_write(metadata, &bytes);
    pcow_status status = pcow_buffer_status(&bytes, error);
    if (status == PCOW_OK)
        status = pcow_footer_parse(pcow_buffer_bytes(&bytes), offset, footer, error);
    pcow_buffer_free(&bytes);
    return status == PCOW_OK ? pcow_conventions_lift_doubts(footer, error) : status;
}

pcow_status pcow_view_open_file(pcow_view *view, const pcow_file *origin,
                                const pcow_thrift *metadata, pcow_file **file, pcow_error *error) {
    const size_t name_size = strlen(origin->name) + 1;
    pcow_file *made = calloc(1, sizeof *made + name_size);
    PCOW_TRY_MEMORY(made, error);
    memcpy(made->name, origin->name, name_size);
    made->source = pcow_extended_source(&view->extension);
    const uint64_t end = view->extension.bytes.size ? made->source.size : origin->footer.offset;
    const pcow_status status = parse(metadata, end, &made->footer, error);
    made->footer.limits = origin->footer.limits;
    if (status == PCOW_OK)
        *file = made;
    else
        pcow_file_close(made);
    return status;
}

void pcow_view_free(pcow_view *view) {
    pcow_file_close(view->file);
    pcow_buffer_free(&view->extension.bytes);
}

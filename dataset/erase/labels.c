#include "dataset/erase/labels.h"

#include "dataset/erase/encoded.h"
#include "io/labels.h"

pcow_status pcow_search_labels(const pcow_inquiry *inquiry, const char *path,
                               const pcow_source *source, pcow_findings *findings,
                               pcow_error *error) {
    pcow_buffer text = {0}, subjects = {0};
    pcow_error failure;
    const pcow_status status = pcow_read_labels(source, &text, &failure);
    (void)pcow_search_encoded(inquiry, pcow_buffer_bytes(&text), &subjects);
    subjects.failed |= text.failed;
    pcow_buffer_free(&text);
    pcow_findings_add(findings, PCOW_TRACE_LABEL, (pcow_site){.path = path}, NULL, &subjects);
    return pcow_findings_add_failure(findings, path, status, &failure, error);
}

#include "dataset/erase/findings.h"

#include <stdlib.h>

#include "dataset/erase/mask.h"

const char *pcow_trace_place_name(pcow_trace_place place) {
    static const char *const NAMES[] = {[PCOW_TRACE_ROWS] = "rows",
                                        [PCOW_TRACE_DICTIONARY] = "dictionary",
                                        [PCOW_TRACE_BOUNDS] = "bounds",
                                        [PCOW_TRACE_BLOOM_FILTER] = "bloom_filter",
                                        [PCOW_TRACE_KEY_VALUE] = "key_value",
                                        [PCOW_TRACE_GAP] = "gap",
                                        [PCOW_TRACE_SCHEMA] = "schema",
                                        [PCOW_TRACE_PATH] = "path",
                                        [PCOW_TRACE_OTHER_FILE] = "other_file",
                                        [PCOW_TRACE_LINK] = "link",
                                        [PCOW_TRACE_UNCHECKED] = "unchecked",
                                        [PCOW_TRACE_OLD_VERSION] = "old_version",
                                        [PCOW_TRACE_NEAR_MATCH] = "near_match",
                                        [PCOW_TRACE_OTHER_COLUMN] = "other_column",
                                        [PCOW_TRACE_UPLOAD] = "upload",
                                        [PCOW_TRACE_LABEL] = "label",
                                        [PCOW_TRACE_MANIFEST] = "manifest",
                                        [PCOW_TRACE_SNAPSHOT] = "snapshot",
                                        [PCOW_TRACE_METADATA] = "metadata",
                                        [PCOW_TRACE_LOG] = "log",
                                        [PCOW_TRACE_CHECKPOINT] = "checkpoint",
                                        [PCOW_TRACE_EARLIER_ROWS] = "earlier_rows",
                                        [PCOW_TRACE_INDEX] = "index"};
    return (size_t)place < PCOW_COUNT_OF(NAMES) ? NAMES[place] : "unknown";
}

static int compare_subjects(const void *a, const void *b) {
    const uint32_t left = pcow_load_u32(a), right = pcow_load_u32(b);
    return (left > right) - (left < right);
}

void pcow_sort_subjects(pcow_buffer *subjects) {
    uint32_t *items = PCOW_ITEMS(uint32_t, *subjects);
    const size_t count = PCOW_ITEM_COUNT(uint32_t, *subjects);
    if (count == 0)
        return;
    qsort(items, count, sizeof *items, compare_subjects);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (items[i] != items[kept - 1])
            items[kept++] = items[i];
    subjects->size = kept * sizeof *items;
}

static void free_finding(pcow_finding *finding) {
    free(finding->detail);
    free((char *)finding->site.column);
    pcow_buffer_free(&finding->subjects);
}

static void append(pcow_findings *findings, pcow_finding *finding) {
    pcow_finding *last = (void *)pcow_buffer_extend(&findings->list, sizeof *finding);
    if (last)
        *last = *finding;
    else
        free_finding(finding);
}

void pcow_findings_add(pcow_findings *findings, pcow_trace_place place, pcow_site site,
                       const char *detail, pcow_buffer *subjects) {
    findings->list.failed |= subjects->failed;
    if (subjects->size == 0 && place != PCOW_TRACE_UNCHECKED && place != PCOW_TRACE_LINK) {
        pcow_buffer_free(subjects);
        return;
    }
    pcow_sort_subjects(subjects);
    pcow_finding finding = {place, site, detail ? strdup(detail) : NULL, *subjects};
    if (site.column)
        findings->list.failed |= !(finding.site.column = strdup(site.column));
    *subjects = (pcow_buffer){0};
    findings->list.failed |= detail && !finding.detail;
    append(findings, &finding);
}

void pcow_findings_note(pcow_findings *findings, pcow_trace_place place, const char *path,
                        const char *detail) {
    pcow_finding finding = {place, {.path = path}, detail ? strdup(detail) : NULL, {0}};
    findings->list.failed |= !path || (detail && !finding.detail);
    append(findings, &finding);
}

uint32_t pcow_findings_places(const pcow_findings *findings) {
    uint32_t places = 0;
    for (size_t i = 0; i < pcow_finding_count(findings); i++)
        places |= PCOW_PLACE(pcow_finding_at(findings, i)->place);
    return places;
}

void pcow_findings_describe(pcow_findings *findings, const char *detail) {
    for (size_t i = 0; i < pcow_finding_count(findings); i++) {
        pcow_finding *finding = pcow_finding_at(findings, i);
        if (finding->place == PCOW_TRACE_UNCHECKED && finding->detail)
            continue;
        free(finding->detail);
        findings->list.failed |= !(finding->detail = strdup(detail));
    }
}

void pcow_findings_drop_last(pcow_findings *findings) {
    free_finding(pcow_finding_at(findings, pcow_finding_count(findings) - 1));
    findings->list.size -= sizeof(pcow_finding);
}

void pcow_findings_take(pcow_findings *findings, pcow_findings *more) {
    findings->list.failed |= more->list.failed;
    for (size_t i = 0; i < pcow_finding_count(more); i++)
        append(findings, pcow_finding_at(more, i));
    pcow_buffer_free(&more->list);
}

void pcow_findings_free(pcow_findings *findings) {
    for (size_t i = 0; i < pcow_finding_count(findings); i++)
        free_finding(pcow_finding_at(findings, i));
    pcow_buffer_free(&findings->list);
}

pcow_status pcow_findings_add_failure(pcow_findings *findings, const char *path, pcow_status status,
                                      const pcow_error *failure, pcow_error *error) {
    if (status != PCOW_CORRUPT && status != PCOW_UNSUPPORTED && status != PCOW_IO_ERROR) {
        if (status != PCOW_OK && error)
            *error = *failure;
        return status;
    }
    pcow_error placeless = *failure;
    placeless.file[0] = '\0';
    char cause[sizeof placeless.message];
    pcow_findings_note(findings, PCOW_TRACE_UNCHECKED, path,
                       pcow_error_format(&placeless, cause, sizeof cause));
    return pcow_buffer_status(&findings->list, error);
}

static const char *masked(const pcow_inquiry *inquiry, const char *text, pcow_arena *arena) {
    return text ? pcow_mask_text(inquiry, pcow_bytes_of_text(text), arena) : NULL;
}

static const pcow_trace *trace_of(const pcow_finding *finding, const pcow_inquiry *inquiry,
                                  pcow_arena *arena) {
    const size_t count = PCOW_ITEM_COUNT(uint32_t, finding->subjects);
    int64_t *subjects = PCOW_NEW(arena, int64_t, count);
    pcow_trace *trace = PCOW_NEW(arena, pcow_trace, 1);
    if (!subjects || !trace)
        return NULL;
    for (size_t i = 0; i < count; i++)
        subjects[i] = PCOW_ITEMS(const uint32_t, finding->subjects)[i];
    const pcow_site *site = &finding->site;
    *trace = (pcow_trace){.struct_size = sizeof *trace,
                          .place = finding->place,
                          .path = pcow_mask_path(inquiry, site->path, arena),
                          .row_group = site->column ? (int64_t)site->group : -1,
                          .column = masked(inquiry, site->column, arena),
                          .detail = masked(inquiry, finding->detail, arena),
                          .subjects = subjects,
                          .subject_count = count};
    return trace;
}

pcow_status pcow_findings_publish(const pcow_findings *findings, const pcow_inquiry *inquiry,
                                  pcow_arena *arena, const pcow_trace *const **traces,
                                  size_t *count, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&findings->list, error));
    *count = pcow_finding_count(findings);
    const pcow_trace **list = PCOW_NEW(arena, const pcow_trace *, *count);
    for (size_t i = 0; list && i < *count; i++)
        list[i] = trace_of(pcow_finding_at(findings, i), inquiry, arena);
    *traces = list;
    return pcow_arena_status(arena, error);
}

#include "dataset/erase/findings.h"

#include "base/sort.h"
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

static void add(pcow_site at, pcow_trace_place place, const char *detail, pcow_buffer *subjects) {
    const size_t count =
        pcow_sort_unique(PCOW_ITEMS(int64_t, *subjects), PCOW_ITEM_COUNT(int64_t, *subjects));
    const pcow_bytes numbers = pcow_bytes_of(subjects->data, count * sizeof(int64_t));
    pcow_arena *arena = &at.inquiry->arena;
    pthread_mutex_lock(&at.inquiry->lock);
    pcow_finding *made = PCOW_NEW(arena, pcow_finding, 1);
    const pcow_trace trace = {.struct_size = sizeof trace,
                              .place = place,
                              .path = pcow_arena_string(arena, at.path),
                              .row_group = at.column ? (int64_t)at.group : -1,
                              .column = at.column ? pcow_arena_string(arena, at.column) : NULL,
                              .detail = detail ? pcow_arena_string(arena, detail) : NULL,
                              .subjects = (const void *)pcow_arena_copy(arena, numbers).data,
                              .subject_count = count};
    arena->failed |= subjects->failed;
    if (made && !arena->failed) {
        *made = (pcow_finding){trace, at.column ? at.leaf : SIZE_MAX, NULL};
        pcow_findings_take(at.findings, &(pcow_findings){made, made});
    }
    pthread_mutex_unlock(&at.inquiry->lock);
}

void pcow_add_finding(pcow_site at, pcow_trace_place place, const char *detail,
                      pcow_buffer *subjects) {
    if (subjects->size > 0 || subjects->failed || place == PCOW_TRACE_LINK)
        add(at, place, detail, subjects);
    pcow_buffer_free(subjects);
}

void pcow_note_finding(pcow_site at, pcow_trace_place place, const char *detail) {
    add(pcow_site_of(at.inquiry, at.findings, at.path), place, detail, &(pcow_buffer){0});
}

pcow_status pcow_note_failure(pcow_site at, pcow_status status, const pcow_error *failure,
                              pcow_error *error) {
    if (status != PCOW_CORRUPT && status != PCOW_UNSUPPORTED && status != PCOW_IO_ERROR) {
        if (status != PCOW_OK && error)
            *error = *failure;
        return status;
    }
    pcow_error placeless = *failure;
    placeless.file[0] = '\0';
    char cause[sizeof placeless.message];
    pcow_note_finding(at, PCOW_TRACE_UNCHECKED, pcow_error_format(&placeless, cause, sizeof cause));
    return PCOW_OK;
}

typedef struct searches {
    pcow_search_fn search;
    const void *context;
    pcow_findings *findings;
} searches;

static pcow_status run_search(void *context, size_t index, pcow_error *error) {
    const searches *all = context;
    return all->search(all->context, index, &all->findings[index], error);
}

pcow_status pcow_search_each(pcow_site at, size_t count, pcow_search_fn search, const void *context,
                             pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    searches all = {search, context, PCOW_NEW(&arena, pcow_findings, count)};
    PCOW_TRY_MEMORY(all.findings, error);
    const pcow_status status =
        pcow_pool_for(at.inquiry->call->pool, count, run_search, &all, error);
    for (size_t i = 0; i < count; i++)
        pcow_findings_take(at.findings, &all.findings[i]);
    return pcow_in_file(status, error, at.path);
}

uint32_t pcow_findings_places(const pcow_findings *findings) {
    uint32_t places = 0;
    for (const pcow_finding *one = findings->first; one; one = one->next)
        places |= PCOW_PLACE(one->trace.place);
    return places;
}

void pcow_findings_take(pcow_findings *findings, pcow_findings *more) {
    if (!more->first)
        return;
    *(findings->first ? &findings->last->next : &findings->first) = more->first;
    findings->last = more->last;
    *more = (pcow_findings){0};
}

void pcow_findings_take_first(pcow_findings *findings, pcow_findings *more) {
    pcow_finding *first = more->first;
    more->first = first->next;
    first->next = NULL;
    if (findings)
        pcow_findings_take(findings, &(pcow_findings){first, first});
}

const pcow_trace *const *pcow_findings_publish(const pcow_findings *findings,
                                               const pcow_inquiry *inquiry, pcow_arena *arena,
                                               size_t *count) {
    *count = 0;
    for (const pcow_finding *one = findings->first; one; one = one->next)
        ++*count;
    pcow_trace *trace = PCOW_NEW(arena, pcow_trace, *count);
    const pcow_trace **list = PCOW_NEW(arena, const pcow_trace *, *count), **end = list;
    arena->failed |= inquiry->arena.failed;
    for (const pcow_finding *one = findings->first; one && !arena->failed; one = one->next) {
        *trace = one->trace;
        const size_t size = trace->subject_count * sizeof(int64_t);
        trace->subjects =
            (const void *)pcow_arena_copy(arena, pcow_bytes_of(trace->subjects, size)).data;
        trace->path = pcow_mask_path(inquiry, trace->path, arena);
        trace->column = pcow_mask_text(inquiry, trace->column, arena);
        trace->detail = pcow_mask_text(inquiry, trace->detail, arena);
        *end++ = trace++;
    }
    return list;
}

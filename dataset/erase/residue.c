#include "dataset/erase/residue.h"

#include <stdlib.h>

#include "dataset/erase/encoded.h"
#include "dataset/erase/entries.h"
#include "dataset/erase/mask.h"
#include "format/fields.h"
#include "io/labels.h"

/* Each sought column in each row group is a task. */
typedef struct chunk_search {
    pcow_inquiry *inquiry;
    const char *path;
    const pcow_file *file;
    pcow_findings *findings; /* by task */
} chunk_search;

static pcow_status search_chunk(void *context, size_t task, pcow_error *error) {
    const chunk_search *s = context;
    const size_t columns = pcow_sought_count(s->inquiry);
    const pcow_sought *sought = pcow_sought_at(s->inquiry, task % columns);
    const pcow_site site = {s->path, sought->column, task / columns,
                            pcow_sought_leaf(sought, &s->file->footer.schema)};
    if (sought->left == 0 || site.leaf == SIZE_MAX)
        return PCOW_OK;
    PCOW_TRY(pcow_pool_progress(s->inquiry->call->pool, "checking metadata", site.group,
                                s->file->footer.group_count, error));
    return pcow_find_in_chunk(s->inquiry, sought, s->file, site, &s->findings[task], error);
}

static pcow_status search_chunks(pcow_inquiry *inquiry, const char *path, const pcow_file *file,
                                 pcow_findings *findings, pcow_error *error) {
    const size_t tasks = file->footer.group_count * pcow_sought_count(inquiry);
    chunk_search s = {inquiry, path, file, calloc(tasks + 1, sizeof *s.findings)};
    if (!s.findings)
        return PCOW_OUT_OF_MEMORY(error);
    const pcow_status status = pcow_pool_for(inquiry->call->pool, tasks, search_chunk, &s, error);
    for (size_t i = 0; i < tasks; i++)
        pcow_findings_take(findings, &s.findings[i]);
    free(s.findings);
    return status;
}

static void search_names(const pcow_inquiry *inquiry, const pcow_node *node,
                         pcow_buffer *subjects) {
    pcow_subjects_in_name(inquiry, pcow_bytes_of_text(node->name), subjects);
    for (size_t i = 0; i < node->child_count; i++)
        search_names(inquiry, &node->children[i], subjects);
}

/* Goes through the ColumnMetaData of a footer. In a summary, their bounds count too. */
static pcow_status search_chunk_metadata(const pcow_entry_search *search,
                                         const pcow_thrift *metadata, bool is_summary,
                                         pcow_error *error) {
    const pcow_thrift *groups = pcow_thrift_list(metadata, FILE_ROW_GROUPS, PCOW_THRIFT_STRUCT);
    pcow_buffer in_bounds = {0};
    pcow_status status = PCOW_OK;
    for (size_t group = 0; groups && group < groups->count; group++) {
        const pcow_thrift *chunks =
            pcow_thrift_list(&groups->items[group], GROUP_COLUMNS, PCOW_THRIFT_STRUCT);
        for (size_t i = 0; status == PCOW_OK && chunks && i < chunks->count; i++) {
            const pcow_thrift *meta = pcow_thrift_struct(&chunks->items[i], CHUNK_META);
            if (is_summary)
                pcow_find_in_copied_bounds(search->inquiry, search->schema, meta, &in_bounds);
            status = pcow_search_entries(
                search, pcow_thrift_list(meta, META_KEY_VALUES, PCOW_THRIFT_STRUCT), error);
        }
    }
    pcow_findings_add(search->findings, PCOW_TRACE_BOUNDS, (pcow_site){.path = search->path},
                      "summary", &in_bounds);
    return status;
}

static pcow_status search_footer(pcow_entry_search search, const pcow_thrift *metadata,
                                 bool is_summary, pcow_error *error) {
    pcow_arena arena = {0};
    pcow_buffer clean = {0}, in_names = {0};
    search.arena = &arena;
    search.clean = &clean;
    search_names(search.inquiry, search.schema->root, &in_names);
    pcow_findings_add(search.findings, PCOW_TRACE_SCHEMA, (pcow_site){.path = search.path},
                      "a column's name", &in_names);
    pcow_status status = pcow_search_entries(
        &search, pcow_thrift_list(metadata, FILE_KEY_VALUES, PCOW_THRIFT_STRUCT), error);
    if (status == PCOW_OK)
        status = search_chunk_metadata(&search, metadata, is_summary, error);
    pcow_buffer_free(&clean);
    pcow_arena_free(&arena);
    return status == PCOW_OK ? pcow_buffer_status(&search.findings->list, error) : status;
}

pcow_status pcow_find_residue(pcow_inquiry *inquiry, const char *path, const pcow_file *file,
                              pcow_findings *findings, pcow_error *error) {
    if (inquiry->keys->distinct == 0)
        return PCOW_OK;
    const pcow_entry_search search = {
        .inquiry = inquiry, .path = path, .schema = &file->footer.schema, .findings = findings};
    pcow_status status = search_chunks(inquiry, path, file, findings, error);
    if (status == PCOW_OK)
        status = pcow_find_in_gaps(inquiry, path, file, findings, error);
    if (status == PCOW_OK)
        status = search_footer(search, &file->footer.thrift, false, error);
    return pcow_in_file(status, error, path);
}

pcow_status pcow_find_in_summary(const pcow_inquiry *inquiry, const char *path,
                                 const pcow_thrift *metadata, pcow_findings *findings,
                                 pcow_error *error) {
    pcow_arena arena = {0};
    pcow_schema schema;
    const pcow_entry_search search = {
        .inquiry = inquiry, .path = path, .schema = &schema, .findings = findings};
    pcow_status status = pcow_schema_read(metadata, &arena, &schema, error);
    if (status == PCOW_OK)
        status = search_footer(search, metadata, true, error);
    pcow_arena_free(&arena);
    return status;
}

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

/* Finds the sought values in all that a Parquet file holds besides its rows. */
#include "dataset/erase/mask.h"
#include "dataset/erase/searches.h"
#include "format/fields.h"
#include "io/labels.h"

/* Each sought column in each row group is a task. */
static pcow_status search_chunk(const void *site, size_t task, pcow_findings *findings,
                                pcow_error *error) {
    pcow_site at = *(const pcow_site *)site;
    at.findings = findings;
    const size_t columns = pcow_sought_count(at.inquiry), group = task / columns;
    const pcow_sought *sought = pcow_sought_at(at.inquiry, task % columns);
    const size_t leaf = pcow_sought_leaf(sought, &at.file->footer.schema);
    if (sought->left == 0 || leaf == SIZE_MAX)
        return PCOW_OK;
    PCOW_TRY(pcow_pool_progress(at.inquiry->call->pool, "checking metadata", group,
                                at.file->footer.group_count, error));
    return pcow_find_in_chunk(pcow_in_chunk_of(at, sought->column, group, leaf), sought, error);
}

static void search_names(const pcow_inquiry *inquiry, const pcow_node *node,
                         pcow_buffer *subjects) {
    pcow_subjects_in_name(inquiry, pcow_bytes_of_text(node->name), subjects);
    for (size_t i = 0; i < node->child_count; i++)
        search_names(inquiry, &node->children[i], subjects);
}

/* In a summary, which is no open file, the chunks' bounds count too. */
static pcow_status search_footer(pcow_site at, const pcow_schema *schema,
                                 const pcow_thrift *metadata, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) subjects = {0};
    search_names(at.inquiry, schema->root, &subjects);
    pcow_add_finding(at, PCOW_TRACE_SCHEMA, "a column's name", &subjects);
    const pcow_thrift *pairs = pcow_thrift_structs(metadata, FILE_KEY_VALUES);
    PCOW_TRY(pcow_find_in_entries(at, schema, pairs, NULL, error));
    const pcow_thrift *groups = pcow_thrift_structs(metadata, FILE_ROW_GROUPS);
    for (size_t group = 0; groups && group < groups->count; group++) {
        const pcow_thrift *chunks = pcow_thrift_structs(&groups->items[group], GROUP_COLUMNS);
        for (size_t i = 0; chunks && i < chunks->count; i++) {
            const pcow_thrift *meta = pcow_thrift_struct(&chunks->items[i], CHUNK_META);
            if (!at.file)
                pcow_find_in_copied_bounds(at.inquiry, schema, meta, &subjects);
            pairs = pcow_thrift_structs(meta, META_KEY_VALUES);
            PCOW_TRY(pcow_find_in_entries(at, schema, pairs, NULL, error));
        }
    }
    pcow_add_finding(at, PCOW_TRACE_BOUNDS, "summary", &subjects);
    return PCOW_OK;
}

pcow_status pcow_find_residue(pcow_site at, pcow_error *error) {
    if (at.inquiry->keys->distinct == 0)
        return PCOW_OK;
    const pcow_footer *footer = &at.file->footer;
    const size_t chunks = footer->group_count * pcow_sought_count(at.inquiry);
    PCOW_TRY(pcow_search_each(at, chunks, search_chunk, &at, error));
    PCOW_TRY(pcow_in_file(pcow_find_in_gaps(at, error), error, at.path));
    return search_footer(at, &footer->schema, &footer->thrift, error);
}

pcow_status pcow_find_in_summary(pcow_site at, const pcow_thrift *metadata, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_schema schema;
    PCOW_TRY(pcow_schema_read(metadata, &arena, &schema, error));
    return search_footer(at, &schema, metadata, error);
}

pcow_status pcow_find_in_labels(pcow_site at, const pcow_source *source, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) text = {0}, subjects = {0};
    pcow_error failure;
    const pcow_status status = pcow_read_labels(source, &text, &failure);
    (void)pcow_search_encoded(at.inquiry, pcow_buffer_bytes(&text), &subjects);
    subjects.failed |= text.failed;
    pcow_add_finding(at, PCOW_TRACE_LABEL, NULL, &subjects);
    return pcow_note_failure(at, status, &failure, error);
}

pcow_status pcow_audit_beside_rows(pcow_site at, pcow_error *error) {
    PCOW_TRY(pcow_find_residue(at, error));
    PCOW_TRY(pcow_find_in_labels(at, &at.file->source, error));
    return pcow_find_mentions(at, NULL, error);
}

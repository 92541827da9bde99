#include "dataset/locate/narrow.h"

#include "dataset/table/column.h"
#include "format/page_index.h"
#include "io/remote.h"
#include "page/chunk.h"

typedef struct file_narrowing {
    pcow_narrowing *all;
    pcow_file *file;
    const pcow_buffer *ranges;
    size_t count; /* of the next two */
    pcow_term *terms;
    size_t *leaves;
    pcow_buffer *kept; /* by row group */
    pcow_arena arena;
} file_narrowing;

/* One term in one row group. */
typedef struct column_test {
    const pcow_term *term;
    pcow_statistics statistics; /* of the chunk */
    pcow_verdict verdict;
    pcow_chunk chunk; /* it is opened only if the verdict is in doubt */
    int64_t first_row;
    pcow_verdict *verdicts; /* by page: at the first of each run */
    bool *entries;          /* by dictionary entry: it passes */
} column_test;

/* Writers miscount the nulls below the top level. */
static pcow_verdict judge(const pcow_term *term, const pcow_leaf *leaf, pcow_statistics stated) {
    uint8_t scratch[2][PCOW_CANONICAL_SCRATCH];
    if (!pcow_has_bounds(&stated))
        return PCOW_OF_SOME;
    stated.min.value = pcow_key_canonical(&leaf->type, stated.min.value, scratch[0]);
    stated.max.value = pcow_key_canonical(&leaf->type, stated.max.value, scratch[1]);
    if (leaf->max_definition == 0 || leaf->node->parent->parent)
        stated.nulls = leaf->max_definition == 0 ? 0 : -1;
    return pcow_term_judge(term, &stated);
}

static pcow_status judge_pages(column_test *t, bool trusts_bounds, pcow_error *error) {
    pcow_chunk *chunk = &t->chunk;
    t->verdicts = PCOW_NEW(&chunk->arena, pcow_verdict, chunk->page_count);
    PCOW_TRY_MEMORY(t->verdicts, error);
    trusts_bounds &= pcow_footer_vouches_for_bounds(chunk->footer, chunk->leaf);
    pcow_column_index index = {0};
    if (trusts_bounds)
        PCOW_TRY(pcow_column_index_read(chunk->source, chunk->meta, chunk->leaf, &chunk->arena,
                                        &index, error));
    for (size_t i = 0; i < chunk->page_count; i++) {
        /* Some writers call a page null that is not, so only bounds count. */
        pcow_statistics stated =
            index.page_count == chunk->page_count && !index.pages[i].is_null_page
                ? index.pages[i].statistics
                : pcow_statistics_read(chunk->leaf, chunk->pages[i].header.statistics);
        if (stated.nulls < 0 && t->statistics.nulls == 0)
            stated.nulls = 0;
        const bool stands_alone = pcow_chunk_run_end(chunk, i) == i + 1;
        t->verdicts[i] =
            trusts_bounds && stands_alone ? judge(t->term, chunk->leaf, stated) : PCOW_OF_SOME;
    }
    return PCOW_OK;
}

static pcow_row_range rows_of_run(const column_test *t, size_t page) {
    const pcow_page *last = &t->chunk.pages[pcow_chunk_run_end(&t->chunk, page) - 1];
    return (pcow_row_range){t->first_row + t->chunk.pages[page].first_row,
                            t->first_row + last->first_row + (int64_t)last->rows};
}

static pcow_status rule_out_pages(const column_test *t, pcow_buffer *ranges, pcow_error *error) {
    pcow_buffer kept = {0};
    for (size_t page = 0; page < t->chunk.page_count; page = pcow_chunk_run_end(&t->chunk, page))
        if (t->verdicts[page] != PCOW_OF_NONE)
            pcow_ranges_add_within(&kept, ranges, rows_of_run(t, page));
    return pcow_ranges_replace(ranges, &kept, error);
}

static pcow_status test_values(const pcow_term *term, const pcow_values *values,
                               pcow_workspace *workspace, bool *passes, pcow_error *error) {
    values = pcow_canonical_values(&term->type, values, &workspace->patched.values);
    PCOW_TRY(pcow_values_status(values, error));
    for (size_t i = 0; i < values->count; i++)
        passes[i] = pcow_term_holds(term, pcow_values_get(values, i));
    return PCOW_OK;
}

/* Decodes a run, and gives `passes` a bool for each of its rows. */
static pcow_status test_run(column_test *t, size_t page, pcow_workspace *workspace,
                            pcow_buffer *passes, pcow_error *error) {
    pcow_chunk *chunk = &t->chunk;
    const pcow_records *records = &workspace->page;
    PCOW_TRY(pcow_chunk_read_run(chunk, page, workspace, error));
    pcow_buffer_clear(passes);
    bool *row_passes = (bool *)pcow_buffer_extend(passes, records->rows);
    PCOW_TRY_MEMORY(row_passes, error);
    if (records->is_indexed && !t->entries) {
        t->entries = PCOW_NEW(&chunk->arena, bool, chunk->dictionary.count);
        PCOW_TRY_MEMORY(t->entries, error);
        PCOW_TRY(test_values(t->term, &chunk->dictionary, workspace, t->entries, error));
    }
    for (size_t i = 0; records->is_indexed && i < records->values.count; i++)
        row_passes[i] = t->entries[pcow_records_indices(records)[i]];
    if (!records->is_indexed)
        PCOW_TRY(test_values(t->term, &records->values, workspace, row_passes, error));
    for (size_t row = records->rows, value = records->values.count; row > value;) {
        row--;
        const bool is_null = records->definition.data[row] != chunk->leaf->max_definition;
        row_passes[row] = !is_null && row_passes[--value];
    }
    return PCOW_OK;
}

/* From a far-away file, the pages in doubt come together and not one by one. */
static pcow_status prefetch_doubtful(const column_test *t, const pcow_buffer *ranges,
                                     pcow_error *error) {
    if (!pcow_source_is_remote(t->chunk.source))
        return PCOW_OK;
    PCOW_AUTO(pcow_buffer) spans = {0}, here = {0};
    for (size_t page = 0; page < t->chunk.page_count; page++) {
        const pcow_range bytes = pcow_page_range(&t->chunk.pages[page]);
        here.size = 0;
        pcow_ranges_add_within(&here, ranges, rows_of_run(t, page));
        if (here.size && t->verdicts[page] == PCOW_OF_SOME)
            pcow_buffer_append(&spans, &(pcow_byte_span){bytes.offset, bytes.size},
                               sizeof(pcow_byte_span));
    }
    return pcow_source_prefetch(t->chunk.source, PCOW_ITEMS(pcow_byte_span, spans),
                                PCOW_ITEM_COUNT(pcow_byte_span, spans), error);
}

static pcow_status test_pages(column_test *t, pcow_workspace *workspace, pcow_buffer *ranges,
                              pcow_error *error) {
    PCOW_TRY(prefetch_doubtful(t, ranges, error));
    PCOW_AUTO(pcow_buffer) kept = {0}, here = {0}, passes = {0};
    for (size_t page = 0; page < t->chunk.page_count; page = pcow_chunk_run_end(&t->chunk, page)) {
        const pcow_row_range run = rows_of_run(t, page);
        here.size = 0;
        pcow_ranges_add_within(t->verdicts[page] == PCOW_OF_ALL ? &kept : &here, ranges, run);
        if (here.size)
            PCOW_TRY(test_run(t, page, workspace, &passes, error));
        PCOW_EACH (const pcow_row_range, range, here)
            for (int64_t row = range->first; row < range->end; row++)
                if (passes.data[row - run.first])
                    pcow_ranges_add(&kept, row, row + 1);
    }
    PCOW_TRY(pcow_buffer_status(&here, error));
    return pcow_ranges_replace(ranges, &kept, error);
}

/* Each step is taken for all the terms before the next, which costs more. */
static pcow_status test_group(const file_narrowing *f, size_t group, column_test *tests,
                              pcow_buffer *ranges, pcow_error *error) {
    const pcow_footer *footer = &f->file->footer;
    const pcow_row_group *rows = &footer->groups[group];
    for (size_t i = 0; i < f->count; i++) {
        const pcow_leaf *leaf = &footer->schema.leaves[f->leaves[i]];
        column_test *t = &tests[i];
        t->term = &f->terms[i];
        t->first_row = rows->first_row;
        t->statistics = pcow_chunk_statistics(footer, &rows->chunks[f->leaves[i]], leaf);
        t->verdict = f->all->trusts_bounds ? judge(t->term, leaf, t->statistics) : PCOW_OF_SOME;
        if (t->verdict == PCOW_OF_NONE)
            ranges->size = 0;
    }
    for (size_t i = 0; ranges->size && i < f->count; i++) {
        pcow_chunk *chunk = &tests[i].chunk;
        if (tests[i].verdict == PCOW_OF_ALL)
            continue;
        PCOW_TRY(pcow_chunk_open(chunk, &f->file->source, footer, group, f->leaves[i], error));
        PCOW_TRY(pcow_in_chunk(judge_pages(&tests[i], f->all->trusts_bounds, error), error, chunk));
        PCOW_TRY(rule_out_pages(&tests[i], ranges, error));
    }
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(&f->all->call->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    for (size_t i = 0; ranges->size && i < f->count; i++)
        if (tests[i].verdict != PCOW_OF_ALL)
            PCOW_TRY(test_pages(&tests[i], workspace, ranges, error));
    return PCOW_OK;
}

static pcow_status narrow_group(void *context, size_t group, pcow_error *error) {
    const file_narrowing *f = context;
    PCOW_TRY(pcow_pool_progress(f->all->call->pool, "finding rows", 0, 0, error));
    const pcow_row_group *rows = &f->file->footer.groups[group];
    pcow_buffer *ranges = &f->kept[group];
    pcow_ranges_add_within(ranges, f->ranges,
                           (pcow_row_range){rows->first_row, rows->first_row + rows->rows});
    PCOW_TRY(pcow_buffer_status(ranges, error));
    PCOW_AUTO(pcow_arena) arena = {0};
    column_test *tests = PCOW_NEW(&arena, column_test, f->count);
    PCOW_TRY_MEMORY(tests, error);
    const pcow_status status = test_group(f, group, tests, ranges, error);
    for (size_t i = 0; i < f->count; i++) {
        f->all->pages_decoded += tests[i].chunk.pages_decoded;
        pcow_chunk_close(&tests[i].chunk);
    }
    return status;
}

/* Each file's own type reads the literal. It adds no term where the column has only nulls. */
static pcow_status add_term(file_narrowing *f, const pcow_criterion *criterion, pcow_error *error) {
    const pcow_node *node;
    PCOW_TRY(
        pcow_schema_resolve(&f->file->footer.schema, criterion->comparison.column, &node, error));
    if (!node || node->type.logical == PCOW_LOGICAL_NULL)
        return PCOW_OK;
    PCOW_TRY(pcow_check_primitive(node, error));
    if (!pcow_key_types_agree(&node->type, &criterion->term.type))
        PCOW_TRY(pcow_in_column(pcow_check_comparable(&node->type, &criterion->term.type, error),
                                error, node->path));
    f->leaves[f->count] = node->first_leaf;
    return pcow_term_make(&criterion->comparison, &node->type, &f->arena, &f->terms[f->count++],
                          error);
}

static void file_narrowing_free(file_narrowing *f) {
    for (size_t i = 0; f->kept && i < f->file->footer.group_count; i++)
        pcow_buffer_free(&f->kept[i]);
    pcow_file_close(f->file);
    pcow_arena_free(&f->arena);
}

static bool is_open(const pcow_criterion *criterion, const pcow_data_file *listed) {
    return !criterion->is_key && !pcow_is_partitioned_by(listed, criterion);
}

static pcow_status narrow(file_narrowing *f, const pcow_data_file *listed, pcow_buffer *ranges,
                          pcow_error *error) {
    const pcow_narrowing *all = f->all;
    const char **columns = PCOW_NEW(&f->arena, const char *, all->count);
    f->terms = PCOW_NEW(&f->arena, pcow_term, all->count);
    f->leaves = PCOW_NEW(&f->arena, size_t, all->count);
    PCOW_TRY(pcow_arena_status(&f->arena, error));
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++)
        if (is_open(&all->criteria[i], listed))
            columns[count++] = all->criteria[i].comparison.column;
    if (count == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_data_file_open_keyed(listed, columns, count, &f->file, error));
    for (size_t i = 0; i < all->count; i++)
        if (is_open(&all->criteria[i], listed))
            PCOW_TRY(add_term(f, &all->criteria[i], error));
    const size_t groups = f->count == count ? f->file->footer.group_count : 0;
    f->kept = PCOW_NEW(&f->arena, pcow_buffer, f->file->footer.group_count);
    PCOW_TRY_MEMORY(f->kept, error);
    PCOW_TRY(pcow_pool_for(all->call->pool, groups, narrow_group, f, error));
    ranges->size = 0;
    for (size_t i = 0; i < groups; i++)
        pcow_ranges_add_within(ranges, &f->kept[i], (pcow_row_range){0, INT64_MAX});
    return pcow_buffer_status(ranges, error);
}

pcow_status pcow_narrow_file(pcow_narrowing *narrowing, const pcow_data_file *listed,
                             pcow_buffer *ranges, pcow_error *error) {
    PCOW_AUTO(file_narrowing) f = {narrowing, .ranges = ranges};
    return pcow_in_file(narrow(&f, listed, ranges, error), error, listed->path);
}

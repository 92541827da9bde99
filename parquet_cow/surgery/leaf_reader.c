#include "surgery/leaf_reader.h"

#include "arrow/conventions.h"
#include "format/variant.h"
#include "surgery/unshred.h"

pcow_status pcow_leaf_reader_start(pcow_leaf_reader *reader, const pcow_file *file, size_t leaf,
                                   pcow_wanted wanted, pcow_error *error) {
    reader->wanted = wanted;
    reader->taken = reader->longest_entry = 0;
    reader->run_end = 0;
    pcow_records_reset(&reader->ready, &file->footer.schema.leaves[leaf], false);
    pcow_chunk_close(&reader->chunk);
    if (!wanted.rows)
        pcow_chunk_expect(&file->source, &file->footer.groups[wanted.group].chunks[leaf]);
    PCOW_TRY(
        pcow_chunk_open(&reader->chunk, &file->source, &file->footer, wanted.group, leaf, error));
    return pcow_chunk_find_rows(&reader->chunk, wanted.rows, wanted.count, &reader->workspace,
                                error);
}

static size_t longest_of(const pcow_values *values) {
    size_t longest = values->width;
    for (size_t i = 0; !values->width && i < values->count; i++)
        longest = PCOW_MAX(longest, 4 + pcow_values_get(values, i).size);
    return longest;
}

static pcow_status read_run_of(pcow_leaf_reader *reader, int64_t row, pcow_error *error) {
    pcow_chunk *chunk = &reader->chunk;
    const size_t first = pcow_chunk_run_of(chunk, row);
    PCOW_TRY(pcow_chunk_read_run(chunk, first, &reader->workspace, error));
    if (reader->longest_entry == 0)
        reader->longest_entry = longest_of(&chunk->dictionary);
    reader->run_start = chunk->pages[first].first_row;
    reader->run_end = reader->run_start + (int64_t)reader->workspace.page.rows;
    reader->last = (pcow_span){0};
    reader->stride = SIZE_MAX;
    return PCOW_OK;
}

/* How many wanted rows, from the next one on, are neighbours: at most `most`. */
static size_t count_neighbours(const pcow_leaf_reader *reader, size_t most) {
    most = PCOW_MIN(most, reader->wanted.count - reader->taken);
    if (!reader->wanted.rows)
        return most;
    const int64_t *rows = reader->wanted.rows + reader->taken;
    size_t count = 1;
    while (count < most && rows[count] == rows[count - 1] + 1)
        count++;
    return count;
}

/* At least the bytes that a span takes once its indices are looked up. */
static size_t weigh(const pcow_leaf_reader *reader, const pcow_records *records, pcow_span span) {
    if (records->is_indexed)
        return span.slots + span.values * reader->longest_entry;
    return span.slots + pcow_values_offset(&records->values, span.value + span.values) -
           pcow_values_offset(&records->values, span.value);
}

/* Takes at most `rows` rows, from `row` of the run on. */
static void take(pcow_leaf_reader *reader, size_t row, size_t rows, size_t bytes) {
    const pcow_records *run = &reader->workspace.page;
    pcow_span before = reader->last;
    /* A row that is wanted again is the last of those taken before. */
    if (row < before.row + before.rows)
        before.rows = before.slots = before.values = 0;
    before = pcow_records_next(run, before, row - before.row - before.rows);
    rows = PCOW_MIN(PCOW_MIN(rows, reader->stride), run->rows - row);
    pcow_span span = pcow_records_next(run, before, count_neighbours(reader, rows));
    while (span.rows > 1 && weigh(reader, run, span) > bytes) {
        reader->stride = span.rows / 2;
        span = pcow_records_next(run, before, reader->stride);
    }
    pcow_records_append(&reader->ready, run, span, &reader->chunk.dictionary);
    reader->last = span;
    reader->taken += span.rows;
}

pcow_status pcow_leaf_reader_fill(pcow_leaf_reader *reader, size_t rows, size_t bytes,
                                  pcow_error *error) {
    const pcow_records *ready = &reader->ready;
    const pcow_wanted *wanted = &reader->wanted;
    while (reader->taken < wanted->count && ready->rows < rows &&
           weigh(reader, ready, pcow_records_all(ready)) < bytes) {
        const int64_t row = wanted->rows ? wanted->rows[reader->taken] : (int64_t)reader->taken;
        if (row >= reader->run_end)
            PCOW_TRY(read_run_of(reader, row, error));
        take(reader, (size_t)(row - reader->run_start), rows - ready->rows, bytes);
        PCOW_TRY(pcow_records_status(ready, error));
    }
    return PCOW_OK;
}

pcow_status pcow_leaf_reader_drop(pcow_leaf_reader *reader, size_t rows, pcow_error *error) {
    const pcow_records old = reader->ready;
    if (rows == old.rows) {
        pcow_records_reset(&reader->ready, old.leaf, false);
        return PCOW_OK;
    }
    reader->ready = reader->spare;
    reader->spare = old;
    pcow_records_reset(&reader->ready, old.leaf, false);
    const pcow_span dropped = pcow_records_next(&old, (pcow_span){0}, rows);
    pcow_records_append(&reader->ready, &old, pcow_records_next(&old, dropped, old.rows - rows),
                        NULL);
    return pcow_records_status(&reader->ready, error);
}

void pcow_leaf_reader_free(pcow_leaf_reader *reader) {
    pcow_records_free(&reader->ready);
    pcow_records_free(&reader->spare);
    pcow_chunk_close(&reader->chunk);
    pcow_workspace_free(&reader->workspace);
}

pcow_status pcow_leaf_scan(const pcow_file *file, size_t leaf, const int64_t *rows, size_t count,
                           pcow_records_fn look, void *context, pcow_error *error) {
    enum { ROWS_AT_ONCE = 1 << 16, BYTES_AT_ONCE = 16 << 20 };
    PCOW_AUTO(pcow_leaf_reader) reader = {0};
    PCOW_AUTO(pcow_buffer) in_group = {0};
    for (size_t done = 0, end; done < count; done = end) {
        const size_t number =
            pcow_footer_group_of(&file->footer, rows ? rows[done] : (int64_t)done);
        const pcow_row_group *group = &file->footer.groups[number];
        end = rows ? done : PCOW_MIN(count, done + (size_t)group->rows);
        in_group.size = 0;
        for (; rows && end < count && rows[end] - group->first_row < group->rows; end++)
            pcow_buffer_append(&in_group, &(int64_t){rows[end] - group->first_row}, sizeof *rows);
        PCOW_TRY(pcow_buffer_status(&in_group, error));
        const pcow_wanted wanted = {number, PCOW_ITEMS(int64_t, in_group), end - done};
        PCOW_TRY(pcow_leaf_reader_start(&reader, file, leaf, wanted, error));
        while (reader.taken < wanted.count) {
            PCOW_TRY(pcow_leaf_reader_fill(&reader, ROWS_AT_ONCE, BYTES_AT_ONCE, error));
            PCOW_TRY(look(context, &reader.ready, error));
            PCOW_TRY(pcow_leaf_reader_drop(&reader, reader.ready.rows, error));
        }
    }
    return PCOW_OK;
}

typedef struct converter {
    const pcow_conversion *conversion;
    const pcow_footer *left; /* NULL unless the values leave this file's chunks */
    pcow_records *out;
} converter;

static pcow_status convert(void *context, const pcow_records *some, pcow_error *error) {
    const converter *self = context;
    if (self->left && !self->conversion->is_lacking)
        PCOW_TRY(
            pcow_calendar_check(self->left, some->leaf->node->first_leaf, &some->values, error));
    return pcow_blame_data(pcow_convert(self->conversion, some, 0, self->out, error), error);
}

static pcow_status gather(void *records, const pcow_records *some, pcow_error *error) {
    pcow_records_append(records, some, pcow_records_all(some), NULL);
    return pcow_records_status(records, error);
}

/* A whole value is present wherever its metadata is. */
static pcow_status read_shredded(const pcow_file *file, const pcow_node *group, const int64_t *rows,
                                 size_t count, pcow_records *out, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_records *leaves = PCOW_NEW(&arena, pcow_records, group->leaf_count);
    PCOW_TRY_MEMORY(leaves, error);
    pcow_status status = PCOW_OK;
    for (size_t i = 0; status == PCOW_OK && i < group->leaf_count; i++) {
        pcow_records_reset(&leaves[i], &file->footer.schema.leaves[group->first_leaf + i], false);
        status =
            pcow_leaf_scan(file, group->first_leaf + i, rows, count, gather, &leaves[i], error);
    }
    if (status == PCOW_OK)
        status = pcow_unshred(group, leaves, &out->values, error);
    if (status == PCOW_OK) {
        pcow_records *levels =
            &leaves[pcow_variant_part(group, "metadata")->first_leaf - group->first_leaf];
        pcow_values_reset(&levels->values, 0);
        const pcow_conversion way =
            pcow_conversion_of(levels->leaf, out->leaf, SIZE_MAX, (pcow_bytes){0});
        status = pcow_blame_data(pcow_convert(&way, levels, 0, out, error), error);
    }
    for (size_t i = 0; i < group->leaf_count; i++)
        pcow_records_free(&leaves[i]);
    return status;
}

pcow_status pcow_leaf_read(const pcow_file *file, const pcow_conversion *conversion,
                           const int64_t *rows, size_t count, bool leave, pcow_records *out,
                           pcow_error *error) {
    pcow_records_reset(out, conversion->to, false);
    converter self = {conversion, leave ? &file->footer : NULL, out};
    const pcow_status status =
        conversion->unshreds
            ? read_shredded(file, conversion->from->node->parent, rows, count, out, error)
        : conversion->from
            ? pcow_leaf_scan(file, conversion->from->node->first_leaf, rows, count, convert, &self,
                             error)
            : pcow_blame_data(pcow_convert(conversion, NULL, count, out, error), error);
    PCOW_TRY(pcow_in_column(status, error, conversion->to->path));
    return pcow_records_map_rows(out, error);
}

/* Accounts for the bytes to which the footer does not point. Zeros and copies of a chunk's
 * metadata are understood. Anything else may be an abandoned page, and cannot be ruled out. */
#include <stdio.h>

#include "base/sort.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/searches.h"
#include "format/bloom.h"
#include "format/fields.h"
#include "io/source.h"
#include "page/chunk.h"

enum { WINDOW = 16 << 20 };

typedef struct survey {
    const pcow_inquiry *inquiry;
    const pcow_file *file;
    pcow_buffer ranges; /* pcow_range */
    pcow_buffer bytes;
    pcow_buffer subjects;
    size_t stray_bytes;
} survey;

static void add_range(survey *s, pcow_range range) {
    if (range.size > 0)
        pcow_buffer_append(&s->ranges, &range, sizeof range);
}

static pcow_status add_chunk(survey *s, size_t group, size_t leaf, bool by_headers,
                             pcow_error *error) {
    const pcow_file *file = s->file;
    const pcow_chunk_meta *meta = &file->footer.groups[group].chunks[leaf];
    pcow_bloom_place bloom;
    PCOW_TRY(pcow_bloom_locate(&file->source, &file->footer, meta, &bloom, error));
    add_range(s, bloom.whole);
    add_range(s, meta->offset_index);
    add_range(s, meta->column_index);
    if (!by_headers) {
        add_range(s, meta->pages);
        return PCOW_OK;
    }
    PCOW_SCOPED_CHUNK chunk = {0};
    PCOW_TRY(pcow_chunk_open(&chunk, &file->source, &file->footer, group, leaf, error));
    add_range(s, chunk.range);
    return PCOW_OK;
}

/* Reads past a ColumnMetaData, alone or in its ColumnChunk. */
static bool take_copy(survey *s, pcow_cursor *in) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_thrift copy;
    pcow_cursor ahead = *in;
    const pcow_thrift *meta = NULL;
    if (pcow_thrift_read(&ahead, "gap", &arena, &copy, NULL) == PCOW_OK)
        meta =
            pcow_thrift_struct(&copy, CHUNK_META) ? pcow_thrift_struct(&copy, CHUNK_META) : &copy;
    const bool is_copy = pcow_thrift_list(meta, META_PATH, PCOW_THRIFT_BINARY) != NULL;
    if (is_copy) {
        pcow_find_in_copied_bounds(s->inquiry, &s->file->footer.schema, meta, &s->subjects);
        *in = ahead;
    }
    s->subjects.failed |= arena.failed;
    return is_copy;
}

static pcow_status read_gap(survey *s, uint64_t offset, uint64_t end, pcow_error *error) {
    for (; offset < end; offset += s->bytes.size) {
        PCOW_TRY(pcow_source_load(&s->file->source, offset, PCOW_MIN(end - offset, (size_t)WINDOW),
                                  &s->bytes, error));
        pcow_cursor in = pcow_cursor_of(pcow_buffer_bytes(&s->bytes));
        do {
            while (in.left > 0 && *in.at == 0)
                pcow_cursor_u8(&in);
        } while (in.left > 0 && take_copy(s, &in));
        s->stray_bytes += in.left;
        pcow_subjects_in_text(s->inquiry, pcow_cursor_rest(&in), &s->subjects);
    }
    return PCOW_OK;
}

PCOW_ORDER_BY(compare_ranges, pcow_range, offset)

static pcow_status read_gaps(survey *s, bool by_headers, pcow_error *error) {
    const pcow_footer *footer = &s->file->footer;
    s->ranges.size = s->subjects.size = s->stray_bytes = 0;
    for (size_t group = 0; group < footer->group_count; group++)
        for (size_t leaf = 0; leaf < footer->schema.leaf_count; leaf++)
            PCOW_TRY(add_chunk(s, group, leaf, by_headers, error));
    add_range(s, (pcow_range){footer->offset, footer->file_size - footer->offset});
    PCOW_TRY(pcow_buffer_status(&s->ranges, error));

    pcow_range *ranges = PCOW_ITEMS(pcow_range, s->ranges);
    const size_t count = PCOW_ITEM_COUNT(pcow_range, s->ranges);
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    uint64_t covered = PCOW_MAGIC_SIZE;
    for (size_t i = 0; i < count; i++) {
        PCOW_TRY(read_gap(s, covered, ranges[i].offset, error));
        covered = PCOW_MAX(covered, ranges[i].offset + ranges[i].size);
    }
    return PCOW_OK;
}

pcow_status pcow_find_in_gaps(pcow_site at, pcow_error *error) {
    survey s = {.inquiry = at.inquiry, .file = at.file};
    pcow_status status = read_gaps(&s, false, error);
    /* Some writers understate the sizes of their chunks. */
    if (status == PCOW_OK && s.stray_bytes > 0)
        status = read_gaps(&s, true, error);
    pcow_add_finding(at, PCOW_TRACE_GAP, NULL, &s.subjects);
    char detail[64];
    (void)snprintf(detail, sizeof detail, "%zu bytes belong to no chunk", s.stray_bytes);
    if (s.stray_bytes > 0)
        pcow_note_finding(at, PCOW_TRACE_UNCHECKED, detail);
    pcow_buffer_free(&s.ranges);
    pcow_buffer_free(&s.bytes);
    return status;
}

#include "dataset/locate/join.h"

#include "dataset/locate/prune.h"
#include "dataset/locate/segments.h"
#include "surgery/leaf_reader.h"

enum {
    SHARES = 32, /* a segment and a bucket each take about one such of the budget */
    MOST_BUCKETS = 4096,
    LEAST_SEGMENT_ROWS = 256,
    ROWS_AT_ONCE = 1 << 15,
    BYTES_AT_ONCE = 4 << 20,
    KEYS_A_MARK_WORD = 4,
    STEPS_UNWATCHED = 8
};

/* The segments of a file or of the batch. Each task makes those of some rows. */
typedef struct side {
    pcow_buffer *segments; /* by task */
    size_t task_count;
    pcow_arena arena;
} side;

typedef struct join {
    pcow_call *call;
    pcow_bucketing how;
    const bool *wanted;
    side batch;
    side *files;
    uint32_t *of_row;
    pcow_buffer *matches;
    atomic_size_t distinct;
    atomic_size_t pages;
    _Atomic uint64_t rows_done;
    uint64_t rows_total;
    pcow_arena arena;
} join;

static void side_free(side *s) {
    for (size_t i = 0; i < s->task_count; i++)
        pcow_segments_free(&s->segments[i]);
    pcow_arena_free(&s->arena);
    *s = (side){0};
}

static pcow_status side_begin(side *s, size_t task_count, pcow_error *error) {
    s->segments = PCOW_NEW(&s->arena, pcow_buffer, task_count);
    s->task_count = s->segments ? task_count : 0;
    return pcow_arena_status(&s->arena, error);
}

static void join_free(join *j) {
    side_free(&j->batch);
    for (size_t i = 0; j->files && i < j->call->listing.file_count; i++)
        side_free(&j->files[i]);
    pcow_arena_free(&j->arena);
}

static pcow_status report_progress(join *j, pcow_error *error) {
    return pcow_pool_progress(j->call->pool, "finding rows", j->rows_done, j->rows_total, error);
}

static pcow_status cut_batch(void *context, size_t task, pcow_error *error) {
    join *j = context;
    PCOW_TRY(report_progress(j, error));
    const pcow_keys *keys = j->how.keys;
    const size_t first = task * j->how.segment_rows;
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_part_rows *parts = PCOW_NEW(&arena, pcow_part_rows, keys->part_count);
    PCOW_TRY_MEMORY(parts, error);
    for (size_t i = 0; i < keys->part_count; i++) {
        const pcow_column *column = &keys->parts[i].column;
        const pcow_records *records = &column->cells->records;
        parts[i] = pcow_part_is_stored(&keys->parts[i])
                       ? (pcow_part_rows){records, column->values,
                                          .next_value = pcow_records_values_before(records, first)}
                       : (pcow_part_rows){.ids = keys->parts[i].set.ids};
    }
    PCOW_AUTO(pcow_segmenter) s = {&j->how, &j->batch.segments[task], .is_batch = true};
    const size_t count = PCOW_MIN(j->how.segment_rows, keys->input->rows - first);
    PCOW_TRY(pcow_segmenter_add(&s, parts, first, count, (int64_t)first, error));
    return pcow_segmenter_flush(&s, error);
}

typedef struct file_cut {
    join *whole;
    const pcow_data_file *listed;
    side *own;
    pcow_file *file;
    const pcow_node **nodes; /* by part; NULL for a partition column */
    size_t *first_groups;    /* of each task, and the end */
} file_cut;

typedef struct part_reader {
    pcow_leaf_reader leaf;
    pcow_values canonical;
} part_reader;

/* One task of that. */
typedef struct reading {
    const file_cut *cut;
    size_t part_count; /* 0 until the next two are there */
    part_reader *readers;
    pcow_part_rows *parts;
    pcow_segmenter segmenter;
    pcow_arena arena;
} reading;

static void reading_free(reading *r) {
    for (size_t i = 0; i < r->part_count; i++) {
        pcow_leaf_reader_free(&r->readers[i].leaf);
        pcow_values_free(&r->readers[i].canonical);
    }
    pcow_segmenter_free(&r->segmenter);
    pcow_arena_free(&r->arena);
}

/* Lowers `rows` to as many as the part has ready. */
static pcow_status fill_part(reading *r, size_t part, size_t *rows, pcow_error *error) {
    part_reader *reader = &r->readers[part];
    const pcow_records *ready = &reader->leaf.ready;
    PCOW_TRY(pcow_leaf_reader_fill(&reader->leaf, ROWS_AT_ONCE, BYTES_AT_ONCE, error));
    r->parts[part] =
        (pcow_part_rows){ready, .values = pcow_canonical_values(&ready->leaf->type, &ready->values,
                                                                &reader->canonical)};
    *rows = PCOW_MIN(*rows, ready->rows);
    return pcow_values_status(&reader->canonical, error);
}

static pcow_status read_rows(reading *r, const pcow_row_group *group, pcow_error *error) {
    const pcow_node **nodes = r->cut->nodes;
    for (size_t done = 0, rows; done < (size_t)group->rows; done += rows) {
        PCOW_TRY(report_progress(r->cut->whole, error));
        rows = (size_t)group->rows - done;
        for (size_t i = 0; i < r->part_count; i++)
            if (nodes[i])
                PCOW_TRY(pcow_in_column(fill_part(r, i, &rows, error), error, nodes[i]->path));
        PCOW_TRY(pcow_segmenter_add(&r->segmenter, r->parts, 0, rows,
                                    group->first_row + (int64_t)done, error));
        for (size_t i = 0; i < r->part_count; i++)
            if (nodes[i])
                PCOW_TRY(pcow_leaf_reader_drop(&r->readers[i].leaf, rows, error));
    }
    return PCOW_OK;
}

static pcow_status read_group(reading *r, size_t number, pcow_error *error) {
    const file_cut *cut = r->cut;
    const pcow_key_part *parts = cut->whole->how.keys->parts;
    const pcow_row_group *group = &cut->file->footer.groups[number];
    const pcow_wanted all = {number, NULL, (size_t)group->rows};
    bool may_match = group->rows > 0;
    for (size_t i = 0; may_match && i < r->part_count; i++)
        if (cut->nodes[i])
            PCOW_TRY(pcow_prune_chunk(&parts[i], cut->file, number, cut->nodes[i]->first_leaf,
                                      &may_match, error));
    if (!may_match)
        return PCOW_OK;
    for (size_t i = 0; i < r->part_count; i++) {
        if (cut->nodes[i])
            PCOW_TRY(pcow_leaf_reader_start(&r->readers[i].leaf, cut->file,
                                            cut->nodes[i]->first_leaf, all, error));
        else
            r->parts[i].id = pcow_part_id_of(&parts[i], cut->listed);
    }
    PCOW_TRY(read_rows(r, group, error));
    for (size_t i = 0; i < r->part_count; i++)
        cut->whole->pages += r->readers[i].leaf.chunk.pages_decoded;
    return PCOW_OK;
}

static pcow_status cut_groups(void *context, size_t task, pcow_error *error) {
    const file_cut *cut = context;
    const size_t count = cut->whole->how.keys->part_count;
    PCOW_AUTO(reading)
    r = {cut, .segmenter = {&cut->whole->how, .segments = &cut->own->segments[task]}};
    r.readers = PCOW_NEW(&r.arena, part_reader, count);
    r.parts = PCOW_NEW(&r.arena, pcow_part_rows, count);
    PCOW_TRY(pcow_arena_status(&r.arena, error));
    r.part_count = count;
    for (size_t group = cut->first_groups[task]; group < cut->first_groups[task + 1]; group++) {
        PCOW_TRY(pcow_in_row_group(read_group(&r, group, error), error, group));
        cut->whole->rows_done += (uint64_t)cut->file->footer.groups[group].rows;
    }
    return pcow_segmenter_flush(&r.segmenter, error);
}

static pcow_status cut_open_file(file_cut *cut, pcow_error *error) {
    const pcow_keys *keys = cut->whole->how.keys;
    const pcow_footer *footer = &cut->file->footer;
    PCOW_AUTO(pcow_arena) arena = {0};
    cut->nodes = PCOW_NEW(&arena, const pcow_node *, keys->part_count);
    cut->first_groups = PCOW_NEW(&arena, size_t, footer->group_count + 1);
    PCOW_TRY(pcow_arena_status(&arena, error));
    for (size_t i = 0; i < keys->part_count; i++) {
        if (!pcow_part_is_stored(&keys->parts[i]))
            continue;
        PCOW_TRY(pcow_part_find(&keys->parts[i], &footer->schema, &cut->nodes[i], error));
        if (!cut->nodes[i])
            return PCOW_OK;
    }
    size_t tasks = 0;
    for (size_t group = 0; group < footer->group_count; cut->first_groups[++tasks] = group)
        for (size_t rows = 0; group < footer->group_count && rows < cut->whole->how.segment_rows;)
            rows += (size_t)footer->groups[group++].rows;
    PCOW_TRY(side_begin(cut->own, tasks, error));
    return pcow_pool_for(cut->whole->call->pool, tasks, cut_groups, cut, error);
}

static pcow_status cut_file(void *context, size_t number, pcow_error *error) {
    join *j = context;
    if (!j->wanted[number])
        return PCOW_OK;
    const pcow_keys *keys = j->how.keys;
    file_cut cut = {j, &j->call->listing.files[number], .own = &j->files[number]};
    PCOW_TRY(pcow_data_file_open_keyed(cut.listed, keys->stored_names, keys->stored_count,
                                       &cut.file, error));
    const pcow_status status = cut_open_file(&cut, error);
    pcow_file_close(cut.file);
    return pcow_in_file(status, error, cut.listed->path);
}

/* The distinct keys of one bucket of the batch. */
typedef struct bucket {
    size_t number;
    size_t steps;
    pcow_dictionary keys;
    pcow_buffer ids; /* uint32_t, for each of them */
    pcow_buffer scratch;
} bucket;

static void bucket_free(bucket *b) {
    pcow_dictionary_close(&b->keys);
    pcow_buffer_free(&b->ids);
    pcow_buffer_free(&b->scratch);
}

/* A step to another segment makes far more resident than it reads. */
static void note_step(bucket *b, const pcow_segment *segment) {
    if (++b->steps % STEPS_UNWATCHED == 0)
        pcow_spill_relieve(segment->arena.spill);
}

static pcow_status learn_keys(join *j, bucket *b, const pcow_segment *segment, pcow_error *error) {
    note_step(b, segment);
    const pcow_values keys = pcow_segment_bucket(segment, b->number);
    const uint32_t *rows = segment->rows + segment->starts[b->number];
    pcow_buffer_clear(&b->scratch);
    uint32_t *entries = (void *)pcow_buffer_extend(&b->scratch, keys.count * sizeof *entries);
    PCOW_TRY_MEMORY(entries && pcow_buffer_reserve(&b->ids, b->scratch.size), error);
    PCOW_TRY(pcow_dictionary_add(&b->keys, &keys, entries, error));
    for (size_t i = 0; i < keys.count; i++) {
        const uint32_t row = (uint32_t)segment->first_row + rows[i];
        if (entries[i] == PCOW_ITEM_COUNT(uint32_t, b->ids))
            pcow_buffer_append_u32(&b->ids, row);
        else
            j->of_row[row] = PCOW_ITEMS(uint32_t, b->ids)[entries[i]];
    }
    return PCOW_OK;
}

static void find_keys(bucket *b, const pcow_segment *segment) {
    note_step(b, segment);
    const pcow_values keys = pcow_segment_bucket(segment, b->number);
    uint32_t *ids = segment->ids + segment->starts[b->number];
    if (keys.count == 0 || pcow_value_set_find_all(&b->keys.set, &keys, ids) == 0)
        return;
    for (size_t i = 0; i < keys.count; i++)
        ids[i] = ids[i] == PCOW_NONE ? PCOW_NONE : PCOW_ITEMS(uint32_t, b->ids)[ids[i]];
}

static pcow_status match_bucket(void *context, size_t number, pcow_error *error) {
    join *j = context;
    PCOW_TRY(report_progress(j, error));
    PCOW_AUTO(bucket) b = {.number = number};
    const pcow_values none = {.width = PCOW_ITEMS(pcow_segment, *j->batch.segments)->keys.width};
    PCOW_TRY(pcow_dictionary_open(&b.keys, &none, error));
    for (size_t task = 0; task < j->batch.task_count; task++)
        PCOW_EACH (const pcow_segment, segment, j->batch.segments[task])
            PCOW_TRY(learn_keys(j, &b, segment, error));
    j->distinct += b.keys.entries.count;
    for (const side *file = j->files; file < j->files + j->call->listing.file_count; file++)
        for (size_t task = 0; task < file->task_count; task++)
            PCOW_EACH (const pcow_segment, segment, file->segments[task])
                find_keys(&b, segment);
    return PCOW_OK;
}

static pcow_status list_segment(const pcow_segment *segment, pcow_buffer *matches,
                                pcow_error *error) {
    PCOW_AUTO(pcow_buffer) by_row = {0};
    pcow_buffer_fill(&by_row, 0xFF, segment->row_count * sizeof(uint32_t));
    PCOW_TRY(pcow_buffer_status(&by_row, error));
    uint32_t *ids = PCOW_ITEMS(uint32_t, by_row);
    for (size_t i = 0; i < segment->keys.count; i++)
        ids[segment->rows[i]] = segment->ids[i];
    for (size_t row = 0; row < segment->row_count; row++)
        if (ids[row] != PCOW_NONE)
            pcow_buffer_append(matches, &(pcow_match){segment->first_row + (int64_t)row, ids[row]},
                               sizeof(pcow_match));
    return pcow_buffer_status(matches, error);
}

static pcow_status list_matches(void *context, size_t number, pcow_error *error) {
    const join *j = context;
    side *file = &j->files[number];
    for (size_t task = 0; task < file->task_count; task++)
        PCOW_EACH (const pcow_segment, segment, file->segments[task])
            PCOW_TRY(list_segment(segment, &j->matches[number], error));
    side_free(file);
    return PCOW_OK;
}

static pcow_status prepare(join *j, pcow_keys *keys, pcow_error *error) {
    const pcow_listing *listing = &j->call->listing;
    const size_t rows = keys->input->rows, budget = pcow_spill_budget(keys->input->spill);
    const size_t shares = pcow_keys_memory(keys) / (budget / SHARES + 1) + 1;
    j->how = (pcow_bucketing){keys, PCOW_MIN(PCOW_MIN(shares, rows), (size_t)MOST_BUCKETS),
                              .segment_rows = PCOW_MAX(rows / shares, (size_t)LEAST_SEGMENT_ROWS)};
    for (size_t i = 0; i < listing->file_count; i++)
        j->rows_total += j->wanted[i] ? (uint64_t)listing->files[i].rows : 0;
    if (j->rows_total / 2 > rows) {
        j->how.mark_words = PCOW_MIN(rows / KEYS_A_MARK_WORD, budget / 8 / sizeof(uint64_t)) + 1;
        j->how.marks = PCOW_NEW(&j->arena, _Atomic uint64_t, j->how.mark_words);
    }
    j->files = PCOW_NEW(&j->arena, side, listing->file_count);
    keys->of_row = j->of_row = PCOW_NEW(&keys->arena, uint32_t, rows);
    PCOW_TRY_MEMORY(j->of_row && !j->arena.failed, error);
    for (uint32_t row = 0; row < rows; row++)
        j->of_row[row] = row;
    return side_begin(&j->batch, (rows - 1) / j->how.segment_rows + 1, error);
}

pcow_status pcow_join_keys(pcow_call *call, pcow_keys *keys, const bool *wanted,
                           pcow_buffer *matches, int64_t *pages, pcow_error *error) {
    PCOW_AUTO(join) j = {call, .wanted = wanted, .matches = matches};
    PCOW_TRY(prepare(&j, keys, error));
    PCOW_TRY(pcow_pool_for(call->pool, j.batch.task_count, cut_batch, &j, error));
    PCOW_TRY(pcow_pool_for(call->pool, call->listing.file_count, cut_file, &j, error));
    PCOW_TRY(pcow_pool_for(call->pool, j.how.bucket_count, match_bucket, &j, error));
    side_free(&j.batch);
    keys->distinct = j.distinct;
    *pages += (int64_t)j.pages;
    return pcow_pool_for(call->pool, call->listing.file_count, list_matches, &j, error);
}

#include "dataset/erase/row_values.h"

#include <stdlib.h>

#include "base/cursor.h"
#include "base/names.h"
#include "dataset/erase/audit.h"
#include "dataset/erase/cells.h"
#include "dataset/erase/redaction.h"
#include "dataset/erase/rows.h"

/* What one leaf of one file holds in the rows that match. */
typedef struct haul {
    const pcow_leaf *leaf;
    bool is_certain; /* that the values are wanted, whatever the chunks look like */
    pcow_values values;
    pcow_buffer owners;
} haul;

/* Some writers leave no sign of a category but this. */
static pcow_status has_unused_entry(pcow_cell_reader *reader, bool *has, pcow_error *error) {
    pcow_chunk *chunk = &reader->chunk;
    *has = false;
    for (size_t i = 0; i < chunk->page_count; i++)
        if (!pcow_uses_dictionary(chunk->pages[i].header.encoding))
            return PCOW_OK;
    PCOW_TRY(pcow_chunk_load_dictionary(chunk, reader->workspace, error));
    size_t unused = chunk->dictionary.count;
    bool *is_used = calloc(unused + 1, sizeof *is_used);
    pcow_status status = is_used ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
    pcow_records *page = &reader->workspace->page;
    for (size_t i = 0; status == PCOW_OK && unused > 0 && i < chunk->page_count; i++) {
        pcow_records_reset(page, chunk->leaf, true);
        status = pcow_chunk_read_page(chunk, i, reader->workspace, error);
        for (size_t n = 0; status == PCOW_OK && n < page->values.count; n++) {
            unused -= !is_used[pcow_records_indices(page)[n]];
            is_used[pcow_records_indices(page)[n]] = true;
        }
    }
    free(is_used);
    *has = unused > 0;
    return status;
}

static pcow_status haul_chunk(void *context, pcow_cell_reader *reader, pcow_error *error) {
    haul *h = context;
    bool is_wanted = h->is_certain;
    if (!is_wanted)
        PCOW_TRY(has_unused_entry(reader, &is_wanted, error));
    if (!is_wanted)
        return PCOW_OK;
    PCOW_TRY(pcow_cell_reader_take(reader, error));
    pcow_span span = {0};
    for (size_t row = 0; row < reader->count; row++) {
        span = pcow_records_next(&reader->cells, span, 1);
        for (size_t i = span.value; i < span.value + span.values; i++) {
            uint8_t scratch[PCOW_CANONICAL_SCRATCH];
            const pcow_bytes value = pcow_values_get(&reader->cells.values, i);
            pcow_values_append(&h->values, pcow_key_canonical(&h->leaf->type, value, scratch));
            pcow_buffer_append_u32(&h->owners, (uint32_t)reader->matches[row].batch_row);
        }
    }
    PCOW_TRY(pcow_values_status(&h->values, error));
    return pcow_buffer_status(&h->owners, error);
}

/* Files are read on all threads, and their hauls join the inquiry in order. */
typedef struct gathering {
    pcow_inquiry *inquiry;
    const pcow_forget_options *options;
    const pcow_buffer *matches;
    struct file_haul {
        pcow_file *file;
        haul *leaves;
        pcow_arena arena;
    } * files;
} gathering;

static bool is_in_key(const pcow_inquiry *inquiry, const pcow_schema *schema, size_t leaf) {
    for (size_t i = 0; i < inquiry->keys->part_count; i++) {
        const pcow_node *node = pcow_schema_lookup(schema, inquiry->keys->parts[i].name);
        if (node && node->first_leaf == leaf)
            return true;
    }
    return false;
}

static pcow_status haul_file(void *context, size_t index, pcow_error *error) {
    const gathering *g = context;
    pcow_call *call = g->inquiry->call;
    struct file_haul *into = &g->files[index];
    if (g->matches[index].size == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_data_file_open(&call->listing.files[index], &into->file, error));
    const pcow_schema *schema = &into->file->footer.schema;
    const pcow_conventions *conventions;
    PCOW_TRY(pcow_conventions_read(&into->file->footer, &into->arena, &conventions, error));
    into->leaves = PCOW_NEW(&into->arena, haul, schema->leaf_count);
    PCOW_TRY(pcow_arena_status(&into->arena, error));
    for (size_t i = 0; i < schema->leaf_count; i++) {
        const pcow_leaf *leaf = &schema->leaves[i];
        haul *h = &into->leaves[i];
        h->leaf = leaf;
        h->is_certain = g->options->redact_count || pcow_conventions_categories(conventions, i);
        pcow_values_reset(&h->values, pcow_canonical_type(&leaf->type).width);
        if (!leaf->node->is_dropped && pcow_is_erased(g->options, leaf->path) &&
            !is_in_key(g->inquiry, schema, i) &&
            (h->is_certain || leaf->type.physical == PCOW_BYTE_ARRAY))
            PCOW_TRY(pcow_for_matched_chunks(call, into->file, i, &g->matches[index], haul_chunk, h,
                                             error));
    }
    return PCOW_OK;
}

static pcow_sought *sought_for(pcow_inquiry *inquiry, const pcow_schema *schema, size_t number) {
    const pcow_leaf *leaf = &schema->leaves[number];
    for (size_t i = inquiry->keys->part_count; i < pcow_sought_count(inquiry); i++) {
        pcow_sought *sought = pcow_sought_at(inquiry, i);
        if (pcow_same_name(sought->column, leaf->path) &&
            (strcmp(sought->column, leaf->path) == 0 ||
             pcow_sought_leaf(sought, schema) == number) &&
            pcow_check_comparable(&leaf->type, &sought->type, NULL) == PCOW_OK)
            return sought;
    }
    return pcow_inquiry_add(inquiry, leaf->path, &leaf->type);
}

static void free_hauls(struct file_haul *hauls) {
    for (size_t i = 0; hauls->leaves && i < hauls->file->footer.schema.leaf_count; i++) {
        pcow_values_free(&hauls->leaves[i].values);
        pcow_buffer_free(&hauls->leaves[i].owners);
    }
    pcow_file_close(hauls->file);
    pcow_arena_free(&hauls->arena);
    *hauls = (struct file_haul){0};
}

static pcow_status merge_file(void *context, size_t index, pcow_error *error) {
    const gathering *g = context;
    struct file_haul *hauls = &g->files[index];
    for (size_t i = 0; hauls->leaves && i < hauls->file->footer.schema.leaf_count; i++) {
        const haul *h = &hauls->leaves[i];
        if (h->values.count == 0)
            continue;
        pcow_sought *sought = sought_for(g->inquiry, &hauls->file->footer.schema, i);
        if (!sought)
            return PCOW_OUT_OF_MEMORY(error);
        pcow_values_append_range(&sought->values, &h->values, 0, h->values.count);
        pcow_buffer_append(&sought->owners, h->owners.data, h->owners.size);
    }
    free_hauls(hauls);
    return PCOW_OK;
}

static size_t one_open_file(void *context, size_t index) {
    return ((const gathering *)context)->matches[index].size > 0;
}

static pcow_status gather(gathering *g, pcow_error *error) {
    enum { FILES_AT_ONCE = 16 };
    const size_t count = g->inquiry->call->listing.file_count;
    g->files = calloc(count + 1, sizeof *g->files);
    if (!g->files)
        return PCOW_OUT_OF_MEMORY(error);
    const pcow_pipeline pipeline = {count, g, haul_file, merge_file, one_open_file, FILES_AT_ONCE};
    const pcow_status status = pcow_pool_pipeline(g->inquiry->call->pool, &pipeline, error);
    for (size_t i = 0; i < count; i++)
        free_hauls(&g->files[i]);
    free(g->files);
    return status;
}

/* For each value: its column's path and itself, each after its size, and then its subject. */
void pcow_row_values_encode(const pcow_inquiry *inquiry, pcow_buffer *out) {
    for (size_t i = inquiry->keys->part_count; i < pcow_sought_count(inquiry); i++) {
        const pcow_sought *sought = pcow_sought_at(inquiry, i);
        for (uint32_t id = 0; id < sought->values.count; id++) {
            if (sought->set->ids[id] != id || !pcow_is_wanted(sought, id))
                continue;
            const pcow_bytes fields[] = {pcow_bytes_of_text(sought->column),
                                         pcow_values_get(&sought->values, id)};
            for (size_t n = 0; n < PCOW_COUNT_OF(fields); n++) {
                pcow_buffer_append_u32(out, (uint32_t)fields[n].size);
                pcow_buffer_append(out, fields[n].data, fields[n].size);
            }
            pcow_buffer_append_u32(out, pcow_subject_of(sought, id));
        }
    }
}

/* NULL if no file here has the column. */
static pcow_sought *sought_by_path(pcow_inquiry *inquiry, const char *path) {
    for (size_t i = 0; path && i < pcow_layout_count(inquiry->call); i++) {
        const pcow_schema *schema = pcow_layout_at(inquiry->call, i)->schema;
        for (size_t leaf = 0; leaf < schema->leaf_count; leaf++)
            if (pcow_same_name(schema->leaves[leaf].path, path) &&
                schema->leaves[leaf].type.logical != PCOW_LOGICAL_NULL)
                return sought_for(inquiry, schema, leaf);
    }
    return NULL;
}

static pcow_status take_from_parts(pcow_inquiry *inquiry, pcow_bytes encoded, pcow_error *error) {
    pcow_bytes column = {0};
    pcow_sought *sought = NULL;
    for (pcow_cursor in = pcow_cursor_of(encoded); in.left > 0;) {
        const pcow_bytes path = pcow_cursor_take(&in, pcow_cursor_u32(&in));
        const pcow_bytes value = pcow_cursor_take(&in, pcow_cursor_u32(&in));
        const uint32_t subject = pcow_cursor_u32(&in);
        if (in.failed || subject >= inquiry->keys->input->rows)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "these are not the parts' row values");
        if (!pcow_bytes_equal(column, path))
            sought = sought_by_path(inquiry, pcow_arena_text(&inquiry->arena, column = path));
        if (!sought || (sought->values.width && sought->values.width != value.size))
            continue;
        pcow_values_append(&sought->values, value);
        pcow_buffer_append_u32(&sought->owners, subject);
    }
    return pcow_arena_status(&inquiry->arena, error);
}

/* A redaction's new values stand in the subjects' rows from now on. */
static pcow_status spare_replacements(const gathering *g, const pcow_schema *schema,
                                      pcow_error *error) {
    pcow_batch batch;
    PCOW_TRY(pcow_redaction_batch(g->options, schema, &batch, error));
    for (size_t i = 0; i < pcow_sought_count(g->inquiry); i++) {
        pcow_sought *sought = pcow_sought_at(g->inquiry, i);
        const size_t leaf = pcow_sought_leaf(sought, schema);
        if (leaf == SIZE_MAX || batch.leaves[leaf].kind != PCOW_CELLS_GIVEN)
            continue;
        const pcow_values *values = &batch.leaves[leaf].records.values;
        if (values->count > 0)
            pcow_spare(sought,
                       pcow_sought_find(sought, &schema->leaves[leaf], pcow_values_get(values, 0)));
    }
    pcow_batch_free(&batch);
    return PCOW_OK;
}

void pcow_spare_kept_keys(pcow_inquiry *inquiry, const pcow_forget_options *options) {
    inquiry->keys_stay = true;
    for (size_t i = 0; i < inquiry->keys->part_count; i++) {
        pcow_sought *sought = pcow_sought_at(inquiry, i);
        const bool stays = !pcow_is_erased(options, sought->column);
        inquiry->keys_stay &= stays;
        for (uint32_t id = 0; stays && id < sought->set->values->count; id++)
            pcow_spare(sought, sought->set->ids[id]);
    }
}

static pcow_status spare_what_is_kept(const gathering *g, pcow_error *error) {
    pcow_spare_kept_keys(g->inquiry, g->options);
    const pcow_call *call = g->inquiry->call;
    for (size_t i = 0; g->options->redact_count && i < pcow_layout_count(call); i++) {
        const pcow_layout *layout = pcow_layout_at(call, i);
        PCOW_TRY(
            pcow_in_file(spare_replacements(g, layout->schema, error), error, layout->model->path));
    }
    return PCOW_OK;
}

static pcow_status spare_in_file(void *context, size_t index, const pcow_file *file,
                                 pcow_error *error) {
    const gathering *g = context;
    return pcow_spare_shared(g->inquiry, &g->inquiry->call->listing.files[index], file,
                             &g->matches[index], error);
}

pcow_status pcow_seek_row_values(pcow_inquiry *inquiry, const pcow_forget_options *options,
                                 const pcow_buffer *matches, pcow_error *error) {
    gathering g = {inquiry, options, matches, NULL};
    PCOW_TRY(gather(&g, error));
    if (options->row_values)
        PCOW_TRY(take_from_parts(
            inquiry, pcow_bytes_of(options->row_values, options->row_values_size), error));
    for (size_t i = inquiry->keys->part_count; i < pcow_sought_count(inquiry); i++)
        PCOW_TRY(pcow_inquiry_seal(inquiry, pcow_sought_at(inquiry, i), error));
    PCOW_TRY(spare_what_is_kept(&g, error));
    return pcow_may_be_shared(inquiry) ? pcow_for_each_file(inquiry->call, spare_in_file, &g, error)
                                       : PCOW_OK;
}

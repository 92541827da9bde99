/* Widens an inquiry to what the subjects' rows hold outside the key, where that may stand in
 * other chunks too: in the redacted columns, and in categories, which writers repeat in the
 * dictionary of every row group. */
#include "base/cursor.h"
#include "base/names.h"
#include "dataset/erase/erasure.h"
#include "dataset/erase/redaction.h"
#include "page/chunk.h"

/* Some writers leave no sign of a category but this. */
static pcow_status has_unused_entry(pcow_chunk *chunk, pcow_workspace *workspace, bool *has,
                                    pcow_error *error) {
    for (size_t i = 0; i < chunk->page_count; i++)
        if (!pcow_uses_dictionary(chunk->pages[i].header.encoding))
            return PCOW_OK;
    PCOW_TRY(pcow_chunk_load_dictionary(chunk, workspace, error));
    size_t unused = chunk->dictionary.count;
    bool *is_used = PCOW_NEW(&chunk->arena, bool, unused);
    PCOW_TRY_MEMORY(is_used, error);
    pcow_records *page = &workspace->page;
    for (size_t i = 0; unused > 0 && i < chunk->page_count; i++) {
        pcow_records_reset(page, chunk->leaf, true);
        PCOW_TRY(pcow_chunk_read_page(chunk, i, workspace, error));
        for (size_t n = 0; n < page->values.count; n++) {
            unused -= !is_used[pcow_records_indices(page)[n]];
            is_used[pcow_records_indices(page)[n]] = true;
        }
    }
    *has = unused > 0;
    return PCOW_OK;
}

/* Adds what the matches hold in a chunk. */
static pcow_status take_cells(pcow_chunk *chunk, const pcow_buffer *matches,
                              pcow_workspace *workspace, pcow_sought *into, pcow_error *error) {
    const size_t count = PCOW_ITEM_COUNT(pcow_match, *matches);
    int64_t *rows = pcow_rows_of(matches, &chunk->arena);
    PCOW_TRY_MEMORY(rows && into, error);
    for (size_t i = 0; i < count; i++)
        rows[i] -= chunk->footer->groups[chunk->group].first_row;
    PCOW_AUTO(pcow_records) cells = {0};
    pcow_records_reset(&cells, chunk->leaf, false);
    PCOW_TRY(pcow_chunk_take(chunk, rows, count, workspace, &cells, error));
    pcow_span span = {0};
    PCOW_EACH (const pcow_match, match, *matches) {
        span = pcow_records_next(&cells, span, 1);
        for (size_t i = span.value; i < span.value + span.values; i++) {
            uint8_t scratch[PCOW_CANONICAL_SCRATCH];
            const pcow_bytes value = pcow_values_get(&cells.values, i);
            pcow_values_append(&into->values, pcow_key_canonical(&into->type, value, scratch));
            pcow_buffer_append_u32(&into->owners, (uint32_t)match->batch_row);
        }
    }
    PCOW_TRY(pcow_values_status(&into->values, error));
    return pcow_buffer_status(&into->owners, error);
}

static bool is_in_key(const pcow_inquiry *inquiry, const pcow_schema *schema, size_t leaf) {
    for (size_t i = 0; i < inquiry->keys->part_count; i++) {
        const pcow_node *node = pcow_schema_lookup(schema, inquiry->keys->parts[i].name);
        if (node && node->first_leaf == leaf)
            return true;
    }
    return false;
}

/* `context` has an inquiry for each file, to hold what is found there. */
static pcow_status read_file(void *context, pcow_site at, pcow_buffer *matches, pcow_error *error) {
    pcow_inquiry *found = (pcow_inquiry *)context + pcow_file_number(at);
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(&at.inquiry->call->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    PCOW_AUTO(pcow_arena) arena = {0};
    const pcow_footer *footer = &at.file->footer;
    const pcow_conventions *conventions;
    PCOW_TRY(pcow_conventions_read(footer, &arena, &conventions, error));
    for (size_t i = 0; i < footer->schema.leaf_count; i++) {
        const pcow_leaf *leaf = &footer->schema.leaves[i];
        const bool is_certain =
            at.inquiry->options->redact_count || pcow_conventions_categories(conventions, i);
        if (leaf->node->is_dropped || !pcow_is_erased(at.inquiry, leaf->path) ||
            is_in_key(at.inquiry, &footer->schema, i) ||
            !(is_certain || leaf->type.physical == PCOW_BYTE_ARRAY))
            continue;
        pcow_sought *sought = NULL;
        for (pcow_group_matches some = {0}; pcow_next_group(at.file, matches, &some);) {
            PCOW_SCOPED_CHUNK chunk = {0};
            PCOW_TRY(pcow_chunk_open(&chunk, &at.file->source, footer, some.group, i, error));
            bool is_wanted = is_certain;
            if (!is_wanted)
                PCOW_TRY(has_unused_entry(&chunk, workspace, &is_wanted, error));
            if (!is_wanted)
                continue;
            sought = sought ? sought : pcow_inquiry_add(found, leaf->path, &leaf->type);
            PCOW_TRY(take_cells(&chunk, &some.matches, workspace, sought, error));
        }
    }
    return PCOW_OK;
}

/* The schema may have another column whose path differs only in case. */
static pcow_sought *sought_for(pcow_inquiry *inquiry, const pcow_schema *schema, const char *path,
                               const pcow_type *type) {
    for (size_t i = inquiry->keys->part_count; i < pcow_sought_count(inquiry); i++) {
        pcow_sought *sought = pcow_sought_at(inquiry, i);
        if (!pcow_same_name(sought->column, path) ||
            pcow_check_comparable(type, &sought->type, NULL) != PCOW_OK)
            continue;
        const size_t leaf = pcow_sought_leaf(sought, schema);
        if (strcmp(sought->column, path) == 0 ||
            (leaf != SIZE_MAX && strcmp(schema->leaves[leaf].path, path) == 0))
            return sought;
    }
    return pcow_inquiry_add(inquiry, path, type);
}

/* Files are read on all threads, and their values join the inquiry in order. */
static pcow_status gather(pcow_erasure *e, pcow_error *error) {
    const pcow_listing *listing = &e->call.listing;
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_inquiry *by_file = PCOW_NEW(&arena, pcow_inquiry, listing->file_count);
    PCOW_TRY_MEMORY(by_file, error);
    pcow_status status = pcow_for_files(e, true, read_file, by_file, error);
    for (size_t i = 0; i < listing->file_count; i++) {
        for (size_t n = 0; status == PCOW_OK && n < pcow_sought_count(&by_file[i]); n++) {
            const pcow_sought *more = pcow_sought_at(&by_file[i], n);
            if (more->values.count == 0)
                continue;
            pcow_sought *sought = sought_for(&e->inquiry, listing->files[i].layout->schema,
                                             more->column, &more->type);
            if (!sought) {
                status = PCOW_OUT_OF_MEMORY(error);
                break;
            }
            pcow_values_append_range(&sought->values, &more->values, 0, more->values.count);
            pcow_buffer_append(&sought->owners, more->owners.data, more->owners.size);
        }
        pcow_inquiry_free(&by_file[i]);
    }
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
        for (const pcow_leaf *leaf = schema->leaves; leaf < schema->leaves + schema->leaf_count;
             leaf++)
            if (pcow_same_name(leaf->path, path) && leaf->type.logical != PCOW_LOGICAL_NULL)
                return sought_for(inquiry, schema, leaf->path, &leaf->type);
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
static pcow_status spare_replacements(pcow_inquiry *inquiry, const pcow_layout *layout,
                                      pcow_error *error) {
    const pcow_schema *schema = layout->schema;
    PCOW_AUTO(pcow_batch) batch = {0};
    PCOW_TRY(pcow_in_file(pcow_redaction_batch(inquiry->options, schema, &batch, error), error,
                          layout->model->path));
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++) {
        pcow_sought *sought = pcow_sought_at(inquiry, i);
        const size_t leaf = pcow_sought_leaf(sought, schema);
        if (leaf == SIZE_MAX || batch.leaves[leaf].kind != PCOW_CELLS_GIVEN)
            continue;
        const pcow_values *values = &batch.leaves[leaf].records.values;
        if (values->count > 0)
            pcow_spare(sought,
                       pcow_sought_find(sought, &schema->leaves[leaf], pcow_values_get(values, 0)));
    }
    return PCOW_OK;
}

void pcow_spare_kept_keys(pcow_inquiry *inquiry) {
    inquiry->keys_stay = true;
    for (size_t i = 0; i < inquiry->keys->part_count; i++) {
        pcow_sought *sought = pcow_sought_at(inquiry, i);
        const bool stays = !pcow_is_erased(inquiry, sought->column);
        inquiry->keys_stay &= stays;
        for (uint32_t id = 0; stays && id < sought->set->values->count; id++)
            pcow_spare(sought, sought->set->ids[id]);
    }
}

static pcow_status spare_in_file(void *context, pcow_site at, pcow_buffer *matches,
                                 pcow_error *error) {
    (void)context;
    return pcow_spare_shared(at, matches, error);
}

pcow_status pcow_seek_row_values(pcow_erasure *e, pcow_error *error) {
    pcow_inquiry *inquiry = &e->inquiry;
    const pcow_forget_options *options = inquiry->options;
    PCOW_TRY(gather(e, error));
    if (options->row_values)
        PCOW_TRY(take_from_parts(
            inquiry, pcow_bytes_of(options->row_values, options->row_values_size), error));
    for (size_t i = inquiry->keys->part_count; i < pcow_sought_count(inquiry); i++)
        PCOW_TRY(pcow_inquiry_seal(inquiry, pcow_sought_at(inquiry, i), error));
    pcow_spare_kept_keys(inquiry);
    for (size_t i = 0; options->redact_count && i < pcow_layout_count(&e->call); i++)
        PCOW_TRY(spare_replacements(inquiry, pcow_layout_at(&e->call, i), error));
    return pcow_may_be_shared(inquiry) ? pcow_for_files(e, false, spare_in_file, NULL, error)
                                       : PCOW_OK;
}

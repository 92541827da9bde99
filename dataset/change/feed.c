#include "dataset/change/feed.h"

#include "dataset/table/format.h"
#include "dataset/table/paths.h"
#include "parquet_cow/storage.h"
#include "surgery/columns/columns.h"

typedef enum kind { NO_CHANGE, DELETE, PREIMAGE, POSTIMAGE, INSERT } kind;

static const char *const WORDS[] = {[NO_CHANGE] = "",
                                    [DELETE] = "delete",
                                    [PREIMAGE] = "update_preimage",
                                    [POSTIMAGE] = "update_postimage",
                                    [INSERT] = "insert"};

typedef struct feed {
    pcow_delivery *delivery;
    pcow_file_plan *const *plans;
    const pcow_events *events;
    const char **paths; /* by result; NULL for one that changes no row */
    pcow_file *donor;   /* of the column that tells the kinds apart */
} feed;

/* Rows in the table's columns. */
typedef struct images {
    pcow_batch batch;
    pcow_buffer kinds; /* a byte for each */
    pcow_records words;
} images;

enum { BEFORE, AFTER, ARRIVING, IMAGE_SETS };

typedef struct job {
    const feed *whole;
    pcow_call *call;
    const pcow_file_plan *plan;
    const pcow_file_result *result;
    pcow_buffer rows;        /* int64_t: those of the old file that change */
    pcow_stored_rows stored; /* their cells, which the images from before borrow */
    pcow_buffer drafts;      /* pcow_draft: those of them that stay */
    images sets[IMAGE_SETS];
    pcow_file *model;
    pcow_edit *edit;
    pcow_arena arena;
} job;

static void job_free(job *j) {
    pcow_edit_free(j->edit);
    pcow_file_close(j->model);
    for (size_t i = 0; i < IMAGE_SETS; i++) {
        pcow_buffer_free(&j->sets[i].kinds);
        pcow_records_free(&j->sets[i].words);
    }
    pcow_batch_free(&j->sets[AFTER].batch);
    pcow_batch_free(&j->sets[ARRIVING].batch);
    pcow_buffer_free(&j->drafts);
    pcow_stored_rows_free(&j->stored);
    pcow_buffer_free(&j->rows);
    pcow_arena_free(&j->arena);
}

static bool has_row(const uint8_t *set, int64_t row) {
    return set && (set[row / 8] >> row % 8 & 1);
}

static pcow_status list_rows(job *j, pcow_error *error) {
    const pcow_file_change *sets = &j->result->rows;
    const pcow_file_plan *plan = j->plan;
    const pcow_match *plain = PCOW_ITEMS(pcow_match, plan->updates);
    size_t updates = 0, folds = 0;
    for (int64_t row = 0; j->result->file && row < j->result->file->rows; row++) {
        const bool stays = has_row(sets->updated, row), goes = has_row(sets->deleted, row);
        if (!stays && !goes && !has_row(sets->moved, row))
            continue;
        if (stays) {
            const bool is_plain =
                updates < PCOW_ITEM_COUNT(pcow_match, plan->updates) && plain[updates].row == row;
            pcow_draft draft =
                is_plain ? (pcow_draft){.history = {(uint32_t)plain[updates++].batch_row, 1}}
                         : PCOW_ITEMS(pcow_draft, plan->fold_drafts)[folds++];
            draft.stored = &j->stored;
            draft.stored_row = PCOW_ITEM_COUNT(int64_t, j->rows);
            pcow_buffer_append(&j->drafts, &draft, sizeof draft);
        }
        pcow_buffer_append(&j->rows, &row, sizeof row);
        pcow_buffer_append_u8(&j->sets[BEFORE].kinds, goes ? DELETE : PREIMAGE);
    }
    PCOW_TRY(pcow_buffer_status(&j->sets[BEFORE].kinds, error));
    PCOW_TRY(pcow_buffer_status(&j->drafts, error));
    return pcow_buffer_status(&j->rows, error);
}

static pcow_status read_before(job *j, pcow_error *error) {
    const pcow_schema *schema = j->call->listing.schema;
    const size_t count = PCOW_ITEM_COUNT(int64_t, j->rows);
    PCOW_TRY(pcow_stored_rows_read(&j->stored, j->call, j->result->file, schema->root,
                                   PCOW_ITEMS(int64_t, j->rows), count, error));
    j->sets[BEFORE].batch = pcow_stored_rows_batch(&j->stored, count, &j->arena);
    return pcow_arena_status(&j->arena, error);
}

static bool is_same_cell(const pcow_records *a, size_t a_row, const pcow_records *b, size_t b_row) {
    const pcow_span x = pcow_records_row(a, a_row), y = pcow_records_row(b, b_row);
    bool is_same = x.slots == y.slots && x.values == y.values;
    for (size_t i = 0; is_same && i < x.slots; i++)
        is_same =
            pcow_records_definition(a, x.slot + i) == pcow_records_definition(b, y.slot + i) &&
            pcow_records_repetition(a, x.slot + i) == pcow_records_repetition(b, y.slot + i);
    for (size_t i = 0; is_same && i < x.values; i++)
        is_same = pcow_bytes_equal(pcow_values_get(&a->values, x.value + i),
                                   pcow_values_get(&b->values, y.value + i));
    return is_same;
}

/* A row in which no cell differs loses both its images. */
static pcow_status make_after(job *j, pcow_error *error) {
    images *after = &j->sets[AFTER];
    PCOW_TRY(pcow_fold(j->whole->events, &j->plan->cast->keyless, &j->drafts, j->call->pool,
                       &j->arena, &after->batch, error));
    for (size_t row = 0; row < after->batch.rows; row++) {
        const size_t old = PCOW_ITEMS(pcow_draft, j->drafts)[row].stored_row;
        bool is_same = true;
        for (size_t i = 0; is_same && i < after->batch.schema->leaf_count; i++)
            is_same = is_same_cell(&j->stored.leaves[i], old, &after->batch.leaves[i].records, row);
        j->sets[BEFORE].kinds.data[old] = is_same ? NO_CHANGE : PREIMAGE;
        pcow_buffer_append_u8(&after->kinds, is_same ? NO_CHANGE : POSTIMAGE);
    }
    return pcow_buffer_status(&after->kinds, error);
}

static pcow_status make_arriving(job *j, pcow_error *error) {
    images *arriving = &j->sets[ARRIVING];
    PCOW_EACH (const pcow_draft, draft, j->plan->arrivals)
        pcow_buffer_append_u8(&arriving->kinds, draft->stored ? POSTIMAGE : INSERT);
    PCOW_TRY(pcow_buffer_status(&arriving->kinds, error));
    return pcow_fold(j->whole->events, &j->plan->cast->whole, &j->plan->arrivals, j->call->pool,
                     &j->arena, &arriving->batch, error);
}

/* The file has the columns of a new data file, and then that of the kinds. */
static pcow_status begin_edit(job *j, pcow_error *error) {
    const pcow_data_file *model = pcow_layout_at(j->call, 0)->model;
    const pcow_footer *donor = &j->whole->donor->footer;
    PCOW_TRY(pcow_data_file_open(model, &j->model, error));
    PCOW_TRY(pcow_edit_new(j->model, &j->edit, error));
    PCOW_TRY(pcow_mapping_conform(model, j->edit, NULL, error));
    PCOW_TRY(pcow_edit_graft(j->edit, j->model->footer.schema.root, donor,
                             donor->schema.root->children, error));
    j->edit->starts_empty = true;
    return pcow_mapping_label(&j->call->mapping, PCOW_AS_STORED, j->edit->view.file, error);
}

static pcow_status append(job *j, images *set, pcow_error *error) {
    const pcow_file *file = j->edit->file;
    const pcow_schema *schema = &file->footer.schema;
    const size_t last = schema->leaf_count - 1;
    pcow_batch *batch = PCOW_NEW(&j->arena, pcow_batch, 1);
    pcow_cells *leaves = PCOW_NEW(&j->arena, pcow_cells, schema->leaf_count);
    size_t *rows = PCOW_NEW(&j->arena, size_t, set->batch.rows), count = 0;
    PCOW_TRY(pcow_arena_status(&j->arena, error));
    pcow_records_reset(&set->words, &schema->leaves[last], false);
    pcow_records_spill(&set->words, j->arena.spill);
    for (size_t row = 0; row < set->batch.rows; row++) {
        pcow_records_add_slot(&set->words, 0, schema->leaves[last].max_definition);
        pcow_values_append(&set->words.values, pcow_bytes_of_text(WORDS[set->kinds.data[row]]));
        if (set->kinds.data[row] != NO_CHANGE)
            rows[count++] = row;
    }
    if (count == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_records_map_rows(&set->words, error));
    for (size_t i = 0; i < set->batch.schema->leaf_count; i++) {
        const pcow_node *own = file->counterparts[set->batch.schema->leaves[i].node->first_element];
        if (own)
            leaves[own->first_leaf] = set->batch.leaves[i];
    }
    leaves[last] = (pcow_cells){.kind = PCOW_CELLS_GIVEN, .records = set->words};
    *batch = (pcow_batch){schema, set->batch.rows, leaves};
    return pcow_edit_add_append(j->edit, (pcow_append){batch, rows, count}, error);
}

/* A partition's directory takes after that of its data, and what holds it after the table's. */
static pcow_status make_directory(job *j, const char *path, pcow_error *error) {
    const char *directory = pcow_parent_of(&j->arena, path), *top = directory;
    const char *like = pcow_parent_of(&j->arena, j->edit->like);
    while (!j->arena.failed && strchr(pcow_base_name(top), '='))
        top = pcow_parent_of(&j->arena, top);
    PCOW_TRY(pcow_arena_status(&j->arena, error));
    PCOW_TRY(pcow_storage_make_directory(top, j->call->dataset->real_path, error));
    return pcow_storage_make_directory(directory, like, error);
}

static pcow_status save(job *j, const char *path, pcow_file_change *told, pcow_error *error) {
    j->edit->like = j->result->file ? j->result->file->path : j->result->path;
    PCOW_TRY(make_directory(j, path, error));
    told->feed_path = path; /* a save that fails late leaves its file */
    pcow_edit_report *report;
    PCOW_TRY(pcow_short_of_commit(
        pcow_edit_save_on(j->edit, path, false, j->call->pool, &report, error), error));
    told->feed_size = report->file->size;
    pcow_edit_report_free(report);
    return PCOW_OK;
}

static pcow_status write_file(void *context, size_t number, pcow_error *error) {
    const feed *f = context;
    pcow_file_result *result = &f->delivery->results[number];
    if (!f->paths[number])
        return PCOW_OK;
    PCOW_AUTO(job) j = {f, f->delivery->call, f->plans[number], .result = result};
    j.rows.spill = j.drafts.spill = j.arena.spill = j.call->arena.spill;
    PCOW_TRY(pcow_pool_progress(j.call->pool, "writing files", number, f->delivery->result_count,
                                error));
    PCOW_TRY(list_rows(&j, error));
    if (j.rows.size)
        PCOW_TRY(read_before(&j, error));
    if (j.drafts.size)
        PCOW_TRY(make_after(&j, error));
    if (j.plan->arrivals.size)
        PCOW_TRY(make_arriving(&j, error));
    PCOW_TRY(begin_edit(&j, error));
    for (size_t i = 0; i < IMAGE_SETS; i++)
        PCOW_TRY(append(&j, &j.sets[i], error));
    return j.edit->appended_rows ? save(&j, f->paths[number], &result->rows, error) : PCOW_OK;
}

static pcow_status make_donor(const char *name, pcow_file **donor, pcow_error *error) {
    struct ArrowSchema column = {.format = "u", .name = name, .flags = ARROW_FLAG_NULLABLE};
    const struct ArrowSchema schema = {
        .format = "+s", .name = "", .n_children = 1, .children = &(struct ArrowSchema *){&column}};
    return pcow_file_create(&schema, NULL, donor, error);
}

/* A part cannot know what the others do. */
static bool only_adds_files(const pcow_delivery *delivery) {
    for (size_t i = 0; i < delivery->result_count; i++)
        if (delivery->results[i].file &&
            (delivery->results[i].edit || delivery->results[i].is_removed))
            return false;
    return !delivery->call->listing.format->is_part;
}

pcow_status pcow_feed_write(pcow_delivery *delivery, pcow_file_plan *const *plans,
                            const pcow_events *events, pcow_error *error) {
    pcow_call *call = delivery->call;
    if (!call->listing.change_column || delivery->destination.dry_run || only_adds_files(delivery))
        return PCOW_OK;
    feed f = {delivery, plans, events,
              .paths = PCOW_NEW(&call->arena, const char *, delivery->result_count)};
    PCOW_TRY_MEMORY(f.paths, error);
    for (size_t i = 0; i < delivery->result_count; i++) {
        const pcow_file_result *one = &delivery->results[i];
        if (one->edit || one->is_removed)
            PCOW_TRY(pcow_format_place(call, true, one->file, one->partition, &f.paths[i], error));
    }
    PCOW_TRY(make_donor(call->listing.change_column, &f.donor, error));
    const pcow_status status =
        pcow_pool_for(call->pool, delivery->result_count, write_file, &f, error);
    pcow_file_close(f.donor);
    return status;
}

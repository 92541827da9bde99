#include "dataset/compact/merge.h"

#include "dataset/table/lineage.h"
#include "dataset/table/stored.h"
#include "surgery/rewrite/stamp.h"

enum { DECODED_AT_ONCE = 256 << 20 }; /* in bytes of memory */

/* Neighbouring rows of a file, but for the deleted ones. */
typedef struct slice {
    const pcow_data_file *file;
    int64_t first;
    int64_t end;
    size_t count;
    pcow_stored_rows stored;
} slice;

/* One edit, and all that it borrows. */
typedef struct step {
    const pcow_call *call;
    pcow_file *file;
    pcow_edit *edit;
    pcow_buffer slices;
} step;

static void step_free(step *s) {
    pcow_edit_free(s->edit);
    pcow_file_close(s->file);
    PCOW_EACH (slice, one, s->slices)
        pcow_stored_rows_free(&one->stored);
    pcow_buffer_free(&s->slices);
    *s = (step){0};
}

typedef struct merging {
    pcow_sequels sequels; /* first, so that a pointer to it is one to the whole */
    const pcow_call *call;
    const pcow_bin *bin;
    size_t next;      /* the first file that has rows left, */
    int64_t next_row; /* and the first of those */
    step first;
    step later;
} merging;

static void merging_free(merging *m) {
    step_free(&m->later);
    step_free(&m->first);
}

static size_t count_deleted_before(const pcow_data_file *file, int64_t row) {
    return pcow_count_before(file->deleted_rows, sizeof row, file->deleted_count, row);
}

/* Takes the rows that come next, up to a file that is copied or to the size of a row group. */
static void take_slices(merging *m, pcow_buffer *slices) {
    int64_t rows = PCOW_DEFAULT_GROUP_ROWS, memory = DECODED_AT_ONCE;
    while (m->next < m->bin->count && !m->bin->files[m->next].is_copied && rows > 0 && memory > 0) {
        const pcow_binned_file *from = &m->bin->files[m->next];
        const pcow_data_file *file = from->file;
        const int64_t row_size = (int64_t)from->row_size + 1;
        const int64_t most = PCOW_MIN(rows, memory / row_size + 1);
        slice one = {file, m->next_row, .end = PCOW_MIN(file->rows, m->next_row + most)};
        one.count = (size_t)(one.end - one.first) + count_deleted_before(file, one.first) -
                    count_deleted_before(file, one.end);
        if (one.count > 0)
            pcow_buffer_append(slices, &one, sizeof one);
        rows -= (int64_t)one.count;
        memory -= (int64_t)one.count * row_size;
        m->next += one.end == file->rows;
        m->next_row = one.end == file->rows ? 0 : one.end;
    }
}

static pcow_status read_slice(void *context, size_t index, pcow_error *error) {
    const step *s = context;
    slice *one = &PCOW_ITEMS(slice, s->slices)[index];
    const pcow_data_file *file = one->file;
    PCOW_TRY(pcow_pool_progress(s->call->pool, "reading rows", index,
                                PCOW_ITEM_COUNT(slice, s->slices), error));
    PCOW_AUTO(pcow_buffer) rows = {0};
    size_t passed = count_deleted_before(file, one->first);
    for (int64_t row = one->first; one->count < (size_t)one->end && row < one->end; row++) {
        if (passed < file->deleted_count && file->deleted_rows[passed] == row)
            passed++;
        else
            pcow_buffer_append(&rows, &row, sizeof row);
    }
    PCOW_TRY(pcow_buffer_status(&rows, error));
    return pcow_stored_rows_read(&one->stored, s->call, file, file->layout->schema->root,
                                 PCOW_ITEMS(int64_t, rows), one->count, error);
}

static pcow_status append_slice(pcow_edit *edit, slice *one, pcow_error *error) {
    pcow_batch *batch = PCOW_NEW(&edit->arena, pcow_batch, 1);
    PCOW_TRY_MEMORY(batch, error);
    *batch = pcow_stored_rows_batch(&one->stored, one->count, &edit->arena);
    PCOW_TRY(pcow_arena_status(&edit->arena, error));
    PCOW_TRY(pcow_mapping_add_append(edit, (pcow_append){batch, NULL, one->count}, error));
    PCOW_TRY(pcow_lineage_give(edit, PCOW_ROW_ID, &one->stored.ids, error));
    return pcow_lineage_give(edit, PCOW_ROW_VERSION, &one->stored.versions, error);
}

static pcow_status begin_edit(step *s, const pcow_bin *bin, const pcow_data_file *file,
                              bool is_copied, pcow_error *error) {
    PCOW_TRY(pcow_data_file_open(file, &s->file, error));
    PCOW_TRY(pcow_edit_new(s->file, &s->edit, error));
    PCOW_TRY(bin->encodes_rows ? pcow_mapping_conform_whole(file, s->edit, error)
                               : pcow_mapping_conform(file, s->edit, NULL, error));
    PCOW_TRY(pcow_lineage_store(file, s->edit, NULL, error));
    s->edit->starts_empty = !is_copied;
    s->edit->must_rewrite = true;
    return is_copied && file->deleted_count
               ? pcow_edit_delete(s->edit, file->deleted_rows, file->deleted_count, error)
               : PCOW_OK;
}

static pcow_status make_step(merging *m, step *s, pcow_error *error) {
    const pcow_binned_file *head = &m->bin->files[m->next];
    const pcow_data_file *file = head->is_copied ? head->file : m->bin->host;
    s->call = m->call;
    m->next += head->is_copied;
    PCOW_TRY(pcow_in_file(begin_edit(s, m->bin, file, head->is_copied, error), error, file->path));
    take_slices(m, &s->slices);
    PCOW_TRY(pcow_buffer_status(&s->slices, error));
    PCOW_TRY(pcow_pool_for(m->call->pool, PCOW_ITEM_COUNT(slice, s->slices), read_slice, s, error));
    PCOW_EACH (slice, one, s->slices)
        PCOW_TRY(pcow_in_file(append_slice(s->edit, one, error), error, one->file->path));
    return PCOW_OK;
}

static pcow_status give_sequel(pcow_sequels *sequels, const pcow_edit **edit, pcow_error *error) {
    merging *m = (merging *)sequels;
    step_free(&m->later);
    /* The first edit lasts to the end, but its rows are written. */
    pcow_edit_free_batches(m->first.edit);
    PCOW_EACH (slice, one, m->first.slices)
        pcow_stored_rows_free(&one->stored);
    m->first.slices.size = 0;
    if (m->next < m->bin->count)
        PCOW_TRY(make_step(m, &m->later, error));
    *edit = m->later.edit;
    return PCOW_OK;
}

pcow_status pcow_merge_bin(pcow_delivery *delivery, size_t result, const pcow_bin *bin,
                           pcow_error *error) {
    PCOW_AUTO(merging) m = {{give_sequel}, delivery->call, .bin = bin};
    PCOW_TRY(pcow_blame_data(make_step(&m, &m.first, error), error));
    m.first.edit->sequels = &m.sequels;
    m.first.edit->like = bin->files->file->path;
    return pcow_blame_data(pcow_delivery_write(delivery, result, m.first.edit, error), error);
}

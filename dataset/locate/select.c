#include "dataset/locate/select.h"

#include <stdlib.h>

#include "arrow/owned.h"
#include "base/names.h"
#include "base/options.h"
#include "dataset/locate/criteria.h"
#include "dataset/locate/evaluate.h"
#include "dataset/locate/index_home.h"
#include "dataset/table/format.h"

typedef struct selecting {
    pcow_call *call;
    pcow_choice choice;
    pcow_narrowing narrowing;
    pcow_selection *selection;
    pcow_globs include;
    bool *wanted; /* by file: it may hold a match */
    pcow_key_names key;
    bool key_is_stored; /* so it finds rows, and not only partitions */
    pcow_input key_row;
    pcow_located located;
} selecting;

static void selecting_free(selecting *s) {
    pcow_located_free(&s->located);
    pcow_input_free(&s->key_row);
}

static bool is_partition(const selecting *s, const pcow_criterion *criterion) {
    return criterion->field < s->call->listing.partition_column_count;
}

/* The equalities, of which a column has only its first; those of stored columns on request. */
static pcow_status name_key(selecting *s, bool with_stored, pcow_error *error) {
    const char **names = PCOW_NEW(&s->call->arena, const char *, s->narrowing.count);
    PCOW_TRY_MEMORY(names, error);
    s->key = (pcow_key_names){.columns = names};
    s->key_is_stored = false;
    for (size_t i = 0; i < s->narrowing.count; i++) {
        pcow_criterion *each = &s->narrowing.criteria[i];
        each->is_key =
            each->comparison.comparator == PCOW_EQUAL && (with_stored || is_partition(s, each));
        for (size_t k = 0; k < s->key.count; k++)
            each->is_key &= !pcow_same_name(names[k], each->comparison.column);
        if (each->is_key)
            names[s->key.count++] = each->comparison.column;
        s->key_is_stored |= each->is_key && !is_partition(s, each);
    }
    return PCOW_OK;
}

/* A key is found by an index or by Bloom filters, but with no help from other columns' bounds. */
static pcow_status choose_key(selecting *s, pcow_error *error) {
    PCOW_TRY(name_key(s, !s->choice.is_thorough, error));
    if (!s->key_is_stored || s->key.count == s->narrowing.count)
        return PCOW_OK;
    pcow_index_place place = {0};
    if (s->choice.indexes)
        PCOW_TRY(pcow_index_place_of(s->call, s->key.columns, s->key.count, false, &place, error));
    if (s->choice.indexes && pcow_index_set_serves(s->choice.indexes, place.key, place.key_count))
        return PCOW_OK;
    return name_key(s, false, error);
}

/* A text with no type of its own, which is how the command line gives a key. */
static pcow_status put_text(const pcow_comparison *comparison, struct ArrowSchema *field,
                            struct ArrowArray *cell, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) metadata = {0};
    pcow_buffer_append_u32(&metadata, 1);
    pcow_buffer_append_u32(&metadata, sizeof PCOW_UNTYPED_KEY - 1);
    pcow_buffer_append(&metadata, PCOW_UNTYPED_KEY, sizeof PCOW_UNTYPED_KEY - 1);
    pcow_buffer_append_u32(&metadata, 1);
    pcow_buffer_append_u8(&metadata, '1');
    PCOW_TRY(pcow_buffer_status(&metadata, error));
    PCOW_TRY(
        pcow_owned_schema(field, "U", comparison->column, pcow_buffer_bytes(&metadata), 0, error));
    PCOW_TRY(pcow_owned_array(cell, 0, error));
    cell->length = cell->n_buffers = 1;
    int64_t *offsets = pcow_owned_buffer(cell, 2, sizeof *offsets);
    char *text = offsets ? pcow_owned_buffer(cell, comparison->value_size + 1, 1) : NULL;
    PCOW_TRY_MEMORY(text, error);
    offsets[0] = 0;
    offsets[1] = (int64_t)comparison->value_size;
    memcpy(text, comparison->value, comparison->value_size);
    return PCOW_OK;
}

static pcow_status make_key_row(selecting *s, pcow_error *error) {
    pcow_input *row = &s->key_row;
    PCOW_TRY(pcow_owned_schema(&row->schema, "+s", "", (pcow_bytes){0}, s->key.count, error));
    PCOW_TRY_MEMORY(row->arrays = calloc(1, sizeof *row->arrays), error);
    const pcow_status status = pcow_owned_array(row->arrays, s->key.count, error);
    row->rows = row->array_count = row->arrays->release != NULL;
    PCOW_TRY(status);
    row->arrays->length = row->arrays->n_buffers = 1;
    for (size_t i = 0, part = 0; i < s->narrowing.count; i++) {
        if (!s->narrowing.criteria[i].is_key)
            continue;
        PCOW_TRY(put_text(&s->narrowing.criteria[i].comparison, row->schema.children[part],
                          row->arrays->children[part], error));
        part++;
    }
    return PCOW_OK;
}

static pcow_status apply_key(selecting *s, pcow_error *error) {
    const pcow_listing *listing = &s->call->listing;
    const pcow_search search = {
        .input = &s->key_row, .key = s->key, .include = s->include, .indexes = s->choice.indexes};
    PCOW_TRY(make_key_row(s, error));
    PCOW_TRY(s->key_is_stored
                 ? pcow_locate(s->call, &search, &s->located, error)
                 : pcow_keys_begin(&s->located.keys, listing, &s->key_row, s->key, error));
    for (size_t i = 0; i < listing->file_count; i++)
        s->wanted[i] &= s->key_is_stored ? s->located.matches[i].size > 0
                                         : pcow_keys_admit_partition(&s->located.keys, PCOW_NONE,
                                                                     &listing->files[i]);
    return PCOW_OK;
}

/* A file of a table's history may be gone. */
static pcow_status choose_files(selecting *s, pcow_error *error) {
    pcow_call *call = s->call;
    const pcow_listing *listing = &call->listing;
    if (!s->key_is_stored)
        PCOW_TRY(pcow_include_mark(call, s->include, error));
    memset(s->wanted, true, listing->file_count);
    if (s->key.count)
        PCOW_TRY(apply_key(s, error));
    for (size_t i = 0; i < listing->file_count; i++)
        s->wanted[i] &= !listing->files[i].is_excluded;
    PCOW_TRY(pcow_criteria_prune(&s->narrowing, s->wanted, error));
    for (size_t i = 0; i < listing->file_count; i++)
        if (s->wanted[i] && listing->files[i].is_superseded)
            PCOW_TRY(pcow_has_file(call->dataset->run.storage, listing->files[i].path,
                                   &s->wanted[i], error));
    PCOW_TRY(pcow_survey(call, s->wanted, error));
    if (pcow_layout_count(call) == 0)
        PCOW_TRY(pcow_survey_file(call, pcow_last_included(listing), error));
    return pcow_criteria_finish(&s->narrowing, error);
}

static pcow_status search_file(void *context, size_t index, pcow_error *error) {
    selecting *s = context;
    const pcow_data_file *file = &s->call->listing.files[index];
    pcow_buffer *ranges = &s->selection->ranges[index];
    if (!s->wanted[index])
        return PCOW_OK;
    if (s->key_is_stored)
        pcow_ranges_add_matches(ranges, &s->located.matches[index]);
    else
        pcow_ranges_add(ranges, 0, file->rows);
    PCOW_TRY(pcow_buffer_status(ranges, error));
    return pcow_narrow_file(&s->narrowing, file, ranges, error);
}

static pcow_status drop_deleted(pcow_call *call, pcow_data_file *file, pcow_buffer *ranges,
                                pcow_error *error) {
    if (!file->has_deleted_rows || ranges->size == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_format_deleted_rows(call, file, error));
    pcow_buffer kept = {0};
    for (size_t i = 0; i <= file->deleted_count; i++) {
        const pcow_row_range live = {i ? file->deleted_rows[i - 1] + 1 : 0,
                                     i < file->deleted_count ? file->deleted_rows[i] : file->rows};
        if (live.first < live.end)
            pcow_ranges_add_within(&kept, ranges, live);
    }
    return pcow_ranges_replace(ranges, &kept, error);
}

static pcow_status begin(pcow_selection *selection, size_t file_count, pcow_error *error) {
    selection->ranges = calloc(file_count + 1, sizeof *selection->ranges);
    PCOW_TRY_MEMORY(selection->ranges, error);
    selection->file_count = file_count;
    return PCOW_OK;
}

pcow_status pcow_select(pcow_call *call, pcow_choice choice, pcow_selection *selection,
                        pcow_error *error) {
    if (call->listing.is_absent)
        return PCOW_FAIL_IN_FILE(error, call->dataset->path, PCOW_INVALID_ARGUMENT,
                                 "it does not exist yet, and a condition does not create it");
    const size_t count = call->listing.file_count;
    PCOW_AUTO(selecting)
    s = {call,
         choice,
         {call, .trusts_bounds = !choice.is_thorough},
         selection,
         .wanted = PCOW_NEW(&call->arena, bool, count)};
    PCOW_TRY_MEMORY(s.wanted, error);
    pcow_where where;
    PCOW_TRY(PCOW_READ_OPTIONS(&where, choice.where, error));
    PCOW_TRY(begin(selection, count, error));
    PCOW_TRY(pcow_criteria_read(&s.narrowing, &where, error));
    s.include = (pcow_globs){where.include, where.include_count};
    PCOW_TRY(choose_key(&s, error));
    PCOW_TRY(choose_files(&s, error));
    PCOW_TRY(pcow_pool_for(call->pool, count, search_file, &s, error));
    selection->pages_scanned = s.located.pages_scanned + (int64_t)s.narrowing.pages_decoded;
    selection->files_scanned = s.located.files_scanned;
    for (size_t i = 0; i < count; i++) {
        selection->files_scanned += s.wanted[i] && !s.key_is_stored;
        if (!choice.is_thorough)
            PCOW_TRY(drop_deleted(call, &call->listing.files[i], &selection->ranges[i], error));
    }
    return where.predicate ? pcow_keep_where_true(call, where.predicate, selection->ranges, error)
                           : PCOW_OK;
}

pcow_status pcow_select_located(const pcow_located *located, pcow_selection *selection,
                                pcow_error *error) {
    PCOW_TRY(begin(selection, located->file_count, error));
    for (size_t i = 0; i < located->file_count; i++) {
        pcow_ranges_add_matches(&selection->ranges[i], &located->matches[i]);
        PCOW_TRY(pcow_buffer_status(&selection->ranges[i], error));
    }
    return PCOW_OK;
}

size_t pcow_selection_count(const pcow_selection *selection) {
    size_t count = 0;
    for (size_t i = 0; i < selection->file_count; i++)
        count += pcow_ranges_count(&selection->ranges[i]);
    return count;
}

void pcow_selection_free(pcow_selection *selection) {
    for (size_t i = 0; i < selection->file_count; i++)
        pcow_buffer_free(&selection->ranges[i]);
    free(selection->ranges);
    *selection = (pcow_selection){0};
}

#include "dataset/locate/locate.h"

#include <stdlib.h>

#include "base/options.h"
#include "dataset/locate/join.h"
#include "dataset/locate/prune.h"
#include "dataset/locate/scan.h"
#include "dataset/table/format.h"

typedef struct locating {
    pcow_call *call;
    const pcow_search *search;
    pcow_located *located;
    bool *wanted;                     /* by file: it may hold a key */
    const pcow_candidates *proposals; /* by file, or NULL */
    pcow_scan scan;
} locating;

/* Reads a part in the type of any one file, which is all that an index needs. If an index knows
 * one, no file is opened for that. */
static pcow_status read_for_index(locating *l, pcow_key_part *part, pcow_error *error) {
    const pcow_input *input = l->located->keys.input;
    const size_t column = pcow_input_column(input, part->name_in_batch);
    pcow_type type;
    if (part->column.values ||
        (column != SIZE_MAX && pcow_index_set_type(l->search->indexes, part->name, &type) &&
         pcow_column_read_as(&part->column, input, column, &type, NULL, NULL) == PCOW_OK))
        return PCOW_OK;
    pcow_column_free(&part->column);
    const pcow_listing *listing = &l->call->listing;
    size_t sample = listing->file_count - 1;
    while (sample > 0 && !l->wanted[sample])
        sample--;
    PCOW_TRY(pcow_survey_file(l->call, &listing->files[sample], error));
    if (pcow_keys_read_part(&l->located->keys, part, l->call, NULL) == PCOW_OK)
        return PCOW_OK;
    /* Another file may have a wider type. */
    pcow_column_free(&part->column);
    PCOW_TRY(pcow_survey(l->call, l->wanted, error));
    return pcow_keys_read_part(&l->located->keys, part, l->call, error);
}

static pcow_status ask_indexes(locating *l, pcow_error *error) {
    pcow_keys *keys = &l->located->keys;
    for (size_t i = 0; i < keys->part_count; i++)
        if (pcow_part_is_stored(&keys->parts[i]))
            PCOW_TRY(read_for_index(l, &keys->parts[i], error));
    if (pcow_keys_need_join(keys))
        return PCOW_OK;
    const pcow_index_query query = {keys, l->wanted, .insist = l->search->insist_on_index};
    PCOW_TRY(pcow_index_set_propose(l->search->indexes, &query, &l->proposals, error));
    for (size_t i = 0; i < l->call->listing.file_count; i++)
        l->wanted[i] &= !pcow_candidates_are_none(l->proposals[i]);
    return PCOW_OK;
}

static pcow_status search_file(void *context, size_t index, pcow_error *error) {
    locating *l = context;
    if (!l->wanted[index])
        return PCOW_OK;
    const pcow_candidates candidates = l->proposals ? l->proposals[index] : (pcow_candidates){0};
    return pcow_scan_file(&l->scan, &l->call->listing.files[index], candidates,
                          &l->located->matches[index], error);
}

/* A table tells the key's types, so its files can be ruled out before any is opened. */
static pcow_status prune_table(locating *l, pcow_error *error) {
    pcow_keys *keys = &l->located->keys;
    PCOW_TRY(pcow_keys_finish(keys, l->call, error));
    for (size_t i = 0; keys->distinct > 0 && i < keys->part_count; i++)
        if (pcow_part_is_stored(&keys->parts[i]))
            PCOW_TRY(pcow_prune_table(&keys->parts[i], &l->call->listing, l->wanted, error));
    return PCOW_OK;
}

static pcow_status drop_deleted(pcow_call *call, pcow_data_file *file, pcow_buffer *matches,
                                pcow_error *error) {
    if (!file->has_deleted_rows || matches->size == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_format_deleted_rows(call, file, error));
    pcow_match *all = PCOW_ITEMS(pcow_match, *matches);
    size_t kept = 0;
    for (size_t i = 0, at = 0; i < PCOW_ITEM_COUNT(pcow_match, *matches); i++) {
        while (at < file->deleted_count && file->deleted_rows[at] < all[i].row)
            at++;
        if (at == file->deleted_count || file->deleted_rows[at] != all[i].row)
            all[kept++] = all[i];
    }
    matches->size = kept * sizeof *all;
    return PCOW_OK;
}

/* A part is given keys that only the files of others may be wide enough for. */
static pcow_status fit_keys_to_whole(pcow_call *call, pcow_keys *keys, pcow_error *error) {
    const pcow_listing *listing = &call->listing;
    for (pcow_key_part *part = keys->parts; part < keys->parts + keys->part_count; part++) {
        if (!pcow_part_is_stored(part) || pcow_keys_read_part(keys, part, call, NULL) == PCOW_OK)
            continue;
        pcow_column_free(&part->column);
        for (size_t i = 0; i < listing->file_count + listing->other_count; i++)
            PCOW_TRY(pcow_survey_file(call, &listing->files[i], error));
    }
    return PCOW_OK;
}

pcow_status pcow_locate(pcow_call *call, const pcow_search *search, pcow_located *located,
                        pcow_error *error) {
    const pcow_listing *listing = &call->listing;
    *located = (pcow_located){.matches = calloc(listing->file_count + 1, sizeof(pcow_buffer)),
                              .file_count = listing->file_count};
    locating l = {.call = call,
                  .search = search,
                  .located = located,
                  .wanted = PCOW_NEW(&call->arena, bool, listing->file_count),
                  .scan = {.call = call, .keys = &located->keys}};
    PCOW_TRY_MEMORY(located->matches && l.wanted, error);

    PCOW_TRY(pcow_include_mark(call, search->include, error));
    PCOW_TRY(pcow_keys_begin(&located->keys, listing, search->input, search->key, error));
    for (size_t i = 0; i < listing->file_count; i++)
        l.wanted[i] = search->input->rows > 0 && !search->is_futile &&
                      !listing->files[i].is_excluded &&
                      !(search->passes_over && search->passes_over[i]) &&
                      pcow_keys_admit_partition(&located->keys, PCOW_NONE, &listing->files[i]);
    if (listing->format)
        PCOW_TRY(prune_table(&l, error));
    if (search->indexes)
        PCOW_TRY(ask_indexes(&l, error));
    PCOW_TRY(pcow_survey(call, l.wanted, error));
    if (pcow_layout_count(call) == 0)
        PCOW_TRY(pcow_survey_file(call, pcow_last_included(listing), error));
    if (call->dataset->options.versions)
        PCOW_TRY(fit_keys_to_whole(call, &located->keys, error));
    if (!listing->format)
        PCOW_TRY(pcow_keys_finish(&located->keys, call, error));

    for (size_t i = 0; i < listing->file_count; i++) {
        located->matches[i].spill = search->input->spill;
        l.scan.rows_total += l.wanted[i] ? (uint64_t)listing->files[i].rows : 0;
        located->files_scanned += l.wanted[i] && (!l.proposals || !l.proposals[i].rows);
    }
    PCOW_TRY(located->keys.are_joined
                 ? pcow_join_keys(call, &located->keys, l.wanted, located->matches,
                                  &located->pages_scanned, error)
                 : pcow_pool_for(call->pool, listing->file_count, search_file, &l, error));
    located->pages_scanned += (int64_t)l.scan.pages_decoded;
    for (size_t i = 0; !search->finds_deleted && i < listing->file_count; i++)
        PCOW_TRY(drop_deleted(call, &listing->files[i], &located->matches[i], error));
    return PCOW_OK;
}

void pcow_located_free(pcow_located *located) {
    pcow_keys_free(&located->keys);
    for (size_t i = 0; located->matches && i < located->file_count; i++)
        pcow_buffer_free(&located->matches[i]);
    free(located->matches);
    *located = (pcow_located){0};
}

int64_t *pcow_rows_of(const pcow_buffer *matches, pcow_arena *arena) {
    int64_t *rows = PCOW_NEW(arena, int64_t, PCOW_ITEM_COUNT(pcow_match, *matches));
    for (size_t i = 0; rows && i < PCOW_ITEM_COUNT(pcow_match, *matches); i++)
        rows[i] = PCOW_ITEMS(const pcow_match, *matches)[i].row;
    return rows;
}

pcow_status pcow_key_query_begin(pcow_key_query *query, struct ArrowArrayStream *batch,
                                 const pcow_key_options *options, pcow_error *error) {
    PCOW_TRY(pcow_input_collect(batch, &query->input, error));
    pcow_key_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    query->search.input = &query->input;
    query->search.key = (pcow_key_names){
        .columns = ours.key, .count = ours.key_count, .nulls_match = ours.nulls_match};
    query->search.include = (pcow_globs){ours.include, ours.include_count};
    return PCOW_OK;
}

static pcow_status require_index(pcow_call *call, const pcow_search *search, pcow_error *error) {
    pcow_index_place place;
    PCOW_TRY(
        pcow_index_place_of(call, search->key.columns, search->key.count, false, &place, error));
    if (search->indexes && pcow_index_set_serves(search->indexes, place.key, place.key_count))
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, call->dataset->state, PCOW_INVALID_ARGUMENT,
                             "no index serves this key: build one first");
}

pcow_status pcow_key_query_run(pcow_key_query *query, const pcow_dataset *dataset,
                               pcow_purpose purpose, pcow_error *error) {
    pcow_call *call = &query->call;
    pcow_search search = query->search;
    pcow_located_free(&query->located);
    pcow_call_end(call);
    PCOW_TRY(pcow_call_begin(call, dataset, purpose, error));
    pcow_status status = pcow_call_open_indexes(call, &search.indexes, error);
    if (status == PCOW_OK && search.insist_on_index)
        status = require_index(call, &search, error);
    if (status == PCOW_OK)
        status = pcow_locate(call, &search, &query->located, error);
    pcow_index_set_close(search.indexes);
    return status;
}

void pcow_key_query_free(pcow_key_query *query) {
    pcow_located_free(&query->located);
    pcow_call_end(&query->call);
    pcow_input_free(&query->input);
}

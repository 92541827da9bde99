#include "dataset/locate/locate.h"

#include <stdlib.h>

#include "dataset/locate/prune.h"
#include "dataset/locate/scan.h"
#include "dataset/table/format.h"

typedef struct locating {
    pcow_call *call;
    const pcow_search *search;
    pcow_located *located;
    bool *wanted;                   /* by file: it may hold a key */
    const pcow_proposal *proposals; /* by file, or NULL */
    pcow_scan scan;
} locating;

pcow_status pcow_call_open_indexes(pcow_call *call, pcow_index_set **indexes, pcow_error *error) {
    const pcow_dataset *dataset = call->dataset;
    *indexes = NULL;
    if (pcow_is_part(dataset) || !pcow_has_indexes(dataset))
        return PCOW_OK;
    pcow_index_scope *scope = PCOW_NEW(&call->arena, pcow_index_scope, 1);
    if (!scope)
        return PCOW_OUT_OF_MEMORY(error);
    *scope = pcow_index_scope_of(call);
    return pcow_index_set_open(scope, indexes, error);
}

static bool admits(void *context, size_t key, size_t file) {
    const locating *l = context;
    const pcow_keys *keys = &l->located->keys;
    for (size_t i = 0; i < keys->part_count; i++) {
        const pcow_key_part *part = &keys->parts[i];
        if (!pcow_part_is_stored(part) &&
            pcow_part_id_of(part, &l->call->listing.files[file]) != part->set.ids[key])
            return false;
    }
    return true;
}

/* Reads a part in the type that an index knows for it, so that no file is opened for that. */
static bool read_as_indexed(const locating *l, pcow_key_part *part) {
    const pcow_input *input = l->search->input;
    const size_t column = pcow_input_column(input, part->name_in_batch);
    pcow_type type;
    if (column != SIZE_MAX && pcow_index_set_type(l->search->indexes, part->name, &type) &&
        pcow_column_read_as(&part->column, input, column, &type, NULL, NULL) == PCOW_OK)
        return true;
    pcow_column_free(&part->column);
    return false;
}

/* Reads a part in the type of any one file, which is all that an index needs. */
static pcow_status read_for_index(locating *l, pcow_key_part *part, pcow_error *error) {
    if (part->column.values || read_as_indexed(l, part))
        return PCOW_OK;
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

pcow_status pcow_index_query_of(pcow_call *call, const pcow_keys *keys, pcow_index_query *query,
                                pcow_error *error) {
    const char **columns = PCOW_NEW(&call->arena, const char *, keys->part_count);
    const pcow_records **cells = PCOW_NEW(&call->arena, const pcow_records *, keys->part_count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    *query = (pcow_index_query){.columns = columns, .cells = cells};
    for (const pcow_key_part *part = keys->parts; part < keys->parts + keys->part_count; part++) {
        if (!pcow_part_is_stored(part))
            continue;
        columns[query->column_count] = part->name;
        cells[query->column_count++] = &part->column.cells->records;
    }
    return PCOW_OK;
}

static pcow_status ask_indexes(locating *l, pcow_error *error) {
    pcow_keys *keys = &l->located->keys;
    for (size_t i = 0; i < keys->part_count; i++)
        if (pcow_part_is_stored(&keys->parts[i]))
            PCOW_TRY(read_for_index(l, &keys->parts[i], error));
    pcow_index_query query;
    PCOW_TRY(pcow_index_query_of(l->call, keys, &query, error));
    query.admits = query.column_count < keys->part_count ? admits : NULL;
    query.context = l;
    query.wanted = l->wanted;
    query.insist = l->search->insist_on_index;
    if (query.column_count == 0)
        return PCOW_OK;
    PCOW_TRY(pcow_index_set_propose(l->search->indexes, &query, &l->proposals, error));
    for (size_t i = 0; i < l->call->listing.file_count; i++)
        l->wanted[i] = l->wanted[i] && (l->proposals[i].scan || l->proposals[i].count > 0);
    return PCOW_OK;
}

static pcow_status search_file(void *context, size_t index, pcow_error *error) {
    locating *l = context;
    if (!l->wanted[index])
        return PCOW_OK;
    PCOW_TRY(pcow_scan_progress(&l->scan, error));
    pcow_candidates candidates = {0};
    if (l->proposals && !l->proposals[index].scan)
        candidates = (pcow_candidates){l->proposals[index].candidates, l->proposals[index].count};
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
    if (!located->matches || !l.wanted)
        return PCOW_OUT_OF_MEMORY(error);

    PCOW_TRY(pcow_keys_begin(&located->keys, listing, search->input, search->key, error));
    for (size_t i = 0; i < listing->file_count; i++)
        l.wanted[i] = search->input->rows > 0 && !search->is_futile &&
                      pcow_keys_admit_partition(&located->keys, &listing->files[i]);
    if (listing->format)
        PCOW_TRY(prune_table(&l, error));
    if (search->indexes)
        PCOW_TRY(ask_indexes(&l, error));
    PCOW_TRY(pcow_survey(call, l.wanted, error));
    if (pcow_layout_count(call) == 0)
        PCOW_TRY(pcow_survey_file(call, &listing->files[listing->file_count - 1], error));
    if (call->dataset->options.versions)
        PCOW_TRY(fit_keys_to_whole(call, &located->keys, error));
    if (!listing->format)
        PCOW_TRY(pcow_keys_finish(&located->keys, call, error));

    for (size_t i = 0; i < listing->file_count; i++) {
        l.scan.rows_total += l.wanted[i] ? (uint64_t)listing->files[i].rows : 0;
        located->files_scanned += l.wanted[i] && (!l.proposals || l.proposals[i].scan);
    }
    PCOW_TRY(pcow_pool_for(call->pool, listing->file_count, search_file, &l, error));
    located->pages_scanned = (int64_t)l.scan.pages_decoded;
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

/* Decides for each file between a lane and fingerprints, and enters the fingerprints. */
#include "index/ingest.h"

#include <stdlib.h>

#include "index/find.h"
#include "index/lanes.h"
#include "index/read_keys.h"
#include "io/local.h"

/* Hashes that may wait to be entered, in bytes. */
enum { HASHES_AHEAD = 32 << 20 };

typedef struct ingestion {
    pcow_index *index;
    pcow_pool *pool;
    pcow_key_source *sources; /* these two for each file */
    size_t *sorted_columns;
    pcow_buffer pieces;
    pcow_workspaces workspaces;
    pcow_arena arena;
} ingestion;

static pcow_status begin(ingestion *work, pcow_index *index, const pcow_arrival *arrivals,
                         size_t files, pcow_pool *pool, pcow_error *error) {
    *work = (ingestion){.index = index, .pool = pool, .workspaces = PCOW_NO_WORKSPACES};
    work->sources = PCOW_NEW(&work->arena, pcow_key_source, files);
    work->sorted_columns = PCOW_NEW(&work->arena, size_t, files);
    PCOW_TRY_MEMORY(work->sources && work->sorted_columns, error);
    const pcow_source *first = &arrivals->file->source;
    if (!index->folder.model && pcow_is_source_at(first, first->name))
        index->folder.model = pcow_arena_string(&index->arena, first->name);
    PCOW_TRY(pcow_arena_status(&index->arena, error));
    PCOW_TRY(pcow_index_lock(index, error));
    for (size_t i = 0; i < files; i++)
        PCOW_TRY(pcow_folder_admit(&index->folder, &arrivals[i].file->source, arrivals[i].is_staged,
                                   i == 0 && index->members.size == 0, error));
    return PCOW_OK;
}

static void ingestion_free(ingestion *work) {
    pcow_buffer_free(&work->pieces);
    pcow_workspaces_free(&work->workspaces);
    pcow_arena_free(&work->arena);
}

static pcow_key_piece *piece_at(const ingestion *work, size_t number) {
    return &PCOW_ITEMS(pcow_key_piece, work->pieces)[number];
}

static size_t piece_count(const ingestion *work) {
    return PCOW_ITEM_COUNT(pcow_key_piece, work->pieces);
}

static size_t weigh_piece(void *context, size_t number) {
    return piece_at(context, number)->count * sizeof(uint64_t);
}

static pcow_status hash_piece(void *context, size_t number, pcow_error *error) {
    ingestion *work = context;
    pcow_key_piece *piece = piece_at(work, number);
    if (!piece->hashes && !(piece->hashes = malloc(weigh_piece(work, number))))
        return PCOW_OUT_OF_MEMORY(error);
    return pcow_key_piece_hash(piece, &work->workspaces, error);
}

static pcow_status enter_piece(void *context, size_t number, pcow_error *error) {
    const ingestion *work = context;
    pcow_key_piece *piece = piece_at(work, number);
    PCOW_TRY(pcow_member_enter(work->index, piece->member, piece->first_row, piece->hashes,
                               piece->count, work->pool, error));
    free(piece->hashes);
    piece->hashes = NULL;
    return pcow_pool_progress(work->pool, "reading keys", number + 1, piece_count(work), error);
}

/* Notes that a member's rows from `first` on are to be entered. */
static void plan_rows(ingestion *work, pcow_member *member, const pcow_key_source *source,
                      int64_t first) {
    const pcow_key_piece all = {source, member, first, NULL, (size_t)(member->rows - first), NULL};
    if (source->count && !member->lane)
        pcow_key_pieces(all, &work->pieces);
}

static pcow_status enter_planned(ingestion *work, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&work->pieces, error));
    const pcow_pipeline pipeline = {piece_count(work), work,        hash_piece,
                                    enter_piece,       weigh_piece, HASHES_AHEAD};
    const pcow_status status = pcow_pool_pipeline(work->pool, &pipeline, error);
    for (size_t i = 0; i < piece_count(work); i++)
        free(piece_at(work, i)->hashes);
    return status;
}

static pcow_status check_order(void *context, size_t file, pcow_error *error) {
    ingestion *work = context;
    return pcow_sorted_column(&work->sources[file], &work->workspaces, &work->sorted_columns[file],
                              error);
}

static void remove_namesakes(pcow_index *index, const pcow_arrival *arrivals, size_t count) {
    for (size_t i = 0; i < count; i++) {
        pcow_member *member = pcow_member_find(index, arrivals[i].entry.name);
        if (member)
            pcow_member_remove(index, member);
    }
}

static pcow_status ingest(ingestion *work, const pcow_arrival *arrivals, size_t count,
                          pcow_error *error) {
    pcow_index *index = work->index;
    remove_namesakes(index, arrivals, count);
    if (index->members.size == 0)
        memset(index->elements, 0, sizeof index->elements);
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(pcow_key_source_open(index, arrivals[i].file, arrivals[i].entry.key,
                                      &work->sources[i], error));
    PCOW_TRY(pcow_pool_for(work->pool, count, check_order, work, error));
    for (size_t i = 0; i < count; i++) {
        pcow_member *member;
        PCOW_TRY(pcow_member_add(index, arrivals[i].entry.name, arrivals[i].entry.version,
                                 arrivals[i].file->footer.rows, &member, error));
        PCOW_TRY(pcow_lane_place(index, member, &work->sources[i], work->sorted_columns[i], error));
        plan_rows(work, member, &work->sources[i], 0);
    }
    return enter_planned(work, error);
}

pcow_status pcow_index_ingest(pcow_index *index, const pcow_arrival *arrivals, size_t count,
                              pcow_pool *pool, pcow_error *error) {
    PCOW_AUTO(ingestion) work = {0};
    pcow_status status = begin(&work, index, arrivals, count, pool, error);
    if (status == PCOW_OK)
        status = ingest(&work, arrivals, count, error);
    if (status != PCOW_OK)
        remove_namesakes(index, arrivals, count);
    return status;
}

/* An upsert of whole rows sets most keys to what they were, and those keep their entries. */
static pcow_status rekey(ingestion *work, pcow_member *member, const pcow_row_changes *changes,
                         pcow_error *error) {
    const size_t count = PCOW_ITEM_COUNT(int64_t, changes->rekeyed);
    if (count == 0)
        return PCOW_OK;
    int64_t *rows = PCOW_NEW(&work->arena, int64_t, count);
    uint64_t *hashes = PCOW_NEW(&work->arena, uint64_t, count);
    bool *holds = PCOW_NEW(&work->arena, bool, count);
    PCOW_TRY_MEMORY(rows && hashes && holds, error);
    memcpy(rows, changes->rekeyed.data, changes->rekeyed.size);
    pcow_key_pieces((pcow_key_piece){work->sources, member, 0, rows, count, hashes}, &work->pieces);
    PCOW_TRY(pcow_buffer_status(&work->pieces, error));
    PCOW_TRY(pcow_pool_for(work->pool, piece_count(work), hash_piece, work, error));
    pcow_buffer_clear(&work->pieces);
    PCOW_TRY(pcow_member_holds(member, rows, hashes, count, work->pool, holds, error));

    size_t changed = 0;
    for (size_t i = 0; i < count; i++) {
        rows[changed] = rows[i];
        hashes[changed] = hashes[i];
        changed += !holds[i];
    }
    PCOW_TRY(pcow_member_cut(work->index, member, rows, changed, false, error));
    for (size_t i = 0; i < changed; i++)
        PCOW_TRY(pcow_member_enter(work->index, member, rows[i], &hashes[i], 1, work->pool, error));
    return PCOW_OK;
}

/* A file that has lost its order, or its place, gets fingerprints for all its rows. */
static pcow_status follow_sorted(ingestion *work, pcow_member *member,
                                 const pcow_row_changes *changes, pcow_error *error) {
    work->sorted_columns[0] = member->lane->column;
    if (changes->rekeyed.size || changes->appended)
        PCOW_TRY(check_order(work, 0, error));
    PCOW_TRY(pcow_lane_place(work->index, member, work->sources, work->sorted_columns[0], error));
    plan_rows(work, member, work->sources, 0);
    return enter_planned(work, error);
}

static pcow_status follow(ingestion *work, pcow_member *member, const pcow_row_changes *changes,
                          const pcow_arrival *arrival, pcow_error *error) {
    const size_t deleted = PCOW_ITEM_COUNT(int64_t, changes->deleted);
    const int64_t kept = member->rows - (int64_t)deleted;
    const int64_t rows = arrival->file->footer.rows;
    if (!changes->is_total && kept + (int64_t)changes->appended != rows)
        return PCOW_FAIL_IN_FILE(error, arrival->file->name, PCOW_INVALID_ARGUMENT,
                                 "its %lld rows are not what the edit made of the indexed file",
                                 (long long)rows);
    PCOW_TRY(
        pcow_key_source_open(work->index, arrival->file, arrival->entry.key, work->sources, error));
    PCOW_TRY(pcow_member_rename(work->index, member, arrival->entry.name, arrival->entry.version,
                                error));
    if (changes->is_total || work->sources->count == 0 ||
        (!member->lane && member->segments.size == 0))
        return ingest(work, arrival, 1, error);
    PCOW_TRY(pcow_member_cut(work->index, member, PCOW_ITEMS(const int64_t, changes->deleted),
                             deleted, true, error));
    member->rows = rows;
    if (member->lane)
        return follow_sorted(work, member, changes, error);
    PCOW_TRY(rekey(work, member, changes, error));
    plan_rows(work, member, work->sources, kept);
    return enter_planned(work, error);
}

pcow_status pcow_index_follow(pcow_index *index, pcow_member *member,
                              const pcow_row_changes *changes, const pcow_arrival *arrival,
                              pcow_pool *pool, pcow_error *error) {
    PCOW_AUTO(ingestion) work = {0};
    pcow_status status = begin(&work, index, arrival, 1, pool, error);
    if (status == PCOW_OK)
        status = follow(&work, member, changes, arrival, error);
    index->has_failed |= status != PCOW_OK;
    return status;
}

#include "dataset/deletes/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <xxhash.h>

#include "base/sort.h"
#include "dataset/table/order_text.h"
#include "dataset/table/paths.h"
#include "index/folder.h"
#include "io/listing.h"
#include "io/local.h"
#include "io/source.h"

#define RUN ".run"
#define DRAFT ".new"

/* Bounds the memory and the time of a merge. */
enum { MOST_MERGED = 1 << 20 };

static size_t run_count(const pcow_delete_record *record) {
    return PCOW_ITEM_COUNT(pcow_delete_run, record->runs);
}

static pcow_delete_run *run_at(const pcow_delete_record *record, size_t number) {
    return &PCOW_ITEMS(pcow_delete_run, record->runs)[number];
}

static void make_obsolete(pcow_delete_record *record, const char *path) {
    pcow_buffer_append(&record->obsolete, (const void *)&path, sizeof path);
}

static pcow_status open_run(pcow_delete_record *record, const char *path, pcow_error *error) {
    pcow_delete_run run = {0};
    PCOW_TRY(pcow_open_path(record->storage, path, &run.source, error));
    const pcow_status status = pcow_delete_run_open(&run, &record->arena, error);
    const size_t before = run_count(record);
    if (status == PCOW_OK && run.expires < record->now)
        make_obsolete(record, path);
    else if (status == PCOW_OK)
        pcow_buffer_append(&record->runs, &run, sizeof run);
    if (run_count(record) == before)
        pcow_source_close(&run.source);
    return status;
}

PCOW_ORDER_BY(compare_runs, pcow_delete_run, count)

pcow_status pcow_delete_records_list(pcow_storage *storage, const char *home, pcow_arena *arena,
                                     pcow_buffer *names, pcow_error *error) {
    return pcow_read_directory_if_there(storage, pcow_join(arena, home, PCOW_DELETES), arena, names,
                                        error);
}

pcow_status pcow_delete_record_open(pcow_delete_record *record, pcow_storage *storage,
                                    const char *home, const char *name, pcow_error *error) {
    *record = (pcow_delete_record){.storage = storage, .now = time(NULL)};
    pcow_arena *arena = &record->arena;
    record->directory = pcow_join(arena, pcow_join(arena, home, PCOW_DELETES), name);
    pcow_buffer names = {0};
    pcow_status status =
        pcow_read_directory_if_there(storage, record->directory, arena, &names, error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(char *, names); i++) {
        const char *path = pcow_join(arena, record->directory, PCOW_ITEMS(const char *, names)[i]);
        if (pcow_ends_with(path, DRAFT))
            make_obsolete(record, path);
        else if (pcow_ends_with(path, RUN))
            status = open_run(record, path, error);
    }
    pcow_buffer_free(&names);
    PCOW_TRY(status);
    PCOW_TRY(pcow_buffer_status(&record->runs, error));
    PCOW_TRY(pcow_buffer_status(&record->obsolete, error));
    if (run_count(record) > 0) {
        qsort(record->runs.data, run_count(record), sizeof(pcow_delete_run), compare_runs);
        record->columns = run_at(record, 0)->columns;
    }
    return pcow_arena_status(arena, error);
}

pcow_status pcow_delete_record_open_for(pcow_delete_record *record, pcow_storage *storage,
                                        const char *home, pcow_bytes columns, pcow_error *error) {
    char name[17];
    (void)snprintf(name, sizeof name, "%016" PRIx64, XXH3_64bits(columns.data, columns.size));
    PCOW_TRY(pcow_delete_record_open(record, storage, home, name, error));
    record->columns = pcow_arena_copy(&record->arena, columns);
    return pcow_arena_status(&record->arena, error);
}

/* A pass over some of a run's tombstones. */
typedef struct pass {
    pcow_delete_record *record;
    const pcow_value_set *sought; /* or NULL */
    pcow_delete_fn on_delete;     /* or NULL */
    void *context;
    bool has_found;
    pcow_buffer *kept;
    pcow_arena *arena; /* for the orders of those */
} pass;

static uint32_t find_sought(const pass *p, const pcow_tombstone *tombstone) {
    const pcow_bytes fingerprint = pcow_bytes_of(&tombstone->fingerprint, sizeof(pcow_fingerprint));
    return p->sought ? pcow_value_set_find(p->sought, fingerprint) : PCOW_NONE;
}

static void note_if_sought(void *context, const pcow_tombstone *tombstone) {
    pass *p = context;
    const uint32_t id = find_sought(p, tombstone);
    p->has_found |= id != PCOW_NONE;
    if (id != PCOW_NONE && p->on_delete && tombstone->expires >= p->record->now)
        p->on_delete(p->context, id, tombstone->order);
}

static pcow_status search_run(pass *p, const pcow_delete_run *run, pcow_error *error) {
    if (p->sought->values->count > run->count)
        return pcow_delete_run_read(run, NULL, note_if_sought, p, error);
    bool *blocks = calloc(run->block_count + 1, sizeof *blocks);
    if (!blocks)
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < p->sought->values->count; i++) {
        pcow_fingerprint fingerprint;
        memcpy(&fingerprint, pcow_values_get(p->sought->values, i).data, sizeof fingerprint);
        pcow_delete_run_mark(run, fingerprint, blocks);
    }
    const pcow_status status = pcow_delete_run_read(run, blocks, note_if_sought, p, error);
    free(blocks);
    return status;
}

pcow_status pcow_delete_record_find(pcow_delete_record *record, const pcow_value_set *sought,
                                    pcow_delete_fn on_delete, void *context, pcow_error *error) {
    pass p = {.record = record, .sought = sought, .on_delete = on_delete, .context = context};
    for (size_t i = 0; i < run_count(record); i++)
        PCOW_TRY(search_run(&p, run_at(record, i), error));
    return PCOW_OK;
}

static void keep_if_alive(void *context, const pcow_tombstone *tombstone) {
    const pass *p = context;
    if (tombstone->expires < p->record->now || find_sought(p, tombstone) != PCOW_NONE)
        return;
    pcow_tombstone copy = *tombstone;
    copy.order = pcow_arena_copy(p->arena, tombstone->order);
    pcow_buffer_append(p->kept, &copy, sizeof copy);
}

static int compare_fingerprints(pcow_fingerprint a, pcow_fingerprint b) {
    if (a.high != b.high)
        return a.high < b.high ? -1 : 1;
    return (a.low > b.low) - (a.low < b.low);
}

/* Of one fingerprint, the tombstone that lasts longest comes first. */
static int compare_tombstones(const void *a, const void *b) {
    const pcow_tombstone *left = a, *right = b;
    const int order = compare_fingerprints(left->fingerprint, right->fingerprint);
    return order ? order : (left->expires < right->expires) - (left->expires > right->expires);
}

/* Sorts, drops what another tombstone outlasts and outranks, and returns how many are left. */
static size_t condense(pcow_tombstone *all, size_t count) {
    if (count > 0)
        qsort(all, count, sizeof *all, compare_tombstones);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        pcow_tombstone *last = kept ? &all[kept - 1] : NULL;
        const int order = last && compare_fingerprints(last->fingerprint, all[i].fingerprint) == 0
                              ? pcow_order_text_compare(all[i].order, last->order)
                              : PCOW_UNORDERED;
        if (order == 1 && all[i].expires == last->expires)
            *last = all[i];
        else if (order > 0)
            all[kept++] = all[i];
    }
    return kept;
}

static void encode(const pcow_delete_record *record, pcow_buffer *tombstones, pcow_buffer *out) {
    pcow_tombstone *all = PCOW_ITEMS(pcow_tombstone, *tombstones);
    const size_t count = condense(all, PCOW_ITEM_COUNT(pcow_tombstone, *tombstones));
    pcow_delete_run_encode(record->columns, all, count, out);
}

void pcow_delete_record_encode(const pcow_delete_record *record, pcow_buffer *tombstones,
                               pcow_buffer *out) {
    pcow_buffer run = {0};
    encode(record, tombstones, &run);
    pcow_buffer_append(out, &(uint64_t){run.size}, sizeof(uint64_t));
    pcow_buffer_append(out, run.data, run.size);
    out->failed |= run.failed;
    pcow_buffer_free(&run);
}

pcow_status pcow_delete_record_decode(pcow_delete_record *record, pcow_storage *storage,
                                      const char *home, pcow_cursor *in, pcow_buffer *tombstones,
                                      pcow_error *error) {
    const pcow_bytes encoded = pcow_cursor_take(in, pcow_cursor_u64(in));
    if (in->failed)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the deletes of a part are cut short");
    pcow_buffer copy = {0};
    pcow_buffer_append(&copy, encoded.data, encoded.size);
    pcow_delete_run run = {0};
    PCOW_TRY(pcow_source_from_memory(&copy, "the deletes of a part", &run.source, error));
    pcow_arena arena = {0};
    pcow_status status = pcow_delete_run_open(&run, &arena, error);
    if (status == PCOW_OK && !record->directory)
        status = pcow_delete_record_open_for(record, storage, home, run.columns, error);
    if (status == PCOW_OK && !pcow_bytes_equal(record->columns, run.columns))
        status = PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the parts differ in their key or order");
    pass p = {.record = record, .kept = tombstones, .arena = &record->arena};
    if (status == PCOW_OK)
        status = pcow_delete_run_read(&run, NULL, keep_if_alive, &p, error);
    pcow_source_close(&run.source);
    pcow_arena_free(&arena);
    return status;
}

void pcow_delete_record_admit(pcow_delete_record *record, const char *model, const char *file) {
    record->model = model;
    /* All objects give a local record the same readers. */
    if (pcow_is_local(file) || record->data.size == 0)
        pcow_buffer_append(&record->data, (const void *)&file, sizeof file);
}

static pcow_status find_readers(const pcow_delete_record *record, pcow_folder *folder,
                                pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&record->data, error));
    for (size_t i = 0; i < run_count(record); i++)
        PCOW_TRY(pcow_folder_admit(folder, &run_at(record, i)->source, false, false, error));
    for (size_t i = 0; i < PCOW_ITEM_COUNT(char *, record->data); i++) {
        pcow_source file;
        PCOW_TRY(pcow_open_path(record->storage, PCOW_ITEMS(const char *, record->data)[i], &file,
                                error));
        const pcow_status status = pcow_folder_admit(folder, &file, false, false, error);
        pcow_source_close(&file);
        PCOW_TRY(status);
    }
    return PCOW_OK;
}

static pcow_status put_file(const pcow_delete_record *record, const char *name, pcow_bytes bytes,
                            pcow_error *error) {
    PCOW_TRY(
        pcow_error_append(pcow_make_directory_for(record->directory, record->model, error), error,
                          "; deletes are remembered there, unless an index directory is named"));
    pcow_folder folder;
    pcow_status status = pcow_folder_open(&folder, record->storage, record->directory, error);
    if (status == PCOW_OK)
        status = find_readers(record, &folder, error);
    if (status == PCOW_OK)
        status = pcow_folder_put(&folder, name, bytes, error);
    if (status == PCOW_OK)
        status = pcow_folder_flush(&folder, ".", error);
    pcow_folder_close(&folder);
    return status;
}

/* `replaced` is the path of a run, or NULL for a new one. */
static pcow_status draft_run(pcow_delete_record *record, pcow_buffer *tombstones,
                             const char *replaced, pcow_error *error) {
    uint64_t tag;
    if (getentropy(&tag, sizeof tag) != 0)
        return PCOW_FAIL_ERRNO(error, "cannot draw a name for the record of deletes");
    pcow_arena *arena = &record->arena;
    const pcow_renaming rename = {
        pcow_arena_printf(arena, "%s/%016" PRIx64 DRAFT, record->directory, tag),
        replaced ? replaced
                 : pcow_arena_printf(arena, "%s/%016" PRIx64 RUN, record->directory, tag)};
    PCOW_TRY(pcow_arena_status(arena, error));
    PCOW_TRY(pcow_buffer_status(tombstones, error));
    pcow_buffer_append(&record->renames, &rename, sizeof rename);
    PCOW_TRY(pcow_buffer_status(&record->renames, error));

    pcow_buffer bytes = {0};
    encode(record, tombstones, &bytes);
    pcow_status status = pcow_buffer_status(&bytes, error);
    if (status == PCOW_OK)
        status = put_file(record, pcow_base_name(rename.from), pcow_buffer_bytes(&bytes), error);
    pcow_buffer_free(&bytes);
    return status;
}

pcow_status pcow_delete_record_add(pcow_delete_record *record, pcow_buffer *tombstones,
                                   pcow_error *error) {
    if (tombstones->size == 0)
        return pcow_buffer_status(tombstones, error);
    pass p = {.record = record, .kept = tombstones, .arena = &record->arena};
    for (size_t i = 0; i < run_count(record); i++) {
        const pcow_delete_run *run = run_at(record, i);
        const size_t count = PCOW_ITEM_COUNT(pcow_tombstone, *tombstones);
        if (run->count > 2 * count || run->count + count > MOST_MERGED)
            break;
        PCOW_TRY(pcow_delete_run_read(run, NULL, keep_if_alive, &p, error));
        make_obsolete(record, run->source.name);
    }
    return draft_run(record, tombstones, NULL, error);
}

static pcow_status erase_in_run(pcow_delete_record *record, const pcow_delete_run *run,
                                const pcow_value_set *sought, pcow_error *error) {
    pcow_buffer kept = {0};
    pcow_arena arena = {0};
    pass p = {.record = record, .sought = sought, .kept = &kept, .arena = &arena};
    PCOW_TRY(search_run(&p, run, error));
    if (!p.has_found)
        return PCOW_OK;
    pcow_status status = pcow_delete_run_read(run, NULL, keep_if_alive, &p, error);
    kept.failed |= arena.failed;
    if (status == PCOW_OK)
        status = draft_run(record, &kept, run->source.name, error);
    pcow_buffer_free(&kept);
    pcow_arena_free(&arena);
    return status;
}

static pcow_status remove_obsolete(pcow_delete_record *record, pcow_error *error) {
    for (size_t i = 0; i < PCOW_ITEM_COUNT(char *, record->obsolete); i++) {
        const char *path = PCOW_ITEMS(const char *, record->obsolete)[i];
        PCOW_TRY(pcow_remove_file(record->storage, path, error));
        PCOW_TRY(pcow_flush_parent(path, error));
    }
    record->obsolete.size = 0;
    return PCOW_OK;
}

pcow_status pcow_delete_record_erase(pcow_delete_record *record, const pcow_value_set *sought,
                                     pcow_error *error) {
    PCOW_TRY(remove_obsolete(record, error));
    for (size_t i = 0; i < run_count(record); i++)
        PCOW_TRY(erase_in_run(record, run_at(record, i), sought, error));
    return PCOW_OK;
}

void pcow_delete_record_close(pcow_delete_record *record, bool is_decided, bool is_complete) {
    for (size_t i = 0; i < run_count(record); i++)
        pcow_source_close(&run_at(record, i)->source);
    const size_t drafts = is_decided ? 0 : PCOW_ITEM_COUNT(pcow_renaming, record->renames);
    for (size_t i = 0; i < drafts; i++)
        (void)pcow_remove_file(record->storage, PCOW_ITEMS(pcow_renaming, record->renames)[i].from,
                               NULL);
    const bool sweeps = is_complete && record->obsolete.size > 0;
    if (sweeps)
        (void)remove_obsolete(record, NULL);
    /* The record's own folder, that of all records, and the state. */
    const char *folder = record->directory;
    for (int level = 0; (drafts || sweeps) && level < 3 && pcow_remove_empty_directory(folder);
         level++)
        folder = pcow_parent_of(&record->arena, folder);
    pcow_buffer_free(&record->runs);
    pcow_buffer_free(&record->data);
    pcow_buffer_free(&record->obsolete);
    pcow_buffer_free(&record->renames);
    pcow_arena_free(&record->arena);
    *record = (pcow_delete_record){0};
}

void pcow_delete_records_sweep(const char *home) {
    pcow_arena arena = {0};
    pcow_buffer names = {0};
    (void)pcow_delete_records_list(NULL, home, &arena, &names, NULL);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(char *, names); i++) {
        pcow_delete_record record;
        (void)pcow_delete_record_open(&record, NULL, home, PCOW_ITEMS(const char *, names)[i],
                                      NULL);
        pcow_delete_record_close(&record, true, true);
    }
    pcow_buffer_free(&names);
    pcow_arena_free(&arena);
}

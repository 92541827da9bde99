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

static void make_obsolete(pcow_delete_record *record, const char *path) {
    pcow_buffer_append(&record->obsolete, (const void *)&path, sizeof path);
}

static pcow_status open_run(pcow_delete_record *record, const char *path, pcow_error *error) {
    pcow_delete_run run = {0};
    PCOW_TRY(pcow_open_path(record->storage, path, &run.source, error));
    const pcow_status status = pcow_delete_run_open(&run, &record->arena, error);
    const bool is_alive = status == PCOW_OK && run.expires >= record->now;
    if (is_alive)
        pcow_buffer_append(&record->runs, &run, sizeof run);
    else if (status == PCOW_OK)
        make_obsolete(record, path);
    if (!is_alive || record->runs.failed)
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
    PCOW_AUTO(pcow_buffer) names = {0};
    PCOW_TRY(pcow_read_directory_if_there(storage, record->directory, arena, &names, error));
    PCOW_EACH (const char *, each, names) {
        const char *path = pcow_join(arena, record->directory, *each);
        if (pcow_ends_with(path, DRAFT))
            make_obsolete(record, path);
        else if (pcow_ends_with(path, RUN))
            PCOW_TRY(open_run(record, path, error));
    }
    PCOW_TRY(pcow_buffer_status(&record->runs, error));
    PCOW_TRY(pcow_buffer_status(&record->obsolete, error));
    if (record->runs.size) {
        pcow_delete_run *runs = PCOW_ITEMS(pcow_delete_run, record->runs);
        qsort(runs, PCOW_ITEM_COUNT(pcow_delete_run, record->runs), sizeof *runs, compare_runs);
        record->columns = runs->columns;
    }
    return pcow_arena_status(arena, error);
}

pcow_status pcow_delete_record_open_for(pcow_delete_record *record, pcow_storage *storage,
                                        const char *home, const char *branch, pcow_bytes columns,
                                        pcow_error *error) {
    char name[34];
    (void)snprintf(name, sizeof name, "%016" PRIx64, XXH3_64bits(columns.data, columns.size));
    if (branch)
        (void)snprintf(name + 16, 18, "@%016" PRIx64, XXH3_64bits(branch, strlen(branch)));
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
    PCOW_AUTO(pcow_arena) arena = {0};
    bool *blocks = PCOW_NEW(&arena, bool, run->block_count);
    PCOW_TRY_MEMORY(blocks, error);
    for (size_t i = 0; i < p->sought->values->count; i++) {
        pcow_fingerprint fingerprint;
        memcpy(&fingerprint, pcow_values_get(p->sought->values, i).data, sizeof fingerprint);
        pcow_delete_run_mark(run, fingerprint, blocks);
    }
    return pcow_delete_run_read(run, blocks, note_if_sought, p, error);
}

pcow_status pcow_delete_record_find(pcow_delete_record *record, const pcow_value_set *sought,
                                    pcow_delete_fn on_delete, void *context, pcow_error *error) {
    pass p = {.record = record, .sought = sought, .on_delete = on_delete, .context = context};
    PCOW_EACH (pcow_delete_run, run, record->runs) {
        PCOW_TRY(search_run(&p, run, error));
    }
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
    return a.high == b.high ? PCOW_COMPARE(a.low, b.low) : PCOW_COMPARE(a.high, b.high);
}

/* Of one fingerprint, the tombstone that lasts longest comes first. */
static int compare_tombstones(const void *a, const void *b) {
    const pcow_tombstone *left = a, *right = b;
    const int order = compare_fingerprints(left->fingerprint, right->fingerprint);
    return order ? order : PCOW_COMPARE(right->expires, left->expires);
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
    PCOW_AUTO(pcow_buffer) run = {0};
    encode(record, tombstones, &run);
    pcow_buffer_append(out, &(uint64_t){run.size}, sizeof(uint64_t));
    pcow_buffer_append(out, run.data, run.size);
    out->failed |= run.failed;
}

pcow_status pcow_delete_record_decode(pcow_delete_record *record, pcow_storage *storage,
                                      const char *home, const char *branch, pcow_cursor *in,
                                      pcow_buffer *tombstones, pcow_error *error) {
    const pcow_bytes encoded = pcow_cursor_take(in, pcow_cursor_u64(in));
    if (in->failed)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the deletes of a part are cut short");
    pcow_buffer copy = {0};
    pcow_buffer_append(&copy, encoded.data, encoded.size);
    PCOW_CLEANUP(pcow_source_close) pcow_source source = {0};
    PCOW_TRY(pcow_source_from_memory(&copy, "the deletes of a part", &source, error));
    pcow_delete_run run = {.source = source};
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_TRY(pcow_delete_run_open(&run, &arena, error));
    if (!record->directory)
        PCOW_TRY(pcow_delete_record_open_for(record, storage, home, branch, run.columns, error));
    if (!pcow_bytes_equal(record->columns, run.columns))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the parts differ in their key or order");
    pass p = {.record = record, .kept = tombstones, .arena = &record->arena};
    return pcow_delete_run_read(&run, NULL, keep_if_alive, &p, error);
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
    PCOW_EACH (pcow_delete_run, run, record->runs) {
        PCOW_TRY(pcow_folder_admit(folder, &run->source, false, false, error));
    }
    PCOW_EACH (const char *, path, record->data) {
        PCOW_CLEANUP(pcow_source_close) pcow_source file = {0};
        PCOW_TRY(pcow_open_path(record->storage, *path, &file, error));
        PCOW_TRY(pcow_folder_admit(folder, &file, false, false, error));
    }
    return PCOW_OK;
}

static pcow_status put_file(const pcow_delete_record *record, const char *name, pcow_bytes bytes,
                            pcow_error *error) {
    PCOW_TRY(pcow_error_append(
        pcow_storage_make_directory(record->directory, record->model, error), error,
        "; deletes are remembered there, unless an index directory is named"));
    PCOW_CLEANUP(pcow_folder_close) pcow_folder folder = {0};
    PCOW_TRY(pcow_folder_open(&folder, record->storage, record->directory, error));
    PCOW_TRY(find_readers(record, &folder, error));
    PCOW_TRY(pcow_folder_put(&folder, name, bytes, error));
    return pcow_folder_flush(&folder, ".", error);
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

    PCOW_AUTO(pcow_buffer) bytes = {0};
    encode(record, tombstones, &bytes);
    PCOW_TRY(pcow_buffer_status(&bytes, error));
    return put_file(record, pcow_base_name(rename.from), pcow_buffer_bytes(&bytes), error);
}

pcow_status pcow_delete_record_add(pcow_delete_record *record, pcow_buffer *tombstones,
                                   pcow_error *error) {
    if (tombstones->size == 0)
        return pcow_buffer_status(tombstones, error);
    pass p = {.record = record, .kept = tombstones, .arena = &record->arena};
    PCOW_EACH (const pcow_delete_run, run, record->runs) {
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
    PCOW_AUTO(pcow_buffer) kept = {0};
    PCOW_AUTO(pcow_arena) arena = {0};
    pass p = {.record = record, .sought = sought, .kept = &kept, .arena = &arena};
    PCOW_TRY(search_run(&p, run, error));
    if (!p.has_found)
        return PCOW_OK;
    PCOW_TRY(pcow_delete_run_read(run, NULL, keep_if_alive, &p, error));
    PCOW_TRY(pcow_arena_status(&arena, error));
    return draft_run(record, &kept, run->source.name, error);
}

static pcow_status remove_obsolete(pcow_delete_record *record, pcow_error *error) {
    PCOW_EACH (const char *, path, record->obsolete) {
        PCOW_TRY(pcow_remove_file(record->storage, *path, error));
        PCOW_TRY(pcow_flush_parent(*path, error));
    }
    record->obsolete.size = 0;
    return PCOW_OK;
}

pcow_status pcow_delete_record_erase(pcow_delete_record *record, const pcow_value_set *sought,
                                     pcow_error *error) {
    PCOW_TRY(remove_obsolete(record, error));
    PCOW_EACH (pcow_delete_run, run, record->runs) {
        PCOW_TRY(erase_in_run(record, run, sought, error));
    }
    return PCOW_OK;
}

void pcow_delete_record_close(pcow_delete_record *record, bool is_decided, bool is_complete) {
    PCOW_EACH (pcow_delete_run, run, record->runs) {
        pcow_source_close(&run->source);
    }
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
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) names = {0};
    (void)pcow_delete_records_list(NULL, home, &arena, &names, NULL);
    PCOW_EACH (const char *, name, names) {
        pcow_delete_record record;
        (void)pcow_delete_record_open(&record, NULL, home, *name, NULL);
        pcow_delete_record_close(&record, true, true);
    }
}

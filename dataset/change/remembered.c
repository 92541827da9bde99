#include "dataset/change/remembered.h"

#include "dataset/deletes/fingerprints.h"
#include "dataset/table/include.h"
#include "dataset/table/order_text.h"
#include "dataset/table/paths.h"

/* The batch's fingerprints under one record's key, placed as the `orders` are. */
typedef struct sought {
    pcow_bytes key; /* no data if they serve no further record */
    pcow_values fingerprints;
    pcow_value_set set;
    uint32_t *next; /* the next key's place with the same fingerprint, or 0 */
    pcow_arena arena;
} sought;

/* How many of the files that this call includes a record's deletes were made in. */
typedef enum reach { ALL_FILES, NO_FILES, SOME_FILES } reach;

typedef struct search {
    pcow_remembered *remembered;
    pcow_call *call;
    const pcow_keys *keys;
    const pcow_events *events;
    const pcow_payload *payload;
    pcow_scope scope;
    pcow_globs globs;
    reach reach;
    uint32_t doubtful; /* an event that a delete in some of the files may or may not bar */
    sought *sought;
    bool keeps_all; /* the rows have no place for their order, so any event counts as a delete does
                     */
} search;

static void sought_free(sought *s) {
    pcow_value_set_free(&s->set);
    pcow_values_free(&s->fingerprints);
    pcow_arena_free(&s->arena);
    *s = (sought){0};
}

static pcow_status seek(search *s, pcow_bytes key, pcow_error *error) {
    sought *all = s->sought;
    const bool is_outer = s->scope.count > 0 && !s->scope.is_inner;
    if (!is_outer && all->key.data && pcow_bytes_equal(all->key, key))
        return PCOW_OK;
    sought_free(all);
    all->arena.spill = s->keys->input->spill;
    pcow_values_spill(&all->fingerprints, all->arena.spill);
    pcow_fingerprints made;
    PCOW_TRY(pcow_fingerprints_of_keys(s->keys, key, &s->scope, &all->arena, &made, error));
    pcow_values_reset(&all->fingerprints, sizeof(pcow_fingerprint));
    pcow_fingerprints_append(&made, &all->fingerprints);
    PCOW_TRY(pcow_values_status(&all->fingerprints, error));
    PCOW_TRY(pcow_value_set_build(&all->set, &all->fingerprints, error));
    all->key = is_outer ? all->key : pcow_arena_copy(&all->arena, key);
    all->next = PCOW_NEW(&all->arena, uint32_t, all->fingerprints.count);
    PCOW_TRY(pcow_arena_status(&all->arena, error));
    for (uint32_t at = 0; at < all->fingerprints.count; at++) {
        const uint32_t first = all->set.ids[at];
        if (first != at && s->keys->of_row[at] == at) {
            all->next[at] = all->next[first];
            all->next[first] = at;
        }
    }
    return PCOW_OK;
}

/* A delete through a partition speaks only of a row that the events up to it leave there. */
static bool is_in_scope(const search *s, uint32_t key, pcow_bytes deleted) {
    if (!s->scope.is_inner)
        return true;
    pcow_history until = {PCOW_NONE, 0};
    for (uint32_t at = pcow_event_newest(s->events, key); at != PCOW_NONE;
         at = pcow_event_before(s->events, at)) {
        int order = 0;
        /* The plan refuses a pair that has no order. */
        if (pcow_event_compare(s->events, at, (pcow_age){deleted, true}, &order, NULL) != PCOW_OK)
            order = 0;
        if (order <= 0 && pcow_event_deletes(s->events, at))
            break;
        if (order <= 0 && until.depth++ == 0)
            until.newest = at;
    }
    for (size_t i = 0; i < s->scope.count; i++) {
        const size_t column = pcow_partition_column(&s->call->listing, s->scope.columns[i]);
        if (column == SIZE_MAX ||
            !pcow_bytes_equal(
                pcow_payload_partition(s->payload, column, &(pcow_draft){.history = until}),
                pcow_bytes_of_text(s->scope.values[i])))
            return false;
    }
    return true;
}

static void doubt_late_events(search *s, uint32_t key, pcow_bytes deleted) {
    for (uint32_t at = pcow_event_newest(s->events, key); at != PCOW_NONE;
         at = pcow_event_before(s->events, at)) {
        int order;
        if (pcow_event_compare(s->events, at, (pcow_age){deleted, true}, &order, NULL) != PCOW_OK ||
            order < 0)
            s->doubtful = PCOW_MIN(s->doubtful, at);
    }
}

static void heed_delete(void *context, uint32_t at, pcow_bytes order) {
    search *s = context;
    pcow_bytes *orders = s->remembered->orders;
    const pcow_bytes kept = pcow_arena_copy(&s->remembered->arena, order);
    do {
        if ((!orders[at].data || pcow_order_text_compare(order, orders[at]) == 1) &&
            is_in_scope(s, at, order)) {
            if (s->reach == ALL_FILES)
                orders[at] = kept;
            else
                doubt_late_events(s, at, order);
        }
        at = s->sought->next[at];
    } while (at);
}

/* Names match in any case, but one file may have both "id" and "ID". */
static bool means_other_column(const search *s, pcow_bytes columns) {
    const pcow_schema *schema = pcow_layout_at(s->call, 0)->schema;
    const pcow_bytes own = s->remembered->record.columns;
    for (const char *ours = NULL; pcow_next_name(own, &ours);)
        for (const char *theirs = NULL; pcow_next_name(columns, &theirs);)
            if (pcow_same_name(ours, theirs) &&
                pcow_schema_lookup(schema, ours) != pcow_schema_lookup(schema, theirs))
                return true;
    return false;
}

/* Globs are relative to the record's path, so those of another path settle nothing. With no glob
 * at all, or none that a file matches, a new row may go anywhere. */
static reach reach_of(const search *s, const pcow_delete_record *record, bool is_of_our_path) {
    const pcow_bytes theirs = pcow_delete_record_globs(record);
    if (theirs.size == 0 ||
        (is_of_our_path &&
         pcow_bytes_equal(theirs, pcow_delete_record_globs(&s->remembered->record))))
        return ALL_FILES;
    const pcow_listing *listing = &s->call->listing;
    size_t ours = 0, shared = 0;
    for (size_t i = 0; is_of_our_path && i < listing->file_count + listing->other_count; i++) {
        const char *name = listing->files[i].name;
        if (!pcow_includes(s->call, s->globs, name))
            continue;
        bool is_shared = false;
        for (const char *glob = NULL; !is_shared && pcow_next_name(theirs, &glob);)
            is_shared =
                *glob && pcow_includes(s->call, (pcow_globs){&(const char *){glob + 1}, 1}, name);
        ours++;
        shared += is_shared;
    }
    if (ours && shared == ours)
        return ALL_FILES;
    return ours && shared == 0 && s->globs.count ? NO_FILES : SOME_FILES;
}

static pcow_status heed_record(search *s, pcow_delete_record *record, bool is_of_our_path,
                               pcow_error *error) {
    pcow_remembered *r = s->remembered;
    if (!record->runs.size || means_other_column(s, record->columns) ||
        !pcow_same_name((const char *)record->columns.data, s->events->order_by))
        return PCOW_OK;
    s->reach = reach_of(s, record, is_of_our_path);
    PCOW_TRY(pcow_arena_status(&s->call->arena, error));
    if (s->reach == NO_FILES)
        return PCOW_OK;
    PCOW_TRY(seek(s, pcow_delete_record_key(record), error));
    if (!r->orders)
        r->orders = PCOW_NEW(&r->arena, pcow_bytes, s->keys->input->rows);
    PCOW_TRY(pcow_arena_status(&r->arena, error));
    PCOW_TRY(pcow_delete_record_find(record, &s->sought->set, heed_delete, s, error));
    if (s->doubtful != PCOW_NONE)
        return pcow_in_batch_row(
            PCOW_FAIL(error, PCOW_BAD_BATCH,
                      "a later event deleted this key, but only in the files of \"%s\": include "
                      "just those or just others, or pass --remember-deletes 0",
                      (const char *)pcow_delete_record_globs(record).data + 1),
            error, s->doubtful);
    return pcow_arena_status(&r->arena, error);
}

static pcow_status heed_neighbour(search *s, const pcow_neighbour *neighbour, pcow_error *error) {
    pcow_remembered *r = s->remembered;
    PCOW_TRY(pcow_scope_of(s->call, neighbour->owner, &r->arena, &s->scope, error));
    PCOW_AUTO(pcow_buffer) names = {0};
    PCOW_TRY(
        pcow_delete_records_list(r->record.storage, neighbour->state, &r->arena, &names, error));
    const char *own = pcow_base_name(r->record.directory);
    PCOW_EACH (const char *, name, names) {
        if (**name == '.' || !pcow_delete_records_share_branch(*name, own) ||
            (neighbour->is_own && strcmp(*name, own) == 0))
            continue;
        pcow_delete_record record;
        pcow_status status =
            pcow_delete_record_open(&record, r->record.storage, neighbour->state, *name, error);
        if (status == PCOW_OK)
            status = heed_record(s, &record, neighbour->is_own, error);
        pcow_delete_record_close(&record, false, false);
        PCOW_TRY(status);
    }
    return PCOW_OK;
}

/* A delete counts even if no row is there yet, or a later event makes the row again. */
static pcow_status note_delete(const search *s, uint32_t key, pcow_tombstone tombstone,
                               pcow_buffer *text, pcow_error *error) {
    pcow_remembered *r = s->remembered;
    const pcow_events *events = s->events;
    uint32_t at = pcow_event_newest(events, key);
    while (at != PCOW_NONE && !s->keeps_all && !pcow_event_deletes(events, at))
        at = pcow_event_before(events, at);
    if (at == PCOW_NONE)
        return PCOW_OK;
    pcow_buffer_clear(text);
    pcow_order_text_spell(text, &events->order.type, pcow_column_value(&events->order, at));
    PCOW_TRY(pcow_buffer_status(text, error));
    /* With none before it, the order meets itself: one such as NaN would bar the key for good. */
    const pcow_age known = pcow_remembered_age(r, key);
    const pcow_age own = {pcow_buffer_bytes(text), true};
    int order;
    PCOW_TRY(pcow_event_compare(events, at, known.value.data ? known : own, &order, error));
    if (known.value.data && order <= 0)
        return PCOW_OK;
    tombstone.order = pcow_arena_copy(&r->arena, own.value);
    pcow_buffer_append(&r->tombstones, &tombstone, sizeof tombstone);
    return pcow_arena_status(&r->arena, error);
}

static pcow_status note_deletes(const search *s, int64_t seconds, pcow_error *error) {
    pcow_remembered *r = s->remembered;
    pcow_fingerprints made;
    PCOW_TRY(pcow_fingerprints_of_keys(s->keys, pcow_delete_record_key(&r->record), &s->scope,
                                       &r->arena, &made, error));
    pcow_tombstone tombstone = {.expires = r->record.now + PCOW_MIN(seconds, INT64_MAX / 2)};
    PCOW_AUTO(pcow_buffer) text = {0};
    for (uint32_t key = 0; key < made.count; key++) {
        tombstone.fingerprint = pcow_fingerprint_at(&made, key);
        if (s->keys->of_row[key] == key)
            PCOW_TRY(note_delete(s, key, tombstone, &text, error));
    }
    return PCOW_OK;
}

/* Then all events of a key tie, and the order would give the key away. */
static bool is_ordered_by_key(const pcow_keys *keys, const char *order_by) {
    for (size_t i = 0; i < keys->part_count; i++)
        if (pcow_same_name(keys->parts[i].name_in_batch, order_by))
            return true;
    return false;
}

/* Deletes that were kept within some globs have a record of their own. */
static pcow_bytes with_globs(pcow_bytes columns, pcow_globs globs, pcow_arena *arena) {
    const char **marked = PCOW_NEW(arena, const char *, globs.count);
    for (size_t i = 0; marked && i < globs.count; i++)
        marked[i] = pcow_arena_printf(arena, PCOW_GLOB_MARK "%s", globs.items[i]);
    if (arena->failed || globs.count == 0)
        return columns;
    pcow_sort_names(marked, globs.count);
    PCOW_AUTO(pcow_buffer) all = {0};
    pcow_buffer_append(&all, columns.data, columns.size);
    for (size_t i = 0; i < globs.count; i++)
        pcow_buffer_append(&all, marked[i], strlen(marked[i]) + 1);
    arena->failed |= all.failed;
    return pcow_arena_copy(arena, pcow_buffer_bytes(&all));
}

pcow_status pcow_remembered_read(pcow_remembered *remembered, pcow_call *call,
                                 const pcow_keys *keys, const pcow_payload *payload,
                                 const pcow_change_options *options, pcow_error *error) {
    pcow_spill *spill = keys->input->spill;
    *remembered = (pcow_remembered){.tombstones.spill = spill, .arena.spill = spill};
    const int64_t seconds = options->remember_deletes;
    const pcow_dataset *dataset = call->dataset;
    const char *order_by = payload->events->order_by;
    if (!dataset->state || !order_by || seconds < 0 || keys->distinct == 0 ||
        is_ordered_by_key(keys, order_by))
        return PCOW_OK;
    const pcow_globs globs = {options->include, options->include_count};
    const pcow_bytes columns = with_globs(pcow_record_columns(order_by, keys, &remembered->arena),
                                          globs, &remembered->arena);
    PCOW_TRY(pcow_arena_status(&remembered->arena, error));
    PCOW_TRY(pcow_delete_record_open_for(&remembered->record, dataset->run.storage, dataset->state,
                                         dataset->format.branch, columns, error));
    PCOW_AUTO(sought) all = {0};
    search s = {remembered,
                call,
                keys,
                payload->events,
                payload,
                .globs = globs,
                .doubtful = PCOW_NONE,
                .sought = &all,
                .keeps_all = options->envelope && !pcow_layout_having(call, order_by)};
    PCOW_TRY(heed_record(&s, &remembered->record, true, error));
    /* What another record has may speak of fewer rows, so it keeps no delete out of our own. */
    PCOW_TRY(note_deletes(&s, seconds ? seconds : PCOW_REMEMBER_DELETES_DEFAULT, error));
    PCOW_EACH (const pcow_neighbour, neighbour, call->neighbours.list) {
        if (neighbour->holds & PCOW_HOLDS_LASTING)
            PCOW_TRY(heed_neighbour(&s, neighbour, error));
    }
    return PCOW_OK;
}

void pcow_remembered_free(pcow_remembered *remembered) {
    pcow_delete_record_close(&remembered->record, false, false);
    pcow_buffer_free(&remembered->tombstones);
    pcow_arena_free(&remembered->arena);
    *remembered = (pcow_remembered){0};
}

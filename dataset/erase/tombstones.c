#include "dataset/erase/tombstones.h"

#include "dataset/deletes/fingerprints.h"
#include "dataset/lock/lock.h"
#include "dataset/table/paths.h"
#include "dataset/table/stored.h"
#include "io/local.h"

/* The work on one record, whose key need not be the subjects'. */
typedef struct erasing {
    pcow_call *call;
    pcow_delete_record *record;
    const pcow_scope *scope;
    pcow_bytes key;
    pcow_values fingerprints;
    pcow_buffer *found;
    pcow_arena arena;
} erasing;

static void erasing_free(erasing *e) {
    pcow_values_free(&e->fingerprints);
    pcow_arena_free(&e->arena);
}

static pcow_status note_file(erasing *e, const pcow_data_file *file, const pcow_buffer *matches,
                             pcow_error *error) {
    const size_t count = PCOW_ITEM_COUNT(pcow_match, *matches);
    const int64_t *rows = pcow_rows_of(matches, &e->arena);
    pcow_fingerprints made;
    PCOW_TRY(pcow_fingerprints_begin(&made, count, &e->arena, error));
    pcow_delete_record_admit(e->record, pcow_dataset_model(e->call->dataset), file->path);
    for (const char *name = NULL; pcow_next_name(e->key, &name);) {
        const size_t column = pcow_partition_column(&e->call->listing, name);
        const char *text =
            column != SIZE_MAX ? file->partition[column] : pcow_scope_constant(e->scope, name);
        const pcow_node *node = pcow_schema_lookup(file->layout->schema, name);
        if (!text && node && pcow_check_primitive(node, NULL) != PCOW_OK)
            return PCOW_OK;
        if (!text && !node)
            pcow_fingerprints_take(&made, NULL);
        for (size_t i = 0; text && i < count; i++)
            pcow_fingerprints_take_partition(&made, i,
                                             column != SIZE_MAX ? pcow_partition_key(file, column)
                                                                : pcow_bytes_of_text(text));
        if (text || !node)
            continue;
        PCOW_AUTO(pcow_stored_rows) stored = {0};
        PCOW_TRY(pcow_stored_rows_read(&stored, e->call, file, node, rows, count, error));
        pcow_fingerprints_take(&made, &stored.leaves[node->first_leaf]);
    }
    pcow_fingerprints_append(&made, &e->fingerprints);
    return PCOW_OK;
}

static pcow_status note_subjects(erasing *e, const pcow_located *subjects, pcow_error *error) {
    e->key = pcow_delete_record_key(e->record);
    pcow_fingerprints made;
    PCOW_TRY(pcow_fingerprints_of_keys(&subjects->keys, e->key, e->scope, &e->arena, &made, error));
    pcow_fingerprints_append(&made, &e->fingerprints);
    for (size_t i = 0; i < subjects->file_count; i++)
        if (subjects->matches[i].size)
            PCOW_TRY(note_file(e, &e->call->listing.files[i], &subjects->matches[i], error));
    return pcow_arena_status(&e->arena, error);
}

static void note_found(void *context, uint32_t id, pcow_bytes order) {
    (void)order;
    const erasing *e = context;
    pcow_buffer_append(e->found, pcow_values_get(&e->fingerprints, id).data,
                       sizeof(pcow_fingerprint));
}

static pcow_status erase_record(pcow_call *call, pcow_delete_record *record,
                                const pcow_scope *scope, pcow_erased subjects, pcow_error *error) {
    PCOW_AUTO(erasing)
    e = {.call = call, .record = record, .scope = scope, .found = subjects.to_find};
    pcow_values_reset(&e.fingerprints, sizeof(pcow_fingerprint));
    PCOW_AUTO(pcow_value_set) set = {0};
    for (size_t at = 0; at < subjects.found.size; at += sizeof(pcow_fingerprint))
        pcow_values_append(&e.fingerprints,
                           pcow_bytes_of(subjects.found.data + at, sizeof(pcow_fingerprint)));
    if (subjects.located && record->columns.data)
        PCOW_TRY(note_subjects(&e, subjects.located, error));
    PCOW_TRY(pcow_values_status(&e.fingerprints, error));
    PCOW_TRY(pcow_value_set_build(&set, &e.fingerprints, error));
    return pcow_is_part(call->dataset)
               ? pcow_delete_record_find(record, &set, note_found, &e, error)
               : pcow_delete_record_erase(record, &set, error);
}

/* No journal of ours can carry the record of another path, so its drafts are published at once. */
static pcow_status erase_and_publish(pcow_call *call, const pcow_neighbour *neighbour,
                                     const char *name, pcow_erased subjects, pcow_error *error) {
    pcow_storage *storage = call->dataset->run.storage;
    const char *home = neighbour->state;
    pcow_scope scope;
    PCOW_TRY(pcow_scope_of(call, neighbour->owner, &call->arena, &scope, error));
    pcow_delete_record record;
    pcow_status status = pcow_delete_record_open(&record, storage, home, name, error);
    if (status == PCOW_OK)
        status = erase_record(call, &record, &scope, subjects, error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(pcow_renaming, record.renames);
         i++) {
        const pcow_renaming *draft = &PCOW_ITEMS(pcow_renaming, record.renames)[i];
        status = pcow_move_file(storage, (pcow_relocation){draft->from, .to = draft->to}, error);
        if (status == PCOW_OK)
            status = pcow_flush_parent(draft->to, error);
    }
    pcow_delete_record_close(&record, status == PCOW_OK, status == PCOW_OK);
    return status;
}

static pcow_status erase_in_neighbour(pcow_call *call, const pcow_neighbour *neighbour,
                                      pcow_erased subjects, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) names = {0};
    PCOW_TRY(pcow_delete_records_list(call->dataset->run.storage, neighbour->state, &call->arena,
                                      &names, error));
    pcow_hold lock = PCOW_NOT_HELD;
    pcow_status status = PCOW_OK;
    /* An erasure in another partition may be at the same records. */
    if (names.size && !pcow_is_part(call->dataset) &&
        !pcow_name_below(call->dataset->real_path, neighbour->owner)) {
        pcow_dataset erasures = *call->dataset;
        erasures.path = NULL;
        erasures.options.files = &neighbour->owner;
        erasures.options.file_count = 1;
        erasures.state = pcow_join(&call->arena, neighbour->state, "erasure");
        status = call->arena.failed ? PCOW_OUT_OF_MEMORY(error)
                                    : pcow_lock(&erasures, call->pool, &lock, error);
    }
    PCOW_EACH (const char *, name, names)
        if (status == PCOW_OK && **name != '.')
            status = erase_and_publish(call, neighbour, *name, subjects, error);
    pcow_unlock(&lock);
    return status;
}

pcow_status pcow_erase_tombstones(pcow_delivery *delivery, pcow_erased subjects,
                                  pcow_error *error) {
    pcow_call *call = delivery->call;
    const pcow_dataset *dataset = call->dataset;
    const bool commits = pcow_destination_is_dataset(&delivery->destination);
    if (!(commits || pcow_is_part(dataset)) ||
        (subjects.located && !subjects.located->keys.distinct))
        return PCOW_OK;
    PCOW_EACH (const pcow_neighbour, neighbour, call->neighbours.list)
        if (!neighbour->is_own && (neighbour->holds & PCOW_HOLDS_LASTING))
            PCOW_TRY(erase_in_neighbour(call, neighbour, subjects, error));
    PCOW_AUTO(pcow_buffer) names = {0};
    pcow_storage *storage = dataset->run.storage;
    PCOW_TRY(pcow_delete_records_list(storage, dataset->state, &call->arena, &names, error));
    delivery->records = PCOW_NEW(&call->arena, pcow_delete_record, PCOW_ITEM_COUNT(char *, names));
    PCOW_TRY_MEMORY(delivery->records, error);
    PCOW_EACH (const char *, name, names) {
        if (**name == '.')
            continue;
        pcow_delete_record *record = &delivery->records[delivery->record_count++];
        PCOW_TRY(pcow_delete_record_open(record, storage, dataset->state, *name, error));
        PCOW_TRY(erase_record(call, record, &(pcow_scope){0}, subjects, error));
    }
    return PCOW_OK;
}

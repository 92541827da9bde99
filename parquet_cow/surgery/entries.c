#include "surgery/entries.h"

#include "arrow/json_tree.h"

static pcow_bytes get_entry(const pcow_thrift *metadata, const pcow_stored_schema *stored,
                            const char *key) {
    const pcow_bytes value = pcow_key_value_get(metadata, key);
    const pcow_stored_field root = pcow_stored_root(stored);
    return value.data ? value : pcow_stored_value(stored, &root, key);
}

/* Removes the entry when `value.data` is NULL. */
static void replace_entry(pcow_entries *all, const char *key, pcow_bytes value) {
    if (!value.data)
        pcow_key_value_remove(all->metadata, key);
    else if (pcow_key_value_get(all->metadata, key).data)
        pcow_key_value_set(all->arena, all->metadata, key, value);
    all->stored_has_changed |= pcow_stored_schema_replace(&all->stored, key, value);
}

static pcow_status store_schema(const pcow_entries *all, pcow_error *error) {
    if (!all->stored_has_changed)
        return pcow_buffer_status(&all->stored.flat, error);
    pcow_buffer text = {0};
    pcow_stored_schema_encode(&all->stored, &text);
    const pcow_status status = pcow_buffer_status(&text, error);
    pcow_key_value_set(all->arena, all->metadata, PCOW_STORED_SCHEMA_KEY, pcow_buffer_bytes(&text));
    pcow_buffer_free(&text);
    return status;
}

static int collect(const char *text, size_t size, void *context) {
    pcow_buffer_append(context, text, size);
    return 0;
}

/* With the fewest digits that keep every number, so that 0.1 stays 0.1. */
static pcow_status print_json(const json_t *document, pcow_buffer *text, pcow_error *error) {
    for (size_t digits = 15;; digits++) {
        pcow_buffer_clear(text);
        const size_t flags = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(digits);
        if (json_dump_callback(document, collect, text, flags) != 0 || text->failed)
            return PCOW_OUT_OF_MEMORY(error);
        json_t *again;
        PCOW_TRY(pcow_json_tree(pcow_buffer_bytes(text), &again, error));
        const bool is_exact = json_equal(document, again);
        json_decref(again);
        if (is_exact || digits == 17)
            return PCOW_OK;
    }
}

static pcow_status store_json(pcow_entries *all, const char *key, const json_t *document,
                              pcow_error *error) {
    pcow_buffer text = {0};
    const pcow_status status =
        json_object_size(document) ? print_json(document, &text, error) : PCOW_OK;
    if (status == PCOW_OK)
        replace_entry(all, key, pcow_buffer_bytes(&text));
    pcow_buffer_free(&text);
    return status;
}

pcow_status pcow_entries_refresh(pcow_entries *all, const char *key, pcow_refresh_fn refresh,
                                 const void *context, pcow_error *error) {
    json_t *before;
    PCOW_TRY(pcow_json_tree(get_entry(all->metadata, &all->stored, key), &before, error));
    if (!before)
        return PCOW_OK;
    json_t *after = json_deep_copy(before);
    pcow_status status = after ? refresh(context, after, error) : PCOW_OUT_OF_MEMORY(error);
    if (status == PCOW_OK && !json_equal(before, after))
        status = store_json(all, key, after, error);
    json_decref(after);
    json_decref(before);
    return status;
}

pcow_status pcow_entry_read(const pcow_thrift *metadata, const char *key, json_t **document,
                            pcow_error *error) {
    pcow_stored_schema stored =
        pcow_stored_schema_decode(pcow_key_value_get(metadata, PCOW_STORED_SCHEMA_KEY));
    pcow_status status = pcow_buffer_status(&stored.flat, error);
    if (status == PCOW_OK)
        status = pcow_json_tree(get_entry(metadata, &stored, key), document, error);
    pcow_buffer_free(&stored.flat);
    return status;
}

void pcow_entries_remove(pcow_entries *all, const char *key) {
    replace_entry(all, key, pcow_bytes_of(NULL, 0));
}

void pcow_entries_remove_hudi_summary(pcow_entries *all) {
    static const char *const keys[] = {"org.apache.hudi.bloomfilter", "com.uber.hoodie.bloomfilter",
                                       "hoodie_bloom_filter_type_code", "hoodie_min_record_key",
                                       "hoodie_max_record_key"};
    for (size_t i = 0; i < PCOW_COUNT_OF(keys); i++)
        pcow_entries_remove(all, keys[i]);
}

pcow_entries pcow_entries_open(pcow_arena *arena, pcow_thrift *metadata) {
    const pcow_bytes stored = pcow_key_value_get(metadata, PCOW_STORED_SCHEMA_KEY);
    return (pcow_entries){arena, metadata, pcow_stored_schema_decode(stored), false};
}

pcow_status pcow_entries_close(pcow_entries *all, pcow_status status, pcow_error *error) {
    if (status == PCOW_OK)
        status = store_schema(all, error);
    pcow_buffer_free(&all->stored.flat);
    return status == PCOW_OK ? pcow_arena_status(all->arena, error) : status;
}

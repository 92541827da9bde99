#include "surgery/entries.h"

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

pcow_status pcow_entries_refresh(pcow_entries *all, const char *key, pcow_refresh_fn refresh,
                                 const void *context, pcow_error *error) {
    pcow_arena arena = {0};
    pcow_json *document = pcow_json_read(&arena, get_entry(all->metadata, &all->stored, key));
    const pcow_bytes before = pcow_json_print(document, 0);
    pcow_status status = document ? refresh(context, document, error) : PCOW_OK;
    const pcow_bytes after = pcow_json_print(document, 0);
    if (arena.failed)
        status = PCOW_OUT_OF_MEMORY(error);
    if (status == PCOW_OK && document && !pcow_bytes_equal(before, after))
        replace_entry(all, key, document->count ? after : (pcow_bytes){0});
    pcow_arena_free(&arena);
    return status;
}

pcow_json *pcow_entry_read(const pcow_thrift *metadata, const char *key, pcow_arena *arena) {
    pcow_stored_schema stored =
        pcow_stored_schema_decode(pcow_key_value_get(metadata, PCOW_STORED_SCHEMA_KEY));
    pcow_json *document = pcow_json_read(arena, get_entry(metadata, &stored, key));
    arena->failed |= stored.flat.failed;
    pcow_buffer_free(&stored.flat);
    return document;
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

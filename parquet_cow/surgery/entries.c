#include "surgery/entries.h"

static pcow_bytes get_entry(const pcow_thrift *metadata, const pcow_stored_schema *stored,
                            const char *key) {
    const pcow_bytes value = pcow_key_value_get(metadata, key);
    const pcow_stored_field root = pcow_stored_root(stored);
    return value.data ? value : pcow_stored_value(stored, &root, key);
}

static void store_edited(pcow_entries *all) {
    const pcow_json *document = all->document;
    const pcow_bytes after = pcow_json_print(document, 0);
    all->document = NULL;
    if (document && !all->arena->failed && !pcow_bytes_equal(all->before, after))
        pcow_entries_replace(all, all->key, document->count ? after : (pcow_bytes){0});
}

void pcow_entries_replace(pcow_entries *all, const char *key, pcow_bytes value) {
    if (!value.data)
        pcow_key_value_remove(all->metadata, key);
    else if (pcow_key_value_get(all->metadata, key).data)
        pcow_key_value_set(all->arena, all->metadata, key, value);
    all->stored_has_changed |= pcow_stored_schema_replace(&all->stored, key, value);
}

pcow_json *pcow_entries_edit(pcow_entries *all, const char *key) {
    store_edited(all);
    all->key = key;
    all->document = pcow_json_read(all->arena, get_entry(all->metadata, &all->stored, key));
    all->before = pcow_json_print(all->document, 0);
    return all->document;
}

pcow_json *pcow_entry_read(const pcow_thrift *metadata, const char *key, pcow_arena *arena) {
    pcow_stored_schema stored =
        pcow_stored_schema_decode(pcow_key_value_get(metadata, PCOW_STORED_SCHEMA_KEY));
    pcow_json *document = pcow_json_read(arena, get_entry(metadata, &stored, key));
    arena->failed |= stored.flat.failed;
    pcow_buffer_free(&stored.flat);
    return document;
}

void pcow_entries_remove(pcow_entries *all, const char *const *keys) {
    store_edited(all);
    for (; *keys; keys++)
        pcow_entries_replace(all, *keys, (pcow_bytes){0});
}

void pcow_entries_remove_hudi_summary(pcow_entries *all) {
    static const char *const keys[] = {
        "org.apache.hudi.bloomfilter",   "com.uber.hoodie.bloomfilter",
        "hoodie_bloom_filter_type_code", "hoodie_min_record_key",
        "hoodie_max_record_key",         NULL};
    pcow_entries_remove(all, keys);
}

pcow_entries pcow_entries_open(pcow_arena *arena, pcow_thrift *metadata) {
    const pcow_bytes stored = pcow_key_value_get(metadata, PCOW_STORED_SCHEMA_KEY);
    return (pcow_entries){arena, metadata, .stored = pcow_stored_schema_decode(stored)};
}

static pcow_status store(pcow_entries *all, pcow_error *error) {
    store_edited(all);
    PCOW_TRY(pcow_arena_status(all->arena, error));
    if (!all->stored_has_changed)
        return pcow_buffer_status(&all->stored.flat, error);
    PCOW_AUTO(pcow_buffer) text = {0};
    pcow_stored_schema_encode(&all->stored, &text);
    pcow_key_value_set(all->arena, all->metadata, PCOW_STORED_SCHEMA_KEY, pcow_buffer_bytes(&text));
    return text.failed ? PCOW_OUT_OF_MEMORY(error) : pcow_arena_status(all->arena, error);
}

pcow_status pcow_entries_close(pcow_entries *all, pcow_status status, pcow_error *error) {
    if (status == PCOW_OK)
        status = store(all, error);
    pcow_buffer_free(&all->stored.flat);
    return status;
}

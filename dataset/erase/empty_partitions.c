/* Finds a table's empty directories that are named after a subject. Other engines leave them when
 * they expire a partition's last file, so no file or snapshot leads there. */
#include "dataset/erase/survey.h"
#include "io/listing.h"

static pcow_status find_empty(pcow_tree *tree, const pcow_entry *directory, pcow_texts *found,
                              pcow_error *error) {
    PCOW_AUTO(pcow_buffer) entries = {0};
    PCOW_TRY(pcow_tree_read(tree, directory, &entries, error));
    if (directory && entries.size == 0)
        pcow_texts_add(found, pcow_as_folder(tree->arena, directory->path), tree->arena);
    PCOW_EACH (pcow_entry, entry, entries) {
        const pcow_status seen = pcow_entry_look(tree->storage, entry, error);
        if (entry->kind == PCOW_ENTRY_GONE || entry->kind == PCOW_ENTRY_BROKEN_LINK)
            continue;
        PCOW_TRY(seen);
        if (entry->kind == PCOW_ENTRY_DIRECTORY && !entry->is_link)
            PCOW_TRY(find_empty(tree, entry, found, error));
    }
    return PCOW_OK;
}

pcow_status pcow_retire_partition(pcow_storage *storage, const char *folder, pcow_arena *arena,
                                  pcow_error *error) {
    for (bool is_gone = true; is_gone && strchr(pcow_base_name(folder), '=');
         folder = pcow_parent_of(arena, folder))
        PCOW_TRY(pcow_retire_directory(storage, pcow_as_folder(arena, folder), &is_gone, error));
    return pcow_arena_status(arena, error);
}

static pcow_status find_named(const pcow_table_survey *s, pcow_texts *named, pcow_error *error) {
    const pcow_dataset *dataset = s->call.dataset;
    pcow_texts empty = {0};
    for (size_t i = 0; !dataset->is_one_file && i <= s->directories.count; i++) {
        bool is_denied = false;
        pcow_tree tree = {dataset->run.storage, i ? s->directories.items[i - 1] : dataset->root,
                          s->arena, .is_denied = &is_denied};
        const pcow_status status = find_empty(&tree, NULL, &empty, error);
        pcow_buffer_free(&tree.all);
        PCOW_TRY(status);
    }
    uint32_t *places;
    PCOW_TRY(pcow_survey_ask(s, PCOW_ASK_PARTITION, empty, &places, error));
    for (size_t i = 0; i < empty.count; i++)
        if (places[i])
            pcow_texts_add(named, empty.items[i], s->arena);
    return pcow_arena_status(s->arena, error);
}

pcow_status pcow_sweep_empty_partitions(const pcow_table_survey *s, bool purges,
                                        pcow_error *error) {
    pcow_erasure *e = s->erasure;
    pcow_texts named = {0};
    PCOW_TRY(find_named(s, &named, error));
    if (purges && named.count > 0) {
        for (size_t i = 0; i < named.count; i++)
            if (pcow_is_tables_own(s, named.items[i]))
                PCOW_TRY(pcow_retire_partition(e->dataset.run.storage,
                                               pcow_parent_of(s->arena, named.items[i]), s->arena,
                                               error));
        named = (pcow_texts){0};
        PCOW_TRY(find_named(s, &named, error));
    }
    for (size_t i = 0; i < named.count; i++)
        pcow_note_finding(pcow_site_of(&e->inquiry, &e->remaining, named.items[i]), PCOW_TRACE_PATH,
                          "an empty directory");
    return PCOW_OK;
}

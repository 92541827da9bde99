/* Changes the key-value entries of a FileMetaData.
 *
 * Arrow's writers put each entry in the footer and again in the stored schema. Some put it only
 * in the schema, and Arrow's readers prefer that copy. So a change is made in both. */
#ifndef PCOW_SURGERY_ENTRIES_H
#define PCOW_SURGERY_ENTRIES_H

#include "arrow/json.h"
#include "arrow/stored_schema.h"
#include "format/footer.h"

/* The column of which Hudi keeps a summary in the entries. */
#define PCOW_HUDI_KEY_COLUMN "_hoodie_record_key"

typedef struct pcow_entries {
    pcow_arena *arena; /* the metadata's */
    pcow_thrift *metadata;
    pcow_stored_schema stored;
    bool stored_has_changed;
    /* The entry that is being edited, and what it said. */
    const char *key;
    pcow_json *document;
    pcow_bytes before;
} pcow_entries;

pcow_entries pcow_entries_open(pcow_arena *arena, pcow_thrift *metadata);

/* Stores the schema if `status`, which is that of the changes, is PCOW_OK. */
pcow_status pcow_entries_close(pcow_entries *all, pcow_status status, pcow_error *error);

/* Changes an entry where it stands, or removes it when `value.data` is NULL. */
void pcow_entries_replace(pcow_entries *all, const char *key, pcow_bytes value);

/* `keys` ends in NULL. */
void pcow_entries_remove(pcow_entries *all, const char *const *keys);

/* Without its summary of the keys, Hudi has to look into the file. */
void pcow_entries_remove_hudi_summary(pcow_entries *all);

/* An entry to change in place until the next call here; NULL unless it is a JSON object. One that
 * is left empty is removed, and one that still says the same keeps its bytes. */
pcow_json *pcow_entries_edit(pcow_entries *all, const char *key);

/* Only reads. NULL unless the entry is a JSON object. */
pcow_json *pcow_entry_read(const pcow_thrift *metadata, const char *key, pcow_arena *arena);

#endif

/* The Arrow schema that writers store under the key `ARROW:schema`: an IPC message in base64.
 *
 *     [0xFFFFFFFF] [size] [flatbuffer: Message -> Schema -> fields, metadata] [padding]
 *
 * A damaged schema gives nothing or nonsense, and never a fault. */
#ifndef PCOW_ARROW_STORED_SCHEMA_H
#define PCOW_ARROW_STORED_SCHEMA_H

#include "base/buffer.h"

#define PCOW_STORED_SCHEMA_KEY "ARROW:schema"

/* Running out of memory is remembered in `flat`, which the caller frees. */
typedef struct pcow_stored_schema {
    pcow_buffer flat;
    bool has_marker; /* writers before Arrow 0.15 left out the first word */
} pcow_stored_schema;

typedef struct pcow_stored_field {
    size_t table; /* 0 for the root, and for a field that is absent */
    uint8_t kind; /* of its type */
    size_t child_count;
    size_t children; /* for pcow_stored_child */
    size_t metadata; /* for pcow_stored_value */
    bool is_list;    /* of any kind, or a map */
    bool has_fixed_size;
    uint32_t fixed_size;
    uint32_t index_bits; /* 0 unless it is a dictionary */
    bool index_is_signed;
    bool is_ordered; /* its categories are */
} pcow_stored_field;

/* Text that is not such a message gives a schema with no fields and no metadata. */
pcow_stored_schema pcow_stored_schema_decode(pcow_bytes text);

void pcow_stored_schema_encode(const pcow_stored_schema *schema, pcow_buffer *text);

/* The schema itself, as a struct of the columns. */
pcow_stored_field pcow_stored_root(const pcow_stored_schema *schema);

pcow_stored_field pcow_stored_child(const pcow_stored_schema *schema,
                                    const pcow_stored_field *parent, size_t index);

/* `data` is NULL when the field's metadata lacks the key. */
pcow_bytes pcow_stored_value(const pcow_stored_schema *schema, const pcow_stored_field *field,
                             const char *key);

/* Entry number `index` of the field's metadata; false when there are fewer. */
bool pcow_stored_pair(const pcow_stored_schema *schema, const pcow_stored_field *field,
                      size_t index, pcow_bytes *key, pcow_bytes *value);

/* Cuts a value that the above gave down to `size` bytes, and wipes the rest. */
void pcow_stored_shorten(pcow_stored_schema *schema, pcow_bytes *value, size_t size);

/* Replaces a value in the schema's own metadata, or removes its key when `value.data` is NULL.
 * The old value is wiped. False when there is no such key. */
bool pcow_stored_schema_replace(pcow_stored_schema *schema, const char *key, pcow_bytes value);

#endif

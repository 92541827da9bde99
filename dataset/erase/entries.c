/* Finds the sought values in key-value metadata, and works out the entries without them.
 *
 * A value is overwritten where it stands, which keeps the rest of its entry, and the offsets in the
 * stored Arrow schema. Entries that readers parse as a schema are reported and left alone. */
#include "arrow/stored_schema.h"
#include "arrow/text.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/searches.h"
#include "format/fields.h"

typedef enum entry_kind {
    FREE_TEXT,
    SETTING, /* of the writer: it holds nothing of the rows, and says how to read them */
    DESCRIPTION,
    PANDAS,
    ENUM_MEMBERS
} entry_kind;

/* The first that starts a key decides. */
static const struct {
    const char *start;
    bool is_whole;
    entry_kind kind;
} KINDS[] = {
    {"pandas", true, PANDAS},
    {"_PL_ENUM_VALUES", false, ENUM_MEMBERS},
    {"org.apache.spark.sql.parquet.row.metadata", true, DESCRIPTION},
    {"parquet.avro.schema", true, DESCRIPTION},
    {"avro.schema", true, DESCRIPTION},
    {"iceberg.schema", true, DESCRIPTION},
    {"geo", true, DESCRIPTION},
    {"ARROW:extension:", false, DESCRIPTION},
    {"org.apache.spark.", false, SETTING},
    {"writer.", false, SETTING},
    {"PARQUET:field_id", true, SETTING},
    {"_PL_CATEGORICAL", false, SETTING},
    {"parquet_cow", false, SETTING},
};

static entry_kind kind_of(pcow_bytes key) {
    for (size_t i = 0; i < PCOW_COUNT_OF(KINDS); i++) {
        const size_t size = strlen(KINDS[i].start);
        if ((KINDS[i].is_whole ? key.size == size : key.size >= size) &&
            memcmp(key.data, KINDS[i].start, size) == 0)
            return KINDS[i].kind;
    }
    return FREE_TEXT;
}

/* One entry of the footer. All bytes that it is given are its own copies, and may be written. */
typedef struct cleaning {
    const pcow_inquiry *inquiry;
    const pcow_schema *schema;
    pcow_buffer removed; /* these three are of subjects */
    pcow_buffer near;    /* in another case or an encoding, where they cannot be overwritten */
    pcow_buffer described;
    pcow_stored_schema stored;
    size_t leaf; /* the next one of the stored schema */
} cleaning;

static void overwrite(cleaning *c, pcow_bytes text) {
    pcow_mask_in_place(c->inquiry, (uint8_t *)text.data, text.size, &c->removed);
    (void)pcow_search_encoded(c->inquiry, text, &c->near);
}

static size_t offset_of(pcow_bytes text, size_t from, const char *word) {
    const uint8_t *at = memmem(text.data + from, text.size - from, word, strlen(word));
    return at ? (size_t)(at - text.data) : text.size;
}

/* Only a DataFrame's `attrs` are free text. */
static void clean_pandas(cleaning *c, pcow_bytes text) {
    static const char ATTRIBUTES[] = "\"attributes\":";
    const size_t start = PCOW_MIN(offset_of(text, 0, ATTRIBUTES) + strlen(ATTRIBUTES), text.size);
    overwrite(c, pcow_bytes_of(text.data + start, offset_of(text, start, "\"creator\":") - start));
    pcow_subjects_in_name(c->inquiry, text, &c->described);
}

static void clean_value(cleaning *c, entry_kind kind, pcow_bytes value) {
    if (value.size == 0)
        return;
    if (kind == FREE_TEXT)
        overwrite(c, value);
    else if (kind == PANDAS)
        clean_pandas(c, value);
    else if (kind == DESCRIPTION)
        pcow_subjects_in_name(c->inquiry, value, &c->described);
}

/* polars writes each member of an Enum as its size, a semicolon and its bytes. */
static bool take_member(pcow_bytes *text, pcow_bytes *member) {
    size_t size = 0;
    for (unsigned digit; pcow_text_take_digit(text, &digit);)
        size = pcow_size_add(pcow_size_multiply(size, 10), digit);
    if (!pcow_text_take(text, ';') || size > text->size)
        return false;
    *member = pcow_bytes_of(text->data, size);
    *text = pcow_bytes_of(text->data + size, text->size - size);
    return true;
}

static void drop_members(cleaning *c, const pcow_sought *sought, pcow_bytes *members) {
    uint8_t *out = (uint8_t *)members->data;
    for (pcow_bytes rest = *members, member; rest.size > 0;) {
        const pcow_bytes before = rest;
        const bool is_member = take_member(&rest, &member);
        const uint32_t id = is_member ? pcow_value_set_find(sought->set, member) : PCOW_NONE;
        rest.size = is_member ? rest.size : 0;
        if (pcow_is_wanted(sought, id)) {
            pcow_blame(sought, id, &c->removed);
        } else {
            if (is_member && sought->part && id == PCOW_NONE)
                pcow_subjects_near_text(c->inquiry, member, &c->near);
            memmove(out, before.data, before.size - rest.size);
            out += before.size - rest.size;
        }
    }
    pcow_stored_shorten(&c->stored, members, (size_t)(out - members->data));
}

/* Another column's Enum is left alone, because its rows may hold the value. */
static void clean_enum(cleaning *c, pcow_bytes members) {
    for (size_t i = 0; members.size > 0 && i < pcow_sought_count(c->inquiry); i++)
        if (pcow_sought_leaf(pcow_sought_at(c->inquiry, i), c->schema) == c->leaf)
            drop_members(c, pcow_sought_at(c->inquiry, i), &members);
}

static void clean_field(cleaning *c, const pcow_stored_field *field, size_t depth) {
    pcow_bytes key, value;
    for (size_t i = 0; pcow_stored_pair(&c->stored, field, i, &key, &value); i++) {
        const entry_kind kind = kind_of(key);
        if (kind == ENUM_MEMBERS)
            clean_enum(c, value);
        else
            clean_value(c, kind, value);
        if (kind == FREE_TEXT)
            overwrite(c, key);
    }
    /* The leaves and the depth bound the walk of a schema whose tables are shared. */
    c->leaf += field->child_count == 0 || depth == PCOW_MAX_DEPTH;
    for (size_t i = 0;
         i < field->child_count && depth < PCOW_MAX_DEPTH && c->leaf < c->schema->leaf_count; i++) {
        const pcow_stored_field child = pcow_stored_child(&c->stored, field, i);
        clean_field(c, &child, depth + 1);
    }
}

static void clean_stored_schema(cleaning *c, pcow_buffer *text) {
    c->stored = pcow_stored_schema_decode(pcow_buffer_bytes(text));
    const pcow_stored_field root = pcow_stored_root(&c->stored);
    if (root.child_count == 0)
        clean_value(c, FREE_TEXT, pcow_buffer_bytes(text));
    else
        clean_field(c, &root, 0);
    if (root.child_count > 0 && c->removed.size > 0) {
        text->size = 0;
        pcow_stored_schema_encode(&c->stored, text);
    }
    text->failed |= c->stored.flat.failed;
    pcow_buffer_free(&c->stored.flat);
}

/* Returns whether the entry must go, since a value stands in its key. */
static bool clean_entry(cleaning *c, const char *key, pcow_buffer *value) {
    if (strcmp(key, PCOW_STORED_SCHEMA_KEY) == 0) {
        clean_stored_schema(c, value);
        return false;
    }
    const entry_kind kind = kind_of(pcow_bytes_of_text(key));
    clean_value(c, kind, pcow_buffer_bytes(value));
    if (kind != FREE_TEXT)
        return false;
    const size_t before = c->removed.size;
    pcow_subjects_in_text(c->inquiry, pcow_bytes_of_text(key), &c->removed);
    pcow_subjects_near_text(c->inquiry, pcow_bytes_of_text(key), &c->near);
    c->near.size = c->removed.size > before ? 0 : c->near.size;
    return c->removed.size > before;
}

pcow_status pcow_find_in_entries(pcow_site at, const pcow_schema *schema, const pcow_thrift *pairs,
                                 pcow_edit *edit, pcow_error *error) {
    for (size_t i = 0; pairs && i < pairs->count; i++) {
        PCOW_AUTO(pcow_arena) arena = {0};
        PCOW_AUTO(pcow_buffer) value = {0};
        const char *key =
            pcow_arena_text(&arena, pcow_thrift_binary(&pairs->items[i], KEY_VALUE_KEY));
        const pcow_bytes stored = pcow_thrift_binary(&pairs->items[i], KEY_VALUE_VALUE);
        pcow_buffer_append(&value, stored.data, stored.size);
        PCOW_TRY_MEMORY(key, error);
        cleaning c = {at.inquiry, .schema = schema};
        const bool goes = clean_entry(&c, key, &value), changes = c.removed.size > 0;
        pcow_add_finding(at, PCOW_TRACE_KEY_VALUE, key, &c.removed);
        pcow_add_finding(at, PCOW_TRACE_SCHEMA, key, &c.described);
        pcow_add_finding(at, PCOW_TRACE_NEAR_MATCH, key, &c.near);
        PCOW_TRY(pcow_buffer_status(&value, error));
        if (edit && changes)
            PCOW_TRY(pcow_edit_set_key_value(
                edit, key, goes ? pcow_bytes_of(NULL, 0) : pcow_buffer_bytes(&value), error));
    }
    return PCOW_OK;
}

/* A value is overwritten where it stands, which keeps the rest of its entry, and the offsets in the
 * stored Arrow schema. Entries that readers parse as a schema are reported and left alone. */
#include "dataset/erase/entries.h"

#include "arrow/stored_schema.h"
#include "arrow/text.h"
#include "dataset/erase/encoded.h"
#include "dataset/erase/mask.h"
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
    const pcow_entry_search *search;
    pcow_buffer removed; /* these three are of uint32_t subjects */
    pcow_buffer near;    /* in another case or an encoding, where they cannot be overwritten */
    pcow_buffer described;
    pcow_stored_schema stored;
    size_t leaf; /* the next one of the stored schema */
} cleaning;

static void overwrite(cleaning *c, pcow_bytes text) {
    pcow_mask_in_place(c->search->inquiry, (uint8_t *)text.data, text.size, &c->removed);
    (void)pcow_search_encoded(c->search->inquiry, text, &c->near);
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
    pcow_subjects_in_name(c->search->inquiry, text, &c->described);
}

static void clean_value(cleaning *c, entry_kind kind, pcow_bytes value) {
    if (value.size == 0)
        return;
    if (kind == FREE_TEXT)
        overwrite(c, value);
    else if (kind == PANDAS)
        clean_pandas(c, value);
    else if (kind == DESCRIPTION)
        pcow_subjects_in_name(c->search->inquiry, value, &c->described);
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
            pcow_buffer_append_u32(&c->removed, pcow_subject_of(sought, id));
        } else {
            if (is_member && sought->part && id == PCOW_NONE)
                pcow_subjects_near_text(c->search->inquiry, member, &c->near);
            memmove(out, before.data, before.size - rest.size);
            out += before.size - rest.size;
        }
    }
    pcow_stored_shorten(&c->stored, members, (size_t)(out - members->data));
}

/* Another column's Enum is left alone, because its rows may hold the value. */
static void clean_enum(cleaning *c, pcow_bytes members) {
    const pcow_inquiry *inquiry = c->search->inquiry;
    for (size_t i = 0; members.size > 0 && i < pcow_sought_count(inquiry); i++)
        if (pcow_sought_leaf(pcow_sought_at(inquiry, i), c->search->schema) == c->leaf)
            drop_members(c, pcow_sought_at(inquiry, i), &members);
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
    for (size_t i = 0; i < field->child_count && depth < PCOW_MAX_DEPTH &&
                       c->leaf < c->search->schema->leaf_count;
         i++) {
        const pcow_stored_field child = pcow_stored_child(&c->stored, field, i);
        clean_field(c, &child, depth + 1);
    }
}

static pcow_bytes clean_stored_schema(cleaning *c, pcow_bytes text) {
    c->stored = pcow_stored_schema_decode(text);
    const pcow_stored_field root = pcow_stored_root(&c->stored);
    if (root.child_count == 0)
        clean_value(c, FREE_TEXT, text);
    else
        clean_field(c, &root, 0);
    if (root.child_count > 0 && c->removed.size > 0) {
        pcow_buffer encoded = {0};
        pcow_stored_schema_encode(&c->stored, &encoded);
        text = pcow_arena_copy(c->search->arena, pcow_buffer_bytes(&encoded));
        c->removed.failed |= encoded.failed;
        pcow_buffer_free(&encoded);
    }
    c->removed.failed |= c->stored.flat.failed;
    pcow_buffer_free(&c->stored.flat);
    return text;
}

static void search_entry(const pcow_entry_search *search, const char *key, pcow_bytes value) {
    cleaning c = {.search = search};
    const entry_kind kind = kind_of(pcow_bytes_of_text(key));
    if (strcmp(key, PCOW_STORED_SCHEMA_KEY) == 0) {
        value = clean_stored_schema(&c, value);
    } else {
        clean_value(&c, kind, value);
        const size_t before = c.removed.size;
        if (kind == FREE_TEXT)
            pcow_subjects_in_text(search->inquiry, pcow_bytes_of_text(key), &c.removed);
        if (c.removed.size > before) {
            value = pcow_bytes_of(NULL, 0);
            c.near.size = 0;
        } else if (kind == FREE_TEXT) {
            pcow_subjects_near_text(search->inquiry, pcow_bytes_of_text(key), &c.near);
        }
    }
    if (c.removed.size > 0)
        pcow_buffer_append(search->clean, &(pcow_clean_entry){key, value},
                           sizeof(pcow_clean_entry));
    const pcow_site site = {.path = search->path};
    pcow_findings_add(search->findings, PCOW_TRACE_KEY_VALUE, site, key, &c.removed);
    pcow_findings_add(search->findings, PCOW_TRACE_SCHEMA, site, key, &c.described);
    pcow_findings_add(search->findings, PCOW_TRACE_NEAR_MATCH, site, key, &c.near);
}

pcow_status pcow_search_entries(const pcow_entry_search *search, const pcow_thrift *pairs,
                                pcow_error *error) {
    for (size_t i = 0; pairs && i < pairs->count; i++) {
        const pcow_thrift *pair = &pairs->items[i];
        const char *key = pcow_arena_text(search->arena, pcow_thrift_binary(pair, KEY_VALUE_KEY));
        const pcow_bytes value =
            pcow_arena_copy(search->arena, pcow_thrift_binary(pair, KEY_VALUE_VALUE));
        if (!key || !value.data)
            return PCOW_OUT_OF_MEMORY(error);
        search_entry(search, key, value);
    }
    PCOW_TRY(pcow_arena_status(search->arena, error));
    PCOW_TRY(pcow_buffer_status(&search->findings->list, error));
    return pcow_buffer_status(search->clean, error);
}

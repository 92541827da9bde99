#include "arrow/conventions.h"

#include <stdlib.h>

#include "arrow/moment.h"
#include "arrow/stored_schema.h"
#include "base/sort.h"
#include "format/fields.h"
#include "format/statistics.h"

/* Before these days, counted from 1970, Java's old calendar and zones give other numbers. */
enum { DAY_1582_10_15 = -141427, DAY_1900_01_01 = -25567 };
enum { MAX_QUOTED = 80 };

/* A list above a leaf whose every instance has the same size. */
typedef struct fixed_list {
    const pcow_node *repeated;
    uint32_t size;
    const struct fixed_list *next;
} fixed_list;

/* The conventions of a file are an array of these, by leaf. */
typedef struct pcow_conventions {
    size_t categories;
    bool orders_categories;
    bool is_no_dictionary;     /* by the stored schema */
    const pcow_bytes *members; /* of an Enum, sorted; else NULL */
    size_t member_count;
    const fixed_list *fixed_lists;
    const char *legacy_writer; /* whose readers shift days before `first_day`; else NULL */
    int64_t first_day;
    const pcow_node *variant; /* above the leaf, if it may not become null; else NULL */
} leaf_rules;

/* Walks the stored Arrow schema, whose leaves are the file's in the same order. */
typedef struct walk {
    pcow_stored_schema stored;
    const pcow_schema *schema;
    pcow_arena *arena;
    leaf_rules *leaves;
    size_t leaf;
    pcow_stored_field lists[PCOW_MAX_DEPTH]; /* those around the field at hand, outermost first */
} walk;

/* polars writes each value of an Enum as its size, a semicolon and its bytes. */
static pcow_bytes take_member(pcow_cursor *in) {
    size_t size = 0;
    for (uint8_t digit; (digit = pcow_cursor_u8(in)) != ';' && !in->failed;) {
        in->failed = digit < '0' || digit > '9';
        size = pcow_size_add(pcow_size_multiply(size, 10), digit & 15);
    }
    return pcow_cursor_take(in, size);
}

static void read_members(pcow_bytes text, pcow_arena *arena, leaf_rules *rules) {
    size_t count = 0;
    pcow_cursor in = pcow_cursor_of(text);
    for (; in.left > 0 && !in.failed; count++)
        take_member(&in);
    pcow_bytes *members = in.failed ? NULL : PCOW_NEW(arena, pcow_bytes, count);
    if (!members)
        return;
    in = pcow_cursor_of(pcow_arena_copy(arena, text));
    for (size_t i = 0; i < count; i++)
        members[i] = take_member(&in);
    qsort(members, count, sizeof *members, pcow_compare_bytes);
    rules->members = members;
    rules->member_count = count;
}

/* arrow-rs wants the count of entries itself to fit the index type. Only strings come back as
 * categories everywhere, so other types are held to a dictionary only by a narrow index. */
static size_t most_categories(const pcow_stored_field *field, const pcow_type *type) {
    if (field->index_bits == 0 || type->physical == PCOW_BOOLEAN)
        return 0;
    if (field->index_bits == 8 || field->index_bits == 16)
        return ((size_t)1 << (field->index_bits - field->index_is_signed)) - 1;
    return type->physical == PCOW_BYTE_ARRAY ? INT32_MAX : 0;
}

static void read_leaf(walk *w, const pcow_stored_field *field) {
    const pcow_leaf *leaf = &w->schema->leaves[w->leaf];
    leaf_rules *rules = &w->leaves[w->leaf++];
    rules->categories = most_categories(field, &leaf->type);
    rules->orders_categories = rules->categories && field->is_ordered;
    rules->is_no_dictionary = field->index_bits == 0;

    pcow_bytes members = pcow_stored_value(&w->stored, field, "_PL_ENUM_VALUES2");
    if (!members.data)
        members = pcow_stored_value(&w->stored, field, "_PL_ENUM_VALUES");
    if (members.data && rules->categories && leaf->type.physical == PCOW_BYTE_ARRAY)
        read_members(members, w->arena, rules);

    for (const pcow_node *node = leaf->node; node->parent; node = node->parent) {
        if (node->repetition != PCOW_REPEATED)
            continue;
        const pcow_stored_field *list = &w->lists[node->repetition_level - 1];
        fixed_list *fixed = list->has_fixed_size ? PCOW_NEW(w->arena, fixed_list, 1) : NULL;
        if (fixed) {
            *fixed = (fixed_list){node, list->fixed_size, rules->fixed_lists};
            rules->fixed_lists = fixed;
        }
    }
}

/* False when the stored schema is not of this file's shape. */
static bool read_field(walk *w, const pcow_stored_field *field, size_t lists, size_t depth) {
    if (depth >= PCOW_MAX_DEPTH || w->leaf == w->schema->leaf_count)
        return false;
    if (field->child_count == 0) {
        if (w->schema->leaves[w->leaf].max_repetition != lists)
            return false;
        read_leaf(w, field);
    }
    if (field->is_list)
        w->lists[lists++] = *field;
    for (size_t i = 0; i < field->child_count; i++) {
        const pcow_stored_field child = pcow_stored_child(&w->stored, field, i);
        if (!read_field(w, &child, lists, depth + 1))
            return false;
    }
    return true;
}

static pcow_status read_stored_schema(const pcow_footer *footer, pcow_arena *arena,
                                      leaf_rules *leaves, pcow_error *error) {
    const pcow_bytes text = pcow_key_value_get(&footer->thrift, PCOW_STORED_SCHEMA_KEY);
    walk w = {.stored = pcow_stored_schema_decode(text),
              .schema = &footer->schema,
              .arena = arena,
              .leaves = leaves};
    const pcow_stored_field root = pcow_stored_root(&w.stored);
    if (!read_field(&w, &root, 0, 0) || w.leaf != w.schema->leaf_count)
        memset(leaves, 0, w.schema->leaf_count * sizeof *leaves);
    const pcow_status status = pcow_buffer_status(&w.stored.flat, error);
    pcow_buffer_free(&w.stored.flat);
    return status;
}

pcow_status pcow_conventions_lift_doubts(pcow_footer *footer, pcow_error *error) {
    if (!footer->quirks.skips_category_batches)
        return PCOW_OK;
    leaf_rules *leaves = PCOW_NEW(&footer->arena, leaf_rules, footer->schema.leaf_count);
    PCOW_TRY(pcow_arena_status(&footer->arena, error));
    PCOW_TRY(read_stored_schema(footer, &footer->arena, leaves, error));
    for (size_t i = 0; i < footer->schema.leaf_count; i++)
        footer->doubted_categories[i] &= !leaves[i].is_no_dictionary;
    return pcow_arena_status(&footer->arena, error);
}

static bool says(const pcow_footer *footer, const char *key, const char *value) {
    return pcow_bytes_equal(pcow_key_value_get(&footer->thrift, key), pcow_bytes_of_text(value));
}

/* Spark compares versions as text. */
static bool spark_rebases(const pcow_footer *footer, bool is_int96) {
    const pcow_bytes version = pcow_key_value_get(&footer->thrift, "org.apache.spark.version");
    const char *key = is_int96 ? "org.apache.spark.legacyINT96" : "org.apache.spark.legacyDateTime";
    return version.data &&
           (pcow_bytes_compare(version, pcow_bytes_of_text(is_int96 ? "3.1.0" : "3.0.0")) < 0 ||
            pcow_key_value_get(&footer->thrift, key).data);
}

static void read_calendar(const pcow_footer *footer, const pcow_type *type, leaf_rules *rules) {
    const bool is_int96 = type->physical == PCOW_INT96;
    const bool is_instant =
        is_int96 || (type->logical == PCOW_LOGICAL_TIMESTAMP && type->physical == PCOW_INT64);
    if (!is_instant && type->logical != PCOW_LOGICAL_DATE)
        return;
    rules->first_day = is_instant ? DAY_1900_01_01 : DAY_1582_10_15;
    if (spark_rebases(footer, is_int96) && (!is_instant || is_int96 || type->is_utc))
        rules->legacy_writer = "Spark";
    else if (is_instant ? says(footer, "writer.zone.conversion.legacy", "true")
                        : says(footer, "writer.date.proleptic", "false"))
        rules->legacy_writer = "Hive";
}

/* DuckDB 1.5 cannot read a shredded VARIANT that is null in any row, whoever wrote it. The leaf
 * "metadata", which every VARIANT has, shows whether it is. */
static void read_variant(const pcow_footer *footer, size_t number, leaf_rules *rules) {
    const pcow_leaf *leaf = &footer->schema.leaves[number];
    const pcow_node *group = leaf->node->parent;
    if (group->type.logical != PCOW_LOGICAL_VARIANT || strcmp(leaf->node->name, "metadata") != 0)
        return;
    for (size_t i = 0; i < group->child_count; i++)
        if (strcmp(group->children[i].name, "typed_value") == 0)
            rules->variant = group;
    for (size_t i = 0; i < footer->group_count; i++) {
        const pcow_thrift *meta = footer->groups[i].chunks[number].meta;
        if (pcow_statistics_read(leaf, pcow_thrift_struct(meta, META_STATISTICS)).nulls > 0)
            rules->variant = NULL;
    }
}

pcow_status pcow_conventions_read(const pcow_footer *footer, pcow_arena *arena,
                                  const pcow_conventions **conventions, pcow_error *error) {
    leaf_rules *leaves = PCOW_NEW(arena, leaf_rules, footer->schema.leaf_count);
    PCOW_TRY_MEMORY(leaves, error);
    PCOW_TRY(read_stored_schema(footer, arena, leaves, error));
    for (size_t i = 0; i < footer->schema.leaf_count; i++) {
        read_calendar(footer, &footer->schema.leaves[i].type, &leaves[i]);
        read_variant(footer, i, &leaves[i]);
    }
    *conventions = leaves;
    return pcow_arena_status(arena, error);
}

size_t pcow_conventions_categories(const pcow_conventions *conventions, size_t leaf) {
    return conventions[leaf].categories;
}

bool pcow_conventions_orders_categories(const pcow_conventions *conventions, size_t leaf) {
    return conventions[leaf].orders_categories;
}

bool pcow_conventions_restrict(const pcow_conventions *conventions, size_t leaf) {
    const leaf_rules *rules = &conventions[leaf];
    return rules->members || rules->fixed_lists || rules->legacy_writer || rules->variant;
}

static pcow_status check_member(const leaf_rules *rules, pcow_bytes value, pcow_error *error) {
    if (bsearch(&value, rules->members, rules->member_count, sizeof value, pcow_compare_bytes))
        return PCOW_OK;
    size_t shown = PCOW_MIN(value.size, MAX_QUOTED);
    while (shown > 0 && shown < value.size && (value.data[shown] & 0xC0) == 0x80)
        shown--;
    return PCOW_FAIL(error, PCOW_BAD_BATCH,
                     "\"%.*s%s\" is not one of the %zu values of this polars Enum, so polars would "
                     "read it as null",
                     (int)shown, (const char *)value.data, shown < value.size ? "..." : "",
                     rules->member_count);
}

static pcow_status check_day(const leaf_rules *rules, const pcow_type *type, pcow_bytes value,
                             pcow_error *error) {
    if (pcow_moment_load(type, value).seconds >= rules->first_day * PCOW_SECONDS_A_DAY)
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_BAD_BATCH,
                     "the file is in %s's legacy calendar, in which readers disagree on %s; "
                     "rewrite it in the proleptic Gregorian calendar first",
                     rules->legacy_writer,
                     rules->first_day == DAY_1900_01_01 ? "timestamps before 1900-01-01"
                                                        : "dates before 1582-10-15");
}

bool pcow_calendar_is_legacy(const pcow_footer *footer, size_t leaf) {
    leaf_rules rules = {0};
    read_calendar(footer, &footer->schema.leaves[leaf].type, &rules);
    return rules.legacy_writer;
}

pcow_status pcow_calendar_check(const pcow_footer *footer, size_t leaf, const pcow_values *values,
                                pcow_error *error) {
    const pcow_leaf *column = &footer->schema.leaves[leaf];
    leaf_rules rules = {0};
    read_calendar(footer, &column->type, &rules);
    for (size_t i = 0; rules.legacy_writer && i < values->count; i++)
        PCOW_TRY(pcow_in_column(check_day(&rules, &column->type, pcow_values_get(values, i), error),
                                error, column->node->path));
    return PCOW_OK;
}

static pcow_status check_sizes(const fixed_list *list, const pcow_records *records, pcow_span rows,
                               pcow_error *error) {
    const uint8_t level = list->repeated->repetition_level;
    const uint8_t with_items = list->repeated->definition_level;
    const size_t end = rows.slot + rows.slots;
    for (size_t slot = rows.slot; slot < end;) {
        const uint8_t definition = pcow_records_definition(records, slot);
        size_t size = definition >= with_items;
        for (slot++; slot < end && pcow_records_repetition(records, slot) >= level; slot++)
            size += pcow_records_repetition(records, slot) == level;
        const bool is_null = definition + 1 < with_items;
        if (!is_null && size != list->size)
            return PCOW_FAIL(error, PCOW_BAD_BATCH,
                             "the list has %zu items, but the file's Arrow schema fixes its size "
                             "at %u",
                             size, list->size);
    }
    return PCOW_OK;
}

pcow_status pcow_conventions_check_level(const pcow_conventions *conventions, size_t leaf,
                                         uint8_t definition, pcow_error *error) {
    const pcow_node *variant = conventions[leaf].variant;
    if (!variant || definition >= variant->definition_level)
        return PCOW_OK;
    for (const pcow_node *node = variant; node->definition_level > definition; node = node->parent)
        if (node->repetition == PCOW_REPEATED)
            return PCOW_OK;
    return PCOW_FAIL_IN_COLUMN(
        error, variant->path, PCOW_BAD_BATCH,
        "DuckDB could not read this shredded VARIANT with a null in it: give a value, "
        "such as the Variant null (metadata 0x010000, value 0x00)");
}

pcow_status pcow_conventions_check(const pcow_conventions *conventions, size_t leaf,
                                   const pcow_records *records, pcow_span rows, pcow_error *error) {
    const leaf_rules *rules = &conventions[leaf];
    for (const fixed_list *list = rules->fixed_lists; list; list = list->next)
        PCOW_TRY(check_sizes(list, records, rows, error));
    for (size_t i = 0; rules->variant && i < rows.slots; i++)
        PCOW_TRY(pcow_conventions_check_level(
            conventions, leaf, pcow_records_definition(records, rows.slot + i), error));
    for (size_t i = 0; i < rows.values && (rules->members || rules->legacy_writer); i++) {
        const pcow_bytes value = pcow_values_get(&records->values, rows.value + i);
        PCOW_TRY(rules->members ? check_member(rules, value, error)
                                : check_day(rules, &records->leaf->type, value, error));
    }
    return PCOW_OK;
}

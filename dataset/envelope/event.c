#include "dataset/envelope/event.h"

#include "arrow/text.h"
#include "base/names.h"
#include "dataset/envelope/coding.h"
#include "dataset/envelope/position.h"
#include "dataset/table/column.h"
#include "dataset/table/position_text.h"

/* What stands for a large value that an update left alone, and the log therefore lacks. */
#define UNAVAILABLE "__debezium_unavailable_value"
#define PAYLOAD "\"payload\":"

/* As text, as bytes in base64 and in hex, as a UUID, and as an hstore in JSON. */
static bool is_unavailable_text(const pcow_json *value) {
    static const char *const SPELLINGS[] = {
        UNAVAILABLE, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
        "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565",
        "b68a35a7-17ad-35b3-af2a-ae46edb4545a", ("{\"" UNAVAILABLE "\":\"" UNAVAILABLE "\"}")};
    const bool is_long = value->kind == PCOW_JSON_STRING && value->text.size >= strlen(UNAVAILABLE);
    for (size_t i = 0; is_long && i < PCOW_COUNT_OF(SPELLINGS); i++)
        if (pcow_bytes_equal(value->text, pcow_bytes_of_text(SPELLINGS[i])))
            return true;
    return false;
}

/* An array or a map has it as its only item, and an array of numbers has its bytes. */
static bool is_unavailable(const pcow_json *value) {
    if (value->count <= 1)
        return is_unavailable_text(value->count ? value->items[0] : value);
    bool is_so = pcow_json_count(value) == strlen(UNAVAILABLE);
    for (size_t i = 0; is_so && i < value->count; i++)
        is_so = pcow_json_integer(value->items[i], 0) == UNAVAILABLE[i];
    return is_so;
}

static bool has_value(const pcow_json *value) {
    return value && value->kind != PCOW_JSON_NULL;
}

/* What Debezium puts in a NOT NULL column of "before" that it was not told. */
static bool is_filler(const pcow_json *value) {
    static const char *const FILLERS[] = {
        "",      "0",    "0.0",         "0.00",
        "false", "AA==", "1970-01-01Z", "00000000-0000-0000-0000-000000000000"};
    if (value->count || !value->text.data)
        return has_value(value) && value->count == 0;
    for (size_t i = 0; i < PCOW_COUNT_OF(FILLERS); i++)
        if (pcow_bytes_equal(value->text, pcow_bytes_of_text(FILLERS[i])))
            return true;
    return pcow_bytes_start_with(value->text, pcow_bytes_of_text("1970-01-01T00:00:00"));
}

static const char *name_of(const pcow_json *member) {
    return (const char *)member->key.data;
}

static bool is_of_key(const pcow_event_reader *reader, const pcow_json *member) {
    for (size_t i = 0; i < reader->key_count; i++)
        if (reader->key[i] && pcow_name_is_within(reader->key[i], name_of(member)))
            return true;
    return false;
}

typedef struct event {
    char op;
    const pcow_json *before, *after, *source;
    int64_t sent;
} event;

/* NULL for a placeholder, unless the row before has the value. */
static const pcow_json *value_of(const event *e, const pcow_json *member) {
    if (!is_unavailable(member))
        return member;
    const pcow_json *old = pcow_json_get(e->before, name_of(member));
    return has_value(old) && !is_filler(old) && !is_unavailable(old) ? old : NULL;
}

static pcow_extent extent_of_row(const event *e) {
    for (size_t i = 0; pcow_json_is(e->after, PCOW_JSON_OBJECT) && i < e->after->count; i++)
        if (!value_of(e, e->after->items[i]))
            return PCOW_EXTENT_PARTIAL;
    return PCOW_EXTENT_WHOLE;
}

/* By default Postgres gives only the primary key of a row that goes. */
static pcow_status read_extent_of_delete(pcow_event_reader *reader, const event *e,
                                         pcow_extent *extent, pcow_error *error) {
    bool has_filler = false, has_other = false;
    for (size_t i = 0; pcow_json_is(e->before, PCOW_JSON_OBJECT) && i < e->before->count; i++) {
        const pcow_json *member = e->before->items[i];
        const bool is_key = is_of_key(reader, member);
        has_filler |= is_key && is_filler(member);
        has_other |= !is_key && has_value(member) && !is_filler(member);
    }
    for (size_t i = 0; pcow_json_is(e->before, PCOW_JSON_OBJECT) && i < reader->key_count; i++) {
        bool is_given = !reader->key[i];
        for (size_t at = 0; !is_given && at < e->before->count; at++)
            is_given = has_value(e->before->items[at]) &&
                       pcow_name_is_within(reader->key[i], name_of(e->before->items[at]));
        if (!is_given)
            return PCOW_FAIL_IN_COLUMN(error, reader->key[i], PCOW_BAD_BATCH,
                                       "the delete has no value for it: " PCOW_IDENTITY_ADVICE);
    }
    const bool is_blank = has_filler && has_other && pcow_source_is_postgres(e->source);
    if (is_blank && !reader->blank_delete)
        reader->blank_delete = reader->count + 1;
    *extent = is_blank ? PCOW_EXTENT_BLANK : PCOW_EXTENT_WHOLE;
    return PCOW_OK;
}

static pcow_status add_cell(pcow_event_reader *reader, const event *e, const pcow_json *member,
                            size_t guess, pcow_error *error) {
    pcow_json_column *column = pcow_json_column_field(reader->rows, name_of(member), guess);
    PCOW_TRY_MEMORY(column, error);
    if (column->states.size > reader->rows->states.size)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "it is given twice");
    const pcow_json *value = value_of(e, member);
    return value ? pcow_coding_add(column, value, reader->count, error) : PCOW_OK;
}

/* Of a row that goes, only the key counts. */
static pcow_status add_row(pcow_event_reader *reader, const event *e, bool deletes,
                           pcow_error *error) {
    const pcow_json *row = deletes ? e->before : e->after;
    if (!pcow_json_is(row, PCOW_JSON_OBJECT))
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "the event's op is \"%c\", but it has no row \"%s\"", e->op,
                         deletes ? "before" : "after");
    for (size_t i = 0; i < row->count; i++)
        if (!deletes || is_of_key(reader, row->items[i]))
            PCOW_TRY(pcow_in_column(add_cell(reader, e, row->items[i], i, error), error,
                                    name_of(row->items[i])));
    /* Null rather than unchanged, which would cost a union. */
    for (size_t i = 0; deletes && i < pcow_json_column_width(reader->rows); i++) {
        pcow_json_column *column = pcow_json_column_child(reader->rows, i);
        if (column->states.size == reader->rows->states.size)
            pcow_json_column_end_cell(column, PCOW_CELL_NULL);
    }
    pcow_json_column_end_cell(reader->rows, PCOW_CELL_GIVEN);
    pcow_buffer_append_u8(&reader->op->text, deletes ? 'd' : 'c');
    pcow_json_column_end_cell(reader->op, PCOW_CELL_GIVEN);
    pcow_json_column_end_cell(reader->position, PCOW_CELL_GIVEN);
    pcow_buffer_append(&reader->origins, &(int64_t){(int64_t)reader->count}, sizeof(int64_t));
    PCOW_TRY(pcow_buffer_status(&reader->origins, error));
    return pcow_arena_status(reader->rows->arena, error);
}

static pcow_status add_placed_row(pcow_event_reader *reader, const event *e, bool deletes,
                                  pcow_error *error) {
    PCOW_TRY(pcow_position_spell(e->source, e->op == 'r', &reader->position->text, error));
    pcow_extent extent = extent_of_row(e);
    if (deletes)
        PCOW_TRY(read_extent_of_delete(reader, e, &extent, error));
    reader->has_placeholders |= extent == PCOW_EXTENT_PARTIAL;
    pcow_position_end(&reader->position->text, e->op == 'r', e->sent, extent);
    return add_row(reader, e, deletes, error);
}

static bool is_same(const pcow_json *a, const pcow_json *b) {
    bool is_so = a->kind == b->kind && a->count == b->count && pcow_bytes_equal(a->text, b->text);
    for (size_t i = 0; is_so && i < a->count; i++)
        is_so = is_same(a->items[i], b->items[i]);
    return is_so;
}

/* Debezium makes a delete and a create of such an update only if the key is the source's own. */
static bool changes_key(const pcow_event_reader *reader, const event *e) {
    bool differs = false;
    for (size_t i = 0; pcow_json_is(e->after, PCOW_JSON_OBJECT) && i < e->after->count; i++) {
        const pcow_json *now = e->after->items[i];
        if (!is_of_key(reader, now))
            continue;
        const pcow_json *old = pcow_json_get(e->before, name_of(now));
        if (!has_value(old))
            return false;
        differs |= !is_unavailable(now) && !is_same(old, now);
    }
    return differs;
}

static pcow_status check_table(pcow_event_reader *reader, const pcow_json *source,
                               pcow_error *error) {
    static const char *const FIELDS[PCOW_TABLE_NAME_PARTS] = {"table", "schema", "db"};
    static const char *const WORDS[PCOW_TABLE_NAME_PARTS] = {"tables", "schemas", "databases"};
    for (size_t i = 0; i < PCOW_TABLE_NAME_PARTS; i++) {
        const char *name = pcow_json_text(pcow_json_get(source, FIELDS[i]));
        const char **first = &reader->table[i];
        if (name && !*first)
            PCOW_TRY_MEMORY(*first = pcow_arena_string(reader->rows->arena, name), error);
        if (name && strcmp(name, *first) != 0)
            return PCOW_FAIL(
                error, PCOW_BAD_BATCH,
                "the events are of two %s, \"%.*s\" and \"%.*s\": give each its own batch",
                WORDS[i], pcow_shown_size(pcow_bytes_of_text(*first)), *first,
                pcow_shown_size(pcow_bytes_of_text(name)), name);
    }
    return PCOW_OK;
}

/* Arrow has no null row, so there a tombstone is a row of nulls. */
static bool is_tombstone(const pcow_json *payload) {
    for (size_t i = 0; i < payload->count; i++)
        if (has_value(payload->items[i]))
            return false;
    return payload->kind == PCOW_JSON_NULL || payload->kind == PCOW_JSON_OBJECT;
}

static pcow_status read_payload(pcow_event_reader *reader, const pcow_json *payload,
                                pcow_error *error) {
    const char *op = pcow_json_text(pcow_json_get(payload, "op"));
    if (is_tombstone(payload) || (op && strcmp(op, "m") == 0))
        return PCOW_OK;
    if (!op)
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "this has no \"op\", so it is no change event of Debezium");
    if (strcmp(op, "t") == 0)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "the op \"t\" stands for a truncate, which is not supported: apply the "
                         "events before it, empty the target, and apply the rest");
    if (strlen(op) != 1 || !strchr("crud", *op))
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "\"%.*s\" is no op of Debezium",
                         pcow_shown_size(pcow_bytes_of_text(op)), op);
    const event e = {*op, pcow_json_get(payload, "before"), pcow_json_get(payload, "after"),
                     pcow_json_get(payload, "source"),
                     pcow_json_integer(pcow_json_get(payload, "ts_ms"), 0)};
    reader->has_bare_update |= e.op == 'u' && !has_value(e.before);
    PCOW_TRY(check_table(reader, e.source, error));
    if (e.op == 'u' && changes_key(reader, &e))
        PCOW_TRY(add_placed_row(reader, &e, true, error));
    return add_placed_row(reader, &e, e.op == 'd', error);
}

static pcow_status learn_schema(pcow_event_reader *reader, const pcow_json *schema,
                                pcow_error *error) {
    const pcow_json *fields = pcow_json_get(schema, "fields");
    for (size_t i = 0; i < pcow_json_count(fields); i++) {
        const char *name = pcow_json_text(pcow_json_get(fields->items[i], "field"));
        if (name && strcmp(name, "after") == 0)
            return pcow_coding_learn(reader->rows, fields->items[i], error);
    }
    return PCOW_OK;
}

/* The schema is most of an event, and seldom changes. NULL unless the text has the last one. */
static const pcow_json *parse_payload_alone(const pcow_event_reader *reader, pcow_bytes text,
                                            pcow_arena *arena) {
    const pcow_bytes head = pcow_buffer_bytes(&reader->head);
    if (head.size == 0 || !pcow_bytes_start_with(text, head) || text.data[text.size - 1] != '}')
        return NULL;
    return pcow_json_read(arena, pcow_bytes_of(text.data + head.size, text.size - head.size - 1));
}

static pcow_status read_wrapped(pcow_event_reader *reader, const pcow_json *whole, pcow_bytes text,
                                pcow_error *error) {
    const pcow_json *schema = pcow_json_get(whole, "schema");
    const uint8_t *mark = memmem(text.data, text.size, PAYLOAD, strlen(PAYLOAD));
    if (has_value(schema)) {
        PCOW_TRY(learn_schema(reader, schema, error));
        pcow_buffer_clear(&reader->head);
    }
    if (has_value(schema) && mark && whole->items[0] == schema)
        pcow_buffer_append(&reader->head, text.data, (size_t)(mark - text.data) + strlen(PAYLOAD));
    PCOW_TRY(pcow_buffer_status(&reader->head, error));
    return read_payload(reader, pcow_json_get(whole, "payload"), error);
}

static pcow_status read_text(pcow_event_reader *reader, pcow_bytes text, pcow_error *error) {
    while (text.size > 0 && text.data[text.size - 1] <= ' ')
        text.size--;
    if (text.size == 0 || pcow_text_is(pcow_text_trim(text), "null"))
        return PCOW_OK;
    PCOW_AUTO(pcow_arena) arena = {0};
    const pcow_json *payload = parse_payload_alone(reader, text, &arena);
    if (payload)
        return read_payload(reader, payload, error);
    const pcow_json *whole = pcow_json_read(&arena, text);
    PCOW_TRY(pcow_arena_status(&arena, error));
    if (!whole)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "the event is not a valid JSON object");
    if (pcow_json_get(whole, "payload") && !has_value(pcow_json_get(whole, "op")))
        return read_wrapped(reader, whole, text, error);
    return read_payload(reader, whole, error);
}

pcow_status pcow_event_read(pcow_event_reader *reader, pcow_bytes text, pcow_error *error) {
    const pcow_status status = read_text(reader, text, error);
    return pcow_in_batch_row(status, error, reader->count++);
}

pcow_status pcow_event_reader_finish(const pcow_event_reader *reader, pcow_error *error) {
    if (!reader->has_bare_update || !reader->blank_delete)
        return PCOW_OK;
    return pcow_in_batch_row(
        PCOW_FAIL(error, PCOW_BAD_BATCH,
                  "this delete has only a filler for the key: " PCOW_IDENTITY_ADVICE),
        error, reader->blank_delete - 1);
}

void pcow_event_reader_free(pcow_event_reader *reader) {
    pcow_buffer_free(&reader->head);
    pcow_buffer_free(&reader->origins);
}

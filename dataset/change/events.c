#include "dataset/change/events.h"

#include <stdlib.h>

#include "arrow/text.h"
#include "dataset/table/order_text.h"

enum { MOST_KEYS_NAMED = 3, LONG_CHAIN = 16 };

enum {
    OP_SET,
    OP_AFTER_IMAGE, /* sets too */
    OP_BEFORE_IMAGE,
    OP_DELETE
};

/* Of Debezium, Flink, DMS and Delta's change feed. */
static const char *const WORDS[][12] = {
    [OP_SET] = {"", "c", "create", "r", "read", "i", "+i", "insert", "load", "upsert"},
    [OP_AFTER_IMAGE] = {"u", "+u", "update", "update_after", "update_postimage"},
    [OP_BEFORE_IMAGE] = {"-u", "update_before", "update_preimage"},
    [OP_DELETE] = {"d", "-d", "delete"}};

static pcow_status read_word(pcow_bytes word, uint8_t *operation, pcow_error *error) {
    for (*operation = 0; *operation < PCOW_COUNT_OF(WORDS); ++*operation)
        for (const char *const *known = WORDS[*operation]; *known; known++)
            if (pcow_text_is(word, *known))
                return PCOW_OK;
    const char *why = "is no known operation: give c, u or d, or true for a delete and else false";
    bool is_delete;
    if (pcow_text_is(word, "t") || pcow_text_is(word, "truncate")) {
        why = "stands for a truncate, which is not supported: a delete is d or true";
    } else if (pcow_text_is(word, "m") || pcow_text_is(word, "message")) {
        why = "stands for a message, which is about no row: leave it out";
    } else if (pcow_boolean_parse(word, &is_delete)) {
        *operation = is_delete ? OP_DELETE : OP_SET;
        return PCOW_OK;
    }
    return PCOW_FAIL(error, PCOW_BAD_BATCH, "\"%.*s\" %s", pcow_shown_size(word),
                     (const char *)word.data, why);
}

static pcow_status read_operations(pcow_events *events, const char *name, pcow_error *error) {
    const pcow_input *input = events->input;
    size_t number;
    PCOW_TRY(pcow_input_find(input, name, "operation", &number, error));
    PCOW_AUTO(pcow_column) column = {0};
    PCOW_AUTO(pcow_buffer) text = {0};
    PCOW_TRY(pcow_column_read_as(&column, input, number, NULL, NULL, error));
    events->operations = PCOW_NEW(&events->arena, uint8_t, input->rows);
    PCOW_TRY_MEMORY(events->operations, error);
    for (size_t row = 0; row < input->rows; row++) {
        pcow_bytes word = pcow_column_value(&column, row);
        if (!word.data)
            continue;
        if (column.type.physical != PCOW_BYTE_ARRAY) {
            pcow_buffer_clear(&text);
            pcow_canonical_print(&text, &column.type, word);
            PCOW_TRY(pcow_buffer_status(&text, error));
            word = pcow_buffer_bytes(&text);
        }
        PCOW_TRY(pcow_in_batch_row(read_word(pcow_text_trim(word), &events->operations[row], error),
                                   error, row));
        if (events->operations[row] < OP_BEFORE_IMAGE)
            continue;
        if (!events->deletes && !(events->deletes = PCOW_NEW(&events->arena, uint8_t, input->rows)))
            return PCOW_OUT_OF_MEMORY(error);
        events->deletes[row] = 1;
    }
    return PCOW_OK;
}

pcow_status pcow_events_begin(pcow_events *events, pcow_verb verb, const pcow_input *input,
                              const char *order_by, const char *op, pcow_error *error) {
    *events = (pcow_events){.verb = verb, .input = input, .order_by = order_by};
    events->lines.spill = events->arena.spill = input->spill;
    if (pcow_input_is_blank(input))
        events->order_by = op = NULL;
    if (!op || verb == PCOW_DELETE)
        return PCOW_OK;
    return pcow_in_column(read_operations(events, op, error), error, op);
}

static bool is_before_image(const pcow_events *events, size_t event) {
    return events->operations && events->operations[event] == OP_BEFORE_IMAGE;
}

static pcow_status read_order(pcow_events *events, const pcow_type *type, pcow_error *error) {
    size_t number;
    PCOW_TRY(pcow_input_find(events->input, events->order_by, "order", &number, error));
    PCOW_TRY(pcow_column_read_as(&events->order, events->input, number, type, NULL, error));
    PCOW_TRY(pcow_column_require_values(&events->order, "the order is null or missing", error));
    if (pcow_type_is_text(&events->order.type))
        return PCOW_OK;
    events->ordering = pcow_canonical_order(&events->order.type);
    char name[PCOW_TYPE_NAME_SIZE];
    if (events->ordering || events->input->rows == 0)
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "values of type %s have no order",
                     pcow_type_name(&events->order.type, name));
}

static pcow_status compare_spelled(const pcow_type *type, pcow_bytes value, pcow_age age,
                                   int *order, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) texts = {0};
    pcow_order_text_spell(&texts, type, value);
    const size_t size = texts.size;
    if (!age.is_spelled)
        pcow_order_text_spell(&texts, type, age.value);
    PCOW_TRY(pcow_buffer_status(&texts, error));
    return pcow_order_text_require(
        pcow_bytes_of(texts.data, size),
        age.is_spelled ? age.value : pcow_bytes_of(texts.data + size, texts.size - size), order,
        error);
}

pcow_status pcow_event_compare(const pcow_events *events, uint32_t event, pcow_age age, int *order,
                               pcow_error *error) {
    const pcow_order *ordering = events->ordering;
    const pcow_bytes value = pcow_column_value(&events->order, event);
    if (ordering && !age.is_spelled &&
        !(ordering->is_nan && (ordering->is_nan(value) || ordering->is_nan(age.value)))) {
        *order = ordering->compare(value, age.value);
        return PCOW_OK;
    }
    const pcow_status status = ordering
                                   ? compare_spelled(&events->order.type, value, age, order, error)
                                   : pcow_order_text_require(value, age.value, order, error);
    return pcow_in_batch_row(pcow_in_column(status, error, events->order_by), error, event);
}

typedef struct sorting {
    pcow_events *events;
    pcow_status status;
    pcow_error *error;
} sorting;

/* After a failure all events tie. */
static int compare_orders(sorting *s, uint32_t a, uint32_t b) {
    int order = 0;
    if (s->status == PCOW_OK && s->events->order_by)
        s->status = pcow_event_compare(s->events, a,
                                       (pcow_age){pcow_column_value(&s->events->order, b), false},
                                       &order, s->error);
    return s->status == PCOW_OK ? order : 0;
}

/* Of two events that tie, the one later in the batch is the newer. */
static int compare_events(const void *a, const void *b, void *context) {
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    const int order = compare_orders(context, left, right);
    return order ? order : (left > right) - (left < right);
}

/* Whether the last event is a before-image that no after-image answers, so that the row has left
 * its key. Delta's feed gives the two images of one commit in either order. */
static bool ends_in_retraction(sorting *s, const uint32_t *chain, size_t count) {
    if (!is_before_image(s->events, chain[count - 1]))
        return false;
    int64_t unanswered = 1;
    for (size_t i = count - 1; i-- > 0 && compare_orders(s, chain[i], chain[count - 1]) == 0;)
        unanswered += is_before_image(s->events, chain[i]) -
                      (s->events->operations[chain[i]] == OP_AFTER_IMAGE);
    return unanswered > 0;
}

static pcow_status line_up(pcow_events *events, uint32_t key, pcow_error *error) {
    if (!events->line_places)
        events->line_places = PCOW_NEW(&events->arena, uint32_t, events->input->rows);
    PCOW_TRY_MEMORY(events->line_places, error);
    pcow_buffer_append_u32(&events->lines, 0);
    const size_t start = PCOW_ITEM_COUNT(uint32_t, events->lines);
    uint32_t at = events->newest[key], count = 0;
    for (; at != PCOW_NONE && !pcow_event_deletes(events, at); at = events->before[at], count++)
        pcow_buffer_append_u32(&events->lines, at);
    pcow_buffer_append_u32(&events->lines, at);
    PCOW_TRY(pcow_buffer_status(&events->lines, error));
    PCOW_ITEMS(uint32_t, events->lines)[start - 1] = count;
    events->line_places[key] = (uint32_t)start;
    return PCOW_OK;
}

pcow_status pcow_events_leap(const pcow_events *events, uint32_t key, pcow_age since,
                             uint32_t *depth, uint32_t *at, pcow_error *error) {
    const uint32_t *line = PCOW_ITEMS(const uint32_t, events->lines) + events->line_places[key];
    uint32_t low = since.value.data ? 0 : line[-1];
    for (uint32_t high = line[-1]; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        int order;
        PCOW_TRY(pcow_event_compare(events, line[middle], since, &order, error));
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    *depth = low;
    *at = line[low];
    return PCOW_OK;
}

/* Other before-images leave the chain. */
static pcow_status sort_chain(sorting *s, uint32_t key, pcow_buffer *scratch) {
    pcow_events *events = s->events;
    scratch->size = 0;
    for (uint32_t at = events->newest[key]; at != PCOW_NONE; at = events->before[at])
        pcow_buffer_append_u32(scratch, at);
    PCOW_TRY(pcow_buffer_status(scratch, s->error));
    uint32_t *chain = PCOW_ITEMS(uint32_t, *scratch);
    const size_t count = PCOW_ITEM_COUNT(uint32_t, *scratch);
    qsort_r(chain, count, sizeof *chain, compare_events, s);
    const bool retracts = ends_in_retraction(s, chain, count);
    PCOW_TRY(s->status);
    if (retracts && events->verb == PCOW_UPDATE)
        return pcow_in_batch_row(PCOW_FAIL(s->error, PCOW_BAD_BATCH,
                                           "a before-image has no after-image with its key: only "
                                           "an upsert can follow a row to another key or batch"),
                                 s->error, chain[count - 1]);
    events->newest[key] = PCOW_NONE;
    for (size_t i = 0; i < count; i++) {
        events->before[chain[i]] = events->newest[key];
        if (!is_before_image(events, chain[i]) || (retracts && i == count - 1))
            events->newest[key] = chain[i];
    }
    return count >= LONG_CHAIN ? line_up(events, key, s->error) : PCOW_OK;
}

static pcow_status link_events(pcow_events *events, const uint32_t *key_of_row, pcow_error *error) {
    const size_t rows = events->input->rows;
    events->newest = PCOW_NEW(&events->arena, uint32_t, rows);
    events->before = PCOW_NEW(&events->arena, uint32_t, rows);
    PCOW_TRY_MEMORY(events->newest && events->before, error);
    for (uint32_t row = 0; row < rows; row++) {
        const uint32_t key = key_of_row[row];
        events->before[row] = key == row ? PCOW_NONE : events->newest[key];
        events->newest[key] = row;
    }
    PCOW_AUTO(pcow_buffer) scratch = {0};
    sorting s = {events, PCOW_OK, error};
    for (uint32_t key = 0; s.status == PCOW_OK && key < rows; key++)
        if (key_of_row[key] == key && (events->newest[key] != key || is_before_image(events, key)))
            s.status = sort_chain(&s, key, &scratch);
    return s.status;
}

static pcow_status order_events(pcow_events *events, const uint32_t *key_of_row,
                                const pcow_type *type, pcow_error *error) {
    if (events->order_by)
        PCOW_TRY(pcow_in_column(read_order(events, type, error), error, events->order_by));
    else if (events->verb == PCOW_DELETE)
        return PCOW_OK;
    for (size_t row = 0; row < events->input->rows; row++)
        if (key_of_row[row] != row || is_before_image(events, row))
            return link_events(events, key_of_row, error);
    return PCOW_OK;
}

static pcow_status refuse_repeats(const pcow_events *events, const pcow_keys *keys,
                                  pcow_error *error) {
    uint32_t named[MOST_KEYS_NAMED];
    size_t count = 0, first = 0, repeats = 0;
    PCOW_AUTO(pcow_buffer) text = {0};
    for (size_t row = 0; row < keys->input->rows; row++) {
        bool is_news = events->before[row] != PCOW_NONE && !is_before_image(events, row);
        repeats += is_news;
        for (size_t i = 0; i < count; i++)
            is_news &= named[i] != keys->of_row[row];
        if (!is_news || count == MOST_KEYS_NAMED)
            continue;
        first = count ? first : row;
        pcow_buffer_printf(&text, "%s", count ? "; " : "");
        pcow_keys_print(&text, keys, row);
        named[count++] = keys->of_row[row];
    }
    if (repeats == 0)
        return PCOW_OK;
    pcow_error_set(error, PCOW_BAD_BATCH,
                   "%zu %s the key of an earlier one (%.*s%s): give each key once, or name a "
                   "column to order by",
                   repeats, repeats == 1 ? "row repeats" : "rows repeat",
                   text.failed ? 0 : (int)PCOW_MIN(text.size, (size_t)768), (const char *)text.data,
                   count == MOST_KEYS_NAMED && repeats > count ? "; ..." : "");
    return pcow_in_batch_row(PCOW_BAD_BATCH, error, first);
}

pcow_status pcow_events_finish(pcow_events *events, const pcow_keys *keys, const pcow_call *call,
                               pcow_error *error) {
    const char *name = events->order_by;
    const bool is_stored = name && pcow_partition_column(&call->listing, name) == SIZE_MAX;
    const pcow_layout *layout = is_stored ? pcow_layout_having(call, name) : NULL;
    const pcow_node *node = layout ? pcow_schema_lookup(layout->schema, name) : NULL;
    if (node)
        PCOW_TRY(pcow_check_primitive(node, error));
    const bool has_type = node && node->type.logical != PCOW_LOGICAL_NULL;
    PCOW_TRY(order_events(events, keys->of_row, has_type ? &node->type : NULL, error));
    return name || !events->before ? PCOW_OK : refuse_repeats(events, keys, error);
}

void pcow_events_free(pcow_events *events) {
    pcow_column_free(&events->order);
    pcow_buffer_free(&events->lines);
    pcow_arena_free(&events->arena);
    *events = (pcow_events){0};
}

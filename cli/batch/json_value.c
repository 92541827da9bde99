#include "batch/json_value.h"

#include "json/allocator.h"

#include <yajl/yajl_parse.h>

json_value *json_value_new(void) {
    const json_value value = {.nodes = g_array_new(FALSE, FALSE, sizeof(json_node)),
                              .texts = g_string_new(NULL)};
    return g_memdup2(&value, sizeof value);
}

void json_value_free(json_value *value) {
    g_array_unref(value->nodes);
    g_string_free(value->texts, TRUE);
    g_free(value);
}

static int add(json_value *value, json_kind kind, const void *text, size_t size) {
    const json_node node = {kind, text ? value->texts->len : value->open, size, 0};
    if (value->nodes->len > 0)
        g_array_index(value->nodes, json_node, value->open).size++;
    if (text)
        g_string_append_c(g_string_append_len(value->texts, text, (gssize)size), '\0');
    else
        value->open = value->nodes->len;
    g_array_append_val(value->nodes, node);
    return true;
}

static int on_null(void *value) {
    return add(value, JSON_NULL, "", 0);
}

static int on_boolean(void *value, int is_true) {
    const char *word = is_true ? "true" : "false";
    return add(value, JSON_BOOLEAN, word, strlen(word));
}

static int on_number(void *value, const char *text, size_t size) {
    return add(value, JSON_NUMBER, text, size);
}

static int on_string(void *value, const unsigned char *text, size_t size) {
    return add(value, JSON_STRING, text, size);
}

static int on_object(void *value) {
    return add(value, JSON_OBJECT, NULL, 0);
}

static int on_array(void *value) {
    return add(value, JSON_ARRAY, NULL, 0);
}

static int on_end(void *context) {
    json_value *value = context;
    json_node *node = &g_array_index(value->nodes, json_node, value->open);
    node->inner = value->nodes->len - value->open - 1;
    value->open = node->start;
    return true;
}

static bool take_surrogate(span *text, const char *second_digits) {
    const bool is_one = span_size(*text) >= 6 && memcmp(text->at, "\\u", 2) == 0 &&
                        g_ascii_tolower(text->at[2]) == 'd' && strchr(second_digits, text->at[3]);
    text->at += is_one ? 6 : 0;
    return is_one;
}

/* False for half a pair of surrogates, of which yajl would silently make another character. */
static bool skip_string(span *text) {
    while (!span_is_empty(*text) && *text->at != '"') {
        const bool is_high = *text->at == '\\' && take_surrogate(text, "89abAB");
        if (span_peek(*text) == '\\' ? is_high != take_surrogate(text, "cdefCDEF") : is_high)
            return false;
        if (!is_high)
            text->at += *text->at == '\\' && span_size(*text) > 1 ? 2 : 1;
    }
    text->at += !span_is_empty(*text);
    return true;
}

/* A failure lasts, and so shows when the parse is completed. */
static void feed(yajl_handle parser, span text) {
    if (parser)
        (void)yajl_parse(parser, (const unsigned char *)text.at, span_size(text));
}

/* Python writes NaN and Infinity bare, and yajl takes them only in quotes. Gives a fault that yajl
 * would miss or misname, or NULL. */
static const char *feed_value(yajl_handle parser, span *text) {
    const char *fed = text->at;
    for (size_t depth = 0; !span_is_empty(*text);) {
        const char *at = text->at;
        if ((*at == 'N' && span_take(text, "NaN")) || (*at == 'I' && span_take(text, "Infinity")) ||
            (*at == '-' && span_take(text, "-Infinity"))) {
            const span pieces[] = {{fed, at}, span_of("\""), {at, text->at}, span_of("\"")};
            for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++)
                feed(parser, pieces[i]);
            fed = text->at;
            continue;
        }
        text->at++;
        if (*at == '"' && !skip_string(text))
            return "a string has half a pair of surrogates";
        if (*at == '0' && g_ascii_isdigit(span_peek(*text)))
            return "a number has leading zeros; drop them, or put it in quotes";
        if (g_ascii_isdigit(*at))
            span_take_any(text, "0123456789.eE+-");
        depth += *at == '{' || *at == '[';
        if ((*at == '}' || *at == ']') && depth-- <= 1)
            break;
    }
    feed(parser, (span){fed, text->at});
    return NULL;
}

void json_value_skip(span *text) {
    (void)feed_value(NULL, text);
}

const json_node *json_value_take(json_value *value, span *text) {
    static const yajl_callbacks CALLBACKS = {on_null,   on_boolean, NULL,      NULL,
                                             on_number, on_string,  on_object, on_string,
                                             on_end,    on_array,   on_end};
    g_array_set_size(value->nodes, 0);
    g_string_truncate(value->texts, 0);
    value->fault[0] = '\0';
    yajl_handle parser = yajl_alloc(&CALLBACKS, JSON_ALLOCATOR, value);
    const char *fault = feed_value(parser, text);
    if (fault) {
        g_strlcpy(value->fault, fault, sizeof value->fault);
    } else if (yajl_complete_parse(parser) != yajl_status_ok) {
        g_autofree char *cause = (char *)yajl_get_error(parser, false, NULL, 0);
        g_strlcpy(value->fault, g_strchomp(cause), sizeof value->fault);
    }
    yajl_free(parser);
    return value->fault[0] ? NULL : (json_node *)(void *)value->nodes->data;
}

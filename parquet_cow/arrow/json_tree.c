/* The text has passed pcow_is_json, so nothing here looks for faults of syntax. */
#include "arrow/json_tree.h"

#include <errno.h>
#include <stdlib.h>

#include "arrow/floats.h"
#include "arrow/json.h"
#include "arrow/text.h"
#include "base/arena.h"

typedef struct builder {
    const char *at; /* in a copy that ends with a zero */
    char *out;      /* strings are unescaped in that copy, behind `at` */
    bool is_unfit;
} builder;

static char peek(builder *b) {
    b->at += strspn(b->at, " \t\r\n,:");
    return *b->at;
}

static unsigned take_code_unit(builder *b) {
    const char digits[] = {b->at[2], b->at[3], b->at[4], b->at[5], 0};
    b->at += 6;
    return (unsigned)strtoul(digits, NULL, 16);
}

static void put_character(builder *b, unsigned code) {
    static const uint8_t FIRST_BITS[] = {0, 0xC0, 0xE0, 0xF0};
    unsigned more = (unsigned)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *b->out++ = (char)(FIRST_BITS[more] | code >> 6 * more);
    while (more-- > 0)
        *b->out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
}

static unsigned take_escape(builder *b) {
    static const char LETTERS[] = "bfnrt\"\\/", MEANINGS[] = "\b\f\n\r\t\"\\/";
    if (b->at[1] != 'u') {
        b->at += 2;
        return (unsigned)MEANINGS[strchr(LETTERS, b->at[-1]) - LETTERS];
    }
    const unsigned unit = take_code_unit(b);
    const bool is_half = unit >= 0xD800 && unit < 0xDC00;
    return is_half ? 0x10000 + ((unit & 0x3FF) << 10 | (take_code_unit(b) & 0x3FF)) : unit;
}

/* A zero follows the result. */
static pcow_bytes take_string(builder *b) {
    const char *start = b->out;
    for (b->at++; *b->at != '"';) {
        if (*b->at == '\\')
            put_character(b, take_escape(b));
        else
            *b->out++ = *b->at++;
    }
    b->at++;
    *b->out++ = '\0';
    return pcow_bytes_of(start, (size_t)(b->out - 1 - start));
}

/* The rest give NULL when memory has run out. */

static json_t *take_scalar(builder *b) {
    const char *word = b->at;
    const size_t size = strcspn(word, " \t\r\n,]}");
    b->at += size;
    if (strchr("tfn", *word))
        return *word == 'n' ? json_null() : json_boolean(*word == 't');
    if (strspn(word, "-0123456789") == size) {
        errno = 0;
        const long long whole = strtoll(word, NULL, 10);
        b->is_unfit |= errno == ERANGE;
        return json_integer(whole);
    }
    double real = 0;
    const bool fits = pcow_float_parse(pcow_bytes_of(word, size), sizeof real, &real) == PCOW_FITS;
    b->is_unfit |= !fits;
    return json_real(fits ? real : 0);
}

static json_t *take_value(builder *b);

static bool take_member(builder *b, json_t *parent) {
    if (json_is_array(parent))
        return json_array_append_new(parent, take_value(b)) == 0;
    const pcow_bytes key = take_string(b);
    b->is_unfit |= strlen((const char *)key.data) != key.size;
    return json_object_set_new_nocheck(parent, (const char *)key.data, take_value(b)) == 0;
}

static json_t *take_value(builder *b) {
    if (peek(b) == '"') {
        const pcow_bytes text = take_string(b);
        return json_stringn_nocheck((const char *)text.data, text.size);
    }
    if (!strchr("[{", *b->at))
        return take_scalar(b);
    json_t *parent = *b->at++ == '[' ? json_array() : json_object();
    while (parent && !strchr("]}", peek(b))) {
        if (!take_member(b, parent)) {
            json_decref(parent);
            return NULL;
        }
    }
    b->at++;
    return parent;
}

pcow_status pcow_json_tree(pcow_bytes text, json_t **tree, pcow_error *error) {
    *tree = NULL;
    if (!pcow_is_json(text) || !pcow_is_utf8(text))
        return PCOW_OK;
    pcow_arena arena = {0};
    char *copy = pcow_arena_text(&arena, text);
    builder b = {copy, copy, false};
    json_t *made = copy ? take_value(&b) : NULL;
    pcow_arena_free(&arena);
    if (!made)
        return PCOW_OUT_OF_MEMORY(error);
    if (json_is_object(made) && !b.is_unfit)
        *tree = made;
    else
        json_decref(made);
    return PCOW_OK;
}

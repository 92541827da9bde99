/* JSON from and to text, through yajl. */
#include <setjmp.h>
#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>

#include "arrow/json.h"
#include "arrow/text.h"

enum { DEEPEST = 2048, FIRST_WORDS = 640 };

/* yajl never checks an allocation, so one that fails must not return to it. All that it holds is
 * here, so its own handles need no freeing. */
typedef struct memory {
    size_t *first; /* words on the stack, which spare each cell of a JSON column its mallocs */
    size_t left;
    pcow_arena arena;
    jmp_buf on_failure;
} memory;

/* A block follows its size. */
static void *reallocate(void *context, void *old, size_t size) {
    memory *from = context;
    const size_t words = size / sizeof size + 2;
    size_t *block = words <= from->left ? from->first + (from->left -= words)
                                        : PCOW_NEW(&from->arena, size_t, words);
    if (!block)
        longjmp(from->on_failure, 1);
    *block = size;
    return old ? memcpy(block + 1, old, PCOW_MIN(size, ((size_t *)old)[-1])) : block + 1;
}

static void *allocate(void *context, size_t size) {
    return reallocate(context, NULL, size);
}

static void release(void *context, void *block) {
    (void)context, (void)block;
}

typedef struct reader {
    pcow_json *open; /* the array or object that is being filled; NULL to build nothing */
    pcow_bytes key;
    size_t depth;
} reader;

/* These give 0 to stop yajl. */

static int add(reader *self, pcow_json_kind kind, const void *text, size_t size) {
    if (!self->open)
        return 1;
    pcow_json *item = pcow_json_append(self->open, self->key, kind);
    self->key = (pcow_bytes){0};
    if (item && text)
        item->text = pcow_arena_copy(item->arena, pcow_bytes_of(text, size));
    else if (item && kind != PCOW_JSON_NULL)
        self->open = item;
    return !self->open->arena->failed;
}

static int on_null(void *self) {
    return add(self, PCOW_JSON_NULL, NULL, 0);
}

static int on_boolean(void *self, int value) {
    const char *text = value ? "true" : "false";
    return add(self, PCOW_JSON_BOOLEAN, text, strlen(text));
}

static int on_number(void *self, const char *text, size_t size) {
    return add(self, PCOW_JSON_NUMBER, text, size);
}

static int on_string(void *self, const uint8_t *text, size_t size) {
    return add(self, PCOW_JSON_STRING, text, size);
}

static int on_key(void *context, const uint8_t *text, size_t size) {
    reader *self = context;
    self->key = pcow_arena_copy(self->open->arena, pcow_bytes_of(text, size));
    return self->key.data != NULL;
}

static int on_object(void *self) {
    return ++((reader *)self)->depth <= DEEPEST && add(self, PCOW_JSON_OBJECT, NULL, 0);
}

static int on_array(void *self) {
    return ++((reader *)self)->depth <= DEEPEST && add(self, PCOW_JSON_ARRAY, NULL, 0);
}

static int on_end(void *context) {
    reader *self = context;
    self->depth--;
    self->open = self->open ? self->open->parent : NULL;
    return 1;
}

/* In text that yajl has taken. It would turn such an escape into another character. */
static bool has_half_pair(pcow_bytes text) {
    const uint8_t *end = text.data + text.size, *second = NULL;
    for (const uint8_t *at = text.data; (at = memchr(at, '\\', (size_t)(end - at))); at += 2) {
        const bool is_half = at[1] == 'u' && strchr("dD", at[2]) && at[3] >= '8';
        const bool is_first = is_half && strchr("89abAB", at[3]);
        if (is_half && !is_first ? at != second : second != NULL)
            return true;
        second = is_first ? at + strlen("\\uD800") : NULL;
    }
    return second != NULL;
}

/* yajl takes \f and \v for spaces, and overlooks a last string that has no end unless a line's end
 * is put in it. */
static bool parse(memory *from, reader *self, pcow_bytes text) {
    static const yajl_callbacks CHECKING = {.yajl_start_map = on_object,
                                            .yajl_end_map = on_end,
                                            .yajl_start_array = on_array,
                                            .yajl_end_array = on_end};
    static const yajl_callbacks BUILDING = {on_null,   on_boolean, NULL,      NULL,
                                            on_number, on_string,  on_object, on_key,
                                            on_end,    on_array,   on_end};
    if (text.size == 0 || memchr(text.data, '\f', text.size) || memchr(text.data, '\v', text.size))
        return false;
    if (setjmp(from->on_failure))
        return false;
    yajl_handle parser = yajl_alloc(self->open ? &BUILDING : &CHECKING,
                                    &(yajl_alloc_funcs){allocate, reallocate, release, from}, self);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    return yajl_parse(parser, text.data, text.size) == yajl_status_ok &&
           yajl_parse(parser, (const uint8_t *)"\n", 1) == yajl_status_ok &&
           yajl_complete_parse(parser) == yajl_status_ok;
}

static bool read_into(pcow_json *values, pcow_bytes text, bool *lacks_memory) {
    size_t first[FIRST_WORDS];
    memory scratch = {.first = first, .left = FIRST_WORDS};
    const bool is_json = parse(&scratch, &(reader){.open = values}, text) && !has_half_pair(text);
    *lacks_memory |= scratch.arena.failed;
    pcow_arena_free(&scratch.arena);
    return is_json;
}

bool pcow_is_json(pcow_bytes text, bool *lacks_memory) {
    return read_into(NULL, text, lacks_memory);
}

pcow_json *pcow_json_read(pcow_arena *arena, pcow_bytes text) {
    pcow_json *values = text.size ? pcow_json_new(arena, PCOW_JSON_ARRAY) : NULL;
    const bool is_json = values && pcow_is_utf8(text) && read_into(values, text, &arena->failed);
    return is_json && values->items[0]->kind == PCOW_JSON_OBJECT ? values->items[0] : NULL;
}

static void collect(void *out, const char *text, size_t size) {
    pcow_buffer_append(out, text, size);
}

/* A generator that prints through a callback is so small that it never leaves the stack. */
void pcow_json_quote(pcow_buffer *out, pcow_bytes text) {
    PCOW_AUTO(pcow_buffer) mended = {0};
    size_t first[FIRST_WORDS];
    memory scratch = {.first = first, .left = FIRST_WORDS};
    yajl_gen quoter = yajl_gen_alloc(&(yajl_alloc_funcs){allocate, reallocate, release, &scratch});
    yajl_gen_config(quoter, yajl_gen_print_callback, collect, out);
    text = pcow_utf8_mend(text, &mended);
    yajl_gen_string(quoter, text.data, text.size);
    out->failed |= mended.failed;
}

static void start_line(pcow_buffer *out, size_t indent, size_t depth) {
    pcow_buffer_fill(out, '\n', indent > 0);
    pcow_buffer_fill(out, ' ', depth * indent);
}

/* The brackets are not left to yajl, which stops at a depth of 128. */
static void print_value(pcow_buffer *out, const pcow_json *value, size_t indent, size_t depth) {
    const bool is_object = value->kind == PCOW_JSON_OBJECT;
    if (value->kind == PCOW_JSON_STRING) {
        pcow_json_quote(out, value->text);
    } else if (!is_object && value->kind != PCOW_JSON_ARRAY) {
        pcow_buffer_printf(out, "%s", value->text.data ? (const char *)value->text.data : "null");
    } else {
        pcow_buffer_append_u8(out, is_object ? '{' : '[');
        for (size_t i = 0; i < value->count; i++) {
            pcow_buffer_printf(out, "%s", i == 0 ? "" : indent ? "," : ", ");
            start_line(out, indent, depth + 1);
            if (is_object) {
                pcow_json_quote(out, value->items[i]->key);
                pcow_buffer_printf(out, ": ");
            }
            print_value(out, value->items[i], indent, depth + 1);
        }
        if (value->count > 0)
            start_line(out, indent, depth);
        pcow_buffer_append_u8(out, is_object ? '}' : ']');
    }
}

pcow_bytes pcow_json_print(const pcow_json *value, size_t indent) {
    if (!value || value->arena->failed)
        return (pcow_bytes){0};
    PCOW_AUTO(pcow_buffer) out = {0};
    print_value(&out, value, indent, 0);
    value->arena->failed = out.failed;
    return pcow_arena_copy(value->arena, pcow_buffer_bytes(&out));
}

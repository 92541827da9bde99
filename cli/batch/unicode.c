/* Turns the bytes of a text file into UTF-8. */
#include "batch/sheet.h"

#include <errno.h>

typedef struct signature {
    const char *bytes;
    size_t size;
    const char *name;
} signature;

#define SIGNATURE(bytes, name) \
    { bytes, sizeof(bytes) - 1, name }

static const signature MARKS[] = {
    SIGNATURE("\xEF\xBB\xBF", "UTF-8"),    SIGNATURE("\xFF\xFE\0\0", "UTF-32LE"),
    SIGNATURE("\0\0\xFE\xFF", "UTF-32BE"), SIGNATURE("\xFF\xFE", "UTF-16LE"),
    SIGNATURE("\xFE\xFF", "UTF-16BE"),
};

static const signature NOT_TEXT[] = {
    SIGNATURE("PK\3\4", "a workbook or a ZIP archive"),
    SIGNATURE("\xD0\xCF\x11\xE0", "an Excel workbook"),
    SIGNATURE("\x1F\x8B", "compressed twice"),
    SIGNATURE("\x28\xB5\x2F\xFD", "compressed twice"),
    SIGNATURE("ARROW1\0", "an Arrow IPC file"),
    SIGNATURE("Obj\1", "an Avro file"),
};

static const signature *find_signature(span text, const signature *known, size_t count) {
    for (const signature *each = known; each < known + count; each++)
        if (span_size(text) >= each->size && memcmp(text.at, each->bytes, each->size) == 0)
            return each;
    return NULL;
}

/* Each of these two leaves in `text` as much as is valid, and tells whether that is all. */

static bool check_utf8(span *text) {
    const char *at = text->at;
    while (!g_utf8_validate_len(at, (gsize)(text->end - at), &at) && *at == '\0')
        at++;
    const bool is_valid = at == text->end;
    text->end = at;
    return is_valid;
}

static bool convert(GIConv converter, store *bytes, span *text) {
    enum { STEP = 1 << 16 };
    g_auto(store) given = store_take(bytes);
    char *from = (char *)text->at;
    gsize left = span_size(*text);
    bool is_valid = true;
    /* With nothing left, one more step lets out a letter that waits for its accent. */
    for (bool is_done = false; is_valid && !is_done && store_reserve(bytes, STEP);) {
        char *to = bytes->data + bytes->size;
        gsize room = STEP;
        is_done = left == 0;
        is_valid = g_iconv(converter, is_done ? NULL : &from, &left, &to, &room) != (gsize)-1 ||
                   errno == E2BIG;
        bytes->size += STEP - room;
    }
    *text = store_span(bytes);
    return is_valid;
}

static pcow_status decode(store *bytes, const char *encoding, span *text, bool *is_valid,
                          pcow_error *error) {
    if (g_ascii_strcasecmp(encoding, "UTF-8") == 0) {
        *is_valid = check_utf8(text);
        return PCOW_OK;
    }
    GIConv converter = g_iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return WRONG(error, "--encoding names \"%s\", which is not known", encoding);
    *is_valid = convert(converter, bytes, text);
    g_iconv_close(converter);
    return PCOW_OK;
}

pcow_status unicode_decode(store *bytes, const char *encoding, span *text, pcow_error *error) {
    *text = store_span(bytes);
    const signature *format = find_signature(*text, NOT_TEXT, G_N_ELEMENTS(NOT_TEXT));
    if (format)
        return FAIL(error, PCOW_UNSUPPORTED, NULL,
                    "the batch is %s; give it as Parquet, or as CSV or JSON Lines", format->name);
    const signature *mark = find_signature(*text, MARKS, G_N_ELEMENTS(MARKS));
    text->at += mark ? mark->size : 0;
    encoding = mark ? mark->name : encoding ? encoding : "UTF-8";
    bool is_valid;
    TRY(decode(bytes, encoding, text, &is_valid, error));
    span rest = span_trim(*text);
    const span first = span_take_line(&rest);
    const char *zero = memchr(first.at, 0, span_size(first));
    if (is_valid && !zero)
        return PCOW_OK;
    return FAIL(error, PCOW_BAD_BATCH, NULL,
                "line %zu: the text is not valid %s; save it as UTF-8, or name its encoding, as in "
                "--encoding windows-1252 or --encoding utf-16le",
                span_count_line_ends((span){text->at, zero ? zero : text->end}) + 1, encoding);
}

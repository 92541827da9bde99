/* Turns the bytes of a text file into UTF-8. */
#include "batch/sheet.h"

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

/* Gives as much as is valid, and tells whether that is all. `text` is NULL for an unknown name. */
static bool convert(span bytes, const char *encoding, span *text) {
    gsize read = 0, size = 0;
    char *data = g_convert(bytes.at, bytes.end - bytes.at, "UTF-8", encoding, &read, &size, NULL);
    if (!data) /* for the line of the fault */
        data = g_convert(bytes.at, (gssize)read, "UTF-8", encoding, NULL, &size, NULL);
    *text = (span){data, data ? data + size : NULL};
    return read == span_size(bytes);
}

pcow_status unicode_decode(span bytes, const char *encoding, span *text, pcow_error *error) {
    const signature *format = find_signature(bytes, NOT_TEXT, G_N_ELEMENTS(NOT_TEXT));
    if (format)
        return FAIL(error, PCOW_UNSUPPORTED, NULL,
                    "the batch is %s; give it as Parquet, or as CSV or JSON Lines", format->name);
    const signature *mark = find_signature(bytes, MARKS, G_N_ELEMENTS(MARKS));
    bytes.at += mark ? mark->size : 0;
    encoding = mark ? mark->name : encoding ? encoding : "UTF-8";
    const bool is_valid = convert(bytes, encoding, text);
    if (!text->at)
        return WRONG(error, "--encoding names \"%s\", which is not known", encoding);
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

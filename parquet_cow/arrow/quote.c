#include "arrow/quote.h"

#include <math.h>
#include <stdio.h>

#include "arrow/floats.h"
#include "arrow/moment.h"
#include "arrow/text.h"

enum { LONGEST_QUOTE = 100 };

static const char *quote_bytes(pcow_bytes bytes, char text[PCOW_QUOTE_SIZE]) {
    size_t used = 0;
    text[used++] = '"';
    while (bytes.size > 0 && used < LONGEST_QUOTE) {
        const uint8_t first = bytes.data[0];
        size_t size = first < ' ' || first == 0x7F ? 0 : pcow_utf8_character(bytes);
        if (first == '"' || first == '\\')
            text[used++] = '\\';
        memcpy(text + used, bytes.data, size);
        used += size;
        if (size == 0) {
            used += (size_t)snprintf(text + used, PCOW_QUOTE_SIZE - used, "\\x%02x", first);
            size = 1;
        }
        bytes = pcow_bytes_of(bytes.data + size, bytes.size - size);
    }
    (void)snprintf(text + used, PCOW_QUOTE_SIZE - used, "\"%s", bytes.size ? "..." : "");
    return text;
}

static const char *quote_float(double value, size_t width, char text[PCOW_QUOTE_SIZE]) {
    pcow_number number;
    if (!isfinite(value))
        return isnan(value) ? "NaN" : value < 0 ? "-infinity" : "infinity";
    if (fabs(value) < 1e21 && pcow_number_from_float(value, width, &number))
        return pcow_number_format(&number, text);
    return pcow_float_format(value, width, text);
}

const char *pcow_quote(const pcow_array *array, size_t index, char text[PCOW_QUOTE_SIZE]) {
    const pcow_datatype *type = &array->type;
    if (pcow_datatype_is_bytes(type))
        return quote_bytes(pcow_array_bytes(array, index), text);
    if (pcow_datatype_is_list(type))
        return type->kind == PCOW_ARROW_MAP ? "a map" : "a list";
    switch (type->kind) {
    case PCOW_ARROW_BOOLEAN:
        return pcow_bit(array->data, array->offset + index) ? "true" : "false";
    case PCOW_ARROW_INTEGER:
    case PCOW_ARROW_DECIMAL: {
        const pcow_bytes bytes = pcow_bytes_of(pcow_array_at(array, index), type->width);
        const pcow_number number = pcow_number_load(bytes, type->is_unsigned, type->scale);
        return pcow_number_format(&number, text);
    }
    case PCOW_ARROW_FLOAT:
        return quote_float(pcow_float_load(pcow_array_at(array, index), type->width), type->width,
                           text);
    case PCOW_ARROW_DATE:
    case PCOW_ARROW_TIMESTAMP:
    case PCOW_ARROW_TIME: {
        const pcow_moment moment =
            pcow_moment_of(pcow_array_integer(array, index), type->per_second);
        return type->kind == PCOW_ARROW_TIME ? pcow_time_of_day_format(moment, text)
                                             : pcow_moment_format(moment, text);
    }
    case PCOW_ARROW_STRUCT:
        return "a struct";
    default:
        (void)snprintf(text, PCOW_QUOTE_SIZE, "a value of Arrow format \"%.40s\"", array->format);
        return text;
    }
}

#include "dataset/table/paths.h"

#include <ctype.h>
#include <stdlib.h>

void pcow_escape(pcow_buffer *out, pcow_bytes text, const char *special) {
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = text.data[i];
        if (byte < ' ' || byte == 0x7F || byte == '%' || strchr(special, byte))
            pcow_buffer_printf(out, "%%%02X", byte);
        else
            pcow_buffer_append_u8(out, byte);
    }
}

/* The byte that an escape at the start of `text` stands for, or 0. */
static char escaped_byte(const char *text) {
    if (text[0] != '%' || !isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
        return 0;
    const char digits[] = {text[1], text[2], 0};
    return (char)strtol(digits, NULL, 16);
}

const char *pcow_unescape(pcow_arena *arena, pcow_bytes text) {
    char *plain = pcow_arena_text(arena, text);
    if (!plain)
        return "";
    char *to = plain;
    for (const char *from = plain; *from; to++) {
        const char byte = escaped_byte(from);
        *to = (char)(byte ? byte : *from);
        from += byte ? 3 : 1;
    }
    *to = 0;
    return plain;
}

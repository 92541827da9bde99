#include "dataset/table/paths.h"

#include <ctype.h>
#include <stdlib.h>

const char *pcow_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *pcow_parent_of(pcow_arena *arena, const char *path) {
    const size_t with_slash = (size_t)(pcow_base_name(path) - path);
    const size_t size = with_slash > 1 ? with_slash - 1 : with_slash;
    const char *parent = pcow_arena_text(arena, pcow_bytes_of(path, size));
    return parent ? parent : "";
}

const char *pcow_join(pcow_arena *arena, const char *directory, const char *name) {
    const bool needs_slash = *directory && *name && !pcow_ends_with(directory, "/");
    const char *path = pcow_arena_printf(arena, "%s%s%s", directory, needs_slash ? "/" : "", name);
    return path ? path : "";
}

bool pcow_stays_inside(const char *name) {
    for (;;) {
        const size_t size = strcspn(name, "/");
        if (size <= 2 && strspn(name, ".") == size)
            return false;
        if (!name[size])
            return true;
        name += size + 1;
    }
}

const char *pcow_name_below(const char *directory, const char *path) {
    const size_t size = strlen(directory) - pcow_ends_with(directory, "/");
    if (strncmp(path, directory, size) != 0 || !strchr("/", path[size]))
        return NULL;
    return path + size + (path[size] == '/');
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void pcow_sort_names(const char **names, size_t count) {
    if (count > 1)
        qsort((void *)names, count, sizeof *names, compare_names);
}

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

#include "base/names.h"

#include <utf8proc.h>
#include <xxhash.h>

/* A byte that is not UTF-8 equals only itself. */
static int32_t take_letter(const char **text) {
    const uint8_t *at = (const uint8_t *)*text;
    int32_t letter;
    const utf8proc_ssize_t size = utf8proc_iterate(at, -1, &letter);
    *text += size > 0 ? size : 1;
    return size > 0 ? utf8proc_tolower(utf8proc_toupper(letter)) : -(int32_t)*at;
}

static int lower(uint8_t ascii) {
    return ascii >= 'A' && ascii <= 'Z' ? ascii | ' ' : ascii;
}

const char *pcow_name_after(const char *name, const char *start) {
    /* Each column of a wide file meets all the others, so ASCII must be quick. */
    for (uint8_t a, b; (b = (uint8_t)*start) && ((a = (uint8_t)*name) | b) < 0x80; name++, start++)
        if (a != b && lower(a) != lower(b))
            return NULL;
    while (*start)
        if (take_letter(&name) != take_letter(&start))
            return NULL;
    return name;
}

uint32_t pcow_name_hash(const char *name) {
    uint64_t hash = 0;
    while (*name) {
        const int32_t letter = (uint8_t)*name < 0x80 ? lower((uint8_t)*name++) : take_letter(&name);
        hash = XXH3_64bits_withSeed(&letter, sizeof letter, hash);
    }
    return (uint32_t)hash;
}

size_t pcow_name_find(const char *const *names, size_t count, const char *name) {
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0)
            return i;
        if (found == SIZE_MAX && pcow_same_name(names[i], name))
            found = i;
    }
    return found;
}

size_t pcow_name_distance(const char *a, const char *b) {
    int32_t letters[PCOW_LONGEST_COMPARED];
    size_t row[PCOW_LONGEST_COMPARED + 1] = {0}, count = 0;
    for (; *b && count < PCOW_LONGEST_COMPARED; count++) {
        letters[count] = take_letter(&b);
        row[count + 1] = count + 1;
    }
    while (*a && row[0] < PCOW_LONGEST_COMPARED) {
        const int32_t letter = take_letter(&a);
        for (size_t i = 1, diagonal = row[0]++; i <= count; i++) {
            const size_t replaced = diagonal + (letter != letters[i - 1]);
            diagonal = row[i];
            row[i] = PCOW_MIN(replaced, PCOW_MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[count];
}

/* Finds all the parts of one subject's key together in a text, however short they are. */
#include "base/sort.h"
#include "dataset/erase/mask.h"

/* Appends as subjects the ids of the values of one part of the key that stand in `text`. */
typedef void (*part_search_fn)(const pcow_sought *sought, pcow_bytes text, pcow_arena *arena,
                               pcow_buffer *ids);

static uint32_t first_key(const pcow_keys *keys, const pcow_buffer *ids, uint32_t *tuple,
                          size_t part) {
    if (part == keys->part_count)
        return pcow_keys_find(keys, tuple);
    uint32_t subject = PCOW_NONE;
    for (size_t i = 0; i < PCOW_ITEM_COUNT(int64_t, ids[part]) && subject == PCOW_NONE; i++) {
        tuple[part] = (uint32_t)PCOW_ITEMS(const int64_t, ids[part])[i];
        subject = first_key(keys, ids, tuple, part + 1);
    }
    return subject;
}

/* Each part of it may be other people's too, so it does not matter which values are spared. */
static void find_whole_key(const pcow_inquiry *inquiry, part_search_fn search, pcow_bytes text,
                           pcow_buffer *subjects) {
    const size_t parts = inquiry->keys->part_count;
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_buffer *ids = PCOW_NEW(&arena, pcow_buffer, parts);
    uint32_t *tuple = PCOW_NEW(&arena, uint32_t, parts);
    bool has_all = !arena.failed && !inquiry->keys_stay;
    for (size_t i = 0; has_all && i < parts; i++) {
        search(pcow_sought_at(inquiry, i), text, &arena, &ids[i]);
        ids[i].size = sizeof(int64_t) * pcow_sort_unique(PCOW_ITEMS(int64_t, ids[i]),
                                                         PCOW_ITEM_COUNT(int64_t, ids[i]));
        arena.failed |= ids[i].failed;
        has_all = ids[i].size > 0;
    }
    const uint32_t subject = has_all ? first_key(inquiry->keys, ids, tuple, 0) : PCOW_NONE;
    if (subject != PCOW_NONE)
        pcow_add_subject(subjects, subject);
    subjects->failed |= arena.failed;
    for (size_t i = 0; ids && i < parts; i++)
        pcow_buffer_free(&ids[i]);
}

static void note_id(void *ids, const pcow_spelling *spelling, size_t offset) {
    (void)offset;
    pcow_add_subject(ids, spelling->id);
}

/* SQL doubles the quotes inside a literal, or puts a backslash before them. */
static void search_statement(const pcow_sought *sought, pcow_bytes text, pcow_arena *arena,
                             pcow_buffer *ids) {
    pcow_spellings spellings = sought->spellings;
    spellings.counts_short = true;
    pcow_spellings_search(spellings, text, note_id, ids);
    char *plain = pcow_arena_text(arena, text);
    size_t size = 0;
    for (size_t at = 0; plain && at < text.size; plain[size++] = plain[at++])
        at += plain[at + 1] && ((plain[at] == '\\' && strchr("'\"/\\", plain[at + 1])) ||
                                (plain[at] == '\'' && plain[at + 1] == '\''));
    if (size < text.size)
        pcow_spellings_search(spellings, pcow_bytes_of(plain, size), note_id, ids);
}

void pcow_subject_in_statement(const pcow_inquiry *inquiry, pcow_bytes text,
                               pcow_buffer *subjects) {
    find_whole_key(inquiry, search_statement, text, subjects);
}

void pcow_subject_in_remark(const pcow_inquiry *inquiry, pcow_bytes text, pcow_buffer *subjects) {
    if (pcow_key_has_text(inquiry))
        find_whole_key(inquiry, search_statement, text, subjects);
}

/* Iceberg spells a space as a plus. */
static void search_partitions(const pcow_sought *sought, pcow_bytes path, pcow_arena *arena,
                              pcow_buffer *ids) {
    char *spaced = pcow_arena_printf(arena, "%.*s/", (int)path.size, (const char *)path.data);
    for (int pass = 0; spaced && pass < 2; pass++) {
        const char *value = pcow_value_in_path(spaced, sought->column, arena);
        const uint32_t id = value ? pcow_sought_spelt(sought, value) : PCOW_NONE;
        if (id != PCOW_NONE)
            pcow_add_subject(ids, id);
        for (char *plus = spaced; (plus = strchr(plus, '+'));)
            *plus = ' ';
    }
}

void pcow_subject_in_partitions(const pcow_inquiry *inquiry, const char *path,
                                pcow_buffer *subjects) {
    if (strchr(path, '='))
        find_whole_key(inquiry, search_partitions, pcow_bytes_of_text(path), subjects);
}

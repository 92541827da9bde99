#include "dataset/erase/mask.h"

#include "base/names.h"
#include "dataset/erase/loose.h"
#include "dataset/table/paths.h"

#define MASK "***"

typedef struct search {
    const pcow_sought *sought;
    bool telling_only; /* and only of the key */
    uint8_t *masked;   /* NULL, or a copy of the text */
    pcow_buffer *subjects;
} search;

static void on_found(void *context, const pcow_spelling *spelling, size_t offset) {
    const search *s = context;
    if (!pcow_is_wanted(s->sought, spelling->id) ||
        (s->telling_only && !pcow_spelling_is_telling(spelling)) ||
        (spelling->is_numeral && !s->sought->part))
        return;
    pcow_buffer_append_u32(s->subjects, pcow_subject_of(s->sought, spelling->id));
    if (!s->masked)
        return;
    memset(s->masked + offset, spelling->is_numeral ? ' ' : '*', spelling->text.size);
    if (spelling->is_numeral)
        s->masked[offset] = '0';
}

static void search_all(const pcow_inquiry *inquiry, pcow_bytes text, search s) {
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++) {
        s.sought = pcow_sought_at(inquiry, i);
        if (s.sought->left > 0 && (s.sought->part || !s.telling_only))
            pcow_spellings_search(s.sought->spellings, text, on_found, &s);
    }
}

void pcow_subjects_in_text(const pcow_inquiry *inquiry, pcow_bytes text, pcow_buffer *subjects) {
    search_all(inquiry, text, (search){.subjects = subjects});
}

void pcow_subjects_near_text(const pcow_inquiry *inquiry, pcow_bytes text, pcow_buffer *subjects) {
    pcow_buffer folded = {0};
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++) {
        search s = {.sought = pcow_sought_at(inquiry, i), .subjects = subjects};
        if (s.sought->left == 0 || s.sought->near.spellings.count == 0)
            continue;
        if (folded.size == 0)
            pcow_casefold(text, &folded);
        pcow_near_search(&s.sought->near, pcow_buffer_bytes(&folded), on_found, &s);
    }
    subjects->failed |= folded.failed;
    pcow_buffer_free(&folded);
}

void pcow_subjects_in_name(const pcow_inquiry *inquiry, pcow_bytes name, pcow_buffer *subjects) {
    search_all(inquiry, name, (search){.telling_only = true, .subjects = subjects});
    pcow_subjects_near_text(inquiry, name, subjects);
}

void pcow_mask_in_place(const pcow_inquiry *inquiry, uint8_t *text, size_t size,
                        pcow_buffer *subjects) {
    /* Values may overlap, so all are looked for in the text as it was. */
    pcow_buffer original = {0};
    pcow_buffer_append(&original, text, size);
    search_all(inquiry, pcow_buffer_bytes(&original),
               (search){.masked = text, .subjects = subjects});
    subjects->failed |= original.failed;
    pcow_buffer_free(&original);
}

const char *pcow_mask_text(const pcow_inquiry *inquiry, pcow_bytes text, pcow_arena *arena) {
    char *copy = pcow_arena_text(arena, text);
    pcow_buffer subjects = {0};
    if (!copy)
        return NULL;
    search_all(inquiry, text, (search){.masked = (uint8_t *)copy, .subjects = &subjects});
    pcow_buffer_clear(&subjects);
    pcow_subjects_near_text(inquiry, pcow_bytes_of(copy, text.size), &subjects);
    const bool is_clean = subjects.size == 0 && !subjects.failed;
    pcow_buffer_free(&subjects);
    return is_clean ? copy : MASK;
}

static void search_near_partition(const pcow_sought *sought, const char *value,
                                  pcow_buffer *subjects) {
    pcow_buffer scratch = {0};
    const uint32_t row = pcow_near_find(&sought->near, pcow_bytes_of_text(value), &scratch);
    if (pcow_is_wanted(sought, row))
        pcow_buffer_append_u32(subjects, row);
    subjects->failed |= scratch.failed;
    pcow_buffer_free(&scratch);
}

/* Before the keys are read, any value of a key's partition column may be a subject's. */
static void search_partition(const pcow_inquiry *inquiry, const char *column, const char *value,
                             pcow_buffer *subjects) {
    for (size_t i = 0; inquiry->key.columns && i < inquiry->key.count; i++) {
        if (!inquiry->key.columns[i] || !pcow_same_name(column, inquiry->key.columns[i]))
            continue;
        const pcow_sought *sought =
            i < pcow_sought_count(inquiry) ? pcow_sought_at(inquiry, i) : NULL;
        if (!sought || !sought->set) {
            pcow_buffer_append_u32(subjects, PCOW_NONE);
            continue;
        }
        const pcow_spellings found =
            pcow_spellings_starting(sought->spellings, pcow_bytes_of_text(value));
        if (found.count == 0 || found.items->text.size != strlen(value))
            search_near_partition(sought, value, subjects);
        else if (pcow_is_wanted(sought, found.items->id))
            pcow_buffer_append_u32(subjects, found.items->id);
    }
}

/* Looks at one name of a path, and gives how many of its first bytes, "column=", can stay. */
static size_t search_step(const pcow_inquiry *inquiry, pcow_bytes step, pcow_buffer *subjects) {
    pcow_arena arena = {0};
    const uint8_t *equals = memchr(step.data, '=', step.size);
    const size_t head = equals ? (size_t)(equals - step.data) + 1 : 0;
    const char *column = pcow_unescape(&arena, pcow_bytes_of(step.data, head ? head - 1 : 0));
    const char *value = pcow_unescape(&arena, pcow_bytes_of(step.data + head, step.size - head));
    const char *whole = pcow_unescape(&arena, step);
    const size_t before = subjects->size;
    if (!arena.failed && equals)
        search_partition(inquiry, column, value, subjects);
    const bool is_partition = subjects->size > before;
    if (!arena.failed)
        pcow_subjects_in_name(inquiry, pcow_bytes_of_text(whole), subjects);
    subjects->failed |= arena.failed;
    pcow_arena_free(&arena);
    return is_partition ? head : 0;
}

static void search_path(const pcow_inquiry *inquiry, const char *path, pcow_buffer *subjects,
                        pcow_buffer *masked) {
    while (*path) {
        const size_t size = strcspn(path, "/"), before = subjects->size;
        const size_t head = search_step(inquiry, pcow_bytes_of(path, size), subjects);
        const bool is_clean = subjects->size == before && !subjects->failed;
        pcow_buffer_printf(masked, "%.*s%s%s", (int)(is_clean ? size : head), path,
                           is_clean ? "" : MASK, path[size] ? "/" : "");
        path += size + (path[size] != '\0');
    }
}

void pcow_subjects_in_path(const pcow_inquiry *inquiry, const char *path, pcow_buffer *subjects) {
    pcow_buffer masked = {0};
    search_path(inquiry, path, subjects, &masked);
    pcow_buffer_free(&masked);
}

const char *pcow_mask_path(const pcow_inquiry *inquiry, const char *path, pcow_arena *arena) {
    pcow_buffer subjects = {0}, masked = {0};
    search_path(inquiry, path, &subjects, &masked);
    arena->failed |= masked.failed || subjects.failed;
    const char *copy = arena->failed ? NULL : pcow_arena_text(arena, pcow_buffer_bytes(&masked));
    pcow_buffer_free(&subjects);
    pcow_buffer_free(&masked);
    return copy;
}

/* A path in a sentence starts after a space, and its partitions' values may hold spaces. So the
 * text is taken as a path from each word on. */
static const char *mask_sentence(const pcow_inquiry *inquiry, const char *text, pcow_arena *arena) {
    for (size_t at = 0; text[at]; at += strspn(text + at, " ")) {
        const char *rest = pcow_mask_path(inquiry, text + at, arena);
        text = rest ? pcow_arena_printf(arena, "%.*s%s", (int)at, text, rest) : NULL;
        if (!text)
            return MASK;
        at += strcspn(text + at, " ");
    }
    return text;
}

static void pass_note(void *context, const char *note) {
    const pcow_masked *masked = context;
    pcow_arena arena = {0};
    pcow_note(masked->original, "%s", mask_sentence(masked->inquiry, note, &arena));
    pcow_arena_free(&arena);
}

const pcow_dataset *pcow_masked_dataset(pcow_masked *masked, const pcow_dataset *dataset,
                                        const pcow_inquiry *inquiry) {
    *masked = (pcow_masked){*dataset, dataset, inquiry};
    masked->copy.options.note = pass_note;
    masked->copy.options.note_context = masked;
    return &masked->copy;
}

/* Of an "out of memory", only the advice to recover has a path in the message. */
static void drop_names(pcow_error *error) {
    char *advice = strstr(error->message, ": recover ");
    if (advice)
        advice[strlen(": recover")] = '\0';
    error->file[0] = error->column[0] = '\0';
}

pcow_status pcow_mask_error(const pcow_inquiry *inquiry, pcow_status status, pcow_error *error) {
    if (status == PCOW_OK || !error)
        return status;
    /* Masking needs memory too, and would hide that the change stands. */
    if (status == PCOW_NO_MEMORY ||
        (status == PCOW_COMMIT_UNKNOWN && pcow_starts_with(error->message, "out of memory"))) {
        drop_names(error);
        return status;
    }
    pcow_arena arena = {0};
    const char *file = pcow_mask_path(inquiry, error->file, &arena);
    const char *column = pcow_mask_text(inquiry, pcow_bytes_of_text(error->column), &arena);
    /* A message may quote a path, or the value that could not be cast. */
    const char *message = mask_sentence(inquiry, error->message, &arena);
    if (status == PCOW_BAD_BATCH && error->batch_row >= 0)
        message = "the subject is null, or does not fit the column's type";
    pcow_error_copy_text(error->file, sizeof error->file, file);
    pcow_error_copy_text(error->column, sizeof error->column, column);
    pcow_error_copy_text(error->message, sizeof error->message, message);
    pcow_arena_free(&arena);
    return status;
}

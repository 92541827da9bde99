#include "dataset/erase/mask.h"

#include "base/arguments.h"
#include "base/names.h"
#include "base/options.h"
#include "dataset/erase/loose.h"
#include "dataset/table/paths.h"
#include "parquet_cow/forget.h"

#define MASK "***"

typedef struct search {
    const pcow_sought *sought;
    bool telling_only; /* and only of the key */
    bool is_message;   /* short words of the key count, and all that is found becomes zeros */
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
    const int filler = s->is_message ? 0 : spelling->is_numeral ? ' ' : '*';
    memset(s->masked + offset, filler, spelling->text.size);
    if (filler == ' ')
        s->masked[offset] = '0';
}

static void search_all(const pcow_inquiry *inquiry, pcow_bytes text, search s) {
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++) {
        s.sought = pcow_sought_at(inquiry, i);
        pcow_spellings spellings = s.sought->spellings;
        spellings.counts_short = s.is_message && s.sought->part && s.sought->near.is_text;
        if (s.sought->left > 0 && (s.sought->part || !s.telling_only))
            pcow_spellings_search(spellings, text, on_found, &s);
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

const char *pcow_value_in_path(const char *path, const char *column, pcow_arena *arena) {
    const char *value = NULL;
    for (const char *end; (end = strchr(path, '/')); path = end + 1) {
        const char *step = pcow_unescape(arena, pcow_bytes_of(path, (size_t)(end - path)));
        const char *rest = pcow_name_after(step, column);
        value = rest && *rest == '=' ? rest + 1 : value;
    }
    return value;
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
        const uint32_t id = pcow_sought_spelt(sought, value);
        if (id == PCOW_NONE)
            search_near_partition(sought, value, subjects);
        else if (pcow_is_wanted(sought, id))
            pcow_buffer_append_u32(subjects, id);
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

/* A format may name a partition by its column and a transform, as in "email_trunc_4=". */
static size_t partition_of_key(const pcow_inquiry *inquiry, pcow_bytes step) {
    const uint8_t *equals = memchr(step.data, '=', step.size);
    size_t head = 0;
    pcow_arena arena = {0};
    const char *name =
        equals ? pcow_unescape(&arena, pcow_bytes_of(step.data, (size_t)(equals - step.data)))
               : NULL;
    for (size_t i = 0; name && inquiry->key.columns && i < inquiry->key.count; i++) {
        const char *column = inquiry->key.columns[i];
        const char *rest = column ? pcow_name_after(name, column) : NULL;
        if (rest && (!*rest || *rest == '_'))
            head = (size_t)(equals - step.data) + 1;
    }
    head = arena.failed ? (size_t)(equals - step.data) + 1 : head;
    pcow_arena_free(&arena);
    return head;
}

static void search_path(const pcow_inquiry *inquiry, const char *path, pcow_buffer *subjects,
                        pcow_buffer *masked) {
    while (*path) {
        const size_t size = strcspn(path, "/"), before = subjects->size;
        const pcow_bytes step = pcow_bytes_of(path, size);
        const size_t hidden =
            inquiry->has_format && !inquiry->keys_stay ? partition_of_key(inquiry, step) : 0;
        const size_t found = search_step(inquiry, step, subjects), head = hidden ? hidden : found;
        const bool is_clean = !hidden && subjects->size == before && !subjects->failed;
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

/* What another library says may quote any value anywhere. */
static const char *mask_words(const pcow_inquiry *inquiry, const char *text, pcow_arena *arena) {
    const size_t size = strlen(text);
    char *copy = pcow_arena_string(arena, text);
    pcow_buffer subjects = {0}, masked = {0};
    if (copy)
        search_all(inquiry, pcow_bytes_of(text, size),
                   (search){.is_message = true, .masked = (uint8_t *)copy, .subjects = &subjects});
    for (size_t at = 0; copy && at < size; at++)
        if (copy[at] || at == 0 || copy[at - 1])
            pcow_buffer_append(&masked, copy[at] ? copy + at : MASK, copy[at] ? 1 : strlen(MASK));
    text = copy && !masked.failed ? pcow_arena_text(arena, pcow_buffer_bytes(&masked)) : NULL;
    pcow_buffer_free(&subjects);
    pcow_buffer_free(&masked);
    return text ? text : MASK;
}

/* A path in a sentence starts after a space, and its partitions' values may hold spaces. So the
 * text is taken as a path from each word on. */
static const char *mask_sentence(const pcow_inquiry *inquiry, const char *text, pcow_arena *arena) {
    text = inquiry->has_format ? mask_words(inquiry, text, arena) : text;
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

/* In the batch's own types, since the table may be what cannot be read. */
static pcow_status seek_as_given(pcow_inquiry *inquiry, const pcow_input *input,
                                 pcow_key_part *parts, pcow_error *error) {
    PCOW_TRY(pcow_check_subjects(inquiry, input, error));
    for (size_t i = 0; i < inquiry->key.count; i++) {
        pcow_key_part *part = &parts[i];
        *part = (pcow_key_part){.name = inquiry->key.columns[i], .partition_column = SIZE_MAX};
        size_t column;
        PCOW_REQUIRE(part->name, error);
        PCOW_TRY(pcow_input_find(input, part->name, "key", &column, error));
        PCOW_TRY(pcow_column_read_as(&part->column, input, column, NULL, NULL, error));
        PCOW_TRY(pcow_value_set_build(&part->set, part->column.values, error));
        PCOW_TRY(pcow_inquiry_seek_part(inquiry, part, error));
    }
    return PCOW_OK;
}

pcow_status pcow_mask_subjects(struct ArrowArrayStream *subjects, const pcow_key_options *options,
                               const char *text, pcow_path_fn on_masked, void *context,
                               pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(text, subjects, error);
    PCOW_REQUIRE_OR_RELEASE(on_masked, subjects, error);
    pcow_input input = {0};
    PCOW_TRY(subjects ? pcow_input_collect(subjects, &input, error) : PCOW_OK);
    pcow_key_options ours = {0};
    pcow_status status = PCOW_READ_OPTIONS(&ours, options, error);
    pcow_inquiry inquiry = {.key = {ours.key, NULL, ours.key ? ours.key_count : 0},
                            .has_format = true};
    pcow_key_part *parts = PCOW_NEW(&inquiry.arena, pcow_key_part, inquiry.key.count);
    if (status == PCOW_OK && subjects && parts)
        status = pcow_mask_error(&inquiry, seek_as_given(&inquiry, &input, parts, error), error);
    pcow_error heard;
    if (status == PCOW_OK)
        status = pcow_callback_status(
            on_masked(context, parts ? mask_sentence(&inquiry, text, &inquiry.arena) : MASK,
                      pcow_callback_prepare(&heard)),
            &heard, error);
    for (size_t i = 0; parts && i < inquiry.key.count; i++) {
        pcow_value_set_free(&parts[i].set);
        pcow_column_free(&parts[i].column);
    }
    pcow_inquiry_free(&inquiry);
    pcow_input_free(&input);
    return status;
}

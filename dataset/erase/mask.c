#include "dataset/erase/mask.h"

#include "base/arguments.h"
#include "base/names.h"
#include "base/options.h"
#include "dataset/table/paths.h"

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
    pcow_blame(s->sought, spelling->id, s->subjects);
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
    PCOW_AUTO(pcow_buffer) folded = {0};
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++) {
        search s = {.sought = pcow_sought_at(inquiry, i), .subjects = subjects};
        if (s.sought->left == 0 || s.sought->near.spellings.count == 0)
            continue;
        if (folded.size == 0)
            pcow_casefold(text, &folded);
        pcow_near_search(&s.sought->near, pcow_buffer_bytes(&folded), on_found, &s);
    }
    subjects->failed |= folded.failed;
}

void pcow_subjects_in_name(const pcow_inquiry *inquiry, pcow_bytes name, pcow_buffer *subjects) {
    search_all(inquiry, name, (search){.telling_only = true, .subjects = subjects});
    pcow_subjects_near_text(inquiry, name, subjects);
}

void pcow_mask_in_place(const pcow_inquiry *inquiry, uint8_t *text, size_t size,
                        pcow_buffer *subjects) {
    /* Values may overlap, so all are looked for in the text as it was. */
    PCOW_AUTO(pcow_buffer) original = {0};
    pcow_buffer_append(&original, text, size);
    search_all(inquiry, pcow_buffer_bytes(&original),
               (search){.masked = text, .subjects = subjects});
    subjects->failed |= original.failed;
}

const char *pcow_mask_text(const pcow_inquiry *inquiry, const char *text, pcow_arena *arena) {
    char *copy = text ? pcow_arena_string(arena, text) : NULL;
    if (!copy)
        return NULL;
    PCOW_AUTO(pcow_buffer) subjects = {0};
    search_all(inquiry, pcow_bytes_of_text(text),
               (search){.masked = (uint8_t *)copy, .subjects = &subjects});
    pcow_buffer_clear(&subjects);
    pcow_subjects_near_text(inquiry, pcow_bytes_of_text(copy), &subjects);
    return subjects.size == 0 && !subjects.failed ? copy : MASK;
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

/* Before the keys are read, any value of a key's partition column may be a subject's. */
static void search_partition(const pcow_inquiry *inquiry, size_t part, const char *value,
                             pcow_buffer *subjects) {
    const pcow_sought *sought =
        part < pcow_sought_count(inquiry) ? pcow_sought_at(inquiry, part) : NULL;
    if (!sought || !sought->set) {
        pcow_add_subject(subjects, PCOW_NONE);
        return;
    }
    const uint32_t id = pcow_sought_spelt(sought, value);
    pcow_blame(sought,
               id != PCOW_NONE ? id : pcow_near_find(&sought->near, value, &subjects->failed),
               subjects);
}

/* Looks at one name of a path. Gives SIZE_MAX if it is clean, or else how many of its first bytes,
 * "column=", can stay. */
static size_t search_step(const pcow_inquiry *inquiry, pcow_bytes step, pcow_buffer *subjects) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const uint8_t *equals = memchr(step.data, '=', step.size);
    const size_t head = equals ? (size_t)(equals - step.data) + 1 : 0, before = subjects->size;
    const char *column = pcow_unescape(&arena, pcow_bytes_of(step.data, head ? head - 1 : 0));
    const char *value = pcow_unescape(&arena, pcow_bytes_of(step.data + head, step.size - head));
    const char *const *key = inquiry->options->key;
    bool is_partition = false;
    for (size_t i = 0; equals && key && i < inquiry->options->key_count; i++) {
        const char *rest = key[i] ? pcow_name_after(column, key[i]) : NULL;
        if (rest && !*rest)
            search_partition(inquiry, i, value, subjects);
        /* A format may name a partition by its column and a transform, as in "email_trunc_4=". */
        is_partition |= subjects->size > before || (rest && (!*rest || *rest == '_') &&
                                                    inquiry->has_format && !inquiry->keys_stay);
    }
    pcow_subjects_in_name(inquiry, pcow_bytes_of_text(pcow_unescape(&arena, step)), subjects);
    subjects->failed |= arena.failed;
    return is_partition ? head : subjects->size > before || subjects->failed ? 0 : SIZE_MAX;
}

static void search_path(const pcow_inquiry *inquiry, const char *path, pcow_buffer *subjects,
                        pcow_buffer *masked) {
    while (*path) {
        const size_t size = strcspn(path, "/");
        const size_t kept = search_step(inquiry, pcow_bytes_of(path, size), subjects);
        if (masked)
            pcow_buffer_printf(masked, "%.*s%s%s", (int)PCOW_MIN(kept, size), path,
                               kept == SIZE_MAX ? "" : MASK, path[size] ? "/" : "");
        path += size + (path[size] != '\0');
    }
}

void pcow_subjects_in_path(const pcow_inquiry *inquiry, const char *path, pcow_buffer *subjects) {
    search_path(inquiry, path, subjects, NULL);
}

const char *pcow_mask_path(const pcow_inquiry *inquiry, const char *path, pcow_arena *arena) {
    PCOW_AUTO(pcow_buffer) subjects = {0}, masked = {0};
    search_path(inquiry, path ? path : "", &subjects, &masked);
    arena->failed |= masked.failed || subjects.failed;
    return arena->failed || !path ? NULL : pcow_arena_text(arena, pcow_buffer_bytes(&masked));
}

/* What another library says may quote any value anywhere. */
static const char *mask_words(const pcow_inquiry *inquiry, const char *text, pcow_arena *arena) {
    const size_t size = strlen(text);
    char *copy = pcow_arena_string(arena, text);
    if (!copy)
        return MASK;
    PCOW_AUTO(pcow_buffer) subjects = {0}, masked = {0};
    search_all(inquiry, pcow_bytes_of(text, size),
               (search){.is_message = true, .masked = (uint8_t *)copy, .subjects = &subjects});
    for (size_t at = 0; at < size; at++)
        if (copy[at] || at == 0 || copy[at - 1])
            pcow_buffer_append(&masked, copy[at] ? copy + at : MASK, copy[at] ? 1 : strlen(MASK));
    text = masked.failed ? NULL : pcow_arena_text(arena, pcow_buffer_bytes(&masked));
    return text ? text : MASK;
}

/* A path in a sentence starts after a space, and its partitions' values may hold spaces. So the
 * text is taken as a path from each word on. */
const char *pcow_mask_sentence(const pcow_inquiry *inquiry, const char *text, pcow_arena *arena) {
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
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *file = pcow_mask_path(inquiry, error->file, &arena);
    const char *column = pcow_mask_text(inquiry, error->column, &arena);
    /* A message may quote a path, or the value that could not be cast. */
    const char *message = pcow_mask_sentence(inquiry, error->message, &arena);
    if (status == PCOW_BAD_BATCH && error->batch_row >= 0)
        message = "the subject is null, or does not fit the column's type";
    pcow_error_copy_text(error->file, sizeof error->file, file);
    pcow_error_copy_text(error->column, sizeof error->column, column);
    pcow_error_copy_text(error->message, sizeof error->message, message);
    return status;
}

/* In the batch's own types, since the table may be what cannot be read. */
static pcow_status seek_as_given(pcow_inquiry *inquiry, const pcow_input *input, pcow_keys *keys,
                                 pcow_error *error) {
    PCOW_TRY(pcow_check_subjects(inquiry, input, error));
    const pcow_forget_options *options = inquiry->options;
    keys->parts = PCOW_NEW(&keys->arena, pcow_key_part, options->key_count);
    keys->pairs = PCOW_NEW(&keys->arena, pcow_pair_set, options->key_count);
    PCOW_TRY(pcow_arena_status(&keys->arena, error));
    while (options->key && keys->part_count < options->key_count) {
        pcow_key_part *part = &keys->parts[keys->part_count];
        *part = (pcow_key_part){options->key[keys->part_count++], .partition_column = SIZE_MAX};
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
    PCOW_AUTO(pcow_input) input = {0};
    PCOW_TRY(subjects ? pcow_input_collect(subjects, &input, error) : PCOW_OK);
    pcow_key_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    const pcow_forget_options key = {.key = ours.key, .key_count = ours.key_count};
    PCOW_AUTO(pcow_keys) keys = {0};
    PCOW_AUTO(pcow_inquiry) inquiry = {&key, .has_format = true};
    if (subjects)
        PCOW_TRY(pcow_mask_error(&inquiry, seek_as_given(&inquiry, &input, &keys, error), error));
    const char *masked = pcow_mask_sentence(&inquiry, text, &inquiry.arena);
    pcow_error heard;
    return pcow_callback_status(on_masked(context, masked, pcow_callback_prepare(&heard)), &heard,
                                error);
}

#include "dataset/directory/journal.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "dataset/table/paths.h"

#define SIGNATURE "parquet_cow journal "
#define ENDING "end %016" PRIx64 "\n"

enum { VERSION = 1, ENDING_SIZE = 21 };

/* A line is the word, then `from` and the identity if the step has them, then the name. */
static const struct {
    const char *word;
    bool has_from;
    bool has_original;
} FORMS[] = {
    [PCOW_STEP_ADD] = {"add", true, false},       [PCOW_STEP_REPLACE] = {"replace", true, true},
    [PCOW_STEP_REMOVE] = {"remove", false, true}, [PCOW_STEP_DISCARD] = {"discard", false, false},
    [PCOW_STEP_STATE] = {"state", true, false},
};

static void write_name(pcow_buffer *text, const char *name) {
    pcow_buffer_append_u8(text, ' ');
    pcow_escape(text, pcow_bytes_of_text(name), " ");
}

void pcow_journal_write(const pcow_journal *journal, pcow_buffer *text) {
    pcow_buffer_printf(text, SIGNATURE "%d\nstaging %" PRIu64 "\n", VERSION, journal->staging_id);
    PCOW_EACH (const pcow_step, step, journal->steps) {
        pcow_buffer_printf(text, "%s", FORMS[step->kind].word);
        if (FORMS[step->kind].has_from)
            write_name(text, step->from);
        if (FORMS[step->kind].has_original)
            pcow_buffer_printf(text, " %" PRIu64 " %" PRIu64 " %" PRIu64, step->original.size,
                               step->original.version[0], step->original.version[1]);
        write_name(text, step->name);
        pcow_buffer_append_u8(text, '\n');
    }
    pcow_buffer_printf(text, ENDING, (uint64_t)XXH64(text->data, text->size, 0));
}

typedef struct reader {
    pcow_bytes left;
    pcow_arena *arena;
    bool is_damaged;
} reader;

static pcow_bytes take_word(reader *r, uint8_t separator) {
    size_t size = 0;
    while (size < r->left.size && r->left.data[size] > ' ')
        size++;
    const pcow_bytes word = pcow_bytes_of(r->left.data, size);
    if (size > 0 && size < r->left.size && r->left.data[size] == separator)
        r->left = pcow_bytes_of(r->left.data + size + 1, r->left.size - size - 1);
    else
        r->is_damaged = true;
    return word;
}

static uint64_t take_number(reader *r, uint8_t separator) {
    const pcow_bytes word = take_word(r, separator);
    uint64_t number = 0;
    for (size_t i = 0; i < word.size; i++) {
        const unsigned digit = word.data[i] - (unsigned)'0';
        r->is_damaged |= digit > 9 || __builtin_mul_overflow(number, 10, &number) ||
                         __builtin_add_overflow(number, digit, &number);
    }
    return number;
}

static const char *take_name(reader *r, uint8_t separator) {
    const char *name = pcow_unescape(r->arena, take_word(r, separator));
    r->is_damaged |= !pcow_stays_inside(name);
    return name;
}

static pcow_step take_step(reader *r) {
    const pcow_bytes word = take_word(r, ' ');
    size_t kind = 0;
    while (kind < PCOW_COUNT_OF(FORMS) &&
           !pcow_bytes_equal(word, pcow_bytes_of_text(FORMS[kind].word)))
        kind++;
    pcow_step step = {0};
    r->is_damaged |= kind == PCOW_COUNT_OF(FORMS);
    if (kind == PCOW_COUNT_OF(FORMS))
        return step;
    step.kind = (pcow_step_kind)kind;
    if (FORMS[kind].has_from)
        step.from = take_name(r, ' ');
    if (FORMS[kind].has_original) {
        step.original.size = take_number(r, ' ');
        step.original.version[0] = take_number(r, ' ');
        step.original.version[1] = take_number(r, ' ');
    }
    step.name = take_name(r, '\n');
    return step;
}

static bool has_right_ending(pcow_bytes text) {
    if (text.size < ENDING_SIZE)
        return false;
    const size_t size = text.size - ENDING_SIZE;
    char ending[ENDING_SIZE + 1];
    (void)snprintf(ending, sizeof ending, ENDING, (uint64_t)XXH64(text.data, size, 0));
    return memcmp(text.data + size, ending, ENDING_SIZE) == 0;
}

pcow_status pcow_journal_parse(pcow_bytes text, pcow_arena *arena, pcow_journal *journal,
                               pcow_error *error) {
    const size_t start = strlen(SIGNATURE);
    if (text.size < start || memcmp(text.data, SIGNATURE, start) != 0)
        return PCOW_FAIL(error, PCOW_CORRUPT, "this is no journal of parquet_cow");
    reader r = {pcow_bytes_of(text.data + start, text.size - start), arena, false};
    const uint64_t version = take_number(&r, '\n');
    if (!r.is_damaged && version != VERSION)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "the journal has version %" PRIu64 ": recover with a newer parquet_cow",
                         version);
    if (r.left.size < ENDING_SIZE || !has_right_ending(text))
        return PCOW_FAIL(error, PCOW_CORRUPT, "the journal is damaged: its checksum is wrong");
    r.left.size -= ENDING_SIZE;

    r.is_damaged |= !pcow_bytes_equal(take_word(&r, ' '), pcow_bytes_of_text("staging"));
    journal->staging_id = take_number(&r, '\n');
    while (r.left.size > 0 && !r.is_damaged) {
        const pcow_step step = take_step(&r);
        pcow_buffer_append(&journal->steps, &step, sizeof step);
    }
    PCOW_TRY(pcow_arena_status(arena, error));
    if (r.is_damaged)
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "the journal is damaged: a step is malformed, or leaves the dataset");
    return pcow_buffer_status(&journal->steps, error);
}

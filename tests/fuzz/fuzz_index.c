/* Any bytes as the files of an index, which is then asked, checked, changed and committed. One that
 * passed verification must pass it again after a commit.
 *
 *     input:  8 steps | any number of  "PART" | which | the bytes of a file
 *
 * A step is a data file * 8 + an action. `which` is 0 for the manifest, 2 * id for a run, and one
 * more for a row map. With FUZZ_SEEDS set, indexes that the steps make are written there. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dataset/table/paths.h"
#include "fuzz.h"
#include "index/catalog.h"
#include "io/listing.h"
#include "io/local.h"
#include "support/people.h"

#define SEPARATOR "PART"

enum { STEPS = 8, SEEDS = 200 };
enum { LOOK_UP, VERIFY, ADD, REPLACE, REMOVE, COMMIT, ERASE, SHRINK_RUNS, ACTIONS };

/* Every checksum is 0, so that damage reaches the parsers. That of a block is the low half of a
 * seeded hash, and a fingerprint is mostly the high half. */
WRAPPER(uint64_t, XXH3_64bits, (void)) {
    return 0;
}

WRAPPER(uint64_t, XXH3_64bits_withSeed, (const void *data, size_t size, uint64_t seed)) {
    return real_XXH3_64bits_withSeed(data, size, seed) >> 32 << 32;
}

/* A data file, an edit of it, and what that wrote. The first three are sorted. */
static struct sample {
    const char *name;
    int64_t first, step, count;
    pcow_file *file;
    pcow_edit *edit;
    pcow_file *edited;
} samples[] = {{"a", 1000, 1, .count = 256}, {"b", 2000, 1, .count = 256},
               {"c", 1100, 4, .count = 256}, {"d", 1500, -1, .count = 520},
               {"e", 1300, -7, .count = 30}, {"f", 2100, -3, .count = 30},
               {"g", 1040, 0, .count = 12},  {"h", 1090, -1, .count = 12}};

static char *folder;
static const char *index_folder;
static pcow_arena paths;
static pcow_error error;
static people rows;

static void remove_folder(void) {
    REQUIRE_OK(pcow_remove_directory(NULL, index_folder, &error));
    REQUIRE_OK(pcow_remove_directory(NULL, folder, &error));
}

/* By turns, an edit also changes a key and appends rows, which ends a file's order. */
static void make_sample(struct sample *s, size_t number) {
    const char *path = pcow_join(&paths, folder, s->name);
    const char *edited = pcow_arena_printf(&paths, "%s.edited", path);
    REQUIRE_OK(
        people_save(people_stream(&rows, s->first, s->step, s->count, 0), NULL, path, &error));
    REQUIRE_OK(pcow_file_open(path, NULL, &s->file, &error));
    REQUIRE_OK(pcow_edit_new(s->file, &s->edit, &error));
    REQUIRE_OK(pcow_edit_delete(s->edit, (const int64_t[]){2, 5, 6}, 3, &error));
    if (number & 1)
        REQUIRE_OK(pcow_edit_update(s->edit, (const int64_t[]){8}, 1,
                                    people_stream(&rows, 1014, 0, 1, 1), &error));
    if (number & 2)
        REQUIRE_OK(pcow_edit_append(s->edit, people_stream(&rows, 2500, 50, 3, 1), &error));
    REQUIRE_OK(pcow_edit_save(s->edit, edited, &fuzz_one_thread, NULL, &error));
    REQUIRE_OK(pcow_file_open(edited, NULL, &s->edited, &error));
}

static pcow_status open_member(void *context, const char *name, pcow_file **file,
                               pcow_error *failure) {
    (void)context;
    pcow_arena arena = {0};
    const pcow_status status =
        strchr(name, '/') ? PCOW_FAIL(failure, PCOW_IO_ERROR, "no such sample")
                          : pcow_file_open(pcow_join(&arena, folder, name), NULL, file, failure);
    pcow_arena_free(&arena);
    return status;
}

static pcow_status open_index(pcow_index **index) {
    const pcow_index_options options = {.struct_size = sizeof options,
                                        .key = (const char *const[]){"id"},
                                        .key_count = 1,
                                        .run = &fuzz_one_thread,
                                        .open_file = open_member};
    return pcow_index_open(index_folder, &options, index, &error);
}

static pcow_status hear(void *context, const pcow_candidate *candidate, pcow_error *failure) {
    (void)failure;
    const pcow_member *member = pcow_member_find(context, candidate->name);
    REQUIRE(candidate->batch_row >= 0 && candidate->batch_row < rows.count);
    REQUIRE(member && candidate->row >= PCOW_ROW_BY_BOUNDS && candidate->row < member->rows);
    return PCOW_OK;
}

static void commit(pcow_index *index, bool erase) {
    const pcow_index_commit_options options = {.struct_size = sizeof options, .erase = erase};
    const bool was_sound = pcow_index_verify(index, &error) == PCOW_OK;
    if (pcow_index_commit(index, &options, &error) != PCOW_OK || !was_sound)
        return;
    pcow_index *again = NULL;
    REQUIRE_OK(open_index(&again));
    REQUIRE_OK(pcow_index_verify(again, &error));
    pcow_index_close(again);
}

static void take_step(pcow_index *index, unsigned step) {
    const struct sample *s = &samples[step / ACTIONS % PCOW_COUNT_OF(samples)];
    const pcow_index_file entry = {.struct_size = sizeof entry, .name = s->name};
    pcow_index_info *info = NULL;
    switch (step % ACTIONS) {
    case LOOK_UP:
        (void)pcow_index_lookup(index, people_stream(&rows, s->first, s->step, 20, 0), NULL, hear,
                                index, &error);
        break;
    case VERIFY:
        (void)pcow_index_describe(index, &info, &error);
        pcow_index_info_free(info);
        (void)pcow_index_verify(index, &error);
        break;
    case ADD:
        (void)pcow_index_add(index, &entry, s->file, &error);
        break;
    case REPLACE:
        (void)pcow_index_replace(index, s->name, s->edit, &entry, s->edited, &error);
        break;
    case REMOVE:
        (void)pcow_index_remove(index, s->name, &error);
        break;
    case SHRINK_RUNS:
        index->pending_limit = 64;
        index->run_limit = 256;
        break;
    default:
        commit(index, step % ACTIONS == ERASE);
    }
}

static void take_steps(pcow_bytes steps) {
    pcow_index *index = NULL;
    if (open_index(&index) != PCOW_OK)
        return;
    for (size_t i = 0; steps.data && i < steps.size; i++)
        take_step(index, steps.data[i]);
    pcow_index_close(index);
}

static const char *path_of_part(uint8_t which, pcow_arena *arena) {
    const pcow_part_name name = (which & 1 ? pcow_rows_name : pcow_run_name)(which / 2U);
    return pcow_join(arena, index_folder, which ? name.text : PCOW_MANIFEST);
}

static void lay_out_parts(pcow_cursor in) {
    pcow_arena arena = {0};
    REQUIRE_OK(pcow_remove_directory(NULL, index_folder, &error));
    REQUIRE(mkdir(index_folder, 0777) == 0);
    while (in.left > strlen(SEPARATOR)) {
        pcow_cursor_take(&in, strlen(SEPARATOR));
        const char *path = path_of_part(pcow_cursor_u8(&in), &arena);
        const uint8_t *next = memmem(in.at, in.left, SEPARATOR, strlen(SEPARATOR));
        (void)pcow_write_file(path, pcow_cursor_take(&in, next ? (size_t)(next - in.at) : in.left),
                              NULL);
    }
    pcow_arena_free(&arena);
}

static void append_parts(pcow_buffer *seed) {
    for (unsigned which = 0; which <= UINT8_MAX; which++) {
        pcow_buffer part = {0};
        if (pcow_read_file(NULL, path_of_part((uint8_t)which, &paths), &part, NULL) == PCOW_OK) {
            pcow_buffer_printf(seed, SEPARATOR "%c", which);
            pcow_buffer_append(seed, part.data, part.size);
        }
        pcow_buffer_free(&part);
    }
}

/* Random changes make the index, and random steps of every kind are to follow. */
static void write_seed(const char *directory, unsigned number) {
    static const uint8_t CHANGES[] = {ADD, ADD, ADD, REPLACE, REPLACE, COMMIT};
    unsigned state = number;
    pcow_buffer seed = {0};
    for (unsigned i = 0; i < 2 + number % 24; i++)
        pcow_buffer_append_u8(&seed, (uint8_t)(rand_r(&state) % 32 * ACTIONS +
                                               CHANGES[rand_r(&state) % (int)sizeof CHANGES]));
    pcow_buffer_append_u8(&seed, COMMIT);
    lay_out_parts((pcow_cursor){0});
    take_steps(pcow_buffer_bytes(&seed));
    pcow_buffer_clear(&seed);
    while (seed.size < STEPS)
        pcow_buffer_append_u8(&seed, (uint8_t)rand_r(&state));
    append_parts(&seed);
    (void)pcow_write_file(pcow_arena_printf(&paths, "%s/seed-%u", directory, number),
                          pcow_buffer_bytes(&seed), NULL);
    pcow_buffer_free(&seed);
}

static void set_up(void) {
    const char *parent = getenv("TMPDIR"), *seeds = getenv("FUZZ_SEEDS");
    folder = pcow_arena_printf(&paths, "%s/pcow-XXXXXX", parent ? parent : "/tmp");
    REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
    index_folder = pcow_join(&paths, folder, "index");
    for (size_t i = 0; i < PCOW_COUNT_OF(samples); i++)
        make_sample(&samples[i], i);
    for (unsigned number = 0; seeds && number < SEEDS; number++)
        write_seed(seeds, number);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!folder)
        set_up();
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(data, size));
    const pcow_bytes steps = pcow_cursor_take(&in, STEPS);
    lay_out_parts(in);
    take_steps(steps);
    return 0;
}

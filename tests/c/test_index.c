/* The index, held against plain arrays of the keys that each file has. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "index/catalog.h"
#include "support/keys.h"

enum { FILES = 6, MOST_ROWS = 4000, MOST_ASKED = 300 };

static const char *const key[] = {"id"};
static const char *const names[FILES] = {"a", "b", "c", "d", "e", "f"};

/* What the files hold; `rows` is 0 for one that the index should not know. */
static struct {
    int64_t ids[MOST_ROWS];
    size_t rows;
} model[FILES];

static pcow_error error;

static int start(void **state) {
    memset(model, 0, sizeof model);
    return enter_scratch(state);
}

static pcow_index *open_index(size_t hash_bits) {
    const pcow_index_options options = {
        .struct_size = sizeof options, .key = key, .key_count = 1, .hash_bits = hash_bits};
    pcow_index *index;
    assert_ok(pcow_index_open("index", &options, &index, &error));
    return index;
}

static pcow_index_file entry_of(size_t file) {
    return (pcow_index_file){
        .struct_size = sizeof(pcow_index_file), .name = names[file], .version = "v"};
}

static void add(pcow_index *index, size_t file) {
    pcow_file *opened = keys_file(names[file], model[file].ids, model[file].rows);
    const pcow_index_file entry = entry_of(file);
    assert_ok(pcow_index_add(index, &entry, opened, &error));
    pcow_file_close(opened);
}

static void add_random(pcow_index *index, size_t file, size_t rows, uint64_t *seed) {
    model[file].rows = rows;
    for (size_t row = 0; row < rows; row++)
        model[file].ids[row] = (int64_t)(next_random(seed) % 5000);
    add(index, file);
}

static void add_sorted(pcow_index *index, size_t file, size_t rows, int64_t first) {
    model[file].rows = rows;
    for (size_t row = 0; row < rows; row++)
        model[file].ids[row] = first + (int64_t)row;
    add(index, file);
}

/* Gives a row of the file a key, or appends one where `row` is its number of rows. */
static void set_key(pcow_edit *edit, size_t file, int64_t row, int64_t id) {
    if ((size_t)row == model[file].rows) {
        assert_ok(pcow_edit_append(edit, keys_stream(&id, 1), &error));
        model[file].rows++;
    } else {
        assert_ok(pcow_edit_update(edit, &row, 1, keys_stream(&id, 1), &error));
    }
    model[file].ids[row] = id;
}

/* Updates, appends and deletes so many random rows, in one edit that the index follows. */
static void edit_file(pcow_index *index, size_t file, size_t updates, size_t appends,
                      size_t deletes, uint64_t *seed) {
    pcow_file *old, *new;
    pcow_edit *edit;
    assert_ok(pcow_file_open(names[file], NULL, &old, &error));
    assert_ok(pcow_edit_new(old, &edit, &error));
    const size_t rows = model[file].rows;
    for (size_t i = 0; i < updates + appends; i++) {
        const size_t row = i < updates ? next_random(seed) % rows : model[file].rows;
        const int64_t id = (int64_t)(next_random(seed) % 5000);
        set_key(edit, file, (int64_t)row, i < updates && i % 3 == 2 ? model[file].ids[row] : id);
    }
    bool is_gone[MOST_ROWS] = {0};
    for (size_t i = 0; i < PCOW_MIN(deletes, rows - 1); i++) {
        const int64_t row = (int64_t)(next_random(seed) % rows);
        is_gone[row] = true;
        assert_ok(pcow_edit_delete(edit, &row, 1, &error));
    }
    size_t kept = 0;
    for (size_t row = 0; row < model[file].rows; row++)
        if (!is_gone[row])
            model[file].ids[kept++] = model[file].ids[row];
    model[file].rows = kept;

    assert_ok(pcow_edit_save(edit, names[file], NULL, NULL, &error));
    assert_ok(pcow_file_open(names[file], NULL, &new, &error));
    const pcow_index_file entry = entry_of(file);
    assert_ok(pcow_index_replace(index, names[file], edit, &entry, new, &error));
    pcow_edit_free(edit);
    pcow_file_close(old);
    pcow_file_close(new);
}

typedef struct answer {
    int64_t asked[MOST_ASKED];
    size_t count;
    size_t found[MOST_ASKED][FILES]; /* the candidates that do hold the key */
    bool by_bounds[MOST_ASKED][FILES];
    size_t false_candidates;
} answer;

static pcow_status hear(void *context, const pcow_candidate *found, pcow_error *failure) {
    (void)failure;
    const int64_t batch_row = found->batch_row, row = found->row;
    answer *heard = context;
    const size_t file = (size_t)(found->name[0] - 'a');
    assert_in_range(file, 0, FILES - 1);
    assert_true(row < (int64_t)model[file].rows);
    if (row == PCOW_ROW_BY_BOUNDS)
        heard->by_bounds[batch_row][file] = true;
    else if (model[file].ids[row] == heard->asked[batch_row])
        heard->found[batch_row][file]++;
    else
        heard->false_candidates++;
    return PCOW_OK;
}

static pcow_status ask(pcow_index *index, answer *heard, uint64_t seed) {
    *heard = (answer){.count = MOST_ASKED};
    for (size_t i = 0; i < heard->count; i++)
        heard->asked[i] = (int64_t)(next_random(&seed) % 5200);
    return pcow_index_lookup(index, keys_stream(heard->asked, heard->count), NULL, hear, heard,
                             &error);
}

static void check_answer(const answer *heard) {
    for (size_t i = 0; i < heard->count; i++) {
        for (size_t file = 0; file < FILES; file++) {
            size_t holding = 0;
            for (size_t row = 0; row < model[file].rows; row++)
                holding += model[file].ids[row] == heard->asked[i];
            assert_int_equal(heard->found[i][file], heard->by_bounds[i][file] ? 0 : holding);
        }
    }
}

/* Returns how many candidates were false. */
static size_t check_lookups(pcow_index *index, uint64_t seed) {
    answer heard;
    assert_ok(ask(index, &heard, seed));
    check_answer(&heard);
    return heard.false_candidates;
}

static void commit(pcow_index *index, bool erase) {
    const pcow_index_commit_options options = {sizeof options, erase};
    assert_ok(pcow_index_commit(index, &options, &error));
}

/* Without its pointers. */
static pcow_index_info info_of(const pcow_index *index, size_t *by_bounds) {
    pcow_index_info *info;
    assert_ok(pcow_index_describe(index, &info, &error));
    const pcow_index_info copy = *info;
    for (size_t i = 0; by_bounds && i < info->file_count; i++)
        *by_bounds += info->files[i]->by_bounds;
    pcow_index_info_free(info);
    return copy;
}

static void take_random_step(pcow_index *index, uint64_t *seed) {
    const size_t file = next_random(seed) % FILES;
    const uint64_t choice = next_random(seed);
    if (model[file].rows == 0 && choice % 2) {
        add_sorted(index, file, 300 + choice % 900, (int64_t)(choice / 1000 % 4000));
    } else if (model[file].rows == 0 || choice % 16 == 0) {
        add_random(index, file, 1 + choice % 1500, seed);
    } else if (choice % 16 == 1) {
        assert_ok(pcow_index_remove(index, names[file], &error));
        model[file].rows = 0;
    } else {
        edit_file(index, file, choice & 16 ? 9 : 0, choice & 32 ? 20 : 0, choice & 64 ? 60 : 0,
                  seed);
    }
}

/* Returns how many candidates were false. The limits make runs spill, and stay apart. */
static size_t walk_randomly(size_t hash_bits, uint32_t pending_limit, uint32_t run_limit) {
    uint64_t seed = hash_bits;
    size_t false_candidates = 0;
    for (int round = 0; round < 40; round++) {
        pcow_index *index = open_index(hash_bits);
        index->pending_limit = pending_limit;
        index->run_limit = run_limit;
        for (uint64_t steps = 1 + next_random(&seed) % 4; steps > 0; steps--) {
            take_random_step(index, &seed);
            if (next_random(&seed) % 4 == 0)
                false_candidates += check_lookups(index, seed);
        }
        commit(index, round % 9 == 8);
        if (round % 2) {
            pcow_index_close(index);
            index = open_index(0);
        }
        assert_ok(pcow_index_verify(index, &error));
        false_candidates += check_lookups(index, seed);
        pcow_index_close(index);
    }
    return false_candidates;
}

static void finds_exactly_the_rows_through_random_changes(void **state) {
    (void)state;
    assert_int_equal(walk_randomly(36, 1 << 20, 1 << 28), 0);
}

static void finds_them_when_runs_spill_and_cannot_all_merge(void **state) {
    (void)state;
    assert_int_equal(walk_randomly(35, 200, 1000), 0);
}

static void misses_no_row_with_a_hash_of_three_bits(void **state) {
    (void)state;
    assert_true(walk_randomly(3, 500, 1 << 28) > 100000);
}

static void sorted_files_need_no_fingerprints_until_they_lose_their_order(void **state) {
    (void)state;
    uint64_t seed = 1;
    pcow_index *index = open_index(0);
    for (size_t file = 0; file < 4; file++)
        add_sorted(index, file, 1000, 3000 - 1000 * (int64_t)file);
    edit_file(index, 1, 0, 0, 50, &seed);
    commit(index, false);
    assert_int_equal(info_of(index, NULL).runs, 0);
    answer heard;
    assert_ok(ask(index, &heard, seed));
    for (size_t i = 0; i < heard.count; i++)
        assert_int_equal(heard.by_bounds[i][3], heard.asked[i] < 1000);

    edit_file(index, 2, 20, 0, 0, &seed);
    size_t by_bounds = 0;
    info_of(index, &by_bounds);
    assert_int_equal(by_bounds, 3);
    check_lookups(index, seed);
    pcow_index_close(index);
}

static void a_small_edit_keeps_the_large_run_and_runs_stay_few(void **state) {
    (void)state;
    uint64_t seed = 2;
    pcow_index *index = open_index(0);
    add_random(index, 0, 3000, &seed);
    commit(index, false);
    const uint64_t large = pcow_run_at(index, 0)->id;
    for (int i = 0; i < 60; i++) {
        edit_file(index, 0, 1, 2, 1, &seed);
        commit(index, false);
        assert_in_range(info_of(index, NULL).runs, 2, 8);
    }
    FILE *run = fopen(pcow_arena_printf(&index->arena, "index/%s", pcow_run_name(large).text), "r");
    assert_non_null(run);
    (void)fclose(run);
    pcow_index_close(index);
}

static void changes_show_to_others_only_once_committed(void **state) {
    (void)state;
    uint64_t seed = 3;
    pcow_index *writer = open_index(0);
    add_random(writer, 0, 500, &seed);
    commit(writer, false);
    add_random(writer, 1, 500, &seed);
    check_lookups(writer, seed);

    pcow_index *reader = open_index(0);
    assert_int_equal(info_of(reader, NULL).rows, 500);
    assert_fails(pcow_index_remove(reader, "a", &error), PCOW_CONFLICT, "another writer is");
    pcow_index_close(writer);
    model[1].rows = 0;

    writer = open_index(0);
    assert_int_equal(info_of(writer, NULL).rows, 500);
    assert_ok(pcow_index_remove(writer, "a", &error));
    commit(writer, false);
    check_lookups(reader, seed);
    assert_fails(pcow_index_remove(reader, "a", &error), PCOW_CONFLICT, "open it again");
    pcow_index_close(reader);
    pcow_index_close(writer);
}

enum { MANY = 70000, CROWD = 3000, CROWDED_KEY = -1 };

typedef struct tally {
    int64_t stored[MANY];
    int64_t asked[MANY];
    int64_t rows[MANY];   /* for each key asked: its true candidates, */
    bool by_bounds[MANY]; /* and whether the sorted file was named */
    uint64_t order;       /* a digest of the candidates, in turn */
} tally;

static pcow_status count_candidate(void *context, const pcow_candidate *found,
                                   pcow_error *failure) {
    (void)failure;
    tally *t = context;
    t->order = t->order * 31 + (uint64_t)(found->batch_row * MANY + found->row);
    if (found->row == PCOW_ROW_BY_BOUNDS)
        t->by_bounds[found->batch_row] = true;
    else
        t->rows[found->batch_row] += t->stored[found->row] == t->asked[found->batch_row];
    return PCOW_OK;
}

/* From a file, whose row groups make many arrays; or else as one array. */
static uint64_t ask_many(tally *t, size_t threads, const pcow_file *batch) {
    const pcow_run_options run = {.struct_size = sizeof run, .threads = threads};
    const pcow_index_options options = {.struct_size = sizeof options, .run = &run};
    pcow_index *index;
    struct ArrowArrayStream read;
    assert_ok(pcow_index_open("index", &options, &index, &error));
    if (batch)
        assert_ok(pcow_file_read(batch, NULL, &read, &error));
    memset(t->rows, 0, sizeof t->rows);
    memset(t->by_bounds, 0, sizeof t->by_bounds);
    t->order = 0;
    assert_ok(pcow_index_lookup(index, batch ? &read : keys_stream(t->asked, MANY), NULL,
                                count_candidate, t, &error));
    pcow_index_close(index);
    for (size_t i = 0; i < MANY; i++) {
        const int64_t id = t->asked[i];
        assert_int_equal(t->rows[i], id == CROWDED_KEY ? CROWD : id >= CROWD && id < MANY);
        assert_int_equal(t->by_bounds[i], id >= 60000 && id < 61000);
    }
    return t->order;
}

static void a_large_batch_finds_the_same_on_any_threads_also_for_a_key_of_many_rows(void **state) {
    (void)state;
    static tally t;
    for (int64_t i = 0; i < MANY; i++) {
        t.stored[i] = i * 7919 % MANY < CROWD ? CROWDED_KEY : i * 7919 % MANY;
        t.asked[i] = i % 5000 == 0 ? CROWDED_KEY : i + 10000;
    }
    pcow_index *index = open_index(0);
    pcow_file *file = keys_file("a", t.stored, MANY);
    const pcow_index_file entry = entry_of(0);
    assert_ok(pcow_index_add(index, &entry, file, &error));
    pcow_file_close(file);
    add_sorted(index, 1, 1000, 60000);
    commit(index, false);
    pcow_index_close(index);

    assert_int_equal(ask_many(&t, 1, NULL), ask_many(&t, 4, NULL));
    file = keys_file("batch", t.asked, MANY);
    assert_int_equal(ask_many(&t, 1, file), ask_many(&t, 4, file));
    pcow_file_close(file);
}

static void a_null_key_is_named_by_its_row_in_the_whole_batch(void **state) {
    (void)state;
    static int64_t ids[MANY];
    uint64_t seed = 8;
    pcow_index *index = open_index(0);
    add_random(index, 0, 10, &seed);
    pcow_file *batch = keys_file("batch", ids, MANY);
    pcow_edit *edit;
    assert_ok(pcow_edit_new(batch, &edit, &error));
    assert_ok(pcow_edit_update(edit, &(int64_t){68000}, 1, null_key_stream(), &error));
    assert_ok(pcow_edit_save(edit, "batch", NULL, NULL, &error));
    pcow_edit_free(edit);
    pcow_file_close(batch);

    struct ArrowArrayStream keys;
    assert_ok(pcow_file_open("batch", NULL, &batch, &error));
    assert_ok(pcow_file_read(batch, NULL, &keys, &error));
    assert_fails(pcow_index_lookup(index, &keys, NULL, hear, NULL, &error), PCOW_BAD_BATCH, "null");
    assert_int_equal(error.batch_row, 68000);
    pcow_file_close(batch);
    pcow_index_close(index);
}

static pcow_status refuse_candidate(void *context, const pcow_candidate *found,
                                    pcow_error *failure) {
    (void)found;
    ++*(int *)context;
    (void)snprintf(failure->message, sizeof failure->message, "the queue is full");
    return PCOW_IO_ERROR;
}

static void a_lookup_takes_other_names_and_ends_with_its_callbacks_error(void **state) {
    (void)state;
    const int64_t ids[] = {7, 3, 5};
    pcow_index *index = open_index(0);
    pcow_file *file = keys_file("a", ids, 3);
    const pcow_index_file entry = entry_of(0);
    assert_ok(pcow_index_add(index, &entry, file, &error));
    pcow_file_close(file);

    int calls = 0;
    const char *const columns[] = {"id", "rider"};
    const struct {
        pcow_key_options options;
        pcow_status status;
        const char *words;
    } cases[] = {
        {{sizeof(pcow_key_options), columns, .key_count = 1}, PCOW_IO_ERROR, "the queue is full"},
        {{sizeof(pcow_key_options), columns + 1, .key_count = 1}, PCOW_BAD_BATCH, "lacks"},
        {{sizeof(pcow_key_options), columns, .key_count = 2}, PCOW_INVALID_ARGUMENT, "2 names"}};
    for (size_t i = 0; i < PCOW_COUNT_OF(cases); i++)
        assert_fails(pcow_index_lookup(index, keys_stream(ids, 3), &cases[i].options,
                                       refuse_candidate, &calls, &error),
                     cases[i].status, cases[i].words);
    assert_int_equal(calls, 1);
    pcow_index_close(index);
}

static void wrong_calls_are_refused(void **state) {
    (void)state;
    uint64_t seed = 4;
    pcow_index *index;
    pcow_index_options options = PCOW_INIT(pcow_index_options);
    assert_fails(pcow_index_open("index", NULL, &index, &error), PCOW_INVALID_ARGUMENT, "no index");
    options.key = names;
    options.key_count = 2;
    options.hash_bits = 37;
    assert_fails(pcow_index_open("index", &options, &index, &error), PCOW_INVALID_ARGUMENT, "37");

    index = open_index(0);
    add_random(index, 0, 10, &seed);
    add_random(index, 1, 20, &seed);
    commit(index, false);
    assert_fails(pcow_index_remove(index, "z", &error), PCOW_INVALID_ARGUMENT, "no such file");
    pcow_file *file;
    pcow_edit *edit;
    const pcow_index_file entry = entry_of(0);
    assert_ok(pcow_file_open("b", NULL, &file, &error));
    assert_ok(pcow_edit_new(file, &edit, &error));
    assert_fails(pcow_index_replace(index, "a", edit, &entry, file, &error), PCOW_INVALID_ARGUMENT,
                 "not made on this file");
    pcow_edit_free(edit);
    pcow_file_close(file);
    pcow_index_close(index);
    options.hash_bits = 0;
    assert_fails(pcow_index_open("index", &options, &index, &error), PCOW_INVALID_ARGUMENT,
                 "another key");
}

/* An index with all parts of the format: two runs, a row map and a lane. */
static void write_sample(void) {
    uint64_t seed = 5;
    pcow_index *index = open_index(0);
    add_random(index, 0, 600, &seed);
    add_sorted(index, 1, 400, 100);
    add_random(index, 2, 30, &seed);
    commit(index, false);
    edit_file(index, 0, 3, 2, 4, &seed);
    commit(index, false);
    pcow_index_close(index);
}

static pcow_buffer read_whole(const char *path) {
    pcow_buffer bytes = {0};
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    for (int byte; (byte = getc(file)) != EOF;)
        pcow_buffer_append_u8(&bytes, (uint8_t)byte);
    (void)fclose(file);
    return bytes;
}

static void write_whole(const char *path, const uint8_t *data, size_t size) {
    (void)remove(path);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    (void)fclose(file);
}

/* A lookup is right or says that the index is damaged, and a verify always says so. */
static void expect_damage(bool looks_up) {
    pcow_index *index;
    pcow_status status = pcow_index_open("index", NULL, &index, &error);
    if (status == PCOW_OK) {
        answer heard;
        if (looks_up && ask(index, &heard, 6) == PCOW_OK)
            check_answer(&heard);
        status = pcow_index_verify(index, &error);
        pcow_index_close(index);
    }
    assert_fails(status, PCOW_CORRUPT, "the index is damaged");
}

static void damage_to_any_byte_is_found(void **state) {
    (void)state;
    write_sample();
    glob_t files;
    assert_int_equal(glob("index/*", 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 4);
    for (char **path = files.gl_pathv; *path; path++) {
        pcow_buffer bytes = read_whole(*path);
        for (size_t at = 0; at < bytes.size; at++) {
            bytes.data[at] ^= (uint8_t)(1 << at % 8);
            write_whole(*path, bytes.data, bytes.size);
            expect_damage(at % 16 == 0 || at + 64 > bytes.size);
            bytes.data[at] ^= (uint8_t)(1 << at % 8);
        }
        for (size_t size = 0; size < bytes.size; size += 1 + size) {
            write_whole(*path, bytes.data, size);
            expect_damage(true);
        }
        write_whole(*path, bytes.data, bytes.size);
        pcow_buffer_free(&bytes);
    }
    globfree(&files);
}

static pcow_status open_forged(pcow_buffer manifest, size_t at, uint8_t byte, pcow_index **index) {
    if (!manifest.data)
        return PCOW_NO_MEMORY;
    const uint8_t before = manifest.data[at];
    manifest.data[at] = byte;
    pcow_store_u64(manifest.data + manifest.size - 8,
                   XXH3_64bits(manifest.data, manifest.size - 8));
    write_whole("index/manifest", manifest.data, manifest.size);
    manifest.data[at] = before;
    return pcow_index_open("index", NULL, index, &error);
}

static pcow_status check_row(void *context, const pcow_candidate *found, pcow_error *failure) {
    (void)failure;
    const pcow_member *member = pcow_member_find(context, found->name);
    assert_true(found->batch_row < 600 && member && found->row < member->rows);
    return PCOW_OK;
}

static void a_false_manifest_with_a_true_checksum_leads_to_no_row_outside_a_file(void **state) {
    (void)state;
    write_sample();
    pcow_buffer manifest = read_whole("index/manifest");
    pcow_index *index;
    assert_fails(open_forged(manifest, 8, 2, &index), PCOW_UNSUPPORTED, "format version 2");
    size_t refused = 0;
    for (size_t at = 9; manifest.data && at < manifest.size - 8; at++) {
        const uint8_t bytes[] = {0, 1, 0x7F, 0xFF, manifest.data[at] + 1, manifest.data[at] - 1};
        for (size_t i = 0; i < sizeof bytes; i++) {
            if (open_forged(manifest, at, bytes[i], &index) != PCOW_OK) {
                refused++;
                continue;
            }
            pcow_index_lookup(index, keys_stream(model[0].ids, 590), NULL, check_row, index,
                              &error);
            pcow_index_close(index);
        }
    }
    assert_true(refused > manifest.size);
    pcow_buffer_free(&manifest);
}

static void version_1_is_read_and_written_as_in_the_golden_files(void **state) {
    (void)state;
    write_sample();
    pcow_index *golden;
    assert_ok(pcow_index_open(GOLDEN "/index-v1", NULL, &golden, &error));
    assert_ok(pcow_index_verify(golden, &error));
    assert_int_equal(check_lookups(golden, 7), 0);
    glob_t files;
    assert_int_equal(glob("index/*", 0, NULL, &files), 0);
    for (char **path = files.gl_pathv; *path; path++) {
        pcow_buffer written = read_whole(*path);
        pcow_buffer wanted = read_whole(
            pcow_arena_printf(&golden->arena, "%s/index-v1%s", GOLDEN, strchr(*path, '/')));
        assert_int_equal(written.size, wanted.size);
        assert_memory_equal(written.data, wanted.data, wanted.size);
        pcow_buffer_free(&written);
        pcow_buffer_free(&wanted);
    }
    globfree(&files);
    pcow_index_close(golden);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, leave_scratch)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(finds_exactly_the_rows_through_random_changes),
        TEST(finds_them_when_runs_spill_and_cannot_all_merge),
        TEST(misses_no_row_with_a_hash_of_three_bits),
        TEST(sorted_files_need_no_fingerprints_until_they_lose_their_order),
        TEST(a_small_edit_keeps_the_large_run_and_runs_stay_few),
        TEST(changes_show_to_others_only_once_committed),
        TEST(a_lookup_takes_other_names_and_ends_with_its_callbacks_error),
        TEST(a_large_batch_finds_the_same_on_any_threads_also_for_a_key_of_many_rows),
        TEST(a_null_key_is_named_by_its_row_in_the_whole_batch),
        TEST(wrong_calls_are_refused),
        TEST(damage_to_any_byte_is_found),
        TEST(a_false_manifest_with_a_true_checksum_leads_to_no_row_outside_a_file),
        TEST(version_1_is_read_and_written_as_in_the_golden_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

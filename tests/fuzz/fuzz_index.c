/* Damages the files of a real index, which is then checked, asked, changed and committed.
 *
 *     input:  any number of  file | u16 offset | new byte */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "fuzz.h"
#include "io/posix.h"
#include "io/source.h"
#include "support/people.h"

enum { MOST_PARTS = 8 };

/* Every checksum is 0, so that damage reaches the parsers. A key, which is short, hashes well. */
uint64_t zero_checksum(void) __asm__("__wrap_XXH3_64bits");
uint64_t zero_checksum(void) {
    return 0;
}

uint64_t seeded_hash(const void *data, size_t size) __asm__("__wrap_XXH3_64bits_withSeed");
uint64_t seeded_hash(const void *data, size_t size) {
    uint64_t key = 0;
    if (size <= sizeof key)
        memcpy(&key, data, size);
    return key * 0x9E3779B97F4A7C15U;
}

static char *folder;
static pcow_arena paths;
static pcow_error error;
static people rows;
static pcow_file *shuffled;
static glob_t part_names;
static pcow_buffer parts[MOST_PARTS];

static const char *path_of(const char *name) {
    return pcow_arena_printf(&paths, "%s/%s", folder, name);
}

static void remove_all(const char *pattern) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        (void)remove(found.gl_pathv[i]);
    globfree(&found);
}

static void clean_up(void) {
    remove_all(path_of("index/*"));
    remove_all(path_of("*"));
    (void)remove(folder);
}

static pcow_status open_member(void *context, const char *name, pcow_file **file,
                               pcow_error *failure) {
    (void)context, (void)name;
    static const char *path;
    path = path ? path : path_of("sorted");
    return pcow_file_open(path, NULL, file, failure);
}

static pcow_status open_index(pcow_index **index) {
    static const char *path;
    path = path ? path : path_of("index");
    const pcow_index_options options = {.struct_size = sizeof options,
                                        .key = (const char *const[]){"id"},
                                        .key_count = 1,
                                        .run = &fuzz_one_thread,
                                        .open_file = open_member};
    return pcow_index_open(path, &options, index, &error);
}

static pcow_index_file named(const char *name) {
    return (pcow_index_file){.struct_size = sizeof(pcow_index_file), .name = name};
}

static pcow_file *add(pcow_index *index, const char *name, int64_t first, int64_t step) {
    pcow_file *file = NULL;
    const pcow_index_file entry = named(name);
    REQUIRE_OK(people_save(people_stream(&rows, first, step, 100, 0), NULL, path_of(name), &error));
    REQUIRE_OK(pcow_file_open(path_of(name), NULL, &file, &error));
    REQUIRE_OK(pcow_index_add(index, &entry, file, &error));
    return file;
}

/* Deletes two rows, which gives the index a row map. */
static void thin_out(pcow_index *index, const char *name, pcow_file *file) {
    pcow_edit *edit = NULL;
    pcow_file *thinned = NULL;
    const pcow_index_file entry = named(name);
    REQUIRE_OK(pcow_edit_new(file, &edit, &error));
    REQUIRE_OK(pcow_edit_delete(edit, (const int64_t[]){5, 50}, 2, &error));
    REQUIRE_OK(pcow_edit_save(edit, path_of(name), NULL, NULL, &error));
    REQUIRE_OK(pcow_file_open(path_of(name), NULL, &thinned, &error));
    REQUIRE_OK(pcow_index_replace(index, name, edit, &entry, thinned, &error));
    pcow_file_close(thinned);
    pcow_edit_free(edit);
    pcow_file_close(file);
}

static void build_index(void) {
    folder =
        pcow_arena_printf(&paths, "%s/pcow-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    REQUIRE(mkdtemp(folder) && atexit(clean_up) == 0);
    pcow_index *index = NULL;
    REQUIRE_OK(open_index(&index));
    pcow_file_close(add(index, "sorted", 1000, 1));
    shuffled = add(index, "falling", 500, -1);
    pcow_file *edited = add(index, "edited", 300, -2);
    REQUIRE_OK(pcow_index_commit(index, NULL, &error));
    thin_out(index, "edited", edited);
    REQUIRE_OK(pcow_index_commit(index, NULL, &error));
    pcow_index_close(index);

    REQUIRE(glob(path_of("index/*"), 0, NULL, &part_names) == 0 &&
            part_names.gl_pathc <= MOST_PARTS);
    for (size_t i = 0; i < part_names.gl_pathc; i++) {
        pcow_source source;
        REQUIRE_OK(pcow_posix_open(part_names.gl_pathv[i], &source, &error));
        REQUIRE_OK(pcow_source_load(&source, 0, source.size, &parts[i], &error));
        pcow_source_close(&source);
    }
}

static void write_damaged(size_t part, pcow_bytes input) {
    FILE *file = fopen(part_names.gl_pathv[part], "wb");
    REQUIRE(file && fwrite(parts[part].data, 1, parts[part].size, file) == parts[part].size);
    for (size_t at = 0; at + 4 <= input.size && parts[part].size; at += 4) {
        const uint8_t *change = input.data + at;
        const long offset = (change[1] | change[2] << 8) % (long)parts[part].size;
        if (change[0] % part_names.gl_pathc == part)
            REQUIRE(fseek(file, offset, SEEK_SET) == 0 && fputc(change[3], file) != EOF);
    }
    REQUIRE(fclose(file) == 0);
}

static pcow_status hear(void *context, const pcow_candidate *found, pcow_error *failure) {
    (void)failure, (void)context;
    REQUIRE(found->batch_row >= 0 && found->batch_row < rows.count && found->name &&
            found->row >= PCOW_ROW_BY_BOUNDS);
    return PCOW_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!folder)
        build_index();
    for (size_t part = 0; part < part_names.gl_pathc; part++)
        write_damaged(part, pcow_bytes_of(data, size));
    pcow_index *index = NULL;
    if (open_index(&index) != PCOW_OK)
        return 0;
    pcow_index_info *info = NULL;
    (void)pcow_index_describe(index, &info, &error);
    pcow_index_info_free(info);
    (void)pcow_index_verify(index, &error);
    (void)pcow_index_lookup(index, people_stream(&rows, 100, 14, 72, 0), NULL, hear, NULL, &error);
    const pcow_index_file entry = named("falling");
    const pcow_index_commit_options erase = {.struct_size = sizeof erase, .erase = true};
    if (pcow_index_add(index, &entry, shuffled, &error) == PCOW_OK)
        (void)pcow_index_commit(index, &erase, &error);
    pcow_index_close(index);
    return 0;
}

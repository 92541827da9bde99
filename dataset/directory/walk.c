#include "dataset/directory/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/names.h"
#include "dataset/directory/filesystem.h"
#include "dataset/directory/listing_s3.h"
#include "dataset/directory/objects.h"
#include "dataset/directory/table_formats.h"
#include "dataset/table/paths.h"
#include "format/footer.h"
#include "io/path.h"

typedef struct walk {
    const pcow_dataset *dataset;
    pcow_listing *listing;
    struct stat state; /* so that an index directory inside the dataset is passed over */
} walk;

static void add_file(pcow_listing *listing, const char *name, const char *path,
                     const struct stat *status) {
    pcow_data_file file = pcow_data_file_of(status);
    file.name = name;
    file.path = path;
    pcow_buffer_append(&listing->file_list, &file, sizeof file);
}

static pcow_status add_named_file(pcow_listing *listing, const char *name, const char *path,
                                  pcow_error *error) {
    if (pcow_is_s3(path)) { /* it is identified later, with the others */
        const pcow_data_file file = {.name = name, .path = path};
        pcow_buffer_append(&listing->file_list, &file, sizeof file);
        return PCOW_OK;
    }
    struct stat status;
    if (stat(path, &status) != 0)
        return pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot open"), error, path);
    add_file(listing, name, path, &status);
    return PCOW_OK;
}

const char *pcow_snapshot_version_of(const pcow_data_file *file, pcow_arena *arena) {
    return pcow_arena_printf(arena, "%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64,
                             file->identity.size, file->identity.modified, file->identity.inode,
                             file->changed);
}

/* A snapshot has identified the file, so it costs no request. A false version is a conflict. */
static void add_known_file(pcow_listing *listing, const char *name, const char *path,
                           const char *version) {
    uint64_t numbers[4];
    for (size_t i = 0; i < PCOW_COUNT_OF(numbers); i++) {
        char *end;
        numbers[i] = strtoull(version, &end, 16);
        version = end + (*end == '-');
    }
    const pcow_data_file file = {.name = name,
                                 .path = path,
                                 .identity = {numbers[0], numbers[1], numbers[2]},
                                 .changed = numbers[3]};
    pcow_buffer_append(&listing->file_list, &file, sizeof file);
}

/* Hive gives its files no extension, so there the first bytes decide. A file that cannot be read
 * counts as data: it must be reported, not passed over. */
static bool is_data(const char *path, const struct stat *status) {
    if (!S_ISREG(status->st_mode) || status->st_size == 0)
        return false;
    if (pcow_ends_with(path, ".parquet"))
        return true;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    char magic[PCOW_MAGIC_SIZE] = {0};
    const bool failed = read(descriptor, magic, sizeof magic) < 0;
    close(descriptor);
    return failed || memcmp(magic, PCOW_MAGIC, sizeof magic) == 0 ||
           memcmp(magic, "PARE", sizeof magic) == 0;
}

bool pcow_is_hidden(const char *entry) {
    return entry[0] == '.' || (entry[0] == '_' && !strchr(entry, '='));
}

void pcow_listing_note_state(pcow_listing *listing, const char *name, const char *path) {
    if (pcow_ends_with(name, PCOW_STATE_SUFFIX) && strcmp(name, PCOW_STATE_SUFFIX) != 0)
        pcow_buffer_append(&listing->states, (const void *)&path, sizeof path);
}

/* Whether a directory holds the state of this dataset, or of a part that was edited alone. */
static bool is_state(walk *w, const char *path, const struct stat *status) {
    if (status->st_ino == w->state.st_ino && status->st_dev == w->state.st_dev)
        return true;
    if (!pcow_ends_with(path, PCOW_STATE_SUFFIX))
        return false;
    const pcow_bytes stem = pcow_bytes_of(path, strlen(path) - strlen(PCOW_STATE_SUFFIX));
    const char *owner = pcow_arena_text(&w->listing->arena, stem);
    return owner && !pcow_is_absent(owner);
}

static pcow_status walk_directory(walk *w, const char *name, const char *path, pcow_error *error);

static pcow_status walk_entry(walk *w, const char *name, pcow_error *error) {
    pcow_listing *listing = w->listing;
    const char *entry = pcow_base_name(name);
    const char *path = pcow_join(&listing->arena, w->dataset->root, name);
    PCOW_TRY(pcow_arena_status(&listing->arena, error));
    pcow_listing_note_state(listing, name, path);
    if (pcow_is_hidden(entry))
        return PCOW_OK;

    struct stat status;
    const bool found = lstat(path, &status) == 0;
    if (!found && errno == ENOENT)
        return PCOW_OK;
    const bool is_link = found && S_ISLNK(status.st_mode);
    if (!found || (is_link && stat(path, &status) != 0))
        return pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot open"), error, path);
    if (S_ISDIR(status.st_mode) && is_link)
        return pcow_in_file(PCOW_FAIL(error, PCOW_UNSUPPORTED, PCOW_LINK_LEADS_OUT), error, path);
    if (S_ISDIR(status.st_mode))
        return is_state(w, path, &status) ? PCOW_OK : walk_directory(w, name, path, error);
    if (is_data(path, &status))
        add_file(listing, name, path, &status);
    return PCOW_OK;
}

static pcow_status walk_directory(walk *w, const char *name, const char *path, pcow_error *error) {
    pcow_arena *arena = &w->listing->arena;
    pcow_buffer names = {0};
    pcow_status status = pcow_read_directory(NULL, path, arena, &names, error);
    /* A writer removes the directories that it empties. */
    if (status == PCOW_IO_ERROR && *name && pcow_is_absent(path))
        status = PCOW_OK;
    const char **entries = PCOW_ITEMS(const char *, names);
    const size_t count = PCOW_ITEM_COUNT(char *, names);
    for (size_t i = 0; status == PCOW_OK && i < count; i++)
        status = pcow_refuse_table_entry(NULL, path, entries[i], error);
    for (size_t i = 0; status == PCOW_OK && i < count; i++)
        status = walk_entry(w, pcow_join(arena, name, entries[i]), error);
    pcow_buffer_free(&names);
    return status;
}

static pcow_status find_files(const pcow_dataset *dataset, pcow_listing *listing,
                              pcow_error *error) {
    if (dataset->is_one_file)
        return add_named_file(listing, pcow_base_name(dataset->real_path), dataset->path, error);
    if (dataset->options.files) {
        for (size_t i = 0; i < dataset->options.file_count; i++) {
            const char *name = dataset->options.files[i];
            const char *path = pcow_join(&listing->arena, dataset->root, name);
            if (pcow_is_part(dataset))
                add_known_file(listing, name, path, dataset->options.versions[i]);
            else
                PCOW_TRY(add_named_file(listing, name, path, error));
        }
        return PCOW_OK;
    }
    if (pcow_is_s3(dataset->root))
        return pcow_list_objects(dataset, listing, error);
    walk w = {.dataset = dataset, .listing = listing};
    if (stat(dataset->state, &w.state) != 0)
        w.state.st_ino = 0;
    return walk_directory(&w, "", dataset->root, error);
}

static pcow_status read_partitions(pcow_listing *listing, pcow_error *error) {
    pcow_arena *arena = &listing->arena;
    const size_t count = pcow_split_partitions(listing->files[0].name, arena, NULL, NULL, 0);
    listing->field_count = listing->partition_column_count = count;
    listing->partition_columns = PCOW_NEW(arena, const char *, count);
    const char **columns = PCOW_NEW(arena, const char *, count);
    for (size_t i = 0; i < listing->file_count + listing->other_count; i++) {
        pcow_data_file *file = &listing->files[i];
        file->partition = PCOW_NEW(arena, const char *, count);
        PCOW_TRY(pcow_arena_status(arena, error));
        bool agrees =
            pcow_split_partitions(file->name, arena, columns, file->partition, count) == count;
        for (size_t c = 0; agrees && c < count; c++) {
            if (i == 0)
                listing->partition_columns[c] = columns[c];
            agrees = pcow_same_name(columns[c], listing->partition_columns[c]);
        }
        if (!agrees)
            return pcow_in_file(PCOW_FAIL(error, PCOW_UNSUPPORTED,
                                          "its path has other partition columns than %s",
                                          listing->files[0].path),
                                error, file->path);
    }
    return pcow_arena_status(arena, error);
}

pcow_status pcow_listing_read(const pcow_dataset *dataset, pcow_listing *listing,
                              pcow_error *error) {
    *listing = (pcow_listing){.other_count = dataset->options.other_count};
    PCOW_TRY(find_files(dataset, listing, error));
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_data_file, listing->file_list); i++)
        PCOW_ITEMS(pcow_data_file, listing->file_list)[i].run = &dataset->run;
    if (dataset->is_one_file || (dataset->options.files && !pcow_is_part(dataset)))
        PCOW_TRY(pcow_identify_objects(dataset, listing, error));
    PCOW_TRY(pcow_listing_sort(listing, error));
    if (listing->file_count == 0)
        return pcow_in_file(PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "there is no Parquet file"),
                            error, dataset->root);
    return dataset->path ? read_partitions(listing, error) : PCOW_OK;
}

#include "dataset/directory/walk.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/names.h"
#include "dataset/directory/table_formats.h"
#include "dataset/table/paths.h"
#include "format/footer.h"
#include "io/listing.h"
#include "io/local.h"
#include "io/source.h"

const char *pcow_snapshot_version_of(const pcow_data_file *file, pcow_arena *arena) {
    return pcow_arena_printf(arena, "%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64,
                             file->identity.size, file->identity.version[0],
                             file->identity.version[1], file->changed);
}

/* A snapshot has identified the file, so it costs no request. A false version is a conflict. */
static void read_snapshot_version(pcow_data_file *file, const char *version) {
    uint64_t numbers[4];
    for (size_t i = 0; i < PCOW_COUNT_OF(numbers); i++) {
        char *end;
        numbers[i] = strtoull(version, &end, 16);
        version = end + (*end == '-');
    }
    file->identity = (pcow_identity){numbers[0], {numbers[1], numbers[2]}};
    file->changed = numbers[3];
}

bool pcow_is_hidden(const char *entry) {
    return entry[0] == '.' || (entry[0] == '_' && !strchr(entry, '='));
}

typedef struct walk {
    const pcow_dataset *dataset;
    pcow_listing *listing;
    pcow_tree tree;
} walk;

/* Whether a directory holds the state of this dataset, or of a part that was edited alone. */
static pcow_status is_state(const walk *w, const char *path, bool *is_so, pcow_error *error) {
    PCOW_TRY(pcow_is_same_place(w->dataset->state, path, is_so, error));
    if (*is_so || !pcow_ends_with(path, PCOW_STATE_SUFFIX))
        return PCOW_OK;
    const pcow_bytes stem = pcow_bytes_of(path, strlen(path) - strlen(PCOW_STATE_SUFFIX));
    const char *owner = pcow_arena_text(&w->listing->arena, stem);
    *is_so = owner && pcow_tree_has(&w->tree, owner);
    return pcow_arena_status(&w->listing->arena, error);
}

static pcow_status walk_directory(walk *w, const pcow_entry *directory, pcow_error *error);

static pcow_status walk_entry(walk *w, pcow_entry *entry, pcow_error *error) {
    const char *name = entry->name, *path = entry->path;
    if (pcow_ends_with(name, PCOW_STATE_SUFFIX) && strcmp(name, PCOW_STATE_SUFFIX) != 0)
        pcow_buffer_append(&w->listing->states, (const void *)&path, sizeof path);
    if (pcow_is_hidden(pcow_base_name(name)))
        return PCOW_OK;
    PCOW_TRY(pcow_entry_look(w->tree.storage, entry, error));
    if (entry->kind == PCOW_ENTRY_DIRECTORY) {
        bool is_passed_over;
        if (entry->is_link)
            return PCOW_FAIL_IN_FILE(error, path, PCOW_UNSUPPORTED, PCOW_LINK_LEADS_OUT);
        PCOW_TRY(is_state(w, path, &is_passed_over, error));
        return is_passed_over ? PCOW_OK : walk_directory(w, entry, error);
    }
    if (entry->kind != PCOW_ENTRY_FILE || entry->identity.size == 0)
        return PCOW_OK;
    if (!pcow_stays_inside(name))
        return PCOW_FAIL_IN_FILE(error, path, PCOW_UNSUPPORTED, "a part of its key is empty");
    const pcow_data_file file = {name, path, &w->dataset->run, entry->identity,
                                 .changed = entry->changed};
    pcow_buffer_append(&w->listing->file_list, &file, sizeof file);
    return PCOW_OK;
}

static pcow_status walk_directory(walk *w, const pcow_entry *directory, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) list = {0};
    PCOW_TRY(pcow_tree_read(&w->tree, directory, &list, error));
    const char *path = directory ? directory->path : w->tree.root;
    PCOW_EACH (pcow_entry, entry, list)
        PCOW_TRY(
            pcow_refuse_table_entry(w->tree.storage, path, pcow_base_name(entry->name), error));
    PCOW_EACH (pcow_entry, entry, list)
        PCOW_TRY(walk_entry(w, entry, error));
    return PCOW_OK;
}

/* Hive gives its files no extension, so there the first bytes decide, and a file that is not
 * Parquet loses its name. One that cannot be read must be reported, so it counts as data. */
static pcow_status look_into(void *context, size_t index, pcow_error *error) {
    pcow_data_file *file = (pcow_data_file *)context + index;
    if (pcow_ends_with(file->name, ".parquet"))
        return PCOW_OK;
    PCOW_CLEANUP(pcow_source_close) pcow_source source = {0};
    char magic[PCOW_MAGIC_SIZE] = {0};
    pcow_status status =
        pcow_open_sized(file->run->storage, file->path, file->identity.size, &source, NULL, error);
    if (status == PCOW_OK)
        status = pcow_source_read(&source, 0, PCOW_MIN(source.size, sizeof magic), magic, error);
    if (status == PCOW_OK && memcmp(magic, PCOW_MAGIC, sizeof magic) != 0 &&
        memcmp(magic, "PARE", sizeof magic) != 0)
        file->name = NULL;
    return status == PCOW_IO_ERROR ? PCOW_OK : status;
}

static pcow_status walk_all(const pcow_dataset *dataset, pcow_listing *listing, pcow_error *error) {
    walk w = {dataset, listing, {dataset->run.storage, dataset->root, .arena = &listing->arena}};
    const pcow_status status = walk_directory(&w, NULL, error);
    pcow_buffer_free(&w.tree.all);
    PCOW_TRY(status);
    pcow_data_file *files = PCOW_ITEMS(pcow_data_file, listing->file_list);
    const size_t count = PCOW_ITEM_COUNT(pcow_data_file, listing->file_list);
    PCOW_TRY(pcow_for_requests(w.tree.storage, dataset->root, count, look_into, files, error));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (files[i].name)
            files[kept++] = files[i];
    listing->file_list.size = kept * sizeof *files;
    return PCOW_OK;
}

static pcow_status identify(void *context, size_t index, pcow_error *error) {
    pcow_data_file *file = (pcow_data_file *)context + index;
    pcow_entry entry = {.path = file->path};
    PCOW_TRY(pcow_entry_look(file->run->storage, &entry, error));
    file->identity = entry.identity;
    file->changed = entry.changed;
    if (entry.kind != PCOW_ENTRY_GONE)
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, file->path, PCOW_IO_ERROR,
                             "cannot open: No such file or directory");
}

static pcow_status find_files(const pcow_dataset *dataset, pcow_listing *listing,
                              pcow_error *error) {
    if (!dataset->is_one_file && !dataset->options.files)
        return walk_all(dataset, listing, error);
    const size_t count = dataset->is_one_file ? 1 : dataset->options.file_count;
    const char *farthest = "";
    for (size_t i = 0; i < count; i++) {
        pcow_data_file file = {.run = &dataset->run};
        file.name =
            dataset->is_one_file ? pcow_base_name(dataset->real_path) : dataset->options.files[i];
        file.path = dataset->is_one_file ? dataset->path
                                         : pcow_join(&listing->arena, dataset->root, file.name);
        if (pcow_is_part(dataset))
            read_snapshot_version(&file, dataset->options.versions[i]);
        farthest = pcow_is_local(file.path) ? farthest : file.path;
        pcow_buffer_append(&listing->file_list, &file, sizeof file);
    }
    PCOW_TRY(pcow_arena_status(&listing->arena, error));
    PCOW_TRY(pcow_buffer_status(&listing->file_list, error));
    return pcow_is_part(dataset) ? PCOW_OK
                                 : pcow_for_requests(dataset->run.storage, farthest, count,
                                                     identify, listing->file_list.data, error);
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
            return PCOW_FAIL_IN_FILE(error, file->path, PCOW_UNSUPPORTED,
                                     "its path has other partition columns than %s",
                                     listing->files[0].path);
    }
    return pcow_arena_status(arena, error);
}

pcow_status pcow_listing_read(const pcow_dataset *dataset, pcow_listing *listing,
                              pcow_error *error) {
    *listing = (pcow_listing){.other_count = dataset->options.other_count};
    bool exists = true;
    if (dataset->options.create && (dataset->is_one_file || pcow_is_local(dataset->path)))
        PCOW_TRY(pcow_has_file(dataset->run.storage, dataset->real_path, &exists, error));
    if (exists)
        PCOW_TRY(find_files(dataset, listing, error));
    PCOW_TRY(pcow_listing_sort(listing, error));
    listing->is_absent = listing->file_count == 0 && dataset->options.create;
    if (listing->is_absent)
        return PCOW_OK;
    if (listing->file_count == 0)
        return PCOW_FAIL_IN_FILE(error, dataset->root, PCOW_INVALID_ARGUMENT,
                                 "there is no Parquet file");
    return dataset->path ? read_partitions(listing, error) : PCOW_OK;
}

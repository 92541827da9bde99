/* Opens a dataset, which only settles where its files and its state are. */
#include <errno.h>
#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/directory/state.h"
#include "dataset/directory/target.h"
#include "dataset/snapshot/target.h"
#include "dataset/table/paths.h"
#include "format/limits.h"
#include "io/listing.h"
#include "io/local.h"

static const char *keep(pcow_dataset *dataset, const char *text) {
    return text ? pcow_arena_string(&dataset->arena, text) : NULL;
}

static pcow_status keep_versions(pcow_dataset *dataset, pcow_error *error) {
    pcow_dataset_options *options = &dataset->options;
    const char **versions = PCOW_NEW(&dataset->arena, const char *, options->file_count);
    PCOW_TRY(pcow_arena_status(&dataset->arena, error));
    if (!options->files || !options->versions || options->other_count >= options->file_count)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a part needs files, their versions, and one file of its own");
    for (size_t i = 0; i < options->file_count; i++)
        versions[i] = keep(dataset, options->versions[i] ? options->versions[i] : "");
    options->versions = versions;
    return PCOW_OK;
}

static pcow_status keep_files(pcow_dataset *dataset, bool has_root, pcow_error *error) {
    pcow_dataset_options *options = &dataset->options;
    const char **files = PCOW_NEW(&dataset->arena, const char *, options->file_count);
    PCOW_TRY_MEMORY(files, error);
    for (size_t i = 0; i < options->file_count; i++) {
        const char *name = options->files[i];
        if (!name || (has_root && !pcow_stays_inside(name)))
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                             "listed file \"%s\" is not a plain name below the dataset's path",
                             name ? name : "");
        PCOW_TRY(pcow_check_scheme(dataset->run.storage, name, error));
        files[i] = keep(dataset, name);
    }
    options->files = files;
    return PCOW_OK;
}

static pcow_status keep_partitions(pcow_dataset *dataset, pcow_error *error) {
    pcow_dataset_options *options = &dataset->options;
    if (options->partition_count && !options->create)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "partition_by is for a target to create");
    if (options->create && options->files)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a list of files cannot be created");
    const char **names = PCOW_NEW(&dataset->arena, const char *, options->partition_count);
    for (size_t i = 0; names && i < options->partition_count; i++) {
        if (!options->partition_by || !options->partition_by[i])
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a partition column has no name");
        names[i] = keep(dataset, options->partition_by[i]);
    }
    options->partition_by = names;
    return pcow_arena_status(&dataset->arena, error);
}

/* The real path that a local one will have once it is made. */
static pcow_status resolve_ahead(pcow_dataset *dataset, const char *path, const char **real,
                                 pcow_error *error) {
    pcow_arena *arena = &dataset->arena;
    const char *name = pcow_base_name(path);
    if (!*path || !pcow_is_absent(path) || errno != ENOENT || strcmp(name, "..") == 0)
        return pcow_resolve(NULL, *path ? path : ".", true, arena, real, &(bool){false}, error);
    PCOW_TRY(resolve_ahead(dataset, pcow_parent_of(arena, path), real, error));
    if (*name && strcmp(name, ".") != 0)
        *real = pcow_join(arena, *real, name);
    return pcow_arena_status(arena, error);
}

/* Where nothing is yet, the name tells a file from a directory. */
static pcow_status resolve(pcow_dataset *dataset, const char *path, pcow_error *error) {
    const pcow_dataset_options *options = &dataset->options;
    const bool may_be_file = !options->files && !options->table;
    const bool names_file = options->create && may_be_file && !options->partition_count &&
                            pcow_ends_with(path, ".parquet");
    if (options->create && *path && pcow_is_local(path) && pcow_is_absent(path)) {
        dataset->is_one_file = names_file;
        return resolve_ahead(dataset, path, &dataset->real_path, error);
    }
    PCOW_TRY(pcow_resolve(dataset->run.storage, path, may_be_file, &dataset->arena,
                          &dataset->real_path, &dataset->is_one_file, error));
    if (!names_file || dataset->is_one_file || pcow_is_local(path) || pcow_is_top(path))
        return PCOW_OK;
    bool is_prefix;
    PCOW_TRY(pcow_is_prefix(dataset->run.storage, path, &is_prefix, error));
    dataset->is_one_file = !is_prefix;
    return PCOW_OK;
}

static pcow_status find_place(pcow_dataset *dataset, const char *path, pcow_error *error) {
    PCOW_TRY(resolve(dataset, path, error));
    dataset->path = keep(dataset, path);
    PCOW_TRY(pcow_arena_status(&dataset->arena, error));

    if (dataset->is_one_file && (dataset->options.files || dataset->options.table))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a %s needs a directory",
                         dataset->options.table ? "table" : "list of files");
    dataset->root =
        dataset->is_one_file ? pcow_parent_of(&dataset->arena, dataset->real_path) : dataset->path;
    if (dataset->options.table)
        return pcow_snapshot_target_settle(dataset, error);
    PCOW_TRY(pcow_state_choose(dataset, &dataset->arena, error));
    if (!dataset->state)
        dataset->state = dataset->beside;
    return PCOW_OK;
}

static pcow_status settle(pcow_dataset *dataset, const char *path,
                          const pcow_dataset_options *given, pcow_error *error) {
    pcow_dataset_options *options = &dataset->options;
    PCOW_TRY(PCOW_READ_OPTIONS(options, given, error));
    pcow_run_options run;
    PCOW_TRY(PCOW_READ_OPTIONS(&run, options->run, error));
    PCOW_TRY(pcow_limits_read(run.limits, &dataset->limits, error));
    run.limits = &dataset->limits;
    PCOW_TRY(pcow_storage_hold(run.storage, &run.storage, error));
    dataset->run = run;
    options->run = &dataset->run;
    dataset->state = options->index_directory = keep(dataset, options->index_directory);
    dataset->root = "";
    dataset->target = &pcow_directory_target;
    if (options->table && options->files)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a table lists its own files");
    if (!path && !options->files)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a dataset needs a path or a list of files");
    if (dataset->state && !*dataset->state)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the index directory has no name");
    PCOW_TRY(pcow_check_scheme(dataset->run.storage, path, error));
    PCOW_TRY(pcow_check_scheme(dataset->run.storage, dataset->state, error));
    PCOW_TRY(keep_partitions(dataset, error));
    if (options->files)
        PCOW_TRY(keep_files(dataset, path != NULL, error));
    if (options->versions || options->other_count)
        PCOW_TRY(keep_versions(dataset, error));
    if (path)
        PCOW_TRY(pcow_in_file(find_place(dataset, path, error), error, path));
    return pcow_arena_status(&dataset->arena, error);
}

pcow_status pcow_dataset_open(const char *path, const pcow_dataset_options *options,
                              pcow_dataset **dataset, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    pcow_dataset *made = calloc(1, sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    const pcow_status status = settle(made, path, options, error);
    if (status == PCOW_OK)
        *dataset = made;
    else
        pcow_dataset_close(made);
    return status;
}

void pcow_dataset_close(pcow_dataset *dataset) {
    if (!dataset)
        return;
    pcow_storage_free(dataset->run.storage);
    pcow_arena_free(&dataset->arena);
    free(dataset);
}

#include "dataset/change/sidecars.h"

#include "dataset/table/paths.h"
#include "io/local.h"

pcow_status pcow_check_checksum(const char *path, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *checksum = pcow_checksum_path(&arena, path);
    return checksum ? pcow_check_replaceable(checksum, error) : PCOW_OUT_OF_MEMORY(error);
}

pcow_status pcow_remove_checksum(pcow_storage *storage, const char *path, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *checksum = pcow_checksum_path(&arena, path);
    PCOW_TRY_MEMORY(checksum, error);
    bool found;
    PCOW_TRY(pcow_has_file(storage, checksum, &found, error));
    return found ? pcow_remove_file(storage, checksum, error) : PCOW_OK;
}

static pcow_status remove_summary(const pcow_dataset *dataset, const char *path,
                                  pcow_error *error) {
    bool found;
    mode_t mode = 0;
    PCOW_TRY(pcow_has_file(dataset->run.storage, path, &found, error));
    if (found)
        PCOW_TRY(pcow_find_mode(path, &mode, error));
    if (!found || S_ISDIR(mode))
        return PCOW_OK;
    PCOW_TRY(pcow_remove_checksum(dataset->run.storage, path, error));
    PCOW_TRY(pcow_remove_file(dataset->run.storage, path, error));
    pcow_note(dataset, "removed %s, which described the old files", path);
    return pcow_flush_parent(path, error);
}

static pcow_status check_summary(const pcow_dataset *dataset, const char *path, pcow_error *error) {
    (void)dataset;
    mode_t mode;
    PCOW_TRY(pcow_find_mode(path, &mode, error));
    if (!mode || S_ISDIR(mode))
        return PCOW_OK;
    PCOW_TRY(pcow_check_replaceable(path, error));
    return pcow_check_checksum(path, error);
}

typedef pcow_status summary_fn(const pcow_dataset *dataset, const char *path, pcow_error *error);

/* A partition that is edited alone is still covered by the summary of its table. */
static pcow_status for_summaries(const pcow_dataset *dataset, const char *directory,
                                 summary_fn *call, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *root = pcow_real_root(dataset);
    const char *below = directory + PCOW_MIN(strlen(directory), strlen(dataset->root));
    const char *at = pcow_join(&arena, root, below + strspn(below, "/"));
    for (bool goes_on = true; goes_on; at = pcow_parent_of(&arena, at)) {
        const char *path = pcow_join(&arena, at, "_metadata");
        PCOW_TRY(pcow_arena_status(&arena, error));
        PCOW_TRY(call(dataset, path, error));
        goes_on = strlen(at) > strlen(root) || strchr(pcow_base_name(at), '=');
    }
    return PCOW_OK;
}

pcow_status pcow_check_summaries(const pcow_dataset *dataset, const char *directory,
                                 pcow_error *error) {
    return for_summaries(dataset, directory, check_summary, error);
}

pcow_status pcow_remove_summaries(const pcow_dataset *dataset, const char *directory,
                                  pcow_error *error) {
    return for_summaries(dataset, directory, remove_summary, error);
}

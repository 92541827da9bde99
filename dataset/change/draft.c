#include "dataset/change/draft.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dataset/change/sidecars.h"
#include "dataset/table/paths.h"
#include "io/local.h"

/* A rename would replace a link or a device as readily as a file. */
static pcow_status resolve(const char **target, pcow_arena *arena, pcow_error *error) {
    struct stat there;
    if (!pcow_is_local(*target) || stat(*target, &there) != 0)
        return PCOW_OK;
    if (!S_ISREG(there.st_mode))
        return PCOW_FAIL(error, PCOW_IO_ERROR, "cannot write: it is not a regular file");
    char *real = realpath(*target, NULL);
    if (!real)
        return PCOW_FAIL_ERRNO(error, "cannot write");
    *target = pcow_arena_string(arena, real);
    free(real);
    return pcow_arena_status(arena, error);
}

pcow_status pcow_draft_file_name(const char *target, uint64_t tag, pcow_arena *arena,
                                 pcow_draft_file *draft, pcow_error *error) {
    draft->target = target;
    PCOW_TRY(pcow_in_file(resolve(&draft->target, arena, error), error, target));
    const int directory_size = (int)(pcow_base_name(draft->target) - draft->target);
    draft->path =
        pcow_arena_printf(arena, "%.*s.pcow-%016" PRIx64, directory_size, draft->target, tag);
    return pcow_arena_status(arena, error);
}

pcow_status pcow_draft_file_publish(pcow_storage *storage, pcow_draft_file draft,
                                    pcow_error *error) {
    PCOW_TRY(pcow_remove_checksum(storage, draft.target, error));
    PCOW_TRY(pcow_move_file(storage, (pcow_relocation){draft.path, .to = draft.target}, error));
    return pcow_error_append(pcow_flush_parent(draft.target, error), error,
                             "; this file is in place, but may not outlast a loss of power");
}

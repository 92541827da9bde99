#include "dataset/erase/receipt_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "dataset/table/paths.h"
#include "io/local.h"
#include "io/source.h"
#include "io/writing.h"

#define STAGED_NAME "receipt"
#define FIRST_LINE "parquet_cow staged receipt 1\n"
#define OPENING "{\n  \"format\": \"" PCOW_RECEIPT_FORMAT "\""

enum { MOST_NUMBERED = 1000 };

/* What cannot be opened is vacant off the disk, where one may be allowed only to write. */
static bool holds_other_content(pcow_storage *storage, const char *path) {
    PCOW_CLEANUP(pcow_source_close) pcow_source source = {0};
    if (pcow_open_path(storage, path, &source, NULL) != PCOW_OK)
        return pcow_is_local(path) && !pcow_is_absent(path);
    char head[64] = "";
    const size_t size = PCOW_MIN(sizeof head - 1, source.size);
    return size > 0 && (pcow_source_read(&source, 0, size, head, NULL) != PCOW_OK ||
                        (!strstr(head, "\"" PCOW_RECEIPT_FORMAT "\"") &&
                         !strstr(head, "\"" PCOW_TABLE_RECEIPT_FORMAT "\"")));
}

static pcow_status refuse_other_file(pcow_storage *storage, const char *path, pcow_error *error) {
    if (!holds_other_content(storage, path))
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, path, PCOW_CONFLICT,
                             "this exists, and is not a receipt: name another file");
}

pcow_status pcow_receipt_check(pcow_storage *storage, const char *path, pcow_error *error) {
    PCOW_TRY(pcow_check_scheme(storage, path, error));
    PCOW_TRY(refuse_other_file(storage, path, error));
    if (!pcow_is_local(path))
        return pcow_check_target(storage, path, error);
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *directory = pcow_join(&arena, pcow_parent_of(&arena, path), ".");
    PCOW_TRY(pcow_arena_status(&arena, error));
    if (!*path || faccessat(AT_FDCWD, directory, W_OK, AT_EACCESS) != 0)
        return pcow_in_file(PCOW_FAIL_ERRNO(error, "cannot write the receipt"), error, path);
    return PCOW_OK;
}

static const char *name_for(pcow_arena *arena, pcow_bytes staged) {
    const XXH128_hash_t hash = XXH3_128bits(staged.data, staged.size);
    return pcow_arena_printf(arena, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

static pcow_receipt_place place_for(pcow_arena *arena, const char *path, pcow_bytes staged) {
    if (!pcow_is_local(path))
        return (pcow_receipt_place){path, NULL};
    const int directory = (int)(pcow_base_name(path) - path);
    const char *name = name_for(arena, staged);
    return (pcow_receipt_place){
        path, name ? pcow_arena_printf(arena, "%.*s.pcow-%s", directory, path, name) : NULL};
}

pcow_status pcow_receipt_stage(const pcow_dataset *dataset, const char *staging, const char *path,
                               const char *like, const char *text, pcow_arena *arena,
                               pcow_receipt_place *place, pcow_error *error) {
    PCOW_TRY(pcow_make_absolute(&path, arena, error));
    PCOW_AUTO(pcow_buffer) staged = {0};
    pcow_buffer_printf(&staged, FIRST_LINE);
    pcow_escape(&staged, pcow_bytes_of_text(path), "");
    pcow_buffer_printf(&staged, "\n%s", text);
    const pcow_bytes bytes = pcow_buffer_bytes(&staged);
    const char *staged_path = staging ? pcow_join(arena, staging, STAGED_NAME) : NULL;
    *place = place_for(arena, path, bytes);
    arena->failed |= staged.failed;
    PCOW_TRY(pcow_arena_status(arena, error));
    /* The same request, killed within this second, has left the same name. */
    pcow_receipt_release(*place);
    if (place->reserved) {
        PCOW_TRY(
            pcow_in_file(pcow_write_file_like(place->reserved, like, pcow_bytes_of_text(""), error),
                         error, path));
        PCOW_TRY(pcow_in_file(pcow_flush_parent(place->reserved, error), error, path));
    }
    return staged_path ? pcow_put_file(dataset->run.storage, staged_path, bytes, error) : PCOW_OK;
}

void pcow_receipt_release(pcow_receipt_place place) {
    if (place.reserved)
        (void)pcow_remove_file(NULL, place.reserved, NULL);
}

static pcow_status fill(const char *reserved, const char *text, pcow_error *error) {
    const int file = open(reserved, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat facts = {0};
    const bool is_filled = file >= 0 && fstat(file, &facts) == 0 && facts.st_nlink == 1 &&
                           ftruncate(file, 0) == 0 && dprintf(file, "%s", text) >= 0 &&
                           fsync(file) == 0;
    const pcow_status status = is_filled ? PCOW_OK : PCOW_FAIL_ERRNO(error, "cannot write");
    if (file >= 0)
        close(file);
    return status;
}

static pcow_status set_aside(const pcow_dataset *dataset, const char *path, pcow_arena *arena,
                             pcow_error *error) {
    struct stat facts;
    if (lstat(path, &facts) != 0 ? errno == ENOENT : facts.st_size == 0)
        return PCOW_OK;
    PCOW_TRY(refuse_other_file(NULL, path, error));
    const char *name = path;
    for (unsigned number = 1; name && !pcow_is_absent(name); number++)
        name = pcow_arena_printf(arena, "%s.%u", path, number);
    PCOW_TRY(pcow_arena_status(arena, error));
    PCOW_TRY(pcow_rename(path, name, error));
    pcow_note(dataset, "the earlier receipt is now %s", name);
    return PCOW_OK;
}

static bool holds(pcow_storage *storage, const char *path, const char *text) {
    PCOW_AUTO(pcow_buffer) found = {0};
    return pcow_read_file(storage, path, &found, NULL) == PCOW_OK &&
           pcow_bytes_equal(pcow_buffer_bytes(&found), pcow_bytes_of_text(text));
}

/* With no rename at hand, an earlier object stays, and the new receipt takes a number. */
static pcow_status save_as_object(const pcow_dataset *dataset, const char *path, const char *text,
                                  pcow_arena *arena, const char **saved_as, pcow_error *error) {
    const char *name = path;
    for (unsigned number = 1; name; number++) {
        const pcow_status status =
            pcow_storage_create(dataset->run.storage, name, text, strlen(text), error);
        if (status == PCOW_OK && name != path)
            pcow_note(dataset, "%s exists, so the receipt is %s", path, name);
        if (status == PCOW_OK)
            *saved_as = name;
        if (status != PCOW_CONFLICT || number == MOST_NUMBERED)
            return status;
        name = pcow_arena_printf(arena, "%s.%u", path, number);
    }
    return PCOW_OUT_OF_MEMORY(error);
}

pcow_status pcow_receipt_save(const pcow_dataset *dataset, pcow_receipt_place place,
                              const char *text, pcow_arena *arena, const char **saved_as,
                              pcow_error *error) {
    const char *path = pcow_arena_string(arena, place.path);
    PCOW_TRY(pcow_arena_status(arena, error));
    if (!place.reserved)
        return save_as_object(dataset, path, text, arena, saved_as, error);
    PCOW_TRY(pcow_in_file(fill(place.reserved, text, error), error, path));
    PCOW_TRY(set_aside(dataset, path, arena, error));
    PCOW_TRY(pcow_rename(place.reserved, path, error));
    *saved_as = path;
    return pcow_flush_parent(path, error);
}

pcow_status pcow_receipt_save_or_keep(const pcow_dataset *dataset, const char *workplace,
                                      pcow_receipt_place place, const char *text, pcow_arena *arena,
                                      const char **saved_as, pcow_error *error) {
    pcow_error cause;
    const pcow_status status = pcow_receipt_save(dataset, place, text, arena, saved_as, &cause);
    if (status == PCOW_OK)
        return PCOW_OK;
    if (*saved_as || status == PCOW_NO_MEMORY)
        return pcow_error_pass(&cause, error);
    const char *name = name_for(arena, pcow_bytes_of_text(text));
    const char *path = pcow_arena_printf(arena, "%s/receipt-%s.json", workplace, name ? name : "");
    PCOW_TRY(pcow_arena_status(arena, error));
    PCOW_TRY(pcow_remove_file(dataset->run.storage, path, error));
    PCOW_TRY(pcow_put_file(dataset->run.storage, path, pcow_bytes_of_text(text), error));
    pcow_note(dataset, "a receipt is kept as %s, because of %s: %s", path, place.path,
              cause.message);
    pcow_receipt_release(place);
    return PCOW_OK;
}

static pcow_status recover(const pcow_dataset *dataset, const char *workplace, pcow_bytes staged,
                           pcow_arena *arena, pcow_error *error) {
    const char *line = pcow_arena_text(arena, staged);
    PCOW_TRY(pcow_arena_status(arena, error));
    const size_t start = strlen(FIRST_LINE);
    const char *end = strncmp(line, FIRST_LINE, start) == 0 ? strchr(line + start, '\n') : NULL;
    if (!end || strncmp(end + 1, OPENING, strlen(OPENING)) != 0)
        return PCOW_FAIL(error, PCOW_CORRUPT,
                         "the staged receipt is damaged, or is that of a newer parquet_cow");
    const char *text = end + 1, *saved_as = NULL;
    const char *path =
        pcow_unescape(arena, pcow_bytes_of(line + start, (size_t)(end - line) - start));
    const pcow_receipt_place place = place_for(arena, path, staged);
    if (!path || arena->failed)
        return PCOW_OUT_OF_MEMORY(error);
    if ((!place.reserved || pcow_is_absent(place.reserved)) &&
        holds(dataset->run.storage, path, text))
        return PCOW_OK;
    PCOW_TRY(pcow_receipt_save_or_keep(dataset, workplace, place, text, arena, &saved_as, error));
    if (saved_as)
        pcow_note(dataset, "saved the receipt of an erasure as %s", saved_as);
    return PCOW_OK;
}

pcow_status pcow_receipt_recover(const pcow_dataset *dataset, const char *workplace,
                                 const char *staging, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) staged = {0};
    const char *path = pcow_join(&arena, staging, STAGED_NAME);
    bool found = false;
    PCOW_TRY(pcow_arena_status(&arena, error));
    PCOW_TRY(pcow_has_file(dataset->run.storage, path, &found, error));
    if (!found)
        return PCOW_OK;
    PCOW_TRY(pcow_read_file(dataset->run.storage, path, &staged, error));
    return pcow_in_file(recover(dataset, workplace, pcow_buffer_bytes(&staged), &arena, error),
                        error, path);
}

#include "dataset/table/include.h"

#include <fnmatch.h>

#include "io/path.h"

/* Names, each ended by a zero. */
typedef struct names {
    const char *at;
    const char *end;
} names;

static names split(const char *path, pcow_arena *arena) {
    char *copy = pcow_arena_string(arena, path);
    char *out = copy;
    for (const char *at = path; copy && *(at += strspn(at, "/")); at += strcspn(at, "/")) {
        const size_t size = strcspn(at, "/");
        if (size == 1 && *at == '.')
            continue;
        memcpy(out, at, size);
        out[size] = '\0';
        out += size + 1;
    }
    return (names){copy, out};
}

static const char *next(const char *name) {
    return name + strlen(name) + 1;
}

/* "**" stands for any number of names. Only the latest need ever take more of them. */
static bool matches(names glob, names path, bool floats) {
    const char *glob_again = floats ? glob.at : NULL, *path_again = path.at;
    while (glob.at != glob.end) {
        if (strcmp(glob.at, "**") == 0) {
            glob_again = glob.at = next(glob.at);
            path_again = path.at;
        } else if (path.at != path.end && fnmatch(glob.at, path.at, 0) == 0) {
            glob.at = next(glob.at);
            path.at = next(path.at);
        } else if (glob_again && path_again != path.end) {
            glob.at = glob_again;
            path.at = path_again = next(path_again);
        } else {
            return false;
        }
    }
    return true;
}

/* A table names its files by their whole paths. */
static const char *below_root(const pcow_call *call, const char *name) {
    const pcow_dataset *dataset = call->dataset;
    const char *rest = NULL;
    if (call->listing.format && !(rest = pcow_name_below(dataset->path, name)))
        rest = pcow_name_below(dataset->real_path, name);
    return rest ? rest : name;
}

bool pcow_includes(pcow_call *call, pcow_globs globs, const char *name) {
    if (globs.count == 0)
        return true;
    PCOW_AUTO(pcow_arena) arena = {0};
    const names path = split(below_root(call, name), &arena);
    bool is_included = false;
    for (size_t i = 0; !is_included && i < globs.count; i++) {
        const char *slash = strchr(globs.items[i], '/');
        const names glob = split(globs.items[i], &arena);
        is_included = !arena.failed && matches(glob, path, !slash || !slash[1]);
    }
    call->arena.failed |= arena.failed;
    return is_included;
}

pcow_status pcow_include_mark(pcow_call *call, pcow_globs globs, pcow_error *error) {
    if (globs.items && globs.count == 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "include names no glob; leave it out for all the files");
    for (size_t i = 0; i < globs.count; i++)
        if (!globs.items || !globs.items[i] || !globs.items[i][0] || globs.items[i][0] == '/')
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                             "a glob to include is a path below the dataset's, such as train-*");
    const pcow_listing *listing = &call->listing;
    bool has_any = globs.count == 0 || listing->file_count == 0;
    for (size_t i = 0; globs.count && i < listing->file_count + listing->other_count; i++) {
        listing->files[i].is_excluded = !pcow_includes(call, globs, listing->files[i].name);
        has_any |= !listing->files[i].is_excluded;
    }
    if (!has_any && call->purpose != PCOW_TO_GLANCE && !pcow_is_part(call->dataset))
        pcow_note(call->dataset, "no file matches the globs to include");
    return pcow_arena_status(&call->arena, error);
}

pcow_data_file *pcow_last_included(const pcow_listing *listing) {
    for (size_t i = listing->file_count; i-- > 0;)
        if (!listing->files[i].is_excluded)
            return &listing->files[i];
    return &listing->files[listing->file_count - 1];
}

/* The stem takes the place of the first star in the glob's last name, and nothing that of others.
 */
static const char *fill_in(const char *glob, const char *directory, const char *stem,
                           pcow_arena *arena) {
    const char *form = pcow_base_name(glob), *star = strchr(form, '*');
    /* A name with "=" is a partition's, and readers pass over one that is hidden. */
    if (!star || strpbrk(form, "?[\\=") || strchr("._", *form))
        return NULL;
    PCOW_AUTO(pcow_buffer) name = {0};
    pcow_buffer_printf(&name, "%s%.*s%s", directory, (int)(star - form), form, stem);
    for (const char *rest = star; *rest; rest++)
        if (*rest != '*')
            pcow_buffer_append_u8(&name, (uint8_t)*rest);
    arena->failed |= name.failed;
    const char *filled = pcow_arena_text(arena, pcow_buffer_bytes(&name));
    return !filled || pcow_ends_with(filled, ".parquet")
               ? filled
               : pcow_arena_printf(arena, "%s.parquet", filled);
}

const char *pcow_include_name(pcow_call *call, pcow_globs globs, const char *directory,
                              const char *stem) {
    const char *name = pcow_arena_printf(&call->arena, "%spart-%s.parquet", directory, stem);
    for (size_t i = 0; !(name && pcow_includes(call, globs, name)); i++) {
        if (i == globs.count)
            return NULL;
        name = fill_in(globs.items[i], directory, stem, &call->arena);
    }
    return name;
}

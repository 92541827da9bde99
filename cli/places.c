#include "places.h"

#include "fail.h"

#include <stdlib.h>

/* A file that is yet to be made is known by its directory. */
static char *resolve(const char *path) {
    if (is_url(path))
        return g_strdup(path);
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real_directory = realpath(directory, NULL);
    return real_directory ? g_build_filename(real_directory, name, NULL) : g_strdup(path);
}

bool is_same_place(const char *a, const char *b) {
    g_autofree char *real_a = resolve(a);
    g_autofree char *real_b = resolve(b);
    return g_str_equal(real_a, real_b);
}

static pcow_status keep_apart(const char *flag, const char *path, const char *other_flag,
                              const char *other, pcow_error *error) {
    if (!path || !other || !is_same_place(path, other))
        return PCOW_OK;
    return FAIL(error, PCOW_INVALID_ARGUMENT, path,
                "%s and %s name the same file: give %s another name", flag, other_flag, flag);
}

pcow_status places_check(const request *asked, pcow_error *error) {
    const char *batch = g_strcmp0(asked->from, "-") == 0 ? "/dev/stdin" : asked->from;
    TRY(keep_apart("--output", asked->output, "--from", batch, error));
    TRY(keep_apart("--receipt", asked->receipt, "--from", batch, error));
    return keep_apart("--receipt", asked->receipt, "--output", asked->output, error);
}

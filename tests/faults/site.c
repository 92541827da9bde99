#include "site.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/files.h"
#include "support/check.h"

enum { OPEN_DIRECTORIES = 8, NAME_SIZE = sizeof "site" - 1 };

static char scratch[PATH_MAX];
static uint64_t digest;

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_tree(const char *path) {
    return nftw(path, remove_one, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

int site_open(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    (void)snprintf(scratch, sizeof scratch, "%s/pcow-XXXXXX", parent ? parent : "/tmp");
    return !mkdtemp(scratch) || chdir(scratch) || mkdir("site", 0777) || mkdir(DATA, 0777);
}

int site_close(void **state) {
    (void)state;
    return chdir("/") || remove_tree(scratch);
}

/* From "site" to "kept", or back. A link keeps the identity by which an index knows a file. */
static int mirror_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)place;
    char twin[PATH_MAX];
    (void)snprintf(twin, sizeof twin, "%s%s", path[0] == 's' ? "kept" : "site", path + NAME_SIZE);
    return kind == FTW_D ? mkdir(twin, 0777) : link(path, twin);
}

void site_keep(void) {
    (void)remove_tree("kept");
    assert_int_equal(nftw("site", mirror_one, OPEN_DIRECTORIES, FTW_PHYS), 0);
}

void site_restore(void) {
    assert_int_equal(remove_tree("site"), 0);
    assert_int_equal(nftw("kept", mirror_one, OPEN_DIRECTORIES, FTW_PHYS), 0);
}

static int digest_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)place;
    if (kind == FTW_D)
        return 0;
    pcow_buffer bytes = {0};
    const pcow_status read = pcow_read_file(NULL, path, &bytes, NULL);
    digest += XXH64(bytes.data, bytes.size, 0);
    pcow_buffer_free(&bytes);
    return (int)read;
}

uint64_t site_digest(const char *directory) {
    digest = 0;
    assert_int_equal(nftw(directory, digest_one, OPEN_DIRECTORIES, FTW_PHYS), 0);
    return digest;
}

size_t site_open_descriptors(void) {
    size_t count = 0;
    for (int descriptor = 0; descriptor < 64; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

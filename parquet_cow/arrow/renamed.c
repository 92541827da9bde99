/* A stream whose columns have other names. Its arrays pass through untouched. */
#include <errno.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/arguments.h"
#include "base/names.h"
#include "parquet_cow/file.h"

typedef struct renamed {
    struct ArrowArrayStream inner;
    const char **names;
    const char **new_names;
    size_t count;
    const char *failure; /* or NULL */
    pcow_arena arena;
} renamed;

/* The producer may free a field's name, so it gets its own back before the field is released. */
typedef struct renamed_field {
    struct ArrowSchema own;
    char name[];
} renamed_field;

static void release_field(struct ArrowSchema *field) {
    renamed_field *made = field->private_data;
    *field = made->own;
    free(made);
    field->release(field);
}

static bool rename_field(struct ArrowSchema *field, const char *name) {
    const size_t size = strlen(name) + 1;
    renamed_field *made = malloc(sizeof *made + size);
    if (!made)
        return false;
    made->own = *field;
    field->name = memcpy(made->name, name, size);
    field->private_data = made;
    field->release = release_field;
    return true;
}

/* NULL, or a name that no column took. A stream with no columns has no name to mistake. */
static const char *find_unmet(const renamed *self, const struct ArrowSchema *schema) {
    for (size_t n = 0; schema->children && schema->n_children > 0 && n < self->count; n++) {
        bool is_met = false;
        for (int64_t i = 0; !is_met && i < schema->n_children; i++) {
            const struct ArrowSchema *field = schema->children[i];
            is_met = field && field->name && pcow_same_name(field->name, self->names[n]);
        }
        if (!is_met)
            return self->names[n];
    }
    return NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    renamed *self = stream->private_data;
    const int code = self->inner.get_schema(&self->inner, out);
    const char *unmet = code == 0 ? find_unmet(self, out) : NULL;
    if (unmet) {
        self->failure =
            pcow_arena_printf(&self->arena, "there is no column \"%s\" to rename", unmet);
        out->release(out);
        return self->failure ? EINVAL : ENOMEM;
    }
    for (int64_t i = 0; code == 0 && out->children && i < out->n_children; i++) {
        struct ArrowSchema *field = out->children[i];
        const size_t found = field && field->name && field->release
                                 ? pcow_name_find(self->names, self->count, field->name)
                                 : SIZE_MAX;
        if (found != SIZE_MAX && !rename_field(field, self->new_names[found])) {
            out->release(out);
            return ENOMEM;
        }
    }
    return code;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    struct ArrowArrayStream *inner = &((renamed *)stream->private_data)->inner;
    return inner->get_next(inner, out);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    renamed *self = stream->private_data;
    if (self->failure)
        return self->failure;
    return self->inner.get_last_error ? self->inner.get_last_error(&self->inner) : NULL;
}

static void release(struct ArrowArrayStream *stream) {
    renamed *self = stream->private_data;
    self->inner.release(&self->inner);
    pcow_arena_free(&self->arena);
    free(self);
    stream->release = NULL;
}

static pcow_status keep_names(const char *const *names, size_t count, pcow_arena *arena,
                              const char ***kept, pcow_error *error) {
    *kept = PCOW_NEW(arena, const char *, count);
    for (size_t i = 0; *kept && i < count; i++) {
        if (!names || !names[i])
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a renaming lacks a name");
        (*kept)[i] = pcow_arena_string(arena, names[i]);
    }
    return pcow_arena_status(arena, error);
}

pcow_status pcow_rows_rename(struct ArrowArrayStream *rows, const char *const *names,
                             const char *const *new_names, size_t count, pcow_error *error) {
    PCOW_REQUIRE(rows, error);
    PCOW_REQUIRE(rows->release, error);
    renamed *self = calloc(1, sizeof *self);
    pcow_status status = self ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
    if (self) {
        *self = (renamed){*rows, .count = count};
        *rows = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
        status = keep_names(names, count, &self->arena, &self->names, error);
    }
    if (status == PCOW_OK)
        status = keep_names(new_names, count, &self->arena, &self->new_names, error);
    if (status != PCOW_OK)
        rows->release(rows);
    return status;
}

#include "arrow/owned.h"

#include <stdlib.h>

#include "base/arena.h"

typedef struct array_parts {
    const void *shown[3]; /* what the consumer sees, which may leave one out */
    void *buffers[3];
    struct ArrowArray *children;
    struct ArrowArray *pointers[];
} array_parts;

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    pcow_arena_free(schema->private_data);
    free(schema->private_data);
    schema->release = NULL;
}

pcow_status pcow_owned_schema(struct ArrowSchema *schema, const char *format, const char *name,
                              pcow_bytes metadata, size_t children, pcow_error *error) {
    pcow_arena *arena = calloc(1, sizeof *arena);
    PCOW_TRY_MEMORY(arena, error);
    *schema = (struct ArrowSchema){.release = release_schema, .private_data = arena};
    schema->format = pcow_arena_string(arena, format);
    schema->name = pcow_arena_string(arena, name);
    schema->metadata = metadata.size ? pcow_arena_text(arena, metadata) : NULL;
    schema->children = PCOW_NEW(arena, struct ArrowSchema *, children);
    struct ArrowSchema *fields = PCOW_NEW(arena, struct ArrowSchema, children);
    PCOW_TRY(pcow_arena_status(arena, error));
    for (size_t i = 0; i < children; i++)
        schema->children[i] = &fields[i];
    schema->n_children = (int64_t)children;
    return PCOW_OK;
}

static void release_array(struct ArrowArray *array) {
    array_parts *parts = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (parts->children[i].release)
            parts->children[i].release(&parts->children[i]);
    for (size_t i = 0; i < PCOW_COUNT_OF(parts->buffers); i++)
        free(parts->buffers[i]);
    free(parts->children);
    free(parts);
    array->release = NULL;
}

pcow_status pcow_owned_array(struct ArrowArray *array, size_t children, pcow_error *error) {
    array_parts *parts = calloc(1, sizeof *parts + children * sizeof *parts->pointers);
    PCOW_TRY_MEMORY(parts, error);
    *array = (struct ArrowArray){.buffers = parts->shown,
                                 .children = parts->pointers,
                                 .release = release_array,
                                 .private_data = parts};
    if (children > 0 && !(parts->children = calloc(children, sizeof *parts->children)))
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < children; i++)
        parts->pointers[i] = &parts->children[i];
    array->n_children = (int64_t)children;
    return PCOW_OK;
}

void *pcow_owned_buffer(struct ArrowArray *array, size_t count, size_t width) {
    array_parts *parts = array->private_data;
    const size_t size = pcow_size_multiply(count, width);
    void *buffer = size <= PTRDIFF_MAX ? malloc(size ? size : 1) : NULL;
    parts->shown[array->n_buffers] = parts->buffers[array->n_buffers] = buffer;
    array->n_buffers++;
    return buffer;
}

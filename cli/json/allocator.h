/* yajl does not check its allocations. GLib's end the program, with a message, when one fails. */
#ifndef PCOW_CLI_JSON_ALLOCATOR_H
#define PCOW_CLI_JSON_ALLOCATOR_H

#include <glib.h>
#include <yajl/yajl_common.h>

static inline void *json_allocate(void *context, size_t size) {
    (void)context;
    return g_malloc(size);
}

static inline void *json_reallocate(void *context, void *memory, size_t size) {
    (void)context;
    return g_realloc(memory, size);
}

static inline void json_release(void *context, void *memory) {
    (void)context;
    g_free(memory);
}

#define JSON_ALLOCATOR (&(yajl_alloc_funcs){json_allocate, json_reallocate, json_release, NULL})

#endif

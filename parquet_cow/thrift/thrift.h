/* Thrift's compact protocol, as a tree that keeps every field, known or not.
 *
 * The getters take NULL and a field of the wrong type as "absent", and the setters do nothing to
 * NULL. So a chain of them needs no checks: ask the arena's status at the end. */
#ifndef PCOW_THRIFT_THRIFT_H
#define PCOW_THRIFT_THRIFT_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"

/* The protocol's numbers. */
typedef enum pcow_thrift_type {
    PCOW_THRIFT_BOOL = 1,
    PCOW_THRIFT_I8 = 3,
    PCOW_THRIFT_I16 = 4,
    PCOW_THRIFT_I32 = 5,
    PCOW_THRIFT_I64 = 6,
    PCOW_THRIFT_DOUBLE = 7,
    PCOW_THRIFT_BINARY = 8,
    PCOW_THRIFT_LIST = 9,
    PCOW_THRIFT_SET = 10,
    PCOW_THRIFT_MAP = 11,
    PCOW_THRIFT_STRUCT = 12,
    PCOW_THRIFT_UUID = 13
} pcow_thrift_type;

typedef struct pcow_thrift {
    int16_t id; /* as a field of a struct */
    uint8_t type;
    uint8_t item_type; /* of a list or set; of a map, the key's type times 16 plus the value's */
    uint32_t count;    /* of bytes, fields or items; a map's keys and values alternate */
    union {
        int64_t integer; /* a bool is 0 or 1 */
        double real;
        const uint8_t *bytes;
        struct pcow_thrift *items;
    };
} pcow_thrift;

/* Reads one struct. Its binaries point into the input. When the input ends too early, the result
 * is PCOW_CORRUPT and `in->failed` is set. `what` names the struct for errors. */
pcow_status pcow_thrift_read(pcow_cursor *in, const char *what, pcow_arena *arena,
                             pcow_thrift *root, pcow_error *error);

void pcow_thrift_write(const pcow_thrift *root, pcow_buffer *out);

/* The same for a tree that was built in `arena`, which it frees. It fails if either ran out. */
pcow_status pcow_thrift_finish(const pcow_thrift *root, pcow_arena *arena, pcow_buffer *out,
                               pcow_error *error);

/* A copy that can be changed without touching `from`. Binaries are shared. */
pcow_thrift pcow_thrift_clone(pcow_arena *arena, const pcow_thrift *from);

/* Clones `count` items, and returns the place after them. */
pcow_thrift *pcow_thrift_clone_all(pcow_arena *arena, const pcow_thrift *from, size_t count,
                                   pcow_thrift *to);

/* Getters. Any width of integer counts as the type I64. */

pcow_thrift *pcow_thrift_field(const pcow_thrift *parent, int id, pcow_thrift_type type);
pcow_thrift *pcow_thrift_struct(const pcow_thrift *parent, int id);
pcow_thrift *pcow_thrift_list(const pcow_thrift *parent, int id, pcow_thrift_type item_type);
int64_t pcow_thrift_int(const pcow_thrift *parent, int id, int64_t absent);
bool pcow_thrift_bool(const pcow_thrift *parent, int id, bool absent);

static inline pcow_thrift *pcow_thrift_structs(const pcow_thrift *parent, int id) {
    return pcow_thrift_list(parent, id, PCOW_THRIFT_STRUCT);
}

/* A copy of a list of exactly `count` integers, or else NULL. */
int64_t *pcow_thrift_integers(const pcow_thrift *parent, int id, size_t count, pcow_arena *arena);

/* `data` is NULL when the field is absent. */
pcow_bytes pcow_thrift_binary(const pcow_thrift *parent, int id);

static inline pcow_bytes pcow_thrift_bytes(const pcow_thrift *binary) {
    return pcow_bytes_of(binary->bytes, binary->count);
}

/* Setters replace a field or add it in order. Adding or removing one moves its siblings, so
 * pointers to those go stale; pointers to what is inside them do not. */

void pcow_thrift_set_int(pcow_arena *arena, pcow_thrift *parent, int id, pcow_thrift_type type,
                         int64_t value);
void pcow_thrift_set_i32(pcow_arena *arena, pcow_thrift *parent, int id, int64_t value);
void pcow_thrift_set_i64(pcow_arena *arena, pcow_thrift *parent, int id, int64_t value);
void pcow_thrift_set_bool(pcow_arena *arena, pcow_thrift *parent, int id, bool value);

/* The bytes are copied. */
void pcow_thrift_set_binary(pcow_arena *arena, pcow_thrift *parent, int id, pcow_bytes value);

/* Returns the new, empty struct. */
pcow_thrift *pcow_thrift_set_struct(pcow_arena *arena, pcow_thrift *parent, int id);

/* Returns the new list's items, which are zero or empty. */
pcow_thrift *pcow_thrift_set_list(pcow_arena *arena, pcow_thrift *parent, int id,
                                  pcow_thrift_type item_type, size_t count);
pcow_thrift *pcow_thrift_set_structs(pcow_arena *arena, pcow_thrift *parent, int id, size_t count);

/* Sets a field to any value, whose contents are shared. */
pcow_thrift *pcow_thrift_set(pcow_arena *arena, pcow_thrift *parent, int id, pcow_thrift value);

void pcow_thrift_remove(pcow_thrift *parent, int id);

static inline pcow_thrift pcow_thrift_new_struct(void) {
    return (pcow_thrift){.type = PCOW_THRIFT_STRUCT};
}

#endif

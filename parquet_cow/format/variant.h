/* The binary form of a VARIANT, as far as it takes to check one and to join a shredded one.
 *
 * A value is written at the end of a buffer. An array's or an object's members come first, and
 * closing it puts its header in front of them. */
#ifndef PCOW_FORMAT_VARIANT_H
#define PCOW_FORMAT_VARIANT_H

#include "base/buffer.h"
#include "format/schema.h"

/* A group's "metadata", "value" or "typed_value", or NULL. */
const pcow_node *pcow_variant_part(const pcow_node *group, const char *name);

/* Whether a VARIANT's group is more than the two required leaves that hold each value whole. */
bool pcow_variant_is_shredded(const pcow_node *group);

static inline bool pcow_is_whole_variant(const pcow_node *node) {
    return node->type.logical == PCOW_LOGICAL_VARIANT && !pcow_variant_is_shredded(node);
}

typedef struct pcow_variant_member {
    size_t start;    /* in the buffer */
    pcow_bytes name; /* this and the next of an object's field */
    uint32_t id;
} pcow_variant_member;

void pcow_variant_put_null(pcow_buffer *out);

/* False if no VARIANT is shredded as this type. */
bool pcow_variant_put_primitive(pcow_buffer *out, const pcow_type *type, pcow_bytes value);

/* Finds the number of the member's name. This and the next are false for bytes that are damaged. */
bool pcow_variant_find_id(pcow_bytes metadata, pcow_variant_member *member);

/* Writes the fields of an object, and adds them to `members`. */
bool pcow_variant_put_fields(pcow_buffer *out, pcow_bytes metadata, pcow_bytes object,
                             pcow_buffer *members);

/* Closes what began at `start`. It sorts an object's members, and is false if two are alike. */
bool pcow_variant_close(pcow_buffer *out, size_t start, bool is_object,
                        pcow_variant_member *members, size_t count);

/* NULL, or the part that breaks the encoding: "metadata" or "value". `is_text` tells UTF-8. */
const char *pcow_variant_fault(pcow_bytes metadata, pcow_bytes value, bool (*is_text)(pcow_bytes));

#endif

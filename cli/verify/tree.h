/* Thrift structs as Apache Thrift's own compact protocol reads them, with no schema. */
#ifndef PCOW_CLI_VERIFY_TREE_H
#define PCOW_CLI_VERIFY_TREE_H

#include <parquet_cow/io.h>
#include <thrift/c_glib/protocol/thrift_protocol.h>

/* A Thrift transport that moves a cursor over a file. c_glib's own memory buffer shifts all the
 * bytes that are left at every read, which takes seconds on a large footer. */
typedef struct CursorTransport {
    ThriftTransport parent;
    const pcow_source *source;
    uint64_t position;
    uint64_t window_start;
    size_t window_size;
    uint8_t window[4096];
} CursorTransport;

/* Free it with g_object_unref. */
CursorTransport *cursor_transport_new(const pcow_source *source);

typedef struct tree {
    ThriftType type;
    gint16 id; /* as a field of its struct */
    int64_t integer;
    gpointer bytes;
    guint32 size;
    GPtrArray *items; /* of a struct, list, set or map */
} tree;

/* Reads the struct at the cursor, and leaves the cursor after it. NULL on failure. */
tree *tree_read(CursorTransport *transport, GError **error);

void tree_free(tree *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tree, tree_free)

/* These take NULL for a node that is absent, so that calls can be chained. */
const tree *tree_field(const tree *node, int id);
const tree *tree_item(const tree *node, size_t index);
size_t tree_count(const tree *node);

/* A field that is an integer, or `absent`. */
int64_t tree_integer(const tree *node, int id, int64_t absent);

#endif

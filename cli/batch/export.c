#include "batch/export.h"

#include <parquet_cow/dataset.h>

enum { MOST_BUFFERS = 3 };

/* Arrow's metadata, with one key and an empty value. */
static const struct __attribute__((packed)) {
    int32_t count, key_size;
    char key[sizeof PCOW_UNTYPED_KEY - 1] __attribute__((nonstring));
    int32_t value_size;
} UNTYPED = {1, sizeof UNTYPED.key, PCOW_UNTYPED_KEY, 0};

static void *zeroed(size_t count, size_t size) {
    return g_malloc0_n(count + 1, size);
}

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
        g_free(schema->children[i]);
    }
    g_free(schema->children);
    g_free(schema->private_data);
    schema->release = NULL;
}

/* `format` must be a constant. */
static void start_schema(struct ArrowSchema *schema, const char *format, const char *name,
                         int64_t flags, size_t children) {
    char *own_name = g_strdup(name);
    *schema = (struct ArrowSchema){.format = format,
                                   .name = own_name,
                                   .flags = flags,
                                   .n_children = (int64_t)children,
                                   .children = zeroed(children, sizeof(void *)),
                                   .release = release_schema,
                                   .private_data = own_name};
    for (size_t i = 0; i < children; i++)
        schema->children[i] = zeroed(0, sizeof *schema);
}

static void copy_schema(const struct ArrowSchema *from, struct ArrowSchema *to) {
    start_schema(to, from->format, from->name, from->flags, (size_t)from->n_children);
    to->metadata = from->metadata;
    for (int64_t i = 0; i < from->n_children; i++)
        copy_schema(from->children[i], to->children[i]);
}

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
        g_free(array->children[i]);
    }
    for (int64_t i = 0; i < array->n_buffers; i++)
        g_free((void *)array->buffers[i]);
    g_free(array->children);
    g_free(array->buffers);
    array->release = NULL;
}

/* The two halves of one exported column. */
typedef struct pair {
    struct ArrowSchema *schema;
    struct ArrowArray *array;
} pair;

static pair child_of(pair parent, size_t index) {
    return (pair){parent.schema->children[index], parent.array->children[index]};
}

static void start(pair out, const char *format, const char *name, size_t length, size_t children) {
    start_schema(out.schema, format, name, ARROW_FLAG_NULLABLE, children);
    *out.array = (struct ArrowArray){.length = (int64_t)length,
                                     .n_children = (int64_t)children,
                                     .buffers = zeroed(MOST_BUFFERS, sizeof(void *)),
                                     .children = zeroed(children, sizeof(void *)),
                                     .release = release_array};
    for (size_t i = 0; i < children; i++)
        out.array->children[i] = zeroed(0, sizeof *out.array);
}

static void give(pair out, void *memory) {
    out.array->buffers[out.array->n_buffers++] = memory;
}

static void give_validity(pair out, const column *cells) {
    uint8_t *bits = zeroed(column_size(cells) / 8, 1);
    for (size_t i = 0; i < column_size(cells); i++) {
        const bool is_given = cells->states->str[i] == CELL_GIVEN;
        bits[i / 8] |= (uint8_t)(is_given << i % 8);
        out.array->null_count += !is_given;
    }
    give(out, bits);
}

static void give_narrow_offsets(pair out, const column *cells) {
    int32_t *offsets = zeroed(column_size(cells), sizeof *offsets);
    for (size_t i = 0; i <= column_size(cells); i++)
        offsets[i] = (int32_t)column_offset(cells, i);
    give(out, offsets);
}

static void export_column(column *cells, pair out);

static void export_values(column *cells, pair out) {
    static const char *const NESTED[] = {
        [KIND_STRUCT] = "+s", [KIND_LIST] = "+l", [KIND_MAP] = "+m"};
    /* A struct that is only ever null or {} still needs a field to say so. */
    if (cells->kind == KIND_STRUCT && cells->parent && column_child_count(cells) == 0 &&
        cells->type->n_children > 0)
        column_add_field(cells, cells->type->children[0]->name, cells->type->children[0]);

    const char *format = column_is_leaf(cells) ? cells->format : NESTED[cells->kind];
    start(out, format, cells->name, column_size(cells), column_child_count(cells));
    give_validity(out, cells);
    if (column_is_leaf(cells)) {
        give(out, g_array_steal(cells->offsets, NULL));
        give(out, g_string_free(g_steal_pointer(&cells->text), FALSE));
    } else if (cells->kind != KIND_STRUCT) {
        give_narrow_offsets(out, cells);
    }
    for (size_t i = 0; i < column_child_count(cells); i++)
        export_column(column_child(cells, i), child_of(out, i));
}

static void export_column(column *cells, pair out) {
    const size_t length = column_size(cells);
    if (length == 0 || !memchr(cells->states->str, CELL_ABSENT, length)) {
        export_values(cells, out);
        return;
    }
    int8_t *choices = zeroed(length, 1);
    for (size_t i = 0; i < length; i++)
        choices[i] = (int8_t)(cells->states->str[i] == CELL_ABSENT);
    start(out, "+us:0,1", cells->name, length, 2);
    give(out, choices);
    export_values(cells, child_of(out, 0));
    start(child_of(out, 1), "n", "unchanged", length, 0);
    child_of(out, 1).array->null_count = (int64_t)length;
}

typedef struct stream_state {
    struct ArrowSchema schema;
    struct ArrowArray array;
} stream_state;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    copy_schema(&((stream_state *)stream->private_data)->schema, out);
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    stream_state *state = stream->private_data;
    *out = state->array;
    state->array.release = NULL;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream_state *state = stream->private_data;
    release_schema(&state->schema);
    if (state->array.release)
        release_array(&state->array);
    g_free(state);
    stream->release = NULL;
}

void export_stream(column *root, struct ArrowArrayStream *stream) {
    stream_state *state = zeroed(0, sizeof *state);
    export_values(root, (pair){&state->schema, &state->array});
    for (int64_t i = 0; i < state->schema.n_children; i++)
        state->schema.children[i]->metadata = (const char *)&UNTYPED;
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, state};
}

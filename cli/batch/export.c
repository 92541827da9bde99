/* Hands the columns of a text batch to the library, as Arrow. A column with absent cells becomes a
 * sparse union of its values and a null named "unchanged". */
#include "batch/sheet.h"

#include <parquet_cow/dataset.h>

enum { MOST_BUFFERS = 3 };

/* Arrow's metadata, with one key. Its value is as long as `value_size` says. */
static const struct __attribute__((packed)) {
    int32_t count, key_size;
    char key[sizeof PCOW_UNTYPED_KEY - 1] __attribute__((nonstring));
    int32_t value_size;
    char value[sizeof PCOW_UNTYPED_QUOTED];
} UNTYPED = {1, sizeof UNTYPED.key, PCOW_UNTYPED_KEY, 0, ""},
  QUOTED_TEXT = {1, sizeof UNTYPED.key, PCOW_UNTYPED_KEY, sizeof UNTYPED.value - 1,
                 PCOW_UNTYPED_QUOTED};

/* The two halves of one exported column. Each root's private data is a list of all the memory of
 * its half, so a child lasts only as long as its root. The library moves none out. */
typedef struct pair {
    struct ArrowSchema *schema;
    struct ArrowArray *array;
    GPtrArray *schema_memory;
    GPtrArray *array_memory;
} pair;

static void release_schema(struct ArrowSchema *schema) {
    g_clear_pointer(&schema->private_data, g_ptr_array_unref);
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    g_clear_pointer(&array->private_data, g_ptr_array_unref);
    array->release = NULL;
}

static void free_kept(void *kept) {
    store_free(kept);
    g_free(kept);
}

static void *keep_store(GPtrArray *memory, store bytes) {
    g_ptr_array_add(memory, g_memdup2(&bytes, sizeof bytes));
    return bytes.data;
}

static void *keep(GPtrArray *memory, void *block) {
    return keep_store(memory, (store){.data = block});
}

static pair add_child(pair parent) {
    pair child = parent;
    child.schema = keep(parent.schema_memory, g_new(struct ArrowSchema, 1));
    child.array = keep(parent.array_memory, g_new(struct ArrowArray, 1));
    parent.schema->children[parent.schema->n_children++] = child.schema;
    parent.array->children[parent.array->n_children++] = child.array;
    return child;
}

/* Leaves room for the children. `format` must be a constant. */
static void start(pair out, const char *format, const char *name, size_t length, size_t children) {
    *out.schema = (struct ArrowSchema){.format = format,
                                       .name = keep(out.schema_memory, g_strdup(name)),
                                       .flags = ARROW_FLAG_NULLABLE,
                                       .children = keep(out.schema_memory, g_new(void *, children)),
                                       .release = release_schema};
    *out.array = (struct ArrowArray){.length = (int64_t)length,
                                     .buffers = keep(out.array_memory, g_new(void *, MOST_BUFFERS)),
                                     .children = keep(out.array_memory, g_new(void *, children)),
                                     .release = release_array};
}

static void give(pair out, store *buffer) {
    out.array->buffers[out.array->n_buffers++] = keep_store(out.array_memory, store_take(buffer));
}

static void give_validity(pair out, const column *cells) {
    store bits = {.home = cells->states.home};
    const size_t size = column_size(cells) / 8 + 1;
    if (store_reserve(&bits, size))
        memset(bits.data, 0, size);
    for (size_t i = 0; bits.data && i < column_size(cells); i++) {
        const bool is_given = column_state(cells, i) == CELL_GIVEN;
        STORED(uint8_t, bits)[i / 8] |= (uint8_t)(is_given << i % 8);
        out.array->null_count += !is_given;
    }
    give(out, &bits);
}

static void export_column(column *cells, pair out);

/* The library takes a list of pairs for a map. */
static void export_values(column *cells, pair out) {
    /* A struct that is only ever null or {} still needs a field to say so. */
    if (cells->kind == KIND_STRUCT && cells->parent && column_child_count(cells) == 0 &&
        cells->type && cells->type->n_children > 0)
        column_add_field(cells, cells->type->children[0]->name, cells->type->children[0]);

    const char *nested = cells->kind == KIND_STRUCT ? "+s" : "+L";
    start(out, column_is_leaf(cells) ? cells->format : nested, cells->name, column_size(cells),
          column_child_count(cells));
    if (cells->is_quoted)
        out.schema->metadata = (const char *)&QUOTED_TEXT;
    give_validity(out, cells);
    column *values = cells->respelled ? cells->respelled : cells;
    if (cells->kind != KIND_STRUCT)
        give(out, &values->offsets);
    if (column_is_leaf(cells))
        give(out, &values->values);
    for (size_t i = 0; i < column_child_count(cells); i++)
        export_column(column_child(cells, i), add_child(out));
}

static void export_column(column *cells, pair out) {
    const size_t length = column_size(cells);
    if (length == 0 || !memchr(cells->states.data, CELL_ABSENT, length)) {
        export_values(cells, out);
        return;
    }
    store choices = {.home = cells->states.home};
    for (size_t i = 0; i < length; i++)
        store_add(&choices, &(bool){column_state(cells, i) == CELL_ABSENT}, 1);
    start(out, "+us:0,1", cells->name, length, 2);
    give(out, &choices);
    export_values(cells, add_child(out));
    start(add_child(out), "n", "unchanged", length, 0);
    out.array->children[1]->null_count = (int64_t)length;
}

typedef struct stream_state {
    struct ArrowSchema schema;
    struct ArrowArray array;
} stream_state;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    *out = ((stream_state *)stream->private_data)->schema;
    g_ptr_array_ref(out->private_data);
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

void sheet_export(sheet *rows, struct ArrowArrayStream *stream) {
    stream_state *state = g_new(stream_state, 1);
    const pair root = {&state->schema, &state->array, g_ptr_array_new_with_free_func(free_kept),
                       g_ptr_array_new_with_free_func(free_kept)};
    export_values(rows->root, root);
    state->schema.private_data = root.schema_memory;
    state->array.private_data = root.array_memory;
    for (int64_t i = 0; i < state->schema.n_children; i++)
        if (!state->schema.children[i]->metadata)
            state->schema.children[i]->metadata = (const char *)&UNTYPED;
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, state};
}

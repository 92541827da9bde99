/* Turns levels back into nesting.
 *
 * The array of a shape has an entry for each row, or inside a list for each element of that list.
 * Any leaf below the shape can tell them, so the first is asked, and the others must agree. */
#include "arrow/export_values.h"
#include "arrow/owned.h"
#include "arrow/shape.h"

typedef struct assembly {
    const pcow_export *what;
    const pcow_records *const *leaves;
    size_t rows;
    struct ArrowArray *array;
} assembly;

/* The slots of one leaf, and the list around the shape that is read from them. */
typedef struct source {
    const pcow_records *records;
    size_t slots;
    const pcow_node *repeated; /* NULL outside of lists */
} source;

static bool starts_entry(const pcow_records *records, size_t slot, const pcow_node *repeated) {
    if (!repeated)
        return pcow_records_repetition(records, slot) == 0;
    return records->repetition.data[slot] <= repeated->repetition_level &&
           records->definition.data[slot] >= repeated->definition_level;
}

/* Where every slot is a row, whole bytes of the bitmap are made at once. */
static size_t mark_flat(const source *from, uint8_t present, uint8_t *bits, size_t *nulls) {
    const uint8_t *levels = from->records->definition.data;
    const size_t bytes = from->slots / 8;
    if (present == 0 || pcow_count_level(levels, 8 * bytes, present) == 8 * bytes) {
        memset(bits, 0xFF, bytes);
        return 8 * bytes;
    }
    size_t valid = 0;
    for (size_t byte = 0; byte < bytes; byte++, levels += 8) {
        unsigned gathered = 0;
        for (unsigned bit = 0; bit < 8; bit++) {
            gathered |= (unsigned)(levels[bit] >= present) << bit;
            valid += levels[bit] >= present;
        }
        bits[byte] = (uint8_t)gathered;
    }
    *nulls = 8 * bytes - valid;
    return 8 * bytes;
}

/* Gives the array its length, and a bit for each entry in which the shape is present. */
static pcow_status mark_entries(const source *from, uint8_t present, struct ArrowArray *array,
                                pcow_error *error) {
    uint8_t *bits = pcow_owned_buffer(array, from->slots / 8 + 1, 1);
    PCOW_TRY_MEMORY(bits, error);
    memset(bits, 0, from->slots / 8 + 1);
    size_t nulls = 0;
    size_t length =
        from->records->leaf->max_repetition ? 0 : mark_flat(from, present, bits, &nulls);
    for (size_t slot = length; slot < from->slots; slot++) {
        if (!starts_entry(from->records, slot, from->repeated))
            continue;
        const bool is_present = pcow_records_definition(from->records, slot) >= present;
        bits[length / 8] |= (uint8_t)(is_present << length % 8);
        nulls += !is_present;
        length++;
    }
    array->length = (int64_t)length;
    array->null_count = (int64_t)nulls;
    return PCOW_OK;
}

static pcow_status add_offsets(const source *from, const pcow_node *repeated,
                               struct ArrowArray *array, pcow_error *error) {
    if (from->slots > INT32_MAX)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "over 2^31 elements do not fit an Arrow list");
    int32_t *offsets = pcow_owned_buffer(array, (size_t)array->length + 1, sizeof *offsets);
    PCOW_TRY_MEMORY(offsets, error);
    int32_t elements = 0;
    for (size_t slot = 0; slot < from->slots; slot++) {
        if (starts_entry(from->records, slot, from->repeated))
            *offsets++ = elements;
        elements += starts_entry(from->records, slot, repeated);
    }
    *offsets = elements;
    return PCOW_OK;
}

static pcow_status assemble(const assembly *work, const pcow_shape *shape,
                            const pcow_node *repeated, struct ArrowArray *array, pcow_error *error);

static pcow_status assemble_children(const assembly *work, const pcow_shape *shape,
                                     const source *from, struct ArrowArray *array,
                                     pcow_error *error) {
    if (shape->repeated)
        PCOW_TRY(add_offsets(from, shape->repeated, array, error));
    for (size_t i = 0; i < pcow_shape_child_count(shape); i++) {
        const pcow_shape child = pcow_shape_child(shape, i);
        PCOW_TRY(pcow_in_column(assemble(work, &child,
                                         shape->repeated ? shape->repeated : from->repeated,
                                         array->children[i], error),
                                error, child.node->path));
        if (!shape->repeated && array->children[i]->length != array->length)
            return PCOW_FAIL(error, PCOW_CORRUPT,
                             "its fields disagree on the lengths of the lists around them");
    }
    return PCOW_OK;
}

static pcow_status assemble(const assembly *work, const pcow_shape *shape,
                            const pcow_node *repeated, struct ArrowArray *array,
                            pcow_error *error) {
    const pcow_node *node = shape->node;
    const pcow_records *records = work->leaves[node->first_leaf];
    const source from = {records, pcow_records_next(records, (pcow_span){0}, work->rows).slots,
                         repeated};
    PCOW_TRY(pcow_owned_array(array, pcow_shape_child_count(shape), error));
    PCOW_TRY(mark_entries(&from, shape->present, array, error));
    if (array->null_count > 0 && node->repetition == PCOW_OPTIONAL && !shape->is_nullable)
        return PCOW_FAIL(error, PCOW_CORRUPT, "a key of a map is null");
    const pcow_type type = pcow_exported_type(work->what, node);
    PCOW_TRY(shape->kind == PCOW_SHAPE_PRIMITIVE
                 ? pcow_export_values(&type, &records->values, array, error)
                 : assemble_children(work, shape, &from, array, error));
    /* Under a null struct a required field has a filler, not a null. */
    if (array->n_buffers > 0 && (array->null_count == 0 || !shape->is_nullable)) {
        array->buffers[0] = NULL;
        array->null_count = 0;
    }
    return PCOW_OK;
}

static pcow_status assemble_column(void *context, size_t index, pcow_error *error) {
    const assembly *work = context;
    const pcow_shape shape = pcow_shape_of(work->what->columns[index]);
    return pcow_in_column(assemble(work, &shape, NULL, work->array->children[index], error), error,
                          shape.node->path);
}

static pcow_status assemble_all(assembly *work, pcow_pool *pool, pcow_error *error) {
    const size_t count = work->what->column_count;
    PCOW_TRY(pcow_owned_array(work->array, count, error));
    work->array->length = (int64_t)work->rows;
    work->array->n_buffers = 1;
    if (pool)
        return pcow_pool_for(pool, count, assemble_column, work, error);
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(assemble_column(work, i, error));
    return PCOW_OK;
}

pcow_status pcow_export_rows(const pcow_export *what, const pcow_records *const *leaves,
                             size_t rows, pcow_pool *pool, struct ArrowArray *array,
                             pcow_error *error) {
    *array = (struct ArrowArray){0};
    assembly work = {what, leaves, rows, array};
    const pcow_status status = assemble_all(&work, pool, error);
    if (status != PCOW_OK && array->release)
        array->release(array);
    return status;
}

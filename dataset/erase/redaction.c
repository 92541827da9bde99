#include "dataset/erase/redaction.h"

#include "base/names.h"
#include "dataset/locate/locate.h"
#include "surgery/leaf_reader.h"

pcow_status pcow_redaction_check(const pcow_forget_options *options, pcow_call *call,
                                 pcow_error *error) {
    for (size_t i = 0; i < options->redact_count; i++) {
        const char *name = options->redact ? options->redact[i] : NULL;
        if (!name)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a column to redact has no name");
        for (size_t n = 0; call->listing.format && n < call->listing.field_count; n++) {
            const pcow_node *source = call->listing.fields[n].source;
            if (source && pcow_name_is_within(source->path, name))
                return PCOW_FAIL_IN_COLUMN(error, name, PCOW_UNSUPPORTED,
                                           "it decides partitions, and cannot be redacted");
        }
        if (pcow_partition_column(&call->listing, name) != SIZE_MAX)
            return PCOW_FAIL_IN_COLUMN(error, name, PCOW_UNSUPPORTED,
                                       "a partition column cannot be redacted: its values are "
                                       "the names of directories");
        const pcow_layout *layout;
        PCOW_TRY(pcow_find_column(call, name, &layout, error));
    }
    return PCOW_OK;
}

/* An Arrow column of one string, or of one null. Nobody releases it. */
typedef struct literal {
    struct ArrowSchema schema;
    struct ArrowArray array;
    const void *buffers[3];
    int64_t offsets[2];
} literal;

static void make_literal(literal *made, const char *name, const char *value) {
    *made = (literal){
        .schema = {.format = value ? "U" : "n", .name = name, .flags = ARROW_FLAG_NULLABLE},
        .array = {.length = 1,
                  .null_count = !value,
                  .n_buffers = value ? 3 : 0,
                  .buffers = made->buffers},
        .buffers = {NULL, made->offsets, value},
        .offsets = {0, value ? (int64_t)strlen(value) : 0}};
}

pcow_status pcow_redaction_batch(const pcow_forget_options *options, const pcow_schema *schema,
                                 pcow_batch *batch, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    literal *literals = PCOW_NEW(&arena, literal, options->redact_count);
    struct ArrowSchema **fields = PCOW_NEW(&arena, struct ArrowSchema *, options->redact_count);
    struct ArrowArray **columns = PCOW_NEW(&arena, struct ArrowArray *, options->redact_count);
    pcow_binding *bindings = PCOW_NEW(&arena, pcow_binding, options->redact_count);
    PCOW_TRY(pcow_arena_status(&arena, error));
    size_t count = 0;
    for (size_t i = 0; i < options->redact_count; i++) {
        const pcow_node *node;
        PCOW_TRY(pcow_schema_resolve(schema, options->redact[i], &node, error));
        if (!node || node->type.logical == PCOW_LOGICAL_NULL)
            continue;
        make_literal(&literals[count], options->redact[i],
                     options->redact_values ? options->redact_values[i] : NULL);
        fields[count] = &literals[count].schema;
        columns[count] = &literals[count].array;
        bindings[count] = (pcow_binding){count, node, NULL};
        count++;
    }
    struct ArrowArray row = {.length = 1,
                             .n_buffers = 1,
                             .buffers = (const void *[]){NULL},
                             .n_children = (int64_t)count,
                             .children = columns};
    const pcow_input input = {
        .schema = {.format = "+s", .name = "", .n_children = (int64_t)count, .children = fields},
        .arrays = &row,
        .array_count = 1,
        .rows = 1};
    const pcow_status status =
        pcow_batch_import(&input, bindings, count, schema, NULL, batch, error);
    /* The row is none of the caller's batch. */
    if (status != PCOW_OK && error)
        error->batch_row = -1;
    return status;
}

pcow_status pcow_redaction_confirm(pcow_site at, const pcow_buffer *matches, bool *holds,
                                   pcow_error *error) {
    const pcow_schema *schema = &at.file->footer.schema;
    PCOW_AUTO(pcow_batch) batch = {0};
    PCOW_TRY(pcow_redaction_batch(at.inquiry->options, schema, &batch, error));
    PCOW_AUTO(pcow_arena) arena = {0};
    const int64_t *rows = pcow_rows_of(matches, &arena);
    PCOW_TRY_MEMORY(rows, error);
    for (size_t i = 0; i < schema->leaf_count; i++) {
        if (batch.leaves[i].kind != PCOW_CELLS_GIVEN)
            continue;
        const pcow_leaf *leaf = &schema->leaves[i];
        const pcow_conversion same = pcow_conversion_of(leaf, leaf, SIZE_MAX, (pcow_bytes){0});
        const pcow_values *expected = &batch.leaves[i].records.values;
        PCOW_AUTO(pcow_records) cells = {0};
        PCOW_TRY(pcow_leaf_read(at.file, &same, rows, PCOW_ITEM_COUNT(pcow_match, *matches), false,
                                &cells, error));
        for (size_t n = 0; n < cells.values.count; n++)
            *holds &= expected->count > 0 && pcow_bytes_equal(pcow_values_get(&cells.values, n),
                                                              pcow_values_get(expected, 0));
    }
    return PCOW_OK;
}

#include "arrow/batch.h"

#include <stdlib.h>

#include "arrow/arrange.h"
#include "arrow/shape.h"
#include "arrow/text.h"
#include "format/variant.h"

/* With fewer cells than this, starting threads costs more than it saves. */
enum { PARALLEL_CELLS = 1 << 15 };

typedef struct importer {
    pcow_arena arena;
    pcow_parts parts;
    const pcow_binding **binding_of; /* by leaf: the one at or above it, or NULL */
    pcow_batch *batch;
    const pcow_arrangement *arrangement; /* or NULL */
} importer;

bool pcow_is_row_label(const char *name) {
    static const char prefix[] = "__index_level_";
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return false;
    const char *level = name + strlen(prefix);
    const size_t digits = strspn(level, "0123456789");
    return digits > 0 && strcmp(level + digits, "__") == 0;
}

pcow_status pcow_bind_by_name(const pcow_input *input, const pcow_schema *schema,
                              pcow_binding *bindings, size_t *count, pcow_error *error) {
    *count = 0;
    for (size_t i = 0; i < (size_t)input->schema.n_children; i++) {
        const char *name = input->schema.children[i]->name;
        if (name && pcow_is_row_label(name) && !pcow_schema_lookup(schema, name))
            continue;
        pcow_binding *binding = &bindings[(*count)++];
        *binding = (pcow_binding){.column = i};
        PCOW_TRY(pcow_schema_find(schema, name ? name : "", &binding->node, error));
    }
    return PCOW_OK;
}

static pcow_status open_parts(importer *work, const pcow_input *input, pcow_error *error) {
    if (input->rows >= UINT32_MAX)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "the batch has over 4 billion rows: split it");
    pcow_array *arrays = PCOW_NEW(&work->arena, pcow_array, input->array_count);
    PCOW_TRY_MEMORY(arrays, error);
    work->parts = (pcow_parts){.may_have_blanks = input->may_have_blanks,
                               .arrays = arrays,
                               .count = input->array_count,
                               .rows = input->rows};
    for (size_t i = 0; i < input->array_count; i++) {
        PCOW_TRY(
            pcow_array_open(&input->schema, &input->arrays[i], &work->arena, &arrays[i], error));
        pcow_spill_relieve(input->spill);
    }
    return pcow_array_open(&input->schema, NULL, &work->arena, &work->parts.types, error);
}

static pcow_status claim_leaves(importer *work, const pcow_binding *binding, pcow_error *error) {
    const pcow_node *node = binding->node;
    for (size_t leaf = node->first_leaf; pcow_node_holds(node, leaf); leaf++) {
        const pcow_binding *other = work->binding_of[leaf];
        const pcow_array *columns = work->parts.types.children;
        if (other)
            return PCOW_FAIL_IN_COLUMN(error, node->path, PCOW_BAD_BATCH,
                                       "the batch gives it twice, as \"%s\" and as \"%s\"",
                                       columns[other->column].name, columns[binding->column].name);
        work->binding_of[leaf] = binding;
    }
    return pcow_shred_check(&work->parts, *binding, error);
}

static pcow_status import_leaf(void *context, size_t leaf, pcow_error *error) {
    const importer *work = context;
    pcow_cells *cells = &work->batch->leaves[leaf];
    if (!work->binding_of[leaf])
        return PCOW_OK;
    /* Neighbouring cells share cache lines, which threads would fight over at every row. */
    pcow_cells own = *cells;
    const pcow_binding binding = *work->binding_of[leaf];
    pcow_status status = work->arrangement ? pcow_shred_arranged(&work->parts, binding,
                                                                 work->arrangement, &own, error)
                                           : pcow_shred(&work->parts, binding, &own, error);
    if (status == PCOW_OK)
        status = pcow_records_map_rows(&own.records, error);
    *cells = own;
    return status;
}

static pcow_status import_leaves(importer *work, size_t columns, pcow_pool *pool,
                                 pcow_error *error) {
    const size_t count = work->batch->schema->leaf_count;
    if (pool && work->parts.rows * columns >= PARALLEL_CELLS)
        return pcow_pool_for(pool, count, import_leaf, work, error);
    for (size_t leaf = 0; leaf < count; leaf++)
        PCOW_TRY(import_leaf(work, leaf, error));
    return PCOW_OK;
}

static bool is_bound_below(const importer *work, const pcow_node *node) {
    for (size_t leaf = node->first_leaf; pcow_node_holds(node, leaf); leaf++)
        if (work->binding_of[leaf])
            return true;
    return false;
}

static bool has_unchanged(const pcow_batch *batch, const pcow_node *node) {
    for (size_t leaf = node->first_leaf; pcow_node_holds(node, leaf); leaf++)
        if (batch->leaves[leaf].unchanged)
            return true;
    return false;
}

/* A dotted name says that the structs around its field are present, in the rows that set it. */
static pcow_status fill_beside(pcow_cells *cells, const pcow_node *lacking, size_t rows,
                               bool may_stay, pcow_error *error) {
    cells->kind = PCOW_CELLS_BESIDE;
    cells->lacking = lacking;
    for (size_t row = 0; row < rows; row++)
        pcow_records_add_slot(&cells->records, 0, lacking->parent->definition_level);
    if (may_stay && rows > 0) {
        PCOW_TRY(pcow_cells_allow_unchanged(cells, rows, error));
        memset(cells->unchanged, 1, rows);
    }
    return pcow_records_map_rows(&cells->records, error);
}

/* Where a row sets any field of the struct, its unchanged fields learn that it is present. */
static void share_presence(pcow_batch *batch, const pcow_node *node) {
    pcow_cells *fields = batch->leaves + node->first_leaf;
    const uint8_t present = (uint8_t)(1 + node->definition_level);
    for (size_t row = 0; row < batch->rows; row++) {
        bool is_set = false;
        for (size_t i = 0; i < node->leaf_count; i++) {
            const uint8_t stays = fields[i].unchanged ? fields[i].unchanged[row] : 0;
            is_set = is_set || stays == 0 || stays >= present;
        }
        for (size_t i = 0; is_set && i < node->leaf_count; i++)
            if (fields[i].unchanged && fields[i].unchanged[row])
                fields[i].unchanged[row] = PCOW_MAX(fields[i].unchanged[row], present);
    }
}

/* Completes a node in a column of which the batch gives at least a field. */
static pcow_status complete(importer *work, const pcow_node *node, bool may_stay,
                            pcow_error *error) {
    pcow_batch *batch = work->batch;
    if (!is_bound_below(work, node)) {
        for (size_t leaf = node->first_leaf; pcow_node_holds(node, leaf); leaf++)
            PCOW_TRY(fill_beside(&batch->leaves[leaf], node, batch->rows, may_stay, error));
        return PCOW_OK;
    }
    const pcow_binding *binding = work->binding_of[node->first_leaf];
    if (binding && binding->node == node)
        return PCOW_OK;
    for (size_t i = 0; i < node->child_count; i++)
        PCOW_TRY(complete(work, &node->children[i], may_stay, error));
    if (may_stay)
        share_presence(batch, node);
    return PCOW_OK;
}

static bool sets_row(const pcow_cells *cells, size_t row) {
    return cells->kind == PCOW_CELLS_GIVEN && !(cells->unchanged && cells->unchanged[row]);
}

static pcow_status check_variant_row(const pcow_records *metadata, const pcow_records *values,
                                     size_t row, pcow_error *error) {
    pcow_span m = pcow_records_row(metadata, row), v = pcow_records_row(values, row);
    for (size_t i = 0; i < PCOW_MIN(m.slots, v.slots); i++) {
        pcow_bytes names = {0};
        if (pcow_records_definition(metadata, m.slot + i) == metadata->leaf->max_definition)
            names = pcow_values_get(&metadata->values, m.value++);
        if (pcow_records_definition(values, v.slot + i) < values->leaf->max_definition)
            continue;
        const char *part =
            pcow_variant_fault(names, pcow_values_get(&values->values, v.value++), pcow_is_utf8);
        if (part)
            return PCOW_FAIL(error, PCOW_BAD_BATCH, "its %s is not in the encoding of a VARIANT",
                             part);
    }
    return PCOW_OK;
}

/* A value names its fields by their numbers in the metadata, so neither means anything alone. */
static pcow_status check_variant(const pcow_batch *batch, const pcow_node *metadata,
                                 pcow_error *error) {
    const pcow_node *group = metadata->parent, *value = pcow_variant_part(group, "value");
    if (!value || !value->is_leaf)
        return PCOW_OK;
    const pcow_cells *m = &batch->leaves[metadata->first_leaf];
    const pcow_cells *v = &batch->leaves[value->first_leaf];
    for (size_t row = 0; row < batch->rows; row++) {
        pcow_status status = PCOW_OK;
        if (sets_row(m, row) && sets_row(v, row))
            status = check_variant_row(&m->records, &v->records, row, error);
        else if ((sets_row(m, row) || sets_row(v, row)) && pcow_is_whole_variant(group))
            status = PCOW_FAIL(error, PCOW_BAD_BATCH, "give a VARIANT both metadata and value");
        PCOW_TRY(pcow_in_column(pcow_in_batch_row(status, error, pcow_cells_origin(m, row)), error,
                                group->path));
    }
    return PCOW_OK;
}

static pcow_status import_all(importer *work, const pcow_input *input, const pcow_binding *bindings,
                              size_t count, pcow_pool *pool, pcow_error *error) {
    const pcow_schema *schema = work->batch->schema;
    work->batch->leaves = calloc(schema->leaf_count + 1, sizeof(pcow_cells));
    work->binding_of = PCOW_NEW(&work->arena, const pcow_binding *, schema->leaf_count);
    PCOW_TRY_MEMORY(work->batch->leaves && work->binding_of, error);
    for (size_t leaf = 0; leaf < schema->leaf_count; leaf++) {
        pcow_records_reset(&work->batch->leaves[leaf].records, &schema->leaves[leaf], false);
        pcow_records_spill(&work->batch->leaves[leaf].records, input->spill);
        if (work->arrangement) {
            work->batch->leaves[leaf].origins = work->arrangement->origins;
            work->batch->leaves[leaf].places = work->arrangement->places;
        }
    }
    PCOW_TRY(open_parts(work, input, error));
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(claim_leaves(work, &bindings[i], error));
    PCOW_TRY(import_leaves(work, count, pool, error));
    for (size_t i = 0; i < schema->root->child_count; i++) {
        const pcow_node *column = &schema->root->children[i];
        if (is_bound_below(work, column))
            PCOW_TRY(complete(work, column, has_unchanged(work->batch, column), error));
    }
    for (size_t leaf = 0; leaf < schema->leaf_count; leaf++) {
        const pcow_node *node = schema->leaves[leaf].node;
        if (node->parent->type.logical == PCOW_LOGICAL_VARIANT && !strcmp(node->name, "metadata"))
            PCOW_TRY(check_variant(work->batch, node, error));
    }
    return PCOW_OK;
}

pcow_status pcow_batch_import(const pcow_input *input, const pcow_binding *bindings, size_t count,
                              const pcow_schema *schema, pcow_pool *pool, pcow_batch *batch,
                              pcow_error *error) {
    return pcow_batch_import_arranged(input, bindings, count, schema, pool, NULL, batch, error);
}

pcow_status pcow_batch_import_arranged(const pcow_input *input, const pcow_binding *bindings,
                                       size_t count, const pcow_schema *schema, pcow_pool *pool,
                                       const pcow_arrangement *arrangement, pcow_batch *batch,
                                       pcow_error *error) {
    *batch = (pcow_batch){.schema = schema, .rows = input->rows};
    importer work = {.batch = batch, .arrangement = arrangement};
    const pcow_status status = import_all(&work, input, bindings, count, pool, error);
    pcow_arena_free(&work.arena);
    if (status != PCOW_OK)
        pcow_batch_free(batch);
    return status;
}

pcow_status pcow_cells_allow_unchanged(pcow_cells *cells, size_t rows, pcow_error *error) {
    if (cells->unchanged)
        return PCOW_OK;
    cells->unchanged_spill = pcow_records_spill_of(&cells->records);
    cells->unchanged = pcow_spill_zeros(cells->unchanged_spill, rows + 1, 1);
    return cells->unchanged ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
}

void pcow_cells_free(pcow_cells *cells) {
    pcow_spill_release(cells->unchanged_spill, cells->unchanged);
    pcow_records_free(&cells->records);
}

void pcow_batch_free(pcow_batch *batch) {
    for (size_t leaf = 0; batch->leaves && leaf < batch->schema->leaf_count; leaf++)
        pcow_cells_free(&batch->leaves[leaf]);
    free(batch->leaves);
    *batch = (pcow_batch){0};
}

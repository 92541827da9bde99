/* Puts together the footer that a plan asks for, and makes it the edit's view. */
#include "format/fields.h"
#include "surgery/columns/plan.h"
#include "surgery/rewrite/stamp.h"

/* Where a leaf of the new schema comes from. */
typedef struct leaf_source {
    const pcow_planned_column *column;
    bool is_kept;
    size_t number; /* in the old file if it is kept, else among the fresh leaves */
} leaf_source;

typedef struct builder {
    pcow_column_plan *plan;
    pcow_arena *arena;
    pcow_thrift metadata; /* starts as a copy of the old */
    pcow_schema schema;
    leaf_source *leaves;
    size_t *new_leaves; /* by old leaf; PCOW_NEW_LEAF for one that is gone */
} builder;

const pcow_planned_column *pcow_planned_fate(const pcow_column_plan *plan, const char *name) {
    for (size_t i = 0; name && i < plan->count; i++)
        if (plan->columns[i].old && strcmp(plan->columns[i].old->name, name) == 0)
            return &plan->columns[i];
    return NULL;
}

static size_t old_leaf(const pcow_planned_column *column, size_t index) {
    if (pcow_column_is_kept(column))
        return column->old->first_leaf + index;
    return column->leaves ? column->leaves[index] : PCOW_NEW_LEAF;
}

static bool is_renamed(const pcow_planned_column *column) {
    return column->old && strcmp(column->name, column->old->name) != 0;
}

bool pcow_plan_reshapes(const pcow_column_plan *plan) {
    bool reshapes = plan->fresh || plan->count != plan->old->schema.root->child_count;
    for (size_t i = 0; i < plan->count; i++)
        reshapes |= is_renamed(&plan->columns[i]);
    return reshapes;
}

static const pcow_node *node_of(const pcow_planned_column *column) {
    return pcow_column_is_kept(column) ? column->old : column->fresh;
}

static pcow_status build_schema(builder *self, pcow_error *error) {
    pcow_column_plan *plan = self->plan;
    size_t count = 1;
    for (size_t i = 0; i < plan->count; i++)
        count += node_of(&plan->columns[i])->element_count;
    pcow_thrift *elements =
        pcow_thrift_set_structs(self->arena, &self->metadata, FILE_SCHEMA, count);
    PCOW_TRY_MEMORY(elements, error);
    elements[0] =
        pcow_thrift_clone(self->arena, pcow_element_of(&plan->old->thrift, plan->old->schema.root));
    pcow_thrift_set_i32(self->arena, elements, ELEMENT_NUM_CHILDREN, (int64_t)plan->count);
    pcow_thrift *next = elements + 1;
    for (const pcow_planned_column *at = plan->columns; at < plan->columns + plan->count; at++) {
        const pcow_thrift *from = pcow_element_of(
            at->fresh ? &plan->fresh->footer.thrift : &plan->old->thrift, node_of(at));
        pcow_thrift *own = next;
        next = pcow_thrift_clone_all(self->arena, from, node_of(at)->element_count, own);
        if (is_renamed(at))
            pcow_thrift_set_binary(self->arena, own, ELEMENT_NAME, pcow_bytes_of_text(at->name));
    }
    PCOW_TRY(pcow_arena_status(self->arena, error));
    PCOW_TRY(pcow_schema_read(&self->metadata, self->arena, &self->schema, error));
    PCOW_TRY(pcow_assign_field_ids(plan, self->schema.root, elements, error));
    PCOW_TRY(pcow_arena_status(self->arena, error));
    return pcow_schema_read(&self->metadata, self->arena, &self->schema, error);
}

static pcow_status trace_leaves(builder *self, pcow_error *error) {
    const pcow_column_plan *plan = self->plan;
    self->leaves = PCOW_NEW(self->arena, leaf_source, self->schema.leaf_count);
    self->new_leaves = PCOW_NEW(self->arena, size_t, plan->old->schema.leaf_count);
    PCOW_TRY_MEMORY(self->leaves && self->new_leaves, error);
    for (size_t i = 0; i < plan->old->schema.leaf_count; i++)
        self->new_leaves[i] = PCOW_NEW_LEAF;
    size_t leaf = 0;
    for (const pcow_planned_column *at = plan->columns; at < plan->columns + plan->count; at++) {
        const pcow_node *node = node_of(at);
        for (size_t i = 0; i < node->leaf_count; i++, leaf++) {
            const size_t old = old_leaf(at, i);
            const bool is_kept = old != PCOW_NEW_LEAF;
            self->leaves[leaf] = (leaf_source){at, is_kept, is_kept ? old : node->first_leaf + i};
            if (is_kept)
                self->new_leaves[old] = leaf;
        }
    }
    return PCOW_OK;
}

/* A file that has none gets none: they would vouch for the bounds of the copied chunks. */
static void build_column_orders(builder *self) {
    const pcow_footer *old = self->plan->old;
    const pcow_thrift *stored = pcow_thrift_structs(&old->thrift, FILE_COLUMN_ORDERS);
    if (!stored || stored->count < old->schema.leaf_count) {
        pcow_thrift_remove(&self->metadata, FILE_COLUMN_ORDERS);
        return;
    }
    pcow_thrift *orders = pcow_thrift_set_structs(self->arena, &self->metadata, FILE_COLUMN_ORDERS,
                                                  self->schema.leaf_count);
    for (size_t i = 0; orders && i < self->schema.leaf_count; i++) {
        if (self->leaves[i].is_kept)
            orders[i] = stored->items[self->leaves[i].number];
        else
            pcow_thrift_set_struct(self->arena, &orders[i], COLUMN_ORDER_TYPE);
    }
}

/* Rows stay sorted by the columns before the first that is gone. */
static void renumber_sorting(const builder *self, pcow_thrift *group) {
    pcow_thrift *list = pcow_thrift_structs(group, GROUP_SORTING_COLUMNS);
    uint32_t kept = 0;
    for (; list && kept < list->count; kept++) {
        const size_t leaf = (size_t)pcow_thrift_int(&list->items[kept], SORTING_COLUMN, -1);
        if (leaf >= self->plan->old->schema.leaf_count || self->new_leaves[leaf] == PCOW_NEW_LEAF)
            break;
        pcow_thrift_set_i32(self->arena, &list->items[kept], SORTING_COLUMN,
                            (int64_t)self->new_leaves[leaf]);
    }
    if (list)
        list->count = kept;
}

/* The sizes and offset of a row group are set when it is written. */
static void build_group(const builder *self, size_t number, pcow_thrift *group) {
    const pcow_column_plan *plan = self->plan;
    const size_t fresh_leaves = plan->fresh ? plan->fresh->footer.schema.leaf_count : 0;
    const pcow_thrift *stored = pcow_thrift_structs(group, GROUP_COLUMNS)->items;
    pcow_thrift *chunks =
        pcow_thrift_set_structs(self->arena, group, GROUP_COLUMNS, self->schema.leaf_count);
    for (size_t i = 0; chunks && i < self->schema.leaf_count; i++) {
        const leaf_source from = self->leaves[i];
        chunks[i] = from.is_kept ? stored[from.number]
                                 : plan->fresh_chunks[number * fresh_leaves + from.number];
        if (from.column->leaves || is_renamed(from.column))
            pcow_chunk_set_path(&self->metadata, self->schema.leaves[i].node, self->arena,
                                pcow_thrift_struct(&chunks[i], CHUNK_META));
    }
    renumber_sorting(self, group);
}

static pcow_status renumber_stamp(builder *self, pcow_error *error) {
    pcow_stamp stamp;
    PCOW_TRY(pcow_stamp_read(self->plan->old, self->arena, &stamp, error));
    if (!stamp.is_present)
        return PCOW_OK;
    int64_t *page_rows = PCOW_NEW(self->arena, int64_t, self->schema.leaf_count);
    PCOW_TRY_MEMORY(page_rows, error);
    for (size_t i = 0; stamp.leaf_count > 0 && i < self->schema.leaf_count; i++) {
        const leaf_source from = self->leaves[i];
        page_rows[i] = stamp.page_rows[from.is_kept ? from.number : 0];
    }
    stamp.page_rows = page_rows;
    stamp.leaf_count = self->schema.leaf_count;
    return pcow_stamp_write(&stamp, self->arena, &self->metadata, error);
}

static pcow_status build_rest(builder *self, pcow_error *error) {
    build_column_orders(self);
    const pcow_thrift *groups = pcow_thrift_structs(&self->metadata, FILE_ROW_GROUPS);
    for (size_t i = 0; i < groups->count; i++)
        build_group(self, i, &groups->items[i]);
    PCOW_TRY(renumber_stamp(self, error));
    return pcow_refresh_descriptions(self->plan, self->schema.root, &self->metadata, error);
}

static pcow_status replace_entry(builder *self, bool *changes, pcow_error *error) {
    const pcow_key_value_change entry = self->plan->entry;
    const pcow_thrift *entries = pcow_thrift_structs(&self->metadata, FILE_KEY_VALUES);
    const uint32_t count = entries ? entries->count : 0;
    pcow_entries all = pcow_entries_open(self->arena, &self->metadata);
    pcow_entries_replace(&all, entry.key, entry.value);
    *changes = entry.value.data || all.stored_has_changed || (entries && entries->count < count);
    return pcow_entries_close(&all, PCOW_OK, error);
}

static pcow_status parse(const pcow_thrift *metadata, uint64_t offset, pcow_footer *footer,
                         pcow_error *error) {
    PCOW_AUTO(pcow_buffer) bytes = {0};
    pcow_thrift_write(metadata, &bytes);
    PCOW_TRY(pcow_buffer_status(&bytes, error));
    PCOW_TRY(pcow_footer_parse(pcow_buffer_bytes(&bytes), offset, footer, error));
    return pcow_conventions_lift_doubts(footer, error);
}

pcow_status pcow_view_open_file(pcow_edit *edit, const pcow_thrift *metadata, pcow_file **file,
                                pcow_error *error) {
    const pcow_file *origin = edit->origin;
    const size_t name_size = strlen(origin->name) + 1;
    pcow_file *made = calloc(1, sizeof *made + name_size);
    PCOW_TRY_MEMORY(made, error);
    memcpy(made->name, origin->name, name_size);
    made->source = pcow_extended_source(&edit->view.extension);
    const uint64_t end =
        edit->view.extension.bytes.size ? made->source.size : origin->footer.offset;
    const pcow_status status = parse(metadata, end, &made->footer, error);
    made->footer.limits = origin->footer.limits;
    if (status == PCOW_OK)
        *file = made;
    else
        pcow_file_close(made);
    return status;
}

/* The edit takes the file, unless this fails. The plan's old columns are then gone. */
static pcow_status adopt(const builder *self, pcow_file *file, pcow_error *error) {
    pcow_edit *edit = self->plan->edit;
    pcow_footer *footer = &file->footer;
    const pcow_conventions *conventions;
    PCOW_TRY(pcow_conventions_read(footer, &footer->arena, &conventions, error));
    size_t *origin_leaves = PCOW_NEW(&footer->arena, size_t, self->schema.leaf_count);
    PCOW_TRY_MEMORY(origin_leaves, error);
    for (size_t i = 0; i < self->schema.leaf_count; i++)
        origin_leaves[i] = self->leaves[i].is_kept
                               ? pcow_edit_origin_leaf(edit, self->leaves[i].number)
                               : PCOW_NEW_LEAF;
    pcow_edit_free_batches(edit);
    pcow_file_close(edit->view.file);
    edit->file = edit->view.file = file;
    edit->view.origin_leaves = origin_leaves;
    edit->conventions = conventions;
    edit->must_rewrite = true;
    return PCOW_OK;
}

pcow_status pcow_apply_column_plan(pcow_column_plan *plan, pcow_error *error) {
    builder self = {.plan = plan,
                    .arena = &plan->arena,
                    .metadata = pcow_thrift_clone(&plan->arena, &plan->old->thrift)};
    PCOW_TRY(pcow_arena_status(self.arena, error));
    PCOW_TRY(build_schema(&self, error));
    PCOW_TRY(trace_leaves(&self, error));
    bool changes = plan->changes_ids || pcow_plan_reshapes(plan);
    if (changes)
        PCOW_TRY(build_rest(&self, error));
    else if (plan->entry.key)
        PCOW_TRY(replace_entry(&self, &changes, error));
    if (!changes)
        return PCOW_OK;
    pcow_file *file;
    PCOW_TRY(pcow_view_open_file(plan->edit, &self.metadata, &file, error));
    const pcow_status status = adopt(&self, file, error);
    if (status != PCOW_OK)
        pcow_file_close(file);
    return status;
}

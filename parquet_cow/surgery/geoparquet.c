#include "surgery/geoparquet.h"

#include <math.h>

#include "format/geometry.h"
#include "surgery/leaf_reader.h"

static const char *const SHAPES[] = {
    NULL,         "Point",           "LineString",   "Polygon",
    "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"};
static const char *const DIMENSIONS[PCOW_WKB_DIMENSIONS] = {"", " Z", " M", " ZM"};

/* The shapes that have an orientation. */
enum { POLYGONS = 1 << 3 | 1 << 6 | 1 << 7 };

/* One column of WKB values under an edit. */
typedef struct survey {
    const pcow_edit *edit;
    const pcow_node *node;
    pcow_type type;
    pcow_geometry_extent added;
    pcow_geometry_extent stored; /* of the source's values that were scanned */
    pcow_buffer displaced; /* int64_t, ascending: the rows whose values are deleted or replaced */
    int64_t row;           /* the next of a scan of all the others; -1 in a scan of those */
} survey;

static bool has_row(const pcow_buffer *rows, int64_t row) {
    return rows->size && bsearch(&row, rows->data, PCOW_ITEM_COUNT(int64_t, *rows), sizeof row,
                                 pcow_compare_int64);
}

static bool is_given(const pcow_batch *batch, const pcow_node *node, size_t row) {
    for (size_t i = 0; i < node->leaf_count; i++) {
        const pcow_cells *cells = &batch->leaves[node->first_leaf + i];
        if (cells->kind != PCOW_CELLS_GIVEN || (cells->unchanged && cells->unchanged[row]))
            return false;
    }
    return true;
}

static void add_cell(survey *s, const pcow_batch *batch, size_t row) {
    const pcow_records *records = &batch->leaves[s->node->first_leaf].records;
    const pcow_span span = pcow_records_row(records, row);
    for (size_t i = 0; i < span.values; i++)
        pcow_geometry_extent_add(&s->added, &s->type,
                                 pcow_values_get(&records->values, span.value + i));
}

static size_t appended_row(const pcow_append *append, size_t index) {
    return append->batch_rows ? append->batch_rows[index] : index;
}

/* Newest first, so that a value which a later change displaces is never counted. */
static pcow_status survey_changes(survey *s, pcow_error *error) {
    const pcow_edit *edit = s->edit;
    pcow_buffer_append(&s->displaced, edit->deletes.data, edit->deletes.size);
    for (size_t u = PCOW_ITEM_COUNT(pcow_update, edit->updates); u-- > 0;) {
        const pcow_update *update = &PCOW_ITEMS(const pcow_update, edit->updates)[u];
        const size_t sorted = s->displaced.size;
        for (const pcow_match *m = update->matches; m < update->matches + update->count; m++) {
            const pcow_buffer later = {.data = s->displaced.data, .size = sorted};
            if (!is_given(update->batch, s->node, m->batch_row) || has_row(&later, m->row))
                continue;
            add_cell(s, update->batch, m->batch_row);
            pcow_buffer_append(&s->displaced, &m->row, sizeof m->row);
        }
        if (sorted > 0 && s->displaced.size > sorted)
            qsort(s->displaced.data, PCOW_ITEM_COUNT(int64_t, s->displaced), sizeof(int64_t),
                  pcow_compare_int64);
    }
    PCOW_EACH (const pcow_append, append, edit->appends)
        for (size_t i = 0; i < append->count; i++)
            if (is_given(append->batch, s->node, appended_row(append, i)))
                add_cell(s, append->batch, appended_row(append, i));
    return pcow_buffer_status(&s->displaced, error);
}

static pcow_status add_stored(void *context, const pcow_records *records, pcow_error *error) {
    (void)error;
    survey *s = context;
    for (size_t slot = 0, value = 0; slot < records->slots; slot++) {
        const bool is_passed = s->row >= 0 && has_row(&s->displaced, s->row++);
        const bool has_value = pcow_records_definition(records, slot) == s->node->definition_level;
        if (has_value && !is_passed)
            pcow_geometry_extent_add(&s->stored, &s->type,
                                     pcow_values_get(&records->values, value));
        value += has_value;
    }
    return PCOW_OK;
}

/* Finds the extent of the source's values in some displaced `rows`, or with NULL in all others. */
static pcow_status scan(survey *s, const int64_t *rows, size_t count, pcow_error *error) {
    s->stored = (pcow_geometry_extent){0};
    s->row = rows ? -1 : 0;
    return pcow_leaf_scan(s->edit->file, s->node->first_leaf, rows, count, add_stored, s, error);
}

/* A bbox is the minimum of each axis and then the maximum of each. */
static size_t axis_count(const pcow_json *column) {
    const size_t size = pcow_json_count(pcow_json_get(column, "bbox"));
    return size == 4 || size == 6 || size == 8 ? size / 2 : 0;
}

static pcow_geometry_extent stated_extent(const pcow_json *column) {
    pcow_geometry_extent extent = {0};
    const pcow_json *box = pcow_json_get(column, "bbox");
    for (size_t axis = 0, axes = axis_count(column); axis < axes; axis++)
        extent.axes[axis] = (pcow_axis){PCOW_AXIS_BOUNDED, pcow_json_real(pcow_json_at(box, axis)),
                                        pcow_json_real(pcow_json_at(box, axes + axis))};
    return extent;
}

/* Whether some geometries may be what the stated box rests on. */
static bool touches_box(const pcow_json *column, const pcow_geometry_extent *extent) {
    const pcow_geometry_extent stated = stated_extent(column);
    for (size_t axis = 0; axis < axis_count(column); axis++) {
        const pcow_axis box = stated.axes[axis], range = extent->axes[axis];
        if (range.state == PCOW_AXIS_BOUNDED && box.min <= box.max &&
            (range.min <= box.min || range.max >= box.max))
            return true;
    }
    return false;
}

static void state_box(pcow_json *column, const pcow_geometry_extent *extent) {
    const size_t axes = axis_count(column);
    const pcow_json *box = pcow_json_get(column, "bbox");
    for (size_t i = 0; i < 2 * axes; i++) {
        const pcow_axis *axis = &extent->axes[i % axes];
        const double bound = i < axes ? axis->min : axis->max;
        if (axis->state != PCOW_AXIS_BOUNDED || !isfinite(bound))
            pcow_json_remove(column, "bbox");
        else if (bound != pcow_json_real(pcow_json_at(box, i)))
            pcow_json_set_real(pcow_json_at(box, i), bound);
    }
}

static void add_type(pcow_json *types, size_t shape, size_t flags) {
    const char *name = pcow_arena_printf(types->arena, "%s%s", SHAPES[shape], DIMENSIONS[flags]);
    if (name && !pcow_json_lists(types, name))
        pcow_json_add_text(types, NULL, name);
}

/* An empty list of types says that any may occur. */
static void add_types(pcow_json *column, const pcow_geometry_extent *added) {
    pcow_json *types = pcow_json_get(column, "geometry_types");
    for (size_t flags = 0; flags < PCOW_WKB_DIMENSIONS; flags++) {
        if (added->shapes_unknown || added->shapes[flags] >> PCOW_COUNT_OF(SHAPES))
            pcow_json_clear(types);
        if (added->shapes_unknown || added->shapes[flags] & POLYGONS)
            pcow_json_remove(column, "orientation");
        for (size_t shape = 1; shape < PCOW_COUNT_OF(SHAPES) && pcow_json_count(types); shape++)
            if (added->shapes[flags] >> shape & 1)
                add_type(types, shape, flags);
    }
}

/* The whole column is read only when the box may shrink: else it would give away a deleted value.
 */
static pcow_status refresh_extent(survey *s, pcow_json *column, pcow_error *error) {
    PCOW_TRY(survey_changes(s, error));
    if (!s->edit->starts_empty && axis_count(column) > 0) {
        PCOW_TRY(scan(s, PCOW_ITEMS(int64_t, s->displaced), PCOW_ITEM_COUNT(int64_t, s->displaced),
                      error));
        if (touches_box(column, &s->stored))
            PCOW_TRY(scan(s, NULL, (size_t)s->edit->file->footer.rows, error));
        else
            s->stored = stated_extent(column);
    }
    pcow_geometry_extent_merge(&s->stored, &s->added);
    state_box(column, &s->stored);
    add_types(column, &s->added);
    return PCOW_OK;
}

/* A covering names a struct that holds each row's box, by which readers skip rows. It is false as
 * soon as a geometry comes without its box. */
static bool keeps_covering(const pcow_edit *edit, const pcow_node *node, const pcow_json *column) {
    const pcow_json *box = pcow_json_get(pcow_json_get(column, "covering"), "bbox");
    const char *name = pcow_json_text(pcow_json_at(pcow_json_get(box, "xmin"), 0));
    const pcow_node *boxes = name ? pcow_schema_lookup(&edit->file->footer.schema, name) : NULL;
    if (!boxes)
        return true;
    PCOW_EACH (const pcow_update, update, edit->updates)
        for (const pcow_match *m = update->matches; m < update->matches + update->count; m++)
            if (is_given(update->batch, node, m->batch_row) &&
                !is_given(update->batch, boxes, m->batch_row))
                return false;
    PCOW_EACH (const pcow_append, append, edit->appends)
        for (size_t i = 0; i < append->count; i++)
            if (is_given(append->batch, node, appended_row(append, i)) &&
                !is_given(append->batch, boxes, appended_row(append, i)))
                return false;
    return true;
}

static pcow_status refresh_column(const pcow_edit *edit, const pcow_node *node, pcow_json *column,
                                  pcow_error *error) {
    if (!keeps_covering(edit, node, column))
        pcow_json_remove(column, "covering");
    const bool is_wkb = node->is_leaf && node->type.physical == PCOW_BYTE_ARRAY &&
                        node->repetition != PCOW_REPEATED && !node->parent->parent;
    if (!is_wkb) {
        /* In GeoArrow's encodings the column's type fixes the shape. */
        pcow_json_remove(column, "bbox");
        pcow_json_remove(column, "orientation");
        return PCOW_OK;
    }
    survey s = {.edit = edit, .node = node, .type = node->type};
    const char *edges = pcow_json_text(pcow_json_get(column, "edges"));
    if (edges && strcmp(edges, "planar") != 0)
        s.type.logical = PCOW_LOGICAL_GEOGRAPHY;
    const pcow_status status = refresh_extent(&s, column, error);
    pcow_buffer_free(&s.displaced);
    return status;
}

pcow_status pcow_refresh_geoparquet(const pcow_edit *edit, const bool *changed_leaves,
                                    pcow_json *geo, pcow_error *error) {
    const pcow_json *columns = pcow_json_get(geo, "columns");
    for (size_t i = 0; pcow_json_is(columns, PCOW_JSON_OBJECT) && i < columns->count; i++) {
        pcow_json *column = columns->items[i];
        const char *name = (const char *)column->key.data;
        const pcow_node *node = pcow_schema_lookup(&edit->file->footer.schema, name);
        if (node && pcow_edit_changes(edit, changed_leaves, node))
            PCOW_TRY(pcow_in_column(refresh_column(edit, node, column, error), error, name));
    }
    return PCOW_OK;
}

#include "arrow/shred.h"

#include "arrow/cast.h"
#include "arrow/shape.h"
#include "base/names.h"

#define NO_CHILD SIZE_MAX

/* One shape on the way from a column down to a leaf. */
typedef struct step {
    pcow_shape shape;
    bool suits;   /* false where the Arrow type is of another kind, and only nulls can pass */
    size_t child; /* of the Arrow array, for the next step; NO_CHILD for a field that it lacks */
} step;

typedef struct shredder {
    /* A repeated node makes two steps: its list, and its element. */
    step steps[2 * PCOW_MAX_DEPTH + 2];
    pcow_target target;
    size_t rows;              /* of the whole batch */
    const uint8_t *unchanged; /* the binding's */
    pcow_cells *cells;
    pcow_error *error;
} shredder;

/* The type of the values, past any dictionary and any union with "unchanged". */
static const pcow_array *value_types(const pcow_array *array) {
    while (array->dictionary || pcow_datatype_is_union(&array->type))
        array = array->dictionary ? array->dictionary : array->children;
    return array;
}

static bool suits(const pcow_shape *shape, const pcow_array *types) {
    return shape->repeated
               ? pcow_datatype_is_list(&types->type)
               : shape->kind == PCOW_SHAPE_STRUCT && types->type.kind == PCOW_ARROW_STRUCT;
}

/* Whether a field that a row does not give stays as it is. A list is replaced whole, so in there
 * such a field is null. */
static bool keeps_fields(const pcow_shape *shape) {
    return shape->kind == PCOW_SHAPE_STRUCT && shape->node->repetition_level == 0;
}

static size_t find_named(const pcow_array *types, const char *name) {
    PCOW_EACH_NAMESAKE (at, types->names, name)
        if (strcmp(types->children[at.number].name, name) == 0)
            return at.number;
    return NO_CHILD;
}

/* A child in another case gives the field, unless it could mean a sibling too. */
static size_t find_field(const pcow_array *types, const pcow_node *field) {
    /* Fields mostly stand where the file has them. */
    const size_t place = (size_t)(field - field->parent->children);
    if (place < types->child_count && strcmp(types->children[place].name, field->name) == 0)
        return place;
    const size_t exact = find_named(types, field->name);
    if (exact != NO_CHILD)
        return exact;
    PCOW_EACH_NAMESAKE (at, types->names, field->name) {
        const char *name = types->children[at.number].name;
        bool gives = pcow_same_name(name, field->name);
        for (size_t n = 0; gives && n < field->parent->child_count; n++) {
            const pcow_node *sibling = &field->parent->children[n];
            gives = sibling == field || !pcow_same_name(name, sibling->name);
        }
        if (gives)
            return at.number;
    }
    return NO_CHILD;
}

/* The child of `types` that gives child `index` of the shape. Writers name the key and the value
 * of a map as they please, so those go by position unless both names agree. */
static size_t find_child(const pcow_shape *shape, size_t index, const pcow_array *types) {
    if (shape->repeated)
        return 0;
    const pcow_node *fields = shape->node->children;
    if (shape->is_entry && types->child_count == 2 &&
        (find_named(types, fields[0].name) == NO_CHILD ||
         find_named(types, fields[1].name) == NO_CHILD))
        return index;
    return find_field(types, &fields[index]);
}

static bool holds_value(const pcow_array *array) {
    array = value_types(array);
    bool holds = false;
    for (size_t i = 0; !holds && i < array->child_count; i++)
        holds = holds_value(&array->children[i]);
    const bool is_leaf = array->child_count == 0 && array->type.kind != PCOW_ARROW_STRUCT;
    for (size_t i = 0;
         !holds && is_leaf && array->type.kind != PCOW_ARROW_NULL && i < array->length; i++)
        holds = pcow_array_is_valid(array, i);
    return holds;
}

static pcow_status check_spare_fields(const pcow_shape *shape, const pcow_array *types,
                                      bool may_be_blank, pcow_error *error) {
    for (size_t i = 0; i < types->child_count; i++) {
        const char *name = types->children[i].name;
        if (find_named(types, name) != i)
            return PCOW_FAIL(error, PCOW_BAD_BATCH, "the batch has the field \"%s\" twice", name);
        bool is_known = false;
        for (size_t field = 0; field < shape->node->child_count; field++)
            is_known = is_known || find_field(types, &shape->node->children[field]) == i;
        if (!is_known && (!may_be_blank || holds_value(&types->children[i])))
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the file has no field \"%s\" here",
                             name);
    }
    return PCOW_OK;
}

static pcow_status check_fields(const pcow_shape *shape, const pcow_array *types, bool may_be_blank,
                                pcow_error *error) {
    if (!suits(shape, types))
        return PCOW_OK;
    size_t used = 0;
    for (size_t i = 0; i < pcow_shape_child_count(shape); i++) {
        const size_t child = find_child(shape, i, types);
        if (child == NO_CHILD)
            continue;
        const pcow_shape below = pcow_shape_child(shape, i);
        PCOW_TRY(check_fields(&below, value_types(&types->children[child]), may_be_blank, error));
        used++;
    }
    if (used >= types->child_count)
        return PCOW_OK;
    return pcow_in_column(check_spare_fields(shape, types, may_be_blank, error), error,
                          shape->node->path);
}

pcow_status pcow_shred_check(const pcow_parts *parts, pcow_binding binding, pcow_error *error) {
    const pcow_shape shape = pcow_shape_of(binding.node);
    for (size_t i = 0; parts->may_have_blanks && i < parts->count; i++)
        PCOW_TRY(check_fields(&shape, value_types(&parts->arrays[i].children[binding.column]), true,
                              error));
    return check_fields(&shape, value_types(&parts->types.children[binding.column]),
                        parts->may_have_blanks, error);
}

/* Finds the steps, and whether they reach the leaf or pass beside it. */
static void plan_steps(shredder *work, const pcow_node *node, const pcow_array *types,
                       const pcow_leaf *leaf) {
    work->cells->kind = PCOW_CELLS_GIVEN;
    work->steps[0].shape = pcow_shape_of(node);
    for (step *at = work->steps; (at->suits = suits(&at->shape, types)); at++) {
        at[1].shape = pcow_shape_toward(&at->shape, leaf);
        const pcow_node *below = at[1].shape.node;
        at->child = find_child(&at->shape, (size_t)(below - below->parent->children), types);
        if (at->child == NO_CHILD) {
            if (keeps_fields(&at->shape)) {
                work->cells->kind = PCOW_CELLS_BESIDE;
                work->cells->lacking = at[1].shape.node;
            }
            return;
        }
        types = value_types(&types->children[at->child]);
    }
}

static pcow_status add_null(shredder *work, const pcow_shape *shape, uint8_t repetition) {
    if (!shape->is_nullable)
        return PCOW_FAIL_IN_COLUMN(work->error, shape->node->path, PCOW_BAD_BATCH,
                                   "null is not allowed: the column is required");
    pcow_records_add_slot(&work->cells->records, repetition, (uint8_t)(shape->present - 1));
    return PCOW_OK;
}

/* The row means nothing, but the records must stay whole: a required leaf needs some value. */
static pcow_status add_unchanged(shredder *work, uint8_t present) {
    pcow_cells *cells = work->cells;
    pcow_values *values = &cells->records.values;
    PCOW_TRY(pcow_cells_allow_unchanged(cells, work->rows, work->error));
    cells->unchanged[cells->records.rows] = (uint8_t)(1 + present);
    pcow_records_add_slot(&cells->records, 0, 0);
    if (cells->kind == PCOW_CELLS_BESIDE || cells->records.leaf->max_definition > 0)
        return PCOW_OK;
    uint8_t *room = values->width ? pcow_values_extend(values, 1) : NULL;
    if (room)
        memset(room, 0, values->width);
    else if (!values->width)
        pcow_values_append(values, pcow_bytes_of_text(""));
    return PCOW_OK;
}

static pcow_status add_value(shredder *work, const step *at, const pcow_array *array, size_t index,
                             uint8_t repetition);

static pcow_status add_elements(shredder *work, const step *at, const pcow_array *list,
                                size_t index, uint8_t repetition) {
    pcow_records *records = &work->cells->records;
    const pcow_elements elements = pcow_array_elements(list, index);
    if (elements.count == 0)
        pcow_records_add_slot(records, repetition, at->shape.present);
    if (records->slots + elements.count >= UINT32_MAX)
        return PCOW_FAIL(work->error, PCOW_UNSUPPORTED,
                         "the batch has over 4 billion elements in one column: split it");
    for (size_t i = 0; i < elements.count; i++)
        PCOW_TRY(add_value(work, at + 1, list->children, elements.first + i,
                           i == 0 ? repetition : at->shape.repeated->repetition_level));
    return PCOW_OK;
}

static pcow_status add_field(shredder *work, const step *at, const pcow_array *fields, size_t index,
                             uint8_t repetition) {
    if (at->child != NO_CHILD)
        return add_value(work, at + 1, &fields->children[at->child], fields->offset + index,
                         repetition);
    pcow_records *records = &work->cells->records;
    const pcow_records *fill = at[1].shape.node->fill;
    if (work->cells->kind == PCOW_CELLS_BESIDE) {
        pcow_records_add_slot(records, repetition, at->shape.present);
        return PCOW_OK;
    }
    if (!fill)
        return add_null(work, &at[1].shape, repetition);
    pcow_records_add_slot(records, repetition, records->leaf->max_definition);
    pcow_values_append_range(&records->values, &fill->values, 0, 1);
    return PCOW_OK;
}

static pcow_status add_selected(shredder *work, const step *at, const pcow_array *choice,
                                size_t index, uint8_t repetition) {
    if (!pcow_array_is_unchanged(choice, index))
        return add_value(work, at, choice->children, pcow_array_selected(choice, index),
                         repetition);
    if (at == work->steps)
        return add_unchanged(work, 0);
    return keeps_fields(&at[-1].shape) ? add_unchanged(work, at[-1].shape.present)
                                       : add_null(work, &at->shape, repetition);
}

static pcow_status add_value(shredder *work, const step *at, const pcow_array *array, size_t index,
                             uint8_t repetition) {
    static const char *const kind_names[] = {
        [PCOW_SHAPE_STRUCT] = "STRUCT", [PCOW_SHAPE_LIST] = "LIST", [PCOW_SHAPE_MAP] = "MAP"};
    const pcow_shape *shape = &at->shape;
    array = pcow_array_follow(array, &index);
    if (!array)
        return add_null(work, shape, repetition);
    if (pcow_datatype_is_union(&array->type))
        return add_selected(work, at, array, index, repetition);
    pcow_status status;
    if (shape->kind == PCOW_SHAPE_PRIMITIVE) {
        pcow_records_add_slot(&work->cells->records, repetition, shape->present);
        status = pcow_cast(&work->target, array, index, &work->cells->records.values, work->error);
    } else if (!at->suits) {
        status = pcow_refuse(array, index, PCOW_ALIEN, kind_names[shape->kind], work->error);
    } else if (shape->repeated) {
        status = add_elements(work, at, array, index, repetition);
    } else {
        status = add_field(work, at, array, index, repetition);
    }
    return pcow_in_column(status, work->error, shape->node->path);
}

static pcow_status add_row(shredder *work, const pcow_array *column, size_t index) {
    if (work->unchanged && work->unchanged[work->cells->records.rows])
        return add_unchanged(work, 0);
    return add_value(work, work->steps, column, index, 0);
}

/* Few enough that a run is still in the cache between its check and its copy. */
enum { RUN_ROWS = 4096 };

static pcow_status add_run(shredder *work, const pcow_array *column, size_t first, size_t count) {
    pcow_records *records = &work->cells->records;
    const size_t first_row = records->rows;
    const bool is_plain =
        work->steps[0].shape.kind == PCOW_SHAPE_PRIMITIVE &&
        (!work->unchanged || pcow_count_level(work->unchanged + first_row, count, 0) == count);
    if (!is_plain || !pcow_bulk_import(&work->target, column, first, count, records))
        for (size_t i = 0; i < count; i++)
            PCOW_TRY(
                pcow_in_batch_row(add_row(work, column, first + i), work->error, first_row + i));
    return pcow_records_status(records, work->error);
}

pcow_status pcow_shred(const pcow_parts *parts, pcow_binding binding, pcow_cells *cells,
                       pcow_error *error) {
    shredder work = {.target = pcow_target_of(&cells->records.leaf->type),
                     .rows = parts->rows,
                     .unchanged = binding.unchanged,
                     .cells = cells,
                     .error = error};
    plan_steps(&work, binding.node, value_types(&parts->types.children[binding.column]),
               cells->records.leaf);
    for (const pcow_array *part = parts->arrays; part < parts->arrays + parts->count; part++)
        for (size_t row = 0; row < part->length; row += RUN_ROWS)
            PCOW_TRY(add_run(&work, &part->children[binding.column], part->offset + row,
                             PCOW_MIN(part->length - row, (size_t)RUN_ROWS)));
    return PCOW_OK;
}

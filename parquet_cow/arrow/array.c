#include "arrow/array.h"

#include "format/schema.h"

#define MALFORMED(error, array, what)                                                            \
    PCOW_FAIL(error, PCOW_BAD_BATCH, "the Arrow array \"%s\" of format \"%s\" is malformed: %s", \
              (array)->name, (array)->format, what)

/* Beyond any real array, and so small that sums of lengths and offsets cannot overflow. */
#define LONGEST ((int64_t)1 << 48)

static bool is_a_length(int64_t number) {
    return number >= 0 && number < LONGEST;
}

static size_t buffers_needed(pcow_arrow_kind kind) {
    switch (kind) {
    case PCOW_ARROW_STRUCT:
    case PCOW_ARROW_FIXED_LIST:
    case PCOW_ARROW_SPARSE_UNION:
        return 1;
    case PCOW_ARROW_BYTES:
    case PCOW_ARROW_BYTES_VIEW:
    case PCOW_ARROW_LIST_VIEW:
        return 3;
    default:
        return 2;
    }
}

static pcow_status take_buffers(const struct ArrowArray *from, pcow_array *array,
                                pcow_error *error) {
    if (!is_a_length(from->length) || !is_a_length(from->offset))
        return MALFORMED(error, array, "its length or offset is out of range");
    array->length = (size_t)from->length;
    array->offset = (size_t)from->offset;
    const pcow_datatype *type = &array->type;
    if (type->kind == PCOW_ARROW_OTHER || type->kind == PCOW_ARROW_NULL)
        return PCOW_OK;

    const size_t needed = buffers_needed(type->kind);
    const bool may_have_more = type->kind == PCOW_ARROW_BYTES_VIEW;
    if (!from->buffers || from->n_buffers < (int64_t)needed ||
        (from->n_buffers > (int64_t)needed && !may_have_more))
        return MALFORMED(error, array, "it has the wrong number of buffers");
    array->buffers = from->buffers;
    array->buffer_count = (size_t)from->n_buffers;
    array->data = needed > 1 ? from->buffers[1] : NULL;
    const bool is_union = pcow_datatype_is_union(type);
    if (!is_union && from->null_count != 0)
        array->validity = from->buffers[0];

    const bool has_data = needed > 1 && (type->kind != PCOW_ARROW_FIXED_BYTES || type->width > 0);
    const bool lacks_one = (has_data && !array->data) ||
                           ((is_union || from->null_count > 0) && !from->buffers[0]) ||
                           (type->kind == PCOW_ARROW_LIST_VIEW && !from->buffers[2]);
    return lacks_one && array->length ? MALFORMED(error, array, "a buffer is missing") : PCOW_OK;
}

static bool has_right_child_count(const pcow_datatype *type, int64_t count) {
    if (type->kind == PCOW_ARROW_STRUCT)
        return is_a_length(count);
    return count == (pcow_datatype_is_union(type) ? 2 : pcow_datatype_is_list(type));
}

static bool has_all_parts(const struct ArrowSchema *schema, const struct ArrowArray *from) {
    if (from->n_children != schema->n_children || !from->dictionary != !schema->dictionary)
        return false;
    for (int64_t i = 0; i < from->n_children; i++)
        if (!from->children || !from->children[i])
            return false;
    return true;
}

static pcow_status open_at(size_t depth, const struct ArrowSchema *schema,
                           const struct ArrowArray *from, pcow_arena *arena, pcow_array *array,
                           pcow_error *error);

static pcow_status open_parts(size_t depth, const struct ArrowSchema *schema,
                              const struct ArrowArray *from, pcow_arena *arena, pcow_array *array,
                              pcow_error *error) {
    if (!has_right_child_count(&array->type, schema->n_children) ||
        (schema->n_children > 0 && !schema->children) || (from && !has_all_parts(schema, from)))
        return MALFORMED(error, array, "its children or dictionary do not suit its type");
    if (schema->dictionary && array->type.kind != PCOW_ARROW_INTEGER)
        return MALFORMED(error, array, "its dictionary indices are not integers");
    const size_t count = schema->dictionary ? 1 : (size_t)schema->n_children;
    pcow_array *parts = PCOW_NEW(arena, pcow_array, count);
    PCOW_TRY_MEMORY(parts, error);
    if (schema->dictionary) {
        array->dictionary = parts;
        return open_at(depth, schema->dictionary, from ? from->dictionary : NULL, arena, parts,
                       error);
    }
    array->children = parts;
    array->child_count = count;
    array->names = pcow_name_table_new(count, arena);
    for (size_t i = 0; i < count; i++) {
        PCOW_TRY(open_at(depth, schema->children[i], from ? from->children[i] : NULL, arena,
                         &parts[i], error));
        pcow_name_table_add(array->names, i, parts[i].name);
    }
    return pcow_arena_status(arena, error);
}

static bool marks_unchanged(const pcow_array *child) {
    return child->type.kind == PCOW_ARROW_NULL && strcmp(child->name, "unchanged") == 0;
}

static pcow_status open_at(size_t depth, const struct ArrowSchema *schema,
                           const struct ArrowArray *from, pcow_arena *arena, pcow_array *array,
                           pcow_error *error) {
    if (!schema || !schema->format)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "a field of the Arrow schema has no format");
    *array = (pcow_array){.type = pcow_datatype_parse(schema->format),
                          .name = schema->name ? schema->name : "",
                          .format = schema->format};
    if (depth > PCOW_MAX_DEPTH)
        return MALFORMED(error, array, "it is nested too deeply");
    if (from)
        PCOW_TRY(take_buffers(from, array, error));
    if (array->type.kind == PCOW_ARROW_OTHER)
        return PCOW_OK;
    PCOW_TRY(open_parts(depth + 1, schema, from, arena, array, error));
    if (pcow_datatype_is_union(&array->type) && !marks_unchanged(&array->children[1]))
        array->type.kind = PCOW_ARROW_OTHER;
    return PCOW_OK;
}

pcow_status pcow_array_open(const struct ArrowSchema *schema, const struct ArrowArray *array,
                            pcow_arena *arena, pcow_array *opened, pcow_error *error) {
    return open_at(0, schema, array, arena, opened, error);
}

pcow_elements pcow_array_elements(const pcow_array *array, size_t index) {
    const size_t width = array->type.width;
    const size_t at = array->offset + index;
    if (array->type.kind == PCOW_ARROW_FIXED_LIST)
        return (pcow_elements){at * width, width};
    const size_t first = (size_t)pcow_array_integer(array, index);
    if (array->type.kind != PCOW_ARROW_LIST_VIEW)
        return (pcow_elements){first, (size_t)pcow_array_integer(array, index + 1) - first};
    const uint8_t *sizes = array->buffers[2];
    return (pcow_elements){first, (size_t)pcow_load_signed(sizes + at * width, width)};
}

/* Each of the checks below gives what is wrong with an array that is not empty, or NULL. */

static const char *check_offsets(const pcow_array *array, size_t limit) {
    int64_t previous = 0;
    for (size_t i = 0; i <= array->length; i++) {
        const int64_t offset = pcow_array_integer(array, i);
        if (offset < previous)
            return "its offsets do not ascend";
        previous = offset;
    }
    return (size_t)previous > limit ? "its offsets pass the end of its values" : NULL;
}

static const char *check_views(const pcow_array *array) {
    const size_t count = array->buffer_count - 3;
    const uint8_t *sizes = array->buffers[array->buffer_count - 1];
    for (size_t i = 0; i < array->length; i++) {
        const uint8_t *view = pcow_array_at(array, i);
        if (!pcow_array_is_valid(array, i) || pcow_load_u32(view) <= PCOW_INLINE_VIEW_SIZE)
            continue;
        const size_t buffer = pcow_load_u32(view + 8);
        const int64_t end = (int64_t)pcow_load_u32(view + 12) + pcow_load_u32(view);
        if (buffer >= count || !sizes || !array->buffers[2 + buffer] ||
            end > pcow_load_signed(sizes + 8 * buffer, 8))
            return "a view lies outside its buffers";
    }
    return NULL;
}

static const char *check_list_views(const pcow_array *array) {
    for (size_t i = 0; i < array->length; i++) {
        const pcow_elements elements = pcow_array_elements(array, i);
        if (pcow_array_is_valid(array, i) &&
            pcow_size_add(elements.first, elements.count) > array->children[0].length)
            return "a list lies outside its values";
    }
    return NULL;
}

static const char *check_child_lengths(const pcow_array *array, size_t for_each) {
    for (size_t i = 0; i < array->child_count; i++)
        if (array->children[i].length < pcow_size_multiply(array->offset + array->length, for_each))
            return "a child is too short";
    return NULL;
}

static const char *check_union(const pcow_array *array) {
    const uint8_t *type_ids = (const uint8_t *)array->buffers[0] + array->offset;
    for (size_t i = 0; i < array->length; i++) {
        if (pcow_array_is_unchanged(array, i))
            continue;
        if (type_ids[i] != array->type.type_ids[0])
            return "a type id is not one of the union's";
        if (pcow_array_selected(array, i) >= array->children[0].length)
            return "a child is too short";
    }
    return NULL;
}

static const char *check_indices(const pcow_array *array) {
    for (size_t i = 0; i < array->length; i++)
        if (pcow_array_is_valid(array, i) &&
            (size_t)pcow_array_integer(array, i) >= array->dictionary->length)
            return "an index lies outside its dictionary";
    return NULL;
}

static const char *check(const pcow_array *array) {
    switch (array->type.kind) {
    case PCOW_ARROW_BYTES:
        return check_offsets(array, array->buffers[2] ? LONGEST : 0);
    case PCOW_ARROW_BYTES_VIEW:
        return check_views(array);
    case PCOW_ARROW_STRUCT:
        return check_child_lengths(array, 1);
    case PCOW_ARROW_FIXED_LIST:
        return check_child_lengths(array, array->type.width);
    case PCOW_ARROW_LIST:
    case PCOW_ARROW_MAP:
        return check_offsets(array, array->children[0].length);
    case PCOW_ARROW_LIST_VIEW:
        return check_list_views(array);
    case PCOW_ARROW_SPARSE_UNION:
    case PCOW_ARROW_DENSE_UNION:
        return check_union(array);
    default:
        return array->dictionary ? check_indices(array) : NULL;
    }
}

pcow_status pcow_array_validate(const pcow_array *array, pcow_error *error) {
    const char *fault = array->length ? check(array) : NULL;
    if (fault)
        return MALFORMED(error, array, fault);
    for (size_t i = 0; i < array->child_count; i++)
        PCOW_TRY(pcow_array_validate(&array->children[i], error));
    return array->dictionary ? pcow_array_validate(array->dictionary, error) : PCOW_OK;
}

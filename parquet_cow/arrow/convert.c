#include "arrow/convert.h"

#include "arrow/cast.h"
#include "arrow/export_values.h"
#include "format/variant.h"

enum { FORBIDDEN = UINT8_MAX }; /* the level of a null where there may be none */

static bool is_optional(const pcow_shape *shape) {
    return shape->node->repetition == PCOW_OPTIONAL;
}

/* The level of the lacking field, where what holds it is present. */
static uint8_t level_of_lacking(pcow_shape field, const pcow_leaf *leaf, pcow_bytes constant) {
    while (field.kind == PCOW_SHAPE_STRUCT && field.node->repetition == PCOW_REQUIRED)
        field = pcow_shape_toward(&field, leaf);
    if (field.kind == PCOW_SHAPE_PRIMITIVE && constant.data)
        return leaf->max_definition;
    return field.node->repetition == PCOW_REQUIRED ? FORBIDDEN
                                                   : field.node->parent->definition_level;
}

static bool unshreds(const pcow_node *from, const pcow_node *to) {
    return pcow_is_whole_variant(to->parent) && strcmp(to->name, "value") == 0 &&
           pcow_variant_is_shredded(from->parent);
}

pcow_conversion pcow_conversion_of(const pcow_leaf *from, const pcow_leaf *to, size_t shared,
                                   pcow_bytes constant) {
    pcow_conversion made = {.from = from, .to = to, .keeps_levels = true, .constant = constant};
    pcow_shape theirs = pcow_shape_of(pcow_top_of(to->node));
    pcow_shape own = shared ? pcow_shape_of(pcow_top_of(from->node)) : theirs;
    uint8_t level = 0;
    for (; shared > 0; shared--) {
        made.keeps_levels &= own.present == theirs.present;
        if (is_optional(&own) && !is_optional(&theirs))
            made.levels[own.present - 1] = FORBIDDEN;
        made.levels[level = own.present] = theirs.present;
        if (own.kind == PCOW_SHAPE_PRIMITIVE) {
            made.unshreds = unshreds(from->node, to->node);
            made.keeps_levels &= !made.unshreds;
            return made;
        }
        if (own.repeated) {
            made.levels[level = own.repeated->definition_level] = theirs.repeated->definition_level;
            made.repetition = own.repeated->repetition_level;
        }
        own = pcow_shape_toward(&own, from);
        theirs = pcow_shape_toward(&theirs, to);
    }
    memset(made.levels + level, level_of_lacking(theirs, to, constant), sizeof made.levels - level);
    made.from = level ? from : NULL;
    made.is_lacking = true;
    made.keeps_levels = false;
    return made;
}

bool pcow_types_agree(const pcow_type *a, const pcow_type *b) {
    return a->physical == b->physical && a->width == b->width && a->scale == b->scale &&
           a->unit == b->unit && a->is_unsigned == b->is_unsigned &&
           pcow_domain_of(a) == pcow_domain_of(b);
}

static pcow_status cast_all(const char *format, const struct ArrowArray *values,
                            const pcow_type *type, pcow_values *to, pcow_error *error) {
    const struct ArrowSchema schema = {.format = format, .name = ""};
    const pcow_target target = pcow_target_of(type);
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_array array;
    PCOW_TRY(pcow_array_open(&schema, values, &arena, &array, error));
    for (size_t i = 0; i < array.length; i++)
        PCOW_TRY(pcow_cast(&target, &array, i, to, error));
    return pcow_values_status(to, error);
}

pcow_status pcow_blame_data(pcow_status status, pcow_error *error) {
    if (status == PCOW_BAD_BATCH && error)
        error->status = PCOW_UNSUPPORTED;
    return status == PCOW_BAD_BATCH ? PCOW_UNSUPPORTED : status;
}

pcow_status pcow_convert_text(pcow_bytes text, const pcow_type *type, pcow_values *to,
                              pcow_error *error) {
    const int64_t offsets[] = {0, (int64_t)text.size};
    const struct ArrowArray one = {
        .length = 1, .n_buffers = 3, .buffers = (const void *[]){NULL, offsets, text.data}};
    return pcow_blame_data(cast_all("U", &one, type, to, error), error);
}

/* By way of Arrow, so that the rules are those of a batch. */
static pcow_status cast_values(const pcow_records *from, pcow_records *to,
                               struct ArrowArray *values, pcow_error *error) {
    pcow_type type = from->leaf->type;
    if (type.physical == PCOW_INT96)
        type.unit = to->leaf->type.unit == PCOW_NANOS ? PCOW_NANOS : PCOW_MICROS;
    char format[PCOW_FORMAT_SIZE];
    PCOW_TRY(pcow_export_format(&type, format, error));
    PCOW_TRY(pcow_export_all_values(&type, &from->values, values, error));
    return cast_all(format, values, &to->leaf->type, &to->values, error);
}

static pcow_status add_slot(const pcow_conversion *conversion, uint8_t repetition,
                            uint8_t definition, pcow_records *to, pcow_error *error) {
    const uint8_t level = conversion->levels[definition];
    if (repetition > conversion->repetition)
        return PCOW_OK;
    if (level == FORBIDDEN)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "it is required, and has no value");
    pcow_records_add_slot(to, repetition, level);
    if (conversion->is_lacking && level == to->leaf->max_definition)
        pcow_values_append(&to->values, conversion->constant);
    return PCOW_OK;
}

pcow_status pcow_convert(const pcow_conversion *conversion, const pcow_records *from, size_t rows,
                         pcow_records *to, pcow_error *error) {
    if (conversion->keeps_levels)
        pcow_records_append_levels(to, from, pcow_records_all(from));
    for (size_t slot = 0; !conversion->keeps_levels && slot < (from ? from->slots : rows); slot++)
        PCOW_TRY(add_slot(conversion, from ? pcow_records_repetition(from, slot) : 0,
                          from ? pcow_records_definition(from, slot) : 0, to, error));
    if (!from || conversion->is_lacking || from->values.count == 0)
        return pcow_records_status(to, error);
    struct ArrowArray values = {0};
    pcow_status status = PCOW_OK;
    if (pcow_types_agree(&from->leaf->type, &to->leaf->type))
        pcow_values_append_range(&to->values, &from->values, 0, from->values.count);
    else
        status = cast_values(from, to, &values, error);
    if (values.release)
        values.release(&values);
    return status == PCOW_OK ? pcow_records_status(to, error) : status;
}

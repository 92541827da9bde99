#include "dataset/table/needs.h"

#include "arrow/cast.h"
#include "format/variant.h"
#include "key/canonical.h"

pcow_need pcow_need_of(const uint8_t *needs, const pcow_node *field) {
    uint8_t most = PCOW_NEEDS_NOTHING;
    for (size_t i = 0; i < field->leaf_count; i++)
        most = PCOW_MAX(most, needs[field->first_leaf + i]);
    return (pcow_need)most;
}

static bool takes_values(const pcow_type *own, const pcow_type *field) {
    const pcow_target a = pcow_target_of(own), b = pcow_target_of(field);
    if (a.domain == PCOW_DOMAIN_DECIMAL)
        return a.domain == b.domain && own->scale == field->scale &&
               own->precision >= field->precision;
    if (a.domain == PCOW_DOMAIN_BYTES)
        return a.domain == b.domain && own->width == field->width &&
               (own->logical == field->logical || own->logical == PCOW_LOGICAL_NONE);
    return a.domain == b.domain && own->is_unsigned == field->is_unsigned &&
           a.integer_width >= b.integer_width && a.per_second >= b.per_second &&
           !a.per_second == !b.per_second;
}

static bool reads_as(const pcow_type *own, const pcow_type *field) {
    if (pcow_domain_of(own) != pcow_domain_of(field) || own->is_unsigned ||
        own->logical == PCOW_LOGICAL_FLOAT16 || own->physical == PCOW_INT96)
        return false;
    if (pcow_domain_of(own) == PCOW_DOMAIN_BYTES)
        return own->logical == field->logical && (!field->width || own->width == field->width);
    return own->scale == field->scale && own->unit == field->unit &&
           (own->logical != PCOW_LOGICAL_TIMESTAMP || own->is_utc == field->is_utc);
}

/* A file may have optional what the table always has. Elsewhere that would let a null in. */
static bool has_same_nulls(const pcow_shape *field, const pcow_shape *own) {
    return field->present == 0 ||
           (field->node->repetition == PCOW_OPTIONAL) == (own->node->repetition == PCOW_OPTIONAL);
}

bool pcow_is_shredded(const pcow_shape *field, const pcow_shape *own) {
    return pcow_is_whole_variant(field->node) && own->kind == PCOW_SHAPE_STRUCT &&
           pcow_variant_is_shredded(own->node);
}

bool pcow_meets_needs(const uint8_t *needs, const pcow_edit *edit, const pcow_shape *field,
                      const pcow_shape *own) {
    const pcow_need asked = pcow_need_of(needs, field->node);
    const pcow_type *type = &own->node->type, *wanted = &field->node->type;
    /* A bare repeated field has no place for the id of its element. */
    if (own->repeated == own->node && field->node->has_field_id && asked != PCOW_NEEDS_COMPARABLE)
        return false;
    if (asked <= PCOW_NEEDS_PRESENCE)
        return true;
    if (own->kind != field->kind || pcow_is_shredded(field, own) ||
        (asked <= PCOW_NEEDS_VALUES && !has_same_nulls(field, own)))
        return false;
    if (own->kind == PCOW_SHAPE_LIST && pcow_shape_child(own, 0).node == own->repeated) {
        const pcow_shape element = pcow_shape_child(field, 0), held = pcow_shape_child(own, 0);
        return pcow_meets_needs(needs, edit, &element, &held);
    }
    if (own->kind != PCOW_SHAPE_PRIMITIVE || asked == PCOW_NEEDS_NULLS)
        return true;
    if (asked == PCOW_NEEDS_COMPARABLE)
        return pcow_check_comparable(type, wanted, NULL) == PCOW_OK;
    const size_t categories = pcow_conventions_categories(edit->conventions, own->node->first_leaf);
    return asked == PCOW_NEEDS_READABLE
               ? reads_as(type, wanted)
               : takes_values(type, wanted) && (!categories || categories >= INT32_MAX);
}

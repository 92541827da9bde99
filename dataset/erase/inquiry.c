#include "dataset/erase/inquiry.h"

#include "base/names.h"

static bool gives_column(const pcow_input *input, const char *name) {
    for (size_t i = 0; i < (size_t)input->schema.n_children; i++) {
        const char *given = pcow_input_column_name(input, i);
        if (input->schema.children[i]->n_children ? pcow_name_is_within(name, given)
                                                  : pcow_same_name(name, given))
            return true;
    }
    return false;
}

pcow_status pcow_check_subjects(const pcow_inquiry *inquiry, const pcow_input *input,
                                pcow_error *error) {
    const pcow_schema *table = inquiry->call ? inquiry->call->listing.schema : NULL;
    for (size_t i = 0; inquiry->options->key && i < inquiry->options->key_count; i++) {
        const char *column = inquiry->options->key[i];
        if (column && !pcow_input_is_blank(input) && !gives_column(input, column))
            return PCOW_FAIL_IN_COLUMN(error, column, PCOW_INVALID_ARGUMENT,
                                       "the batch lacks this column of the key");
        const pcow_node *node;
        if (column && table)
            PCOW_TRY(pcow_error_append(pcow_schema_find(table, column, &node, error), error,
                                       "; to erase by a column that was dropped, add it again"));
    }
    return PCOW_OK;
}

bool pcow_is_erased(const pcow_inquiry *inquiry, const char *column) {
    for (size_t i = 0; i < inquiry->options->redact_count; i++)
        if (pcow_name_is_within(column, inquiry->options->redact[i]))
            return true;
    return inquiry->options->redact_count == 0;
}

pcow_sought *pcow_inquiry_add(pcow_inquiry *inquiry, const char *column, const pcow_type *type) {
    pcow_sought *sought = PCOW_NEW(&inquiry->arena, pcow_sought, 1);
    const char *name = pcow_arena_string(&inquiry->arena, column);
    if (!sought || !name)
        return NULL;
    sought->column = name;
    sought->type = *type;
    pcow_values_reset(&sought->values, pcow_canonical_type(type).width);
    pcow_buffer_append(&inquiry->sought, (const void *)&sought, sizeof sought);
    return inquiry->sought.failed ? NULL : sought;
}

static pcow_status adopt_set(pcow_inquiry *inquiry, pcow_sought *sought, const pcow_value_set *set,
                             pcow_error *error) {
    sought->is_spared = PCOW_NEW(&inquiry->arena, atomic_bool, set->values->count);
    PCOW_TRY_MEMORY(sought->is_spared, error);
    sought->set = set;
    sought->left = set->distinct;
    return pcow_spell(set, &sought->type, sought->part != NULL, &inquiry->arena, &sought->spellings,
                      error);
}

pcow_status pcow_inquiry_seek_part(pcow_inquiry *inquiry, const pcow_key_part *part,
                                   pcow_error *error) {
    static const pcow_type text = {.physical = PCOW_BYTE_ARRAY, .logical = PCOW_LOGICAL_STRING};
    pcow_sought *sought = pcow_inquiry_add(inquiry, part->name,
                                           pcow_part_is_stored(part) ? &part->column.type : &text);
    PCOW_TRY_MEMORY(sought, error);
    sought->part = part;
    PCOW_TRY(adopt_set(inquiry, sought, &part->set, error));
    return pcow_near_make(&sought->near, &part->set, &sought->type, sought->spellings,
                          &inquiry->arena, error);
}

pcow_status pcow_inquiry_seek_keys(pcow_inquiry *inquiry, pcow_error *error) {
    const pcow_keys *keys = inquiry->keys;
    const uint32_t *ids = NULL;
    for (size_t i = 0; i < keys->part_count; i++) {
        PCOW_TRY(pcow_inquiry_seek_part(inquiry, &keys->parts[i], error));
        pcow_sought *sought = pcow_sought_at(inquiry, i);
        pcow_near *near = &sought->near;
        const uint32_t *own = near->is_text ? near->set.ids : sought->set->ids;
        if (i > 0)
            PCOW_TRY(pcow_pair_set_build(&near->joined, ids, own, keys->input->rows, error));
        ids = i > 0 ? near->joined.ids : own;
    }
    return PCOW_OK;
}

bool pcow_key_has_text(const pcow_inquiry *inquiry) {
    for (size_t i = 0; i < inquiry->keys->part_count; i++)
        if (pcow_sought_at(inquiry, i)->near.is_text)
            return true;
    return false;
}

uint32_t pcow_near_subject(const pcow_inquiry *inquiry, const uint32_t *tuple) {
    uint32_t id = tuple[0];
    for (size_t i = 1; id != PCOW_NONE && i < inquiry->keys->part_count; i++)
        pcow_pair_set_find_all(&pcow_sought_at(inquiry, i)->near.joined, &id, &tuple[i], 1);
    return id;
}

pcow_status pcow_inquiry_seal(pcow_inquiry *inquiry, pcow_sought *sought, pcow_error *error) {
    PCOW_TRY(pcow_values_status(&sought->values, error));
    PCOW_TRY(pcow_buffer_status(&sought->owners, error));
    PCOW_TRY(pcow_value_set_build(&sought->own_set, &sought->values, error));
    return adopt_set(inquiry, sought, &sought->own_set, error);
}

void pcow_inquiry_free(pcow_inquiry *inquiry) {
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++) {
        pcow_sought *sought = pcow_sought_at(inquiry, i);
        pcow_near_free(&sought->near);
        pcow_values_free(&sought->values);
        pcow_buffer_free(&sought->owners);
        pcow_value_set_free(&sought->own_set);
    }
    pcow_buffer_free(&inquiry->sought);
    pcow_arena_free(&inquiry->arena);
}

void pcow_spare(pcow_sought *sought, uint32_t id) {
    if (pcow_is_wanted(sought, id) && !atomic_exchange(&sought->is_spared[id], true))
        sought->left--;
}

size_t pcow_sought_leaf(const pcow_sought *sought, const pcow_schema *schema) {
    const pcow_node *node = pcow_schema_lookup(schema, sought->column);
    for (size_t i = 0; !node && !sought->part && i < schema->leaf_count; i++)
        if (!schema->leaves[i].node->is_dropped &&
            pcow_same_name(schema->leaves[i].path, sought->column))
            node = schema->leaves[i].node;
    const bool fits = node && node->is_leaf && node->type.logical != PCOW_LOGICAL_NULL &&
                      pcow_check_comparable(&node->type, &sought->type, NULL) == PCOW_OK;
    return fits ? node->first_leaf : SIZE_MAX;
}

uint32_t pcow_sought_find(const pcow_sought *sought, const pcow_leaf *leaf, pcow_bytes stored) {
    if (!stored.data || (leaf->type.width && stored.size != leaf->type.width))
        return PCOW_NONE;
    uint8_t scratch[PCOW_CANONICAL_SCRATCH];
    return pcow_value_set_find(sought->set, pcow_key_canonical(&leaf->type, stored, scratch));
}

uint32_t pcow_sought_spelt(const pcow_sought *sought, const char *text) {
    const pcow_spellings found =
        pcow_spellings_starting(sought->spellings, pcow_bytes_of_text(text));
    return found.count > 0 && found.items->text.size == strlen(text) ? found.items->id : PCOW_NONE;
}

static pcow_status make_room(const pcow_values *values, pcow_buffer *ids, pcow_error *error) {
    pcow_buffer_clear(ids);
    pcow_buffer_extend(ids, pcow_size_multiply(values->count, sizeof(uint32_t)));
    PCOW_TRY(pcow_values_status(values, error));
    return pcow_buffer_status(ids, error);
}

pcow_status pcow_look_up(const void *sought, pcow_lookup *lookup, pcow_error *error) {
    const pcow_values *values = pcow_canonical_values(&lookup->leaf->type, lookup->stored,
                                                      &lookup->workspace->patched.values);
    PCOW_TRY(make_room(values, lookup->ids, error));
    lookup->found = pcow_value_set_find_all(((const pcow_sought *)sought)->set, values,
                                            PCOW_ITEMS(uint32_t, *lookup->ids));
    return PCOW_OK;
}

pcow_status pcow_look_up_near(const void *sought, pcow_lookup *lookup, pcow_error *error) {
    const pcow_near *near = &((const pcow_sought *)sought)->near;
    if (!near->is_text)
        return pcow_look_up(sought, lookup, error);
    const pcow_values *loose =
        pcow_loose_values(lookup->stored, &lookup->workspace->patched.values);
    PCOW_TRY(make_room(loose, lookup->ids, error));
    lookup->found = pcow_near_find_all(near, loose, PCOW_ITEMS(uint32_t, *lookup->ids));
    return PCOW_OK;
}

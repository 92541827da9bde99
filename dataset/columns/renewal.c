/* An index goes with a dropped column of its key, and is built again for a renamed one. */
#include "dataset/columns/choice.h"

#include "dataset/locate/index_home.h"
#include "io/listing.h"
#include "parquet_cow/dataset_index.h"

/* NULL if the node is dropped. */
static const char *path_after(const pcow_node *node, const pcow_buffer *grafts, pcow_arena *arena) {
    const char *name = node->name;
    PCOW_EACH (const pcow_graft, graft, *grafts)
        name = graft->place == node ? graft->name : name;
    if (!node->parent->parent)
        return name ? pcow_arena_string(arena, name) : NULL;
    const char *above = name ? path_after(node->parent, grafts, arena) : NULL;
    return above ? pcow_arena_printf(arena, "%s.%s", above, name) : NULL;
}

static void plan_index(pcow_renewal *renewal, const pcow_index_place *place, bool is_table,
                       const pcow_schema *schema, const pcow_buffer *grafts) {
    pcow_arena *arena = &renewal->arena;
    const char **key = PCOW_NEW(arena, const char *, place->key_count);
    bool is_spent = false, is_dropped = false;
    for (size_t i = 0; key && i < place->key_count; i++) {
        const pcow_node *node = pcow_schema_lookup(schema, place->key[i]);
        key[i] = node ? path_after(node, grafts, arena) : NULL;
        is_dropped |= !key[i];
        if (node && !(key[i] && is_table && node->has_field_id))
            is_spent |= !key[i] || strcmp(key[i], node->path) != 0;
    }
    const char *directory = pcow_arena_string(arena, place->directory);
    const pcow_key_options renewed = {sizeof renewed, key, .key_count = place->key_count};
    if (is_spent)
        pcow_buffer_append(&renewal->spent, (const void *)&directory, sizeof directory);
    if (!is_dropped && place->key_count)
        pcow_buffer_append(&renewal->keys, &renewed, sizeof renewed);
}

pcow_status pcow_renewal_plan(pcow_renewal *renewal, pcow_call *call, const pcow_schema *schema,
                              const pcow_buffer *grafts, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) places = {0};
    if (pcow_has_indexes(call->dataset))
        PCOW_TRY(pcow_call_index_places(call, &places, error));
    PCOW_EACH (const pcow_index_place, place, places)
        plan_index(renewal, place, call->listing.format, schema, grafts);
    PCOW_TRY_MEMORY(!renewal->spent.failed && !renewal->keys.failed, error);
    return pcow_arena_status(&renewal->arena, error);
}

static pcow_status remove_spent(const pcow_renewal *renewal, const pcow_dataset *dataset,
                                pcow_error *error) {
    PCOW_AUTO(pcow_call) call = {0};
    PCOW_TRY(pcow_call_begin(&call, dataset, PCOW_TO_INDEX, error));
    PCOW_EACH (const char *, directory, renewal->spent)
        PCOW_TRY(pcow_remove_directory(dataset->run.storage, *directory, error));
    return PCOW_OK;
}

static pcow_status renew(const pcow_renewal *renewal, pcow_dataset *dataset, pcow_error *error) {
    PCOW_TRY(remove_spent(renewal, dataset, error));
    PCOW_EACH (const pcow_key_options, key, renewal->keys) {
        const pcow_index_build_options options = {sizeof options, key->key,
                                                  .key_count = key->key_count};
        PCOW_TRY(pcow_dataset_index_build(dataset, &options, NULL, error));
    }
    return PCOW_OK;
}

void pcow_renewal_run(const pcow_renewal *renewal, pcow_dataset *dataset) {
    pcow_error fault;
    if (renewal->spent.size && renew(renewal, dataset, &fault) != PCOW_OK)
        pcow_note(dataset, "the columns are changed, but not all indexes have followed: %s",
                  fault.message);
}

void pcow_renewal_free(pcow_renewal *renewal) {
    pcow_buffer_free(&renewal->spent);
    pcow_buffer_free(&renewal->keys);
    pcow_arena_free(&renewal->arena);
}

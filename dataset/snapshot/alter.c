/* Asks a table's format for other columns. */
#include "dataset/snapshot/target.h"

#include "arrow/export.h"
#include "surgery/columns/graft.h"

typedef struct asking {
    pcow_column_change **changes;
    size_t count;
    pcow_arena arena;
} asking;

static void asking_free(asking *a) {
    for (size_t i = 0; i < a->count; i++) {
        struct ArrowSchema *added = a->changes[i]->added;
        if (added && added->release)
            added->release(added);
    }
    pcow_arena_free(&a->arena);
}

/* A list's or a map's repeated group is Parquet's own. */
static void spell_path(const pcow_node *node, const char **path, size_t *depth) {
    if (!node->parent)
        return;
    spell_path(node->parent, path, depth);
    if (node->repetition != PCOW_REPEATED)
        path[(*depth)++] = node->name;
}

static pcow_status describe(asking *a, const pcow_graft *graft, pcow_error *error) {
    pcow_column_change *change = PCOW_NEW(&a->arena, pcow_column_change, 1);
    const char **path = PCOW_NEW(&a->arena, const char *, PCOW_MAX_DEPTH + 1);
    struct ArrowSchema *added = graft->field ? PCOW_NEW(&a->arena, struct ArrowSchema, 1) : NULL;
    PCOW_TRY(pcow_arena_status(&a->arena, error));
    *change = (pcow_column_change){sizeof *change, path, .added = added, .new_name = graft->name};
    a->changes[a->count++] = change;
    spell_path(graft->place, path, &change->depth);
    if (!added)
        return PCOW_OK;
    path[change->depth++] = graft->field->name;
    return pcow_export_schema(&(pcow_export){&graft->field, .column_count = 1}, added, error);
}

pcow_status pcow_snapshot_alter(pcow_call *call, const pcow_buffer *grafts, pcow_error *error) {
    const pcow_table_format *format = call->listing.format;
    if (!format->alter)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "the table's format cannot change its columns");
    PCOW_AUTO(asking) a = {0};
    a.changes = PCOW_NEW(&a.arena, pcow_column_change *, PCOW_ITEM_COUNT(pcow_graft, *grafts));
    PCOW_TRY_MEMORY(a.changes, error);
    PCOW_EACH (const pcow_graft, graft, *grafts)
        PCOW_TRY(describe(&a, graft, error));
    const pcow_table *table = NULL;
    pcow_error heard;
    PCOW_TRY(pcow_callback_status(format->alter(format->context,
                                                (const pcow_column_change *const *)a.changes,
                                                a.count, &table, pcow_callback_prepare(&heard)),
                                  &heard, error));
    pcow_buffer_clear(&call->layouts);
    pcow_listing_free(&call->listing);
    call->listing = (pcow_listing){0};
    pcow_mapping_free(&call->mapping);
    return pcow_snapshot_take_in(call, table, error);
}

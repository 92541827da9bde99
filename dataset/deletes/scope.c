#include "dataset/deletes/scope.h"

#include "dataset/table/paths.h"

pcow_status pcow_scope_of(const pcow_call *call, const char *owner, pcow_arena *arena,
                          pcow_scope *scope, pcow_error *error) {
    const pcow_dataset *dataset = call->dataset;
    const char *name = pcow_name_below(owner, dataset->real_path);
    *scope = (pcow_scope){.is_inner = !name};
    name = name ? name : pcow_name_below(dataset->real_path, owner);
    if (!name)
        return PCOW_OK;
    const bool is_file =
        scope->is_inner ? pcow_listing_find(&call->listing, name) != NULL : dataset->is_one_file;
    name = pcow_arena_printf(arena, "%s%s", name, is_file ? "" : "/");
    PCOW_TRY(pcow_arena_status(arena, error));
    scope->count = pcow_split_partitions(name, arena, NULL, NULL, 0);
    scope->columns = PCOW_NEW(arena, const char *, scope->count);
    scope->values = PCOW_NEW(arena, const char *, scope->count);
    PCOW_TRY(pcow_arena_status(arena, error));
    pcow_split_partitions(name, arena, scope->columns, scope->values, scope->count);
    return pcow_arena_status(arena, error);
}

#include "dataset/deletes/fingerprints.h"
#include "io/path.h"

#include <xxhash.h>

enum { SECOND_SEED = 3 };

pcow_status pcow_fingerprints_begin(pcow_fingerprints *made, size_t count, pcow_arena *arena,
                                    pcow_error *error) {
    *made = (pcow_fingerprints){PCOW_NEW(arena, uint64_t, count), PCOW_NEW(arena, uint64_t, count),
                                count};
    PCOW_TRY(pcow_arena_status(arena, error));
    pcow_key_hash_start(made->highs, count);
    for (size_t row = 0; row < count; row++)
        made->lows[row] = SECOND_SEED;
    return PCOW_OK;
}

void pcow_fingerprints_take(pcow_fingerprints *made, const pcow_records *column) {
    if (column && made->count) {
        pcow_key_hash_with_nulls(column, NULL, made->highs);
        pcow_key_hash_with_nulls(column, NULL, made->lows);
    }
    for (size_t row = 0; !column && row < made->count; row++) {
        made->highs[row] = pcow_key_hash_null(made->highs[row]);
        made->lows[row] = pcow_key_hash_null(made->lows[row]);
    }
}

void pcow_fingerprints_take_partition(pcow_fingerprints *made, size_t row, pcow_bytes text) {
    made->highs[row] = XXH3_64bits_withSeed(text.data, text.size, made->highs[row]) | 1;
    made->lows[row] = XXH3_64bits_withSeed(text.data, text.size, made->lows[row]) | 1;
}

void pcow_fingerprints_append(const pcow_fingerprints *made, pcow_values *values) {
    for (size_t row = 0; row < made->count; row++) {
        const pcow_fingerprint one = pcow_fingerprint_at(made, row);
        pcow_values_append(values, pcow_bytes_of(&one, sizeof one));
    }
}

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

pcow_bytes pcow_record_columns(const char *order_by, const pcow_keys *keys, pcow_arena *arena) {
    const char **names = PCOW_NEW(arena, const char *, 1 + keys->part_count);
    if (!names)
        return (pcow_bytes){0};
    names[0] = order_by;
    for (size_t i = 0; i < keys->part_count; i++)
        names[1 + i] = keys->parts[i].name;
    pcow_sort_names(names + 1, keys->part_count);
    PCOW_AUTO(pcow_buffer) columns = {0};
    for (size_t i = !order_by; i <= keys->part_count; i++)
        pcow_buffer_append(&columns, names[i], strlen(names[i]) + 1);
    arena->failed |= columns.failed;
    return pcow_arena_copy(arena, pcow_buffer_bytes(&columns));
}

pcow_status pcow_fingerprints_of_keys(const pcow_keys *keys, pcow_bytes key,
                                      const pcow_scope *scope, pcow_arena *arena,
                                      pcow_fingerprints *made, pcow_error *error) {
    const char **names = PCOW_NEW(arena, const char *, keys->part_count);
    PCOW_TRY(pcow_fingerprints_begin(made, keys->input->rows, arena, error));
    size_t stored = 0;
    for (size_t i = 0; i < keys->part_count; i++) {
        names[i] = keys->parts[i].name;
        stored += pcow_part_is_stored(&keys->parts[i]) && !pcow_scope_constant(scope, names[i]);
    }
    for (const char *name = NULL; pcow_next_name(key, &name);) {
        const char *constant = pcow_scope_constant(scope, name);
        const size_t number = pcow_name_find(names, keys->part_count, name);
        if (!constant && number == SIZE_MAX) {
            made->count = 0;
        } else if (!constant && pcow_part_is_stored(&keys->parts[number])) {
            pcow_fingerprints_take(made, &keys->parts[number].column.cells->records);
            stored--;
        } else {
            for (size_t row = 0; row < made->count; row++)
                pcow_fingerprints_take_partition(
                    made, row,
                    constant ? pcow_bytes_of_text(constant)
                             : pcow_values_get(keys->parts[number].set.values, row));
        }
    }
    if (stored > 0)
        made->count = 0;
    return PCOW_OK;
}

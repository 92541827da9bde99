#include "dataset/locate/index_key.h"

pcow_status pcow_stored_key_of(pcow_call *call, const char *const *key, size_t count,
                               pcow_stored_key *stored, pcow_error *error) {
    if (!call->dataset->state)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a list of files with no path needs a directory for its indexes");
    if (!key || count == 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a key needs at least one column");
    *stored = (pcow_stored_key){.columns = PCOW_NEW(&call->arena, const char *, count)};
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    for (size_t i = 0; i < count; i++) {
        if (!key[i])
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "a column of the key has no name");
        for (size_t j = 0; j < i; j++)
            if (strcmp(key[j], key[i]) == 0)
                return pcow_in_column(
                    PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the key names it twice"), error,
                    key[i]);
        if (pcow_partition_column(&call->listing, key[i]) == SIZE_MAX)
            stored->columns[stored->count++] = key[i];
    }
    if (stored->count == 0)
        return PCOW_FAIL(
            error, PCOW_INVALID_ARGUMENT,
            "a key of partition columns alone needs no index: the paths tell its rows");
    return PCOW_OK;
}

#include "batch/store.h"

#include "fail.h"

pcow_status warehouse_status(const warehouse *home, pcow_status status, pcow_error *error) {
    if (!warehouse_has_failed(home))
        return status;
    return pcow_spill_explain(home->spill,
                              FAIL(error, PCOW_NO_MEMORY, NULL, "no memory for the batch"), error);
}

bool store_reserve(store *bytes, size_t more) {
    enum { LEAST = 32 };
    if (bytes->data && more <= bytes->capacity - bytes->size)
        return true;
    warehouse *home = bytes->home;
    const size_t capacity = MAX(bytes->size + more, bytes->capacity / 2 * 3 + LEAST);
    char *data = !home              ? g_realloc(bytes->data, capacity)
                 : home->has_failed ? NULL
                                    : pcow_spill_resize(home->spill, bytes->data, capacity);
    if (data)
        *bytes = (store){home, data, bytes->size, capacity};
    else if (home)
        home->has_failed = true;
    return data != NULL;
}

store store_take(store *bytes) {
    const store taken = *bytes;
    *bytes = (store){.home = taken.home};
    return taken;
}

void store_free(store *bytes) {
    const store gone = store_take(bytes);
    if (gone.home)
        pcow_spill_release(gone.home->spill, gone.data);
    else
        g_free(gone.data);
}

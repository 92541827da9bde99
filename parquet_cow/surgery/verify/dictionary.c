/* Checks a dictionary's entries, used or not: none twice, text valid, sorted if it says so. */
#include "arrow/text.h"
#include "key/value_set.h"
#include "surgery/verify/checks.h"

static pcow_status verify_distinct(const pcow_chunk *chunk, pcow_faults *faults,
                                   pcow_error *error) {
    const pcow_order *order = chunk->leaf->order;
    PCOW_AUTO(pcow_value_set) set = {0};
    PCOW_TRY(pcow_value_set_build(&set, &chunk->dictionary, error));
    size_t repeats = 0;
    /* To a writer that compares floats as numbers, no NaN equals another. */
    for (size_t i = 0; i < chunk->dictionary.count; i++)
        repeats += set.ids[i] != i && !(order && order->is_nan &&
                                        order->is_nan(pcow_values_get(&chunk->dictionary, i)));
    if (repeats > 0)
        pcow_faults_add(faults,
                        "the dictionary holds a value twice (%zu of its entries are repeats), "
                        "which pyarrow misreads",
                        repeats);
    return PCOW_OK;
}

static void verify_text(const pcow_values *entries, pcow_faults *faults) {
    for (size_t i = 0; i < entries->count; i++) {
        if (!pcow_is_utf8(pcow_values_get(entries, i))) {
            pcow_faults_add(faults, "dictionary entry %zu is not valid UTF-8", i);
            return;
        }
    }
}

static void verify_sorted(const pcow_values *entries, const pcow_leaf *leaf, pcow_faults *faults) {
    for (size_t i = 1; i < entries->count; i++) {
        if (pcow_verify_compare(leaf, pcow_values_get(entries, i - 1),
                                pcow_values_get(entries, i)) > 0) {
            pcow_faults_add(faults,
                            "the dictionary is marked sorted, but entry %zu is out of order", i);
            return;
        }
    }
}

pcow_status pcow_verify_dictionary(const pcow_chunk *chunk, pcow_faults *faults,
                                   pcow_error *error) {
    if (pcow_type_is_text(&chunk->leaf->type))
        verify_text(&chunk->dictionary, faults);
    if (chunk->dictionary_page.header.is_sorted && chunk->leaf->order)
        verify_sorted(&chunk->dictionary, chunk->leaf, faults);
    return verify_distinct(chunk, faults, error);
}

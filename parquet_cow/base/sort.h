/* Orders for qsort and bsearch. */
#ifndef PCOW_BASE_SORT_H
#define PCOW_BASE_SORT_H

#include <stdlib.h>

#include "base/bytes.h"

/* Of two numbers: -1, 0 or 1. */
#define PCOW_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Defines a function for qsort and bsearch that orders structs by a number in them. */
#define PCOW_ORDER_BY(name, type, member)                                          \
    static int name(const void *a, const void *b) {                                \
        return PCOW_COMPARE(((const type *)a)->member, ((const type *)b)->member); \
    }

static inline int pcow_compare_int64(const void *a, const void *b) {
    return PCOW_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static inline int pcow_compare_bytes(const void *a, const void *b) {
    return pcow_bytes_compare(*(const pcow_bytes *)a, *(const pcow_bytes *)b);
}

/* How many of some ascending int64_t, which lie `stride` bytes apart, are below `number`. */
static inline size_t pcow_count_before(const void *numbers, size_t stride, size_t count,
                                       int64_t number) {
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if ((int64_t)pcow_load_u64((const char *)numbers + middle * stride) < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Sorts numbers and drops repeats. Returns how many are left. */
static inline size_t pcow_sort_unique(int64_t *numbers, size_t count) {
    size_t kept = 0, ascending = 1;
    while (ascending < count && numbers[ascending - 1] <= numbers[ascending])
        ascending++;
    if (ascending < count)
        qsort(numbers, count, sizeof *numbers, pcow_compare_int64);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || numbers[i] != numbers[kept - 1])
            numbers[kept++] = numbers[i];
    return kept;
}

#endif

/* A comparison as it applies to the values of one type. */
#ifndef PCOW_DATASET_LOCATE_TERM_H
#define PCOW_DATASET_LOCATE_TERM_H

#include "format/statistics.h"
#include "key/canonical.h"
#include "parquet_cow/condition.h"

/* A literal that the type cannot hold gives way to the value next to it: among integers, `< 1.5`
 * becomes `<= 1`. */
typedef struct pcow_term {
    pcow_type type;
    const pcow_order *order;
    pcow_bytes pivot; /* canonical */
    bool accepts[3];  /* values below it, at it and above it */
} pcow_term;

/* It borrows from the comparison and the arena. No error quotes the literal, which may be a
 * subject. */
pcow_status pcow_term_make(const pcow_comparison *comparison, const pcow_type *type,
                           pcow_arena *arena, pcow_term *term, pcow_error *error);

static inline bool pcow_term_holds(const pcow_term *term, pcow_bytes canonical) {
    const int order = term->order->compare(canonical, term->pivot);
    return term->accepts[1 + (order > 0) - (order < 0)];
}

/* Of how many rows it holds, as far as is known. */
typedef enum pcow_verdict { PCOW_OF_NONE, PCOW_OF_SOME, PCOW_OF_ALL } pcow_verdict;

/* The bounds are canonical, and may be missing. */
pcow_verdict pcow_term_judge(const pcow_term *term, const pcow_statistics *statistics);

#endif

/* Prints measurements, as a table while they come or as one JSON object at the end. */
#ifndef PCOW_BENCH_RESULTS_H
#define PCOW_BENCH_RESULTS_H

#include "contenders.h"
#include "json.h"

typedef struct results {
    yajl_gen json; /* NULL for a table */
    double rewrite_seconds;
} results;

results results_begin(const trial *job, bool as_json);

/* The first must be the full rewrite, with which the others are compared. */
void results_add(results *list, const char *name, const measurement *result);

void results_end(results *list);

#endif

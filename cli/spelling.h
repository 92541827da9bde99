/* Finds the word that a user most likely meant. */
#ifndef PCOW_CLI_SPELLING_H
#define PCOW_CLI_SPELLING_H

#include <glib.h>
#include <parquet_cow/common.h>

/* Start it as `{.typed = word}`, and show it every candidate. */
typedef struct spelling {
    const char *typed;
    const char *nearest; /* NULL while no candidate is close */
    size_t distance;
} spelling;

static inline void spelling_consider(spelling *search, const char *candidate) {
    const size_t distance = pcow_name_distance(search->typed, candidate);
    const bool begins_it = search->typed[0] && g_str_has_prefix(candidate, search->typed);
    const bool is_close = begins_it || distance <= (strlen(candidate) + 1) / 2;
    if (is_close && (!search->nearest || distance < search->distance)) {
        search->nearest = candidate;
        search->distance = distance;
    }
}

#endif

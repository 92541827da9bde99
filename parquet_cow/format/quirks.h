/* What readers assume about a file because of its `created_by`. That string stays as it is, so
 * the pages that we write must bear the assumptions out. */
#ifndef PCOW_FORMAT_QUIRKS_H
#define PCOW_FORMAT_QUIRKS_H

#include <stdbool.h>

typedef struct pcow_quirks {
    /* A DELTA_BYTE_ARRAY page takes its first prefix from the page before. */
    bool chains_delta_pages;
    /* The values of a V2 page are compressed, whatever its header says. */
    bool always_compresses_v2;
    /* A chunk that holds a NaN has no bounds. The writer's own engine puts NaN above every number
     * and trusts bounds, so with them its filters would lose the row. */
    bool nan_voids_bounds;
    /* A dictionary-encoded page may state the null count of its whole chunk as its own. */
    bool misstates_page_nulls;
    /* The null counts of a repeated column may leave out the null and empty lists. Arrow's do for
     * fixed-width fields of a struct in a list. */
    bool counts_null_elements;
} pcow_quirks;

pcow_quirks pcow_quirks_of(const char *created_by);

#endif

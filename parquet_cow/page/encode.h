/* Writes one page: its header, then its body.
 *
 * Levels are always RLE, also in place of BIT_PACKED ones, whose bit order readers disagree on. */
#ifndef PCOW_PAGE_ENCODE_H
#define PCOW_PAGE_ENCODE_H

#include "page/chunk.h"

/* What the pages of a chunk have in common. */
typedef struct pcow_page_style {
    pcow_codec codec;
    pcow_lz4_framing framing;
    int level;           /* as the caller or the table states it, or 0 */
    pcow_page_type type; /* of the data pages */
    bool has_crc;
    bool always_compresses; /* also the values of a V2 page that gain nothing by it */
    bool is_worn;           /* the stored pages may have been edited before */
    bool compresses_afresh; /* nothing of a stored page's stream is kept */
} pcow_page_style;

/* What a new page takes from the stored ones that it replaces. */
typedef struct pcow_heritage {
    const pcow_edited *edited; /* or NULL */
    double ratio;              /* see pcow_old_ratio */
    /* A level that has been seen to give the chunk's pages their stored ratio, or 0. A page starts
     * from it, and leaves here what it has learnt. */
    int *found_level;
} pcow_heritage;

/* What a data page is to hold. */
typedef struct pcow_page_content {
    pcow_encoding encoding; /* uses the dictionary just when the records are indexed */
    const pcow_records *records;
    pcow_span span;
    const pcow_thrift *statistics; /* or NULL */
    /* The page takes the place of the PLAIN one that the workspace has just read, and the
     * workspace's `kept` tells which bytes of that one's values are among the new ones. */
    bool is_edited;
    pcow_heritage old; /* its `edited` follows from that */
} pcow_page_content;

/* Files do not record a compression level, so a new page aims at the ratio of the stored `pages`
 * that it replaces. That is 0, for no aim, when many of its `values` are `new_values`. */
double pcow_old_ratio(const pcow_page *pages, size_t count, size_t values, size_t new_values);

/* Both append a page to `out`, and describe it in `page`, with its offset in `out`. */

pcow_status pcow_encode_page(const pcow_page_style *style, const pcow_page_content *content,
                             pcow_workspace *workspace, pcow_buffer *out, pcow_page *page,
                             pcow_error *error);

/* The caller has set the header's `encoding` and `is_sorted`. */
pcow_status pcow_encode_dictionary(const pcow_page_style *style, pcow_physical type,
                                   const pcow_values *entries, pcow_heritage old,
                                   pcow_workspace *workspace, pcow_buffer *out, pcow_page *page,
                                   pcow_error *error);

#endif

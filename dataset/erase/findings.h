/* Where values were found, and the traces that a report makes of that. Findings live in their
 * inquiry, whose arena remembers it if memory runs out for one. */
#ifndef PCOW_DATASET_ERASE_FINDINGS_H
#define PCOW_DATASET_ERASE_FINDINGS_H

#include "dataset/erase/inquiry.h"
#include "parquet_cow/forget.h"

typedef struct pcow_finding {
    pcow_trace trace; /* not yet masked */
    size_t leaf;      /* of its column, if that is what holds it */
    struct pcow_finding *next;
} pcow_finding;

/* All zeros is none. A finding is in one list at a time. */
typedef struct pcow_findings {
    pcow_finding *first, *last;
} pcow_findings;

/* Where a search stands, and where its findings go. Zero what does not apply. */
typedef struct pcow_site {
    pcow_inquiry *inquiry;
    pcow_findings *findings;
    const char *path;
    const pcow_data_file *listed; /* gives the partition values */
    const pcow_file *file;        /* that one, or a new version of it */
    const char *column;           /* with the next two, a chunk */
    size_t group;
    size_t leaf;
} pcow_site;

static inline pcow_site pcow_site_of(pcow_inquiry *inquiry, pcow_findings *findings,
                                     const char *path) {
    return (pcow_site){inquiry, findings, .path = path};
}

static inline pcow_site pcow_in_chunk_of(pcow_site site, const char *column, size_t group,
                                         size_t leaf) {
    return (pcow_site){site.inquiry, site.findings, site.path, site.listed,
                       site.file,    column,        group,     leaf};
}

static inline size_t pcow_file_number(pcow_site at) {
    return (size_t)(at.listed - at.inquiry->call->listing.files);
}

/* Any thread may make the next three calls, each on findings of its own. */

/* Adds a finding if there are subjects, which it frees. A link needs none. */
void pcow_add_finding(pcow_site at, pcow_trace_place place, const char *detail,
                      pcow_buffer *subjects);

/* Adds one of which it is not known whom it concerns. */
void pcow_note_finding(pcow_site at, pcow_trace_place place, const char *detail);

/* Turns a failure to read a file into a finding. Any other is returned, and copied to `error`. */
pcow_status pcow_note_failure(pcow_site at, pcow_status status, const pcow_error *failure,
                              pcow_error *error);

typedef pcow_status (*pcow_search_fn)(const void *context, size_t index, pcow_findings *findings,
                                      pcow_error *error);

/* Runs searches on all threads, and adds their findings in order. */
pcow_status pcow_search_each(pcow_site at, size_t count, pcow_search_fn search, const void *context,
                             pcow_error *error);

#define PCOW_PLACE(place) (UINT32_C(1) << (place))

/* A PCOW_PLACE for each that has a finding. */
uint32_t pcow_findings_places(const pcow_findings *findings);

/* Moves all of `more` to the end. */
void pcow_findings_take(pcow_findings *findings, pcow_findings *more);

/* Moves the first of `more` there, or with NULL drops it. */
void pcow_findings_take_first(pcow_findings *findings, pcow_findings *more);

/* Makes a trace of each finding, with no value in its texts. They live in `arena`. */
const pcow_trace *const *pcow_findings_publish(const pcow_findings *findings,
                                               const pcow_inquiry *inquiry, pcow_arena *arena,
                                               size_t *count);

#endif

/* Where values were found, and the traces that a report makes of that. */
#ifndef PCOW_DATASET_ERASE_FINDINGS_H
#define PCOW_DATASET_ERASE_FINDINGS_H

#include "dataset/erase/inquiry.h"
#include "parquet_cow/forget.h"

/* A place in a file. With no `column`, `group` and `leaf` mean nothing. */
typedef struct pcow_site {
    const char *path; /* a finding borrows it, and copies the next */
    const char *column;
    size_t group;
    size_t leaf;
} pcow_site;

typedef struct pcow_finding {
    pcow_trace_place place;
    pcow_site site;
    char *detail;         /* or NULL */
    pcow_buffer subjects; /* uint32_t, ascending, each once */
} pcow_finding;

/* All zeros is none. Running out of memory is remembered in the list. */
typedef struct pcow_findings {
    pcow_buffer list; /* pcow_finding */
} pcow_findings;

/* Adds a finding if there are subjects, which it takes over; an unchecked place needs none. */
void pcow_findings_add(pcow_findings *findings, pcow_trace_place place, pcow_site site,
                       const char *detail, pcow_buffer *subjects);

/* Adds one of which it is not known whom it concerns. A NULL path is memory that ran out. */
void pcow_findings_note(pcow_findings *findings, pcow_trace_place place, const char *path,
                        const char *detail);

#define PCOW_PLACE(place) (UINT32_C(1) << (place))

/* A PCOW_PLACE for each that has a finding. */
uint32_t pcow_findings_places(const pcow_findings *findings);

/* Gives all this detail, but for those that tell why something is unchecked. */
void pcow_findings_describe(pcow_findings *findings, const char *detail);

/* Leaves each uint32_t once, ascending. */
void pcow_sort_subjects(pcow_buffer *subjects);

/* There is one. */
void pcow_findings_drop_last(pcow_findings *findings);

/* Moves all of `more` to the end. */
void pcow_findings_take(pcow_findings *findings, pcow_findings *more);

void pcow_findings_free(pcow_findings *findings);

static inline size_t pcow_finding_count(const pcow_findings *findings) {
    return PCOW_ITEM_COUNT(pcow_finding, findings->list);
}

static inline pcow_finding *pcow_finding_at(const pcow_findings *findings, size_t number) {
    return &PCOW_ITEMS(pcow_finding, findings->list)[number];
}

/* Turns a failure to read a file into a finding. Any other is returned, and copied to `error`. */
pcow_status pcow_findings_add_failure(pcow_findings *findings, const char *path, pcow_status status,
                                      const pcow_error *failure, pcow_error *error);

/* Makes a trace of each finding, with no value in its texts. They live in `arena`. */
pcow_status pcow_findings_publish(const pcow_findings *findings, const pcow_inquiry *inquiry,
                                  pcow_arena *arena, const pcow_trace *const **traces,
                                  size_t *count, pcow_error *error);

#endif

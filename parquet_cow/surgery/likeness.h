/* Which files can become one. A footer speaks for all of its row groups, so they must agree on what
 * it says. */
#ifndef PCOW_SURGERY_LIKENESS_H
#define PCOW_SURGERY_LIKENESS_H

#include "surgery/entries.h"
#include "surgery/file.h"

typedef struct pcow_digest {
    uint64_t words[2];
} pcow_digest;

pcow_digest pcow_digest_of(pcow_bytes bytes);

typedef struct pcow_likeness {
    /* Of the schema and the entries. Where it is equal, equal values mean the same. */
    pcow_digest meaning;
    /* Of those, the writer, the column orders, the codecs and whether there is a page index. Where
     * it is equal, chunks can be copied from one file to the other. */
    pcow_digest make;
    /* Its entries put no limit on values and give them no other meaning, so rows can come and go.
     */
    bool is_plain;
    bool
        is_alone; /* its rows need this very file: their places label them, or they point into it */
} pcow_likeness;

pcow_status pcow_likeness_of(const pcow_file *file, pcow_likeness *likeness, pcow_error *error);

/* Makes the entries that describe rows true of any `rows` rows from files of one meaning. Returns
 * false if that takes their labels from them. */
bool pcow_entries_generalize(pcow_entries *all, int64_t rows);

#endif

/* Where a file's schema has no room for what a batch gives, and what other files have there. */
#ifndef PCOW_DATASET_CHANGE_GAPS_H
#define PCOW_DATASET_CHANGE_GAPS_H

#include "dataset/change/payload.h"

typedef struct pcow_gap {
    const pcow_node *place; /* a group, or a leaf of the type that holds only nulls */
    const char *name;       /* of the field that the group lacks */
    const pcow_file *donor;
    const pcow_node *field;          /* the donor's; both NULL until one is found */
    const struct ArrowSchema *given; /* the batch's type in the place of a leaf, or NULL */
    pcow_file *made;                 /* the donor, if it was made for the gap; close it */
} pcow_gap;

/* Appends the gaps that the type of a batch's column meets inside the layout's own. */
pcow_status pcow_find_inner_gaps(const pcow_payload *payload, const pcow_payload_column *column,
                                 const pcow_layout *layout, pcow_buffer *gaps, pcow_error *error);

/* The gap of a column, or a dotted name, that the layout lacks and `theirs` is. */
pcow_gap pcow_outer_gap(const pcow_layout *layout, const pcow_node *theirs);

/* Looks among the surveyed layouts for the widest field that closes it. */
void pcow_gap_find_donor(pcow_gap *gap, const pcow_call *call);

/* Where no file has a type for a leaf, makes a donor with the batch's, if that is known. That of
 * untyped text is not, if it may stand for numbers, times or booleans throughout. */
pcow_status pcow_gap_make_donor(pcow_gap *gap, const pcow_input *input, size_t column,
                                pcow_error *error);

/* In an edit of a file of the gap's layout. The gap has a donor. */
pcow_status pcow_gap_close(const pcow_gap *gap, pcow_edit *edit, pcow_error *error);

#endif

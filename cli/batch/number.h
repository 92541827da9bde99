/* Numbers as people write them: 1.234,5 and 1 234.5 and (12) and 12-. */
#ifndef PCOW_CLI_BATCH_NUMBER_H
#define PCOW_CLI_BATCH_NUMBER_H

#include "batch/span.h"

/* Under which decimal marks the text is a number: none, one, or both. 1,234 is one under both, and
 * so is 12, which `*depends` tells from it. */
unsigned number_marks(span text, bool *depends);

/* Appends the number with a point and no grouping. It must be one under `mark`. */
void number_write(span text, unsigned mark, GString *out);

/* Whether this looks like what a spreadsheet leaves of a long integer, as 1.23457E+15 does. */
bool number_is_rounded(span text);

#endif

/* Tells when two paths of a command line name one file. */
#ifndef PCOW_CLI_PLACES_H
#define PCOW_CLI_PLACES_H

#include "request.h"

/* Neither has to exist. */
bool is_same_place(const char *a, const char *b);

/* Fails when the output or the receipt would replace the batch, or each other. A failure is wrong
 * usage. */
pcow_status places_check(const request *asked, pcow_error *error);

#endif

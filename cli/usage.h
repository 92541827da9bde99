/* Which options go together. Every failure here is wrong usage. */
#ifndef PCOW_CLI_USAGE_H
#define PCOW_CLI_USAGE_H

#include "request.h"

/* Fails when one of `these` options was given together with one of `those`. */
pcow_status usage_refuse(const request *asked, option_set these, option_set those,
                         pcow_error *error);

/* The options must choose rows in exactly one way. */
pcow_status usage_check_selection(const request *asked, pcow_error *error);

/* The same for a command that takes no values. */
pcow_status usage_check_keys(const request *asked, pcow_error *error);

/* Fails when the output or the receipt would replace the batch, or each other. */
pcow_status usage_check_places(const request *asked, pcow_error *error);

/* Neither has to exist. */
bool is_same_place(const char *a, const char *b);

/* Likewise: whether it is that place, or below it. */
bool lies_within(const char *path, const char *place);

#define NO_CONDITION "this command needs a key, so its --where takes only COL=VALUE"

#endif

/* Undoes gzip and zstd, which it knows by their first bytes. */
#ifndef PCOW_CLI_FROM_UNPACK_H
#define PCOW_CLI_FROM_UNPACK_H

#include "batch/store.h"

/* Replaces the bytes by what they hold, if they are compressed. Streams may follow one another, as
 * `cat` joins them. One that is cut short or damaged is an error, which leaves the file to you. */
pcow_status unpack(store *bytes, pcow_error *error);

#endif

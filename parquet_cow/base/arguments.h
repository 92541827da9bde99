/* How a public call starts: by refusing NULL for each pointer that it needs. */
#ifndef PCOW_BASE_ARGUMENTS_H
#define PCOW_BASE_ARGUMENTS_H

#include "base/error.h"
#include "parquet_cow/arrow.h"

/* Returns from the function if `argument` is NULL. The error has its name, so that is the one in
 * the public header. */
#define PCOW_REQUIRE(argument, error) PCOW_REQUIRE_OR_RELEASE(argument, NULL, error)

/* The same for a call that owns `stream`, which may be NULL or released itself. */
#define PCOW_REQUIRE_OR_RELEASE(argument, stream, error) \
    PCOW_TRY((argument) ? PCOW_OK : pcow_refuse_null(#argument, stream, error))

static inline pcow_status pcow_refuse_null(const char *name, struct ArrowArrayStream *stream,
                                           pcow_error *error) {
    if (stream && stream->release)
        stream->release(stream);
    return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the argument \"%s\" is NULL", name);
}

#endif

/* A caller's Arrow stream, read to its end and validated. */
#ifndef PCOW_ARROW_INPUT_H
#define PCOW_ARROW_INPUT_H

#include "base/error.h"
#include "parquet_cow/arrow.h"

typedef struct pcow_input {
    struct ArrowSchema schema; /* a struct of the columns */
    struct ArrowArray *arrays;
    size_t array_count;
    size_t rows;
} pcow_input;

/* Releases the stream, on failure too, and then leaves nothing to free. */
pcow_status pcow_input_collect(struct ArrowArrayStream *stream, pcow_input *input,
                               pcow_error *error);

/* Reads on until it has at least `rows`; fewer mean that the stream has ended. It does not release
 * the stream. After a failure there is nothing to free. */
pcow_status pcow_input_read(struct ArrowArrayStream *stream, size_t rows, pcow_input *input,
                            pcow_error *error);

/* What a callback of the stream means by `code`. The words of a failure follow `preface`. */
pcow_status pcow_stream_status(struct ArrowArrayStream *stream, int code, const char *preface,
                               pcow_error *error);

/* Leaves the schema and the count of rows. */
void pcow_input_release_arrays(pcow_input *input);

/* A zeroed table is allowed. */
void pcow_input_free(pcow_input *input);

#endif

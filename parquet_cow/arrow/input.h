/* A caller's Arrow stream, read to its end and validated. */
#ifndef PCOW_ARROW_INPUT_H
#define PCOW_ARROW_INPUT_H

#include "base/buffer.h"
#include "parquet_cow/arrow.h"

typedef struct pcow_input {
    struct ArrowSchema schema; /* a struct of the columns */
    struct ArrowArray *arrays;
    size_t array_count;
    size_t rows;
    pcow_spill *spill;    /* NULL, or where all goes that grows with the rows */
    size_t held;          /* the bytes of the caller's arrays, if there is a spill */
    pcow_buffer copies;   /* void *: the spill's blocks, once the arrays are copies in those */
    bool may_have_blanks; /* a field that holds no value needs no place to go to */
} pcow_input;

/* Releases the stream, on failure too, and then leaves nothing to free. */
pcow_status pcow_input_collect(struct ArrowArrayStream *stream, pcow_input *input,
                               pcow_error *error);

/* Reads on until it has at least `rows`; fewer mean that the stream has ended. It does not release
 * the stream. After a failure there is nothing to free. */
pcow_status pcow_input_read(struct ArrowArrayStream *stream, size_t rows, pcow_input *input,
                            pcow_error *error);

/* pcow_input_collect, with a spill of its own that has this budget. Once the caller's arrays
 * outgrow their share of it they are copied there, and each is released as soon as the next has
 * come. Free the input after a failure too, and only after all else that uses the spill. */
pcow_status pcow_input_spool(struct ArrowArrayStream *stream, size_t budget, pcow_input *input,
                             pcow_error *error);

/* What a callback of the stream means by `code`. The words of a failure follow `preface`. */
pcow_status pcow_stream_status(struct ArrowArrayStream *stream, int code, const char *preface,
                               pcow_error *error);

/* Leaves the schema and the count of rows. */
void pcow_input_release_arrays(pcow_input *input);

/* A zeroed table is allowed. */
void pcow_input_free(pcow_input *input);

#endif

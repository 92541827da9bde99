/* Columns of a file as an Arrow schema, and their records as Arrow arrays.
 *
 * Types follow the Parquet schema alone. Strings and lists have 32-bit offsets, an INT96 is a
 * timestamp, and a value that its Arrow type cannot hold is refused. */
#ifndef PCOW_ARROW_EXPORT_H
#define PCOW_ARROW_EXPORT_H

#include "base/pool.h"
#include "page/records.h"
#include "parquet_cow/arrow.h"

typedef struct pcow_export {
    const pcow_node *const *columns; /* top-level */
    size_t column_count;
    const bool *in_micros; /* NULL, or by leaf: an INT96 counts microseconds, not nanoseconds */
} pcow_export;

/* Each gives a struct of the columns, and after a failure nothing to release. */

pcow_status pcow_export_schema(const pcow_export *what, struct ArrowSchema *schema,
                               pcow_error *error);

/* Takes the first `rows` rows of `leaves`, which is by leaf of the schema; none is indexed. The
 * columns must be ones that pcow_export_schema accepts. `pool` may be NULL. */
pcow_status pcow_export_rows(const pcow_export *what, const pcow_records *const *leaves,
                             size_t rows, pcow_pool *pool, struct ArrowArray *array,
                             pcow_error *error);

/* Batches of the columns of `what`. It is the first member of the struct that makes them. */
typedef struct pcow_batches {
    pcow_export what;
    /* Fills a zeroed array, or leaves it so at the end. Release it after a failure too. */
    pcow_status (*next)(struct pcow_batches *batches, struct ArrowArray *rows, pcow_error *error);
    void (*close)(struct pcow_batches *batches); /* or NULL */
    pcow_error error;                            /* the stream's: once there is one, it stays */
    char message[sizeof(pcow_error) + 128];
} pcow_batches;

/* Its release closes the batches. */
struct ArrowArrayStream pcow_export_stream(pcow_batches *batches);

/* A stream for a callback, which may move it and keep it for longer than the batches last. Once the
 * loan is freed, the stream fails, and can still be released. A zeroed loan may be freed. */
typedef struct pcow_loan {
    struct ArrowArrayStream stream;
    struct pcow_lent *lent;
} pcow_loan;

pcow_status pcow_export_lend(pcow_batches *batches, pcow_loan *loan, pcow_error *error);
void pcow_loan_free(pcow_loan *loan);

#endif

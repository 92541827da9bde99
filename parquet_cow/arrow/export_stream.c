/* Batches as an Arrow stream. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "arrow/export.h"

static int code_of(pcow_status status) {
    return status == PCOW_OK          ? 0
           : status == PCOW_NO_MEMORY ? ENOMEM
           : status == PCOW_IO_ERROR  ? EIO
                                      : EINVAL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    pcow_batches *self = stream->private_data;
    return code_of(pcow_export_schema(&self->what, schema, &self->error));
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *rows) {
    pcow_batches *self = stream->private_data;
    *rows = (struct ArrowArray){0};
    if (self->error.status == PCOW_OK)
        self->error.status = self->next(self, rows, &self->error);
    if (self->error.status != PCOW_OK && rows->release)
        rows->release(rows);
    return code_of(self->error.status);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    pcow_batches *self = stream->private_data;
    return self->error.status == PCOW_OK
               ? NULL
               : pcow_error_format(&self->error, self->message, sizeof self->message);
}

static void release(struct ArrowArrayStream *stream) {
    pcow_batches *self = stream->private_data;
    if (self->close)
        self->close(self);
    stream->release = NULL;
}

struct ArrowArrayStream pcow_export_stream(pcow_batches *batches) {
    return (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, batches};
}

typedef struct pcow_lent {
    pcow_batches batches;
    pcow_batches *owner;
    atomic_int holders; /* the loan and the stream */
} pcow_lent;

static pcow_status next_lent(pcow_batches *batches, struct ArrowArray *rows, pcow_error *error) {
    pcow_batches *owner = ((pcow_lent *)batches)->owner;
    return owner->next(owner, rows, error);
}

static void let_go(pcow_batches *batches) {
    if (--((pcow_lent *)batches)->holders == 0)
        free(batches);
}

pcow_status pcow_export_lend(pcow_batches *batches, pcow_loan *loan, pcow_error *error) {
    pcow_lent *lent = malloc(sizeof *lent);
    PCOW_TRY_MEMORY(lent, error);
    *lent = (pcow_lent){{.what = batches->what, .next = next_lent, .close = let_go}, batches, 2};
    *loan = (pcow_loan){pcow_export_stream(&lent->batches), lent};
    return PCOW_OK;
}

void pcow_loan_free(pcow_loan *loan) {
    if (!loan->lent)
        return;
    pcow_batches *batches = &loan->lent->batches;
    batches->what = (pcow_export){0};
    pcow_error_set(&batches->error, PCOW_INVALID_ARGUMENT,
                   "the call that these rows belong to is over");
    if (loan->stream.release)
        loan->stream.release(&loan->stream);
    let_go(batches);
}

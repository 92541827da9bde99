/* Batches as an Arrow stream. */
#include <errno.h>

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

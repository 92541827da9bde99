/* The calls of file.h and describe.h. */
#include "errors.h"
#include "records.h"
#include "stream.h"

/* A file is shared among threads, so its opening has no listener. */
static pcow_run_options get_open_options(call *self) {
    pcow_run_options run = *get_run_options(self);
    run.progress = NULL;
    return run;
}

FUNCTION(file_open) {
    const char *path = get_path(required(in), "path");
    const pcow_run_options run = get_open_options(self);
    RUN(self, pcow_file_open, path, &run, &self->file);
}

static pcow_status read_memory(void *context, uint64_t offset, size_t size, void *out,
                               pcow_error *Py_UNUSED(error)) {
    memcpy(out, (const char *)context + offset, size);
    return PCOW_OK;
}

FUNCTION(file_from_bytes) {
    size_t size;
    pcow_source source = {.struct_size = sizeof source, .read = read_memory};
    source.context = (void *)get_bytes(required(in), "data", &size);
    source.size = size;
    source.name = get_path(required(in), "name");
    const pcow_run_options run = get_open_options(self);
    RUN(self, pcow_file_open_source, &source, &run, &self->file);
}

FUNCTION(file_create) {
    const struct ArrowSchema *schema = get_schema(in, "schema");
    pcow_create_options options = PCOW_INIT(pcow_create_options);
    options.codec = get_text(required(in), "codec");
    options.row_group_rows = (int64_t)get_count(in, "row_group_rows");
    options.page_rows = (int64_t)get_count(in, "page_rows");
    RUN(self, pcow_file_create, schema, &options, &self->file);
}

FUNCTION(file_schema) {
    struct ArrowSchema schema;
    if (RUN(self, pcow_file_schema, self->on->file, &schema))
        self->result = schema_capsule(&schema);
}

FUNCTION(file_describe) {
    const pcow_describe_depth depth =
        get_flag(in, "pages") ? PCOW_DESCRIBE_PAGES : PCOW_DESCRIBE_FOOTER;
    pcow_file_info *info = NULL;
    if (RUN(self, pcow_file_describe, self->on->file, depth, &info))
        self->result = record_of(&file_info_type, info);
    pcow_file_info_free(info);
}

static pcow_read_options get_read_options(fields in) {
    pcow_read_options options = PCOW_INIT(pcow_read_options);
    options.columns = get_names(in, "columns", &options.column_count);
    options.rows = get_integers(in, "rows", &options.row_count);
    options.threads = get_count(in, "threads");
    options.fit_int96 = get_flag(in, "fit_int96");
    return options;
}

FUNCTION(file_read) {
    const pcow_read_options options = get_read_options(in);
    struct ArrowArrayStream stream;
    if (RUN(self, pcow_file_read, self->on->file, &options, &stream))
        self->result = stream_capsule(&stream, self->on);
}

FUNCTION(file_check_calendar) {
    const pcow_read_options options = get_read_options(in);
    RUN(self, pcow_file_check_calendar, self->on->file, &options);
}

static pcow_status on_fault(void *self, const pcow_error *fault, pcow_error *Py_UNUSED(error)) {
    const PyGILState_STATE state = PyGILState_Ensure();
    return call_collect(self, state, exception_of(fault));
}

FUNCTION(file_verify) {
    const pcow_run_options *run = get_run_options(self);
    self->result = PyList_New(0);
    if (!call_begin(self))
        return;
    const pcow_status status = pcow_file_verify(self->on->file, run, on_fault, self, &self->error);
    PyEval_RestoreThread(self->thread);
    const bool is_listed = status == PCOW_CORRUPT && PyList_Size(self->result) > 0;
    listener_succeeded(self->listener, is_listed ? PCOW_OK : status, &self->error);
}

PyMethodDef file_methods[] = {METHOD(file_open),   METHOD(file_from_bytes),     METHOD(file_create),
                              METHOD(file_schema), METHOD(file_describe),       METHOD(file_read),
                              METHOD(file_verify), METHOD(file_check_calendar), {0}};

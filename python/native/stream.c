#include "stream.h"

#include <stdlib.h>

static const char stream_name[] = "arrow_array_stream";
static const char schema_name[] = "arrow_schema";

static void *unread(void *exported, bool has_release) {
    return has_release ? exported
                       : PyErr_Format(PyExc_ValueError, "these rows have been read already");
}

static struct ArrowArrayStream *stream_in(PyObject *capsule) {
    struct ArrowArrayStream *stream = capsule ? PyCapsule_GetPointer(capsule, stream_name) : NULL;
    return stream ? unread(stream, stream->release) : NULL;
}

struct ArrowArrayStream *get_stream(fields from, const char *name) {
    return stream_in(get_converted(required(from), name, "export"));
}

struct ArrowArrayStream *get_renamed_stream(fields from, const char *name) {
    const fields pairs = {get_converted(from, "rename", "renaming"), from.kept, false};
    size_t count;
    const char **names = get_names(pairs, "the keys in rename", &count);
    const char **new_names = get_names(pairs, "the values in rename", &count);
    struct ArrowArrayStream *stream = get_stream(from, name);
    /* With sound names, only memory can be lacking. */
    if (stream && count && pcow_rows_rename(stream, names, new_names, count, NULL) != PCOW_OK)
        return (void *)PyErr_NoMemory();
    return stream;
}

struct ArrowSchema *get_schema(fields from, const char *name) {
    PyObject *capsule = get_converted(required(from), name, "export_schema");
    struct ArrowSchema *schema = capsule ? PyCapsule_GetPointer(capsule, schema_name) : NULL;
    return schema ? unread(schema, schema->release) : NULL;
}

static void destroy_schema(PyObject *capsule) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, schema_name);
    if (schema->release)
        schema->release(schema);
    PyMem_Free(schema);
}

static void destroy_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, stream_name);
    if (stream->release)
        stream->release(stream);
    PyMem_Free(stream);
}

static PyObject *capsule_of_copy(const void *value, size_t size, const char *name,
                                 PyCapsule_Destructor destroy) {
    void *copy = PyMem_Malloc(size);
    if (!copy)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(memcpy(copy, value, size), name, destroy);
    if (!capsule)
        PyMem_Free(copy);
    return capsule;
}

PyObject *schema_capsule(struct ArrowSchema *schema) {
    PyObject *capsule = capsule_of_copy(schema, sizeof *schema, schema_name, destroy_schema);
    if (!capsule)
        schema->release(schema);
    return capsule;
}

PyObject *stream_move(struct ArrowArrayStream *stream) {
    PyObject *capsule = capsule_of_copy(stream, sizeof *stream, stream_name, destroy_stream);
    if (!capsule)
        stream->release(stream);
    stream->release = NULL;
    return capsule;
}

/* A stream of the library, with a reference to what it reads from. Its consumer may call it on any
 * thread, with or without the GIL. */
typedef struct tied_stream {
    struct ArrowArrayStream inner;
    PyObject *parent;
} tied_stream;

static int tied_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    tied_stream *self = stream->private_data;
    return self->inner.get_schema(&self->inner, out);
}

/* The threads that it waits for may need the GIL, as to ask for credentials. The limited API cannot
 * tell whether this one holds it, so any of Python's own takes it to let it go. */
static int tied_get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    tied_stream *self = stream->private_data;
    if (!Py_IsInitialized() || !PyGILState_GetThisThreadState())
        return self->inner.get_next(&self->inner, out);
    const PyGILState_STATE state = PyGILState_Ensure();
    PyThreadState *thread = PyEval_SaveThread();
    const int code = self->inner.get_next(&self->inner, out);
    PyEval_RestoreThread(thread);
    PyGILState_Release(state);
    return code;
}

static const char *tied_get_last_error(struct ArrowArrayStream *stream) {
    tied_stream *self = stream->private_data;
    return self->inner.get_last_error(&self->inner);
}

static void tied_release(struct ArrowArrayStream *stream) {
    tied_stream *self = stream->private_data;
    self->inner.release(&self->inner);
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(self->parent);
        PyGILState_Release(state);
    }
    free(self);
    stream->release = NULL;
}

PyObject *stream_capsule(struct ArrowArrayStream *stream, const call *parent) {
    tied_stream *self = malloc(sizeof *self);
    if (!self) {
        stream->release(stream);
        return PyErr_NoMemory();
    }
    *self = (tied_stream){*stream, Py_NewRef(parent->capsule)};
    struct ArrowArrayStream tied = {tied_get_schema, tied_get_next, tied_get_last_error,
                                    tied_release, self};
    return stream_move(&tied); /* NOLINT(clang-analyzer-unix.Malloc): its release frees it */
}

FUNCTION(stream_schema) {
    struct ArrowArrayStream *stream = stream_in(get_object(in, "stream"));
    struct ArrowSchema schema;
    if (stream)
        self->result =
            stream->get_schema(stream, &schema) == 0 ? schema_capsule(&schema) : PyErr_NoMemory();
}

FUNCTION(stream_take) {
    struct ArrowArrayStream *stream = stream_in(get_object(in, "stream"));
    self->result = stream ? stream_move(stream) : NULL;
}

FUNCTION(stream_save) {
    const char *path = get_path(required(in), "path");
    const pcow_save_options options = {sizeof options, .run = get_run_options(self)};
    struct ArrowArrayStream *rows = get_stream(in, "rows");
    int64_t count = 0;
    if (RUN(self, pcow_rows_save, rows, path, &options, &count))
        self->result = PyLong_FromLongLong(count);
}

PyMethodDef stream_methods[] = {
    METHOD(stream_save), METHOD(stream_schema), METHOD(stream_take), {0}};

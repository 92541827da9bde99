/* Arrow's streams and schemas in the capsules of its PyCapsule interface. */
#ifndef PCOW_PYTHON_STREAM_H
#define PCOW_PYTHON_STREAM_H

#include "call.h"

/* What they give stays in its capsule, and has not been released. */
struct ArrowArrayStream *get_stream(fields from, const char *name);
struct ArrowArrayStream *get_renamed_stream(fields from, const char *name); /* by "rename" */
struct ArrowSchema *get_schema(fields from, const char *name);

/* These take what they are given, on failure too. The first keeps `parent` open. */
PyObject *stream_capsule(struct ArrowArrayStream *stream, const call *parent);
PyObject *stream_move(struct ArrowArrayStream *stream);
PyObject *schema_capsule(struct ArrowSchema *schema);

#endif

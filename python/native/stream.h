/* Arrow's streams and schemas in the capsules of its PyCapsule interface. */
#ifndef PCOW_PYTHON_STREAM_H
#define PCOW_PYTHON_STREAM_H

#include "handle.h"

/* Converters for "O&". What they give stays in its capsule, and has not been released. */
int as_stream(PyObject *capsule, void *out);
int as_schema(PyObject *capsule, void *out);

/* These take what they are given, on failure too. The first keeps `parent` open. */
PyObject *stream_capsule(struct ArrowArrayStream *stream, const handle *parent);
PyObject *stream_move(struct ArrowArrayStream *stream);
PyObject *schema_capsule(struct ArrowSchema *schema);

#endif

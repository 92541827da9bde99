"""The file level of libparquet_cow.so through ctypes. Not for tests marked `sanitized`."""

import contextlib
import ctypes as c
import functools
import os
from types import SimpleNamespace

from .program import BUILD

INVALID_ARGUMENT, NO_MEMORY, IO_ERROR, CORRUPT, UNSUPPORTED, BAD_BATCH, CANCELLED = range(1, 8)
CONFLICT, COMMIT_UNKNOWN = 8, 9


class Error(c.Structure):
    _fields_ = (
        ("status", c.c_int),
        ("row_group", c.c_int32),
        ("page", c.c_int64),
        ("batch_row", c.c_int64),
        ("file", c.c_char * 1024),
        ("column", c.c_char * 256),
        ("message", c.c_char * 1024),
        ("reserved", c.c_uint64 * 16),
    )


PROGRESS = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_char_p, c.c_uint64, c.c_uint64, c.POINTER(Error))
WRITE = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.POINTER(Error))
COUNTS = (
    *("rows_updated", "rows_inserted", "rows_deleted"),
    *("pages_copied", "pages_rewritten", "pages_decoded"),
    *("bytes_copied", "bytes_written"),
)


class Sized(c.Structure):
    _fields_ = (("struct_size", c.c_size_t),)

    def __init__(self, **fields):
        super().__init__(struct_size=c.sizeof(self), **fields)


class RunOptions(Sized):
    _fields_ = (("progress", PROGRESS), ("context", c.c_void_p), ("threads", c.c_size_t))


class Sink(Sized):
    _fields_ = (("context", c.c_void_p), ("write", WRITE), ("copy", c.c_void_p))


class Report(Sized):
    _fields_ = (
        *((name, c.c_int64) for name in COUNTS),
        ("changed", c.c_bool),
        ("file", c.c_void_p),
        ("chunks", c.c_void_p),
        ("chunk_count", c.c_size_t),
        ("rows_changed", c.c_int64),
    )


class Failure(Exception):
    """A call that did not return PCOW_OK. `error` is its pcow_error."""

    def __init__(self, status, error):
        text = c.create_string_buffer(4096)
        load().pcow_error_format(c.byref(error), text, c.c_size_t(len(text)))
        super().__init__(text.value.decode(errors="backslashreplace"))
        self.status, self.error = status, error


@functools.cache
def load():
    return c.CDLL(str(BUILD / "libparquet_cow.so"))


def call(name, *arguments):
    """Calls a function whose last parameter is the pcow_error."""
    error = Error()
    if status := getattr(load(), name)(*arguments, c.byref(error)):
        raise Failure(status, error)


def stream(table):
    """A table as a struct ArrowArrayStream, which the callee releases."""
    struct = (c.c_void_p * 5)()
    table.to_reader()._export_to_c(c.addressof(struct))
    return struct


def positions(rows):
    return (c.c_int64 * len(rows))(*rows), c.c_size_t(len(rows))


@contextlib.contextmanager
def opened(path):
    """A pcow_file."""
    file = c.c_void_p()
    call("pcow_file_open", os.fsencode(path), None, c.byref(file))
    try:
        yield file
    finally:
        load().pcow_file_close(file)


@contextlib.contextmanager
def collected(path, edit):
    """A pcow_edit that holds all the changes of a model.Edit."""
    with opened(path) as file:
        handle = c.c_void_p()
        call("pcow_edit_new", file, c.byref(handle))
        try:
            for rows, batch in edit.updates:
                call("pcow_edit_update", handle, *positions(rows), stream(batch))
            if edit.deletes:
                call("pcow_edit_delete", handle, *positions(edit.deletes))
            for batch in edit.appends:
                call("pcow_edit_append", handle, stream(batch))
            yield handle
        finally:
            load().pcow_edit_free(handle)


def finish(name, handle, *target, threads=0, progress=None):
    """Plans, writes or saves a pcow_edit, and returns the report's counts."""
    options = RunOptions(threads=threads)
    if progress:
        options.progress = PROGRESS(lambda _, *state: 0 if progress(*state[:3]) else CANCELLED)
    report = c.POINTER(Report)()
    call(name, handle, *target, c.byref(options), c.byref(report))
    fields = (*COUNTS, "changed", "rows_changed")
    counts = {field: getattr(report.contents, field) for field in fields}
    load().pcow_edit_report_free(report)
    return SimpleNamespace(**counts)


def plan(path, edit, **options):
    with collected(path, edit) as handle:
        return finish("pcow_edit_plan", handle, **options)


def save(path, edit, output=None, **options):
    """Applies an edit in one pass, in place unless `output` is given."""
    with collected(path, edit) as handle:
        return finish("pcow_edit_save", handle, os.fsencode(output or path), **options)


def write(path, edit, take, **options):
    """Streams the result to `take(bytes)`. An OSError from it is the sink's failure."""

    def on_write(_, data, size, error):
        try:
            take(c.string_at(data, size))
        except OSError as failure:
            error.contents.message = str(failure).encode()
            return IO_ERROR
        return 0

    sink = Sink(write=WRITE(on_write))
    with collected(path, edit) as handle:
        return finish("pcow_edit_write", handle, c.byref(sink), **options)

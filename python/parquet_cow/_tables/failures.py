"""Makes each failure of a call one of this library's errors, which tells what stands already."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from parquet_cow.errors import CommitUnknownError, Error, OutOfMemoryError, StorageError


@contextmanager
def own_errors(done: Sequence[str]) -> Iterator[None]:
    """`done` grows, inside the block, by a clause for each step that cannot be undone.

    Until then, a wrong argument's `TypeError` stays as it is.
    """
    try:
        yield
    except BaseException as cause:
        # A panic in a library that is written in Rust is no Exception.
        if not isinstance(cause, Exception) and type(cause).__name__ != "PanicException":
            raise
        is_plain = isinstance(cause, Error | OSError)
        text = str(cause) if is_plain else f"{type(cause).__name__}: {cause}"
        if done:
            raise CommitUnknownError(f"{' and '.join(done)}, but then: {text}") from cause
        if isinstance(cause, Error) or type(cause) is TypeError:
            raise
        if isinstance(cause, MemoryError):
            raise OutOfMemoryError(text) from cause
        if isinstance(cause, OSError):
            failure = StorageError(text)
            failure.errno = cause.errno
            raise failure from cause
        raise Error(text) from cause

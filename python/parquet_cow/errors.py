"""The exceptions: one class for each status of the C library."""

from __future__ import annotations

import os


class Error(Exception):
    """Why a call failed, and where. A part of the place that does not apply is None."""

    message: str | None = None
    """The cause without the place."""
    file: str | None = None
    row_group: int | None = None
    column: str | None = None
    page: int | None = None
    batch_row: int | None = None


class InvalidArgumentError(Error, ValueError):
    """An unknown column, or a row that the file does not have."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class StorageError(Error, OSError):
    """A file or an object could not be read or written."""


class CorruptError(Error):
    """A file is damaged, or is not Parquet."""


class UnsupportedError(Error):
    """The data is valid, but uses something that is refused."""


class BadBatchError(Error, ValueError):
    """A value does not fit its column, or a key is null or repeated."""


class ConflictError(Error):
    """Another writer holds the data, or changed it meanwhile."""


class CommitUnknownError(Error):
    """The call failed at or after its commit, so the change may stand. Do not simply try again.

    For a dataset, call `recover` and look. A table's new files were kept: look at the table.
    """


_BY_STATUS: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: OutOfMemoryError,
    3: StorageError,
    4: CorruptError,
    5: UnsupportedError,
    6: BadBatchError,
    8: ConflictError,
    9: CommitUnknownError,
}


def _from_native(
    status: int,
    line: bytes,
    message: bytes,
    file: bytes,
    row_group: int,
    column: bytes,
    page: int,
    batch_row: int,
) -> Error:
    """The extension makes its exceptions here, from a pcow_error."""
    error = _BY_STATUS.get(status, Error)(line.decode(errors="backslashreplace"))
    error.message = message.decode(errors="backslashreplace")
    error.file = os.fsdecode(file) or None
    error.column = column.decode(errors="backslashreplace") or None
    error.row_group, error.page, error.batch_row = (
        None if number < 0 else number for number in (row_group, page, batch_row)
    )
    return error


def _to_native(error: BaseException) -> tuple[int | bytes, ...] | None:
    """The reverse, for what a callback raises. An `Error` with no status counts as storage's."""
    if not isinstance(error, Error):
        return None
    texts = error.message or str(error), error.file or "", error.column or ""
    return (
        next((status for status, kind in _BY_STATUS.items() if isinstance(error, kind)), 3),
        *(text.replace("\0", " ").encode(errors="surrogateescape") for text in texts),
        *(-1 if n is None else n for n in (error.row_group, error.page, error.batch_row)),
    )

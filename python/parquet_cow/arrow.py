"""Rows in and out, through the Arrow PyCapsule interface. No Arrow library is imported."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from parquet_cow import _native

if TYPE_CHECKING:
    from parquet_cow._arguments import Path
    from parquet_cow.storage import Storage


class Batch(Protocol):
    """A table or a stream of pyarrow, polars, DuckDB, pandas or any other library."""

    def __arrow_c_stream__(self, requested_schema: None = None) -> object: ...


class ArrowSchema(Protocol):
    """The columns of a table."""

    def __arrow_c_schema__(self) -> object: ...


class Rows:
    """Rows that can be read once: by `pyarrow.table(rows)`, `polars.DataFrame(rows)` or the like.

    They stay valid after the file that they come from is closed.
    """

    def __init__(self, stream: object) -> None:
        self._stream = stream

    def __arrow_c_schema__(self) -> object:
        return _native.stream_schema(stream=self._stream)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.stream_take(stream=self._stream)

    def save(self, path: Path, *, storage: Storage | None = None) -> int:
        """Writes them to a .parquet, .csv or .jsonl file as `pcow get` does, and counts them."""
        return _native.stream_save(rows=self, path=path, storage=storage)


class Schema:
    """Columns, for `pyarrow.schema(schema)` or the like."""

    def __init__(self, handle: object) -> None:
        self._handle = handle

    def __arrow_c_schema__(self) -> object:
        return _native.file_schema(self._handle)

"""One Parquet file: describe it, read it, check it, and edit it by position."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal

from parquet_cow import _native
from parquet_cow._arguments import Columns, Path, Progress, instance, wrong_type
from parquet_cow._handle import Handle
from parquet_cow.arrow import ArrowSchema, Batch, Rows, Schema
from parquet_cow.errors import Error
from parquet_cow.info import FileInfo
from parquet_cow.limits import Limits
from parquet_cow.reports import EditReport
from parquet_cow.storage import Storage

Codec = Literal["snappy", "zstd", "lz4_raw", "gzip", "brotli", "none"]


class File(Handle):
    """An open file, which is never written to. Threads may share it.

    Its edits and rows keep it open for as long as they need it. Its edits are saved through
    the same `storage`.
    """

    def __init__(
        self, path: Path, *, storage: Storage | None = None, limits: Limits | None = None
    ) -> None:
        super().__init__(_native.file_open(path=path, storage=storage, limits=limits))
        self._storage = storage

    @classmethod
    def create(
        cls,
        schema: ArrowSchema,
        *,
        codec: Codec = "snappy",
        row_group_rows: int | None = None,
        page_rows: int | None = None,
        storage: Storage | None = None,
    ) -> File:
        """A file with no rows, in memory. To write a new table, append to it and save."""
        sizes = {"row_group_rows": row_group_rows or 0, "page_rows": page_rows or 0}
        return cls._of(_native.file_create(schema=schema, codec=codec, **sizes), storage)

    @classmethod
    def from_bytes(
        cls,
        data: bytes,
        *,
        name: str = "",
        storage: Storage | None = None,
        limits: Limits | None = None,
    ) -> File:
        """A file in memory. Errors call it `name`."""
        return cls._of(_native.file_from_bytes(data=data, name=name, limits=limits), storage)

    @classmethod
    def _of(cls, handle: object, storage: Storage | None) -> File:
        file = cls.__new__(cls)
        Handle.__init__(file, handle)
        file._storage = None if storage is None else instance(storage, Storage, "storage")
        return file

    @property
    def schema(self) -> Schema:
        """The columns."""
        return Schema(self._handle)

    def describe(self, *, pages: bool = False) -> FileInfo:
        """What the footer says and, with `pages`, every page header."""
        return _native.file_describe(self._handle, pages=pages)

    def read(
        self,
        columns: Columns | None = None,
        *,
        rows: Iterable[int] | None = None,
        threads: int = 0,
        fit_int96: bool = False,
    ) -> Rows:
        """Top-level columns at ascending positions, decoding only the pages that hold them.

        With `fit_int96`, an INT96 column that nanoseconds cannot hold reads in microseconds.
        """
        return Rows(_native.file_read(self._handle, **locals()))

    def check_calendar(
        self, columns: Columns | None = None, *, rows: Iterable[int] | None = None
    ) -> None:
        """Raises `BadBatchError` if one of these values would be another day in another file.

        Such are early days in Spark's or Hive's legacy calendar. Other columns are not read.
        """
        _native.file_check_calendar(self._handle, columns=columns, rows=rows, threads=1)

    def verify(self, *, threads: int = 0, progress: Progress | None = None) -> list[Error]:
        """Decodes every page, and lists where the metadata and the pages disagree."""
        return _native.file_verify(self._handle, threads=threads, progress=progress)

    def edit(self) -> Edit:
        """A new edit of this file, with no changes yet."""
        return Edit(self)


class Edit(Handle):
    """Collects changes to a file. Saving it makes a new file.

    Positions always mean rows of the source. The later update of a cell wins, and a delete wins
    over any update. A call that fails leaves the edit as it was. Changes to columns come before
    updates and appends, which then see the new columns.
    """

    def __init__(self, file: File) -> None:
        super().__init__(_native.edit_new(file=file))
        self._storage = file._storage

    def update(self, rows: Iterable[int], values: Batch) -> None:
        """Sets the columns of `values` at each position. A single row goes to every position."""
        _native.edit_update(self._handle, rows=rows, values=values)

    def delete(self, rows: Iterable[int]) -> None:
        """Removes rows, given in any order."""
        _native.edit_delete(self._handle, rows=rows)

    def append(self, rows: Batch) -> None:
        """Adds rows after the last. Columns that they lack are null."""
        _native.edit_append(self._handle, rows=rows)

    def add_columns(self, values: Batch) -> None:
        """Adds columns after the last: a row for each row of the source, or one for all."""
        _native.edit_put_columns(self._handle, values=values)

    def replace_columns(self, values: Batch) -> None:
        """The same, each in the place of the column of its name, whose type may differ."""
        _native.edit_put_columns(self._handle, values=values, replace=True)

    def drop_columns(self, columns: Columns) -> None:
        """Removes top-level columns."""
        _native.edit_drop_columns(self._handle, columns=columns)

    def rename_columns(self, new_names: Mapping[str, str]) -> None:
        """Renames top-level columns all at once, so that they can swap their names."""
        if not isinstance(new_names, Mapping):
            raise wrong_type("new_names", "a mapping from old names to new", new_names)
        _native.edit_rename_columns(self._handle, old_names=new_names, new_names=new_names.values())

    def set_field_ids(self, schema: ArrowSchema) -> None:
        """Gives fields, at any depth, the `PARQUET:field_id` that they have in `schema`."""
        _native.edit_set_field_ids(self._handle, schema=schema)

    def conform(self, schema: ArrowSchema) -> None:
        """Makes the file one of a table with `schema`, which may have the keys of `table`."""
        _native.edit_conform(self._handle, schema=schema)

    def drop_metadata(self, key: str) -> None:
        """Removes an entry of the key-value metadata, if it is there."""
        _native.edit_drop_metadata(self._handle, key=key)

    def plan(
        self, *, threads: int = 0, progress: Progress | None = None, compression_level: int = 0
    ) -> EditReport:
        """Works out the new file and writes nothing."""
        return _native.edit_save(self._handle, **locals())

    def to_bytes(
        self, *, threads: int = 0, progress: Progress | None = None, compression_level: int = 0
    ) -> bytes:
        """The new file, in memory."""
        return _native.edit_to_bytes(self._handle, **locals())

    def save(
        self,
        path: Path,
        *,
        threads: int = 0,
        progress: Progress | None = None,
        compression_level: int = 0,
    ) -> EditReport:
        """Writes the new file, all or nothing. `path` may be the source's own."""
        return _native.edit_save(self._handle, **locals(), storage=self._storage)

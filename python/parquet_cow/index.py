"""A row-level index over files that the caller keeps track of, such as those of a table format."""

from __future__ import annotations

from parquet_cow import _native
from parquet_cow._arguments import Columns, Path, Progress, names
from parquet_cow._handle import Handle
from parquet_cow.arrow import Batch
from parquet_cow.errors import CorruptError, Error
from parquet_cow.file import Edit, File
from parquet_cow.limits import Limits
from parquet_cow.reports import Candidates, IndexInfo
from parquet_cow.storage import Storage


class Index(Handle):
    """The index in a directory. A file's name in it is its path or URL.

    It holds fingerprints, and so only proposes rows: confirm each against its file. Changes show
    at once here, and to others after `commit`; closing drops the rest. After a change has failed,
    it can only be closed. Where the directory holds no index yet, `key` must be given.
    """

    def __init__(
        self,
        directory: Path,
        key: Columns | None = None,
        *,
        rebuild: bool = False,
        threads: int = 0,
        progress: Progress | None = None,
        storage: Storage | None = None,
        limits: Limits | None = None,
    ) -> None:
        columns = None if key is None else names(key)
        settings = {"threads": threads, "progress": progress, "storage": storage, "limits": limits}
        super().__init__(
            _native.index_open(directory=directory, key=columns, rebuild=rebuild, **settings)
        )
        self._key_width = len(self.describe().key if columns is None else columns)

    def add(
        self, name: Path, file: File, *, version: str | None = None, key: Columns | None = None
    ) -> None:
        """Indexes `file` in place of any of that name.

        `version` is any text by which you will know that the file changed, and `key` is what this
        file calls the key's columns.
        """
        _native.index_add(self._handle, **locals(), key_width=self._key_width)

    def replace(
        self,
        old_name: Path,
        edit: Edit,
        name: Path,
        file: File,
        *,
        version: str | None = None,
        key: Columns | None = None,
    ) -> None:
        """Replaces `old_name`, on which `edit` was made, by the file that it wrote.

        This reads only the keys that are new.
        """
        _native.index_add(self._handle, **locals(), key_width=self._key_width)

    def remove(self, name: Path) -> None:
        """Takes a file out."""
        _native.index_remove(self._handle, name=name)

    def commit(self, *, erase: bool = False) -> None:
        """Publishes the changes. With `erase`, no fingerprint of a row that is gone remains."""
        _native.index_commit(self._handle, erase=erase)

    def lookup(self, keys: Batch) -> dict[str, Candidates]:
        """By file, the rows that may hold the keys, in no particular order."""
        found = _native.index_lookup(self._handle, keys=keys)
        return {
            name: Candidates(batch_rows=batch_rows, rows=rows)
            for name, (batch_rows, rows) in found.items()
        }

    def describe(self) -> IndexInfo:
        """Its key, files and size."""
        return _native.index_describe(self._handle)

    def verify(self) -> list[Error]:
        """Checks every checksum, up to the first that is wrong. A sound index gives no faults."""
        try:
            _native.index_verify(self._handle)
        except CorruptError as fault:
            return [fault]
        return []

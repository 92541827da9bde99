"""A table's row-level indexes.

A data file never changes, so what an index knows of one is true in every snapshot. The index is
therefore no part of a commit: it adds the live files that it lacks, and drops the rest. Where it
cannot, because another writer holds it, those files are scanned.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import quote

from parquet_cow._tables.changes import Changes
from parquet_cow._tables.fields import Route, name_of
from parquet_cow._tables.layout import DataFile, Layout, Outcome
from parquet_cow._tables.view import View
from parquet_cow.errors import (
    BadBatchError,
    CommitUnknownError,
    ConflictError,
    CorruptError,
    InvalidArgumentError,
    StorageError,
    UnsupportedError,
)
from parquet_cow.file import Edit
from parquet_cow.index import Index
from parquet_cow.reports import Candidates, IndexInfo, IndexState

_log = logging.getLogger("parquet_cow")
# The versions of a file in the index: whether it stores every column of the key.
_INDEXED, _LACKS_KEY = "indexed", "lacks key"


def _identity(route: Route) -> str:
    """A column's name in the index, which outlasts renames."""
    if route[-1].id is not None:
        return str(route[-1].id)
    return quote(name_of(route), safe="")


def state_of(directory: str, key: Iterable[str], info: IndexInfo, files_read: int) -> IndexState:
    return IndexState(
        directory=directory,
        key=tuple(key),
        damage=None,
        rows=info.rows,
        files=len(info.files),
        files_by_bounds=sum(file.by_bounds for file in info.files),
        runs=info.runs,
        bytes=info.bytes,
        files_added=files_read,
        files_replaced=0,
        files_removed=0,
    )


class TableIndex:
    """The index of one key. It does nothing while there is none."""

    def __init__(self, layout: Layout, home: str, key: Sequence[Route]) -> None:
        self.layout = layout
        self.key = sorted((route for route in key if route[0].stored_name), key=_identity)
        self.names = list(map(_identity, self.key))
        self.directory = f"{home}/index/{'+'.join(self.names)}"
        self.files_read = 0
        self._index: Index | None = None
        self._writes = False

    def _open(self, *, rebuild: bool = False) -> Index:
        self.close()
        self._index = self.layout.store.index(self.directory, self.names, rebuild=rebuild)
        return self._index

    def close(self) -> None:
        if self._index:
            self._index.close()
        self._index, self._writes = None, False

    def build(self, files: Sequence[DataFile]) -> IndexState:
        if not self.key:
            raise InvalidArgumentError("a key of partition columns alone needs no index")
        index = self._open(rebuild=True)
        self._catch_up(index, files)
        index.commit()
        return state_of(self.directory, map(name_of, self.key), index.describe(), len(files))

    def propose(
        self, files: Sequence[DataFile], changes: Changes, *, may_write: bool
    ) -> dict[str, Candidates | None]:
        """By path, the candidates in each file that needs no scan."""
        if not self.key or not self.layout.store.is_directory(self.directory):
            return {}
        try:
            return self._propose(files, changes, may_write)
        except (StorageError, UnsupportedError) as cause:
            _log.warning("the index cannot be used: %s", cause)
            self.close()
            return {}
        except CorruptError as damage:
            if not (damage.file or "").startswith(self.directory):
                raise
            _log.warning("the index is damaged: %s", damage)
        self.close()
        if not may_write:
            return {}
        with self._or_do_without():
            self.build(files)
            return self._propose(files, changes, may_write)
        return {}

    def _propose(
        self, files: Sequence[DataFile], changes: Changes, may_write: bool
    ) -> dict[str, Candidates | None]:
        index = self._open()
        if may_write:
            with self._or_do_without():
                if self._catch_up(index, files):
                    index.commit()
                self._writes = True
        index = self._index or self._open()
        keys = changes.keys.select(list(map(name_of, self.key))).rename_columns(self.names)
        try:
            found = index.lookup(keys)
        except BadBatchError:
            # The key's type was widened, and every indexed file is too narrow for one of these.
            return {}
        return {
            file.name: found.get(file.name)
            for file in index.describe().files
            if file.version == _INDEXED and not (file.by_bounds and file.name in found)
        }

    @contextmanager
    def _or_do_without(self) -> Iterator[None]:
        try:
            yield
        except (CommitUnknownError, ConflictError, CorruptError, StorageError) as cause:
            _log.info("the index will catch up later: %s", cause)
            self.close()

    def _catch_up(self, index: Index, files: Sequence[DataFile]) -> bool:
        known = {file.name for file in index.describe().files}
        live = {file.path for file in files}
        for path in known - live:
            index.remove(path)
        for file in files:
            if file.path not in known:
                self._add(index, file, None, None)
                self.files_read += 1
        return known != live

    def _add(self, index: Index, file: DataFile, old: DataFile | None, edit: Edit | None) -> None:
        view = View(self.layout, file)
        held = [column.name for column in map(view.held, self.key) if column]
        if len(held) < len(self.key):
            # No file has a column of this name, so the index takes none of the rows.
            absent = ["+".join(view.schema.names) + name for name in self.names]
            index.add(file.path, view.parquet, version=_LACKS_KEY, key=absent)
        elif old and edit:
            index.replace(old.path, edit, file.path, view.parquet, version=_INDEXED, key=held)
            return
        else:
            index.add(file.path, view.parquet, version=_INDEXED, key=held)
        if old:
            index.remove(old.path)

    def follow(self, outcome: Outcome, edit: Edit | None) -> None:
        """Notes a file as it is written. Others see that after `commit`."""
        if not self._index or not self._writes:
            return
        with self._or_do_without():
            if new := outcome.new:
                file = DataFile(path=new.path, name=new.name, partition=new.partition)
                self._add(self._index, file, outcome.old, edit)
            elif outcome.old:
                self._index.remove(outcome.old.path)

    def commit(self) -> None:
        if self._index and self._writes:
            with self._or_do_without():
                self._index.commit()


def purge_indexes(layout: Layout, home: str, files: Sequence[DataFile]) -> list[str]:
    """Leaves only the fingerprints of live files, and names the indexes where that failed."""
    live, failed = {file.path for file in files}, []
    for directory in layout.store.directories(f"{home}/index"):
        try:
            # Such is a shard of Spark's to which no file has fallen.
            if not any(layout.store.files(directory)):
                continue
            with layout.store.index(directory, None) as index:
                for file in index.describe().files:
                    if file.name not in live:
                        index.remove(file.name)
                index.commit(erase=True)
        except (
            CommitUnknownError,
            ConflictError,
            CorruptError,
            InvalidArgumentError,
            OSError,
            UnsupportedError,
        ):
            failed.append(directory)
    return failed

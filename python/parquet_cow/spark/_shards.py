"""An index in shards, each over some of the files, so that executors can build it side by side.

It is no part of any commit. A job first makes each shard agree with the files, and a lookup sends
the keys to every file that its shard does not know as it is now. So whatever a failed task or
another job has done to a shard, no row is missed.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

import pyarrow as pa

from parquet_cow._tables.index import state_of
from parquet_cow.errors import (
    BadBatchError,
    ConflictError,
    CorruptError,
    Error,
    StorageError,
    UnsupportedError,
)
from parquet_cow.index import Index
from parquet_cow.reports import IndexState
from parquet_cow.spark._target import Editor, F

_log = logging.getLogger("parquet_cow")
_UNUSABLE = (ConflictError, CorruptError, StorageError, UnsupportedError)
# For a shard that another attempt at the same task is writing.
_PATIENCE_SECONDS = 600


def _known(index: Index) -> set[tuple[str, str | None]]:
    return {(file.name, file.version) for file in index.describe().files}


@dataclass(frozen=True)
class Shard(Generic[F]):
    directory: str
    files: dict[int, F]
    """By their numbers in the target."""

    def is_current(self, editor: Editor[F]) -> bool:
        try:
            with editor.store.index(self.directory, editor.index_key) as index:
                return _known(index) == set(map(editor.identify, self.files.values()))
        except _UNUSABLE:
            return False

    def catch_up(self, editor: Editor[F]) -> int:
        """How many files it had to read. A shard of a newer format is left alone."""
        try:
            return self._update(editor, rebuild_after=(CorruptError,)).files_added
        except UnsupportedError as cause:
            if not self._is_source_of(cause):
                raise
            _log.warning("the index cannot be used: %s", cause)
            return 0

    def build(self, editor: Editor[F]) -> IndexState:
        return self._update(editor, rebuild_after=(CorruptError, UnsupportedError))

    def _is_source_of(self, fault: Error) -> bool:
        return (fault.file or "").startswith(self.directory)

    def _update(self, editor: Editor[F], rebuild_after: tuple[type[Error], ...]) -> IndexState:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        rebuild = False
        while True:
            try:
                editor.store.make_directory(self.directory)
                with editor.store.index(self.directory, editor.index_key, rebuild=rebuild) as index:
                    return self._follow(editor, index, rebuild)
            except rebuild_after as fault:
                if rebuild or not self._is_source_of(fault):
                    raise
                rebuild = True
            except ConflictError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def _follow(self, editor: Editor[F], index: Index, is_new: bool) -> IndexState:
        wanted = {editor.identify(file): file for file in self.files.values()}
        known = _known(index)
        stale = known.difference(wanted)
        for path, _ in stale:
            index.remove(path)
        added = 0
        for (path, version), file in wanted.items():
            if (path, version) not in known and (key := editor.key_in(file)):
                with editor.store.open(path) as parquet:
                    index.add(path, parquet, version=version, key=key)
                added += 1
        if stale or added or is_new:
            index.commit()
        return state_of(self.directory, editor.index_key, index.describe(), added)

    def look_up(self, editor: Editor[F], keys: pa.Table) -> dict[int, Sequence[int] | None]:
        """By file, the rows of `keys` that it may hold; None for any."""
        try:
            with editor.store.index(self.directory, editor.index_key) as index:
                known = _known(index)
                found = index.lookup(keys) if known else {}
        except (BadBatchError, *_UNUSABLE):
            # A key that this shard's files are too narrow for may still fit the table.
            return dict.fromkeys(self.files)
        places: dict[int, Sequence[int] | None] = {}
        for number, file in self.files.items():
            path, version = editor.identify(file)
            if (path, version) not in known:
                places[number] = None
            elif path in found:
                places[number] = sorted(set(found[path].batch_rows))
        return places

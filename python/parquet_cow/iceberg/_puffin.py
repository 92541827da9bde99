"""Finds the files of deletion vectors that name a subject.

A vector holds only positions. But its file's footer has the path, and so the partition, of each
data file that it ever served, and it stays in use for as long as one of those is live.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from os.path import dirname

from pyiceberg.manifest import ManifestEntry
from pyiceberg.table.puffin import PuffinFile

from parquet_cow._tables.history import PARTITION, Taint
from parquet_cow._tables.store import Store, path_of


def _served(store: Store, path: str) -> list[str]:
    """One that cannot be parsed is still searched as text, and reported."""
    with suppress(FileNotFoundError, ValueError):
        blobs = PuffinFile(store.storage.read(path)).footer.blobs
        return [blob.properties.get("referenced-data-file", "") for blob in blobs]
    return []


def telling_vectors(store: Store, entries: Iterable[ManifestEntry], taint: Taint) -> set[str]:
    files = (entry.data_file for entry in entries)
    paths = {path_of(file.file_path) for file in files if file.is_vector}
    served = {path: {name for name in _served(store, path) if "=" in name} for path in paths}
    names, emptied = set[str]().union(*served.values()), set(map(dirname, taint.by_partition))
    telling = taint.telling(PARTITION, names) | {n for n in names if dirname(path_of(n)) in emptied}
    return {path for path in paths if served[path] & telling}

"""A table's storage: what is new there takes its permissions from the table's data."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TypeVar

from parquet_cow import _native
from parquet_cow.errors import CommitUnknownError, ConflictError, StorageError, UnsupportedError
from parquet_cow.file import Edit, File
from parquet_cow.limits import Limits
from parquet_cow.reports import EditReport
from parquet_cow.storage import Storage

S3 = "s3://"
_REQUESTS_AT_ONCE = 16
Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(call: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """For calls that each wait for a small request."""
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(call, items))


def path_of(location: str) -> str:
    """The path to open for a location. Nothing is percent-decoded."""
    scheme, colon, rest = location.partition(":")
    if not colon or "/" in scheme:
        return os.path.abspath(location)
    if scheme == "file":
        return os.path.normpath("/" + rest.removeprefix("//localhost/").lstrip("/"))
    if scheme in ("s3", "s3a", "s3n"):
        return S3 + rest.strip("/")
    raise UnsupportedError(f"{location}: only local files and S3 are supported, not {scheme}")


@contextmanager
def _no_commit() -> Iterator[None]:
    """For a file that commits nothing: doubt about it is no doubt about the table."""
    try:
        yield
    except CommitUnknownError as doubt:
        failure = StorageError(*doubt.args)
        vars(failure).update(vars(doubt))
        raise failure from None


@dataclass(frozen=True)
class Store:
    storage: Storage = field(default_factory=Storage)
    threads: int = 0
    limits: Limits | None = None
    home: str | None = None
    """The table's directory."""
    models: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """By directory, a data file."""

    def for_table(self, home: str, files: Iterable[str]) -> Store:
        return replace(self, home=home, models={os.path.dirname(path): path for path in files})

    def _model(self, path: str) -> str | None:
        """A neighbour, if there is one. A purge or a vacuum may have taken some."""
        models = chain([self.models.get(os.path.dirname(path))], self.models.values())
        home = self.home if os.path.isdir(self.home or "") else None
        return next((model for model in models if model and self.storage.stat(model)), home)

    def open(self, path: str) -> File:
        return File(path, storage=self.storage, limits=self.limits)

    def files(self, directory: str) -> list[str]:
        return [file.path for file in self.storage.files(directory)]

    def save(self, edit: Edit, path: str) -> EditReport:
        self.make_directory(os.path.dirname(path))
        _native.edit_take_after(edit._handle, like=self._model(path))
        return edit.save(path, threads=self.threads)

    def make_directory(self, path: str) -> None:
        is_partition = "=" in os.path.basename(path)
        model = self.models.get(path) or next(iter(self.models.values()), "")
        is_there = is_partition and os.path.isfile(model)
        self.storage.make_directory(path, like=os.path.dirname(model) if is_there else self.home)

    def adopt(self, path: str) -> None:
        """For a file that another library has written for us."""
        self.storage.take_after(path, self._model(path))

    def commit(self, path: str, data: bytes) -> None:
        """As `Storage.create`."""
        model = self._model(path)
        try:
            self.storage.create(path, data, like=model)
        except ConflictError:
            if self._model(path) == model:
                raise
            self.commit(path, data)

    def create(self, path: str, data: bytes) -> None:
        with _no_commit():
            self.commit(path, data)

    def write(self, path: str, data: bytes) -> None:
        """Replaces a small file in one step."""
        draft = f"{os.path.dirname(path)}/.{os.urandom(8).hex()}.tmp"
        with _no_commit():
            self.commit(draft, data)
            self.remove_checksum(path)
            self.storage.move(draft, path)

    def remove_checksum(self, path: str) -> None:
        """Hadoop keeps one beside a file, and refuses the file if it is stale."""
        directory, name = os.path.split(path)
        if self.storage.stat(checksum := f"{directory}/.{name}.crc"):
            self.storage.remove(checksum)

    def remove_with_partition(self, path: str) -> None:
        """A file, and the directories of partitions that this leaves empty."""
        self.remove_checksum(path)
        self.storage.remove(path)
        directory = os.path.dirname(path)
        while "=" in os.path.basename(directory) and self.storage.remove_directory(directory):
            directory = os.path.dirname(directory)

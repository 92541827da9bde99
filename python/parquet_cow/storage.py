"""Files on a disk or in an object store, and the settings to reach one."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property, partial
from typing import Literal

from parquet_cow import _native
from parquet_cow._arguments import Path
from parquet_cow.errors import InvalidArgumentError, StorageError

_ADDRESSING = {"auto": 0, "path": 1, "host": 2}


@dataclass(frozen=True, kw_only=True)
class Credentials:
    """What a `Storage`'s callback gives. It is asked again shortly before they expire."""

    access_key_id: str
    secret_access_key: str = field(repr=False)
    session_token: str | None = field(default=None, repr=False)
    expires: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class OldVersion:
    """What a versioned bucket keeps of an object that was replaced or deleted."""

    path: str
    version_id: str
    size: int


@dataclass(frozen=True, slots=True)
class StoredFile:
    path: str
    size: int
    version: str
    """Opaque. It changes when the file does."""


@dataclass(frozen=True, kw_only=True)
class Storage:
    """How to reach an object store. What is None or 0 comes from the environment.

    It keeps its connections open between calls. Threads may share it, and it can be pickled.
    """

    endpoint: str | None = None
    region: str | None = None
    profile: str | None = None
    access_key_id: str | None = None
    secret_access_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)
    credentials: Callable[[], Credentials] | None = field(default=None, repr=False)
    """In place of the three above. Any thread may call it."""
    ca_file: Path | None = None
    attempts: int = 0
    connections: int = 0
    addressing: Literal["auto", "path", "host"] = "auto"
    anonymous: bool = False
    encryption: str | None = None
    """How the server is to encrypt all that is written: AES256, aws:kms or aws:kms:dsse."""
    kms_key_id: str | None = None
    kms_bucket_key: bool | None = None

    def stat(self, path: Path) -> StoredFile | None:
        """None unless a file is there."""
        if os.fsdecode(path).endswith("/"):
            return None
        found = _native.storage_stat(self._handle, path=path)
        return StoredFile(*found[0][:3]) if found else None

    def is_directory(self, path: Path) -> bool:
        return bool(_native.storage_stat(self._handle, path=_folder(path)))

    def files(self, directory: Path) -> list[StoredFile]:
        """Those at any depth, by path. A directory that is missing has none."""
        listed = _native.storage_list(self._handle, path=_folder(directory))
        return [StoredFile(*one[:3]) for one in listed if not one[0].endswith("/")]

    def directories(self, directory: Path) -> list[str]:
        """Those directly in it, in order."""
        folder = _folder(directory)
        paths = {one[0] for one in _native.storage_list(self._handle, path=folder, is_shallow=True)}
        return sorted(path[:-1] for path in paths - {folder} if path.endswith("/"))

    def read(self, path: Path, most: int | None = None, *, offset: int = 0) -> bytes:
        """A file, or its bytes from `offset` on. Raises `FileNotFoundError` if it is missing."""
        size = sys.maxsize if most is None else most
        try:
            return _native.storage_read(self._handle, path=path, most=size, offset=offset)
        except StorageError as cause:
            if self.stat(path) is None:
                raise FileNotFoundError(str(cause)) from cause
            raise

    def create(self, path: Path, data: bytes, *, like: Path | None = None) -> None:
        """Writes a small file that appears whole or not at all, for those who may read `like`.

        Raises `ConflictError` if it exists. After a `CommitUnknownError` it may be there.
        """
        _native.storage_create(self._handle, path=path, data=data, like=like)

    def make_directory(self, path: Path, *, like: Path | None = None) -> None:
        """With its missing parents, where the storage has directories."""
        _native.storage_make_directory(path=path, like=like)

    def take_after(self, path: Path, like: Path | None) -> None:
        """Opens a local file, which another library has just written, to the readers of `like`."""
        _native.storage_take_after(path=path, like=like)

    def move(self, source: Path, path: Path) -> None:
        """In place of any file at `path`. After a `CommitUnknownError` it may have moved."""
        _native.storage_move(self._handle, source=source, path=path)

    def remove_directory(self, path: Path) -> bool:
        """Only if it is empty. Returns whether it is gone."""
        return _native.storage_remove_directory(self._handle, path=path)

    def remove(self, path: Path) -> None:
        """Removes a file, if it exists."""
        _native.storage_remove(self._handle, path=path)

    def old_versions(self, path: Path) -> list[OldVersion]:
        """Those that a bucket keeps at or below `path`. A local path has none."""
        found = _native.storage_old_versions(self._handle, path=path)
        return [
            OldVersion(path=at, version_id=name or "", size=size) for at, size, _, name in found
        ]

    def purge(self, path: Path) -> None:
        """Removes for good all old versions and markers of deletes, at or below `path`."""
        _native.storage_purge(self._handle, path=path)

    @cached_property
    def _handle(self) -> object:
        return self._open(_native.storage_new)

    def _open(self, new: Callable[..., object]) -> object:
        if self.addressing not in _ADDRESSING:
            raise InvalidArgumentError(f"addressing must be one of {', '.join(_ADDRESSING)}")
        settings = self.__getstate__() | {"addressing": _ADDRESSING[self.addressing]}
        if self.credentials is not None:
            settings["credentials"] = partial(_ask, self.credentials)
        if self.kms_bucket_key is not None:
            settings["kms_bucket_key"] = str(self.kms_bucket_key).lower()
        return new(**settings, lent=[])

    def __getstate__(self) -> dict[str, object]:
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}


def _folder(path: Path) -> str:
    return os.fsdecode(path).removesuffix("/") + "/"


def _ask(callback: Callable[[], Credentials]) -> tuple[str, str, str | None, int] | bytes:
    """An exception cannot cross the library's threads, so its text goes back in its place."""
    try:
        given = callback()
        expires = 0 if given.expires is None else int(given.expires.timestamp())
        return given.access_key_id, given.secret_access_key, given.session_token, expires
    except Exception as error:
        reason = f"the credentials callback raised {type(error).__name__}: {error}"
        return reason.encode(errors="replace")

"""Finds the deletion vector of a file, from the descriptor that the log has of it."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

import pyarrow as pa

from parquet_cow._tables.store import Store
from parquet_cow._tables.vectors import FRAME_SIZE, decode_vector, read_vector
from parquet_cow.delta._log import Action
from parquet_cow.errors import CorruptError, UnsupportedError

# Z85 is the Base85 of the standard library in another alphabet.
_FROM_Z85 = bytes.maketrans(
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
)
_UUID_LENGTH = 20


def _decode(text: str) -> bytes:
    return base64.b85decode(text.encode().translate(_FROM_Z85))


@dataclass(frozen=True)
class Vector:
    owner: str
    """The path of the data file."""
    place: str | bytes
    """The path of the file in which it lies, or else the vector itself."""
    offset: int
    size: int
    count: int

    @staticmethod
    def of(action: Action, path_of: Callable[[str], str]) -> Vector | None:
        """Of an add or a remove. `path_of` resolves a name in the log."""
        if not (given := action.get("deletionVector")):
            return None
        owner = path_of(action["path"])
        try:
            storage, text, size = (
                given["storageType"],
                given["pathOrInlineDv"],
                given["sizeInBytes"],
            )
            if storage == "u":
                prefix, uuid = text[:-_UUID_LENGTH], UUID(bytes=_decode(text[-_UUID_LENGTH:]))
                place: str | bytes = path_of(f"{prefix}/deletion_vector_{uuid}.bin".lstrip("/"))
            elif storage in ("p", "i"):
                place = path_of(text) if storage == "p" else _decode(text)[:size]
            else:
                raise UnsupportedError(f"{owner}: its deletion vector has the storage {storage!r}")
            numbers = given.get("offset") or 0, size, given["cardinality"]
            return Vector(owner, place, *map(int, numbers))
        except UnsupportedError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as cause:
            raise CorruptError(f"{owner}: the log's deletionVector is damaged") from cause

    @property
    def identity(self) -> str:
        return self.place.hex() if isinstance(self.place, bytes) else f"{self.place}@{self.offset}"

    def positions(self, store: Store) -> pa.Array:
        if isinstance(self.place, bytes):
            return decode_vector(self.place, self.owner, self.count)
        return read_vector(store, self.place, self.offset, self.size + FRAME_SIZE, self.count)

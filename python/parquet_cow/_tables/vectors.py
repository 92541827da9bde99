"""Decodes deletion vectors, which Delta and Iceberg both store as 64-bit Roaring bitmaps."""

from __future__ import annotations

import zlib

import pyarrow as pa
from pyroaring import BitMap64

from parquet_cow._tables.store import Store
from parquet_cow.errors import CorruptError, UnsupportedError

_MAGIC = (1681511377).to_bytes(4, "little")
FRAME_SIZE = 8
"""Of the length before a stored vector and the checksum after it."""


def read_vector(
    store: Store, path: str, offset: int, size: int, count: int | None = None
) -> pa.Array:
    """As `decode_vector`. The size is that of the vector with its frame."""
    place = f"{path}, byte {offset}"
    frame = store.storage.read(path, size, offset=offset) if min(offset, size) >= 0 else b""
    data = frame[4:-4]
    if len(frame) != size or int.from_bytes(frame[:4], "big") != size - FRAME_SIZE:
        raise CorruptError(f"{place}: there is no deletion vector of {size} bytes")
    if zlib.crc32(data) != int.from_bytes(frame[-4:], "big"):
        raise CorruptError(f"{place}: the deletion vector does not match its checksum")
    return decode_vector(data, place, count)


def decode_vector(data: bytes, place: str, count: int | None = None) -> pa.Array:
    """The positions that it hides, as int64. `count` is how many the table says that there are."""
    if not data.startswith(_MAGIC):
        raise UnsupportedError(f"{place}: the deletion vector is not in the portable format")
    try:
        bitmap = BitMap64.deserialize(data[len(_MAGIC) :])
    except (IndexError, ValueError) as cause:
        raise CorruptError(f"{place}: the deletion vector is damaged") from cause
    if count is not None and len(bitmap) != count:
        raise CorruptError(f"{place}: the deletion vector hides {len(bitmap)} rows, not {count}")
    return pa.Array.from_buffers(pa.int64(), len(bitmap), [None, pa.py_buffer(bitmap.to_array())])

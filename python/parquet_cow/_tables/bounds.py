"""Reads a file's bounds as values of the table's types, which may be wider than the file's."""

from __future__ import annotations

import re
import struct
from decimal import Decimal
from typing import Any

import pyarrow as pa

from parquet_cow.info import ColumnInfo

_NUMBERS = {"BOOLEAN": "<?", "INT32": "<i", "INT64": "<q", "FLOAT": "<f", "DOUBLE": "<d"}
_NANOSECONDS = {"MILLIS": 1_000_000, "MICROS": 1_000, "NANOS": 1}
_UNIT = re.compile("|".join(_NANOSECONDS))
_SCALE = re.compile(r"DECIMAL\(\d+, *(\d+)\)")
_MICROSECONDS_A_DAY = 86_400_000_000
_TEXTS = {pa.string().id, pa.large_string().id, pa.string_view().id}
_LAST_CHARACTER = 0x10FFFF
_SURROGATES = range(0xD800, 0xE000)


def bounds_of(column: ColumnInfo, datatype: pa.DataType) -> tuple[Any, Any] | None:
    """Times are in the unit of `datatype`, and dates in days. None when the file does not say."""
    low, high = column.statistics.min, column.statistics.max
    if low is None or high is None or column.physical_type == "INT96":
        return None
    try:
        return _decode(low, column, datatype, False), _decode(high, column, datatype, True)
    except UnicodeDecodeError:
        return None


def _decode(data: bytes, column: ColumnInfo, datatype: pa.DataType, round_up: bool) -> Any:
    form = _NUMBERS.get(column.physical_type)
    if pa.types.is_decimal(datatype):
        unscaled = int.from_bytes(data, "little" if form else "big", signed=True)
        scale = _SCALE.search(column.logical_type)
        return _at_scale(unscaled, int(scale[1]) if scale else 0, datatype.scale)
    if form is None:
        return data.decode() if is_text(datatype) else data
    is_unsigned = column.logical_type.startswith("UINT")
    (value,) = struct.unpack(form.upper() if is_unsigned else form, data)
    step = 1 if getattr(datatype, "unit", None) == "ns" else 1000
    if unit := _UNIT.search(column.logical_type):
        return (value * _NANOSECONDS[unit[0]] + (step - 1 if round_up else 0)) // step
    if column.logical_type == "DATE" and pa.types.is_timestamp(datatype):
        return value * _MICROSECONDS_A_DAY * 1000 // step
    return float(value) if pa.types.is_floating(datatype) else value


def _at_scale(unscaled: int, own: int, scale: int) -> Decimal:
    """By way of text, which no context rounds. A table's scale never shrinks."""
    scale = max(scale, own)
    return Decimal(f"{unscaled * 10 ** (scale - own)}e{-scale}")


def is_text(datatype: pa.DataType) -> bool:
    return datatype.id in _TEXTS


def shorten_upper(bound: str | bytes, length: int) -> str | bytes | None:
    """An upper bound of at most `length` characters or bytes, if there is one."""
    if len(bound) <= length:
        return bound
    if isinstance(bound, bytes):
        head = bound[:length].rstrip(b"\xff")
        return head[:-1] + bytes([head[-1] + 1]) if head else None
    text = bound[:length].rstrip(chr(_LAST_CHARACTER))
    if not text:
        return None
    following = ord(text[-1]) + 1
    return text[:-1] + chr(_SURROGATES.stop if following in _SURROGATES else following)

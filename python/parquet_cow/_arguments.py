"""The types of callers' arguments, and the checks of them that the extension leaves to Python.

It calls these by name, with a value and what the caller knows that by.
"""

from __future__ import annotations

import math
import operator
import os
import sys
from array import array
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, TypeVar

from parquet_cow.errors import BadBatchError, Error, InvalidArgumentError

Path = str | os.PathLike[str]
Columns = str | Iterable[str]
Redact = Columns | Mapping[str, str | None] | None
Progress = Callable[[str, int, int], object]
"""Hears the stage, and how much of its total is done. It cancels the call by raising."""

_T = TypeVar("_T")


def wrong_type(argument: str, wanted: str, value: object) -> TypeError:
    """It never shows the value, which may be a subject or a secret."""
    return TypeError(f"{argument} must be {wanted}, not {type(value).__name__}")


def instance(value: object, kind: type[_T], argument: str) -> _T:
    if not isinstance(value, kind):
        raise wrong_type(argument, f"of type {kind.__name__}", value)
    return value


def callback(value: object, argument: str) -> object:
    if not callable(value):
        raise wrong_type(argument, "callable", value)
    return value


def is_path(value: object, argument: str) -> bool:
    return isinstance(value, str | os.PathLike)


def count(value: int, argument: str) -> int:
    if not hasattr(value, "__index__"):
        raise wrong_type(argument, "an integer", value)
    if operator.index(value) < 0:
        raise InvalidArgumentError(f"{argument} cannot be {value}")
    return operator.index(value)


def seconds(value: timedelta | float, argument: str) -> int:
    """With -1 for no time, since the library takes 0 for its default."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise wrong_type(argument, "a timedelta or seconds", value)
    if not value >= 0:
        raise InvalidArgumentError(f"{argument} cannot be {value}")
    return math.ceil(min(value, 2**62)) or -1


def listed(items: Iterable[_T], argument: str, wanted: str = "a list") -> tuple[_T, ...]:
    if isinstance(items, str | bytes) or not hasattr(items, "__iter__"):
        raise wrong_type(argument, wanted, items)
    return tuple(items)


def names(columns: Columns, argument: str = "key") -> tuple[str, ...]:
    """One name stands for a list of one, and not for its letters."""
    given = [columns] if isinstance(columns, str) else columns
    return listed(given, argument, "a column's name or a list of them")


def redaction(redact: Columns, argument: str) -> dict[str, tuple[str | None, ...]]:
    if not (columns := names(redact, argument)):
        raise InvalidArgumentError("redact names no column; leave it out to delete the rows")
    values = tuple(redact.values()) if isinstance(redact, Mapping) else (None,) * len(columns)
    return {"redact": columns, "the values in redact": values}


def renaming(rename: Mapping[str, str], argument: str) -> dict[str, tuple[str, ...]]:
    if not isinstance(rename, Mapping):
        raise wrong_type(argument, "a mapping of old names to new ones", rename)
    return {"the keys in rename": tuple(rename), "the values in rename": tuple(rename.values())}


def integers(rows: Iterable[int], argument: str) -> bytes:
    """As int64 in the machine's order. NumPy's and pyarrow's arrays need no object for each row."""
    refusal = f"{argument} must be a list of integers, with no nulls"
    if hasattr(rows, "__array__"):
        values = rows.__array__()
        if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
            raise TypeError(refusal)
        return bytes(values.astype("=i8", copy=False).tobytes())
    try:
        return array("q", iter(rows)).tobytes()
    except TypeError as error:
        raise TypeError(refusal) from error


def _without_row_labels(batch: Any) -> Any:
    """pandas exports an index with no name as a column, once the frame is filtered or sorted."""
    pandas = sys.modules.get("pandas")
    is_frame = pandas and isinstance(batch, pandas.DataFrame)
    if not pandas or not is_frame or any(name is not None for name in batch.index.names):
        return batch
    frame = batch.copy(deep=False)
    frame.index = pandas.RangeIndex(len(frame))
    return frame


def export(batch: object, argument: str) -> object:
    """The capsule of a batch's stream. Its buffers are not copied."""
    if not hasattr(batch, "__arrow_c_stream__"):
        makers = "pyarrow, polars, DuckDB and pandas"
        raise wrong_type(
            argument, f"a table with __arrow_c_stream__, as those of {makers} are", batch
        )
    try:
        return _without_row_labels(batch).__arrow_c_stream__()
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise BadBatchError(f"cannot read {argument}: {error}") from error


def export_schema(schema: object, argument: str) -> object:
    if not hasattr(schema, "__arrow_c_schema__"):
        raise wrong_type(argument, "a schema with __arrow_c_schema__, as pyarrow's is", schema)
    return schema.__arrow_c_schema__()

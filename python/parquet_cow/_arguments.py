"""Checks callers' arguments, and puts them in the forms that the extension takes."""

from __future__ import annotations

import operator
import os
from array import array
from collections.abc import Callable, Iterable
from typing import TypeVar

from parquet_cow.errors import InvalidArgumentError

Path = str | os.PathLike[str]
Columns = str | Iterable[str]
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


def optional_text(value: str | None, argument: str) -> str | None:
    return None if value is None else instance(value, str, argument)


def count(value: int, argument: str) -> int:
    if not hasattr(value, "__index__"):
        raise wrong_type(argument, "an integer", value)
    if operator.index(value) < 0:
        raise InvalidArgumentError(f"{argument} cannot be {value}")
    return operator.index(value)


def names(columns: Columns, argument: str = "key") -> tuple[bytes, ...]:
    """One name stands for a list of one, and not for its letters."""
    if isinstance(columns, bytes) or not isinstance(columns, Iterable):
        raise wrong_type(argument, "a column's name or a list of them", columns)
    listed = [columns] if isinstance(columns, str) else columns
    return tuple(instance(name, str, f"each name in {argument}").encode() for name in listed)


def optional_names(columns: Columns | None, argument: str) -> tuple[bytes, ...] | None:
    return None if columns is None else names(columns, argument)


def other_names(columns: Columns | None, width: int, argument: str) -> tuple[bytes, ...] | None:
    """Other names for a key of `width` columns. The library takes their count on trust."""
    given = optional_names(columns, argument)
    if given is not None and len(given) != width:
        raise InvalidArgumentError(f"{len(given)} names were given for a key of {width}")
    return given


def path_bytes(path: Path, argument: str) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise wrong_type(argument, "a path", path)
    return os.fsencode(path)


def optional_path(path: Path | None, argument: str = "path") -> bytes | None:
    return None if path is None else path_bytes(path, argument)


def run_options(
    threads: int, progress: Progress | None, storage: object = None
) -> tuple[int, Progress | None, object]:
    """`storage` is a capsule."""
    if progress is not None and not callable(progress):
        raise wrong_type("progress", "callable", progress)
    return count(threads, "threads"), progress, storage


def positions(rows: Iterable[int]) -> bytes:
    """As int64 in the machine's order. NumPy's and pyarrow's arrays need no object for each row."""
    refusal = "rows must be a list of integers, with no nulls"
    if hasattr(rows, "__array__"):
        values = rows.__array__()
        if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
            raise TypeError(refusal)
        return bytes(values.astype("=i8", copy=False).tobytes())
    try:
        return array("q", iter(rows)).tobytes()
    except TypeError as error:
        raise TypeError(refusal) from error

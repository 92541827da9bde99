"""Runs our functions as Spark's tasks, and brings their results and refusals to the driver."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar
from zipimport import zipimporter

from pyspark import RDD

from parquet_cow import (
    BadBatchError,
    ConflictError,
    CorruptError,
    Error,
    InvalidArgumentError,
    UnsupportedError,
)

T = TypeVar("T")

_REFUSALS = (BadBatchError, ConflictError, CorruptError, InvalidArgumentError, UnsupportedError)
"""Another attempt would meet these too. They go to the driver as results, and keep their class."""


def _portable(error: Error) -> Error:
    """A row's number in some task's batch would mean nothing to the caller."""
    if error.batch_row is not None:
        text = str(error).replace(f", batch row {error.batch_row}", "", 1)
        error.args = (text.replace(f"batch row {error.batch_row}: ", "", 1),)
        error.batch_row = None
    return error


def task(function: Callable[..., Iterable[T]]) -> Callable[..., Iterator[T | Error]]:
    return partial(_run, function, False)


def sender(function: Callable[..., Iterable[Any]]) -> Callable[..., Iterator[tuple[int, Any]]]:
    """A task before a shuffle: each result comes with the number of the task that it is for."""
    return partial(_run, function, True)


def _run(function: Callable[..., Iterable[Any]], sends: bool, *arguments: Any) -> Iterator[Any]:
    try:
        yield from function(*arguments)
    except _REFUSALS as refusal:
        yield (0, _portable(refusal)) if sends else _portable(refusal)
    # Spark invalidates the import caches before each task. Up to Python 3.12, every cached finder
    # of an archive then reads its directory again, which takes longer than a small task does.
    for path, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimporter):
            del sys.path_importer_cache[path]


def gather(results: RDD[T | Error]) -> list[T]:
    gathered = []
    for result in results.collect():
        if isinstance(result, Error):
            raise result
        gathered.append(result)
    return gathered


def for_each(items: RDD[Any], function: Callable[[Any], T]) -> list[T]:
    return gather(items.mapPartitions(task(partial(map, function))))

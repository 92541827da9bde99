"""Runs our functions as Spark's tasks, and brings their results and refusals to the driver."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar
from zipimport import zipimporter

from py4j.protocol import Py4JError
from pyspark import RDD
from pyspark.errors import PySparkException

from parquet_cow.errors import (
    BadBatchError,
    ConflictError,
    CorruptError,
    Error,
    InvalidArgumentError,
    UnsupportedError,
)

T = TypeVar("T")

REFUSALS = (BadBatchError, ConflictError, CorruptError, InvalidArgumentError, UnsupportedError)
"""Another attempt would meet these too. They go to the driver as results, and keep their class."""
SPARK_ERRORS = (Py4JError, PySparkException)
"""In which any other failure of a task reaches the driver."""


def task(function: Callable[..., Iterable[T]]) -> Callable[..., Iterator[T]]:
    return partial(_run, function)


def _run(function: Callable[..., Iterable[T]], *arguments: Any) -> Iterator[T]:
    yield from function(*arguments)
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
    def run(some: Iterable[Any]) -> Iterator[T | Error]:
        try:
            yield from map(function, some)
        except REFUSALS as refusal:
            yield refusal

    return gather(items.mapPartitions(task(run)))

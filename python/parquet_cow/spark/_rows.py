"""Hands a DataFrame to tasks as Arrow tables."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_schema

from parquet_cow.spark._tasks import task

_MARKED = ["value", "parquet_cow:unchanged"]


def unchanged_where(condition: Column, value: Column | str) -> Column:
    """A column of the changes, or a field of a struct, that keeps the cell if `condition` holds."""
    given = sql.col(value) if isinstance(value, str) else value
    return sql.struct(given.alias(_MARKED[0]), condition.alias(_MARKED[1]))


def with_unions(array: pa.Array) -> pa.Array:
    """Spark has no union, which is how the library hears that a cell is unchanged."""
    if not pa.types.is_struct(array.type) or not array.type.num_fields:
        return array
    names, fields = [field.name for field in array.type], list(map(with_unions, array.flatten()))
    if names != _MARKED:
        return pa.StructArray.from_arrays(fields, names, mask=array.is_null())
    choices = fields[1].fill_null(False).cast(pa.int8())
    children = [fields[0], pa.nulls(len(array))]
    return pa.UnionArray.from_sparse(choices, children, ["value", "unchanged"])


def _converted(batch: pa.RecordBatch, names: list[str]) -> pa.RecordBatch:
    return pa.record_batch(list(map(with_unions, batch.columns)), names)


def _pack(names: list[str], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    # A cell has to stay under 2 GB, so a table is put together again on the other side.
    for batch in batches:
        if batch.num_rows:
            yield pa.record_batch({"body": [pickle.dumps(_converted(batch, names))]})


def _unpack(cells: Iterable[Any]) -> Iterator[pa.Table]:
    if batches := [pickle.loads(cell.body) for cell in cells]:
        yield pa.Table.from_batches(batches)


def tables_of(frame: DataFrame) -> RDD[pa.Table]:
    """One for each partition that has rows."""
    # mapInArrow looks its columns up by name, which fails for "user.id", and for "id" beside "ID".
    names = frame.schema.names
    numbered = frame.toDF(*map(str, range(len(names))))
    return numbered.mapInArrow(task(partial(_pack, names)), "body binary").rdd.mapPartitions(
        _unpack
    )


def empty_table_of(frame: DataFrame) -> pa.Table:
    batch = pa.RecordBatch.from_pylist([], to_arrow_schema(frame.schema))
    return pa.Table.from_batches([_converted(batch, batch.schema.names)])

"""A caller's batch in the table's types, with one event for each key."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import pyarrow as pa

from parquet_cow._arguments import Columns
from parquet_cow._tables import scratch
from parquet_cow._tables.fields import Field, Route, column_at, name_of, plain_values, take
from parquet_cow.arrow import Batch, Rows, export
from parquet_cow.errors import BadBatchError, InvalidArgumentError, UnsupportedError

UNTYPED = b"parquet_cow.untyped"
"""In the metadata of a batch that was read from text, whose columns have no types yet."""
_KEYS_ONLY = ("delete", "forget", "redact")
_NAN = object()


@dataclass(frozen=True, slots=True)
class Event:
    """The last that the batch says of one key."""

    batch_row: int
    is_delete: bool
    order: Any = None
    deleted_at: Any = None
    """The order of the last delete that it follows."""


@dataclass(frozen=True, kw_only=True)
class Changes:
    """`keys`, `values` and `events` have one row for each key."""

    operation: str
    key: tuple[Route, ...]
    keys: pa.Table
    """A flat column for each part of the key."""
    shape: Field
    """The table's columns and fields that the batch has."""
    values: pa.Table
    events: list[Event]
    order: Route | None
    """The table's column by which an event may be too old."""

    @property
    def settable(self) -> list[Field]:
        """The columns that an update sets."""
        keys = [route[0].name for route in self.key if len(route) == 1]
        return [field for field in self.shape.children if field.name not in keys]


def key_names(key: Columns) -> list[str]:
    names = [key] if isinstance(key, str) else list(key)
    if not names or len(set(names)) < len(names):
        raise InvalidArgumentError("a key is one or more different columns")
    return names


def key_routes(root: Field, key: Columns) -> tuple[Route, ...]:
    routes = tuple(map(root.route, key_names(key)))
    for route in routes:
        if route[-1].kind != "leaf":
            raise InvalidArgumentError(f'"{name_of(route)}" is a {route[-1].kind}, and so no key')
    return routes


def comparable(columns: Sequence[pa.ChunkedArray]) -> list[tuple[Any, ...]]:
    """Rows as tuples that are equal where keys match: NaN with NaN, too."""
    parts = [plain_values(column) for column in columns]
    for i, column in enumerate(columns):
        if pa.types.is_floating(column.type):
            parts[i] = [value if value == value else _NAN for value in parts[i]]
    return list(zip(*parts, strict=True))


def collect(batch: Batch) -> pa.Table:
    return pa.table(Rows(export(batch)))


def prepare(
    root: Field,
    operation: str,
    batch: pa.Table,
    key: Columns,
    order_by: str | None = None,
    op: str | None = None,
) -> Changes:
    routes = key_routes(root, key)
    for name, times in Counter(batch.column_names).items():
        if times > 1:
            raise BadBatchError(f'the batch has {times} columns "{name}"')
    for name in filter(None, (order_by, op)):
        if name not in batch.column_names:
            raise InvalidArgumentError(f'the batch has no column "{name}"')
    order = root.route(order_by) if order_by and root.child(order_by) else None
    if operation in _KEYS_ONLY:
        wanted = [name_of(route) for route in (*routes, order) if route]
        given = pa.table({name: column_named(batch, name) for name in wanted})
    else:
        for route in routes:
            column_named(batch, name_of(route))
        pandas_labels = [n for n in batch.column_names if re.fullmatch(r"__index_level_\d+__", n)]
        optional = {order_by, op, *pandas_labels}
        given = batch.drop_columns([n for n in optional if n and not root.child(n)])
    shape = _pruned(root, [r for f in given.schema for r in _routes(root.route(f.name), f.type)])
    values = scratch.cast(given, _optional(shape) if op else shape)
    keys = pa.table({name_of(r): column_at(values, (f.name for f in r)) for r in routes})

    ordered = None
    if order_by:
        ordered = values.column(order_by) if order else _order_of(batch, order_by)
    events = _fold(keys, _deletes(batch, operation, op), ordered, operation in _KEYS_ONLY)
    if len(events) < batch.num_rows or order_by:
        rows = [event.batch_row for event in events]
        keys, values = take(keys, rows), take(values, rows)
    return Changes(
        operation=operation,
        key=routes,
        keys=keys,
        shape=shape,
        values=values,
        events=events,
        order=order,
    )


def _order_of(batch: pa.Table, name: str) -> pa.ChunkedArray:
    """A text batch's column is numbers or timestamps if all its values are, and else text."""
    column = batch.column(name)
    if UNTYPED not in (batch.schema.metadata or {}) or column.type != pa.string():
        return column
    _refuse_nulls(name, column)
    with suppress(ArithmeticError):
        numbers = list(map(Decimal, column.to_pylist()))
        ranks = {number: rank for rank, number in enumerate(sorted(set(numbers)))}
        return pa.chunked_array([[ranks[number] for number in numbers]], pa.int64())
    for unit in ("us", "ns"):
        moments = Field(name=name, type=pa.timestamp(unit, "UTC"))
        with suppress(BadBatchError):
            return scratch.cast(batch.select([name]), Field(kind="struct", children=(moments,)))[0]
    return column


def column_named(batch: pa.Table, name: str) -> pa.ChunkedArray:
    """It may be a field of a struct."""
    while name not in batch.column_names:
        if not any(pa.types.is_struct(field.type) for field in batch.schema):
            raise InvalidArgumentError(f'the batch has no column "{name}"')
        batch = batch.flatten()
    return batch.column(name)


def _routes(route: Route, given: pa.DataType) -> Iterator[Route]:
    """The table's fields that a column of the batch sets."""
    if pa.types.is_union(given):
        raise UnsupportedError(
            f'column "{name_of(route)}": a table takes no cells that are marked "unchanged"'
        )
    if route[-1].kind != "struct" or not pa.types.is_struct(given):
        yield route
        return
    for part in given:
        if (child := route[-1].child(part.name)) is None:
            raise InvalidArgumentError(f'the table has no column "{name_of(route)}.{part.name}"')
        yield from _routes((*route, child), part.type)


def _pruned(field: Field, routes: list[Route]) -> Field:
    if () in routes:
        return field
    below = [(child, [r[1:] for r in routes if r[0] is child]) for child in field.children]
    return replace(field, children=tuple(_pruned(child, rest) for child, rest in below if rest))


def _optional(shape: Field) -> Field:
    """The deletes of a change stream have only their keys."""
    return replace(shape, children=tuple(replace(c, nullable=True) for c in shape.children))


def _deletes(batch: pa.Table, operation: str, op: str | None) -> list[bool]:
    if op is None:
        return [operation in _KEYS_ONLY] * batch.num_rows
    marks = batch.column(op).to_pylist()
    if not all(isinstance(mark, str | None) for mark in marks):
        raise BadBatchError(f'column "{op}" marks the deletes, and so must be text')
    return [(mark or "").lower() in ("d", "delete") for mark in marks]


def _refuse_nulls(name: str, column: pa.ChunkedArray) -> None:
    if column.null_count:
        row = column.is_null().index(True).as_py()
        raise BadBatchError(f'column "{name}", batch row {row}: a key or an order may not be null')


def _fold(
    keys: pa.Table, deletes: list[bool], ordered: pa.ChunkedArray | None, may_repeat: bool
) -> list[Event]:
    for name, column in zip(keys.column_names, keys.columns, strict=True):
        _refuse_nulls(name, column)
    rows: Sequence[int] = range(keys.num_rows)
    orders: list[Any] = [None] * keys.num_rows
    if ordered is not None:
        _refuse_nulls("order_by", ordered)
        orders = plain_values(ordered)
        rows = sorted(rows, key=orders.__getitem__)
    ids = comparable(keys.columns)
    last: dict[tuple[Any, ...], Event] = {}
    for row in rows:
        before = last.get(ids[row])
        if before and ordered is None:
            if may_repeat:
                continue
            raise BadBatchError(
                f"batch rows {before.batch_row} and {row} have the same key, "
                f"{keys.slice(row, 1).to_pylist()[0]}: name a column that orders them"
            )
        deleted_at = before and (before.order if before.is_delete else before.deleted_at)
        last[ids[row]] = Event(row, deletes[row], orders[row], deleted_at)
    return sorted(last.values(), key=lambda event: event.batch_row)

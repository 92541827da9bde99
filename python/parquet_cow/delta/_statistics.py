"""The statistics of an add action. A bound that cannot be given truly is left out."""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from parquet_cow._tables.bounds import bounds_of, shorten_upper
from parquet_cow._tables.fields import Field, Route, name_of, plain_values
from parquet_cow._tables.layout import DataFile, Layout, NewFile, Outcome
from parquet_cow.errors import BadBatchError, CorruptError, UnsupportedError
from parquet_cow.file import File
from parquet_cow.info import ColumnInfo

_TEXT_LENGTH = 32
_EPOCH = datetime(1970, 1, 1)
_OUR_NAME = re.compile(r"(?:^|/)[0-9a-f-]{36}-[0-9a-f]{16}\.parquet$")
_INFINITIES = {math.inf: "Infinity", -math.inf: "-Infinity"}
_SIDES = ("minValues", "maxValues", "nullCount")


def indexed_columns(root: Field, settings: Mapping[str, str]) -> list[Route]:
    """The columns for which the table wants statistics."""
    routes = [route for route in root.leaves() if route[-1].stored_name]
    if chosen := settings.get("delta.dataSkippingStatsColumns"):
        names = tuple(name.strip().replace("`", "").lower() + "." for name in chosen.split(","))
        return [route for route in routes if (name_of(route).lower() + ".").startswith(names)]
    count = int(settings.get("delta.dataSkippingNumIndexedCols", "32"))
    return routes if count < 0 else routes[:count]


def clustering_columns(root: Field, domain: str | None) -> list[Route]:
    """These need statistics whatever the settings say. Spark gives a name as its parts."""
    try:
        given = json.loads(domain)["clusteringColumns"] if domain else ()
        names = {name if isinstance(name, str) else ".".join(name) for name in given}
    except (KeyError, TypeError, ValueError) as cause:
        raise CorruptError(f"the domain delta.clustering is damaged: {domain}") from cause
    return [route for route in root.leaves() if ".".join(f.stored_name for f in route) in names]


def logged(file: DataFile | None, side: str, route: Route) -> Any:
    """What the log says of a column."""
    value = file.entry.statistics.get(side) if file else None
    for field in route:
        value = value.get(field.stored_name) if isinstance(value, dict) else None
    return value


def logged_bound(file: DataFile, side: str, route: Route) -> Any:
    """As a value that no row passes, or None. Writers cut times short, and give decimals as floats.

    Those of Spark's old calendar differ from the stored ones, so no early date counts.
    """
    value, datatype = logged(file, side, route), route[-1].type
    if pa.types.is_integer(datatype) or datatype == pa.string():
        return value if type(value) is (str if datatype == pa.string() else int) else None
    if not isinstance(value, str) or not "1900" <= value < "9999":
        return None
    with suppress(ValueError):
        if datatype == pa.date32():
            return date.fromisoformat(value)
        time = datetime.fromisoformat(value.replace("Z", "+00:00"))
        if pa.types.is_timestamp(datatype) and bool(datatype.tz) == bool(time.tzinfo):
            return time + timedelta(seconds=1 if side == "maxValues" else -1)
    return None


class Statistician:
    """Takes what it can from the new footer, and reads a column only where that says too little."""

    def __init__(self, layout: Layout, outcome: Outcome, new: NewFile) -> None:
        self._layout, self._outcome, self._new = layout, outcome, new

    @cached_property
    def _file(self) -> File:
        return self._layout.store.open(self._new.path)

    def _holders(self, column: ColumnInfo) -> list[str]:
        """The top-level columns in which a leaf may lie."""
        names = pa.schema(self._file.schema).names
        return [name for name in names if f"{column.path}.".startswith(f"{name}.")]

    def _read(self, column: ColumnInfo) -> pa.ChunkedArray:
        rows = pa.table(self._file.read(self._holders(column), fit_int96=True))
        for _ in range(column.path.count(".")):
            rows = rows.flatten()
        return rows[column.path]

    def text(self, routes: list[Route]) -> str:
        info = self._new.info
        columns = defaultdict[str | int | None, list[ColumnInfo]](list)
        for column in info.columns:
            columns[column.path.lower()].append(column)
            columns[column.field_id].append(column)
        found: dict[str, Any] = {"numRecords": info.rows, **{side: {} for side in _SIDES}}
        for route in routes:
            names, leaf = [field.aliases[0] for field in route], route[-1]
            held = columns[".".join(names).lower() if self._layout.matching == "name" else leaf.id]
            # A dot in a name can give two columns one path.
            if len(held) > 1:
                continue
            values = self._values(route, held[0]) if held else (None, None, info.rows)
            for side, value in zip(_SIDES, values, strict=True):
                if value is not None:
                    node = found[side]
                    for name in names[:-1]:
                        node = node.setdefault(name, {})
                    node[names[-1]] = value
        return _json(found)

    def _values(self, route: Route, column: ColumnInfo) -> tuple[Any, ...]:
        datatype, nulls = route[-1].type, column.statistics.nulls
        if datatype == pa.binary() or nulls == self._new.info.rows:
            return None, None, nulls
        bounds = bounds_of(column, datatype)
        try:
            if bounds is None or nulls is None or self._may_hold_nan(route, column):
                bounds, nulls = _measure(self._read(column).cast(datatype))
            if bounds and pa.types.is_temporal(datatype) and bounds[0] < 0:
                self._file.check_calendar(self._holders(column))
        except (BadBatchError, UnicodeDecodeError, UnsupportedError, pa.ArrowInvalid):
            bounds = None
        low, high = _spell(*bounds, datatype) if bounds else (None, None)
        return low, high, nulls

    def _may_hold_nan(self, route: Route, column: ColumnInfo) -> bool:
        """Engines order NaN above every number, and Parquet's bounds leave it out."""
        if not pa.types.is_floating(route[-1].type) or column.statistics.nans == 0:
            return False
        old = self._outcome.old
        if old is None or route[0].name in self._outcome.columns:
            return True
        # deltalake logs the footer's maximum, which says nothing of NaN.
        is_javas = self._new.info.created_by.startswith("parquet-mr")

        def lacks_nan(file: DataFile) -> bool:
            before = logged(file, "maxValues", route)
            is_counted = is_javas or bool(_OUR_NAME.search(file.name))
            return is_counted and isinstance(before, float) and math.isfinite(before)

        return not all(map(lacks_nan, (old, *self._outcome.merged)))


def _measure(values: pa.ChunkedArray) -> tuple[tuple[Any, Any] | None, int]:
    if values.null_count == len(values):
        return None, values.null_count
    low, high = plain_values(pa.array(pc.min_max(values).values(), values.type))
    if pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py():
        high = math.nan
    return (low, high), values.null_count


def _spell(low: Any, high: Any, datatype: pa.DataType) -> tuple[Any, ...]:
    if datatype == pa.string():
        return low[:_TEXT_LENGTH], shorten_upper(high, _TEXT_LENGTH) or high
    if pa.types.is_floating(datatype):
        # Under a maximum of "NaN", deltalake's pyarrow reader finds no number.
        return tuple(n if math.isfinite(n) else _INFINITIES.get(n) for n in (low, high))
    if not pa.types.is_temporal(datatype):
        return low, high
    with suppress(OverflowError):
        if pa.types.is_date(datatype):
            return tuple(str((_EPOCH + timedelta(days)).date()) for days in (low, high))
        return _moment(low // 1000, datatype), _moment(-(-high // 1000), datatype)
    return None, None


def _moment(milliseconds: int, datatype: pa.DataType) -> str:
    since, last = timedelta(milliseconds=milliseconds), datetime.max - _EPOCH
    # The last microsecond of 9999 often stands for "never", and cannot be rounded up.
    if timedelta() < since - last < timedelta(milliseconds=1):
        text = datetime.max.isoformat()
    else:
        text = (_EPOCH + since).isoformat(timespec="milliseconds")
    return text + ("Z" if datatype.tz else "")


def _json(value: Any) -> str:
    """With a decimal as a number of all its digits, which the json module cannot write."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(k)}:{_json(v)}" for k, v in value.items()) + "}"
    return format(value, "f") if isinstance(value, Decimal) else json.dumps(value)

"""Describes a new file to Iceberg. Columns go by field id, since names change."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pyiceberg.conversions import to_bytes
from pyiceberg.io.pyarrow import MetricModeTypes, compute_statistics_plan
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.typedef import Record
from pyiceberg.types import DoubleType, FloatType

from parquet_cow._tables.bounds import bounds_of, shorten_upper
from parquet_cow._tables.layout import NewFile
from parquet_cow.iceberg._layout import IcebergLayout
from parquet_cow.iceberg._manifests import ContentFile
from parquet_cow.info import ColumnInfo

_METRICS = ("column_sizes", "value_counts", "null_value_counts", "nan_value_counts")
_BOUNDS = ("lower_bounds", "upper_bounds")


class Describer:
    def __init__(self, layout: IcebergLayout) -> None:
        self._wanted = compute_statistics_plan(layout.schema, layout.properties)
        self._routes = layout.routes

    def _values(self, column: ColumnInfo) -> Iterator[Any]:
        """In the order of their names above, as far as the table wants them."""
        if not (wanted := self._wanted.get(column.field_id)):
            return
        yield column.size
        mode, datatype, route = wanted.mode, wanted.iceberg_type, self._routes.get(column.field_id)
        if not route or mode.type == MetricModeTypes.NONE:
            return
        counts, is_float = column.statistics, type(datatype) in (FloatType, DoubleType)
        yield from (counts.values, counts.nulls, counts.nans if is_float else None)
        # The bounds of a geometry are the corners of a box, and no values of it.
        has_bounds = mode.type != MetricModeTypes.COUNTS and route[-1].crs is None
        if has_bounds and (bounds := bounds_of(column, route[-1].type)):
            if mode.type == MetricModeTypes.TRUNCATE:
                bounds = bounds[0][: mode.length], shorten_upper(bounds[1], mode.length)
            yield from (None if bound is None else to_bytes(datatype, bound) for bound in bounds)

    def describe(self, new: NewFile, sort_order_id: int | None) -> ContentFile:
        metrics: dict[str, dict[int | None, Any]] = {name: {} for name in _METRICS + _BOUNDS}
        for column in new.info.columns:
            for found, value in zip(metrics.values(), self._values(column), strict=False):
                if value is not None:
                    found[column.field_id] = value
        return ContentFile.of(
            new.partition.spec,
            content=DataFileContent.DATA,
            file_path=new.name,
            file_format=FileFormat.PARQUET,
            partition=Record(*new.partition.values),
            record_count=new.info.rows,
            file_size_in_bytes=new.info.size,
            split_offsets=sorted(group.offset for group in new.info.row_groups),
            sort_order_id=sort_order_id,
            **metrics,
        )


def without_metrics(file: ContentFile) -> ContentFile:
    """For the entry that records a file's removal, where bounds would keep erased values."""
    return file.with_fields(**dict.fromkeys(_METRICS + _BOUNDS))

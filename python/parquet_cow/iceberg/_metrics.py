"""Describes a new file to Iceberg. Columns go by field id, since names change."""

from __future__ import annotations

from typing import Any

from pyiceberg.conversions import to_bytes
from pyiceberg.io.pyarrow import MetricModeTypes, compute_statistics_plan
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record
from pyiceberg.types import DoubleType, FloatType

from parquet_cow._tables.bounds import bounds_of, shorten_upper
from parquet_cow._tables.layout import NewFile
from parquet_cow.iceberg._layout import IcebergLayout

_METRICS = (
    "column_sizes",
    "value_counts",
    "null_value_counts",
    "nan_value_counts",
    "lower_bounds",
    "upper_bounds",
)


class Describer:
    def __init__(self, layout: IcebergLayout) -> None:
        self._wanted = compute_statistics_plan(layout.schema, layout.properties)
        self._leaves = {route[-1].id: route[-1] for route in layout.root.leaves()}

    def describe(self, new: NewFile, sort_order_id: int | None) -> DataFile:
        metrics: dict[str, dict[int, Any]] = {name: {} for name in _METRICS}
        for column in new.info.columns:
            wanted = self._wanted.get(column.field_id)
            if wanted is None or column.field_id is None:
                continue
            found: dict[str, Any] = {"column_sizes": column.size}
            mode, datatype = wanted.mode, wanted.iceberg_type
            leaf = self._leaves.get(column.field_id)
            if leaf and mode.type != MetricModeTypes.NONE:
                found["value_counts"] = column.statistics.values
                found["null_value_counts"] = column.statistics.nulls
                if isinstance(datatype, FloatType | DoubleType):
                    found["nan_value_counts"] = column.statistics.nans
                has_bounds = mode.type != MetricModeTypes.COUNTS
                if has_bounds and (bounds := bounds_of(column, leaf.type)):
                    low, high = bounds
                    if mode.type == MetricModeTypes.TRUNCATE:
                        low, high = low[: mode.length], shorten_upper(high, mode.length)
                    found["lower_bounds"] = to_bytes(datatype, low)
                    found["upper_bounds"] = None if high is None else to_bytes(datatype, high)
            for name, value in found.items():
                if value is not None:
                    metrics[name][column.field_id] = value
        file = DataFile.from_args(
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
        file.spec_id = new.partition.spec
        return file


def without_metrics(file: DataFile) -> DataFile:
    """For the entry that records a file's removal, where bounds would keep erased values."""
    bare = DataFile.from_args(
        content=file.content,
        file_path=file.file_path,
        file_format=file.file_format,
        partition=file.partition,
        record_count=file.record_count,
        file_size_in_bytes=file.file_size_in_bytes,
    )
    bare.spec_id = file.spec_id
    return bare

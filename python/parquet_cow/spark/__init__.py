"""Changes rows of a directory, an Iceberg table or a Delta table on a Spark cluster.

    parquet_cow.spark.upsert("s3://lake/trips", changes_df, key=["id"])

Executors index, locate and rewrite. The driver gathers their reports and makes one commit.
"""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeAlias

from pyspark.sql import DataFrame, SparkSession

from parquet_cow import Dataset, IndexState, InvalidArgumentError, Limits, UnsupportedError, erasure
from parquet_cow.parts import Columns, Path, Redact, Request, Snapshot, dataset_of
from parquet_cow.reports import TableForgetReport, TableReport, TableTrace
from parquet_cow.spark import _job
from parquet_cow.spark._rows import unchanged_where

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from pyiceberg.table import Table

    Target: TypeAlias = Path | Dataset | DeltaTable | Table

__all__ = [
    "TableForgetReport",
    "TableReport",
    "TableTrace",
    "build_index",
    "delete",
    "forget",
    "unchanged_where",
    "update",
    "upsert",
]


def update(
    target: Target,
    changes: DataFrame,
    *,
    key: Columns,
    key_in_batch: Columns | None = None,
    order_by: str | None = None,
    op: str | None = None,
    dry_run: bool = False,
    remember_deletes: timedelta | float | None = None,
    index_directory: Path | None = None,
    threads: int = 0,
    limits: Limits | None = None,
) -> TableReport:
    """As `parquet_cow.update`. The last three options are a `Dataset`'s.

    threads: of each task; 0 means `spark.task.cpus`.
    """
    return _job.change(*_begin("update", **locals()))


def upsert(
    target: Target,
    changes: DataFrame,
    *,
    key: Columns,
    key_in_batch: Columns | None = None,
    order_by: str | None = None,
    op: str | None = None,
    dry_run: bool = False,
    remember_deletes: timedelta | float | None = None,
    index_directory: Path | None = None,
    threads: int = 0,
    limits: Limits | None = None,
) -> TableReport:
    """The same as `update`, and inserts the rows that match nothing."""
    return _job.change(*_begin("upsert", **locals()))


def delete(
    target: Target,
    changes: DataFrame,
    *,
    key: Columns,
    key_in_batch: Columns | None = None,
    order_by: str | None = None,
    dry_run: bool = False,
    remember_deletes: timedelta | float | None = None,
    index_directory: Path | None = None,
    threads: int = 0,
    limits: Limits | None = None,
) -> TableReport:
    """Removes the rows that have the keys."""
    return _job.change(*_begin("delete", **locals()))


def forget(
    target: Target,
    subjects: DataFrame,
    *,
    key: Columns,
    redact: Redact = None,
    purge: bool = False,
    receipt: bool | Path = False,
    dry_run: bool = False,
    index_directory: Path | None = None,
    threads: int = 0,
    limits: Limits | None = None,
) -> TableForgetReport:
    """As `parquet_cow.forget`: see the report's `complete`. The driver saves the receipt."""
    options = {**locals(), "changes": subjects}
    del options["subjects"]
    dataset, request, rows = _begin("forget", **options)
    with erasure.masked(request.key):
        return _job.forget(dataset, request, rows)


def build_index(
    target: Target,
    *,
    key: Columns,
    shards: int | None = None,
    spark: SparkSession | None = None,
    index_directory: Path | None = None,
    threads: int = 0,
    limits: Limits | None = None,
) -> IndexState:
    """Brings the index of a key up to date, as each change does first.

    shards: how many tasks can work on the index at once. Another number starts it afresh.
    spark: the session, if not the active one.
    """
    if shards is not None and shards < 1:
        raise InvalidArgumentError("an index has at least one shard")
    session = spark or SparkSession.active()
    dataset = _open(target, session, threads, index_directory=index_directory, limits=limits)
    return _job.build_index(Snapshot(dataset, Request("index", key)), session.sparkContext, shards)


def _begin(
    operation: Any, target: Target, changes: DataFrame, **options: Any
) -> tuple[Dataset, Request, DataFrame]:
    if not isinstance(changes, DataFrame):
        raise TypeError(f"the changes must be a Spark DataFrame, not {type(changes).__name__}")
    settings = {name: options.pop(name) for name in ("index_directory", "threads", "limits")}
    return _open(target, changes.sparkSession, **settings), Request(operation, **options), changes


def _open(target: Target, spark: SparkSession, threads: int, **settings: Any) -> Dataset:
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        raise UnsupportedError("Spark Connect has no RDDs: use a classic session")
    if not threads and not (isinstance(target, Dataset) and target.threads):
        threads = int(spark.conf.get("spark.task.cpus", None) or 1)
    return dataset_of(target, threads=threads, **settings)

"""Changes rows of a directory, an Iceberg table or a Delta table on a Spark cluster.

    parquet_cow.spark.upsert("s3://lake/trips", changes_df, key=["id"])

Executors index, locate and rewrite. The driver gathers their reports and makes one commit.
`threads` are each task's, where 0 means `spark.task.cpus`. `progress` hears only of the driver.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from pyspark.sql import DataFrame, SparkSession

from parquet_cow import Dataset, IndexState, InvalidArgumentError, Limits, UnsupportedError, erasure
from parquet_cow.parts import Calls, Columns, Path, Request, Snapshot, dataset_of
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


def _refuse_condition(options: dict[str, Any]) -> None:
    if options.keys() & {"where", "set", "set_sql"}:
        raise UnsupportedError("where, set and set_sql are not supported on Spark: give the keys")


class _OnCluster(Calls["Target", DataFrame]):
    def _change(self, verb: Any, rows: Any, settings: Any, options: Any) -> TableReport:
        _refuse_condition(options)
        for name in ("envelope", "create", "partition_by"):
            if options.pop(name, None):
                raise UnsupportedError(f"{name} is not supported on Spark")
        return _job.change(_open(_session_of(rows), **settings), Request(verb, **options), rows)

    def _forget(self, rows: Any, settings: Any, options: Any) -> TableForgetReport:
        _refuse_condition(options)
        dataset, request = _open(_session_of(rows), **settings), Request("forget", **options)
        with erasure.masked(request.key):
            return _job.forget(dataset, request, rows)


_calls = _OnCluster()
update = _calls.update
upsert = _calls.upsert
delete = _calls.delete
forget = _calls.forget


def build_index(
    target: Target,
    *,
    key: Columns,
    shards: int | None = None,
    spark: SparkSession | None = None,
    branch: str | None = None,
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
    dataset = _open(
        session, target, threads, branch=branch, index_directory=index_directory, limits=limits
    )
    return _job.build_index(Snapshot(dataset, Request("index", key)), session.sparkContext, shards)


def _session_of(changes: DataFrame) -> SparkSession:
    if not isinstance(changes, DataFrame):
        raise TypeError(f"the changes must be a Spark DataFrame, not {type(changes).__name__}")
    return changes.sparkSession


def _open(spark: SparkSession, target: Target, threads: int, **settings: Any) -> Dataset:
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        raise UnsupportedError("Spark Connect has no RDDs: use a classic session")
    if not threads and not (isinstance(target, Dataset) and target.threads):
        threads = int(spark.conf.get("spark.task.cpus", None) or 1)
    return dataset_of(target, threads=threads, **settings)

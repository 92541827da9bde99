"""The driver's side: it starts the stages, gathers their reports, and commits once."""

from __future__ import annotations

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Generic

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_schema

from parquet_cow._tables.mentions import Mentions, merge_masks
from parquet_cow._tables.reports import TableReport
from parquet_cow.errors import ConflictError
from parquet_cow.spark._indexing import catch_up, tasks_for
from parquet_cow.spark._shards import Shard
from parquet_cow.spark._stages import Message, Stages, discretion_for, key_columns
from parquet_cow.spark._target import F, Target, Work
from parquet_cow.spark._tasks import SPARK_ERRORS, for_each, gather, task

_ATTEMPTS = 5


def _pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    # A cell has to stay under 2 GB, so a part is put together again on the other side.
    for batch in batches:
        if batch.num_rows:
            yield pa.record_batch({"body": [pickle.dumps(batch)]})


def _unpack(cells: Iterable[Any]) -> Iterator[pa.Table]:
    if batches := [pickle.loads(cell.body) for cell in cells]:
        yield pa.Table.from_batches(batches)


def _parts(
    changes: DataFrame, key: Sequence[str], keys_only: bool
) -> tuple[RDD[pa.Table], pa.Table]:
    """The changes as tables that share no key, and an empty one of the same columns."""

    def column(name: str) -> Any:
        route = [name] if name in changes.columns else name.split(".")
        return sql.col(".".join("`" + step.replace("`", "``") + "`" for step in route))

    key_columns(to_arrow_schema(changes.schema).empty_table(), key)
    if keys_only:
        changes = changes.select(*(column(name).alias(name) for name in key)).distinct()
    columns = list(map(column, key))
    ordered = changes.repartition(*columns).sortWithinPartitions(*columns)
    parts = ordered.mapInArrow(task(_pack), "body binary").rdd.mapPartitions(_unpack)
    return parts, to_arrow_schema(changes.schema).empty_table()


def _shuffle(messages: RDD[tuple[int, Message]], tasks: int) -> RDD[Message]:
    return messages.partitionBy(tasks, int).values()


class Job(Generic[F]):
    """One call of update, upsert, delete or forget."""

    def __init__(self, target: Target[F], changes: DataFrame) -> None:
        self.target = target
        self.operation = operation = target.editor.operation
        self.context = changes.sparkSession.sparkContext
        self.parts, self.empty = _parts(
            changes, target.editor.key, operation in ("delete", "forget")
        )

    def run(self) -> tuple[TableReport, Work]:
        """After a conflict, all is done again on the files as they are then."""
        for attempt in range(_ATTEMPTS - 1):
            try:
                return self._attempt(attempt)
            except ConflictError as conflict:
                logging.getLogger("parquet_cow").info("starting again: %s", conflict)
            self.target = self.target.again()
        return self._attempt(_ATTEMPTS - 1)

    def _attempt(self, races_lost: int) -> tuple[TableReport, Work]:
        self.target.check(self.empty)
        committed = None
        try:
            work = self._write()
            report = self.target.commit(work, self.over_keys)
            committed = work
        finally:
            self._sweep(committed)
        return replace(report, races_lost=report.races_lost + races_lost), work

    def _write(self) -> Work:
        target, work = self.target, Work()
        shards: list[Shard[F]] = []
        # A subject's value can stand in a file that has none of its rows.
        if self.operation != "forget":
            shards, work.counts["files_indexed"] = catch_up(target, self.context)
        tasks = tasks_for(target, self.context)
        stages = Stages(target.editor, target.files, shards, self.operation == "upsert", tasks)
        routed = self.parts.mapPartitionsWithIndex(task(stages.route))
        rewritten = _shuffle(routed, tasks).mapPartitions(task(stages.rewrite))
        returned = _shuffle(rewritten, max(1, self.parts.getNumPartitions()))
        for result in gather(returned.mapPartitions(task(stages.settle))):
            work.add(result)
        return work

    def over_keys(self, function: Callable[[pa.Table], Any]) -> list[Any]:
        operation, key = self.operation, self.target.editor.key

        def call(part: pa.Table) -> Any:
            with discretion_for(operation, key, part):
                return function(key_columns(part, key))

        return for_each(self.parts, call)

    def mask(self, text: str) -> str:
        """With asterisks for the keys, which only the executors have."""
        try:
            return merge_masks(text, self.over_keys(lambda keys: Mentions(keys).mask(text)))
        except SPARK_ERRORS:
            return "*** (withheld, as Spark could not search it for subjects)"

    def _sweep(self, committed: Work | None) -> None:
        """A failure here must neither hide another, nor pass for a failure of the commit."""
        try:
            self.target.sweep(committed)
        except OSError as error:
            logging.getLogger("parquet_cow").warning("unused files remain: %s", error)

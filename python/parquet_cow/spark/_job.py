"""The driver's side: it starts the stages, gathers their reports, and commits once."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
from pyspark import RDD, SparkContext
from pyspark.sql import DataFrame

from parquet_cow import ConflictError, Dataset, Error, IndexState, InvalidArgumentError, erasure
from parquet_cow.parts import Parts, Request, Snapshot, Staged, other_branches
from parquet_cow.reports import TableForgetReport, TableReport, Trace
from parquet_cow.spark._rows import empty_table_of, tables_of
from parquet_cow.spark._stages import Stages
from parquet_cow.spark._tasks import for_each, gather, sender, task

T = TypeVar("T")
_ATTEMPTS = 5
_FILES_A_TASK = 50
# The driver looks into this many shards in less time than a job takes to start.
_FEW_SHARDS = 8
_SUMS = ("rows", "files", "files_by_bounds", "runs", "bytes")


def _tasks_for(parts: Parts, context: SparkContext) -> int:
    return max(context.defaultParallelism, len(parts.paths) // _FILES_A_TASK)


def _shuffle(messages: RDD[tuple[int, T]], tasks: int) -> RDD[T]:
    return messages.partitionBy(tasks, int).values()


def _tend(parts: Parts, context: SparkContext, count: int, work: Any) -> list[IndexState]:
    states = for_each(context.range(count, numSlices=count), lambda n: parts.shard(n, count, work))
    return [state for state in states if state]


def _files_read(states: Iterable[IndexState]) -> int:
    return sum(state.files_added for state in states)


def _catch_up(snapshot: Snapshot, context: SparkContext) -> tuple[int, int]:
    """How many shards the key's index has, and how many files they had to read."""
    parts, found = snapshot.parts, snapshot.shards()
    if not found or not parts.paths:
        return 0, 0
    count = max(found[1].values(), default=_tasks_for(parts, context))
    states = (parts.shard(number, count, "check") for number in range(count))
    if parts.request.dry_run or (
        count <= _FEW_SHARDS
        and not any(s.damage or s.files_removed or s.files_added for s in states if s)
    ):
        return count, 0
    return count, _files_read(_tend(parts, context, count, "catch_up"))


def build_index(snapshot: Snapshot, context: SparkContext, count: int | None) -> IndexState:
    """Leaves the key no index with another number of shards."""
    if not (found := snapshot.shards()):
        raise InvalidArgumentError("a key of partition columns alone needs no index")
    home, existing = found
    count = count or max(existing.values(), default=_tasks_for(snapshot.parts, context))
    states = _tend(snapshot.parts, context, count, "build")
    for directory, total in existing.items():
        if total != count:
            snapshot.remove(directory)
    sums: dict[str, Any] = {name: sum(getattr(state, name) for state in states) for name in _SUMS}
    sums |= {"files_added": _files_read(states), "files_removed": 0}
    return replace(states[0], directory=home, key=tuple(snapshot.request.key), **sums)


def _attempts(dataset: Dataset, request: Request, run: Callable[[Snapshot], T]) -> tuple[T, int]:
    """After a conflict, all is done again on the files as they are then. Gives how often."""
    for lost in range(_ATTEMPTS - 1):
        try:
            with Snapshot(dataset, request) as snapshot:
                return run(snapshot), lost
        except ConflictError:
            logging.getLogger("parquet_cow").info("starting again, as another writer came first")
    with Snapshot(dataset, request) as snapshot:
        return run(snapshot), _ATTEMPTS - 1


def _stage(snapshot: Snapshot, tasks: int, write: Callable[[int], list[Staged]]) -> Staged:
    staged = Staged()
    for some in write(tasks):
        staged.add(some)
    return _stage(snapshot, 1, write) if tasks > 1 and snapshot.leaves_no_file(staged) else staged


def change(dataset: Dataset, request: Request, changes: DataFrame) -> TableReport:
    tables, context = tables_of(changes), changes.sparkSession.sparkContext

    def run(snapshot: Snapshot) -> TableReport:
        parts = snapshot.parts
        # Wrong columns and options are refused before any task starts.
        ahead = replace(parts, request=replace(request, dry_run=True))
        ahead.settle(empty_table_of(changes), b"")
        shards, files_indexed = _catch_up(snapshot, context)

        def write(tasks: int) -> list[Staged]:
            owners = {path: number % tasks for number, path in enumerate(parts.paths)}
            stages = Stages(parts, shards, owners, max(1, tables.getNumPartitions()))
            routed = tables.mapPartitionsWithIndex(sender(stages.route))
            rewritten = _shuffle(routed, tasks).mapPartitions(sender(stages.rewrite))
            return gather(_shuffle(rewritten, stages.settlers).mapPartitions(task(stages.settle)))

        staged = _stage(snapshot, _tasks_for(parts, context), write)
        staged.counts["files_indexed"] = files_indexed
        return snapshot.commit(staged, lambda added: any(for_each(tables, added.holds_keys)))

    report, lost = _attempts(dataset, request, run)
    return replace(report, races_lost=report.races_lost + lost)


class _Subjects:
    """Every task has all of them, as a value can stand in a file that has none of its rows."""

    def __init__(self, frame: DataFrame, request: Request) -> None:
        self.context, self.key = frame.sparkSession.sparkContext, request.key
        self.tables, self.empty = tables_of(frame), empty_table_of(frame)

    def _spread(
        self, items: Sequence[str], tasks: int, call: Callable[..., T], *extras: RDD[Any]
    ) -> RDD[T | Error]:
        """Each task takes a run of the items, the subjects, and a list of each of the extras."""
        key, empty, size = self.key, self.empty, -(-len(items) // tasks) or 1
        runs = [items[start : start + size] for start in range(0, len(items) or 1, size)]
        sources = len(extras) + 1

        def send(source: int, origin: int, given: Iterable[Any]) -> Iterator[tuple[int, Any]]:
            return ((n, (origin, source, one)) for one in given if one for n in range(len(runs)))

        def work(number: int, pieces: Iterable[Any]) -> Iterator[T | Error]:
            ordered = sorted(pieces, key=lambda piece: piece[0])
            tables, *rest = ([one for _, s, one in ordered if s == n] for n in range(sources))
            subjects = pa.concat_tables(tables) if tables else empty
            # Spark logs a task's errors where they happen.
            with erasure.masked(key, subjects):
                result = call(runs[number], subjects, *rest)
            yield result

        inputs = enumerate([self.tables, *extras])
        sent = [rdd.mapPartitionsWithIndex(sender(partial(send, n))) for n, rdd in inputs]
        return _shuffle(self.context.union(sent), len(runs)).mapPartitionsWithIndex(task(work))

    def erase(self, parts: Parts, tasks: int) -> list[Staged]:
        def forget(paths: Sequence[str], subjects: pa.Table, found: list[Any]) -> Staged:
            for refusal in (one for one in found if isinstance(one, Error)):
                raise refusal
            return parts.forget(paths, subjects, b"".join(found))

        found = self._spread(parts.paths, tasks, parts.row_values)
        return gather(self._spread(parts.paths, tasks, forget, found))

    def answer(self, parts: Parts, question: int, items: Sequence[str]) -> list[int]:
        tasks = max(1, len(items) // _FILES_A_TASK)
        found = gather(self._spread(items, tasks, partial(parts.answer, question)))
        return [places for some in found for places in some]

    def are_in(self, parts: Parts) -> bool:
        return any(gather(self._spread((), 1, lambda _, subjects: parts.holds_keys(subjects))))

    def masked(self, error: Exception) -> Exception:
        """An error of the driver's, which may have met a subject in a path."""
        key = self.key

        def mask(_: Sequence[str], subjects: pa.Table) -> list[Exception]:
            try:
                with erasure.masked(key, subjects):
                    raise error
            except Exception as masked:
                return [masked]

        try:
            return gather(self._spread((), 1, mask))[0][0]
        except Exception:
            return type(error)("*** (withheld, as Spark could not search it for subjects)")


def forget(dataset: Dataset, request: Request, frame: DataFrame) -> TableForgetReport:
    subjects, elsewhere = _Subjects(frame, request), list[Trace]()

    def stage(snapshot: Snapshot) -> Staged:
        parts = snapshot.parts
        return _stage(snapshot, _tasks_for(parts, subjects.context), partial(subjects.erase, parts))

    def visit(branch: str | None, snapshot: Snapshot) -> list[Trace]:
        snapshot.commit(staged := stage(snapshot), subjects.are_in)
        detail = f'on the branch "{branch}"'
        return [Trace(place="rows", path=path, detail=detail) for path in staged.masked_paths]

    def run(snapshot: Snapshot) -> TableForgetReport:
        staged = stage(snapshot)
        staged.cleaned += elsewhere
        return snapshot.finish_forget(staged, subjects.are_in, subjects.answer)

    try:
        for name, branch in ({} if request.dry_run else other_branches(dataset)).items():
            elsewhere += _attempts(branch, request, partial(visit, name))[0]
        report, lost = _attempts(dataset, request, run)
    except (Error, OSError) as error:
        raise subjects.masked(error).with_traceback(error.__traceback__) from None
    change = replace(report.change, races_lost=report.change.races_lost + lost)
    return replace(report, change=change)

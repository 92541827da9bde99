"""What the executors run. Each stage takes messages, and addresses others to tasks of the next.

    route     a part of the changes -> the files that may hold each key
    rewrite   some files and their changes -> new files, and which changes matched
    settle    a part of the changes again -> new files for the rows that matched nowhere

A part has all the changes of its keys, sorted. So a row has one number in every attempt.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Generic

import pyarrow as pa
import pyarrow.compute as pc

from parquet_cow._tables.changes import column_named
from parquet_cow._tables.discretion import Discretion
from parquet_cow._tables.mentions import Mentions
from parquet_cow.errors import BadBatchError, Error
from parquet_cow.spark._shards import Shard
from parquet_cow.spark._target import Editor, F, Work
from parquet_cow.spark._tasks import REFUSALS


@dataclass(frozen=True)
class Delivery:
    """Rows of a part, for some files."""

    part: int
    numbers: Sequence[int]
    rows: pa.Table
    files: list[int]


@dataclass(frozen=True)
class Whole:
    """A part, on its way to be settled. Only an upsert needs the rows."""

    part: int
    count: int
    rows: pa.Table | None


@dataclass(frozen=True)
class Matched:
    numbers: list[int]


@dataclass(frozen=True)
class Moved:
    rows: pa.Table


Message = Delivery | Whole | Matched | Moved | Work | Error


def key_columns(changes: pa.Table, key: Sequence[str]) -> pa.Table:
    """A flat column for each part of the key, which may be a field of a struct."""
    return pa.table({name: column_named(changes, name) for name in key})


def discretion_for(
    operation: str, key: Sequence[str], changes: pa.Table
) -> AbstractContextManager[object]:
    """An erasure's errors are masked in the task, as Spark logs them there."""
    if operation != "forget":
        return nullcontext()
    discretion = Discretion(key)
    discretion.mask_values = lambda text: Mentions(key_columns(changes, key)).mask(text)
    return discretion


def _check_keys(keys: pa.Table) -> None:
    for name in keys.column_names:
        if keys[name].null_count:
            raise BadBatchError(f'column "{name}": a key may not be null')
    unnamed = keys.rename_columns(list(map(str, range(keys.num_columns))))
    tally = unnamed.group_by(unnamed.column_names).aggregate([([], "count_all")])
    repeated = tally.filter(pc.greater(tally["count_all"], 1)).select(unnamed.column_names)
    if repeated.num_rows:
        shown = repeated.rename_columns(keys.column_names).slice(0, 3).to_pylist()
        raise BadBatchError(f"the changes repeat a key: {', '.join(map(str, shown))}")


def _portable(error: Error) -> Error:
    """A row's number in some task's batch would mean nothing to the caller."""
    if error.batch_row is not None:
        text = str(error).replace(f", batch row {error.batch_row}", "", 1)
        error.args = (text.replace(f"batch row {error.batch_row}: ", "", 1),)
        error.batch_row = None
    return error


@dataclass(frozen=True)
class Stages(Generic[F]):
    editor: Editor[F]
    files: Sequence[F]
    shards: Sequence[Shard[F]]
    """With none, every change goes to every file."""
    inserts: bool
    tasks: int
    """That rewrite."""

    def route(self, part: int, tables: Iterable[pa.Table]) -> Iterator[tuple[int, Message]]:
        try:
            for changes in tables:
                yield from self._route(part, changes)
        except REFUSALS as refusal:
            yield 0, _portable(refusal)

    def _route(self, part: int, changes: pa.Table) -> Iterator[tuple[int, Message]]:
        keys = key_columns(changes, self.editor.key)
        _check_keys(keys)
        anywhere = defaultdict(list)
        for file, numbers in self._places(keys):
            if numbers is None:
                anywhere[file % self.tasks].append(file)
            else:
                yield file % self.tasks, Delivery(part, numbers, changes.take(numbers), [file])
        for task, files in anywhere.items():
            yield task, Delivery(part, range(changes.num_rows), changes, files)
        yield part % self.tasks, Whole(part, changes.num_rows, changes if self.inserts else None)

    def _places(self, keys: pa.Table) -> Iterator[tuple[int, Sequence[int] | None]]:
        if not self.shards:
            yield from ((file, None) for file in range(len(self.files)))
            return
        stored = self.editor.index_keys(keys)
        for shard in self.shards:
            yield from shard.look_up(self.editor, stored).items()

    def rewrite(self, messages: Iterable[Message]) -> Iterator[tuple[int, Message]]:
        by_file = defaultdict(list)
        for message in messages:
            if isinstance(message, Delivery):
                for file in message.files:
                    by_file[file].append(message)
            else:
                yield message.part if isinstance(message, Whole) else 0, message
        try:
            for file, deliveries in sorted(by_file.items()):
                yield from self._rewrite(file, sorted(deliveries, key=lambda given: given.part))
        except REFUSALS as refusal:
            yield 0, _portable(refusal)

    def _rewrite(self, file: int, deliveries: list[Delivery]) -> Iterator[tuple[int, Message]]:
        changes = pa.concat_tables(delivery.rows for delivery in deliveries)
        with discretion_for(self.editor.operation, self.editor.key, changes):
            done = self.editor.rewrite(self.files[file], changes)
        origins = [(given.part, number) for given in deliveries for number in given.numbers]
        matched = defaultdict(list)
        for row in done.matched:
            part, number = origins[row]
            matched[part].append(number)
        for part, numbers in matched.items():
            yield part, Matched(numbers)
        nearest = deliveries[0].part
        if done.moved:
            yield nearest, Moved(done.moved)
        yield nearest, replace(done.work, matched=[file] if done.matched else [])

    def settle(self, messages: Iterable[Message]) -> Iterator[Work | Error]:
        whole, matched, moved, work = Whole(0, 0, None), set(), [], Work()
        for message in messages:
            match message:
                case Whole():
                    whole = message
                case Matched():
                    matched.update(message.numbers)
                case Moved():
                    moved.append(message.rows)
                case Work():
                    work.add(message)
                case Error():
                    yield message
                    return
        new = [number for number in range(whole.count) if number not in matched]
        rows = whole.rows.take(new) if whole.rows and new else None
        if not self.inserts:
            work.counts += Counter(keys_unmatched=len(new))
        try:
            if rows or moved:
                work.add(self.editor.insert(rows, pa.concat_tables(moved) if moved else None))
        except REFUSALS as refusal:
            yield _portable(refusal)
        yield work

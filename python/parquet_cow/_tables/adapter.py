"""A Delta or Iceberg table, or a part of one, as the library takes it."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from typing import Any

import pyarrow as pa

from parquet_cow._tables.columns import Change
from parquet_cow._tables.failures import own_errors
from parquet_cow._tables.fields import map_distinct, name_of, spell
from parquet_cow._tables.history import Answer
from parquet_cow._tables.layout import (
    ChangeFile,
    DataFile,
    Lane,
    Layout,
    NewFile,
    Outcome,
    Partition,
    Rules,
    Transform,
)
from parquet_cow._tables.plan import Plan
from parquet_cow.arrow import Batch, Rows
from parquet_cow.errors import Error
from parquet_cow.reports import FileChange
from parquet_cow.table import (
    NULL_PARTITION,
    ColumnChange,
    Commit,
    EqualityDeletes,
    Operation,
    PartitionField,
    Table,
    TableFile,
    TableFormat,
)

_FEEDING = ("update", "upsert", "delete", "forget", "redact")


@dataclass
class Staged:
    """What a commit needs to know of some work."""

    outcomes: list[Outcome] = field(default_factory=list)
    matched: list[DataFile] = field(default_factory=list)


class _Texts:
    """The values of one partition field, by the texts that the library knows them by."""

    def __init__(self, transform: Transform) -> None:
        self.transform = transform
        self.is_identity = transform.is_identity
        self.values: dict[str | None, Any] = {NULL_PARTITION: None}

    def of(self, value: Any) -> str:
        if value is None:
            return NULL_PARTITION
        source = self.transform.source
        text = spell(value, source[-1].type if source and self.transform.is_identity else None)
        is_binary = text.encode(errors="replace") != text.encode(errors="surrogateescape")
        if is_binary:
            # No text stands for it, so the library has to take it from the files.
            text, self.is_identity = NULL_PARTITION + ascii(value), False
        elif "\0" in text or text.startswith(NULL_PARTITION):
            text = NULL_PARTITION + text.encode().hex()
        self.values[text] = value
        return text


class Part(TableFormat):
    """Some files of a table. Its commit only adds to `staged`. It can be pickled, without that."""

    is_part = True

    lane: Lane | None = None
    _rules: Rules | None = None
    _superseded: Set[str] = frozenset()

    def __init__(self, layout: Layout, files: Sequence[DataFile], operation_id: str) -> None:
        self.layout, self.files, self.operation_id = layout, files, operation_id
        self.branch, self.staged = layout.branch, Staged()
        self._fields: dict[Transform, _Texts] = {}
        self._placed: dict[str, tuple[str, Partition]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Part, (self.layout, self.files, self.operation_id)

    def part(self, files: Sequence[DataFile]) -> Part:
        return Part(self.layout, files, self.operation_id)

    def list(self, operation: Operation) -> Table:
        layout = self.layout
        numbers = sorted({layout.spec, *(file.partition.spec for file in self.files)})
        specs = {number: layout.partitioning(number) for number in numbers}
        self._current = specs[layout.spec]
        self._rules = layout.rules() if operation in ("update", "upsert", "redact") else None
        self._fields = {part: _Texts(part) for spec in specs.values() for part in spec}

        @cache
        def texts_of(partition: Partition) -> tuple[str | None, ...]:
            held = dict(zip(specs[partition.spec], partition.values, strict=True))
            return tuple(t.of(held[p]) if p in held else None for p, t in self._fields.items())

        files = [
            TableFile(
                file.path,
                file.size,
                version=str(hash(file.deletes)),
                partition=texts_of(file.partition),
                has_deleted_rows=bool(file.deletes),
                is_superseded=file.path in self._superseded,
                _is_on_other_branch=file.is_on_other_branch,
                first_row_id=file.first_row_id,
                row_version=file.row_version,
                cohort=file.cohort,
            )
            for file in self.files
        ]
        fields = [
            PartitionField(
                name_of(p.source) if p.source else None, t.is_identity, p in self._current
            )
            for p, t in self._fields.items()
        ]
        return Table(
            layout.root.arrow().type,
            files,
            codec=layout.codec,
            codec_level=layout.codec_level,
            partition_fields=fields,
            matching=layout.matching,
            lineage=layout.lineage,
            change_column=layout.change_column if operation in _FEEDING else None,
            ruled_columns=self._rules.columns if self._rules else (),
            append_only=layout.append_only,
            file_size=layout.file_size,
            small_file_size=layout.small_file_size,
        )

    def bounds(self, column: str) -> Batch | None:
        routes = [route for route in self.layout.root.leaves() if name_of(route) == column]
        # A bound that is no value of the column makes all of them suspect.
        with suppress(OverflowError, TypeError, ValueError):
            if len(routes) == 1 and (sides := self.layout.bounds(self.files, routes[0])):
                return _table(*(pa.array(side, routes[0][-1].type) for side in sides))
        return None

    @own_errors(())
    def deleted_rows(self, file: int) -> Batch:
        return _table(self.layout.deleted_rows(self.files[file]))

    def equality_deletes(self, file: int) -> Sequence[EqualityDeletes]:
        return self.layout.equality_deletes(self.files[file])

    @own_errors(())
    def partition(self, field: int, values: Rows) -> Batch:
        transform, texts = [*self._fields.items()][field]
        column = transform.apply(pa.table(values).column(0).combine_chunks())
        return _table(map_distinct(column, texts.of, pa.string()))

    @own_errors(())
    def apply_rules(self, before: Rows | None, after: Rows, given: Sequence[bytes]) -> Batch | None:
        rows = pa.table(after)
        flags = (pa.Array.from_buffers(pa.uint8(), len(g), [None, pa.py_buffer(g)]) for g in given)
        marks = pa.table([column.cast(pa.bool_()) for column in flags], rows.column_names)
        old = pa.table(before) if before else None
        computed = self._rules.apply(old, rows, marks, self.lane) if self._rules else None
        return pa.table(computed) if computed else None

    def place(self, file: int | None, partition: tuple[str | None, ...]) -> str:
        return self._place(self.layout.place, file, partition)

    def place_changes(self, file: int | None, partition: tuple[str | None, ...]) -> str:
        return self._place(self.layout.place_changes, file, partition)

    @own_errors(())
    def _place(
        self,
        place: Callable[[Partition, str], tuple[str, str]],
        file: int | None,
        partition: tuple[str | None, ...],
    ) -> str:
        if file is None:
            texts = dict(zip(self._fields, partition, strict=True))
            values = tuple(self._fields[p].values.get(texts[p]) for p in self._current)
            home = Partition(self.layout.spec, values)
        else:
            home = self.files[file].partition
        path, name = place(home, f"{self.operation_id}-{uuid.uuid4().hex[:16]}.parquet")
        self._placed[path] = name, home
        return path

    @own_errors(())
    def commit(self, commit: Commit) -> None:
        listed = {file.path: file for file in self.files}
        merged = defaultdict[str | None, tuple[DataFile, ...]](tuple)
        for into, files in groupby(commit.change.files, lambda file: file.merged_into):
            merged[into] += tuple(listed[file.path] for file in files if into)
        outcomes = [
            self._outcome(file, Outcome(old=listed.get(file.path), merged=merged[file.path]))
            for file in commit.change.files
        ]
        self.staged.outcomes += outcomes
        self.staged.matched += (listed[path] for path in commit.matched)

    def _outcome(self, file: FileChange, outcome: Outcome) -> Outcome:
        is_joined = outcome.old and file.edit and file.edit.rows_inserted
        columns = (field.name for field in self.layout.root.children) if is_joined else file.columns
        outcome = replace(outcome, columns=frozenset(columns))
        if path := file.feed_path:
            outcome = replace(outcome, feed=ChangeFile(path, *self._placed[path], file.feed_size))
        if self._rules:
            outcome = replace(outcome, drawn=self._rules.drawn)
        if not file.edit or not file.staged_path:
            return outcome
        new = NewFile(file.staged_path, *self._placed[file.staged_path], file.edit.file)
        return replace(outcome, new=replace(new, entry=self.layout.describe(outcome, new)))


class Adapter(Part):
    """The whole table, as it is at each listing."""

    is_part = False
    lane = Lane(0, 1)

    def __init__(self, plan: Plan) -> None:
        self.plan, self.branch = plan, plan.branch
        self._placed = {}

    @property
    def _other_branches(self) -> Sequence[Adapter]:
        return [*map(Adapter, self.plan.other_branches())]

    @own_errors(())
    def list(self, operation: Operation) -> Table:
        has_past = operation == "history"
        plan = self.plan.again("read" if has_past else operation)
        if plan.operation_id != self.plan.operation_id:
            self._placed = {}
        self.plan, self._operation = plan, operation
        self._past = plan.history() if has_past else None
        past = self._past.files if self._past else []
        self.layout, self.files = plan.layout, [*plan.files, *past]
        self._superseded, self.operation_id = {file.path for file in past}, plan.operation_id
        if plan.is_absent:
            return Table(pa.struct([]), [])
        return replace(super().list(operation), shape=plan.shape)

    @own_errors(())
    def alter(self, changes: Sequence[ColumnChange]) -> Table:
        self.plan = self.plan.altered([*map(Change.of, changes)])
        self.layout = self.plan.layout
        return replace(super().list(self._operation), shape=self.plan.shape)

    def commit(self, commit: Commit) -> None:
        self.staged = Staged()
        try:
            super().commit(commit)
            with own_errors(self.plan.done):
                self.commit_parts([self.staged], commit.holds_keys)
        except BaseException as failure:
            # The library cannot tell whether this came before the commit.
            if not isinstance(failure, Error):
                paths = (p for f in commit.change.files for p in (f.staged_path, f.feed_path))
                self.plan.discard(filter(None, paths))
            raise
        finally:
            commit.snapshot, commit.races_lost = self.plan.committed, self.plan.races_lost

    @own_errors(())
    def _history(self, step: str, flag: int, *taint: Any) -> Answer:
        """The calls of history.h, as the extension makes them."""
        plan, past = self.plan, self._past
        if step == "prepare" or not past:
            if flag:
                plan.check_purge()
            return Answer(operation_id=plan.operation_id)
        if step == "describe":
            return Answer(metadata=past.metadata, directories=plan.other_directories)
        key, held, gone, strays, doomed, running = taint
        found = past.taint(key, set(held), set(gone), set(strays), running)
        if step == "judge":
            return past.judge(found, doomed if flag else None)
        plan.operation = "forget"
        return past.give_up(found)

    def commit_parts(
        self, staged: Sequence[Staged], holds_keys: Callable[[Part], bool]
    ) -> int | None:
        """As `Plan.commit`, on the listing from which the parts were made."""
        return self.plan.commit(
            [outcome for part in staged for outcome in part.outcomes],
            lambda added: holds_keys(self.part(added)),
            [file for part in staged for file in part.matched],
        )


def _table(*columns: pa.Array) -> Batch:
    batch: Batch = pa.table([*columns], [str(number) for number in range(len(columns))])
    return batch

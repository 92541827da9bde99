"""What each process does with its part of the files."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import timedelta
from typing import Literal, get_args

from parquet_cow import _native, dataset
from parquet_cow._arguments import Columns, Path, Redact, names
from parquet_cow._tables import adapter
from parquet_cow._tables.layout import Lane
from parquet_cow.arrow import Batch
from parquet_cow.dataset import Dataset
from parquet_cow.errors import InvalidArgumentError
from parquet_cow.reports import (
    ChangeReport,
    ForgetReport,
    IndexState,
    Routes,
    TableReport,
    Trace,
)

ShardWork = Literal["check", "catch_up", "build"]  # in the order of its enum
_COUNTS = (
    *("rows_updated", "rows_inserted", "rows_deleted", "rows_moved", "rows_skipped"),
    "rows_changed",
    *("files_rewritten", "files_added", "files_removed", "pages_copied", "pages_rewritten"),
)


@dataclass(frozen=True)
class Request:
    """The call of `parquet_cow` that is shared, and its options."""

    operation: Literal["index", "update", "upsert", "delete", "forget"]
    key: Columns
    _: KW_ONLY
    key_in_batch: Columns | None = None
    rename: Mapping[str, str] | None = None
    nulls_match: bool = False
    include: Columns | None = None
    order_by: str | None = None
    op: str | None = None
    insert_only: bool = False
    delete_missing: bool = False
    """The library refuses it in a part."""
    remember_deletes: timedelta | float | None = None
    add_columns: bool = False
    redact: Redact = None
    purge: bool = False
    receipt: bool | Path = False
    dry_run: bool = False

    def __post_init__(self) -> None:
        """Names may come as an iterator, which serves once and cannot be pickled."""
        for name in ("key", "key_in_batch", "include", "redact"):
            given = getattr(self, name)
            if name == "key" or not isinstance(given, Mapping | None):
                object.__setattr__(self, name, names(given, name))


@dataclass
class Staged:
    """What parts have written. It can be pickled, and holds no row."""

    counts: Counter[str] = field(default_factory=Counter)
    """By the names of a report's fields."""
    files: dict[str, str | None] = field(default_factory=dict)
    """By the path that it replaces or adds, each new file; None for a removal, or in a dry run."""
    deletes: list[bytes] = field(default_factory=list)
    in_table: list[adapter.Staged] = field(default_factory=list)
    inserted_into: list[str] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    cleaned: list[Trace] = field(default_factory=list)
    masked_paths: list[str] = field(default_factory=list)
    receipts: list[str] = field(default_factory=list)
    subjects: int = 0
    unmatched: set[int] | None = None
    """The first row of each subject that no part has found."""

    @property
    def report(self) -> TableReport:
        return TableReport(
            **self.counts, unmatched_rows=(), columns_added=(), inserted_into=(*self.inserted_into,)
        )

    def add(self, other: Staged) -> None:
        for name, value in vars(other).items():
            if isinstance(value, list):
                getattr(self, name).extend(value)
        self.counts += other.counts
        self.files |= other.files
        self.subjects = max(self.subjects, other.subjects)
        if other.unmatched is not None:
            known = other.unmatched if self.unmatched is None else self.unmatched
            self.unmatched = known & other.unmatched


@dataclass(frozen=True)
class Parts:
    """The calls on a snapshot's files. It can be pickled, and each call may be made again."""

    request: Request
    whole: Dataset
    """A part that has all the files."""
    paths: Sequence[str]
    stage_directory: str | None = None

    def route(self, batch: Batch, shard_count: int) -> Routes:
        """Which files may hold the keys, by the index that has so many shards, or by none."""
        handle, options = dataset._open(self.whole), vars(self.request)
        return _native.dataset_route(handle, changes=batch, shard_count=shard_count, **options)

    def shard(self, number: int, count: int, work: ShardWork) -> IndexState | None:
        """Holds a shard of the index against its files. None if the key needs no index."""
        handle, task = dataset._open(self.whole), get_args(ShardWork).index(work)
        states = _native.dataset_shard(
            handle, key=self.request.key, shard=number, shard_count=count, work=task
        )
        if work == "catch_up" and states and states[0].damage:
            logging.getLogger("parquet_cow").warning("the index is not used: %s", states[0].damage)
        return next(iter(states), None)

    def change(self, paths: Collection[str], batch: Batch) -> tuple[Staged, bytes]:
        """Changes the rows that match in these files, and gives an outcome for each batch row."""
        part = self._part(paths)
        report = self._change(part, batch, None)
        return _staged(part, report), report.outcomes or b""

    def settle(self, batch: Batch, outcomes: bytes, lane: tuple[int, int] | None = None) -> Staged:
        """Does the rest for all rows of some keys, given the greatest outcome that each has had.

        lane: this call's number, from 0, and how many there are. Identity columns need it.
        """
        if lane and not 0 <= lane[0] < lane[1]:
            raise InvalidArgumentError("a lane's number is from 0, and below their count")
        part = self._part(self.paths)
        if lane and isinstance(part.table, adapter.Part):
            part.table.lane = Lane(*lane)
        report = self._change(part, batch, outcomes)
        staged = _staged(part, report)
        staged.counts["keys_unmatched"] = report.keys_unmatched
        return staged

    def holds_keys(self, batch: Batch) -> bool:
        request = replace(self.request, operation="delete", order_by=None, op=None, dry_run=True)
        request = replace(request, insert_only=False)
        return any(replace(self, request=request).change(self.paths, batch)[1])

    def row_values(self, paths: Collection[str], subjects: Batch) -> bytes:
        """What the subjects' rows in these files hold, and other files may repeat."""
        return self._forget(self._part(paths), subjects, True, b"").row_values or b""

    def forget(self, paths: Collection[str], subjects: Batch, row_values: bytes) -> Staged:
        """Erases from these files, given one table of all subjects and all parts' `row_values`."""
        part = self._part(paths)
        report = self._forget(part, subjects, False, row_values)
        keys = self.route(subjects, 0).keys
        firsts = {keys[row]: row for row in reversed(report.change.unmatched_rows)}
        return replace(
            _staged(part, report.change),
            traces=list(report.audit.traces),
            cleaned=list(report.cleaned),
            masked_paths=list(report.masked_paths),
            receipts=[report.receipt] if report.receipt else [],
            subjects=report.audit.subjects,
            unmatched=set(firsts.values()),
        )

    def answer(self, question: int, items: Sequence[str], subjects: Batch) -> list[int]:
        """For each item, a bit for each place in it that holds a subject, as in forget.h."""
        asked = set(self.paths).intersection(items) if self.whole.table else self.paths[-1:]
        options = {"key": self.request.key, "redact": self.request.redact, "question": question}
        handle = dataset._open(self._part(asked))
        return _native.dataset_ask(handle, subjects=subjects, items=items, **options)

    def _forget(self, part: Dataset, subjects: Batch, only: bool, values: bytes) -> ForgetReport:
        options = self._options | {"receipt": bool(self.request.receipt), "purge": False}
        options |= {"only_row_values": only, "row_values": values}
        return _native.dataset_forget(dataset._open(part), subjects=subjects, **options)

    @property
    def _options(self) -> dict[str, object]:
        return vars(self.request) | {"stage_directory": self.stage_directory, "is_shared": True}

    def _part(self, paths: Collection[str]) -> Dataset:
        whole, own = self.whole, set(paths)
        if isinstance(table := whole.table, adapter.Part):
            return replace(whole, table=table.part([f for f in table.files if f.path in own]))
        files, versions = whole.files or (), whole.versions or ()
        order = sorted(range(len(self.paths)), key=lambda number: self.paths[number] not in own)
        return replace(
            whole,
            files=[files[number] for number in order],
            versions=[versions[number] for number in order],
            other_count=len(order) - len(own),
        )

    def _change(self, part: Dataset, batch: Batch, outcomes: bytes | None) -> ChangeReport:
        call: Callable[..., ChangeReport] = getattr(_native, f"dataset_{self.request.operation}")
        return call(dataset._open(part), changes=batch, outcomes=outcomes, **self._options)


def _staged(part: Dataset, report: ChangeReport) -> Staged:
    return Staged(
        Counter({name: getattr(report, name) for name in _COUNTS}),
        {file.path: file.staged_path for file in report.files},
        [report.deletes] if report.deletes else [],
        [part.table.staged] if isinstance(part.table, adapter.Part) else [],
        list(report.inserted_into),
    )

"""One change that many processes share, to a directory or a Delta or Iceberg table.

One process takes a `Snapshot`, and hands its `parts` to the others, which stage files. It then
commits what they have `Staged`, all or nothing. dataset_commit.h has the steps and their rules.
"""

from __future__ import annotations

import logging
import os
import re
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import timedelta
from typing import Any, Literal, get_args

from parquet_cow import _native, dataset
from parquet_cow._arguments import Columns, Path, Redact, names, seconds
from parquet_cow._tables import adapter
from parquet_cow._tables.calls import Calls
from parquet_cow._tables.failures import own_errors
from parquet_cow._tables.layout import Lane
from parquet_cow._tables.store import path_of
from parquet_cow.arrow import Batch
from parquet_cow.dataset import Dataset
from parquet_cow.errors import InvalidArgumentError, UnsupportedError
from parquet_cow.reports import (
    ChangeReport,
    ForgetReport,
    IndexState,
    Routes,
    TableForgetReport,
    TableReport,
    Trace,
    _Snapshot,
)
from parquet_cow.storage import Storage
from parquet_cow.table import Commit

__all__ = [
    "Calls",
    "Columns",
    "Parts",
    "Path",
    "Request",
    "Snapshot",
    "Staged",
    "dataset_of",
    "other_branches",
]

ShardWork = Literal["check", "catch_up", "build"]  # in the order of its enum
_COUNTS = (
    *("rows_updated", "rows_inserted", "rows_deleted", "rows_moved", "rows_skipped"),
    "rows_changed",
    *("files_rewritten", "files_added", "files_removed", "pages_copied", "pages_rewritten"),
)


def dataset_of(target: Any, branch: str | None = None, **settings: Any) -> Dataset:
    """Of a path, a `Dataset`, a `DeltaTable` or a pyiceberg `Table`, with the settings given."""
    settings = {name: value for name, value in settings.items() if value}

    def is_a(module: str, name: str) -> bool:
        """Neither library has to be installed. One that made the target has been imported."""
        return module in sys.modules and isinstance(target, getattr(sys.modules[module], name))

    if is_a("pyiceberg.table", "Table"):
        from parquet_cow import iceberg

        return iceberg.dataset(target, branch=branch, **settings)
    if branch is not None:
        raise UnsupportedError("branch= takes a pyiceberg Table as the target")
    if isinstance(target, Dataset):
        return replace(target, **settings)
    if isinstance(target, str | os.PathLike):
        if not Storage().is_directory(f"{path_of(os.fspath(target))}/_delta_log"):
            return Dataset(target, **settings)
    elif not is_a("deltalake", "DeltaTable"):
        raise TypeError(
            "the target must be a path, a Dataset, a DeltaTable or a pyiceberg Table, "
            f"not {type(target).__name__}"
        )
    from parquet_cow import delta

    return delta.dataset(target, **settings)


def other_branches(whole: Dataset) -> dict[str | None, Dataset]:
    """Those of a table from which an erasure has to be committed too, before it is finished."""
    others = whole.table._other_branches if whole.table else ()
    return {other.branch: replace(whole, table=other) for other in others}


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


class _Committing(adapter.Part):
    """A whole table as it was listed, for the library to remember deletes along with its commit."""

    is_part = False
    publish: Callable[[], int | None]

    def commit(self, commit: Commit) -> None:
        commit.snapshot = self.publish()


class Snapshot:
    """The files as they are now. Leaving its `with` block removes all that was not committed."""

    def __init__(self, target: Dataset, request: Request) -> None:
        if target.path is None or target.files is not None:
            raise InvalidArgumentError("parts are of a whole directory, and not a list of files")
        self._target, self._storage = target, target.storage or Storage()
        self._live: Collection[str | None] = ()
        period = request.remember_deletes
        remembers = period is None or seconds(period, "remember_deletes") > 0
        self._heeds = request.operation == "forget" or (bool(request.order_by) and remembers)
        self.request, self._table, self._listed = request, None, target
        if isinstance(table := target.table, adapter.Adapter):
            table.list("redact" if request.redact is not None else request.operation)
            if request.purge:
                table.plan.check_purge()
            self._table, self._plan = table, table.plan
            self._committing = _Committing(table.layout, table.files, table.operation_id)
            self._listed = replace(target, table=self._committing)
        elif table:
            raise InvalidArgumentError("of tables, only Delta's and Iceberg's have parts")
        if self._heeds or not table:
            self._seen = _native.dataset_snapshot(
                dataset._open(self._listed), dry_run=request.dry_run
            )
        self.parts = self._parts_of(self._table or self._seen)

    def _parts_of(self, seen: adapter.Part | _Snapshot) -> Parts:
        whole = replace(self._target, progress=None)
        if isinstance(seen, adapter.Part):
            part = seen.part(seen.files)
            return Parts(self.request, replace(whole, table=part), [f.path for f in part.files])
        files, versions = [f.name for f in seen.files], [f.version for f in seen.files]
        state = os.path.dirname(seen.shard_directory)
        return Parts(
            self.request,
            replace(whole, path=seen.root, index_directory=state, files=files, versions=versions),
            [f"{seen.root}/{name}" for name in files],
            f"{seen.stage_directory}/{uuid.uuid4().hex}",
        )

    def shards(self) -> tuple[str, dict[str, int]] | None:
        """Where the key's shards lie, and each that is there with its index's count of them."""
        if not (state := self.parts.shard(0, 1, "check")):
            return None
        home = os.path.dirname(state.directory)
        pattern = re.compile(
            re.escape(state.directory.removesuffix("0-of-1")) + r"\d+-of-([1-9]\d*)"
        )
        found = map(pattern.fullmatch, self._storage.directories(home))
        return home, {match[0]: int(match[1]) for match in found if match}

    def remove(self, directory: str) -> None:
        """A shard, or another directory that has only files."""
        for file in self._storage.files(directory):
            self._storage.remove(file.path)
        self._storage.remove_directory(directory)

    def leaves_no_file(self, staged: Staged) -> bool:
        """If so, stage again with all files in one part, which keeps one for its schema."""
        counts = staged.counts
        is_emptied = counts["files_removed"] == len(self.parts.paths) and not counts["files_added"]
        return is_emptied and not self._table

    def commit(self, staged: Staged, holds_keys: Callable[[Parts], bool]) -> TableReport:
        """Raises `ConflictError`, with nothing changed, if other writers have spoilt the work.

        holds_keys: asks the parts that it is given so, of the whole batch.
        """
        report = staged.report
        if self.request.dry_run:
            return report
        if not (table := self._table):
            self._commit(staged.files, staged.deletes)
            return report

        def publish() -> int | None:
            with own_errors(self._plan.done):
                snapshot = table.commit_parts(
                    staged.in_table, lambda new: holds_keys(self._parts_of(new))
                )
            feed = (o.feed.path for part in staged.in_table for o in part.outcomes if o.feed)
            self._live = {*staged.files.values(), *feed}
            return snapshot

        # A table's lock is only for its remembered deletes.
        if self._heeds and (self.request.order_by or self._seen.deletes_version):
            self._committing.publish = publish
            self._commit({}, staged.deletes)
        else:
            publish()
        return replace(report, snapshot=self._plan.committed, races_lost=self._plan.races_lost)

    def _commit(self, files: Mapping[str, str | None], deletes: Sequence[bytes]) -> None:
        erase, seen = self.request.operation == "forget", self._seen
        if files or deletes or erase or self._table:
            _native.dataset_commit(
                dataset._open(self._listed),
                version=seen.version,
                deletes_version=seen.deletes_version if self._heeds else None,
                names=[path.removeprefix(f"{seen.root}/") for path in files],
                staged_paths=files.values(),
                deletes=b"".join(deletes),
                erase=erase,
            )

    def finish_forget(
        self,
        staged: Staged,
        holds_keys: Callable[[Parts], bool],
        answer: Callable[[Parts, int, Sequence[str]], list[int]],
    ) -> TableForgetReport:
        """Commits, and sees to all outside the live files. `answer` has `Parts.answer` called."""
        request, table = self.request, self._table
        staged.counts["keys_unmatched"] = len(staged.unmatched or ())
        change = staged.report

        def commit() -> int | None:
            nonlocal change
            change = self.commit(staged, holds_keys)
            self._sweep()
            return change.snapshot

        def ask(question: int, items: Sequence[str]) -> list[int]:
            now = table or _native.dataset_snapshot(dataset._open(self._target), dry_run=True)
            return answer(self._parts_of(now), question, items)

        rest = _native.dataset_forget_finish(
            dataset._open(self._target),
            **vars(request),
            receipts=staged.receipts,
            replaced=list(staged.files),
            subjects=staged.subjects,
            subjects_unmatched=change.keys_unmatched,
            commit=commit,
            ask=ask,
        )
        cleaned, paths = (*staged.cleaned, *rest.cleaned), tuple(staged.masked_paths)
        audit = replace(rest.audit, traces=(*staged.traces, *rest.remaining))
        rest = replace(rest, audit=audit, cleaned=cleaned, masked_paths=paths)
        return TableForgetReport._of(change, rest)

    def _sweep(self) -> None:
        """Attempts that failed, or that nobody heard of, have left files too."""
        if stage := self.parts.stage_directory:
            self.remove(stage)
            self._storage.remove_directory(os.path.dirname(stage))
        elif self._live or not self._plan.may_have_committed:
            ours = re.compile(rf".*/{self._plan.operation_id}-[^/]*\.parquet")
            for path in filter(ours.fullmatch, self._plan.stored_files()):
                if path not in self._live:
                    self._storage.remove(path)

    def __enter__(self) -> Snapshot:
        return self

    def __exit__(self, *failure: object) -> None:
        """A failure here must neither hide another, nor pass for a failure of the commit."""
        try:
            if not self.request.dry_run:
                self._sweep()
        except OSError as error:
            logging.getLogger("parquet_cow").warning("unused files remain: %s", error)

"""An Iceberg or Delta table as a target, through the plan and the worker of its adapter."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from parquet_cow._tables import scratch
from parquet_cow._tables.changes import Changes, key_routes, prepare
from parquet_cow._tables.erase import Redact, Redactions, erase, redactions
from parquet_cow._tables.fields import name_of
from parquet_cow._tables.index import TableIndex
from parquet_cow._tables.layout import DataFile
from parquet_cow._tables.locate import Locator
from parquet_cow._tables.plan import Plan
from parquet_cow._tables.reports import TableForgetReport, TableReport
from parquet_cow._tables.subjects import Subjects
from parquet_cow._tables.sweep import Sweep
from parquet_cow._tables.view import View
from parquet_cow._tables.worker import Worker
from parquet_cow.spark._target import Editor, OverKeys, Rewrite, Target, Work, operation_of


@dataclass(frozen=True)
class TableEditor(Editor[DataFile]):
    stored_key: Sequence[str]
    """The table's names for the columns of `index_key`."""
    redact: Redactions
    worker: Worker

    def prepare(self, rows: pa.Table, operation: str = "delete") -> Changes:
        return prepare(self.worker.layout.root, operation, rows, self.key)

    def identify(self, file: DataFile) -> tuple[str, str]:
        return file.path, "indexed"

    def key_in(self, file: DataFile) -> Sequence[str] | None:
        layout = self.worker.layout
        held = list(map(View(layout, file).held, map(layout.root.route, self.stored_key)))
        return [column.name for column in held if column] if all(held) else None

    def index_keys(self, keys: pa.Table) -> pa.Table:
        """Row for row, even where two spellings make one key."""
        root = self.worker.layout.root
        leaves = tuple(replace(root.route(name)[-1], name=name) for name in self.stored_key)
        cast = scratch.cast(keys.select(self.stored_key), replace(root, children=leaves))
        return cast.rename_columns(self.index_key)

    def rewrite(self, file: DataFile, changes: pa.Table) -> Rewrite:
        prepared = self.prepare(changes, self.operation)
        locator = Locator(self.worker.layout, prepared)
        if self.operation == "forget":
            done = erase(self.worker, locator, file, self.redact)
        else:
            matches = locator.scan(filter(locator.may_hold, [file])).get(file, [])
            done = self.worker.apply(file, prepared, matches)
        work = Work([done.outcome] if done.outcome else [], done.counts, list(done.traces))
        return Rewrite(work, {prepared.events[n].batch_row for n in done.matched}, done.moved)

    def insert(self, rows: pa.Table | None, moved: pa.Table | None) -> Work:
        values = self.prepare(rows, "upsert").values if rows else pa.table({})
        return Work(self.worker.insert(values, moved=moved))

    def holds(self, files: Sequence[DataFile], keys: pa.Table) -> bool:
        return Locator(self.worker.layout, self.prepare(keys)).finds_any(files)


class TableTarget(Target[DataFile]):
    editor: TableEditor

    def __init__(self, plan: Plan, key: Sequence[str], redact: Redact) -> None:
        self._plan, self._redact = plan, redact
        self.files = plan.files
        # Beside the table's own indexes, where a purge finds them.
        self.shard_home = f"{plan.index_directory}/index"
        index = TableIndex(plan.layout, plan.index_directory, key_routes(plan.layout.root, key))
        self.editor = TableEditor(
            store=plan.layout.store,
            key=key,
            index_key=index.names,
            stored_key=list(map(name_of, index.key)),
            operation=operation_of(plan.request),
            redact=redactions(plan, redact),
            worker=plan.worker,
        )

    def check(self, empty: pa.Table) -> None:
        self.editor.prepare(empty, self.editor.operation)

    def check_purge(self) -> None:
        self._plan.check_purge()

    def commit(self, work: Work, over_keys: OverKeys) -> TableReport:
        editor = self.editor
        report = self._plan.commit(
            work.outcomes,
            lambda files: any(over_keys(lambda keys: editor.holds(files, keys))),
            (self.files[number] for number in work.matched),
        )
        return replace(
            report, **{name: getattr(report, name) + n for name, n in work.counts.items()}
        )

    def sweep(self, kept: Work | None) -> None:
        plan, store = self._plan, self.editor.store
        if kept is None and plan.may_have_committed:
            return
        live = {path for outcome in kept.outcomes for path in outcome.new_paths} if kept else set()
        for path in plan.stored_files():
            directory, name = os.path.split(path)
            is_staged = os.path.basename(directory).startswith(f"{plan.operation_id}-")
            is_ours = is_staged or name.startswith(f"{plan.operation_id}-")
            if is_ours and name.endswith(".parquet") and path not in live:
                store.remove(path)

    def again(self) -> TableTarget:
        return TableTarget(self._plan.again(), self.editor.key, self._redact)

    def finish_forget(
        self, change: TableReport, work: Work, over_keys: OverKeys, purge: bool
    ) -> TableForgetReport:
        plan, editor = self._plan.again(), self.editor
        subjects = Subjects(
            plan.layout,
            key_routes(editor.worker.layout.root, editor.key),
            editor.redact,
            lambda ask: over_keys(lambda keys: ask(editor.prepare(keys))),
        )
        return Sweep(plan, subjects).report(change, work.traces, purge=purge)

"""The public calls of Delta, Iceberg and Spark, which all take the same options."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Generic, Literal, TypeVar

import pyarrow as pa

from parquet_cow import dataset
from parquet_cow._arguments import Columns, Path, Progress, Redact, export, names
from parquet_cow._conditions import Where, compared
from parquet_cow._tables.adapter import Adapter
from parquet_cow._tables.failures import own_errors
from parquet_cow._tables.plan import Plan
from parquet_cow._tables.store import Store
from parquet_cow.arrow import ArrowSchema, Batch, Rows
from parquet_cow.columns import add_columns, drop_columns, rename_columns
from parquet_cow.dataset import Dataset
from parquet_cow.erasure import masked
from parquet_cow.limits import Limits
from parquet_cow.reports import ChangeReport, IndexState, TableForgetReport, TableReport

Target = TypeVar("Target")
Changes = TypeVar("Changes")
Options = dict[str, Any]
_SETTINGS = (
    "target",
    "branch",
    "index_directory",
    "threads",
    "progress",
    "limits",
    "compression_level",
)
_OF_CONDITIONS = ("where", "set", "set_sql")
Creation = Callable[[Any, Store, Sequence[str]], Plan]


def _dealt(arguments: Options) -> tuple[Options, Options]:
    """Those that make the dataset, and the options of the call on it."""
    others: tuple[str, ...] = ("self", "changes", "subjects", *_SETTINGS)
    others += tuple(name for name in _OF_CONDITIONS if arguments.get(name) is None)
    options = {name: value for name, value in arguments.items() if name not in others}
    return {name: arguments[name] for name in _SETTINGS if name in arguments}, options


class Calls(ABC, Generic[Target, Changes]):
    @abstractmethod
    def _change(
        self, verb: str, rows: Changes | None, settings: Options, options: Options
    ) -> TableReport: ...

    @abstractmethod
    def _forget(
        self, rows: Changes | None, settings: Options, options: Options
    ) -> TableForgetReport: ...

    def update(
        self,
        target: Target,
        changes: Changes | None = None,
        *,
        key: Columns | None = None,
        where: Where | None = None,
        set: Mapping[str, object] | None = None,
        set_sql: Mapping[str, str] | None = None,
        key_in_batch: Columns | None = None,
        rename: Mapping[str, str] | None = None,
        nulls_match: bool = False,
        include: Columns | None = None,
        order_by: str | None = None,
        op: str | None = None,
        delete_missing: bool = False,
        add_columns: bool = False,
        dry_run: bool = False,
        remember_deletes: timedelta | float | None = None,
        branch: str | None = None,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
        compression_level: int = 0,
    ) -> TableReport:
        """As `parquet_cow.update`, in one commit. The last five options are a `Dataset`'s.

        branch: of an Iceberg table, in place of its main one.
        """
        return self._change("update", changes, *_dealt(locals()))

    def upsert(
        self,
        target: Target,
        changes: Changes,
        *,
        key: Columns,
        key_in_batch: Columns | None = None,
        rename: Mapping[str, str] | None = None,
        nulls_match: bool = False,
        include: Columns | None = None,
        order_by: str | None = None,
        op: str | None = None,
        envelope: Literal["debezium"] | None = None,
        create: bool = False,
        partition_by: Columns | None = None,
        insert_only: bool = False,
        delete_missing: bool = False,
        add_columns: bool = False,
        dry_run: bool = False,
        remember_deletes: timedelta | float | None = None,
        branch: str | None = None,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
        compression_level: int = 0,
    ) -> TableReport:
        """The same as `update`, and inserts the rows that match nothing.

        create: an Iceberg table that may not exist is given as a tuple of its catalog and its name.
        """
        return self._change("upsert", changes, *_dealt(locals()))

    def delete(
        self,
        target: Target,
        changes: Changes | None = None,
        *,
        key: Columns | None = None,
        where: Where | None = None,
        key_in_batch: Columns | None = None,
        rename: Mapping[str, str] | None = None,
        nulls_match: bool = False,
        include: Columns | None = None,
        order_by: str | None = None,
        dry_run: bool = False,
        remember_deletes: timedelta | float | None = None,
        branch: str | None = None,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
        compression_level: int = 0,
    ) -> TableReport:
        """Removes the rows that match. The options are those of `update`."""
        return self._change("delete", changes, *_dealt(locals()))

    def forget(
        self,
        target: Target,
        subjects: Changes | None = None,
        *,
        key: Columns | None = None,
        where: Where | None = None,
        redact: Redact = None,
        purge: bool = False,
        receipt: bool | Path = False,
        dry_run: bool = False,
        branch: str | None = None,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
        compression_level: int = 0,
    ) -> TableForgetReport:
        """As `parquet_cow.forget`: see the report's `complete` for what remains.

        branch: the only one to erase from. With none, each branch of an Iceberg table is.
        """
        return self._forget(subjects, *_dealt(locals()))


class FormatCalls(Calls[Target, Batch]):
    """In this process. Formats differ only in how a plan is made."""

    def __init__(self, plan: Callable[[Target, Store], Plan], creation: Creation) -> None:
        """`creation` gives the plan of a table that need not exist."""
        self._plan, self._creation = plan, creation

    def creating(self, partition_by: Sequence[str]) -> FormatCalls[Any]:
        creation = self._creation
        return FormatCalls(lambda target, store: creation(target, store, partition_by), creation)

    def dataset(
        self,
        target: Target,
        *,
        branch: str | None = None,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
        compression_level: int = 0,
    ) -> Dataset:
        """The table, for `parquet_cow.get`, `audit` or any other call; one call at a time."""
        with own_errors(()):
            plan = self._plan(target, Store(threads=threads, limits=limits))
        return Dataset(
            plan.location,
            index_directory=index_directory,
            threads=threads,
            progress=progress,
            storage=plan.store.storage,
            limits=limits,
            compression_level=compression_level,
            table=Adapter(plan if branch is None else plan.on(branch)),
        )

    def build_index(
        self,
        target: Target,
        *,
        key: Columns,
        branch: str | None = None,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
    ) -> IndexState:
        """Indexes a key afresh. Later calls use the index, and keep it in step."""
        settings, options = _dealt(locals())
        return dataset.build_index(self.dataset(**settings), **options)

    def compact(
        self,
        target: Target,
        *,
        target_size: int = 0,
        dry_run: bool = False,
        branch: str | None = None,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
        compression_level: int = 0,
    ) -> TableReport:
        """As `parquet_cow.compact`, in one commit that changes no data."""
        settings, options = _dealt(locals())
        return dataset.compact(self.dataset(**settings), **options)._counts

    def add_columns(
        self,
        target: Target,
        columns: ArrowSchema,
        *,
        dry_run: bool = False,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
    ) -> TableReport:
        """As `parquet_cow.add_columns`, in one commit that writes no data file."""
        settings, options = _dealt(locals())
        return add_columns(self.dataset(**settings), **options)._counts

    def drop_columns(
        self,
        target: Target,
        columns: Columns,
        *,
        dry_run: bool = False,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
    ) -> TableReport:
        """As `parquet_cow.drop_columns`, in one commit."""
        settings, options = _dealt(locals())
        return drop_columns(self.dataset(**settings), **options)._counts

    def rename_columns(
        self,
        target: Target,
        new_names: Mapping[str, str],
        *,
        dry_run: bool = False,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
    ) -> TableReport:
        """As `parquet_cow.rename_columns`, in one commit."""
        settings, options = _dealt(locals())
        return rename_columns(self.dataset(**settings), **options)._counts

    def _change(
        self, verb: str, rows: Batch | None, settings: Options, options: Options
    ) -> TableReport:
        calls = self
        if options.get("create"):
            options["partition_by"] = names(options["partition_by"] or (), "partition_by")
            calls = self.creating(options["partition_by"])
        report: ChangeReport = getattr(dataset, verb)(calls.dataset(**settings), rows, **options)
        return report._counts

    def _forget(self, rows: Batch | None, settings: Options, options: Options) -> TableForgetReport:
        if "where" in options:
            with masked([*names(options["key"] or ()), *compared(options["where"])]):
                report = dataset.forget(self.dataset(**settings), rows, **options)
            return TableForgetReport._of(report.change._counts, report)
        with own_errors(()):
            subjects = flat = pa.table(Rows(export(rows, "subjects")))
        while any(map(pa.types.is_struct, flat.schema.types)):
            flat = flat.flatten()
        with masked(options["key"], flat):
            report = dataset.forget(self.dataset(**settings), subjects, **options)
        return TableForgetReport._of(report.change._counts, report)

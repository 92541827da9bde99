"""The public calls of a table format, which differ only in how a plan is made."""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from typing import Any, Generic, TypeVar

import pyarrow as pa

from parquet_cow import dataset
from parquet_cow._arguments import Columns, Path, Progress, Redact, export
from parquet_cow._tables.adapter import Adapter
from parquet_cow._tables.failures import own_errors
from parquet_cow._tables.plan import Plan, Request
from parquet_cow.arrow import Batch, Rows
from parquet_cow.dataset import Dataset
from parquet_cow.erasure import masked
from parquet_cow.limits import Limits
from parquet_cow.reports import IndexState, TableForgetReport, TableReport

Target = TypeVar("Target")
Report = TypeVar("Report")
_SETTINGS = ("target", "index_directory", "threads", "progress", "limits")


class Calls(Generic[Target]):
    def __init__(self, plan: Callable[[Target, Request], Plan]) -> None:
        self._plan = plan

    def dataset(
        self,
        target: Target,
        *,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
    ) -> Dataset:
        """The table, for `parquet_cow.get`, `audit` or any other call; one call at a time."""
        with own_errors(()):
            plan = self._plan(target, Request("read", threads, limits))
        return Dataset(
            plan.location,
            index_directory=index_directory,
            threads=threads,
            progress=progress,
            storage=plan.storage,
            limits=limits,
            table=Adapter(plan),
        )

    def update(
        self,
        target: Target,
        changes: Batch,
        *,
        key: Columns,
        key_in_batch: Columns | None = None,
        order_by: str | None = None,
        op: str | None = None,
        dry_run: bool = False,
        remember_deletes: timedelta | float | None = None,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
    ) -> TableReport:
        """As `parquet_cow.update`, in one commit. The last four options are a `Dataset`'s."""
        return self._call(dataset.update, locals())._counts

    def upsert(
        self,
        target: Target,
        changes: Batch,
        *,
        key: Columns,
        key_in_batch: Columns | None = None,
        order_by: str | None = None,
        op: str | None = None,
        dry_run: bool = False,
        remember_deletes: timedelta | float | None = None,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
    ) -> TableReport:
        """The same as `update`, and inserts the rows that match nothing."""
        return self._call(dataset.upsert, locals())._counts

    def delete(
        self,
        target: Target,
        changes: Batch,
        *,
        key: Columns,
        key_in_batch: Columns | None = None,
        order_by: str | None = None,
        dry_run: bool = False,
        remember_deletes: timedelta | float | None = None,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
    ) -> TableReport:
        """Removes the rows that have the keys. The options are those of `update`."""
        return self._call(dataset.delete, locals())._counts

    def forget(
        self,
        target: Target,
        subjects: Batch,
        *,
        key: Columns,
        redact: Redact = None,
        purge: bool = False,
        receipt: bool | Path = False,
        dry_run: bool = False,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
    ) -> TableForgetReport:
        """As `parquet_cow.forget`: erases the live files, and reports where else values remain."""
        arguments = dict(locals())
        with own_errors(()):
            rows = flat = pa.table(Rows(export(subjects, "subjects")))
        while any(map(pa.types.is_struct, flat.schema.types)):
            flat = flat.flatten()
        with masked(key, flat):
            report = self._call(dataset.forget, arguments | {"subjects": rows})
        return TableForgetReport._of(report.change._counts, report)

    def build_index(
        self,
        target: Target,
        *,
        key: Columns,
        index_directory: Path | None = None,
        threads: int = 0,
        progress: Progress | None = None,
        limits: Limits | None = None,
    ) -> IndexState:
        """Indexes a key afresh. Later calls use the index, and keep it in step."""
        return self._call(dataset.build_index, locals())

    def _call(self, call: Callable[..., Report], arguments: dict[str, Any]) -> Report:
        """Deals a call's arguments out to the dataset and to the call on it."""
        options = {name: value for name, value in arguments.items() if name != "self"}
        settings = {name: options.pop(name) for name in _SETTINGS}
        return call(self.dataset(**settings), **options)

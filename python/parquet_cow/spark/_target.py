"""What a job needs of a directory or a table: a part on the driver, and a part on the executors."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import pyarrow as pa

from parquet_cow._tables.plan import Request
from parquet_cow._tables.reports import TableForgetReport, TableReport, TableTrace
from parquet_cow._tables.store import Store

F = TypeVar("F")
"""A data file, as the target knows it."""
OverKeys = Callable[[Callable[[pa.Table], Any]], list[Any]]
"""Runs a function on the executors, over each part of the keys, and gives its results."""


def operation_of(request: Request) -> str:
    """To a job, a redaction is a forget."""
    return "forget" if request.operation == "redact" else request.operation


@dataclass
class Work:
    """What tasks have written. This alone reaches the driver."""

    outcomes: list[Any] = field(default_factory=list)
    """For the target's commit."""
    counts: Counter[str] = field(default_factory=Counter)
    """By the names of a report's fields."""
    traces: list[TableTrace] = field(default_factory=list)
    matched: list[int] = field(default_factory=list)
    """The numbers of the files in which keys matched."""

    def add(self, other: Work) -> None:
        self.outcomes += other.outcomes
        self.counts += other.counts
        self.traces += other.traces
        self.matched += other.matched


@dataclass(frozen=True)
class Rewrite:
    """What some changes did to one file."""

    work: Work
    matched: Set[int]
    """The rows of the changes that found their key."""
    moved: pa.Table | None = None
    """Rows that left the file, and have yet to be inserted."""


@dataclass(frozen=True)
class Editor(ABC, Generic[F]):
    """Goes to the executors. Each call writes under new names, so it may be repeated."""

    store: Store
    operation: str
    key: Sequence[str]
    index_key: Sequence[str]
    """What the index calls the key's stored columns. A key of partition columns has none."""

    @abstractmethod
    def identify(self, file: F) -> tuple[str, str]:
        """The path, and a version that differs when the rows do."""

    @abstractmethod
    def key_in(self, file: F) -> Sequence[str] | None:
        """What the file calls the columns of `index_key`; None if it cannot be indexed."""

    @abstractmethod
    def index_keys(self, keys: pa.Table) -> pa.Table:
        """The columns of `index_key`, from those of `key`."""

    @abstractmethod
    def rewrite(self, file: F, changes: pa.Table) -> Rewrite:
        """Applies the changes whose keys the file has."""

    @abstractmethod
    def insert(self, rows: pa.Table | None, moved: pa.Table | None) -> Work:
        """Writes new files."""


class Target(ABC, Generic[F]):
    """Stays on the driver. It is the files as they were when it was made."""

    files: Sequence[F]
    editor: Editor[F]
    shard_home: str
    """The directory for the shards of indexes."""

    @abstractmethod
    def check(self, empty: pa.Table) -> None:
        """Refuses changes with these columns, if they cannot suit."""

    def check_purge(self) -> None:
        """Refuses, where the target's settings forbid removing files."""

    @abstractmethod
    def commit(self, work: Work, over_keys: OverKeys) -> TableReport:
        """Makes one commit, or raises `ConflictError` with nothing changed."""

    @abstractmethod
    def sweep(self, kept: Work | None) -> None:
        """Removes all that tasks wrote, but for what was committed."""

    @abstractmethod
    def again(self) -> Target[F]:
        """The same operation, on the files as they are now."""

    @abstractmethod
    def finish_forget(
        self, change: TableReport, work: Work, over_keys: OverKeys, purge: bool
    ) -> TableForgetReport:
        """Sees to what lies outside the live data files."""

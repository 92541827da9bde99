"""What a table keeps besides its live files, as an erasure sees it. history.h has the rules."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from parquet_cow import _native
from parquet_cow._tables.fields import Route, name_of
from parquet_cow._tables.layout import DataFile
from parquet_cow.reports import TableTrace

if TYPE_CHECKING:
    from parquet_cow._tables.plan import Plan

# As pcow_question numbers them.
STATEMENT, REMARK, PARTITION = range(3)


@dataclass(frozen=True)
class Taint:
    """What counts as holding a subject."""

    files: Set[str]
    """The paths of superseded files that do, or that are gone and may have."""
    held: Set[str]
    """Those of them that are there, and were found to."""
    by_partition: Set[str]
    """Those whose partition has no live file, so that even their removal tells a value."""
    strays: Set[str]
    """The table's own Parquet files that no metadata names, tainted or not."""
    key: Sequence[Route]
    telling: Callable[[int, Iterable[str]], set[str]]
    """Those of the texts that hold a subject, by one of the questions above."""


@dataclass(frozen=True, kw_only=True)
class Answer:
    """As pcow_history_answer."""

    operation_id: str | None = None
    metadata: Iterable[str] = ()
    directories: Iterable[str] = ()
    traces: Sequence[TableTrace] = ()
    snapshots: Sequence[int] = ()
    unneeded: Iterable[str] = ()
    doubtful: Iterable[str] = ()
    to_rewrite: Iterable[str] = ()
    has_moved: bool = False
    branch: str | None = None


class History(ABC):
    _plan: Plan
    files: list[DataFile]
    """The data files that the metadata names, and that are not live."""
    metadata: Set[str]
    """The paths of the files that `traces` answers for."""

    @abstractmethod
    def traces(self, taint: Taint) -> list[TableTrace]:
        """The metadata that holds a subject, or tells of a tainted file's values."""

    @abstractmethod
    def foresee(self, taint: Taint) -> list[int]:
        """The snapshots that a purge would give up, once the live files in `taint` are replaced."""

    @abstractmethod
    def give_up(self, taint: Taint) -> Answer:
        """Takes the tainted history out of the table."""

    def judge(self, taint: Taint, doomed: Iterable[str] | None) -> Answer:
        if doomed is None:
            return Answer(traces=self.traces(taint))
        widened = replace(taint, files={*taint.files, *doomed}, held={*taint.held, *doomed})
        return Answer(traces=self.traces(taint), snapshots=self.foresee(widened))

    def taint(
        self,
        names: Iterable[str],
        held: Set[str],
        gone: Set[str],
        strays: Set[str],
        running: object,
    ) -> Taint:
        layout, known = self._plan.layout, dict[tuple[int, str], int]()
        routes = {name_of(route): route for route in layout.root.leaves()}
        routes = {name.lower(): route for name, route in routes.items()} | routes
        key = [routes.get(name) or routes[name.lower()] for name in names]

        def telling(question: int, texts: Iterable[str]) -> set[str]:
            """A question may cost a job on a cluster, so none is asked twice."""
            asked = {(question, text) for text in texts if text}
            if new := [*asked - known.keys()]:
                items = (text.replace("\0", " ").encode(errors="replace") for _, text in new)
                places = _native.taint_ask(running=running, question=question, items=items)
                known.update(zip(new, places, strict=True))
            return {item[1] for item in asked if known[item]}

        def tells_by_partition(file: DataFile) -> bool:
            """One that was gone before it could be read does only if the key decides partitions."""
            sources = [part.source for part in layout.partitioning(file.partition.spec)]
            is_gone = file.path in gone and any(source in key for source in sources)
            return bool(sources) and (file.path in held or is_gone)

        live = {file.partition for file in self._plan.files}
        lone = {f.path for f in self.files if f.partition not in live and tells_by_partition(f)}
        return Taint(held | gone, held, lone, strays, key, telling)

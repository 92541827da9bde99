"""What the calls on a table hand back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields

from parquet_cow.reports import ChangeReport, ForgetReport, Trace


@dataclass(frozen=True, slots=True, kw_only=True)
class TableReport:
    """What a change did to a table."""

    snapshot: int | None = None
    """The id of the new snapshot, or Delta's version. None when nothing was committed."""
    rows_updated: int = 0
    rows_inserted: int = 0
    rows_deleted: int = 0
    rows_moved: int = 0
    """Those of the updated rows that went to another partition."""
    rows_skipped: int = 0
    """Rows, or remembered deletes of them, that were newer than all the events of their key."""
    keys_unmatched: int = 0
    files_rewritten: int = 0
    files_added: int = 0
    files_removed: int = 0
    pages_copied: int = 0
    pages_rewritten: int = 0
    files_scanned: int = 0
    """Those that were searched for the keys without an index."""
    files_indexed: int = 0
    """Those that the index had to read to catch up with other writers."""
    races_lost: int = 0
    files_redone: int = 0
    """Rewritten files that a lost race made useless."""
    unmatched_rows: tuple[int, ...] = field(default=(), repr=False)


def table_report(change: ChangeReport) -> TableReport:
    return TableReport(**{one.name: getattr(change, one.name) for one in fields(TableReport)})


@dataclass(frozen=True, slots=True, kw_only=True)
class TableTrace:
    """A place where a subject's value remains, or may."""

    path: str
    """With asterisks over any subject's value in it."""
    place: str
    """Such as "rows", "manifest", "log" or "checkpoint"."""
    detail: str | None = None
    row_group: int | None = None
    """The rest are as in a `Trace`."""
    column: str | None = None
    subjects: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class TableForgetReport:
    """What a forget did, and what it left."""

    change: TableReport
    remaining: tuple[TableTrace, ...]
    snapshots_given_up: tuple[int, ...] = ()
    """Snapshot ids, or Delta's versions, that can no longer be read, or in a dry run could not."""
    files_purged: int = 0
    cleaned: tuple[TableTrace, ...] = field(default=(), repr=False)
    """The rest are as in a `ForgetReport`."""
    masked_paths: tuple[str, ...] = field(default=(), repr=False)
    receipt: str | None = field(default=None, repr=False)
    receipt_path: str | None = None

    @property
    def complete(self) -> bool:
        """Whether the subjects are gone from the whole table, its history included."""
        return not self.remaining


def table_forget_report(
    change: TableReport, report: ForgetReport, of_parts: Iterable[Trace] = ()
) -> TableForgetReport:
    def converted(traces: Iterable[Trace]) -> tuple[TableTrace, ...]:
        names = [one.name for one in fields(TableTrace)]
        return tuple(dict.fromkeys(TableTrace(**{n: getattr(t, n) for n in names}) for t in traces))

    same = ("snapshots_given_up", "files_purged", "masked_paths", "receipt", "receipt_path")
    return TableForgetReport(
        change=change,
        remaining=converted((*of_parts, *report.remaining)),
        cleaned=converted(report.cleaned),
        **{name: getattr(report, name) for name in same},
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class MigratedPartition:
    """One partition, with its rows as the source and the new table's manifests count them."""

    path: str
    """Such as "day=2024-01-31"; "" for a table with no partitions."""
    source_rows: int
    table_rows: int


@dataclass(frozen=True, slots=True, kw_only=True)
class MigrationReport:
    """What a migration did."""

    snapshot: int | None
    rows: int
    files: int
    files_resumed: int
    """Those that an earlier run had written."""
    pages_copied: int
    pages_rewritten: int
    partitions: tuple[MigratedPartition, ...]

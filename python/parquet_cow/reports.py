"""What the calls hand back. The extension fills these from the C structs, by field name."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from typing import Literal

from parquet_cow.info import FileInfo


@dataclass(frozen=True, slots=True, kw_only=True)
class ChunkReport:
    """A chunk in which pages change."""

    row_group: int
    column: int
    """Among the leaf columns."""
    pages_copied: int
    pages_rewritten: int


@dataclass(frozen=True, slots=True, kw_only=True)
class EditReport:
    """What an edit did to one file."""

    rows_updated: int
    rows_changed: int
    """Those of the updated rows in which a cell differs."""
    rows_inserted: int
    rows_deleted: int
    pages_copied: int
    pages_rewritten: int
    pages_decoded: int
    bytes_copied: int
    bytes_written: int
    changed: bool
    file: FileInfo
    """The new file."""
    chunks: tuple[ChunkReport, ...] = field(repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class FileChange:
    """What became of one file of a dataset."""

    path: str
    """In the dataset; for an added file, where it belongs."""
    fate: Literal["rewritten", "added", "removed", "unchanged"]
    """The last only with `output`, which is written all the same."""
    edit: EditReport | None
    """None for a removed file."""
    staged_path: str | None
    """With `stage_directory` or in a table, where the new file is."""
    rows_before: int = 0
    updated: bytes | None = field(default=None, repr=False)
    """This and the next two: a bitmap of the old file's rows, as in Arrow. None if it is empty."""
    deleted: bytes | None = field(default=None, repr=False)
    moved: bytes | None = field(default=None, repr=False)
    columns: tuple[str, ...] = ()
    """The top-level ones that were set in the updated rows."""
    partition: tuple[str | None, ...] = ()
    """In a table, as in a `TableFile`."""
    feed_path: str | None = None
    """In a table with a feed, the file of the rows that changed."""
    feed_size: int = 0
    merged_into: str | None = None
    """In a compaction, the `path` of the file that took its rows."""


@dataclass(frozen=True, slots=True, kw_only=True)
class TableReport:
    """The counts of a change by key."""

    snapshot: int | None = None
    """The id of a table's new snapshot, or Delta's version. None when nothing was committed."""
    rows_updated: int = 0
    rows_changed: int = 0
    """Those of the updated rows in which a cell differs, or that moved."""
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
    """Those that an index read to catch up with other writers."""
    races_lost: int = 0
    files_redone: int = 0
    """Rewritten files that a lost race made useless."""
    unmatched_rows: tuple[int, ...] = field(default=(), repr=False)
    """The rows of the batch that have the unmatched keys."""
    columns_added: tuple[str, ...] = ()
    """The paths of the columns and fields that the dataset has gained."""
    inserted_into: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """The paths of the files that have the inserted rows."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangeReport(TableReport):
    """What a change by key did."""

    pages_scanned: int
    files: tuple[FileChange, ...] = field(repr=False)
    outcomes: bytes | None = field(repr=False)
    """This and the next are for `parquet_cow.parts`."""
    deletes: bytes | None = field(repr=False)

    @property
    def _counts(self) -> TableReport:
        return TableReport(**{one.name: getattr(self, one.name) for one in fields(TableReport)})


@dataclass(frozen=True, slots=True, kw_only=True)
class Positions:
    """In one file, `rows[i]` has the key that first stands in `batch_rows[i]`."""

    path: str
    rows: tuple[int, ...]
    """Ascending."""
    batch_rows: tuple[int, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace:
    """A place that holds, or held, a subject's value. It never shows the value."""

    place: str
    """Such as "dictionary" or "bloom_filter"."""
    path: str
    row_group: int | None = None
    column: str | None = None
    detail: str | None = None
    subjects: tuple[int, ...] = ()
    """Rows of the batch; none when it is not known whom this concerns."""


TableTrace = Trace


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditReport:
    """What a search for subjects found."""

    traces: tuple[Trace, ...]
    """Empty when the subjects are absent."""
    subjects: int
    files_checked: int
    pages_checked: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ForgetReport:
    """What an erasure did, and its proof."""

    change: ChangeReport
    """Its paths are the real ones, so they show a subject that a partition is named after."""
    masked_paths: tuple[str, ...] = field(repr=False)
    """For each file of `change`, its path with asterisks over any subject."""
    audit: AuditReport
    """Over the files as they are after the change: its traces could not be removed."""
    cleaned: tuple[Trace, ...] = field(repr=False)
    """What was removed besides rows."""
    receipt: str | None = field(repr=False)
    """JSON, if it was asked for."""
    receipt_path: str | None
    """Where it was saved."""
    row_values: bytes | None = field(repr=False)
    """For `parquet_cow.parts`."""
    snapshots_given_up: tuple[int, ...] = ()
    """By the purge of a table; in a dry run, those that it would give up."""
    files_purged: int = 0

    @property
    def remaining(self) -> tuple[Trace, ...]:
        """The traces that could not be removed."""
        return self.audit.traces

    @property
    def complete(self) -> bool:
        """Whether no trace of any subject remains."""
        return not self.remaining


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

    @classmethod
    def _of(cls, change: TableReport, report: ForgetReport) -> TableForgetReport:
        same = {one.name: getattr(report, one.name) for one in fields(cls)}
        for name in ("remaining", "cleaned"):
            same[name] = tuple(dict.fromkeys(same[name]))
        return replace(cls(**same), change=change)


@dataclass(frozen=True, slots=True, kw_only=True)
class IndexState:
    """One index of a dataset."""

    directory: str
    key: tuple[str, ...]
    damage: str | None
    """None when the index is sound."""
    rows: int
    files: int
    files_by_bounds: int
    runs: int
    bytes: int
    files_added: int
    """This and the next two: by others, since the index last saw the dataset."""
    files_replaced: int
    files_removed: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Location:
    """A row that is confirmed to hold a key."""

    batch_row: int
    path: str
    row: int
    row_group: int
    row_in_group: int
    columns: tuple[str, ...]
    pages: tuple[int, ...]
    """For each of `columns`, the data page of its chunk in which the row starts."""


@dataclass(frozen=True, slots=True, kw_only=True)
class IndexedFile:
    """A file, as an `Index` knows it."""

    name: str
    version: str | None
    rows: int
    by_bounds: bool
    """It is sorted by the key, and has no fingerprints."""


@dataclass(frozen=True, slots=True, kw_only=True)
class IndexInfo:
    """What an `Index` holds."""

    key: tuple[str, ...]
    files: tuple[IndexedFile, ...] = field(repr=False)
    rows: int
    runs: int
    bytes: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidates:
    """In one file, `rows[i]` may hold the key of `batch_rows[i]`.

    A row of None means that the file is sorted by the key, and its own bounds lead to the row.
    """

    batch_rows: list[int]
    rows: list[int | None]


@dataclass(frozen=True, slots=True, kw_only=True)
class Route:
    """A file that may hold keys of a batch."""

    path: str
    batch_rows: tuple[int, ...]
    """In no order, and some twice. With none, it may hold any key."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Routes:
    """Where the rows of a batch have to go."""

    files: tuple[Route, ...]
    fingerprints: bytes | None = field(repr=False)

    @property
    def keys(self) -> list[bytes]:
        """For each row its key's fingerprint, which is the same however the key is spelt."""
        joined = self.fingerprints or b""
        return [joined[start : start + 16] for start in range(0, len(joined), 16)]


@dataclass(frozen=True, slots=True, kw_only=True)
class _SnapshotFile:
    name: str
    version: str


@dataclass(frozen=True, slots=True, kw_only=True)
class _Snapshot:
    """A directory's files at one moment, as in dataset_commit.h."""

    root: str
    version: str
    files: tuple[_SnapshotFile, ...]
    deletes_version: str
    stage_directory: str
    shard_directory: str

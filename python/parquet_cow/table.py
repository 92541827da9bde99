"""A table as data. Give a `TableFormat` to a `Dataset`, and every call works on that table.

The format lists the files, says where new ones go, and commits. The library does the rest.
table.h has the rules in full. Values are given as text, spelt in any way that a batch may.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

from parquet_cow import _native
from parquet_cow._arguments import Path, instance
from parquet_cow.arrow import ArrowSchema, Batch, Rows
from parquet_cow.errors import InvalidArgumentError, UnsupportedError
from parquet_cow.file import Codec
from parquet_cow.reports import ChangeReport

# Keys in the metadata of the schema's fields, beside "PARQUET:field_id".
STORED_NAME_KEY = "parquet_cow.stored_name"
ALIASES_KEY = "parquet_cow.aliases"
ALWAYS_STORED_KEY = "parquet_cow.always_stored"
CRS_KEY = "parquet_cow.crs"
EDGES_KEY = "parquet_cow.edges"
FORMER_NAMES_KEY = "parquet_cow.former_names"
INITIAL_DEFAULT_KEY = "parquet_cow.initial_default"
WRITE_DEFAULT_KEY = "parquet_cow.write_default"

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

# These two are in the order of their enums.
Operation = Literal[
    "read", "index", "update", "upsert", "delete", "forget", "redact", "history", "compact", "alter"
]
Matching = Literal["name", "id", "id_or_alias"]


@dataclass(frozen=True, slots=True)
class PartitionField:
    """One value of a partition, and the column from which it follows."""

    source: str | None
    """Such as "user.country"; None if that column was dropped."""
    is_identity: bool = False
    """The value is the column's own, also in a file that lacks the column."""
    is_current: bool = True
    """New rows are partitioned by it, and not only some older files."""


@dataclass(frozen=True, slots=True)
class TableFile:
    """A live file, whose bytes never change."""

    path: Path
    size: int
    _: KW_ONLY
    version: str | None = None
    """It differs once more of the file's rows are deleted."""
    partition: tuple[str | None, ...] = ()
    """For each partition field, its text, or None if the file is not partitioned by that one."""
    has_deleted_rows: bool = False
    is_superseded: bool = False
    """Only in a listing for "history", which the formats of this package are asked for."""
    first_row_id: int | None = None
    """In a table with `Lineage`, this and the next are what its rows inherit."""
    row_version: int | None = None
    cohort: str | None = None
    """With one it takes no new rows, and is merged only with files that have the same."""
    _is_on_other_branch: bool = False


@dataclass(frozen=True, slots=True)
class EqualityDeletes:
    """Parquet files, each row of which deletes the rows that equal it in some columns."""

    columns: ArrowSchema
    """The table's schema, cut down to those. It may have some that the table has dropped."""
    paths: Sequence[Path]


@dataclass(frozen=True, slots=True)
class Lineage:
    """The columns, outside the schema, in which files keep their rows' ids and versions."""

    id_name: str
    version_name: str
    id_field: int = 0
    """This and the next are their field ids, by which they are then found; or 0."""
    version_field: int = 0


@dataclass(frozen=True)
class Table:
    """A table at one moment."""

    schema: ArrowSchema
    files: Sequence[TableFile]
    _: KW_ONLY
    shape: str = ""
    """It differs once files that were written for the table no longer suit it."""
    codec: Codec = "zstd"
    codec_level: int = 0
    """Of all new pages in that codec; 0 for the default."""
    partition_fields: Sequence[PartitionField] = ()
    matching: Matching = "name"
    lineage: Lineage | None = None
    change_column: str | None = None
    """With it the table has a feed, and this column of a change file tells what each row is."""
    ruled_columns: Sequence[str] = ()
    """The top-level columns that `apply_rules` is shown."""
    file_size: int = 0
    """About the most bytes that a file is to have; or 0."""
    small_file_size: int = 0
    """New rows join a file that is rewritten anyway, or one below this size. With 0, none."""
    append_only: str | None = None
    """The name of a setting by which a change that replaces or removes a file is refused."""


@dataclass(frozen=True, slots=True)
class ColumnChange:
    """A field, at any depth, that is added, renamed or else dropped."""

    path: tuple[str, ...]
    """The old names that lead to it, and its own. A list has an "element", and a map a "value"."""
    added: ArrowSchema | None = None
    """Of the new field alone. It can be read once."""
    new_name: str | None = None


@dataclass(slots=True)
class Commit:
    """The new files are written, and no reader knows of them yet."""

    change: ChangeReport
    """A file's `path` is the listed one, if there is one, and its `staged_path` the new one."""
    matched: tuple[str, ...]
    """It holds while these and the replaced files are as listed, and no new file has a key."""
    holds_keys: Callable[[TableFormat], bool]
    """Tells the latter, of a table that lists the files that other writers have added."""
    snapshot: int | None = None
    """The format sets this and the next, also when it fails."""
    races_lost: int = 0


class TableFormat(ABC):
    """It serves one call at a time. Files and fields go by their numbers in the latest listing."""

    is_part = False
    """It lists only some of the files, so no index is used and only data files are written."""
    branch: str | None = None
    """The one that it lists and commits to, unless that is the main one."""
    _history: Any = None

    @property
    def _other_branches(self) -> Sequence[TableFormat]:
        return ()

    @abstractmethod
    def list(self, operation: Operation) -> Table:
        """The table as it is now. It writes nothing, and refuses what it cannot honour."""

    def bounds(self, column: str) -> Batch | None:
        """Two columns with a row for each file: the least and greatest value, where known."""
        return None

    def deleted_rows(self, file: int) -> Batch:
        """One column of int64: the positions, for a file that `has_deleted_rows`."""
        raise UnsupportedError(f"{type(self).__name__} has no deleted_rows")

    def equality_deletes(self, file: int) -> Sequence[EqualityDeletes]:
        """What deletes more rows of such a file, by their values."""
        return ()

    def partition(self, field: int, values: Rows) -> Batch:
        """One column of text: the field's value, or null, for each value of its source."""
        raise UnsupportedError(f"{type(self).__name__} has no partition")

    @abstractmethod
    def place(self, file: int | None, partition: tuple[str | None, ...]) -> Path:
        """A path that nobody has used, for a file in the place of a listed one, or an added one."""

    def place_changes(self, file: int | None, partition: tuple[str | None, ...]) -> Path:
        """As `place`, for the change file of a table with a feed."""
        raise UnsupportedError(f"{type(self).__name__} has no place_changes")

    def apply_rules(self, before: Rows | None, after: Rows, given: Sequence[bytes]) -> Batch | None:
        """Refuses rows, or gives columns that replace their cells. New rows have no `before`.

        given: for each ruled column, a byte for each row, which is 1 if the batch sets it there.
        """
        raise UnsupportedError(f"{type(self).__name__} has no apply_rules")

    def alter(self, changes: Sequence[ColumnChange]) -> Table:
        """The latest listing with these changes to its columns, which the next commit makes."""
        raise UnsupportedError(f"{type(self).__name__} has no alter")

    @abstractmethod
    def commit(self, commit: Commit) -> None:
        """Makes one snapshot. After a `ConflictError` the library lists again, and redoes its work.

        It removes the new files after any `Error` but a `CommitUnknownError`, and keeps them after
        any other exception.
        """


@dataclass(frozen=True)
class _Exported:
    capsule: object

    def __arrow_c_schema__(self) -> object:
        return self.capsule


def _checked(listing: Table) -> dict[str, object]:
    table = instance(listing, Table, "a listing")
    if table.matching not in get_args(Matching):
        raise InvalidArgumentError(f"matching must be one of {', '.join(get_args(Matching))}")
    width = len(table.partition_fields)
    for file in table.files:
        if len(file.partition) != width:
            raise InvalidArgumentError(f"{file.path}: its partition must have {width} values")
    return vars(table) | {"matching": get_args(Matching).index(table.matching)}


def _list(source: TableFormat, operation: int) -> dict[str, object]:
    """The extension makes this call and the next three through here."""
    return _checked(source.list(get_args(Operation)[operation]))


def _alter(source: TableFormat, changes: list[Any]) -> dict[str, object]:
    wanted = [ColumnChange(path, added and _Exported(added), name) for added, path, name in changes]
    return _checked(source.alter(wanted))


def _apply_rules(
    source: TableFormat, before: object, after: object, given: bytes, rows: int
) -> Batch | None:
    columns = [given[start : start + rows] for start in range(0, len(given), rows)]
    return source.apply_rules(Rows(before) if before else None, Rows(after), columns)


def _commit(
    source: TableFormat, change: ChangeReport, matched: tuple[str, ...], running: object
) -> object:
    """The library needs the numbers with a failure too, so the extension raises that."""
    commit = Commit(change, matched, lambda t: _native.commit_holds_keys(running=running, table=t))
    failure = None
    try:
        source.commit(commit)
    except BaseException as raised:
        failure = raised
    return commit.snapshot is not None, commit.snapshot or 0, commit.races_lost, failure

"""A table's columns, partitions and files, as its format has them. All of it can be pickled."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

import pyarrow as pa

from parquet_cow._tables.fields import Field, Route
from parquet_cow._tables.store import Store
from parquet_cow.errors import UnsupportedError
from parquet_cow.file import Codec
from parquet_cow.info import FileInfo
from parquet_cow.table import EqualityDeletes, Lineage, Matching


@dataclass(frozen=True)
class Partition:
    """Its values are as `plain_values` gives them."""

    spec: int
    values: tuple[Any, ...] = field(compare=False)
    _text: str = field(init=False, repr=False)
    """It goes by this, so that a NaN equals itself and -0.0 is not 0.0."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "_text", repr(self.values))


@dataclass(frozen=True)
class Transform:
    """How one value of a partition follows from a row. Specs may share one."""

    name: str
    source: Route | None = field(compare=False)
    """None when the column has been dropped."""
    apply: Callable[[pa.Array], pa.Array] = field(compare=False)
    is_identity: bool


@dataclass(frozen=True, kw_only=True)
class DataFile:
    """A file of a table. Two are equal when they give the same rows."""

    path: str
    """To open it by."""
    name: str
    """As the table's metadata spells it."""
    size: int = field(default=0, compare=False)
    partition: Partition = field(compare=False)
    deletes: tuple[str, ...] = ()
    """The paths of files that delete some of its rows."""
    entry: Any = field(default=None, compare=False, repr=False)
    """The format's own record of it."""
    first_row_id: int | None = field(default=None, compare=False)
    """This and the next are what its rows inherit, if the table has `lineage`."""
    row_version: int | None = field(default=None, compare=False)
    cohort: str | None = field(default=None, compare=False)
    """As in a `TableFile`."""
    is_on_other_branch: bool = field(default=False, compare=False)
    """It is superseded here, and live on a branch that an erasure visits."""


@dataclass(frozen=True)
class NewFile:
    """A file that is written, and not yet committed."""

    path: str
    name: str
    partition: Partition
    info: FileInfo
    entry: Any = None
    """What `Layout.describe` said of it."""


@dataclass(frozen=True)
class ChangeFile:
    """The rows that changed in one file, for a table's feed."""

    path: str
    name: str
    partition: Partition
    size: int


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """One file added, removed or replaced."""

    old: DataFile | None = None
    new: NewFile | None = None
    columns: frozenset[str] = frozenset()
    """The top-level columns that were set in the rows that stayed; all, if rows joined those."""
    merged: tuple[DataFile, ...] = ()
    """In a compaction, the other files whose rows it has. Each is removed by its own outcome."""
    feed: ChangeFile | None = None
    drawn: Mapping[str, int] = field(default_factory=dict)
    """As the `Rules` had it when the file was written."""


class Lane(NamedTuple):
    """Which of the calls that insert a change's rows this one is."""

    number: int
    total: int


class Rules(ABC):
    """What a table asks of the rows of one attempt at a change."""

    columns: Sequence[str]
    drawn: dict[str, int]
    """By column, the last number that new rows have been given."""

    @abstractmethod
    def apply(
        self, before: pa.Table | None, after: pa.Table, given: pa.Table, lane: Lane | None
    ) -> dict[str, pa.Array]:
        """As `TableFormat.apply_rules`."""


def codec_of(settings: Mapping[str, str], name: str, default: Codec) -> Codec:
    codecs: dict[str, Codec] = {codec: codec for codec in get_args(Codec)}
    codecs |= {"lz4": "lz4_raw", "uncompressed": "none"}
    given = settings.get(name, default).lower()
    if given not in codecs:
        raise UnsupportedError(f"{name} is {given}, which is unknown")
    return codecs[given]


def small_file_size(settings: Mapping[str, str]) -> int:
    """Less than a directory's, since each copy of a file that rows join stays in the history."""
    text = settings.get("parquet_cow.smallFileSize", str(32 << 20))
    return int(text) if text.isdecimal() and len(text) < 19 else 0


class Layout(ABC):
    """A table's columns, partitions and storage at one snapshot."""

    root: Field
    spec: int
    """The partitioning of new rows."""
    codec: Codec
    codec_level = 0
    branch: str | None = None
    matching: Matching
    store: Store
    lineage: Lineage | None = None
    change_column: str | None = None
    append_only: str | None = None
    file_size = 0
    """This and the next are as in a `Table`."""
    small_file_size = 0

    @abstractmethod
    def partitioning(self, spec: int) -> list[Transform]: ...

    @abstractmethod
    def place(self, partition: Partition, file_name: str) -> tuple[str, str]:
        """The path and the name of a new file."""

    @abstractmethod
    def bounds(self, files: Sequence[DataFile], route: Route) -> list[list[Any]] | None:
        """The least and the greatest plain values, for a type of which the metadata is reliable."""

    def place_changes(self, partition: Partition, file_name: str) -> tuple[str, str]:
        """As `place`, for a change file."""
        raise NotImplementedError

    def rules(self) -> Rules | None:
        return None

    def deleted_rows(self, file: DataFile) -> pa.ChunkedArray:
        """Their positions."""
        return pa.chunked_array([], pa.int64())

    def equality_deletes(self, file: DataFile) -> Sequence[EqualityDeletes]:
        return ()

    def describe(self, outcome: Outcome, new: NewFile) -> Any:
        """What the commit needs of a new file besides its footer. It may read the file."""
        return None

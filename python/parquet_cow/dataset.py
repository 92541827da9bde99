"""Changes rows by key or condition, in a file, a directory of files, a list of files or a table."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Literal

from parquet_cow import _native
from parquet_cow._arguments import Columns, Path, Progress, Redact, wrong_type
from parquet_cow._conditions import Where, keywords
from parquet_cow.arrow import Batch, Rows
from parquet_cow.errors import CorruptError, Error
from parquet_cow.file import Edit, File
from parquet_cow.limits import Limits
from parquet_cow.reports import (
    AuditReport,
    ChangeReport,
    ForgetReport,
    IndexState,
    Location,
    Positions,
)
from parquet_cow.storage import Storage
from parquet_cow.table import TableFormat


@dataclass(frozen=True)
class Dataset:
    """A path with settings, to give wherever a path is taken. It holds nothing open."""

    path: Path | None
    """With None, `files` may be anywhere, and can be changed only by staging."""
    _: KW_ONLY
    files: Sequence[Path] | None = None
    """The data files, relative to the path, in place of a listing."""
    index_directory: Path | None = None
    """Where indexes, the journal and staged files live. The default is the path plus ".pcow"."""
    wait: bool = True
    """With False, raise `ConflictError` when another writer is at work."""
    threads: int = 0
    """0 means one for each core."""
    progress: Progress | None = None
    storage: Storage | None = None
    limits: Limits | None = None
    compression_level: int = 0
    """Of new zstd, gzip and brotli pages. 0 takes the table's, or else follows each file."""
    table: TableFormat | None = None
    """The path is the directory of this table."""
    versions: Sequence[str] | None = None
    """This and the next make it a part of a directory, as `parquet_cow.parts` does."""
    other_count: int = 0


Target = Path | Dataset


def _settings(target: Target) -> Dataset:
    if isinstance(target, Dataset):
        return target
    if not isinstance(target, str | bytes | os.PathLike):
        raise wrong_type("target", "a path or a Dataset", target)
    return Dataset(target)


def _note(note: bytes, table: TableFormat | None) -> None:
    """That a table's index is damaged or unusable is a warning. Other notes are not."""
    text = note.decode(errors="backslashreplace")
    is_fault = table and re.match(r"index .*?: (building it again|not used): ", text)
    logging.getLogger("parquet_cow").log(logging.WARNING if is_fault else logging.INFO, "%s", text)


def _open(target: Target, **creation: object) -> object:
    return _native.dataset_open(**vars(_settings(target)), **creation)


def update(
    target: Target,
    changes: Batch | None = None,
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
    output: Path | None = None,
    stage_directory: Path | None = None,
    dry_run: bool = False,
    remember_deletes: timedelta | float | None = None,
) -> ChangeReport:
    """Sets the columns of `changes` in the rows that have their keys.

    where: in place of a key, a comparison such as `("fare", ">", 10)`, a condition in SQL, a
        pyarrow expression, or a list of those, which must all hold.
    set: with `where`, the new values. `changes` may give them instead, as one row.
    set_sql: with `where`, for each column the SQL that computes it from the row.
    key_in_batch: the columns of `changes` that hold the key, where their names differ. One that
        has a key column's own name then gives its new value.
    rename: other names for columns of `changes`, which all other options then use.
    nulls_match: a null in a key matches null. Without it, one in `changes` is refused.
    include: a glob such as "train-*", or several. Rows are found and put only in those files.
    order_by: a column that orders the events of each key. Without it, no key may come twice.
    op: a column that tells deletes from other events: a change stream's words, or booleans.
    delete_missing: also delete the rows whose key `changes` lacks. It may then not be empty.
    add_columns: give the target the columns of `changes`, and fields of structs, that it lacks.
    output: for one file, write the result here and leave the source alone.
    stage_directory: write the new files here and commit nothing. They are the caller's.
    dry_run: report what would happen, and write nothing.
    remember_deletes: with `order_by`, for how long a delete keeps older events of its key out, as
        a timedelta or in seconds. The default is a week. With 0 none is remembered or heeded.
    """
    return _native.dataset_update(_open(target), **keywords(locals()))


def upsert(
    target: Target,
    changes: Batch,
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
    output: Path | None = None,
    stage_directory: Path | None = None,
    dry_run: bool = False,
    remember_deletes: timedelta | float | None = None,
) -> ChangeReport:
    """The same as `update`, and inserts the rows that match nothing.

    envelope: `changes` are whole events, as JSON in one column or as `before`, `after` and so on.
    create: make the target if it does not exist. It is one file if its name ends in ".parquet".
    partition_by: the partitions of a target that is made.
    insert_only: leave the rows that match as they are, and count them as skipped.
    """
    return _native.dataset_upsert(
        _open(target, create=create, partition_by=partition_by), **locals()
    )


def delete(
    target: Target,
    changes: Batch | None = None,
    *,
    key: Columns | None = None,
    where: Where | None = None,
    key_in_batch: Columns | None = None,
    rename: Mapping[str, str] | None = None,
    nulls_match: bool = False,
    include: Columns | None = None,
    order_by: str | None = None,
    output: Path | None = None,
    stage_directory: Path | None = None,
    dry_run: bool = False,
    remember_deletes: timedelta | float | None = None,
) -> ChangeReport:
    """Removes the rows that match. The options are those of `update`."""
    return _native.dataset_delete(_open(target), **keywords(locals(), "changes"))


def apply(target: Target, edit: Edit) -> ChangeReport:
    """Puts the result of an edit by position in the place of its file, as any change is committed.

    That file was opened by the path that `locate` or `list_files` gave.
    """
    return _native.dataset_apply(_open(target), edit=edit)


def compact(target: Target, *, target_size: int = 0, dry_run: bool = False) -> ChangeReport:
    """Merges the small files of each partition, and leaves out a table's deleted rows.

    Of files that become one, the first counts as rewritten and the others as removed.

    target_size: the bytes that may be merged into one file. 0 is the table's setting, or 512 MiB.
    """
    return _native.dataset_compact(_open(target), **locals())


def forget(
    target: Target,
    subjects: Batch | None = None,
    *,
    key: Columns | None = None,
    where: Where | None = None,
    redact: Redact = None,
    receipt: bool | Path = False,
    purge: bool = False,
    output: Path | None = None,
    stage_directory: Path | None = None,
    dry_run: bool = False,
) -> ForgetReport:
    """Deletes the subjects' rows, and their values from wherever else they stand, and audits that.

    What could not be removed raises nothing: see the report's `complete`.

    where: as for `update`, in place of `subjects`. A `key` then only adds to the values sought.
    redact: keep the rows, and set these columns to null, or to the text that they map to.
    receipt: put a receipt in the report; with a path, also save it there as part of the commit.
    purge: in a bucket that keeps versions, remove all old ones of the dataset for good; in a
        table, also give up the history that holds the subjects, and remove its files.
    """
    return _native.dataset_forget(_open(target), **keywords(locals(), "subjects", is_discreet=True))


def audit(target: Target, subjects: Batch, *, key: Columns) -> AuditReport:
    """Looks for traces of the subjects, trusting no index, bound or Bloom filter."""
    return _native.dataset_audit(_open(target), subjects=subjects, key=key)


def get(
    target: Target,
    keys: Batch | None = None,
    *,
    key: Columns | None = None,
    where: Where | None = None,
    nulls_match: bool = False,
    include: Columns | None = None,
) -> Rows:
    """The rows that match, in the data's order. The options are those of `update`."""
    return Rows(
        _native.dataset_get(_open(target), **keywords(locals(), "keys", "key", "nulls_match"))
    )


def locate(target: Target, keys: Batch, *, key: Columns) -> list[Positions]:
    """For each file that has any, the rows that have the keys. It needs no index."""
    return _native.dataset_locate(_open(target), keys=keys, key=key)


def list_files(target: Target) -> list[str]:
    """The paths of the data files, in the data's order."""
    return _native.dataset_list(_open(target))


def verify(target: Target) -> list[Error]:
    """Checks the metadata of every file against its pages. A sound dataset gives no faults."""
    dataset = _settings(target)
    faults: list[Error] = []
    for path in list_files(dataset):
        try:
            with File(path, storage=dataset.storage, limits=dataset.limits) as file:
                faults += file.verify(threads=dataset.threads, progress=dataset.progress)
        except CorruptError as fault:
            faults.append(fault)
    return faults


def recover(target: Target) -> Literal["none", "undone", "finished"]:
    """Finishes or undoes a change that a crash interrupted, as every change does first."""
    return _native.dataset_recover(_open(target))


def build_index(target: Target, *, key: Columns) -> IndexState:
    """Indexes a key afresh. Later calls use the index, and keep it in step."""
    (state,) = _native.dataset_index_build(_open(target), key=key)
    return state


def index_status(target: Target, *, key: Columns | None = None) -> tuple[IndexState, ...]:
    """Checks the index of a key, or all, against its checksums and the files."""
    return _native.dataset_index_status(_open(target), key=key)


def index_lookup(target: Target, keys: Batch, *, key: Columns) -> list[Location]:
    """Where the keys are, by their index, in the data's order."""
    return _native.dataset_index_lookup(_open(target), keys=keys, key=key)

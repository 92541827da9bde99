"""Changes rows by key, in a file, a directory of files, a list of files or a table."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Literal

from parquet_cow import _native
from parquet_cow._arguments import (
    Columns,
    Path,
    Progress,
    instance,
    names,
    optional_names,
    optional_path,
    optional_text,
    other_names,
    path_bytes,
    run_options,
    wrong_type,
)
from parquet_cow._handle import _capsule_of
from parquet_cow.arrow import Batch, Rows, export
from parquet_cow.errors import CorruptError, Error, InvalidArgumentError
from parquet_cow.file import Edit, File
from parquet_cow.limits import Limits, _numbers_of
from parquet_cow.reports import (
    AuditReport,
    ChangeReport,
    ForgetReport,
    IndexState,
    Location,
    Positions,
)
from parquet_cow.storage import Storage, _handle_of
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
    table: TableFormat | None = None
    """The path is the directory of this table."""
    versions: Sequence[str] | None = None
    """This and the next make it a part of a directory, as `parquet_cow.parts` does."""
    other_count: int = 0


Target = Path | Dataset
Redact = Columns | Mapping[str, str | None] | None


def _settings(target: Target) -> Dataset:
    if isinstance(target, Dataset):
        return target
    if not isinstance(target, str | bytes | os.PathLike):
        raise wrong_type("target", "a path or a Dataset", target)
    return Dataset(target)


def _note(text: bytes) -> None:
    logging.getLogger("parquet_cow").info("%s", text.decode(errors="backslashreplace"))


def _match(
    key: Columns, key_in_batch: Columns | None, order_by: str | None, op: str | None
) -> tuple[tuple[bytes, ...], tuple[bytes, ...] | None, str | None, str | None]:
    columns = names(key)
    return (
        columns,
        other_names(key_in_batch, len(columns), "key_in_batch"),
        optional_text(order_by, "order_by"),
        optional_text(op, "op"),
    )


def _seconds(remember_deletes: timedelta | float | None) -> int:
    """As the library takes it: 0 for its default, and -1 for no time."""
    if remember_deletes is None:
        return 0
    if isinstance(remember_deletes, timedelta):
        remember_deletes = remember_deletes.total_seconds()
    if isinstance(remember_deletes, bool) or not isinstance(remember_deletes, int | float):
        raise wrong_type("remember_deletes", "a timedelta or seconds", remember_deletes)
    if not remember_deletes >= 0:
        raise InvalidArgumentError(f"remember_deletes cannot be {remember_deletes}")
    return math.ceil(min(remember_deletes, 2**62)) or -1


def _destination(
    output: Path | None, stage_directory: Path | None, dry_run: bool
) -> tuple[bytes | None, bytes | None, bool]:
    return (
        optional_path(output, "output"),
        optional_path(stage_directory, "stage_directory"),
        dry_run,
    )


def _open(target: Target) -> object:
    dataset = _settings(target)
    files = dataset.files
    if isinstance(files, str | bytes) or not isinstance(files, Iterable | None):
        raise wrong_type("files", "a list of paths", files)
    listed = None if files is None else tuple(path_bytes(file, "each of files") for file in files)
    return _native.dataset_open(
        optional_path(dataset.path, "path"),
        listed,
        optional_path(dataset.index_directory, "index_directory"),
        not dataset.wait,
        _note,
        run_options(dataset.threads, dataset.progress, _handle_of(dataset.storage)),
        _numbers_of(dataset.limits),
        dataset.table,
        other_names(dataset.versions, len(listed or ()), "versions"),
        dataset.other_count,
    )


def update(
    target: Target,
    changes: Batch,
    *,
    key: Columns,
    key_in_batch: Columns | None = None,
    order_by: str | None = None,
    op: str | None = None,
    output: Path | None = None,
    stage_directory: Path | None = None,
    dry_run: bool = False,
    remember_deletes: timedelta | float | None = None,
) -> ChangeReport:
    """Sets the columns of `changes` in the rows that have their keys.

    key_in_batch: the columns of `changes` that hold the key, where their names differ. One that
        has a key column's own name then gives its new value.
    order_by: a column that orders the events of each key. Without it, no key may come twice.
    op: a column that tells deletes from other events: a change stream's words, or booleans.
    output: for one file, write the result here and leave the source alone.
    stage_directory: write the new files here and commit nothing. They are the caller's.
    dry_run: report what would happen, and write nothing.
    remember_deletes: with `order_by`, for how long a delete keeps older events of its key out, as
        a timedelta or in seconds. The default is a week. With 0 none is remembered or heeded.
    """
    match = _match(key, key_in_batch, order_by, op)
    destination = _destination(output, stage_directory, dry_run)
    seconds = _seconds(remember_deletes)
    return _native.dataset_update(_open(target), export(changes), match, destination, seconds)


def upsert(
    target: Target,
    changes: Batch,
    *,
    key: Columns,
    key_in_batch: Columns | None = None,
    order_by: str | None = None,
    op: str | None = None,
    output: Path | None = None,
    stage_directory: Path | None = None,
    dry_run: bool = False,
    remember_deletes: timedelta | float | None = None,
) -> ChangeReport:
    """The same as `update`, and inserts the rows that match nothing."""
    match = _match(key, key_in_batch, order_by, op)
    destination = _destination(output, stage_directory, dry_run)
    seconds = _seconds(remember_deletes)
    return _native.dataset_upsert(_open(target), export(changes), match, destination, seconds)


def delete(
    target: Target,
    changes: Batch,
    *,
    key: Columns,
    key_in_batch: Columns | None = None,
    order_by: str | None = None,
    output: Path | None = None,
    stage_directory: Path | None = None,
    dry_run: bool = False,
    remember_deletes: timedelta | float | None = None,
) -> ChangeReport:
    """Removes the rows that have the keys. The options are those of `update`."""
    match = _match(key, key_in_batch, order_by, None)
    destination = _destination(output, stage_directory, dry_run)
    seconds = _seconds(remember_deletes)
    return _native.dataset_delete(_open(target), export(changes), match, destination, seconds)


def apply(target: Target, edit: Edit) -> ChangeReport:
    """Puts the result of an edit by position in the place of its file, as any change is committed.

    That file was opened by the path that `locate` or `list_files` gave.
    """
    return _native.dataset_apply(_open(target), _capsule_of(edit, Edit, "edit"))


def forget(
    target: Target,
    subjects: Batch,
    *,
    key: Columns,
    redact: Redact = None,
    receipt: bool | Path = False,
    purge: bool = False,
    output: Path | None = None,
    stage_directory: Path | None = None,
    dry_run: bool = False,
) -> ForgetReport:
    """Deletes the subjects' rows, and their values from wherever else they stand, and audits that.

    What could not be removed raises nothing: see the report's `complete`.

    redact: keep the rows, and set these columns to null, or to the text that they map to.
    receipt: put a receipt in the report; with a path, also save it there as part of the commit.
    purge: in a bucket that keeps versions, remove all old ones of the dataset for good; in a
        table, also give up the history that holds the subjects, and remove its files.
    """
    request = _erasure(key, redact, receipt, purge, output, stage_directory, dry_run)
    return _native.dataset_forget(_open(target), export(subjects, "subjects"), request)


def _erasure(
    key: Columns,
    redact: Redact,
    receipt: bool | Path | None = False,
    purge: bool = False,
    output: Path | None = None,
    stage_directory: Path | None = None,
    dry_run: bool = False,
) -> object:
    columns = optional_names(redact, "redact")
    if columns == ():
        raise InvalidArgumentError("redact names no column; leave it out to delete the rows")
    values = None
    if isinstance(redact, Mapping):
        values = tuple(
            None if text is None else instance(text, str, "each value in redact").encode()
            for text in redact.values()
        )
    path = path_bytes(receipt, "receipt") if isinstance(receipt, str | os.PathLike) else None
    destination = _destination(output, stage_directory, dry_run)
    return names(key), columns, values, bool(receipt), path, purge, destination


def audit(target: Target, subjects: Batch, *, key: Columns) -> AuditReport:
    """Looks for traces of the subjects, trusting no index, bound or Bloom filter."""
    return _native.dataset_audit(_open(target), export(subjects, "subjects"), names(key))


def get(target: Target, keys: Batch, *, key: Columns) -> Rows:
    """The rows that have the keys, in the data's order."""
    return Rows(_native.dataset_get(_open(target), export(keys, "keys"), names(key)))


def locate(target: Target, keys: Batch, *, key: Columns) -> list[Positions]:
    """For each file that has any, the rows that have the keys. It needs no index."""
    return _native.dataset_locate(_open(target), export(keys, "keys"), names(key))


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
    (state,) = _native.dataset_index_build(_open(target), names(key))
    return state


def index_status(target: Target, *, key: Columns | None = None) -> tuple[IndexState, ...]:
    """Checks the index of a key, or all, against its checksums and the files."""
    return _native.dataset_index_status(_open(target), optional_names(key, "key"))


def index_lookup(target: Target, keys: Batch, *, key: Columns) -> list[Location]:
    """Where the keys are, by their index, in the data's order."""
    return _native.dataset_index_lookup(_open(target), export(keys, "keys"), names(key))

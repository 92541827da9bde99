"""Finds the files that may hold a subject's row from before its key had the subject's value.

Nothing links the versions of a row, and a writer may delete one and add the next in separate
commits. So any row that had left the table when a file with a subject came may be that subject's.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan
from pyiceberg.manifest import DataFileContent
from pyiceberg.table import FileScanTask, Table
from pyiceberg.table.snapshots import Snapshot

from parquet_cow._tables.fields import Route, name_of, plain
from parquet_cow._tables.layout import DataFile
from parquet_cow._tables.store import Store, path_of
from parquet_cow.errors import CorruptError, UnsupportedError
from parquet_cow.iceberg._catalog import ancestry
from parquet_cow.iceberg._layout import partition_of
from parquet_cow.iceberg._manifests import is_live
from parquet_cow.iceberg._records import Records, order_of


def earlier_files(records: Records, holders: Set[str]) -> set[str]:
    """They may be live, if a delete hides the row."""
    if not holders:
        return set()
    snapshots, entries = records.snapshots, (e for held in records.entries.values() for e in held)
    removed = {path_of(entry.data_file.file_path) for entry in entries if not is_live(entry)}
    found, seen = removed - records.reach(list(snapshots.values())), set[int]()
    for arrival in sorted(_arrivals(records, holders), key=order_of, reverse=True):
        if arrival.snapshot_id not in seen:
            line = ancestry(arrival, snapshots)
            line += [s for s in snapshots.values() if order_of(s) < order_of(line[-1])]
            found |= (records.data(line) - records.data([arrival])) | _hiding(records, arrival)
            seen |= {snapshot.snapshot_id for snapshot in line}
    return found - holders


def _arrivals(records: Records, holders: Set[str]) -> list[Snapshot]:
    """For each, the first snapshot that has it, or else the first since it was added."""
    arrivals, waiting, seen = [], set(holders), set[str]()
    for snapshot in records.snapshots.values():
        manifests = records.manifests([snapshot]) - seen
        seen |= manifests
        if come := waiting & {path_of(e.data_file.file_path) for e in records.live(manifests)}:
            waiting -= come
            arrivals.append(snapshot)
    entries = (entry for held in records.entries.values() for entry in held)
    added = {e.sequence_number or 0 for e in entries if path_of(e.data_file.file_path) in waiting}
    for number in added:
        arrivals += [s for s in records.snapshots.values() if order_of(s)[0] >= number][:1]
    return arrivals


def _hiding(records: Records, snapshot: Snapshot) -> set[str]:
    """The data files with a vector, or under a file of deletes of their partition or of none."""
    files = [entry.data_file for entry in records.live(records.manifests([snapshot]))]
    named = {path_of(file.referenced_data_file) for file in files if file.is_vector}
    files = [file for file in files if not file.is_vector]
    data = [file for file in files if file.content == DataFileContent.DATA]
    # By their texts, so that a NaN equals itself.
    deleted = {repr(partition_of(file)) for file in files if file.content != DataFileContent.DATA}
    by_value = (file for file in files if file.content == DataFileContent.EQUALITY_DELETES)
    is_any = any(all(value is None for value in partition_of(file).values) for file in by_value)
    under = (file for file in data if is_any or repr(partition_of(file)) in deleted)
    return named | {path_of(file.file_path) for file in under}


def has_key(store: Store, key: Sequence[Route], stray: str) -> bool:
    """Under any names that its columns have had."""

    def has(route: Route, fields: Iterable[pa.Field]) -> bool:
        names = {name.lower() for name in (*route[0].aliases, *route[0].former_names)}
        found = (field.type for field in fields if field.name.lower() in names)
        return any(not route[1:] or (pa.types.is_struct(t) and has(route[1:], t)) for t in found)

    try:
        schema = pa.schema(store.open(stray).schema)
    except (CorruptError, UnsupportedError, OSError):
        return False
    return all(has(route, schema) for route in key)


def loses_keys(
    table: Table, key: Sequence[Route], old: Iterable[DataFile], new: Iterable[DataFile]
) -> bool:
    """Whether any key has more rows in the old files than in the new."""
    names, parts = [*map(name_of, key)], []
    scan = ArrowScan(table.metadata, table.io, table.schema().select(*names), AlwaysTrue())
    for sign, files in ((1, old), (-1, new)):
        try:
            rows = scan.to_table([FileScanTask(file.entry) for file in files])
        except (OSError, ValueError, pa.ArrowException):
            return True
        while any(map(pa.types.is_struct, rows.schema.types)):
            rows = rows.flatten()
        columns = [*(plain(rows[name]) for name in names), pa.repeat(sign, len(rows))]
        parts.append(pa.table(columns, [*map(str, range(len(key))), "rows"]))
    keys = pa.concat_tables(parts, promote_options="permissive")
    sums = keys.group_by(keys.column_names[:-1]).aggregate([("rows", "sum")])
    return bool(pc.any(pc.greater(sums["rows_sum"], 0)).as_py())

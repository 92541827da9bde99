"""A table's snapshots in its catalog: lists them, tells whether one has landed, expires them."""

from __future__ import annotations

from collections.abc import Set
from contextlib import suppress
from copy import copy

from pyiceberg.catalog import MetastoreCatalog
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import CommitTableResponse, Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.table.update import (
    AssertRefSnapshotId,
    AssertTableUUID,
    RemovePartitionStatisticsUpdate,
    RemoveSnapshotsUpdate,
    _apply_table_update,
)
from pyiceberg.typedef import IcebergBaseModel

from parquet_cow._tables.store import Store, path_of
from parquet_cow.errors import Error
from parquet_cow.iceberg._manifests import manifests_of, read_entries
from parquet_cow.iceberg._version3 import for_writing


def all_snapshots(table: Table) -> dict[int, Snapshot]:
    """By id. A REST catalog may list only those at which a branch or a tag points."""
    snapshots = table.snapshots()
    if not isinstance(table.catalog, MetastoreCatalog):
        stored = FromInputFile.table_metadata(table.io.new_input(table.metadata_location))
        snapshots = [*stored.snapshots, *snapshots]
    return {snapshot.snapshot_id: snapshot for snapshot in snapshots}


def has_landed(ours: Snapshot, table: Table, branch: str, *, was_refused: bool) -> bool | None:
    """False only if it never will. That a snapshot is missing proves nothing: it may have expired.

    Even a refusal is checked: a client that repeats a request is refused for its own commit.
    """
    number, snapshots = ours.snapshot_id, all_snapshots(table)
    logged = (entry.snapshot_id for entry in table.history())
    if number in {*snapshots, *logged, *(s.parent_snapshot_id for s in snapshots.values())}:
        return True
    current = table.snapshot_by_name(branch)
    if _is_displaced(ours, current, snapshots):
        return False
    for manifest in manifests_of(table.io, current):
        if any(e.snapshot_id == number for e in read_entries(table.io, manifest)):
            return True
    return False if was_refused else None


def _is_displaced(ours: Snapshot, current: Snapshot | None, snapshots: dict[int, Snapshot]) -> bool:
    """Whether another's snapshot has the sequence number or the parent that ours needs."""
    if current and ours.sequence_number:
        return any(s.sequence_number == ours.sequence_number for s in snapshots.values())
    parents = (snapshot.parent_snapshot_id for snapshot in ancestry(current, snapshots))
    return ours.parent_snapshot_id in filter(None, parents)


def ancestry(snapshot: Snapshot | None, snapshots: dict[int, Snapshot]) -> list[Snapshot]:
    """It and its ancestors, up to the first that has expired."""
    line: dict[int, Snapshot] = {}
    while snapshot and snapshot.snapshot_id not in line:
        line[snapshot.snapshot_id] = snapshot
        snapshot = snapshots.get(snapshot.parent_snapshot_id)
    return list(line.values())


class _CutLog(IcebergBaseModel):  # type: ignore[misc]
    """The specification has the log start after an expired snapshot. pyiceberg leaves a gap."""

    first: int


@_apply_table_update.register(_CutLog)  # type: ignore[untyped-decorator]
def _cut_log(update: _CutLog, metadata: TableMetadata, context: object) -> TableMetadata:
    return metadata.model_copy(update={"snapshot_log": metadata.snapshot_log[update.first :]})


class _ShareHistory(IcebergBaseModel):  # type: ignore[misc]
    """As the last update, it spares pyiceberg a deep copy of every snapshot. None ever changes."""


class _Shared(list[object]):
    def __deepcopy__(self, copied: object) -> list[object]:
        return list(self)


@_apply_table_update.register(_ShareHistory)  # type: ignore[untyped-decorator]
def _share(update: _ShareHistory, metadata: TableMetadata, context: object) -> TableMetadata:
    lists = {name: _Shared(getattr(metadata, name)) for name in ("snapshots", "snapshot_log")}
    return metadata.model_copy(update=lists)


def commit(
    table: Table, store: Store, requirements: tuple[object, ...], updates: tuple[object, ...]
) -> CommitTableResponse:
    """Without a server, the catalog writes the table's metadata itself, as the umask has it."""
    is_local = isinstance(table.catalog, MetastoreCatalog)
    updates = (*updates, _ShareHistory()) if is_local else updates
    response = for_writing(table.catalog).commit_table(table, requirements, updates)
    if is_local:
        with suppress(Error):  # the commit stands
            store.adopt(path_of(response.metadata_location))
    with suppress(Exception):  # as write.metadata.delete-after-commit.enabled has it
        table.catalog._delete_old_metadata(table.io, table.metadata, response.metadata)
    return response


def expire(table: Table, store: Store, numbers: Set[int], statistics: Set[int]) -> set[int] | None:
    """Removes snapshots, and the partition statistics of some. None if the table has moved on.

    Travel to their time must fail, and not give the snapshot before them. If a server leaves that
    gap in the log, the earlier snapshots go too, and are among those that this returns.
    """
    log, refs = table.history(), table.refs()
    first = max((i + 1 for i, entry in enumerate(log) if entry.snapshot_id in numbers), default=0)
    requirements = (
        AssertTableUUID(uuid=table.metadata.table_uuid),
        *(AssertRefSnapshotId(ref=name, snapshot_id=ref.snapshot_id) for name, ref in refs.items()),
    )
    updates = (
        *([_CutLog(first=first)] if isinstance(table.catalog, MetastoreCatalog) else []),
        *(RemovePartitionStatisticsUpdate(snapshot_id=number) for number in statistics),
        *([RemoveSnapshotsUpdate(snapshot_ids=sorted(numbers))] if numbers else []),
    )
    try:
        commit(table, store, requirements, updates)
    except Exception as failure:
        if not numbers or numbers & all_snapshots(copy(table).refresh()).keys():
            if isinstance(failure, CommitFailedException):
                return None
            raise
    table = copy(table).refresh()
    cut = {(entry.snapshot_id, entry.timestamp_ms) for entry in log[:first]}
    before = {e.snapshot_id for e in table.history() if (e.snapshot_id, e.timestamp_ms) in cut}
    before &= all_snapshots(table).keys() - {ref.snapshot_id for ref in table.refs().values()}
    return {*numbers, *((before and expire(table, store, before, set())) or ())}

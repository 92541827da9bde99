"""Lets a catalog with no server write the metadata of version 3, which pyiceberg only reads.

The caller's catalog, and pyiceberg itself, stay as they are: a copy of the catalog does the work.
"""

from __future__ import annotations

from copy import copy
from functools import partial
from typing import Any

from pyiceberg.catalog import Catalog, MetastoreCatalog
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.table import StagedTable, Table
from pyiceberg.table.metadata import TableMetadata, TableMetadataV3
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.table.update import (
    AddSnapshotUpdate,
    RemoveSnapshotsUpdate,
    UpgradeFormatVersionUpdate,
)
from pyiceberg.typedef import IcebergBaseModel

from parquet_cow.iceberg._stand_ins import reveal


class _Metadata(TableMetadataV3):  # type: ignore[misc]
    def model_dump_json(self, **options: Any) -> str:
        return reveal(IcebergBaseModel.model_dump_json(self, **options))


def _follows(snapshot: Snapshot, metadata: TableMetadata) -> bool:
    """Its numbers are the whole table's, so a commit to another branch may have taken them."""
    version = metadata.format_version
    first_row_id = (metadata.next_row_id or 0) if version > 2 else None
    numbers = (snapshot.sequence_number, snapshot.first_row_id)
    return numbers == (metadata.next_sequence_number(), first_row_id)


def _stage(
    catalog: MetastoreCatalog,
    table: Table | None,
    name: tuple[str, ...],
    requirements: tuple[Any, ...],
    updates: tuple[Any, ...],
) -> StagedTable:
    snapshots = [update.snapshot for update in updates if isinstance(update, AddSnapshotUpdate)]
    if table and not all(_follows(snapshot, table.metadata) for snapshot in snapshots):
        raise CommitFailedException("another snapshot has taken the numbers of this one")
    # pyiceberg would drop the reference with its snapshot, and no requirement can forbid new ones.
    expired = {n for u in updates if isinstance(u, RemoveSnapshotsUpdate) for n in u.snapshot_ids}
    if table and any(ref.snapshot_id in expired for ref in table.refs().values()):
        raise CommitFailedException("a new branch or tag keeps a snapshot that was to expire")
    to_2, to_3 = (UpgradeFormatVersionUpdate(format_version=version) for version in (2, 3))
    steps = tuple(to_2 if update == to_3 else update for update in updates)
    staged = catalog._update_and_stage_table(table, name, requirements, steps)
    if to_3 in updates or staged.metadata.format_version == 3:
        fields = dict(staged.metadata) | {"format_version": 3}
        if fields.get("next_row_id") is None:
            fields["next_row_id"] = sum(snapshot.added_rows for snapshot in snapshots)
        staged.metadata = _Metadata.model_construct(**fields)
    return staged


def for_writing(catalog: Catalog) -> Catalog:
    if not isinstance(catalog, MetastoreCatalog):
        return catalog
    own = copy(catalog)
    own._update_and_stage_table = partial(_stage, catalog)
    return own

"""Finds erased values in an Iceberg table's snapshots, and expires those that hold them."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from pyiceberg.exceptions import CommitFailedException
from pyiceberg.manifest import (
    DataFileContent,
    ManifestEntry,
    ManifestFile,
    read_manifest_list,
)
from pyiceberg.serializers import FromInputFile
from pyiceberg.table.update import AssertRefSnapshotId, RemoveSnapshotsUpdate

from parquet_cow._tables.history import History, Purged, Taint
from parquet_cow._tables.layout import DataFile
from parquet_cow._tables.plan import LostRace
from parquet_cow._tables.reports import TableTrace
from parquet_cow._tables.store import path_of
from parquet_cow.iceberg._layout import partition_of
from parquet_cow.iceberg._snapshot import SnapshotWriter, is_live

if TYPE_CHECKING:
    from parquet_cow.iceberg._plan import IcebergPlan


class IcebergHistory(History):
    """It reads the directory too: expiring a snapshot with pyiceberg leaves its files there."""

    def __init__(self, plan: IcebergPlan) -> None:
        self._plan = plan
        self._table = plan.table
        self._entries: dict[str, list[ManifestEntry]] = {}
        self._lists: dict[str, list[str]] = {}
        self._unreadable: list[str] = []
        listed = plan.metadata_files()
        for snapshot in self._table.snapshots():
            self._read_list(path_of(snapshot.manifest_list))
        for is_list in (True, False):
            for path in listed:
                if (
                    path.endswith(".avro")
                    and path.rpartition("/")[2].startswith("snap-") == is_list
                ):
                    self._read_stray(path, is_list)
        self._versions = [path for path in listed if ".metadata.json" in path]
        self.metadata = {*self._entries, *self._lists, *self._versions, *self._unreadable}
        self.files = self._superseded()

    def _read_list(self, path: str) -> None:
        manifests = list(read_manifest_list(self._table.io.new_input(path)))
        self._lists[path] = [path_of(manifest.manifest_path) for manifest in manifests]
        for manifest, name in zip(manifests, self._lists[path], strict=True):
            if name not in self._entries:
                with suppress(FileNotFoundError):
                    self._entries[name] = manifest.fetch_manifest_entry(self._table.io, False)

    def _read_stray(self, path: str, is_list: bool) -> None:
        if path in self._lists or path in self._entries:
            return
        try:
            if is_list:
                self._read_list(path)
            else:
                manifest = ManifestFile.from_args(manifest_path=path, sequence_number=0)
                self._entries[path] = manifest.fetch_manifest_entry(self._table.io, False)
        except FileNotFoundError:
            pass
        except Exception:  # A damaged Avro file fails in any number of ways.
            self._unreadable.append(path)

    def _superseded(self) -> list[DataFile]:
        live, found = {file.path for file in self._plan.files}, {}
        for entries in self._entries.values():
            for file in (entry.data_file for entry in entries):
                path = path_of(file.file_path)
                if file.content != DataFileContent.DATA or path in live:
                    continue
                if path not in found or file.lower_bounds:
                    partition = None if file.spec_id is None else partition_of(file)
                    found[path] = DataFile(
                        path=path, name=file.file_path, partition=partition, entry=file
                    )
        return list(found.values())

    def _tainted(self, taint: Taint) -> tuple[set[str], set[str]]:
        """The manifests, and the lists of manifests."""
        paths = (e.data_file.file_path for entries in self._entries.values() for e in entries)
        named = taint.subjects.in_paths(paths)

        def tells(entry: ManifestEntry) -> bool:
            file = entry.data_file
            has_values = is_live(entry) or file.lower_bounds or file.upper_bounds
            tainted = taint.files if has_values else taint.by_partition
            return path_of(file.file_path) in tainted or file.file_path in named

        manifests = {path for path, entries in self._entries.items() if any(map(tells, entries))}
        return manifests, {
            path for path, held in self._lists.items() if manifests.intersection(held)
        }

    def _tainted_versions(self, taint: Taint) -> list[str]:
        """A snapshot's summary can name the partitions that it changed."""
        store, partitions = self._plan.layout.store, {}
        for path in self._versions:
            with suppress(FileNotFoundError):
                if ".gz" not in path and b'"partitions.' not in store.read(path):
                    continue
                snapshots = FromInputFile.table_metadata(self._table.io.new_input(path)).snapshots
                names = (n for s in snapshots if s.summary for n in s.summary.additional_properties)
                partitions[path] = {name.removeprefix("partitions.") for name in names}
        named = taint.subjects.in_paths(set().union(*partitions.values()))
        return [path for path, held in partitions.items() if held & named]

    def traces(self, taint: Taint) -> list[TableTrace]:
        manifests, lists = self._tainted(taint)
        holders = {ref.snapshot_id: name for name, ref in self._table.refs().items()}
        traces = [TableTrace(path=path, place="manifest") for path in sorted(manifests)]
        for snapshot in self._table.snapshots():
            if (path := path_of(snapshot.manifest_list)) in lists:
                number, holder = snapshot.snapshot_id, holders.get(snapshot.snapshot_id)
                detail = f'{number}, which "{holder}" keeps' if holder else str(number)
                traces.append(TableTrace(path=path, place="snapshot", detail=detail))
        traces += [TableTrace(path=p, place="metadata") for p in self._tainted_versions(taint)]
        return traces + [TableTrace(path=path, place="unchecked") for path in self._unreadable]

    def give_up(self, taint: Taint) -> Purged | None:
        manifests, lists = self._tainted(taint)
        if self._renew(manifests):
            return None
        table, refs = self._table, self._table.refs()
        held = {ref.snapshot_id for ref in refs.values()}
        by_id = {s.snapshot_id: path_of(s.manifest_list) for s in table.snapshots()}
        expired = [number for number, path in by_id.items() if path in lists and number not in held]
        current = table.metadata_location
        if expired:
            requirements = tuple(
                AssertRefSnapshotId(ref=name, snapshot_id=ref.snapshot_id)
                for name, ref in refs.items()
            )
            update = RemoveSnapshotsUpdate(snapshot_ids=expired)
            try:
                current = table.catalog.commit_table(
                    table, requirements, (update,)
                ).metadata_location
            except CommitFailedException:
                return None
        elif self._plan.again().table.metadata_location != current:
            # The files of a commit that came after the plan have been taken for strays.
            return None
        needed = self._reach([path for number, path in by_id.items() if number not in expired])
        inside = self._plan.location + "/"
        orphans = self._reach([by_id[number] for number in expired])
        statistics = [*table.metadata.statistics, *table.metadata.partition_statistics]
        # Data goes first: if this is cut short, the manifests lead the next purge to the rest.
        paths = [
            *sorted(taint.files),
            *sorted(path for path in orphans - self.metadata if path.startswith(inside)),
            *(path_of(file.statistics_path) for file in statistics if file.snapshot_id in expired),
            *sorted(lists),
            *sorted(manifests | (orphans & self.metadata)),
            *(path for path in self._tainted_versions(taint) if path != path_of(current)),
        ]
        return Purged(expired, [path for path in paths if path not in needed])

    def _renew(self, tainted: set[str]) -> bool:
        """Commits once more if the present manifests record removals with the subjects' values."""
        names = {
            manifest.manifest_path
            for manifest, entries in self._plan.manifests.items()
            if path_of(manifest.manifest_path) in tainted and not all(map(is_live, entries))
        }
        if names:
            writer = SnapshotWriter(self._table, self._plan.layout.store)
            writer.carry(self._plan.manifests, set(), names)
            with suppress(LostRace):
                self._plan.stage_snapshot(writer)()
        return bool(names)

    def _reach(self, lists: list[str]) -> set[str]:
        """Every file that reading these snapshots takes."""
        manifests = {manifest for path in lists for manifest in self._lists[path]}
        entries = (entry for path in manifests for entry in self._entries.get(path, ()))
        return {
            *lists,
            *manifests,
            *(path_of(e.data_file.file_path) for e in entries if is_live(e)),
        }

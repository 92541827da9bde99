"""Finds erased values in an Iceberg table's snapshots, and expires those that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pyiceberg.manifest import DataFileContent, ManifestEntry
from pyiceberg.table.snapshots import Snapshot

from parquet_cow._tables.history import PARTITION, REMARK, Answer, History, Taint
from parquet_cow._tables.layout import DataFile
from parquet_cow._tables.plan import LostRace
from parquet_cow._tables.store import path_of
from parquet_cow.errors import CorruptError, InvalidArgumentError
from parquet_cow.iceberg._catalog import expire
from parquet_cow.iceberg._earlier import earlier_files, has_key, loses_keys
from parquet_cow.iceberg._layout import partition_of
from parquet_cow.iceberg._manifests import is_live
from parquet_cow.iceberg._partitions import Partitions
from parquet_cow.iceberg._puffin import telling_vectors
from parquet_cow.iceberg._records import Notes, Records, notes_of
from parquet_cow.iceberg._snapshot import SnapshotWriter
from parquet_cow.reports import TableTrace

if TYPE_CHECKING:
    from parquet_cow.iceberg._plan import IcebergPlan

_PARTITION = "partitions."


@dataclass(frozen=True)
class _Tainted:
    """The metadata that tells of a subject."""

    manifests: set[str]
    lists: set[str]
    notes: Notes
    snapshots: list[Snapshot]
    versions: set[str]
    statistics: set[str]


def _notes(snapshot: Snapshot) -> Notes:
    return notes_of(snapshot.summary.additional_properties if snapshot.summary else {})


class IcebergHistory(History):
    _plan: IcebergPlan

    def __init__(self, plan: IcebergPlan) -> None:
        self._plan, self._table = plan, plan.table
        self._records = records = Records(plan.table, plan.layout.store, plan.metadata_files())
        self._partitions = Partitions(plan.table.metadata, plan.files)
        self.metadata = {
            *records.entries,
            *records.lists,
            *records.versions,
            *records.statistics,
            *records.unreadable,
        }
        self.files = self._superseded()

    def _superseded(self) -> list[DataFile]:
        """Files of equality deletes are among them, live or not: they hold values as rows do."""
        live, found = {file.path for file in self._plan.files}, {}
        for entries in self._records.entries.values():
            for file in (entry.data_file for entry in entries):
                path = path_of(file.file_path)
                if file.content == DataFileContent.POSITION_DELETES or path in live:
                    continue
                if path not in found or file.lower_bounds:
                    found[path] = DataFile(
                        path=path, name=file.file_path, partition=partition_of(file), entry=file
                    )
        heads = (self._table.snapshot_by_name(plan.ref) for plan in self._plan.other_branches())
        elsewhere = self._records.data(filter(None, heads))
        return [replace(file, is_on_other_branch=path in elsewhere) for path, file in found.items()]

    def taint(self, *found: Any) -> Taint:
        taint = super().taint(*found)
        entries = (entry for held in self._records.entries.values() for entry in held)
        vectors = telling_vectors(self._plan.layout.store, entries, taint)
        return replace(taint, files={*taint.files, *vectors})

    def _telling(self, partitions: Iterable[str], taint: Taint) -> set[str]:
        lone = (file.partition for file in self.files if file.path in taint.by_partition)
        return self._partitions.telling(partitions, taint, map(self._partitions.spell, lone))

    def _tainted(self, taint: Taint) -> _Tainted:
        records, manifests = self._records, self._tainted_manifests(taint)
        # A list has the bounds of its manifests' partitions, and may outlast them.
        bounds = {
            path: set(self._partitions.in_bounds(manifest))
            for held in records.lists.values()
            for path, manifest in held.items()
            if path not in records.entries
        }
        named = self._telling(set().union(*bounds.values()), taint)
        told = manifests | {path for path, held in bounds.items() if held & named}
        lists = {path for path, held in records.lists.items() if not told.isdisjoint(held)}
        notes = self._tainted_notes(taint)
        snapshots = records.snapshots.values()
        return _Tainted(
            manifests,
            lists,
            notes,
            [s for s in snapshots if path_of(s.manifest_list) in lists or _notes(s) & notes],
            {path for path, held in records.versions.items() if held & notes},
            {path for path in records.statistics if self._in_statistics(path, taint)},
        )

    def _tainted_manifests(self, taint: Taint) -> set[str]:
        manifests, spell = self._records.entries, self._partitions.spell
        files = [entry.data_file for entries in manifests.values() for entry in entries]
        partitions = {spell(partition_of(file)) for file in files}
        named = self._partitions.telling(partitions, taint, ())
        emptied = self._telling(partitions, taint)
        paths = taint.telling(PARTITION, (f.file_path for f in files if "=" in f.file_path))

        def tells(entry: ManifestEntry) -> bool:
            file = entry.data_file
            has_values = is_live(entry) or file.lower_bounds or file.upper_bounds
            tainted = taint.files if has_values else taint.by_partition
            if path_of(file.file_path) in tainted or file.file_path in paths:
                return True
            is_data = file.content == DataFileContent.DATA
            return spell(partition_of(file)) in (named if is_data else emptied)

        return {path for path, entries in manifests.items() if any(map(tells, entries))}

    def _tainted_notes(self, taint: Taint) -> Notes:
        """A summary can name the partitions that changed, and has what its writer cared to say."""
        records = self._records
        notes = set().union(*records.versions.values(), *map(_notes, records.snapshots.values()))
        parted = {note for note in notes if note[0].startswith(_PARTITION)}
        named = self._telling((name.removeprefix(_PARTITION) for name, _ in parted), taint)
        said = notes - parted
        spelt = taint.telling(REMARK, (text for _, text in said))
        return {n for n in parted if n[0].removeprefix(_PARTITION) in named} | {
            note for note in said if note[1] in spelt
        }

    def _in_statistics(self, path: str, taint: Taint) -> bool:
        layout = self._plan.layout
        if layout.store.storage.stat(path) is None:
            return False
        try:
            partitions = set(self._partitions.in_statistics(layout.store.open(path)))
        except (CorruptError, InvalidArgumentError, KeyError):
            sources = (part.source for spec in layout.specs for part in layout.partitioning(spec))
            return bool(taint.by_partition) or any(s in taint.key for s in sources)
        return bool(self._telling(partitions, taint))

    def _earlier(self, taint: Taint) -> set[str]:
        layout = self._plan.layout
        found = earlier_files(self._records, taint.held)
        live = (file for file in self._plan.files if file.path in found)
        whole = (f for f in live if not (layout.equality_deletes(f) or len(layout.deleted_rows(f))))
        return found - {file.path for file in whole}

    def _guarding(self, taint: Taint, earlier: Set[str]) -> dict[str, Snapshot]:
        """By name, the tags and branches that have no subject, but may have one's earlier row."""
        found = {}
        for name, ref in self._table.refs().items():
            snapshot = self._records.snapshots[ref.snapshot_id]
            paths = self._records.data([snapshot])
            if name != self._plan.ref and paths.isdisjoint(taint.files):
                old = [file for file in self.files if file.path in paths and file.path in earlier]
                new = (file for file in self._plan.files if file.path not in paths)
                if old and loses_keys(self._table, taint.key, old, new):
                    found[name] = snapshot
        return found

    def traces(self, taint: Taint) -> list[TableTrace]:
        tainted, refs = self._tainted(taint), self._table.refs()
        traces = [TableTrace(path=path, place="manifest") for path in sorted(tainted.manifests)]

        def trace(snapshot: Snapshot, place: str) -> TableTrace:
            number = snapshot.snapshot_id
            names = " and ".join(f'"{n}"' for n, ref in refs.items() if ref.snapshot_id == number)
            detail = f"{number}, which {names} keeps" if names else str(number)
            return TableTrace(path=path_of(snapshot.manifest_list), place=place, detail=detail)

        traces += [trace(snapshot, "snapshot") for snapshot in tainted.snapshots]
        guarding = self._guarding(taint, self._earlier(taint))
        traces += [trace(snapshot, "earlier_rows") for snapshot in guarding.values()]
        strays = tainted.lists - {path_of(s.manifest_list) for s in tainted.snapshots}
        others = sorted({*strays, *tainted.versions, *tainted.statistics})
        traces += [TableTrace(path=path, place="metadata") for path in others]
        return traces + [TableTrace(path=p, place="unchecked") for p in self._records.unreadable]

    def _with(self, taint: Taint, earlier: Set[str]) -> Taint:
        live = {file.partition for file in self._plan.files}
        lone = {f.path for f in self.files if f.path in earlier and f.partition not in live}
        return replace(
            taint, files={*taint.files, *earlier}, by_partition={*taint.by_partition, *lone}
        )

    def foresee(self, taint: Taint) -> list[int]:
        earlier = self._earlier(taint)
        if self._guarding(taint, earlier):
            return []
        visited = {plan.ref for plan in (self._plan, *self._plan.other_branches())}
        held = {ref.snapshot_id for name, ref in self._table.refs().items() if name not in visited}
        tainted = self._tainted(self._with(taint, earlier)).snapshots
        return [snapshot.snapshot_id for snapshot in tainted if snapshot.snapshot_id not in held]

    def give_up(self, taint: Taint) -> Answer:
        earlier = self._earlier(taint)
        others = [plan.again("forget") for plan in self._plan.other_branches()]
        for plan in (self._plan, *others):
            hiding = (file for file in plan.files if file.deletes)
            paths = [f.path for f in hiding if f.path in earlier or taint.files & {*f.deletes}]
            if paths:
                return Answer(to_rewrite=paths, branch=plan.branch if plan in others else None)
        if self._guarding(taint, earlier):
            # Only the subjects' own rows will lead a later purge to the earlier ones.
            return Answer()
        tainted, table = self._tainted(self._with(taint, earlier)), self._table
        location = table.metadata_location
        # The files of a commit that came after the plan have been taken for strays.
        is_renewed = any(_renew(plan, tainted) for plan in (self._plan, *others))
        if is_renewed or self._plan.again().table.metadata_location != location:
            return Answer(has_moved=True)
        held = {ref.snapshot_id for ref in table.refs().values()}
        numbers = {snapshot.snapshot_id for snapshot in tainted.snapshots} - held
        statistics = {
            file.snapshot_id
            for file in table.metadata.partition_statistics
            if file.snapshot_id in numbers or path_of(file.statistics_path) in tainted.statistics
        }
        expired = (
            expire(table, self._plan.layout.store, numbers, statistics)
            if numbers or statistics
            else set()
        )
        if expired is None:
            return Answer(has_moved=True)
        # What leads to the rest goes last, for the next purge if this one is cut short.
        paths = [*sorted(earlier), *self._unneeded(tainted, taint.files, expired)]
        needed = self._needed(expired)
        return Answer(
            snapshots=[number for number in self._records.snapshots if number in expired],
            unneeded=[path for path in paths if path not in needed],
            doubtful=self._doubtful(taint),
        )

    def _doubtful(self, taint: Taint) -> set[str]:
        """The strays that may have an earlier row, if expired snapshots have left no record."""
        # Version 1 does not count its snapshots.
        made = getattr(self._table.metadata, "last_sequence_number", 0)
        if not taint.held or 0 < made <= len(self._records.snapshots):
            return set()
        paths = taint.strays - taint.held
        return {path for path in paths if has_key(self._plan.layout.store, taint.key, path)}

    def _unneeded(self, tainted: _Tainted, holders: Set[str], expired: Set[int]) -> list[str]:
        metadata, inside = self._table.metadata, self._plan.location + "/"
        orphans = self._records.reach(
            [s for n, s in self._records.snapshots.items() if n in expired]
        )
        statistics = [*metadata.statistics, *metadata.partition_statistics]
        return [
            *(path_of(file.statistics_path) for file in statistics if file.snapshot_id in expired),
            *sorted(tainted.statistics | tainted.versions),
            *sorted(holders),
            *sorted(path for path in orphans - self.metadata if path.startswith(inside)),
            *sorted(tainted.lists),
            *sorted(tainted.manifests | (orphans & self.metadata)),
        ]

    def _needed(self, expired: Set[int]) -> set[str]:
        """Several snapshots may share a file of statistics."""
        table = self._plan.again().table
        kept = [s for number, s in self._records.snapshots.items() if number not in expired]
        statistics = [*table.metadata.statistics, *table.metadata.partition_statistics]
        paths = (table.metadata_location, *(file.statistics_path for file in statistics))
        return {*self._records.reach(kept), *map(path_of, paths)}


def _renew(plan: IcebergPlan, tainted: _Tainted) -> bool:
    """Commits once more if the branch's head tells of a subject, and the next need not."""
    names, spent = set(), set()
    for manifest, entries in plan.manifests.items():
        if path_of(manifest.manifest_path) in tainted.manifests:
            if not all(map(is_live, entries)):
                names.add(manifest.manifest_path)
            spent |= {entry.data_file.file_path for entry in entries}
    spent &= plan.spent_deletes()
    if not (names or spent or (plan.head and _notes(plan.head) & tainted.notes)):
        return False
    writer = SnapshotWriter(plan.table, plan.layout.store, plan.ref)
    writer.carry(plan.manifests, spent, names)
    with suppress(LostRace):
        plan.stage_snapshot(writer)()
    return True

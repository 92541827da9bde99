"""Makes a new snapshot: its manifests, their list and its summary.

pyiceberg's snapshot producers put every added file under the present partition spec, where a
replacement for an older file would be pruned wrongly.
"""

from __future__ import annotations

import io
import os
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from pyiceberg.manifest import DataFileContent, ManifestContent, ManifestEntry, ManifestEntryStatus
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.refs import MAIN_BRANCH
from pyiceberg.table.snapshots import (
    Operation,
    Snapshot,
    Summary,
    UpdateMetrics,
    update_snapshot_summaries,
)

from parquet_cow._tables.layout import Partition
from parquet_cow._tables.store import Store, path_of
from parquet_cow.iceberg import _settings
from parquet_cow.iceberg._layout import partition_of
from parquet_cow.iceberg._manifests import (
    ContentFile,
    Manifest,
    ManifestWriter,
    is_live,
    write_list,
)
from parquet_cow.iceberg._metrics import without_metrics

Manifests = Mapping[Manifest, list[ManifestEntry]]


class _Output(io.BytesIO):
    """Serves as an `OutputFile`, since pyiceberg's own neither flush nor ask for encryption."""

    def __init__(self, location: str, store: Store) -> None:
        super().__init__()
        self.location, self._store = location, store

    def create(self, overwrite: bool = False) -> _Output:
        return self

    def __len__(self) -> int:
        return len(self.getbuffer())

    def close(self) -> None:
        """The writers close it after a failure too, so `save` is a step of its own."""

    def save(self) -> None:
        path = path_of(self.location)
        self._store.make_directory(os.path.dirname(path))
        self._store.create(path, self.getvalue())


def schema_for(metadata: TableMetadata, spec: PartitionSpec) -> Schema:
    """The newest that still has a spec's columns."""
    sources, schemas = {field.source_id for field in spec.fields}, reversed(metadata.schemas)
    return next((s for s in (metadata.schema(), *schemas) if sources <= s.field_ids), Schema())


def _runs_to_merge(
    manifests: list[Manifest], properties: Mapping[str, str]
) -> list[list[Manifest]]:
    """Runs of the target size, from the oldest on. The newest run waits until it has enough."""
    if not _settings.is_on(properties, "commit.manifest-merge.enabled", True):
        return [[manifest] for manifest in manifests]
    target = _settings.number(properties, "commit.manifest.target-size-bytes", 8 << 20)
    runs, size = [list[Manifest]()], 0
    for manifest in reversed(manifests):
        if runs[0] and size + manifest.manifest_length > target:
            runs, size = [[], *runs], 0
        runs[0].insert(0, manifest)
        size += manifest.manifest_length
    # The commit's own manifest counts too.
    if len(runs[0]) + 1 < _settings.number(properties, "commit.manifest.min-count-to-merge", 100):
        runs[:1] = ([manifest] for manifest in runs[0])
    return runs


class SnapshotWriter:
    """`table` must not move while it works."""

    def __init__(self, table: Table, store: Store, branch: str = MAIN_BRANCH) -> None:
        self.branch = branch
        self._table = table
        self._store = store
        self._metadata = table.metadata
        specs = table.metadata.specs().items()
        self._terms = {number: (schema_for(table.metadata, spec), spec) for number, spec in specs}
        self._id = table.metadata.new_snapshot_id()
        self._codec = _settings.avro_codec(table.properties)
        self._summary, self._removed_vectors = UpdateMetrics(), 0
        self._partitions: set[Partition] = set()
        self._manifests: list[Manifest] = []
        self.written: list[str] = []

    def add(self, files: Iterable[ContentFile], sequence_number: int | None = None) -> None:
        """Files of data or of deletes. Their rows count as new, or as of `sequence_number`."""
        groups = defaultdict(list)
        for file in files:
            entry = ManifestEntry(ManifestEntryStatus.ADDED, self._id, sequence_number, None, file)
            is_data = file.content == DataFileContent.DATA
            content = ManifestContent.DATA if is_data else ManifestContent.DELETES
            groups[file.spec_id, content].append(entry)
            self._summary.add_file(file)
            self._partitions.add(partition_of(file))
        for (spec_id, content), entries in groups.items():
            self._write(spec_id, content, entries)

    def carry(
        self, manifests: Manifests, removed: Set[str], renewed: Set[str] = frozenset()
    ) -> None:
        """Takes over the parent's manifests, less the `removed` files and the vectors of no file.

        Those named in `renewed` are written again, which drops their records of earlier removals.
        Others are merged as the table's settings ask.
        """
        live = {manifest: list(filter(is_live, held)) for manifest, held in manifests.items()}
        kept = {entry.data_file.file_path for held in live.values() for entry in held} - removed

        def goes(entry: ManifestEntry) -> bool:
            file = entry.data_file
            is_spent = file.is_vector and file.referenced_data_file not in kept
            return bool(is_spent or file.file_path in removed)

        untouched = defaultdict[tuple[int, ManifestContent], list[Manifest]](list)
        for manifest, entries in live.items():
            if any(map(goes, entries)) or (entries and manifest.manifest_path in renewed):
                carried = [self._carried(entry, goes(entry)) for entry in entries]
                self._write(manifest.partition_spec_id, manifest.content, carried)
            elif entries:
                untouched[manifest.partition_spec_id, manifest.content].append(manifest)
        for kind, alike in untouched.items():
            for run in _runs_to_merge(alike, self._table.properties):
                if len(run) == 1:
                    self._manifests += run
                else:
                    self._write(*kind, [self._carried(e, False) for m in run for e in live[m]])

    def _carried(self, entry: ManifestEntry, is_removed: bool) -> ManifestEntry:
        file, numbers = entry.data_file, (entry.sequence_number, entry.file_sequence_number)
        if not is_removed:
            return ManifestEntry(ManifestEntryStatus.EXISTING, entry.snapshot_id, *numbers, file)
        # A vector counts with its own size, and not with that of its file.
        size = file.content_size_in_bytes if file.is_vector else file.file_size_in_bytes
        counted = file.with_fields(file_size_in_bytes=size)
        self._summary.remove_file(counted)
        self._summary.removed_pos_delete_files -= file.is_vector
        self._removed_vectors += file.is_vector
        self._partitions.add(partition_of(file))
        return ManifestEntry(ManifestEntryStatus.DELETED, self._id, *numbers, without_metrics(file))

    def _output(self, name: str) -> _Output:
        self.written.append(self._table.location_provider().new_metadata_location(name))
        return _Output(self.written[-1], self._store)

    def _write(self, spec_id: int, content: ManifestContent, entries: list[ManifestEntry]) -> None:
        output, version = self._output(f"{uuid.uuid4()}-m0.avro"), self._metadata.format_version
        writer = ManifestWriter(version, self._terms[spec_id], output, self._id, self._codec)
        self._manifests.append(writer.write(content, entries))
        output.save()

    def finish(self, properties: Mapping[str, str], *, changes_rows: bool = True) -> Snapshot:
        """It follows the head of its branch, and takes the table's next numbers."""
        metadata, version = self._metadata, self._metadata.format_version
        parent = metadata.snapshot_by_name(self.branch)
        output = self._output(f"snap-{self._id}-0-{uuid.uuid4()}.avro")
        snapshot = Snapshot(
            snapshot_id=self._id,
            parent_snapshot_id=parent.snapshot_id if parent else None,
            manifest_list=output.location,
            sequence_number=metadata.next_sequence_number(),
            summary=self._summarize(parent, properties, changes_rows),
            schema_id=metadata.current_schema_id,
            first_row_id=(metadata.next_row_id or 0) if version > 2 else None,
        )
        ids = write_list(version, output, snapshot, self._manifests, self._codec)
        output.save()
        return snapshot.model_copy(update={"added_rows": ids}) if version > 2 else snapshot

    def _summarize(
        self, parent: Snapshot | None, properties: Mapping[str, str], changes_rows: bool
    ) -> Summary:
        operation, counts = Operation.APPEND, self._summary
        if counts.removed_data_files or counts.removed_delete_files:
            operation = Operation.OVERWRITE if counts.added_data_files else Operation.DELETE
        changed = sum(bool(partition.values) for partition in self._partitions)
        more = {"changed-partition-count": changed, "removed-dvs": self._removed_vectors}
        numbers = counts.to_dict() | {name: str(count) for name, count in more.items() if count}
        summary = Summary(operation, **numbers, **properties)
        # pyiceberg adds up no totals for a `replace`.
        totals = update_snapshot_summaries(summary, parent.summary if parent else None)
        operation = operation if changes_rows else Operation.REPLACE
        return Summary(operation, **totals.additional_properties)

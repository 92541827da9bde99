"""Writes the manifests of a new snapshot, with pyiceberg's writers.

Its own snapshot producers put every added file under the present partition spec, where a
replacement for an older file would be pruned wrongly.
"""

from __future__ import annotations

import io
import os
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from pyiceberg.manifest import (
    DataFile,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    ManifestWriterV1,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import (
    Operation,
    Snapshot,
    SnapshotSummaryCollector,
    Summary,
    update_snapshot_summaries,
)

from parquet_cow._tables.store import Store, path_of
from parquet_cow.iceberg._metrics import without_metrics

Manifests = Mapping[ManifestFile, list[ManifestEntry]]


class _DeleteManifestWriter(ManifestWriterV2):  # type: ignore[misc]
    def content(self) -> ManifestContent:
        return ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return {**super()._meta, "content": "deletes"}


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


def is_live(entry: ManifestEntry) -> bool:
    return bool(entry.status != ManifestEntryStatus.DELETED)


def schema_for(metadata: TableMetadata, spec: PartitionSpec) -> Schema:
    """The newest that still has a spec's columns."""
    sources, schemas = {field.source_id for field in spec.fields}, reversed(metadata.schemas)
    return next((s for s in (metadata.schema(), *schemas) if sources <= s.field_ids), Schema())


class SnapshotWriter:
    """`table` must not move while it works."""

    def __init__(self, table: Table, store: Store) -> None:
        self._table = table
        self._store = store
        self._metadata = table.metadata
        specs = table.metadata.specs().items()
        self._terms = {number: (schema_for(table.metadata, spec), spec) for number, spec in specs}
        self._id = table.metadata.new_snapshot_id()
        self._codec = table.properties.get("write.avro.compression-codec", "gzip")
        self._summary = SnapshotSummaryCollector()
        self._manifests: list[ManifestFile] = []
        self.written: list[str] = []

    def add(self, files: Iterable[DataFile]) -> None:
        by_spec = defaultdict(list)
        for file in files:
            entry = ManifestEntry(ManifestEntryStatus.ADDED, self._id, None, None, file)
            by_spec[file.spec_id].append(entry)
            self._summary.add_file(file, *self._terms[file.spec_id])
        for spec_id, entries in by_spec.items():
            self._write(spec_id, ManifestContent.DATA, entries)

    def carry(
        self, manifests: Manifests, removed: Set[str], renewed: Set[str] = frozenset()
    ) -> None:
        """Takes over the parent's manifests, less the `removed` files.

        Those named in `renewed` are written again, which drops their records of earlier removals.
        """
        for manifest, entries in manifests.items():
            live = list(filter(is_live, entries))
            is_touched = any(entry.data_file.file_path in removed for entry in live)
            if is_touched or (live and manifest.manifest_path in renewed):
                carried = [self._carried(e, e.data_file.file_path in removed) for e in live]
                self._write(manifest.partition_spec_id, manifest.content, carried)
            elif live:
                self._manifests.append(manifest)

    def _carried(self, entry: ManifestEntry, is_removed: bool) -> ManifestEntry:
        file, numbers = entry.data_file, (entry.sequence_number, entry.file_sequence_number)
        if not is_removed:
            return ManifestEntry(ManifestEntryStatus.EXISTING, entry.snapshot_id, *numbers, file)
        self._summary.remove_file(file, *self._terms[file.spec_id])
        return ManifestEntry(ManifestEntryStatus.DELETED, self._id, *numbers, without_metrics(file))

    def _output(self, name: str) -> _Output:
        self.written.append(self._table.location_provider().new_metadata_location(name))
        return _Output(self.written[-1], self._store)

    def _write(self, spec_id: int, content: ManifestContent, entries: list[ManifestEntry]) -> None:
        kind = ManifestWriterV1 if self._metadata.format_version == 1 else ManifestWriterV2
        if content == ManifestContent.DELETES:
            kind = _DeleteManifestWriter
        schema, spec = self._terms[spec_id]
        output = self._output(f"{uuid.uuid4()}-m0.avro")
        with kind(spec, schema, output, self._id, self._codec) as writer:
            # Left alone, it compresses each entry as a block, which is slow to write and to read.
            avro, block = writer._writer, list[ManifestEntry]()
            write_block, avro.write_block = avro.write_block, block.extend
            for entry in entries:
                writer.add_entry(entry)
            write_block(block)
        output.save()
        self._manifests.append(writer.to_manifest_file())

    def finish(self, properties: Mapping[str, str]) -> Snapshot:
        metadata, parent = self._metadata, self._metadata.current_snapshot()
        parent_id = parent.snapshot_id if parent else None
        sequence_number = metadata.next_sequence_number()
        output = self._output(f"snap-{self._id}-0-{uuid.uuid4()}.avro")
        with write_manifest_list(
            metadata.format_version, output, self._id, parent_id, sequence_number, self._codec
        ) as writer:
            writer.add_manifests(self._manifests)
        output.save()
        operation, counts = Operation.APPEND, self._summary.metrics
        if counts.removed_data_files or counts.removed_delete_files:
            operation = Operation.OVERWRITE if counts.added_data_files else Operation.DELETE
        summary = Summary(operation, **self._summary.build(), **properties)
        return Snapshot(
            snapshot_id=self._id,
            parent_snapshot_id=parent_id,
            manifest_list=self.written[-1],
            sequence_number=sequence_number,
            summary=update_snapshot_summaries(summary, parent.summary if parent else None),
            schema_id=metadata.current_schema_id,
        )

"""Reads and writes manifests and their lists, with pyiceberg's Avro and with version 3's fields.

pyiceberg has the schemas of that version, but reads all as version 2 and writes no later one.
Here records of every version have all the fields.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from pyiceberg import manifest as base
from pyiceberg.avro.codecs import AVRO_CODEC_KEY
from pyiceberg.conversions import from_bytes, to_bytes
from pyiceberg.io import FileIO, OutputFile
from pyiceberg.manifest import (
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
)
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.types import DoubleType, FloatType, IntegerType, ListType, NestedField, StructType

from parquet_cow.iceberg._avro import AvroOutput, reader_of
from parquet_cow.iceberg._stand_ins import reveal

_FILE = base.DATA_FILE_TYPE[3]
_PLACES = {field.name: place for place, field in enumerate(_FILE.fields)}
_LIST = base.MANIFEST_LIST_FILE_SCHEMAS[3]
# pyiceberg declares longs, which Java cannot read.
_EQUALITY_IDS = NestedField(135, "equality_ids", ListType(136, IntegerType(), True))


def _item(place: int) -> Any:
    return property(lambda self: self[place], lambda self, value: self.__setitem__(place, value))


class ContentFile(base.DataFile):  # type: ignore[misc]
    """Of data or of deletes. For a deletion vector, `file_path` may be that of many others."""

    first_row_id = _item(_PLACES["first_row_id"])
    referenced_data_file = _item(_PLACES["referenced_data_file"])
    content_offset = _item(_PLACES["content_offset"])
    content_size_in_bytes = _item(_PLACES["content_size_in_bytes"])

    @classmethod
    def of(cls, spec_id: int, **fields: Any) -> ContentFile:
        file: ContentFile = cls.from_args(3, **fields)
        file.spec_id = spec_id
        return file

    def with_fields(self, **fields: Any) -> ContentFile:
        file = ContentFile(*self._data)
        file.spec_id = self.spec_id
        for name, value in fields.items():
            file[_PLACES[name]] = value
        return file

    @property
    def is_vector(self) -> bool:
        is_puffin = self.file_format == FileFormat.PUFFIN
        return bool(is_puffin and self.content == DataFileContent.POSITION_DELETES)


class Manifest(base.ManifestFile):  # type: ignore[misc]
    first_row_id = _item(len(_LIST.fields) - 1)


_read_list = reader_of(
    _LIST, {-1: Manifest, 508: base.PartitionFieldSummary}, {517: ManifestContent}
)
_read_entries = reader_of(
    base.MANIFEST_ENTRY_SCHEMAS[3],
    {-1: ManifestEntry, 2: ContentFile},
    {0: ManifestEntryStatus, 101: FileFormat, 134: DataFileContent},
)


def is_live(entry: ManifestEntry) -> bool:
    return bool(entry.status != ManifestEntryStatus.DELETED)


def read_list(io: FileIO, location: str) -> list[Manifest]:
    return _read_list(io.new_input(location))


def manifests_of(io: FileIO, snapshot: Snapshot | None) -> list[Manifest]:
    return read_list(io, snapshot.manifest_list) if snapshot else []


def read_entries(io: FileIO, manifest: Manifest) -> list[ManifestEntry]:
    """Those of removed files too, each with the numbers that it inherits."""
    stored = _read_entries(io.new_input(manifest.manifest_path))
    entries = [base._inherit_from_manifest(entry, manifest) for entry in stored]
    if (row_id := manifest.first_row_id) is not None:
        for file in (entry.data_file for entry in entries if is_live(entry)):
            if file.first_row_id is None:
                file.first_row_id, row_id = row_id, row_id + file.record_count
    return entries


class ManifestWriter(base.ManifestWriterV2):  # type: ignore[misc]
    """Of one manifest, of any version and content."""

    def __init__(
        self,
        version: int,
        terms: tuple[Schema, PartitionSpec],
        output: OutputFile,
        snapshot_id: int,
        codec: str,
    ) -> None:
        super().__init__(terms[1], terms[0], output, snapshot_id, codec)
        self._version, self._content = version, ManifestContent.DATA

    @property
    def version(self) -> int:
        return self._version

    def content(self) -> ManifestContent:
        return self._content

    def _entry_schema(self, version: int) -> Schema:
        # A required column gives a null too: in a null struct, or by the transform `void`.
        parts = self._spec.partition_type(self._schema).fields
        partition = StructType(*(NestedField(p.field_id, p.name, p.field_type) for p in parts))
        file = base.data_file_with_partition(partition, version)
        fields = [_EQUALITY_IDS if field.name == "equality_ids" else field for field in file.fields]
        if version == 2 and self._content == ManifestContent.DELETES:
            fields.append(_FILE.field_by_name("referenced_data_file"))
        return base.manifest_entry_schema_with_data_file(version, StructType(*fields))

    def new_writer(self) -> AvroOutput:
        header = self._meta | {"content": ManifestContent(self._content).name.lower()}
        header["schema"] = reveal(header["schema"])
        header["schema-id"] = str(self._schema.schema_id)
        stored, held = self._entry_schema(self._version), self._entry_schema(3)
        return AvroOutput(self._output_file, stored, "manifest_entry", held, header)

    def prepare_entry(self, entry: ManifestEntry) -> ManifestEntry:
        return entry if self._version == 1 else super().prepare_entry(entry)

    def write(self, content: ManifestContent, entries: Iterable[ManifestEntry]) -> Manifest:
        self._content = content
        with self:
            # Left alone, it compresses each entry as a block, which is slow to write and to read.
            avro, block = self._writer, list[ManifestEntry]()
            write_block, avro.write_block = avro.write_block, block.extend
            for entry in entries:
                self.add_entry(entry)
            write_block(block)
        manifest = Manifest(*self.to_manifest_file()._data, None)
        fields = self._spec.partition_type(self._schema).fields
        for field, summary in zip(fields, manifest.partitions, strict=True):
            _span_zeros(field, summary)
        return manifest


def _span_zeros(field: NestedField, summary: base.PartitionFieldSummary) -> None:
    """To readers -0.0 is less than 0.0. pyiceberg takes whichever comes first as a bound."""
    if isinstance(datatype := field.field_type, FloatType | DoubleType):
        for place, zero in ((2, -0.0), (3, 0.0)):
            if summary[place] and from_bytes(datatype, summary[place]) == 0:
                summary[place] = to_bytes(datatype, zero)


def write_list(
    version: int, output: OutputFile, snapshot: Snapshot, manifests: Iterable[Manifest], codec: str
) -> int:
    """Numbers the new manifests, and the rows that have no ids. Gives how many ids that took."""
    listed, first, count = [Manifest(*m._data) for m in manifests], snapshot.first_row_id, 0
    for manifest in listed:
        if manifest.sequence_number == base.UNASSIGNED_SEQ:
            manifest.sequence_number = snapshot.sequence_number
        if manifest.min_sequence_number == base.UNASSIGNED_SEQ:
            manifest.min_sequence_number = snapshot.sequence_number
        is_data = manifest.content == ManifestContent.DATA
        if version > 2 and is_data and manifest.first_row_id is None:
            manifest.first_row_id = first + count
            count += manifest.added_rows_count + manifest.existing_rows_count
    numbers: Mapping[str, int | None] = {
        "format-version": version,
        "snapshot-id": snapshot.snapshot_id,
        "parent-snapshot-id": snapshot.parent_snapshot_id,
        **({"sequence-number": snapshot.sequence_number} if version > 1 else {}),
        **({"first-row-id": first} if version > 2 else {}),
    }
    header = {name: "null" if number is None else str(number) for name, number in numbers.items()}
    schema = base.MANIFEST_LIST_FILE_SCHEMAS[version]
    header[AVRO_CODEC_KEY] = codec
    with AvroOutput(output, schema, "manifest_file", _LIST, header) as avro:
        avro.write_block(listed)
    return count

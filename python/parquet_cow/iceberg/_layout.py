"""An Iceberg table's schema, partition specs and storage."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg import types
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.partitioning import PartitionFieldValue, PartitionKey
from pyiceberg.schema import Schema, index_by_id, make_compatible_name
from pyiceberg.table import Table
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.transforms import (
    BucketTransform,
    IdentityTransform,
    TimeTransform,
    TruncateTransform,
    UnknownTransform,
)
from pyiceberg.typedef import Record

from parquet_cow._tables.bounds import is_text
from parquet_cow._tables.fields import (
    Field,
    Route,
    as_variant,
    map_distinct,
    plain_values,
    refuse_hollow,
)
from parquet_cow._tables.layout import (
    DataFile,
    Layout,
    Partition,
    Transform,
    codec_of,
    small_file_size,
)
from parquet_cow._tables.store import Store, path_of
from parquet_cow._tables.vectors import read_vector
from parquet_cow.errors import CorruptError, UnsupportedError
from parquet_cow.iceberg import _settings
from parquet_cow.iceberg._manifests import ContentFile
from parquet_cow.iceberg._stand_ins import reveal
from parquet_cow.storage import Storage
from parquet_cow.table import EqualityDeletes, Lineage

_LINEAGE = Lineage("_row_id", "_last_updated_sequence_number", 2147483540, 2147483539)
# The library refuses any other by its name.
_ENCRYPTIONS = {"none": None, "s3": "AES256", "kms": "aws:kms", "dsse-kms": "aws:kms:dsse"}


def storage_of(properties: Mapping[str, str]) -> Storage:
    """The settings that the table's own FileIO has."""

    def setting(name: str) -> str | None:
        return properties.get(f"s3.{name}") or properties.get(f"client.{name}")

    def is_on(name: str) -> bool:
        return str(setting(name)).lower() == "true"

    encryption = (setting("sse.type") or "none").lower()
    return Storage(
        endpoint=setting("endpoint"),
        region=setting("region"),
        profile=setting("profile-name"),
        access_key_id=setting("access-key-id"),
        secret_access_key=setting("secret-access-key"),
        session_token=setting("session-token"),
        addressing="host" if is_on("force-virtual-addressing") else "auto",
        anonymous=is_on("anonymous"),
        encryption=_ENCRYPTIONS.get(encryption, f"s3.sse.type={encryption}"),
        # Under the type "custom" this property is a secret.
        kms_key_id=setting("sse.key") if encryption.endswith("kms") else None,
    )


def store_of(table: Table, store: Store) -> Store:
    return replace(store, storage=storage_of(table.io.properties))


def _aliases(mapping: list[MappedField]) -> dict[int | None, tuple[str, ...]]:
    found = {field.field_id: tuple(field.names) for field in mapping}
    for field in mapping:
        found |= _aliases(field.fields)
    return found


def _names(schemas: list[Schema]) -> dict[int, set[str]]:
    found = defaultdict[int, set[str]](set)
    for schema in schemas:
        for number, field in index_by_id(schema).items():
            found[number] |= {field.name, make_compatible_name(field.name)}
    return found


def _spatial(datatype: types.IcebergType) -> dict[str, Any]:
    """Or the variant for which a geometry stands in."""
    kind, _, rest = reveal(str(datatype)).replace("'", "").partition("(")
    if kind == "variant":
        return {"kind": kind}
    crs, edges = rest.removesuffix(")").strip(), None
    if kind == "geography":
        crs, _, edges = (part.strip() for part in crs.partition(","))
        edges = edges.lower() or "spherical"
    return {"type": pa.large_binary(), "crs": "" if crs == "OGC:CRS84" else crs, "edges": edges}


def _field(
    source: types.NestedField,
    aliases: dict[int | None, tuple[str, ...]] | None,
    names: dict[int, set[str]],
    version: int,
) -> Field:
    datatype = source.field_type
    shape: dict[str, Any]
    if isinstance(datatype, types.StructType):
        shape, parts = {"kind": "struct"}, list(datatype.fields)
    elif isinstance(datatype, types.ListType):
        shape, parts = {"kind": "list"}, [datatype.element_field]
    elif isinstance(datatype, types.MapType):
        shape, parts = {"kind": "map"}, [datatype.key_field, datatype.value_field]
    elif isinstance(datatype, types.GeometryType | types.GeographyType):
        shape, parts = _spatial(datatype), []
    else:
        shape, parts = {"type": schema_to_pyarrow(datatype)}, []
        defaults = [_plain(source.initial_default), _plain(source.write_default)]
        initial, write = plain_values(pa.array(defaults, shape["type"]))
        shape |= {"initial_default": initial, "write_default": write}
    field = Field(
        name=source.name,
        stored_name="" if isinstance(datatype, types.UnknownType) else source.name,
        id=source.field_id,
        nullable=not source.required,
        aliases=(source.name,) if aliases is None else aliases.get(source.field_id, ()),
        former_names=tuple(sorted(names[source.field_id])),
        children=tuple(_field(part, aliases, names, version) for part in parts),
        is_always_stored=version > 2,
        **shape,
    )
    return as_variant(field) if field.kind == "variant" else field


def partition_of(entry: Any) -> Partition:
    """Of one of pyiceberg's data files."""
    values = (entry.partition[i] for i in range(len(entry.partition)))
    return Partition(entry.spec_id, tuple(map(_plain, values)))


@dataclass(frozen=True, kw_only=True, eq=False)
class _WithVector(DataFile):
    vector: ContentFile


def data_file_of(entry: ContentFile, sequence_number: int, deletes: Collection[Any]) -> DataFile:
    """Until the first commit after an upgrade, a file's rows have neither ids nor versions."""
    vectors = [file for file in deletes if file.is_vector]
    if len(vectors) > 1:
        raise CorruptError(f"{entry.file_path}: it has {len(vectors)} deletion vectors")
    return (partial(_WithVector, vector=vectors[0]) if vectors else DataFile)(
        path=path_of(entry.file_path),
        name=entry.file_path,
        size=entry.file_size_in_bytes,
        partition=partition_of(entry),
        deletes=tuple(sorted(path_of(file.file_path) for file in deletes)),
        entry=entry,
        first_row_id=entry.first_row_id,
        row_version=None if entry.first_row_id is None else sequence_number,
    )


def _plain(value: Any) -> Any:
    return value.bytes if isinstance(value, uuid.UUID) else value


def _apply(transform: Any, source: types.IcebergType, column: pa.Array) -> pa.Array:
    """pyiceberg's kernels give some moments before 1970 the wrong day."""
    if isinstance(transform, IdentityTransform):
        return column
    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        # Nanoseconds fall into the partition of their microsecond.
        column = pc.floor_temporal(column.cast(pa.timestamp("ns")), unit="microsecond")
        column, source = column.cast(pa.timestamp("us")), types.TimestampType()
    if isinstance(transform, BucketTransform | TruncateTransform):
        return transform.pyarrow_transform(source)(column)
    if isinstance(transform, TimeTransform) and pa.types.is_timestamp(column.type):
        column = pc.floor_temporal(column.cast(pa.timestamp(column.type.unit)), unit="hour")
    return map_distinct(column, transform.transform(source), None)


class _Key(PartitionKey):  # type: ignore[misc]
    """Of values that are transformed already."""

    @property
    def partition(self) -> Record:
        return Record(*(field.value for field in self.field_values))


def root_of(table: Table, schema: Schema) -> Field:
    """Of any of the table's schemas."""
    mapping, names = table.name_mapping(), _names(table.metadata.schemas)
    aliases = _aliases(list(mapping)) if mapping else None
    return Field(
        kind="struct",
        children=tuple(_field(f, aliases, names, table.format_version) for f in schema.fields),
    )


class IcebergLayout(Layout):
    equality: Mapping[str, Field] = {}
    """By path, the columns that each live file of equality deletes compares."""

    def __init__(self, table: Table, store: Store) -> None:
        metadata = table.metadata
        self.schema = metadata.schema()
        self.specs = metadata.specs()
        self.properties = dict(metadata.properties)
        self._locations = table.location_provider()
        self.version = version = metadata.format_version
        self.root = root_of(table, self.schema)
        refuse_hollow(self.root)
        self.routes = {route[-1].id: route for route in self.root.leaves()}
        self.spec = metadata.default_spec_id
        self.matching = "id_or_alias" if table.name_mapping() else "id"
        self.store = store
        self.lineage = _LINEAGE if version > 2 else None
        self._deletes: dict[str, dict[str, pa.ListScalar]] = {}
        self.codec = codec_of(self.properties, "write.parquet.compression-codec", "zstd")
        self.small_file_size = small_file_size(self.properties)
        self.file_size = max(
            0, _settings.number(self.properties, "write.target-file-size-bytes", 0)
        )
        self.codec_level = _settings.number(self.properties, "write.parquet.compression-level", 0)

    def partitioning(self, spec: int) -> list[Transform]:
        fields = []
        # A superseded file may outlast its spec.
        for field in self.specs[spec].fields if spec in self.specs else ():
            if isinstance(field.transform, UnknownTransform):
                raise UnsupportedError(f'partition "{field.name}" has an unknown transform')
            source = self.routes.get(field.source_id)
            datatype = self.schema.find_type(field.source_id) if source else None
            name = f"{field.transform}({field.source_id})"
            apply = partial(_apply, field.transform, datatype)
            fields.append(Transform(name, source, apply, field.transform == IdentityTransform()))
        return fields

    def place(self, partition: Partition, file_name: str) -> tuple[str, str]:
        spec, key = self.specs[partition.spec], None
        if spec.fields and all(field.source_id in self.routes for field in spec.fields):
            key = _Key(
                list(map(PartitionFieldValue, spec.fields, partition.values)), spec, self.schema
            )
        name = self._locations.new_data_location(file_name, key)
        return path_of(name), name

    def bounds(self, files: Sequence[DataFile], route: Route) -> list[list[Any]] | None:
        """Those of floats leave NaN out, and writers disagree on the order of UUIDs."""
        leaf = route[-1]
        is_number = pa.types.is_integer(leaf.type) or pa.types.is_temporal(leaf.type)
        if not is_number and not is_text(leaf.type):
            return None

        def decode(bound: bytes) -> int | str:
            if not is_number:
                return bound.decode()
            # It has four bytes where a long was an int, or a timestamp a date.
            number = int.from_bytes(bound, "little", signed=True)
            if len(bound) == 4 and pa.types.is_timestamp(leaf.type):
                return int(pa.scalar(number, pa.date32()).cast(leaf.type).value)
            return number

        sides = (
            ((getattr(file.entry, side, None) or {}).get(leaf.id) for file in files)
            for side in ("lower_bounds", "upper_bounds")
        )
        return [[None if bound is None else decode(bound) for bound in side] for side in sides]

    def deleted_rows(self, file: DataFile) -> pa.ChunkedArray:
        """One file of deletes may serve many, so it is read once."""
        if isinstance(file, _WithVector):
            path, place = path_of(file.vector.file_path), file.vector.content_offset
            size, count = file.vector.content_size_in_bytes, file.vector.record_count
            return pa.chunked_array([read_vector(self.store, path, place, size, count)])
        paths = [path for path in file.deletes if path not in self.equality]
        for path in set(paths) - self._deletes.keys():
            rows = pa.table(self.store.open(path).read(["file_path", "pos"]))
            groups = rows.group_by("file_path").aggregate([("pos", "list")])
            names = groups["file_path"].to_pylist()
            self._deletes[path] = dict(zip(names, groups["pos_list"], strict=True))
        found = (self._deletes[path].get(file.name) for path in paths)
        return pa.chunked_array([held.values for held in found if held], pa.int64())

    def equality_deletes(self, file: DataFile) -> Sequence[EqualityDeletes]:
        sets = defaultdict[int, list[str]](list)
        for path in filter(self.equality.__contains__, file.deletes):
            sets[id(self.equality[path])].append(path)
        return [EqualityDeletes(self.equality[p[0]].arrow().type, p) for p in sets.values()]

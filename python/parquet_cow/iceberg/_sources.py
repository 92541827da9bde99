"""What a migration reads: a Delta table or a Hive directory."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal
from urllib.parse import unquote

import pyarrow as pa

from parquet_cow._tables.bounds import is_text
from parquet_cow._tables.fields import Field, nest, parse
from parquet_cow._tables.store import Store
from parquet_cow.dataset import Dataset, list_files
from parquet_cow.delta._features import refuse_features
from parquet_cow.delta._layout import DeltaLayout
from parquet_cow.delta._log import Action, replay
from parquet_cow.delta._vectors import Vector
from parquet_cow.errors import InvalidArgumentError, UnsupportedError
from parquet_cow.iceberg._recount import delta_adds, hive_files
from parquet_cow.table import NULL_PARTITION


@dataclass(frozen=True)
class SourceFile:
    path: str
    partition: tuple[Any, ...]
    rows: int | None = None
    """As a log counts them, hidden ones too."""
    vector: Vector | None = None


@dataclass(frozen=True)
class Source:
    root: Field
    partition_columns: list[str]
    files: list[SourceFile]
    recount: Callable[[], list[SourceFile]]
    """The files again, for a reconciliation that does not trust `files`."""
    has_ids: bool = False
    """Its columns are found by their field ids, and not by their aliases."""


def read_source(
    store: Store, location: str, partition_types: Mapping[str, pa.DataType], version: int
) -> Source:
    """For a table of this format version."""
    is_delta = store.storage.is_directory(f"{location}/_delta_log")
    source = (
        _delta(store, location) if is_delta else _hive(store, location, partition_types, version)
    )
    for name in partition_types:
        if is_delta or name not in source.partition_columns:
            raise InvalidArgumentError(f'"{name}" is no partition column of a Hive directory')
    return source


def _delta(store: Store, location: str) -> Source:
    state = replay(store, location)
    refuse_features(location, state, "read")
    layout = DeltaLayout(location, store, state)

    def files_of(adds: list[Action]) -> list[SourceFile]:
        return [
            SourceFile(
                file.path,
                file.partition.values,
                file.entry.statistics.get("numRecords"),
                layout.vector_of(file.entry.action),
            )
            for file in layout.files_of(adds)
        ]

    names = [field.name for field in layout.partition_fields.values()]
    files, has_ids = files_of(state.adds), layout.matching == "id"
    return Source(layout.root, names, files, lambda: files_of(delta_adds(layout, state)), has_ids)


def _hive(store: Store, location: str, types: Mapping[str, pa.DataType], version: int) -> Source:
    paths = list_files(Dataset(location, storage=store.storage))
    named = [_partition_texts(path.removeprefix(location)) for path in paths]
    names = list(named[0])
    schemas = []
    for path in paths:
        file = store.open(path)
        info = file.describe()
        has_int96 = any(column.physical_type == "INT96" for column in info.columns)
        held = (field for field in pa.schema(file.schema) if field.name not in names)
        schemas.append(pa.schema(_portable(field, has_int96, version) for field in held))
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as cause:
        raise UnsupportedError(f"{location}: the files' schemas disagree: {cause}") from cause

    parted = tuple(
        Field(name=n, type=types.get(n) or _infer([found[n] for found in named])) for n in names
    )

    def files_of(paths: list[str]) -> list[SourceFile]:
        if not names or not paths:
            return [SourceFile(path, ()) for path in paths]
        named = [_partition_texts(path.removeprefix(location)) for path in paths]
        texts = [[found.get(name) for found in named] for name in names]
        return list(map(SourceFile, paths, parse(texts, [*parted])))

    root = Field(kind="struct", children=(*map(_field, schema), *parted))
    return Source(
        root, names, files_of(paths), lambda: files_of(hive_files(store, location, paths))
    )


def _partition_texts(relative: str) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in relative.split("/")[:-1] if "=" in folder)
    return {
        unquote(name): None if text == NULL_PARTITION else unquote(text) for name, _, text in pairs
    }


def _infer(texts: list[str | None]) -> pa.DataType:
    """Only where the type spells every value as the path does: 007 stays text."""
    given = {text for text in texts if text is not None}
    if given and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in given):
        return pa.int64()
    with suppress(ValueError):
        if given and all(str(date.fromisoformat(text)) == text for text in given):
            return pa.date32()
    return pa.string()


def kind_of(datatype: pa.DataType) -> Literal["leaf", "struct", "list", "map"]:
    if pa.types.is_struct(datatype):
        return "struct"
    if pa.types.is_map(datatype):
        return "map"
    return "list" if hasattr(datatype, "value_field") else "leaf"


def parts_of(datatype: pa.DataType) -> list[pa.Field]:
    if pa.types.is_map(datatype):
        return [datatype.key_field, datatype.item_field]
    return [datatype.field(i) for i in range(datatype.num_fields)]


def _portable(field: pa.Field, has_int96: bool, version: int, *, is_key: bool = False) -> pa.Field:
    """In the nearest types that Iceberg has, and optional, as another file may lack it."""
    datatype = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if (kind := kind_of(datatype)) != "leaf":
        parts = [
            _portable(part, has_int96, version, is_key=kind == "map" and i == 0)
            for i, part in enumerate(parts_of(datatype))
        ]
        datatype = nest(kind, parts)
    elif has_int96 and datatype == pa.timestamp("ns"):
        # An INT96 is an instant, and may lie outside the years that nanoseconds reach.
        datatype = pa.timestamp("us", "UTC")
    else:
        datatype = iceberg_type(field.name, datatype, version)
    return pa.field(field.name, datatype, not is_key)


def iceberg_type(name: str, datatype: pa.DataType, version: int) -> pa.DataType:
    """The narrowest that holds every value of a leaf's type."""
    types = pa.types
    if types.is_integer(datatype):
        bits = datatype.bit_width + types.is_unsigned_integer(datatype)
        return pa.int32() if bits <= 32 else pa.int64() if bits <= 64 else pa.decimal128(20, 0)
    if types.is_floating(datatype):
        return pa.float64() if datatype.bit_width == 64 else pa.float32()
    if types.is_decimal(datatype) and datatype.precision <= 38:
        return pa.decimal128(datatype.precision, datatype.scale)
    if types.is_time(datatype):
        return pa.time64("us")
    if types.is_timestamp(datatype):
        unit = "ns" if datatype.unit == "ns" and version > 2 else "us"
        return pa.timestamp(unit, datatype.tz and "UTC")
    if types.is_date(datatype):
        return pa.date32()
    if is_text(datatype) or getattr(datatype, "extension_name", None) == "arrow.json":
        return pa.string()
    if datatype in (pa.binary(), pa.large_binary(), pa.binary_view()):
        return pa.binary()
    if datatype == pa.null() and version < 3:
        raise UnsupportedError(f'column "{name}" is void, which takes Iceberg\'s format version 3')
    if datatype in (pa.bool_(), pa.uuid(), pa.null()) or types.is_fixed_size_binary(datatype):
        return datatype
    raise UnsupportedError(f'column "{name}" is a {datatype}, for which Iceberg has no type')


def _field(field: pa.Field) -> Field:
    kind = kind_of(field.type)
    # A column with nothing but nulls could be anything.
    datatype = pa.string() if pa.types.is_null(field.type) else field.type
    return Field(
        name=field.name,
        kind=kind,
        type=datatype if kind == "leaf" else None,
        nullable=field.nullable,
        aliases=(field.name,),
        children=tuple(map(_field, parts_of(field.type))),
    )

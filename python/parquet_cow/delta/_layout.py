"""A Delta table's schema, partitions and storage."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.compute as pc

from parquet_cow._tables.fields import (
    Field,
    Route,
    as_variant,
    parse,
    plain_values,
    refuse_hollow,
    spell,
)
from parquet_cow._tables.layout import (
    DataFile,
    Layout,
    NewFile,
    Outcome,
    Partition,
    Transform,
    codec_of,
    small_file_size,
)
from parquet_cow._tables.store import Store, path_of
from parquet_cow.delta._log import Action, Record, State
from parquet_cow.delta._row_tracking import lineage_of
from parquet_cow.delta._rules import DeltaRules
from parquet_cow.delta._statistics import (
    Statistician,
    clustering_columns,
    indexed_columns,
    logged_bound,
)
from parquet_cow.delta._vectors import Vector
from parquet_cow.errors import BadBatchError, UnsupportedError
from parquet_cow.storage import Storage
from parquet_cow.table import NULL_PARTITION

_MICROSECONDS_A_DAY = 86_400_000_000
_DAYS_OF_FOUR_DIGIT_YEARS = range(-719_162, 2_932_897)
_FORMER = Partition(1, ())
"""Of a file that was written when the table had other partition columns, or other types."""
TYPES = {
    "boolean": pa.bool_(),
    "byte": pa.int8(),
    "short": pa.int16(),
    "integer": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
}


def storage_of(options: Mapping[str, str] | None) -> Storage:
    """From deltalake's storage options."""
    settings = {name.lower().removeprefix("aws_"): text for name, text in (options or {}).items()}

    def is_on(name: str) -> bool:
        return str(settings.get(name)).lower() in ("1", "true", "on", "yes", "y")

    bucket_key = "sse_bucket_key_enabled"
    return Storage(
        endpoint=settings.get("endpoint_url") or settings.get("endpoint"),
        region=settings.get("region") or settings.get("default_region"),
        profile=settings.get("profile"),
        access_key_id=settings.get("access_key_id"),
        secret_access_key=settings.get("secret_access_key"),
        session_token=settings.get("session_token") or settings.get("token"),
        addressing="host" if is_on("virtual_hosted_style_request") else "auto",
        anonymous=is_on("skip_signature"),
        ca_file=settings.get("certificate_path"),
        encryption=settings.get("server_side_encryption"),
        kms_key_id=settings.get("sse_kms_key_id"),
        kms_bucket_key=is_on(bucket_key) if bucket_key in settings else None,
    )


def _field(name: str, datatype: Any, nullable: bool, notes: Action, mapping: str) -> Field:
    """`mapping` is the mode of column mapping."""
    notes = {} if mapping == "none" else notes
    stored = notes.get("delta.columnMapping.physicalName", name)
    field = Field(
        name=name,
        nullable=nullable,
        id=notes.get("delta.columnMapping.id"),
        stored_name=stored,
        aliases=(stored,),
    )
    if isinstance(datatype, str):
        if digits := re.fullmatch(r"decimal\((\d+), *(\d+)\)", datatype):
            return replace(field, type=pa.decimal128(int(digits[1]), int(digits[2])))
        if datatype == "variant":
            return as_variant(field)
        if datatype == "void":
            return replace(field, type=pa.null(), stored_name="", aliases=())
        if datatype in TYPES:
            return replace(field, type=TYPES[datatype])
    elif datatype["type"] == "struct":
        parts = [
            (f["name"], f["type"], f["nullable"], f.get("metadata") or {})
            for f in datatype["fields"]
        ]
        return replace(field, kind="struct", children=tuple(_field(*p, mapping) for p in parts))
    elif datatype["type"] == "array":
        element = _field("element", datatype["elementType"], datatype["containsNull"], {}, mapping)
        return replace(field, kind="list", children=(element,))
    elif datatype["type"] == "map":
        key = _field("key", datatype["keyType"], False, {}, mapping)
        value = _field("value", datatype["valueType"], datatype["valueContainsNull"], {}, mapping)
        return replace(field, kind="map", children=(key, value))
    raise UnsupportedError(f'column "{name}" has the type {datatype}, which is not supported')


def _never_shredded(field: Field) -> Field:
    if field.kind == "variant":
        parts = (replace(part, is_always_stored=True) for part in field.children)
        return replace(field, children=tuple(parts))
    return replace(field, children=tuple(map(_never_shredded, field.children)))


def _identity(field: Field, column: pa.Array) -> pa.Array:
    least, most = (plain_values(pa.array([pick(column)]))[0] for pick in (pc.min, pc.max))
    if least == "":
        raise BadBatchError("Delta Lake reads an empty partition value as null, so give null")
    if pa.types.is_temporal(field.type):
        unit = 1 if pa.types.is_date(field.type) else _MICROSECONDS_A_DAY
        if any(value // unit not in _DAYS_OF_FOUR_DIGIT_YEARS for value in (least, most)):
            raise BadBatchError(f'column "{field.name}": a partition lies in the years 1 to 9999')
    return column


def _is_instant(field: Field) -> bool:
    return bool(pa.types.is_timestamp(field.type) and field.type.tz)


class DeltaLayout(Layout):
    """A listed file's entry is a `Record`, and a new file's is the text of its statistics."""

    spec = 0

    def __init__(self, location: str, store: Store, state: State) -> None:
        settings, partition_columns = (
            state.metadata["configuration"],
            state.metadata["partitionColumns"],
        )
        self.location = location
        self.store = store
        self.settings, self._schema = dict(settings), state.schema
        self.change_column = "_change_type" if state.is_on("delta.enableChangeDataFeed") else None
        self._clustering = state.domains.get("delta.clustering")
        self.codec = codec_of(settings, "delta.parquet.compression.codec", "snappy")
        self.lineage = lineage_of(state)
        self.append_only = "appendOnly" if state.is_on("delta.appendOnly") else None
        self.small_file_size = 0 if self.append_only else small_file_size(settings)
        mapping = settings.get("delta.columnMapping.mode", "none").lower()
        self._is_mapped = mapping != "none"
        self.matching = "id" if mapping == "id" else "name"
        root = _field("", state.schema, False, {}, mapping)
        refuse_hollow(root)
        if not state.is_on("delta.enableVariantShredding"):
            root = _never_shredded(root)
        parted = {name.lower() for name in partition_columns}
        columns = [
            replace(f, stored_name="", aliases=()) if f.name.lower() in parted else f
            for f in root.children
        ]
        self.root = replace(root, children=tuple(columns))
        by_name = {
            new.name.lower(): (old, new) for old, new in zip(root.children, columns, strict=True)
        }
        pairs = [by_name[name.lower()] for name in partition_columns]
        self.partition_fields = {old.aliases[0]: new for old, new in pairs}
        """By their names in the log."""
        for field in self.partition_fields.values():
            if field.type == pa.binary():
                raise UnsupportedError(f'the partition column "{field.name}" is binary')

    def partitioning(self, spec: int) -> list[Transform]:
        fields = self.partition_fields.values() if spec == self.spec else ()
        return [Transform(f.name, (f,), partial(_identity, f), True) for f in fields]

    def partition_texts(self, partition: Partition) -> dict[str, str | None]:
        pairs = zip(self.partition_fields.items(), partition.values, strict=True)
        return {name: None if v is None else spell(v, field.type) for (name, field), v in pairs}

    def place(self, partition: Partition, file_name: str) -> tuple[str, str]:
        folders = (
            f"{quote(name, safe='')}={NULL_PARTITION if text is None else quote(text, safe='')}/"
            for name, text in self.partition_texts(partition).items()
        )
        # No reader could tell a column by a directory that has its physical name.
        relative = ("" if self._is_mapped else "".join(folders)) + file_name
        return f"{self.location}/{relative}", quote(relative, safe="/=")

    def place_changes(self, partition: Partition, file_name: str) -> tuple[str, str]:
        name = "_change_data/" + self.place(partition, file_name)[1]
        return self.path_of(name), name

    def rules(self) -> DeltaRules:
        return DeltaRules(self._schema, self.settings, pa.schema(self.root.arrow().type))

    def path_of(self, name: str) -> str:
        """A name in the log is a URI, which may be relative."""
        if re.match(r"[a-zA-Z][\w+.-]*:/|/", name):
            return path_of(unquote(name))
        return f"{self.location}/{unquote(name)}"

    def files_of(self, actions: Sequence[Action]) -> list[DataFile]:
        """Of actions as the log spells them."""
        partitions = self.parse_partitions([a.get("partitionValues") or {} for a in actions])
        files = map(self._file_of, actions, partitions)
        vectors = map(self.vector_of, actions)
        pairs = zip(files, vectors, strict=True)
        return [replace(file, deletes=(v.identity,)) if v else file for file, v in pairs]

    def vector_of(self, action: Action) -> Vector | None:
        return Vector.of(action, self.path_of)

    def deleted_rows(self, file: DataFile) -> pa.ChunkedArray:
        vector = self.vector_of(file.entry.action)
        return pa.chunked_array([vector.positions(self.store)] if vector else [], pa.int64())

    def former_files(self, actions: Sequence[Action]) -> list[DataFile]:
        """Of actions that may be older than the table's schema."""

        @cache
        def partition_of(pairs: tuple[tuple[str, str | None], ...]) -> Partition:
            with suppress(BadBatchError):
                if dict(pairs).keys() == self.partition_fields.keys():
                    return self.parse_partitions([dict(pairs)])[0]
            return _FORMER

        maps = (action.get("partitionValues") or {} for action in actions)
        return list(map(self._file_of, actions, (partition_of(tuple(m.items())) for m in maps)))

    def _file_of(self, action: Action, partition: Partition) -> DataFile:
        name, size, entry = action["path"], action.get("size") or 0, Record(action)
        return DataFile(
            path=self.path_of(name),
            name=name,
            size=size,
            partition=partition,
            entry=entry,
            first_row_id=action.get("baseRowId") if self.lineage else None,
            row_version=action.get("defaultRowCommitVersion"),
            cohort=self._cohort_of(action.get("partitionValues") or {}),
        )

    def _cohort_of(self, texts: Mapping[str, str | None]) -> str | None:
        """A timestamp with no zone is in its reader's, so only the same text means the same."""
        instants = [texts.get(n) or "" for n, f in self.partition_fields.items() if _is_instant(f)]
        is_zoneless = any(text and not text.endswith("Z") for text in instants)
        return "\n".join(instants) if is_zoneless else None

    def parse_partitions(self, texts: Sequence[Mapping[str, str | None]]) -> list[Partition]:
        fields = self.partition_fields
        if not fields or not texts:
            return [Partition(0, ())] * len(texts)
        columns = [[held.get(name) or None for held in texts] for name in fields]
        return [Partition(0, values) for values in parse(columns, [*fields.values()])]

    @cached_property
    def _indexed_columns(self) -> list[Route]:
        chosen = indexed_columns(self.root, self.settings)
        clustered = clustering_columns(self.root, self._clustering)
        return chosen + [route for route in clustered if route not in chosen]

    def describe(self, outcome: Outcome, new: NewFile) -> str:
        return Statistician(self, outcome, new).text(self._indexed_columns)

    def bounds(self, files: Sequence[DataFile], route: Route) -> list[list[Any]] | None:
        sides = ("minValues", "maxValues")
        return [[logged_bound(file, side, route) for file in files] for side in sides]

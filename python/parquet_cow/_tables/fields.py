"""A table's columns, and their values as table formats count them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal
from uuid import UUID

import pyarrow as pa

from parquet_cow import table
from parquet_cow.errors import UnsupportedError
from parquet_cow.file import File

FIELD_ID = b"PARQUET:field_id"


@dataclass(frozen=True, kw_only=True)
class Field:
    """A column or a part of one, as table.h describes it. The table is a struct with no name."""

    name: str = ""
    kind: Literal["leaf", "struct", "list", "map", "variant"] = "leaf"
    type: pa.DataType = None
    """Of a leaf."""
    children: tuple[Field, ...] = ()
    nullable: bool = True
    id: int | None = None
    stored_name: str = ""
    aliases: tuple[str, ...] = ()
    former_names: tuple[str, ...] = ()
    initial_default: Any = None
    """This and the next are plain values."""
    write_default: Any = None
    is_always_stored: bool = False
    crs: str | None = None
    edges: str | None = None

    def arrow(self) -> pa.Field:
        notes: dict[str | bytes, str | bytes] = {
            table.STORED_NAME_KEY: self.stored_name,
            table.ALIASES_KEY: "".join(f"{name}\0" for name in self.aliases),
            table.FORMER_NAMES_KEY: "".join(f"{name}\0" for name in self.former_names),
        }
        if self.id is not None:
            notes[FIELD_ID] = str(self.id)
        spatial = {table.CRS_KEY: self.crs, table.EDGES_KEY: self.edges}
        notes |= {key: text for key, text in spatial.items() if text is not None}
        if self.is_always_stored:
            notes[table.ALWAYS_STORED_KEY] = "true"
        for key, value in (
            (table.INITIAL_DEFAULT_KEY, self.initial_default),
            (table.WRITE_DEFAULT_KEY, self.write_default),
        ):
            if value is not None:
                notes[key] = spell(value, self.type).encode(errors="surrogateescape")
        if self.kind == "variant":
            notes["ARROW:extension:name"] = "arrow.parquet.variant"
        parts = [child.arrow() for child in self.children]
        datatype = self.type if self.kind == "leaf" else nest(self.kind, parts)
        return pa.field(self.name, datatype, self.nullable, notes)

    def leaves(self) -> Iterator[Route]:
        """The ways to the leaves that lie in no list or map."""
        for child in self.children:
            if child.kind == "leaf":
                yield (child,)
            elif child.kind == "struct":
                yield from ((child, *rest) for rest in child.leaves())


Route = tuple[Field, ...]


def as_variant(field: Field) -> Field:
    part = Field(type=pa.binary(), nullable=False, is_always_stored=field.is_always_stored)
    parts = (
        replace(part, name=name, stored_name=name, aliases=(name,))
        for name in ("metadata", "value")
    )
    return replace(field, kind="variant", children=tuple(parts))


def refuse_hollow(field: Field, name: str = "the table") -> None:
    """Files leave out what is void, and then could not tell what lies around it."""
    is_void = [child.type == pa.null() for child in field.children]
    if any(is_void) and (field.kind != "struct" or all(is_void)):
        raise UnsupportedError(f"{name} has a void part where no file could leave it out")
    for child in field.children:
        refuse_hollow(child, name if field.name else f'column "{child.name}"')


def name_of(route: Route) -> str:
    return ".".join(field.name for field in route)


def id_of(field: pa.Field) -> int | None:
    text = (field.metadata or {}).get(FIELD_ID)
    return None if text is None else int(text)


def nest(kind: str, parts: list[pa.Field]) -> pa.DataType:
    if kind in ("struct", "variant"):
        return pa.struct(parts)
    return pa.list_(*parts) if kind == "list" else pa.map_(*parts)


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """As table formats count them: dates and times are integers, and a UUID is its bytes."""
    if isinstance(column.type, pa.BaseExtensionType):
        return column.cast(column.type.storage_type)
    if pa.types.is_temporal(column.type):
        return column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return column


def plain_values(column: pa.ChunkedArray) -> list[Any]:
    return list(plain(column).to_pylist())


def map_distinct(column: pa.Array, call: Callable[[Any], Any], result: pa.DataType) -> pa.Array:
    """Makes the call once for each plain value. Nulls stay."""
    encoded = plain(column).dictionary_encode()
    return pa.array(map(call, encoded.dictionary.to_pylist()), result).take(encoded.indices)


def spell(value: Any, datatype: pa.DataType = None) -> str:
    """A plain value, as both a batch and Delta's log may spell it."""
    if isinstance(value, bytes):
        is_uuid = datatype == pa.uuid()
        return str(UUID(bytes=value)) if is_uuid else value.decode(errors="surrogateescape")
    if isinstance(value, Decimal):
        return format(value, "f")
    if datatype is None or isinstance(value, str) or pa.types.is_integer(datatype):
        return str(value)
    if pa.types.is_timestamp(datatype) and datatype.tz:
        # With no zone, a reader would take an instant to be in its own.
        return spell(value, pa.timestamp(datatype.unit)).replace(" ", "T") + "Z"
    text = str(pa.scalar(value, datatype).cast(pa.string()).as_py())
    return text.replace("nan", "NaN").replace("inf", "Infinity")


def parse(texts: list[list[str | None]], fields: list[Field]) -> list[tuple[Any, ...]]:
    """Rows of plain values, from columns of text, by the rules of a batch."""
    schema = pa.schema((field.name, field.type) for field in fields)
    edit = File.create(schema, codec="none").edit()
    edit.append(pa.table([pa.array(column, pa.string()) for column in texts], schema.names))
    columns = pa.table(File.from_bytes(edit.to_bytes()).read()).cast(schema).columns
    return list(zip(*map(plain_values, columns), strict=True))

"""Changes to a table's columns, made in its schema as JSON, which both formats spell much alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from parquet_cow.errors import UnsupportedError
from parquet_cow.table import ColumnChange

Json = dict[str, Any]


@dataclass(frozen=True)
class Change:
    """A `ColumnChange` that can be made more than once."""

    path: tuple[str, ...]
    added: pa.Field | None
    new_name: str | None

    @staticmethod
    def of(change: ColumnChange) -> Change:
        added = pa.schema(change.added).field(0) if change.added else None
        return Change(change.path, added, change.new_name)

    def refusal(self, cause: str) -> UnsupportedError:
        verb = "added" if self.added else "renamed" if self.new_name else "dropped"
        return UnsupportedError(f'column "{".".join(self.path)}" cannot be {verb}: {cause}')


def _named(struct: Json, name: str) -> Json:
    fields: list[Json] = struct["fields"]
    return next(field for field in fields if field["name"] == name)


def _struct_at(datatype: Json, path: Sequence[str]) -> Json:
    for name in path:
        if datatype["type"] == "struct":
            datatype = _named(datatype, name)["type"]
        else:
            datatype = datatype.get(name) or datatype[f"{name}Type"]
    return datatype


def apply(schema: Json, changes: Sequence[Change], make: Callable[[Change], Json]) -> None:
    """Makes them in `schema`. `make` spells the field that one adds."""
    structs = [_struct_at(schema, change.path[:-1]) for change in changes]
    pairs = [*zip(changes, structs, strict=True)]
    fields = [make(c) if c.added else _named(struct, c.path[-1]) for c, struct in pairs]
    for (change, struct), field in zip(pairs, fields, strict=True):
        if change.added:
            struct["fields"].append(field)
        elif change.new_name:
            field["name"] = change.new_name
        else:
            struct["fields"].remove(field)


def name_after(name: str, changes: Sequence[Change]) -> str | None:
    """What becomes of a dotted name in a table's settings. None if its column is dropped."""
    parts = name.split(".")
    after: list[str | None] = [*parts]
    for change in changes:
        path = ".".join(change.path).lower().split(".")
        if not change.added and [part.lower() for part in parts[: len(path)]] == path:
            own = change.path[-1].count(".") + 1
            after[len(path) - own : len(path)] = [change.new_name, *[""] * (own - 1)]
    return None if None in after else ".".join(filter(None, after))


def signed(datatype: pa.DataType) -> pa.DataType:
    """The type that holds its values, for those that neither format has."""
    wider = {
        pa.uint8(): pa.int16(),
        pa.uint16(): pa.int32(),
        pa.uint32(): pa.int64(),
        pa.uint64(): pa.decimal128(20, 0),
        pa.float16(): pa.float32(),
    }
    if isinstance(datatype, pa.JsonType):
        return pa.string()
    is_plain = pa.types.is_integer(datatype) or pa.types.is_floating(datatype)
    return wider.get(datatype, datatype) if is_plain else datatype


def partition_columns(changes: Sequence[Change], names: Sequence[str]) -> list[str]:
    """As a new table spells them. Only a batch that creates nothing may lack one."""
    added = {change.path[0].lower(): change.path[0] for change in changes}
    return [added[name.lower()] for name in names if name.lower() in added]

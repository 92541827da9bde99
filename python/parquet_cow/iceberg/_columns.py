"""The metadata of an Iceberg table once its columns have changed, and the updates that make it.

pyiceberg's own `update_schema` takes a name from one field of the name mapping to give it to
another. Files with no field ids would then show the one's values as the other's.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import count
from typing import Any

import pyarrow as pa
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.table.name_mapping import create_mapping_from_schema
from pyiceberg.table.update import (
    AddSchemaUpdate,
    AssertLastAssignedFieldId,
    RemovePropertiesUpdate,
    SetCurrentSchemaUpdate,
    SetPropertiesUpdate,
)

from parquet_cow._tables.columns import Change, Json, apply, name_after, signed
from parquet_cow._tables.fields import Field
from parquet_cow.errors import UnsupportedError
from parquet_cow.iceberg._layout import IcebergLayout

_MAPPING = "schema.name-mapping.default"
_OF_A_COLUMN = re.compile(r"(write\.(?:metadata\.metrics|parquet\.[\w-]+)\.column\.)(.+)")
_TYPES = (
    ("boolean", pa.types.is_boolean),
    ("long", pa.types.is_int64),
    ("int", pa.types.is_integer),
    ("float", pa.types.is_float32),
    ("double", pa.types.is_float64),
    ("date", pa.types.is_date),
    ("time", pa.types.is_time),
    ("string", pa.types.is_string),
    ("binary", pa.types.is_binary),
    ("uuid", pa.uuid().equals),
)


def _field(given: pa.Field, ids: Iterator[int], change: Change) -> Json:
    field = {"id": next(ids), "name": given.name, "required": False}
    return field | {"type": _type(given.type, ids, change)}


def _type(given: pa.DataType, ids: Iterator[int], change: Change) -> Any:
    def part(name: str, datatype: pa.DataType) -> Json:
        return {f"{name}-id": next(ids), name: _type(datatype, ids, change)}

    given = signed(given)
    if pa.types.is_struct(given):
        return {"type": "struct", "fields": [_field(each, ids, change) for each in given]}
    if pa.types.is_map(given):
        parts = part("key", given.key_type) | part("value", given.item_type)
        return {"type": "map", **parts, "value-required": False}
    if pa.types.is_list(given):
        return {"type": "list", **part("element", given.value_type), "element-required": False}
    if pa.types.is_timestamp(given):
        return "timestamptz" if given.tz else "timestamp"
    if pa.types.is_decimal(given) and given.precision <= 38:
        return f"decimal({given.precision}, {given.scale})"
    if pa.types.is_fixed_size_binary(given):
        return f"fixed[{given.byte_width}]"
    for name, is_it in _TYPES:
        if is_it(given):
            return name
    raise change.refusal(f"Iceberg has no type for {given}")


def _validated(spelt: Json) -> Schema:
    try:
        return Schema.model_validate_json(json.dumps(spelt))
    except ValueError as cause:
        if twice := re.search(r"multiple fields for name (.*): \d+ and", str(cause)):
            raise UnsupportedError(
                f'Iceberg cannot tell a column "{twice[1]}" from the field with that path'
            ) from cause
        raise


def schema_of(changes: Sequence[Change]) -> Schema:
    """Of a new table, to which they add the columns."""
    ids = count(1)
    fields = [_field(change.added, ids, change) for change in changes]
    return _validated({"type": "struct", "fields": fields})


def _ids_in(field: Field) -> set[int | None]:
    return {field.id}.union(*map(_ids_in, field.children))


def _obstacles(table: Table, layout: IcebergLayout, change: Change) -> Iterator[str]:
    name = change.new_name or change.path[-1]
    specs = table.specs().values()
    takes_name = (change.added or change.new_name) and len(change.path) == 1
    if takes_name and any(field.name == name for spec in specs for field in spec.fields):
        yield f'a partition field is called "{name}"'
    if change.added:
        return
    if layout.branch:
        yield "all branches share the table's schema, so name none"
    if change.new_name:
        return
    field = layout.root
    for step in change.path:
        field = next(child for child in field.children if child.name == step)
    ids = _ids_in(field)
    if any(each.source_id in ids for spec in specs for each in spec.fields):
        yield "a partition spec of the table has it"
    if any(each.source_id in ids for each in table.sort_order().fields):
        yield "the table is sorted by it"
    if ids.intersection(table.schema().identifier_field_ids):
        yield "it is one of the table's identifier fields"
    if any(ids & _ids_in(columns) - {None} for columns in layout.equality.values()):
        yield "equality deletes compare it: compact the table first"


def _extend(mapping: list[Json], wanted: list[Json]) -> None:
    """Gives each field its present name too, unless files may have that for another."""
    taken = {name for entry in mapping for name in entry["names"]}
    known = {entry.get("field-id"): entry for entry in mapping}
    for field in wanted:
        names = [name for name in field["names"] if name not in taken]
        if not (entry := known.get(field["field-id"])):
            mapping += [field] if names else []
            continue
        entry["names"] += names
        if field.get("fields"):
            _extend(entry.setdefault("fields", []), field["fields"])


def _properties(table: Table, schema: Schema, changes: Sequence[Change]) -> dict[str, str]:
    properties = {}
    for key, value in table.properties.items():
        if not (match := _OF_A_COLUMN.fullmatch(key)):
            properties[key] = value
        elif name := name_after(match[2], changes):
            properties[match[1] + name] = value
    if _MAPPING in properties:
        mapping = json.loads(properties[_MAPPING])
        _extend(mapping, json.loads(create_mapping_from_schema(schema).model_dump_json()))
        properties[_MAPPING] = json.dumps(mapping, separators=(",", ":"))
    return properties


class Alteration:
    def __init__(self, table: Table, layout: IcebergLayout, changes: Sequence[Change]) -> None:
        for change in changes:
            for obstacle in _obstacles(table, layout, change):
                raise change.refusal(obstacle)
        metadata = table.metadata
        spelt, ids = (
            json.loads(table.schema().model_dump_json()),
            count(metadata.last_column_id + 1),
        )
        apply(spelt, changes, lambda change: _field(change.added, ids, change))
        spelt["schema-id"] = max(known.schema_id for known in metadata.schemas) + 1
        made = _validated(spelt)
        # A server gives a schema that the table has had its old number.
        schema = next((known for known in metadata.schemas if known == made), made)
        added = [schema] if schema is made else []

        before, after = table.properties, _properties(table, schema, changes)
        settings = {key: value for key, value in after.items() if before.get(key) != value}
        removals = sorted(before.keys() - after.keys())
        self.requirements = (
            AssertLastAssignedFieldId(last_assigned_field_id=metadata.last_column_id),
        )
        self.updates = (
            *(AddSchemaUpdate(schema=new) for new in added),
            SetCurrentSchemaUpdate(schema_id=-1 if added else schema.schema_id),
            *([SetPropertiesUpdate(updates=settings)] if settings else []),
            *([RemovePropertiesUpdate(removals=removals)] if removals else []),
        )
        self.table = copy(table)
        """As it will be, but for its snapshots."""
        self.table.metadata = metadata.model_copy(
            update={
                "schemas": [*metadata.schemas, *added],
                "current_schema_id": schema.schema_id,
                "properties": after,
            }
        )

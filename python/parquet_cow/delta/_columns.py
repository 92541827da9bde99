"""The metadata and the protocol of a Delta table once its columns have changed."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from parquet_cow._tables.columns import Change, apply, name_after, signed
from parquet_cow.delta._layout import TYPES, DeltaLayout
from parquet_cow.delta._log import Action, State, field_notes
from parquet_cow.delta._statistics import clustering_columns

_ID, _PHYSICAL_NAME = "delta.columnMapping.id", "delta.columnMapping.physicalName"
_LAST_ID = "delta.columnMapping.maxColumnId"
_STATISTICS = "delta.dataSkippingStatsColumns"
_NOT_IN_FILES = re.compile(r"[ ,;{}()\n\t=]")
_OF_THE_FEED = ("_change_type", "_commit_version", "_commit_timestamp")
# What each version of the protocol brought, before it listed features.
_OF_WRITERS = {
    2: ("appendOnly", "invariants"),
    3: ("checkConstraints",),
    4: ("changeDataFeed", "generatedColumns"),
    5: ("columnMapping",),
    6: ("identityColumns",),
}


class _Speller:
    """Spells new fields. With column mapping, it gives each an id and a physical name."""

    def __init__(self, state: State, operation_id: str) -> None:
        settings = state.metadata["configuration"]
        mode = settings.get("delta.columnMapping.mode", "none").lower()
        # Readers ignore a mode that was set without the protocol and the physical names.
        has_names = any(_PHYSICAL_NAME in notes for notes in field_notes(state.schema))
        self.is_mapped = mode != "none" and has_names
        ids = (notes.get(_ID, 0) for notes in field_notes(state.schema))
        self.last_id = max([int(settings.get(_LAST_ID, 0)), *ids])
        self.has_local_times = False
        self._seed = uuid.UUID(operation_id)

    def check_name(self, name: str, change: Change) -> None:
        if not self.is_mapped and (found := _NOT_IN_FILES.search(name)):
            raise change.refusal(f"a name with {found[0]!r} needs a table with column mapping")

    def field(self, given: pa.Field, change: Change) -> Action:
        self.check_name(given.name, change)
        notes = {}
        if self.is_mapped:
            self.last_id += 1
            name = f"col-{uuid.uuid5(self._seed, str(self.last_id))}"
            notes = {_ID: self.last_id, _PHYSICAL_NAME: name}
        datatype = self._type(signed(given.type), change)
        return {"name": given.name, "type": datatype, "nullable": True, "metadata": notes}

    def _type(self, given: pa.DataType, change: Change) -> Any:
        spell = partial(self._type, change=change)
        if pa.types.is_struct(given):
            return {"type": "struct", "fields": [self.field(part, change) for part in given]}
        if pa.types.is_map(given):
            key, value = spell(signed(given.key_type)), spell(signed(given.item_type))
            return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}
        if pa.types.is_list(given):
            element = spell(signed(given.value_type))
            return {"type": "array", "elementType": element, "containsNull": True}
        if pa.types.is_timestamp(given):
            self.has_local_times |= not given.tz
            return "timestamp" if given.tz else "timestamp_ntz"
        if pa.types.is_decimal(given) and given.precision <= 38:
            return f"decimal({given.precision},{given.scale})"
        if pa.types.is_fixed_size_binary(given) or given == pa.uuid():
            return "binary"
        for name, datatype in TYPES.items():
            if datatype == given:
                return name
        raise change.refusal(f"Delta Lake has no type for {given}")


def _with_feature(protocol: Action, name: str) -> Action:
    """For one that readers need too."""
    reader, writer = protocol["minReaderVersion"], protocol["minWriterVersion"]
    implied = [each for version, all_ in _OF_WRITERS.items() if version <= writer for each in all_]
    writers = protocol.get("writerFeatures") or () if writer == 7 else implied
    readers = protocol.get("readerFeatures") or () if reader == 3 else ()
    if name in readers:
        return protocol
    if "columnMapping" in writers:
        readers = [*readers, "columnMapping"]
    return {
        "minReaderVersion": 3,
        "minWriterVersion": 7,
        "readerFeatures": sorted({*readers, name}),
        "writerFeatures": sorted({*writers, name}),
    }


def _obstacles(state: State, layout: DeltaLayout, change: Change, is_mapped: bool) -> Iterator[str]:
    path = change.path
    column: Action = next((f for f in state.schema["fields"] if f["name"] == path[0]), {})
    if len(path) > 1 and "__CHAR_VARCHAR_TYPE_STRING" in (column.get("metadata") or {}):
        yield "its column has a char or varchar in it"
    name = path[0] if change.added else change.new_name or ""
    if layout.change_column and len(path) == 1 and name.lower() in _OF_THE_FEED:
        yield f'the change data feed needs the name "{name}"'
    if change.added:
        return
    if title := layout.rules().reader_of(path[0]):
        yield f"{title} reads it"
    if change.new_name and is_mapped:
        return
    for route in clustering_columns(layout.root, state.domains.get("delta.clustering")):
        if tuple(field.name for field in route[: len(path)]) == path:
            yield "the table is clustered by it"
    if change.new_name and layout.change_column:
        yield "without column mapping, the change data feed would lose its earlier values"


def alter(state: State, layout: DeltaLayout, changes: Sequence[Change], operation_id: str) -> State:
    speller = _Speller(state, operation_id)
    for change in changes:
        for obstacle in _obstacles(state, layout, change, speller.is_mapped):
            raise change.refusal(obstacle)
        speller.check_name(change.new_name or "", change)
    schema = json.loads(state.metadata["schemaString"])
    apply(schema, changes, lambda change: speller.field(change.added, change))

    settings = dict(state.metadata["configuration"])
    if speller.is_mapped:
        settings[_LAST_ID] = str(speller.last_id)
    names = [name.strip().replace("`", "") for name in settings.get(_STATISTICS, "").split(",")]
    if (after := [name_after(name, changes) for name in names]) != names:
        quoted = (re.sub(r"[^.]*[^\w.][^.]*", r"`\g<0>`", name) for name in after if name)
        settings[_STATISTICS] = ",".join(quoted)
        if not any(after):
            del settings[_STATISTICS]
    text = json.dumps(schema, separators=(",", ":"))
    metadata = state.metadata | {"schemaString": text, "configuration": settings}
    protocol = state.protocol
    if speller.has_local_times:
        protocol = _with_feature(protocol, "timestampNtz")
    return replace(state, metadata=metadata, protocol=protocol)

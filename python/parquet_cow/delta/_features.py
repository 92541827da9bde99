"""Refuses, by name, the features of a Delta table that a change would not honour."""

from __future__ import annotations

from collections.abc import Iterator

from parquet_cow.delta._log import State, field_notes
from parquet_cow.delta._widening import unknown_changes
from parquet_cow.errors import UnsupportedError

# These ask nothing of a change, or nothing unless the table uses them, which is checked below.
_KNOWN = {
    "allowColumnDefaults",
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "clustering",
    "columnMapping",
    "deletionVectors",
    "domainMetadata",
    "generatedColumns",
    "identityColumns",
    "inCommitTimestamp",
    "invariants",
    "rowTracking",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
}


def _maps_without_feature(state: State) -> bool:
    """Spark would follow the setting and other readers the protocol, to different columns."""
    protocol, mode = state.protocol, state.metadata["configuration"].get("delta.columnMapping.mode")
    features = protocol.get("readerFeatures") or ()
    return (
        str(mode).lower() in ("name", "id")
        and protocol["minReaderVersion"] != 2
        and "columnMapping" not in features
        and any("delta.columnMapping.physicalName" in notes for notes in field_notes(state.schema))
    )


def _in_the_way(state: State, operation: str) -> Iterator[str]:
    protocol = state.protocol
    reader, writer = protocol["minReaderVersion"], protocol.get("minWriterVersion")
    writes = operation != "read"
    if reader > 3 or (writes and writer not in range(8)):
        yield f"protocol ({reader}, {writer})"
    yield from set(protocol.get("readerFeatures") or ()) - _KNOWN
    yield from unknown_changes(state.schema)
    if _maps_without_feature(state):
        yield "delta.columnMapping.mode without the protocol's columnMapping"
    if not writes:
        return
    yield from set(protocol.get("writerFeatures") or ()) - _KNOWN
    # Only its work shows whether an upsert does more than insert.
    if state.is_on("delta.appendOnly") and operation not in ("upsert", "compact", "alter"):
        yield "appendOnly"


def refuse_features(location: str, state: State, operation: str) -> None:
    if operation == "index":
        return
    if names := sorted(set(_in_the_way(state, operation))):
        raise UnsupportedError(
            f"{location}: the table uses {', '.join(names)}, so this {operation} is refused"
        )

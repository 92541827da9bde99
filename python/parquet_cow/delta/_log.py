"""Reads the actions in a Delta log as they are spelt, which deltalake does not show."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from parquet_cow._tables.bounds import is_text
from parquet_cow._tables.store import S3, Store, in_parallel, path_of
from parquet_cow.errors import CorruptError

Action = dict[str, Any]
_CHECKPOINT = re.compile(
    r"\d{20}\.checkpoint(?:\.\d{10}\.(\d{10})|\.[0-9a-f-]{36})?\.(?:parquet|json)"
)
_OF_A_FILE = (
    *("path", "partitionValues", "size", "stats", "stats_parsed", "tags"),
    *("deletionVector", "baseRowId", "defaultRowCommitVersion"),
)
_OF_THE_TABLE = ("protocol", "metaData", "domainMetadata", "sidecar.path")
_LIVE = [*_OF_THE_TABLE, *(f"add.{name}" for name in _OF_A_FILE)]
_TOMBSTONES = [f"remove.{name}" for name in _OF_A_FILE]


@dataclass(frozen=True)
class LogFile:
    path: str
    name: str
    version: int

    @property
    def has_actions(self) -> bool:
        return self.name.endswith((".json", ".parquet", ".crc"))

    @property
    def is_entry(self) -> bool:
        return self.name == entry_name(self.version)

    @property
    def is_checkpoint(self) -> bool:
        return bool(_CHECKPOINT.fullmatch(self.name))

    @property
    def is_sidecar(self) -> bool:
        return self.name.startswith("_sidecars/")


def entry_name(version: int) -> str:
    return f"{version:020}.json"


def log_files(store: Store, location: str) -> list[LogFile]:
    """Those that belong to a version, in order."""
    log = f"{location}/_delta_log"
    named = ((path, path[len(log) + 1 :]) for path in store.files(log))
    return [LogFile(p, name, int(name[:20])) for p, name in named if re.match(r"\d{20}\.", name)]


def read_actions(store: Store, path: str, *, tombstones: bool = True) -> list[Action]:
    """Of a checkpoint, one for each row. Of a version's checksum, the actions that it repeats."""
    data = store.storage.read(path)
    try:
        if path.endswith(".parquet"):
            return list(_rows(data, _LIVE + _TOMBSTONES if tombstones else _LIVE))
        if path.endswith(".crc"):
            return list(_repeated(dict(json.loads(data))))
        return [dict(json.loads(line)) for line in data.splitlines() if line.strip()]
    except (OSError, TypeError, ValueError) as cause:
        raise CorruptError(f"{path}: this part of the log is damaged: {cause}") from cause


def _repeated(checksum: Action) -> Iterator[Action]:
    yield {"metaData": checksum.get("metadata")}
    yield from ({"domainMetadata": domain} for domain in checksum.get("domainMetadata") or ())
    yield from ({"add": add} for add in checksum.get("allFiles") or ())


def sidecars_of(file: LogFile, actions: list[Action]) -> list[str]:
    names = (a["sidecar"]["path"].rpartition("/")[2] for a in actions if a.get("sidecar"))
    return [f"{file.path.removesuffix(file.name)}_sidecars/{unquote(name)}" for name in names]


def _rows(checkpoint: bytes, parts: list[str]) -> Iterator[Action]:
    for batch in pq.ParquetFile(pa.py_buffer(checkpoint)).iter_batches(columns=parts):
        for row in _plain(batch.to_struct_array()).to_pylist():
            yield {kind: _with_dicts(action) for kind, action in row.items() if action}


def _with_dicts(action: Action) -> Action:
    """pyarrow takes ten times as long to give maps as dicts."""
    for name in ("partitionValues", "configuration"):
        if name in action and "domain" not in action:
            action[name] = dict(action[name] or ())
    if action.get("tags") is not None:
        action["tags"] = dict(action["tags"])
    if action.get("format"):
        action["format"]["options"] = dict(action["format"].get("options") or ())
    return action


def _plain(array: pa.Array) -> pa.Array:
    """Without the bounds that prune nothing, of which Python cannot hold every value."""
    kind = array.type
    if pa.types.is_struct(kind) and kind.num_fields:
        parts = list(map(_plain, array.flatten()))
        return pa.StructArray.from_arrays(parts, kind.names, mask=array.is_null())
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    is_plain = is_number or is_text(kind) or pa.types.is_boolean(kind)
    return array if is_plain or kind.num_fields else pa.nulls(len(array))


@dataclass
class Record:
    """What the log says of a file."""

    action: Action

    @cached_property
    def statistics(self) -> Action:
        with suppress(TypeError, ValueError):
            return dict(self.action.get("stats_parsed") or json.loads(self.action.get("stats", "")))
        return {}


@dataclass
class State:
    """The table at its last version."""

    version: int
    protocol: Action
    metadata: Action
    adds: list[Action]
    domains: dict[str, str]
    """The configuration of each that is not removed."""
    head: tuple[str, bytes]
    """The path and the bytes of the last file that was replayed."""

    @cached_property
    def schema(self) -> Action:
        return dict(json.loads(self.metadata["schemaString"]))

    def has_feature(self, name: str) -> bool:
        """Whether the protocol lists it. An older protocol lists none."""
        return name in (self.protocol.get("writerFeatures") or ())

    def is_on(self, setting: str) -> bool:
        return str(self.metadata["configuration"].get(setting)).lower() == "true"


def field_notes(datatype: Any) -> Iterator[Action]:
    """The metadata of each field of a schema, at any depth."""
    if isinstance(datatype, dict):
        for field in datatype.get("fields", ()):
            yield field.get("metadata") or {}
            yield from field_notes(field["type"])
        for part in ("elementType", "keyType", "valueType"):
            yield from field_notes(datatype.get(part))


def replay(store: Store, location: str) -> State:
    # Other writers add and remove files between the listing and the reads, and during the listing.
    for _ in range(2):
        with suppress(CorruptError, FileNotFoundError):
            return _replay(store, location)
    return _replay(store, location)


def _replay(store: Store, location: str) -> State:
    files = log_files(store, location)
    entries = {file.version: file for file in files if file.is_entry}
    needed = _last_checkpoint(store, files)
    first = needed[0].version + 1 if needed else 0
    last = max([0, first - 1, *entries])
    for version in range(first, last + 1):
        if version not in entries:
            raise CorruptError(f"{location}: the log lacks version {version}")
        needed.append(entries[version])
    head = entries.get(last, needed[-1]).path
    head_bytes = store.storage.read(head)
    latest: dict[str, Action] = {}
    adds: dict[object, Action] = {}
    domains: dict[str, Action] = {}
    # On a disk, threads take longer to start than the entries to read.
    each = in_parallel if location.startswith(S3) else map
    for actions in each(lambda file: _with_sidecars(store, file), needed):
        for action in actions:
            latest |= action
            if domain := action.get("domainMetadata"):
                domains[domain["domain"]] = domain
            if "remove" in action:
                adds.pop(_identity(action["remove"]), None)
        adds |= {_identity(action["add"]): action["add"] for action in actions if "add" in action}
    if "protocol" not in latest or "metaData" not in latest:
        raise CorruptError(f"{location}: the log has no protocol or no metadata")
    metadata = latest["metaData"] | {"configuration": latest["metaData"].get("configuration") or {}}
    kept = {name: d["configuration"] for name, d in domains.items() if not d.get("removed")}
    return State(last, latest["protocol"], metadata, [*adds.values()], kept, (head, head_bytes))


def _with_sidecars(store: Store, file: LogFile) -> list[Action]:
    actions = read_actions(store, file.path, tombstones=False)
    for path in sidecars_of(file, actions):
        actions += read_actions(store, path, tombstones=False)
    return [{kind: part for kind, part in action.items() if part} for action in actions]


def _identity(action: Action) -> tuple[object, ...]:
    vector = action.get("deletionVector") or {}
    path = unquote(action["path"])
    # Spark takes an absolute path with and without its scheme for one file.
    path = path_of(path) if path.startswith("file:") else path
    return path, vector.get("pathOrInlineDv"), vector.get("offset")


def _last_checkpoint(store: Store, files: list[LogFile]) -> list[LogFile]:
    """The parts of the newest that is whole. A writer that fails may leave one empty."""
    groups: dict[tuple[int, int, str], list[LogFile]] = {}
    for file in files:
        if match := _CHECKPOINT.fullmatch(file.name):
            key = (file.version, int(match[1] or 1), "" if match[1] else file.name)
            groups.setdefault(key, []).append(file)
    for key, parts in sorted(groups.items(), reverse=True):
        if len(parts) == key[1] and all(store.storage.read(part.path, 1) for part in parts):
            return parts
    return []

"""Reads a Delta table's live files through deltalake, and commits their replacements.

deltalake cannot commit a removal with an addition, so the log entry is written here.
"""

from __future__ import annotations

import json
import logging
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, TableNotFoundError

from parquet_cow import __version__
from parquet_cow._arguments import Path
from parquet_cow._tables.bounds import is_text
from parquet_cow._tables.delta_layout import DeltaLayout, storage_of
from parquet_cow._tables.delta_log import Action, entry_name
from parquet_cow._tables.fields import column_at, plain_values
from parquet_cow._tables.history import History
from parquet_cow._tables.layout import DataFile, NewFile, Outcome, Partition
from parquet_cow._tables.plan import LostRace, Plan, Request
from parquet_cow._tables.store import S3, path_of
from parquet_cow.delta._features import refuse_features
from parquet_cow.delta._history import DeltaHistory
from parquet_cow.errors import (
    CommitUnknownError,
    ConflictError,
    InvalidArgumentError,
    UnsupportedError,
)

Target = DeltaTable | Path
_OPERATIONS = {
    "update": "UPDATE",
    "upsert": "MERGE",
    "delete": "DELETE",
    "forget": "DELETE",
    "redact": "UPDATE",
}
_log = logging.getLogger("parquet_cow")


def load(target: Target, storage_options: Mapping[str, str] | None = None) -> DeltaTable:
    if isinstance(target, DeltaTable):
        target.update_incremental()
        return target
    if not isinstance(target, str | os.PathLike):
        raise TypeError(f"the target must be a DeltaTable or a path, not {type(target).__name__}")
    try:
        return DeltaTable(os.fspath(target), storage_options=dict(storage_options or {}) or None)
    except TableNotFoundError as cause:
        raise InvalidArgumentError(f"{os.fspath(target)} is no Delta table: {cause}") from cause


class DeltaPlan(Plan):
    layout: DeltaLayout

    def __init__(self, target: Target, request: Request) -> None:
        """Brings a `DeltaTable` up to date, now and after a commit."""
        super().__init__(request)
        self.table = table = load(target)
        self.storage_options = dict(table._storage_options or {})
        self.location = path_of(unquote(table.table_uri))
        self.version: int = table.version()
        metadata, schema = table.metadata(), json.loads(table.schema().to_json())
        self.settings: dict[str, str] = metadata.configuration
        self._shape = (
            metadata.id,
            schema,
            metadata.partition_columns,
            self.settings,
            table.protocol(),
        )
        refuse_features(self.location, table.protocol(), schema, self.settings, self.operation)
        if self.location.startswith(S3):
            self._refuse_storage_settings()
        store = request.store(storage_of(self.storage_options))
        self.layout = DeltaLayout(
            self.location, store, schema, metadata.partition_columns, self.settings
        )
        self.files = self._live_files()

    def _refuse_storage_settings(self) -> None:
        for name, text in (os.environ | self.storage_options).items():
            # Writers that share a lock would not notice a commit that is made without it.
            if name.upper() == "AWS_S3_LOCKING_PROVIDER" and text:
                raise UnsupportedError(f"{self.location}: commits through {text} are not supported")
        for name in self.storage_options:
            if name.lower().endswith(("role_arn", "proxy_url", "sse_customer_key_base64")):
                raise UnsupportedError(
                    f"{self.location}: the storage option {name} is not supported"
                )

    def _live_files(self) -> list[DataFile]:
        if not self.table.file_uris():
            return []
        adds = pa.table(self.table.get_add_actions())
        values = [
            plain_values(column_at(adds, ["partition", name]))
            for name in self.layout.partition_fields
        ]
        sides = {"minValues": "min", "maxValues": "max", "size": "size_bytes"}
        entries = pa.table(
            {
                side: _prunable(adds[name])
                for side, name in sides.items()
                if name in adds.column_names
            }
        ).to_pylist()
        return [
            DataFile(
                path=self.layout.path_of(name),
                name=name,
                partition=Partition(0, tuple(None if v[i] == "" else v[i] for v in values)),
                entry=entries[i],
            )
            for i, name in enumerate(adds["path"].to_pylist())
        ]

    def again(self) -> DeltaPlan:
        return DeltaPlan(self.table, self.request)

    def history(self) -> History:
        return DeltaHistory(self)

    def has_shape_of(self, other: Plan) -> bool:
        return isinstance(other, DeltaPlan) and self._shape == other._shape

    def _stage(self, outcomes: Sequence[Outcome]) -> Callable[[], int]:
        now = time.time_ns() // 1_000_000
        actions = [{"remove": self._remove(o.old, now)} for o in outcomes if o.old]
        actions += [{"add": self._add(o.new, now)} for o in outcomes if o.new]
        return self.stage_entry(_OPERATIONS[self.operation], actions)

    def _remove(self, file: DataFile, now: int) -> Action:
        assert file.partition is not None
        # Empty means null too, and a null here makes deltalake write a malformed checkpoint.
        texts = self.layout.partition_texts(file.partition)
        return {
            "path": file.name,
            "deletionTimestamp": now,
            "dataChange": True,
            "extendedFileMetadata": True,
            "partitionValues": {name: text or "" for name, text in texts.items()},
            "size": file.entry["size"],
        }

    def _add(self, new: NewFile, now: int) -> Action:
        return {
            "path": new.name,
            "partitionValues": self.layout.partition_texts(new.partition),
            "size": new.info.size,
            "modificationTime": now,
            "dataChange": True,
            "stats": new.entry,
        }

    def stage_entry(self, operation: str, actions: list[Action]) -> Callable[[], int]:
        """The entry names no key and no predicate: the log outlives the rows."""
        info = {
            "timestamp": time.time_ns() // 1_000_000,
            "operation": operation,
            "operationParameters": {},
            "readVersion": self.version,
            "isolationLevel": "Serializable",
            "isBlindAppend": False,
            "engineInfo": f"parquet_cow/{__version__}",
            "txnId": self.operation_id,
        }
        lines = (json.dumps(a, separators=(",", ":")) for a in ({"commitInfo": info}, *actions))
        entry = "".join(line + "\n" for line in lines).encode()
        version = self.version + 1
        path = f"{self.location}/_delta_log/{entry_name(version)}"

        def publish() -> int:
            if self._is_cleaned_away():
                raise LostRace
            try:
                self.layout.store.storage.create(path, entry)
            except (CommitUnknownError, ConflictError) as failure:
                self._settle(path, entry, failure)
            self._tidy(version)
            return version

        return publish

    def _is_cleaned_away(self) -> bool:
        """After a purge, the name of the next version may be free though the table is past it."""
        log, store = f"{self.location}/_delta_log", self.layout.store
        if store.stamp(f"{log}/{entry_name(self.version)}"):
            return False
        self.table.update_incremental()
        return bool(self.table.version() > self.version)

    def _settle(self, path: str, entry: bytes, failure: Exception) -> None:
        """Returns if the entry is ours after all, as when only the reply to a request was lost."""
        try:
            is_ours = self.layout.store.read(path) == entry
        except OSError:
            raise CommitUnknownError(
                f"{path} was not confirmed ({failure}). The commit has happened if an entry's "
                f"txnId is {self.operation_id}"
            ) from failure
        if not is_ours:
            raise LostRace from failure

    def _tidy(self, version: int) -> None:
        """The commit stands, whatever happens here."""
        try:
            self.table.load_as_version(version)
            with suppress(ValueError, ZeroDivisionError):
                if version % int(self.settings.get("delta.checkpointInterval", "100")) == 0:
                    self.table.create_checkpoint()
        except (DeltaError, OSError) as cause:
            _log.warning("version %d is committed, but has no checkpoint: %s", version, cause)


def _prunable(column: pa.ChunkedArray) -> pa.Array:
    """Only the numbers and the text of a column of bounds, which may be nested."""
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_struct(array.type) and array.type.num_fields:
        parts = list(map(_prunable, array.flatten()))
        return pa.StructArray.from_arrays(parts, [field.name for field in array.type])
    is_useful = (
        pa.types.is_integer(array.type) or pa.types.is_floating(array.type) or is_text(array.type)
    )
    return array if is_useful else pa.nulls(len(array))

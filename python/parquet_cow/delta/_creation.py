"""A Delta table that does not exist is one with no columns, whose first commit is version 0."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from parquet_cow._tables.columns import partition_columns
from parquet_cow._tables.store import Store, path_of
from parquet_cow.delta._log import State, log_files
from parquet_cow.delta._plan import DeltaPlan
from parquet_cow.errors import InvalidArgumentError

# Hidden files, and those of a creator that has yet to commit.
_NOT_DATA = re.compile(r"(^|/)[._][^/=]*(/|$)|(^|/)[0-9a-f-]{36}-[0-9a-f]{16}\.parquet$")


def _schema_of(*names: str) -> str:
    fields = [{"name": name, "type": "long", "nullable": True} for name in names]
    return json.dumps({"type": "struct", "fields": fields})


class NewDeltaPlan(DeltaPlan):
    def __init__(
        self,
        path: str,
        store: Store,
        partition_by: Sequence[str],
        storage_options: Mapping[str, str] | None = None,
    ) -> None:
        self._partition_by = partition_by
        self._settle(path, path_of(path), storage_options or {}, store)

    def _replay(self) -> State:
        self.is_absent = not log_files(self.store, self.location)
        if not self.is_absent:
            return super()._replay()
        names = (path[len(self.location) :] for path in self.store.files(self.location))
        if not all(map(_NOT_DATA.search, names)):
            raise InvalidArgumentError(f"{self.location} is no Delta table, and holds other files")
        metadata = {
            "id": self.operation_id,
            "format": {"provider": "parquet", "options": {}},
            "schemaString": _schema_of("none"),  # a layout needs a column
            "partitionColumns": [],
            "configuration": {},
            "createdTime": time.time_ns() // 1_000_000,
        }
        protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
        return State(-1, protocol, metadata, [], {}, ("", b""))

    def _alter(self) -> None:
        if self.is_absent:
            names = partition_columns(self.changes, self._partition_by)
            blank = {"schemaString": _schema_of(), "partitionColumns": names}
            self.state = replace(self.state, metadata=self.state.metadata | blank)
        super()._alter()
        if self.is_absent:
            self._alterations = {"protocol": self.state.protocol} | self._alterations


def plan_creation(target: object, store: Store, partition_by: Sequence[str]) -> DeltaPlan:
    """`target` is a table or a path, or from the command a path and its storage options."""
    path, options = target if isinstance(target, tuple) else (target, None)
    if not isinstance(path, str | os.PathLike):
        return DeltaPlan(path, store)
    return NewDeltaPlan(os.fspath(path), store, partition_by, options)

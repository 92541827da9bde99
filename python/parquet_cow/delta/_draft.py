"""The actions of one attempt to commit, to which each feature of the table adds its own."""

from __future__ import annotations

import time
from collections.abc import Sequence

from parquet_cow import __version__
from parquet_cow._tables.layout import DataFile, NewFile, Outcome, Partition
from parquet_cow.delta._layout import DeltaLayout
from parquet_cow.delta._log import Action, State

# Without its vector, a removal would be of another file.
_REPEATED = (
    "path",
    "partitionValues",
    "size",
    "tags",
    "deletionVector",
    "baseRowId",
    "defaultRowCommitVersion",
)
_OPERATIONS = {
    "update": "UPDATE",
    "upsert": "MERGE",
    "delete": "DELETE",
    "forget": "DELETE",
    "redact": "UPDATE",
    "compact": "OPTIMIZE",
    "purge": "PURGE",
    "alter": "CHANGE COLUMNS",
}


class Draft:
    """It names no key and no predicate: the log outlives the rows."""

    def __init__(
        self,
        base: State,
        layout: DeltaLayout,
        operation: str,
        operation_id: str,
        outcomes: Sequence[Outcome],
    ) -> None:
        self.base, self.layout, self.operation, self.outcomes = base, layout, operation, outcomes
        self.version = base.version + 1
        self.now = time.time_ns() // 1_000_000
        self.changes_data = operation not in ("compact", "purge", "alter")
        self.info: Action = {
            "timestamp": self.now,
            "operation": _OPERATIONS[operation],
            "operationParameters": {},
            **({"readVersion": base.version} if base.version >= 0 else {}),
            "isolationLevel": "Serializable" if self.changes_data else "SnapshotIsolation",
            "isBlindAppend": False,
            "engineInfo": f"parquet_cow/{__version__}",
            "txnId": operation_id,
        }
        self.removes = [self._remove(o.old) for o in outcomes if o.old]
        self.adds = [(o.new, self._add(o.new, o.old)) for o in outcomes if o.new]
        self.others: list[Action] = []
        """Whole actions of other kinds, each under its name."""

    def _remove(self, file: DataFile) -> Action:
        add = file.entry.action
        return {
            **{name: add[name] for name in _REPEATED if add.get(name) is not None},
            "deletionTimestamp": self.now,
            "dataChange": self.changes_data,
            "extendedFileMetadata": True,
        }

    def partition_texts(self, partition: Partition, old: DataFile | None) -> Action:
        """A timestamp with no zone is in its reader's, so only the same text means the same."""
        return (
            old.entry.action["partitionValues"] if old else self.layout.partition_texts(partition)
        )

    def _add(self, new: NewFile, old: DataFile | None) -> Action:
        return {
            "path": new.name,
            "partitionValues": self.partition_texts(new.partition, old),
            "size": new.info.size,
            "modificationTime": self.now,
            "dataChange": self.changes_data,
            "stats": new.entry,
        }

    def actions(self) -> list[Action]:
        """All but the commit's `info`."""
        removes = ({"remove": remove} for remove in self.removes)
        return [*self.others, *removes, *({"add": add} for _, add in self.adds)]

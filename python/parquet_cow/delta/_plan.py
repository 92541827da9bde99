"""Plans a change to a Delta table, and commits it.

deltalake finds the table and writes its checkpoints. It cannot commit a removal with an addition,
nor show a partition as the log spells it, so the log is read and written here.
"""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import unquote

from parquet_cow._arguments import Path
from parquet_cow._tables.failures import own_errors
from parquet_cow._tables.layout import Outcome
from parquet_cow._tables.plan import Plan
from parquet_cow._tables.store import S3, Store, path_of
from parquet_cow.delta._columns import alter
from parquet_cow.delta._commit_time import stamp_time
from parquet_cow.delta._draft import Draft
from parquet_cow.delta._entry import Entry
from parquet_cow.delta._features import refuse_features
from parquet_cow.delta._feed import name_change_files
from parquet_cow.delta._history import DeltaHistory
from parquet_cow.delta._identity import raise_marks
from parquet_cow.delta._layout import DeltaLayout, storage_of
from parquet_cow.delta._log import Action, State, replay
from parquet_cow.delta._manifests import refresh_manifests
from parquet_cow.delta._row_tracking import assign_row_ids
from parquet_cow.errors import Error, InvalidArgumentError, UnsupportedError

# It is imported late, since a migration reads this package's log and layout without it.
if TYPE_CHECKING:
    from deltalake import DeltaTable

Target: TypeAlias = "DeltaTable | Path"
# Each is given the draft of every attempt, and does nothing unless the table has its feature.
_FEATURES: tuple[Callable[[Draft], None], ...] = (
    stamp_time,
    assign_row_ids,
    name_change_files,
    raise_marks,
)
_log = logging.getLogger("parquet_cow")


def load(
    target: Target, storage_options: Mapping[str, str] | None = None, version: int | None = None
) -> DeltaTable:
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError, TableNotFoundError

    if isinstance(target, DeltaTable):
        return target
    if not isinstance(target, str | os.PathLike):
        raise TypeError(f"the target must be a DeltaTable or a path, not {type(target).__name__}")
    try:
        return DeltaTable(os.fspath(target), version, dict(storage_options or {}) or None)
    except TableNotFoundError as cause:
        raise InvalidArgumentError(f"{os.fspath(target)} is no Delta table: {cause}") from cause
    except DeltaError as cause:
        if "Failed to parse value" in str(cause) and "timestamp_ntz" in str(cause):
            raise UnsupportedError(
                f"{os.fspath(target)}: deltalake cannot open a table with a partition column "
                "that was widened from date to timestamp_ntz"
            ) from None
        # deltalake has no class for a feature that it does not know.
        if "Unsupported: " not in str(cause):
            raise
        raise UnsupportedError(f"{os.fspath(target)}: {cause}") from cause


def _shape_of(state: State) -> str:
    metadata, protocol = state.metadata, {n: part for n, part in state.protocol.items() if part}
    terms = state.schema, metadata["partitionColumns"], metadata["configuration"]
    return json.dumps([metadata["id"], *terms, protocol], sort_keys=True)


class DeltaPlan(Plan):
    layout: DeltaLayout
    _is_callers = False

    def __init__(self, target: Target, store: Store) -> None:
        """Brings a `DeltaTable` up to date, at each reading and after a commit."""
        self.table = load(target)
        self._is_callers = self.table is target
        uri = self.table.table_uri
        self._settle(uri, path_of(unquote(uri)), self.table._storage_options or {}, store)

    def _settle(self, uri: str, location: str, options: Mapping[str, str], store: Store) -> None:
        self._uri, self.location, self.storage_options = uri, location, dict(options)
        if self.location.startswith(S3):
            self._refuse_storage_settings()
        super().__init__(replace(store, storage=storage_of(self.storage_options)))

    def _replay(self) -> State:
        return replay(self.store, self.location)

    def _read(self) -> None:
        self.state = state = self._replay()
        self.version = state.version
        self.shape = _shape_of(state)
        self._alterations: dict[str, Action] = {}
        """The actions that change the columns, by their kinds."""
        refuse_features(self.location, state, self.operation)
        self.layout = DeltaLayout(self.location, self.store, state)
        self.files = self.layout.files_of(state.adds)
        self._bring_up_to_date(self.version)

    def _alter(self) -> None:
        former = self.state
        self.state = state = alter(former, self.layout, self.changes, self.operation_id)
        self.shape = _shape_of(state)
        self.layout = DeltaLayout(self.location, self.layout.store, state)
        upgrade = {} if state.protocol == former.protocol else {"protocol": state.protocol}
        self._alterations = upgrade | {"metaData": state.metadata}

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

    def history(self) -> DeltaHistory:
        return DeltaHistory(self)

    def _others_metadata(self) -> list[str]:
        paths = self.layout.store.files(f"{self.location}/metadata")
        return [path for path in paths if ".metadata.json" in path]

    def _stage(self, outcomes: Sequence[Outcome]) -> Callable[[], int]:
        # Another writer may have logged a file again since, with the same rows.
        listed = {file: file for file in self.files}
        present = [replace(o, old=listed[o.old]) if o.old else o for o in outcomes]
        return self.stage_entry(self.operation, present)

    def stage_entry(self, operation: str, outcomes: Sequence[Outcome]) -> Callable[[], int]:
        draft = Draft(self.state, self.layout, operation, self.operation_id, outcomes)
        for feature in _FEATURES:
            feature(draft)
        # An entry has one action of each of these kinds, and a feature's builds on ours.
        kinds = {kind for action in draft.others for kind in action}
        draft.others[:0] = ({k: a} for k, a in self._alterations.items() if k not in kinds)
        entry = Entry(self.layout.store, self.location, self.state, draft.info, draft.actions())
        return entry.publish

    def after_commit(self, snapshot: int | None) -> None:
        if snapshot is not None:
            self._bring_up_to_date(snapshot)
            interval = self.layout.settings.get("delta.checkpointInterval", "100")
            with _or_warn("the table has no new checkpoint"):
                if snapshot > 0 and snapshot % int(interval) == 0:
                    self.write_checkpoint(snapshot)
        refresh_manifests(self.layout)

    def _bring_up_to_date(self, version: int) -> None:
        with _or_warn("the DeltaTable is not up to date"):
            if self._is_callers and self.table.version() != version:
                self.table.load_as_version(version)

    def write_checkpoint(self, version: int) -> None:
        """It has the classic name, and is of the second kind if the table has `v2Checkpoint`."""
        self.layout.store.remove_checksum(f"{self.location}/_delta_log/_last_checkpoint")
        self._reloaded(version).create_checkpoint()
        for name in (f"{version:020}.checkpoint.parquet", "_last_checkpoint"):
            self.layout.store.adopt(f"{self.location}/_delta_log/{name}")

    def vacuumable(self) -> set[str]:
        """The files that no version has, and that are older than the table's retention."""
        names = self._reloaded(self.version).vacuum(full=True, dry_run=True)
        return {f"{self.location}/{name}" for name in names}

    def _reloaded(self, version: int) -> DeltaTable:
        """What a `DeltaTable` remembers may be of a former table."""
        return load(self._uri, self.storage_options, version)


@contextmanager
def _or_warn(lack: str) -> Iterator[None]:
    """For a step that no reader of the table needs."""
    try:
        with own_errors(()):
            yield
    except (Error, TypeError) as cause:
        _log.warning("%s: %s", lack, cause)

"""Adds an entry to a Delta log, and only on top of the version for which it was made."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress

from parquet_cow._tables.plan import LostRace
from parquet_cow._tables.store import Store
from parquet_cow.delta._log import Action, State, entry_name, log_files, read_actions
from parquet_cow.errors import CommitUnknownError, ConflictError, Error, StorageError


class Entry:
    """A free name proves little: the log may have been cleaned up, restored or made anew."""

    def __init__(
        self, store: Store, location: str, base: State, info: Action, actions: Sequence[Action]
    ) -> None:
        self._store, self._location, self._base = store, location, base
        self._version = base.version + 1
        self._path = f"{location}/_delta_log/{entry_name(self._version)}"
        self._id = info["txnId"]
        self._added = {action["add"]["path"] for action in actions if "add" in action}
        lines = (json.dumps(a, separators=(",", ":")) for a in ({"commitInfo": info}, *actions))
        self._bytes = "".join(line + "\n" for line in lines).encode()

    def publish(self) -> int:
        doubt = None
        try:
            files = log_files(self._store, self._location)
            is_behind = any(
                f.version >= self._version for f in files if f.is_entry or f.is_checkpoint
            )
            if is_behind or not self._holds(*self._base.head):
                raise LostRace
            if self._version == 0:
                self._store.make_directory(f"{self._location}/_delta_log")
            self._store.commit(self._path, self._bytes)
        except (CommitUnknownError, ConflictError) as failure:
            doubt = failure
        except OSError as failure:
            raise StorageError(str(failure)) from failure
        try:
            # It is ours after all if only the reply to a request was lost.
            if doubt and self._store.storage.read(self._path) != self._bytes:
                raise LostRace from doubt
            if not self._holds(*self._base.head):
                self._withdraw_unless_built_on()
        except (Error, OSError) as failure:
            raise CommitUnknownError(
                f"{self._path} was not confirmed ({doubt or failure}). The commit has happened if "
                f"an entry's txnId is {self._id}"
            ) from failure
        return self._version

    def _holds(self, path: str, data: bytes) -> bool:
        if not path:  # version 0 follows nothing
            return True
        with suppress(FileNotFoundError):
            return self._store.storage.read(path) == data
        return False

    def _withdraw_unless_built_on(self) -> None:
        """The version before has gone: either just before the entry was written, or just after."""
        files = log_files(self._store, self._location)
        later = [f for f in files if f.version >= self._version and f.path != self._path]
        checkpoints = [file for file in later if file.is_checkpoint]
        if any(file.version == self._version for file in checkpoints):
            return
        for file in checkpoints:
            for action in read_actions(self._store, file.path):
                if (action.get("add") or action.get("remove") or {}).get("path") in self._added:
                    return
        if (later and not checkpoints) or not self._holds(self._path, self._bytes):
            raise ConflictError("another program cut or replaced the log at the same moment")
        self._store.storage.remove(self._path)
        raise LostRace

"""Reads every file of a Delta log that may repeat an action, for an erasure to search."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from parquet_cow._tables.store import Store
from parquet_cow.delta._layout import DeltaLayout
from parquet_cow.delta._log import Action, LogFile, log_files, read_actions, sidecars_of
from parquet_cow.errors import CorruptError


def files_in(actions: list[Action], *kinds: str) -> Iterator[tuple[str, Action]]:
    for kind in kinds or ("remove", "cdc", "add"):
        yield from ((kind, action[kind]) for action in actions if action.get(kind))


class Past:
    """A sidecar is of the last version whose checkpoint has it, or else of that in its name."""

    def __init__(self, layout: DeltaLayout, version: int) -> None:
        self._layout, store, location = layout, layout.store, layout.location
        self.actions: dict[LogFile, list[Action]] = {}
        self.unreadable: list[LogFile] = []
        log = log_files(store, location)
        self._read(store, (f for f in log if f.version <= version or f.is_checkpoint))
        users = {p: f.version for f, some in self.actions.items() for p in sidecars_of(f, some)}
        sidecars = [
            _sidecar(path, users) for path in store.files(f"{location}/_delta_log/_sidecars")
        ]
        self.files = [f for f in (*log, *filter(None, sidecars)) if f.version <= version]
        """In an order in which they can be removed."""
        self._read(store, (file for file in self.files if file.is_sidecar))
        self.actions = {f: some for f, some in self.actions.items() if f.version <= version}
        self.unreadable = [file for file in self.unreadable if file.version <= version]
        self.hint = LogFile(f"{location}/_delta_log/_last_checkpoint", "_last_checkpoint", -1)
        # Readers ignore a damaged one.
        with suppress(AttributeError, FileNotFoundError, KeyError, TypeError, ValueError):
            checkpoint = json.loads(store.storage.read(self.hint.path))["v2Checkpoint"]
            self.actions[self.hint] = list(map(dict, checkpoint["nonFileActions"]))

    def _read(self, store: Store, files: Iterable[LogFile]) -> None:
        for file in (file for file in files if file.has_actions):
            try:
                with suppress(FileNotFoundError):
                    self.actions[file] = read_actions(store, file.path)
            except CorruptError:
                self.unreadable.append(file)

    def vector_files(self) -> set[str]:
        named = (file for some in self.actions.values() for _, file in files_in(some))
        vectors = filter(None, map(self._layout.vector_of, named))
        return {vector.place for vector in vectors if isinstance(vector.place, str)}

    def hiding_since(self, holders: Set[str], hiding: Iterable[str]) -> list[str]:
        """Those of the files in `hiding` that had a vector when the last of `holders` came."""
        entries = [(f.version, some) for f, some in self.actions.items() if f.is_entry]
        came, first_hid = dict[str, int](), dict[str, int]()
        for version, actions in reversed(entries):
            for kind, file in files_in(actions):
                path = self._layout.path_of(file["path"])
                if kind != "remove":
                    came[path] = version
                elif file.get("deletionVector"):
                    first_hid.pop(path, None)
                else:
                    first_hid[path] = version
        # What the entries do not show has happened before them.
        start = entries[0][0] if entries else 0
        last = max((came.get(path, start) for path in holders), default=-1)
        return [path for path in hiding if first_hid.get(path, start) <= last]


def _sidecar(path: str, users: dict[str, int]) -> LogFile | None:
    name = path.rpartition("/")[2]
    own = int(name[:20]) if re.match(r"\d{20}\.", name) else 0
    return (
        None if name.startswith(".") else LogFile(path, f"_sidecars/{name}", users.get(path, own))
    )

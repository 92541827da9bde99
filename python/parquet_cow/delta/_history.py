"""Finds erased values in a Delta log, and cuts the log off behind a checkpoint."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote

from parquet_cow._tables.delta_log import Action, LogFile, entry_name, log_files, read_actions
from parquet_cow._tables.history import History, Purged, Taint
from parquet_cow._tables.plan import LostRace
from parquet_cow._tables.reports import TableTrace

if TYPE_CHECKING:
    from parquet_cow.delta._plan import DeltaPlan


def _files_in(action: Action) -> list[tuple[str, Action]]:
    return [(kind, action[kind]) for kind in ("add", "remove", "cdc") if action.get(kind)]


def _texts_in(action: Action) -> list[str]:
    info = action.get("commitInfo") or {}
    parameters = info.get("operationParameters") or {}
    texts = [text for name, text in parameters.items() if "predicate" in name.lower()]
    return list(map(str, [*texts, info.get("userMetadata", "")]))


class DeltaHistory(History):
    def __init__(self, plan: DeltaPlan) -> None:
        self._plan = plan
        self._store = store = plan.layout.store
        self._log = [f for f in log_files(store, plan.location) if f.version <= plan.version]
        self._actions = {f: list(read_actions(store, f.path)) for f in self._log if f.has_actions}
        self.metadata = {file.path for file in self._actions}
        live = {file.path for file in plan.files}
        named = [
            action[kind]
            for kind in ("remove", "add")
            for actions in self._actions.values()
            for action in actions
            if kind in action and (kind == "add" or action[kind].get("stats"))
        ]
        files = {file.path: file for file in plan.layout.files_of(named)}
        self.files = [file for path, file in files.items() if path not in live]

    def _judge(self, actions: Sequence[Action], taint: Taint) -> Callable[[Action], str | None]:
        """Gives a test of these actions, which says what part of one holds a subject."""
        paths = (unquote(file["path"]) for action in actions for _, file in _files_in(action))
        named = taint.subjects.in_paths(paths)
        spelt = taint.subjects.in_texts(text for action in actions for text in _texts_in(action))

        def tells(action: Action) -> str | None:
            for kind, file in _files_in(action):
                if unquote(file["path"]) in named:
                    return "a partition's name"
                path = self._plan.layout.path_of(file["path"])
                if (kind == "add" or file.get("stats")) and path in taint.files:
                    return "statistics"
                if path in taint.by_partition:
                    return "a partition's name"
            return "a predicate" if spelt.intersection(_texts_in(action)) else None

        return tells

    def _tainted(self, taint: Taint) -> dict[LogFile, str]:
        tells = self._judge([a for actions in self._actions.values() for a in actions], taint)
        return {
            file: part
            for file, actions in self._actions.items()
            for action in actions
            if (part := tells(action))
        }

    def traces(self, taint: Taint) -> list[TableTrace]:
        return [
            TableTrace(
                path=f.path, place="checkpoint" if ".checkpoint" in f.name else "log", detail=part
            )
            for f, part in self._tainted(taint).items()
        ]

    def give_up(self, taint: Taint) -> Purged | None:
        """A log has no gaps, so every earlier version goes."""
        plan, tainted = self._plan, self._tainted(taint)
        if not tainted:
            return Purged([], self._own(taint.files))
        if any(file.name == entry_name(plan.version) for file in tainted):
            with suppress(LostRace):
                plan.stage_entry("PURGE", [])()
            return None
        plan.table.load_as_version(plan.version)
        plan.table.create_checkpoint()
        self._drop_tombstones(taint)
        earlier = [file for file in self._log if file.version < plan.version]
        data = self._own({*taint.files, *(file.path for file in self.files)})
        # The newest entries go last, so that what is left of the log at any moment can be read.
        paths = [*data, *(file.path for file in earlier)]
        return Purged([f.version for f in earlier if f.name == entry_name(f.version)], paths)

    def _own(self, paths: Set[str]) -> list[str]:
        """What lies outside the directory is another table's, as a shallow clone's source is."""
        inside = self._plan.location + "/"
        return sorted(p for p in paths if p.startswith(inside) and ".." not in p.split("/"))

    def _drop_tombstones(self, taint: Taint) -> None:
        """A checkpoint records removed files, whose partitions may be named after a subject."""
        log = f"{self._plan.location}/_delta_log"
        path = f"{log}/{self._plan.version:020}.checkpoint.parquet"
        actions = list(read_actions(self._store, path))
        tells = self._judge(actions, taint)
        rows = [row for row, action in enumerate(actions) if "remove" in action and tells(action)]
        if rows:
            edit = self._store.open(path).edit()
            edit.delete(rows)
            size = self._store.save(edit, path).file.rows
            hint = json.dumps({"version": self._plan.version, "size": size})
            self._store.write(f"{log}/_last_checkpoint", hint.encode())

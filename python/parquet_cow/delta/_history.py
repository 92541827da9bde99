"""Finds erased values in a Delta log, and cuts the log off behind a checkpoint."""

from __future__ import annotations

import json
import re
from collections.abc import Set
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote

from parquet_cow._tables.history import PARTITION, REMARK, STATEMENT, Answer, History, Taint
from parquet_cow._tables.plan import LostRace
from parquet_cow.delta._log import Action, LogFile, read_actions
from parquet_cow.delta._past import Past, files_in
from parquet_cow.reports import TableTrace

if TYPE_CHECKING:
    from parquet_cow.delta._plan import DeltaPlan

# Any other text in a commitInfo is a user's own.
_WRITERS_FIELDS = ("clientVersion", "engineInfo", "isolationLevel", "operation", "txnId")
_OWN_SETTING = re.compile(r"delta\.(?!constraints\.)")
_UNREADABLE = "it cannot be read"


def _remarks_in(actions: list[Action]) -> list[str]:
    """What the user said of a commit: its predicates, and notes."""
    texts = []
    for info in filter(None, (action.get("commitInfo") for action in actions)):
        parameters = info.get("operationParameters") or {}
        texts += [str(text) for name, text in parameters.items() if "predicate" in name.lower()]
        texts += [
            t for name, t in info.items() if isinstance(t, str) and name not in _WRITERS_FIELDS
        ]
    return [text for text in texts if text not in ("", "[]")]


def _labels_in(actions: list[Action]) -> list[str]:
    """What the user said of the table."""
    texts = []
    for metadata in filter(None, (action.get("metaData") for action in actions)):
        settings = (metadata.get("configuration") or {}).items()
        texts += [metadata.get("name"), metadata.get("description")]
        texts += [text for name, text in settings if not _OWN_SETTING.match(name)]
    for domain in filter(None, (action.get("domainMetadata") for action in actions)):
        texts += [] if _OWN_SETTING.match(domain["domain"]) else [domain.get("configuration")]
    return [text for text in texts if text and not text.isdigit()]


class DeltaHistory(History):
    _plan: DeltaPlan

    def __init__(self, plan: DeltaPlan) -> None:
        self._plan, self._layout = plan, plan.layout
        self._store = plan.layout.store
        self._past = past = Past(plan.layout, plan.version)
        self._log, self._actions, self._unreadable = past.files, past.actions, past.unreadable
        # They hold only positions.
        self._vectors = past.vector_files()
        self.metadata = {past.hint.path, *self._vectors}
        self.metadata |= {file.path for file in self._log if file.has_actions}
        self._live = {file.path for file in plan.files}
        everything = [action for actions in self._actions.values() for action in actions]
        # Of a file's records the last counts, and an add says most.
        named = {self._layout.path_of(file["path"]): file for _, file in files_in(everything)}
        self.files = self._layout.former_files([a for p, a in named.items() if p not in self._live])

    def _former_values(self, actions: list[Action]) -> list[str]:
        """Of columns that partition the table no longer."""
        maps = (file.get("partitionValues") or {} for _, file in files_in(actions))
        present = self._layout.partition_fields
        return [
            text for held in maps for name, text in held.items() if text and name not in present
        ]

    def _tainted(self, taint: Taint) -> dict[LogFile, str]:
        """Each with the part of it that holds a subject."""
        all_actions = self._actions.values()
        paths = (unquote(f["path"]) for actions in all_actions for _, f in files_in(actions))
        named = taint.telling(PARTITION, (path for path in paths if "=" in path))
        said = (t for some in all_actions for t in (*_remarks_in(some), *self._former_values(some)))
        spelt = taint.telling(STATEMENT, said)
        labels = taint.telling(REMARK, (text for some in all_actions for text in _labels_in(some)))
        # Of a file that is gone, only bounds can tell.
        bounded = {file.path for file in self.files if file.entry.statistics.get("minValues")}
        telling = taint.held | (taint.files & bounded)

        def part_of(actions: list[Action]) -> str | None:
            remarks = _remarks_in(actions)
            if spelt.intersection(remarks):
                return "a predicate"
            if labels.intersection(_labels_in(actions)):
                return "the table's description or properties"
            for kind, file in files_in(actions):
                path = self._layout.path_of(file["path"])
                if unquote(file["path"]) in named or path in taint.by_partition:
                    return "a partition's name"
                if path not in telling:
                    continue
                if kind == "cdc":
                    return "change data"
                if kind == "add" or file.get("stats") or file.get("stats_parsed"):
                    return "statistics"
                if self._former_values([{kind: file}]):
                    return "a partition's name"
                # It may choose the subject's row by any other column.
                if remarks:
                    return "a predicate"
            return (
                "a partition's name" if spelt.intersection(self._former_values(actions)) else None
            )

        parts = {file: part_of(actions) for file, actions in self._actions.items()}
        return dict.fromkeys(self._unreadable, _UNREADABLE) | {f: p for f, p in parts.items() if p}

    def traces(self, taint: Taint) -> list[TableTrace]:
        return [
            TableTrace(
                path=f.path,
                place="unchecked"
                if part == _UNREADABLE
                else "checkpoint"
                if f.is_checkpoint or f.is_sidecar or f == self._past.hint
                else "log",
                detail=part,
            )
            for f, part in self._tainted(taint).items()
        ]

    def _first_to_keep(self, taint: Taint) -> int | None:
        """None if all may stay. A log has no gaps, and an earlier row may have had another key."""
        version, tainted = self._plan.version, self._tainted(taint)
        if not tainted and taint.held.isdisjoint(file.path for file in self.files):
            return None
        present = (file for file in self._log if file.version == version)
        is_spoilt = any(file in tainted or file.is_checkpoint for file in present)
        return version + (is_spoilt or not taint.held.isdisjoint(self._live))

    def foresee(self, taint: Taint) -> list[int]:
        first = self._first_to_keep(taint)
        if first is not None and self._hiding_earlier_rows(taint.files):
            first = self._plan.version + 1
        return self._versions_before(first or 0)

    def _hiding_earlier_rows(self, holders: Set[str]) -> list[str]:
        """A row that was hidden when a subject came may be that subject's, under another key."""
        return self._past.hiding_since(holders, (f.path for f in self._plan.files if f.deletes))

    def _versions_before(self, version: int) -> list[int]:
        return [file.version for file in self._log if file.is_entry and file.version < version]

    def give_up(self, taint: Taint) -> Answer:
        plan, first = self._plan, self._first_to_keep(taint)
        if hiding := self._hiding_earlier_rows(taint.held if first is None else taint.files):
            return Answer(to_rewrite=hiding)
        if first is None:
            unlogged = self._unlogged(taint) if taint.held else set()
            return Answer(unneeded=[*sorted(unlogged - taint.held), *sorted(taint.held)])
        if first > plan.version:
            with suppress(LostRace):
                plan.stage_entry("purge", [])()
            return Answer(has_moved=True)
        self._checkpoint_without_tombstones()
        kept = [a for file, some in self._actions.items() if file.version == first for a in some]
        feed = {self._layout.path_of(file["path"]) for _, file in files_in(kept, "cdc")}
        others = {*(file.path for file in self.files), *self._unlogged(taint)} - taint.held - feed
        # If this is cut short, the subjects' files lead the next purge to the rest. The newest
        # entries go last, so that what is left of the log at any moment can be read.
        earlier = (file.path for file in self._log if file.version < first)
        paths = [*sorted(others), *self._spent_vectors(), *sorted(taint.held), *earlier]
        return Answer(snapshots=self._versions_before(first), unneeded=paths)

    def _spent_vectors(self) -> list[str]:
        """Those of another table, as in a shallow clone, are that table's to remove."""
        live = filter(None, (self._layout.vector_of(f.entry.action) for f in self._plan.files))
        spent = self._vectors - {vector.place for vector in live}
        return sorted(path for path in spent if path.startswith(f"{self._plan.location}/"))

    def _unlogged(self, taint: Taint) -> set[str]:
        """The files of versions that were cleaned out of the log, and never vacuumed."""
        if not taint.strays or any(file.is_entry and file.version == 0 for file in self._log):
            return set()
        feed, old = f"{self._plan.location}/_change_data/", self._plan.vacuumable()
        return {path for path in taint.strays if path in old or path.startswith(feed)}

    def _checkpoint_without_tombstones(self) -> None:
        """They would outlive their files, with values that no later erasure could trace."""
        plan, log = self._plan, f"{self._plan.location}/_delta_log"
        plan.write_checkpoint(plan.version)
        path = f"{log}/{plan.version:020}.checkpoint.parquet"
        actions = read_actions(self._store, path)
        if rows := [row for row, action in enumerate(actions) if "remove" in action]:
            edit = self._store.open(path).edit()
            edit.delete(rows)
            self._store.save(edit, path)
            hint = json.dumps({"version": plan.version, "size": len(actions) - len(rows)})
            self._store.write(f"{log}/_last_checkpoint", hint.encode())

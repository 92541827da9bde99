"""Finds a source's files a second time, by other evidence than a migration copies by."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from parquet_cow._tables.store import Store
from parquet_cow.delta._layout import DeltaLayout
from parquet_cow.delta._log import Action, State, entry_name, read_actions
from parquet_cow.errors import CorruptError

_HIDDEN = re.compile(r"/\.|/_[^=/]*(/|$)|\.pcow/")


def hive_files(store: Store, location: str, copied: list[str]) -> list[str]:
    """By a walk of its own, which also sees what has come or gone since."""
    known = set(copied)

    def is_data(path: str) -> bool:
        is_named = path.endswith(".parquet") and not _HIDDEN.search(path.removeprefix(location))
        return path in known or (is_named and bool(store.storage.read(path, 1)))

    return list(filter(is_data, store.files(location) or copied))


def delta_adds(layout: DeltaLayout, state: State) -> list[Action]:
    """By the entries, newest first. A checkpoint speaks only where they have been cleaned away."""
    log, store = f"{layout.location}/_delta_log", layout.store
    hint, checksum = _totals(store, f"{log}/_last_checkpoint"), f"{log}/{state.version:020}.crc"
    last: dict[str, Action | None] = {}
    removed_since_hint = 0
    for version in range(state.version, -1, -1):
        try:
            actions = read_actions(store, f"{log}/{entry_name(version)}")
        except FileNotFoundError:
            last = {layout.path_of(add["path"]): add for add in state.adds} | last
            break
        for kind in ("add", "remove"):
            for file in filter(None, (action.get(kind) for action in actions)):
                last.setdefault(layout.path_of(file["path"]), file if kind == "add" else None)
                removed_since_hint += kind == "remove" and version > hint.get("version", 0)
    else:
        version = -1
    adds = list(filter(None, last.values()))
    if (stated := _totals(store, checksum).get("numFiles", len(adds))) != len(adds):
        raise CorruptError(f"{checksum} counts {stated} live files, and the log {len(adds)}")
    is_hint_in_reach = version <= hint.get("version", -1) <= state.version
    if is_hint_in_reach and hint.get("numOfAddFiles", 0) - removed_since_hint > len(adds):
        raise CorruptError(f"{log}/_last_checkpoint counts more live files than the log names")
    return adds


def _totals(store: Store, path: str) -> dict[str, Any]:
    """Writers may leave such a file out, and readers ignore a damaged one."""
    with suppress(FileNotFoundError, TypeError, ValueError):
        stated = dict(json.loads(store.storage.read(path)))
        return {name: n for name, n in stated.items() if isinstance(n, int)}
    return {}

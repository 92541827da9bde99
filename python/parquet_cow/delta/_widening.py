"""The changes of type that the protocol allows. The library widens the values of older files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from parquet_cow.delta._log import field_notes

_INTEGERS = ("byte", "short", "integer", "long")
_OTHERS = {
    *((name, "double") for name in ("byte", "short", "integer", "float")),
    ("date", "timestamp_ntz"),
}


def _digits(name: str) -> tuple[int, int] | None:
    """Before and after the point."""
    if match := re.fullmatch(r"decimal\((\d+), *(\d+)\)", name):
        return int(match[1]) - int(match[2]), int(match[2])
    return (20 if name == "long" else 10, 0) if name in _INTEGERS else None


def _widens(old: str, new: str) -> bool:
    if new in _INTEGERS:
        return old in _INTEGERS[: _INTEGERS.index(new) + 1]
    if (before := _digits(old)) and (after := _digits(new)):
        return before[0] <= after[0] and before[1] <= after[1]
    # No file holds a column that was void.
    return (old, new) in _OTHERS or old == "void"


def unknown_changes(schema: Any) -> Iterator[str]:
    for notes in field_notes(schema):
        for change in notes.get("delta.typeChanges") or ():
            old, new = str(change.get("fromType")), str(change.get("toType"))
            if not _widens(old, new):
                yield f"typeWidening from {old} to {new}"

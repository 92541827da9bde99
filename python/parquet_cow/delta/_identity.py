"""Draws the values of identity columns, and commits their high-water marks."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from parquet_cow._tables.layout import Lane
from parquet_cow.delta._log import Action
from parquet_cow.errors import BadBatchError, UnsupportedError

if TYPE_CHECKING:
    from parquet_cow.delta._draft import Draft

_MARK, _STEP = "delta.identity.highWaterMark", "delta.identity.step"
_LONGS = range(-(2**63), 2**63)


class Identity:
    def __init__(self, name: str, notes: Action) -> None:
        self._name, self._step = name, int(notes[_STEP])
        if not self._step:
            raise ValueError(f"{_STEP} is 0")
        self.may_be_given = notes.get("delta.identity.allowExplicitInsert") is True
        start = int(notes["delta.identity.start"])
        used = (int(notes[_MARK]) - start) // self._step + 1 if _MARK in notes else 0
        self._first = start + max(used, 0) * self._step

    def draw(self, count: int, lane: Lane | None) -> pa.Array:
        """Lanes take the values in turn."""
        if not lane:
            raise UnsupportedError(
                f'the identity column "{self._name}" needs `settle` given a lane'
            )
        first, stride = self._first + lane.number * self._step, lane.total * self._step
        if any(n not in _LONGS for n in (first, stride, first + (count - 1) * stride)):
            raise BadBatchError(f'the identity column "{self._name}" has run out of values')
        return pc.add(pc.multiply(pa.arange(0, count), stride), first)


def raise_marks(draft: Draft) -> None:
    """A rival that moves a mark changes the schema, so that all is done and drawn again."""
    if not any(outcome.drawn for outcome in draft.outcomes):
        return
    schema = json.loads(draft.base.metadata["schemaString"])
    for field in schema["fields"]:
        if drawn := [o.drawn[field["name"]] for o in draft.outcomes if field["name"] in o.drawn]:
            notes = field["metadata"]
            notes[_MARK] = max(drawn) if int(notes[_STEP]) > 0 else min(drawn)
    text = json.dumps(schema, separators=(",", ":"))
    draft.others.append({"metaData": draft.base.metadata | {"schemaString": text}})

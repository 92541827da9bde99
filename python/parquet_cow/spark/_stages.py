"""What the executors run for a change. Each stage addresses messages to tasks of the next.

    route     a partition of the changes -> the files that may hold each key
    rewrite   some files and their changes -> new files, and what became of each key there
    settle    all changes of some keys, and what became of those -> new files for the inserts

A key goes by its fingerprint, so attempts at a task need not agree on the order of their rows.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from parquet_cow import Error
from parquet_cow.parts import Parts, Staged


@dataclass(frozen=True)
class Rows:
    """Some of one partition of the changes, in its order."""

    origin: int
    table: pa.Table
    keys: list[bytes]
    paths: list[str] = field(default_factory=list)
    """The files that they are for. With none, they are on their way to be settled."""


@dataclass(frozen=True)
class Outcomes:
    by_key: dict[bytes, int]


Message = Rows | Outcomes | Staged | Error


def _joined(pieces: Iterable[Rows]) -> tuple[pa.Table, list[bytes]]:
    """In the order of the changes, which settles events that tie."""
    ordered = sorted(pieces, key=lambda piece: piece.origin)
    keys = [key for piece in ordered for key in piece.keys]
    return pa.concat_tables(piece.table for piece in ordered), keys


@dataclass(frozen=True)
class Stages:
    parts: Parts
    shards: int
    owners: Mapping[str, int]
    """By file, the task that rewrites it."""
    settlers: int

    def _settler(self, key: bytes) -> int:
        return int.from_bytes(key[4:8], "little") % self.settlers

    def route(self, origin: int, tables: Iterable[pa.Table]) -> Iterator[tuple[int, Message]]:
        for table in tables:
            yield from self._route(origin, table)

    def _route(self, origin: int, table: pa.Table) -> Iterator[tuple[int, Message]]:
        routes = self.parts.route(table, self.shards)
        keys, by_owner, by_settler = routes.keys, defaultdict(list), defaultdict(list)

        def some(rows: Sequence[int], paths: list[str]) -> Rows:
            return Rows(origin, table.take(rows), [keys[row] for row in rows], paths)

        for route in routes.files:
            by_owner[self.owners[route.path]].append(route)
        for owner, files in by_owner.items():
            paths, wanted = [file.path for file in files], [file.batch_rows for file in files]
            if all(wanted):
                yield owner, some(sorted(set().union(*wanted)), paths)
            else:
                yield owner, Rows(origin, table, keys, paths)
        for row, key in enumerate(keys):
            by_settler[self._settler(key)].append(row)
        for settler, rows in by_settler.items():
            yield settler, some(rows, [])

    def rewrite(self, messages: Iterable[Message]) -> Iterator[tuple[int, Message]]:
        pieces = []
        for message in messages:
            if not isinstance(message, Rows):
                yield 0, message
            elif message.paths:
                pieces.append(message)
            else:
                yield self._settler(message.keys[0]), message
        if not pieces:
            return
        table, keys = _joined(pieces)
        staged, outcomes = self.parts.change({p for one in pieces for p in one.paths}, table)
        found: dict[int, dict[bytes, int]] = defaultdict(dict)
        for key, outcome in zip(keys, outcomes, strict=True):
            if outcome:
                found[self._settler(key)][key] = outcome
        yield from ((settler, Outcomes(by_key)) for settler, by_key in found.items())
        yield self._settler(keys[0]), staged

    def settle(self, messages: Iterable[Message]) -> Iterator[Staged | Error]:
        pieces = []
        found: dict[bytes, int] = {}
        for message in messages:
            if isinstance(message, Rows):
                pieces.append(message)
            elif isinstance(message, Outcomes):
                found |= {k: max(n, found.get(k, n)) for k, n in message.by_key.items()}
            else:
                yield message
        if pieces:
            table, keys = _joined(pieces)
            outcomes = bytes(found.get(key, 0) for key in keys)
            yield self.parts.settle(table, outcomes, (self._settler(keys[0]), self.settlers))

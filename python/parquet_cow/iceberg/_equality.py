"""Tells which files of equality deletes apply to a data file. The library matches their rows."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from pyiceberg.manifest import ManifestEntry
from pyiceberg.table import Table
from pyiceberg.transforms import VoidTransform

from parquet_cow._tables.fields import Field, Route
from parquet_cow._tables.layout import DataFile, Partition
from parquet_cow._tables.store import path_of
from parquet_cow.errors import CorruptError
from parquet_cow.iceberg._layout import partition_of, root_of

_EVERYWHERE = None


def _scope_of(table: Table, partition: Partition) -> Partition | None:
    spec = table.specs().get(partition.spec)
    is_whole = spec is None or all(isinstance(f.transform, VoidTransform) for f in spec.fields)
    return _EVERYWHERE if is_whole else partition


class EqualityFiles:
    """The live ones of a snapshot."""

    def __init__(self, table: Table, entries: Iterable[ManifestEntry]) -> None:
        self.columns: dict[str, Field] = {}
        """By path, those that a file compares."""
        self._numbers = defaultdict[Partition | None, list[int]](list)
        self._paths = defaultdict[Partition | None, list[str]](list)
        compared = cache(lambda ids: _cut_down(table, ids))
        for entry in sorted(entries, key=lambda entry: entry.sequence_number or 0):
            file, path = entry.data_file, path_of(entry.data_file.file_path)
            ids = tuple(sorted(set(file.equality_ids or ())))
            if (columns := compared(ids)) is None:
                raise CorruptError(
                    f"{path}: it deletes rows by the fields {list(ids)}, which must be primitive "
                    "columns that the table has or had, outside any list or map"
                )
            self.columns[path], scope = columns, _scope_of(table, partition_of(file))
            self._numbers[scope].append(entry.sequence_number or 0)
            self._paths[scope].append(path)

    def apply(self, file: DataFile, sequence_number: int) -> DataFile:
        """Adds to its `deletes` those that came after it."""
        paths: list[str] = []
        for scope in (_EVERYWHERE, file.partition) if self.columns else ():
            paths += self._paths[scope][bisect_right(self._numbers[scope], sequence_number) :]
        return replace(file, deletes=(*file.deletes, *sorted(paths))) if paths else file


def _cut_down(table: Table, ids: Sequence[int]) -> Field | None:
    """Each column as the newest schema that has it describes it."""
    routes: dict[int | None, Route] = {}
    for schema in (table.schema(), *reversed(table.metadata.schemas)):
        routes = {route[-1].id: route for route in root_of(table, schema).leaves()} | routes
        if ids and routes.keys() >= set(ids):
            return Field(kind="struct", children=_join(table, [routes[number] for number in ids]))
    return None


def _join(table: Table, routes: Iterable[Route]) -> tuple[Field, ...]:
    """The fields at which they start, with only the parts that they lead through."""
    starts = defaultdict[int | None, list[Route]](list)
    for route in routes:
        starts[route[0].id].append(route)
    fields = []
    for number, ways in starts.items():
        field, present = ways[0][0], table.schema().find_column_name(number)
        # Another column may have taken the name of one that was dropped.
        name = table.schema().find_field(number).name if present else f"{field.name} ({number})"
        children = _join(table, (way[1:] for way in ways if way[1:]))
        fields.append(replace(field, name=name, nullable=True, children=children))
    return tuple(fields)

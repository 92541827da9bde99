"""Turns a Delta table or a Hive directory into an Iceberg table, by copying its pages.

A new file's name follows from its source, and it appears whole or not at all. So a run that was
cut short leaves nothing to record: the next one keeps the files that are there.
"""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import pyarrow as pa
from pyiceberg import types
from pyiceberg.catalog import Catalog
from pyiceberg.io.pyarrow import pyarrow_to_schema
from pyiceberg.schema import Schema, index_by_id
from pyiceberg.table import Table
from pyiceberg.typedef import Record

from parquet_cow._arguments import Path
from parquet_cow._tables.failures import own_errors
from parquet_cow._tables.fields import Field, id_of
from parquet_cow._tables.layout import NewFile, Outcome, Partition
from parquet_cow._tables.store import Store, path_of
from parquet_cow.errors import (
    BadBatchError,
    ConflictError,
    CorruptError,
    InvalidArgumentError,
    UnsupportedError,
)
from parquet_cow.iceberg._catalog import all_snapshots
from parquet_cow.iceberg._creation import identity_spec
from parquet_cow.iceberg._layout import IcebergLayout, partition_of, storage_of
from parquet_cow.iceberg._manifests import manifests_of, read_entries
from parquet_cow.iceberg._plan import OPERATION, IcebergPlan
from parquet_cow.iceberg._sources import Source, SourceFile, iceberg_type, parts_of, read_source
from parquet_cow.iceberg._stand_ins import VARIANT, hiding
from parquet_cow.iceberg._version3 import for_writing
from parquet_cow.limits import Limits

MIGRATED_FROM = "parquet-cow.migrated-from"


@dataclass(frozen=True, slots=True, kw_only=True)
class MigratedPartition:
    """One partition, with its rows as the source and the new table's manifests count them."""

    path: str
    """Such as "day=2024-01-31"; "" for a table with no partitions."""
    source_rows: int
    table_rows: int


@dataclass(frozen=True, slots=True, kw_only=True)
class MigrationReport:
    """What a migration did."""

    snapshot: int | None
    rows: int
    files: int
    files_resumed: int
    """Those that an earlier run had written."""
    pages_copied: int
    pages_rewritten: int
    partitions: tuple[MigratedPartition, ...]


def migrate(
    source: Path,
    catalog: Catalog,
    name: str | tuple[str, ...],
    *,
    location: str | None = None,
    properties: Mapping[str, str] | None = None,
    partition_types: Mapping[str, pa.DataType] | None = None,
    threads: int = 0,
    limits: Limits | None = None,
) -> MigrationReport:
    """Makes the table `name` from the live files of `source`, which is left alone.

    The table is empty until all files are written and their rows are reconciled. Calling again
    resumes a run that was cut short. If the source is refused, the table is dropped again.

    location, properties: of the new table, whose "format-version" is one of them.
    partition_types: for a Hive directory, where integer, date or else text is not what is meant.
    """
    origin = path_of(os.fspath(source))
    with own_errors(()):
        store = Store(storage_of(catalog.properties), threads, limits)
        found = read_source(store, origin, partition_types or {}, _version(properties or {}))
        table = _target(catalog, name, found, origin, location, properties or {})
        plan = IcebergPlan(table, store)
    with own_errors(plan.done):
        return _fill(table, plan, store, found)


def _fill(table: Table, plan: IcebergPlan, store: Store, found: Source) -> MigrationReport:
    with _dropped_if_refused(table, plan.store):
        plan = plan.again("migrate")
        snapshots = all_snapshots(table).values()
        snapshot = next(
            (s for s in snapshots if s.summary and s.summary[OPERATION] == "migrate"), None
        )
        if snapshot:
            number, counts, expected = snapshot.snapshot_id, Counter[str](), _rows_of(store, found)
        elif snapshots:
            raise ConflictError(f"{plan.location}: the table has been written to: cannot resume")
        else:
            number, counts, expected = _copy_and_commit(plan, found)
    committed = all_snapshots(table).get(number) if number else None
    manifests = manifests_of(table.io, committed)
    entries = [e.data_file for m in manifests for e in read_entries(table.io, m)]
    partitions = _reconcile(
        plan.layout, expected, ((partition_of(e), e.record_count) for e in entries)
    )
    return MigrationReport(
        snapshot=number,
        rows=sum(partition.table_rows for partition in partitions),
        files=len(entries),
        files_resumed=len(entries) - counts["files_written"],
        pages_copied=counts["pages_copied"],
        pages_rewritten=counts["pages_rewritten"],
        partitions=partitions,
    )


@contextmanager
def _dropped_if_refused(table: Table, store: Store) -> Iterator[None]:
    """Another run would fail alike, so there is nothing to resume."""
    try:
        yield
    except (BadBatchError, CorruptError, InvalidArgumentError, UnsupportedError):
        # Failing to tidy up must not hide the refusal.
        with suppress(Exception):
            if not table.refresh().snapshots():
                table.catalog.drop_table(table.name())
                earlier = (entry.metadata_file for entry in table.metadata.metadata_log)
                for path in (*_copies(table, store), table.metadata_location, *earlier):
                    store.storage.remove(path_of(path))
        raise


def _prefix(table: Table) -> str:
    """A table that was renamed may have its own copies in the same directory."""
    return f"migrated-{table.metadata.table_uuid}-"


def _copies(table: Table, store: Store) -> list[str]:
    paths = store.files(path_of(table.location_provider().data_path))
    return [path for path in paths if os.path.basename(path).startswith(_prefix(table))]


def _version(properties: Mapping[str, str]) -> int:
    return int(properties.get("format-version", 2))


def _numbered(field: Field, ids: Iterator[int], version: int) -> types.NestedField:
    number, datatype = next(ids), VARIANT
    if field.kind == "variant" and version < 3:
        raise UnsupportedError(f'column "{field.name}" is a VARIANT, which needs format version 3')
    parts = [_numbered(child, ids, version) for child in field.children]
    if field.kind == "struct":
        datatype = types.StructType(*parts)
    elif field.kind == "list":
        datatype = types.ListType(parts[0].field_id, parts[0].field_type, parts[0].required)
    elif field.kind == "map":
        pair = (item for part in parts for item in (part.field_id, part.field_type))
        datatype = types.MapType(*pair, parts[1].required)
    elif field.kind == "leaf":
        leaf = Field(name=field.name, type=iceberg_type(field.name, field.type, version), id=number)
        datatype = pyarrow_to_schema(pa.schema([leaf.arrow()]), format_version=version).find_type(
            number
        )
    return types.NestedField(number, field.name, datatype, not field.nullable)


def _target(
    catalog: Catalog,
    name: str | tuple[str, ...],
    source: Source,
    origin: str,
    location: str | None,
    properties: Mapping[str, str],
) -> Table:
    schema = Schema(*_numbered(source.root, count(), _version(properties)).field_type.fields)
    if any(field.field_type == VARIANT for field in index_by_id(schema).values()):
        catalog = hiding(catalog, "a VARIANT needs a SQL or REST catalog")
    if catalog.table_exists(name):
        table = catalog.load_table(name)
        if table.properties.get(MIGRATED_FROM) != origin:
            raise InvalidArgumentError(f"the table {name} exists, and is no migration of {origin}")
        is_alike = schema.as_arrow().equals(table.schema().as_arrow())
        if not table.snapshots() and not is_alike:
            raise ConflictError(
                f"the columns of {origin} have changed: drop {name}, and start again"
            )
        return table
    settings = {**properties, MIGRATED_FROM: origin}
    creation = for_writing(catalog).create_table_transaction(
        name, schema, location, identity_spec(schema, source.partition_columns), properties=settings
    )
    # Its `table_metadata` fails for version 3.
    place = path_of(creation._table.location())
    if f"{place}/".startswith(f"{origin}/") or origin.startswith(f"{place}/"):
        raise InvalidArgumentError(
            f"the table would lie at {place}, with its source: give a location"
        )
    creation.commit_transaction()
    return catalog.load_table(name)


def _names(fields: Iterable[pa.Field]) -> Iterator[tuple[int | None, str]]:
    """By field id, at any depth."""
    for field in fields:
        yield id_of(field), field.name
        yield from _names(parts_of(field.type))


def _as_in_source(field: Field, source: Field, names: Mapping[int | None, str] | None) -> Field:
    """The new table's field, under its name in the source, or in one file that has these ids."""
    pairs = zip(field.children, source.children, strict=True)
    aliases = source.aliases
    if names is not None and source.id is not None and aliases:
        aliases = (names[source.id],) if source.id in names else ()
    children = tuple(_as_in_source(new, old, names) for new, old in pairs)
    return replace(field, aliases=aliases, children=children)


def _rows_of(store: Store, source: Source) -> Counter[tuple[Any, ...]]:
    """By partition."""
    rows = Counter[tuple[Any, ...]]()
    for file in source.recount():
        rows[file.partition] += file.rows or store.open(file.path).describe().rows
        rows[file.partition] -= file.vector.count if file.vector else 0
    return rows


def _copy_and_commit(
    plan: IcebergPlan, source: Source
) -> tuple[int | None, Counter[str], Counter[tuple[Any, ...]]]:
    layout, outcomes, counts = plan.layout, [], Counter[str]()
    layout.store = layout.store.for_table(plan.location, (file.path for file in source.files))
    for file in source.files:
        new, pages = _copy(layout, source, file, _prefix(plan.table))
        counts += pages
        outcomes.append(Outcome(new=new))
    written = [outcome.new for outcome in outcomes if outcome.new]
    expected = _rows_of(layout.store, source)
    _reconcile(layout, expected, ((new.partition, new.info.rows) for new in written))
    snapshot = plan.commit(outcomes, lambda files: True)
    # An earlier run may have copied files that the source has replaced since.
    for path in set(_copies(plan.table, layout.store)) - {new.path for new in written}:
        layout.store.storage.remove(path)
    return snapshot, counts, expected


def _copy(
    layout: IcebergLayout, source: Source, file: SourceFile, prefix: str
) -> tuple[NewFile, Counter[str]]:
    store, partition = layout.store, Partition(layout.spec, file.partition)
    parquet = store.open(file.path)
    schema = pa.schema(parquet.schema)
    names = dict(_names(schema)) if source.has_ids and any(map(id_of, schema)) else None
    constants = dict(zip(source.partition_columns, file.partition, strict=True))
    held = set(map(str.lower, schema.names))
    columns = [
        replace(field, initial_default=constants.get(field.name))
        for field in _as_in_source(layout.root, source.root, names).children
        # Where they may, files omit the rest: pyiceberg reads a null list of structs as empty.
        if layout.version > 2
        or field.name in constants
        or not held.isdisjoint(map(str.lower, field.aliases))
    ]
    aliases = {alias.lower() for field in columns for alias in field.aliases}
    # Iceberg's readers know no other calendar.
    parquet.check_calendar([name for name in schema.names if name.lower() in aliases])
    hidden = file.vector.identity if file.vector else ""
    identity = (repr((file.path, store.storage.stat(file.path), columns)) + hidden).encode()
    path, name = layout.place(
        partition, f"{prefix}{hashlib.sha256(identity).hexdigest()[:32]}.parquet"
    )
    if store.storage.stat(path):
        return NewFile(path, name, partition, store.open(path).describe()), Counter()
    edit = parquet.edit()
    edit.conform(pa.schema(field.arrow() for field in columns))
    if file.vector:
        edit.delete(file.vector.positions(store).to_pylist())
    # pyiceberg reads a file by these types, and cannot join views or dictionaries with plain text.
    edit.drop_metadata("ARROW:schema")
    report = store.save(edit, path)
    pages = Counter(pages_copied=report.pages_copied, pages_rewritten=report.pages_rewritten)
    return NewFile(path, name, partition, report.file), pages + Counter(files_written=1)


def _reconcile(
    layout: IcebergLayout,
    expected: Counter[tuple[Any, ...]],
    files: Iterable[tuple[Partition, int]],
) -> tuple[MigratedPartition, ...]:
    def path(values: tuple[Any, ...]) -> str:
        first_spec = layout.specs[min(layout.specs)]
        return str(first_spec.partition_to_path(Record(*values), layout.schema))

    before, after = Counter[str](), Counter[str]()
    for values, rows in expected.items():
        before[path(values)] += rows
    for partition, rows in files:
        after[path(partition.values)] += rows
    for name in before | after:
        if before[name] != after[name]:
            raise CorruptError(
                f'partition "{name}" has {before[name]} rows in the source, '
                f"and {after[name]} in the copy"
            )
    return tuple(
        MigratedPartition(path=name, source_rows=before[name], table_rows=after[name])
        for name in sorted(before)
    )

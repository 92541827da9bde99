"""An Iceberg table that does not exist is a staged one, which its first commit creates."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import copy

from pyiceberg.catalog import Catalog
from pyiceberg.exceptions import CommitFailedException, NoSuchTableError, TableAlreadyExistsError
from pyiceberg.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableResponse, Table
from pyiceberg.table.update import AssertCreate
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import LongType, NestedField

from parquet_cow._tables.columns import partition_columns
from parquet_cow._tables.store import Store
from parquet_cow.iceberg._columns import schema_of
from parquet_cow.iceberg._plan import IcebergPlan
from parquet_cow.iceberg._stand_ins import load_table


def identity_spec(schema: Schema, columns: Sequence[str]) -> PartitionSpec:
    fields = (
        PartitionField(schema.find_field(column).field_id, number, IdentityTransform(), column)
        for number, column in enumerate(columns, PARTITION_FIELD_ID_START)
    )
    return PartitionSpec(*fields)


class _Awaited(Table):  # type: ignore[misc]
    """Stands in for a table until the catalog has it."""

    is_absent = True

    def refresh(self) -> Table:
        with suppress(NoSuchTableError):
            self.__dict__.update(vars(self.catalog.load_table(self.name())), is_absent=False)
        return self


class NewIcebergPlan(IcebergPlan):
    def __init__(
        self, catalog: Catalog, name: str | tuple[str, ...], store: Store, by: Sequence[str]
    ) -> None:
        """Only a staged table tells where the catalog would put it, and that needs a column."""
        self._partition_by = by
        schema = Schema(NestedField(1, "none", LongType()))
        staged = catalog.create_table_transaction(name, schema)._table
        super().__init__(
            _Awaited(staged.name(), staged.metadata, staged.metadata_location, staged.io, catalog),
            store,
        )

    def _load(self) -> Table:
        if self.changes:
            return self.table
        self.is_absent = self._callers.refresh().is_absent
        return copy(self._callers)

    def _alter(self) -> None:
        if not self.is_absent:
            return super()._alter()
        schema, former = schema_of(self.changes), self.table
        spec = identity_spec(schema, partition_columns(self.changes, self._partition_by))
        staged = former.catalog.create_table_transaction(
            former.name(), schema, former.location(), spec
        )
        store, self.table, self._creation = self.layout.store, staged._table, staged._updates
        self._read()
        self.layout.store = store

    def _commit(
        self, requirements: tuple[object, ...], updates: tuple[object, ...]
    ) -> CommitTableResponse:
        if not self.is_absent:
            return super()._commit(requirements, updates)
        try:
            return super()._commit((AssertCreate(),), (*self._creation, *updates))
        except TableAlreadyExistsError as cause:
            raise CommitFailedException(str(cause)) from cause


def plan_creation(target: object, store: Store, partition_by: Sequence[str]) -> IcebergPlan:
    """`target` is a table, or a catalog and a name."""
    if not isinstance(target, tuple):
        return IcebergPlan(target, store)
    catalog, name = target
    try:
        return IcebergPlan(load_table(catalog, name), store)
    except NoSuchTableError:
        pass
    try:
        return NewIcebergPlan(catalog, name, store, partition_by)
    except TableAlreadyExistsError:
        return IcebergPlan(load_table(catalog, name), store)

"""Changes rows of an Iceberg table, from any catalog of pyiceberg.

    parquet_cow.iceberg.upsert(catalog.load_table("lake.trips"), changes, key=["id"])

Each call works on the table as it is now, and brings the object that it was given up to date.
"""

from parquet_cow._tables.calls import FormatCalls
from parquet_cow.iceberg._creation import plan_creation
from parquet_cow.iceberg._migrate import MigratedPartition, MigrationReport, migrate
from parquet_cow.iceberg._plan import IcebergPlan
from parquet_cow.iceberg._stand_ins import load_table
from parquet_cow.reports import TableForgetReport, TableReport, TableTrace

__all__ = [
    "MigratedPartition",
    "MigrationReport",
    "TableForgetReport",
    "TableReport",
    "TableTrace",
    "add_columns",
    "build_index",
    "compact",
    "dataset",
    "delete",
    "drop_columns",
    "forget",
    "load_table",
    "migrate",
    "rename_columns",
    "update",
    "upsert",
]

_calls = FormatCalls(IcebergPlan, plan_creation)
dataset = _calls.dataset
update = _calls.update
upsert = _calls.upsert
delete = _calls.delete
forget = _calls.forget
compact = _calls.compact
add_columns = _calls.add_columns
drop_columns = _calls.drop_columns
rename_columns = _calls.rename_columns
build_index = _calls.build_index

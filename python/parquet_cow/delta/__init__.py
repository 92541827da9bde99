"""Changes rows of a Delta Lake table, given as a `DeltaTable` or a path.

    parquet_cow.delta.upsert("lake/trips", changes, key=["id"])

Each call works on the table as it is now, and brings the object that it was given up to date.
"""

from parquet_cow._tables.calls import FormatCalls
from parquet_cow.delta._creation import plan_creation
from parquet_cow.delta._plan import DeltaPlan
from parquet_cow.reports import TableForgetReport, TableReport, TableTrace

__all__ = [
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
    "rename_columns",
    "update",
    "upsert",
]

_calls = FormatCalls(DeltaPlan, plan_creation)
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

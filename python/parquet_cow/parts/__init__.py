"""One change that many processes share, to a directory or a Delta or Iceberg table.

One process takes a `Snapshot`, and hands its `parts` to the others, which stage files. It then
commits what they have `Staged`, all or nothing. dataset_commit.h has the steps and their rules.
"""

from parquet_cow._arguments import Columns, Path
from parquet_cow._tables.calls import Calls
from parquet_cow.parts._snapshot import Snapshot
from parquet_cow.parts._staging import Parts, Request, Staged
from parquet_cow.parts._targets import dataset_of, other_branches

__all__ = [
    "Calls",
    "Columns",
    "Parts",
    "Path",
    "Request",
    "Snapshot",
    "Staged",
    "dataset_of",
    "other_branches",
]

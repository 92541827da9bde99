"""Changes rows in Parquet files by copying the pages that they do not touch.

    parquet_cow.upsert("trips/", changes, key=["id"])

The modules `iceberg`, `delta` and `spark` need their own libraries, and are imported by name.
"""

from parquet_cow import _native
from parquet_cow.arrow import Batch, Rows, Schema
from parquet_cow.columns import add_columns, drop_columns, rename_columns
from parquet_cow.dataset import (
    Dataset,
    apply,
    audit,
    build_index,
    compact,
    delete,
    forget,
    get,
    index_lookup,
    index_status,
    list_files,
    locate,
    recover,
    update,
    upsert,
    verify,
)
from parquet_cow.errors import (
    BadBatchError,
    CommitUnknownError,
    ConflictError,
    CorruptError,
    Error,
    InvalidArgumentError,
    OutOfMemoryError,
    StorageError,
    UnsupportedError,
)
from parquet_cow.file import Edit, File
from parquet_cow.index import Index
from parquet_cow.info import (
    ChunkInfo,
    ColumnInfo,
    FileInfo,
    KeyValue,
    PageInfo,
    RowGroupInfo,
    Statistics,
)
from parquet_cow.limits import Limits
from parquet_cow.reports import (
    AuditReport,
    Candidates,
    ChangeReport,
    ChunkReport,
    EditReport,
    FileChange,
    ForgetReport,
    IndexedFile,
    IndexInfo,
    IndexState,
    Location,
    Positions,
    Trace,
)
from parquet_cow.storage import Credentials, OldVersion, Storage, StoredFile

__version__ = _native.version

__all__ = [
    "AuditReport",
    "BadBatchError",
    "Batch",
    "Candidates",
    "ChangeReport",
    "ChunkInfo",
    "ChunkReport",
    "ColumnInfo",
    "CommitUnknownError",
    "ConflictError",
    "CorruptError",
    "Credentials",
    "Dataset",
    "Edit",
    "EditReport",
    "Error",
    "File",
    "FileChange",
    "FileInfo",
    "ForgetReport",
    "Index",
    "IndexInfo",
    "IndexState",
    "IndexedFile",
    "InvalidArgumentError",
    "KeyValue",
    "Limits",
    "Location",
    "OldVersion",
    "OutOfMemoryError",
    "PageInfo",
    "Positions",
    "RowGroupInfo",
    "Rows",
    "Schema",
    "Statistics",
    "Storage",
    "StorageError",
    "StoredFile",
    "Trace",
    "UnsupportedError",
    "add_columns",
    "apply",
    "audit",
    "build_index",
    "compact",
    "delete",
    "drop_columns",
    "forget",
    "get",
    "index_lookup",
    "index_status",
    "list_files",
    "locate",
    "recover",
    "rename_columns",
    "update",
    "upsert",
    "verify",
]

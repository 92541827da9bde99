"""The peers that edit a table format. Run as: lakehouses.py PEER JOB

A copy of the file is first made into a table, and that is not timed.
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import pyarrow.parquet as pq
from job import Job, flush, time_and_report


def adopt(job: Job) -> str:
    copy = shutil.copy(job.table, str(Path(job.outputs) / "source.parquet"))
    flush([copy])
    return copy


def writer_properties(codec: str, level: int | None) -> Any:
    from deltalake import WriterProperties

    return WriterProperties(compression=cast(Any, codec.upper()), compression_level=level)


def merge_by_delta_rs(directory: str, job: Job) -> list[str]:
    from deltalake import DeltaTable

    table, batch = DeltaTable(directory), pq.read_table(job.batch)
    matches = " AND ".join(f"t.`{name}` = b.`{name}`" for name in job.key)
    properties = writer_properties(job.codec, job.level)
    merge = table.merge(
        batch, matches, source_alias="b", target_alias="t", writer_properties=properties
    )
    if job.operation == "delete":
        merge = merge.when_matched_delete()
    else:
        merge = merge.when_matched_update({f"`{c}`": f"b.`{c}`" for c in batch.column_names})
    if job.operation == "upsert":
        merge = merge.when_not_matched_insert_all()
    merge.execute()
    return list(table.file_uris())


def with_delta(job: Job) -> Callable[[], list[str]]:
    import deltalake

    adopt(job)
    deltalake.convert_to_deltalake(job.outputs)
    return lambda: merge_by_delta_rs(job.outputs, job)


def with_iceberg(job: Job) -> Callable[[], list[str]]:
    from pyiceberg.catalog.memory import InMemoryCatalog
    from pyiceberg.table.upsert_util import create_match_filter

    catalog = InMemoryCatalog("bench", warehouse=Path(job.outputs).as_uri())
    catalog.create_namespace("bench")
    properties = {"write.parquet.compression-codec": job.codec}
    if job.level is not None:
        properties["write.parquet.compression-level"] = str(job.level)
    schema = pq.read_schema(job.table)
    table = catalog.create_table("bench.table", schema, properties=properties)
    table.add_files([adopt(job)])

    def work() -> list[str]:
        batch = pq.read_table(job.batch)
        matches = create_match_filter(batch, job.key)
        if job.operation == "update":
            kept = [c for c in schema.names if c in job.key or c not in batch.column_names]
            rows = table.scan(matches, tuple(kept)).to_arrow()
            batch = batch.join(rows.cast(schema.empty_table().select(kept).schema), job.key)
        if job.operation == "delete":
            table.delete(matches)
        else:
            table.overwrite(batch.select(schema.names), overwrite_filter=matches)
        return [task.file.file_path.removeprefix("file://") for task in table.scan().plan_files()]

    return work


PEERS = {"delta-rs": with_delta, "pyiceberg": with_iceberg}

if __name__ == "__main__":
    asked = Job.from_json(sys.argv[2])
    if asked.operation == "backfill":
        sys.exit("a backfill is timed beside the rewriters alone")
    time_and_report(PEERS[sys.argv[1]](asked))

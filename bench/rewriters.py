"""The peers that rewrite a whole file. Run as: rewriters.py PEER JOB

Each is free to lose the order of the rows, the page index and all else that pcow keeps.
"""

import sys
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, Literal

from job import Job, time_and_report

# Below this many keys, a test for membership beats a join.
FEW_KEYS = 1000


def with_polars(engine: Literal["streaming", "in-memory"]) -> Callable[[Job], None]:
    import polars as pl

    def without_keys(table: pl.LazyFrame, batch: pl.DataFrame, key: list[str]) -> pl.LazyFrame:
        if len(key) == 1 and batch.height < FEW_KEYS:
            return table.filter(~pl.col(key[0]).is_in(batch[key[0]].implode()))
        return table.join(batch.lazy().select(key), on=key, how="anti")

    def changed(table: pl.LazyFrame, job: Job) -> pl.LazyFrame:
        if job.before:
            time = pl.col(job.key[0])
            limit = pl.lit(datetime.fromisoformat(job.before), table.collect_schema()[job.key[0]])
            return table.filter((time >= limit) | time.is_null())
        batch = pl.read_parquet(job.batch)
        if job.operation == "update":
            return table.update(batch.lazy(), on=job.key, include_nulls=True, maintain_order=None)
        if job.operation == "backfill":
            return table.join(batch.lazy(), on=job.key, how="left")
        result = without_keys(table, batch, job.key)
        return pl.concat([result, batch.lazy()]) if job.operation == "upsert" else result

    def rewrite(job: Job) -> None:
        result = changed(pl.scan_parquet(job.table), job)
        options: dict[str, Any] = {
            "compression": job.codec.removesuffix("_raw"),
            "compression_level": job.level,
        }
        if engine == "streaming":
            result.sink_parquet(job.output, maintain_order=False, **options)
        else:
            result.collect(engine=engine).write_parquet(job.output, **options)

    return rewrite


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def with_duckdb() -> Callable[[Job], None]:
    import os

    import duckdb

    cores = len(os.sched_getaffinity(0))
    database = duckdb.connect(config={"threads": cores, "preserve_insertion_order": False})

    def changed(job: Job) -> str:
        if job.before:
            time = quoted(job.key[0])
            return f"SELECT * FROM t WHERE {time} >= '{job.before}Z' OR {time} IS NULL"
        batch = database.read_parquet(job.batch)
        batch.create_view("b")
        key = ", ".join(map(quoted, job.key))
        query = f"SELECT t.* FROM t ANTI JOIN b USING ({key})"
        if job.operation == "upsert":
            query += " UNION ALL BY NAME SELECT * FROM b"
        elif job.operation == "backfill":
            query = f"SELECT * FROM t LEFT JOIN b USING ({key})"
        elif job.operation == "update":
            columns = [quoted(name) for name in batch.columns if name not in job.key]
            unmatched = f"b.{quoted(job.key[0])} IS NULL"
            values = ", ".join(f"if({unmatched}, t.{c}, b.{c}) AS {c}" for c in columns)
            query = f"SELECT t.* REPLACE ({values}) FROM t LEFT JOIN b USING ({key})"
        return query

    def rewrite(job: Job) -> None:
        database.read_parquet(job.table).create_view("t")
        query = changed(job)
        # DuckDB takes a level for zstd alone.
        level = f", COMPRESSION_LEVEL {job.level}" if job.codec == "zstd" else ""
        options = f"FORMAT parquet, COMPRESSION {job.codec}{level}, WRITE_BLOOM_FILTER false"
        database.execute(f"COPY ({query}) TO ? ({options})", [job.output])

    return rewrite


def with_pyarrow() -> Callable[[Job], None]:
    import pyarrow as pa
    import pyarrow.acero
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    def batch_rows(table: pa.Table, batch: pa.Table, key: list[str]) -> pa.ChunkedArray:
        """For each row of the table, the row of the batch that has its key, or null."""
        if len(key) == 1:
            return pc.index_in(table[key[0]], value_set=batch[key[0]].combine_chunks())
        left = table.select(key).append_column("#table", pa.arange(0, len(table)))
        right = batch.select(key).append_column("#batch", pa.arange(0, len(batch)))
        pairs = left.join(right, key).combine_chunks()
        return pc.scatter(pairs["#batch"], pairs["#table"])

    def changed(table: pa.Table, job: Job) -> pa.Table:
        if job.before:
            times = table[job.key[0]]
            limit = pa.scalar(datetime.fromisoformat(job.before), times.type)
            return table.filter(pc.greater_equal(times, limit).fill_null(True))
        batch = pq.ParquetFile(job.batch).read()
        types = {field.name: field for field in (*batch.schema, *table.schema)}
        batch = batch.cast(pa.schema([types[name] for name in batch.column_names]))
        rows = batch_rows(table, batch, job.key)
        if job.operation == "update":
            for name in set(batch.column_names) - set(job.key):
                values = pc.if_else(rows.is_null(), table[name], batch[name].take(rows))
                table = table.set_column(table.schema.get_field_index(name), name, values)
        elif job.operation == "backfill":
            for name in batch.drop_columns(job.key).column_names:
                table = table.append_column(name, batch[name].take(rows))
        else:
            table = table.filter(rows.is_null())
        if job.operation == "upsert":
            table = pa.concat_tables([table, batch.select(table.column_names)])
        return table

    def rewrite(job: Job) -> None:
        pq.write_table(
            changed(pq.ParquetFile(job.table).read(), job),
            job.output,
            compression={"uncompressed": "none", "lz4_raw": "lz4"}.get(job.codec, job.codec),
            compression_level=job.level,
            store_decimal_as_integer=True,
        )

    return rewrite


PEERS: dict[str, Callable[[], Callable[[Job], None]]] = {
    "polars": partial(with_polars, "streaming"),
    "polars-memory": partial(with_polars, "in-memory"),
    "duckdb": with_duckdb,
    "pyarrow": with_pyarrow,
}


def main(peer: str, job: Job) -> None:
    rewrite = PEERS[peer]()

    def work() -> list[str]:
        rewrite(job)
        return [job.output]

    time_and_report(work)


if __name__ == "__main__":
    main(sys.argv[1], Job.from_json(sys.argv[2]))

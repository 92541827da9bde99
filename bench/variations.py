"""Makes the benchmarks' batches and tables from a table of trips.

variations.py batch TABLE OUTPUT ROWS scattered|clustered COLUMNS SEED
variations.py every-cell TABLE OUTPUT SEED
variations.py subjects TABLE OUTPUT COLUMN COUNT SEED
variations.py table TABLE OUTPUT pyarrow|polars|duckdb|wide
"""

import sys

import duckdb
import numpy as np
import polars as pl
import pyarrow.parquet as pq

KEY = "trip_uuid"
WIDE_COLUMNS = 1000


def write_batch(table: str, output: str, rows: str, spread: str, columns: str, seed: str) -> None:
    """New values for `columns` columns, the tip first: each takes the value of the row before."""
    frame = pl.scan_parquet(table)
    total, count = pq.read_metadata(table).num_rows, int(rows)
    random = np.random.default_rng(int(seed))
    if spread == "clustered":
        positions = np.arange(count) + random.integers(total - count + 1)
    else:
        positions = random.choice(total, count, replace=False)
    others = [name for name in frame.collect_schema() if name not in (KEY, "tip")]
    changed = others[: int(columns) - 1]
    chosen = frame.with_row_index().filter(pl.col("index").is_in(pl.Series(positions).implode()))
    batch = chosen.select(KEY, *(pl.col(name).shift() for name in changed)).collect()
    tips = pl.Series("tip", random.uniform(50, 90, count).round(2))
    batch.with_columns(tips).sample(fraction=1, shuffle=True, seed=int(seed)).write_parquet(output)


def write_every_cell(table: str, output: str, seed: str) -> None:
    """The same for all rows and columns, a tenth at a time. Each tenth is of the whole table."""
    frame, parts = pl.scan_parquet(table), 10
    shifted = frame.select(KEY, pl.exclude(KEY).shift()).with_row_index()
    with pq.ParquetWriter(output, shifted.drop("index").head(0).collect().to_arrow().schema) as out:
        for part in range(parts):
            chosen = shifted.filter(pl.col("index") % parts == part).drop("index")
            rows = chosen.collect(engine="streaming")
            out.write_table(rows.sample(fraction=1, shuffle=True, seed=int(seed)).to_arrow())


def write_subjects(table: str, output: str, column: str, count: str, seed: str) -> None:
    """Distinct values of a column, drawn at random."""
    values = pl.read_parquet(table, columns=[column]).drop_nulls().unique(maintain_order=True)
    values.sample(int(count), seed=int(seed)).write_parquet(output)


def write_table(table: str, output: str, writer: str) -> None:
    """The table as another writer lays it out by default, or a wide one of about its size."""
    if writer == "pyarrow":
        pq.write_table(pq.read_table(table), output)
    elif writer == "polars":
        pl.scan_parquet(table).sink_parquet(output, compression="snappy")
    elif writer == "duckdb":
        duckdb.read_parquet(table).write_parquet(output)
    else:
        frame = pl.read_parquet(table, n_rows=max(pq.read_metadata(table).num_rows // 40, 1))
        count = WIDE_COLUMNS - frame.width
        extras = (pl.col("driver_id").shift(i).alias(f"measure_{i}") for i in range(count))
        pq.write_table(frame.with_columns(extras).to_arrow(), output, write_page_index=True)


if __name__ == "__main__":
    if sys.argv[1] == "batch":
        write_batch(*sys.argv[2:])
    elif sys.argv[1] == "every-cell":
        write_every_cell(*sys.argv[2:])
    elif sys.argv[1] == "subjects":
        write_subjects(*sys.argv[2:])
    else:
        write_table(*sys.argv[2:])

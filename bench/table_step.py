"""Times one step of growth.py on the table in the current directory, from after its imports.

table_step.py delta|iceberg upsert|delete|forget|compact
"""

import os
import sys
from importlib import import_module

import pyarrow.parquet as pq
from iceberg import catalog_in
from job import time_and_report


def main(kind: str, step: str) -> None:
    call = getattr(import_module(f"parquet_cow.{kind}"), step)
    table = "t" if kind == "delta" else catalog_in(os.getcwd()).load_table("bench.t")
    batch = None if step == "compact" else pq.ParquetFile(f"{step}.parquet").read()

    def work() -> list[str]:
        if batch is None:
            call(table)
        else:
            call(table, batch, key="id", **({"purge": True} if step == "forget" else {}))
        return []

    time_and_report(work)


if __name__ == "__main__":
    main(*sys.argv[1:])

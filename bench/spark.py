"""Times an update of a table of many files on Spark: by parquet_cow.spark, and by Spark's own join
and rewrite. Both run in one warm session, and the results are checked to hold the same rows.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from parquet_cow import spark as cow

HERE = Path(__file__).resolve().parent
KEY = "trip_uuid"


def generate(options: argparse.Namespace, scratch: Path) -> None:
    """Cuts the trips table into files, and draws the rows to change evenly from all."""
    command = [options.build / "pcow-bench", "trips", "--rows", str(options.rows)]
    subprocess.run([*command, "--generate", scratch / "source"], check=True)
    trips = pq.read_table(scratch / "source/table.parquet")
    (scratch / "table").mkdir()
    size = -(-options.rows // options.files)
    for number, start in enumerate(range(0, options.rows, size)):
        pq.write_table(trips.slice(start, size), scratch / f"table/{number:05}.parquet")
    keys = trips.select([KEY]).take(list(range(0, options.rows, round(1 / options.share))))
    tips = [1000.0 + row for row in range(keys.num_rows)]
    pq.write_table(keys.append_column("tip", [tips]), scratch / "changes.parquet")
    shutil.rmtree(scratch / "source")


def start(executors: int, scratch: Path) -> SparkSession:
    os.environ.update(
        PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_SCALA_VERSION="2.13"
    )
    settings: dict[str, bool | float | int | str | None] = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.executor.memory": "2g",
        "spark.local.dir": str(scratch),
        "spark.log.level": "ERROR",
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
        "spark.sql.shuffle.partitions": executors,
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    master = f"local-cluster[{executors},1,2048]"
    return SparkSession.builder.master(master).config(map=settings).getOrCreate()


def join_and_rewrite(table: Path, changes: DataFrame, output: Path) -> None:
    """Spark at its best: the changes are broadcast, so the table is not shuffled."""
    rows = changes.sparkSession.read.parquet(str(table))
    joined = rows.join(sql.broadcast(changes.withColumnRenamed("tip", "new_tip")), KEY, "left")
    updated = joined.withColumn("tip", sql.coalesce("new_tip", "tip")).select(*rows.columns)
    updated.write.mode("overwrite").parquet(str(output))


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def digest(folder: Path) -> bytes:
    return subprocess.check_output([sys.executable, HERE / "digest.py", *folder.glob("*.parquet")])


def contest(spark: SparkSession, scratch: Path) -> dict[str, float]:
    table, ours, theirs = scratch / "table", scratch / "ours", scratch / "theirs"
    changes = spark.read.parquet(str(scratch / "changes.parquet"))
    for stale in (ours, scratch / "ours.pcow"):
        shutil.rmtree(stale, ignore_errors=True)
    shutil.copytree(table, ours)
    times = {
        "Spark's join and rewrite": seconds(lambda: join_and_rewrite(table, changes, theirs)),
        "parquet_cow, index built": 0.0,
        "building the index": seconds(lambda: cow.build_index(ours, key=KEY)),
    }
    times["parquet_cow, index built"] = seconds(lambda: cow.update(ours, changes, key=KEY))
    if not digest(ours) == digest(theirs) != digest(table):
        sys.exit("the results differ")
    again = changes.withColumn("tip", sql.col("tip") + 1)
    times["parquet_cow, next update"] = seconds(lambda: cow.update(ours, again, key=KEY))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--files", type=int, default=100)
    parser.add_argument("--share", type=float, default=0.001, help="of the rows to update")
    parser.add_argument("--executors", type=int, default=2)
    parser.add_argument("--repeat", type=int, default=3, help="runs, of which the fastest counts")
    parser.add_argument("--scratch", type=Path, help="where to write")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        generate(options, Path(folder))
        with start(options.executors, Path(folder)) as spark:
            runs = [contest(spark, Path(folder)) for _ in range(options.repeat)]
    best = {name: min(run[name] for run in runs) for name in runs[0]}
    for name, taken in best.items():
        ratio = best["Spark's join and rewrite"] / taken
        print(f"{name:26} {taken:6.2f} s" + (f" {ratio:5.1f}x" if "parquet_cow" in name else ""))


if __name__ == "__main__":
    main()

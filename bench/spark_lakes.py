"""A Delta and an Iceberg table that Spark wrote, and contests on them in one warm session.

Every run starts from the same table. Spark then reads all of it: that read is timed too, and shows
that all contenders leave the same rows.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from job import LEVELS
from pyiceberg.catalog.sql import SqlCatalog
from pyspark.sql import DataFrame, SparkSession

from parquet_cow import delta, iceberg

HERE = Path(__file__).resolve().parent
FORMATS = ["delta", "iceberg"]
OURS = "parquet_cow"


def add_options(parser: argparse.ArgumentParser, files: int) -> None:
    add = parser.add_argument
    add("--rows", type=int, default=4_000_000, help="rows to generate (%(default)s)")
    add("--files", type=int, default=files, help="files of the table (%(default)s)")
    add("--codec", default="snappy", help="of all files (%(default)s)")
    add("--formats", nargs="+", choices=FORMATS, default=FORMATS, help="(default: both)")
    add("--repeat", type=int, default=3, help="runs, of which the fastest counts (%(default)s)")
    add("--memory", default="8g", help="of Spark (%(default)s)")
    add("--scratch", default="/dev/shm", help="where to write (%(default)s)")
    add("--build", type=Path, default=HERE.parent / "build", help="where pcow-bench is")


@contextmanager
def open_spark(options: argparse.Namespace) -> Iterator[tuple[SparkSession, Path]]:
    """Spark at its best on one machine: no idle partitions, and any batch is broadcast."""
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory(prefix="pcow-bench-", dir=options.scratch) as scratch:
        settings: dict[str, Any] = {
            "spark.databricks.delta.snapshotPartitions": 1,
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.extraClassPath": os.environ["PCOW_JARS"] + "/*",
            "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": options.memory,
            "spark.hadoop.parquet.compression.codec.zstd.level": LEVELS["zstd"],
            "spark.local.dir": scratch,
            "spark.log.level": "ERROR",
            "spark.sql.autoBroadcastJoinThreshold": "512m",
            "spark.sql.catalog.bench": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.bench.cache-enabled": False,
            "spark.sql.catalog.bench.type": "jdbc",
            "spark.sql.catalog.bench.uri": f"jdbc:sqlite:{scratch}/catalog.db",
            "spark.sql.catalog.bench.warehouse": f"file://{scratch}",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
            "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
            "spark.sql.parquet.compression.codec": options.codec,
            "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
            "spark.sql.shuffle.partitions": cores,
            "spark.sql.warehouse.dir": f"{scratch}/warehouse",
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }
        builder = SparkSession.builder.master(f"local[{cores}]").config(map=settings)
        with builder.getOrCreate() as spark:
            yield spark, Path(scratch)


class Lake:
    name: str  # in Spark's SQL
    module: Any
    vectors: str  # the properties with which Spark writes deletion vectors

    def __init__(self, spark: SparkSession, directory: Path) -> None:
        self.spark, self.directory = spark, directory
        self.first_files = set(directory.rglob("*"))

    @property
    def target(self) -> Any:
        raise NotImplementedError

    def reset(self) -> None:
        shutil.rmtree(f"{self.directory}.pcow", ignore_errors=True)
        for path in set(self.directory.rglob("*")) - self.first_files:
            if path.is_file():
                path.unlink()

    def digest(self) -> tuple[object, ...]:
        query = f"SELECT count(*), sum(CAST(xxhash64(*) AS decimal(28))) FROM {self.name}"
        return tuple(self.spark.sql(query).collect()[0])

    def count_files(self) -> int:
        return self.spark.sql(f"SELECT DISTINCT input_file_name() FROM {self.name}").count()


class Delta(Lake):
    module = delta
    vectors = "delta.enableDeletionVectors = true"

    def __init__(self, rows: DataFrame, scratch: Path, table: str) -> None:
        self.name = f"delta.`{scratch / table}`"
        rows.write.format("delta").save(str(scratch / table))
        super().__init__(rows.sparkSession, scratch / table)

    @property
    def target(self) -> str:
        return str(self.directory)

    def reset(self) -> None:
        super().reset()
        jvm: Any = self.spark._jvm
        jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()


class Iceberg(Lake):
    module = iceberg
    vectors = "'format-version' = 3, write.merge.mode = 'merge-on-read'"

    def __init__(self, rows: DataFrame, scratch: Path, table: str, codec: str) -> None:
        self.identifier, self.name = f"lake.{table}", f"bench.lake.{table}"
        self.catalog = SqlCatalog("bench", uri=f"sqlite:///{scratch}/catalog.db")
        self.catalog.create_namespace_if_not_exists("lake")
        writer = rows.writeTo(self.name).tableProperty("write.parquet.compression-codec", codec)
        if codec in LEVELS:
            writer.tableProperty("write.parquet.compression-level", str(LEVELS[codec]))
        writer.create()
        self.first_metadata = self.target.metadata_location
        super().__init__(rows.sparkSession, scratch / "lake" / table)

    @property
    def target(self) -> Any:
        return self.catalog.load_table(self.identifier)

    def reset(self) -> None:
        self.catalog.drop_table(self.identifier)
        super().reset()
        self.catalog.register_table(self.identifier, self.first_metadata)


@contextmanager
def generated(
    spark: SparkSession, scratch: Path, table: str, options: argparse.Namespace
) -> Iterator[list[Lake]]:
    """The table in each format. Its batches are in `scratch / "workload"`."""
    workload = scratch / "workload"
    shape = ["--rows", str(options.rows), "--partitions", str(options.files)]
    subprocess.run(
        [options.build / "pcow-bench", table, "--generate", workload, *shape], check=True
    )
    one_task_a_file = ["spark.sql.files.maxPartitionBytes", "spark.sql.files.openCostInBytes"]
    for name in one_task_a_file:
        spark.conf.set(name, "16g")
    rows = spark.read.parquet(str(workload / "table"), recursiveFileLookup=True)
    lakes: list[Lake] = [
        Delta(rows, scratch, table)
        if kind == "delta"
        else Iceberg(rows, scratch, table, options.codec)
        for kind in options.formats
    ]
    for name in one_task_a_file:
        spark.conf.unset(name)
    shutil.rmtree(workload / "table")
    yield lakes
    for directory in (workload, *(lake.directory for lake in lakes)):
        shutil.rmtree(directory)


@dataclass
class Contender:
    lake: Lake
    name: str
    work: Callable[[], object]
    prepare: Callable[[], object] = lambda: None  # is not timed


@dataclass(order=True)
class Result:
    seconds: float
    read_seconds: float
    files: int
    digest: tuple[object, ...]


def run_once(contender: Contender) -> Result:
    lake = contender.lake
    lake.reset()
    contender.prepare()
    lake.spark.table(lake.name).take(1)  # A warm session has the table's log at hand.
    start = time.perf_counter()
    contender.work()
    middle = time.perf_counter()
    print(f"{type(lake).__name__}, {contender.name}: {middle - start:.3f} s", file=sys.stderr)
    digest = lake.digest()
    return Result(middle - start, time.perf_counter() - middle, lake.count_files(), digest)


def contest(title: str, contenders: list[Contender], repeat: int) -> tuple[object, ...]:
    """Prints each time as a multiple of our first on that format, and gives the rows' digest.

    The contenders take turns, so that the first round warms Spark for all.
    """
    rounds = [[run_once(contender) for contender in contenders] for _ in range(repeat)]
    if len({result.digest for results in rounds for result in results}) > 1:
        sys.exit(f"{title}: the contenders leave different rows")
    print(f"\n{title:<44}  wall s   read s  files  to ours  with read")
    ours: dict[Lake, tuple[float, float]] = {}
    for contender, results in zip(contenders, zip(*rounds, strict=True), strict=True):
        best, read = min(results), min(result.read_seconds for result in results)
        our_seconds, our_read = ours.setdefault(contender.lake, (best.seconds, read))
        print(
            f"  {type(contender.lake).__name__:<9}{contender.name:<33}{best.seconds:8.3f}"
            f" {read:8.3f} {best.files:6} {best.seconds / our_seconds:7.1f}x"
            f" {(best.seconds + read) / (our_seconds + our_read):9.1f}x",
            flush=True,
        )
    return rounds[0][0].digest

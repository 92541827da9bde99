"""Times a change of a Delta and an Iceberg table, commit included, beside their own MERGE.

Each contender's time includes reading the batch from a Parquet file.
"""

import argparse
import sys

import pyarrow.parquet as pq
from contest import KEYS
from job import LEVELS, Job
from lakehouses import merge_by_delta_rs
from spark_lakes import OURS, Contender, Delta, Lake, add_options, contest, generated, open_spark

CASES = ["sales:update-5pct", "sales:update-50pct", "trips:update-5pct", "trips:upsert-recent"]
RIVALS = ["copy-on-write", "vectors", "delta-rs"]


def merge_statement(lake: Lake, job: Job) -> str:
    names = [name for name in pq.read_schema(job.batch).names if name not in job.key]
    update = "UPDATE SET " + ", ".join(f"{name} = b.{name}" for name in names)
    action = {
        "update": update,
        "upsert": update + " WHEN NOT MATCHED THEN INSERT *",
        "delete": "DELETE",
    }[job.operation]
    matches = " AND ".join(f"t.{name} = b.{name}" for name in job.key)
    return (
        f"MERGE INTO {lake.name} t USING parquet.`{job.batch}` b ON {matches} "
        f"WHEN MATCHED THEN {action}"
    )


def contenders_on(lake: Lake, job: Job, rivals: list[str]) -> list[Contender]:
    def ours() -> None:
        getattr(lake.module, job.operation)(lake.target, pq.read_table(job.batch), key=job.key)

    def build_index() -> None:
        lake.module.build_index(lake.target, key=job.key)

    def merge() -> None:
        lake.spark.sql(merge_statement(lake, job))

    def enable_vectors() -> None:
        lake.spark.sql(f"ALTER TABLE {lake.name} SET TBLPROPERTIES ({lake.vectors})")

    theirs = {
        "copy-on-write": Contender(lake, "Spark's MERGE, copy-on-write", merge),
        "vectors": Contender(lake, "Spark's MERGE, deletion vectors", merge, enable_vectors),
    }
    if isinstance(lake, Delta):
        theirs["delta-rs"] = Contender(
            lake, "delta-rs' merge", lambda: merge_by_delta_rs(lake.target, job)
        )
    return [
        Contender(lake, OURS, ours),
        Contender(lake, f"{OURS}, indexed", ours, build_index),
        *(contender for name, contender in theirs.items() if name in rivals),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", default=CASES, metavar="TABLE:BATCH", help="(%(default)s)")
    add("--against", nargs="*", choices=RIVALS, default=RIVALS, help="(default: all)")
    add_options(parser, files=4)
    options = parser.parse_args()
    batches: dict[str, list[str]] = {}
    for case in options.cases:
        table, _, batch = case.partition(":")
        batches.setdefault(table, []).append(batch)

    with open_spark(options) as (spark, scratch):
        for table, names in batches.items():
            with generated(spark, scratch, table, options) as lakes:
                before = lakes[0].digest()
                key = KEYS[spark.table(lakes[0].name).columns[0]]
                for name in names:
                    batch = f"{scratch}/workload/{name}.parquet"
                    operation, codec = name.partition("-")[0], options.codec
                    job = Job(table, batch, operation, key, codec, "", LEVELS.get(codec))
                    entered = [
                        c for lake in lakes for c in contenders_on(lake, job, options.against)
                    ]
                    if contest(f"{table}, {name}", entered, options.repeat) == before:
                        sys.exit(f"{name} changes no row")


if __name__ == "__main__":
    main()

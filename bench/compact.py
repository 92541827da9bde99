"""Times the compaction of trips in many files, commit included, beside each format's own."""

import argparse
import sys

from job import LEVELS
from lakehouses import writer_properties
from spark_lakes import OURS, Contender, Delta, Lake, add_options, contest, generated, open_spark


def contenders_on(lake: Lake, codec: str) -> list[Contender]:
    def by_spark(name: str, statement: str) -> Contender:
        return Contender(lake, f"Spark's {name}", lambda: lake.spark.sql(statement).collect())

    def by_delta_rs() -> None:
        from deltalake import DeltaTable

        properties = writer_properties(codec, LEVELS.get(codec))
        DeltaTable(lake.target).optimize.compact(writer_properties=properties)

    ours = Contender(lake, OURS, lambda: lake.module.compact(lake.target))
    if isinstance(lake, Delta):
        optimize = by_spark("OPTIMIZE", f"OPTIMIZE {lake.name}")
        return [ours, optimize, Contender(lake, "delta-rs' compact", by_delta_rs)]
    call = f"CALL bench.system.rewrite_data_files('{lake.name}')"
    return [ours, by_spark("rewrite_data_files", call)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser, files=40)
    options = parser.parse_args()
    with (
        open_spark(options) as (spark, scratch),
        generated(spark, scratch, "trips", options) as lakes,
    ):
        before = lakes[0].digest()
        title = f"trips in {lakes[0].count_files()} files"
        entered = [contender for lake in lakes for contender in contenders_on(lake, options.codec)]
        if contest(title, entered, options.repeat) != before:
            sys.exit("compaction changed the rows")


if __name__ == "__main__":
    main()

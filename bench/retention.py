"""Times the delete of the oldest tenth of trips by `--where`, beside the peers' rewrites.

Exits with 1 if the target is missed.
"""

import argparse
import json
import sys
from pathlib import Path

from contest import add_common_options, execute, open_arena
from job import Job

TIME = "started_at"
TARGET = 10.0  # how many times as fast as the fastest peer pcow must be


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "table", nargs="?", type=Path, help="a file of trips, never changed (default: generate one)"
    )
    add("--codec", default="snappy", help="codec to generate with (%(default)s)")
    add_common_options(parser)
    options = parser.parse_args()

    with open_arena(options) as arena:
        table = (
            options.table or arena.generate("trips", options.codec, options.rows) / "table.parquet"
        )
        arena.use(table, [TIME], with_index=False)
        # Trips are in the order of their times.
        first_kept = json.loads(execute(arena.pcow, "get", table, "--rows", arena.rows // 10)[1])
        before, outputs = first_kept[TIME].removesuffix("Z"), str(arena.scratch / "outputs")
        job = Job(str(table), "", "delete", [TIME], arena.codec, outputs, arena.level, before)
        arena.hold("delete-oldest-tenth", job, target=TARGET)

    if speed := arena.outcomes[0].speed:
        print(f"\n{speed:.1f}x, target {TARGET}x: {'met' if speed >= TARGET else 'MISSED'}")
        sys.exit(speed < TARGET)


if __name__ == "__main__":
    main()

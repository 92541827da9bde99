"""Times the delete of the oldest tenth of trips by `--where`, beside the peers' rewrites.

Exits with 1 if the target is missed.
"""

import json

from contest import execute
from goals import judged_on_trips
from job import Job

TIME = "started_at"
TARGET = 10.0  # how many times as fast as the fastest peer pcow must be


def main() -> None:
    with judged_on_trips(__doc__, TIME) as arena:
        table = str(arena.table)
        # Trips are in the order of their times.
        first_kept = json.loads(execute(arena.pcow, "get", table, "--rows", arena.rows // 10)[1])
        before, outputs = first_kept[TIME].removesuffix("Z"), str(arena.scratch / "outputs")
        job = Job(table, "", "delete", [TIME], arena.codec, outputs, arena.level, before)
        arena.hold("delete-oldest-tenth", job, target=TARGET)


if __name__ == "__main__":
    main()

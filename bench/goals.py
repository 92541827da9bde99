"""Contests on one file of trips, each of which has a speed to reach."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from contest import Arena, add_common_options, open_arena


@contextmanager
def judged_on_trips(description: str, key: str) -> Iterator[Arena]:
    """Gives an arena with no index. Exits with 1 if a contest held there misses its `target`."""
    parser = argparse.ArgumentParser(description=description)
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
        arena.use(table, [key], with_index=False)
        yield arena

    print()
    verdicts = [(o, o.speed >= o.facts["target"]) for o in arena.outcomes if o.speed]
    for outcome, is_met in verdicts:
        verdict = "met" if is_met else "MISSED"
        print(f"{outcome.name}: {outcome.speed:.1f}x, target {outcome.facts['target']}x: {verdict}")
    sys.exit(not all(is_met for _, is_met in verdicts))

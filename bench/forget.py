"""Times `pcow forget` by rider_email, proof included, beside the peers' plain rewrites.

The peers only filter the rows out. Exits with 1 if a target is missed.
"""

from contest import script
from goals import judged_on_trips

KEY = "rider_email"
# Subjects, and how many times as fast as the fastest peer pcow must be.
TARGETS = {1: 5.0, 100: 1.5}


def main() -> None:
    with judged_on_trips(__doc__, KEY) as arena:
        for count, target in TARGETS.items():
            batch = arena.scratch / f"forget-{count}.parquet"
            script("variations.py", "subjects", arena.table, batch, KEY, count, arena.options.seed)
            arena.contest(batch.stem, batch, target=target)


if __name__ == "__main__":
    main()

"""Times pcow beside a copy and the fastest rewriters, on one table and its batches.

pcow is timed as a whole process with --output; a peer from after its imports. All use the same
codec, level and cores, and flush what they write. All results must hold the same rows.
"""

import argparse
from pathlib import Path

from contest import TABLES, BenchmarkError, add_common_options, open_arena

OPERATIONS = ("update", "upsert", "delete", "backfill")


def find_batches(directory: Path, names: list[str] | None) -> list[Path]:
    batches = {path.stem: path for op in OPERATIONS for path in directory.glob(f"{op}-*.parquet")}
    for name in names or []:
        if name not in batches:
            raise BenchmarkError(f"there is no batch {name}, only {', '.join(sorted(batches))}")
    return [batches[name] for name in names or sorted(batches)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        default="trips",
        help="trips, sales, posts, or a directory with table.parquet and batches named update-*, "
        "upsert-*, delete-* and backfill-*.parquet; it is never changed",
    )
    add("--batches", nargs="+", metavar="NAME", help="such as update-1 (default: all)")
    add("--key", nargs="+", metavar="COL", help="for a table of your own")
    add("--level", type=int, help="the compression level of a table of your own")
    add("--codec", help="to generate with (snappy; zstd for posts)")
    add("--no-index", action="store_true", help="pcow finds keys by scanning")
    add_common_options(parser)
    options = parser.parse_args()

    with open_arena(options) as arena:
        directory = Path(options.source)
        if options.source in TABLES:
            codec = options.codec or ("zstd" if options.source == "posts" else "snappy")
            directory = arena.generate(options.source, codec, options.rows)
        batches = find_batches(directory, options.batches)
        arena.use(directory / "table.parquet", options.key, with_index=not options.no_index)
        arena.level = options.level or arena.level
        for batch in batches:
            arena.contest(batch.stem, batch)


if __name__ == "__main__":
    main()

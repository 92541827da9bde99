"""Varies one thing at a time about an update of trips, and times pcow beside the peers.

Unless varied, the update sets one column in 1% of the rows, scattered, in a snappy file with an
index. The growth sweep has no peers: it makes each dimension of a job tenfold.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from contest import Arena, add_common_options, open_arena, script
from growth import sweep_growth

SHARES = [0, 0.0001, 0.001, 0.01, 0.05, 0.2, 0.5]  # 0 stands for one row


def use_trips(arena: Arena, codec: str = "snappy", times: int = 1, with_index: bool = True) -> Path:
    table = arena.generate("trips", codec, arena.options.rows * times) / "table.parquet"
    arena.use(table, with_index=with_index)
    return table


def update(
    arena: Arena, sweep: str, name: str, share: float = 0.01, spread: str = "", columns: int = 1
) -> None:
    batch = arena.scratch / "update-sweep.parquet"
    rows = max(round(arena.rows * share), 1)
    shape = [rows, spread or "scattered", columns, arena.options.seed]
    script("variations.py", "batch", arena.table, batch, *shape)
    amount = f"{share * 100:g}%" if share else "one row"
    arena.contest(f"{name}, {amount}", batch, sweep=sweep, share=rows / arena.rows)


def sweep_shares(arena: Arena, spread: str) -> None:
    use_trips(arena)
    for share in SHARES:
        update(arena, spread, spread, share, spread)


def sweep_columns(arena: Arena) -> None:
    use_trips(arena)
    for columns in (1, 4, 10, 19):
        update(arena, "columns", f"columns: {columns}", columns=columns)
    update(arena, "columns", "columns: 19", share=1, columns=19)


def sweep_codecs(arena: Arena) -> None:
    for codec in ("none", "lz4_raw", "zstd", "gzip"):
        use_trips(arena, codec)
        update(arena, "codec", f"codec: {codec}")


def sweep_writers(arena: Arena) -> None:
    trips = use_trips(arena, with_index=False)
    for writer in ("pyarrow", "polars", "duckdb", "wide"):
        table = trips.with_name("variation.parquet")
        script("variations.py", "table", trips, table, writer)
        arena.use(table)
        for share in (0, 0.01):
            update(arena, "writer", f"source: {writer}", share)


def sweep_no_index(arena: Arena) -> None:
    use_trips(arena, with_index=False)
    for share in (0, 0.01, 0.5):
        update(arena, "no-index", "no index", share)


def sweep_size(arena: Arena) -> None:
    use_trips(arena, times=10)
    for share in (0, 0.01):
        update(arena, "size", "ten times the rows", share)


def sweep_memory(arena: Arena) -> None:
    """The peers would hold this batch in memory, so pcow runs alone."""
    table, batch = (
        use_trips(arena, times=10, with_index=False),
        arena.scratch / "update-all.parquet",
    )
    script("variations.py", "every-cell", table, batch, arena.options.seed)
    peers, arena.peers = arena.peers, []
    arena.contest("ten times the rows, every cell", batch, sweep="memory", share=1)
    arena.peers = peers
    batch.unlink()


SWEEPS: dict[str, Callable[[Arena], None]] = {
    "scattered": lambda arena: sweep_shares(arena, "scattered"),
    "clustered": lambda arena: sweep_shares(arena, "clustered"),
    "columns": sweep_columns,
    "codec": sweep_codecs,
    "writer": sweep_writers,
    "no-index": sweep_no_index,
    "size": sweep_size,
    "memory": sweep_memory,
    "growth": sweep_growth,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SWEEPS, default=SWEEPS, help="(default: all)")
    parser.add_argument("--dimensions", nargs="+", help="those of the growth sweep (default: all)")
    add_common_options(parser)
    parser.set_defaults(repeat=1)
    options = parser.parse_args()
    options.build = options.build.resolve()
    with open_arena(options) as arena:
        for name in options.only:
            SWEEPS[name](arena)


if __name__ == "__main__":
    main()

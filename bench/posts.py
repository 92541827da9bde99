"""Writes `posts`, a corpus for training models, and its batches. Run as: posts.py DIR OPTIONS

It has long text, lists and a struct, which the flat tables of pcow-bench lack.
"""

import argparse
import uuid
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

LETTERS = np.array(list("abcdefghiklmnoprstuvwy"))
WORDS, TAGS, DIMENSIONS = 50_000, 2_000, 128


def in_lists(elements: pa.Array, lengths: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(np.insert(lengths.cumsum(), 0, 0).astype(np.int32), elements)


def draw_texts(random: np.random.Generator, rows: int) -> pa.Array:
    """20 to 400 words each. A word's frequency follows Zipf's law."""
    spellings = ["".join(random.choice(LETTERS, rank % 9 + 2)) for rank in range(WORDS)]
    lengths = random.integers(20, 400, rows)
    words = pa.array(spellings).take(random.zipf(1.15, lengths.sum()) % WORDS)
    return pc.binary_join(in_lists(words, lengths), " ")


def draw_table(random: np.random.Generator, rows: int) -> pa.Table:
    authors = random.integers(0, rows // 4 + 1, rows).tolist()
    tag_counts = random.integers(0, 6, rows)
    tags = pa.array(f"tag-{tag}" for tag in random.integers(0, TAGS, tag_counts.sum()))
    numbers = pa.array(random.standard_normal(rows * DIMENSIONS, np.float32))
    return pa.table(
        {
            "post_id": [str(uuid.UUID(bytes=random.bytes(16))) for _ in range(rows)],
            "author": [{"id": id, "email": f"author{id}@example.org"} for id in authors],
            "text": draw_texts(random, rows),
            "tags": in_lists(tags, tag_counts),
            "embedding": in_lists(numbers, np.full(rows, DIMENSIONS)),
            "score": random.random(rows).round(3),
        }
    )


def draw_batches(random: np.random.Generator, ids: pa.ChunkedArray) -> dict[str, pa.Table]:
    def some(count: int, **columns: object) -> pa.Table:
        return pa.table({"post_id": ids.take(random.permutation(len(ids))[:count]), **columns})

    hundredth = len(ids) // 100
    return {
        "update-100": some(100, text=["[removed]"] * 100),
        "update-1pct": some(hundredth, score=1 + random.random(hundredth)),
        "delete-1": some(1),
        "delete-100": some(100),
        "delete-1pct": some(hundredth),
        "backfill-all": some(len(ids), quality=random.random(len(ids))),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--codec", required=True)
    for number in ("--rows", "--seed", "--level"):
        parser.add_argument(number, type=int, required=number != "--level")
    options = parser.parse_args()

    random = np.random.default_rng(options.seed)
    table = draw_table(random, options.rows)
    options.directory.mkdir(parents=True)
    pq.write_table(
        table,
        options.directory / "table.parquet",
        row_group_size=100_000,
        max_rows_per_page=20_000,
        compression=options.codec,
        compression_level=options.level,
        write_page_index=True,
    )
    for name, batch in draw_batches(random, table["post_id"]).items():
        pq.write_table(batch, options.directory / f"{name}.parquet")


if __name__ == "__main__":
    main()

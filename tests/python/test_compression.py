"""A rewritten page keeps what its codec found in the old one, and its writer's level."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import checks, library, program
from support.layout import Layout
from support.model import Edit

ROWS = 8000


def posts():
    draw = random.Random(0)
    words = [f"{draw.getrandbits(44):x}" for _ in range(3000)]
    return pa.table(
        {
            "id": [n * 1000 + draw.randrange(1000) for n in range(ROWS)],
            "text": [" ".join(draw.choices(words, k=6)) if n % 9 else None for n in range(ROWS)],
            "email": [f"rider{draw.randrange(10**6)}@example.org" for _ in range(ROWS)],
            "vector": [[draw.gauss(0, 1) for _ in range(4)] for _ in range(ROWS)],
        }
    )


POSTS = posts()
PLAIN = {"compression": "zstd", "use_dictionary": ["email"], "max_rows_per_page": 2000}
EDITS = {
    "a few deletes": Edit().delete([3, 2500, 2501, 7999]),
    "one in a hundred": Edit().delete(range(7, ROWS, 100)),
    "one in thirty": Edit().delete(range(7, ROWS, 30)),
    "all kinds": Edit().update([5, 4100], POSTS[:2]).delete([2100]).append(POSTS[:9]),
}


def chunk_sizes(path):
    group = pq.read_metadata(path).row_group(0)
    return [group.column(i).total_compressed_size for i in range(group.num_columns)]


@pytest.mark.parametrize(("version", "level"), [("2.0", 1), ("1.0", 7)])
@pytest.mark.parametrize("edit", EDITS)
def test_edited_zstd_pages_read_back_and_are_as_small_as_fresh_ones(parquet, edit, version, level):
    options = PLAIN | {"data_page_version": version, "compression_level": level}
    path = parquet(POSTS, **options)
    checks.apply(path, EDITS[edit])
    fresh = parquet(EDITS[edit].applied_to(POSTS), "fresh.parquet", **options)
    assert sum(chunk_sizes(path)) <= 1.02 * sum(chunk_sizes(fresh))


def test_losses_do_not_add_up_over_many_edits(parquet):
    table, draw = POSTS.select(["text"])[:2000], random.Random(1)
    path = parquet(table, **PLAIN, compression_level=3)
    for _ in range(40):
        library.save(path, edit := Edit().delete(draw.sample(range(table.num_rows), 20)))
        table = edit.applied_to(table)
    checks.assert_sound(path, table)
    fresh = parquet(table, "fresh.parquet", **PLAIN, compression_level=3)
    assert chunk_sizes(path)[0] <= 1.04 * chunk_sizes(fresh)[0]


@pytest.mark.parametrize(("command", "is_kept"), [("delete", True), ("forget", False)])
def test_only_forget_compresses_the_blocks_before_a_change_afresh(parquet, command, is_kept):
    options = {"data_page_version": "2.0", "compression_level": 19, "max_rows_per_page": ROWS}
    path = parquet(POSTS.select(["id", "text"]), **PLAIN | options)
    body = Layout(path).chunk("text").data_pages[0].body
    program.run(command, path, "--where", f"id={POSTS['id'][-1]}")
    assert (body[3000:4000] in path.read_bytes()) == is_kept


def test_pages_that_are_compressed_afresh_follow_the_level_of_the_first(parquet, tmp_path):
    table, options = POSTS.select(["text"]), PLAIN | {"compression_level": 9}
    path = parquet(table, **options)
    # The first page loses too much to be edited, and the others gain too much to have an aim.
    rows = range(2000, ROWS, 2)
    edit = Edit().delete(range(0, 2000, 10)).update(rows, table.take([row + 1 for row in rows]))
    for threads in (1, 4):
        library.save(path, edit, tmp_path / f"{threads}.parquet", threads=threads)
    assert (tmp_path / "1.parquet").read_bytes() == (tmp_path / "4.parquet").read_bytes()
    fresh = parquet(edit.applied_to(table), "fresh.parquet", **options)
    assert chunk_sizes(tmp_path / "1.parquet")[0] <= 1.02 * chunk_sizes(fresh)[0]

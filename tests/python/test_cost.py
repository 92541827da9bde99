"""An edit costs what the change costs, and files stay healthy. All is counted, nothing timed."""

import random

import pyarrow as pa
import pytest
from support import checks, library, program, readers
from support.layout import Layout
from support.model import Edit, take


def trips(ids):
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "uuid": [f"{n * 0x9E3779B97F4A7C15 % 2**64:016x}" for n in ids],
            "city": [f"city-{n * n % 23}" for n in ids],
            "tip": [None if n % 11 == 0 else n * 7919 % 1000 / 4 for n in ids],
            "stops": [[n % 5, n % 7][: n % 3] for n in ids],
        }
    )


TABLE = trips(range(20_000))
SHAPE = {"row_group_size": 8000, "max_rows_per_page": 500, "dictionary_pagesize_limit": 20_000}
STYLES = {
    "V1": SHAPE,
    "V1 indexed": SHAPE | {"write_page_index": True, "write_page_checksum": True},
    "V2 zstd": SHAPE | {"data_page_version": "2.0", "compression": "zstd"},
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("row", [8100, 15_000])
@pytest.mark.parametrize(
    "cell", [{"uuid": ["8888"]}, {"city": ["new"]}, {"tip": [0.1]}, {"stops": [[9, 9, 9]]}], ids=str
)
def test_one_cell_changes_at_most_two_page_bodies(parquet, style, row, cell):
    path = parquet(TABLE, **STYLES[style])
    old = Layout(path)
    report = library.save(path, edit := Edit().update([row], cell))
    readers.assert_same(readers.read_pyarrow(path), edit.applied_to(TABLE))
    assert 1 <= len(Layout(path).pages_not_in(old)) <= report.pages_rewritten <= 2
    assert report.pages_copied + report.pages_rewritten == len(old.pages)
    assert report.bytes_written < report.bytes_copied / 8
    if "tip" in cell:  # as below, and the pages in which the old value is looked for and found
        assert report.pages_decoded <= 5
    elif "stops" not in cell:  # its page, the dictionary, and one more if the old value was a bound
        assert report.pages_decoded <= 3
    elif style != "V1":  # the levels of two pages confirm that no row runs from one to the next
        assert report.pages_decoded <= 4


@pytest.mark.parametrize("style", STYLES)
def test_untouched_pages_are_never_decompressed(parquet, style):
    """Every other page body is made garbage, which no codec accepts, and then put back."""
    path = parquet(TABLE, **STYLES[style])
    old = Layout(path)
    needed = old.chunk("city", 1).pages[:2]
    damaged = bytearray(old.data)
    for page in old.pages:
        if page not in needed:
            damaged[page.end - len(page.body) : page.end] = b"\xff" * len(page.body)
    path.write_bytes(damaged)
    library.save(path, edit := Edit().update([8101], {"city": ["city-200"]}))

    new = Layout(path)
    mended = bytearray(new.data)
    for page, original in zip(new.pages, old.pages, strict=True):
        if original not in needed:
            assert page.body == b"\xff" * len(original.body)
            mended[page.end - len(page.body) : page.end] = original.body
    path.write_bytes(mended)
    checks.assert_sound(path, edit.applied_to(TABLE))


@pytest.mark.sanitized
@pytest.mark.parametrize("style", STYLES)
def test_a_whole_row_upsert_rewrites_only_the_pages_that_differ(parquet, style):
    path = parquet(TABLE, **STYLES[style])
    old = Layout(path)
    expected = Edit().update([300, 17_000], {"city": ["city-2"]}).applied_to(TABLE)
    batch = parquet(take(expected, range(0, 20_000, 100)), "batch.parquet")
    report = program.report("upsert", path, "--key", "uuid", "--from", batch)
    checks.assert_sound(path, expected)
    assert (report["rows_updated"], report["pages_rewritten"]) == (200, 2)
    assert len(Layout(path).pages_not_in(old)) == 2


@pytest.mark.sanitized
def test_a_file_in_which_no_value_differs_is_left_alone(parquet, tmp_path):
    path, batch = parquet(TABLE, **SHAPE), parquet(TABLE[::50], "batch.parquet")
    before = path.stat()
    report = program.report("upsert", path, "--key", "id", "--from", batch)
    assert (report["files_rewritten"], report["pages_rewritten"]) == (0, 0)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    program.run("upsert", path, "--key", "id", "--from", batch, "--output", tmp_path / "copy")
    checks.assert_sound(tmp_path / "copy", TABLE)


def test_a_delete_leaves_other_row_groups_and_plain_pages_alone(parquet):
    path = parquet(TABLE, use_dictionary=False, **STYLES["V1 indexed"])
    old = Layout(path)
    report = checks.apply(path, Edit().delete([8100]))
    assert len(Layout(path).pages_not_in(old)) == TABLE.num_columns
    assert report.pages_rewritten == TABLE.num_columns
    assert report.pages_decoded <= TABLE.num_columns + 3  # to place a list's rows, and a bound


def test_a_plan_foretells_the_write(parquet):
    path = parquet(TABLE, **SHAPE)
    edit = Edit().update([3], {"tip": [0.1]}).delete([9000]).append(trips([20_000]))
    before = program.snapshot(path.parent)
    plan = library.plan(path, edit)
    assert program.snapshot(path.parent) == before
    assert plan == library.save(path, edit)


@pytest.mark.parametrize(
    ("added", "groups"),
    [(1, [4001]), (4000, [8000]), (4001, [8000, 1]), (13_000, [8000, 8000, 1000])],
)
def test_appended_rows_fill_the_last_row_group_first(parquet, added, groups):
    path = parquet(TABLE, **SHAPE)
    checks.apply(path, Edit().append(trips(range(20_000, 20_000 + added))))
    assert Layout(path).group_rows == [8000, 8000, *groups]


def test_an_oversized_page_is_split_so_that_the_next_edit_is_cheap(tmp_path):
    path = tmp_path / "duck.parquet"
    query = "SELECT md5(i::VARCHAR) AS x FROM range(120000) AS t(i)"
    readers.duckdb_connection().execute(f"COPY ({query}) TO ?", [str(path)])
    assert len(Layout(path).pages) == 1
    checks.apply(path, Edit().update([5], {"x": ["a"]}))
    report = checks.apply(path, Edit().update([60_000], {"x": ["b"]}))
    assert report.bytes_written < path.stat().st_size / 3


def small_edit(kind, rng, rows, step):
    fresh = trips(range(100_000 + 3 * step, 100_000 + 3 * step + rng.randint(1, 3)))
    if kind == "append":
        return Edit().append(fresh)
    targets = rng.sample(range(rows), fresh.num_rows)
    return Edit().delete(targets) if kind == "delete" else Edit().update(targets, fresh)


@pytest.mark.parametrize(
    "kinds", [["update", "delete", "append"], ["update"], ["delete"], ["append"]], ids="+".join
)
def test_after_a_thousand_small_edits_a_file_is_like_a_fresh_one(parquet, tmp_path, kinds):
    rng, table = random.Random(0), TABLE[:10_000]
    options = {"row_group_size": 4000, "max_rows_per_page": 500, "write_page_index": True}
    path = parquet(table, **options)
    for step in range(1000):
        edit = small_edit(rng.choice(kinds), rng, table.num_rows, step)
        pieces = []
        library.write(path, edit, pieces.append, threads=1)  # spares a thousand flushes to disk
        path.unlink()
        path.write_bytes(b"".join(pieces))
        table = edit.applied_to(table)
    checks.assert_sound(path, table)
    edited, fresh = Layout(path), Layout(parquet(table, "fresh.parquet", **options))
    assert len(edited.data) <= 1.1 * len(fresh.data)
    assert len(edited.pages) <= 1.1 * len(fresh.pages)


@pytest.mark.parametrize("level", [1, 3, 9])
def test_a_zstd_file_keeps_its_size_whatever_its_level(parquet, level):
    draw = random.Random(level)
    words = [f"{draw.getrandbits(60):x}" for _ in range(6000)]
    table = pa.table({"text": [" ".join(draw.choices(words, k=3)) for _ in range(40_000)]})
    path = parquet(table, compression="zstd", compression_level=level, max_rows_per_page=10_000)
    before = path.stat().st_size
    library.save(path, edit := Edit().delete(range(0, table.num_rows, 2000)))
    readers.assert_same(readers.read_pyarrow(path), edit.applied_to(table))
    assert path.stat().st_size < before * 1.03


@pytest.mark.parametrize("dictionary", [True, False])
@pytest.mark.parametrize("share", [0.02, 0.3, 1])
def test_a_batch_in_no_order_sets_any_share_of_any_column(parquet, dictionary, share):
    draw = random.Random(5)
    table = TABLE.append_column("flag", pa.array([n % 3 == 0 for n in range(20_000)]))
    table = table.append_column("long", pa.array([None, "", "x" * 44, "y" * 45, "z" * 99] * 4000))
    path = parquet(table, use_dictionary=dictionary, **SHAPE)
    rows = draw.sample(range(table.num_rows), round(table.num_rows * share))
    donors = [draw.choice([row, draw.randrange(table.num_rows)]) for row in rows]
    edit = Edit().update(rows, table.take(donors)).delete(draw.sample(rows, 50))
    library.save(path, edit)
    readers.assert_same(readers.read_pyarrow(path), edit.applied_to(table))


@pytest.mark.parametrize("dictionary", [True, False])
@pytest.mark.parametrize("column", ["id", "small", "uuid", "tip"])
def test_a_batch_that_gives_every_row_changes_just_those_that_differ(parquet, dictionary, column):
    """From page to page, more and more of the rows differ."""
    draw = random.Random(5)
    table = TABLE.append_column("small", TABLE["tip"].cast("float32")).select([column])[:5000]
    path = parquet(table, use_dictionary=dictionary, **SHAPE)
    given = table.take(
        [draw.randrange(5000) if draw.random() < n / 4000 else n for n in range(5000)]
    )
    report = checks.apply(path, Edit().update(range(5000), given))
    pairs = zip(table.to_pylist(), given.to_pylist(), strict=True)
    assert report.rows_changed == sum(old != new for old, new in pairs)

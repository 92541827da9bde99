"""What is particular to one file, or to the command's flags, in a change by key."""

import os
import random
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import lake, program

pytestmark = pytest.mark.sanitized


@pytest.fixture
def path(parquet):
    return parquet({"id": [1, 2, 3, 2], "name": list("abcd"), "tip": [0.5, None, 1.5, 2.5]})


@pytest.mark.parametrize("where", ["id=1", "id=99"])
def test_a_file_in_which_nothing_differs_is_left_alone(path, where):
    before = path.stat()
    report = program.report("update", path, "--where", where, "--set", "tip=0.5")
    assert report["files_rewritten"] == report["pages_rewritten"] == 0
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert [each.name for each in path.parent.iterdir()] == [path.name]


@pytest.mark.parametrize(("where", "ids"), [("id=2", [1, 3]), ("id=99", [1, 2, 3, 2])])
def test_an_output_is_always_written_and_the_source_never(path, where, ids):
    before = path.read_bytes()
    program.run("delete", path, "--where", where, "--output", path.parent / "out.parquet")
    assert pq.read_table(path.parent / "out.parquet")["id"].to_pylist() == ids
    assert path.read_bytes() == before


def test_the_key_itself_can_be_set(path):
    program.run("update", path, "--where", "id=2", "--set", "id=20")
    assert pq.read_table(path)["id"].to_pylist() == [1, 20, 3, 20]


def test_a_link_and_the_files_mode_survive(path):
    path.chmod(0o640)
    link = path.parent / "link.parquet"
    link.symlink_to(path.name)
    program.run("delete", link, "--where", "id=2")
    assert link.is_symlink()
    assert pq.read_table(path).num_rows == 2
    assert path.stat().st_mode & 0o777 == 0o640


def test_an_access_control_list_survives(path):
    name, nobody = "system.posix_acl_access", 0xFFFFFFFF
    # user::rw-, user:ourselves:r--, group::---, mask::r--, other::---
    entries = [
        (1, 6, nobody),
        (2, 4, os.getuid()),
        (4, 0, nobody),
        (16, 4, nobody),
        (32, 0, nobody),
    ]
    rules = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, name, rules)
    except OSError:
        pytest.skip("the file system has no access control lists")
    program.run("delete", path, "--where", "id=2")
    assert pq.read_table(path).num_rows == 2
    assert os.getxattr(path, name) == rules


def test_a_bad_value_is_refused_even_when_nothing_matches(path):
    assert "lots" in program.refusal("update", path, "--where", "id=99", "--set", "tip=lots")


@pytest.mark.parametrize("seed", range(8))
def test_keys_are_found_where_the_pages_of_their_columns_do_not_line_up(parquet, seed):
    rng = random.Random(seed)
    count = 230_000 if seed == 0 else 6000

    def column(values):
        return [None if rng.random() < 0.05 * (seed % 2) else value for value in values]

    columns = {
        "a": pa.array(column(n // 7 for n in range(count)), pa.int32()),
        "b": column("b" * rng.randrange(9) for _ in range(count)),
        "c": column(rng.randrange(4) << 40 for _ in range(count)),
    }
    table = pa.table(columns | {"n": range(count)})
    path = parquet(
        table,
        data_page_size=rng.choice([300, 20_000]),
        write_batch_size=rng.choice([37, 1000]),
        row_group_size=2500 if seed % 3 else count,
        use_dictionary=rng.sample("abc", rng.randrange(3)),
        dictionary_pagesize_limit=500,
        write_page_index=seed % 4 < 2,
    )
    key = rng.sample("abc", rng.choice([1, 2, 3, 3]))
    rows = list(zip(*(table[name].to_pylist() for name in key), strict=True))
    some = rng.sample(rows, rng.choice([3, 900]))
    mixed = [(*one[:-1], other[-1]) for one, other in zip(some, some[::-1], strict=True)]
    wanted = {row for row in some + mixed if None not in row}
    batch = parquet(dict(zip(key, zip(*sorted(wanted), strict=True), strict=True)), "batch.parquet")

    program.run("delete", path, "--key", ",".join(key), "--from", batch)
    left = [n for n, row in enumerate(rows) if row not in wanted]
    assert pq.read_table(path)["n"].to_pylist() == left


def test_a_key_may_be_a_field_of_a_struct(parquet):
    path = parquet({"user": [{"id": 1, "city": "a"}, None, {"id": 2, "city": "b"}]})
    program.run("update", path, "--where", "user.id=2", "--set", "user.city=c")
    assert lake.get(path, "--where", "user.id=2") == [{"user": {"id": 2, "city": "c"}}]


@pytest.mark.parametrize("has_page_index", [False, True])
def test_bounds_spare_the_pages_that_cannot_hold_a_key(parquet, has_page_index):
    options = {"max_rows_per_page": 100, "row_group_size": 2000, "use_dictionary": False}
    path = parquet({"id": range(6000), "n": [0] * 6000}, write_page_index=has_page_index, **options)
    report = program.report("update", path, "--where", "id=3333", "--set", "n=1")
    assert (report["pages_scanned"], report["pages_rewritten"]) == (1, 1)


def test_get_prints_matches_in_the_datas_order(path, parquet):
    batch = parquet({"id": [3, 2, 3, 8]}, "batch.parquet")
    assert [row["name"] for row in lake.get(path, "--key", "id", "--from", batch)] == list("bcd")
    assert lake.get(path, "--where", "id=8") == []

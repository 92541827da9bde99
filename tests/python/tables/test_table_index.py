"""The row-level index follows a table's snapshots."""

import random
from pathlib import Path

import pyarrow as pa
import pytest
from support.program import snapshot
from support.stored_index import StoredIndex, make_newer

import parquet_cow


def shuffled(start):
    ids = random.Random(start).sample(range(start, 9000, 3), 3000)
    return {"id": ids, "v": [0] * len(ids)}


@pytest.fixture
def indexed(lake):
    lake.create(shuffled(0)).append(shuffled(1))
    assert lake.build_index().rows == 6000
    return lake


def work(report):
    return report.rows_updated, report.files_scanned, report.files_indexed


def test_our_own_commits_keep_it_in_step(indexed):
    indexed.delete({"id": [0, 3, 4]})
    indexed.upsert({"id": [3, 9002, 9005, 9001], "v": [1] * 4})
    assert work(indexed.update({"id": [0, 6, 7], "v": [2] * 3})) == (2, 0, 0)
    assert [row["id"] for row in indexed.select("v", 2)] == [6, 7]


def test_it_reads_only_the_files_that_others_added(indexed):
    indexed.append(shuffled(2))
    assert work(indexed.update({"id": [2, 3], "v": [1, 1]})) == (2, 0, 1)
    assert work(indexed.update({"id": [5], "v": [1]})) == (1, 0, 0)


def test_it_follows_a_rollback(indexed):
    before = indexed.version
    indexed.delete({"id": [3, 6]})
    indexed.roll_back(before)
    assert work(indexed.update({"id": [3, 9], "v": [1, 1]})) == (2, 0, 1)
    assert [row["id"] for row in indexed.select("v", 1)] == [3, 9]


def test_files_are_scanned_while_another_writer_holds_it(indexed):
    indexed.append(shuffled(2))
    (directory,) = Path(indexed.directory + ".pcow/index").iterdir()
    with parquet_cow.Index(directory) as other:
        other.remove(other.describe().files[0].name)
        assert work(indexed.update({"id": [2, 3], "v": [1, 1]})) == (2, 1, 0)
    assert work(indexed.update({"id": [2, 3], "v": [2, 2]})) == (2, 0, 2)


def test_a_damaged_one_is_built_again(indexed, caplog):
    for path in Path(indexed.directory + ".pcow").rglob("*"):
        if path.is_file():
            path.write_bytes(b"x" * path.stat().st_size)
    assert work(indexed.update({"id": [3, 4], "v": [1, 1]})) == (2, 0, 2)
    assert [record.levelname for record in caplog.records] == ["WARNING"]


def test_one_of_a_newer_format_is_left_alone_until_it_is_built_again(indexed, caplog):
    (directory,) = Path(indexed.directory + ".pcow/index").iterdir()
    make_newer(directory)
    before = snapshot(directory)
    assert work(indexed.update({"id": [3, 4], "v": [1, 1]})) == (2, 2, 0)
    assert "format version 2" in caplog.text
    remaining = indexed.forget({"id": [4321]}, purge=True).remaining
    assert [Path(trace.path) for trace in remaining] == [directory]
    assert snapshot(directory) == before
    indexed.build_index()
    assert work(indexed.update({"id": [3, 4], "v": [2, 2]})) == (2, 0, 0)


def test_sorted_files_and_files_without_the_key_give_the_same_rows(lake, tmp_path):
    lake.create({"id": range(3000)}).add_column("k")
    lake.append(pa.table({"id": range(3000, 6000), "k": range(3000)}))
    lake.build_index("k", index_directory=tmp_path / "elsewhere")
    assert (
        lake.delete({"k": [5, -1]}, "k", index_directory=tmp_path / "elsewhere").rows_deleted == 1
    )
    assert lake.column("id") == [n for n in range(6000) if n != 3005]
    assert not Path(lake.directory + ".pcow").exists()


def test_what_it_stores_is_as_documented(lake):
    lake.create(shuffled(0)).build_index()
    (folder,) = Path(f"{str(lake.directory).rstrip('/')}.pcow/index").iterdir()
    stored = StoredIndex(folder)
    assert [folder.name] == stored.key == {"iceberg": ["1"], "delta": ["id"]}[lake.kind]
    assert {name.removeprefix("file://") for name in stored.files} == lake.live_files()
    assert stored.versions == ["indexed"]


def test_an_index_that_cannot_be_written_stops_no_commit(lake):
    lake.create({"id": [3, 1, 2]}).build_index()
    (directory,) = Path(lake.directory + ".pcow/index").iterdir()
    with parquet_cow.Index(directory) as other:
        other.remove(other.describe().files[0].name)
        assert lake.delete({"id": [1]}).rows_deleted == 1
        report = lake.forget({"id": [2]}, purge=True)
    assert ([trace.place for trace in report.remaining], lake.column("id")) == (["index"], [3])

"""What a change means to a table's snapshots, and to readers that prune by its metadata."""

from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from support.program import snapshot

ROWS = {"id": [1, 2, 3, 4], "city": ["a", "a", "b", "b"], "tip": [1.0, 2.0, 3.0, 4.0]}


def tuples(lake, version=None):
    return [(row["id"], row["city"], row["tip"]) for row in lake.rows(version)]


def test_each_call_makes_one_snapshot_and_leaves_the_earlier_ones(lake):
    first = lake.create(ROWS, ["city"]).version
    report = lake.upsert({"id": [2, 9], "city": ["a", "c"], "tip": [20.0, None]})
    assert (report.rows_updated, report.rows_inserted, report.files_rewritten) == (1, 1, 1)
    assert lake.versions() == [first, report.snapshot]
    assert lake.update({"id": [3, 77], "tip": [30, 0]}).keys_unmatched == 1
    assert lake.delete({"id": [1, 1, 9], "other": [0, 0, 0]}).files_removed == 1
    assert tuples(lake) == [(2, "a", 20), (3, "b", 30), (4, "b", 4)]
    assert tuples(lake, first) == list(zip(*ROWS.values(), strict=True))
    assert len(lake.versions()) == 4


def test_a_change_of_nothing_commits_nothing(lake):
    before = snapshot(lake.create(ROWS).directory)
    same = lake.update({"id": [1, 50], "tip": [1.0, 5.0]})
    assert (same.snapshot, same.rows_updated, same.keys_unmatched) == (None, 1, 1)
    assert lake.upsert(pa.table(ROWS).slice(0, 0)).snapshot is None
    dry = lake.upsert({"id": [1, 50], "tip": [8.0, 5.0]}, dry_run=True)
    assert (dry.snapshot, dry.rows_updated, dry.rows_inserted) == (None, 1, 1)
    assert snapshot(lake.directory) == before


def test_a_row_whose_partition_changes_moves_with_its_other_columns(lake):
    report = lake.create(ROWS, ["city"]).update({"id": [1, 2, 3], "city": ["b", None, "b"]})
    assert (report.rows_moved, report.rows_inserted, report.files_removed) == (2, 0, 1)
    assert [(row["id"], row["tip"]) for row in lake.select("city", "b")] == [(1, 1), (3, 3), (4, 4)]
    assert [row["id"] for row in lake.select("city", None)] == [2]


def test_files_whose_bounds_exclude_the_keys_are_not_opened(lake):
    lake.create({"id": [1, 2], "name": ["a" * 99, "b" * 99]})
    lake.append({"id": [8, 9], "name": ["x" * 99, "y" * 99]})
    assert lake.update({"id": [9], "name": ["z" * 99]}).files_scanned == 1
    report = lake.delete({"name": ["z" * 99]}, "name")
    assert (report.files_scanned, report.rows_deleted) == (1, 1)


@pytest.mark.parametrize(
    "value",
    [
        "a b/c=d%20é+?#:",
        "007",
        -5,
        date(1969, 12, 31),
        True,
        Decimal("1.50"),
        datetime(2024, 2, 3, 4, 5, 6, 7, timezone.utc),
    ],
    ids=repr,
)
def test_partition_values_survive_the_path_and_the_metadata(lake, value):
    lake.create({"id": [1], "p": pa.array([None], pa.scalar(value).type), "n": [0]}, ["p"])
    lake.upsert({"id": [2], "p": [value], "n": [0]})
    assert lake.update({"id": [2], "p": [value], "n": [5]}, ["p", "id"]).files_rewritten == 1
    assert lake.select("p", value) == [{"id": 2, "p": value, "n": 5}]
    assert all(Path(path).exists() for path in lake.live_files())


VALUES = [
    (pa.int32(), -7, 2**31 - 1),
    (pa.float32(), -0.5, 2.25),
    (pa.string(), "é" * 40 + "a", "\ud7ff" * 40),
    (pa.date32(), date(1969, 1, 1), date(2300, 1, 1)),
    (pa.timestamp("us"), datetime(1969, 1, 1, 0, 0, 0, 1), datetime(2024, 1, 1, 0, 0, 0, 999)),
    (pa.decimal128(7, 2), Decimal("-1.01"), Decimal("99999.99")),
    (pa.decimal128(38, 10), Decimal("-1.0000000001"), Decimal("9" * 27 + ".0000000001")),
]


@pytest.mark.parametrize(("datatype", "low", "high"), VALUES, ids=[str(v[0]) for v in VALUES])
def test_readers_that_prune_by_our_statistics_find_the_extremes(lake, datatype, low, high):
    lake.create({"id": [1, 2], "v": pa.nulls(2, datatype)})
    lake.upsert({"id": [1, 2, 3, 4, 5], "v": pa.array([low, high, low, high, None], datatype)})
    for value, ids in ((low, [1, 3]), (high, [2, 4]), (None, [5])):
        assert [row["id"] for row in lake.select("v", value)] == ids


def test_a_column_added_since_a_file_was_written_can_be_set_in_it(lake):
    lake.create(ROWS).add_column("stars")
    assert lake.delete({"stars": [5]}, "stars").keys_unmatched == 1
    lake.update({"id": [2], "stars": [5]})
    assert lake.column("stars") == [None, 5, None, None]
    assert [row["id"] for row in lake.select("stars", 5)] == [2]


def test_a_target_of_another_kind_is_told_what_to_pass(lake):
    target, advice = {"iceberg": ("lake.table", "load_table"), "delta": (7, "a path")}[lake.kind]
    with pytest.raises(TypeError, match=advice):
        lake.adapter.delete(target, pa.table({"id": [1]}), key="id")

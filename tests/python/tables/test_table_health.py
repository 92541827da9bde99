"""What is particular to tables when rows join a file, and when files are compacted."""

import json
import math
import re
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.targets import KINDS

import parquet_cow


def rows(ids, v="old"):
    return pa.table({"id": pa.array(ids, pa.int64()), "v": [v] * len(ids)})


def entry(delta):
    path = Path(delta.directory, "_delta_log", f"{delta.version:020}.json")
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_delta_compaction_changes_no_data_and_an_append_only_table_takes_it(delta):
    delta.create(rows([1]), properties={"delta.appendOnly": "true"})
    assert delta.upsert(rows([2])).files_added == 1
    assert delta.adapter.compact(delta.target).snapshot == 2
    info, *actions = entry(delta)
    assert info["commitInfo"]["operation"] == "OPTIMIZE"
    changes = sorted(
        (name, one["dataChange"]) for action in actions for name, one in action.items()
    )
    assert changes == [("add", False), ("remove", False), ("remove", False)]
    assert delta.column("id") == [1, 2]


def test_an_iceberg_compaction_replaces_and_applies_position_deletes(iceberg):
    iceberg.create(rows([3, 2, 1]))
    for ids, positions in (([6, 5, 4], [0, 2]), ([7], [0]), (range(70_000, 9, -1), [1])):
        before = iceberg.live_files()
        iceberg.append(rows(ids))
        iceberg.delete_by_position(*iceberg.live_files() - before, positions)
    iceberg.build_index()
    expected = iceberg.rows()
    iceberg.adapter.compact(iceberg.target)
    summary = iceberg.target.current_snapshot().summary
    assert (summary.operation.value, iceberg.rows()) == ("replace", expected)
    (task,) = iceberg.target.scan().plan_files()
    assert (task.file.record_count, task.delete_files) == (len(expected), set())
    keys = pa.table({"id": [1, 4, 5, 7, 10, 69_999, 70_000]})
    found = parquet_cow.index_lookup(iceberg.adapter.dataset(iceberg.target), keys, key="id")
    assert sorted(place.batch_row for place in found) == [0, 2, 4, 6]


def test_a_table_can_keep_its_inserts_in_new_files(iceberg):
    iceberg.create(rows([1]), properties={"parquet_cow.smallFileSize": "0"}).upsert(rows([2]))
    assert iceberg.target.current_snapshot().summary.operation.value == "append"


def test_rows_stay_under_their_spelling_of_a_timestamp_partition(delta):
    def at_noon(number):
        return pa.table({"id": [number], "p": [datetime(2024, 1, 1, 12, tzinfo=timezone.utc)]})

    delta.create(at_noon(1), ["p"]).append(at_noon(2))
    for path in Path(delta.directory, "_delta_log").glob("*.json"):
        path.write_text(re.sub(r'"p":"[^"]*"', '"p":"2024-01-01 12:00:00"', path.read_text()))
    assert [delta.upsert(at_noon(number)).files_added for number in (3, 4)] == [1, 0]
    assert delta.adapter.compact(delta.target).files_removed == 1
    (add,) = (action["add"] for action in entry(delta) if "add" in action)
    assert "Z" not in add["partitionValues"]["p"]
    assert json.loads(add["stats"])["maxValues"] == {"id": 2}


def test_a_file_that_is_only_joined_loses_its_deleted_rows(iceberg):
    iceberg.create(rows([1, 2]))
    iceberg.delete_by_position(*iceberg.live_files(), [0])
    assert iceberg.upsert(rows([3])).files_rewritten == 1
    assert iceberg.column("id") == [2, 3]


def test_files_of_an_older_partitioning_take_no_rows_and_merge_among_themselves(iceberg):
    iceberg.create(rows([1], "a"))
    iceberg.append(rows([2], "b"))
    iceberg.target.update_spec().add_identity("v").commit()
    assert iceberg.upsert(rows([3], "a")).files_added == 1
    iceberg.adapter.compact(iceberg.target)
    assert sorted((e.spec_id, e.record_count) for e in iceberg.entries()) == [(0, 2), (1, 1)]
    assert [row["id"] for row in iceberg.select("v", "a")] == [1, 3]


@pytest.mark.parametrize("has_rivals_key", [False, True])
def test_a_rival_that_changes_the_joined_file_loses_nothing(lake, monkeypatch, has_rivals_key):
    lake.create(rows([1, 2]))
    lake.before_commit(
        monkeypatch, lambda: lake.append(rows([3])) if has_rivals_key else lake.remove("id", 1)
    )
    lake.upsert(rows([2, 3], "new"))
    kept = [{"id": 1, "v": "old"}] * has_rivals_key
    assert lake.rows() == [*kept, {"id": 2, "v": "new"}, {"id": 3, "v": "new"}]


def test_rows_that_keep_losing_a_small_file_to_rivals_start_their_own(delta, monkeypatch):
    def rival():
        delta.remove("id", doomed.pop())
        if doomed:
            delta.before_commit(monkeypatch, rival)

    doomed = [1, 2, 3]
    delta.create(rows([0, *doomed])).before_commit(monkeypatch, rival)
    assert delta.upsert(rows([9])).files_added == 1
    assert delta.column("id") == [0, 9]


@pytest.mark.parametrize("deletes", [False, True])
def test_a_compaction_is_redone_only_if_a_rival_changes_its_files(lake, monkeypatch, deletes):
    lake.create(rows([1, 2]))
    lake.append(rows([3, 4]))
    lake.before_commit(
        monkeypatch, lambda: lake.remove("id", 4) if deletes else lake.append(rows([5]))
    )
    assert lake.adapter.compact(lake.target).races_lost == 1
    assert lake.column("id") == ([1, 2, 3] if deletes else [1, 2, 3, 4, 5])
    assert len(lake.live_files()) == (1 if deletes else 2)


@pytest.mark.parametrize("joins", [False, True])
def test_a_nan_that_comes_into_a_file_takes_its_maximum_away(delta, joins):
    delta.create(pa.table({"id": [1], "x": [0.5]}))
    delta.update({"id": [1], "x": [1.5]})
    (delta.upsert if joins else delta.append)(pa.table({"id": [2], "x": [math.nan]}))
    delta.adapter.compact(delta.target)
    (add,) = (action["add"] for action in entry(delta) if "add" in action)
    assert json.loads(add["stats"])["maxValues"] == {"id": 2}


def test_rows_take_the_types_of_the_file_that_they_join(request, tmp_path):
    def priced(number):
        price = pa.array([Decimal(number)], pa.decimal128(9, 2))
        return pa.table({"id": [number], "price": price, "at": [datetime(2024, 1, number)]})

    pq.write_table(priced(1), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    target = KINDS["delta"](tmp_path, request)
    target.lake.create(priced(1).slice(0, 0))
    target._add([(tmp_path / "a.parquet").rename(Path(target.directory, "a.parquet"))])
    batch = pa.concat_tables([priced(2), priced(3).select(["id"])], promote_options="default")
    target.lake.upsert(batch)
    (path,) = target.lake.live_files()
    kinds = [column.physical_type for column in pq.ParquetFile(path).schema]
    assert kinds == ["INT64", "FIXED_LEN_BYTE_ARRAY", "INT96"]
    assert target.lake.rows() == [*priced(1).to_pylist(), *batch.to_pylist()]


def test_a_file_in_a_legacy_calendar_takes_no_rows(request, tmp_path):
    days = pa.table({"id": [1], "day": [date(2024, 1, 1)]})
    legacy = days.replace_schema_metadata({"org.apache.spark.version": "2.4.8"})
    pq.write_table(legacy, tmp_path / "a.parquet")
    target = KINDS["delta"](tmp_path, request).adopt(tmp_path / "a.parquet")
    assert target.upsert({"id": [2], "day": [date(1000, 1, 1)]}).files_added == 1
    assert target.compact().snapshot is None

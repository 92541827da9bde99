"""A Delta or Iceberg table as a `Dataset`: what its format tells the library, and its parts."""

import json
import pickle
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import pyarrow as pa
import pytest
from support.delta_log import entry

import parquet_cow

ROWS = {"id": [1, 2], "p": ["a", "b"], "v": [0, 0]}
NULL_TEXT = "__HIVE_DEFAULT_PARTITION__"


def get(table, key, *values):
    return pa.table(parquet_cow.get(table, pa.table({key: values}), key=key)).to_pylist()


def test_one_dataset_serves_call_after_call(lake):
    table = lake.create(ROWS, ["p"]).adapter.dataset(lake.target)
    for key in (3, 4):
        report = parquet_cow.upsert(table, pa.table({"id": [key], "p": ["c"]}), key="id")
        assert report.snapshot == lake.version
    with pytest.raises(parquet_cow.BadBatchError):
        parquet_cow.update(table, pa.table({"id": [1], "v": ["many"]}), key="id")
    lake.remove("id", 3)
    assert get(table, "id", 3, 4) == [{"id": 4, "p": "c", "v": None}]


def test_parts_that_went_elsewhere_make_one_snapshot(lake):
    table = lake.create(ROWS, ["p"]).adapter.dataset(lake.target)
    before, staged = lake.versions(), []
    for number in range(len(table.table.list("update").files)):
        part = pickle.loads(pickle.dumps(table.table.part([table.table.files[number]])))
        parquet_cow.update(replace(table, table=part), pa.table(ROWS | {"v": [5, 6]}), key="id")
        staged.append(pickle.loads(pickle.dumps(part.staged)))
    assert lake.column("v") == [0, 0]
    snapshot = table.table.commit_parts(staged, lambda added: True)
    assert (lake.versions(), lake.column("v")) == ([*before, snapshot], [5, 6])


@pytest.mark.parametrize("keys", [[-1, 5], ["a", "é" * 40]], ids=["integer", "text"])
def test_a_file_that_its_bounds_rule_out_is_not_opened(lake, keys):
    (unread,) = lake.create({"id": keys[:1]}).live_files()
    lake.append({"id": keys[1:]})
    Path(unread).unlink()
    assert lake.delete({"id": keys[1:]}).rows_deleted == 1


@pytest.mark.parametrize("value", [date(1969, 1, 1), datetime(1969, 1, 1)], ids=repr)
def test_iceberg_bounds_days_and_moments_too(iceberg, value):
    (unread,) = iceberg.create({"id": [value.replace(year=2000)]}).live_files()
    iceberg.append({"id": [value]})
    Path(unread).unlink()
    assert iceberg.delete({"id": [value]}).rows_deleted == 1


@pytest.mark.parametrize("value", [NULL_TEXT, "a\0b", b"\xff"], ids=ascii)
def test_iceberg_takes_a_partition_for_which_no_text_stands(iceberg, value):
    values = pa.array([None, value, value])
    iceberg.create({"id": [1], "p": values[:1]}, ["p"]).upsert({"id": [2, 3], "p": values[1:]})
    assert iceberg.delete({"id": [3], "p": [value]}, ["id", "p"]).rows_deleted == 1
    assert {file.partition[0] for file in iceberg.entries()} == {None, value}
    assert get(iceberg.adapter.dataset(iceberg.target), "p", value) == [{"id": 2, "p": value}]


def test_a_zero_finds_the_partition_of_either_sign(lake):
    lake.create({"id": [1], "p": [1.0]}, ["p"])
    for key, zero in enumerate((0.0, -0.0), 2):
        lake.upsert({"id": [key], "p": [zero]})
    assert lake.delete({"p": [0.0]}, "p").rows_deleted == 2


def test_a_moment_before_1970_goes_to_its_own_day(iceberg):
    iceberg.create(pa.table({"id": [0], "at": [datetime.min]})[:0], [("at", "day")])
    iceberg.upsert({"id": [1], "at": [datetime(1969, 12, 30, 23, 59, 59, 1)]})
    assert [file.partition[0] for file in iceberg.entries()] == [-2]


def test_only_a_feature_of_readers_stops_a_read(delta):
    def require(reader, writer):
        versions = {"minReaderVersion": 3, "minWriterVersion": 7}
        protocol = versions | {"readerFeatures": reader, "writerFeatures": writer}
        entry(delta, 1).write_text(json.dumps({"protocol": protocol}) + "\n")
        return delta.adapter.dataset(delta.directory)

    delta.create(ROWS)
    assert len(get(require([], ["somethingNew"]), "id", 1)) == 1
    with pytest.raises(parquet_cow.UnsupportedError, match="somethingNew"):
        get(require(["somethingNew"], ["somethingNew"]), "id", 1)

"""Equality deletes. pyiceberg reads a table only once none applies, so each test gets there."""

import os
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.types import DecimalType, LongType, StringType
from support import inline_spark, lakes

import parquet_cow

ROWS = {"id": [1, 2, 3, 4], "name": ["a", None, "", "d"], "n": [0, 0, 0, 0]}


def survivors(lake, ids=range(10)):
    """Rewrites every file, with all that is left in it."""
    lake.update({"id": list(ids), "n": [7] * len(ids)})
    return lake.column("id")


def delete_files(lake):
    return sorted(lake.target.inspect.delete_files()["file_path"].to_pylist())


def test_only_older_rows_are_deleted(iceberg):
    iceberg.create(ROWS).delete_by_value({"id": [2, 3]})
    iceberg.append({"id": [2], "name": ["again"], "n": [0]})
    found = parquet_cow.get(iceberg.adapter.dataset(iceberg.target), pa.table(ROWS), key="id")
    assert sorted(pa.table(found)["name"].to_pylist()) == ["a", "again", "d"]
    report = iceberg.upsert({"id": [1, 2, 3], "n": [1, 2, 3]})
    assert (report.rows_updated, report.rows_inserted) == (2, 1)
    assert iceberg.column("name") == ["a", "again", None, "d"]
    assert delete_files(iceberg) == []


def test_each_data_file_has_only_the_deletes_that_came_after_it(iceberg):
    iceberg.create(ROWS).delete_by_value({"id": [1, 5]})
    iceberg.append({"id": [5, 6, 1], "name": ["e", "f", "g"], "n": [0, 0, 0]})
    iceberg.delete_by_value({"id": [6, 4]})
    iceberg.delete_by_value({"name": ["g"]})
    assert survivors(iceberg) == [2, 3, 5]


def test_null_equals_null_and_all_columns_must_agree(iceberg):
    iceberg.create(ROWS).delete_by_value({"id": [2, 3, 4, None], "name": [None, None, "a", "a"]})
    assert survivors(iceberg) == [1, 3, 4]


def test_columns_are_found_when_renamed_dropped_or_added(iceberg):
    iceberg.create(ROWS).delete_by_value({"name": ["a"]})
    iceberg.target.update_schema().rename_column("name", "label").commit()
    iceberg.delete_by_value({"label": ["d"]})
    iceberg.target.update_schema().delete_column("label").commit()
    iceberg.target.update_schema().add_column("label", StringType()).commit()
    iceberg.delete_by_value({"id": [1, 2, 3], "label": [None, None, ""]})
    assert survivors(iceberg) == [3]


def test_values_are_compared_in_their_promoted_types(iceberg):
    prices = pa.array(map(Decimal, ["-1.5", "2.5", "3.5", "4.5"]), pa.decimal128(4, 1))
    iceberg.create(ROWS | {"k": pa.array([-1, -2, -3, -4], pa.int32()), "price": prices})
    iceberg.delete_by_value({"k": [-2]})
    with iceberg.target.update_schema() as schema:
        schema.update_column("k", LongType()).update_column("price", DecimalType(30, 1))
    iceberg.delete_by_value({"k": [-3, 2**32 - 4]})
    iceberg.delete_by_value({"price": [Decimal("-1.5")]})
    assert survivors(iceberg) == [4]


def test_a_field_of_a_struct_is_null_with_its_parent(iceberg):
    users = [{"k": 1, "x": 0}, None, {"k": None, "x": 0}, {"k": 4, "x": 0}]
    iceberg.create(ROWS | {"user": users})
    iceberg.delete_by_value({"user": [{"k": 1}, {"k": None}]}, by=["user.k"])
    assert survivors(iceberg) == [4]


def test_a_file_applies_in_its_partition_or_everywhere(iceberg):
    iceberg.create({"id": [1, 2, 3, 4, 5], "p": list("aabbb"), "n": [0] * 5}, ["p"])
    local = iceberg.delete_by_value({"id": [1, 3]}, ["a"])
    everywhere = iceberg.delete_by_value({"id": [4]}, spec=0)
    iceberg.delete_by_value({"id": [2]}, ["none"])
    iceberg.update({"id": [5], "n": [1]})
    assert delete_files(iceberg) == sorted([local, everywhere])
    assert survivors(iceberg) == [2, 3, 5]


def test_positions_and_values_delete_together_in_a_large_file(iceberg):
    count = 300_000
    iceberg.create({"id": range(count), "n": [0] * count})
    iceberg.delete_by_position(*iceberg.live_files(), [0, 3])
    iceberg.delete_by_value({"id": range(3, count, 2)})
    assert survivors(iceberg) == [1, *range(2, count, 2)]


def test_a_delete_file_is_read_once_for_all_data_files(iceberg, monkeypatch):
    iceberg.create({"id": range(6), "p": list("aabbcc"), "n": [0] * 6}, ["p"])
    path, asked = iceberg.delete_by_value({"id": [0, 2, 4]}, spec=0), Counter()
    real = parquet_cow.iceberg._layout.IcebergLayout.equality_deletes

    def removing(layout, file):
        asked[path] += 1
        if asked[path] == 2:
            os.remove(path)
        return real(layout, file)

    monkeypatch.setattr(parquet_cow.iceberg._layout.IcebergLayout, "equality_deletes", removing)
    assert (survivors(iceberg), asked[path]) == ([1, 3, 5], 3)


def test_a_rivals_delete_is_not_undone(iceberg, monkeypatch):
    iceberg.create(ROWS).before_commit(monkeypatch, lambda: iceberg.delete_by_value({"id": [2]}))
    assert iceberg.update({"id": [1], "n": [1]}).files_redone == 1
    assert iceberg.column("id") == [1, 3, 4]


def test_sparks_tasks_apply_them(iceberg):
    from parquet_cow import spark

    iceberg.create(ROWS).delete_by_value({"name": [None, "d"]})
    changes = inline_spark.Session().createDataFrame(pa.table({"id": [1, 2], "n": [1, 2]}))
    assert spark.upsert(iceberg.target, changes, key="id").rows_inserted == 1
    assert (iceberg.column("id"), iceberg.column("n")) == ([1, 2, 3], [1, 2, 0])


@pytest.mark.parametrize("ids", [[], [99], [2]])
def test_a_file_that_does_not_say_what_it_compares_is_refused(iceberg, ids):
    path = iceberg.create(ROWS).delete_by_value({"id": [2]}, equality_ids=ids)
    before = iceberg.version
    with pytest.raises(parquet_cow.CorruptError, match=path):
        iceberg.delete({"id": [1]})
    assert iceberg.version == before


SUBJECT = {"email": ["ann@example.org"]}
PEOPLE = {"id": [1, 2, 3], "email": ["bob@example.org", "cy@example.org", "di@example.org"]}


def test_a_subject_that_only_a_delete_file_holds_is_found_and_purged(iceberg):
    bounds = {"lower_bounds": {2: b"ann@example.org"}, "upper_bounds": {2: b"bob@example.org"}}
    emails = {"email": ["ann@example.org", "bob@example.org"]}
    path = iceberg.create(PEOPLE).delete_by_value(emails, **bounds)
    remaining = iceberg.forget(SUBJECT, "email").remaining
    assert {(path, "rows")} <= {(trace.path, trace.place) for trace in remaining}
    assert "manifest" in {trace.place for trace in remaining}
    assert iceberg.forget(SUBJECT, "email", purge=True).complete
    assert (iceberg.column("id"), lakes.holders(iceberg.folder, "ann@")) == ([2, 3], [])


def test_the_bounds_of_a_delete_file_that_is_gone_are_purged(iceberg):
    bounds = dict.fromkeys(["lower_bounds", "upper_bounds"], {2: b"ann@example.org"})  # noqa: RUF024
    path = iceberg.create(PEOPLE).delete_by_value(SUBJECT, **bounds)
    iceberg.delete({"id": [3]})
    os.remove(path)
    assert not iceberg.forget(SUBJECT, "email").complete
    assert iceberg.forget(SUBJECT, "email", purge=True).complete
    assert lakes.holders(iceberg.folder, "ann@") == []


def test_a_purge_reaches_the_row_that_a_stream_has_replaced(iceberg):
    iceberg.create(PEOPLE).delete_by_value({"id": [1]})
    iceberg.append({"id": [1], **SUBJECT})
    assert iceberg.forget(SUBJECT, "email", purge=True).complete
    assert iceberg.column("id") == [2, 3]
    assert lakes.holders(iceberg.folder, "ann@") + lakes.holders(iceberg.folder, "bob@") == []

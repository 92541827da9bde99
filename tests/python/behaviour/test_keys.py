"""What a key finds, and what a batch sets."""

import math
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pytest
from support.targets import ANY_TYPE, DIRECTORY, IN_PLACE, NUMBERED, READS, counts

from parquet_cow import BadBatchError, Error, InvalidArgumentError

needs, on_spark = pytest.mark.needs, pytest.mark.on_spark

ROWS = {
    "id": [1, 2, 3, 2],
    "city": list("aabb"),
    "name": list("wxyz"),
    "tip": [0.5, None, 1.5, 2.5],
}


@pytest.fixture
def trips(target):
    return target.make(ROWS, ["city"])


def test_an_update_changes_every_match_and_no_other_column(trips):
    report = trips.update({"id": [7, 2], "tip": [1, 9]})
    assert counts(report) == {"rows_updated": 2, "keys_unmatched": 1}
    assert trips.column("tip") == [0.5, 9, 9, 1.5]


def test_a_null_sets_null_and_an_inserted_row_is_null_where_the_batch_has_no_column(trips):
    report = trips.upsert({"id": [9, 1, 8], "city": list("aac"), "tip": [None, None, 3.0]})
    assert counts(report) == {"rows_updated": 1, "rows_inserted": 2}
    assert trips.column("name")[3:] == ["y", None, None]


def test_a_delete_may_repeat_a_key_and_ignores_other_columns(trips):
    report = trips.delete({"id": [2, 2, 5], "why": list("abc")})
    assert counts(report) == {"rows_deleted": 2, "keys_unmatched": 1}


def test_rows_keep_their_order(target):
    target.make({"id": [5, 1, 4, 2, 3], "n": [0] * 5}).update({"id": [3, 5], "n": [1, 2]})
    target.delete({"id": [4]})
    assert target.read()["id"].to_pylist() == [5, 1, 2, 3]


@needs(IN_PLACE, NUMBERED)
def test_inserted_rows_follow_the_others_in_the_batchs_order(target):
    target.make({"id": [5, 1]}).upsert({"id": [9, 1, 0, 8]})
    assert target.read()["id"].to_pylist() == [5, 1, 9, 0, 8]


def test_a_target_that_has_lost_every_row_takes_rows_again(trips):
    trips.delete({"id": [1, 2, 3]})
    trips.upsert({"id": [4], "city": ["b"], "name": ["e"]})


def test_nothing_is_written_where_no_cell_differs(trips):
    before = trips.contents()
    report = trips.update({"id": [1, 99], "tip": [0.5, 0.5]})
    assert report.files_rewritten == report.pages_rewritten == 0
    trips.upsert(pa.table(ROWS).slice(0, 0))
    assert trips.contents() == before


def test_a_dry_run_writes_nothing_and_reports_what_the_change_then_does(trips):
    batch, before = {"id": [2, 5], "city": ["a", "c"], "name": ["p", "q"]}, trips.contents()
    planned = trips.upsert(batch, dry_run=True)
    assert trips.contents() == before
    done = trips.upsert(batch)
    for name in ("files_rewritten", "files_added", "files_removed", "pages_rewritten"):
        assert getattr(planned, name) == getattr(done, name), name


def test_untouched_pages_are_copied(target):
    target.make({"id": range(9), "a": range(9), "b": range(9), "c": [0.5] * 9})
    report = target.update({"id": [4], "c": [7.0]})
    assert 0 < report.pages_rewritten <= 2 < report.pages_copied


@on_spark("iceberg")
def test_the_batch_may_name_the_key_otherwise_and_so_set_it(trips):
    trips.update({"was": [2, 1], "id": [20, 2]}, key_in_batch="was")
    assert trips.column("id") == [2, 3, 20, 20]
    trips.upsert({"who": [3, 4], "city": ["b", "b"], "tip": [0, 0]}, key_in_batch="who")
    trips.delete({"who": [20]}, key_in_batch="who")


def test_a_composite_key_matches_whole_tuples_only(target):
    target.make({"a": [1, 1, 2, 2], "b": list("xyxy"), "id": range(4)})
    target.delete({"a": [1, 2], "b": ["x", "y"]}, ["a", "b"])
    assert target.column("id") == [1, 2]


@on_spark("directory")
def test_a_key_may_be_a_field_of_a_struct(target):
    target.make({"id": [0, 1, 2], "user": [{"n": 1, "city": "a"}, None, {"n": 2, "city": "b"}]})
    target.upsert({"user.n": [2, 3], "user.city": ["c", "d"]}, "user.n")
    assert target.delete({"user": [{"n": 1}]}, "user.n").rows_deleted == 1


KEYS = {
    "flag": pa.array([False, True, False]),
    "small": pa.array([-1, -(2**31), 5], pa.int32()),
    "nan": pa.array([1.5, math.nan, None], pa.float32()),
    "digits": pa.array(["7", "007", ""]),
    "empty": pa.array(["a", "", None]),
    "bytes": pa.array([b"\0", b"\0\0", b""]),
    "price": pa.array(map(Decimal, ["1.00", "-1.28", "1.28"]), pa.decimal128(20, 2)),
    "day": pa.array([date(year, 1, 1) for year in (2020, 1900, 2021)]),
    "moment": pa.array([datetime(1969, 1, 1, 0, 0, 0, n, timezone.utc) for n in range(3)]),
}
RARE_KEYS = {
    "int8": pa.array([-1, -128, 5], pa.int8()),
    "uint32": pa.array([1, 2**32 - 1, 2**31], pa.uint32()),
    "uint64": pa.array([1, 2**64 - 1, 2**63], pa.uint64()),
    "uuid": pa.array([bytes(15) + bytes([n]) for n in range(3)], pa.uuid()),
    "nanos": pa.array([5, -5, 6], pa.timestamp("ns")),
}


def find_by_each(target, keys):
    target.make(keys | {"id": [0, 1, 2]})
    for number, (name, cells) in enumerate(keys.items()):
        assert target.update({name: cells[1:2], "id": [10 + number]}, name).rows_updated == 1


def test_a_key_of_any_primitive_type(target):
    find_by_each(target, KEYS)


@needs(ANY_TYPE)
def test_a_key_of_a_type_that_only_parquet_has(target):
    find_by_each(target, RARE_KEYS)


def test_zero_matches_its_negative_and_keeps_its_sign(target):
    target.make({"k": [-0.0, 1.0], "id": [0, 1]}).upsert({"k": [0.0, 2.0], "id": [5, 6]}, "k")
    assert list(map(str, target.column("k"))) == ["1.0", "-0.0", "2.0"]


def test_a_struct_keeps_the_fields_that_the_batch_lacks(target):
    tags = pa.array([[("k", 1)]] * 3, pa.map_(pa.string(), pa.int64()))
    users = [{"name": "n", "age": 1}] * 3
    target.make({"id": [1, 2, 3], "p": [0] * 3, "user": users, "l": [[1]] * 3, "m": tags}, ["p"])
    target.update({"id": [1, 2], "p": [0, 1], "user": [None, {"age": 6}], "l": [[7, None], None]})
    target.upsert({"id": [1, 3, 4], "p": [0] * 3, "user.name": list("xyz")})
    assert [user["age"] for user in target.column("user")] == [None, 6, 1, None]


def test_a_cell_that_is_marked_unchanged_stays_and_is_null_in_a_new_row(trips):
    events = [{"id": 1, "tip": None}, {"id": 3, "city": "a"}, {"id": 4, "city": "b", "name": "n"}]
    trips.upsert(events)
    assert trips.column("name")[3:] == ["y", "n"]


@needs(DIRECTORY)
def test_a_column_that_a_file_lacks_reads_as_null_until_it_is_set_there(trips):
    trips.add_column("stars")
    trips.append([{"id": 9, "city": "c", "stars": 1}])
    assert trips.update({"id": [1], "stars": pa.nulls(1, pa.int64())}).files_rewritten == 0
    assert trips.delete({"stars": [5]}, "stars").keys_unmatched == 1
    trips.upsert({"id": [2, 4], "city": ["a", "b"], "stars": [5, 6]})
    assert trips.delete({"stars": [5]}, "stars").rows_deleted == 2


def test_the_unnamed_index_of_a_pandas_batch_is_ignored(trips):
    trips.update({"id": [1], "tip": [8.0], "__index_level_0__": [5]})


def test_a_pandas_index_is_set_where_the_data_has_that_column(target):
    target.make({"id": [1], "__index_level_0__": [0]}).update({"id": [1], "__index_level_0__": [5]})


def test_names_match_in_any_case(target):
    users = [{"tel": "1"}] * 2
    target.make({"id": [1, 2], "seq": [5, 5], "région": ["a", "b"], "user": users}, ["région"])
    batch = {"ID": [1, 2, 3], "Seq": [6, 4, 1], "RÉGION": list("bbc"), "USER": [{"Tel": "x"}] * 3}
    report = target.upsert(batch | {"Op": list("uuc")}, "Id", order_by="SEQ", op="OP")
    assert (report.rows_updated, report.rows_skipped, report.rows_inserted) == (1, 1, 1)
    target.forget({"iD": [1]}, redact="User.TEL")


@needs(READS)
def test_get_gives_each_match_once_and_whole(trips):
    rows = pa.table(ROWS).to_pylist()
    assert sorted(trips.get({"id": [3, 2, 3, 8]}), key=lambda row: row["name"]) == rows[1:]
    assert trips.get({"id": [2], "city": ["b"]}) == rows[3:]
    assert trips.get({"id": [8]}) == []


@needs(NUMBERED)
def test_the_keys_that_match_nothing_are_named_by_their_rows(trips):
    assert trips.delete({"id": [7, 2, 8]}).unmatched_rows == (0, 2)


def test_an_index_follows_our_changes_and_those_of_other_writers(trips):
    assert trips.build_index().rows == 4
    trips.upsert({"id": [1, 7], "city": ["b", "c"], "tip": [1, 7]})
    trips.append([{"id": 7, "city": "a"}, {"id": 8, "city": "a"}])
    assert trips.delete({"id": [1, 7, 9]}).rows_deleted == 3


BAD_BATCHES = [
    ({"id": [1, 3, 1], "tip": [1, 2, 3]}, BadBatchError, r"repeats the key.*id=1", None, 2),
    ({"id": [1, None], "tip": [1, 2]}, BadBatchError, "key is null", "id", 1),
    ({"id": [1, 99], "tip": ["2", "n/a"]}, BadBatchError, '"n/a" is not', "tip", 1),
    ({"id": [1.5], "tip": [1]}, BadBatchError, r"1\.5", "id", 0),
    ({"id": [99], "tips": [1]}, InvalidArgumentError, 'the nearest is "tip"', None, None),
    ({"id": [1], "tip": [1], "TIP": [2]}, Error, "twice", None, None),
    ({"tip": [1]}, Error, '"id"', None, None),
]


@on_spark("directory")
def test_a_bad_batch_is_named_and_changes_nothing(trips):
    for batch, error, words, column, row in BAD_BATCHES:
        raised = trips.refusal(error, words, "update", batch)
        assert column in (None, raised.column), words
        assert raised.batch_row == row or NUMBERED not in trips.has, words


def test_a_failure_after_some_files_are_written_leaves_none_behind(target):
    schema = pa.schema({"id": pa.int64(), "p": pa.int64()}).append(pa.field("a", pa.int64(), False))
    target.make(pa.table([[1, 2], [1, 1], [1, 1]], schema=schema), ["p"])
    target.refusal(Error, '"a"', "upsert", {"id": [1, 3], "p": [2, 3]})

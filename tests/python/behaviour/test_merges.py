"""Merges, null keys, globs and empty batches, and what the report tells of them."""

from pathlib import PurePath

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.targets import NUMBERED, PARTITIONS, READS, counts

import parquet_cow
from parquet_cow import BadBatchError, InvalidArgumentError, UnsupportedError

ROWS = {"id": [1, 2, 3, 4], "p": ["a", "a", "b", "c"], "v": [0, 0, 0, 0]}


def test_insert_only_leaves_the_rows_that_match(target):
    target.make(ROWS, ["p"])
    report = target.upsert({"id": [1, 9], "p": ["b", "b"], "v": [5, 5]}, insert_only=True)
    assert counts(report) == {"rows_inserted": 1, "rows_skipped": 1}
    events = {"id": [1], "op": ["d"]}
    target.refusal(InvalidArgumentError, "insert_only", "upsert", events, op="op", insert_only=True)


def test_delete_missing_leaves_only_the_keys_of_the_batch(target):
    target.make(ROWS, ["p"]).append([{"id": None, "p": "a", "v": 0}])
    batch = pa.table({"id": [2, 3, 9], "p": ["a", "a", "c"], "v": [1, 2, 3]})
    if NUMBERED not in target.has:
        target.refusal(UnsupportedError, "delete_missing", "upsert", batch, delete_missing=True)
        return
    target.refusal(BadBatchError, "empty", "upsert", batch.slice(0, 0), delete_missing=True)
    events = {"id": [1], "op": ["d"]}
    target.refusal(InvalidArgumentError, "stream", "upsert", events, op="op", delete_missing=True)
    target.upsert(batch, delete_missing=True, dry_run=True)
    assert target.upsert(batch, delete_missing=True).rows_deleted == 3
    target.update({"id": [9, 10]}, delete_missing=True)
    assert target.column("id") == [9]


def test_a_null_in_a_key_matches_null_with_an_index_and_in_a_partition(target):
    rows = {
        "id": [1, 1, None, None, 0],
        "c": ["", None, "", None, None],
        "p": [None, "a"] * 2 + ["a"],
    }
    target.make(rows | {"v": [0] * 5}, ["p"]).build_index(["id", "c"])
    batch = {
        "id": [None, 1, None, 2],
        "c": [None, None, "", None],
        "v": [1, 2, 3, 4],
        "p": ["a"] * 4,
    }
    target.refusal(BadBatchError, "null", "upsert", batch, ["id", "c"])
    report = target.upsert(batch, ["id", "c"], nulls_match=True)
    assert (report.rows_updated, report.rows_inserted) == (3, 1)
    assert target.update({"p": [None, "x"], "v": [7, 8]}, "p", nulls_match=True).rows_updated == 1
    twice = {"id": [None, 5, None], "v": [1, 2, 3]}
    target.refusal(BadBatchError, "id=null", "update", twice, nulls_match=True)
    assert target.delete({"id": [None, 7]}, nulls_match=True).rows_deleted == 2


@pytest.mark.needs(PARTITIONS)
def test_a_null_in_a_key_matches_the_rows_of_a_file_that_lacks_the_column(target):
    target.make({"id": [1, 2], "v": [0, 0]}).add_column("w")
    target.append([{"id": 1, "v": 0, "w": 5}, {"id": 3, "v": 0, "w": None}])
    batch = {"id": [1, 3, 1], "w": [None, None, 5], "v": [1, 2, 3]}
    assert target.update(batch, ["id", "w"], nulls_match=True).rows_updated == 3
    assert target.delete({"w": [6, None]}, "w", nulls_match=True).rows_deleted == 3


def test_a_remembered_delete_of_a_key_with_a_null_is_of_that_key_alone(target):
    target.make({"id": [0], "c": [0], "seq": [0]})
    options = {"key": ["id", "c"], "order_by": "seq", "nulls_match": True}
    target.delete({"id": [1, 5], "c": [None, 5], "seq": [5, 5]}, **options)
    late = {"id": [1, 2, None, None], "c": [None, None, 1, None], "seq": [4] * 4}
    assert counts(target.upsert(late, **options)) == {"rows_inserted": 3, "rows_skipped": 1}


def test_a_report_counts_the_rows_that_differ_and_names_the_files_with_new_ones(target):
    size = 200
    rows = {"id": range(size), "p": ["a"] * size, "v": [0] * size, "tags": [[0]] * size}
    target.make(rows, ["p"])
    batch = {
        "id": range(size + 1),
        "p": ["b"] + ["a"] * (size - 1) + ["new"],
        "v": [0 if n % 3 else n for n in range(size + 1)],
        "tags": [[0, None] if n % 7 == 0 else [0] for n in range(size + 1)],
    }
    report = target.upsert(batch)
    assert report.rows_changed == sum(n % 3 == 0 or n % 7 == 0 for n in range(size))
    (home,) = report.inserted_into
    assert PurePath(home).parent.name == "p=new" or PARTITIONS not in target.has
    report = target.upsert(batch)
    assert (report.rows_updated, report.rows_changed, report.inserted_into) == (size + 1, 0, ())


@pytest.mark.needs(PARTITIONS)
def test_rows_are_neither_found_nor_put_outside_the_included_files(target):
    target.make(ROWS | {"id": [1, 2, 1, 4]}, ["p"]).build_index()
    report = target.call("upsert", {"id": [1, 4], "p": ["a", "ab"], "v": [5, 6]}, include="p=a*")
    assert counts(report) == {"rows_updated": 1, "rows_inserted": 1}
    target.model.rows[0]["v"] = 5
    target.model.rows.append({"id": 4, "p": "ab", "v": 6})
    for verb, key in (("update", 2), ("upsert", 9)):
        target.refusal(BadBatchError, "include", verb, {"id": [key], "p": ["b"]}, include="p=a*")
    if READS in target.has:
        keys = pa.table({"id": [1, 4]})
        found = parquet_cow.get(target.dataset, keys, key="id", include=["p=b", "p=c"])
        assert pa.table(found)["p"].to_pylist() == ["b", "c"]
        target.call("update", {"id": [2]}, include="p=a", delete_missing=True)
        del target.model.rows[0]
    target.assert_as_modelled()
    assert target.delete({"id": [1, 4]}).rows_deleted >= 3


@pytest.mark.needs(NUMBERED)
def test_an_empty_batch_changes_nothing_even_if_it_has_no_columns(target):
    before = target.make(ROWS, ["p"]).contents()
    stream = {"order_by": "seq", "op": "op"}
    for verb, options in (("upsert", stream), ("update", {}), ("delete", {"order_by": "v"})):
        report = target.call(verb, {}, ["id", "p"], **options)
        assert (counts(report), report.snapshot) == ({}, None)
    assert counts(target.call("upsert", pa.table(ROWS).slice(0, 0))) == {}
    assert not pa.table(parquet_cow.get(target.dataset, pa.table({}), key="id"))
    assert target.contents() == before


@pytest.mark.needs(READS)
def test_saved_rows_are_a_batch_that_changes_nothing(target, tmp_path):
    target.make(ROWS, ["p"])
    rows = parquet_cow.get(target.dataset, pa.table({"id": [1, 3]}), key="id")
    assert rows.save(tmp_path / "rows.parquet") == 2
    report = target.update(pq.read_table(tmp_path / "rows.parquet"))
    assert (report.rows_updated, report.rows_changed) == (2, 0)


def test_a_batchs_columns_are_renamed_all_at_once(target):
    target.make(ROWS, ["p"])
    batch, names = {"No": [1, 9], "p": [5, 6], "v": ["a", "b"]}, {"no": "id", "p": "v", "v": "p"}
    with pytest.raises(parquet_cow.Error, match='no column "absent" to rename'):
        target.call("upsert", batch, rename=names | {"absent": "x"})
    report = target.call("upsert", batch, rename=names)
    events = [{"id": 1, "v": 5, "p": "a"}, {"id": 9, "v": 6, "p": "b"}]
    target.judge(counts(report), target.model.change("upsert", events))


@pytest.mark.needs(PARTITIONS)
def test_a_delete_in_some_partitions_keeps_no_late_row_out_of_the_others(target):
    target.make(ROWS, ["p"])

    def send(op, seq, partition):
        batch = {"id": [99], "p": [partition], "op": [op], "seq": [seq]}
        options = {"order_by": "seq", "op": "op", "include": f"p={partition}"}
        return target.call("upsert", batch, **options).rows_inserted

    assert [send("d", 5, "a"), send("c", 3, "a"), send("c", 3, "b")] == [0, 0, 1]

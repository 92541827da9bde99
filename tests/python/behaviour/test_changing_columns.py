"""Columns that come with a batch, and those that are added, dropped and renamed."""

import json
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program
from support.targets import COMMAND, IN_PLACE, READS, Table

import parquet_cow
from parquet_cow import InvalidArgumentError, UnsupportedError

SECRET = "ann.qx7z@example.org"
USER = pa.struct({"name": pa.string(), "email": pa.string()})
ROWS = {
    "id": [1, 2, 3, 4],
    "p": ["a", "a", "b", "b"],
    "user": pa.array([{"name": "ann", "email": SECRET}, None, {"name": "cy"}, {}], USER),
    "tip": [0.5, 1.5, 2.5, None],
}
in_one_process = pytest.mark.needs(READS)


def expect(target, schema, change=lambda row: row):
    """The target is to have this schema, and what `change` makes of each row."""
    target.schema = pa.schema(schema)
    target.model.columns = target.schema.names
    target.model.rows = [change(row) for row in target.model.rows]


def plus(target, **types):
    expect(target, dict(zip(target.schema.names, target.schema.types, strict=True)) | types)


def alter(target, verb, argument, **options):
    return getattr(target.module, f"{verb}_columns")(target.address, argument, **options)


def assert_one_schema(target):
    """With no union of files by the reader."""
    target.assert_as_modelled()
    if isinstance(target, Table):
        assert sorted(target.read().column_names) == sorted(target.schema.names)
        return
    root = target.on_disk() / "t"
    stored = [field for field in target.schema if field.name not in target.partition_by]
    for path in [root] if root.is_file() else root.rglob("*.parquet"):
        assert pq.ParquetFile(path).schema_arrow == pa.schema(stored)
    assert parquet_cow.verify(target.dataset) == []


def live_bytes(target):
    if isinstance(target, Table):
        return repr([pq.ParquetFile(path).read().to_pylist() for path in target.lake.live_files()])
    return SECRET if target.holds(SECRET) else ""


@in_one_process
def test_a_batch_brings_columns_and_fields_to_rows_that_stay_move_and_are_new(target):
    target.make(ROWS, ["p"]).build_index()
    user = pa.struct([*USER, ("age", pa.int64())])
    plus(target, user=user, score=pa.float64(), tags=pa.list_(pa.string()))
    batch = [
        {"id": 1, "p": "b", "score": 0.25},
        {"id": 3, "user": {"age": 30}, "tags": ["x"]},
        {"id": 9, "p": "c", "user": {"name": "di", "age": 9}, "score": 9.0},
    ]
    target.refusal(InvalidArgumentError, "no (column|field)", "upsert", batch)
    before = target.contents()
    plan = target.call("upsert", batch, add_columns=True, dry_run=True)
    assert target.contents() == before

    report = target.upsert(batch, add_columns=True)
    assert {*report.columns_added} == {*plan.columns_added} == {"user.age", "score", "tags"}
    assert_one_schema(target)
    if isinstance(target, Table):
        assert len(target.lake.versions()) == 2
    again = target.update({"id": [2], "score": [2.0]}, add_columns=True)
    assert (again.columns_added, again.files_rewritten, again.files_indexed) == ((), 1, 0)


@in_one_process
def test_what_steers_a_batch_or_shows_no_type_is_not_added(target):
    target.make(ROWS)
    user = pa.array([{"name": "an", "age": None}])
    batch = {"id": [1], "seq": [1], "op": ["u"], "later": [None], "user": user, "tip": [7.0]}
    report = target.call("update", batch, order_by="seq", op="op", add_columns=True)
    assert report.columns_added == ()
    target.model.change("update", [{"id": 1, "user": {"name": "an"}, "tip": 7.0}])
    empty = pa.table({"id": [1], "score": [1.0]})[:0]
    assert target.call("upsert", empty, add_columns=True).columns_added == ()
    assert_one_schema(target)
    for words, batch, key in [
        ('no column "ib"', {"ib": [1]}, "ib"),
        ("differ only in case", {"id": [1], "n": [1], "N": [2]}, "id"),
    ]:
        target.refusal(InvalidArgumentError, words, "upsert", batch, key, add_columns=True)
    target.refusal(
        parquet_cow.BadBatchError,
        "tip",
        "update",
        {"id": [1], "n": [1], "tip": ["x"]},
        add_columns=True,
    )


@in_one_process
def test_columns_are_added_renamed_and_dropped_and_the_index_follows(target):
    target.make(ROWS, ["p"]).build_index()
    added = {"price": pa.decimal128(9, 2), "at": pa.timestamp("us")}
    report = alter(target, "add", pa.schema(added | {"user.age": pa.int32()}))
    assert report.columns_added == ("price", "at", "user.age")
    assert (report.files_rewritten > 0) == (IN_PLACE in target.has)
    plus(target, user=pa.struct([*USER, ("age", pa.int32())]), **added)
    target.update({"id": [2], "price": [Decimal("1.25")], "at": [datetime(2024, 1, 9)]})
    assert_one_schema(target)

    report = alter(target, "rename", {"id": "tip", "tip": "id", "user.name": "nick"})
    assert report.pages_rewritten == 0 or isinstance(target, Table)
    user = pa.struct({"nick": pa.string(), "email": pa.string(), "age": pa.int32()})

    def renamed(row):
        nested = row["user"] and row["user"] | {"nick": row["user"].get("name")}
        return row | {"id": row["tip"], "tip": row["id"], "user": nested}

    schema = {"tip": pa.int64(), "p": pa.string(), "user": user, "id": pa.float64(), **added}
    expect(target, schema, renamed)
    assert_one_schema(target)

    assert SECRET in live_bytes(target)
    assert alter(target, "drop", ["user.email", "id"]).pages_rewritten == 0
    del schema["id"]
    expect(target, schema | {"user": pa.struct([user[0], user[2]])})
    assert_one_schema(target)
    assert SECRET not in live_bytes(target)
    (index,) = parquet_cow.index_status(target.dataset)
    assert (index.key, index.rows, index.files_added, index.damage) == (("tip",), 4, 0, None)

    alter(target, "drop", "tip")
    assert parquet_cow.index_status(target.dataset) == ()
    assert not [name for name in target.contents() if "/index/" in name]


@in_one_process
def test_a_change_to_columns_that_is_refused_or_planned_changes_nothing(target):
    target.make(ROWS, ["p"])
    target.delete({"id": [4], "seq": [1]}, order_by="seq")
    before = target.contents()
    refusals = [
        ("add", pa.schema({"TIP": pa.int8()}), InvalidArgumentError, '"TIP" already'),
        ("add", pa.schema({"n": pa.null()}), InvalidArgumentError, "needs a type"),
        ("drop", ["top"], InvalidArgumentError, 'the nearest is "tip"'),
        ("drop", ["user.name", "user.email"], InvalidArgumentError, "drop it whole"),
        ("drop", [], InvalidArgumentError, "no column is named"),
        ("rename", {"tip": "User"}, InvalidArgumentError, '"User" already'),
        ("rename", {"tip": "P"}, InvalidArgumentError, '"P" already'),
        ("rename", {"id": "key"}, UnsupportedError, "deletes are remembered by it"),
    ]
    if target.partition_by:
        refusals += [("drop", "p", UnsupportedError, "partitioned by it")]
        refusals += [("rename", {"p": "q"}, UnsupportedError, "partitioned by it")]
    for verb, argument, error, words in refusals:
        with pytest.raises(error, match=words):
            alter(target, verb, argument)
    assert alter(target, "drop", "tip", dry_run=True).files_rewritten > 0
    assert target.contents() == before


@pytest.mark.needs(COMMAND)
def test_the_command_changes_columns(target, capfd):
    def run(*words):
        words = [*words[:2], *target.command_line, *words[2:], "--json"]
        if not isinstance(target, Table):
            return json.loads(program.run(*words).stdout)
        assert program.pcow_table(words) == 0
        return json.loads(capfd.readouterr().out)

    target.make(ROWS, ["p"])
    report = run("columns", "add", "price=DECIMAL(9, 2)", "vector=list<float>")
    assert report["columns_added"] == ["price", "vector"]
    run("columns", "rename", "tip=gratuity")
    run("columns", "drop", "user")
    run("update", "--add-columns", "--where", "id=2", "--set", "stars=5")
    schema = {"id": pa.int64(), "p": pa.string(), "gratuity": pa.float64()}
    schema |= {"price": pa.decimal128(9, 2), "vector": pa.list_(pa.float32()), "stars": pa.int64()}
    expect(target, schema, lambda r: r | {"gratuity": r["tip"], "stars": {2: 5}.get(r["id"])})
    assert_one_schema(target)


def test_a_cluster_adds_no_columns(target):
    if READS not in target.has:
        target.make(ROWS)
        batch = {"id": [1], "score": [1.0]}
        target.refusal(UnsupportedError, "cannot add columns", "update", batch, add_columns=True)

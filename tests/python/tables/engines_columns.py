"""Spark reads a table whose columns we have changed, and goes on from there."""

from datetime import datetime

import pyarrow as pa
from support.spark_tables import SparkTable


def test_spark_reads_and_writes_added_and_renamed_columns(spark, lake):
    rows = {"id": [1, 2], "p": ["a", "b"], "user": [{"name": "ann", "email": "a@x.org"}, None]}
    table, calls, at = (
        SparkTable(spark, lake.create(rows, ["p"])),
        lake.adapter,
        datetime(2024, 1, 9),
    )
    lake.update({"id": [1], "at": [at], "user": [{"age": 30}]}, add_columns=True)
    calls.add_columns(lake.target, pa.schema({"tags": pa.list_(pa.string())}))
    calls.rename_columns(lake.target, {"at": "seen", "user.name": "nick"})
    calls.drop_columns(lake.target, "user.email")
    table.sql("INSERT INTO {t} VALUES (3, 'a', NULL, NULL, array('x'))")
    assert table.sql("SELECT id, user, seen, tags FROM {t} ORDER BY id") == [
        {"id": 1, "user": {"nick": "ann", "age": 30}, "seen": at, "tags": None},
        {"id": 2, "user": None, "seen": None, "tags": None},
        {"id": 3, "user": None, "seen": None, "tags": ["x"]},
    ]

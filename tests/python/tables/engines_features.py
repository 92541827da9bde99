"""Spark judges what no history of turns has. Run by `make test-engines`."""

import pytest
from support.iceberg_v3 import Iceberg3
from support.spark_tables import SparkTable
from support.turns_delta import FEATURES, DeltaTurns

import parquet_cow


def test_spark_reads_inserts_into_an_append_only_table(spark, delta):
    table = SparkTable(spark, delta)
    settings = "delta.appendOnly = true, delta.enableChangeDataFeed = true"
    table.sql(f"CREATE TABLE {{t}} (id long, n long) USING delta TBLPROPERTIES ({settings})")
    table.sql("INSERT INTO {t} VALUES (1, 10)")
    delta.upsert({"id": [2], "n": [20]})
    with pytest.raises(parquet_cow.UnsupportedError, match="appendOnly"):
        delta.upsert({"id": [1, 3], "n": [11, 30]})
    table.sql("INSERT INTO {t} VALUES (4, 40)")
    delta.adapter.compact(delta.target)

    changes = table.sql("SELECT id, n, _change_type FROM table_changes('{t}', 0) ORDER BY id")
    assert [tuple(row.values()) for row in changes] == [(n, n * 10, "insert") for n in (1, 2, 4)]
    assert table.sql("SELECT id, n FROM {t} ORDER BY id") == [
        {"id": n, "n": n * 10} for n in (1, 2, 4)
    ]


def test_spark_reads_its_table_with_a_void_column(spark, delta):
    table = SparkTable(spark, delta)
    table.sql("CREATE TABLE {t} USING delta AS SELECT id, id * 10 n, NULL z FROM range(4)")
    delta.upsert({"id": [1, 9], "n": [11, 99]})
    delta.delete({"id": [2]})
    table.sql("DELETE FROM {t} WHERE id = 3")
    assert table.sql("SELECT id, n FROM {t} ORDER BY id") == [
        {"id": id, "n": n} for id, n in [(0, 0), (1, 11), (9, 99)]
    ]


def test_spark_reads_the_migration_of_a_table_with_all_features(spark, tmp_path):
    turns = DeltaTurns(spark, tmp_path, set(FEATURES) - {"variant"}, seed=0)
    turns.begin()
    turns.step(turns.spark_alters)
    turns.step(turns.spark_merge)
    iceberg = Iceberg3(tmp_path)
    iceberg.adapter.migrate(turns.lake.directory, iceberg.catalog, iceberg.name)

    migrated, query = SparkTable(spark, iceberg), "SELECT * FROM {t} ORDER BY id"
    assert migrated.sql(query) == turns.spark.sql(query)
    for table in migrated, turns.spark:
        table.sql("DELETE FROM {t} WHERE id % 3 = 0")
    assert migrated.sql(query) == turns.spark.sql(query)

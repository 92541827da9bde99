"""Spark reads the feed of our commits, and goes on from our identities."""

from support.spark_tables import SparkTable

SETTINGS = ("enableChangeDataFeed", "enableDeletionVectors", "enableRowTracking")


def tuples(table, query):
    return [tuple(row.values()) for row in table.sql(query)]


def test_spark_reads_the_changes_to_a_table_with_every_rule(spark, delta):
    table = SparkTable(spark, delta)
    settings = ", ".join(f"'delta.{name}' = 'true'" for name in SETTINGS)
    table.sql(
        "CREATE TABLE {t} (id INT, n BIGINT GENERATED ALWAYS AS IDENTITY (INCREMENT BY 3), "
        "v INT, name VARCHAR(4), tens BIGINT GENERATED ALWAYS AS (v DIV 10)) USING delta "
        "PARTITIONED BY (tens) "
        f"TBLPROPERTIES ({settings}, 'delta.columnMapping.mode' = 'id')"
    )
    delta.upsert({"id": [1, 2, 3, 4, 5], "v": [1, 2, 3, 4, 5], "name": [*"abcde"]})
    table.sql("DELETE FROM {t} WHERE id IN (2, 5)")
    assert delta.forget({"id": [5]}).change.snapshot == 3
    delta.upsert({"id": [1, 2, 3, 4], "v": [1, 20, 30, 9]})
    delta.forget({"id": [1]}, redact=["name"])
    table.sql("INSERT INTO {t} (id, v) VALUES (6, 6)")
    changes = f"table_changes('{table.name}', 3)"
    query = (
        f"SELECT _commit_version, _change_type, id, v, name, tens FROM {changes} ORDER BY 1, 3, 2"
    )
    assert tuples(table, query) == [
        (4, "insert", 2, 20, None, 2),
        (4, "update_postimage", 3, 30, "c", 3),
        (4, "update_preimage", 3, 3, "c", 0),
        (4, "update_postimage", 4, 9, "d", 0),
        (4, "update_preimage", 4, 4, "d", 0),
        (5, "update_postimage", 1, 1, None, 0),
        (5, "update_preimage", 1, 1, "a", 0),
        (6, "insert", 6, 6, None, 0),
    ]
    drawn = tuples(table, "SELECT id, n FROM {t} ORDER BY n")
    assert drawn[:4] == [(1, 1), (3, 7), (4, 10), (2, 16)]
    assert drawn[4][1] > 16

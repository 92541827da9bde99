"""What only Spark writes of Iceberg's version 3. Run by `make test-engines`."""

from pathlib import Path

import pytest
from support.iceberg_v3 import Iceberg3
from support.lakes import holders
from support.spark_tables import SparkTable

SEVEN = {"metadata": b"\x01\x00\x00", "value": b"\x0c\x07"}


def create(spark, folder, columns, settings):
    lake = Iceberg3(folder)
    table = SparkTable(spark, lake)
    settings = {"format-version": "3", "write.delete.mode": "merge-on-read"} | settings
    properties = ", ".join(f"'{name}'='{text}'" for name, text in settings.items())
    table.sql(
        f"CREATE TABLE {{t}} ({columns}) USING iceberg PARTITIONED BY (p) "
        f"TBLPROPERTIES ({properties})"
    )
    return lake, table


def test_a_puffin_file_that_serves_others_too_goes_if_it_names_a_subject(spark, tmp_path):
    settings = {"write.delete.distribution-mode": "none"}
    lake, table = create(spark, tmp_path, "id long, p string", settings)
    table.sql("INSERT INTO {t} SELECT id, concat('user', id % 3, '@x.org') FROM range(9)")
    table.sql("DELETE FROM {t} WHERE id < 3")
    (puffin,) = Path(lake.directory).rglob("*.puffin")
    query = "SELECT id, p, _row_id, _last_updated_sequence_number FROM {t} ORDER BY id"
    others = [row for row in table.sql(query) if row["p"] != "user1@x.org"]

    assert not lake.forget({"p": ["user1@x.org"]}, "p").complete
    assert table.sql(query) == others
    assert puffin in holders(lake.directory, "user1")
    assert lake.forget({"p": ["user1@x.org"]}, "p", purge=True).complete
    assert table.sql(query) == others
    assert holders(lake.directory, "user1") == []


@pytest.mark.parametrize("is_shredded", ["false", "true"])
def test_variants_are_copied_moved_and_set(spark, tmp_path, is_shredded):
    # Spark's vectorized reader cannot read what it has shredded.
    settings = {"write.parquet.shred-variants": is_shredded}
    settings["read.parquet.vectorization.enabled"] = "false"
    lake, table = create(spark, tmp_path, "id long, p int, v variant, u void", settings)
    value = "parse_json(to_json(named_struct('a', id)))"
    table.sql(f"INSERT INTO {{t}} SELECT id, id % 2, {value}, NULL FROM range(6)")
    table.sql("DELETE FROM {t} WHERE id = 0")
    lake.update({"id": [1], "p": [7]})
    lake.upsert({"id": [2, 9], "p": [0, 0], "v": [SEVEN, SEVEN]})
    found = {row["id"]: row["v"] for row in table.sql("SELECT id, to_json(v) v FROM {t}")}
    assert found == {n: f'{{"a":{n}}}' for n in (1, 3, 4, 5)} | {2: "7", 9: "7"}

"""Columns of Delta Lake that are void or VARIANT. DuckDB shreds the latter, and reads them."""

import json
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.delta_log import alter, queried, write_entry
from support.iceberg_v3 import Iceberg3
from support.lakes import holders

import parquet_cow

SEVEN = {"metadata": b"\x01\x00\x00", "value": b"\x0c\x07"}
VALUES = {
    "objects": """
        CASE i % 6 WHEN 0 THEN 'no object'::VARIANT WHEN 1 THEN {a: 'odd', z: [i]}::VARIANT
        WHEN 2 THEN {l: []::INT[], o: {p: NULL}}::VARIANT
        ELSE {a: i, b: 'person' || i || '@x.org', l: [{x: i}, NULL, {x: 2}], o: {p: 1.5}}::VARIANT
        END""",
    "primitives": """{
        y: i % 2 = 0, t: i::TINYINT, s: -i::SMALLINT, n: i::INT, f: 0.5::FLOAT, g: 0.1::DOUBLE,
        d4: -1.5::DECIMAL(4, 1), d8: -1.5::DECIMAL(15, 2), d16: -1.5::DECIMAL(30, 3),
        day: DATE '2020-01-02', ts: TIMESTAMP '2020-01-02 03:04:05', clock: TIME '01:02:03',
        ns: TIMESTAMP_NS '2020-01-02 03:04:05.000000001', tz: TIMESTAMPTZ '2020-01-02 03:04:05Z',
        raw: 'ab'::BLOB, long: repeat('x', 300), many: range(300),
        u: '00112233-4455-6677-8899-aabbccddeeff'::UUID}::VARIANT""",
    "lists": "[[i, NULL], [], NULL, [3]]::VARIANT",
}


def create(lake, value):
    """Partitioned, so that rows can move."""
    path = Path(lake.directory, "0.parquet")
    path.parent.mkdir()
    query = f"SELECT i AS id, 0::BIGINT AS n, {value} AS v FROM range(12) t(i)"
    duckdb.execute(f"COPY ({query}) TO ?", [str(path)])
    assert is_shredded(path)
    types = {"id": "long", "n": "long", "v": "variant", "p": "string"}
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in types.items()]
    metadata = {"id": "1", "format": {"provider": "parquet", "options": {}}, "configuration": {}}
    metadata["schemaString"] = json.dumps({"type": "struct", "fields": fields})
    features = ["variantType", "variantShredding"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    add = {"path": path.name, "partitionValues": {"p": "a"}, "size": path.stat().st_size}
    lines = [
        {"protocol": protocol | {"readerFeatures": features, "writerFeatures": features}},
        {"metaData": metadata | {"partitionColumns": ["p"]}},
        {"add": add | {"modificationTime": 0, "dataChange": True}},
    ]
    write_entry(lake, 0, lines)
    return variants(lake)


def is_shredded(path):
    return any("typed_value" in leaf.path for leaf in pq.ParquetFile(path).schema)


def variants(lake):
    query = "SELECT id, v::JSON FROM read_parquet(?, hive_partitioning=false)"
    rows = (row for path in lake.live_files() for row in duckdb.execute(query, [path]).fetchall())
    return {key: text and json.loads(text) for key, text in rows}


@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_a_shredded_variant_stays_so_until_it_is_set_and_is_whole_when_it_moves(delta, value):
    expected = create(delta, value)
    delta.update({"id": [1], "n": [5]})
    delta.delete({"id": [11]})
    del expected[11]
    assert variants(delta) == expected
    assert [is_shredded(path) for path in delta.live_files()] == [True]
    delta.update({"id": [0, 1, 2, 3], "p": ["b"] * 4})
    assert variants(delta) == expected
    delta.upsert({"id": [4, 20], "v": [SEVEN, SEVEN], "p": ["a", "c"]})
    assert variants(delta) == expected | {4: 7, 20: 7}
    assert not any(map(is_shredded, delta.live_files()))


def test_small_files_that_shred_a_variant_become_one(delta):
    expected = create(delta, VALUES["objects"])
    path = Path(delta.directory, "1.parquet")
    duckdb.execute("COPY (SELECT 50::BIGINT AS id, [1]::VARIANT AS v) TO ?", [str(path)])
    add = {"path": path.name, "partitionValues": {"p": "a"}, "size": path.stat().st_size}
    write_entry(delta, 1, [{"add": add | {"modificationTime": 0, "dataChange": True}}])
    assert delta.adapter.compact(delta.target).files_removed == 1
    assert variants(delta) == expected | {50: [1]}


def test_a_variant_that_is_read_whole_can_be_written_again(delta):
    expected = create(delta, VALUES["objects"])
    rows = pa.table(
        parquet_cow.get(delta.adapter.dataset(delta.target), pa.table({"id": [1, 9]}), key="id")
    )
    delta.upsert({"id": [21, 29], "v": rows["v"], "p": ["a", "a"]})
    delta.upsert({"id": [30], "p": ["a"]})
    assert variants(delta) == expected | {21: expected[1], 29: expected[9], 30: None}


@pytest.mark.parametrize("redact", [None, ["v"]])
def test_an_erasure_reaches_the_shredded_parts(delta, redact):
    expected = create(delta, VALUES["objects"])
    assert holders(delta.directory, "person9@x.org")
    assert delta.forget({"id": [9]}, redact=redact, purge=True).complete
    assert holders(delta.directory, "person9@x.org") == []
    del expected[9]
    assert variants(delta) == expected | ({9: None} if redact else {})


def struct_of(**types):
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in types.items()]
    return {"type": {"type": "struct", "fields": fields}}


def test_void_columns_are_null_and_in_no_file(delta):
    delta.create({"id": [1, 2, 3]})
    alter(delta, fields={"z": {"type": "void"}, "s": struct_of(k="long", y="void")})
    delta.upsert({"id": [1, 4], "z": [None, None], "s": [{"k": 7, "y": None}, {"k": 8}]})
    assert delta.forget({"id": [2]}, purge=True).complete
    with pytest.raises(parquet_cow.BadBatchError, match='"z"'):
        delta.update({"id": [1], "z": [5]})
    whole = [(1, None, {"k": 7, "y": None}), (3, None, None), (4, None, {"k": 8, "y": None})]
    assert queried(delta) == whole
    found = parquet_cow.get(delta.adapter.dataset(delta.target), pa.table({"id": [1]}), key="id")
    assert [tuple(row.values()) for row in pa.table(found).to_pylist()] == whole[:1]
    for path in delta.live_files():
        assert [leaf.path for leaf in pq.ParquetFile(path).schema] == ["id", "s.k"]


def test_a_struct_that_is_all_void_is_refused(delta):
    alter(delta.create({"id": [1]}), fields={"s": struct_of(y="void")})
    with pytest.raises(parquet_cow.UnsupportedError, match='column "s" has a void part'):
        delta.delete({"id": [1]})


def test_variant_and_void_columns_migrate_to_icebergs_version_3(delta, tmp_path):
    expected, lake = create(delta, VALUES["objects"]), Iceberg3(tmp_path)
    alter(delta, fields={"z": {"type": "void"}})
    migrate = partial(lake.adapter.migrate, delta.directory, lake.catalog, lake.name)
    with pytest.raises(parquet_cow.UnsupportedError, match='"v" is a VARIANT'):
        migrate()
    migrate(properties={"format-version": "3"})
    assert variants(lake) == expected
    fields = json.loads(lake.metadata_path.read_text())["schemas"][-1]["fields"]
    assert [field["type"] for field in fields] == ["long", "long", "variant", "string", "unknown"]

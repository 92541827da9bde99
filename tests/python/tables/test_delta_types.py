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


def create(lake, value, shreds="true"):
    """Partitioned, so that rows can move."""
    path = Path(lake.directory, "0.parquet")
    path.parent.mkdir()
    query = f"SELECT i AS id, 0::BIGINT AS n, {value} AS v FROM range(12) t(i)"
    duckdb.execute(f"COPY ({query}) TO ?", [str(path)])
    assert is_shredded(path)
    types = {"id": "long", "n": "long", "v": "variant", "p": "string"}
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in types.items()]
    metadata = {"id": "1", "format": {"provider": "parquet", "options": {}}}
    metadata["configuration"] = {"delta.enableVariantShredding": shreds}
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


@pytest.mark.parametrize("call", ["update", "delete", "forget"])
def test_no_new_file_is_shredded_once_the_table_has_turned_that_off(delta, call):
    expected = create(delta, VALUES["objects"], shreds="false")
    getattr(delta, call)({"id": [3], "n": [5]} if call == "update" else {"id": [3]})
    assert variants(delta) == {k: v for k, v in expected.items() if k != 3 or call == "update"}
    assert [is_shredded(path) for path in delta.live_files()] == [False]


def test_large_files_are_merged_whole_once_the_table_has_turned_shredding_off(delta):
    create(delta, VALUES["objects"], shreds="false")
    for n in (1, 2):
        path = Path(delta.directory, f"{n}.parquet")
        rows = "SELECT i AS id, {a: repeat(i::TEXT, 9999)}::VARIANT AS v FROM range(?, ?) t(i)"
        duckdb.sql(rows, params=[100 * n, 100 * n + 99]).write_parquet(
            str(path), compression="uncompressed"
        )
        assert is_shredded(path)
        add = {"path": path.name, "partitionValues": {"p": "b"}, "size": path.stat().st_size}
        write_entry(delta, n, [{"add": add | {"modificationTime": 0, "dataChange": True}}])
    expected = variants(delta)
    assert delta.adapter.compact(delta.target).files_removed == 1
    assert variants(delta) == expected
    assert sorted(map(is_shredded, delta.live_files())) == [False, True]


def test_small_files_that_shred_a_variant_become_one(delta):
    expected = create(delta, VALUES["objects"])
    path = Path(delta.directory, "1.parquet")
    duckdb.execute("COPY (SELECT 50::BIGINT AS id, [1]::VARIANT AS v) TO ?", [str(path)])
    add = {"path": path.name, "partitionValues": {"p": "a"}, "size": path.stat().st_size}
    write_entry(delta, 1, [{"add": add | {"modificationTime": 0, "dataChange": True}}])
    assert delta.adapter.compact(delta.target).files_removed == 1
    assert variants(delta) == expected | {50: [1]}


@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_a_variant_that_is_read_whole_can_be_written_again(delta, value):
    expected = create(delta, value)
    rows = pa.table(
        parquet_cow.get(delta.adapter.dataset(delta.target), pa.table({"id": [1, 9]}), key="id")
    )
    delta.upsert({"id": [21, 29], "v": rows["v"], "p": ["a", "a"]})
    delta.upsert({"id": [30], "p": ["a"]})
    assert variants(delta) == expected | {21: expected[1], 29: expected[9], 30: None}


NAMES = b"\x01\x02\x00\x01\x02ab"
DAMAGED = {
    "metadata": [b"", b"\x02\0\0", b"\x01\1\0\2a", b"\x01\1\0\1\xff", b"\x11\2\0\1\2ba"],
    "value": [
        b"",
        b'{"a": 1}',
        b"\x18\1\2\3",  # a long that is cut short
        b"\x54",  # no such type
        b"\x05\xff",  # no UTF-8
        b"\x20\x27\1\0\0\0",  # a scale of 39
        b"\2\1\2\0\1\0",  # a field with no name
        b"\2\2\1\0\0\1\2\0\0",  # fields out of order
        b"\2\2\0\0\0\1\2\0\0",  # one field twice
        b"\3\2\0\1\2\x0c\0",  # an element that runs into the next
    ],
}


def test_a_batch_with_bytes_that_are_no_variant_is_refused(delta):
    expected = create(delta, VALUES["objects"])
    sound = {"metadata": NAMES, "value": b"\2\2\0\1\0\1\2\4\x08"}
    for part, cases in DAMAGED.items():
        for case in cases:
            with pytest.raises(parquet_cow.BadBatchError, match=f'"v", batch row 1: its {part} is'):
                delta.upsert({"id": [1, 20], "v": [sound, sound | {part: case}], "p": ["a", "a"]})
    for half in ({"v.metadata": [NAMES]}, {"v": [{"value": b"\0"}]}):
        with pytest.raises(parquet_cow.BadBatchError, match="both metadata and value"):
            delta.update({"id": [1]} | half)
    assert delta.version == 0
    delta.update({"id": [1], "v": [sound]})
    assert variants(delta) == expected | {1: {"a": True, "b": False}}


@pytest.mark.parametrize(
    "damage",
    [
        {"metadata": b"\x01\x00\x00"},
        {"metadata": b"\xc1\xff\xff\xff\xff"},
        {"value": b"\x0c\x07"},
        {"value": b"\2\1\0\0\1\0"},
        {"value": b"\2\1\1\5\1\0"},
        {"value": b"\x7e\xff\xff\xff\xff"},
    ],
)
def test_shredded_parts_that_disagree_are_corrupt(delta, damage):
    create(delta, VALUES["objects"])
    sound = {"metadata": NAMES, "value": b"\2\1\1\0\1\0", "typed_value": {"a": {"typed_value": 1}}}
    path = Path(delta.directory, "1.parquet")
    pq.write_table(pa.table({"id": [50, 51], "v": [sound, sound | damage]}), path)
    add = {"path": path.name, "partitionValues": {"p": "a"}, "size": path.stat().st_size}
    write_entry(delta, 1, [{"add": add | {"modificationTime": 0, "dataChange": True}}])
    with pytest.raises(parquet_cow.CorruptError, match="shredded VARIANT do not agree"):
        delta.update({"id": [51], "p": ["b"]})
    assert delta.update({"id": [50], "p": ["b"]}).snapshot == 2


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

"""Format version 3. pyiceberg reads the rows, and a plain model of the specification their ids."""

import json
import struct
from datetime import date, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import transforms, types
from support.iceberg_v3 import Iceberg3, copy_of_javas, lineage, live_entries
from support.lakes import holders, in_order
from support.program import pcow_table
from support.rest_catalog import served

import parquet_cow
from parquet_cow import iceberg

ROWS = {"id": [1, 2, 3, 4], "p": ["a", "a", "b", "b"], "n": [0] * 4}
POINT = struct.pack("<BIdd", 1, 1, 3, 4)
SEVEN = {"metadata": b"\x01\x00\x00", "value": b"\x0c\x07"}


@pytest.fixture
def lake(tmp_path):
    return Iceberg3(tmp_path)


@pytest.mark.parametrize("name", ["v3_defaults", "v3_deletion_vectors"])
def test_every_call_on_javas_tables_keeps_the_ids_of_rows(s3, tmp_path, name):
    lake, _, rows = copy_of_javas(s3, tmp_path, name)
    model, before = {row["id"]: row for row in rows}, lineage(lake)
    metadata, blank = lake.target.metadata, dict.fromkeys(rows[0])
    blank |= {"tier": "basic"} if "tier" in blank else {}
    lake.build_index()
    lake.update({"id": [1, 2], "country": ["norway", "peru"], "spend": [9.0, 9.0]})
    lake.upsert({"id": [3, 1000], "town": ["new", "new"]})
    lake.delete({"id": [300]})
    assert lake.forget({"id": [10]}, purge=True).complete

    model[1] |= {"spend": 9.0}
    model[2] |= {"spend": 9.0, "country": "peru"}
    for key in 3, 1000:
        model[key] = model.get(key, blank) | {"id": key, "town": "new"}
    del model[300], model[10]
    assert lake.rows() == in_order(model.values())
    after, first = lineage(lake), metadata.last_sequence_number + 1
    changed = {1: first, 2: first, 3: first + 1}
    for key in model.keys() & before.keys():
        assert after[key] == (before[key][0], changed.get(key, before[key][1]))
    fresh = [after[key][0] for key in model.keys() - before.keys()]
    assert len(set(fresh)) == len(fresh)
    assert metadata.next_row_id <= min(fresh) <= max(fresh) < lake.target.metadata.next_row_id


def test_a_summary_counts_vectors_apart_from_files_of_positions(s3, tmp_path):
    lake, _, rows = copy_of_javas(s3, tmp_path, "v3_deletion_vectors")
    vectors = sum(bool(file["content"]) for file in live_entries(lake.target))
    lake.delete({"id": [row["id"] for row in rows]})
    counts = lake.target.current_snapshot().summary.additional_properties
    assert counts["removed-dvs"] == counts["removed-delete-files"] == str(vectors)
    assert "removed-position-delete-files" not in counts


def test_a_vector_goes_with_its_file_and_a_hidden_subject_is_erased(s3, tmp_path):
    lake, bucket, rows = copy_of_javas(s3, tmp_path, "v3_deletion_vectors")

    def vectors():
        return {f["referenced_data_file"] for f in live_entries(lake.target) if f["content"]}

    def stored_ids():
        files = (key for key in bucket.keys("") if key.endswith(".parquet"))
        return {number for key in files for number in bucket.table(key)["id"].to_pylist()}

    before = vectors()
    assert lake.update({"id": [4], "spend": [1.0]}).snapshot is None
    assert 4 in stored_ids()
    assert lake.forget({"id": [4]}, purge=True).complete
    assert 4 not in stored_ids()
    assert vectors() == before & lake.live_files() != before
    assert lake.rows() == rows


def test_an_upgraded_table_gets_ids_at_its_first_commit_and_keeps_them(lake):
    lake.create(ROWS, ["p"])
    lake.delete_by_position(min(lake.live_files()), [0])
    lake.upgrade().upsert({"id": [5], "p": ["c"]})
    before = lineage(lake)
    assert len({row_id for row_id, _ in before.values()}) == 4
    lake.update({"id": [2, 3], "n": [1, 1]})
    assert lineage(lake) == before | {key: (before[key][0], 4) for key in (2, 3)}


def test_a_commit_to_another_branch_takes_the_numbers_and_ours_are_drawn_again(lake, monkeypatch):
    table = lake.create(ROWS).target
    table.manage_snapshots().create_branch(lake.version, "side").commit()
    lake.upgrade().before_commit(monkeypatch, lambda: lake.upsert({"id": [8]}, branch="side"))
    assert lake.upsert({"id": [9]}).races_lost == 1
    theirs, ours = map(lake.target.snapshot_by_name, ("side", "main"))
    assert (theirs.sequence_number, theirs.first_row_id, theirs.added_rows) == (2, 0, 5)
    assert (ours.sequence_number, ours.first_row_id, ours.added_rows) == (3, 5, 5)
    assert sorted(row_id for row_id, _ in lineage(lake).values()) == [5, 6, 7, 8, 9]


def test_pyiceberg_is_left_as_it_was(lake):
    lake.create(ROWS).upgrade().delete({"id": [1]})
    with pytest.raises(NotImplementedError):
        lake.target.transaction().set_properties(a="b").commit_transaction()


def test_a_new_file_omits_no_column_but_an_unknown_one(lake):
    defaults = {"initial-default": "old", "write-default": "new"}
    lake.create(ROWS).upgrade(tier={"type": "string", **defaults}, u={"type": "unknown"})
    lake.delete({"id": [1, 2, 3]})
    lake.upsert({"id": [5], "u": [None]})
    stored = [row for path in lake.live_files() for row in pq.read_table(path).to_pylist()]
    assert [(row["tier"], "u" in row) for row in in_order(stored)] == [
        ("old", False),
        ("new", False),
    ]


@pytest.mark.parametrize(
    ("transform", "zone"), [("identity", "UTC"), ("hour", None), ("bucket[7]", "UTC")]
)
def test_nanoseconds_are_kept_in_values_bounds_and_partitions(lake, transform, zone):
    lake.create({"id": pa.array([], "int64"), "t": pa.array([], pa.timestamp("us", zone))})
    lake.target.update_spec().add_field("t", transform, "part").commit()
    lake.upgrade(t={"type": "timestamptz_ns" if zone else "timestamp_ns"})
    moments = [-1, 1_700_000_000_000_000_001, 1_700_000_000_000_000_002]
    times = pa.array(moments, pa.timestamp("ns", zone))
    lake.upsert({"id": [0, 1, 2], "t": times})
    assert lake.delete({"t": times[2:]}, "t").rows_deleted == 1

    part = transforms.parse_transform(transform).transform(types.TimestampType())
    found = []
    for file in live_entries(lake.target):
        stored = pq.ParquetFile(file["file_path"].removeprefix("file://")).read()
        (moment,) = stored["t"].cast("int64").to_pylist()
        assert file["lower_bounds"][2] == file["upper_bounds"][2] == struct.pack("<q", moment)
        assert file["partition"][0] == (moment if transform == "identity" else part(moment // 1000))
        found.append(moment)
    assert sorted(found) == moments[:2]


def test_a_date_that_became_a_timestamp_is_found_by_its_old_bounds(lake):
    lake.create({"id": [1, 2], "d": [date(2020, 1, 1), date(2020, 1, 2)]})
    lake.upgrade(d={"type": "timestamp"})
    assert lake.delete({"d": [datetime(2020, 1, 1)]}, "d").rows_deleted == 1
    assert lake.delete({"d": [datetime(2020, 1, 2)]}, "d").rows_deleted == 1


TYPES = {
    "v": "variant",
    "g": "geometry",
    "m": "geometry(EPSG:3857)",
    "k": "geography(OGC:CRS84, karney)",
}


def test_variant_and_spatial_columns_keep_their_types(lake):
    lake.create(ROWS, ["p"]).upgrade(**{name: {"type": text} for name, text in TYPES.items()})
    lake.upsert({"id": [1, 5], "v": [SEVEN] * 2, **dict.fromkeys("gmk", (POINT, POINT))})
    assert pcow_table(["update", *lake.command_line, "--where", "id=1", "--set", "p=z"]) == 0
    assert lake.forget({"id": [3]}, purge=True).complete

    query = "SELECT id, v::JSON, g::TEXT FROM read_parquet(?) WHERE g IS NOT NULL"
    found = (row for path in lake.live_files() for row in duckdb.execute(query, [path]).fetchall())
    assert sorted(found) == [(1, "7", "POINT (3 4)"), (5, "7", "POINT (3 4)")]
    for path in lake.live_files():
        schema = str(pq.ParquetFile(path).schema)
        assert "m (Geometry(crs=EPSG:3857))" in schema
        assert "k (Geography(crs=, algorithm=karney))" in schema
    assert all(file.lower_bounds.keys() <= {1, 2, 3} for file in lake.entries())
    fields = json.loads(lake.metadata_path.read_text())["schemas"][-1]["fields"]
    assert {field["name"]: field["type"] for field in fields[3:]} == TYPES
    assert holders(lake.directory, "parquet-cow:") == []


def test_what_pyiceberg_cannot_load_is_refused_by_name(lake):
    default = {"type": "timestamp_ns", "write-default": "2020-01-01T00:00:00.000000001"}
    lake.create(ROWS).upgrade(t=default)
    with pytest.raises(parquet_cow.UnsupportedError, match="timestamp_ns"):
        iceberg.load_table(lake.catalog, lake.name)


def test_a_server_is_sent_the_ids_and_may_have_a_variant(lake):
    with served(lake.create(ROWS).upgrade(v={"type": "variant"})) as table:
        iceberg.upsert(table, pa.table({"id": [5], "v": [SEVEN]}), key="id")
        assert iceberg.forget(table, pa.table({"id": [1]}), key="id", purge=True).complete
    files = [*live_entries(lake.target)]
    assert sum(file["record_count"] for file in files) == 4
    assert all(0 <= file["first_row_id"] < lake.target.metadata.next_row_id for file in files)


def test_a_migration_to_version_3_keeps_nanoseconds_and_numbers_the_rows(lake, tmp_path):
    source, times = tmp_path / "source", pa.array([1, 2], pa.timestamp("ns"))
    source.mkdir()
    pq.write_table(pa.table({"id": [1, 2], "t": times}), source / "a.parquet")
    pq.write_table(pa.table({"id": [3]}), source / "b.parquet")
    command = ["migrate", str(source), *lake.command_line, "--property", "format-version=3"]
    assert pcow_table(command) == 0
    assert lake.read().sort_by("id")["t"].cast("int64").to_pylist() == [1, 2, None]
    assert all(pq.read_schema(path).names == ["id", "t"] for path in lake.live_files())
    table = lake.target
    assert (table.format_version, table.metadata.next_row_id) == (3, 3)
    assert sorted(file["first_row_id"] for file in live_entries(table)) == [0, 2]

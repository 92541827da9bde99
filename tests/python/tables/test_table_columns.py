"""What each format asks of a change to a table's columns."""

import json
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import delta_log, iceberg_v3
from support.delta_log import actions, queried
from support.lakes import holders
from support.rest_catalog import served

from parquet_cow import UnsupportedError

ROWS = {"id": [1, 2], "email": ["ann.qx7z@example.org", "bo"], "v": [0, 0]}
MORE = pa.map_(pa.string(), pa.struct({"s": pa.string()}))


def alter(lake, verb, argument, **options):
    return getattr(lake.adapter, f"{verb}_columns")(lake.target, argument, **options)


def refused(lake, words, verb, argument):
    version = lake.version
    with pytest.raises(UnsupportedError, match=words):
        alter(lake, verb, argument)
    assert lake.version == version


def test_types_that_a_format_lacks_are_widened(lake):
    items = pa.array([[("k", {"n": 255})]], pa.map_(pa.string(), pa.struct({"n": pa.uint8()})))
    batch = {"id": [1], "big": pa.array([2**64 - 1], pa.uint64()), "items": items}
    batch["at"] = pa.array([datetime(2024, 1, 9)], pa.timestamp("ms"))
    lake.create(ROWS).update(batch, add_columns=True)
    lake.update({"id": [2], "items": pa.array([[("k", {"s": "x"})]], MORE)}, add_columns=True)
    assert [(row["big"], row["at"], row["items"]) for row in lake.rows()] == [
        (2**64 - 1, datetime(2024, 1, 9), [("k", {"n": 255, "s": None})]),
        (None, None, [("k", {"n": None, "s": "x"})]),
    ]
    if lake.kind == "delta":
        (protocol,) = actions(lake, 1, "protocol")
        assert protocol["readerFeatures"] == ["timestampNtz"]
        assert protocol["writerFeatures"] == ["appendOnly", "invariants", "timestampNtz"]
        refused(lake, "no type for time", "add", pa.schema({"t": pa.time64("us")}))


def test_new_columns_outlast_other_writers(lake, monkeypatch):
    row = {"id": [9], "email": ["cy"], "v": [0]}
    lake.create(ROWS).before_commit(monkeypatch, lambda: lake.append(row))
    report = lake.update({"id": [1], "score": [0.5]}, add_columns=True)
    assert (report.races_lost, report.files_redone) == (1, 0)
    lake.before_commit(monkeypatch, lambda: lake.add_column("w"))
    assert lake.update({"id": [2], "rank": [7]}, add_columns=True).files_redone == 1
    cells = [(row["score"], row["w"], row["rank"]) for row in lake.rows()]
    assert cells == [(0.5, None, None), (None, None, 7), (None, None, None)]


def test_a_drop_reaches_a_file_that_is_added_meanwhile_and_leaves_the_history(lake, monkeypatch):
    first = lake.create(ROWS).version
    lake.before_commit(monkeypatch, lambda: lake.append({"id": [9], "email": ["cy"], "v": [0]}))
    report = alter(lake, "drop", "email")
    assert (report.files_rewritten, report.files_redone) == (2, 0)
    assert [pq.read_schema(path).names for path in lake.live_files()] == [["id", "v"]] * 2
    assert lake.rows(first)[0]["email"] == ROWS["email"][0]


def test_an_erasure_by_a_renamed_key_purges_the_files_that_have_its_old_name(lake):
    alter(lake.create(ROWS), "rename", {"email": "address"})
    assert lake.forget({"address": ROWS["email"][:1]}, key="address", purge=True).complete
    assert holders(lake.directory, ROWS["email"][0]) == []


def test_a_mapped_delta_table_renames_in_its_log_and_gives_new_columns_their_own_names(delta):
    types = {"id": "long", "email": "string", "v": "long"}
    delta_log.create_mapped(delta, types, [], [(ROWS, [])])
    assert alter(delta, "rename", {"v": "old v"}).files_rewritten == 0
    delta.update({"id": [2], "v": [5]}, add_columns=True)
    alter(delta, "drop", "email")
    assert queried(delta) == [(1, 0, None), (2, 0, 5)]
    (metadata,) = actions(delta, 2, "metaData")
    notes = json.loads(metadata["schemaString"])["fields"][-1]["metadata"]
    assert notes["delta.columnMapping.id"] == 10000
    assert metadata["configuration"]["delta.columnMapping.maxColumnId"] == "10000"
    assert "col-email" not in actions(delta, 3, "add")[0]["stats"]


def test_a_mapping_mode_that_was_only_set_gives_no_physical_name(delta):
    delta_log.alter(delta.create(ROWS), settings={"delta.columnMapping.mode": "name"})
    delta.update({"id": [2], "n": [5]}, add_columns=True)
    assert [row[-1] for row in queried(delta)] == [None, 5]
    assert delta.delete({"id": [1]}).rows_deleted == 1


def test_deltas_rules_and_settings_hold_on_to_their_columns(delta):
    settings = {"delta.constraints.sane": "v >= 0", "delta.dataSkippingStatsColumns": "id, `email`"}
    delta_log.alter(delta.create(ROWS), settings=settings)
    refused(delta, 'the constraint "sane"', "drop", "v")
    refused(delta, 'the constraint "sane"', "rename", {"v": "w"})
    refused(delta, "needs a table with column mapping", "rename", {"email": "e mail"})
    alter(delta, "rename", {"email": "e-mail"})
    assert delta.table().metadata().configuration["delta.dataSkippingStatsColumns"] == "id,`e-mail`"
    delta_log.alter(delta, settings={"delta.enableChangeDataFeed": "true"})
    refused(delta, "change data feed", "rename", {"v": "w"})
    for name in ("_change_type", "_Commit_Version"):
        refused(delta, "feed needs the name", "add", pa.schema({name: pa.string()}))
    delta.update({"id": [1], "n": [3]}, add_columns=True)
    (feed,) = Path(delta.directory, "_change_data").iterdir()
    assert pq.read_table(feed)["n"].to_pylist() == [None, 3]
    delta_log.alter(delta, settings={"delta.appendOnly": "true"})
    refused(delta, "appendOnly", "drop", "v")
    assert alter(delta, "add", pa.schema({"m": pa.int8()})).snapshot == delta.version


def test_a_drop_keeps_out_the_rows_that_sparks_vectors_hide(delta):
    rows = delta_log.copy_of_sparks(delta, "deletion_vectors")
    name = rows.column_names[-1]
    alter(delta, "drop", name)
    assert queried(delta) == [tuple(row.values()) for row in rows.drop_columns(name).to_pylist()]


def test_a_clustering_column_is_not_dropped(delta):
    delta_log.copy_of_sparks(delta, "clustered_all_features")
    refused(delta, "clustered by it", "drop", "id")


def test_icebergs_rows_keep_their_ids_and_versions(tmp_path):
    lake = iceberg_v3.Iceberg3(tmp_path).create(ROWS).upgrade()
    lake.update({"id": [2], "score": [1.0]}, add_columns=True)
    before = iceberg_v3.lineage(lake)
    alter(lake, "drop", "email")
    assert iceberg_v3.lineage(lake) == before


def test_files_with_no_ids_keep_their_values_when_names_move(iceberg):
    iceberg.create(pa.table(ROWS)[:0], properties={"write.metadata.metrics.column.email": "none"})
    pq.write_table(pa.table(ROWS), path := iceberg.folder / "plain.parquet")
    iceberg.target.add_files([str(path)])
    alter(iceberg, "rename", {"id": "v", "v": "id", "email": "address"})
    alter(iceberg, "add", pa.schema({"email": pa.string()}))
    assert iceberg.rows()[1] == {"v": 2, "address": "bo", "id": 0, "email": None}
    modes = {key for key in iceberg.target.properties if "metrics" in key}
    assert modes == {"write.metadata.metrics.column.address"}


def test_iceberg_drops_no_column_that_deletes_or_an_order_rest_on(iceberg):
    from pyiceberg.transforms import IdentityTransform

    iceberg.create(ROWS).target.update_sort_order().asc("v", IdentityTransform()).commit()
    iceberg.delete_by_value({"email": ["bo"]})
    refused(iceberg, "sorted by it", "drop", "v")
    refused(iceberg, "equality deletes compare it", "drop", "email")
    alter(iceberg, "drop", "id")
    assert iceberg.rows() == [{"email": ROWS["email"][0], "v": 0}]


def test_a_rest_catalog_takes_the_schema_with_the_rows(iceberg):
    with served(iceberg.create(ROWS), lambda apply: apply()) as table:
        iceberg.adapter.update(table, pa.table({"id": [1], "n": [3]}), key="id", add_columns=True)
    assert iceberg.column("n") == [3, None]

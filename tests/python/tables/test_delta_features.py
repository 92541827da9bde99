"""Commit times, V2 checkpoints, clustering, append-only tables and widened types in Delta Lake."""

import json
import logging
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.delta_log import actions, alter, entry, queried, widened_rows, write_entry
from support.lakes import holders

import parquet_cow

ROWS = {"id": [1, 2, 3], "name": ["Anna", "Bertil", "Cecilia"]}
FAR = 4_000_000_000_000


def time_of(lake, version):
    return json.loads(entry(lake, version).read_text().splitlines()[0])["commitInfo"][
        "inCommitTimestamp"
    ]


def test_an_added_file_has_the_tables_codec(delta):
    alter(delta.create(ROWS, ["name"]), settings={"delta.parquet.compression.codec": "GZIP"})
    before = set(delta.live_files())
    delta.upsert({"id": [4], "name": ["Dag"]})
    (added,) = set(delta.live_files()) - before
    assert pq.read_metadata(added).row_group(0).column(0).compression == "GZIP"


def test_the_time_of_a_commit_rises_past_a_rivals_and_in_a_purge(delta, monkeypatch):
    settings = {"delta.enableInCommitTimestamps": "true"}
    alter(delta.create(ROWS), features=["inCommitTimestamp"], settings=settings)
    with pytest.raises(parquet_cow.CorruptError, match="lacks its inCommitTimestamp"):
        delta.delete({"id": [1]})

    def stamp(version, time):
        write_entry(delta, version, [{"commitInfo": {"inCommitTimestamp": time}}])

    stamp(2, 5)
    delta.before_commit(monkeypatch, lambda: stamp(3, FAR))
    delta.delete({"id": [1]})
    assert time_of(delta, 4) == FAR + 1
    delta.table().create_checkpoint()
    assert delta.forget({"name": ["Anna"]}, "name", purge=True).complete
    assert time_of(delta, 5) == FAR + 2


def checkpoint_with_sidecar(lake, note):
    """Splits deltalake's checkpoint as Spark would have written it."""
    version, log = lake.version, Path(lake.directory, "_delta_log")
    lake.table().create_checkpoint()
    whole = log / f"{version:020}.checkpoint.parquet"
    files = pq.read_table(whole, columns=["add", "remove"])
    sidecar = log / "_sidecars" / f"{version:08}-0000-0000-0000-000000000000.parquet"
    sidecar.parent.mkdir(exist_ok=True)
    pq.write_table(files.filter(files["add"].is_valid()), sidecar)
    whole.unlink()
    lines = [
        {"checkpointMetadata": {"version": version}},
        {"protocol": actions(lake, 1, "protocol")[0]},
        {"metaData": actions(lake, 1, "metaData")[0]},
    ]
    part = {"path": sidecar.name, "sizeInBytes": sidecar.stat().st_size, "modificationTime": 0}
    path = log / f"{version:020}.checkpoint.{sidecar.stem}.json"
    path.write_text("\n".join(map(json.dumps, [*lines, {"sidecar": part}])))
    repeated = {"path": path.name, "nonFileActions": [{"metaData": {"description": note}}]}
    hint = {"version": version, "size": 4, "v2Checkpoint": repeated if note else None}
    (log / "_last_checkpoint").write_text(json.dumps(hint))
    return sidecar, path


@pytest.mark.parametrize("is_orphan", [False, True])
def test_an_erasure_searches_and_purges_sidecars(delta, is_orphan):
    alter(delta.create(ROWS), features=["v2Checkpoint"])
    sidecar, checkpoint = checkpoint_with_sidecar(delta, None)
    for path in [checkpoint, checkpoint.with_name("_last_checkpoint")] * is_orphan or [
        entry(delta, 0)
    ]:
        path.unlink()
    remaining = delta.forget({"name": ["Anna"]}, "name").remaining
    assert (str(sidecar), "checkpoint") in {(trace.path, trace.place) for trace in remaining}
    assert delta.forget({"name": ["Anna"]}, "name", purge=True).complete
    assert holders(delta.directory, "Anna") == []
    assert queried(delta) == [(2, "Bertil"), (3, "Cecilia")]


def test_an_erasure_searches_the_metadata_that_hints_and_checksums_repeat(delta):
    alter(delta.create(ROWS), features=["v2Checkpoint"])
    checkpoint_with_sidecar(delta, "of Zacharias")
    checksum = entry(delta, 0).with_suffix(".crc")
    checksum.write_text(json.dumps({"metadata": {"description": "of Zacharias"}}))
    remaining = delta.forget({"name": ["Zacharias"]}, "name").remaining
    assert {Path(trace.path).name for trace in remaining} == {"_last_checkpoint", checksum.name}
    assert delta.forget({"name": ["Zacharias"]}, "name", purge=True).complete
    assert holders(delta.directory, "Zacharias") == []


def test_a_checkpoint_at_the_interval_is_of_the_tables_kind(delta):
    settings = {"delta.checkpointPolicy": "v2", "delta.checkpointInterval": "3"}
    alter(delta.create(ROWS), features=["v2Checkpoint"], settings=settings)
    for key in (1, 2):
        delta.delete({"id": [key]})
    (path,) = Path(delta.directory).glob("_delta_log/*.checkpoint.*")
    assert [m["version"] for m in pq.read_table(path)["checkpointMetadata"].to_pylist() if m] == [3]


def test_a_checkpoint_that_fails_leaves_the_commit_standing(delta, monkeypatch, caplog):
    def fail(table):
        raise RuntimeError("no room")

    delta.create(ROWS, properties={"delta.checkpointInterval": "1"})
    monkeypatch.setattr(deltalake.DeltaTable, "create_checkpoint", fail)
    with caplog.at_level(logging.WARNING):
        assert delta.delete({"id": [1]}).snapshot == 1
    assert "no new checkpoint" in caplog.text


@pytest.mark.parametrize("name", ["s.k", ["s", "k"]])
def test_clustering_columns_have_statistics_whatever_the_settings(delta, name):
    delta.create(ROWS | {"s": [{"k": 7}, {"k": 8}, {"k": 9}]})
    settings = {"delta.dataSkippingNumIndexedCols": "1"}
    alter(delta, features=["clustering", "domainMetadata"], settings=settings)
    columns = json.dumps({"clusteringColumns": [name]})
    domain = {"domain": "delta.clustering", "configuration": columns, "removed": False}
    write_entry(delta, 2, [{"domainMetadata": domain}])
    delta.delete({"id": [1]})
    assert json.loads(actions(delta, 3, "add")[0]["stats"])["minValues"] == {"id": 2, "s": {"k": 8}}


def test_column_mapping_that_the_protocol_lacks_is_refused(delta):
    notes = {"metadata": {"delta.columnMapping.physicalName": "other"}}
    alter(delta.create(ROWS), settings={"delta.columnMapping.mode": "name"}, fields={"name": notes})
    with pytest.raises(parquet_cow.UnsupportedError, match="without the protocol's columnMapping"):
        delta.delete({"id": [1]})


def test_an_append_only_table_takes_inserts_and_nothing_else(delta):
    delta.create(ROWS, properties={"delta.appendOnly": "true"})
    assert delta.upsert({"id": [4], "name": ["Dagmar"]}).rows_inserted == 1
    assert actions(delta, 1, "remove") == []
    files, rows = delta.parquet_files(), {"id": [1, 5], "name": ["x", "y"]}
    for call in (
        lambda: delta.upsert(rows),
        lambda: delta.upsert(rows, dry_run=True),
        lambda: delta.upsert(rows | {"op": ["delete", "insert"]}, op="op"),
        lambda: delta.update(rows),
        lambda: delta.delete({"id": [1]}),
        lambda: delta.forget({"id": [1]}),
    ):
        with pytest.raises(parquet_cow.UnsupportedError, match="appendOnly"):
            call()
    assert (delta.version, delta.parquet_files()) == (1, files)


def widen(lake, old, new):
    change = {"type": new, "metadata": {"delta.typeChanges": [{"fromType": old, "toType": new}]}}
    return alter(lake, features=["typeWidening", "timestampNtz"], fields={"k": change})


DAYS = [date(2020, 1, day) for day in (1, 2, 3, 4)]
TENTHS = [Decimal(text) for text in ("-1.5", "2.5", "3.5", "4.5")]
WIDENINGS = [
    ("byte", pa.int8(), [-1, 2, 3, 4], "long", int, 2**40),
    ("integer", pa.int32(), [-1, 2, 3, 4], "double", float, 4.5),
    ("integer", pa.int32(), [-1, 2, 3, 4], "decimal(12,2)", Decimal, Decimal("4.25")),
    ("long", pa.int64(), [-1, 2, 3, 4], "decimal(25,2)", Decimal, Decimal("4.25")),
    ("float", pa.float32(), [-1.5, 2.5, 3.5, 4.5], "double", float, 4.6),
    ("decimal(5,1)", pa.decimal128(5, 1), TENTHS, "decimal(22,3)", Decimal, Decimal("4.625")),
    (
        *("date", pa.date32(), DAYS, "timestamp_ntz"),
        *(lambda day: datetime(day.year, day.month, day.day), datetime(2020, 1, 4, 12)),
    ),
]


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize(("old", "stored", "values", "new", "widened", "wide"), WIDENINGS)
def test_a_widened_column_is_a_key_has_true_bounds_and_takes_wide_values(
    delta, is_indexed, old, stored, values, new, widened, wide
):
    delta.create({"id": [1, 2, 3, 4], "k": pa.array(values, stored)})
    if is_indexed:
        delta.build_index("k")
    widen(delta, old, new)
    keys = list(map(widened, values))
    assert delta.update({"k": [keys[1], wide], "id": [20, 50]}, "k").rows_updated == 1
    (add,) = actions(delta, 2, "add")
    statistics = json.loads(add["stats"], parse_float=Decimal)
    bounds = [statistics[side]["k"] for side in ("minValues", "maxValues")]
    assert [datetime.fromisoformat(b) if old == "date" else b for b in bounds] == keys[::3]
    assert delta.forget({"k": [keys[2]]}, "k", purge=True).complete
    assert widened_rows(delta) == [(1, keys[0]), (4, keys[3]), (20, keys[1])]
    delta.update({"id": [4], "k": [wide]})
    assert delta.delete({"k": [keys[0]]}, "k").rows_deleted == 1
    assert widened_rows(delta) == [(4, wide), (20, keys[1])]


@pytest.mark.parametrize(("old", "new"), [("long", "double"), ("long", "integer")])
def test_a_change_of_type_that_may_lose_digits_is_refused(delta, old, new):
    widen(delta.create({"id": [1], "k": [2]}), old, new)
    with pytest.raises(parquet_cow.UnsupportedError, match=f"{old} to {new}"):
        delta.delete({"id": [1]})


def test_a_widened_partition_column_that_deltalake_cannot_open_is_refused_by_name(delta):
    widen(delta.create({"id": [1], "k": DAYS[:1]}, ["k"]), "date", "timestamp_ntz")
    with pytest.raises(parquet_cow.UnsupportedError, match="widened from date"):
        delta.delete({"id": [1]})

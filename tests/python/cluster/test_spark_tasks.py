"""What parquet_cow.spark's tasks must share with each other and with one process, with no JVM."""

import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import inline_spark, targets
from support.histories import SCHEMA, random_events, random_rows
from support.stored_index import make_newer

import parquet_cow
from parquet_cow import parts
from parquet_cow import spark as cow

STREAM = {"order_by": "seq", "op": "op"}


def make(kind, request, tmp_path):
    (tmp_path / "target").mkdir()
    return targets.KINDS[f"tasks_{kind}"](tmp_path / "target", request)


def spread(target, is_spread):
    """From now on its changes are made by tasks, or by one process."""
    target.__class__ = targets.KINDS["tasks_" * is_spread + type(target).__name__.lower()]


@pytest.fixture(params=["directory", "delta", "iceberg"])
def target(request, tmp_path):
    return make(request.param, request, tmp_path)


@pytest.fixture
def folder(request, tmp_path):
    return make("directory", request, tmp_path)


def row(key, seq=0, p="a", op=None):
    return {"id": key, "seq": seq, "p": p} | ({"op": op} if op else {})


def fill(target, *rows):
    """Each partition is a file, and so is another task's."""
    return target.make(pa.Table.from_pylist(list(rows)), ["p"])


@pytest.mark.parametrize("seed", range(2))
def test_streams_of_partial_events_give_the_model_whoever_takes_them(target, seed):
    rng = random.Random(seed)
    target.make(pa.Table.from_pylist(random_rows(rng, SCHEMA), SCHEMA), ["p"])
    for step, verb in enumerate(["upsert", "delete", "upsert", "update", "upsert"]):
        spread(target, step != 1 + seed)
        options = {"order_by": "seq"} if verb == "delete" else STREAM
        target.change(verb, random_events(rng, verb), **options)


def test_a_key_with_rows_in_several_tasks_is_judged_as_a_whole(target):
    fill(target, row(1), row(1, 9, "b"), row(2, 0, "a"), row(2, 0, "b"), row(3, 0, "c"))
    events = [row(key, seq, "c", op) for key in (1, 2, 4) for seq, op in [(6, "c"), (5, "d")]]
    report = target.upsert(events, **STREAM)
    assert targets.counts(report) == {"rows_deleted": 3, "rows_skipped": 1, "rows_inserted": 2}


@pytest.mark.parametrize("deleter_is_spread", [True, False])
def test_a_late_event_brings_no_row_back(target, deleter_is_spread):
    fill(target, row(1), row(9, 0, "b"))
    spread(target, deleter_is_spread)
    target.delete([{"id": key, "seq": 5} for key in range(1, 7)], order_by="seq")
    spread(target, not deleter_is_spread)
    late = [row(key, 4) for key in range(1, 7)]
    assert target.upsert(late, order_by="seq").rows_skipped == 6
    assert target.upsert(late, order_by="seq", remember_deletes=0).rows_inserted == 6


def test_a_delete_that_is_remembered_meanwhile_is_heeded(target, monkeypatch):
    fill(target, row(1))
    commit, rivals = parts.Snapshot.commit, [pa.table({"id": [2], "seq": [5]})]

    def lose(*arguments):
        while rivals:
            target.module.delete(target.address, rivals.pop(), key="id", order_by="seq")
        return commit(*arguments)

    monkeypatch.setattr(parts.Snapshot, "commit", lose)
    report = target.call("upsert", [row(2, 4)], order_by="seq")
    assert (report.rows_skipped, report.races_lost, target.column("id")) == (1, 1, [1])


def test_two_spellings_of_a_key_are_one_key(target):
    fill(target, row(1))
    batch = {"id": ["7", "07", "007"], "seq": [1, 3, 2], "p": list("abc")}
    assert target.call("upsert", batch, order_by="seq").rows_inserted == 1
    assert target.column("p") == ["a", "b"]


def test_a_dry_run_writes_nothing_at_all(target):
    fill(target, row(1), row(2, 0, "b"))
    before = targets.Target.contents(target)
    events = [row(1, 1, "b", "u"), row(2, 1, op="d"), row(3, 1, op="c")]
    assert target.upsert(events, **STREAM, dry_run=True).snapshot is None
    assert target.forget({"id": [1]}, dry_run=True).change.rows_deleted == 1
    assert targets.Target.contents(target) == before


def test_the_receipt_is_of_all_tasks(target, tmp_path):
    fill(target, row(1), row(2, 0, "b"), row(3, 0, "c"), row(4, 0, "c"))
    report = target.forget({"id": [1, 8, 3, 8, 2]}, receipt=tmp_path / "receipt.json")
    receipt = json.loads((tmp_path / "receipt.json").read_text())
    assert [report.complete, receipt["complete"], receipt["committed"]] == [True] * 3
    counts = [receipt[name] for name in ("subjects", "subjects_unmatched", "rows_deleted")]
    assert counts == [4, 1, 3]
    assert sorted(file["fate"] for file in receipt["files"]) == ["removed", "removed", "rewritten"]


def test_a_category_of_an_erased_row_goes_from_the_files_of_other_tasks(target, parquet):
    def land(number):
        return pa.DictionaryArray.from_arrays([number], ["Chad", "Tuvalu-qx7z"])

    target.adopt(*(parquet({"id": [n], "land": land(n)}, f"{n}.parquet") for n in range(2)))
    assert target.forget({"id": [1]}).complete
    assert not target.holds("qx7z")


@pytest.mark.parametrize("verb", ["delete", "forget"])
def test_a_directory_keeps_one_file_for_its_schema(folder, verb):
    fill(folder, row(1), row(2, 0, "b"), row(3, 0, "c"))
    getattr(folder, verb)({"id": [1, 2, 3]})
    assert len(parquet_cow.list_files(folder.address)) == 1


def test_a_task_knows_the_partitions_and_columns_of_the_others(folder):
    files = {
        "m=06": {"id": pa.array([1], pa.int32())},
        "m=11": {"id": [2**40], "v": [0]},
        "m=12": {"id": pa.array([3], pa.int32())},
    }
    for name, columns in files.items():
        (folder.address / name).mkdir(parents=True)
        pq.write_table(pa.table(columns), folder.address / name / "0.parquet")
    folder.schema = pa.schema({})
    folder.call("update", {"id": [2**40], "m": [6]})
    folder.call("update", {"id": [3], "v": [7]})
    found = {
        (path.parent.name, *row.values())
        for path in folder.address.rglob("*.parquet")
        for row in pq.ParquetFile(path).read().to_pylist()
    }
    assert found == {("m=06", 1), ("m=06", 2**40, 0), ("m=12", 3, 7)}


@pytest.mark.parametrize("is_sorted", [True, False])
def test_keys_go_only_to_the_files_that_may_hold_them(folder, is_sorted):
    keys = range(300) if is_sorted else random.Random(0).sample(range(300), 300)
    fill(folder, *(row(key, 0, "abc"[key // 100]) for key in keys))
    cow.build_index(folder.address, key="id", shards=2, spark=inline_spark.Session())
    snapshot = parts.Snapshot(parquet_cow.Dataset(folder.address), parts.Request("update", "id"))
    routes = snapshot.parts.route(pa.table({"id": [250, 5, 999, 6]}), 2)
    found = {route.path.split("/")[-2]: set(route.batch_rows) for route in routes.files}
    assert found == {"p=a": {1, 3}, "p=c": {0}}


def test_a_shard_of_a_newer_format_is_warned_of_and_a_damaged_one_is_mended(tmp_path, caplog):
    (tmp_path / "data").mkdir()
    pq.write_table(pa.table({"id": [3, 1, 2]}), tmp_path / "data/a.parquet")
    shared = parts.Snapshot(parquet_cow.Dataset(tmp_path / "data"), parts.Request("index", "id"))
    shard = Path(shared.parts.shard(0, 1, "build").directory)
    for path in shard.iterdir():
        path.write_bytes(b"x" * path.stat().st_size)
    assert shared.parts.shard(0, 1, "catch_up").rows == 3
    assert not caplog.records
    make_newer(shard)
    shared.parts.shard(0, 1, "catch_up")
    assert "format version 2" in caplog.text

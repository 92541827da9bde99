"""A failure is one of this library's errors, and tells whether a commit came before it."""

import errno
import os
from pathlib import Path

import pyarrow as pa
import pytest
from parquet_cow._tables.adapter import Adapter
from support.lakes import once_before
from support.program import pcow_table

import parquet_cow

ROWS = {"id": [1, 2, 3], "v": [0, 0, 0]}
CALLS = {
    "update": lambda lake: lake.update({"id": [1], "v": [5]}),
    "upsert": lambda lake: lake.upsert({"id": [1], "v": [5]}),
    "delete": lambda lake: lake.delete({"id": [1]}),
    "forget": lambda lake: lake.forget({"id": [1]}),
    "index": lambda lake: lake.build_index(),
}


def raising(error):
    def fail():
        raise error

    return fail


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_damaged_metadata_gives_one_of_our_errors(lake, call):
    folder = Path(lake.create(ROWS).directory)
    for path in (*folder.glob("metadata/*.avro"), *folder.glob("_delta_log/*.json")):
        path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(parquet_cow.Error):
        call(lake)


def test_a_batch_that_breaks_off_changes_nothing(lake):
    def batches():
        yield pa.record_batch(ROWS)
        raise KeyError("the source went away")

    version = lake.create(ROWS).version
    with pytest.raises(parquet_cow.Error, match="the source went away"):
        lake.delete(pa.RecordBatchReader.from_batches(pa.table(ROWS).schema, batches()))
    assert lake.version == version


def test_a_catalogs_refusal_of_a_migration_is_one_of_our_errors(iceberg, delta):
    with pytest.raises(parquet_cow.Error, match="NoSuchNamespaceError"):
        iceberg.adapter.migrate(delta.create(ROWS).directory, iceberg.catalog, "absent.table")


def test_a_commit_that_finds_no_room_leaves_no_data_files(lake, monkeypatch):
    before = lake.create(ROWS).parquet_files()
    full = parquet_cow.StorageError if lake.kind == "delta" else OSError
    lake.before_commit(monkeypatch, raising(full(errno.ENOSPC, os.strerror(errno.ENOSPC))))
    with pytest.raises(parquet_cow.StorageError, match="No space left"):
        lake.upsert({"id": [1, 9], "v": [5, 5]})
    assert lake.parquet_files() == before


def test_a_failure_after_the_commit_names_the_snapshot(lake, monkeypatch, capfd):
    plan = type(lake.adapter.dataset(lake.create(ROWS).target).table.plan)
    once_before(monkeypatch, plan, "after_commit", raising(pa.ArrowInvalid("no luck")))
    assert pcow_table(["delete", *lake.command_line, "--where", "id=1"]) == 4
    assert f"snapshot {lake.version} is committed" in capfd.readouterr().err
    assert lake.column("id") == [2, 3]


def test_a_purge_that_is_cut_short_says_so_and_can_be_finished(lake, monkeypatch):
    lake.create(ROWS).delete({"id": [1]})
    call = Adapter._history

    def stop_after_giving_up(adapter, step, *arguments):
        if step == "give_up":
            monkeypatch.undo()
            once_before(
                monkeypatch, Adapter, "list", raising(parquet_cow.StorageError("not yours"))
            )
        return call(adapter, step, *arguments)

    monkeypatch.setattr(Adapter, "_history", stop_after_giving_up)
    with pytest.raises(parquet_cow.CommitUnknownError, match=r"run it again.*not yours"):
        lake.forget({"id": [1]}, purge=True)
    assert lake.forget({"id": [1]}, purge=True).complete
    assert lake.parquet_files() == lake.live_files()

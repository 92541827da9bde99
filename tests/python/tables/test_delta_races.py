"""A Delta table whose log is replaced or cut while a change is under way."""

import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from parquet_cow._tables.plan import Plan
from support.delta_log import entry
from support.lakes import once_before

from parquet_cow import Storage


@pytest.fixture(params=["before the commit", "as the entry is written"])
def meanwhile(request, monkeypatch):
    step = (Plan, "commit") if request.param == "before the commit" else (Storage, "create")
    return lambda action: once_before(monkeypatch, *step, action)


def append(lake, *keys):
    for key in keys:
        lake.append({"id": [key], "v": [0]})


def pairs(lake):
    return [(row["id"], row["v"]) for row in lake.rows()]


@pytest.mark.parametrize(
    "keys", [[11], [11, 12], [11, 12, 13]], ids=["shorter", "as long", "longer"]
)
def test_the_change_goes_to_a_table_that_was_made_anew(delta, meanwhile, keys):
    append(delta, 1, 2)
    meanwhile(lambda: (shutil.rmtree(delta.directory), append(delta, *keys)))
    report = delta.upsert({"id": [1, 11], "v": [5, 5]})
    assert (report.snapshot, delta.versions()) == (len(keys), list(range(len(keys) + 1)))
    assert pairs(delta) == [(1, 5), (11, 5), *((key, 0) for key in keys[1:])]


def test_a_restored_backup_gets_no_gap_and_no_file_that_it_lacks(delta, meanwhile, tmp_path):
    append(delta, 1)
    backup = shutil.copytree(delta.directory, tmp_path / "backup")
    append(delta, 2, 3)
    meanwhile(lambda: (shutil.rmtree(delta.directory), shutil.copytree(backup, delta.directory)))
    assert delta.update({"id": [1], "v": [5]}).snapshot == 1
    assert (pairs(delta), delta.versions()) == ([(1, 5)], [0, 1])


def test_a_version_that_a_clean_up_freed_is_not_written_again(delta, meanwhile):
    def overtake():
        append(delta, 2, 3)
        delta.table().create_checkpoint()
        for version in (0, 1):
            entry(delta, version).unlink()

    append(delta, 1)
    meanwhile(overtake)
    assert delta.update({"id": [1], "v": [5]}).snapshot == 3
    assert pairs(delta) == [(1, 5), (2, 0), (3, 0)]
    assert not entry(delta, 1).exists()


@pytest.mark.parametrize("keys", [[], [2]], ids=["at it", "after it"])
def test_an_entry_that_a_checkpoint_took_in_at_once_stands(delta, monkeypatch, keys):
    def create(storage, path, data, like):
        Path(path).write_bytes(data)
        append(delta, *keys)
        delta.table().create_checkpoint()
        entry(delta, 0).unlink()

    append(delta, 1)
    monkeypatch.setattr(Storage, "create", create)
    assert delta.update({"id": [1], "v": [5]}).snapshot == 1
    assert pairs(delta) == [(1, 5), *((key, 0) for key in keys)]


def test_new_files_that_a_vacuum_took_are_written_again(delta, monkeypatch):
    append(delta, 1)
    vacuum = {"enforce_retention_duration": False, "dry_run": False, "full": True}
    once_before(monkeypatch, Plan, "commit", lambda: delta.table().vacuum(0, **vacuum))
    assert delta.update({"id": [1], "v": [5]}).files_redone == 1
    assert pairs(delta) == [(1, 5)]


def test_what_an_object_remembers_of_a_former_table_does_not_count(delta):
    append(delta, 1, 2, 3)
    table = delta.table()
    shutil.rmtree(delta.directory)
    append(delta, 11)
    assert delta.adapter.update(table, pa.table({"id": [11], "v": [5]}), key="id").snapshot == 1
    assert pairs(delta) == [(11, 5)]

"""Changes by key, as a Python caller meets them."""

import os
import pickle
import signal
import subprocess
import sys
import threading

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.program import snapshot

import parquet_cow
from parquet_cow import Dataset


@pytest.fixture
def people(tmp_path):
    for city, ids in {"Oslo": [3, 1, 2], "Lima": [6, 4, 5]}.items():
        folder = tmp_path / "people" / f"city={city}"
        folder.mkdir(parents=True)
        table = pa.table({"id": ids, "email": [f"person{i}@example.org" for i in ids]})
        pq.write_table(table, folder / "0.parquet")
    return tmp_path / "people"


def rows(path):
    return {row.pop("id"): tuple(row.values()) for row in pq.read_table(path).to_pylist()}


def ids(*values):
    return pa.table({"id": values})


@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        pa.record_batch,
        pl.DataFrame,
        pd.DataFrame,
        lambda columns: duckdb.from_arrow(pa.table(columns)),
        lambda columns: pa.table(columns).to_reader(max_chunksize=1),
    ],
    ids=["pyarrow", "batch", "polars", "pandas", "DuckDB", "reader"],
)
def test_changes_come_from_any_arrow_library(people, convert):
    expected = rows(people) | {2: ("two", "Oslo"), 9: ("nine", "Rome")}
    changes = convert({"id": [2, 9], "email": ["two", "nine"], "city": ["Oslo", "Rome"]})
    report = parquet_cow.upsert(people, changes, key=["id"])
    assert rows(people) == expected
    assert (report.rows_updated, report.rows_inserted) == (1, 1)
    assert sorted(file.fate for file in report.files) == ["added", "rewritten"]


@pytest.mark.parametrize(
    "read",
    [
        lambda found: pa.table(found)["id"].to_pylist(),
        lambda found: pl.DataFrame(found)["id"].to_list(),
        lambda found: pd.DataFrame.from_arrow(found)["id"].tolist(),
        lambda found: [i for (i,) in duckdb.sql("select id from found").fetchall()],
    ],
    ids=["pyarrow", "polars", "pandas", "DuckDB"],
)
def test_rows_go_to_any_arrow_library(people, read):
    assert read(parquet_cow.get(people, ids(1, 5, 99), key="id")) == [5, 1]


def test_the_batch_is_released(people):
    before = pa.total_allocated_bytes()
    parquet_cow.delete(people, ids(*range(100, 10_000)), key="id")
    with pytest.raises(parquet_cow.InvalidArgumentError):
        parquet_cow.delete(people, ids(*range(100, 10_000)), key="absent")
    assert pa.total_allocated_bytes() == before


def test_staging_and_a_dry_run_change_nothing(people, tmp_path):
    before = snapshot(people)
    assert parquet_cow.delete(people, ids(1), key="id", dry_run=True).rows_deleted == 1
    files = Dataset(None, files=sorted(people.rglob("*.parquet")))
    (tmp_path / "stage").mkdir()
    report = parquet_cow.delete(
        files, ids(1, 4, 5, 6), key="id", stage_directory=tmp_path / "stage"
    )
    gone, kept = report.files
    assert (gone.fate, gone.edit, gone.staged_path) == ("removed", None, None)
    assert pq.read_table(kept.staged_path)["id"].to_pylist() == [3, 2]
    assert kept.edit.file.size == os.path.getsize(kept.staged_path)
    assert snapshot(people) == before


def test_output_leaves_the_source_alone(parquet, tmp_path):
    source = parquet({"id": [1, 2]}, name="é.parquet")
    output = tmp_path / os.fsdecode(b"not \xff UTF-8")
    parquet_cow.delete(source, ids(1), key="id", output=output)
    assert pq.read_table(pa.BufferReader(output.read_bytes())) == ids(2)
    assert parquet_cow.list_files(output) == [str(output)]
    assert pq.read_table(source) == ids(1, 2)


def test_an_index_is_built_asked_and_kept_in_step(people, tmp_path):
    dataset = Dataset(people, index_directory=tmp_path / "elsewhere", threads=1)
    assert parquet_cow.build_index(dataset, key="id").rows == 6
    parquet_cow.delete(dataset, ids(3), key="id")
    (state,) = parquet_cow.index_status(dataset)
    assert (state.key, state.damage, state.files_replaced) == (("id",), None, 0)
    assert state.directory.startswith(str(tmp_path / "elsewhere"))
    oslo = str(people / "city=Oslo/0.parquet")
    (place,) = parquet_cow.index_lookup(dataset, ids(3, 2), key="id")
    assert (place.batch_row, place.path, place.row) == (1, oslo, 1)
    assert (place.columns, place.pages) == (("id", "email"), (0, 0))
    assert parquet_cow.locate(dataset, ids(3, 2), key="id") == [
        parquet_cow.Positions(path=oslo, rows=(1,), batch_rows=(1,))
    ]
    assert parquet_cow.recover(dataset) == "none"


def test_verify_lists_the_faults_of_every_file(people):
    assert parquet_cow.verify(people) == []
    lima, oslo = sorted(people.rglob("*.parquet"))
    lima.write_bytes(lima.read_bytes()[:-9])
    oslo.write_bytes(oslo.read_bytes().replace(b"person1", b"person0", 1))
    faults = parquet_cow.verify(people)
    assert {(fault.file, fault.column) for fault in faults} == {
        (str(lima), None),
        (str(oslo), "email"),
    }
    assert all(isinstance(fault, parquet_cow.CorruptError) for fault in faults)


def test_an_error_has_its_class_and_place_even_after_pickling(parquet):
    path = parquet({"id": [1, 2], "tip": [0.5, 1.5]})
    with pytest.raises(parquet_cow.BadBatchError, match="n/a") as caught:
        parquet_cow.update(path, pa.table({"id": [1, 2], "tip": ["1", "n/a"]}), key="id")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.column, error.batch_row, error.page) == ("tip", 1, None)
    assert str(error).endswith(f": {error.message}")


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(OSError, match="absent") as caught:
        parquet_cow.File(tmp_path / "absent")
    assert type(caught.value) is parquet_cow.StorageError


def test_a_second_writer_that_will_not_wait_is_a_conflict(people):
    def write_too(stage, done, total):
        parquet_cow.delete(Dataset(people, wait=False), ids(2), key="id")

    with pytest.raises(parquet_cow.ConflictError):
        parquet_cow.delete(Dataset(people, progress=write_too), ids(1), key="id")
    assert len(rows(people)) == 6


@pytest.mark.parametrize(
    ("changes", "options", "error"),
    [
        ({"id": [1]}, {"key": "id"}, TypeError),
        (ids(1), {"key": [1]}, TypeError),
        (ids(1), {"key": "id\0"}, ValueError),
        (ids(1), {"key": []}, parquet_cow.InvalidArgumentError),
        (ids(1), {"key": ["id", "email"], "key_in_batch": "id"}, ValueError),
        (pa.chunked_array([[1]]), {"key": "id"}, parquet_cow.Error),
    ],
)
def test_wrong_arguments_change_nothing(people, changes, options, error):
    before = snapshot(people)
    with pytest.raises(error):
        parquet_cow.delete(people, changes, **options)
    assert snapshot(people) == before


def test_a_wrong_type_is_named(people):
    file = parquet_cow.File(parquet_cow.list_files(people)[0])
    index, edit, one = parquet_cow.Index(people.parent / "index", "id"), file.edit(), ids(1)
    calls = {
        "target": lambda: parquet_cow.verify(None),
        "changes": lambda: parquet_cow.update(people, [1], key="id"),
        "subjects": lambda: parquet_cow.forget(people, ["ann"], key="id"),
        "keys": lambda: index.lookup(1),
        "key": lambda: parquet_cow.get(people, one, key=None),
        "key_in_batch": lambda: parquet_cow.delete(people, one, key="id", key_in_batch=[0]),
        "order_by": lambda: parquet_cow.delete(people, one, key="id", order_by=["at"]),
        "redact": lambda: parquet_cow.forget(people, one, key="id", redact={"email": 0}),
        "output": lambda: parquet_cow.delete(people, one, key="id", output=1),
        "files": lambda: parquet_cow.verify(Dataset(people, files=1)),
        "storage": lambda: parquet_cow.verify(Dataset(people, storage={})),
        "limits": lambda: parquet_cow.verify(Dataset(people, limits={})),
        "depth": lambda: parquet_cow.verify(Dataset(people, limits=parquet_cow.Limits(depth="1"))),
        "threads": lambda: edit.plan(threads="2"),
        "progress": lambda: file.verify(progress=True),
        "edit": lambda: parquet_cow.apply(people, file),
        "file": lambda: index.add("a", "a.parquet"),
        "schema": lambda: parquet_cow.File.create({"id": "int64"}),
        "data": lambda: parquet_cow.File.from_bytes("PAR1"),
        "new_names": lambda: edit.rename_columns(["id"]),
        "rows": lambda: edit.delete(1),
        "path": lambda: edit.save(None),
    }
    for argument, call in calls.items():
        with pytest.raises(TypeError, match=rf"\b{argument} must be"):
            call()


@pytest.mark.parametrize("renames", [False, True])
def test_an_edit_by_position_is_committed_as_any_change(people, renames):
    parquet_cow.build_index(people, key="id")
    (people / "_metadata").write_text("stale")
    (found,) = parquet_cow.locate(people, ids(3), key="id")
    edit = parquet_cow.File(found.path).edit()
    if renames:
        edit.rename_columns({"email": "address"})
    edit.delete(found.rows)
    edit.append(ids(9))
    report = parquet_cow.apply(people, edit)
    assert (report.rows_deleted, report.rows_inserted, report.files_rewritten) == (1, 1, 1)
    assert pq.read_table(found.path)["id"].to_pylist() == [1, 2, 9]
    assert not (people / "_metadata").exists()
    assert parquet_cow.index_status(people)[0].files_replaced == 0
    assert [at.row for at in parquet_cow.index_lookup(people, ids(2, 3, 9), key="id")] == [1, 2]
    with pytest.raises(parquet_cow.ConflictError):
        parquet_cow.apply(people, edit)


def test_an_edit_of_another_file_is_not_applied(people):
    path = parquet_cow.list_files(people)[0]
    with open(path, "rb") as stream:
        edit = parquet_cow.File.from_bytes(stream.read()).edit()
    edit.delete([0])
    with pytest.raises(parquet_cow.InvalidArgumentError, match="lists no file"):
        parquet_cow.apply(people, edit)
    with pytest.raises(parquet_cow.ConflictError):
        parquet_cow.apply(path, edit)
    assert len(rows(people)) == 6


def test_an_output_in_which_nothing_changed_says_so(people, tmp_path):
    path = parquet_cow.list_files(people)[0]
    report = parquet_cow.delete(path, ids(99), key="id", output=tmp_path / "copy")
    assert ([file.fate for file in report.files], report.files_rewritten) == (["unchanged"], 0)


def test_a_source_that_fails_midway_changes_nothing(people):
    def batches():
        yield from ids(1).to_batches()
        raise RuntimeError("the queue is down")

    reader = pa.RecordBatchReader.from_batches(ids(1).schema, batches())
    with pytest.raises(parquet_cow.Error, match="the queue is down"):
        parquet_cow.delete(people, reader, key="id")
    assert len(rows(people)) == 6


def test_ctrl_c_ends_a_call_that_waits_without_the_gil(people):
    """A call that held the GIL would starve the thread that sends the signal."""
    holds_the_lock, may_finish = threading.Event(), threading.Event()

    def hold(stage, done, total):
        if not holds_the_lock.is_set():
            holds_the_lock.set()
            may_finish.wait(0.3)
            os.kill(os.getpid(), signal.SIGINT)
            may_finish.wait(30)

    first = Dataset(people, progress=hold)
    thread = threading.Thread(target=parquet_cow.delete, args=(first, ids(1)), kwargs={"key": "id"})
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        thread.start()
        assert holds_the_lock.wait(30)
        with pytest.raises(KeyboardInterrupt):
            parquet_cow.delete(people, ids(2), key="id")
    finally:
        may_finish.set()
        thread.join()
        signal.signal(signal.SIGINT, previous)
    assert sorted(rows(people)) == [2, 3, 4, 5, 6]


def test_the_package_imports_no_other_library():
    script = "import sys, parquet_cow; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-S", "-c", script], text=True).split()
    foreign = {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names
    assert foreign == {"__main__", "parquet_cow"}


def test_a_pandas_index_is_a_column_only_if_it_has_a_name(parquet):
    path = parquet({"id": [1, 2, 3, 4], "tip": [0, 0, 0, 0]})
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "tip": [5, 6, 7, 8]})
    filtered = frame[frame.id != 2]
    parquet_cow.update(path, filtered, key="id")
    assert pq.read_table(path)["tip"].to_pylist() == [5, 0, 7, 8]
    assert list(filtered.index) == [0, 2, 3]
    parquet_cow.update(path, frame.iloc[[1, 0, 3]].set_index("id"), key="id")
    assert pq.read_table(path)["tip"].to_pylist() == [5, 6, 7, 8]

"""pcow_dataset_snapshot and pcow_dataset_commit, on which Spark's commit to a directory rests."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_cow.dataset import _open
from support.program import snapshot

import parquet_cow
from parquet_cow import _native


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    for name, number in {"data/a.parquet": 1, "data/b.parquet": 2, "x": 3, "y": 4}.items():
        pq.write_table(pa.table({"id": [number]}), tmp_path / name)
    return tmp_path / "data"


def commit(folder, version, steps):
    names = [name for name, _ in steps]
    staged = [new and str(folder.parent / new) for _, new in steps]
    _native.dataset_commit(_open(folder), version=version, names=names, staged_paths=staged)


def version_of(folder):
    return _native.dataset_snapshot(_open(folder)).version


def test_files_are_added_replaced_and_removed_together(folder):
    commit(
        folder, version_of(folder), [("a.parquet", None), ("b.parquet", "x"), ("c.parquet", "y")]
    )
    found = {path.name: pq.read_table(path)["id"].to_pylist() for path in folder.iterdir()}
    assert found == {"b.parquet": [3], "c.parquet": [4]}
    assert os.listdir(folder.parent) == ["data"]


def test_a_change_to_any_file_is_a_conflict(folder):
    version = version_of(folder)
    parquet_cow.upsert(folder / "b.parquet", pa.table({"id": [9]}), key="id")
    before = snapshot(folder)
    with pytest.raises(parquet_cow.ConflictError):
        commit(folder, version, [("a.parquet", "x")])
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (("../outside.parquet", "y"), "no file of the dataset"),
        (("absent.parquet", None), "no file of the dataset"),
        (("a.parquet", "y"), "given twice"),
        (("b.parquet", "absent"), "No such file"),
    ],
)
def test_one_bad_step_spoils_all(folder, step, message):
    before = snapshot(folder)
    with pytest.raises(parquet_cow.Error, match=message):
        commit(folder, version_of(folder), [("a.parquet", "x"), step])
    assert snapshot(folder) == before


def test_a_single_file_is_refused(folder):
    with pytest.raises(parquet_cow.InvalidArgumentError, match="whole directory"):
        version_of(folder / "a.parquet")

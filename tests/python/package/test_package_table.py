"""A table whose format is the caller's own Python object."""

import dataclasses
import pickle
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_cow.table import PartitionField, Table, TableFile, TableFormat

import parquet_cow
from parquet_cow import ConflictError, Dataset, UnsupportedError

SCHEMA = pa.schema({"id": pa.int64(), "v": pa.int64()})


class Listed(TableFormat):
    """A list of files, partitioned by whether `v` is odd."""

    def __init__(self, folder, *files):
        self.folder, self.live, self.commits = folder, {}, []
        for ids in files:
            self.append(ids)

    def append(self, ids):
        path = self.place(None, ("even",))
        pq.write_table(pa.table({"id": ids, "v": [0] * len(ids)}, SCHEMA), path)
        self.live[str(path)] = ("even",)

    def rows(self):
        rows = (row for path in self.live for row in pq.read_table(path).to_pylist())
        return sorted((row["id"], row["v"]) for row in rows)

    def list(self, operation):
        files = [
            TableFile(path, (self.folder / path).stat().st_size, partition=partition)
            for path, partition in self.live.items()
        ]
        return Table(SCHEMA, files, partition_fields=[PartitionField("v")])

    def partition(self, field, values):
        numbers = pa.table(values).column(0).to_pylist()
        return pa.table({"text": ["odd" if number % 2 else "even" for number in numbers]})

    def place(self, file, partition):
        return self.folder / f"{partition[0]}-{uuid.uuid4()}.parquet"

    def commit(self, commit):
        for file in commit.change.files:
            self.live.pop(file.path, None)
            if file.staged_path:
                self.live[file.staged_path] = file.partition
        self.commits.append(commit)
        commit.snapshot = len(self.commits)

    def upsert(self, **columns):
        return parquet_cow.upsert(Dataset(self.folder, table=self), pa.table(columns), key="id")


@pytest.fixture
def table(tmp_path):
    (tmp_path / "t").mkdir()
    return Listed(tmp_path / "t", range(10), [20])


def test_a_change_is_one_commit_with_its_sets_of_rows(table):
    first = next(iter(table.live))
    report = table.upsert(id=[1, 9, 30], v=[2, 3, 5])
    expected = dict.fromkeys([*range(10), 20], 0) | {1: 2, 9: 3, 30: 5}
    assert table.rows() == sorted(expected.items())
    assert sorted(table.live.values()) == [("even",), ("even",), ("odd",)]
    (commit,) = table.commits
    (file,) = (file for file in commit.change.files if file.path == first)
    assert (file.rows_before, file.moved, file.deleted) == (10, b"\0\2", None)
    assert file.updated[0] == 2
    assert (report.snapshot, commit.matched, file.columns) == (1, (first,), ("v",))
    assert pickle.loads(pickle.dumps(report)) == report
    with pytest.raises(ValueError, match="is over"):
        commit.holds_keys(table)


def test_after_a_conflict_the_winners_row_is_updated(table):
    def lose(commit):
        del table.commit
        assert not commit.holds_keys(Listed(table.folder, [6, 8]))
        winner = Listed(table.folder, [50])
        assert commit.holds_keys(winner)
        table.live |= winner.live
        commit.races_lost = 1
        raise ConflictError("another came first")

    table.commit = lose
    report = table.upsert(id=[50], v=[4])
    assert (report.rows_updated, report.rows_inserted, report.races_lost) == (1, 0, 1)
    assert table.rows()[-2:] == [(20, 0), (50, 4)]


@pytest.mark.parametrize("call", ["list", "bounds", "partition", "place", "commit"])
@pytest.mark.parametrize("kind", [UnsupportedError, KeyError, KeyboardInterrupt])
def test_what_the_format_raises_comes_back(table, call, kind):
    def fail(*arguments):
        raise kind("not today")

    setattr(table, call, fail)
    with pytest.raises(kind, match="not today"):
        table.upsert(id=[1], v=[2])
    may_be_committed = call == "commit" and kind is not UnsupportedError
    assert len([*table.folder.iterdir()]) == 2 + may_be_committed


@pytest.mark.parametrize("call", ["partition", "apply_rules"])
def test_rows_that_a_format_keeps_fail_after_its_call(table, call):
    kept = []

    def keep(_, rows, *given):
        kept.append(rows)
        raise UnsupportedError("not today")

    if call == "apply_rules":
        table.list = lambda why: dataclasses.replace(Listed.list(table, why), ruled_columns=["v"])
    setattr(table, call, keep)
    with pytest.raises(UnsupportedError, match="not today"):
        table.upsert(id=[1], v=[2])
    with pytest.raises(pa.ArrowInvalid, match="is over"):
        pa.table(kept.pop())


def test_a_wrong_listing_is_refused(table):
    table.live = dict.fromkeys(table.live, ())
    with pytest.raises(parquet_cow.InvalidArgumentError, match="must have 1 values"):
        table.upsert(id=[1], v=[2])
    with pytest.raises(TypeError, match="must be of type TableFormat"):
        parquet_cow.list_files(Dataset(table.folder, table="delta"))


def test_a_format_is_asked_once_for_the_partitions_of_a_key(table):
    asked = []

    def partition(field, values):
        asked.append(pa.table(values).column(0).to_pylist())
        return Listed.partition(table, field, pa.table([asked[-1]], ["v"]))

    table.partition = partition
    batch = pa.table({"id": [7, 8], "v": [1, 3]})
    assert parquet_cow.upsert(Dataset(table.folder, table=table), batch, key="v").rows_inserted == 2
    assert asked == [[1, 3]]

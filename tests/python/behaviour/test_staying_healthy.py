"""Small batches breed no small files, and a compaction merges those of other writers."""

import json
import os

import pyarrow as pa
import pytest
from support import checks, program
from support.targets import COMMAND, PARTITIONS, READS, Table

import parquet_cow

pytestmark = pytest.mark.needs(PARTITIONS, READS)


def rows(ids):
    return [{"id": n, "name": f"name {n}.", "tags": [n] * (n % 3), "p": "ab"[n % 2]} for n in ids]


def files(target):
    return parquet_cow.list_files(target.dataset)


@pytest.fixture
def scattered(target):
    """Three files in each of two partitions, in which no id is in order."""
    target.make(pa.Table.from_pylist(rows([4, 3, 2, 1])), ["p"])
    target.append(rows([8, 7, 6, 5]))
    target.append(rows([12, 11, 10, 9]))
    return target


def test_inserted_and_moved_rows_join_the_files_that_are_there(target):
    target.make(pa.Table.from_pylist(rows([0, 1])), ["p"])
    target.upsert(rows([2, 3]))
    target.upsert([{"id": 1, "name": "one", "p": "b"}, *rows([5])])
    target.update({"id": [2], "p": ["b"]})
    assert len(files(target)) == 2


def test_rows_join_a_file_that_lacks_a_column(scattered):
    scattered.add_column("extra")
    scattered.append([rows([13])[0] | {"extra": 1}])
    scattered.upsert([row | {"extra": 2} for row in rows([14, 15])])


def test_a_partition_ends_with_one_file_and_the_same_rows(scattered):
    report = scattered.compact()
    assert (report.files_rewritten, report.files_removed, report.files_added) == (2, 4, 0)
    assert (report.rows_inserted, report.rows_deleted, len(files(scattered))) == (0, 0, 2)
    for path in filter(os.path.exists, files(scattered)):
        checks.assert_truthful(path)
    before = scattered.contents()
    assert (scattered.compact().files_rewritten, scattered.contents()) == (0, before)


def test_a_dry_run_tells_the_same_and_writes_nothing(scattered):
    before = scattered.contents()
    report = scattered.compact(dry_run=True)
    assert (report.files_rewritten, report.files_removed, report.snapshot) == (2, 4, None)
    assert scattered.contents() == before


def test_files_near_the_target_size_are_left_alone(scattered):
    assert scattered.compact(target_size=100).files_rewritten == 0


def test_files_of_two_schemas_keep_their_values(scattered):
    scattered.add_column("extra")
    scattered.append([row | {"extra": 7} for row in rows([13, 14])])
    assert scattered.compact().files_removed >= 4


def test_the_index_follows_a_compaction(scattered):
    scattered.build_index()
    scattered.compact()
    (state,) = parquet_cow.index_status(scattered.dataset)
    assert (state.files, state.files_added, state.files_removed, state.rows) == (2, 0, 0, 12)
    found = parquet_cow.index_lookup(scattered.dataset, pa.table({"id": range(20)}), key="id")
    assert sorted(place.batch_row for place in found) == [*range(1, 13)]
    assert scattered.update({"id": [1, 6, 12], "name": ["x"] * 3}).files_indexed == 0


def test_a_subject_can_be_forgotten_after_a_compaction(scattered):
    scattered.compact()
    assert scattered.forget({"name": ["name 6."]}).complete
    assert not scattered.holds("name 6.")


@pytest.mark.needs(COMMAND)
def test_the_command_compacts(scattered, capfd):
    def run(flag):
        """Python, to which `pcow` hands a table over, is slow to start."""
        words = ["compact", *scattered.command_line, "--target-size", "1M", flag]
        if not isinstance(scattered, Table):
            return program.run(*words).stdout
        assert program.pcow_table(words) == 0
        return capfd.readouterr().out

    planned = run("--dry-run")
    assert planned.count(" and 2 other files: copy ") == 2
    assert "6 files compacted into 2" in planned
    listed = json.loads(run("--json"))["files"]
    assert [file["fate"] for file in listed] == ["rewritten", "removed", "removed"] * 2
    assert listed[5]["merged_into"] == listed[3]["path"]
    scattered.assert_as_modelled()

"""A table's erasure finds what a directory's does, in the places that only a table has."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.delta_log import actions, write_entry
from support.lakes import holders
from support.program import ROOT

import parquet_cow

EMAIL = "zz@gone.example"
ROWS = {"id": [1, 2, 3], "email": ["b@x", EMAIL, "c@x"], "name": ["Bo", "Aaa Gone", "Cy"]}


def test_an_audit_finds_the_history_and_changes_nothing(lake):
    (old,) = lake.create(ROWS).live_files()
    lake.delete({"id": [2]})
    before, subjects = lake.versions(), pa.table({"email": ["nobody@x", EMAIL]})
    traces = parquet_cow.audit(lake.adapter.dataset(lake.target), subjects, key="email").traces
    assert {trace.path for trace in traces} >= set(map(str, holders(lake.directory, EMAIL)))
    assert [t.subjects for t in traces if (t.place, t.path) == ("rows", old)] == [(1,)]
    assert lake.versions() == before


def test_an_empty_partition_that_another_engine_left_is_reported_and_purged(lake):
    lake.create(ROWS, ["email"])
    stays, goes = (Path(lake.directory, "data", f"email={name}%40gone.example") for name in "ab")
    stays.mkdir(parents=True)
    (goes / "day=1").mkdir(parents=True)
    subject = pa.table({"email": ["b@gone.example"]})
    (trace,) = lake.adapter.forget(lake.target, subject, key="email").remaining
    assert (trace.place, "gone" in trace.path, goes.exists()) == ("path", False, True)
    assert lake.adapter.forget(lake.target, subject, key="email", purge=True).complete
    assert (stays.exists(), goes.exists()) == (True, False)


def test_a_number_is_found_in_another_file(lake):
    lake.create({"id": [1, 735912]})
    (notes := Path(lake.directory, "notes")).write_text("customer 735912 called")
    left = lake.forget({"id": [735912]}, purge=True).remaining
    assert [(trace.place, trace.path) for trace in left] == [("other_file", str(notes))]


@pytest.mark.parametrize(
    ("predicate", "is_trace"),
    [("id = 7 AND name = 'O''Hara'", True), ("id = 77 AND name = 'O''Hara'", False)],
)
def test_a_predicate_counts_if_it_has_the_whole_key(delta, predicate, is_trace):
    delta.create({"id": [7, 8], "name": ["Bo", "O'Hara"]})
    write_entry(delta, 1, [{"commitInfo": {"operationParameters": {"predicate": predicate}}}])
    left = delta.forget({"id": [7], "name": ["O'Hara"]}, ["id", "name"]).remaining
    assert [trace.detail for trace in left] == ["a predicate"] * is_trace


def test_a_redaction_beside_deleted_rows_sets_the_right_one(iceberg):
    (path,) = iceberg.create({"id": [1, 2, 2, 3], "name": list("abcd")}).live_files()
    iceberg.delete_by_position(path, [0, 1])
    report = iceberg.forget({"id": [2]}, redact={"name": "x"}, purge=True)
    assert (report.change.rows_updated, report.complete) == (1, True)
    (path,) = iceberg.live_files()
    assert pq.read_table(path).to_pydict() == {"id": [2, 3], "name": ["x", "d"]}


def test_a_mention_in_a_deleted_row_goes(iceberg):
    (path,) = iceberg.create({"email": ["b@x", "c@x"], "note": [f"ask {EMAIL}", ""]}).live_files()
    iceberg.delete_by_position(path, [0])
    assert iceberg.forget({"email": [EMAIL]}, "email", purge=True).complete
    assert (holders(iceberg.folder, EMAIL), iceberg.column("email")) == ([], ["c@x"])


def test_a_number_goes_from_a_file_that_held_what_is_now_a_partition(delta):
    (metadata,) = actions(delta.create({"id": [1, 2], "v": [5, 6]}), 0, "metaData")
    (old,) = delta.live_files()
    gone = [{"remove": add | {"stats": None}} for add in actions(delta, 0, "add")]
    write_entry(delta, 1, [{"metaData": metadata | {"partitionColumns": ["id"]}}, *gone])
    assert delta.forget({"id": [9]}, purge=True).files_purged == 0
    assert delta.forget({"id": [2]}, purge=True).complete
    assert not Path(old).exists()


def test_an_empty_table_has_only_its_history_to_erase(lake):
    lake.create(ROWS).delete({"id": [1, 2, 3]})
    assert lake.forget({"email": [EMAIL]}, "email", purge=True).complete
    assert holders(lake.folder, EMAIL) == []


def test_a_remembered_delete_of_the_subject_goes(lake):
    lake.create({"id": [1, 2, 3], "seq": [0, 0, 0]})
    lake.delete({"id": [1, 2], "seq": [5, 5]}, order_by="seq")
    lake.forget({"id": [1]})
    lake.upsert({"id": [1, 2], "seq": [1, 1]}, order_by="seq")
    assert lake.column("id") == [1, 3]


@pytest.mark.parametrize("earlier", ["receipt-1.json", "table-receipt-1.json"])
def test_a_receipt_tells_the_purge_and_keeps_an_earlier_one_of_either_kind(lake, tmp_path, earlier):
    golden = ROOT / "tests" / "golden" / earlier
    path, before = shutil.copy(golden, tmp_path / "receipt"), lake.create(ROWS).versions()
    report = lake.forget({"id": [2]}, purge=True, receipt=path)
    receipt = json.loads(path.read_text())
    assert set(receipt) >= set(json.loads(golden.read_text()))
    assert (receipt["snapshot"], receipt["snapshots_given_up"]) == (lake.version, before)
    assert (receipt["files_purged"], receipt["complete"]) == (report.files_purged, True)
    assert {file["written_to"] for file in receipt["files"]} == lake.live_files()
    assert [p.read_bytes() for p in tmp_path.glob("receipt.*")] == [golden.read_bytes()]


def test_a_subject_that_another_writer_adds_meanwhile_goes_too(lake, tmp_path, monkeypatch):
    lake.create(ROWS).before_commit(monkeypatch, lambda: lake.append(pa.table(ROWS)[1:2]))
    report = lake.forget({"email": [EMAIL]}, "email", purge=True, receipt=tmp_path / "receipt")
    assert (report.change.rows_deleted, report.change.races_lost) == (2, 1)
    assert (holders(lake.folder, EMAIL), list(tmp_path.glob("receipt.*"))) == ([], [])

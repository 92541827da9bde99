"""An erasure finds the subjects in a table's history, and a purge leaves none."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.lakes import holders
from support.program import pcow_table, snapshot

import parquet_cow

# Short, and at the ends of their columns, so that they stand whole in every bound.
EMAIL, NAME = "zz@gone.example", "Aaa Gone"
SUBJECT = {"email": [EMAIL]}
ROWS = {"id": [1, 2, 3], "email": ["b@x", EMAIL, "c@x"], "name": ["Bo", NAME, "Cy"]}


def assert_gone(lake, report, *values):
    assert report.remaining == ()
    for value in values or (EMAIL, NAME):
        assert holders(lake.folder, value) == []


def test_without_a_purge_every_file_that_holds_the_subject_is_reported(lake):
    first = lake.create(ROWS).version
    lake.update({"id": [1], "name": ["Bob"]})
    report = lake.forget(SUBJECT, "email")
    assert (report.change.rows_deleted, report.complete, lake.column("id")) == (1, False, [1, 3])
    held = {str(path) for path in holders(lake.directory, EMAIL)}
    assert len(held) == 4
    assert held <= {trace.path for trace in report.remaining}
    assert len(lake.rows(first)) == 3


def test_a_purge_leaves_nothing_and_names_the_snapshots_that_it_gave_up(lake):
    lake.create(ROWS).append({"id": [4], "email": ["d@x"], "name": ["Di"]})
    lake.build_index("email")
    lake.update({"id": [1], "name": ["Bob"]})
    before = lake.versions()
    report = lake.forget(SUBJECT, "email", purge=True)
    assert_gone(lake, report)
    assert list(report.snapshots_given_up) == before
    assert lake.versions() == [report.change.snapshot]
    assert lake.parquet_files() == lake.live_files()
    lake.append({"id": [5], "email": ["e@x"], "name": ["Ed"]})
    lake.delete({"email": ["c@x"]}, "email")
    assert lake.column("name") == ["Bob", "Di", "Ed"]


def test_a_purge_reaches_what_the_formats_own_delete_left(lake):
    lake.create(ROWS).remove("email", EMAIL)
    assert not lake.forget(SUBJECT, "email").complete
    report = lake.forget(SUBJECT, "email", purge=True)
    assert report.change.keys_unmatched == 1
    assert_gone(lake, report)
    assert lake.column("id") == [1, 3]


def test_metadata_counts_though_its_data_file_is_gone(lake):
    (old,) = lake.create(ROWS).live_files()
    lake.delete(SUBJECT, "email")
    Path(old).unlink()
    assert not lake.forget(SUBJECT, "email").complete
    assert_gone(lake, lake.forget(SUBJECT, "email", purge=True))


def test_a_partition_that_is_named_after_the_subject_goes(lake):
    lake.create({"id": [1, 2], "user": ["stays", "leaves"]}, ["user"])
    told = lake.forget({"user": ["leaves"]}, "user")
    assert told.remaining
    assert "leaves" not in repr(told)
    assert_gone(lake, lake.forget({"user": ["leaves"]}, "user", purge=True), "leaves")
    lake.append({"id": [3], "user": ["new"]})
    assert lake.column("user") == ["stays", "new"]


def test_a_partition_that_only_the_subject_had_goes_whatever_the_key(lake):
    lake.create({"id": [1, 2], "user": ["stays", "leaves"]}, ["user"])
    assert_gone(lake, lake.forget({"id": [2]}, purge=True), "leaves")
    assert lake.column("user") == ["stays"]


def test_a_table_inside_the_directory_is_reported_and_left_whole(lake, kind):
    inner = kind(Path(lake.create(ROWS).directory)).create(ROWS)
    report = lake.forget(SUBJECT, "email", purge=True)
    assert inner.column("id") == [1, 2, 3]
    assert inner.live_files() <= {trace.path for trace in report.remaining}


def test_history_that_never_held_the_subject_is_kept(lake):
    lake.create(ROWS).update({"id": [1], "name": ["Bob"]})
    before = snapshot(lake.directory)
    report = lake.forget({"email": ["bb@x"]}, "email", purge=True)
    assert (report.complete, report.snapshots_given_up) == (True, ())
    assert snapshot(lake.directory) == before


def test_stray_data_is_purged_and_other_files_are_only_reported(lake):
    (live,) = lake.create(ROWS).live_files()
    stray, notes = Path(lake.directory, "left-by-a-crash"), Path(lake.directory, "notes.txt")
    shutil.copy(live, stray)
    notes.write_text(f"write to {EMAIL}")
    report = lake.forget(SUBJECT, "email", purge=True)
    assert [(trace.place, trace.path) for trace in report.remaining] == [("other_file", str(notes))]
    assert holders(lake.folder, EMAIL) == [notes]


def test_an_unused_dictionary_entry_in_a_file_with_no_matching_row_goes(lake):
    (live,) = lake.create({"id": [1, 2], "email": ["b@x", "c@x"]}).live_files()
    schema = pq.read_schema(live)
    emails = pa.DictionaryArray.from_arrays(pa.array([0, 1], pa.int32()), ["b@x", "c@x", EMAIL])
    schema = schema.set(1, schema.field(1).with_type(emails.type))
    pq.write_table(
        pa.table([[1, 2], emails], schema=schema), live, compression="none", store_schema=False
    )
    assert holders(lake.directory, EMAIL) == [Path(live)]
    assert_gone(lake, lake.forget(SUBJECT, "email", purge=True), EMAIL)
    assert lake.column("email") == ["b@x", "c@x"]


def test_a_redaction_keeps_the_row(lake):
    lake.create(ROWS).add_column("age")
    report = lake.forget(
        {"id": [2]}, redact={"email": None, "name": "Someone", "age": "0"}, purge=True
    )
    assert report.change.rows_updated == 1
    assert_gone(lake, report)
    assert lake.rows()[1] == {"id": 2, "email": None, "name": "Someone", "age": 0}


def test_a_partition_column_cannot_be_redacted(lake):
    with pytest.raises(parquet_cow.UnsupportedError, match="decides partitions"):
        lake.create(ROWS, ["name"]).forget({"id": [2]}, redact="name")


def test_a_dry_run_purges_nothing(lake):
    before = snapshot(lake.create(ROWS).folder)
    report = lake.forget(SUBJECT, "email", purge=True, dry_run=True)
    assert (report.change.rows_deleted, report.complete) == (1, False)
    assert snapshot(lake.folder) == before


def test_a_dry_run_finds_no_trace_of_a_stranger(lake):
    lake.create(ROWS).update({"id": [1], "name": ["Bob"]})
    report = lake.forget({"email": ["bb@x"]}, "email", purge=True, dry_run=True)
    assert (report.remaining, report.snapshots_given_up) == ((), ())


@pytest.mark.parametrize("is_live", [True, False])
def test_a_dry_run_names_the_snapshots_that_the_purge_then_gives_up(lake, is_live, capfd):
    lake.create({"id": [4], "email": ["d@x"], "name": ["Di"]}).append(ROWS)
    if not is_live:
        lake.delete(SUBJECT, "email")
        lake.append({"id": [5], "email": ["e@x"], "name": ["Ed"]})
    before = lake.versions()
    foreseen = lake.forget(SUBJECT, "email", purge=True, dry_run=True).snapshots_given_up
    pcow_table(["forget", *lake.command_line, "--where", f"email={EMAIL}", "--purge", "--dry-run"])
    printed = capfd.readouterr().out
    named = f"snapshots 0 to {foreseen[-1]}" if lake.kind == "delta" else f"snapshot {before[1]}"
    assert f"a purge would give up {named}\n" in printed
    assert "nothing was written" in printed
    lake.forget(SUBJECT, "email", purge=True)
    assert list(foreseen) == [number for number in before if number not in lake.versions()]


def test_a_subject_is_found_under_the_escapes_of_json(lake):
    lake.create(ROWS)
    Path(lake.directory, "export.json").write_text(json.dumps({"name": 'Zoë "😀"'}))
    (trace,) = lake.forget({"name": ['Zoë "😀"']}, "name").remaining
    assert trace.place == "other_file"


def test_a_named_pandas_range_does_not_stop_it_or_become_a_column(lake):
    lake.create(ROWS)
    (path,) = lake.live_files()
    labels = {"kind": "range", "name": "n", "start": 0, "stop": 3, "step": 1}
    table = pq.read_table(path)
    pq.write_table(
        table.replace_schema_metadata({"pandas": json.dumps({"index_columns": [labels]})}), path
    )
    assert lake.forget(SUBJECT, "email").change.rows_deleted == 1
    (path,) = lake.live_files()
    assert pq.read_schema(path).names == list(ROWS)
    assert lake.column("id") == [1, 3]


@pytest.mark.parametrize("linked", ["", "theirs.parquet"], ids=["directory", "file"])
def test_a_stray_behind_a_link_is_reported_and_left(lake, tmp_path_factory, linked):
    outside, link = tmp_path_factory.mktemp("outside"), Path(lake.create(ROWS).directory, "link")
    pq.write_table(pa.table(ROWS), outside / "theirs.parquet")
    link.symlink_to(outside / linked)
    report = lake.forget(SUBJECT, "email", purge=True)
    assert pq.read_table(outside / "theirs.parquet").to_pydict() == ROWS
    assert {Path(trace.path).resolve() for trace in report.remaining} == {
        (outside / "theirs.parquet").resolve()
    }


def test_a_superseded_file_behind_a_link_is_reported_and_left(lake, tmp_path_factory):
    (old,) = map(Path, lake.create({**ROWS, "p": ["a"] * 3}, ["p"]).live_files())
    moved = old.parent.rename(tmp_path_factory.mktemp("outside") / "moved")
    old.parent.symlink_to(moved)
    report = lake.forget(SUBJECT, "email", purge=True)
    assert (moved / old.name).exists()
    assert {trace.path for trace in report.remaining} == {str(old)}


def test_a_table_that_is_reached_by_a_link_is_purged(kind, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    lake = kind(tmp_path / "link").create(ROWS)
    assert lake.forget(SUBJECT, "email", purge=True).complete
    assert holders(tmp_path / "real", EMAIL) == []


def test_a_subject_in_the_tables_properties_is_reported_until_it_is_taken_out(lake):
    def describe(text):
        if lake.kind == "delta":
            lake.table().alter.set_table_description(text)
        else:
            lake.target.transaction().set_properties(comment=text).commit_transaction()

    lake.create(ROWS)
    describe(f"ask {EMAIL}")
    report = lake.forget(SUBJECT, "email", purge=True)
    assert {trace.path for trace in report.remaining} == set(map(str, holders(lake.folder, EMAIL)))
    describe("ask nobody")
    assert_gone(lake, lake.forget(SUBJECT, "email", purge=True))


def test_an_erasure_by_a_dropped_column_says_how_to_go_on(iceberg):
    iceberg.create(ROWS).target.update_schema().delete_column("email").commit()
    with pytest.raises(parquet_cow.InvalidArgumentError, match="add it again"):
        iceberg.forget(SUBJECT, "email")


def test_a_stray_with_the_subject_under_other_names_is_reported_and_left(lake):
    stray = Path(lake.create(ROWS).directory, "export.parquet")
    pq.write_table(pa.table({"to": ["b@x"], "add": [{"stats": json.dumps({"max": EMAIL})}]}), stray)
    report = lake.forget(SUBJECT, "email", purge=True)
    assert [(trace.place, trace.path) for trace in report.remaining] == [("other_file", str(stray))]


def test_a_key_that_only_partitions_hold_is_sought_in_the_other_columns(lake):
    lake.create({**ROWS, "sponsor": [EMAIL, None, None]}, ["email"])
    report = lake.forget(SUBJECT, "email", purge=True)
    assert {trace.place for trace in report.remaining} == {"other_column"}
    lake.update({"id": [1], "sponsor": ["nobody"]})
    assert_gone(lake, lake.forget(SUBJECT, "email", purge=True))

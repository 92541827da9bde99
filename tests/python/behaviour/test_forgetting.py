"""What `forget` removes, from where, and what its report and its receipt say."""

import hashlib
import json
import traceback
from datetime import date

import pyarrow as pa
import pytest
from support import program, traces
from support.layout import Layout
from support.targets import DIRECTORY, IN_PLACE, NUMBERED, PARTITIONS, READS

import parquet_cow

needs, on_spark = pytest.mark.needs, pytest.mark.on_spark

# The least of its column, so that it stands in every bound.
ANN, MARK = "a.qx7z@example.org", "qx7z"
SUBJECT = {"email": [ANN]}
OTHERS = [f"rider{n}@example.org" for n in range(5)]
ROWS = {"id": range(6), "email": [*OTHERS, ANN], "name": [*"bcdef", "Aa qx7z"], "p": [0, 1] * 3}


@pytest.fixture
def people(target):
    return target.make(ROWS, ["p"])


def places(found):
    return {trace.place for trace in found}


def assert_gone(target, report, text=MARK):
    assert (report.remaining, report.complete) == ((), True)
    assert not target.holds(text)


def test_the_rows_go_with_all_their_values_from_every_byte(people):
    people.append([{"id": 6, "email": ANN, "p": 0}])
    assert people.holds(MARK)
    report = people.forget({"email": ["nobody@example.org", ANN, ANN]})
    assert (report.change.rows_deleted, report.change.keys_unmatched) == (2, 1)
    assert_gone(people, report)


def test_a_second_run_and_no_subjects_change_nothing(people):
    people.forget(SUBJECT)
    before = people.contents()
    assert people.forget(SUBJECT).complete
    assert people.forget({"email": pa.array([], pa.string())}).complete
    assert people.contents() == before


def test_a_dry_run_writes_nothing_and_reports_what_then_goes(people):
    before = people.contents()
    planned = people.forget(SUBJECT, dry_run=True)
    assert people.contents() == before
    assert planned.change.files_rewritten == people.forget(SUBJECT).change.files_rewritten == 1


@needs(READS)
def test_an_audit_names_the_subjects_that_survive_and_where(people):
    subjects = {"email": ["nobody@example.org", ANN]}
    found = people.audit(subjects)
    assert places(found) >= {"rows", "dictionary", "bounds"}
    assert {(t.column, t.subjects) for t in found if t.place == "rows"} == {("email", (1,))}
    assert MARK not in repr(found)
    people.forget(subjects)
    assert people.audit(subjects) == ()


@needs(IN_PLACE)
def test_a_delete_and_an_update_leave_no_value_that_no_row_holds(people):
    people.update({"id": [5], "name": ["Zed"]})
    assert not people.holds("Aa qx7z")
    people.delete({"id": [5]})
    assert not people.holds(MARK)


def test_the_values_of_earlier_changes_go_too(people):
    people.update({"id": [5], "name": ["Ab qx7z"], "p": [0]})
    people.update({"id": [0], "name": ["Bob"]})
    assert_gone(people, people.forget(SUBJECT))


def test_every_row_can_be_a_subjects(target):
    target.make(SUBJECT).append([{"email": ANN}])
    assert_gone(target, target.forget(SUBJECT))
    assert target.read().schema.names == ["email"]


@pytest.mark.parametrize("redact", [None, ["email", "name"]])
def test_indexes_stay_in_step_and_hold_nothing(people, redact):
    for key in ("email", "id"):
        people.build_index(key)
    assert_gone(people, people.forget(SUBJECT, redact=redact))
    people.delete({"email": [OTHERS[1], ANN]}, "email")
    people.delete({"id": [3, 5]})


def test_a_redaction_keeps_the_row_and_replaces_columns_and_fields(target):
    users = [{"email": email, "age": 7} for email in ROWS["email"]]
    target.make({"id": ROWS["id"], "user": users, "name": ROWS["name"]})
    assert_gone(target, target.forget({"id": [5]}, redact={"user.email": None, "name": "gone"}))
    assert target.column("user")[5] == {"email": None, "age": 7}


def test_a_redaction_that_cannot_be_is_refused(target):
    schema = pa.table(ROWS).schema.set(0, pa.field("id", pa.int64(), nullable=False))
    target.make(pa.table(ROWS, schema), ["p"])
    causes = [("emial", 'the nearest is "email"'), ("id", "required"), ({"id": "x"}, '"x" is not')]
    causes += [([], "no column"), *[("p", "partition")] * (PARTITIONS in target.has)]
    for redact, words in causes:
        target.refusal(parquet_cow.Error, words, "forget", SUBJECT, "email", redact=redact)


@needs(PARTITIONS)
@pytest.mark.parametrize("subject", [SUBJECT, {"id": [5]}], ids=["by it", "by another key"])
def test_a_partition_that_is_named_after_the_subject_goes(target, subject):
    report = target.make(ROWS, ["email"]).forget(subject, receipt=True)
    assert_gone(target, report)
    assert "id" in subject or MARK not in report.receipt + repr(report.masked_paths)


def test_a_subject_that_does_not_fit_is_named_by_its_row_and_not_shown(people):
    subjects = {"id": ["1", MARK]}
    error = people.refusal(parquet_cow.BadBatchError, "the subject", "forget", subjects)
    assert error.column == "id"
    assert error.batch_row == 1 or NUMBERED not in people.has
    assert MARK not in "".join(traceback.format_exception(error)) + repr(vars(error))


@needs(PARTITIONS)
def test_a_damaged_file_stops_it_and_the_error_hides_the_subjects_partition(target):
    target.make(ROWS, ["email"])
    (name,) = (name for name in target.contents() if MARK in name and name.endswith(".parquet"))
    target.spoil(name)
    words = r"email=\*\*\*/"
    error = target.refusal(parquet_cow.CorruptError, words, "forget", SUBJECT, "email")
    assert MARK not in "".join(traceback.format_exception(error)) + repr(vars(error))


def categories(rows, entries):
    indices = pa.array([entries.index(row) for row in rows], pa.int32())
    return pa.DictionaryArray.from_arrays(indices, entries)


def in_a_dictionary(parquet):
    return parquet({"email": categories(OTHERS, [ANN, *OTHERS])}, row_group_size=2)


def in_a_bound(parquet):
    file = Layout(path := parquet({"email": OTHERS}))
    file.chunk("email").statistics.update({6: ANN[:9].encode(), 7: False, 8: False})
    file.save(path)
    return path


def in_metadata(parquet):
    entries = {"owners": json.dumps([ANN, "bob"]), f"seen {ANN}": "yes"}
    return parquet(pa.table({"email": OTHERS}, metadata=entries))


def in_a_gap(parquet):
    file = Layout(path := parquet({"email": OTHERS}))
    cut = file.footer_offset
    path.write_bytes(file.data[:cut] + f"\1{ANN}".encode() + file.data[cut:])
    return path


HIDDEN = {
    in_a_dictionary: {"dictionary"},
    in_a_bound: {"bounds"},
    in_metadata: {"key_value"},
    in_a_gap: {"gap", "unchecked"},
}


@pytest.mark.parametrize("hide", HIDDEN)
def test_a_file_with_no_matching_row_is_cleaned(target, parquet, hide):
    assert target.adopt(hide(parquet)).holds(MARK)
    assert READS not in target.has or places(target.audit(SUBJECT)) >= HIDDEN[hide]
    report = target.forget(SUBJECT)
    assert (places(report.cleaned) >= HIDDEN[hide], report.change.files_rewritten) == (True, 1)
    assert_gone(target, report)


def test_a_stale_bloom_filter_is_rebuilt(target, parquet):
    def with_filter(emails):
        path = parquet({"email": emails}, bloom_filter_options={"email": {"ndv": 1000}})
        return path, Layout(path).chunk("email").bloom_filter

    def remembered():
        files = (p for p in target.on_disk().rglob("*") if p.suffix == ".parquet" or p.name == "t")
        files = [path for path in files if path.is_file() and "_delta_log" not in path.parts]
        return [traces.remembered_by_filters(path, "email", [ANN]) for path in files]

    (_, stale), (path, clean) = with_filter([*OTHERS, ANN]), with_filter(OTHERS)
    path.write_bytes(path.read_bytes().replace(clean, stale))
    target.adopt(path)
    assert remembered() == [{ANN}]
    assert places(target.forget(SUBJECT).cleaned) >= {"bloom_filter"}
    assert remembered() == [set()]


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_row_behind_false_bounds_is_found(target, parquet, dry_run):
    file = Layout(path := parquet({"email": [ANN, *OTHERS]}))
    file.chunk("email").statistics[6] = OTHERS[0].encode()
    file.save(path)
    target.adopt(path).forget(SUBJECT, dry_run=dry_run)
    assert target.holds(MARK) == dry_run


@needs(DIRECTORY)
def test_a_category_goes_from_every_file_unless_a_remaining_row_has_it(target, parquet):
    lands = ["Andorra", "Belgium", "Tuvalu-qx7z"]
    first = parquet({"id": [1, 2, 3], "land": categories(lands, lands)}, "a.parquet")
    second = parquet({"id": [4], "land": categories(lands[:1], lands)}, "b.parquet")
    assert_gone(target, target.adopt(first, second).forget({"id": [1, 3]}))


def test_a_composite_key_spares_the_parts_that_others_share(target, parquet):
    names = ["Ann-qx7z", "Bob", "Cy"]
    columns = {"first": categories(names, names), "last": ["Smithson", "Smithson", "Jones"]}
    target.adopt(parquet(pa.table(columns, metadata={"a": "the Smithson clan"}), row_group_size=1))
    assert_gone(target, target.forget({"first": names[:1], "last": ["Smithson"]}))
    assert target.holds("the Smithson clan")


SPELT = {
    "number": ({"id": [48213]}, "48213"),
    "whole decimal": ({"account": pa.array([10**19 + 7], pa.decimal128(20))}, str(10**19 + 7)),
    "date": ({"born": [date(1987, 4, 3)]}, "1987-04-03"),
    "escapes": ({"name": ['Zoë "😀" qx7z']}, r"Zo\u00eb \"\ud83d\ude00\" qx7z"),
}


@pytest.mark.parametrize(("subject", "text"), SPELT.values(), ids=SPELT)
def test_a_value_is_known_in_text_as_it_is_usually_written(target, parquet, subject, text):
    rows = {"id": [1], "born": [date(2000, 1, 1)], "name": ["Bo"]}
    rows["account"] = pa.array([1], pa.decimal128(20))
    target.adopt(parquet(pa.table(rows, metadata={"note": f'["{text}", "kept"]'})))
    assert "key_value" in places(target.forget(subject).cleaned)
    assert not target.holds(f'["{text}"')
    if DIRECTORY in target.has:
        target.put("notes.json", f'["{text}"]'.encode())
        assert places(target.forget(subject).remaining) == {"other_file"}


@on_spark("delta")
def test_a_receipt_has_the_same_fields_everywhere_and_no_subject(people, tmp_path):
    def sums():
        return {hashlib.sha256(data).hexdigest(): len(data) for data in people.contents().values()}

    before, path = sums(), tmp_path / "receipt.json"
    report = people.forget({"email": [ANN, "nobody@example.org", ANN]}, receipt=path)
    receipt = json.loads(path.read_text())
    assert (json.loads(report.receipt), report.receipt_path) == (receipt, str(path))
    assert MARK not in report.receipt

    golden = json.loads((program.ROOT / "tests/golden/receipt-1.json").read_text())
    (file,) = receipt["files"]
    of_table = json.loads((program.ROOT / "tests/golden/table-receipt-1.json").read_text())
    assert set(receipt) == {*golden, *of_table, "operation_id"}
    assert (set(file), set(receipt["checked"])) == (set(golden["files"][0]), set(golden["checked"]))
    assert receipt["format"].replace(" table", "") == golden["format"]
    same = ["version", "key", "redacted", "committed", "subjects", "subjects_unmatched"]
    assert [receipt[name] for name in same] == [golden[name] for name in same]
    assert (receipt["complete"], receipt["remaining"], receipt["rows_deleted"]) == (True, [], 1)
    assert receipt["unmatched_lines"] == [2] or NUMBERED not in people.has
    assert (file["fate"], file["rows_erased"]) == ("rewritten", 1)
    for side, stored in [("before", before), ("after", sums())]:
        assert stored[file[side]["sha256"]] == file[side]["size"]


def test_a_second_receipt_sets_the_first_aside(people, tmp_path):
    first = people.forget(SUBJECT, receipt=tmp_path / "r.json", redact="email").receipt
    people.forget(SUBJECT, receipt=tmp_path / "r.json")
    assert (tmp_path / "r.json.1").read_text() == first
    assert [json.loads(first)[name] for name in ("redacted", "rows_redacted")] == [["email"], 1]
    assert json.loads((tmp_path / "r.json").read_text())["files"] == []


def test_a_receipt_with_no_place_stops_it_before_it_starts(people, tmp_path):
    (tmp_path / "notes").write_text("mine")
    for name in ("notes", "missing/receipt.json", "target"):
        place = tmp_path / name
        people.refusal(parquet_cow.Error, "receipt", "forget", SUBJECT, "email", receipt=place)
    assert (tmp_path / "notes").read_text() == "mine"

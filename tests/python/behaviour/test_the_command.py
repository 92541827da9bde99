"""`pcow` takes the same batches and flags, and prints the same JSON, whatever the target."""

import json
import random
import subprocess
from datetime import date

import pyarrow as pa
import pytest
from support import histories, lake, model, program
from support.targets import COMMAND, Table

pytestmark = pytest.mark.needs(COMMAND)

ANN = "ann.qx7z@example.org"
ROWS = {"id": [1, 2], "email": [ANN, "bo"], "day": [date(2024, 1, 9)] * 2, "tip": [0.5, 1.5]}
ORDERED = [
    ("9.5", "10"),
    (10**40, 10**40 + 1),
    ("2024-01-01T10:00:00+02:00", "2024-01-01T09:00:00Z"),
    ("2024-01-01T09:00:00.000000001", "2024-01-01 09:00:00.000000002"),
    ("0/FFFFFF0", "0/10000010"),
]
FIELDS = {*model.COUNTS, "files_rewritten", "files_added", "files_removed", "files"}


@pytest.fixture
def run(target, tmp_path, capfd):
    """`pcow` hands a table over to Python, which is slow to start: after once, that is called."""
    ran = []

    def call(verb, text, *flags, key="id", status=0):
        (batch := tmp_path / "batch").write_bytes(text)
        words = [verb, *target.command_line, "--key", key, "--json", *flags, "--from"]
        if not ran or not isinstance(target, Table):
            ran.append(verb)
            return program.run(*words, "-", input=text, status=status)
        capfd.readouterr()
        assert program.pcow_table([*map(str, words), str(batch)]) == status
        return subprocess.CompletedProcess(words, status, *capfd.readouterr())

    return call


def counts(done):
    report = json.loads(done.stdout)
    assert set(report) >= FIELDS
    return {name: report[name] for name in model.COUNTS if report[name]}


def test_a_spreadsheets_csv_is_typed_by_the_target_and_get_prints_it(target, run):
    text = "\ufeffID;Day;tip;at\r\n2;31/01/2024;7,25;31/12/2023\r\n2;01/02/2024;8,5;02/01/2024\r\n"
    target.make(ROWS)
    done = run("update", text.encode(), "--order-by", "at")
    target.judge(
        counts(done),
        target.model.change("update", [{"id": 2, "day": date(2024, 2, 1), "tip": 8.5}]),
    )
    assert json.loads(run("get", b"id\n2\n9\n").stdout)["rows"] == [
        {"id": 2, "email": "bo", "day": "2024-02-01", "tip": 8.5}
    ]


def test_what_get_writes_as_csv_comes_back_as_no_change(target, run, tmp_path):
    target.make(ROWS, ["day"])
    run("get", b"id\n1\n2\n", "--output", tmp_path / "rows.csv")
    report = json.loads(run("upsert", (tmp_path / "rows.csv").read_bytes()).stdout)
    assert (report["rows_updated"], report["rows_changed"], report["files"]) == (2, 0, [])


def test_events_in_text_are_ordered_by_what_they_say(target, run):
    target.make(ROWS)
    for n, (earlier, later) in enumerate(ORDERED):
        text = f"id,tip,at,op\n1,{n},{later},\n1,-1,{earlier},U\n"
        run("update", text.encode(), "--order-by", "at", "--op", "op")
        assert target.column("tip") == [n, 1.5]


def test_partial_events_in_json_lines_give_what_the_model_gives(target, run):
    rng, schema = random.Random(0), histories.SCHEMA
    target.make(pa.Table.from_pylist(histories.random_rows(rng, schema), schema), ["p"])
    for verb in ("delete", "upsert", "update"):
        events = histories.random_events(rng, verb)
        op = {} if verb == "delete" else {"op": "op"}
        done = run(verb, lake.lines(events), "--order-by", "seq", *["--op", "op"] * len(op))
        target.judge(counts(done), target.model.change(verb, events, order_by="seq", **op))


BAD_BATCHES = [
    (b"id,tip\n1,2\n99,lots\n", [], ['"tip"', "line 3", '"lots"']),
    (lake.lines([{"id": 1}, {"id": 3}, {"id": 1}]), [], ['id="1"', "line 3"]),
    (lake.lines([{"id": 1}, {"tip": 1}]), [], ["key is null or missing", "line 2"]),
    (lake.lines([{"id": 1, "op": "u"}, {"op": 2}]), ["--op", "op"], ['"op"', "no known", "line 2"]),
    (b"id,at\n1,first\n1,second\n", ["--order-by", "at"], ["no safe order", "first", "second"]),
]


def test_a_bad_batch_is_named_by_its_line_and_a_dry_run_changes_nothing_either(target, run):
    before = target.make(ROWS).contents()
    for text, flags, parts in BAD_BATCHES:
        said = run("upsert", text, *flags, status=1).stderr
        assert [part for part in parts if part not in said] == []
    assert counts(run("delete", b"id\n1\n", "--dry-run")) == {"rows_deleted": 1}
    assert target.contents() == before


def test_forget_and_its_proof_name_subjects_by_their_lines(target, run, tmp_path):
    request, receipt = f"email\nnobody@example.org\n\n{ANN}\n".encode(), tmp_path / "receipt.json"
    target.make(ROWS)
    found = run("verify", request, "--absent", key="email", status=1)
    assert {line for trace in json.loads(found.stdout)["traces"] for line in trace["lines"]} == {4}

    done = run("forget", request, "--purge", "--receipt", receipt, key="email")
    subjects = [{"email": "nobody@example.org"}, {"email": ANN}]
    target.judge(counts(done), target.model.forget(subjects, "email"))
    for told in map(json.loads, (done.stdout, receipt.read_text())):
        assert (told["complete"], told["unmatched_lines"], told["remaining"]) == (True, [2], [])
    assert "qx7z" not in found.stdout + found.stderr + done.stdout + done.stderr
    assert not target.holds("qx7z")
    run("verify", request, "--absent", key="email")


def test_where_gives_an_event_or_a_bare_key(target, capfd):
    def change(words):
        verb, *flags = words.split()
        words = [verb, *target.command_line, *flags, "--json"]
        if not isinstance(target, Table):
            return counts(program.run(*words))
        assert program.pcow_table(words) == 0
        return counts(subprocess.CompletedProcess(words, 0, *capfd.readouterr()))

    target.make({"id": [1, 2], "seq": [3, 3]})
    assert change("update --where id=1 --set seq=5 --order-by seq") == {"rows_updated": 1}
    assert change("update --where id=1 --set seq=4 --order-by seq") == {"rows_skipped": 1}
    assert change("upsert --where id=2 --set op=d --op op") == {"rows_deleted": 1}
    assert change("upsert --where id=50") == {"rows_inserted": 1}
    assert change("upsert --where id=1").keys() <= {"rows_updated"}
    assert (target.column("id"), target.column("seq")) == ([1, 50], [5, None])

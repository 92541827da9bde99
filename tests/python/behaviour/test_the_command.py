"""`pcow` takes the same batches and flags, and prints the same JSON, whatever the target."""

import json
import random
from datetime import date

import pyarrow as pa
import pytest
from support import histories, lake, model, program
from support.targets import COMMAND

pytestmark = [pytest.mark.needs(COMMAND), pytest.mark.sanitized]

ANN = "ann.qx7z@example.org"
ROWS = {"id": [1, 2], "email": [ANN, "bo"], "day": [date(2024, 1, 9)] * 2, "tip": [0.5, 1.5]}
FIELDS = {*model.COUNTS, "files_rewritten", "files_added", "files_removed", "files"}


def run(target, verb, text, *flags, key="id", status=0):
    batch = ["--key", key, "--from", "-", "--json"]
    return program.run(verb, *target.command_line, *batch, *flags, input=text, status=status)


def counts(done):
    report = json.loads(done.stdout)
    assert set(report) >= FIELDS
    return {name: report[name] for name in model.COUNTS if report[name]}


def test_a_spreadsheets_csv_is_typed_by_the_target_and_get_prints_it(target):
    text = "\ufeffID;Day;tip;at\r\n2;31/01/2024;7,25;31/12/2023\r\n2;01/02/2024;8,5;02/01/2024\r\n"
    done = run(target.make(ROWS), "update", text.encode(), "--order-by", "at")
    target.judge(
        counts(done),
        target.model.change("update", [{"id": 2, "day": date(2024, 2, 1), "tip": 8.5}]),
    )
    assert json.loads(run(target, "get", b"id\n2\n9\n").stdout)["rows"] == [
        {"id": 2, "email": "bo", "day": "2024-02-01", "tip": 8.5}
    ]


def test_partial_events_in_json_lines_give_what_the_model_gives(target):
    rng, schema = random.Random(0), histories.SCHEMA
    target.make(pa.Table.from_pylist(histories.random_rows(rng, schema), schema), ["p"])
    for verb in ("delete", "upsert", "update"):
        events = histories.random_events(rng, verb, is_partial=True)
        op = {} if verb == "delete" else {"op": "op"}
        done = run(target, verb, lake.lines(events), "--order-by", "seq", *["--op", "op"] * len(op))
        target.judge(counts(done), target.model.change(verb, events, order_by="seq", **op))


def test_a_bad_cell_is_named_by_its_column_and_line(target):
    before = target.make(ROWS).contents()
    said = run(target, "upsert", b"id,tip\n1,2\n99,lots\n", status=1).stderr
    assert [part for part in ('"tip"', "line 3", '"lots"') if part not in said] == []
    assert target.contents() == before


def test_forget_and_its_proof_name_subjects_by_their_lines(target, tmp_path):
    request, receipt = f"email\nnobody@example.org\n\n{ANN}\n".encode(), tmp_path / "receipt.json"
    found = run(target.make(ROWS), "verify", request, "--absent", key="email", status=1)
    assert {line for trace in json.loads(found.stdout)["traces"] for line in trace["lines"]} == {4}

    done = run(target, "forget", request, "--purge", "--receipt", receipt, key="email")
    subjects = [{"email": "nobody@example.org"}, {"email": ANN}]
    target.judge(counts(done), target.model.forget(subjects, "email"))
    for told in map(json.loads, (done.stdout, receipt.read_text())):
        assert (told["complete"], told["unmatched_lines"], told["remaining"]) == (True, [2], [])
    assert "qx7z" not in found.stdout + found.stderr + done.stdout + done.stderr
    assert not target.holds("qx7z")
    run(target, "verify", request, "--absent", key="email")

"""pcow-table."""

import json
import shutil
import subprocess
from datetime import datetime, timezone

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_cow._tables.adapter import Adapter
from support import interface, program
from support.program import pcow_table

ROWS = {"id": [1, 2, 3], "code": ["a", "b", "c"], "tip": [1.0, 2.0, 3.0]}


@pytest.fixture
def run(lake, capfd):
    lake.create(ROWS)

    def call(command, *arguments, status=0):
        capfd.readouterr()
        assert (
            pcow_table([*command.split(), *lake.command_line, *map(str, arguments), "--json"])
            == status
        )
        printed = capfd.readouterr()
        return printed.err if status == 1 else json.loads(printed.out)

    return call


def test_batches_are_typed_by_the_table(lake, run, tmp_path):
    (tmp_path / "a").write_text('id;code;tip\n1;007;\n4;"";4.5\n')
    (tmp_path / "b").write_text('{"id": 2, "tip": 7}\n{"id": 3, "tip": 0.25}\n')
    pq.write_table(pa.table({"id": [3]}), tmp_path / "c")
    assert run("index build", "--key", "id")["rows"] == 3
    assert run("upsert", "--key", "id", "--from", tmp_path / "a")["rows_inserted"] == 1
    assert run("update", "--key", "id", "--from", tmp_path / "b")["rows_updated"] == 2
    assert run("delete", "--key", "id", "--from", tmp_path / "c")["rows_deleted"] == 1
    assert run("update", "--where", "id=4", "--set", "tip=5")["snapshot"] == lake.version
    assert [tuple(row.values()) for row in lake.rows()] == [
        (1, "007", None),
        (2, "b", 7),
        (4, "", 5),
    ]


def test_a_field_that_some_lines_lack_is_not_taken_for_null(lake, run, tmp_path):
    (tmp_path / "b").write_text('{"id": 2, "tip": 7}\n{"id": 3}\n')
    run("update", "--key", "id", "--from", tmp_path / "b")
    assert lake.column("tip") == [1, 7, 3]


def assert_agree(receipt, printed):
    """In all that both have, but `files`: there a receipt has the checksums."""
    shared = receipt.keys() & printed.keys() - {"files"}
    assert shared >= {"snapshot", "rows_updated", "keys_unmatched", "files_purged", "remaining"}
    assert {name: receipt[name] for name in shared} == {name: printed[name] for name in shared}


def test_a_forget_that_leaves_something_has_status_3(lake, run, tmp_path):
    assert not run("forget", "--where", "code=b", status=3)["complete"]
    with open(f"{lake.directory}/notes", "w") as notes:
        notes.write("ask b")
    printed = run("forget", "--where", "code=b", "--purge", "--receipt", tmp_path / "r", status=3)
    assert [trace["place"] for trace in printed["remaining"]] == ["other_file"]
    assert_agree(json.loads((tmp_path / "r").read_text()), printed)


def test_a_purge_is_advised_only_where_it_helps(lake, capfd):
    command = ["forget", *lake.create(ROWS).command_line, "--where"]
    for subject, advice in (("code=B", "request that spelling"), ("code=b", "--purge")):
        assert pcow_table([*command, subject]) == 3
        assert advice in capfd.readouterr().out


def test_a_receipt_tells_what_was_asked_and_when(lake, run, tmp_path):
    start = datetime.now(timezone.utc).replace(microsecond=0)
    asked = "--where", "id=2", "--redact", "code=gone", "--purge", "--receipt", tmp_path / "r"
    printed = run("forget", *asked)
    receipt = json.loads((tmp_path / "r").read_text())
    assert start <= datetime.fromisoformat(receipt.pop("time")) <= datetime.now(timezone.utc)
    assert_agree(receipt, printed)
    asked_for = {
        "format": "parquet_cow table erasure receipt",
        "version": 1,
        "library": program.run("--version").stdout.split()[-1],
        "table": lake.command_line[0],
        "key": ["id"],
        "redacted": ["code"],
        "purged": True,
    }
    assert receipt.items() >= asked_for.items()


@pytest.mark.parametrize(
    "arguments",
    [
        "update t --key id",
        "update t --where id=1",
        "delete t --where id=1 --key code",
        "migrate a b",
        "delete t --where id=1 --limit rows=1",
    ],
)
def test_wrong_usage_has_status_2(arguments):
    assert pcow_table(arguments.split()) == 2


def test_the_program_reads_standard_input_and_tells_what_it_did(lake):
    command = ["pcow-table", "delete", *lake.create(ROWS).command_line]
    done = subprocess.run(
        [*command, "--key", "id", "--from", "-"], input=b"id\n2\n", capture_output=True, check=True
    )
    assert b"1 row deleted\n" in done.stdout
    assert f"snapshot {lake.version}\n" in done.stdout.decode()
    assert lake.column("id") == [1, 3]


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("10", "9.5"),
        (10**40 + 1, 10**40),
        ("2024-01-01T09:00:00Z", "2024-01-01T10:00:00+02:00"),
        ("2024-01-01 09:00:00.000000002", "2024-01-01T09:00:00.000000001"),
        ("0/10000010", "0/FFFFFF0"),
    ],
)
def test_events_in_text_are_ordered_by_what_they_mean(lake, run, tmp_path, later, earlier):
    (tmp_path / "a").write_text(f"id,code,at\n1,later,{later}\n1,earlier,{earlier}\n")
    run("update", "--key", "id", "--from", tmp_path / "a", "--order-by", "at")
    assert lake.column("code") == ["later", "b", "c"]


def test_a_column_that_comes_twice_is_named(run, tmp_path):
    (tmp_path / "a").write_text("id,id\n1,2\n")
    assert '"id": the header has it twice' in run(
        "delete", "--key", "id", "--from", tmp_path / "a", status=1
    )


def test_a_receipt_has_the_fields_of_its_golden_file_and_sets_that_aside(lake, run, tmp_path):
    golden = program.ROOT / "tests/golden/table-receipt-1.json"
    receipt = shutil.copy(golden, tmp_path / "receipt")
    run("forget", "--where", "id=1", "--receipt", receipt, status=3)
    assert (tmp_path / "receipt.1").read_bytes() == golden.read_bytes()
    ours, kept = json.loads(receipt.read_text()), json.loads(golden.read_text())
    assert {name: type(ours[name]) for name in kept} == {name: type(kept[name]) for name in kept}
    assert (ours["format"], ours["version"]) == (kept["format"], kept["version"])


def test_a_receipt_replaces_no_file(lake, run, tmp_path):
    request, receipt = tmp_path / "request", tmp_path / "receipt"
    request.write_text("id\n1\n")
    asked = "forget", "--key", "id", "--from", request, "--receipt"
    assert "is not a receipt" in run(*asked, shutil.copy(request, tmp_path / "other"), status=1)
    assert "cannot write" in run(*asked, tmp_path / "absent/receipt", status=1)
    run("forget", "--where", "absent=1", "--receipt", receipt, status=1)
    assert (lake.column("id"), receipt.exists()) == ([1, 2, 3], False)
    run(*asked, receipt, status=3)
    run(*asked, receipt, status=3)
    saved = [json.loads((tmp_path / name).read_text()) for name in ("receipt.1", "receipt")]
    assert [report["rows_deleted"] for report in saved] == [1, 0]
    assert (saved[0]["key"], saved[0]["purged"]) == (["id"], False)


def test_limits_hold_for_the_tables_files(lake, run):
    assert "columns" in run("delete", "--where", "id=1", "--limit", "columns=2", status=1)
    assert run("delete", "--where", "id=1", "--limit", "columns=3")["rows_deleted"] == 1


def test_a_commit_whose_outcome_is_unknown_has_status_4(lake, monkeypatch):
    lake.create(ROWS).lose_replies(monkeypatch, commits=False)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    assert pcow_table(["delete", *lake.command_line, "--where", "id=1"]) == 4


def test_json_fields_are_as_recorded(run):
    runs = [
        ("index build", "--key", "id"),
        ("update --dry-run", "--where", "id=1", "--set", "tip=5"),
        ("update", "--where", "id=1", "--set", "tip=5"),
        ("upsert", "--where", "id=4", "--set", "tip=5"),
        ("delete", "--where", "id=2"),
        ("forget", "--where", "code=c"),
        ("forget --purge", "--where", "code=c"),
    ]
    facts = []
    for command, *arguments in runs:
        printed = run(command, *arguments, status=3 if command == "forget" else 0)
        facts += interface.field_facts(printed, command + " ")
    # The rest are those of a directory, which has its own record.
    assert set((interface.RECORDS / "table-json.txt").read_text().splitlines()) <= set(facts)


def test_a_crash_after_the_commit_leaves_the_counts_beside_the_receipts_place(
    lake, run, tmp_path, monkeypatch
):
    def crash(*arguments, commit=Adapter.commit):
        commit(*arguments)
        raise SystemExit

    (out := tmp_path / "out").mkdir()
    asked = "forget", "--where", "id=2", "--purge", "--receipt", out / "r"
    with monkeypatch.context() as patch:
        patch.setattr(Adapter, "commit", crash)
        with pytest.raises(SystemExit):
            run(*asked)
    assert lake.column("id") == [1, 3]
    left = json.loads((out / "r.unfinished").read_text())
    assert (left["rows_deleted"], left["complete"]) == (1, False)
    logs = [path for path in tmp_path.rglob("*.json") if out not in path.parents]
    assert any(left["operation_id"] in path.read_text() for path in logs)
    assert run(*asked)["complete"]
    assert sorted(path.name for path in out.iterdir()) == ["r", "r.unfinished"]

"""Forget when it is killed, and when the commit is the caller's."""

import json
import os
import signal

import pyarrow as pa
import pyarrow.parquet as pq
from support import program, traces

import parquet_cow

ALICE, MARK = "alice.QX7Z@example.org", b"QX7Z"
SUBJECTS = pa.table({"email": [ALICE]})


def make_table(folder):
    """A file that loses a row, one that goes, one with a stale category, and a clean one."""
    folder.mkdir(parents=True)
    stale = pa.DictionaryArray.from_arrays(pa.array([1], pa.int32()), [ALICE, "cy"])
    for name, rows in {"a": ["bob", ALICE], "b": [ALICE], "c": stale, "d": ["di"]}.items():
        pq.write_table(pa.table({"email": rows}), folder / f"{name}.parquet")
    return folder


def emails(paths):
    return sorted(email for path in paths for email in pq.read_table(path)["email"].to_pylist())


def test_after_a_kill_at_any_step_the_same_command_completes_it(tmp_path):
    def attempt(name, **trip):
        folder = make_table(tmp_path / name / "table")
        schema = pa.schema({"email": pa.string()}, {"owner": ALICE})
        pq.write_metadata(schema, folder / "_common_metadata")
        program.run("index", "build", folder, "--key", "email")
        command = ["forget", folder, "--where", f"email={ALICE}", "--threads", 1]
        env = trip | {"LD_PRELOAD": str(program.BUILD / "tests/c/libtrip.so")}
        return folder, command, program.run(*command, status=None, env=env).returncode

    assert attempt("whole", TRIP_LOG=str(tmp_path / "log"))[2] == 0
    steps = len((tmp_path / "log").read_text().splitlines())
    assert steps > 10
    for step in range(1, steps + 1):
        folder, command, status = attempt(str(step), TRIP_AT=str(step), TRIP_SIGNAL="9")
        assert status == -signal.SIGKILL
        assert program.report(*command)["complete"]
        assert not traces.found(folder.parent, [MARK])
        assert emails(folder.iterdir()) == ["bob", "cy", "di"]


def test_an_output_takes_its_name_last_and_a_failure_spares_the_file_there(tmp_path):
    source, output = make_table(tmp_path / "table") / "a.parquet", tmp_path / "out" / "a.parquet"
    output.parent.mkdir()
    command = ["forget", source, "--where", f"email={ALICE}", "--output", output, "--threads", 1]
    trip = {"LD_PRELOAD": str(program.BUILD / "tests/c/libtrip.so")}
    program.run(*command, env=trip | {"TRIP_LOG": str(tmp_path / "log")})
    steps = (tmp_path / "log").read_text().splitlines()
    (naming,) = [number for number, step in enumerate(steps, 1) if step.endswith(str(output))]
    assert naming == len(steps) - 1, "only the flush of the directory follows"
    assert emails(output.parent.iterdir()) == ["bob"]
    output.write_text("earlier")
    for step in range(1, naming + 1):
        program.run(*command, status=1, env=trip | {"TRIP_AT": str(step)})
        assert program.snapshot(output.parent) == {"a.parquet": b"earlier"}


def test_an_output_follows_a_link_and_replaces_nothing_but_a_file(tmp_path):
    source = make_table(tmp_path / "table") / "a.parquet"
    command = ["forget", source, "--where", f"email={ALICE}", "--output"]
    (tmp_path / "real").touch()
    (tmp_path / "link").symlink_to("real")
    program.run(*command, tmp_path / "link", "--receipt", tmp_path / "receipt")
    assert emails([tmp_path / "real"]) == ["bob"]
    (file,) = json.loads((tmp_path / "receipt").read_text())["files"]
    assert file["written_to"] == str(tmp_path / "link")
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in program.refusal(*command, tmp_path / "pipe")
    assert "nowhere/out: cannot" in program.refusal(*command, tmp_path / "nowhere/out")


def test_a_list_of_files_is_staged_and_left_alone(tmp_path):
    folder, stage = make_table(tmp_path / "table"), tmp_path / "stage"
    (folder / "_delta_log").mkdir()
    (folder / "_delta_log" / "0.json").write_text(ALICE)
    before, files = program.snapshot(folder), sorted(folder.glob("*.parquet"))
    listed = parquet_cow.Dataset(None, files=files)
    report = parquet_cow.forget(listed, SUBJECTS, key="email", stage_directory=stage, receipt=True)

    assert program.snapshot(folder) == before
    assert report.complete
    staged = [file.staged_path for file in report.change.files]
    assert [path is None for path in staged] == [False, True, False]
    assert emails(stage.iterdir()) == ["bob", "cy"]
    assert not traces.found(stage, [MARK])
    receipt = json.loads(report.receipt)
    assert (receipt["committed"], [file["written_to"] for file in receipt["files"]]) == (
        False,
        staged,
    )
    found = parquet_cow.audit(listed, SUBJECTS, key="email").traces
    assert {trace.path for trace in found} == set(map(str, files[:3]))

"""pcow on a table: it hands over to pcow-table, or says what is missing."""

import json
import os
import signal
import subprocess
import sys

import deltalake
import pytest
from support import lakes, program

ROWS = {"id": [1, 2, 3], "code": ["a", "b", "c"]}
TABLES = [(["t"], "delta"), (["lake.t", "--catalog", "prod"], "iceberg")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, in which "t" has a log."""
    (tmp_path / "t/_delta_log").mkdir(parents=True)
    (tmp_path / "t/_delta_log/0.json").touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def echo(folder):
    """An environment whose pcow-table prints its arguments and its input."""
    (folder / "pcow-table").write_text('#!/bin/sh\nprintf "<%s>" "$@"\n/bin/cat\nexit 7\n')
    (folder / "pcow-table").chmod(0o755)
    return {"PATH": str(folder)}


@pytest.mark.parametrize("table", [["t"], ["t/"], ["a", "--catalog=b"], ["a", "--option", "b=c d"]])
def test_arguments_input_and_status_pass_unchanged(echo, table):
    words = ["delete", *table, "--key", "id", "--from", "-"]
    done = program.run(*words, input=b"id\n1\n", env=echo, status=7)
    assert done.stdout == "".join(f"<{word}>" for word in words) + "id\n1\n"


def test_a_log_in_a_bucket_is_found(echo, s3):
    s3.put("t.parquet/_delta_log/0.json", b"{}")
    program.run("get", s3.url("t.parquet"), "--where", "id=1", env=echo, status=7)
    program.run("inspect", s3.url("t.parquet/"), env=echo, status=7)


def test_a_table_and_its_batch_are_reached_with_the_tables_settings(
    kind, s3, tmp_path, monkeypatch
):
    s3.options["endpoint"] = f"http://127.0.0.1:{s3.server.port}"
    lake = kind(tmp_path, s3).create(ROWS)
    options = [f"--option={name}={value}" for name, value in lake.storage.items()]
    batch = "--key", "id", "--from", s3.put("batch", b"id\n2\n")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "nobody")
    assert program.pcow_table(["delete", *lake.command_line, *options, *batch]) == 0
    assert lake.column("id") == [1, 3]


def test_the_settings_that_serve_files_serve_a_delta_table(s3, tmp_path):
    s3.options["endpoint"] = f"http://127.0.0.1:{s3.server.port}"
    lake = lakes.Delta(tmp_path, s3).create(ROWS)
    assert program.report("get", lake.directory, "--where", "id=2")["rows_matched"] == 1


def test_a_warning_of_a_forget_quotes_no_other_library(tmp_path, monkeypatch, caplog):
    def fail(_):
        raise OSError("cannot write Annabelle")

    rows, often = {"name": ["Annabelle", "Bo"]}, {"delta.checkpointInterval": "1"}
    lake = lakes.Delta(tmp_path).create(rows, properties=often)
    monkeypatch.setattr(deltalake.DeltaTable, "create_checkpoint", fail)
    assert program.pcow_table(["forget", lake.directory, "--where", "name=Annabelle"]) == 3
    assert "StorageError" in caplog.text
    assert "Annabelle" not in caplog.text


def test_files_are_not_handed_over(echo, parquet):
    path = parquet(ROWS)
    assert program.report("delete", path, "--where", "id=1", env=echo)["rows_deleted"] == 1


@pytest.mark.parametrize(("table", "extra"), TABLES)
def test_what_is_missing_is_named_with_its_install_command(folder, table, extra):
    command, advice = ["get", *table, "--where", "id=1"], f"pip install 'parquet_cow[{extra}]'"
    said = program.refusal(*command, env={"PATH": str(folder)})
    assert "pcow-table" in said
    assert advice in said
    # With no site packages there is the package, and none of its extras.
    bare = [sys.executable, "-S", program.BUILD / "python/pcow-table"]
    done = subprocess.run([*bare, *command], capture_output=True, text=True)
    assert (done.returncode, advice in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("get t --rows 0", "--rows"),
        ("delete t --where id=1 --output o", "--output"),
        ("recover t", "recover"),
    ],
)
def test_what_a_table_cannot_do_is_refused_by_name(echo, words, named):
    said = program.refusal(*words.split(), env=echo)
    assert named in said
    assert "table" in said


def test_a_wrong_option_is_not_repeated():
    assert "hunter2" not in program.run("verify", "t", "--option", "hunter2", status=2).stderr


def test_the_commands_that_read_see_only_live_files(lake, capfd):
    def report(*words):
        assert program.pcow_table([*words, *lake.command_line, "--json"]) == 0
        return json.loads(capfd.readouterr().out)

    lake.create(ROWS).delete({"id": [1]})
    (file,) = report("inspect")["files"]
    assert (file["rows"], report("verify")["rows_checked"]) == (2, 2)
    assert report("index", "status")["indexes"] == []
    report("index", "build", "--key", "id")
    assert [index["rows"] for index in report("index", "status")["indexes"]] == [2]
    (found,) = report("index", "lookup", "--where", "id=3")["rows"]
    assert (found["path"], found["row"]) == (file["path"], 1)
    assert report("get", "--where", "id=3")["rows"] == [{"id": 3, "code": "c"}]


def test_an_interrupt_ends_the_wait_for_a_batch(lake, tmp_path):
    os.mkfifo(batch := tmp_path / "batch")
    words = ["delete", *lake.create(ROWS).command_line, "--key", "id", "--from", batch]
    with subprocess.Popen([program.PROGRAM, *words]) as child, open(batch, "w"):
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == -signal.SIGINT
    assert lake.column("id") == [1, 2, 3]


def test_the_package_loads_no_glib():
    script = "import parquet_cow; print(open('/proc/self/maps').read())"
    assert b"libglib" not in subprocess.check_output([sys.executable, "-c", script])

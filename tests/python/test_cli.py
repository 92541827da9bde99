"""The command line itself: usage, exit statuses, what is printed where, and its manual."""

import contextlib
import fcntl
import json
import os
import pty
import re
import subprocess

import pandas as pd
import pyarrow.parquet as pq
import pytest
from support import lake, program

pytestmark = pytest.mark.sanitized


@pytest.fixture
def path(parquet):
    return parquet({"id": [1, 2, 3], "name": list("abc")})


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("updte T", 'did you mean "update"'),
        ("update", "needs a path"),
        ("update T T", "one path"),
        ("update T --set name=x", "say which rows"),
        ("update T --where id=1", "say what to change"),
        ("update T --where id --set name=x", "COL=VALUE"),
        ("update T --where id=1 --set name=x --set name=y", "twice"),
        ("update T --where id=1 --set name=x --ouput o", "did you mean --output"),
        ("upsert T --from b.csv", "--from needs --key"),
        ("delete T", "say which rows"),
        ("delete T --key id", "--key needs --from"),
        ("delete T --rows 1 --where id=1", "does not go with"),
        ("delete T --where id=1 --set name=x", "does not take --set"),
        ("delete T --where id=1 --threads 0", "--threads"),
        ("delete T --where id=1 --output", "needs a value"),
        ("index T", "build|status|lookup"),
    ],
)
def test_wrong_usage_exits_with_2(path, words, cause):
    before = path.read_bytes()
    done = program.run(*[path if word == "T" else word for word in words.split()], status=2)
    assert cause in done.stderr
    assert (done.stdout, path.read_bytes()) == ("", before)


def test_the_manual_has_every_command_and_option():
    manual = (program.ROOT / "docs/cli.md").read_text()
    listed = program.run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [re.split(r"  +", line.strip())[0] for line in listed.splitlines()]
    assert {"update", "index build", "recover"} <= set(commands)
    for command in commands:
        options = re.findall(r"^  (--[a-z-]+)", program.run(*command.split(), "-h").stdout, re.M)
        assert "--help" in options
        assert [word for word in (f"pcow {command}", *options) if word not in manual] == []


def test_help_groups_options_by_job_and_has_no_empty_group():
    told = program.run("delete", "--help").stdout
    assert re.search(r"^Which rows:\n(  .*\n)*  --where ", told, re.M)
    assert re.findall(r"^(.*):\n(?!  --)", told, re.M) == []
    assert "Change streams:" in told
    assert "Which rows:" not in program.run("recover", "-h").stdout


def test_a_change_says_what_it_did(path):
    done = program.run("upsert", path, "--key", "id", "--from", "-", input=b"id,name\n1,x\n4,y\n")
    assert done.stdout.startswith("1 row updated, 1 row inserted\n1 file rewritten: ")
    assert done.stderr == ""


def test_no_match_is_said_and_is_no_failure(path):
    done = program.run("delete", path, "--where", "id=9")
    assert done.stdout == "no row matched, 1 key unmatched\nno file changed\n"
    done = program.run("get", path, "--where", "id=9")
    assert (done.stdout, done.stderr) == ("", "pcow: no row matched\n")


def test_an_empty_batch_changes_nothing(path, parquet):
    batch = parquet(pq.read_table(path).slice(0, 0), "batch.parquet")
    for verb in ("update", "upsert", "delete"):
        assert lake.counts(program.report(verb, path, "--key", "id", "--from", batch)) == {}


def test_the_report_has_the_documented_fields(path):
    report = program.report("update", path, "--where", "id=1", "--set", "name=x", "--dry-run")
    manual = (program.ROOT / "docs/cli.md").read_text()
    fields = [*report, *report["files"][0]]
    assert {"rows_updated", "keys_unmatched", "files_rewritten", "pages_copied"} <= set(fields)
    assert [field for field in fields if f"`{field}`" not in manual] == []
    assert [chunk["column"] for chunk in report["files"][0]["chunks"]] == ["name"]


def test_what_get_prints_can_be_upserted_elsewhere(path, parquet):
    other = parquet({"id": [2], "name": ["old"]}, "other.parquet")
    printed = program.run("get", path, "--rows", "1-2").stdout
    program.run("upsert", other, "--key", "id", "--from", "-", input=printed.encode())
    assert pq.read_table(other).to_pydict() == {"id": [2, 3], "name": ["b", "c"]}


def test_a_parquet_batch_may_come_through_a_pipe(path, parquet):
    batch = parquet({"id": [2]}, "batch.parquet").read_bytes()
    assert program.report("delete", path, "--key", "id", "--from", "-", input=batch)["rows_deleted"]


def test_text_stays_text(parquet):
    path = parquet({"a=b": ["k=1"], "c,d": ["x"]}, 'a "b" %s.parquet')
    text = 'say "hi", \\ %n\n😀'
    report = program.report("update", path, "--where", r"a\=b=k=1", "--set", f"c,d={text}")
    assert report["files"][0]["path"] == str(path)
    assert json.loads(program.run("get", path, "--rows", "0").stdout) == {"a=b": "k=1", "c,d": text}


def test_set_takes_null_as_text_and_set_null_as_null(path):
    program.run("update", path, "--where", "id=1", "--set", "name=null")
    program.run("update", path, "--where", "id=2", "--set-null", "name")
    assert pq.read_table(path)["name"].to_pylist() == ["null", None, "c"]


@pytest.mark.parametrize("rows", [["--where", "id=1"], ["--rows", "0"]])
def test_set_takes_json_for_a_nested_column(parquet, rows):
    path = parquet({"id": [1], "a": [[1]], "text": [""], "user": [{"n": 1, "tags": ["x"]}]})
    values = ["A=[1, null, 3]", "text=[1,  2]", 'user.tags=["y", "z"]']
    program.run("update", path, *rows, *(f"--set={value}" for value in values))
    program.run("update", path, *rows, "--set", 'user={"n": 2}')
    expected = {"id": 1, "a": [1, None, 3], "text": "[1,  2]", "user": {"n": 2, "tags": ["y", "z"]}}
    assert pq.read_table(path).to_pylist() == [expected]
    for value in ("a=[1,", 'a=["x"]', "a={}"):
        said = program.refusal("update", path, *rows, "--set", value)
        assert 'column "a' in said
        assert "line" not in said


def test_only_a_name_that_is_close_is_suggested(parquet):
    path = parquet({"ic": [1], "name": ["a"]})
    assert 'nearest is "name"' in program.refusal("delete", path, "--where", "nmae=1")
    assert program.refusal("delete", path, "--where", "rid=1").endswith('no column "rid"\n')


@pytest.mark.parametrize("rows", [["--key", "id"], ["--rows", "2,0,1"]])
def test_the_unnamed_index_of_a_pandas_batch_is_set_only_where_the_table_has_one(path, rows):
    batch = path.with_name("batch.parquet")
    pd.DataFrame({"id": [3, 1, 2], "name": list("zxy")}, [7, 5, 9]).to_parquet(batch)
    assert "__index_level_0__" in pq.read_schema(batch).names
    program.run("update", path, *rows, "--from", batch)
    assert pq.read_table(path).to_pydict() == {"id": [1, 2, 3], "name": list("xyz")}
    pd.read_parquet(path).set_axis([0, 4, 1]).to_parquet(path)
    program.run("update", path, *rows, "--from", batch)
    assert list(pd.read_parquet(path).index) == [5, 9, 7]


@pytest.mark.parametrize("spelling", [".", "./", "../t", "../t//"])
def test_a_directory_may_be_spelt_in_any_way(tmp_path, spelling):
    root = lake.write(tmp_path / "t", {"p=1/a.parquet": {"id": [1]}})
    (root / "_metadata").touch()
    program.run("update", spelling, "--where", "id=1", "--set", "p=2", cwd=root)
    assert lake.names(tmp_path) == ["t/p=2/part-pcow-00000.parquet"]


def test_a_directory_with_no_data_is_refused(tmp_path):
    assert "no Parquet file" in program.refusal("delete", tmp_path, "--where", "id=1")
    assert os.listdir(tmp_path) == []


def test_long_work_shows_progress_on_a_terminal_and_ctrl_c_ends_it(path):
    terminal, end = pty.openpty()
    command = [program.PROGRAM, "delete", path, "--where", "id=1"]
    with open(path) as lock, contextlib.closing(os.fdopen(terminal, "rb", 0)) as screen:
        fcntl.flock(lock, fcntl.LOCK_EX)
        waiting = subprocess.Popen(command, stderr=end, env=os.environ | {"TERM": "xterm"})
        os.close(end)
        shown = b""
        while b"\rwaiting for another writer" not in shown:
            shown += screen.read(99)
        waiting.send_signal(2)
        assert waiting.wait(60) == -2
    assert pq.read_table(path).num_rows == 3

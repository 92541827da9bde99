"""Batches that are compressed, a directory, empty or under other names; and what `get` writes."""

import gzip
import math
import uuid
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program

pytestmark = pytest.mark.sanitized


@pytest.fixture
def path(parquet):
    return parquet({"id": [1, 2], "name": ["a", "b"], "n": [0.0, 0.0]})


def rows(path):
    return [tuple(row.values()) for row in pq.read_table(path).to_pylist()]


def as_parquet(**columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.fixture
def batch(tmp_path):
    def make(files):
        folder = tmp_path / uuid.uuid4().hex
        folder.mkdir()
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return ["--key", "id", "--from", folder]

    return make


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_a_compressed_batch_is_read_whole_or_refused(path, pack):
    words, long = ["upsert", path, "--key", "id", "--from", "-"], "x" * 300_000
    packed = pack(b"id,name\n1,") + pack(f"{long}\n3,c\n".encode())
    for damaged in (packed[:-3], packed + b"4,d\n"):
        assert "cannot undo" in program.refusal(*words, input=damaged)
    program.run(*words, input=packed)
    program.run(*words, input=pack(as_parquet(id=[2], n=[5])))
    assert rows(path) == [(1, long, 0), (2, "b", 5), (3, "c", None)]


def test_the_texts_of_a_directory_come_in_the_order_of_their_numbers(path, batch):
    files = {
        "part-10.csv.gz": gzip.compress(b"seq;id;n\n1;1;2,5\n"),
        "part-9.csv": b"id,n,name,seq\n1,9,x,1\n",
        "hour=1/more.jsonl.zst": zstd(b'{"id": 3, "seq": 1, "n": "1,234.5"}\n'),
        "_SUCCESS": b"{}",
        ".part-9.csv.crc": b"\0",
        "_temporary/0/part-11.csv": b"id,n,seq\n1,-1,9\n",
    }
    program.run("upsert", path, *batch(files), "--order-by", "seq")
    assert rows(path) == [(1, "x", 2.5), (2, "b", 0), (3, None, 1234.5)]


def test_nested_cells_keep_their_meaning_across_files(parquet, batch):
    user = {"x": 0, "y": 0}
    path = parquet({"id": [1, 2, 3], "tags": [[0]] * 3, "user": [user] * 3})
    files = {
        "a": b'{"id": 1, "tags": [1, 2], "user": {"x": 1}}',
        "b": b'{"id": 2, "user": {"y": 2}, "tags": [3]}\n{"id": 3, "user": null}',
    }
    program.run("update", path, *batch(files))
    assert rows(path) == [(1, [1, 2], user | {"x": 1}), (2, [3], user | {"y": 2}), (3, [0], None)]


def test_the_parquet_files_of_a_directory_are_one_batch(path, batch):
    none = as_parquet(id=[], n=[])
    files = {"0": none, "1": as_parquet(id=[1], n=[5]), "2": as_parquet(id=[3], n=[6]), "3": none}
    program.run("upsert", path, *batch(files))
    assert rows(path) == [(1, "a", 5), (2, "b", 0), (3, None, 6)]


def test_a_directory_in_s3_is_a_batch(path, s3):
    s3.put("in/1.csv.gz", gzip.compress(b"id,n\n1,5\n"))
    s3.put("in/2.csv", b"id,n\n2,6\n")
    words = ["update", path, "--key", "id", "--from"]
    for absent in ("out", "out/"):
        assert "out" in program.refusal(*words, s3.url(absent))
    program.run(*words, s3.url("in"))
    assert rows(path) == [(1, "a", 5), (2, "b", 6)]
    program.run("get", path, "--rows", "1", "--output", s3.url("out.csv"))
    assert s3.get("out.csv") == b"id,name,n\n2,b,6.0\n"


@pytest.mark.parametrize(
    ("files", "parts"),
    [
        ({"a": b"id,n\n1,1\n", "b": b"id,n\n\n2,lots\n"}, ["lots", "line 3 of", "/b)"]),
        ({"a": b"id,n\n1,1\n", "b": b"id,n\n2\n"}, ["/b: line 2"]),
        ({"a": as_parquet(id=[1]), "b": as_parquet(id=[2, None])}, ["row 1 of", "/b)"]),
        ({"a": as_parquet(id=[1]), "b": as_parquet(id=[2], n=[1])}, ["/b: its columns differ"]),
        ({"a": as_parquet(id=[1]), "b": b"id\n2\n"}, ["all Parquet, or all text"]),
        ({"name=x/a": b"id\n7\n"}, ['partitioned by "name"']),
        ({"_delta_log/0.json": b"{}", "a": as_parquet(id=[1])}, ["belongs to a table"]),
    ],
)
def test_a_fault_in_a_directory_is_named_by_its_file(path, batch, files, parts):
    before = path.read_bytes()
    said = program.refusal("upsert", path, *batch(files))
    assert [part for part in parts if part not in said] == []
    assert path.read_bytes() == before


def test_an_empty_batch_succeeds_unless_all_would_be_missing(path, batch):
    before = path.read_bytes()
    sources = [(["--key", "id", "--from", "-"], t) for t in (b"", b"id\n", b"[]", zstd(b"\n"))]
    for words, text in [*sources, (batch({}), b""), (batch({"_SUCCESS": b"", "a": b""}), b"")]:
        for verb in ("upsert", "delete", "get"):
            program.run(verb, path, *words, input=text)
        assert "empty" in program.refusal("upsert", path, *words, "--delete-missing", input=text)
    assert path.read_bytes() == before


@pytest.mark.parametrize("command", [["forget"], ["verify", "--absent"]])
def test_a_failed_export_gives_no_proof(path, batch, command):
    words = [*command, path, "--key", "id", "--from", "-"]
    for text in (b"", b"\n", gzip.compress(b"")):
        assert "the batch is empty" in program.refusal(*words, input=text)
    for files in ({}, {"a": b"id\n9\n", "b": b""}):
        assert "empty" in program.refusal(*command, path, *batch(files))
    program.run(*words, input=b"id\n")
    program.run(*command, path, *batch({"a": b"id\n9\n", "_SUCCESS": b""}))


@pytest.mark.parametrize(
    "text",
    [
        b"Export\nuser no;name;Full Name\n1;5;x\n",
        b'{"name": 5, "User No": 1, "Full Name": "x"}',
        as_parquet(**{"User No": [1], "name": [5], "Full Name": ["x"]}),
    ],
    ids=["csv", "json", "parquet"],
)
def test_columns_are_renamed_all_at_once(path, text):
    renames = ["--rename=User No=id", "--rename=Full Name=name", "--rename=name=n"]
    words = ["update", path, "--key", "id", "--from", "-", *renames]
    assert '"nmae" to rename' in program.refusal(*words, "--rename=nmae=x", input=text)
    program.run(*words, input=text)
    assert rows(path) == [(1, "x", 5), (2, "b", 0)]
    program.run("forget", path, "--key", "id", "--from", "-", *renames, input=text)
    assert rows(path) == [(2, "b", 0)]


AWKWARD = {
    "id": range(6),
    "text, or not": ["", None, ' a,"b"\r\n', "NULL", "007", "\\N"],
    "real": [1.234, -0.0, math.inf, 1e300, None, 5e-324],
    "money": [Decimal("1.234"), None, *[Decimal("-1000.000")] * 4],
    "day": [date(2024, 3, 4), None] * 3,
    "at": [datetime(2024, 3, 4, 5, 6, 7, 8, timezone.utc), None] * 3,
    "clock": [time(1, 2, 3), None] * 3,
    "flag": [True, False, None] * 2,
    "raw": [b"", b"\0x", None] * 2,
    "token": pa.array([uuid.UUID(int=7).bytes, None] * 3, pa.uuid()),
    "tags": [[], None, [None, 'a"b']] * 2,
    "user": [{"n": None}, None, {"n": 1}] * 2,
    "map": pa.array([[("k", b"\xff")], [], None] * 2, pa.map_(pa.string(), pa.binary())),
}


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl"])
def test_what_get_writes_is_given_back_as_it_was(tmp_path, name):
    table, source, copy = pa.table(AWKWARD), tmp_path / "source", tmp_path / "copy"
    pq.write_table(table, source)
    pq.write_table(table.slice(0, 0), copy)
    source.chmod(0o600)
    for keys, count in (["--where", "id=9"], 0), (["--rows", "0-5"], 6):
        report = program.report("get", source, *keys, "--output", tmp_path / name)
        assert report == {"rows_matched": count}
        program.run("upsert", copy, "--key", "id", "--from", tmp_path / name)
    assert repr(rows(copy)) == repr(rows(source))
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o600


def test_get_writes_nothing_that_would_mislead_or_replace_the_data(tmp_path):
    (data := tmp_path / "data").mkdir()
    pq.write_table(pa.table({"id": [1, None], "raw": [b"\xff", None]}), file := data / "a.parquet")
    before = program.snapshot(tmp_path)
    for source, keys, output, cause in [
        (file, "--rows=0", tmp_path / "out.csv", "not UTF-8"),
        (file, "--rows=1", tmp_path / "out.csv", "all blank"),
        (file, "--rows=0", tmp_path / "out.xlsx", "tell the format"),
        (file, "--rows=0", file, "replace the data"),
        (data, "--where=id=1", data / "b.parquet", "a part of it"),
    ]:
        assert cause in program.refusal("get", source, keys, "--output", output)
    assert program.snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["part-1.parquet", "part-1.csv", "_temporary/0/part-1.csv"])
def test_a_directory_that_is_half_written_deletes_nothing(tmp_path, name):
    path, export = tmp_path / "t.parquet", tmp_path / "export"
    pq.write_table(pa.table({"id": [1, 2]}), path)
    (export / name).parent.mkdir(parents=True)
    (export / name).touch()
    pq.write_table(pa.table({"id": [1]}), export / "part-0.parquet")
    words = ["upsert", path, "--key", "id", "--from", export]
    assert name in program.refusal(*words, "--delete-missing")
    program.run(*words)


def test_a_link_that_leads_nowhere_is_a_missing_part(path, batch):
    words = batch({"day/a.csv": b"id\n1\n"})
    (words[-1] / ".lock").symlink_to("gone")
    program.run("get", path, *words)
    (words[-1] / "day/b.csv").symlink_to("gone")
    assert "day/b.csv" in program.refusal("upsert", path, *words, "--delete-missing")
    assert len(rows(path)) == 2

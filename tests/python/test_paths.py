"""Paths that are refused: those that would hide or replace other data, and foreign URLs."""

import json
import os
import re

import pyarrow as pa
import pytest
from support import program, proxy

import parquet_cow

ROWS = {"id": [1, 2], "tip": [1.0, 2.0]}
WRITERS = {
    "by key": ("update", "--where", "id=1", "--set", "tip=5", "--output"),
    "by position": ("delete", "--rows", "0", "--output"),
    "erased": ("forget", "--where", "id=1", "--output"),
    "receipt": ("forget", "--where", "id=1", "--receipt"),
}
writers = pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)


def write(writer, source, target, **options):
    return program.run(writer[0], source, *writer[1:], target, **options).stderr


def listings_below(s3, prefix):
    return [
        request
        for request in s3.proxy.requests
        if request.operation == "ListObjects" and request.query["prefix"] == [prefix]
    ]


def put_object_beside_prefix(s3, key, rows):
    """MinIO stops listing a prefix that has an object's name. Amazon does not, so the proxy gives
    the listing from before."""
    listing = s3.send("GET", query={"list-type": "2", "prefix": f"{key}/"})[1]
    s3.proxy.inject(
        lambda request: (
            request.operation == "ListObjects" and request.query["prefix"] == [f"{key}/"]
        ),
        lambda request, forward: proxy.Reply(200, {}, listing),
        times=None,
    )
    return s3.put_table(key, rows)


@writers
@pytest.mark.parametrize("key", ["trips", "trips/", "new/", ""])
@pytest.mark.sanitized
def test_nothing_is_written_under_the_name_of_a_prefix(s3, writer, key):
    source = s3.put_table("one.parquet", ROWS)
    s3.put_table("trips/day=1/part.parquet", ROWS)
    before = s3.snapshot()
    said = write(writer, source, s3.url(key), status=1)
    assert f"{s3.url(key)}: " in said
    assert "name an object" in said
    assert s3.snapshot() == before


@writers
def test_a_name_that_only_starts_like_a_prefix_costs_one_listing(s3, writer):
    source = s3.put_table("one.parquet", ROWS)
    s3.put_table("trips-2024/part.parquet", ROWS)
    write(writer, source, s3.url("trips"))
    assert s3.keys("trips") == ["trips", "trips-2024/part.parquet"]
    # A receipt is judged before the erasure, and again when it is written.
    assert len(listings_below(s3, "trips/")) == (2 if "--receipt" in writer else 1)


@writers
def test_a_writer_needs_no_right_to_list_its_target(s3, parquet, writer):
    s3.proxy.inject("ListObjects", proxy.refuse(403, "AccessDenied"), times=None)
    write(writer, parquet(ROWS), s3.url("out"))
    assert s3.keys() == ["out"]


def test_python_writes_nothing_under_the_name_of_a_prefix(s3, parquet):
    s3.put_table("trips/part.parquet", ROWS)
    source, target = parquet(ROWS), s3.url("trips")
    with pytest.raises(parquet_cow.InvalidArgumentError, match="is a prefix"):
        parquet_cow.delete(source, pa.table({"id": [1]}), key=["id"], output=target)
    with pytest.raises(parquet_cow.InvalidArgumentError, match="is a prefix"):
        parquet_cow.Storage().create(target, b"words")
    assert s3.keys() == ["trips/part.parquet"]


@pytest.mark.parametrize(
    "command",
    [("forget",), ("verify", "--absent"), ("delete",), ("update", "--set", "tip=5"), ("get",)],
    ids=lambda command: command[0],
)
def test_a_name_of_both_an_object_and_a_prefix_is_refused(s3, command):
    s3.put_table("trips/part.parquet", ROWS)
    url = put_object_beside_prefix(s3, "trips", {"id": [9], "tip": [9.0]})
    before = [s3.get("trips"), s3.get("trips/part.parquet")]
    said = program.refusal(*command, url, "--where", "id=1")
    assert f'{url}: this is both an object and a prefix: add "/"' in said
    assert [s3.get("trips"), s3.get("trips/part.parquet")] == before
    assert [r.query["max-keys"] for r in listings_below(s3, "trips/")] == [["2"]]


def test_a_slash_chooses_the_prefix_over_the_object(s3):
    s3.put_table("trips/part.parquet", ROWS)
    url = put_object_beside_prefix(s3, "trips", {"id": [1], "tip": [9.0]})
    found = program.run("get", url + "/", "--where", "id=1").stdout
    assert json.loads(found) == {"id": 1, "tip": 1.0}


def test_an_empty_folder_leaves_no_doubt_about_an_object(s3):
    s3.put("trips/", b"")
    program.run("delete", put_object_beside_prefix(s3, "trips", ROWS), "--where", "id=1")
    assert s3.table("trips")["id"].to_pylist() == [2]


@pytest.mark.parametrize("flag", ["--output", "--receipt"])
@pytest.mark.parametrize("spelling", ["keys.csv", "./keys.csv", "link"])
def test_the_batch_is_not_written_over(parquet, tmp_path, flag, spelling):
    source = parquet(ROWS)
    (tmp_path / "keys.csv").write_text("id\n1\n")
    (tmp_path / "link").symlink_to("keys.csv")
    before = program.snapshot(tmp_path)
    forget = ("forget", source, "--key", "id", flag, spelling, "--from")
    with open(tmp_path / "keys.csv") as piped:
        for batch in ("keys.csv", "-"):
            said = program.run(*forget, batch, cwd=tmp_path, stdin=piped, status=2).stderr
            assert f"{flag} and --from name the same file" in said
    assert program.snapshot(tmp_path) == before


def test_a_batch_in_s3_is_not_written_over(s3):
    source, batch = s3.put_table("one.parquet", ROWS), s3.put("tips.csv", b"id,tip\n1,5\n")
    said = program.run(
        "update", source, "--key", "id", "--from", batch, "--output", batch, status=2
    ).stderr
    assert "--output and --from name the same file" in said
    assert s3.get("tips.csv") == b"id,tip\n1,5\n"


def test_a_receipt_does_not_take_the_place_of_the_output(parquet, tmp_path):
    forget = ("forget", parquet(ROWS), "--where", "id=1")
    places = ("--output", "new", "--receipt", tmp_path / "new")
    said = program.run(*forget, *places, cwd=tmp_path, status=2).stderr
    assert "--receipt and --output name the same file" in said
    assert os.listdir(tmp_path) == ["table.parquet"]


def test_a_receipt_does_not_take_the_name_of_a_data_file(s3, parquet, tmp_path):
    local, remote = parquet(ROWS), s3.put_table("trips/part.parquet", ROWS)
    before = program.snapshot(tmp_path), s3.snapshot()
    for dataset, file in [(tmp_path, local), (s3.url("trips"), remote), (remote, remote)]:
        said = program.refusal("forget", dataset, "--where", "id=1", "--receipt", file)
        assert f"{file}: this exists, and is not a receipt" in said
    assert (program.snapshot(tmp_path), s3.snapshot()) == before


REMEDIES = {
    "s3a://lake/t": "write s3:// in its place",
    "s3n://lake/t": "write s3:// in its place",
    "S3://lake/t": "write s3:// in its place",
    "file:///data/t": "give the plain path",
    "file:/data/t": "give the plain path",
    "gs://lake/t": "AWS_ENDPOINT_URL",
    "abfs://lake/t": "AWS_ENDPOINT_URL",
    "http://127.0.0.1/t": "s3://bucket/key",
    "https://127.0.0.1/t": "s3://bucket/key",
}


@pytest.mark.parametrize(("url", "remedy"), REMEDIES.items())
def test_another_kind_of_url_is_refused_wherever_a_path_goes(parquet, tmp_path, url, remedy):
    source = parquet(ROWS)
    before = program.snapshot(tmp_path)
    for command in [
        ("inspect", url),
        ("verify", url),
        ("delete", url, "--where", "id=1"),
        ("delete", source, "--key", "id", "--from", url),
        ("index", "build", source, "--key", "id", "--index", url),
        *((writer[0], source, *writer[1:], url) for writer in WRITERS.values()),
    ]:
        done = program.run(*command, cwd=tmp_path, status=1)
        said = done.stdout + done.stderr
        assert f'{url}: "{url.partition(":")[0]}:" URLs are not supported' in said
        assert remedy in said
    assert program.snapshot(tmp_path) == before


def test_python_refuses_another_kind_of_url(parquet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, keys, url = parquet(ROWS), pa.table({"id": [1]}), "gs://lake/t"
    storage = parquet_cow.Storage()
    for call in [
        lambda: parquet_cow.File(url),
        lambda: parquet_cow.list_files(url),
        lambda: parquet_cow.list_files(parquet_cow.Dataset(None, files=[url])),
        lambda: parquet_cow.delete(source, keys, key=["id"], stage_directory=url),
        lambda: parquet_cow.Index(url, key=["id"]),
        lambda: storage.create(url, b""),
        lambda: storage.remove(url),
        lambda: storage.old_versions(url),
        lambda: storage.purge(url),
    ]:
        with pytest.raises(parquet_cow.UnsupportedError, match=re.escape(url)):
            call()
    assert os.listdir(tmp_path) == [source.name]


def test_a_colon_does_not_make_a_url(parquet, tmp_path):
    parquet(ROWS, "at:12.parquet")
    assert program.report("verify", "at:12.parquet", cwd=tmp_path)["rows_checked"] == 2

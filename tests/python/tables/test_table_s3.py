"""Tables in a bucket, reached with their own settings."""

import json

import pyarrow as pa
import pytest
from parquet_cow._tables.store import Store
from support.program import pcow_table
from support.s3 import KMS_KEY

from parquet_cow import Credentials, Storage, UnsupportedError

ROWS = {"id": [1, 2, 3], "p": ["a b", "a b", "c=%"], "name": ["Gone", "b", "c"]}


@pytest.fixture
def lake(kind, s3, tmp_path, monkeypatch):
    """The environment still leads to the test's server, but has keys that it refuses."""
    # The proxy is a thread, which cannot answer while deltalake holds the GIL.
    s3.options["endpoint"] = f"http://127.0.0.1:{s3.server.port}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.options["endpoint"])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "nobody")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "nothing")
    return kind(tmp_path, s3).create(ROWS, ["p"])


def test_changes_and_the_index_work_there(lake):
    lake.build_index()
    report = lake.upsert({"id": [1, 2, 9], "p": ["a b", "c=%", "é"], "name": ["x", "y", "z"]})
    assert (report.rows_moved, report.rows_inserted) == (1, 1)
    assert lake.delete({"id": [3]}).files_indexed == 0
    assert [tuple(row.values()) for row in lake.rows()] == [
        (1, "a b", "x"),
        (2, "c=%", "y"),
        (9, "é", "z"),
    ]


def test_a_table_is_created_there(lake, s3, monkeypatch):
    for name in ("access_key_id", "secret_access_key"):
        monkeypatch.setenv(f"AWS_{name.upper()}", s3.options[name])
    if lake.kind == "delta":
        place = lake.directory = s3.url("new")
    else:
        lake.name = "lake.new"
        place = lake.catalog, lake.name
    lake.adapter.upsert(place, pa.table(ROWS), key="id", create=True, partition_by="p")
    assert lake.rows() == pa.table(ROWS).to_pylist()


def test_old_versions_are_reported_and_purged(lake, s3):
    s3.keep_versions()
    lake.update({"id": [2], "name": ["d"]})
    s3.put(key := next(key for key in s3.keys("") if key.endswith(".parquet")), s3.get(key))
    assert "old_version" in {trace.place for trace in lake.forget({"id": [1]}).remaining}
    assert lake.forget({"id": [1]}, purge=True).remaining == ()
    assert not [key for key, version in s3.versions() if b"Gone" in s3.get(key, version)]
    assert lake.column("name") == ["d", "c"]


def test_a_purge_leaves_no_key_that_names_the_subjects_partition(lake, s3):
    s3.keep_versions()
    lake.append({"id": [4], "p": ["leaves"], "name": ["d"]})
    (key,) = (key for key in s3.keys("") if "leaves" in key)
    s3.put(key.rpartition("/")[0] + "/", b"")
    assert lake.forget({"p": ["leaves"]}, "p", purge=True).remaining == ()
    assert "leaves" not in str([s3.markers(), s3.versions()])
    assert lake.column("id") == [1, 2, 3]


def test_a_purge_removes_a_stray_file_there(lake, s3):
    (key,) = (k for k in s3.keys("") if k.endswith(".parquet") and b"Gone" in s3.get(k))
    stray = key.partition("p=")[0] + "left-by-a-crash.parquet"
    s3.put(stray, s3.get(key))
    assert lake.forget({"name": ["Gone"]}, "name", purge=True).remaining == ()
    assert stray not in s3.keys("")


def test_what_is_written_is_encrypted_as_the_table_says(lake, s3):
    before = set(s3.keys())
    lake.configure(
        iceberg={"s3.sse.type": "kms", "s3.sse.key": KMS_KEY},
        delta={"aws_server_side_encryption": "aws:kms", "aws_sse_kms_key_id": KMS_KEY},
    )
    lake.build_index()
    lake.upsert({"id": [1, 9], "p": ["a b", "q"], "name": ["x", "y"]})
    lake.forget({"id": [2]})
    # The catalog writes Iceberg's metadata files.
    written = [key for key in set(s3.keys()) - before if not key.endswith(".metadata.json")]
    assert set(map(s3.encryption, written)) == {KMS_KEY}
    assert lake.column("name") == ["x", "c", "y"]


def test_a_key_of_the_customers_own_is_refused_by_name(lake, s3):
    lake.configure(
        iceberg={"s3.sse.type": "custom", "s3.sse.key": "hush"},
        delta={"aws_sse_customer_key_base64": "hush"},
    )
    before = s3.keys()
    with pytest.raises(UnsupportedError, match=r"^(?!.*hush).*sse.*custom"):
        lake.delete({"id": [1]})
    assert s3.keys() == before


@pytest.mark.parametrize("through", ["a callback", "a profile"])
def test_listings_and_reads_have_the_librarys_settings(s3, tmp_path, monkeypatch, through):
    given = dict(s3.options)
    keys = {name: given.pop(name) for name in ("access_key_id", "secret_access_key")}
    storage = Storage(**given, credentials=lambda: Credentials(**keys))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "nothing")
    if through == "a profile":
        lines = (f"aws_{name} = {text}" for name, text in keys.items())
        (tmp_path / "config").write_text("\n".join(["[profile lake]", *lines]))
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        storage = Storage(profile="lake")
    for key in ("d/a", "d/e/", "d/e/b c=%", "d2"):
        s3.put(key, b"" if key.endswith("/") else b"text")
    store, folder = Store(storage), s3.url("d")
    store.write(f"{folder}/a", b"other")
    assert store.files(folder) == [f"{folder}/a", f"{folder}/e/b c=%"]
    assert storage.directories(folder) == [f"{folder}/e"]
    assert (storage.read(f"{folder}/a"), storage.read(s3.url("d2"), 2)) == (b"other", b"te")
    assert (storage.is_directory(folder), storage.stat(folder)) == (True, None)
    assert (storage.is_directory(s3.url("d2")), storage.stat(s3.url("d2")).size) == (False, 4)
    with pytest.raises(FileNotFoundError):
        storage.read(f"{folder}/absent")


def test_the_command_reaches_a_batch_and_a_receipt_there(lake, s3, capfd):
    options = [f"--option={n}={v}" for n, v in lake.storage.items()]
    asked = ["forget", *lake.command_line, *options, "--key=id", "--from", s3.put("a", b"id\n2\n")]
    asked.append("--purge")
    s3.put("kept/r", b"")
    assert [pcow_table([*asked, "--receipt", s3.url(key)]) for key in ("kept", "new/")] == [1, 1]
    assert lake.column("id") == [1, 2, 3]
    assert [pcow_table([*asked, "--receipt", s3.url("r")]) for _ in range(2)] == [0, 0]
    assert [json.loads(s3.get(key))["rows_deleted"] for key in ("r", "r.1")] == [1, 0]
    assert pcow_table([*asked, "--receipt", "s3://absent/r"]) == 1
    assert "absent" in capfd.readouterr().err
    assert lake.column("id") == [1, 3]


def test_a_table_that_is_a_whole_bucket_keeps_its_index_inside(kind, s3, tmp_path):
    s3.options["endpoint"] = f"http://127.0.0.1:{s3.server.port}"
    lake, bucket = kind(tmp_path, s3), f"s3://{s3.name}"
    if kind.kind == "delta":
        lake.directory = bucket
    else:
        lake.catalog.create_table(lake.name, pa.table(ROWS).schema, location=bucket)
    lake.append(ROWS)
    lake.build_index()
    assert s3.keys(".pcow/index/")
    assert lake.update({"id": [2], "name": ["d"]}).files_scanned == 0
    # The index has these letters too, in the paths of the files.
    lake.upsert({"id": [4], "p": ["q"], "name": ["bucket"]})
    assert lake.forget({"name": ["Gone", "bucket"]}, key="name", purge=True).remaining == ()
    assert lake.column("name") == ["d", "c"]


def test_an_unfinished_upload_is_reported(lake, s3):
    key = next(key for key in s3.keys("") if key.endswith(".parquet")) + ".new"
    s3.send("POST", key, {"uploads": ""})
    (trace,) = lake.forget({"id": [1]}, purge=True).remaining
    assert (trace.place, trace.path) == ("upload", s3.url(key))

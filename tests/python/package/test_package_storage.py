"""s3:// paths, with settings that the caller gives in place of the environment's."""

import json
import os
import pickle
import subprocess
import sys

import pyarrow as pa
import pytest
from support import proxy

import parquet_cow
from parquet_cow import Credentials, Dataset, File, Storage


@pytest.fixture
def bucket(s3, monkeypatch):
    """The environment leads to the same server, with a secret that it refuses."""
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    s3.put_table("people/0.parquet", {"id": [2, 1, 3]})
    return s3


def test_a_dataset_and_a_file_use_their_storage(bucket):
    storage = Storage(**bucket.options)
    with pytest.raises(parquet_cow.StorageError):
        parquet_cow.list_files(bucket.url("people"))
    parquet_cow.delete(
        Dataset(bucket.url("people"), storage=storage), pa.table({"id": [1]}), key="id"
    )
    edit = File(bucket.url("people/0.parquet"), storage=pickle.loads(pickle.dumps(storage))).edit()
    edit.delete([0])
    edit.save(bucket.url("copy.parquet"))
    assert bucket.table("people/0.parquet")["id"].to_pylist() == [2, 3]
    assert bucket.table("copy.parquet")["id"].to_pylist() == [3]
    assert bucket.options["secret_access_key"] not in repr(Dataset("a", storage=storage))


def test_credentials_come_from_a_callback(bucket):
    options = dict(bucket.options)
    given = Credentials(**{n: options.pop(n) for n in ("access_key_id", "secret_access_key")})
    url = bucket.url("people/0.parquet")
    rows = File(url, storage=Storage(**options, credentials=lambda: given)).read()
    assert pa.table(rows).num_rows == 3

    def refuse():
        raise RuntimeError("the vault is sealed")

    with pytest.raises(parquet_cow.StorageError, match="RuntimeError: the vault is sealed"):
        File(url, storage=Storage(**options, credentials=refuse))


_READ_WITH_THE_GIL = """
import datetime, faulthandler, json, sys
from ctypes import PYFUNCTYPE, POINTER, c_int, c_int64, c_void_p, py_object, pythonapi
from parquet_cow import Credentials, File, Storage
options = json.loads(sys.argv[2])
keys = {name: options.pop(name) for name in ("access_key_id", "secret_access_key")}
stale = Credentials(**keys, expires=datetime.datetime.now(datetime.timezone.utc))
rows = File(sys.argv[1], storage=Storage(**options, credentials=lambda: stale)).read(threads=4)
faulthandler.dump_traceback_later(60, exit=True)
capsule, array = rows.__arrow_c_stream__(), (c_int64 * 10)()
pythonapi.PyCapsule_GetPointer.restype = POINTER(c_void_p)
stream = pythonapi.PyCapsule_GetPointer(py_object(capsule), b"arrow_array_stream")
get_next = PYFUNCTYPE(c_int, c_void_p, c_void_p)(stream[1])
print(get_next(stream, array), array[0] > 0)
"""


def test_a_reader_that_holds_the_gil_lets_other_threads_renew_credentials(bucket):
    bucket.put_table("wide.parquet", {n: [os.urandom(1000) for _ in range(6000)] for n in "abcd"})
    arguments = [_READ_WITH_THE_GIL, bucket.url("wide.parquet"), json.dumps(bucket.options)]
    assert subprocess.check_output([sys.executable, "-c", *arguments]) == b"0 True\n"


def test_a_read_takes_any_stretch_of_a_file(bucket):
    storage, url = Storage(**bucket.options), bucket.url("digits")
    storage.create(url, b"0123456789")
    asked = [(3, 2), (None, 8), (5, 8), (1, 10), (1, 11)]
    found = [storage.read(url, most, offset=offset) for most, offset in asked]
    assert found == [b"234", b"89", b"89", b"", b""]


def test_a_small_file_is_created_once(bucket):
    storage = Storage(**bucket.options)
    storage.create(bucket.url("log/1"), b"first\0")
    with pytest.raises(parquet_cow.ConflictError):
        storage.create(bucket.url("log/1"), b"second")
    assert bucket.get("log/1") == b"first\0"
    storage.remove(bucket.url("log/1"))
    assert bucket.keys("log/") == []


def test_forget_purges_old_versions_on_request(bucket):
    bucket.keep_versions()
    storage, subjects = Storage(**bucket.options), pa.table({"id": [1]})
    people = Dataset(bucket.url("people"), storage=storage)
    assert not parquet_cow.forget(people, subjects, key="id").complete
    assert [old.path for old in storage.old_versions(people.path)] == [
        bucket.url("people/0.parquet")
    ]
    assert parquet_cow.forget(people, subjects, key="id", purge=True).complete
    assert [key for key, _ in bucket.versions() if key.startswith("people/")] == [
        "people/0.parquet"
    ]


def test_an_index_has_one_writer_and_is_read_by_ranges(bucket):
    storage, home = Storage(**bucket.options), bucket.url("index")
    ids = [n * 7919 % 500_009 for n in range(500_000)]
    url = bucket.put_table("large.parquet", {"id": ids})
    with (
        parquet_cow.Index(home, "id", storage=storage) as first,
        parquet_cow.Index(home, "id", storage=storage) as second,
    ):
        first.add(url, File(url, storage=storage))
        with pytest.raises(parquet_cow.ConflictError):
            second.add(url, File(url, storage=storage))
        first.commit()
    bucket.proxy.reset()
    with parquet_cow.Index(home, storage=storage) as index:
        found = index.lookup(pa.table({"id": [ids[123_456]]}))
        assert list(found[url].rows) == [123_456]
        assert bucket.proxy.traffic < index.describe().bytes / 10
        assert index.verify() == []
    assert bucket.keys("index/lock") == []


def write_by(call, bucket, storage):
    """Writes the object "new/manifest"."""
    source, path = bucket.url("people/0.parquet"), bucket.url("new/manifest")
    if call == "create":
        storage.create(path, b"text")
    elif call == "move":
        storage.move(source, path)
    else:
        with parquet_cow.Index(bucket.url("new"), "id", storage=storage) as index:
            index.add(source, File(source, storage=storage))
            index.commit()


def is_the_write(request):
    return (request.method, request.key) == ("PUT", "new/manifest")


@pytest.mark.parametrize("call", ["create", "move", "index"])
def test_a_write_that_lands_unconfirmed_is_no_plain_failure(bucket, call):
    def land_and_go_silent(request, forward):
        forward()
        bucket.proxy.inject(lambda _: True, proxy.hang_up, times=None)

    bucket.proxy.inject(is_the_write, land_and_go_silent)
    with pytest.raises(parquet_cow.CommitUnknownError):
        write_by(call, bucket, Storage(**bucket.options, attempts=1))
    assert "new/manifest" in bucket.keys("new/")


@pytest.mark.parametrize("call", ["create", "move"])
def test_a_refused_write_is_a_plain_failure(bucket, call):
    bucket.proxy.inject(is_the_write, proxy.refuse(403, "AccessDenied"))
    with pytest.raises(parquet_cow.StorageError):
        write_by(call, bucket, Storage(**bucket.options))
    assert bucket.keys() == ["people/0.parquet"]


def test_old_versions_stay_until_they_are_purged(bucket):
    bucket.keep_versions()
    storage = Storage(**bucket.options)
    bucket.put("log/a", b"first")
    (first,) = (version for key, version in bucket.versions() if key == "log/a")
    bucket.put("log/a", b"second")
    old = parquet_cow.OldVersion(path=bucket.url("log/a"), version_id=first, size=5)
    assert storage.old_versions(bucket.url("log")) == [old]
    assert bucket.get("log/a", first) == b"first"
    storage.purge(bucket.url("log"))
    assert [bucket.get(*kept) for kept in bucket.versions() if kept[0] == "log/a"] == [b"second"]


@pytest.mark.parametrize("where", ["disk", "bucket"])
def test_files_are_listed_read_moved_and_removed_alike_everywhere(where, s3, tmp_path):
    storage, top = Storage(**s3.options), s3.url("top") if where == "bucket" else f"{tmp_path}/top"
    assert (storage.files(top), storage.is_directory(top)) == ([], False)
    storage.make_directory(f"{top}/a/b")
    for name in ("a/b/deep", "a.x", "z"):
        storage.create(f"{top}/{name}", name.encode())
    listed = storage.files(top)
    assert [(one.path, one.size) for one in listed] == [
        (f"{top}/{name}", len(name)) for name in ("a.x", "a/b/deep", "z")
    ]
    assert [storage.stat(one.path) for one in listed] == listed
    assert [storage.stat(f"{top}/{name}") for name in ("a", "a/", "y", "z/y")] == [None] * 4
    assert [storage.is_directory(f"{top}/{name}") for name in "az"] == [True, False]
    assert storage.directories(top) == [f"{top}/a"]

    assert not storage.remove_directory(f"{top}/a/b")
    storage.move(f"{top}/a/b/deep", f"{top}/z")
    assert storage.stat(f"{top}/z").version != listed[2].version
    assert (storage.read(f"{top}/z"), storage.read(f"{top}/z", 3)) == (b"a/b/deep", b"a/b")
    assert storage.remove_directory(f"{top}/a/b")
    assert not storage.is_directory(f"{top}/a/b")
    storage.remove(f"{top}/z")
    with pytest.raises(FileNotFoundError):
        storage.read(f"{top}/z")
    assert storage.old_versions(top) == []


def test_a_listing_follows_links_but_not_round_a_circle(tmp_path):
    (tmp_path / "top").mkdir()
    (tmp_path / "far").mkdir()
    (tmp_path / "far/file").write_text("x")
    for name, target in {"out": "../far", "back": ".", "again": ".", "self": "self"}.items():
        (tmp_path / "top" / name).symlink_to(target)
    assert [one.path for one in Storage().files(tmp_path / "top")] == [f"{tmp_path}/top/out/file"]

"""What is written for a table is as open as the table's data, whatever the umask."""

import os
import stat
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.program import pcow_table
from support.s3 import KMS_KEY, UNDER_KMS

ROWS = {"id": [3, 1, 2], "day": [1, 1, 1], "v": [0, 0, 0]}
OWNER = (51001, 52000) if os.geteuid() == 0 else (os.geteuid(), os.getegid())


@contextmanager
def umask(mask):
    old = os.umask(mask)
    try:
        yield
    finally:
        os.umask(old)


def close(folder):
    for path in (folder, *folder.rglob("*")):
        os.chown(path, *OWNER)
        path.chmod(0o750 if path.is_dir() else 0o640)


def access(path):
    found = path.stat()
    return found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)


@pytest.mark.parametrize("mask", [0, 0o077])
def test_data_metadata_index_and_receipt_take_after_the_table(lake, tmp_path, mask):
    lake.create(ROWS, ["day"])
    close(Path(lake.directory))
    seen = set(tmp_path.rglob("*"))
    for command in (
        ["index", "build", *lake.command_line, "--key", "id"],
        ["upsert", *lake.command_line, "--where", "id=4", "--set", "day=2"],
        ["update", *lake.command_line, "--where", "id=1", "--set", "v=1"],
        ["forget", *lake.command_line, "--where", "id=2", "--purge", "--receipt", tmp_path / "r"],
    ):
        with umask(mask):
            assert pcow_table(list(map(str, command))) == 0
        new = set(tmp_path.rglob("*")) - seen
        assert new
        for path in new:
            assert access(path) == (*OWNER, 0o750 if path.is_dir() else 0o640), path
        seen |= new


def test_a_migrated_table_is_no_more_open_than_its_source(iceberg, tmp_path):
    from parquet_cow.iceberg import migrate

    pq.write_to_dataset(pa.table(ROWS), source := tmp_path / "hive", ["day"])
    close(source)
    with umask(0):
        migrate(source, iceberg.catalog, iceberg.name)
    written = [p for p in Path(iceberg.directory).rglob("*") if p.suffix in (".parquet", ".avro")]
    assert len(written) == 3
    assert {access(path) for path in written} == {(*OWNER, 0o640)}


def test_in_s3_new_data_takes_the_tags_and_all_take_the_key(kind, tmp_path, s3):
    # The proxy is a thread, which cannot answer while a library holds the GIL.
    s3.options["endpoint"] = f"http://127.0.0.1:{s3.server.port}"
    lake = kind(tmp_path, s3).create(ROWS, ["day"])
    (key,) = [key for key in s3.keys("") if key.endswith(".parquet")]
    s3.put(key, s3.get(key), UNDER_KMS | {"x-amz-tagging": "class=personal"})
    before = set(s3.keys())
    lake.upsert({"id": [1, 4], "v": [1, 1], "day": [1, 2]}, key="id")
    new = [key for key in set(s3.keys()) - before if not key.endswith(".metadata.json")]
    assert {s3.encryption(key) for key in new} == {KMS_KEY}
    tagged = [key for key in new if b"personal" in s3.send("GET", key, {"tagging": ""})[1]]
    assert [Path(key).suffix for key in tagged] == [".parquet"] * 2

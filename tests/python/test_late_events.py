"""The record of remembered deletes: its files, its times, and its place in the commit."""

import datetime
import itertools
import shutil
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import lake, program, proxy
from support.disk import Disk

import parquet_cow

pytestmark = pytest.mark.sanitized

STREAM = ("--order-by", "seq", "--op", "op")
GOLDEN = program.ROOT / "tests/golden/deletes-1"


@pytest.fixture
def path(parquet):
    return parquet({"id": [1, 2], "seq": [10, 10], "email": ["ann@example.org", "bo@example.org"]})


def send(path, *events, options=(), key="id"):
    """Each event is an operation, a key and an order."""
    rows = [{"op": op, key: value, "seq": seq} for op, value, seq in events]
    return lake.change("upsert", path, rows, *STREAM, *options, key=key)


def ids(path):
    return sorted(pq.read_table(path)["id"].to_pylist())


def state(path):
    return path.with_name(path.name + ".pcow")


def runs(path):
    return sorted(state(path).glob("_deletes/*/*"))


def tombstones(path):
    """The fingerprint's halves, the expiry and the order of each, as docs/formats.md has them."""
    found = []
    for run in runs(path):
        data = run.read_bytes()
        (at,) = struct.unpack_from("<I", data, 12)
        while at < len(data):
            high, low = struct.unpack_from("<QQ", data, at)
            expires = sum((byte & 127) << 7 * n for n, byte in enumerate(data[at + 16 : at + 21]))
            found.append((high, low, expires, data[at + 22 : at + 22 + data[at + 21]].decode()))
            at += 22 + data[at + 21]
    return found


def test_a_dry_run_and_an_output_heed_the_record_and_leave_it(path, tmp_path):
    send(path, ("d", 1, 30))
    before = program.snapshot(state(path))
    for options in (["--dry-run"], ["--output", tmp_path / "out.parquet"]):
        report = send(path, ("u", 1, 20), ("d", 2, 30), options=options)
        assert (report["rows_inserted"], report["rows_deleted"]) == (0, 1)
    assert program.snapshot(state(path)) == before


def test_the_record_outlives_the_indexes(path):
    program.run("index", "build", path, "--key", "id")
    send(path, ("d", 1, 30))
    program.run("index", "build", path, "--key", "id")
    shutil.rmtree(state(path) / "index")
    send(path, ("u", 1, 20))
    assert ids(path) == [2]


def test_the_time_is_an_option(path):
    send(path, ("d", 1, 30), options=["--remember-deletes", "0"])
    assert not state(path).exists()
    send(path, ("d", 5, 31))
    send(path, ("d", 6, 32), options=["--remember-deletes", "36h"])
    expiries = {order: expires for *_, expires, order in tombstones(path)}
    written = runs(path)[0].stat().st_mtime
    assert [round((expiries[order] - written) / 3600) for order in ("31", "32")] == [168, 36]
    send(path, ("c", 5, 1), options=["--remember-deletes", "0"])
    assert ids(path) == [2, 5]


def test_python_takes_the_time_as_a_timedelta_or_in_seconds(path):
    for key, time in enumerate([0, 7200, datetime.timedelta(days=2)]):
        batch = pa.table({"id": [key], "seq": [30 + key]})
        parquet_cow.delete(path, batch, key="id", order_by="seq", remember_deletes=time)
    written = runs(path)[0].stat().st_mtime
    assert sorted(round((each[2] - written) / 3600) for each in tombstones(path)) == [2, 48]


def test_a_stored_record_is_read_and_what_has_expired_goes(path):
    """Keys 3 and 5 were deleted at 30 for a century, and 4 and 6 for a second."""
    shutil.copytree(GOLDEN, state(path) / "_deletes")
    send(path, *[("c", key, 20) for key in (3, 4, 5, 6)], ("d", 8, 40), ("d", 9, 40))
    assert ids(path) == [1, 2, 4, 6]
    assert sorted(order for *_, order in tombstones(path)) == ["30", "30", "40", "40"]


@pytest.mark.parametrize(("offset", "cause"), [(8, "newer"), (20, "damaged"), (-1, "damaged")])
def test_a_record_that_cannot_be_read_stops_the_change(path, offset, cause):
    send(path, ("d", 1, 30))
    (run,) = runs(path)
    data = bytearray(run.read_bytes())
    data[offset] ^= 2
    run.write_bytes(data)
    said = lake.refusal("upsert", path, [{"id": 1, "seq": 20, "op": "u"}], *STREAM)
    assert cause in said
    assert run.name in said


def test_a_small_batch_leaves_a_large_record_as_it_is(path):
    send(path, *[("d", key, 30) for key in range(100, 5100)])
    (large,) = runs(path)
    for key in range(10, 26):
        send(path, ("d", key, 30))
    assert large in runs(path)
    assert len(runs(path)) <= 5
    send(path, *[("c", key, 20) for key in range(10, 5101)])
    assert ids(path) == [1, 2, *range(26, 100), 5100]


def test_the_record_is_no_more_open_than_the_data(path):
    path.chmod(0o600)
    send(path, ("d", 1, 30))
    assert [run.stat().st_mode & 0o077 for run in runs(path)] == [0]


@pytest.mark.parametrize("subject", ["id=1", "email=ann@example.org"])
def test_forget_takes_its_subjects_out_of_the_record_and_no_other(path, subject):
    send(path, ("d", 1, 30), ("d", 2, 31))
    if subject != "id=1":
        again = {"id": 1, "seq": 40, "email": "ann@example.org"}
        lake.change("upsert", path, [again], *STREAM[:2])
    whole = {order: (high, low) for high, low, _, order in tombstones(path)}
    program.run("forget", path, "--where", subject)
    left = {(high, low) for high, low, *_ in tombstones(path)}
    assert left == {whole["31"]}
    send(path, ("c", 2, 20), ("c", 3, 20))
    assert ids(path) == [3]


def test_a_loss_of_power_parts_no_delete_from_its_record(tmp_path, parquet):
    site = tmp_path / "site"
    root = lake.write(site / "t", {"a.parquet": {"id": [1, 2], "seq": [10, 10]}})
    send(root, ("d", 9, 30))
    disk = Disk(site, tmp_path / "vault")
    batch = parquet({"id": [1], "seq": [30]})
    during, afterwards = disk.watch("delete", root, "--key", "id", "--from", batch, *STREAM[:2])
    seen = set()
    for outcome in during | afterwards:
        disk.restore(outcome)
        program.run("recover", root)
        left = ids(root)
        report = send(root, ("u", 1, 20), ("u", 9, 20))
        assert (ids(root), report["rows_skipped"]) == (left, 3 - len(left)), outcome
        assert all(run.suffix == ".run" for run in runs(root))
        seen.add(len(left))
    assert seen == {1, 2}


def test_a_crash_in_s3_parts_no_delete_from_its_record(s3):
    url, seen = s3.url("t"), set()
    for allowed in itertools.count():
        s3.put_table("t/a.parquet", {"id": [1, 2], "seq": [10, 10]})
        writes = []

        def is_dead(request, writes=writes, allowed=allowed):
            writes += [request] * (request.method not in ("GET", "HEAD"))
            return len(writes) > allowed

        s3.proxy.inject(is_dead, proxy.hang_up, times=None)
        delete = ("delete", url, "--key", "id", "--from", "-", *STREAM[:2])
        batch = lake.lines([{"id": 1, "seq": 30}])
        program.run(*delete, input=batch, status=None, env={"AWS_MAX_ATTEMPTS": "1"})
        s3.proxy.reset()
        for key in s3.keys("t"):
            if key.endswith("/lock"):
                s3.send("DELETE", key)
        report = send(url, ("u", 1, 20))
        left = s3.table("t/a.parquet")["id"].to_pylist()
        assert (left, report["rows_skipped"]) in [([1, 2], 0), ([2], 1)], allowed
        assert not any(key.endswith(".new") for key in s3.keys("t"))
        seen.add(len(left))
        if len(writes) <= allowed:
            break
        for key in s3.keys("t"):
            s3.send("DELETE", key)
    assert seen == {1, 2}
    program.run("forget", url, "--where", "id=1")
    assert send(url, ("u", 1, 20))["rows_inserted"] == 1

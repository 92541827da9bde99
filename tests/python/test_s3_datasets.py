"""Datasets in S3: listings, the index, the lease, the journal, and old versions."""

import itertools
import json
import subprocess
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from support import program, proxy
from support.s3 import KMS_KEY

ONE_ATTEMPT = {"AWS_MAX_ATTEMPTS": "1"}
LOCK = "people.pcow/lock"


def email(number):
    return f"person-{number * 7919 % 1000:03}@example.com"


def fill(s3):
    """Three partitions, and their rows as a model."""
    for day in range(3):
        emails = [email(n) for n in range(day * 50, day * 50 + 50)]
        s3.put_table(f"people/day=d{day}/part.parquet", {"email": emails, "visits": [0] * 50})
    return {email(n): (0, f"d{n // 50}") for n in range(150)}


def rows_of(s3):
    rows = [
        (row["email"], (row["visits"], key.split("/")[1].removeprefix("day=")))
        for key in s3.keys("people/")
        if key.endswith(".parquet")
        for row in s3.table(key).to_pylist()
    ]
    assert len(dict(rows)) == len(rows)
    return dict(rows)


def leftovers(s3):
    return [key for key in s3.keys("people.pcow/") if "/index/" not in key or "new" in key]


def upsert(s3, changes, *arguments, **options):
    lines = [{"email": e, "visits": visits, "day": day} for e, (visits, day) in changes.items()]
    batch = "\n".join(map(json.dumps, lines)).encode()
    command = ("upsert", s3.url("people"), "--key", "email", "--from", "-", *arguments)
    return program.run(*command, input=batch, **options)


CHANGES = {email(1): (5, "d0"), email(60): (6, "d2"), "new@example.com": (7, "d9")}


@pytest.mark.parametrize("index", ["none", "beside", "local"])
@pytest.mark.sanitized
def test_every_command_works_on_a_prefix(s3, tmp_path, index):
    model, url = fill(s3), s3.url("people")
    home = ("--index", tmp_path / "state") if index == "local" else ()
    if index != "none":
        program.run("index", "build", url, "--key", "email", *home)
    assert upsert(s3, CHANGES, *home).stderr == ""
    gone = [email(n) for n in range(50, 100) if n != 60]
    batch = s3.put("gone.csv", "\n".join(["email", *gone]).encode())
    deleted = program.report("delete", url, "--key", "email", "--from", batch, *home)
    assert deleted["rows_deleted"] == 49
    assert rows_of(s3) == {e: row for e, row in (model | CHANGES).items() if e not in gone}
    assert not s3.keys("people/day=d1/")
    assert leftovers(s3) == []

    s3.proxy.reset()
    batch = s3.put_table("wanted.parquet", {"email": [email(60)]})
    found = program.run("get", url, "--key", "email", "--from", batch, *home).stdout
    assert json.loads(found) == {"email": email(60), "visits": 6, "day": "d2"}
    assert program.report("verify", url + "/", *home)["rows_checked"] == 102
    if index != "none":
        located = program.run("index", "lookup", url, "--key", "email", "--from", batch, *home)
        assert "day=d2" in located.stdout
        (state,) = program.report("index", "status", url, *home)["indexes"]
        assert (state["rows"], state["files_replaced"], state["files_added"]) == (102, 0, 0)
    assert {request.method for request in s3.proxy.requests} <= {"GET", "HEAD"}


def test_an_index_notices_what_others_replace(s3):
    model = fill(s3)
    program.run("index", "build", s3.url("people"), "--key", "email")
    s3.put_table("people/day=d0/part.parquet", {"email": ["b@x", "a@x"], "visits": [1, 2]})
    upsert(s3, {"a@x": (3, "d0")})
    kept = {e: row for e, row in model.items() if row[1] != "d0"}
    assert rows_of(s3) == kept | {"a@x": (3, "d0"), "b@x": (1, "d0")}


def test_one_row_moves_a_twentieth_of_a_large_file_at_most(s3):
    """The file must be large, because a part of 5 MiB is a fixed cost."""
    rows, generator = 2_000_000, np.random.default_rng(3)
    columns = {"id": generator.permutation(rows) * 1_000_003}
    columns |= {f"noise_{i}": generator.random(rows) for i in range(17)}
    table = pa.table(columns).add_column(9, "tip", pa.array(np.arange(rows) % 200 / 4))
    url = s3.put_table("t.parquet", table, write_page_index=True, use_dictionary=["tip"])
    program.run("index", "build", url, "--key", "id")
    size, key = len(s3.get("t.parquet")), columns["id"][1_234_567]
    for tip in (7.25, 1000.5):
        s3.proxy.reset()
        done = program.run("update", url, "--where", f"id={key}", "--set", f"tip={tip}")
        assert done.stderr == ""
        assert s3.proxy.traffic < 0.05 * size
    tips = pc.if_else(pc.equal(table["id"], key), 1000.5, table["tip"])
    assert s3.table("t.parquet") == table.set_column(9, "tip", tips)


def in_small_pages(s3):
    """Asks the server for two keys at a time. That changes the request, so it is signed anew."""

    def shorten(request, forward):
        query = {name: value for name, (value,) in request.query.items()} | {"max-keys": "2"}
        return proxy.Reply(200, {}, s3.send("GET", query=query)[1])

    s3.proxy.inject(lambda request: not request.key, shorten, times=None)


def test_a_listing_goes_through_its_pages_and_passes_over_what_is_no_data(s3):
    names = [f"t/k={k}/{name}" for k in ("a b", "é+%25") for name in ("x&y.parquet", "000000_0")]
    for name in [*names, "t/_temporary/0/x.parquet", "t/.hidden.parquet", "t2/x.parquet"]:
        s3.put_table(name, {"id": [1], "n": [0]})
    for name in ["t/_SUCCESS", "t/README.txt", names[0] + ".pcow/staged/0"]:
        s3.put(name, b"PAR1" if "staged" in name else b"words")
    s3.put("t/k=c/", b"")
    in_small_pages(s3)
    report = program.report("update", s3.url("t"), "--where", "id=1", "--set", "n=1")
    assert report["files_rewritten"] == 4
    assert [s3.table(name)["n"].to_pylist() for name in names] == [[1]] * 4
    assert any("continuation-token" in request.query for request in s3.proxy.requests)


@pytest.mark.parametrize(
    "body",
    [
        "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
        "<ListBucketResult><IsTruncated>true</IsTruncated>"
        "<NextContinuationToken>again</NextContinuationToken></ListBucketResult>",
        "<ListBucketResult><Contents><Key>elsewhere</Key></Contents></ListBucketResult>",
        "<ListBucketResult><Contents><Key>people/x",
        "<html>Sign in to this network</html>",
    ],
)
@pytest.mark.sanitized
def test_a_listing_that_is_not_whole_is_an_error(s3, body):
    model = fill(s3)
    s3.proxy.inject(
        lambda request: request.query.get("prefix") == ["people/"],
        lambda request, forward: proxy.Reply(200, {}, body.encode()),
        times=None,
    )
    assert "the server's reply" in upsert(s3, CHANGES, status=1, env=ONE_ATTEMPT).stderr
    assert rows_of(s3) == model


@pytest.mark.parametrize("path", ["people", "people/day=d0", "people/day=d0/part.parquet"])
@pytest.mark.parametrize(
    ("log", "name"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_table_format_is_refused(s3, path, log, name):
    fill(s3)
    s3.put(f"people/{log}", b"{}")
    before = s3.snapshot()
    assert name in program.refusal("delete", s3.url(path), "--where", f"email={email(1)}")
    assert s3.snapshot() == before


def test_a_whole_bucket_keeps_its_state_inside(s3):
    s3.put_table("a.parquet", {"id": [3, 1, 2]})
    program.run("index", "build", f"s3://{s3.name}", "--key", "id")
    program.run("delete", s3.url(), "--where", "id=1")
    assert s3.table("a.parquet")["id"].to_pylist() == [3, 2]
    assert {request.target.split("/")[1].split("?")[0] for request in s3.proxy.requests} == {
        s3.name
    }


def test_writers_take_turns(s3):
    model = fill(s3)
    writers = [
        subprocess.Popen(
            [program.PROGRAM, "update", s3.url("people"), "--where", where, "--set", "visits=1"]
        )
        for where in (f"email={email(n)}" for n in range(4))
    ]
    assert [writer.wait(120) for writer in writers] == [0] * 4
    assert rows_of(s3) == model | {email(n): (1, "d0") for n in range(4)}
    assert leftovers(s3) == []


def test_the_lease_of_a_dead_writer_is_taken_over_after_its_term(s3):
    model = fill(s3)
    began = time.monotonic()
    s3.put(LOCK, b"theirs", {"x-amz-meta-pcow-lease": "2"})
    upsert(s3, CHANGES)
    assert time.monotonic() - began > 2
    assert (rows_of(s3), leftovers(s3)) == (model | CHANGES, [])


def test_the_lease_of_a_newer_version_is_never_taken_over(s3):
    fill(s3)
    s3.put(LOCK, b"theirs", {"x-amz-meta-pcow-lease": "0", "x-amz-meta-pcow-lease-version": "2"})
    assert "the lock has version 2" in upsert(s3, CHANGES, status=1).stderr


def test_a_lease_has_the_headers_of_its_golden_file(s3):
    golden = json.loads((program.ROOT / "tests/golden/lease-1.json").read_text())
    fill(s3)
    upsert(s3, CHANGES)
    (ours, *_) = (r for r in s3.proxy.requests if (r.method, r.key) == ("PUT", LOCK))
    assert {name: ours.headers[name] for name in golden} == golden


def test_all_that_is_written_is_encrypted_as_asked(s3, monkeypatch):
    model = fill(s3)
    monkeypatch.setenv("AWS_SERVER_SIDE_ENCRYPTION", "aws:kms")
    monkeypatch.setenv("AWS_SSE_KMS_KEY_ID", KMS_KEY)
    program.run("index", "build", s3.url("people"), "--key", "email")
    upsert(s3, CHANGES)
    upsert(s3, {email(2): (1, "d0")})
    assert rows_of(s3) == model | CHANGES | {email(2): (1, "d0")}
    assert set(map(s3.encryption, s3.keys())) == {KMS_KEY}


def test_a_writer_that_has_lost_its_lease_commits_nothing(s3):
    model = fill(s3)
    s3.proxy.inject(
        lambda request: request.method == "PUT" and "/staged/" in request.key,
        proxy.after(lambda: s3.put(LOCK, b"theirs")),
    )
    assert "lock was lost" in upsert(s3, CHANGES, status=1).stderr
    assert (rows_of(s3), leftovers(s3), s3.get(LOCK)) == (model, [LOCK], b"theirs")


def die_at_write(s3, number):
    """Lets `number` writes through, and then nothing: the same to the server as a crash."""
    writes, is_dead = itertools.count(), False

    def when(request):
        nonlocal is_dead
        is_dead |= request.method not in ("GET", "HEAD") and next(writes) >= number
        return is_dead

    s3.proxy.inject(when, proxy.hang_up, times=None)
    return lambda: is_dead


def revive(s3):
    s3.proxy.reset()
    s3.send("DELETE", LOCK)


def test_a_crash_at_any_write_leaves_all_or_nothing(s3):
    model, url = fill(s3), s3.url("people")
    program.run("index", "build", url, "--key", "email")
    start, outcomes = s3.snapshot(), set()
    for number in itertools.count():
        has_died = die_at_write(s3, number)
        done = upsert(s3, CHANGES, status=None, env=ONE_ATTEMPT)
        if not has_died():
            break
        revive(s3)
        program.run("recover", url)
        rows = rows_of(s3)
        assert rows in (model, model | CHANGES), number
        assert done.returncode in ((1, 4) if rows == model else (0, 4))
        assert leftovers(s3) == [], number
        (state,) = program.report("index", "status", url)["indexes"]
        assert (state["rows"], state["files_replaced"]) == (len(rows), 0), number
        outcomes.add(rows == model)
        for key in set(s3.keys()) - set(start):
            s3.send("DELETE", key)
        for key, data in start.items():
            s3.put(key, data)
    assert outcomes == {False, True}


def test_a_journal_whose_staged_files_are_gone_is_not_finished(s3):
    model = fill(s3)
    s3.proxy.inject(
        lambda r: r.method == "PUT" and r.key.startswith("people/"), proxy.hang_up, None
    )
    assert "recover" in upsert(s3, CHANGES, status=4, env=ONE_ATTEMPT).stderr
    revive(s3)
    for key in s3.keys("people.pcow/staged/"):
        s3.send("DELETE", key)
    assert "staged replacement is gone" in program.refusal("recover", s3.url("people"))
    assert rows_of(s3) == model


def test_a_conflict_at_the_first_file_withdraws_the_journal(s3):
    fill(s3)
    program.run("index", "build", s3.url("people"), "--key", "email")
    key, theirs = "people/day=d0/part.parquet", pa.table({"email": ["x"], "visits": [1]})
    s3.proxy.inject(
        lambda request: request.method == "PUT" and request.key == key,
        proxy.after(lambda: s3.put_table(key, theirs)),
    )
    message = upsert(s3, {email(1): (5, "d0"), email(60): (6, "d1")}, status=1).stderr
    assert "another writer" in message
    assert "recover" not in message
    assert (s3.table(key), rows_of(s3)[email(60)], leftovers(s3)) == (theirs, (0, "d1"), [])


def holders(s3, subject):
    """The keys of which some version has a row of the subject."""
    stored = [(key, s3.get(key, version)) for key, version in s3.versions()]
    return {
        key
        for key, data in stored
        if data[:4] == b"PAR1" and subject in pq.read_table(pa.BufferReader(data))[0].to_pylist()
    }


def test_forget_is_complete_where_no_versions_are_kept(s3):
    model = fill(s3)
    subject = ("--where", f"email={email(1)}")
    report = program.report("forget", s3.url("people"), *subject, "--receipt", s3.url("receipt"))
    assert report["complete"]
    del model[email(1)]
    assert rows_of(s3) == model
    assert "old_version" in json.loads(s3.get("receipt"))["checked"]["places"]
    s3.put("people/export.csv", email(1).encode())
    again = program.report("forget", s3.url("people"), *subject, status=3)
    assert [trace["path"] for trace in again["remaining"]] == [s3.url("people/export.csv")]


@pytest.mark.sanitized
def test_forget_reports_old_versions_and_purges_them_when_asked(s3):
    s3.keep_versions()
    model, url, key = fill(s3), s3.url("people"), "people/day=d0/part.parquet"
    for text in (b"first", b"second"):
        s3.put("people-elsewhere", text)
    program.run("index", "build", url, "--key", "email")
    upsert(s3, {email(2): (1, "d0")})
    in_small_pages(s3)
    subject = ("--where", f"email={email(1)}")

    report = program.report("forget", url, *subject, status=3)
    traces = {t["path"]: t["detail"] for t in report["remaining"] if t["place"] == "old_version"}
    assert traces[s3.url(key)] == "2 old versions"
    assert holders(s3, email(1)) == {key}
    batch = s3.put_table("subjects", {"email": [email(1)]})
    absent = ("verify", url, "--absent", "--key", "email", "--from", batch)
    assert "old version" in program.run(*absent, status=1).stdout

    program.run("forget", url, *subject, "--purge", "--dry-run")
    s3.proxy.inject(
        lambda r: "versionId" in r.query and r.key == key, proxy.refuse(403, "AccessDenied")
    )
    denied = program.report("forget", url, *subject, "--purge", status=3)
    assert ["AccessDenied" in trace["detail"] for trace in denied["remaining"]] == [True]

    assert program.report("forget", url, *subject, "--purge")["complete"]
    assert holders(s3, email(1)) == {"subjects"}
    assert [name for name, _ in s3.versions()].count("people-elsewhere") == 2
    del model[email(1)]
    assert rows_of(s3) == model | {email(2): (1, "d0")}
    program.run(*absent)


def test_forget_suggests_a_purge_only_where_one_would_help(s3):
    fill(s3)
    s3.put("people/export.csv", email(1).encode())
    forget = ("forget", s3.url("people"), "--where")
    assert "--purge" not in program.run(*forget, f"email={email(1)}", status=3).stdout
    s3.keep_versions()
    assert "add --purge" in program.run(*forget, f"email={email(2)}", status=3).stdout
    s3.proxy.inject(
        lambda r: "versionId" in r.query and r.key.endswith(".parquet"),
        proxy.refuse(403, "AccessDenied"),
    )
    denied = program.run(*forget, f"email={email(2)}", "--purge", status=3).stdout
    assert "old version" in denied
    assert "--purge" not in denied


def test_a_purge_leaves_no_marker_that_names_a_partition(s3):
    s3.keep_versions()
    model, key = fill(s3), "people/day=d1/part.parquet"
    forget = ("forget", s3.url("people"), "--where", "day=d1")
    s3.proxy.inject(lambda r: "versionId" in r.query and r.key == key, proxy.refuse(403, "No"))
    program.run(*forget, "--purge", status=3)
    assert s3.keys(key) == []

    # A lifecycle rule may take the content, and leave the marker.
    (version,) = (number for name, number in s3.versions() if name == key)
    s3.send("DELETE", key, {"versionId": version})
    assert key in s3.markers()
    assert "d1" not in str(program.report(*forget, status=3)["remaining"])
    assert program.report(*forget, "--purge")["complete"]
    assert "d1" not in str([s3.markers(), [name for name, _ in s3.versions()]])
    assert rows_of(s3) == {name: row for name, row in model.items() if row[1] != "d1"}


@pytest.mark.parametrize("day", ["d1", "vacant"])
def test_forget_removes_the_folder_objects_of_a_subject(s3, day):
    s3.keep_versions()
    model, others = fill(s3), {"people/", "people/day=d0/", "people/day=other/"}
    for key in (*others, f"people/day={day}/", f"people/day={day}/inner/"):
        s3.put(key, b"")
    subject = (s3.url("people"), "--where", f"day={day}")
    found = program.report("verify", *subject, "--absent", status=1)["traces"]
    assert "path" in {trace["place"] for trace in found}
    assert program.report("forget", *subject, "--purge")["complete"]
    assert f"={day}" not in str([s3.markers(), [name for name, _ in s3.versions()]])
    assert {key for key in s3.keys("people") if key.endswith("/")} == others
    assert rows_of(s3) == {name: row for name, row in model.items() if row[1] != day}


def test_forget_does_not_vouch_for_versions_that_it_may_not_list(s3):
    fill(s3)
    s3.proxy.inject("ListObjectVersions", proxy.refuse(403, "AccessDenied"), times=None)
    report = program.report("forget", s3.url("people"), "--where", f"email={email(1)}", status=3)
    assert {trace["place"] for trace in report["remaining"]} == {"unchecked"}

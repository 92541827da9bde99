"""A dataset's indexes, held against the files as pyarrow reads them."""

import ctypes
import datetime
import decimal
import fcntl
import itertools
import json
import os
import random
import shutil
import struct
import subprocess
import time
import uuid
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program
from support.layout import Layout
from support.stored_index import StoredIndex, make_newer

SHAPE = {"row_group_size": 700, "max_rows_per_page": 100, "use_dictionary": ["email"]}


def uuid_of(number):
    return str(uuid.UUID(int=random.Random(number).getrandbits(128)))


def email_of(number):
    return None if number % 17 == 0 else f"rider{number * 7919 % 900}@example.org"


def trips(numbers):
    return {
        "uuid": [uuid_of(n) for n in numbers],
        "email": pa.array([email_of(n) for n in numbers], pa.string()),
        "serial": list(numbers),
        "tip": [n / 4 for n in numbers],
    }


class Dataset:
    def __init__(self, folder):
        self.path, self.batch_path = folder / "trips", folder / "batch.parquet"
        self.indexes = folder / "trips.pcow" / "index"

    def write(self, name, columns, **options):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), self.path / name, **SHAPE | options)

    def build(self, key, *options):
        return program.report("index", "build", self.path, "--key", key, *options)["indexes"][0]

    def status(self, *options):
        return program.report("index", "status", self.path, *options)["indexes"]

    def run(self, command, key, batch, *options, **how):
        pq.write_table(pa.table(batch), self.batch_path)
        arguments = self.path, "--key", key, "--from", self.batch_path, "--json", *options
        return program.run(*command.split(), *arguments, **how)

    def change(self, *arguments):
        """An edit that finds the indexes current, and so has nothing to say of them."""
        done = self.run(*arguments)
        assert "index " not in done.stderr
        return json.loads(done.stdout)

    def keys(self, columns):
        """Each row's (file, row, key)."""
        for path in sorted(self.path.rglob("*.parquet"), key=str):
            name = path.relative_to(self.path)
            partition = dict(part.split("=") for part in name.parent.parts)
            for row, cells in enumerate(pq.ParquetFile(path).read().to_pylist()):
                yield str(name), row, tuple((cells | partition).get(c) for c in columns)

    def check_lookup(self, batch):
        """Returns what the command said in passing."""
        batch = pa.table(batch)
        done = self.run("index lookup", ",".join(batch.column_names), batch)
        asked = [tuple(row.values()) for row in batch.to_pylist()]
        first = {key: row for row, key in reversed(list(enumerate(asked)))}
        wanted = [(f, row, first[k]) for f, row, k in self.keys(batch.column_names) if k in first]
        assert wanted
        assert wanted == [
            (os.path.relpath(row["path"], self.path), row["row"], row["batch_row"])
            for row in json.loads(done.stdout)["rows"]
        ]
        return done.stderr

    def check_stored(self):
        """Each index is current, and has an entry for exactly the rows that have a key."""
        for state in self.status():
            assert (state["damage"], changes_in(state)) == (None, (0, 0, 0))
            assert state["bytes"] == size_of(state["directory"])
            stored = StoredIndex(state["directory"])
            by_bounds = set(itertools.chain(*stored.lanes))
            assert stored.entries == [
                (file, row, stored.fingerprint(*key))
                for file, row, key in self.keys(stored.key)
                if None not in key and file not in by_bounds
            ]


def changes_in(state):
    return state["files_added"], state["files_replaced"], state["files_removed"]


def size_of(folder):
    return sum(path.stat().st_size for path in Path(folder).iterdir())


def uuids(numbers):
    return {"uuid": [uuid_of(n) for n in numbers]}


SOME = uuids(range(0, 7000, 61))


@pytest.fixture
def empty(tmp_path):
    return Dataset(tmp_path)


@pytest.fixture
def data(empty):
    """Three days of two files, each of 1,000 trips."""
    for file in range(6):
        name = f"day=d{file // 2}/part-{file % 2}.parquet"
        empty.write(name, trips(range(file * 1000, file * 1000 + 1000)))
    return empty


@pytest.mark.sanitized
@pytest.mark.parametrize("bits", [1, 5, 13, 36])
def test_a_short_hash_never_gives_a_wrong_row(data, bits):
    for key in "uuid", "email", "uuid,email":
        data.build(key, "--hash-bits", bits)
    data.check_stored()
    assert data.check_lookup(uuids([5, 4001, 9999, 5])) == ""
    assert data.check_lookup(SOME) == ""
    data.check_lookup({"email": [email_of(1), "nobody", email_of(2)]})
    data.check_lookup({"email": [email_of(1), email_of(1), email_of(3)]} | uuids([1, 2, 3]))
    assert data.change("delete", "uuid", uuids([7, 9999]))["rows_deleted"] == 1
    assert {*range(6000)} - {key for _, _, (key,) in data.keys(["serial"])} == {7}


@pytest.mark.parametrize("style", [{}, {"data_page_version": "2.0"}, {"write_page_index": True}])
def test_lookup_names_the_row_group_and_the_page_of_every_column(empty, style):
    columns = trips(range(2000)) | {"stops": [[n, n, n] for n in range(2000)]}
    options = {"data_page_size": 1500, "write_batch_size": 30, "max_rows_per_page": 400}
    empty.write("a.parquet", columns, **options, **style)
    empty.build("uuid")
    layout = Layout(empty.path / "a.parquet")
    rows = json.loads(empty.run("index lookup", "uuid", uuids(range(2000))).stdout)["rows"]
    assert [(r["row_group"], r["row_in_group"]) for r in rows] == [
        divmod(n, 700) for n in range(2000)
    ]
    for name in {chunk.name for chunk in layout.chunks}:
        width = 3 if name.startswith("stops") else 1
        pages = [
            number
            for group in range(3)
            for number, page in enumerate(layout.chunk(name, group).data_pages)
            for _ in range(page.values)
        ]
        assert [row["pages"][name] for row in rows] == pages[::width]


MOMENT = datetime.datetime(2024, 2, 29)
TYPES = {
    pa.int8(): lambda n: n % 256 - 128,
    pa.uint32(): lambda n: 2**32 - 1 - n * 10**6,
    pa.int64(): lambda n: (n - 300) * 2**50,
    pa.uint64(): lambda n: n * 2**54,
    pa.float32(): lambda n: (n - 300) / 8,
    pa.float64(): lambda n: (n - 300) / 7,
    pa.bool_(): lambda n: n > 500,
    pa.decimal128(9, 2): lambda n: decimal.Decimal(n - 300) / 4,
    pa.decimal128(30, 0): lambda n: decimal.Decimal((n - 300) * 10**25),
    pa.decimal256(60, 3): lambda n: decimal.Decimal((n - 300) * 10**50),
    pa.date32(): lambda n: MOMENT.date() + datetime.timedelta(100 * (n - 300)),
    pa.time64("us"): lambda n: datetime.time(n // 60, n % 60),
    pa.timestamp("ms"): lambda n: MOMENT + datetime.timedelta(milliseconds=n),
    pa.binary(2): lambda n: struct.pack(">H", n * 100),
    pa.string(): lambda n: "é" * (n // 100) + "z" * (n % 100),
}


@pytest.mark.parametrize("kind", TYPES, ids=str)
def test_keys_of_any_type_are_found_in_sorted_and_in_shuffled_files(empty, kind):
    values = sorted(TYPES[kind](n) for n in range(600))
    empty.write("sorted.parquet", {"k": pa.array(values, kind)})
    empty.write("shuffled.parquet", {"k": pa.array(random.Random(1).sample(values, 600), kind)})
    empty.build("k")
    empty.check_lookup({"k": pa.array(values[::37] + values[-1:], kind)})


def test_files_may_widen_reorder_or_lack_the_key(empty):
    empty.write("a.parquet", {"k": pa.array([5, -1, 7], pa.int32()), "v": [1, 2, 3]})
    empty.write("b.parquet", {"v": [4, 5, 6], "k": [2**40, None, 5]})
    empty.write("c.parquet", {"v": [7]})
    assert empty.build("k")["files"] == 3
    empty.check_lookup({"k": [5, 2**40, -1, 8]})
    empty.change("update", "v", {"v": [5], "k": [8]})
    empty.check_stored()


def test_a_field_of_a_struct_is_indexed_and_followed(empty):
    riders = [{"email": email_of(n), "age": n} for n in range(500)]
    empty.write("a.parquet", {"serial": list(range(500)), "rider": riders})
    empty.build("rider.email")
    batch = {"serial": [1, 2], "rider": [None, {"email": "new", "age": 3}]}
    empty.change("update", "serial", batch)
    asked = {"rider.email": [email_of(1), email_of(2), "new", email_of(3)]}
    found = json.loads(empty.run("index lookup", "rider.email", asked).stdout)["rows"]
    assert [(row["batch_row"], row["row"]) for row in found] == [(2, 2), (3, 3)]


def test_partition_columns_prune_and_are_no_part_of_the_index(data):
    data.write("day=d9/copy.parquet", trips(range(10)))
    assert data.build("day,uuid")["key"] == ["uuid"]
    data.check_lookup({"day": ["d0", "d9", "d1"]} | uuids([1, 2, 3]))


@pytest.mark.parametrize("name", ["../../out", "a,b", ".", "%41 ü", "long" * 80], ids=len)
def test_a_column_of_any_name_is_indexed_in_its_own_directory(empty, name):
    empty.write("a.parquet", {name: [3, 1, 2]})
    if "," in name:
        assert '"a"' in program.refusal("index", "build", empty.path, "--key", name)
        return
    state = empty.build(name)
    assert Path(state["directory"]).parent == empty.indexes.resolve()
    assert [one["key"] for one in empty.status()] == [[name]]
    empty.check_lookup({name: [1]})


@pytest.mark.sanitized
@pytest.mark.parametrize("bits", [4, 36])
def test_several_indexes_stay_in_step_through_random_edits(data, bits):
    for key in "uuid", "email", "serial":
        data.build(key, "--hash-bits", bits)
    dice = random.Random(bits)
    for step in range(15):
        numbers = dice.sample(range(6500), dice.choice([1, 30, 400]))
        days = {"day": [f"d{dice.randrange(4)}" for _ in numbers]}
        emails = {"email": pa.array([email_of(n + step) for n in numbers], pa.string())}
        data.change(
            *[
                ("update", "uuid", uuids(numbers) | emails),
                ("delete", "email", {"email": [email_of(n) or "" for n in numbers[:40]]}),
                ("upsert", "uuid", trips(numbers) | days),
                ("update", "serial", {"serial": numbers} | uuids([n + 10**5 for n in numbers])),
                ("delete", "serial", {"serial": list(range(step * 300, step * 300 + 1000))}),
            ][step % 5]
        )
        data.check_stored()
    assert data.check_lookup(SOME) == ""
    assert data.check_lookup({"serial": list(range(0, 6500, 7))}) == ""


def test_the_index_pays_for_the_change_and_not_for_the_dataset(data):
    data.build("uuid")

    def new_bytes(*change):
        before = {path.name for path in (data.indexes / "uuid").iterdir()}
        assert data.change(*change)["pages_scanned"] <= 1
        after = {path.name: path.stat().st_size for path in (data.indexes / "uuid").iterdir()}
        assert "00000001.run" in before & after.keys()
        return sum(size for name, size in after.items() if name not in before)

    assert new_bytes("update", "uuid", uuids([5]) | {"tip": [1.5]}) == 0
    assert new_bytes("upsert", "uuid", trips([6]) | {"tip": [9.0], "day": ["d0"]}) == 0
    assert 0 < new_bytes("delete", "uuid", uuids([7])) < 20
    assert 0 < new_bytes("upsert", "uuid", trips([7000]) | {"day": ["d1"]}) < 80


def test_a_batch_that_touches_most_rows_is_scanned_for(empty):
    """A scan reads every page, and the index only those with a hit."""
    keys = np.random.default_rng(1).permutation(400_000) * 2
    empty.write("a.parquet", {"k": keys}, row_group_size=10**6, max_rows_per_page=10_000)
    empty.build("k")
    for count, pages in (10_000, range(2)), (390_000, range(40, 41)):
        batch = {"k": np.append(np.arange(count) * 2 + 1, keys[0])}
        report = empty.change("delete", "k", batch, "--dry-run")
        assert (report["rows_deleted"], report["pages_scanned"] in pages) == (1, True)


def test_a_twentieth_of_the_rows_is_scanned_for_by_number_and_looked_up_by_text(empty):
    numbers = np.random.default_rng(1).permutation(1_500_000)
    keys = {"number": pa.array(numbers), "text": pa.array(numbers).cast(pa.string())}
    empty.write("a.parquet", keys, row_group_size=10**6, use_dictionary=False)
    for name, scanned in ("number", 1), ("text", 0):
        empty.build(name)
        report = empty.change("update", name, {name: keys[name][:75_000]}, "--dry-run")
        assert (report["rows_updated"], report["files_scanned"]) == (75_000, scanned)


def opened_during(folder, work):
    """The names of the files in `folder` that anyone opens meanwhile."""
    libc = ctypes.CDLL(None)
    in_open = 0x20
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as watch:
        assert libc.inotify_add_watch(watch.fileno(), bytes(folder), in_open) >= 0
        work()
        events, names = watch.read(), set()
    while events:
        (size,) = struct.unpack_from("I", events, 12)
        names.add(events[16 : 16 + size].rstrip(b"\0").decode())
        events = events[16 + size :]
    return names - {""}


@pytest.mark.parametrize(("key", "most"), [("uuid", 1), ("serial", 7)])
def test_get_opens_only_candidates_or_bisects_sorted_files(empty, key, most):
    for file in range(64):
        empty.write(f"{file * 37 % 64}.parquet", trips(range(file * 300, file * 300 + 300)))
    empty.build(key)

    def get():
        found = program.run("get", empty.path, "--where", f"{key}={trips([310])[key][0]}")
        assert json.loads(found.stdout)["tip"] == 77.5

    opened = opened_during(empty.path, get)
    assert "37.parquet" in opened
    assert len(opened) <= most


@pytest.mark.parametrize("rows", [2**19, 2**19 + 8])
def test_size_per_row(empty, rows):
    """Just above a power of two, a run has the most empty buckets."""
    dice = np.random.default_rng(2)
    for file, serials in enumerate(np.split(np.arange(rows), 8)):
        buffers = [None, pa.py_buffer(dice.bytes(16 * len(serials)))]
        keys = pa.Array.from_buffers(pa.binary(16), len(serials), buffers)
        pages = {"row_group_size": 10**6, "max_rows_per_page": 20_000}
        empty.write(f"{file}.parquet", {"uuid": keys, "serial": serials}, **pages)
    assert size_of(empty.build("uuid")["directory"]) <= 5 * rows
    assert size_of(empty.build("serial")["directory"]) < 0.01 * rows


def test_the_index_holds_no_key_and_is_the_same_on_any_threads(data):
    data.write("day=d9/sorted.parquet", {"uuid": sorted(uuids(range(7000, 7400))["uuid"])})
    assert data.build("uuid", "--threads", 1)["files_by_bounds"] == 1
    stored = program.snapshot(data.indexes)
    everything = b"".join(filter(None, stored.values()))
    assert not any(key[-12:].encode() in everything for _, _, (key,) in data.keys(["uuid"]))
    shutil.rmtree(data.indexes)
    data.build("uuid", "--threads", 4)
    assert program.snapshot(data.indexes) == stored


def test_forget_leaves_no_fingerprint_even_of_a_row_deleted_before(data):
    data.build("uuid")
    data.build("email")
    data.change("delete", "uuid", uuids([3]))
    stored = StoredIndex(data.indexes / "uuid")
    gone = {stored.fingerprint(uuid_of(3)), stored.fingerprint(uuid_of(4))}
    assert gone <= stored.fingerprints
    data.run("forget", "email", {"email": [email_of(4)]})
    assert not gone & StoredIndex(data.indexes / "uuid").fingerprints
    stored = StoredIndex(data.indexes / "email")
    assert stored.fingerprint(email_of(4)) not in stored.fingerprints
    data.check_stored()


def others_change(data):
    data.write("day=d7/new.parquet", trips(range(6000, 6500)))
    data.write("day=d0/part-1.parquet", trips(range(1999, 900, -1)))
    (data.path / "day=d1/part-0.parquet").unlink()


@pytest.mark.sanitized
@pytest.mark.parametrize("key", ["uuid", "serial"])
def test_what_others_change_is_noticed_indexed_again_and_told(data, key):
    data.build(key)
    others_change(data)
    before = program.snapshot(data.indexes)
    assert changes_in(data.status()[0]) == (1, 1, 1)
    assert "stale" in program.run("index", "status", data.path).stdout
    batch = {key: trips([950, 2500, 6100, 5000])[key]}
    planned = data.run("delete", key, batch, "--dry-run")
    assert json.loads(planned.stdout)["rows_deleted"] == 4
    assert program.snapshot(data.indexes) == before

    assert "added 1 file, replaced 1 and removed 1; indexing" in data.check_lookup(batch)
    assert data.check_lookup(batch) == ""
    data.check_stored()


def test_a_file_overwritten_with_its_old_size_and_time_is_noticed(empty):
    plain = {"compression": "none", "write_statistics": False}
    empty.write("a.parquet", {"k": [1, 2, 3]}, **plain)
    empty.build("k")
    before = (empty.path / "a.parquet").stat()
    time.sleep(0.02)  # a tick of the file system's clock
    empty.write("a.parquet", {"k": [3, 9, 1]}, **plain)
    os.utime(empty.path / "a.parquet", ns=(before.st_atime_ns, before.st_mtime_ns))
    after = (empty.path / "a.parquet").stat()
    assert (after.st_size, after.st_ino) == (before.st_size, before.st_ino)
    assert "replaced 1" in empty.check_lookup({"k": [1, 9]})


def test_a_reader_beside_a_writer_scans_what_is_stale_and_writes_nothing(data):
    data.build("uuid")
    others_change(data)
    before = program.snapshot(data.indexes)
    lock = os.open(data.path, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    assert "scanning those" in data.check_lookup(SOME)
    os.close(lock)
    assert program.snapshot(data.indexes) == before


def test_an_unreadable_file_fails_only_the_calls_that_need_it(data):
    data.build("uuid")
    data.write("day=d7/new.parquet", trips(range(6000, 6500)))
    (data.path / "day=d8").mkdir()
    (data.path / "day=d8/half.parquet").write_bytes(b"PAR1 still being written")
    done = data.run("delete", "day,uuid", {"day": ["d7"]} | uuids([6001]))
    assert json.loads(done.stdout)["rows_deleted"] == 1
    assert "leaves out a file" in done.stderr
    assert changes_in(data.status()[0]) == (1, 0, 0)
    assert "half.parquet" in data.run("delete", "uuid", uuids([1]), status=1).stderr


def flip_many(path):
    damaged = bytearray(path.read_bytes())
    for at in range(0, len(damaged) - 300, 100) if path.suffix == ".run" else [-1]:
        damaged[at + 10 * (at >= 0)] ^= 1
    path.write_bytes(damaged)


DAMAGE = {
    "flipped": flip_many,
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "missing": Path.unlink,
}


@pytest.mark.sanitized
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("part", ["manifest", "*.run", "*.rows"])
@pytest.mark.parametrize("use", ["lookup", "edit by another key"])
def test_a_damaged_index_is_found_out_and_built_again(data, part, damage, use):
    data.build("uuid")
    data.change("delete", "uuid", uuids([10]))
    (path,) = (data.indexes / "uuid").glob(part)
    DAMAGE[damage](path)
    (state,) = data.status()
    assert path.name in state["damage"]
    assert state["key"] == ["uuid"]
    if use == "lookup":
        said = data.check_lookup(SOME)
    else:
        said = data.run("delete", "serial", {"serial": list(range(500, 2500))}).stderr
    assert "building it again" in said
    data.check_stored()


def test_an_index_of_a_newer_format_is_left_alone_and_stops_only_forget(data):
    data.build("uuid")
    make_newer(data.indexes / "uuid")
    before = program.snapshot(data.indexes)
    done = data.run("delete", "uuid", uuids([1]))
    assert json.loads(done.stdout)["rows_deleted"] == 1
    assert "format version 2" in done.stderr
    assert "format version 2" in data.run("forget", "uuid", uuids([2]), status=1).stderr
    assert program.snapshot(data.indexes) == before
    data.build("uuid")
    data.check_stored()


@pytest.mark.parametrize(
    ("key", "words"),
    [("uid", "uuid"), ("day", "needs no index"), ("uuid,uuid", "twice"), ("stops", "list")],
)
def test_a_key_that_cannot_be_indexed_is_refused_and_leaves_nothing(data, key, words):
    data.write("day=d9/a.parquet", trips([1]) | {"stops": [[1]]})
    refused = program.run("index", "build", data.path, "--key", key, status=None)
    assert refused.returncode in (1, 2)
    assert words in refused.stderr
    assert not data.indexes.exists()


def test_a_failed_build_keeps_the_index_that_was_there(data):
    data.build("uuid")
    before = program.snapshot(data.indexes)
    data.write("day=d9/a.parquet", {"uuid": [1]})
    assert "day=d9/a.parquet" in program.refusal("index", "build", data.path, "--key", "uuid")
    assert program.snapshot(data.indexes) == before


def test_lookup_needs_an_index_that_serves_and_keys_that_are_not_null(data):
    assert data.status() == []
    data.build("email")
    assert "no index serves" in data.run("index lookup", "uuid", SOME, status=1).stderr
    assert data.status("--key", "uuid") == []
    nulls = {"email": ["a", None]}
    assert "batch row 1" in data.run("index lookup", "email", nulls, status=1).stderr


def test_a_single_file_is_indexed_where_asked_and_output_leaves_that_alone(parquet, tmp_path):
    path, home = parquet(trips(range(1000)), **SHAPE), ("--index", tmp_path / "home")
    program.run("index", "build", path, "--key", "uuid", *home)
    before = program.snapshot(tmp_path / "home")
    where = "--where", f"uuid={uuid_of(5)}"
    program.run("delete", path, *where, "--output", tmp_path / "other.parquet", *home)
    assert program.snapshot(tmp_path / "home") == before
    assert program.report("delete", path, *where, *home)["pages_scanned"] == 1
    found = program.run("index", "lookup", path, "--where", f"uuid={uuid_of(900)}", *home)
    assert "row group 1, row 899" in found.stdout
    assert found.stderr == ""


def test_the_golden_index_follows_the_documented_format():
    golden = StoredIndex(program.ROOT / "tests/golden/index-v1")
    assert (golden.key, golden.files, golden.lanes) == (["id"], ["a", "b", "c"], [["b"]])
    rows = [("a", row) for row in range(598)] + [("c", row) for row in range(30)]
    assert [entry[:2] for entry in golden.entries] == rows
    assert golden.fingerprints <= {golden.fingerprint(key) for key in range(5000)}


def test_the_benchmark_runs_and_finds_each_key(tmp_path):
    command = [program.BUILD / "pcow-bench-index", "--scratch", tmp_path, "--json"]
    sizes = ["--rows", "3000", "--files", "3", "--repeat", "1"]
    report = json.loads(subprocess.run(command + sizes, capture_output=True, check=True).stdout)
    assert [lookup["candidates"] for lookup in report["lookups"]] == [1, 100, 3000]
    assert list(tmp_path.iterdir()) == []

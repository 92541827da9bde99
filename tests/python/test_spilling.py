"""A batch that outgrows its budget goes to a temporary file, and gives the same result."""

import json
import os
import resource
import signal
import stat
import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from support import program

import parquet_cow
from parquet_cow import Dataset, Limits

ROWS = 700
TINY = Limits(memory=2000)
POINT = pa.struct({"x": pa.int32(), "tags": pa.list_(pa.string())})


def text(n):
    return f"value {n}" * (n % 4)


# The file's type, the batch's, and a value for each number.
LAYOUTS = {
    "boolean": (pa.bool_(), pa.bool_(), lambda n: n % 3 == 0),
    "decimal": (pa.decimal128(20, 2), pa.decimal128(20, 2), lambda n: Decimal(n) / 4),
    "text": (pa.string(), pa.string(), text),
    "large": (pa.string(), pa.large_string(), text),
    "view": (pa.string(), pa.string_view(), text),
    "category": (pa.string(), pa.dictionary(pa.int16(), pa.string()), lambda n: text(n % 50)),
    "list": (pa.list_(pa.int64()), pa.large_list(pa.int64()), lambda n: [n, None][: n % 3]),
    "list_view": (pa.list_(pa.int64()), pa.list_view(pa.int64()), lambda n: [n] * (n % 3)),
    "fixed": (pa.list_(pa.int64()), pa.list_(pa.int64(), 2), lambda n: [n, -n]),
    "map": (pa.map_(pa.string(), pa.int8()),) * 2 + (lambda n: [(text(n), n % 9)],),
    "struct": (POINT, POINT, lambda n: {"x": n, "tags": [text(n)] * (n % 3)}),
}


def rows_of(ids, shift, side):
    def column(kind, value):
        return pa.array([None if (n + shift) % 7 == 0 else value(n + shift) for n in ids], kind)

    return {"id": ids} | {name: column(each[side], each[2]) for name, each in LAYOUTS.items()}


def test_slices_of_every_arrow_layout_survive(tmp_path):
    path, ids = tmp_path / "t.parquet", np.random.default_rng(0).permutation(ROWS).tolist()
    pq.write_table(pa.table(rows_of(range(ROWS // 2), 0, 0)), path, row_group_size=100)
    batch = pa.table(rows_of(ids, 5, 1)).to_batches(max_chunksize=37)
    parquet_cow.upsert(Dataset(path, limits=TINY), pa.Table.from_batches(batch), key="id")
    expected = pa.table(rows_of(range(ROWS), 5, 0))
    assert pq.read_table(path).sort_by("id").to_pylist() == expected.to_pylist()


def test_slices_of_a_dense_union_survive(tmp_path):
    path, ids = tmp_path / "t.parquet", np.arange(ROWS)
    pq.write_table(pa.table({"id": ids[::-1], "v": ids[::-1]}), path)
    stays = pa.array(ids % 3 == 0).cast(pa.int8())
    places = pa.array(np.where(ids % 3, ROWS - 1 - ids, 0), pa.int32())
    children = [pa.array(-ids[::-1]), pa.nulls(1)]
    values = pa.UnionArray.from_dense(stays, places, children, ["given", "unchanged"])
    batch = pa.table({"id": ids, "v": values}).to_batches(max_chunksize=37)
    parquet_cow.update(Dataset(path, limits=TINY), pa.Table.from_batches(batch), key="id")
    assert pq.read_table(path)["v"].to_pylist() == np.where(ids % 3, -ids, ids)[::-1].tolist()


@pytest.mark.parametrize("key", [["a"], ["a", "b"], ["p", "b"]])
@pytest.mark.parametrize("share", [1, 10])
def test_keys_too_many_for_one_set_are_found(tmp_path, key, share):
    rows = [
        {"a": None if n % 11 == 0 else f"k{n // 2}", "b": n // 4, "p": n % 2, "v": 0}
        for n in range(3000)
    ]
    table = pa.Table.from_pylist(rows).cast(
        pa.schema({"a": pa.string(), "b": pa.int32(), "p": pa.int64(), "v": pa.int64()})
    )
    pq.write_to_dataset(table, tmp_path / "t", ["p"], row_group_size=400)
    known = sorted({tuple(row[name] for name in key) for row in rows if row["a"]})
    chosen = {each: n + 1 for n, each in enumerate(known[::-share])}
    batch = [dict(zip(key, each, strict=True), v=v) for each, v in chosen.items()]
    batch.append(batch[0] | {key[-1]: "nobody" if key == ["a"] else -1})
    dataset = Dataset(tmp_path / "t", limits=TINY)
    assert parquet_cow.update(dataset, pa.Table.from_pylist(batch), key=key).keys_unmatched == 1
    expected = [row | {"v": chosen.get(tuple(row[name] for name in key), 0)} for row in rows]
    found = pq.read_table(tmp_path / "t").select(table.column_names).to_pylist()
    assert sorted(map(repr, found)) == sorted(map(repr, expected))


def test_an_error_in_the_writing_names_the_row_that_the_caller_gave(tmp_path):
    path, ids = tmp_path / "t.parquet", np.arange(ROWS)
    point = pa.struct([pa.field("x", pa.int64(), False), pa.field("y", pa.int64())])
    points = pa.array([None if n == 123 else {"x": n, "y": n} for n in range(ROWS)], point)
    pq.write_table(pa.table({"id": ids, "at": points}), path)
    batch = pa.table({"id": ids[::-1], "at.y": ids})
    with pytest.raises(parquet_cow.Error, match=f"batch row {ROWS - 1 - 123}: it is required"):
        parquet_cow.update(Dataset(path, limits=TINY), batch, key="id")


def test_each_row_of_a_key_takes_the_events_that_are_not_older(tmp_path):
    path, ages = tmp_path / "t.parquet", np.arange(-2, 120)
    pq.write_table(pa.table({"k": ages * 0, "seq": ages, "v": ages * 0, "w": ages * 0}), path)
    events = [{"k": 0, "seq": n, "op": "d" if n == 20 else "u"} for n in range(100)]
    events[30]["v"], events[60]["v"], events[70]["w"] = 30, 60, 70
    batch = "\n".join(map(json.dumps, events[::-1])).encode()
    options = ["--key", "k", "--from", "-", "--order-by", "seq", "--op", "op"]
    program.run("update", path, *options, input=batch)
    assert pq.read_table(path).to_pylist() == [
        {"k": 0, "seq": max(age, 99), "v": 60 * (age <= 60), "w": 70 * (age <= 70)}
        for age in range(21, 120)
    ]


def test_a_wide_batch_finds_its_columns_in_any_order_and_case(tmp_path):
    path, names = tmp_path / "t.parquet", [f"c{n}" for n in range(200)]
    pq.write_table(pa.table({"id": [1]} | {name: [0] for name in names}), path)
    given = {name.upper() if n % 2 else name: [n] for n, name in enumerate(names)}
    parquet_cow.update(path, pa.table(dict(reversed(given.items())) | {"id": [1]}), key="id")
    assert list(pq.read_table(path, columns=names).to_pylist()[0].values()) == list(range(200))


@pytest.fixture
def numbers(tmp_path):
    """A file, and a batch for it in two formats."""
    ids = np.arange(ROWS)
    pq.write_table(pa.table({"id": ids, "v": ids}), tmp_path / "t.parquet")
    pq.write_table(pa.table({"id": ids, "v": -ids}), tmp_path / "b.parquet")
    pyarrow.csv.write_csv(pa.table({"id": ids, "v": -ids}), tmp_path / "b.csv")
    return tmp_path / "t.parquet"


def open_files_in(folder):
    links = [path for path in Path("/proc/self/fd").iterdir() if path.exists()]
    return [link.stat() for link in links if os.readlink(link).startswith(f"{folder}/")]


def test_the_file_is_private_and_nameless_and_only_a_large_change_has_one(numbers, monkeypatch):
    folder, seen = numbers.with_name("spill"), []
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))

    def look(*_):
        seen.extend((stat.S_IMODE(each.st_mode), each.st_nlink) for each in open_files_in(folder))

    batch = pq.read_table(numbers.with_name("b.parquet"))
    parquet_cow.update(Dataset(numbers, limits=TINY, progress=look), batch, key="id")
    assert set(seen) == {(0o600, 0)}
    assert not open_files_in(folder)
    seen.clear()
    parquet_cow.upsert(Dataset(numbers, progress=look), batch, key="id")
    parquet_cow.forget(Dataset(numbers, limits=TINY, progress=look), batch.select([0]), key="id")
    assert not seen


@pytest.mark.sanitized
@pytest.mark.parametrize("batch", ["b.parquet", "b.csv"])
def test_a_file_that_cannot_be_made_or_grow_changes_nothing(numbers, batch):
    def allow_no_large_file():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    before = program.snapshot(numbers.parent)
    words = ["update", numbers, "--key", "id", "--from", numbers.with_name(batch), "--memory", "2K"]
    assert "cannot spill the batch" in program.refusal(*words, preexec_fn=allow_no_large_file)
    assert "set TMPDIR" in program.refusal(*words, env={"TMPDIR": f"{numbers}.absent"})
    assert program.snapshot(numbers.parent) == before
    program.run(*words)
    assert pq.read_table(numbers) == pq.read_table(numbers.with_name("b.parquet"))


def peak_megabytes(*words):
    """As `time` tells it, because a child of this process would start out as large as that."""
    command = ["/usr/bin/time", "-f", "%M", program.PROGRAM, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) / 1024


needs_time = pytest.mark.skipif(not Path("/usr/bin/time").exists(), reason="GNU time is missing")


@needs_time
@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_large_batch_takes_less_memory_than_its_size(tmp_path, form):
    path, batch, ids = tmp_path / "t.parquet", tmp_path / f"b.{form}", np.arange(50_000)
    options = {"row_group_size": 2000, "use_dictionary": False}
    pq.write_table(pa.table({"id": ids, "note": pa.repeat("", len(ids))}), path, **options)
    rows = pa.table({"id": ids[::-1], "note": pa.repeat("x" * 2000, len(ids))})
    if form == "csv":
        pyarrow.csv.write_csv(rows, batch)
    else:
        pq.write_table(rows, batch, row_group_size=2000)
    words = ["--key", "id", "--from", batch, "--memory", "16M", "--threads", "1"]
    assert peak_megabytes("update", path, *words) < rows.nbytes / 2**20
    assert pq.read_table(path)["note"] == rows["note"]


@needs_time
def test_one_value_for_many_rows_is_held_once(tmp_path):
    path, rows = tmp_path / "t.parquet", 300_000
    table = pa.table({"g": pa.repeat(0, rows), "note": pa.repeat("a" * 1000, rows)})
    pq.write_table(table, path, max_rows_per_page=5000)
    words = ["--where", "g=0", "--set", "note=" + "x" * 1000, "--threads", "1"]
    assert peak_megabytes("update", path, *words) < 150
    assert pq.read_table(path, read_dictionary=["note"])["note"].unique().to_pylist() == [
        "x" * 1000
    ]

"""Each recipe of the manual runs as it stands, and does what it says.

The function under `@recipe(HEADING)` is given an empty folder, and a `follow` that runs there the
blocks under that heading.
"""

import gzip
import re
from datetime import datetime, timedelta, timezone

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from support import debezium, manual

PAGE = manual.read("docs/recipes.md")
SECTIONS = dict(section.split("\n", 1) for section in re.split(r"^## ", PAGE, flags=re.M)[1:])
RECIPES = {}


def recipe(heading):
    return lambda check: RECIPES.setdefault(heading, check)


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def rows(path):
    return sorted(tuple(row.values()) for row in pq.read_table(path).to_pylist())


@pytest.mark.parametrize("heading", SECTIONS)
def test_the_recipe(heading, tmp_path):
    RECIPES[heading](tmp_path, lambda: manual.run_blocks(SECTIONS[heading], tmp_path))


@recipe("Copy some rows to another dataset")
def copy_rows(folder, follow):
    write(folder / "archive/part-0.parquet", trip_uuid=["a", "b", "c"], tip=[1, 2, 3])
    write(folder / "trips/part-0.parquet", trip_uuid=["a", "z"], tip=[0, 9])
    (folder / "ids.csv").write_text("trip_uuid\na\nc\n")
    follow()
    assert rows(folder / "trips") == [("a", 1), ("c", 3), ("z", 9)]


@recipe("Keep in step with a nightly export")
def nightly_export(folder, follow):
    write(folder / "users/part-0.parquet", id=[1, 2], email=["a@x", "b@x"])
    (folder / "export").mkdir()
    for name, row in ("0.csv.gz", b"2,bo@x"), ("1.csv.gz", b"3,c@x"):
        (folder / "export" / name).write_bytes(gzip.compress(b"ID,Email Address\n" + row))
    follow()
    assert rows(folder / "users") == [(2, "bo@x"), (3, "c@x")]


@recipe("Add only new examples to a training split")
def training_split(folder, follow):
    write(folder / "corpus/test-0.parquet", id=[1], text=["a"])
    write(folder / "corpus/train-0.parquet", id=[2, 3], text=["b", "c"])
    (folder / "new.jsonl").write_text('{"id": 3, "text": "x"}\n{"id": 4, "text": "d"}\n')
    follow()
    assert rows(folder / "corpus/train-0.parquet") == [(2, "b"), (3, "c"), (4, "d")]


@recipe("Correct rows in a spreadsheet")
def spreadsheet(folder, follow):
    write(folder / "trips/0.parquet", trip_uuid=["01", "2"], rider=["ann", "bo"], to=["Lodnon"] * 2)
    follow()
    assert rows(folder / "trips") == [("01", "ann", "London"), ("2", "bo", "Lodnon")]


@recipe("Backfill a new column")
def backfill(folder, follow):
    write(folder / "posts/part-0.parquet", post_id=["a"], text=["x"], old_score=[1])
    write(folder / "posts/part-1.parquet", post_id=["b"], text=["y"], old_score=[2])
    write(folder / "scores.parquet", post_id=["b"], quality=[0.5])
    follow()
    assert rows(folder / "posts") == [("a", "x", None), ("b", "y", 0.5)]


@recipe("Retention")
def retention(folder, follow):
    now = datetime.now(timezone.utc)
    times = [now.replace(2023, 1, 1), *(now - timedelta(days) for days in (40, 20, 1))]
    write(folder / "trips/0.parquet", started_at=times, address=[*"abcd"], rider_email=[*"efgh"])
    follow()
    assert [row[1:] for row in rows(folder / "trips")] == [(None, None), ("c", None), ("d", "h")]
    assert '"complete": true' in (folder / "receipt.json").read_text()


@recipe("A one-off fix")
def one_off_fix(folder, follow):
    for day in ("2024-02-29", "2024-03-01"):
        write(folder / f"trips/day={day}/0.parquet", city=[*"abc"], fare=[20.0, 10.0, 30.0])
    follow()
    assert [row[1] for row in rows(folder / "trips")] == [20, 22, 10, 10, 30, 30]


@recipe("Mirror a database table")
def mirror(folder, follow):
    (folder / "topic").mkdir()
    model = debezium.Mirror()
    for number, batch in enumerate(debezium.Source(seed=1, batches=4)):
        events = debezium.written(batch, has_schema=True)
        (folder / f"topic/{number}.jsonl").write_bytes(debezium.lines(events))
        model.take(batch)
    follow()
    made = ds.dataset(folder / "orders", debezium.SCHEMA, partitioning="hive").to_table()
    wanted = pa.Table.from_pylist([*model.rows.values()], debezium.SCHEMA)
    assert made.sort_by("id") == wanted.sort_by("id")

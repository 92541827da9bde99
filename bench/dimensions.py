"""Makes jobs that differ in one dimension alone, for growth.py.

dimensions.py                  lists the dimensions, with the size of each one's small job
dimensions.py DIMENSION TIMES  writes a job so many times as large here, and lists its steps

A step is the arguments of pcow, or those of table_step.py. Steps run in turn, on the same files.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Steps = dict[str, str]
EDITS = ("upsert", "delete", "forget")
DIMENSIONS: dict[str, tuple[int, Callable[[int], Steps]]] = {}


def dimension(small: int) -> Callable[[Callable[[int], Steps]], None]:
    def enter(make: Callable[[int], Steps]) -> None:
        DIMENSIONS[make.__name__.replace("_", "-")] = (small, make)

    return enter


def write(path: str, table: Any, **options: Any) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)


def shuffled(count: int) -> Any:
    return np.random.default_rng(count).permutation(count)


def texts(numbers: Any, prefix: str = "user") -> Any:
    return pa.array([f"{prefix}{number:08}@example.org" for number in numbers.tolist()])


def people(count: int, **more: Any) -> Any:
    ids = shuffled(count)
    return pa.table({"id": ids, "email": texts(ids), "v": ids * 0.5, **more})


def edits(table: Any, every: int, key: str = "id", path: str = "t.parquet") -> Steps:
    """Each kind of step, on one row in `every`, and each on other rows."""

    def some(first: int) -> Any:
        return table.take(np.arange(first, table.num_rows, every))

    changed = some(0).drop_columns("v").append_column("v", some(1)["v"])
    write("upsert.parquet", changed)
    write("delete.parquet", some(1).select(key.split(",")))
    write("forget.parquet", some(2).select(key.split(",")))
    steps = {name: f"{name} {path} --key {key} --from {name}.parquet" for name in EDITS}
    return steps | {
        "get": f"get {path} --key {key} --from upsert.parquet",
        "verify": f"verify {path}",
    }


def one_file(table: Any, every: int, key: str = "id", **options: Any) -> Steps:
    write("t.parquet", table, **options)
    return edits(table, every, key)


def with_index(steps: Steps, path: str, key: str = "id") -> Steps:
    again = {f"{name}, indexed": steps[name] for name in ("get", "upsert")}
    return steps | {"index": f"index build {path} --key {key}", **again}


def write_files(table: Any, count: int, name: str = "t/{}.parquet") -> None:
    rows = table.num_rows // count
    for number in range(count):
        write(name.format(number), table.slice(number * rows, rows))


@dimension(400)
def row_groups(count: int) -> Steps:
    steps = one_file(people(count * 50), 50, row_group_size=50, write_page_index=True)
    return with_index(steps, "t.parquet") | {"inspect": "inspect t.parquet --json"}


@dimension(200)
def row_groups_of_categories(count: int) -> Steps:
    kinds = pa.DictionaryArray.from_arrays(
        np.arange(count * 50) % 40, texts(np.arange(40), "kind"), ordered=True
    )
    return one_file(people(count * 50, kind=kinds), 50, row_group_size=50)


@dimension(2000)
def pages(count: int) -> Steps:
    return one_file(people(count * 10), 10, max_rows_per_page=10, write_page_index=True)


@dimension(200)
def bloom_filters(count: int) -> Steps:
    filters = {name: {"ndv": 200} for name in ("id", "email")}
    table = people(count * 200)
    steps = one_file(table, 200, row_group_size=200, bloom_filter_options=filters)
    write("repeats.parquet", pa.table({"id": np.full(count * 100, table["id"][1].as_py())}))
    return steps | {"get, one key often": "get t.parquet --key id --from repeats.parquet"}


@dimension(50_000)
def bloom_filter_size(count: int) -> Steps:
    filters = {name: {"ndv": count} for name in ("id", "email")}
    return one_file(people(count), 1000, bloom_filter_options=filters)


@dimension(50_000)
def dictionary_size(count: int) -> Steps:
    return one_file(people(count), 100, dictionary_pagesize_limit=1 << 30)


@dimension(500)
def columns(count: int) -> Steps:
    return one_file(people(20, **{f"measure_{i}": np.arange(20) for i in range(count)}), 10)


@dimension(500)
def fields(count: int) -> Steps:
    names = [f"measure_{i}" for i in range(count)]
    return one_file(people(20, s=pa.StructArray.from_arrays([np.arange(20)] * count, names)), 10)


@dimension(4)
def nesting(depth: int) -> Steps:
    nested = pa.array(np.arange(200_000))
    for level in range(depth):
        offsets = np.arange(len(nested) + 1, dtype=np.int32)
        nested = (
            pa.ListArray.from_arrays(offsets, nested)
            if level % 4 == 0
            else pa.StructArray.from_arrays([nested], ["inner"])
        )
    return one_file(people(len(nested), nested=nested), 10)


@dimension(20_000)
def list_length(length: int) -> Steps:
    offsets = np.arange(21, dtype=np.int32) * length
    return one_file(people(20, items=pa.ListArray.from_arrays(offsets, shuffled(20 * length))), 10)


@dimension(100_000)
def value_size(size: int) -> Steps:
    random = np.random.default_rng(size)
    return one_file(people(30, blob=[random.bytes(size) for _ in range(30)]), 10)


@dimension(500)
def key_width(width: int) -> Steps:
    table = people(10_000, name=texts(shuffled(10_000), "n" * width))
    return with_index(one_file(table, 10, "name"), "t.parquet", "name")


@dimension(3)
def key_columns(count: int) -> Steps:
    parts = {f"part_{i}": np.roll(shuffled(50_000), i) for i in range(count)}
    key = ",".join(parts)
    return with_index(one_file(people(50_000, **parts), 50, key), "t.parquet", key)


@dimension(20_000)
def rows_of_a_key(count: int) -> Steps:
    table = people(count, tenant=shuffled(count) % 10)
    write("t.parquet", table)
    write("batch.parquet", table.slice(0, count // 10))
    return {
        "index": "index build t.parquet --key tenant",
        "upsert": "upsert t.parquet --key id --from batch.parquet",
        "get": "get t.parquet --key tenant --from batch.parquet",
        "forget": "forget t.parquet --where tenant=1",
    }


@dimension(2000)
def metadata_entries(count: int) -> Steps:
    entries = {f"note-{i}": f"text {i}" for i in range(count)}
    return one_file(people(20).replace_schema_metadata(entries), 10)


@dimension(300)
def batch_row_groups(count: int) -> Steps:
    write("t.parquet", people(1000))
    write("batch.parquet", people(count * 10), row_group_size=10)
    return {"upsert": "upsert t.parquet --key id --from batch.parquet"}


@dimension(2000)
def subjects(count: int) -> Steps:
    table = people(count * 10)
    write_files(table, 10)
    steps = edits(table, 10, "email", "t")
    absent = "verify t --absent --key email --from forget.parquet"
    return {"forget": steps["forget"], "verify --absent": absent}


@dimension(200)
def files(count: int) -> Steps:
    table = people(count * 20)
    write_files(table, count)
    return with_index(edits(table, 20, path="t"), "t") | {"compact": "compact t"}


@dimension(100)
def schemas(count: int) -> Steps:
    table = people(count * 20)
    for i in range(count):
        write(f"t/{i}.parquet", table.slice(i * 20, 20).append_column(f"own_{i}", [np.arange(20)]))
    # A row of each file, with the columns of all, would be a hundredfold output.
    return edits(table, 20, path="t") | {"get": "get t --where id=0"}


@dimension(200)
def partitions(count: int) -> Steps:
    table = people(count * 20)
    write_files(table, count, "t/day={}/0.parquet")
    steps = edits(table.append_column("day", [np.arange(count * 20) // 20]), 20, "id,day", "t")
    write("moves.parquet", table[3::20].append_column("day", [np.arange(count) + count]))
    moves = "upsert t --key id --from moves.parquet"
    return steps | {"move to new ones": moves, "compact": "compact t"}


def lake(kind: str, count: int, name: str) -> Steps:
    table = people(count * 20, day=np.arange(count * 20) // 20)
    write_files(table.drop_columns("day") if "=" in name else table, count, name)
    edits(table, 20)
    steps = {step: f"{kind} {step}" for step in (*EDITS, "compact")}
    if kind == "delta":
        from deltalake import Schema, convert_to_deltalake

        by = Schema.from_arrow(table.select(["day"]).schema) if "=" in name else None
        convert_to_deltalake("t", partition_by=by, partition_strategy="hive" if by else None)
    else:
        from iceberg import catalog_in

        catalog = catalog_in(os.getcwd())
        catalog.create_namespace("bench")
        paths = [str(path) for path in Path("t").resolve().iterdir()]
        catalog.create_table("bench.t", table.schema).add_files(paths, check_duplicate_files=False)
    return steps


@dimension(100)
def delta_files(count: int) -> Steps:
    return lake("delta", count, "t/{}.parquet")


@dimension(100)
def delta_partitions(count: int) -> Steps:
    return lake("delta", count, "t/day={}/0.parquet")


@dimension(100)
def iceberg_files(count: int) -> Steps:
    return lake("iceberg", count, "t/{}.parquet")


if __name__ == "__main__":
    if sys.argv[1:]:
        small, make = DIMENSIONS[sys.argv[1]]
        print(json.dumps(make(small * int(sys.argv[2]))))
    else:
        print(json.dumps({name: small for name, (small, _) in DIMENSIONS.items()}))

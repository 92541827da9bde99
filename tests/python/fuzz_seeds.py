"""Writes first inputs for the targets in tests/fuzz, into a folder for each under its argument.

The target for indexes makes its own.
"""

import hashlib
import json
import random
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from support import generate, layout, thrift, writers

Seed = tuple[str, bytes]

TEXTS = (
    'id,name,tip,ok,fare,day\n1,"a ""b""",1.5,true,"1,234.50",2024-03-01\n2,,,no,,31/12/2024\n',
    'sep=;\r\nid;at;time;tags;user.email\r\n1;2024-03-01 10:00:00+01:00;1:02 PM;"[1,2]";a@b\r\n',
    '{"id": 1, "tags": [1, null], "user": {"email": "\\u00e9", "age": 3}, "raw": "YQ=="}\n',
    '[{"id": 1e2, "tip": NaN, "at": "2024-03-01T10:00:00Z"}, {"name": null, "ok": false}]',
)
JOURNAL = b"""parquet_cow journal 1
staging 7
add 0 a%20b/c.parquet
replace 1 10 20 30 d.parquet
remove 10 20 30 e.parquet
discard _metadata
state id/manifest.new id/manifest
end 0000000000000000
"""


def of_file(rng: random.Random, file: layout.Layout) -> Iterator[Seed]:
    yield "file", file.data
    yield "edit", bytes([7 | rng.randrange(16) << 4]) + rng.randbytes(4) + file.data
    yield "footer", file.data[file.footer_offset : -8]
    for chunk in file.chunks:
        for page in chunk.pages[:2]:
            yield "thrift", thrift.encode(page.header)
            if page.kind == layout.DATA_V2:
                values = page.decompressed()[page.detail[5] + page.detail[6] :]
                count = page.values - page.detail[2]
                yield (
                    "encoding",
                    struct.pack("<3BH", page.encoding, chunk.meta[1], 5, count) + values,
                )


def described_tables() -> Iterator[pa.Table]:
    """Tables with the key-value entries that an edit reads, or keeps true."""
    frame = pd.DataFrame({"c0": pd.Categorical(list("abcab")), "c1": range(5)})
    for index in (pd.RangeIndex(5), pd.RangeIndex(9, -1, -2, name="n"), pd.Index(list("vwxyz"))):
        yield pa.table(frame.set_axis(index))
    yield pl.DataFrame({"c0": pl.Series(list("aba"), dtype=pl.Enum(["a", "b"]))}).to_arrow()
    yield pa.table({"c0": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2))})
    yield pa.table({"c0": pa.array(['{"a": [1e3, "\\u00e9"]}', "null"], pa.json_())})

    point, ring = struct.pack("<BI2d", 1, 1, 1, 2), struct.pack("<B3I6d", 1, 3, 1, 3, *range(6))
    shapes = [point, ring, None, struct.pack("<B2I", 1, 7, 2) + point + ring]
    covering = {"bbox": {"xmin": ["c1", "xmin"]}}
    column = {"geometry_types": ["Point"], "bbox": [0, 1, 4, 5], "covering": covering}
    fields = [{"name": name, "type": "binary", "metadata": {}} for name in ("c0", "c1", "c2")]
    entries = {
        "geo": json.dumps({"primary_column": "c0", "columns": {"c0": column}}),
        "org.apache.spark.sql.parquet.row.metadata": json.dumps({"fields": fields}),
        "org.apache.spark.version": "2.4.0",
        "parquet_cow": '{"format":1,"row_group_rows":3,"page_rows":[2,0,1]}',
    }
    days = pa.array([0, 1, -200_000, 3], pa.date32())
    table = pa.table({"c0": shapes, "c1": [{"xmin": 1.0}] * 4, "c2": days})
    for key in entries:
        yield table.replace_schema_metadata({key: entries[key]})


def seeds(scratch: Path) -> Iterator[Seed]:
    yield "journal", JOURNAL
    for text in TEXTS:
        yield "text", text.encode()
        yield "text", text.encode("utf-16")
    for table in described_tables():
        pq.write_table(table, scratch, compression="none", write_page_index=True)
        for seed in range(4):
            yield from of_file(random.Random(seed), layout.Layout(scratch))
    for seed in range(300):
        rng = random.Random(seed)
        writer = rng.choice(["pyarrow", "pyarrow", "pyarrow", "duckdb", "polars"])
        types = generate.EVERY if writer == "pyarrow" else generate.COMMON
        columns = [generate.random_column(rng, f"c{n}", types) for n in range(rng.randint(1, 2))]
        table = generate.random_rows(rng, columns, rng.choice([3, 20, 100]))
        writers.WRITERS[writer](rng, table, scratch)
        if scratch.stat().st_size < 8000:
            yield from of_file(rng, layout.Layout(scratch))


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for target, data in seeds(Path(scratch, "seed.parquet")):
            (folder / target).mkdir(parents=True, exist_ok=True)
            (folder / target / hashlib.sha1(data).hexdigest()).write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

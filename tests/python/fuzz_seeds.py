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
from support import generate, layout, readers, thrift, writers

Seed = tuple[str, bytes]

TEXTS = (
    'id,name,tip,ok,fare,day\n1,"a ""b""",1.5,true,"1,234.50",2024-03-01\n2,,,no,,31/12/2024\n',
    'sep=;\r\nid;at;time;tags;user.email\r\n1;2024-03-01 10:00:00+01:00;1:02 PM;"[1,2]";a@b\r\n',
    '{"id": 1, "tags": [1, null], "user": {"email": "\\u00e9", "age": 3}, "raw": "YQ=="}\n',
    '[{"id": 1e2, "tip": NaN, "at": "2024-03-01T10:00:00Z"}, {"name": null, "ok": false}]',
    "id;seq;op;fare;tip;day\n1;10;d;1.234,50;1,5;02/01/2024\n2;9;u;2,5;1,23457E+11;31.12.2023\n",
    'seq,day,fare,name\n2024-01-02 03:04:05.6,01/02/2024,"1,234",é\n2023-12-31,12/31/2023,0.5,x\n',
    "half\tbig\ttoken\tlocal\tcount\n0.5\t1e40\t0123456789abcdef\t1 Mar 2024 1:02\t1.8e19\n",
    '{"map": {"a": 1.5, "b": null}, "fare": 0.25}\n{"map": [["c", 2]], "time": "01:02:03.4"}\n',
    '{"a": [-0.5e-3, 9223372036854775807, true, {}], "b\\n": "\\ud83d\\ude00\\u0000\\/"}',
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
    for changes in (7, rng.randrange(256)):
        yield "edit", bytes([changes]) + rng.randbytes(4) + file.data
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


def of_encodings(scratch: Path) -> Iterator[Seed]:
    """Every encoding of every type, and every width of an index."""
    numbers = [n * n % 97 for n in range(150)]
    columns = {
        "BOOLEAN": pa.array([n > 50 for n in numbers]),
        "INT32": pa.array(numbers, pa.int32()),
        "INT64": pa.array([n << n % 56 for n in numbers]),
        "DOUBLE": pa.array(numbers, pa.float64()),
        "BYTE_ARRAY": pa.array([f"key {n}" for n in numbers]),
        "FIXED_LEN_BYTE_ARRAY": pa.array([b"%05d" % n for n in numbers], pa.binary(5)),
    }
    for kind, column in columns.items():
        for encoding in {*writers.ENCODINGS[kind], *writers.RARE_ENCODINGS[kind]}:
            options = {"use_dictionary": False, "data_page_version": "2.0", "compression": "none"}
            pq.write_table(pa.table({"c0": column}), scratch, column_encoding=encoding, **options)
            yield from of_file(random.Random(0), layout.Layout(scratch))
    for bits in range(1, 32):
        packed = bytes([bits, 8 << 1 | 1]) + random.Random(bits).randbytes(8 * bits)
        yield "encoding", struct.pack("<3BH", 8, 1, bits, 64) + packed


def of_duckdb_types(scratch: Path) -> Iterator[Seed]:
    shapes = "['POINT Z(1 2 3)', 'POLYGON((0 0, 1 1, 0 1, 0 0))', 'MULTIPOINT(4 5, 6 7)', NULL]"
    for cells in (f"unnest({shapes})::GEOMETRY", "unnest([{a: 1}, {a: 2}])::VARIANT"):
        for version in ("V1", "BOTH"):
            options = f"COMPRESSION uncompressed, GEOPARQUET_VERSION '{version}'"
            query = f"COPY (SELECT {cells} AS c0) TO ? ({options})"
            readers.duckdb_connection().execute(query, [str(scratch)])
            yield from of_file(random.Random(0), layout.Layout(scratch))


def of_variants(scratch: Path) -> Iterator[Seed]:
    yield "variant", b"\7" + b"\x11\2\0\1\2ab" + b"\2\2\0\1\0\2\x08\x05x\3\1\0\2\x0c\7"
    nested = "{a: i, l: [{x: i}, NULL], o: {p: 1.5, t: 'é', y: true}}::VARIANT"
    for cells in (nested, f"if(i = 1, {{a: 'odd', z: [i]}}::VARIANT, {nested})", "[[i], []]"):
        query = f"COPY (SELECT {cells}::VARIANT AS v FROM range(4) t(i)) TO ?"
        readers.duckdb_connection().execute(f"{query} (COMPRESSION uncompressed)", [str(scratch)])
        yield "variant", scratch.read_bytes()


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


def run_of_deletes(blocks: int) -> bytes:
    """With two tombstones in each block, and 0 for every checksum."""
    block = (struct.pack("<2Q2B", 5, 6, 99, 2) + b"17") * 2
    head = struct.pack("<2QI", 2 * blocks, 99, 7) + b"seq\0id\0"
    head += struct.pack("<3Q", 5, len(block), 0) * blocks + bytes(8)
    return b"PCOWDELS" + struct.pack("<2I", 1, 16 + len(head)) + head + block * blocks


def compressed_streams() -> Iterator[Seed]:
    """A flush ends a zstd block, so that a small frame has several."""
    rng = random.Random(0)
    texts = (
        b"".join(b"rider%d@example.org" % rng.randrange(900) for _ in range(300)),
        b"".join(struct.pack("<Q", n * 999 + rng.randrange(99)) for n in range(600)),
        rng.randbytes(2000).hex().encode(),
        bytes(140_000) + b"01234567" * 900 + rng.randbytes(300),
    )
    for text in texts:
        changes = b"".join(
            struct.pack("<H2B", rng.randrange(len(text) % 9000), 9, n) for n in range(4)
        )
        yield "snappy", changes + pa.compress(text, "snappy", asbytes=True)
        for level in (1, 3, 19):
            yield "zstd", changes + pa.Codec("zstd", level).compress(text, asbytes=True)
        sink = pa.BufferOutputStream()
        with pa.CompressedOutputStream(sink, "zstd") as stream:
            for start in range(0, len(text), step := len(text) // 5):
                stream.write(text[start : start + step])
                stream.flush()
        yield "zstd", changes + sink.getvalue().to_pybytes()


def seeds(scratch: Path) -> Iterator[Seed]:
    yield "journal", JOURNAL
    for blocks in range(3):
        yield "deletes", run_of_deletes(blocks)
    for text in TEXTS:
        yield "text", text.encode()
        yield "text", text.encode("utf-16")
        yield "text", text.encode("cp1252")
    yield from of_encodings(scratch)
    yield from of_duckdb_types(scratch)
    yield from of_variants(scratch)
    yield from compressed_streams()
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

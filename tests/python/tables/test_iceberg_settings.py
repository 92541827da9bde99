"""The properties by which an Iceberg table asks for its own upkeep."""

import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import lakes

MERGING = {"commit.manifest.min-count-to-merge": "4"}


def manifests(lake):
    table = lake.target
    return table.current_snapshot().manifests(table.io)


def add_partitions(lake, properties, count=7):
    """Each commit adds a file, and touches no other. Gives the number of manifests after each."""
    lake.create({"id": [0]}, ["id"], properties)
    return [lake.upsert({"id": [key]}) and len(manifests(lake)) for key in range(1, count + 1)]


@pytest.mark.parametrize(
    ("properties", "counts"),
    [
        ({}, [2, 3, 2, 3, 2, 3, 2]),
        ({"commit.manifest-merge.enabled": "false"}, [2, 3, 4, 5, 6, 7, 8]),
        ({"commit.manifest.target-size-bytes": "1"}, [2, 3, 4, 5, 6, 7, 8]),
        ({"format-version": "1"}, [2, 3, 2, 3, 2, 3, 2]),
    ],
)
def test_manifests_are_merged_as_the_table_asks(iceberg, properties, counts):
    assert add_partitions(iceberg, MERGING | properties) == counts
    assert iceberg.column("id") == list(range(8))


def test_merged_entries_keep_their_age(iceberg):
    iceberg.create({"id": [1, 2], "p": [0, 0]}, ["p"], MERGING)
    iceberg.delete_by_value({"id": [1, 3]}, spec=0)
    for key in range(3, 7):
        iceberg.upsert({"id": [key], "p": [key]})
    assert len(manifests(iceberg)) < 5
    assert iceberg.delete({"id": [1, 2, 3]}).rows_deleted == 2
    assert iceberg.column("id") == [4, 5, 6]


@pytest.mark.parametrize(("is_on", "left"), [("true", 3), ("false", 7)])
def test_old_metadata_is_removed_as_the_table_asks(iceberg, is_on, left):
    properties = {
        "write.metadata.delete-after-commit.enabled": is_on,
        "write.metadata.previous-versions-max": "2",
    }
    add_partitions(iceberg, properties, 4)
    assert len(list(Path(iceberg.directory).rglob("*.metadata.json"))) == left
    assert iceberg.column("id") == list(range(5))


@pytest.mark.parametrize(("codec", "low"), [("zstd", -5), ("gzip", 1), ("brotli", 1)])
def test_new_pages_have_the_tables_codec_and_level(tmp_path, codec, low):
    draw = random.Random(0)
    words = [draw.randbytes(4).hex() for _ in range(500)]
    texts = [" ".join(draw.choices(words, k=8)) for _ in range(4000)]

    def sizes(level):
        (folder := tmp_path / str(level)).mkdir()
        names = ("write.parquet.compression-codec", "write.parquet.compression-level")
        schema = pa.schema({"id": pa.int64(), "text": pa.string()})
        lake = lakes.Iceberg(folder).create(
            schema.empty_table(), properties=dict(zip(names, (codec, str(level)), strict=True))
        )
        for column in (texts, [text.upper() for text in texts]):
            lake.upsert({"id": range(len(texts)), "text": column})
            chunk = pq.read_metadata(*lake.live_files()).row_group(0).column(1)
            assert (chunk.compression, lake.column("text")) == (codec.upper(), column)
            yield chunk.total_compressed_size

    assert all(small < large for small, large in zip(sizes(9), sizes(low), strict=True))


def test_the_callers_level_goes_before_the_tables(iceberg):
    schema = pa.schema({"id": pa.int64(), "text": pa.string()})
    iceberg.create(schema.empty_table(), properties={"write.parquet.compression-level": "9"})
    draw, sizes = random.Random(0), []
    for level in (0, -9):
        texts = [draw.randbytes(20).hex() for _ in range(500)]
        iceberg.upsert({"id": range(500), "text": texts}, compression_level=level)
        sizes.append(pq.read_metadata(*iceberg.live_files()).row_group(0).column(1))
    assert sizes[1].total_compressed_size > 1.5 * sizes[0].total_compressed_size


def test_new_rows_are_split_at_the_target_size(iceberg):
    schema = pa.schema({"id": pa.int64(), "noise": pa.binary()})
    iceberg.create(schema.empty_table(), properties={"write.target-file-size-bytes": "200000"})
    draw = random.Random(0)
    iceberg.upsert({"id": range(1000), "noise": [draw.randbytes(1000) for _ in range(1000)]})
    sizes = [entry.file_size_in_bytes for entry in iceberg.entries()]
    assert 5 <= len(sizes) <= 7
    assert max(sizes) < 250_000

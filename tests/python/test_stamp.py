"""The `parquet_cow` entry of an edited file, as docs/formats.md gives it."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import lake, layout, program

GOLDEN = program.ROOT / "tests/golden"


def stamp_of(path):
    return json.loads(pq.read_metadata(path).metadata[b"parquet_cow"])


def grow(path):
    """Inserts 12 rows, and gives for each row group the rows in the pages of each column."""
    lake.change("upsert", path, [{"id": 100 + n, "n": n} for n in range(12)])
    pages = [[page.values for page in chunk.data_pages] for chunk in layout.Layout(path).chunks]
    return list(zip(pages[::2], pages[1::2], strict=True))


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("name", "pages", "codec"),
    [
        ("stamp-1", [([4, 4], [2, 2, 2, 2]), ([4, 1], [2, 2, 1])], "UNCOMPRESSED"),
        ("stamp-1-emptied", [([3, 3], [3, 3]), ([3, 3], [3, 3])], "ZSTD"),
    ],
)
def test_format_1_is_heeded_and_written_again(tmp_path, name, pages, codec):
    path = shutil.copy(GOLDEN / f"{name}.parquet", tmp_path)
    expected = stamp_of(path) | {"version": program.run("--version").stdout.split()[1]}
    expected.pop("codec", None)
    assert grow(path) == pages
    assert pq.read_metadata(path).row_group(1).column(0).compression == codec
    assert stamp_of(path) == expected


def stamped(parquet, text):
    return parquet(pa.table({"id": [1], "n": [1]}).replace_schema_metadata({"parquet_cow": text}))


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "text", ['{"format":1,"later":[{}]}', '{"row_group_rows":-1,"page_rows":"x"}', "[2]", "{", ""]
)
def test_what_is_unknown_or_senseless_is_ignored_and_dropped(parquet, text):
    path = stamped(parquet, text)
    assert grow(path) == [([13], [13])]
    assert set(stamp_of(path)) <= {"format", "version", "row_group_rows", "page_rows"}


@pytest.mark.sanitized
def test_a_file_of_a_newer_format_is_read_and_not_edited(parquet):
    path = stamped(parquet, '{"format":2}')
    assert "format 2: edit the file with a newer" in lake.refusal("delete", path, [{"id": 1}])
    assert lake.get(path, "--where", "id=1") == [{"id": 1, "n": 1}]

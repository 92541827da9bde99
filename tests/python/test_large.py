"""Sizes at which 32-bit offsets and 16-bit counts of pages give out."""

import random
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import layout, library, program, readers, thrift
from support.layout import Layout
from support.model import Edit
from support.thrift import I64


@pytest.mark.parametrize("indexed", [False, True])
def test_a_chunk_of_over_32767_pages(parquet, indexed):
    table = pa.table({"id": range(40_000)})
    path = parquet(
        table,
        max_rows_per_page=1,
        write_batch_size=1,
        use_dictionary=False,
        write_page_index=indexed,
    )
    assert len(Layout(path).pages) == 40_000
    edit = Edit().update([39_000], {"id": [-1]}).delete([33_000]).append({"id": [7]})
    expected = edit.applied_to(table)
    assert library.save(path, edit).pages_copied > 39_900
    readers.assert_reads_as(path, expected)
    program.run("verify", path)


PAGE_ROWS = 1 << 23
PAGES = 70


def write_sparse(path):
    """One chunk of 4.7 GB of INT64 zeros, which are holes in the file, and then one of 1, 2, 3."""
    size = 8 * PAGE_ROWS
    detail = {1: PAGE_ROWS, 2: layout.PLAIN, 3: layout.RLE, 4: layout.RLE}
    header = thrift.encode({1: layout.DATA_V1, 2: size, 3: size, 5: detail})
    last = thrift.encode({1: layout.DATA_V1, 2: 24, 3: 24, 5: detail | {1: 3}})
    last += struct.pack("<3q", 1, 2, 3)

    def group(offset, size, rows):
        meta = {1: 2, 2: [layout.PLAIN], 3: [b"id"], 4: 0, 5: I64(rows)}
        meta |= {6: I64(size), 7: I64(size), 9: I64(offset)}
        return {1: [{2: I64(0), 3: meta}], 2: I64(size), 3: I64(rows)}

    with path.open("wb") as file:
        file.write(b"PAR1")
        for _ in range(PAGES):
            file.write(header)
            file.seek(size, 1)
        groups = [group(4, file.tell() - 4, PAGES * PAGE_ROWS), group(file.tell(), len(last), 3)]
        schema = [{4: b"schema", 5: 1}, {1: 2, 3: 0, 4: b"id"}]
        file.write(last + layout.tail({1: 1, 2: schema, 3: I64(PAGES * PAGE_ROWS + 3), 4: groups}))


def test_a_file_and_a_chunk_of_over_four_gigabytes(tmp_path):
    path, output = tmp_path / "large.parquet", tmp_path / "edited.parquet"
    write_sparse(path)
    rows = PAGES * PAGE_ROWS
    edit = Edit().update([rows - 1], {"id": [9]}).delete([rows + 1])
    with output.open("wb") as file:
        zeros = bytes(1 << 20)

        def keep_holes(data):
            for start in range(0, len(data), len(zeros)):
                part = data[start : start + len(zeros)]
                if part == zeros:
                    file.seek(len(part), 1)
                else:
                    file.write(part)

        report = library.write(path, edit, keep_holes)
    assert report.bytes_copied > 1 << 32
    edited = pq.ParquetFile(output)
    assert edited.read_row_group(1)["id"].to_pylist() == [1, 3]
    end = edited.metadata.row_group(1).column(0).data_page_offset
    assert 1 << 32 < end == 4 + edited.metadata.row_group(0).column(0).total_compressed_size
    with output.open("rb") as file:
        file.seek(end - 16)
        assert struct.unpack("<2q", file.read(16)) == (0, 9)


@pytest.mark.parametrize("codec", ["snappy", "none"])
@pytest.mark.parametrize("dictionary", [True, False])
def test_a_huge_page_of_long_values_keeps_its_other_rows_and_their_bounds(
    parquet, dictionary, codec
):
    values = [random.Random(n).randbytes(2 << 20) for n in range(10)]
    path = parquet({"x": values}, compression=codec, use_dictionary=dictionary)
    library.save(path, Edit().delete([values.index(min(values))]))
    values.remove(min(values))
    assert pq.read_table(path)["x"].to_pylist() == values
    bounds = Layout(path).chunk("x").meta[12]
    assert min(values).startswith(bounds[6])
    assert max(values).startswith(bounds[5][:100])

"""The rules for pages and dictionaries that real readers rely on."""

import struct
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import checks, forge, layout, library, readers
from support.layout import Layout
from support.model import Edit


def cities(rows=1000, distinct=4):
    return {"city": [f"city-{row % distinct}" for row in range(rows)]}


def entries(chunk):
    """The strings of a chunk's dictionary."""
    body, found = chunk.dictionary.decompressed(), []
    while body:
        (size,) = struct.unpack_from("<I", body)
        found.append(body[4 : 4 + size].decode())
        body = body[4 + size :]
    return found


@pytest.mark.parametrize("distinct", [1, 2, 256])
def test_a_new_value_joins_the_dictionary_and_narrower_pages_are_copied(parquet, distinct):
    path = parquet(cities(distinct=distinct), max_rows_per_page=100)
    old = Layout(path).chunk("city")
    checks.apply(path, Edit().update([450], {"city": ["new"]}))
    new = Layout(path).chunk("city")
    assert entries(new) == [*entries(old), "new"]
    assert {page.encoding for page in new.data_pages} == {layout.RLE_DICTIONARY}
    same = [a.body == b.body for a, b in zip(new.data_pages, old.data_pages, strict=True)]
    assert same == [page != 4 for page in range(10)]


def test_once_the_dictionary_is_full_all_later_pages_are_plain(parquet):
    path = parquet(cities(), max_rows_per_page=100)
    large = [f"{row}" + "x" * 50_000 for row in range(100)]
    checks.apply(path, Edit().update(range(400, 500), {"city": large}))
    encodings = [page.encoding for page in Layout(path).chunk("city").data_pages]
    assert encodings[:4] == [layout.RLE_DICTIONARY] * 4
    assert encodings[-5:] == [layout.PLAIN] * 5
    assert encodings == sorted(encodings, reverse=True)


def test_rows_appended_after_plain_pages_are_plain_too(parquet):
    options = {"max_rows_per_page": 100, "write_batch_size": 100, "dictionary_pagesize_limit": 1500}
    path = parquet(cities(distinct=1000), **options)
    checks.apply(path, Edit().append(cities(300)).update([950], {"city": ["city-0"]}))
    encodings = [page.encoding for page in Layout(path).chunk("city").data_pages]
    assert (encodings[0], encodings[-1]) == (layout.RLE_DICTIONARY, layout.PLAIN)
    assert encodings == sorted(encodings, reverse=True)


def test_a_dictionary_that_grows_out_of_order_is_no_longer_called_sorted(tmp_path):
    path = tmp_path / "sorted.parquet"
    header, body = forge.dictionary_page(2, forge.int32s([10, 20]))
    header[7][3] = True
    page = forge.data_page(4, b"\1" + forge.runs([0, 0, 1, 1]), layout.RLE_DICTIONARY)
    forge.write(path, forge.leaf(forge.INT32), [(header, body), page], rows=4)
    checks.apply(path, Edit().update([0], {"x": [15]}))
    assert not Layout(path).chunk("x").dictionary.detail.get(3)


def test_no_value_enters_a_dictionary_twice(parquet):
    path = parquet(cities(), max_rows_per_page=100)
    edit = Edit().update([5, 6, 505, 905], {"city": ["new", "city-3", "new", "new"]})
    checks.apply(path, edit.append({"city": ["new", "city-1"]}))
    assert entries(Layout(path).chunk("city")) == [*cities(4)["city"], "new"]
    as_dictionary = pq.read_table(path, read_dictionary=["city"])
    readers.assert_same(as_dictionary, edit.applied_to(pa.table(cities())))


def test_erased_entries_leave_a_dictionary_of_distinct_valid_strings(parquet):
    path = parquet({"city": ["", "é", "ü", "\0", "a", "b", *["c"] * 300]}, max_rows_per_page=50)
    expected = checks.model_after(path, edit := Edit().delete([1, 2, 4, 5]))
    checks.apply(path, edit)
    found = entries(Layout(path).chunk("city"))
    assert len(found) == len(set(found))
    assert not {"é", "ü", "a", "b"} & set(found)
    readers.assert_same(pq.read_table(path, read_dictionary=["city"]), expected)


def test_erasing_the_last_entries_keeps_duckdbs_padding_in_range(tmp_path):
    path = tmp_path / "duck.parquet"
    query = "SELECT 'v' || (i * 7 % 37) AS v FROM range(1003) AS t(i)"
    readers.duckdb_connection().execute(f"COPY ({query}) TO ?", [str(path)])
    last = entries(Layout(path).chunk("v"))[-10:]
    values = readers.read_pyarrow(path)["v"].to_pylist()
    checks.apply(path, Edit().delete(row for row, value in enumerate(values) if value in last))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_pages_and_row_groups_that_become_empty_are_dropped(parquet, version):
    options = {"max_rows_per_page": 100, "row_group_size": 400, "write_page_index": True}
    path = parquet(cities(), data_page_version=version, **options)
    checks.apply(path, Edit().delete([*range(100, 200), *range(400, 800)]))
    after = Layout(path)
    assert after.group_rows == [300, 200]
    assert all(page.values for page in after.pages)
    assert sum(map(len, pq.ParquetFile(path).iter_batches())) == 500


def test_a_file_that_lost_every_row_is_readable_and_takes_rows_again(parquet):
    path = parquet(cities(), row_group_size=400, compression="zstd")
    checks.apply(path, Edit().delete(range(1000)))
    assert Layout(path).group_rows == []
    checks.apply(path, Edit().append(cities(10)))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_page_ends_with_its_last_value(parquet, version):
    schema = pa.schema([pa.field("n", pa.int64(), nullable=False)])
    table = pa.table({"n": range(1000)}, schema)
    path = parquet(table, use_dictionary=False, max_rows_per_page=100, data_page_version=version)
    checks.apply(path, Edit().delete([7, 250, 999]).append({"n": [1]}))
    for page in Layout(path).pages:
        assert len(page.decompressed()) == 8 * page.values


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    ("encoding", "kind"),
    [
        ("PLAIN", "bool"),
        ("RLE", "bool"),
        ("PLAIN", "string"),
        ("DELTA_BINARY_PACKED", "int32"),
        ("DELTA_BINARY_PACKED", "int64"),
        ("DELTA_LENGTH_BYTE_ARRAY", "string"),
        ("DELTA_BYTE_ARRAY", "string"),
        ("BYTE_STREAM_SPLIT", "double"),
    ],
)
def test_a_chunk_keeps_its_encoding_even_in_a_page_of_nulls(parquet, encoding, kind, version):
    values = pa.array(range(300)).cast(kind)
    options = {"use_dictionary": False, "column_encoding": encoding, "max_rows_per_page": 100}
    path = parquet({"x": values}, data_page_version=version, write_page_index=True, **options)
    old = Layout(path).pages[0]
    edit = Edit().update(range(100), {"x": pa.nulls(1, kind)}).update([150], {"x": values[:1]})
    checks.apply(path, edit.delete([250]).append({"x": values}))
    assert {(page.kind, page.encoding) for page in Layout(path).pages} == {(old.kind, old.encoding)}


def test_a_gzip_page_is_one_member(parquet):
    path = parquet(
        {"n": range(200_000)}, compression="gzip", use_dictionary=False, data_page_version="1.0"
    )
    old = Layout(path)
    checks.apply(path, Edit().update([10_000], {"n": [-1]}))
    (page,) = Layout(path).pages_not_in(old)
    assert len(zlib.decompressobj(wbits=31).decompress(page.body)) == page.header[2]


@pytest.mark.parametrize("codec", [layout.GZIP, layout.ZSTD])
def test_a_page_of_several_members_or_frames_is_accepted(tmp_path, codec):
    path, plain = tmp_path / "frames.parquet", forge.int32s(range(100))
    body = b"".join(
        pa.compress(half, layout.CODECS[codec], True) for half in (plain[:99], plain[99:])
    )
    header = forge.data_page(100, body)[0] | {2: len(plain)}
    forge.write(path, forge.leaf(forge.INT32), [(header, body)], rows=100, codec=codec)
    library.save(path, edit := Edit().delete([50]))
    checks.assert_sound(path, edit.applied_to(pa.table({"x": range(100)})))


@pytest.mark.parametrize("hadoop", [True, False])
def test_legacy_lz4_keeps_its_framing(tmp_path, hadoop):
    path, plain = tmp_path / "lz4.parquet", forge.int32s(range(100))
    block = pa.compress(plain, "lz4_raw", asbytes=True)
    body = struct.pack(">II", len(plain), len(block)) + block if hadoop else block
    header = forge.data_page(100, body)[0] | {2: len(plain)}
    forge.write(path, forge.leaf(forge.INT32), [(header, body)], rows=100, codec=layout.LZ4)
    checks.apply(path, Edit().delete([50]).append({"x": range(500)}), by=["pyarrow"])
    for page in Layout(path).pages:
        assert page.codec == layout.LZ4
        assert (
            page.body.startswith(struct.pack(">II", page.header[2], len(page.body) - 8)) == hadoop
        )


# Cut every four values, row 1 fills a page that no row starts in, and rows 4 and 6 span two.
LISTS = [[1, 2], list(range(10, 19)), None, [], [3, 4, 5, 6], [7], [8, 9, 10], [11]]


def write_spanning(path, indexed):
    slots = [
        (int(n > 0), 2 if row else int(row is not None), value)
        for row in LISTS
        for n, value in enumerate(row or [None])
    ]
    pages, first_rows = [], []
    for start in range(0, len(slots), 4):
        repetition, definition, values = zip(*slots[start : start + 4], strict=True)
        present = forge.int32s([value for value in values if value is not None])
        body = forge.levels(repetition) + forge.levels(definition) + present
        pages.append(forge.data_page(len(values), body))
        first_rows.append(sum(slot[0] == 0 for slot in slots[:start]))
    forge.write(path, forge.list_of(forge.INT32), pages, len(LISTS), indexed and first_rows)
    assert readers.read_pyarrow(path)["x"].to_pylist() == LISTS


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("row", range(len(LISTS)))
def test_a_row_that_spans_pages_is_edited_whole(tmp_path, row, indexed):
    source, output = tmp_path / "spanning.parquet", tmp_path / "edited.parquet"
    write_spanning(source, indexed)
    able = readers.able_to_read(source, readers.read_pyarrow(source))
    cell = {"x": [[-1, -2, -3]]}
    for edit in Edit().update([row], cell), Edit().delete([row]), Edit().delete([row]).append(cell):
        library.save(source, edit, output)
        readers.assert_reads_as(output, checks.model_after(source, edit), able)
        if not indexed:  # the source's own offset index breaks the format's rule
            checks.assert_truthful(output)


@pytest.mark.parametrize("checksums", [False, True])
@pytest.mark.parametrize(("longest", "rows"), [(400, 1500), (3, 1_000_000)])
def test_rows_are_found_in_large_zstd_pages_of_lists(parquet, longest, rows, checksums):
    """The levels of long lists lie in a page's first block, and those of short ones run past it."""
    draw = np.random.default_rng(0)
    offsets = np.cumsum([0, *draw.integers(1, longest, rows)], dtype=np.int32)
    items = draw.integers(0, 2, offsets[-1]).astype(np.int32 if longest > 3 else bool)
    table = pa.table({"x": pa.ListArray.from_arrays(offsets, items)})
    options = {"data_page_size": 400_000, "max_rows_per_page": rows * 3 // 4}
    path = parquet(
        table, compression="zstd", use_dictionary=False, write_page_checksum=checksums, **options
    )
    gone = [5, rows - 5]
    library.save(path, Edit().delete(gone))
    assert pq.read_table(path) == table.take(np.delete(np.arange(rows), gone))


def test_bit_packed_levels_are_read_from_the_high_bit(tmp_path):
    path, values = tmp_path / "old.parquet", [1, 2, None, 3, None, None, None, None, None, 4]
    body = bytes([0b11010000, 0b01000000]) + forge.int32s([1, 2, 3, 4])
    page = forge.data_page(10, body, level_encoding=layout.BIT_PACKED)
    forge.write(path, forge.leaf(forge.INT32, forge.OPTIONAL), [page], rows=10)
    library.save(path, edit := Edit().update([2], {"x": [9]}).delete([0]))
    checks.assert_sound(path, edit.applied_to(pa.table({"x": values})))


def test_delta_pages_that_lean_on_the_page_before_are_all_encoded_anew(tmp_path):
    """Before 1.8, parquet-mr took a page's first prefix from the last value of the page before."""

    def page(prefixes, suffixes):
        body = forge.deltas(prefixes) + forge.deltas(list(map(len, suffixes))) + b"".join(suffixes)
        return forge.data_page(len(prefixes), body, layout.DELTA_BYTE_ARRAY)

    path = tmp_path / "old.parquet"
    pages = [page([0, 4], [b"apple", b"y"]), page([5, 2], [b"ing", b"t"])]
    writer = b"parquet-mr version 1.7.0 (build 0)"
    forge.write(path, forge.leaf(forge.BYTE_ARRAY), pages, rows=4, created_by=writer)
    library.save(path, Edit().update([1], {"x": [b"other"]}))
    checks.assert_sound(path, pa.table({"x": [b"apple", b"other", b"applying", b"apt"]}))


def test_v2_pages_under_the_name_of_old_arrow_are_always_compressed(parquet):
    noise = [zlib.crc32(bytes([n])) for n in range(50)]
    options = {"use_dictionary": False, "data_page_version": "2.0", "compression": "gzip"}
    path = parquet({"n": pa.array([0] * 50, pa.uint32())}, **options)
    old = Layout(path)
    old.footer[6] = b"parquet-cpp version 1.5.1-SNAPSHOT"
    old.save(path)
    checks.apply(path, Edit().update(range(50), {"n": noise}))
    assert all(page.detail.get(7, True) for page in Layout(path).pages)


def test_chunk_sizes_that_omit_the_dictionary_header_are_mended(parquet):
    path = parquet(cities() | {"n": range(1000)}, compression="none", max_rows_per_page=100)
    edit = Edit().update([999], {"city": ["new"]})
    expected = checks.model_after(path, edit)
    old = Layout(path)
    old.footer[6] = b"parquet-mr version 1.2.8"
    for chunk in old.chunks:
        header_size = chunk.dictionary.end - chunk.dictionary.offset - len(chunk.dictionary.body)
        for field in (6, 7):
            chunk.meta[field] = type(chunk.meta[field])(chunk.meta[field] - header_size)
    old.save(path)
    library.save(path, edit)
    readers.assert_reads_as(path, expected, ["pyarrow"])
    chunk = Layout(path).chunk("city")
    assert chunk.meta[7] == chunk.pages[-1].end - chunk.pages[0].offset


def write_empty_pages(path):
    rows = [None if row % 7 == 3 else [row, None][: row % 3] for row in range(17, 34)]
    options = {"data_page_size": 64, "write_batch_size": 4, "write_page_index": True}
    pq.write_table(pa.table({"a": rows, "b": rows}), path, data_page_version="2.0", **options)


def write_nan_as_null_pages(path):
    """As polars 1.x did."""
    rows = [float("nan") if row % 2 else 1.0 * row for row in range(400)]
    options = {"max_rows_per_page": 100, "write_page_index": True}
    pq.write_table(pa.table({"a": rows, "b": rows}), path, **options)
    file = Layout(path)
    for chunk in file.chunks:
        file.change_column_index(chunk, {1: [True] * 4, 2: [b""] * 4, 3: [b""] * 4})
    file.save(path)


@pytest.mark.parametrize(
    ("write", "value"), [(write_empty_pages, [7]), (write_nan_as_null_pages, 7.0)]
)
def test_a_writers_faults_go_from_a_chunk_that_changes_and_stay_in_others(tmp_path, write, value):
    write(path := tmp_path / "table.parquet")
    faulty = checks.faulty_columns(path)
    assert {name[0] for name in faulty} == {"a", "b"}
    edit = Edit().update([0], {"a": [value]})
    expected = checks.model_after(path, edit)
    library.save(path, edit)
    assert checks.faulty_columns(path) == {name for name in faulty if name[0] == "b"}
    readers.assert_reads_as(path, expected, ["pyarrow"])

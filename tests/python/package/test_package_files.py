"""File, Edit and Index, as a Python caller meets them."""

import gc
import pickle
import struct
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquet_cow
from parquet_cow import File, Index

ROWS = 1000


@pytest.fixture
def path(parquet):
    fields = [
        pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "7"}),
        pa.field("name", pa.string()),
    ]
    ids = [row * 7 % ROWS for row in range(ROWS)]
    table = pa.table([ids, [f"n{i}" if i % 10 else None for i in ids]], schema=pa.schema(fields))
    return parquet(table, row_group_size=400, max_rows_per_page=100, use_dictionary=False)


def test_a_description_agrees_with_pyarrow(path):
    info = File(path).describe(pages=True)
    metadata = pq.read_metadata(path)
    assert (info.size, info.rows) == (path.stat().st_size, ROWS)
    assert info.created_by == metadata.created_by
    assert {entry.key.encode(): entry.value for entry in info.key_values} == metadata.metadata
    ids, names = info.columns
    assert (ids.path, ids.physical_type, ids.field_id) == ("id", "INT64", 7)
    assert (names.logical_type, names.field_id, names.statistics.nulls) == ("STRING", None, 100)
    assert (ids.statistics.min, ids.statistics.max) == (bytes(8), struct.pack("<q", ROWS - 1))
    for number, group in enumerate(info.row_groups):
        theirs = [metadata.row_group(number).column(column) for column in range(2)]
        assert [chunk.size for chunk in group.chunks] == [c.total_compressed_size for c in theirs]
        assert group.offset == theirs[0].data_page_offset
    assert [page.first_row for page in info.row_groups[2].chunks[1].pages] == [0, 100]


def test_an_edit_by_position_reports_the_new_file(path, tmp_path):
    expected = pq.read_table(path).to_pylist()
    expected[3]["name"], expected[900]["name"] = "a", "b"
    del expected[5]
    expected.append({"id": -1, "name": None})

    edit = File(path).edit()
    edit.update([3, 900], pa.table({"name": ["a", "b"]}))
    edit.delete([5])
    edit.append(pa.table({"id": [-1]}))
    plan = edit.plan()
    report = edit.save(tmp_path / "new.parquet")

    assert pq.read_table(tmp_path / "new.parquet").to_pylist() == expected
    assert (report.rows_updated, report.rows_deleted, report.rows_inserted) == (2, 1, 1)
    assert report.file == File(tmp_path / "new.parquet").describe()
    assert plan.file.rows == ROWS
    assert edit.to_bytes() == (tmp_path / "new.parquet").read_bytes()
    assert pickle.loads(pickle.dumps(report)) == report


@pytest.mark.parametrize(
    "rows",
    [
        range(1, 6, 2),
        b"\1\3\5",
        np.arange(1, 7, dtype=np.uint8)[::2],
        np.array([1, 3, 5], ">i4"),
        pa.chunked_array([[1], [3, 5]]),
        pa.array([0, 1, 3, 5]).slice(1),
    ],
)
def test_positions_come_in_any_list_of_integers(path, rows):
    assert pa.table(File(path).read("id", rows=rows)).to_pydict() == {"id": [7, 21, 35]}


@pytest.mark.parametrize(
    "rows", [[1.5], np.array([True]), pa.array([1, None]), np.eye(2, dtype=int)]
)
def test_other_positions_are_refused(path, rows):
    with pytest.raises(TypeError):
        File(path).edit().delete(rows)


def test_no_positions_are_not_all_rows(path):
    assert pa.table(File(path).read(rows=[])).num_rows == 0


def test_a_new_file_is_made_in_memory():
    table = pa.table({"id": [1, 2, 3], "tags": [["a"], [], None]})
    edit = File.create(table.schema, codec="zstd", row_group_rows=2).edit()
    edit.append(table)
    data = edit.to_bytes()
    theirs = pq.ParquetFile(pa.BufferReader(data))
    assert theirs.read().to_pydict() == table.to_pydict()
    assert theirs.metadata.row_group(1).column(0).compression == "ZSTD"
    assert pa.schema(File.from_bytes(data).schema).names == ["id", "tags"]


def test_rows_and_edits_outlive_their_file_and_then_free_it(path):
    def descriptors():
        return [link for link in Path("/proc/self/fd").iterdir() if link.resolve() == path]

    with File(path) as file:
        edit, reader = file.edit(), pa.RecordBatchReader.from_stream(file.read())
    with pytest.raises(parquet_cow.InvalidArgumentError, match="this File is closed"):
        file.describe()
    del file
    gc.collect()
    assert reader.read_all().num_rows == edit.plan().file.rows == ROWS
    assert len(descriptors()) == 1
    del edit, reader
    assert descriptors() == []


def test_rows_are_read_once(path):
    rows = File(path).read()
    pa.table(rows)
    with pytest.raises(ValueError, match="read already"):
        pa.table(rows)


def test_an_edit_takes_one_call_at_a_time(path):
    edit = File(path).edit()
    edit.delete([0])
    with pytest.raises(parquet_cow.InvalidArgumentError, match="one call at a time"):
        edit.to_bytes(progress=lambda *_: edit.delete([1]))
    assert edit.plan().rows_deleted == 1


def test_an_edit_may_be_closed_while_it_is_written(path):
    edit = File(path).edit()
    edit.delete([0])
    data = edit.to_bytes(progress=lambda *_: edit.close())
    assert pq.read_table(pa.BufferReader(data)).num_rows == ROWS - 1


def test_an_index_follows_an_edit(path, tmp_path):
    new = tmp_path / "new.parquet"
    keys = pa.table({"id": [21, 7, 5000]})
    with Index(tmp_path / "index", "id") as index, File(path) as file:
        index.add(path, file, version="v1")
        found = index.lookup(keys)[str(path)]
        assert sorted(zip(found.batch_rows, found.rows, strict=True)) == [(0, 3), (1, 1)]
        edit = file.edit()
        edit.delete([1])
        edit.save(new)
        index.replace(path, edit, new, File(new), version="v2")
        index.commit(erase=True)

    with Index(tmp_path / "index") as index:
        assert index.verify() == []
        assert index.lookup(keys) == {str(new): parquet_cow.Candidates(batch_rows=[0], rows=[2])}
        info = index.describe()
        assert info.key == ("id",)
        assert [(f.name, f.version, f.rows) for f in info.files] == [(str(new), "v2", ROWS - 1)]
        with pytest.raises(parquet_cow.InvalidArgumentError, match=r"2 names .* key of 1"):
            index.add(path, File(path), key=["id", "name"])
        index.remove(new)
        assert index.lookup(keys) == {}


def test_a_large_lookup_loses_no_candidate(parquet, tmp_path):
    ids = np.random.default_rng(1).permutation(60_000)
    path = parquet({"id": ids})
    index = Index(tmp_path / "index", "id")
    index.add(path, File(path))
    found = index.lookup(pa.table({"id": ids}))[str(path)]
    pairs = set(zip(found.batch_rows, found.rows, strict=True))
    assert pairs >= {(row, row) for row in range(len(ids))}
    assert len(pairs) == len(found.rows) < len(ids) + 10


def test_a_run_that_is_passed_in_portions_keeps_each_key_with_its_row(parquet, tmp_path):
    ids = np.arange(6_000_000, dtype=np.uint32) * np.uint32(2654435761)
    path = parquet({"id": ids})
    index = Index(tmp_path / "index", "id")
    index.add(path, File(path))
    index.commit()
    assert max(run.stat().st_size for run in (tmp_path / "index").glob("*.run")) > 24 << 20
    found = index.lookup(pa.table({"id": ids[::3000]}))[str(path)]
    pairs = set(zip(found.batch_rows, found.rows, strict=True))
    assert pairs >= set(enumerate(range(0, len(ids), 3000)))


def test_limits_hold_for_files_and_datasets(parquet):
    path, narrow = parquet({"id": [1], "tip": [2]}), parquet_cow.Limits(columns=1)
    for refused in (
        lambda: parquet_cow.File(path, limits=narrow),
        lambda: parquet_cow.File.from_bytes(path.read_bytes(), limits=narrow),
        lambda: parquet_cow.delete(
            parquet_cow.Dataset(path, limits=narrow), pa.table({"id": [1]}), key="id"
        ),
    ):
        with pytest.raises(parquet_cow.UnsupportedError, match="limit columns from 1"):
            refused()


def test_an_entry_of_the_metadata_can_be_dropped(parquet):
    rows = pa.table({"s": pa.array(["a", "b"]).dictionary_encode()}, metadata={"kept": "1"})
    path = parquet(rows)
    edit = File(path).edit()
    edit.drop_metadata("absent")
    edit.drop_metadata("ARROW:schema")
    edit.update([1], pa.table({"s": ["c"]}))
    edit.save(path)
    assert pq.read_table(path).equals(pa.table({"s": ["a", "c"]}))
    entries = pq.read_metadata(path).metadata
    assert (entries[b"kept"], b"ARROW:schema" in entries) == (b"1", False)


def test_a_dropped_entry_leaves_the_stored_arrow_schema_too(parquet):
    path = parquet(pa.table({"n": [1]}, metadata={"owner": "ann", "kept": "1"}))
    edit = File(path).edit()
    edit.drop_metadata("owner")
    edit.save(path)
    assert pq.read_table(path).schema.metadata == {b"kept": b"1"}


def test_limits_hold_for_the_files_that_an_index_opens(tmp_path):
    path, keys = tmp_path / "sorted.parquet", pa.table({"id": [2]})
    pq.write_table(
        pa.table(dict.fromkeys(["id", "a", "b"], range(9000))), path, write_page_index=True
    )
    with Index(tmp_path / "index", "id") as index, File(path) as file:
        index.add(path, file)
        index.commit()
    with Index(tmp_path / "index", limits=parquet_cow.Limits(columns=3)) as index:
        assert index.lookup(keys)[str(path)].rows == [None]
    with (
        Index(tmp_path / "index", limits=parquet_cow.Limits(columns=2)) as index,
        pytest.raises(parquet_cow.UnsupportedError, match="columns"),
    ):
        index.lookup(keys)

"""A file of a directory gains the type or the field that only other files have, and a load is not
held to the sizes of a tiny file."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import checks, lake, program
from support.layout import Layout

import parquet_cow

# The cells of the older file, and one of the newer.
EVOLUTIONS = {
    "nulls": ([None, None, None], "text"),
    "nulls to a struct": ([None, None, None], {"x": 1, "y": ["a"]}),
    "field": ([{"x": 1}, None, {"x": None}], {"x": 3, "y": "new"}),
    "field of nulls": ([{"x": 1, "y": None}, None, {"x": 2, "y": None}], {"x": 3, "y": 4}),
    "deep": ([{"a": {"x": [1, 2]}, "z": 1}] * 2 + [{}], {"a": {"x": [5], "y": {"p": 1}}, "z": 2}),
    "empty lists": ([[], [None, None], None], ["a"]),
    "in a list": ([[], [{"x": [1, 2]}, None, {"x": []}], None], [{"x": [3], "y": 4, "z": [5]}]),
}


@pytest.mark.parametrize("evolution", EVOLUTIONS)
def test_an_older_file_takes_what_a_newer_one_can_hold(tmp_path, evolution):
    old, new = EVOLUTIONS[evolution]
    files = {
        "a.parquet": {"id": range(4), "c": [old[0], *old], "last": list("abcd")},
        "b.parquet": {"id": [9], "c": [new], "last": ["z"]},
    }
    lake.write(tmp_path, files, row_group_size=3)
    before = Layout(tmp_path / "a.parquet")
    parquet_cow.update(tmp_path, pa.table({"id": [0], "c": [new]}), key="id")
    cells = pa.array([new, *old], pa.array([new]).type)
    checks.assert_sound(tmp_path / "a.parquet", pa.table(files["a.parquet"] | {"c": cells}))
    after = Layout(tmp_path / "a.parquet")
    for name in {
        chunk.name for chunk in before.chunks if chunk.statistics and 5 in chunk.statistics
    }:
        bodies = [[page.body for page in file.chunk(name, 1).pages] for file in (before, after)]
        assert bodies[0] == bodies[1]


def test_fields_come_from_several_files_and_the_others_keep_their_arrow_types(tmp_path):
    moment = pa.timestamp("us", "Asia/Tokyo")
    old = pa.array([{"at": 1}, None], pa.struct({"at": moment}))
    files = {
        "p=1/a.parquet": {"id": [1, 2], "c": old},
        "p=2/b.parquet": {"id": [3], "c": [{"y": 1}]},
        "p=3/c.parquet": {"id": [4], "c": [{"z": "a"}]},
    }
    lake.write(tmp_path, files)
    batch = pa.table({"p": [1], "id": [1], "c.y": [5], "c.z": ["b"]})
    parquet_cow.update(tmp_path, batch, key=["p", "id"])
    kind = pa.struct({"at": moment, "y": pa.int64(), "z": pa.string()})
    cells = pa.array([{"at": 1, "y": 5, "z": "b"}, None], kind)
    assert pq.ParquetFile(tmp_path / "p=1/a.parquet").read()["c"].combine_chunks() == cells


def test_a_type_is_found_in_a_file_that_the_search_passed_by(tmp_path):
    files = {"p=1/a.parquet": {"id": [1], "c": [None]}, "p=2/b.parquet": {"id": [2], "c": [1.5]}}
    lake.write(tmp_path, files)
    parquet_cow.update(tmp_path, pa.table({"p": [1], "id": [1], "c": [2]}), key=["p", "id"])
    assert pq.ParquetFile(tmp_path / "p=1/a.parquet").read() == pa.table({"id": [1], "c": [2.0]})


@pytest.mark.parametrize("name", [n for n in EVOLUTIONS if "nulls" in n or "empty" in n])
@pytest.mark.parametrize("encode", [False, True])
def test_a_type_that_no_file_has_is_taken_from_the_batch(parquet, name, encode):
    cells, new = EVOLUTIONS[name]
    path = parquet({"id": [1, 2, 3], "c": cells})
    values = pa.array([new, new])
    given = values.dictionary_encode() if encode and name == "nulls" else values
    parquet_cow.upsert(path, pa.table({"id": [2, 4], "c": given}), key="id")
    assert pq.read_table(path)["c"].to_pylist() == [cells[0], new, cells[2], new]
    assert pq.read_schema(path).field("c").type == values.type
    assert parquet_cow.verify(path) == []


def test_untyped_text_gives_its_type_only_if_it_can_be_nothing_else(tmp_path):
    files = {"a.parquet": {"id": [1], "c": [None]}, "b.parquet": {"id": [2]}}
    root = lake.write(tmp_path / "t", files)
    for value in (5, "2024-01-31", True):
        assert "as Parquet" in lake.refusal("update", root, [{"id": 1, "c": value}])
    lake.change("update", root, [{"id": 1, "c": "paid"}, {"id": 2, "c": "007"}])
    assert lake.rows(root) == [{"id": 1, "c": "paid"}, {"id": 2, "c": "007"}]


def test_lists_that_were_all_empty_take_text(parquet):
    path = parquet({"id": [1, 2], "c": [[], []]})
    lake.change("update", path, [{"id": 2, "c": [None]}])
    assert "NULL" in lake.refusal("update", path, [{"id": 1, "c": [5]}])
    lake.change("update", path, [{"id": 1, "c": ["a", "5"]}])
    assert pq.read_table(path)["c"].to_pylist() == [["a", "5"], [None]]


def test_an_empty_file_with_no_types_takes_its_first_rows(parquet):
    path, first = parquet({"id": [], "c": []}), pa.table({"id": [1, 2], "c": ["a", None]})
    assert parquet_cow.forget(path, first, key="id").complete
    parquet_cow.upsert(path, first, key="id")
    assert pq.read_table(path).equals(first)


def test_a_field_that_no_file_has_is_refused(tmp_path):
    lake.write(tmp_path, {"a.parquet": {"id": [1], "c": [{"x": 1}]}})
    before = program.snapshot(tmp_path)
    with pytest.raises(parquet_cow.Error, match='no field "y"'):
        parquet_cow.update(tmp_path, pa.table({"id": [1], "c": [{"y": 2}]}), key="id")
    assert program.snapshot(tmp_path) == before


def test_get_by_key_gives_int96_times_that_nanoseconds_cannot_count(tmp_path):
    times = [datetime.datetime(year, 1, 2, 3, 4, 5, 6) for year in (2000, 1, 9999)]
    files = {
        f"{n}.parquet": {"id": [n], "at": [time], "list": [[time]], "near": times[:1]}
        for n, time in enumerate(times)
    }
    lake.write(tmp_path, files, use_deprecated_int96_timestamps=True, store_schema=False)
    rows = pa.table(parquet_cow.get(tmp_path, pa.table({"id": [0, 1, 2]}), key="id"))
    assert rows["at"].to_pylist() == times
    assert rows["list"].to_pylist() == [[time] for time in times]
    assert rows["near"].type == pa.timestamp("ns")
    for time in times:
        (row,) = lake.get(tmp_path, "--where", f"at={time.isoformat()}")
        assert datetime.datetime.fromisoformat(row["at"]) == time


@pytest.mark.parametrize("sizes", [{"row_group_size": 10}, {"max_rows_per_page": 2}])
def test_a_load_is_not_cut_into_the_tiny_pieces_of_the_first_rows(parquet, sizes):
    path = parquet({"id": range(35)}, **sizes)
    parquet_cow.upsert(path, pa.table({"id": range(35, 50_000)}), key="id")
    checks.assert_sound(path, pa.table({"id": range(50_000)}))
    assert len(Layout(path).pages) < 30


def _get(folder, *ids):
    return pa.table(parquet_cow.get(folder, pa.table({"id": ids}), key="id"))


def test_get_gives_each_files_rows_in_the_widest_types(tmp_path):
    required = pa.field("n", pa.int32(), nullable=False)
    old = pa.schema([("id", pa.int64()), required, ("user", pa.struct([("a", pa.int32())]))])
    rows = [
        {"id": 1, "n": 5, "user": {"a": 1}},
        {"id": 2, "N": 1 << 40, "user": {"a": 2, "b": ["x"]}, "tags": [1, None]},
    ]
    pq.write_table(pa.Table.from_pylist(rows[:1], old), tmp_path / "0.parquet")
    pq.write_table(pa.Table.from_pylist(rows[1:]), tmp_path / "1.parquet")
    found = _get(tmp_path, 1, 2)
    found.validate(full=True)
    assert found.to_pylist() == [
        {"id": 1, "n": 5, "user": {"a": 1, "b": None}, "tags": None},
        {"id": 2, "n": 1 << 40, "user": {"a": 2, "b": ["x"]}, "tags": [1, None]},
    ]


def test_get_gives_columns_and_fields_that_have_no_name(parquet):
    table = pa.table({"id": [1], "": [2], "user": [{"": 3}]})
    assert _get(parquet(table), 1) == table


def test_get_gives_binary_as_text_only_if_it_is_utf8(tmp_path):
    pq.write_table(pa.table({"id": [0], "v": ["a"]}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"id": [1, 2], "v": [b"b", b"\xff"]}), tmp_path / "1.parquet")
    assert _get(tmp_path, 0, 1)["v"].to_pylist() == ["a", "b"]
    with pytest.raises((parquet_cow.Error, pa.ArrowInvalid), match=r"1\.parquet.*UTF-8"):
        _get(tmp_path, 0, 2)


def test_get_drops_no_field_in_silence(tmp_path):
    for number, user in enumerate([{"a": 1}, {"b": 2}]):
        pq.write_table(pa.table({"id": [number], "user": [user]}), tmp_path / f"{number}.parquet")
    with pytest.raises((parquet_cow.Error, pa.ArrowInvalid), match=r"1\.parquet.*user\.b"):
        _get(tmp_path, 0, 1)

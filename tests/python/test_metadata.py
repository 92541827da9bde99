"""Key-value metadata: what it asks of new values, and that it stays true."""

import base64
import ctypes
import datetime as dt
import json
import os
import struct
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import checks, layout, library, program, readers
from support.model import Edit


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


def refusal(path, edit):
    before = path.read_bytes()
    with pytest.raises(library.Failure) as caught:
        library.save(path, edit)
    assert path.read_bytes() == before
    return str(caught.value)


def entries(path):
    """The footer's entries, which must agree with their copies in the stored Arrow schema."""
    footer = pq.read_metadata(path).metadata
    stored = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(footer.pop(b"ARROW:schema"))))
    footer = {key: value for key, value in footer.items() if not key.startswith(b"parquet_cow")}
    assert (stored.metadata or {}) == footer
    return footer


def test_a_value_outside_a_polars_enum_is_refused(path):
    sizes = pl.Enum(["small", "1;x", "größer", ""])
    schema = {"size": sizes, "sizes": pl.List(sizes)}
    pl.DataFrame({"size": ["small"], "sizes": [["small"]]}, schema).write_parquet(path)
    assert '"huge" is not one of the 4' in refusal(path, Edit().update([0], {"size": ["huge"]}))
    assert "Enum" in refusal(path, Edit().append({"sizes": [["small", "huge"]]}))

    library.save(path, Edit().append({"size": ["größer", None], "sizes": [["1;x", ""], []]}))
    frame = pl.read_parquet(path)
    assert frame.schema == schema
    assert frame.rows() == [("small", ["small"]), ("größer", ["1;x", ""]), (None, [])]


def test_a_polars_categorical_never_falls_back_to_plain(path):
    pl.DataFrame({"name": ["a"]}, {"name": pl.Categorical}).write_parquet(path)
    names = [f"{n:0100}" for n in range(15_000)]
    library.save(path, Edit().append({"name": names}))
    pages = [page for chunk in layout.Layout(path).chunks for page in chunk.data_pages]
    assert layout.PLAIN not in {page.encoding for page in pages}
    assert pl.read_parquet(path)["name"].to_list() == ["a", *names]


def test_a_pandas_categorical_does_not_outgrow_its_index(path):
    names = [f"n{n}" for n in range(200)]
    pd.DataFrame({"name": pd.Categorical(names[:100] * 2)}).to_parquet(path)
    assert "categor" in refusal(path, Edit().update(range(100), {"name": names[100:]}))
    library.save(path, Edit().update(range(20), {"name": names[100:120]}))
    column = pd.read_parquet(path)["name"]
    assert column.dtype == "category"
    assert list(column) == names[100:120] + names[20:100] + names[:100]


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        (pa.list_(pa.int64(), 2), [1, None], [1, 2, 3]),
        (pa.list_(pa.int64(), 2), [1, 2], []),
        (pa.list_(pa.list_(pa.int64(), 2)), [[1, 2], [3, 4], [5, 6]], [[1, 2], [3]]),
        (pa.list_(pa.list_(pa.int64()), 2), [[], [1, 2, 3]], [[1, 2]]),
        (pa.struct([("v", pa.list_(pa.int64(), 1))]), {"v": [1]}, {"v": [1, 2]}),
    ],
)
def test_a_fixed_size_list_keeps_its_size(path, kind, good, bad):
    pq.write_table(pa.table({"tags": [["a"]], "v": pa.array([good], kind)}), path)
    loose = pa.array([good, bad])
    assert "fixes its size" in refusal(path, Edit().append({"v": loose}))
    library.save(path, Edit().append({"v": loose[:1]}))
    assert pq.read_table(path)["v"].to_pylist() == [good, good]


@pytest.mark.parametrize("text", ["", "not base64!", "AAAA", "/////xAAAAD/////"])
def test_a_damaged_arrow_schema_is_left_alone(path, text):
    table = pa.table({"id": [1, 2]})
    with pq.ParquetWriter(path, table.schema, store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"ARROW:schema": text})
    library.save(path, Edit().delete([0]))
    assert readers.read_duckdb(path)["id"].to_pylist() == [2]
    assert {1: b"ARROW:schema", 2: text.encode()} in layout.Layout(path).footer[5]


SPARK = "org.apache.spark."


@pytest.mark.parametrize("is_int96", [False, True])
@pytest.mark.parametrize(
    ("keys", "legacy"),
    [
        ({SPARK + "version": "2.4.8"}, {"day", "at", "int96"}),
        ({SPARK + "version": "3.0.3"}, {"int96"}),
        ({SPARK + "version": "3.5.1"}, set()),
        ({SPARK + "version": "3.5.1", SPARK + "legacyDateTime": ""}, {"day", "at"}),
        ({SPARK + "version": "3.5.1", SPARK + "legacyINT96": ""}, {"int96"}),
        ({"writer.date.proleptic": "false"}, {"day"}),
        ({"writer.zone.conversion.legacy": "true"}, {"at", "int96"}),
    ],
)
def test_values_that_a_legacy_calendar_would_shift_are_refused(path, keys, legacy, is_int96):
    day, at = dt.date(1582, 10, 15), dt.datetime(1900, 1, 1, tzinfo=dt.timezone.utc)
    table = pa.table({"day": [dt.date(2024, 1, 1)], "at": [at.replace(year=2024)]}, metadata=keys)
    pq.write_table(table, path, use_deprecated_int96_timestamps=is_int96)
    library.save(path, Edit().update([0], {"day": [day], "at": [at]}))
    earlier = {"day": day - dt.timedelta(days=1), "at": at - dt.timedelta(microseconds=1)}
    for name, value in earlier.items():
        edit = Edit().update([0], {name: [value]})
        if ("int96" if is_int96 and name == "at" else name) in legacy:
            assert "legacy calendar" in refusal(path, edit)
        else:
            assert library.save(path, edit).changed


def test_a_range_index_follows_the_count_of_rows(path):
    frame = pd.DataFrame({"größe": range(4)}, pd.RangeIndex(90, 98, 2, name="n"))
    frame.attrs = {"rate": 0.1, "sum": 0.1 + 0.2}
    frame.to_parquet(path)
    before = entries(path)
    library.save(path, Edit().update([0], {"größe": [7]}))
    assert entries(path) == before

    grow, shrink = Edit().append({"größe": [1, 2]}), Edit().delete([3, 4, 5])
    for edit, stop in [(grow, 102), (shrink, 96), (grow, 100)]:
        checks.apply(path, edit)
        expected = json.loads(before[b"pandas"])
        expected["index_columns"][0]["stop"] = stop
        assert json.loads(entries(path)[b"pandas"]) == expected
        pd.testing.assert_index_equal(
            pd.read_parquet(path).index, pd.RangeIndex(90, stop, 2, name="n"), exact=True
        )


@pytest.mark.parametrize("labels", [range(10, 18, 2), range(9, -1, -3)])
@pytest.mark.parametrize("edit", [Edit().delete([1, 3]), Edit().delete([2]).append({"v": [9]})])
def test_rows_keep_their_labels_in_a_range_index_that_has_a_name(path, labels, edit):
    frame = pd.DataFrame({"v": range(4)}, pd.RangeIndex(labels, name="rid"))
    frame.to_parquet(path)
    assert 'the pandas index "rid"' in refusal(path, edit)
    assert os.listdir(path.parent) == [path.name]
    frame.to_parquet(path, index=True)
    library.save(path, Edit().delete([1]))
    pd.testing.assert_frame_equal(pd.read_parquet(path), frame.iloc[[0, 2, 3]])


def test_a_range_index_with_no_name_or_of_another_length_allows_any_delete(path):
    pd.DataFrame({"v": range(4)}).to_parquet(path)
    checks.apply(path, Edit().delete([1]))
    assert list(pd.read_parquet(path).index) == [0, 1, 2]
    whole = pa.table(pd.DataFrame({"v": range(9)}, pd.RangeIndex(10, 19, name="rid")))
    pq.write_table(whole.slice(5), path)
    checks.apply(path, Edit().delete([1]))
    assert pd.read_parquet(path).index.name is None


@pytest.mark.sanitized
@pytest.mark.parametrize("name", ["rid", "email", 7])
@pytest.mark.parametrize("labels", [range(10, 18, 2), range(2**63 - 1, 2**63 - 9, -2)])
def test_forget_stores_the_labels_of_a_named_range_as_pandas_would(path, name, labels):
    frame = pd.DataFrame(
        {"email": ["a@x", "gone@x", "c@x", "d@x"]}, pd.RangeIndex(labels, name=name)
    )
    frame.to_parquet(path)
    program.run("index", "build", path, "--key", "email")
    for email, kept in [("d@x", [0, 1, 2]), ("gone@x", [0, 2]), ("a@x", [2])]:
        assert program.report("forget", path, "--where", f"email={email}")["complete"]
        pd.testing.assert_frame_equal(pd.read_parquet(path), frame.iloc[kept])
        assert len(pq.read_schema(path)) == (1 if email == "d@x" else 2)
    assert entries(path)
    program.run("verify", path)


def test_a_shredded_variant_takes_no_first_null_because_duckdb_could_not_read_it(path):
    duckdb = readers.duckdb_connection()
    duckdb.execute("COPY (SELECT i AS id, i::VARIANT AS v FROM range(2) t(i)) TO ?", [str(path)])
    for edit in (Edit().append({"id": [2]}), Edit().update([0], {"v": [None]})):
        assert 'column "v", batch row 0: DuckDB could not read' in refusal(path, edit)
    library.save(path, Edit().append({"id": [2], "v": [{"metadata": b"\1\0\0", "value": b"\0"}]}))
    rows = duckdb.execute("FROM read_parquet(?)", [str(path)]).fetchall()
    assert rows == [(0, 0), (1, 1), (2, None)]


def test_an_entry_keeps_every_kind_of_json_value(path):
    frame = pd.DataFrame({"v": range(4)})
    frame.attrs = {
        'a "\\/\b\f\n\r\t é€😀': ["\0\x7f\x80\u07ff\u0800\uffff\U0010ffff", "", {}, [[]]],
        "numbers": [0, -1, 2**63 - 1, -(2**63), 1e22, -1.5e-300, 5e-324, True, False, None],
        "beyond\0": [10**30 + 1, json.loads("[" * 200 + "]" * 200)],
    }
    frame.to_parquet(path)
    expected = json.loads(entries(path)[b"pandas"])
    library.save(path, Edit().delete([0]))
    expected["index_columns"][0]["stop"] = 3
    assert repr(json.loads(entries(path)[b"pandas"])) == repr(expected)


def point(x, y):
    return struct.pack("<BIdd", 1, 1, x, y)


def write_geo(path, **claims):
    column = {"encoding": "WKB", "geometry_types": ["Point"], "bbox": [0, 0, 9, 9]} | claims
    geo = {"version": "1.1.0", "primary_column": "place", "columns": {"place": column}}
    places = [point(0, 0), point(4, 5), None, point(9, 9)]
    boxes = [{"xmin": 0.0}, {"xmin": 4.0}, None, {"xmin": 9.0}]
    table = pa.table({"id": range(4), "place": places, "box": boxes})
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)


def geo_column(path):
    return json.loads(entries(path)[b"geo"])["columns"]["place"]


LINE = struct.pack("<BII4d", 1, 2, 2, 1, 1, 2, 20)


@pytest.mark.parametrize(
    ("edit", "box", "types"),
    [
        (Edit().update([0], {"id": [7]}), [0, 0, 9, 9], ["Point"]),
        (Edit().delete([1]), [0, 0, 9, 9], ["Point"]),
        (Edit().delete([3]), [0, 0, 4, 5], ["Point"]),
        (Edit().delete([0, 1, 3]), None, ["Point"]),
        (Edit().update([0], {"place": [point(5, -0.1)]}), [4, -0.1, 9, 9], ["Point"]),
        (Edit().update([1], {"place": [point(50, 50)]}).delete([1]), [0, 0, 9, 9], ["Point"]),
        (Edit().append({"place": [LINE]}), [0, 0, 9, 20], ["Point", "LineString"]),
        (Edit().append({"place": [b"no geometry"]}), None, []),
    ],
)
def test_the_geoparquet_box_and_types_stay_true(path, edit, box, types):
    write_geo(path)
    library.save(path, edit)
    assert (geo_column(path).get("bbox"), geo_column(path)["geometry_types"]) == (box, types)


def test_a_geoparquet_covering_goes_when_a_geometry_comes_without_its_box(path):
    write_geo(path, covering={"bbox": {"xmin": ["box", "xmin"]}})
    library.save(path, Edit().update([1], {"place": [point(3, 3)], "box": [{"xmin": 3.0}]}))
    assert "covering" in geo_column(path)
    library.save(path, Edit().update([1], {"place": [point(2, 2)]}))
    assert "covering" not in geo_column(path)


@pytest.mark.parametrize(
    ("edit", "is_kept"),
    [
        (Edit().update([0], {"tip": [5]}), True),
        (Edit().update([0], {"_hoodie_record_key": ["z"]}), False),
        (Edit().delete([0]), False),
        (Edit().append({"_hoodie_record_key": ["z"]}), False),
    ],
)
def test_hudi_summaries_go_when_the_keys_change(path, edit, is_kept):
    summaries = {
        b"hoodie_min_record_key": b"a",
        b"hoodie_max_record_key": b"b",
        b"org.apache.hudi.bloomfilter": b"/////wAAAB4B",
    }
    other = {b"owner": b"trips"}
    columns = {"_hoodie_record_key": ["a", "b"], "tip": [1, 2]}
    pq.write_table(pa.table(columns, metadata=summaries | other), path)
    checks.apply(path, edit)
    assert entries(path) == (summaries | other if is_kept else other)


def create(path, table):
    schema, file, edit = (ctypes.c_void_p * 9)(), ctypes.c_void_p(), ctypes.c_void_p()
    table.schema._export_to_c(ctypes.addressof(schema))
    try:
        library.call("pcow_file_create", schema, None, ctypes.byref(file))
        library.call("pcow_edit_new", file, ctypes.byref(edit))
        library.call("pcow_edit_append", edit, library.stream(table))
        library.finish("pcow_edit_save", edit, os.fsencode(path))
    finally:
        library.load().pcow_edit_free(edit)
        library.load().pcow_file_close(file)
        pa.Schema._import_from_c(ctypes.addressof(schema))


def test_a_new_file_has_the_schema_that_pyarrow_would_give_it(path, tmp_path):
    numbers = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32"]
    numbers += ["float64", "date32", "time32[s]", "time64[us]", "time64[ns]", "duration[ms]"]
    kinds = [*map(pa.type_for_alias, numbers), pa.timestamp("s"), pa.timestamp("ns", "UTC")]
    cells = [(kind, 100) for kind in kinds]
    cells += [(pa.decimal128(p, 1), Decimal("-1.5")) for p in (9, 10, 18, 19, 21, 22, 38)]
    cells += [(pa.null(), None), (pa.bool_(), True), (pa.large_string(), "é"), (pa.json_(), "{}")]
    cells += [(pa.binary(), b"\xff"), (pa.binary(2), b"ab"), (pa.uuid(), bytes(16))]
    cells += [(pa.dictionary(pa.int8(), pa.string()), "a"), (pa.list_(pa.float16()), [1.5])]
    cells += [(pa.map_(pa.string(), pa.struct([pa.field("n", pa.int8(), False)])), {"k": {"n": 1}})]
    fields = [
        pa.field(f"c{n}", kind, metadata={"PARQUET:field_id": str(n + 1)})
        for n, (kind, _) in enumerate(cells)
    ]
    table = pa.table([pa.array([value, None], kind) for kind, value in cells], pa.schema(fields))
    create(path, table)
    reference = tmp_path / "reference.parquet"
    pq.write_table(table, reference, store_schema=False, store_decimal_as_integer=True)
    made = pq.read_table(path).replace_schema_metadata()
    assert made.equals(pq.read_table(reference), check_metadata=True)
    assert pq.ParquetFile(path).schema.equals(pq.ParquetFile(reference).schema)
    checks.assert_truthful(path)


@pytest.mark.parametrize(
    ("kind", "words"), [(pa.month_day_nano_interval(), "no type"), (pa.struct([]), "no fields")]
)
def test_a_type_that_parquet_cannot_hold_is_refused(path, kind, words):
    with pytest.raises(library.Failure, match=f'column "odd".*{words}'):
        create(path, pa.table({"odd": pa.nulls(1, kind)}))

"""Batches: the Arrow layouts that are taken, the casts that lose nothing, and the refusals."""

import datetime as dt
import math
import random
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import library, readers
from support.model import Edit

UUID = uuid.UUID("12345678-9abc-def0-1234-56789abcdef0")
NOON = dt.datetime(2024, 2, 29, 12)
LOCAL, UTC, MONEY = pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.decimal128(7, 2)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


def stored(path, kind, column, nullable=True, **options):
    """What pyarrow reads after `column` is appended to an empty column of the type."""
    pq.write_table(pa.schema([pa.field("c", kind, nullable)]).empty_table(), path, **options)
    library.save(path, Edit().append({"c": column}))
    return pq.read_table(path, coerce_int96_timestamp_unit="us")["c"]


def assert_cells(actual, expected):
    assert readers.cells(actual) == readers.cells(expected)


def layouts(value):
    """A value after a null: plain, which is copied in bulk where it can be, and in a dictionary."""
    value = value if isinstance(value, pa.Scalar) else pa.scalar(value)
    plain = pa.concat_arrays([pa.nulls(1, value.type), pa.repeat(value, 1)])
    return plain, pa.DictionaryArray.from_arrays(pa.array([None, 1], pa.int8()), plain)


ACCEPTED = [
    (pa.int8(), -128, -128),
    (pa.uint8(), 255, 255),
    (pa.uint32(), 2**32 - 1, 2**32 - 1),
    (pa.int64(), pa.scalar(-5, pa.int8()), -5),
    (pa.int64(), pa.scalar(2**32 - 1, pa.uint32()), 2**32 - 1),
    (pa.int64(), -(2.0**63), -(2**63)),
    (pa.uint64(), 2.0**63, 2**63),
    (pa.uint64(), "18446744073709551615", 2**64 - 1),
    (pa.int32(), Decimal("-12.00"), -12),
    (pa.int32(), " +1.2e3 ", 1200),
    (pa.uint16(), "-0", 0),
    (pa.float64(), 2**53, 2.0**53),
    (pa.float64(), 2**62, 2.0**62),
    (pa.float64(), Decimal("12.34"), 12.34),
    (pa.float64(), pa.scalar(0.1, pa.float32()), float(np.float32(0.1))),
    (pa.float64(), "-0.0", -0.0),
    (pa.float64(), "5e-324", 5e-324),
    (pa.float64(), "-Infinity", -math.inf),
    (pa.float64(), "9007199254740993." + "0" * 900 + "1", 9007199254740994.0),
    (pa.float32(), 0.5, 0.5),
    (pa.float32(), math.nan, math.nan),
    (pa.float32(), "0.1", 0.1),
    (pa.float16(), 65504, 65504.0),
    (pa.float16(), "0.1", 0.1),
    (MONEY, 99999, Decimal(99999)),
    (MONEY, -12.34, Decimal("-12.34")),
    (MONEY, pa.scalar(0.1, pa.float32()), Decimal("0.1")),
    (MONEY, Decimal("-99999.99"), Decimal("-99999.99")),
    (MONEY, pa.scalar(Decimal("1.5"), pa.decimal32(3, 1)), Decimal("1.5")),
    (MONEY, pa.scalar(Decimal("-1.5"), pa.decimal256(70, 50)), Decimal("-1.5")),
    (MONEY, "-.5", Decimal("-0.5")),
    (pa.decimal128(38, 0), Decimal(-1), Decimal(-1)),
    (pa.decimal128(38, 0), Decimal(2**64), Decimal(2**64)),
    (pa.decimal256(76, 0), "-" + "9" * 76, Decimal("-" + "9" * 76)),
    (pa.bool_(), True, True),
    (pa.bool_(), "FALSE", False),
    (pa.bool_(), "1", True),
    (pa.string(), " 007 ", " 007 "),
    (pa.string(), pa.scalar("żółć", pa.large_string()), "żółć"),
    (pa.string(), pa.scalar("longer than a view", pa.string_view()), "longer than a view"),
    (pa.string(), "🙂".encode(), "🙂"),
    (pa.binary(), pa.scalar(b"\xff", pa.binary_view()), b"\xff"),
    (pa.binary(2), "ab", b"ab"),
    (pa.uuid(), str(UUID).upper(), UUID.bytes),
    (pa.uuid(), UUID.hex, UUID.bytes),
    (pa.uuid(), pa.scalar(UUID.bytes, pa.binary(16)), UUID.bytes),
    (pa.date32(), "0001-01-01", dt.date(1, 1, 1)),
    (pa.date32(), "+10000-01-01", 2932897),
    (pa.date32(), pa.scalar(NOON.date(), pa.date64()), NOON.date()),
    (pa.date32(), dt.datetime(1969, 12, 31), dt.date(1969, 12, 31)),
    (pa.time32("ms"), dt.time(1, 2, 3, 4000), dt.time(1, 2, 3, 4000)),
    (pa.time64("ns"), "00:00:01.000000001", 10**9 + 1),
    (LOCAL, pa.scalar(-1, pa.timestamp("s")), -1000),
    (LOCAL, NOON.date(), NOON.replace(hour=0)),
    (LOCAL, "2024-02-29 12:00", NOON),
    (UTC, "2024-02-29T12:00:00Z", NOON),
    (UTC, "2024-03-01T01:30:00.000000000+13:30", NOON),
    (UTC, "2024-02-29 07:00:00-05", NOON),
    (pa.timestamp("ns"), "1677-09-21T00:12:43.145224193", -(2**63) + 1),
]


@pytest.mark.parametrize(("kind", "value", "expected"), ACCEPTED, ids=lambda part: str(part)[:30])
def test_a_cast_that_loses_nothing(path, kind, value, expected):
    for column in layouts(value):
        assert_cells(stored(path, kind, column), pa.array([None, expected], kind))


REFUSED = [
    (pa.int8(), 128, "128 does not fit an INT8"),
    (pa.uint32(), pa.scalar(-1, pa.int32()), "-1 does not fit a UINT32"),
    (pa.int64(), pa.scalar(2**63, pa.uint64()), "9223372036854775808 does not fit an INT64"),
    (pa.int64(), 1.5, "1.5 does not fit an INT64"),
    (pa.int64(), math.nan, "NaN does not fit an INT64"),
    (pa.int64(), "1e999999999999", '"1e999999999999" does not fit an INT64'),
    (pa.int64(), "0x10", '"0x10" is not an INT64'),
    (pa.int64(), "", '"" is not an INT64'),
    (pa.int64(), True, "true is not an INT64"),
    (pa.int64(), [1], "a list is not an INT64"),
    (pa.float64(), "n/a", '"n/a" is not a DOUBLE'),
    (pa.float64(), "1,5", '"1,5" is not a DOUBLE'),
    (pa.float64(), '"\n', r'"\"\x0a" is not a DOUBLE'),
    (pa.float64(), "é" * 99, '"' + "é" * 50 + '"... is not a DOUBLE'),
    (pa.float64(), "1e400", '"1e400" does not fit a DOUBLE'),
    (pa.float64(), "1e-400", '"1e-400" does not fit a DOUBLE'),
    (pa.float64(), 2**53 + 1, "9007199254740993 does not fit a DOUBLE"),
    (pa.float32(), Decimal("0.123456789"), "0.123456789 does not fit a FLOAT"),
    (pa.float32(), 0.1, "0.1 does not fit a FLOAT"),
    (pa.float32(), 1e300, "1e+300 does not fit a FLOAT"),
    (pa.float16(), 2049, "2049 does not fit a FLOAT16"),
    (MONEY, Decimal("100000.00"), "100000.00 does not fit a DECIMAL(7,2)"),
    (MONEY, "0.001", '"0.001" does not fit a DECIMAL(7,2)'),
    (MONEY, 0.1 + 0.2, "0.30000000000000004 does not fit a DECIMAL(7,2)"),
    (pa.bool_(), "maybe", '"maybe" is not a BOOLEAN'),
    (pa.string(), 7, "7 is not a STRING"),
    (pa.string(), b"\xc0\x80", r'"\xc0\x80" is not a STRING: it is not valid UTF-8'),
    (pa.string(), b"\xed\xa0\x80", r'"\xed\xa0\x80" is not a STRING: it is not valid UTF-8'),
    (pa.binary(2), "abc", '"abc" does not fit a FIXED_LEN_BYTE_ARRAY(2)'),
    (pa.uuid(), "sixteen letters!", '"sixteen letters!" is not a UUID'),
    (pa.date32(), "1900-02-29", '"1900-02-29" is not a DATE'),
    (pa.date32(), NOON, "2024-02-29T12:00:00 does not fit a DATE"),
    (pa.time32("ms"), "24:00", '"24:00" is not a TIME(MILLIS)'),
    (pa.time32("ms"), dt.time(1, 2, 3, 4), "01:02:03.000004 does not fit a TIME(MILLIS)"),
    (LOCAL, 5, "5 is not a TIMESTAMP(MILLIS)"),
    (LOCAL, "2024-01-01 10:00+02", '"2024-01-01 10:00+02" does not fit a TIMESTAMP(MILLIS)'),
    (pa.timestamp("ns"), dt.date(9999, 12, 31), "9999-12-31 does not fit a TIMESTAMP(NANOS)"),
    (pa.null(), 1, "1 is not a NULL"),
    (pa.list_(pa.int64()), "[1]", '"[1]" is not a LIST'),
]


@pytest.mark.parametrize(("kind", "value", "message"), REFUSED, ids=lambda part: str(part)[:30])
def test_a_refusal_names_column_row_value_and_type(path, kind, value, message):
    for column in layouts(value):
        with pytest.raises(library.Failure) as failure:
            stored(path, kind, pa.chunked_array([column[:1], column]))
        assert failure.value.status == library.BAD_BATCH
        assert f'column "c", batch row 2: {message}' in str(failure.value)


def test_a_json_column_takes_any_json_value(path):
    texts = ["null", " true\n", "-0.5E+3", "9" * 400, "1e999", '""', "[ ]", "[" * 2048 + "]" * 2048]
    texts += [r'{"\u0000": "\u0000\ud83d\uDE00\/\"é", "a" : [{}, false], "a": 0}']
    assert stored(path, pa.json_(), texts).to_pylist() == texts
    found = readers.duckdb_connection().execute("FROM read_parquet(?)", [str(path)]).fetchall()
    assert [text for (text,) in found] == texts


NOT_JSON = ["", "{bad", "a", "NaN", "01", "1.", "1e", "-", "1 2", "[1,]", "[1}", '{"a"}', "{1:2}"]
NOT_JSON += ['"a', '"\t"', r'"\x"', r'"\u12"', r'"\ud800"', r'"\udc00"', "1\0", "[" * 99_999]
NOT_JSON += [r'"\ud800a\udc00"', r'"\ud800\u0041"', "[\f]", '1 "a', "[" * 2049 + "]" * 2049]


@pytest.mark.parametrize("text", NOT_JSON, ids=lambda text: repr(text[:9]))
def test_a_json_column_takes_nothing_else(path, text):
    for column in layouts(text):
        with pytest.raises(library.Failure, match=r"batch row 1: .* is not a JSON"):
            stored(path, pa.json_(), column)


def test_an_arrow_type_that_is_not_known_is_refused_by_its_format(path):
    with pytest.raises(library.Failure, match=r'"c".*Arrow format "tin" is not an INT64'):
        stored(path, pa.int64(), pa.array([pa.MonthDayNano([1, 0, 0])]))


@pytest.mark.parametrize("kind", [pa.float16(), pa.float32(), pa.float64()])
def test_printed_floats_are_parsed_back(path, kind):
    values = np.frombuffer(random.Random(1).randbytes(40_000), kind.to_pandas_dtype())
    assert_cells(stored(path, kind, [str(value) for value in values]), pa.array(values))


def test_printed_timestamps_are_parsed_back(path):
    ticks = np.random.default_rng(1).integers(-6 * 10**16, 25 * 10**16, 5000)
    moments = ticks.astype("datetime64[us]")
    assert_cells(stored(path, UTC, moments.astype(str).tolist()), pa.array(moments))


@pytest.mark.parametrize("kind", [MONEY, pa.decimal128(15, 3)])
def test_decimals_stored_as_integers(path, kind):
    for column in (*layouts(Decimal("-1.25")), *layouts("-1.25")):
        cells = stored(path, kind, column, store_decimal_as_integer=True)
        assert cells.to_pylist() == [None, Decimal("-1.25")]


def test_int96_takes_any_unit_and_far_years(path):
    moments = [dt.datetime(1, 1, 1), dt.datetime(1969, 12, 31, 23, 59, 59, 1), dt.datetime.max]
    for column in (moments, [moment.isoformat() for moment in moments]):
        cells = stored(path, LOCAL, column, use_deprecated_int96_timestamps=True)
        assert cells.to_pylist() == moments


def test_a_column_of_the_null_type_fits_any_optional_column(path):
    assert stored(path, pa.list_(pa.string()), pa.nulls(2)).to_pylist() == [None, None]


REQUIRED_X = pa.field("x", pa.int64(), False)


@pytest.mark.parametrize(
    ("kind", "column", "place"),
    [
        (pa.int64(), [1, None], "c"),
        (pa.struct([REQUIRED_X]), [{"x": 1}, {"x": None}], "c.x"),
        (pa.list_(REQUIRED_X), [[1, 2], [3, None]], "c.list.element"),
        (
            pa.list_(pa.struct([REQUIRED_X, ("y", pa.int64())])),
            [[], [{"y": 1}]],
            "c.list.element.x",
        ),
    ],
)
def test_a_required_field_takes_no_null(path, kind, column, place):
    with pytest.raises(library.Failure, match=f'column "{place}", batch row 1: null .* required'):
        stored(path, kind, column, nullable=False)


LISTS = [[9, 9], [1, None], None, [3, 4], [9, 9]]


@pytest.mark.parametrize(
    "kind",
    [make(pa.int8()) for make in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)]
    + [pa.list_(pa.int8(), 2)],
    ids=str,
)
def test_a_slice_of_any_list_layout(path, kind):
    assert stored(path, pa.list_(pa.int64()), pa.array(LISTS, kind)[1:4]).to_pylist() == LISTS[1:4]


def test_maps_of_structs_match_fields_by_name(path):
    given = pa.map_(pa.large_string(), pa.struct([("b", pa.string()), ("a", pa.int8())]))
    kind = pa.map_(pa.string(), pa.struct([("a", pa.int64()), ("b", MONEY), ("z", pa.bool_())]))
    column = pa.array([[("-", None)], [("k", {"a": 1, "b": "2.5"}), ("n", None)], None, []], given)
    first = [("k", {"a": 1, "b": Decimal("2.5"), "z": None}), ("n", None)]
    assert stored(path, kind, column[1:]).to_pylist() == [first, None, []]


@pytest.mark.parametrize("threads", [1, 4])
def test_long_sliced_columns_with_nulls(path, threads):
    rng = np.random.default_rng(3)
    numbers = pa.array(rng.integers(0, 100, 20_000), mask=rng.random(20_000) < 0.3)
    kinds = (pa.bool_(), pa.int8(), pa.int32(), pa.float64(), pa.string(), pa.decimal128(22, 2))
    table = pa.table({str(kind): numbers.cast(kind) for kind in kinds})
    batch = pa.concat_tables([table[3:9001], table[:0], table[9005:]])
    pq.write_table(table[:0], path)
    library.save(path, Edit().append(batch), threads=threads)
    readers.assert_same(pq.read_table(path), batch)


def user(name=None, city=None, zip_code=None):
    home = {"city": city, "zip": zip_code} if city or zip_code else None
    return {"name": name, "home": home}


ANN = user("Ann", "Oslo", 1)


def updated(path, batch):
    """The column after the batch goes to its rows: Ann, Ann, and two nulls."""
    pq.write_table(pa.table({"user": [ANN, ANN, None, None]}), path)
    library.save(path, Edit().update(range(4), batch))
    return pq.read_table(path)["user"].to_pylist()


def test_a_dotted_name_sets_one_field(path):
    expected = [user("Ann", "Rome", 1), user("Ann", None, 1), *[user(None, "Rome")] * 2]
    assert updated(path, {"user.home.city": ["Rome", None, "Rome", "Rome"]}) == expected


def test_a_partial_struct_leaves_the_other_fields(path):
    batch = {"user": [{"name": "Bo"}, None] * 2}
    assert updated(path, batch) == [user("Bo", "Oslo", 1), None, user("Bo"), None]


def sometimes(values, unchanged, dense=False):
    """A column that is unchanged in the rows where `unchanged` has a 1."""
    choices, names = pa.array(unchanged, pa.int8()), ["value", "unchanged"]
    children = [pa.array(values), pa.nulls(len(choices))]
    if not dense:
        return pa.UnionArray.from_sparse(choices, children, names)
    offsets = pa.array([0] * len(choices), pa.int32())
    return pa.UnionArray.from_dense(choices, offsets, children, names)


@pytest.mark.parametrize("dense", [False, True])
def test_unchanged_cells_stay(path, dense):
    column = sometimes([user("Bo")] * 5, [1, 0, 1, 0, 1], dense)[1:]
    assert updated(path, {"user": column}) == [user("Bo"), ANN, user("Bo"), None]


def test_unchanged_cells_of_a_required_column_stay(path):
    pq.write_table(pa.table({"x": [1, 2, 3]}, pa.schema([REQUIRED_X])), path)
    library.save(path, Edit().update(range(3), {"x": sometimes([None, "8", None], [1, 0, 1])}))
    assert pq.read_table(path)["x"].to_pylist() == [1, 8, 3]


def test_fields_of_a_struct_are_unchanged_one_by_one(path):
    name, home = sometimes(["Bo"] * 4, [0, 1] * 2), sometimes([{"zip": 2}] * 4, [1, 0] * 2)
    expected = [user("Bo", "Oslo", 1), user("Ann", "Oslo", 2), user("Bo"), user(None, None, 2)]
    fields = pa.StructArray.from_arrays([name, home], ["name", "home"])
    assert updated(path, {"user": fields}) == expected
    assert updated(path, {"user.name": name, "user.home": home}) == expected


def test_an_unchanged_dotted_field_leaves_its_struct_null(path):
    batch = {"user.home.zip": sometimes([2] * 4, [0, 1] * 2)}
    assert updated(path, batch) == [user("Ann", "Oslo", 2), ANN, user(None, None, 2), None]


def test_unchanged_cells_of_an_appended_row_are_null(path):
    name = sometimes(["Bo"] * 2, [1, 0])
    fields = pa.StructArray.from_arrays([name, sometimes([1, 1], [1, 1])], ["name", "age"])
    cells = stored(path, pa.struct([("name", pa.string()), ("age", pa.int8())]), fields)
    assert cells.to_pylist() == [{"name": None, "age": None}, {"name": "Bo", "age": None}]


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        ({"user": [{"nick": "Bo"}]}, 'column "user": the file has no field "nick"'),
        ({"user": [ANN], "user.name": ["Bo"]}, 'twice, as "user" and as "user.name"'),
        ({"user": [1]}, "1 is not a STRUCT"),
    ],
)
def test_a_batch_of_the_wrong_shape_is_refused(path, batch, words):
    with pytest.raises(library.Failure, match=words):
        updated(path, batch)

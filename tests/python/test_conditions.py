"""Comparisons, what they read, and the edges of SQL, on files. behaviour/ has every target."""

import json
import math
import operator
import os
import struct
import sys
from collections import Counter
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from support import checks, program, traces
from support.layout import Layout

import parquet_cow
from parquet_cow import BadBatchError, InvalidArgumentError, UnsupportedError

SIGNS = {
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
NAN, INF, DAY = math.nan, math.inf, datetime(2024, 1, 1)


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **{"write_batch_size": 1} | options)
    return path


def ids(path, where, **options):
    return pa.table(parquet_cow.get(path, where=where, **options))["id"].to_pylist()


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def as_float(value):
    """NaN is above all, and equals itself."""
    return (1, 0) if math.isnan(float(value)) else (0, float(value))


def as_time(value):
    return datetime.fromisoformat(value if isinstance(value, str) else value.isoformat())


NUMBERS = ["-1e80", "-129", "-1.5", "-1", "-0.004", "-0", "1e-90", "1", "1.255", "127.5", "1e30"]
FLOATS = [-INF, -1.0, -0.0, -0.0, 0.0, NAN, 0.5, 0.5, 1.0, NAN, NAN, NAN, INF]
TIMES = ["1969-12-31T23:59:59.999500", "2024-01-01", "2024-01-01T00:00:00.000500", "9999-01-01"]
MOMENTS = [datetime(1969, 12, 31, 23, 59, 59, 999000), DAY, DAY, DAY + timedelta(milliseconds=1)]
DECIMALS = [Decimal(text) for text in ("-300", "-1.5", "-0.01", "0", "1.25", "1.26", "128")]
# A type, its values, literals, and what either means.
CASES = [
    (pa.int8(), [-128, -2, -1, -1, 0, 1, 2, 127], NUMBERS, Fraction),
    (pa.int64(), [-(2**63), -1, 0, 2**63 - 1], [*NUMBERS, 2**63, 2**63 - 1, -(2**63)], Fraction),
    (pa.uint32(), [0, 1, 2**31, 2**32 - 1], [*NUMBERS, 2**31, 2**32], Fraction),
    (pa.uint64(), [0, 1, 2**63, 2**64 - 1], [*NUMBERS, 2**63, 2**64 - 1, 2**64], Fraction),
    (pa.decimal128(7, 2), DECIMALS, NUMBERS, Fraction),
    (pa.float64(), FLOATS, ["-inf", "-0", "0", "0.5", "2", "inf", "nan"], as_float),
    (pa.float32(), [-INF, -0.0, 0.0, 1.0, 2.0, INF], ["-1e50", "-1e-60", "1e-60", "1e50"], float),
    (pa.float32(), [0.0, single(0.1), 0.2], ["0.1"], lambda value: single(float(value))),
    (pa.timestamp("ms"), MOMENTS, TIMES, as_time),
    (pa.date32(), [date(1969, 12, 31), date(1970, 1, 1), date(2024, 1, 1)], TIMES, as_time),
    (pa.time32("ms"), [time(0), time(9), time(23)], ["09:00:00", "09:00:00.000500"], str),
    (pa.bool_(), [False, False, True, True], ["False", "True"], str),
    (pa.string(), ["", "a", "a", "ab", "z" * 70, "z" * 71, "é"], ["", "a", "z" * 70, "zz"], str),
    (pa.binary(), [b"\0", b"\0\0", b"\x80", b"\xff"], [b"\0", b"\x80"], bytes),
]


@pytest.mark.parametrize(
    ("kind", "values", "literals", "meaning"), CASES, ids=lambda x: str(x)[:12]
)
def test_a_comparison_is_exact_whatever_the_type_can_hold(
    tmp_path, kind, values, literals, meaning
):
    values = [*values, None, values[0]]
    columns = {"id": range(len(values)), "x": pa.array(values, kind)}
    styles = [
        {"max_rows_per_page": 2, "write_page_index": True, "store_decimal_as_integer": True},
        {"max_rows_per_page": 1, "row_group_size": 2, "use_dictionary": False},
    ]
    for number, style in enumerate(styles):
        write(tmp_path / f"{number}.parquet", columns, **style)
    for literal in literals:
        for sign, holds in SIGNS.items():
            wanted = [
                n
                for n, x in enumerate(values)
                if x is not None and holds(meaning(x), meaning(literal))
            ]
            assert ids(tmp_path, ("x", sign, literal)) == wanted * 2, (sign, literal)


def test_times_in_int96_and_fields_of_structs_compare(tmp_path):
    columns = {"id": [0, 1, 2], "at": MOMENTS[1:], "user": [{"age": 9}, None, {"age": 30}]}
    path = write(tmp_path / "t.parquet", columns, use_deprecated_int96_timestamps=True)
    assert ids(path, ("at", ">", "2024-01-01T01:00:00.0000000001+01:00")) == [2]
    assert ids(path, ("user.age", "!=", 9)) == ids(path, "user.age > 9") == [2]


def test_a_maximum_that_was_cut_and_not_rounded_up_decides_nothing(tmp_path):
    path = write(tmp_path / "t.parquet", {"id": [0, 1], "x": ["a", "mq7z"]}, compression="none")
    data = path.read_bytes()
    size = struct.unpack("<I", data[-8:-4])[0]
    footer = data[-8 - size : -8].replace(b"\x04mq7z", b"\x02mq")
    assert len(footer) < size
    path.write_bytes(data[: -8 - size] + footer + struct.pack("<I", len(footer)) + b"PAR1")
    assert (ids(path, ("x", "<=", "mq7")), ids(path, ("x", ">", "mq7"))) == ([0], [1])


@pytest.mark.parametrize(
    ("names", "clause", "wanted"),
    [
        (["2", "10", "__HIVE_DEFAULT_PARTITION__"], (">", "2.5"), [1]),
        (["06", "09", "10"], (">", "6"), [1, 2]),
        (["06", "09", "10"], ("!=", "9"), [0, 2]),
        (["9.5", "10.5"], ("<", "10"), [0]),
        (["1.1", "1.10"], ("!=", "1.1"), [1]),
        (["2024-01-01 09%3A00%3A00", "2024-01-01 11%3A00%3A00"], ("<", "2024-01-01T10:00"), [0]),
        (["a", "b", "__HIVE_DEFAULT_PARTITION__"], ("!=", "a"), [1]),
    ],
)
def test_partitions_compare_by_what_they_mean_and_the_rest_stay_shut(
    tmp_path, names, clause, wanted
):
    for number, name in enumerate(names):
        path = write(tmp_path / f"p={name}" / "0.parquet", {"id": [number]})
        if number not in wanted:
            path.write_bytes(b"damaged")
    assert sorted(ids(tmp_path, [("p", *clause), "id >= 0"])) == wanted


def test_a_file_that_lacks_the_column_has_nulls_there(tmp_path):
    write(tmp_path / "p=1/0.parquet", {"id": [0]})
    write(tmp_path / "p=2/0.parquet", {"id": [1], "x": [5]})
    assert (ids(tmp_path, ("x", "!=", 0)), ids(tmp_path, [("p", "=", 1), "x is null"])) == (
        [1],
        [0],
    )
    assert ids(tmp_path, ("id", ">=", 0), include="p=2") == [1]


def spoil(path, is_spared):
    """Damages the bodies of data pages, so that whoever decodes one fails."""
    data = bytearray(path.read_bytes())
    counts = Counter()
    for chunk in Layout(path).chunks:
        for page in chunk.data_pages:
            data[page.end - 1] ^= 0 if is_spared(chunk.name, counts[chunk.name]) else 0x55
            counts[chunk.name] += 1
    path.write_bytes(data)


def series(count=1000, first=0):
    numbers = range(first, first + count)
    return {"id": numbers, "email": [f"rider{n:04}@example.org" for n in numbers]}


PAGED = {"max_rows_per_page": 100, "write_page_index": True, "write_page_checksum": True}


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_what_matches_whole_is_dropped_undecoded_and_leaves_no_trace(tmp_path, use_dictionary):
    style = PAGED | {"use_dictionary": use_dictionary, "row_group_size": 500}
    spoil(write(tmp_path / "a.parquet", series(1000, -1000), **style), lambda *_: False)
    path = write(tmp_path / "b.parquet", series(), **style)
    spoil(path, lambda _, page: page >= 7)
    report = parquet_cow.delete(tmp_path, where=("id", "<", 750))
    assert (report.rows_deleted, report.files_removed) == (1750, 1)
    assert report.pages_scanned == 1 + use_dictionary
    checks.assert_sound(path, pa.table(series(250, 750)))
    assert not traces.found(tmp_path, [b"rider05", b"rider06", b"rider074"])


def test_pages_go_undecoded_from_a_writer_that_repeats_its_bounds(tmp_path):
    table = pl.DataFrame({"id": range(6000), "x": [f"kind{n // 1000}.qx7z" for n in range(6000)]})
    table.write_parquet(path := tmp_path / "t.parquet", data_page_size=256)
    parquet_cow.delete(path, where=("id", "<", 3000))
    checks.assert_sound(path, table[3000:].to_arrow())
    assert not traces.found(path, [b"kind0", b"kind1", b"kind2"])


def test_the_bounds_of_one_column_spare_the_pages_of_another(tmp_path):
    path = write(tmp_path / "t.parquet", series() | {"x": [0, 1] * 500}, **PAGED)
    where = [("x", "=", 1), ("id", ">=", 200), ("id", "<", 300)]
    report = parquet_cow.delete(path, where=where, dry_run=True)
    assert (report.rows_deleted, report.pages_scanned) == (50, 2)  # a page, and its dictionary


@pytest.mark.parametrize("where", ["ID = 7 or 'email' = ''", pc.field("id") == 7])
def test_an_expression_reads_only_its_columns(tmp_path, where):
    path = write(tmp_path / "t.parquet", series() | {"i": range(1000), "x": [0] * 1000}, **PAGED)
    spoil(path, lambda name, _: name in ("id", "x"))
    assert parquet_cow.update(path, where=where, set_sql={"x": "id + 1"}).rows_updated == 1
    assert pq.read_table(path, columns=["x"])["x"][7].as_py() == 8
    with pytest.raises(parquet_cow.CorruptError, match='"email"'):
        parquet_cow.delete(path, where="email = ''")


def test_sql_gives_what_duckdb_gives_over_many_batches_at_one_time(tmp_path):
    count = 70_000
    at = pa.nulls(count, pa.timestamp("us", "UTC"))
    table = pa.table({"id": range(count), "fare": pa.array(range(count), pa.float64()), "at": at})
    pq.write_table(table, path := tmp_path / "t.parquet", row_group_size=30_000)
    parquet_cow.update(path, where="id % 9 > 0", set_sql={"fare": "fare / 4 + id", "at": "now()"})
    wanted = duckdb.from_arrow(table).project("if(id % 9 > 0, fare / 4 + id, fare)")
    result = pq.read_table(path)
    assert result["fare"].equals(wanted.to_arrow_table().column(0))
    (now,) = result["at"].drop_null().unique().to_pylist()
    assert now > datetime(2024, 1, 1, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"where": ("idd", "<", 1)}, InvalidArgumentError, 'nearest is "id"'),
        ({"where": ("id", "<", "many")}, BadBatchError, "INT64"),
        ({"where": [("id", "=", 1.5), ("id", ">", 0)]}, BadBatchError, "INT64"),
        ({"where": ("id", "in", [1])}, InvalidArgumentError, "in SQL"),
        ({"where": ("id", "<", None)}, TypeError, "NoneType"),
        ({"where": []}, InvalidArgumentError, "needs a comparison"),
        ({"where": "emial = ''"}, InvalidArgumentError, '"email"'),
        ({"where": "id"}, InvalidArgumentError, "true or false"),
        ({"where": "id > avg(id)"}, InvalidArgumentError, "aggregates"),
        ({"where": "row_number() over () = 1"}, InvalidArgumentError, "window"),
        ({"where": "false) or (true"}, InvalidArgumentError, "syntax"),
        ({"where": "id in (from 't.parquet')"}, InvalidArgumentError, "cannot evaluate"),
        ({"where": "true", "key": "id"}, InvalidArgumentError, "does not go with a key"),
        ({"where": "true", "set_sql": {"id": "id / 2"}}, BadBatchError, "0.5"),
        ({"where": "true", "set_sql": {"email": "''"}}, BadBatchError, "twice"),
        ({"where": "true", "set": None}, InvalidArgumentError, "a column to set"),
        ({"key": "id"}, InvalidArgumentError, "need where"),
    ],
)
def test_what_is_wrong_is_named_and_changes_nothing(tmp_path, options, error, words):
    path = write(tmp_path / "t.parquet", series(3))
    before = program.snapshot(tmp_path)
    with pytest.raises(error, match=words):
        parquet_cow.update(path, **{"set": {"email": "x"}} | options)
    assert program.snapshot(tmp_path) == before


def test_forget_needs_a_key_for_nulls_and_never_erases_a_row_that_does_not_match(tmp_path):
    columns = series(3) | {"rider": [7, 7, 8], "consent": [None, True, None]}
    path = write(tmp_path / "t.parquet", columns)
    with pytest.raises(InvalidArgumentError, match=r'"consent".*name a key'):
        parquet_cow.forget(path, where="consent is null")
    with pytest.raises(InvalidArgumentError, match="does not match has the key"):
        parquet_cow.forget(path, where="consent is null", key="rider")
    report = parquet_cow.forget(path, where="consent is null", key="email", receipt=True)
    assert (report.complete, ids(path, "true")) == (True, [1])
    receipt = json.loads(report.receipt)
    assert (receipt["key"], receipt["by_condition"]) == (["email"], True)


@pytest.mark.parametrize("where", ["email::int = 1", ("id", "<", "rider0000")])
def test_no_error_of_forget_shows_a_value(tmp_path, where):
    with pytest.raises(parquet_cow.Error) as caught:
        parquet_cow.forget(write(tmp_path / "t.parquet", series(3)), where=where)
    assert "rider0" not in str(caught.value)
    assert caught.value.__cause__ is None


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        (["id>0", "id<=2", "id!=2"], [1]),
        (["id >= 1", "url>a"], [1]),
        (["url=a<=b"], [1]),
        (["url = a<=b", "id = 1"], [1]),
        (["url= a<=b"], []),
        (["url>a\\=b"], []),
        (["a<b=6"], [1]),
        (["url!= a<=b"], [0, 2]),
        (["url!=a and b", "id>1"], [2]),
        (["done!=true"], [0]),
        (["done!=true", "id<5"], [0]),
    ],
)
def test_where_splits_so_that_no_equality_changes_its_meaning(tmp_path, words, wanted):
    flags = [True, False, False]
    columns = {"id": [0, 1, 2], "url": ["", "a<=b", ""], "a<b": [5, 6, 7], "done": flags}
    path = write(tmp_path / "t.parquet", columns | {"done!": flags})
    rows = program.report("get", path, *(f"--where={word}" for word in words))["rows"]
    assert [row["id"] for row in rows] == wanted


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("delete --where id", 2, "!="),
        ("delete --where email!=", 1, "no value"),
        ("delete --where email>", 1, "no value"),
        ("delete --where id>1 --key id", 2, "--key"),
        ("delete --where-sql true --rows 1", 2, "--rows"),
        ("update --set-sql id=1", 2, "--where-sql true"),
        ("upsert --where id>1", 2, "needs a key"),
        ("upsert --where id>=1", 1, "needs a key"),
    ],
)
def test_a_condition_is_refused_where_it_has_no_meaning(tmp_path, words, status, said):
    verb, *flags = words.split()
    path = write(tmp_path / "t.parquet", series(3))
    assert said in program.run(verb, path, *flags, status=status).stderr


def test_an_equality_in_the_manner_of_sql_is_literal_and_says_so_if_nothing_matches(tmp_path):
    path = write(tmp_path / "t.parquet", {"city": ["London", "'Rome'"]})
    for command in (["get"], ["delete", "--json"], ["forget"], ["verify", "--absent"]):
        for where, cause in [("city==Oslo", 'second "="'), ("city='Oslo'", "quotes")]:
            said = program.run(*command, path, "--where", where).stderr
            assert (cause in said, "Oslo" in said) == (True, False)
    assert program.report("get", path, "--where", "city <> London")["rows"] == [{"city": "'Rome'"}]
    assert program.run("delete", path, "--where", "city='Rome'").stderr == ""


def test_the_receipt_of_a_condition_is_as_its_sample(tmp_path):
    write(tmp_path / "t.parquet", {"id": [1, 2, 3]})
    program.run("forget", "t.parquet", "--where", "id<3", "--receipt", "r.json", cwd=tmp_path)
    receipt = json.loads((tmp_path / "r.json").read_text())
    golden = json.loads((program.ROOT / "tests/golden/receipt-1-by-condition.json").read_text())
    for name in golden.keys() - {"library", "time", "files"}:
        assert receipt[name] == golden[name]


def test_spaces_around_an_equals_sign_name_no_new_column(tmp_path):
    path = write(tmp_path / "t.parquet", {"id": [1, 2], "city": ["a", "b"]})
    update = ["update", path, "--add-columns", "--memory", "512MB", "--where", "id = 1", "--set"]
    assert "quotes" in program.run(*update, "city = 'c'", status=2).stderr
    program.run(*update, "city = c")
    assert pq.read_table(path).to_pydict() == {"id": [1, 2], "city": ["c", "b"]}


@pytest.mark.parametrize("where", ["city != 'a'", 'city>"a"', "city!=a AND id>3"])
def test_sql_in_a_comparison_does_not_match_every_row(tmp_path, where):
    path = write(tmp_path / "t.parquet", {"id": [1, 2], "city": ["a", "b"]})
    assert "--where-sql" in program.refusal("delete", path, "--where", where)


def test_sql_says_what_to_install(tmp_path, monkeypatch):
    path = write(tmp_path / "t.parquet", series(3))
    said = program.refusal("delete", path, "--where-sql", "true", env={"PATH": os.devnull})
    assert "pip install 'parquet_cow[sql]'" in said
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(UnsupportedError, match=r"duckdb: pip install 'parquet_cow\[sql\]'"):
        parquet_cow.delete(path, where="true")

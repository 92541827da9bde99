"""Batches in CSV and JSON Lines, as people save them."""

import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program, readers

pytestmark = pytest.mark.sanitized

USER = pa.struct([("email", pa.string()), ("age", pa.int32())])
SCHEMA = pa.schema(
    {
        "code": pa.string(),
        "rider_name": pa.string(),
        "miles": pa.int64(),
        "tip": pa.float64(),
        "fare": pa.decimal128(38, 4),
        "day": pa.date32(),
        "seen": pa.timestamp("us", "UTC"),
        "clock": pa.time64("us"),
        "paid": pa.bool_(),
        "user": USER,
        "tags": pa.list_(pa.string()),
        "scores": pa.map_(pa.int32(), pa.float64()),
    }
)
STORED = dict.fromkeys(SCHEMA.names) | {"tip": 9.0, "user": {"email": "a@x", "age": 30}}
CODES = ["007", "7", "8"]


class Table:
    def __init__(self, folder):
        self.path = folder / "table.parquet"
        self.rows = [STORED | {"code": code} for code in CODES]
        pq.write_table(pa.Table.from_pylist(self.rows, SCHEMA), self.path)

    def run(self, batch, *options, command="update", **more):
        data = batch if isinstance(batch, bytes) else batch.encode()
        arguments = (command, self.path, "--key", "code", "--from", "-", *options)
        return program.run(*arguments, input=data, **more)

    def assert_changes(self, batch, changes, *options):
        """`changes` has the new cells of the first rows. All others must stay."""
        self.run(batch, *options)
        for row, cells in zip(self.rows, changes, strict=False):
            row.update(cells)
        assert pq.read_table(self.path).to_pylist() == self.rows

    def refusal(self, batch, *options):
        before = self.path.read_bytes()
        said = self.run(batch, *options, status=1).stderr
        assert self.path.read_bytes() == before
        return said


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path)


def column_batch(name, *cells, separator=","):
    rows = [
        ("code", name),
        *((code, f'"{cell}"') for code, cell in zip(CODES, cells, strict=False)),
    ]
    return "".join(separator.join(row) + "\n" for row in rows)


CLEAN = 'code,rider_name,tip\n007,"Zoë ""Z"", Jr",1.5\n7,Bob,\n'
SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-32": CLEAN.encode("utf-32"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": 'sep=;\ncode;rider_name;tip\n007;"Zoë ""Z"", Jr";1,5\n7;Bob;\n',
    "tabs": 'code\trider_name\ttip\n007\tZoë "Z", Jr\t1.5\n7\tBob\t\n',
    "header in words": CLEAN.replace("code,rider_name,tip", 'CODE ,"Rider Name",Tip'),
    "padded": 'code, rider_name, tip\n007, "Zoë ""Z"", Jr", 1.5\n7 , Bob, \n',
    "title": '"Tips; by code\nname,tip\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n7", "\n\n  \n,,\n7") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "row labels": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "code fence": f"```csv\n{CLEAN}```\n",
}
RECORDS = [
    {"code": "007", "rider_name": 'Zoë "Z", Jr', "tip": 1.5},
    {"tip": None, "Rider Name": "Bob", "code": 7},
]
SAVED["JSON Lines"] = "\r\n\r\n".join(map(json.dumps, RECORDS))
SAVED["JSON array"] = json.dumps(RECORDS, indent=2).encode("utf-16")


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_rows(table, form):
    changes = [{"rider_name": 'Zoë "Z", Jr', "tip": 1.5}, {"rider_name": "Bob", "tip": None}]
    table.assert_changes(SAVED[form], changes)


@pytest.mark.parametrize("name", ["Zoe", "Zoë"])
@pytest.mark.parametrize("start", ["", "\n"])
@pytest.mark.parametrize("encoding", ["utf-16le", "utf-16be", "utf-32le"])
def test_an_encoding_with_no_mark_is_not_guessed(parquet, encoding, start, name):
    path = parquet({"id": [1], "name": ["Al"]})
    command = "update", path, "--key", "id", "--from", "-"
    batch = f"{start}id,name\n1,{name}\n".encode(encoding)
    assert "--encoding" in program.refusal(*command, input=batch)
    program.run(*command, "--encoding", encoding, input=batch)
    assert pq.read_table(path)["name"].to_pylist() == [name]


def test_text_stays_as_it_is_and_only_an_unquoted_empty_field_is_null(table):
    batch = 'code,rider_name\n007, null \n7,""\n8,\n'
    table.assert_changes(batch, [{"rider_name": name} for name in (" null ", "", None)])


def utc(*parts):
    return dt.datetime(*parts, tzinfo=dt.timezone.utc)


JANUARY_31, MARCH_4, APRIL_3 = dt.date(2024, 1, 31), dt.date(2024, 3, 4), dt.date(2024, 4, 3)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("tip", {"1,234.5": 1234.5, "1,234": 1234, "12,34,567.5": 1234567.5}),
        ("tip", {"1.234,5": 1234.5, "1.234": 1234, "1,234": 1.234}),
        ("tip", {"1.234": 1.234, "1\u202f234": 1234, "1'234": 1234}),
        ("tip", {"(2.5)": -2.5, "2.5-": -2.5, "−.5e1": -5}),
        ("tip", {"NULL": None, "\\N": None, "-inf": float("-inf")}),
        ("miles", {"1,200": 1200, "12.0": 12, "9223372036854775807": 2**63 - 1}),
        ("fare", {"0,125": Decimal("0.125"), "9" * 34: Decimal("9" * 34)}),
        ("paid", {"TRUE": True, "no": False, "1.0": True}),
        ("day", {"03/04/2024": APRIL_3, "31/01/2024": JANUARY_31}),
        ("day", {"3/4/2024": MARCH_4, "1/31/2024": JANUARY_31}),
        ("day", {"03.04.2024": APRIL_3, "2024/3/4": MARCH_4, "20240131": JANUARY_31}),
        ("day", {"31-JAN-2024": JANUARY_31, "Monday, March 4th, 2024": MARCH_4}),
        ("day", {"2024-03-04 00:00:00": MARCH_4, "2024年4月3日": APRIL_3}),
        ("seen", {"1/31/2024 12:05 AM": utc(2024, 1, 31, 0, 5), "2024-01-31": utc(2024, 1, 31)}),
        ("seen", {"31 Jan 2024 9:05:01,5 +0130": utc(2024, 1, 31, 7, 35, 1, 500_000)}),
        ("clock", {"9:05 pm": dt.time(21, 5), "12:00:01 PM": dt.time(12, 0, 1)}),
    ],
)
def test_usual_spellings_are_understood(table, name, cells):
    table.assert_changes(column_batch(name, *cells), [{name: value} for value in cells.values()])


@pytest.mark.parametrize(
    ("batch", "option", "change"),
    [
        (column_batch("day", "03/04/2024"), "--date-order=dmy", {"day": APRIL_3}),
        (column_batch("day", "03/04/2024"), "--date-order=mdy", {"day": MARCH_4}),
        (column_batch("tip", "1,234"), "--decimal-mark=comma", {"tip": 1.234}),
        (column_batch("tip", "1.234", separator=";"), "--decimal-mark=comma", {"tip": 1234}),
        ("code,rider_name\n007,Zoë\n".encode("cp1252"), "--encoding=cp1252", {"rider_name": "Zoë"}),
    ],
)
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(table, batch, option, change):
    said = table.refusal(batch)
    assert "line 2" in said
    assert option.split("=")[0] in said
    table.assert_changes(batch, [change], option)


def test_another_column_can_show_the_order_of_dates(table):
    batch = "code,day,seen\n007,03/04/2024,31/01/2024 10:00\n"
    table.assert_changes(batch, [{"day": APRIL_3, "seen": utc(2024, 1, 31, 10)}])


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        (b"PK\3\4\0\0", ["workbook"]),
        ("code,tip\n007,1\n7\n", ["line 3", "has 1"]),
        ("code,tip\n007,1,5\n", ["line 2", "has 3"]),
        ("code,tip,\n007,1,5\n", ["line 2", "no name"]),
        ('code,tip\n007,1\n7,"2\n', ["line 3", "never closed"]),
        ('code,tip\n"007"x,1\n', ["line 2", "closing quote"]),
        ("code,tip,TIP\n007,1,2\n", ["line 1", "twice"]),
        ("code,tipp\n007,1\n", ['"tipp"', '"tip"']),
        ('Tips\ncode,rider_name,tip\n007,"a\nb",1\n\n7,c,n/a\n', ["line 6", '"n/a"', "DOUBLE"]),
        (column_batch("day", "31/01/2024", "01/31/2024", "03/04/2024"), ["line 4", "both ways"]),
        (column_batch("day", "31/01/24"), ["line 2", "two digits"]),
        (column_batch("day", "45322"), ["line 2", "serial"]),
        (column_batch("day", "30 Feb 2024"), ["line 2", "2024-02-30"]),
        (column_batch("day", "2024-03-04 10:00"), ["line 2", "DATE"]),
        (column_batch("miles", "1.23457E+15"), ["line 2", "rounded"]),
        (column_batch("tip", "1,2,3"), ["line 2", "1,2,3"]),
        ('{"code":"7"}\n{"code":"8","tip":1.}\n', ["line 2", "not valid JSON"]),
        ('{"code":"7"}\n{"code":"8","tip":1-2}\n', ["line 2", "not valid JSON"]),
        ('{"code":"7","tip":100.005e-01}\n{"code":007}', ["line 2", "leading zeros"]),
        ('{"code":"7"}\n\n{"code":"8"', ["line 3", "not valid JSON"]),
        (r'{"code":"7","rider_name":"\ud83d"}', ["line 1", "surrogates"]),
        (r'{"code":"7","rider_name":"\ud83d\u0041"}', ["line 1", "surrogates"]),
        (r'{"code":"7","rider_name":"\ude00"}', ["line 1", "surrogates"]),
        (r'{"code":"7","tip\u0000x":1}', ["line 1", "zero byte"]),
        ('{"code":"7","tip":1,"tip":2}', ["line 1", "twice"]),
        ('{"code":"7"}\n5\n', ["line 2", "JSON object"]),
        ('[{"code":"7"},', ["array is closed"]),
        ('{"code":"7","tip":1,"Tip":2}', ["line 1", "twice"]),
        ('{"code":"7","tags":"a"}', ["line 1", '"tags"', "an array"]),
        ('{"code":"7","user":{"mail":"b"}}', ["line 1", 'no field "mail"']),
        ('{"code":"7","tip":1}\n{"tip":2}\n', ["line 2", "key"]),
        ('{"code":"7","scores":{}}\n{"code":"8","scores":{"1":"1,234"}}', ["line 2", "ambiguous"]),
    ],
)
def test_a_fault_is_named_with_its_line(table, batch, words):
    said = table.refusal(batch)
    assert [word for word in words if word not in said] == [], said


def test_in_json_an_absent_field_stays_and_null_is_null(table):
    batch = '{"code":"007","miles":1}\n{"code":"7","tip":null}\n{"code":"8","user":null}\n'
    table.assert_changes(batch, [{"miles": 1}, {"tip": None}, {"user": None}])


def test_an_absent_field_of_a_struct_stays_too(table):
    batch = '{"code":"007","user":{"age":31}}\n{"code":"7","user":{"email":null}}\n{"code":"8"}'
    users = [{"email": "a@x", "age": 31}, {"email": None, "age": 30}]
    table.assert_changes(batch, [{"user": user} for user in users])


def test_json_text_is_not_taken_for_what_it_spells(table):
    name = '😀 NaN -Infinity \\ud800 "}\0'
    batch = json.dumps({"code": "007", "rider_name": name, "tip": float("-inf")})
    table.assert_changes(batch, [{"rider_name": name, "tip": float("-inf")}])


def test_json_numbers_lose_nothing(table):
    fare = "1234567890123456789012345678901234.0001"
    batch = f'{{"code":"007","fare":{fare},"miles":9007199254740993,"tip":-Infinity}}'
    table.assert_changes(batch, [{"fare": Decimal(fare), "miles": 2**53 + 1, "tip": float("-inf")}])


def test_a_map_is_an_object_or_pairs(table):
    maps = ['{"1":2.5}', "[[1,2.5]]", '[{"key":1,"value":2.5}]']
    lines = [f'{{"code":"{code}","scores":{m}}}' for code, m in zip(CODES, maps, strict=True)]
    table.assert_changes("\n".join(lines), [{"scores": [(1, 2.5)]}] * 3)


def test_csv_reaches_nested_values_by_path_or_as_json(table):
    batch = 'code,User.Age,tags\n007,31,"[""a"", null]"\n'
    table.assert_changes(batch, [{"user": {"email": "a@x", "age": 31}, "tags": ["a", None]}])


def test_a_command_that_needs_only_keys_ignores_the_rest(table):
    table.run("Code,day,note,\n007,03/04/2024,x,y\n", command="delete")
    assert pq.read_table(table.path)["code"].to_pylist() == ["7", "8"]


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("10", "9"),
        ("18446744073709551615", "18446744073709551614"),
        ("02/01/2024", "31/12/2023"),
        ("2024-01-01T09:30:00Z", "2024-01-01T10:00:00+01:00"),
        ("b", "a"),
    ],
)
def test_events_are_ordered_by_value_in_a_column_that_the_table_lacks(table, later, earlier):
    batch = f"code,tip,Seq,OP\n007,2,{later},u\n007,,{earlier},D\n007,1,{earlier},i\n"
    table.run(batch, "--order-by", "seq", "--op", "op", command="upsert")
    assert pq.read_table(table.path)["tip"].to_pylist().count(2) == 1


def test_what_get_prints_is_taken_back(tmp_path):
    deep = pa.list_(pa.struct([("at", pa.timestamp("ms")), ("m", pa.map_(pa.string(), USER))]))
    columns = {
        "big": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "real": pa.array([float("nan"), -0.0, 1.234]),
        "small": pa.array([float("inf"), 0.1, 1e-40], pa.float32()),
        "exact": pa.array([Decimal("-1.234"), Decimal("9" * 60), None], pa.decimal256(70, 3)),
        "text": [' a\0"\\\n😀 ', "", "1,5"],
        "bytes": [b"\xff\0", b"plain", b""],
        "fixed": pa.array([b"\xff\0", b"ab", None], pa.binary(2)),
        "uuid": pa.array([bytes(range(16)), bytes(16), None], pa.uuid()),
        "day": pa.array([-800_000, 3_000_000, -719_000], pa.date32()),
        "at": pa.array([-1, 2**62, None], pa.timestamp("ns", "UTC")),
        "clock": pa.array([1, 0, None], pa.time32("ms")),
        "wait": pa.array([-5, 0, None], pa.duration("s")),
        "flag": [True, False, None],
        "user": pa.array([{"email": None, "age": 1}, None, {}], USER),
        "deep": pa.array([[{"at": 5, "m": {"k": {"age": 1}, "n": None}}, None], [], None], deep),
    }
    source, copy = tmp_path / "source.parquet", tmp_path / "copy.parquet"
    rows = pa.table(columns)
    pq.write_table(rows, source)
    pq.write_table(rows.take([1, 2, 0]), copy)
    printed = program.run("get", source, "--rows", "0-2").stdout
    program.run("update", copy, "--rows", "0-2", "--from", "-", input=printed.encode())
    readers.assert_same(pq.read_table(copy), pq.read_table(source))


@pytest.mark.parametrize("command", ["delete", "get"])
@pytest.mark.parametrize("text", ["tip,note\n1,a\n", '{"tip": 1}\n{"tip": 2, "note": "a"}\n'])
@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("id", 'column "id": the batch lacks this column: check --key'),
        ("tip,id", 'column "id": the batch lacks this column: check --key'),
        ("idd", 'column "idd": the batch lacks this column, and so does the table: check --key'),
    ],
)
@pytest.mark.sanitized
def test_a_wrong_key_is_shown_beside_the_columns_of_the_batch(parquet, command, text, key, cause):
    path = parquet({"id": [1], "tip": [1.0]})
    said = program.refusal(command, path, "--key", key, "--from", "-", input=text.encode())
    assert f"standard input: {cause}" in said
    assert said.endswith('the batch has "tip", "note"\n')


@pytest.mark.parametrize(
    ("text", "shown"),
    [("ann@x.org\n", "no column of the table"), ("tip,ann@x.org\n", '"tip" and more')],
)
def test_a_wrong_key_of_subjects_shows_only_the_columns_of_the_table(parquet, text, shown):
    path = parquet({"email": ["ann@x.org"], "tip": [1.0]})
    said = program.refusal("forget", path, "--key", "email", "--from", "-", input=text.encode())
    assert said.endswith(f"the batch has {shown}\n")
    assert "ann@" not in said

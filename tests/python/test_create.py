"""The types and places of what --create makes. behaviour/test_mirrors.py has every target."""

import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program

CREATE = ["--create", "--key", "id", "--from", "-"]
TEXT = pa.string()
COLUMNS = [
    (["-9223372036854775808", "0"], pa.int64(), [-(2**63), 0]),
    (["9223372036854775808", "1"], pa.decimal128(38, 0), [2**63, 1]),
    (["1.50", "1e3"], pa.float64(), [1.5, 1000]),
    (["0.30000000000000004", "Infinity"], pa.float64(), [0.1 + 0.2, float("inf")]),
    (["9007199254740993", "0.5"], pa.decimal128(38, 1), [2**53 + 1, Decimal("0.5")]),
    (["-inf", "0.5"], pa.float64(), [-float("inf"), 0.5]),
    (["\\N", "7"], pa.int64(), [None, 7]),
    (["2024-02-29", "NULL"], pa.date32(), [date(2024, 2, 29), None]),
    (["TRUE", ""], pa.bool_(), [True, None]),
    (["2024-02-29", "0001-01-01"], pa.date32(), [date(2024, 2, 29), date.min]),
    (
        ["2024-02-29", "2024-02-29 10:00:00.5"],
        pa.timestamp("us"),
        [datetime(2024, 2, 29), datetime(2024, 2, 29, 10, 0, 0, 500000)],
    ),
    (
        ["2024-02-29T12:00+02:00", ""],
        pa.timestamp("us", "UTC"),
        [datetime(2024, 2, 29, 10, tzinfo=UTC), None],
    ),
    (["1970-01-01T00:00:00.000000001", ""], pa.timestamp("ns"), [1, None]),
    (["", ""], TEXT, [None, None]),
]
STAY_TEXT = [
    ["007", "7"],
    ["+4712345678", "1"],
    ["1e400", "1"],
    ["1" * 39, "1"],
    ["t", "f"],
    ["Null", "Smith"],
    ["true", "1"],
    ["03/04/2024", "31/01/2024"],
    ["2023-02-29", "2024-02-29"],
    ["2024-01-01T10:00Z", "2024-01-01T10:00"],
]


def test_a_column_of_csv_takes_a_type_only_if_every_value_reads_back(tmp_path):
    columns = COLUMNS + [(texts, TEXT, texts) for texts in STAY_TEXT]
    rows = zip(*([f"c{n}", *texts] for n, (texts, _, _) in enumerate(columns)), strict=True)
    text = "".join(f"{key or 'id'},{','.join(row)}\n" for key, row in enumerate(rows))
    program.run("upsert", tmp_path / "t.parquet", *CREATE, input=text.encode())
    made = pq.read_table(tmp_path / "t.parquet").drop_columns("id")
    assert [c.combine_chunks() for c in made.columns] == [pa.array(v, t) for _, t, v in columns]


def test_options_settle_the_spellings_of_new_columns(tmp_path):
    options = ["--date-order", "dmy", "--decimal-mark", "comma"]
    text = b"id;day;total;zip\n1;03/04/2024;1.234,5;01234\n"
    program.run("upsert", tmp_path / "t.parquet", *CREATE, *options, input=text)
    assert pq.read_table(tmp_path / "t.parquet").to_pylist() == [
        {"id": 1, "day": date(2024, 4, 3), "total": 1234.5, "zip": "01234"}
    ]


def test_json_keeps_its_strings_and_its_shape_over_the_files_of_a_batch(tmp_path):
    (batch := tmp_path / "batch").mkdir()
    (batch / "1.jsonl").write_text('{"id": 1, "code": 5, "user": null, "tags": [], "op": "c"}')
    (batch / "2.jsonl").write_text(
        '{"id": 2, "code": "6", "user": {"born": "2000-01-02"}, "tags": [{"n": 1}], "op": "c"}\n'
        '{"id": 3, "user": {"photo": {"base64": "/w=="}}, "tags": [{"m": 0.5}], "op": "c"}'
    )
    program.run("upsert", tmp_path / "a/b", *CREATE[:-1], batch, "--op", "op")
    assert pq.read_table(tmp_path / "a/b").to_pydict() == {
        "id": [1, 2, 3],
        "code": ["5", "6", None],
        "user": [None, {"born": date(2000, 1, 2), "photo": None}, {"born": None, "photo": b"\xff"}],
        "tags": [[], [{"n": 1, "m": None}], [{"n": None, "m": 0.5}]],
    }


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ('{"id": 1, "v": 1}{"id": 2, "v": {"a": 1}}', [], "expected a single value"),
        ('{"id": 1, "v": 1}', ["--partition-by", "day"], "lacks this column"),
        ('{"id": 1, "v": [1]}', ["--partition-by", "v"], "cannot name a partition"),
        ('{"id": 1}', ["--partition-by", "id"], "no column"),
        ('{"id": 1, "v": 1, "V": 2}', [], "twice"),
        ('{"key": 1}', [], "lacks this column, the key"),
        ('{"id": 1, "v": ' + "[" * 200 + "]" * 200 + "}", [], "expected a single value"),
    ],
)
def test_a_refusal_leaves_nothing(tmp_path, text, flags, words):
    assert words in program.refusal("upsert", tmp_path / "t", *CREATE, *flags, input=text.encode())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["t.parquet", "t"])
def test_creators_that_start_together_lose_no_row(tmp_path, name):
    command = [program.PROGRAM, "upsert", tmp_path / name, *CREATE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    creators = [subprocess.Popen(command, **pipes) for _ in range(6)]
    for key, creator in enumerate(creators, 1):
        creator.stdin.write(f"id\n0\n{key}\n".encode())
        creator.stdin.close()
    assert [creator.wait() for creator in creators] == [0] * 6
    assert sorted(pq.read_table(tmp_path / name)["id"].to_pylist()) == list(range(7))


def test_pcow_table_creates_a_delta_table_but_not_over_other_data(tmp_path, capfd):
    from deltalake import DeltaTable

    (tmp_path / "rows.csv").write_text("id,city\n1,Oslo\n")
    flags = [*CREATE[:-1], tmp_path / "rows.csv", "--partition-by", "city"]
    assert program.pcow_table(["upsert", tmp_path / "t", *flags]) == 0
    assert DeltaTable(tmp_path / "t").metadata().partition_columns == ["city"]
    program.run("upsert", tmp_path / "plain", *flags)
    assert program.pcow_table(["upsert", tmp_path / "plain", *flags]) == 1
    assert "is no Delta table" in capfd.readouterr().err

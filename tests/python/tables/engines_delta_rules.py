"""Spark judges each operator and function that Delta's rules may use."""

import random
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_cow.delta._sql import Expression
from support.spark_tables import SparkTable

from parquet_cow import BadBatchError

LETTERS = "".join(map(chr, (*range(1, 0xDF), *range(0xE0, 0x130), *range(0x400, 0x460), 0x4E00)))
MOMENTS = [
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(2020, 2, 29),
    datetime(2020, 3, 1, 7),
]
CELLS = {
    "y": (pa.int8(), [0, 1, -7, 11]),
    "i": (pa.int32(), [0, 2, -3, 16777217]),
    "l": (pa.int64(), [0, 1, -7, 2**53 + 1]),
    "f": (pa.float32(), [0.1, -0.0, 16777216, float("nan")]),
    "d": (pa.float64(), [0.1, 0.0, -0.0, 2.0**53, 1e308, float("nan"), float("-inf")]),
    "e": (pa.float64(), [-1.9, 2.5, 0.5]),
    "m": (pa.decimal128(10, 2), [*map(Decimal, ("0.10", "-2.55", "2.45", "99999999.99"))]),
    "w": (pa.decimal128(24, 18), [Decimal("123456.123456789012345678"), Decimal("-0.5")]),
    "t": (pa.string(), ["", " a\t ", "it's", "a\\b", "e\u0301😀x", "\uffff", "a\nb", "\u00a0A"]),
    "odd name": (pa.string(), [LETTERS]),
    "b": (pa.bool_(), [True, False]),
    "day": (pa.date32(), [date(2020, 2, 29), date(1969, 12, 31), date(999, 1, 2)]),
    "ntz": (pa.timestamp("us"), MOMENTS),
    "ts": (pa.timestamp("us", "UTC"), [m.replace(tzinfo=timezone.utc) for m in MOMENTS]),
    "s": (pa.struct({"x": pa.int32(), "z": pa.binary()}), [{"x": 1}, {"z": b""}]),
}
EXPRESSIONS = r"""
y + y; y * y; y - i; i + l; - y; - 2147483648 + y * y; 1 - - 1; 2 + 3 * i; i - y - 1; 2L * 3S + 1Y
f + f; f * i; f - 0.1; d * 10; d + l; e * m; d - w; 1e3 + 2D + .5F; m + i; m * m; m * 100 - 1.5
w * m; w - i; 2BD * 1.; 99999999999999999999 + l; m + NULL; abs(y); abs(d); abs(m); - m; - d
i / 2; l / 3; f / 3; d / e; m / e; y % 3; i % - 2; l DIV 2; y div - 2; if(i = 0, NULL, l / i)
i = 0 OR l / i > 1; i <> 0 AND l % i = 1; CASE WHEN y != 0 THEN i DIV y END; coalesce(1, 1 DIV 0)
f = 0.1; f = i; d = l; d == d; d > 1e308; d <=> f; d >= 0; f < e; m = d; m < w; l > m; y <= i
t < '😀'; t = "it's"; t = 'it\'s'; t = 'it''s'; t = 'a\\b'; t = 'a\nb'; t > 'A'; t = ' a\t'
b; NOT b; ! b OR i > 0 AND y < 0; NOT i = 0; b = (i > 0); i > 0 = b; b < TRUE; b AND NULL
b IS TRUE; b IS NOT FALSE; i = y IS NULL; NOT t IS NOT NULL; s IS NULL; s . z IS NULL; S.X + 1
i BETWEEN - 3 AND y; d NOT BETWEEN 0 AND 1 AND b; y IN (1, 11L); y NOT IN (1, NULL); d IN (0, f)
t IN ('', 'a'); m IN (0.1, 2); t LIKE '%a%'; t LIKE '____'; t NOT LIKE 'a_b'; t LIKE ''
length(t); char_length(t); character_length(t); trim(t); ltrim(t); rtrim(t); substr(t, 2)
substring(t, 2, 2); substring(t, 9, 1); concat(t, '-', l); t || y || 'x'; isnan(d)
lower(`odd name`); upper(`odd name`); nvl(i, l); ifnull(m, 0); coalesce(f, i, 0); if(b, y, 0.5)
CASE y WHEN 1 THEN 'a' WHEN 0 THEN t ELSE 'c' END; CAST(l AS STRING); CAST(e AS INT)
CAST(m AS BIGINT); CAST(m AS DECIMAL(12, 1)); CAST(w AS DOUBLE); CAST(w AS FLOAT); CAST(l AS FLOAT)
CAST(e AS FLOAT); CAST(y AS DECIMAL(5, 2)); CAST(f AS DOUBLE); CAST(NULL AS INT); CAST(y AS SHORT)
day > '2000-01-01'; day = DATE '2020-02-29'; day = ntz; ntz > '2020-02-29 00:00:00'; ts = ntz
ts >= TIMESTAMP '2020-03-01 08:00:00+01:00'; ts < '2020-03-01T07:00:00.001Z'; day >= ts
day < '2020-02-29 10:00:00'; ntz = TIMESTAMP_NTZ '2020-02-29 00:00:00'; CAST(ts AS DATE)
CAST(ntz AS DATE); CAST(day AS TIMESTAMP); year(day); month(ts); day(ntz); dayofmonth(day); hour(ts)
hour(ntz); to_date(ts); date(ntz); date_format(ts, 'yyyy-MM-dd-HH'); date_format(day, 'yyyy/MM')
"""
FAILURES = (
    "y * y * y; i * i + 1 > 0; l * l; l / i; i % y; e / (e - e); CAST(i AS BYTE); CAST(d AS LONG)"
)


def listed(texts):
    return [text.strip() for line in texts.strip().splitlines() for text in line.split(";")]


@pytest.fixture
def cells(spark, delta, tmp_path):
    dice = random.Random(0)
    made = {
        name: pa.array([dice.choice([None, *some]) for _ in range(300)], kind)
        for name, (kind, some) in CELLS.items()
    }
    pq.write_table(pa.table(made), tmp_path / "cells.parquet")
    return pa.table(made), SparkTable(spark, delta), f"parquet.`{tmp_path}/cells.parquet`"


def test_expressions_give_what_spark_gives(cells, tmp_path):
    rows, table, source = cells
    texts = listed(EXPRESSIONS)
    columns = ", ".join(f"{text} AS c{n}" for n, text in enumerate(texts))
    table.sql(
        f"INSERT OVERWRITE DIRECTORY '{tmp_path}/out' USING parquet SELECT {columns} FROM {source}"
    )
    wrong = []
    for text, theirs in zip(texts, pq.read_table(tmp_path / "out").columns, strict=True):
        kind = CELLS["ts"][0] if pa.types.is_timestamp(theirs.type) else theirs.type
        if kind != theirs.type:
            theirs = pq.read_table(tmp_path / "out", coerce_int96_timestamp_unit="us")
            theirs = theirs.column(texts.index(text)).cast(kind)
        ours = Expression("it", text, rows.schema, set(), True).evaluate(rows, kind)
        pairs = zip(map(repr, ours.to_pylist()), map(repr, theirs.to_pylist()), strict=True)
        wrong += [(text, *pair) for pair in pairs if pair[0] != pair[1]][:1]
    assert wrong == []


def test_what_fails_in_spark_fails(cells):
    rows, table, source = cells
    for text in listed(FAILURES):
        with pytest.raises(Exception, match=r"OVERFLOW|BY_ZERO"):
            table.sql(f"SELECT {text} FROM {source}")
        with pytest.raises(BadBatchError, match="overflows or divides by zero"):
            Expression("it", f"({text}) IS NULL", rows.schema, set(), True).evaluate(
                rows, pa.bool_()
            )

"""What the events of Debezium mean. behaviour/test_mirrors.py has them on every target."""

import itertools
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program
from support.debezium import DECIMAL, UNAVAILABLE, event, lines, texts, unscaled, with_schema

import parquet_cow

NOON = datetime(2024, 3, 1, 12, 0, 0, 250000)
NOON_MS = 1709294400250


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def apply(path, events, **options):
    batch = events if isinstance(events, pa.Table) else texts(events)
    return parquet_cow.upsert(path, batch, key="id", envelope="debezium", create=True, **options)


def start(path, kind, value=None):
    pq.write_table(pa.table({"id": [0], "v": pa.array([value], kind)}), path)


def put(op, key, value, lsn):
    return event(op, {"id": key, "v": value}, lsn)


def values(path):
    return pq.read_table(path).sort_by("id")["v"].to_pylist()


def named(kind, name):
    return {"type": kind, "name": f"io.debezium.{name}"}


def connect(kind, name):
    return {"type": kind, "name": f"org.apache.kafka.connect.data.{name}"}


CODINGS = [
    (named("int32", "time.Date"), -1, pa.date32(), date(1969, 12, 31)),
    (connect("int32", "Date"), 19783, pa.date32(), NOON.date()),
    (named("string", "time.IsoDate"), "2024-03-01Z", pa.date32(), NOON.date()),
    (named("int32", "time.Time"), 43200250, pa.time32("ms"), NOON.time()),
    (named("int64", "time.MicroTime"), 43200250001, pa.time64("us"), time(12, 0, 0, 250001)),
    (named("int64", "time.NanoTime"), 43200250000000, pa.time64("ns"), NOON.time()),
    (named("int64", "time.Timestamp"), NOON_MS, pa.timestamp("ms"), NOON),
    (connect("int64", "Timestamp"), NOON_MS, pa.timestamp("ms"), NOON),
    (named("int64", "time.MicroTimestamp"), NOON_MS * 1000, pa.timestamp("us"), NOON),
    (named("int64", "time.NanoTimestamp"), NOON_MS * 10**6, pa.timestamp("ns"), NOON),
    (
        named("string", "time.ZonedTimestamp"),
        "2024-03-01T14:00:00.25+02:00",
        pa.timestamp("us", "UTC"),
        NOON.replace(tzinfo=UTC),
    ),
    (DECIMAL | {"parameters": {"scale": "3"}}, "/wA=", pa.decimal128(38, 3), Decimal("-0.256")),
    (
        DECIMAL | {"parameters": {"scale": "2", "connect.decimal.precision": "30"}},
        unscaled(10**29 + 1),
        pa.decimal128(30, 2),
        Decimal("1" + "0" * 27 + ".01"),
    ),
    ({"type": "bytes"}, "/wA=", pa.binary(), b"\xff\0"),
    ({"type": "string"}, "007", pa.string(), "007"),
    ({"type": "int16"}, 7, pa.int16(), 7),
    ({"type": "double"}, "-Infinity", pa.float64(), float("-inf")),
    (
        {"type": "array", "items": named("int32", "time.Date")},
        [19783, None],
        pa.list_(pa.date32()),
        [NOON.date(), None],
    ),
    (
        {"type": "map", "keys": {"type": "string"}, "values": {"type": "bytes"}},
        {"a": "/w=="},
        pa.map_(pa.string(), pa.binary()),
        [("a", b"\xff")],
    ),
    (
        {"type": "struct", "fields": [{"field": "wkb", "type": "bytes"}]},
        {"wkb": "AQ=="},
        pa.struct({"wkb": pa.binary()}),
        {"wkb": b"\1"},
    ),
]


@pytest.mark.parametrize(("field", "written", "kind", "value"), CODINGS)
def test_a_schema_gives_the_type_and_then_the_target_does(path, field, written, kind, value):
    first = event("c", {"id": 1, "v": written}, 1)
    apply(path, [with_schema(first, {"id": {"type": "int64"}, "v": field})])
    assert pq.read_schema(path).names == ["id", "v", "_position"]
    assert pq.read_schema(path).field("v").type == kind
    apply(path, [event("c", {"id": 2, "v": written}, 2)])
    typed = pa.array([{"id": 3, "v": value}], pa.struct({"id": pa.int64(), "v": kind}))
    apply(path, pa.table({"after": typed, "source": [{"lsn": 3}], "op": ["c"]}))
    assert values(path) == [value] * 3


@pytest.mark.parametrize(
    ("kind", "written", "expected"),
    [
        (pa.timestamp("us"), [NOON_MS], "milli-, micro- or nano"),  # or 20 January 1970
        (pa.time64("us"), [60 * 10**6], "milli-, micro- or nano"),
        (pa.timestamp("us"), [NOON_MS * 1000, 9223372036825200000], '"infinity"'),
        (pa.date32(), [-2147472691], '"-infinity"'),
        (pa.binary(), ["00ff" * 4], "binary.handling.mode"),
        (pa.timestamp("ms"), [NOON_MS, -1000], [NOON, datetime(1969, 12, 31, 23, 59, 59)]),
        (pa.timestamp("ms"), [NOON_MS * 10**6], [NOON]),
        (pa.timestamp("us"), [0], [datetime(1970, 1, 1)]),
        (pa.timestamp("us"), [253402300799000], "milli-, micro- or nano"),
        (pa.timestamp("us"), [NOON_MS, NOON_MS * 1000], "milli-, micro- or nano"),
        (pa.decimal128(9, 2), ["1234", "0.5", 2.25], [1234, Decimal("0.5"), Decimal("2.25")]),
        (pa.decimal128(9, 0), ["1234", "AQ=="], [0xD76DF8 - 2**24, 1]),
        (pa.decimal128(9, 2), ["1234"], "digits or base64"),
        (pa.decimal128(9, 2), [{"scale": 1, "value": "Dw=="}], [Decimal("1.5")]),
        (pa.decimal128(9, 2), ["1.50", "NAN"], '"NAN" is not in base64'),
        (pa.decimal128(20, 2), ["1.50", "Infinity"], '"Infinity" .* DECIMAL'),
        (pa.time64("us"), [43200 * 10**6, -1_500_000], "is not a TIME"),
        (pa.binary(), ["?"], "not in base64"),
        (pa.date32(), [2**62], "is not a DATE"),
        (pa.int64(), [[1]], "expected a single value"),
    ],
)
def test_without_a_schema_a_value_has_one_reading_or_is_refused(path, kind, written, expected):
    start(path, kind)
    events = [event("c", {"id": key, "v": value}, 1) for key, value in enumerate(written)]
    if isinstance(expected, str):
        with pytest.raises(parquet_cow.BadBatchError, match=expected):
            apply(path, events)
    else:
        apply(path, events)
        assert values(path) == expected


def test_a_text_column_takes_the_times_that_lie_outside_a_day(path):
    start(path, pa.string())
    field = {"v": named("int64", "time.MicroTime")}
    rows = [{"id": 0, "v": -1_500_000}, {"id": 1, "v": 838 * 3600 * 10**6}]
    apply(path, [with_schema(event("c", row, 1), field) for row in rows])
    assert values(path) == ["-00:00:01.5", "838:00:00"]


def postgres(last, lsn):
    return {"connector": "postgresql", "lsn": lsn, "sequence": json.dumps([last, str(lsn)])}


def mysql(file, pos, row):
    return {"connector": "mysql", "file": f"log.v2-bin.{file:06}", "pos": pos, "row": row}


def sql_server(commit, change, serial):
    return {"commit_lsn": commit, "change_lsn": change, "event_serial_no": serial}


def oracle(commit, scn, record=None):
    return {"connector": "oracle", "commit_scn": commit, "scn": scn, "rs_id": record, "ssn": 0}


# A snapshot, then changes. Their text would give another order.
POSITIONS = {
    "postgres": [postgres(None, 95), postgres("99", 90), postgres("99", 91), postgres(None, 100)],
    "mysql": [mysql(999999, 90, 0), mysql(999999, 90, 0), mysql(999999, 90, 1), mysql(10**6, 4, 0)],
    "sqlserver": [
        sql_server("00000027:00000758:0005", None, None),
        sql_server("00000027:00000ac0:0007", "00000027:00000700:0002", 1),
        sql_server("00000027:00000ac0:0007", "00000027:00000700:0002", 2),
        sql_server("00000028:00000010:0001", "00000027:00000600:0001", 1),
    ],
    "oracle": [
        oracle(None, "95"),
        oracle("99", "90", " 0x000012.0000034f.0010 "),
        oracle("99", "90", " 0x000012.00000350.0010 "),
        oracle("100", "100"),
    ],
    "incremental": [{"connector": "postgresql", "lsn": None}, postgres(None, 1)],
}


@pytest.mark.parametrize("source", POSITIONS)
def test_the_later_position_wins_within_a_batch_and_across_them(path, source):
    pairs = list(itertools.combinations(enumerate(POSITIONS[source]), 2))

    def events(side, offset):
        for key, pair in enumerate(pairs, offset):
            number, position = pair[side]
            yield event(
                "u" if number else "r", {"id": key, "v": number}, sent=1 + number, **position
            )

    apply(path, [*events(1, 0), *events(0, 0), *events(1, 100)])
    assert apply(path, events(0, 100)).rows_skipped == len(pairs)
    assert values(path) == [number for _, (number, _) in pairs] * 2


def test_positions_are_stored_as_in_version_1(path):
    sources = [each[1] for each in POSITIONS.values()][:4]
    events = [event("u", {"id": key}, sent=NOON_MS, **each) for key, each in enumerate(sources)]
    apply(path, [*events, put("r", 4, "a", 1), put("r", 5, "a", 1), put("u", 5, UNAVAILABLE, 2)])
    golden = Path(__file__).parents[1] / "golden" / "positions-1"
    assert pq.read_table(path)["_position"].to_pylist() == golden.read_text().split()


def test_a_position_of_a_later_version_is_refused(path):
    later = "dbz2:0000000000000001:0000000000000001:1:000000000001:W"
    pq.write_table(pa.table({"id": [0], "v": [1], "_position": [later]}), path)
    with pytest.raises(parquet_cow.BadBatchError, match="version"):
        apply(path, [put("u", 0, 2, 9)])


@pytest.mark.parametrize("last_commit", [None, "80"])
@pytest.mark.parametrize("read_again", [postgres(None, 200), {"connector": "postgresql"}])
def test_a_change_beats_the_snapshot_that_missed_it_and_no_later_one(path, last_commit, read_again):
    snapshot = event("r", {"id": 0, "v": "old"}, sent=10, **postgres(None, 95))
    change = event("u", {"id": 0, "v": "new"}, sent=20, **postgres(last_commit, 90))
    again = event("r", {"id": 0, "v": "newest"}, sent=30, **read_again)
    for each in (snapshot, change, snapshot):
        apply(path, [each])
    assert values(path) == ["new"]
    for each in (again, change, snapshot):
        apply(path, [each])
    assert values(path) == ["newest"]
    with pytest.raises(parquet_cow.BadBatchError, match="ts_ms"):
        apply(path, [snapshot, change | {"ts_ms": None}])


def test_a_filler_in_the_key_of_a_delete_is_told_from_a_true_zero(path):
    start(path, pa.int64(), 7)
    with pytest.raises(parquet_cow.BadBatchError, match="REPLICA IDENTITY FULL"):
        apply(path, [put("u", 1, 8, 1), put("d", 0, 8, 2)])
    assert apply(path, [put("d", 0, 7, 3)]).rows_deleted == 1
    apply(path, [put("d", 0, 7, 3) | {"ts_ms": 2}])
    with pytest.raises(parquet_cow.BadBatchError, match="REPLICA IDENTITY FULL"):
        apply(path, [put("d", 0, 8, 4)])


@pytest.mark.parametrize(
    ("row", "options", "words"),
    [
        ({"day": 19723}, {"partition_by": ["day"]}, '"day".*may be dates'),
        ({"total": "AJY="}, {}, '"total".*may be of decimals'),
        ({"extra": {"a": 1, "b": {}}}, {}, '"extra".*always {}'),
    ],
)
def test_a_column_that_the_events_leave_open_is_not_created(tmp_path, row, options, words):
    with pytest.raises(parquet_cow.Error, match=words):
        apply(tmp_path / "n/x/y", [event("c", {"id": 1} | row, 1)], **options)
    assert not list(tmp_path.iterdir())


def test_an_empty_object_waits_for_a_field(path):
    apply(path, [event("c", {"id": 1, "v": {}, "w": {"a": 1, "b": {}}}, 1)], add_columns=True)
    apply(path, [put("c", 2, {"a": 1}, 2)], add_columns=True)
    assert values(path) == [None, {"a": 1}]


def test_bytes_that_a_schema_calls_a_string_are_refused(path):
    start(path, pa.binary())
    with pytest.raises(parquet_cow.BadBatchError, match=r"binary\.handling\.mode"):
        apply(path, [with_schema(put("c", 1, "00ff", 1), {"v": {"type": "string"}})])


@pytest.mark.parametrize(
    ("kind", "old", "placeholder"),
    [
        (pa.string(), "long", UNAVAILABLE),
        (pa.binary(), b"long", unscaled(int.from_bytes(UNAVAILABLE.encode()))),
        (pa.list_(pa.string()), ["long"], [UNAVAILABLE]),
        (pa.list_(pa.int32()), [1], list(UNAVAILABLE.encode())),
        (pa.map_(pa.string(), pa.string()), [("a", "b")], {UNAVAILABLE: UNAVAILABLE}),
    ],
)
def test_the_placeholder_keeps_the_stored_value(path, kind, old, placeholder):
    start(path, kind, old)
    assert (
        apply(path, [event("u", {"id": 0, "v": placeholder}, 1)], add_columns=True).rows_updated
        == 1
    )
    assert values(path) == [old]


def test_the_placeholder_takes_the_value_of_an_earlier_event_or_of_the_row_before(path):
    moved = event("u", {"id": 3, "v": UNAVAILABLE}, 6, before={"id": 2, "v": "moved"})
    apply(path, [put("u", 1, UNAVAILABLE, 4), put("c", 1, "first", 3), put("c", 2, "", 5), moved])
    assert values(path) == ["first", "moved"]


@pytest.mark.parametrize(
    ("events", "words"),
    [
        ([put("u", 5, UNAVAILABLE, 2)], "no event of its key"),
        ([put("d", 0, None, 2), put("c", 0, UNAVAILABLE, 3)], "no event of its key"),
        ([put("u", 0, UNAVAILABLE, 2)], "_position"),
    ],
)
def test_a_placeholder_is_never_stored_as_null(path, events, words):
    start(path, pa.string(), "stored")
    with pytest.raises(parquet_cow.Error, match=words):
        apply(path, events, add_columns=words != "_position")
    assert values(path) == ["stored"]


def test_an_update_of_the_key_leaves_no_row_under_the_old_one(path):
    start(path, pa.string(), "a")
    apply(path, [event("u", {"id": 5, "v": "a"}, 1, before={"id": 0, "v": "a"})])
    assert pq.read_table(path).to_pylist() == [{"id": 5, "v": "a"}]


def test_tombstones_and_messages_change_nothing_and_reports_count_events(path):
    start(path, pa.string())
    before = path.read_bytes()
    idle = [None, {"schema": None, "payload": None}, {"op": "m", "message": {}}]
    assert apply(path, idle).files == ()
    assert list(apply(path, [*idle, event("d", {"id": 9}, 1)]).unmatched_rows) == [3]
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"op": "t", "source": {"lsn": 2}}, "truncate"),
        ({"op": "x"}, '"x" is no op'),
        ({"id": 1, "v": 2}, 'no "op"'),
        (event("d", {"id": None, "v": 7}, 2), "REPLICA IDENTITY FULL"),
        (event("d", {"v": 7}, 2), "REPLICA IDENTITY FULL"),
        (event("d", None, 2), 'no row "before"'),
        (event("c", {"id": 1}, connector="mongodb", ord=1), '"mongodb" are not supported'),
        (event("c", {"id": 1}, ts_ms=5), "no source with a position"),
        (event("c", {"id": 1}), "no position in a log of postgresql"),
        (event("c", {"id": 1}, lsn=2**64), "no position in a log of postgresql"),
        (event("c", {"id": 0}, **mysql(1, 4, 0)), "no safe order"),
        (event("c", {"id": 1}, table="users", lsn=2), 'two tables, "orders" and "users"'),
        (event("c", {"id": 1, "v": "many"}, 2), '"many" is not an INT64'),
    ],
)
def test_what_cannot_be_applied_is_refused_with_its_line(path, bad, words):
    start(path, pa.int64())
    before = path.read_bytes()
    batch = b"null\n\n" + json.dumps(event("c", {"id": 0}, 1), indent=1).encode() + b"\n"
    flags = ["--key", "id", "--envelope", "debezium", "--from", "-"]
    said = program.refusal("upsert", path, *flags, input=batch + lines([bad]))
    assert words in said
    assert "order" in words or f"line {len(batch.splitlines()) + 1} of" in said
    assert path.read_bytes() == before


@pytest.mark.parametrize("option", ["delete_missing", "nulls_match"])
def test_an_event_deletes_no_row_that_it_does_not_name(path, option):
    pq.write_table(pa.table({"id": [0, None], "v": [1, 2]}), path)
    with pytest.raises(parquet_cow.InvalidArgumentError, match=option):
        apply(
            path, [event("d", {"id": None if option == "nulls_match" else 7}, 1)], **{option: True}
        )
    assert values(path) == [1, 2]


@pytest.mark.parametrize(("field", "word"), [("schema", "schemas"), ("db", "databases")])
def test_two_tables_of_one_name_are_refused(path, field, word):
    events = [event("c", {"id": 1}, table="orders", lsn=1, **{field: name}) for name in "ab"]
    with pytest.raises(parquet_cow.BadBatchError, match=f'two {word}, "a" and "b"'):
        apply(path, events)


def test_a_schema_that_changes_within_a_batch_is_read_again(path):
    start(path, pa.timestamp("us"))
    units = [("Timestamp", 1), ("Timestamp", 2), ("MicroTimestamp", 3000)]
    apply(
        path,
        [
            with_schema(event("c", {"id": key, "v": count}, 1), {"v": named("int64", f"time.{n}")})
            for key, (n, count) in enumerate(units)
        ],
    )
    assert [moment.microsecond for moment in values(path)] == [1000, 2000, 3000]


def test_events_that_a_reader_of_json_took_apart_keep_their_schema(path):
    fields = {"id": {"type": "int64"}, "v": named("int64", "time.Timestamp")}
    events = [with_schema(event("c", {"id": 1, "v": NOON_MS}, 1), fields), {}]
    apply(path, pa.Table.from_pylist(events))
    assert values(path) == [NOON]

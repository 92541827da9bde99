"""Delta's constraints, defaults, generated columns and identity columns."""

import json
import shutil
from datetime import date, datetime, timezone

import pyarrow as pa
import pytest
from support import inline_spark, shared
from support.delta_log import actions, queried, write_entry
from support.lakes import holders
from support.program import snapshot

import parquet_cow
from parquet_cow import BadBatchError, UnsupportedError, spark

IDENTITY = {"delta.identity.start": 10, "delta.identity.step": 5}


def create(lake, columns, partition_by=(), **settings):
    """With no rows. A column is its type, or that and its metadata; after a "!" it is required."""
    pairs = {name: c if isinstance(c, tuple) else (c, {}) for name, c in columns.items()}
    fields = [
        {"name": name.rstrip("!"), "type": kind, "nullable": name[-1] != "!", "metadata": notes}
        for name, (kind, notes) in {"id": ("long", {}), **pairs}.items()
    ]
    metadata = {
        "id": "00000000-0000-0000-0000-000000000001",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": list(partition_by),
        "configuration": {"delta.constraints." + n: text for n, text in settings.items()},
    }
    protocol = {"minReaderVersion": 1, "minWriterVersion": 6}
    write_entry(lake, 0, [{"protocol": protocol}, {"metaData": metadata}])
    return lake


def configure(lake, settings):
    (metadata,) = actions(lake, 0, "metaData")
    write_entry(lake, lake.version + 1, [{"metaData": metadata | {"configuration": settings}}])


def generated(kind, text):
    return kind, {"delta.generationExpression": text}


def refuses(lake, error, words, call, row=None):
    before = snapshot(lake.directory)
    with pytest.raises(error, match=words) as caught:
        call()
    assert caught.value.batch_row == row
    assert snapshot(lake.directory) == before


def test_a_constraint_sees_the_whole_row_and_null_fails_it(delta):
    create(delta, {"low": "long", "high": "long"}, ordered="low < high")
    delta.upsert({"id": [1, 2], "low": [0, 5], "high": [3, 9]})
    words = r'constraint "ordered" \(low < high\) does not hold'
    refuses(delta, BadBatchError, words, lambda: delta.update({"id": [2, 1], "low": [4, 4]}), 1)
    refuses(delta, BadBatchError, words, lambda: delta.upsert({"id": [1, 7], "low": [1, 1]}), 1)
    refuses(delta, BadBatchError, words, lambda: delta.forget({"id": [1]}, redact=["low"]))
    delta.update({"id": [1, 1], "low": [4, 2], "at": [1, 2]}, order_by="at")
    assert queried(delta) == [(1, 2, 3), (2, 5, 9)]


def test_an_invariant_of_a_field_holds_when_its_neighbour_is_set(delta):
    notes = {"delta.invariants": json.dumps({"expression": {"expression": "s.x > 0"}})}
    fields = [
        {"name": name, "type": "long", "nullable": True, "metadata": held}
        for name, held in {"x": notes, "y": {}}.items()
    ]
    create(delta, {"s": {"type": "struct", "fields": fields}}).upsert({"id": [1], "s.x": [1]})
    delta.update({"id": [1], "s.y": [-1]})
    refuses(delta, BadBatchError, "invariant", lambda: delta.update({"id": [1], "s.x": [0]}), 0)
    refuses(delta, BadBatchError, "invariant", lambda: delta.upsert({"id": [2], "s.y": [1]}), 0)
    assert queried(delta) == [(1, {"x": 1, "y": -1})]


def test_the_rules_of_a_table_that_spark_made(delta):
    shutil.copytree(shared.require("tables/delta/constraints/table"), delta.directory)
    key = -1
    refuses(delta, BadBatchError, "sane", lambda: delta.upsert({"id": [key], "spend": [-100]}), 0)
    long = {"id": [key, -2], "country": ["é" * 10, "x" * 11]}
    refuses(delta, BadBatchError, r"varchar\(10\)", lambda: delta.upsert(long), 1)
    delta.upsert({"id": [key]})
    delta.upsert({"id": [-2], "town": [None]})
    assert queried(delta)[:2] == [(-2, None, None, None, None), (key, None, None, "town-0", None)]


def test_lengths_hold_inside_lists_and_maps(delta):
    texts = {"type": "array", "elementType": "string", "containsNull": True}
    kind = {"type": "map", "keyType": "string", "valueType": texts, "valueContainsNull": True}
    create(delta, {"m": (kind, {"__CHAR_VARCHAR_TYPE_STRING": "map<string,array<varchar(2)>>"})})
    cells = [None, {"a long key": ["ab", None], "k": None}, {"k": ["a", "abc"]}]
    rows = pa.table({"id": [1, 2, 3], "m": pa.array(cells, pa.map_("str", pa.list_(pa.string())))})
    refuses(delta, BadBatchError, "too long", lambda: delta.upsert(rows), 2)
    assert delta.upsert(rows[:2]).rows_inserted == 2


def test_only_a_new_row_that_lacks_a_column_takes_its_default(delta):
    defaults = {
        "day!": ("date", {"CURRENT_DEFAULT": "'2020-02-29'"}),
        "n": ("short", {"CURRENT_DEFAULT": "-1 * 7"}),
        "who": ("string", {"CURRENT_DEFAULT": "current_user()"}),
    }
    create(delta, defaults, ["day"]).upsert({"id": [1], "n": [None], "who": ["me"]})
    delta.upsert({"id": [1, 2], "who": ["you", "me"]})
    assert queried(delta) == [(1, date(2020, 2, 29), None, "you"), (2, date(2020, 2, 29), -7, "me")]
    refuses(delta, UnsupportedError, "current_user", lambda: delta.upsert({"id": [3]}))


def test_a_generated_column_follows_its_inputs_and_takes_its_row_along(delta):
    columns = {"k": "long", "a": "long", "b": "long", "sum!": generated("long", "a + b")}
    create(delta, columns | {"twice": generated("long", "2 * a")}, ["sum"])
    configure(delta, {"delta.enableChangeDataFeed": "true"})
    delta.upsert({"id": [1, 2, 3], "k": [0, 0, 0], "a": [1, 2, 2], "b": [10, 20, 30]})
    assert delta.update({"k": [0], "a": [2]}, "k").rows_moved == 1
    assert delta.update({"id": [2], "a": [3], "b": [19], "sum": [22]}).rows_moved == 0
    assert queried(delta) == [(1, 0, 2, 10, 12, 4), (2, 0, 3, 19, 22, 6), (3, 0, 2, 30, 32, 4)]
    images = pa.table(delta.table().load_cdf(3).read_all()).select(["id", "sum", "twice"])
    expected = [(1, 11, 2), (1, 12, 4), (2, 22, 4), (2, 22, 6)]
    assert sorted(tuple(row.values()) for row in images.to_pylist()) == expected
    assert [row["id"] for row in delta.select("twice", 6)] == [2]
    wrong = {"id": [1, 2], "twice": [4, 7]}
    refuses(delta, BadBatchError, '"twice"', lambda: delta.update(wrong), 1)
    huge = {"id": [7, 8, 9], "a": [1, 2**62, 1], "b": [0, 0, 0]}
    refuses(delta, BadBatchError, "overflows", lambda: delta.upsert(huge), 1)
    refuses(delta, UnsupportedError, "sum", lambda: delta.forget({"id": [1]}, redact={"b": "0"}))


def test_a_redaction_leaves_nothing_in_a_generated_column(delta):
    create(delta, {"name": "string", "loud": generated("string", "upper(name)")})
    delta.upsert({"id": [1, 2], "name": ["Gone", "kept"]})
    assert delta.forget({"id": [1]}, redact={"name": "x"}, purge=True).complete
    assert queried(delta) == [(1, "x", "X"), (2, "kept", "KEPT")]
    assert holders(delta.directory, "GONE") == []


def test_an_index_follows_a_key_that_is_computed_again(delta):
    create(delta, {"name": "string", "loud": generated("string", "upper(name)")})
    delta.upsert({"id": [1, 2], "name": ["a", "b"]})
    delta.build_index("loud")
    delta.update({"loud": ["A"], "name": ["c"]}, "loud")
    assert delta.delete({"loud": ["C"]}, "loud").rows_deleted == 1


def test_the_time_zone_of_a_session_is_never_guessed(delta):
    create(delta, {"at": "timestamp", "v": "long", "day": generated("date", "CAST(at AS DATE)")})
    row = {"id": [1], "at": [datetime(2020, 1, 1, 23, tzinfo=timezone.utc)]}
    refuses(delta, UnsupportedError, '"day".*time zone', lambda: delta.upsert(row))
    configure(delta, {"parquet_cow.timeZone": "UTC"})
    delta.upsert(row)
    configure(delta, {})
    delta.update(row | {"v": [1]})
    assert queried(delta)[0][2:] == (1, date(2020, 1, 1))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("t RLIKE 'a'", "RLIKE"),
        ("hash(t) > 0", "hash"),
        ("t > 1", "mix of"),
        ("CAST(t AS INT) > 1", "cast from string"),
        ("1.5 / id > 0", "/ on decimal"),
        ("upper(t) = 'SS'", "letter"),
        ("t = 'a' 'b'", "'b'"),
        ("id > 0 -- 1", "--"),
        ("(" * 500 + "id > 0" + ")" * 500, "constraint"),
        ("id >", "early end"),
    ],
    ids=lambda text: text[:20],
)
def test_an_expression_that_may_differ_from_sparks_is_refused(delta, text, words):
    create(delta, {"t": "string"}, rule=text)
    refuses(delta, UnsupportedError, words, lambda: delta.upsert({"id": [1], "t": ["ß"]}))


def mark(lake):
    (metadata,) = actions(lake, lake.version, "metaData")
    notes = json.loads(metadata["schemaString"])["fields"][1]["metadata"]
    return notes["delta.identity.highWaterMark"]


def test_identities_are_drawn_again_after_a_lost_race(delta, monkeypatch):
    create(delta, {"n!": ("long", IDENTITY), "v": "long"}).upsert({"id": [1, 2]})
    delta.before_commit(monkeypatch, lambda: delta.upsert({"id": [3]}))
    delta.upsert({"id": [1, 4], "v": [1, 4]})
    assert queried(delta) == [(1, 10, 1), (2, 15, None), (3, 20, None), (4, 25, 4)]
    assert mark(delta) == 25
    delta.update({"id": [1], "n": [10], "v": [0]})
    assert actions(delta, delta.version, "metaData") == []
    refuses(delta, BadBatchError, "updated", lambda: delta.update({"id": [1], "n": [11]}), 0)
    refuses(delta, BadBatchError, "always", lambda: delta.upsert({"id": [9], "n": [11]}), 0)


def test_identities_may_descend_be_given_and_run_out(delta):
    notes = {"delta.identity.start": 2 - 2**63, "delta.identity.step": -2}
    create(delta, {"n": ("long", notes | {"delta.identity.allowExplicitInsert": True})})
    delta.upsert({"id": [1, 2, 3], "n": [None, 7, None]})
    assert queried(delta) == [(1, 2 - 2**63), (2, 7), (3, -(2**63))]
    assert mark(delta) == -(2**63)
    refuses(delta, BadBatchError, "run out", lambda: delta.upsert({"id": [4]}))


def test_tasks_draw_no_identity_twice(delta):
    create(delta, {"n": ("long", IDENTITY), "half": generated("long", "id DIV 2")})
    for keys in (range(20), range(10, 40)):
        frame = inline_spark.Session().createDataFrame(pa.table({"id": keys}))
        spark.upsert(delta.target, frame, key="id")
    ids, drawn, halves = zip(*queried(delta), strict=True)
    assert len(set(drawn)) == 40
    assert set(drawn) <= set(range(10, mark(delta) + 1, 5))
    assert list(halves) == [key // 2 for key in ids]


def test_a_damaged_rule_stops_only_what_writes_values(delta):
    create(delta, {"v": ("long", {"delta.identity.start": 1})})
    refuses(delta, parquet_cow.CorruptError, "step", lambda: delta.upsert({"id": [1]}))
    assert delta.delete({"id": [1]}).keys_unmatched == 1

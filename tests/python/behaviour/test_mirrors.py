"""An upsert creates its target, and follows a stream of Debezium."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from support import debezium
from support.debezium import UNAVAILABLE, event, texts, with_schema
from support.targets import COMMAND, PARTITIONS, Table

import parquet_cow

pytestmark = pytest.mark.needs(COMMAND)

ROWS = pa.table(
    {
        "id": [1, 2],
        "day": [date(2024, 1, 9), None],
        "at": [datetime(2024, 1, 9, 8, tzinfo=UTC), None],
        "total": [Decimal("1.50"), Decimal("-0.25")],
        "user": [{"tags": ["a"], "photo": b"\xff"}, None],
    }
)


@pytest.mark.parametrize("exists", [False, True], ids=["created", "existing"])
def test_replays_late_events_and_a_new_column_end_as_the_model_does(target, exists):
    debezium.mirror(target, 6, exists=exists, check_every=5)


def test_a_target_is_created_by_one_commit_and_not_by_a_plan_or_a_failure(target):
    target.expect(ROWS.schema, ["day"])
    before = target.contents()
    assert target.create(ROWS, dry_run=True).rows_inserted == 2
    assert target.create(ROWS.slice(0, 0)).rows_inserted == 0
    with pytest.raises(parquet_cow.BadBatchError, match="repeats the key"):
        target.create(ROWS.take([0, 0]))
    assert target.contents() == before
    assert not {path.name for path in target.folder.rglob("*")} & {"t", "a table", "table"}

    assert target.create(ROWS).rows_inserted == 2
    target.model.rows = ROWS.to_pylist()
    target.assert_as_modelled()
    if isinstance(target, Table):
        assert len(target.lake.versions()) == 1
    if PARTITIONS in target.has:
        assert any("day=2024-01-09/" in name for name in target.contents())
    before = target.contents()
    assert target.create(ROWS).rows_inserted == 0
    assert target.contents() == before


def test_a_creator_that_comes_second_adds_to_the_first_ones_target(target):
    """A table's rival commits just before we do, and another's as we read the batch."""
    target.expect(pa.schema({"id": pa.int64()}))
    rivals = [pa.table({"id": [0, 1]})]

    def let_rival_in(stage="committing", *_):
        if rivals and stage == "committing":
            target.create(rivals.pop())

    def batches():
        let_rival_in()
        yield pa.record_batch({"id": [1, 2]})

    if isinstance(target, Table):
        report = target.create(pa.table({"id": [1, 2]}), progress=let_rival_in)
    else:
        report = target.create(pa.RecordBatchReader.from_batches(target.schema, batches()))
    assert (report.rows_inserted, report.rows_updated) == (1, 1)
    target.model.rows = [{"id": key} for key in range(3)]
    target.assert_as_modelled()


def test_a_delete_that_comes_before_its_target_keeps_the_row_out(target):
    target.expect(pa.schema({"id": pa.int64(), "city": pa.string()}), ["city"])
    target.create(texts([event("d", {"id": 1}, 9), None]), envelope="debezium")
    rows = [{"id": key, "city": "Oslo"} for key in (1, 2)]
    target.create(texts(event("c", row, 5) for row in rows), envelope="debezium")
    target.model.rows = rows[1:]
    target.assert_as_modelled()


def test_a_late_value_that_a_placeholder_stood_for_is_told_from_a_replay(target):
    target.expect(pa.schema({"id": pa.int64(), "body": pa.string()}))
    bodies = ["first", "second", UNAVAILABLE]
    first, second, third = (event("u", {"id": 1, "body": b}, n) for n, b in enumerate(bodies, 1))

    def send(*events):
        return target.create(texts(events), envelope="debezium")

    send(first)
    send(third)
    assert send(first).rows_skipped == 1
    with pytest.raises(parquet_cow.BadBatchError, match="is late"):
        send(second)
    send(second, third)
    assert send(second).rows_skipped == 1
    target.model.rows = [{"id": 1, "body": "second"}]
    target.assert_as_modelled()


def test_a_table_needs_positions_and_keeps_times_as_text(target):
    target.make(pa.table({"id": [1]}))
    if isinstance(target, Table):
        with pytest.raises(parquet_cow.UnsupportedError, match="_position"):
            target.create(texts([event("c", {"id": 1}, 1)]), envelope="debezium")
    field = {"at": {"type": "int64", "name": "io.debezium.time.MicroTime"}}
    events = texts([with_schema(event("u", {"id": 1, "at": 60 * 10**6}, 1), field)])
    target.create(events, envelope="debezium", add_columns=True)
    minute = "00:01:00" if isinstance(target, Table) else time(0, 1)
    target.schema = pa.schema({"id": pa.int64(), "at": pa.scalar(minute).type})
    target.model.rows = [{"id": 1, "at": minute}]
    target.assert_as_modelled()


def test_a_placeholder_follows_its_row_to_a_new_key(target):
    target.expect(pa.schema({"id": pa.int64(), "body": pa.string(), "city": pa.string()}), ["city"])

    def put(op, key, body, lsn):
        return event(op, {"id": key, "body": body, "city": "Oslo"}, lsn)

    def move(old, new, lsn):
        return [event("d", {"id": old}, lsn), None, put("c", new, UNAVAILABLE, lsn)]

    stored = [put("c", key, f"stored {key}", key) for key in (1, 2, 3)]
    moves = [*move(1, 11, 5), put("u", 11, UNAVAILABLE, 6), put("u", 2, "updated", 7)]
    moves += [*move(2, 12, 8), put("c", 4, "new", 9), *move(4, 14, 10)]
    for events in (stored, moves, moves, move(3, 13, 11), stored + moves):
        target.create(texts(events), envelope="debezium")
    bodies = {11: "stored 1", 12: "updated", 13: "stored 3", 14: "new"}
    target.model.rows = [{"id": key, "body": body, "city": "Oslo"} for key, body in bodies.items()]
    target.assert_as_modelled()

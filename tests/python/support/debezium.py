"""Events as Debezium writes them, a source that sends them unreliably, and a plain model."""

import base64
import json
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa

UNAVAILABLE = "__debezium_unavailable_value"
EPOCH = datetime(1970, 1, 1)
DECIMAL = {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal"}


def unscaled(number):
    return base64.b64encode(
        number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True)
    ).decode()


def micros(moment):
    return (moment - EPOCH) // timedelta(microseconds=1)


def event(op, row, at=None, /, before=None, sent=1, **source):
    """Of Postgres, unless `source` says otherwise."""
    source = source or {"connector": "postgresql", "table": "orders", "lsn": at}
    images = {"before": row, "after": None} if op == "d" else {"before": before, "after": row}
    return images | {"source": source, "op": op, "ts_ms": sent}


def with_schema(payload, fields):
    row = {"type": "struct", "fields": [{"field": name} | kind for name, kind in fields.items()]}
    images = [row | {"field": "before"}, row | {"field": "after"}]
    return {"schema": {"type": "struct", "fields": images}, "payload": payload}


def texts(events):
    """As the values of Kafka's records."""
    return pa.table({"value": pa.array([e and json.dumps(e) for e in events], pa.string())})


def lines(events):
    return "".join(json.dumps(each) + "\n" for each in events).encode()


# For each column its type, its field in Connect's schema, and how a value is written.
ORDERS = {
    "id": (pa.int64(), {"type": "int64"}, int),
    "day": (
        pa.date32(),
        {"type": "int32", "name": "io.debezium.time.Date"},
        lambda day: (day - EPOCH.date()).days,
    ),
    "at": (
        pa.timestamp("us"),
        {"type": "int64", "name": "io.debezium.time.MicroTimestamp"},
        micros,
    ),
    "total": (
        pa.decimal128(9, 2),
        DECIMAL | {"parameters": {"scale": "2", "connect.decimal.precision": "9"}},
        lambda total: unscaled(int(total * 100)),
    ),
    "body": (pa.string(), {"type": "string"}, str),
    "score": (pa.int32(), {"type": "int32"}, int),
}
SCHEMA = pa.schema((name, kind) for name, (kind, _, _) in ORDERS.items())


class Source:
    """A table of orders, which gains "score" half way. `rows` is the table as it is now."""

    def __init__(self, seed, batches):
        self.random, self.batches = random.Random(seed), batches
        self.rows, self.log = {}, []

    def _change(self, has_score, late):
        """No placeholder overtakes the event with its value, which would be refused."""
        pick, lsn = self.random, 1000 + 8 * len(self.log)
        key = pick.randrange(12 + self.batches // 5)
        old = self.rows.get(key)
        if old and pick.random() < 0.3:
            del self.rows[key]
            return lsn, "d", {"id": key}
        row = self.rows[key] = {
            "id": key,
            "day": date(2024, 1, pick.randint(1, 3)),
            "at": datetime(2024, 1, 1) + timedelta(microseconds=pick.randrange(10**13)),
            "total": Decimal(pick.randint(-500, 10**7)) / 100,
            "body": old["body"] if old and pick.random() < 0.5 else f"text of {lsn}",
        } | ({"score": pick.choice([None, lsn])} if has_score else {})
        is_kept = old and old["body"] == row["body"] and all(key != each["id"] for *_, each in late)
        return lsn, "u" if old else "c", row | ({"body": UNAVAILABLE} if is_kept else {})

    def __iter__(self):
        """Lists of (lsn, op, row). The last batch brings all that is still held back."""
        pick, late = self.random, []
        for number in range(self.batches):
            batch = []
            for _ in range(8):
                self.log.append(change := self._change(number >= self.batches // 2, late))
                (late if number and pick.random() < 0.2 else batch).append(change)
            pick.shuffle(late)
            due = len(late) if number == self.batches - 1 else pick.randint(0, len(late) // 2)
            start = pick.randrange(len(self.log))
            batch += late[:due] + self.log[start : start + pick.choice([0, 1, 12])]
            del late[:due]
            pick.shuffle(batch)
            yield batch


def written(batch, *, has_schema):
    """A tombstone follows each delete."""
    for lsn, op, row in batch:
        cells = {name: None if v is None else ORDERS[name][2](v) for name, v in row.items()}
        fields = {name: field for name, (_, field, _) in ORDERS.items() if name in row}
        payload = event(op, cells, lsn)
        yield with_schema(payload, fields) if has_schema else payload
        if op == "d":
            yield None


class Mirror:
    """What a target should hold: an event counts unless a later one of its key has come."""

    def __init__(self):
        self.rows, self.newest = {}, {}

    def take(self, batch):
        for lsn, op, row in sorted(batch, key=lambda change: change[0]):
            key = row["id"]
            if lsn < self.newest.get(key, 0):
                continue
            self.newest[key] = lsn
            old = self.rows.pop(key, {})
            if op != "d":
                self.rows[key] = old | {n: v for n, v in row.items() if v != UNAVAILABLE}


def mirror(target, batches, *, exists, check_every):
    """Sends a source's batches to a target that they create, or that `exists` with no position."""
    source, model = Source(batches + exists, batches), Mirror()
    schema, other = SCHEMA.remove(SCHEMA.get_field_index("score")), []
    if exists:
        other = [{"id": -1, "day": date(2024, 1, 1)}]
        target.make(pa.Table.from_pylist(other, schema), ["day"])
    else:
        target.expect(schema, ["day"])
    for number, batch in enumerate(source):
        events = written(batch, has_schema=number % 2 == 0)
        target.create(texts(events), envelope="debezium", add_columns=True)
        model.take(batch)
        if any(row.get("score") for _, _, row in batch):
            target.schema = SCHEMA
        if number % check_every == 0 or number == batches - 1:
            target.model.rows = [*other, *model.rows.values()]
            target.assert_as_modelled()

    assert target.schema == SCHEMA
    assert model.rows == source.rows

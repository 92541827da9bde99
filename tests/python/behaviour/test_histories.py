"""Random histories of calls, mixed with other writers' rows, give what the model gives."""

import random

import pyarrow as pa
import pytest
from support.generate import seeds
from support.histories import SCHEMA, random_events, random_rows
from support.targets import NUMBERED, READS


def play(target, rng, steps, is_ordered):
    schema = SCHEMA if is_ordered else SCHEMA.remove(SCHEMA.get_field_index("seq"))
    target.make(
        pa.Table.from_pylist(random_rows(rng, schema), schema), rng.choice([["p"], ["p"], []])
    )
    for step in steps:
        if step == "index":
            target.build_index()
        elif step == "append":
            target.append(random_rows(rng, schema))
        elif step == "forget":
            assert target.forget({"id": rng.sample(range(40), 5)}).remaining == ()
        elif step == "plain":
            events = {event["id"]: event for event in random_events(rng, "upsert")}
            target.upsert([{n: e[n] for n in schema.names if n in e} for e in events.values()])
        else:
            options = {"order_by": "seq", "dry_run": rng.random() < 0.1}
            options |= {} if step == "delete" else {"op": "op"}
            target.change(step, random_events(rng, step), **options)
    if READS in target.has:
        found = pa.Table.from_pylist(target.get({"id": range(40)}), schema)
        assert sorted(map(repr, found.to_pylist())) == sorted(
            map(repr, pa.Table.from_pylist(target.model.rows, schema).to_pylist())
        )


@pytest.mark.parametrize("seed", seeds(4))
def test_a_random_history(target, seed):
    rng = random.Random(seed)
    steps = ["upsert"] * 3 + ["update", "delete", "plain", "forget", "append", "index"]
    play(target, rng, rng.sample(steps, len(steps)), seed % 2)


@pytest.mark.needs(NUMBERED)
def test_a_history_of_batches_that_spill(target):
    target.allow(memory=1)
    play(target, random.Random(1), ["upsert", "index", "update", "plain", "delete"], True)


@pytest.mark.on_spark("delta")
def test_a_short_history(target):
    play(target, random.Random(0), ["upsert", "append", "update", "upsert"], is_ordered=True)


def test_a_stream_with_replays_and_late_events_ends_as_its_source(target):
    rng = random.Random(0)
    source = {key: {"id": key, "seq": 0, "v": 0, "p": "a"} for key in range(10)}
    target.make(pa.Table.from_pylist(list(source.values())), ["p"])
    batches = [[] for _ in range(10)]
    for seq in range(1, 300):
        key = rng.randrange(40)
        source[key] = {"id": key, "seq": seq, "v": rng.randrange(99), "p": rng.choice("abc")}
        event = source[key] | {"op": "u"}
        if rng.random() < 0.35:
            event = source.pop(key) | {"op": "d"}
        for _ in range(rng.choice([1, 1, 2])):
            batches[min(seq // 30 + rng.choice([0, 0, rng.randrange(6)]), 9)].append(event)
    for batch in batches:
        rng.shuffle(batch)
        target.call("upsert", batch, order_by="seq", op="op")
    assert target.read().sort_by("id").to_pylist() == [source[key] for key in sorted(source)]

"""Random rows and events, with lists, nested structs and a partition."""

import pyarrow as pa

USER = pa.struct({"n": pa.int64(), "home": pa.struct({"x": pa.int64()})})
SCHEMA = pa.schema(
    {"id": pa.int64(), "text": pa.string(), "list": pa.list_(pa.int64()), "user": USER}
    | {"seq": pa.int32(), "p": pa.string()}
)


def _cells(rng, is_partial):
    def some(**cells):
        kept = [name for name in cells if not is_partial or rng.random() < 0.5] or list(cells)[:1]
        return {name: rng.choice([cells[name], cells[name], None]) for name in kept}

    user = some(n=rng.randrange(99), home={"x": rng.randrange(9)})
    numbers = [rng.choice([None, n]) for n in range(rng.randrange(3))]
    return some(text=f"t{rng.randrange(99)}", list=numbers, user=user)


def random_rows(rng, schema):
    """Keys repeat."""
    rows = [
        {"id": rng.randrange(30), "seq": rng.choice([None, *range(8)]), "p": rng.choice("abc")}
        | _cells(rng, is_partial=False)
        for _ in range(rng.randint(5, 25))
    ]
    return [{name: row[name] for name in schema.names} for row in rows]


def random_events(rng, verb):
    events = []
    for _ in range(rng.randint(1, 60)):
        event = {"id": rng.randrange(40), "seq": rng.randrange(12), "op": rng.choice("uuuucd")}
        if verb == "upsert" or rng.random() < 0.2:
            event["p"] = rng.choice(["a", "b", "c d", None])
        events.append(event | _cells(rng, is_partial=True))
    return events

"""A seeded history of one table, in which Spark and we take turns, and Spark judges every step.

The model is a dict of rows by id, and a row a dict as Spark's `to_json` gives it: with no nulls.
What differs between the formats is in turns_delta.py and turns_iceberg.py.
"""

import json
import operator
import os
import random
import tempfile
from decimal import Decimal
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq

from . import inline_spark, lakes, program
from .spark_tables import SparkTable

PLACES = ["a", "b c/%=é", None]
COMPARISONS = {"=": operator.eq, "<=": operator.le, ">=": operator.ge}
# For each of Spark's types: Arrow's, and a random value.
TYPES = {
    "int": (pa.int32(), lambda rng: rng.randrange(1000)),
    "bigint": (pa.int64(), lambda rng: rng.randrange(1 << 40)),
    "decimal(7,2)": (pa.decimal128(7, 2), lambda rng: Decimal(rng.randrange(-999, 999)) / 100),
    "decimal(22,4)": (pa.decimal128(22, 4), lambda rng: Decimal(rng.randrange(10**21)) / 10**4),
    "string": (pa.string(), lambda rng: f"who-{rng.getrandbits(40):010x}"),
    "timestamp": (
        pa.timestamp("us", "UTC"),
        lambda rng: f"{rng.randint(1950, 2050)}-01-02T03:04:05.{rng.randrange(1000):03}Z",
    ),
    "struct<x:int,l:array<int>>": (
        pa.struct({"x": pa.int32(), "l": pa.list_(pa.int32())}),
        lambda rng: {"x": rng.randrange(1000), "l": [7] * rng.randrange(3)},
    ),
    "variant": (None, lambda rng: {"k": [rng.randrange(1000), "text"]}),
}


def without_nulls(row):
    return {name: value for name, value in row.items() if value is not None}


def assert_same(found, wanted, source):
    extra, missing = [r for r in found if r not in wanted], [r for r in wanted if r not in found]
    assert not extra + missing, f"{source}\nhas {extra[:3]}\nand lacks {missing[:3]}"
    assert len(found) == len(wanted), f"{source} repeats rows"


class Turns:
    """`features` are words that the format's class knows."""

    def __init__(self, spark, folder, features, seed):
        self.lake = self.format(folder)
        self.spark = SparkTable(spark, self.lake)
        self.features = set(features)
        self.rng = random.Random(f"{sorted(features)} {seed}")
        self.columns = {
            "id": "int",
            "p": "string",
            "n": "int",
            "s": "string",
            "d": "decimal(7,2)",
            "at": "timestamp",
            "u": "struct<x:int,l:array<int>>",
        }
        self.defaults, self.most_partitions = {}, len(PLACES)
        self.rows, self.gone, self.last_id = {}, {}, 0
        self.past = {}  # the rows of each version that can still be read
        # The table gives these to rows: numbers by name, and a version. Each is an expression.
        self.row_numbers, self.row_version = {}, None
        self.marks, self.given = {}, set()
        self.written = []  # the rows that the last step set
        self.options = {}  # of our calls

    def play(self, ours, theirs):
        """Shuffles the steps that the lists name, and deals Spark's out before ours."""
        self.begin()
        ours = self.rng.sample(ours, len(ours))
        theirs = self.rng.sample(theirs, len(theirs))
        index_at = self.rng.randrange(len(ours))
        for number, name in enumerate(ours):
            for their_name in theirs[number :: len(ours)]:
                self.step(getattr(self, "spark_" + their_name))
            if number == index_at:
                self.lake.build_index(**self.options)
            self.step(getattr(self, name))
            self.check_filters()
            self.check_time_travel()
        self.step(self.spark_merge)

    def begin(self):
        self.create()
        self.step(self.spark_loads)

    def step(self, action):
        print(action.__name__)
        before, since, self.written = dict(self.rows), self.version(), []
        action()
        self.gone |= {n: row for n, row in before.items() if n not in self.rows}
        if action == self.spark_alters:
            self.check_rows(self.rows)
        else:
            self.check_rows(before)
            if since in self.past:
                self.check_feed(before, since)
        self.past.setdefault(self.version(), dict(self.rows))

    # What Spark must read

    def sql(self, statement):
        print("   ", statement[:2000])
        return self.spark.sql(statement)

    def select(self, source, more=""):
        found = self.spark.sql(f"SELECT to_json(struct(*)) AS text {more} FROM {source}")
        return [without_nulls(json.loads(r.pop("text"), parse_float=Decimal)) | r for r in found]

    def expect(self, source, rows):
        assert_same(self.select(source), rows, source)

    def check_rows(self, before):
        """A row keeps the numbers that it is given, and its version until it changes."""
        marks = self.row_numbers | ({"version": self.row_version} if self.row_version else {})
        found = self.select(self.source, "".join(f", {v} AS {k}" for k, v in marks.items()))
        old, self.marks = self.marks, {r["id"]: {k: r.pop(k) for k in marks} for r in found}
        assert_same(found, self.rows.values(), self.source)
        for n, now in self.marks.items():
            for name in self.row_numbers:
                if n in before:
                    assert now[name] == old[n][name], f"row {n} has lost its {name}"
                else:
                    assert now[name] is not None
                    assert (name, now[name]) not in self.given, f"row {n} has a used {name}"
                    self.given.add((name, now[name]))
            if self.row_version and before:
                # A row that is set to its own values may count as kept or as changed.
                allowed = [old[n]["version"]] if before.get(n) == self.rows[n] else []
                allowed += [self.sequence_number()] if self.rows[n] in self.written else []
                assert now["version"] in allowed, f"the version of row {n}"

    def check_filters(self):
        """Partitions and bounds prune for these, and statistics alone answer the last query."""
        rows = list(self.rows.values())
        flat = [name for name, kind in self.columns.items() if kind != "variant" and name != "u"]
        for name in self.rng.sample(flat, 2):
            value = self.rng.choice(self.written or rows).get(name)
            if value is None:
                self.expect(
                    f"{self.source} WHERE {name} IS NULL", [r for r in rows if name not in r]
                )
                continue
            sign, holds = self.rng.choice(list(COMPARISONS.items()))
            self.expect(
                f"{self.source} WHERE {name} {sign} CAST('{value}' AS {self.columns[name]})",
                [row for row in rows if name in row and holds(row[name], value)],
            )
        (found,) = self.spark.sql(f"SELECT count(*), min(id), max(id) FROM {self.source}")
        assert list(found.values()) == [len(rows), min(self.rows), max(self.rows)]

    def check_time_travel(self):
        version = self.rng.choice(list(self.past)[-4:])
        self.expect(f"{{t}} {self.as_of(version)}", self.past[version].values())

    def changes_since(self, before):
        """As the rows of a change feed."""
        changes = []
        for n in before.keys() | self.rows.keys():
            old, new = before.get(n), self.rows.get(n)
            if old and new and old != new:
                changes += [(old, "update_preimage"), (new, "update_postimage")]
            elif old != new:
                changes.append((old, "delete") if old else (new, "insert"))
        return [row | {"_change_type": kind} for row, kind in changes]

    # The model

    def value(self, name):
        if name == "p":
            return self.rng.choice(PLACES)
        if name != "s" and self.rng.random() < 0.15:
            return None
        return TYPES[self.columns[name]][1](self.rng)

    def some_ids(self, most=6):
        return self.rng.sample(sorted(self.rows), self.rng.randint(2, most))

    def new_ids(self, count):
        self.last_id += count
        return list(range(self.last_id - count + 1, self.last_id + 1))

    def batch(self, ids, names=None):
        """It sets `s` to a new text, so that every row in it does change."""
        if names is None:
            others = [
                n for n, kind in self.columns.items() if TYPES[kind][0] and n not in ("id", "s")
            ]
            names = ["s", *self.rng.sample(others, 3)]
        return [{"id": n} | {name: self.value(name) for name in names} for n in ids]

    def apply(self, batch):
        for row in batch:
            self.rows[row["id"]] = without_nulls(
                self.computed(self.rows.get(row["id"], self.defaults) | row)
            )
        self.written = [self.rows[row["id"]] for row in batch]

    def computed(self, row):
        return row

    def remove(self, ids):
        self.rows = {n: row for n, row in self.rows.items() if n not in ids}

    def reshape(self, change):
        """For a change of schema, which changes no row."""
        self.rows = {n: without_nulls(change(row)) for n, row in self.rows.items()}

    # Spark's turns

    def as_relation(self, batch):
        fields = ", ".join(f"{name}: {self.columns[name]}" for name in batch[0])
        text = json.dumps(batch, default=str)
        return f"SELECT inline(from_json('{text}', 'array<struct<{fields}>>'))"

    def spark_insert(self, count=5):
        batch = self.batch(self.new_ids(count), [name for name in self.columns if name != "id"])
        self.sql(f"INSERT INTO {self.source} ({', '.join(batch[0])}) {self.as_relation(batch)}")
        self.apply(batch)

    def spark_loads(self):
        self.spark_insert(40)
        self.spark_insert(40)
        self.spark_delete()

    def spark_delete(self):
        ids = self.some_ids()
        self.sql(f"DELETE FROM {self.source} WHERE id IN {tuple(ids)}")
        self.gone |= {n: self.rows[n] for n in ids}
        self.remove(ids)

    def spark_merge(self):
        leaves, *ids = self.some_ids()
        batch = self.batch([leaves, *ids, *self.new_ids(2)])
        names = list(batch[0])
        self.sql(
            f"MERGE INTO {self.source} t USING ({self.as_relation(batch)}) b ON t.id = b.id "
            f"WHEN MATCHED AND t.id = {leaves} THEN DELETE "
            f"WHEN MATCHED THEN UPDATE SET {', '.join(f'{n} = b.{n}' for n in names[1:])} "
            f"WHEN NOT MATCHED THEN INSERT ({', '.join(names)}) "
            f"VALUES ({', '.join(f'b.{n}' for n in names)})"
        )
        self.remove([leaves])
        self.apply(batch[1:])

    # Our turns

    def call(self, verb, batch, key="id", **options):
        """From Python, from the shell, or as Spark's tasks."""
        from parquet_cow import spark

        schema = pa.schema((name, TYPES[self.columns[name]][0]) for name in batch[0])
        rows, options = pa.Table.from_pylist(batch).cast(schema), options | self.options
        way = self.rng.choice(["python", "shell", "tasks"])
        print("   ", way, verb, batch, options)
        if way == "shell":
            return self.call_the_command(verb, rows, key, **options)
        if way == "tasks":
            frame = inline_spark.Session().createDataFrame(rows)
            return getattr(spark, verb)(self.lake.target, frame, key=key, **options)
        return getattr(self.lake, verb)(rows, key, **options)

    def call_the_command(self, verb, rows, key, purge=False, redact=(), branch=None):
        words = [verb, *self.lake.command_line, "--key", key, "--json", *["--purge"] * purge]
        words += ["--branch", branch] if branch else []
        for name in redact:
            words += ["--redact", name if redact[name] is None else f"{name}={redact[name]}"]
        with tempfile.NamedTemporaryFile(suffix=".parquet") as batch:
            pq.write_table(rows, batch.name)
            package = program.BUILD / "python"
            env = {"PATH": f"{package}:{os.environ['PATH']}", "PYTHONPATH": str(package)}
            done = program.run(*words, "--from", batch.name, status=None, env=env)
        assert done.returncode in (0, 3), done.stderr
        return SimpleNamespace(**json.loads(done.stdout))

    def a_gone_id(self):
        """Its row may still lie in a live file, hidden."""
        return self.rng.choice(list(self.gone)[-4:])

    def update(self):
        """One row gets the values that it has, and so must stay out of the feed."""
        batch = self.batch([self.a_gone_id(), *self.some_ids()])
        batch[-1] = {name: self.rows[batch[-1]["id"]].get(name) for name in batch[-1]}
        self.call("update", batch)
        self.apply(batch[1:])

    def upsert(self):
        ids, back = self.some_ids(), self.a_gone_id()
        batch = self.batch([*ids, back, *self.new_ids(3)])
        report = self.call("upsert", batch)
        assert (report.rows_updated, report.rows_inserted) == (len(ids), 4)
        del self.gone[back]
        self.apply(batch)

    def delete(self):
        ids = self.some_ids()
        batch = self.batch([*ids, self.a_gone_id()], [])
        assert self.call("delete", batch).rows_deleted == len(ids)
        self.remove(ids)

    def forget(self, purge=False):
        rows = [self.gone[self.a_gone_id()], *(self.rows[n] for n in self.some_ids(3))]
        subjects = [row["s"] for row in rows]
        report = self.call("forget", [{"s": text} for text in subjects], "s", purge=purge)
        assert report.complete == purge, report.remaining
        self.remove([n for n, row in self.rows.items() if row["s"] in subjects])
        return subjects

    def purge(self):
        for subject in self.forget(purge=True):
            assert lakes.holders(self.lake.folder, subject) == []
        self.lose_history()

    def redact(self):
        subjects = [self.rows[n]["s"] for n in self.some_ids(3)]
        blanks = {"s": self.value("s"), "c" if "c" in self.columns else "d": None}
        keys = [{"s": subject} for subject in subjects]
        self.call("forget", keys, "s", redact=blanks)
        self.apply([{"id": n} | blanks for n, row in self.rows.items() if row["s"] in subjects])

    def compact(self):
        self.lake.adapter.compact(self.lake.target, **self.options)
        files = self.spark.sql(f"SELECT DISTINCT input_file_name() FROM {self.source}")
        assert len(files) <= self.most_partitions

    def lose_history(self):
        self.past.clear()

"""Random edits, mixed with the format's own writes and changes of schema, equal a plain model."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.generate import seeds
from support.lakes import in_order


class Game:
    """Plays each step on the table and on a list of rows."""

    def __init__(self, lake, seed):
        self.lake, self.random, self.serial = lake, random.Random(seed), 0
        self.columns = {"p": pa.string(), "n": pa.int32(), "s": pa.string()}
        self.rows = self.invent(self.random.sample(range(40), 20), self.columns)
        self.history, self.thinned = {}, set()
        self.has_widened = False
        lake.create(self.batch(self.rows, self.columns), ["p"] if seed % 3 else [])
        if seed % 2:
            lake.build_index()

    def invent(self, ids, columns):
        def value(name):
            if self.columns[name] == pa.string():
                return self.random.choice([None, "a", "b", "c d"])
            most = 2 ** (self.columns[name].bit_width - 1) - 1
            return self.random.choice([None, 0, 1, -most, most])

        return [{"id": n, **{name: value(name) for name in columns}} for n in ids]

    def batch(self, rows, columns):
        fields = [("id", pa.int64()), *((name, self.columns[name]) for name in columns)]
        return pa.Table.from_pylist(rows, pa.schema(fields))

    def some_ids(self):
        return self.random.sample(range(50), self.random.randint(1, 8))

    def fresh_name(self):
        """Often one that an earlier column had."""
        self.serial += 1
        free = [name for name in ("n", "s") if name not in self.columns]
        return free[0] if free else f"c{self.serial}"

    def update(self, operation="update"):
        columns = self.random.sample(list(self.columns), self.random.randint(1, len(self.columns)))
        changes = self.invent(self.some_ids(), columns)
        report = getattr(self.lake, operation)(self.batch(changes, columns))
        updated = inserted = 0
        for change in changes:
            matches = [row for row in self.rows if row["id"] == change["id"]]
            for row in matches:
                row.update(change)
            updated += len(matches)
            if not matches and operation == "upsert":
                self.rows.append(dict.fromkeys(self.columns) | change)
                inserted += 1
        assert (report.rows_updated, report.rows_inserted) == (updated, inserted)

    def upsert(self):
        self.update("upsert")

    def delete(self):
        ids = self.some_ids()
        self.random.choice([self.lake.delete, self.lake.forget])({"id": ids})
        self.rows = [row for row in self.rows if row["id"] not in ids]

    def purge(self):
        ids = self.some_ids()
        report = self.lake.forget({"id": ids}, purge=True)
        assert report.remaining == ()
        self.rows = [row for row in self.rows if row["id"] not in ids]
        for version in report.snapshots_given_up:
            self.history.pop(version, None)
        assert not {row["id"] for rows in self.history.values() for row in rows} & set(ids)

    def their_append(self):
        rows = self.invent(self.some_ids(), self.columns)
        self.lake.append(self.batch(rows, self.columns))
        self.rows += rows

    def their_delete(self):
        gone = self.random.choice(self.rows)["id"]
        self.lake.remove("id", gone)
        self.rows = [row for row in self.rows if row["id"] != gone]

    def add_column(self):
        name = self.fresh_name()
        self.lake.add_column(name)
        self.columns[name] = pa.int64()
        self.rows = [row | {name: None} for row in self.rows]

    STEPS = (
        update,
        update,
        upsert,
        upsert,
        upsert,
        delete,
        purge,
        their_append,
        their_delete,
        add_column,
    )

    def check(self):
        assert self.lake.rows() == in_order(
            [{n: row[n] for n in ("id", *self.columns)} for row in self.rows]
        )
        # pyiceberg cannot prune by the bounds that a column had before it was widened.
        usable = [n for n, t in self.columns.items() if t == pa.string() or not self.has_widened]
        column = self.random.choice(usable)
        value = self.random.choice(self.rows)[column]
        wanted = sorted(row["id"] for row in self.rows if row[column] == value)
        assert [row["id"] for row in self.lake.select(column, value)] == wanted
        self.history.setdefault(self.lake.version, [dict(row) for row in self.rows])


class DeltaGame(Game):
    def checkpoint(self):
        self.lake.table().create_checkpoint()

    def compact(self):
        self.lake.table().optimize.compact()

    STEPS = (*Game.STEPS, checkpoint, compact)


class IcebergGame(Game):
    def other_column(self):
        return self.random.choice([name for name in self.columns if name != "p"])

    def rename(self):
        old, new = self.other_column(), self.fresh_name()
        self.lake.target.update_schema().rename_column(old, new).commit()
        self.columns = {new if name == old else name: t for name, t in self.columns.items()}
        for row in self.rows:
            row[new] = row.pop(old)

    def drop(self):
        if len(self.columns) > 2:
            name = self.other_column()
            self.lake.target.update_schema().delete_column(name).commit()
            del self.columns[name]

    def widen(self):
        from pyiceberg.types import LongType

        for name in [name for name, datatype in self.columns.items() if datatype == pa.int32()]:
            self.lake.target.update_schema().update_column(name, LongType()).commit()
            self.columns[name], self.has_widened = pa.int64(), True

    def change_partitions(self):
        with self.lake.target.update_spec() as spec:
            if self.lake.target.spec().fields:
                spec.remove_field("p")
            else:
                spec.add_identity("p")

    def delete_by_position(self):
        ids = [row["id"] for row in self.rows]
        files = sorted(
            (pq.ParquetFile(p).read()["id"].to_pylist(), p) for p in self.lake.live_files()
        )
        (gone, *_), path = self.random.choice(files)
        if ids.count(gone) == 1 and path not in self.thinned:
            self.thinned.add(path)
            self.lake.delete_by_position(path, [0])
            del self.rows[ids.index(gone)]

    STEPS = (*Game.STEPS, rename, drop, widen, change_partitions, delete_by_position)


@pytest.mark.parametrize("seed", seeds(6))
def test_a_random_history_equals_the_model(lake, seed):
    game = {"delta": DeltaGame, "iceberg": IcebergGame}[lake.kind](lake, seed)
    for _ in range(20):
        game.random.choice(game.STEPS)(game)
        game.check()
    for version, rows in game.history.items():
        assert [row["id"] for row in lake.rows(version)] == sorted(row["id"] for row in rows)

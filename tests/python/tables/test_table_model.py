"""Random edits, mixed with the format's own writes and changes of schema, equal the model."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import targets
from support.generate import seeds


class Game:
    """Plays each step on a table and on its model."""

    def __init__(self, target, seed):
        self.target, self.lake = target, target.lake
        self.random, self.serial = random.Random(seed), 0
        self.columns = {"p": pa.string(), "n": pa.int32(), "s": pa.string()}
        self.history, self.thinned, self.has_widened = {}, set(), False
        rows = self.invent(self.random.sample(range(40), 20), self.columns)
        self.model = target.make(
            pa.Table.from_pylist(rows, self.schema), ["p"] * (seed % 3 > 0)
        ).model
        if seed % 2:
            target.build_index()

    @property
    def schema(self):
        return pa.schema({"id": pa.int64()} | self.columns)

    def invent(self, ids, columns):
        def value(name):
            if self.columns[name] == pa.string():
                return self.random.choice([None, "a", "b", "c d"])
            most = 2 ** (self.columns[name].bit_width - 1) - 1
            return self.random.choice([None, 0, 1, -most, most])

        return [{"id": n, **{name: value(name) for name in columns}} for n in ids]

    def some_ids(self):
        return self.random.sample(range(50), self.random.randint(1, 8))

    def fresh_name(self):
        """Often one that an earlier column had."""
        self.serial += 1
        free = [name for name in ("n", "s") if name not in self.columns]
        return free[0] if free else f"c{self.serial}"

    def update(self, verb="update"):
        columns = self.random.sample(list(self.columns), self.random.randint(1, len(self.columns)))
        self.target.change(verb, self.invent(self.some_ids(), columns))

    def upsert(self):
        self.update("upsert")

    def delete(self):
        self.target.delete({"id": self.some_ids()})

    def forget(self):
        self.target.forget({"id": self.some_ids()}, purge=False)

    def purge(self):
        ids = self.some_ids()
        report = self.target.forget({"id": ids})
        assert report.remaining == ()
        for version in report.snapshots_given_up:
            self.history.pop(version, None)
        assert not set(ids).intersection(n for held in self.history.values() for n in held)

    def their_append(self):
        self.target.append(self.invent(self.some_ids(), self.columns))

    def their_delete(self):
        gone = self.random.choice(self.model.rows)["id"]
        self.lake.remove("id", gone)
        self.model.change("delete", [{"id": gone}])

    def add_column(self):
        name = self.fresh_name()
        self.lake.add_column(name)
        self.columns[name] = pa.int64()

    STEPS = (*[update, upsert] * 2, upsert, delete, forget, purge)
    STEPS += (their_append, their_delete, add_column)

    def check(self):
        self.target.schema, self.model.columns = self.schema, self.schema.names
        self.model.rows = rows = [
            {n: row.get(n) for n in self.schema.names} for row in self.model.rows
        ]
        self.target.assert_as_modelled()
        # pyiceberg cannot prune by the bounds that a column had before it was widened.
        usable = [n for n, t in self.columns.items() if t == pa.string() or not self.has_widened]
        column = self.random.choice(usable)
        value = self.random.choice(rows)[column]
        wanted = sorted(row["id"] for row in rows if row[column] == value)
        assert [row["id"] for row in self.lake.select(column, value)] == wanted
        self.history.setdefault(self.lake.version, sorted(row["id"] for row in rows))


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
        for row in self.model.rows:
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
        self.model.partition_by = None
        with self.lake.target.update_spec() as spec:
            if self.lake.target.spec().fields:
                spec.remove_field("p")
            else:
                spec.add_identity("p")

    def delete_by_position(self):
        ids = [row["id"] for row in self.model.rows]
        files = sorted(
            (pq.ParquetFile(p).read()["id"].to_pylist(), p) for p in self.lake.live_files()
        )
        (gone, *_), path = self.random.choice(files)
        if ids.count(gone) == 1 and path not in self.thinned:
            self.thinned.add(path)
            self.lake.delete_by_position(path, [0])
            del self.model.rows[ids.index(gone)]

    STEPS = (*Game.STEPS, rename, drop, widen, change_partitions, delete_by_position)


@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.parametrize(("kind", "game"), [("delta", DeltaGame), ("iceberg", IcebergGame)])
def test_a_random_history_equals_the_model(tmp_path, request, kind, game, seed):
    game = game(targets.KINDS[kind](tmp_path, request), seed)
    for _ in range(20):
        game.random.choice(game.STEPS)(game)
        game.check()
    for version, ids in game.history.items():
        assert [row["id"] for row in game.lake.rows(version)] == ids

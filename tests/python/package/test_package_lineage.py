"""Rows keep their ids and versions, in a table whose format is a plain model of both real ones."""

import random
import uuid
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_cow.table import Lineage, PartitionField, Table, TableFile, TableFormat

import parquet_cow
from parquet_cow import Dataset


def field(name, kind, number, **options):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)}, **options)


SCHEMA = pa.schema(
    [field("id", pa.int64(), 1), field("v", pa.int64(), 2), field("note", pa.string(), 3)]
)
BY_NAME, BY_ID = Lineage("row", "age"), Lineage("row", "age", 901, 902)


class Tracked(TableFormat):
    """Partitioned by whether `v` is odd. It hands out row ids as a commit of either format does."""

    def __init__(self, folder, lineage=BY_NAME):
        self.folder, self.lineage, self.dataset = folder, lineage, Dataset(folder, table=self)
        self.live, self.hidden, self.version, self.next_id = {}, {}, 0, 1000

    def append(self, ids, *, hidden=(), stored=()):
        ids, path = list(ids), str(self.place(None, ()))
        rows = pa.table([ids, [0] * len(ids), [f"n{i}" for i in ids]], schema=SCHEMA)
        for column, values in stored:
            rows = rows.append_column(column, pa.array(values, column.type))
        pq.write_table(rows, path, row_group_size=max(7, len(ids) // 2))
        self.version += 1
        self.hidden[path] = list(hidden)
        self.add(path, ("even",))
        return self

    def add(self, path, partition):
        self.live[path] = TableFile(
            path,
            (self.folder / path).stat().st_size,
            partition=partition,
            has_deleted_rows=bool(self.hidden.get(path)),
            first_row_id=self.next_id,
            row_version=self.version,
        )
        self.next_id += pq.read_metadata(path).num_rows

    def rows(self):
        """By key, the row's id and version."""
        found = {}
        for path, file in self.live.items():
            for position, row in enumerate(pq.read_table(path).to_pylist()):
                if position not in self.hidden.get(path, ()):
                    row_id, age = row.get("row"), row.get("age")
                    found[row["id"]] = (
                        file.first_row_id + position if row_id is None else row_id,
                        file.row_version if age is None else age,
                    )
        return found

    def list(self, operation):
        return Table(
            SCHEMA,
            [*self.live.values()],
            partition_fields=[PartitionField("v")],
            matching="id" if self.lineage.id_field else "name",
            lineage=self.lineage,
        )

    def deleted_rows(self, file):
        return pa.table({"row": self.hidden[[*self.live][file]]})

    def partition(self, field, values):
        numbers = pa.table(values).column(0).to_pylist()
        return pa.table({"text": ["odd" if number % 2 else "even" for number in numbers]})

    def place(self, file, partition):
        return self.folder / f"{uuid.uuid4()}.parquet"

    def commit(self, commit):
        self.version += bool(commit.change.files)
        for file in commit.change.files:
            self.live.pop(file.path, None)
            if file.staged_path:
                self.add(file.staged_path, file.partition)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "t").mkdir()
    return tmp_path / "t"


@pytest.mark.parametrize("lineage", [BY_NAME, BY_ID])
@pytest.mark.parametrize("seed", range(3))
def test_ids_last_through_a_history(folder, lineage, seed):
    table, draw = Tracked(folder, lineage), random.Random(seed)
    table.append(range(30), hidden=[0, 11]).append(range(30, 50)).append([50])
    for step in range(1, 25):
        before, fresh = table.rows(), table.next_id
        keys = draw.sample(range(60), draw.choice([1, 3, 12]))
        call = draw.choice(["update", "upsert", "upsert", "delete", "forget", "redact"])
        batch, options = {"id": keys}, {}
        if call in ("update", "upsert"):
            batch["v"] = [2 * step + draw.randrange(2) for _ in keys]
        if call == "redact":
            options["redact"] = {"note": f"gone {step}"}
        run = getattr(parquet_cow, "forget" if options else call)
        run(table.dataset, pa.table(batch), key="id", **options)

        now, expected = table.rows(), dict(before)
        for key in keys:
            if call in ("delete", "forget"):
                expected.pop(key, None)
            elif key in before:
                expected[key] = before[key][0], table.version
            elif call == "upsert":
                assert now[key][0] >= fresh
                expected[key] = now[key][0], table.version
        assert now == expected, (step, call)
    for path in table.live:
        assert not parquet_cow.File(path).verify()


def test_stored_values_win_whatever_their_column_is_called(folder):
    stored = [
        (field("old age", pa.int64(), 902), [None, 0, None]),
        (field("old row", pa.int64(), 901, nullable=False), [7, 5, 3]),
    ]
    table = Tracked(folder, BY_ID).append(range(3), stored=stored)
    parquet_cow.update(table.dataset, pa.table({"id": [2], "v": [2]}), key="id")
    assert table.rows() == {0: (7, 1), 1: (5, 0), 2: (3, 2)}
    (path,) = table.live
    assert pq.read_schema(path).field("row").metadata == {b"PARQUET:field_id": b"901"}


def test_ids_are_kept_beside_the_row_labels_of_pandas(folder):
    table = Tracked(folder).append(range(4), stored=[(pa.field("row", pa.int64()), [9, None] * 2)])
    ((path, file),) = table.live.items()
    pq.read_table(path).to_pandas().astype({"row": "Int64"}).to_parquet(path)
    table.live[path] = replace(file, size=(folder / path).stat().st_size)
    parquet_cow.forget(table.dataset, pa.table({"id": [2]}), key="id")
    assert table.rows() == {0: (9, 1), 1: (1001, 1), 3: (1003, 1)}


def test_rows_that_inherit_nothing_store_null(folder):
    table = Tracked(folder).append(range(3))
    table.live = {p: replace(f, first_row_id=None, row_version=None) for p, f in table.live.items()}
    parquet_cow.update(table.dataset, pa.table({"id": [0], "v": [1]}), key="id")
    assert table.rows().keys() == {0, 1, 2}
    assert all(row >= 1003 and age == 2 for row, age in table.rows().values())


def test_a_file_that_a_winner_gave_its_first_id_is_written_again(folder):
    table = Tracked(folder).append(range(3))
    numbered = table.live
    table.live = {path: replace(file, first_row_id=None) for path, file in numbered.items()}

    def lose(commit):
        del table.commit
        table.live = numbered
        raise parquet_cow.ConflictError("another came first")

    table.commit = lose
    parquet_cow.delete(table.dataset, pa.table({"id": [0]}), key="id")
    assert table.rows() == {1: (1001, 1), 2: (1002, 1)}


def test_the_columns_are_small_and_are_patched_once_they_are_there(folder):
    table = Tracked(folder).append(range(100_000))
    for key, leaves in ((5, {1, 3, 4}), (6, {1, 4})):
        batch = pa.table({"id": [key], "v": [2]})
        (file,) = parquet_cow.update(table.dataset, batch, key="id").files
        assert {chunk.column for chunk in file.edit.chunks} == leaves
        assert file.edit.rows_updated == 1
        group = pq.read_metadata(file.staged_path).row_group(0)
        assert group.column(3).total_compressed_size + group.column(4).total_compressed_size < 5000
    assert {(chunk.row_group, chunk.pages_rewritten) for chunk in file.edit.chunks[1:]} == {(0, 1)}


def test_an_update_that_changes_nothing_writes_nothing(folder):
    table = Tracked(folder).append(range(3))
    for value, is_written in ((0, False), (2, True), (2, False)):
        batch = pa.table({"id": [1], "v": [value]})
        assert bool(parquet_cow.update(table.dataset, batch, key="id").files) == is_written
    assert len([*folder.iterdir()]) == 2


def test_no_call_shows_the_columns_or_takes_an_id_for_a_key(folder):
    table = Tracked(folder).append(range(999, 1004)).append([5])
    parquet_cow.update(table.dataset, pa.table({"id": [999], "v": [2]}), key="id")
    keys = pa.table({"id": [1000]})
    assert pa.table(parquet_cow.get(table.dataset, keys, key="id")).column_names == SCHEMA.names
    with pytest.raises(parquet_cow.Error, match="row"):
        parquet_cow.update(table.dataset, keys.append_column("row", [[1]]), key="id")
    # The row before it has 1000 as its id.
    assert not parquet_cow.forget(table.dataset, keys, key="id").change.files_added
    traces = parquet_cow.audit(table.dataset, keys, key="id").traces
    assert not [trace for trace in traces if trace.path in table.live]


@pytest.mark.parametrize(
    ("kind", "value", "cause"), [(pa.string(), "1", "is no INT64"), (pa.int64(), -4, "negative")]
)
def test_a_stored_id_that_is_none_is_refused(folder, kind, value, cause):
    table = Tracked(folder).append([1], stored=[(pa.field("row", kind), [value])])
    with pytest.raises(parquet_cow.Error, match=cause):
        parquet_cow.update(table.dataset, pa.table({"id": [1], "v": [1]}), key="id")


def test_a_column_of_the_schema_cannot_hold_them(folder):
    table = Tracked(folder, Lineage("V", "age")).append([1])
    with pytest.raises(parquet_cow.UnsupportedError, match="lineage of rows"):
        parquet_cow.delete(table.dataset, pa.table({"id": [1]}), key="id")

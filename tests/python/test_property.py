"""Random schemas, writers and edits against a plain model. PCOW_SEEDS=N runs more of them."""

import random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from support import checks, filters, generate, library, program, readers
from support.layout import Layout
from support.model import Edit, take
from support.writers import WRITERS

STEPS = 3


class Subject:
    """A random file with a unique "id" first, and the table that it should hold."""

    def __init__(self, seed, folder):
        self.rng = rng = random.Random(seed)
        self.path = folder / "subject.parquet"
        writer = rng.choice(["pyarrow", "pyarrow", "pyarrow", "duckdb", "polars"])
        types = generate.EVERY if writer == "pyarrow" else generate.COMMON
        self.columns = [
            generate.random_column(rng, f"c{n}", types) for n in range(rng.randint(2, 6))
        ]
        self.next_id = 0
        table = self.new_rows(rng.choice([1, 9, 150, 150, 600, 600, 2500]))
        options = WRITERS[writer](rng, table, self.path)
        print(writer, options, table.num_rows, table.schema, sep="\n")
        self.table = readers.read_pyarrow(self.path)
        self.readers = readers.able_to_read(self.path, self.table)
        self.first = Layout(self.path)
        self.faulty = checks.faulty_columns(self.path)  # the writers have faults of their own

    def new_rows(self, count):
        ids = pa.array(range(self.next_id, self.next_id + count), pa.int64())
        self.next_id += count
        return generate.random_rows(self.rng, self.columns, count).add_column(0, "id", ids)

    def some_rows(self):
        return generate.random_positions(self.rng, self.table.num_rows)

    def some_cells(self, count):
        columns = self.rng.sample(self.columns, self.rng.randint(1, len(self.columns)))
        return generate.random_rows(self.rng, columns, count)

    def conditions(self, edit):
        """Filters that look for what the edit brought, and for the ends of a column's range."""
        batches = [self.table, *edit.appends, *(batch for _, batch in edit.updates)]
        names = [field.name for field in self.table.schema if filters.can_filter(field.type)]
        for name in self.rng.sample(names, min(2, len(names))):
            column = self.table[name]
            yield name, self.rng.choice(["IS NULL", "IS NOT NULL"]), None
            if not filters.can_compare(column) or column.null_count == len(column):
                continue
            low, high = pc.min_max(column).values()
            yield self.rng.choice([(name, "<=", low), (name, ">=", high)])
            newest = [b[name].drop_null() for b in batches if name in b.column_names]
            value = self.rng.choice(next(cells for cells in reversed(newest) if len(cells)))
            yield name, "=", value.cast(column.type)

    def check(self, edit):
        self.table = edit.applied_to(self.table)
        readers.assert_reads_as(self.path, self.table, self.readers)
        if self.faulty:
            assert checks.faulty_columns(self.path) <= self.faulty
        else:
            checks.assert_truthful(self.path)
        filters.assert_filters(self.path, self.table, list(self.conditions(edit)), self.readers)
        checks.assert_same_style(Layout(self.path), self.first)
        if self.table.num_rows == 0:  # no chunk is left for new rows to follow
            self.first = Layout(self.path)


def random_edit(subject):
    rng, edit = subject.rng, Edit()
    for change in rng.choices(["update", "update", "delete", "append"], k=rng.randint(1, 4)):
        rows = subject.some_rows()
        if change == "append" or not rows:
            edit.append(subject.new_rows(rng.choice([1, 5, 120, 700])))
        elif change == "update":
            edit.update(rows, subject.some_cells(rng.choice([1, len(rows), len(rows)])))
        else:
            edit.delete(rows)
    return edit


@pytest.mark.parametrize("seed", generate.seeds(50))
def test_edits_by_position_give_what_the_model_gives(seed, tmp_path):
    subject = Subject(seed, tmp_path)
    for _ in range(STEPS):
        edit = random_edit(subject)
        rows_before = subject.table.num_rows
        report = library.save(subject.path, edit, threads=subject.rng.randint(1, 3))
        subject.check(edit)
        assert report.rows_deleted == len(set(edit.deletes))
        assert rows_before - report.rows_deleted + report.rows_inserted == subject.table.num_rows
        if report.changed:
            written = Layout(subject.path)
            assert report.pages_copied + report.pages_rewritten == len(written.pages)
            assert report.bytes_copied + report.bytes_written == len(written.data)


def random_command(subject):
    """A command, its batch, and the edit that they mean."""
    rng, rows = subject.rng, subject.some_rows()
    rng.shuffle(rows)
    ids = take(subject.table["id"], rows)
    command = rng.choice(["update", "upsert", "delete"]) if rows else "upsert"
    if command == "delete":
        return command, pa.table({"id": ids}), Edit().delete(rows)
    if command == "update":
        batch = subject.some_cells(len(rows)).add_column(0, "id", ids)
        return command, batch, Edit().update(rows, batch)
    known = generate.random_rows(rng, subject.columns, len(rows)).add_column(0, "id", ids)
    new = subject.new_rows(rng.choice([1, 5, 120]))
    return command, pa.concat_tables([new, known]), Edit().update(rows, known).append(new)


@pytest.mark.sanitized
@pytest.mark.parametrize("seed", generate.seeds(20))
def test_edits_by_key_give_what_the_model_gives(seed, tmp_path):
    subject = Subject(f"by key {seed}", tmp_path)
    batch_path = tmp_path / "batch.parquet"
    for _ in range(STEPS):
        command, batch, edit = random_command(subject)
        pq.write_table(batch, batch_path)
        report = program.report(command, subject.path, "--key", "id", "--from", batch_path)
        subject.check(edit)
        assert report["rows_updated"] == sum(len(rows) for rows, _ in edit.updates)
        assert report["rows_inserted"] == sum(map(len, edit.appends))
        assert report["rows_deleted"] == len(edit.deletes)
        assert report["keys_unmatched"] == 0 or command == "upsert"

"""Random changes to the columns of random files, and fixed ones to real files, against a model."""

import random
import re

import pyarrow as pa
import pytest
from support import checks, generate, readers, shared
from support.layout import Layout
from support.model import Edit
from support.writers import WRITERS

import parquet_cow as pcow


def change_columns(rng, edit, table, columns):
    """Makes one random call, and returns the table and the makers of its values after it."""
    call = rng.choice(["add", "replace", "rename", *["drop"] * (len(columns) > 1)])
    at, name = rng.randrange(len(columns)), f"n{rng.getrandbits(32)}"
    old = table.column_names[at]
    if call == "drop":
        edit.drop_columns(old)
        return table.remove_column(at), columns[:at] + columns[at + 1 :]
    if call == "rename":
        edit.rename_columns({old: name})
        column = generate.Column(columns[at].field.with_name(name), columns[at].make)
        return table.rename_columns({old: name}), [*columns[:at], column, *columns[at + 1 :]]
    column = generate.random_column(rng, old if call == "replace" else name, generate.COMMON)
    batch = generate.random_rows(rng, [column], rng.choice([1, len(table), len(table)]))
    values = batch[0] if len(batch) > 1 else batch[0].take([0] * len(table))
    if call == "add":
        edit.add_columns(batch)
        return table.append_column(column.field, values), [*columns, column]
    edit.replace_columns(batch)
    return table.set_column(at, column.field, values), [*columns[:at], column, *columns[at + 1 :]]


def change_rows(rng, edit, table, columns):
    updated, deleted = (generate.random_positions(rng, len(table)) for _ in range(2))
    cells = generate.random_rows(rng, [rng.choice(columns)], len(updated))
    appended = generate.random_rows(rng, columns, rng.choice([1, 120]))
    edit.update(updated, cells)
    edit.delete(deleted)
    edit.append(appended)
    return Edit().update(updated, cells).delete(deleted).append(appended).applied_to(table)


@pytest.mark.parametrize("seed", generate.seeds(20))
def test_changes_to_columns_give_what_the_model_gives(seed, tmp_path):
    rng, path = random.Random(seed), tmp_path / "subject.parquet"
    writer = rng.choice(list(WRITERS))
    types = generate.EVERY if writer == "pyarrow" else generate.COMMON
    columns = [generate.random_column(rng, f"c{n}", types) for n in range(rng.randint(1, 4))]
    WRITERS[writer](rng, generate.random_rows(rng, columns, rng.choice([2, 150, 600])), path)
    table = readers.read_pyarrow(path)
    able, was_truthful = readers.able_to_read(path, table), not checks.faulty_columns(path)
    for _ in range(2):
        edit = pcow.File(path).edit()
        for _ in range(rng.randint(1, 3)):
            table, columns = change_columns(rng, edit, table, columns)
        if rng.random() < 0.5:
            table = change_rows(rng, edit, table, columns)
        report = edit.save(path)
        readers.assert_reads_as(path, table, able)
        assert report.pages_copied + report.pages_rewritten == len(Layout(path).pages)
        if was_truthful:
            checks.assert_truthful(path)


TOO_LARGE = "parquet-testing/large_string_map.brotli.parquet"
JUDGE_CANNOT_READ = "parquet-testing/incorrect_map_schema.parquet"


def fault_kinds(pqaudit, path):
    return {re.sub(r"\d+|renamed ", "", fault) for fault in pqaudit.faults(path)}


@pytest.mark.parametrize("name", [name for name in shared.corpus_names() if name != TOO_LARGE])
def test_a_real_file_takes_new_columns(name, corpus, pqaudit, tmp_path):
    """Each reader's own view of the source is its model, Arrow types included."""
    source, output = corpus / name, tmp_path / "edited.parquet"
    file = pcow.File(source)
    first, *others = pa.schema(file.schema).names
    numbers = pa.array(range(file.describe().rows), pa.int64())
    edit = file.edit()
    edit.rename_columns({first: f"renamed {first}"})
    edit.drop_columns(others[:1])
    edit.add_columns(pa.table({"number of row": numbers}))
    edit.save(output)
    for reader, read in readers.READERS.items():
        try:
            old = read(source)
        except readers.REFUSALS:
            continue
        if len(old) == len(numbers):
            old = old.rename_columns({first: f"renamed {first}"}).drop_columns(others[:1])
            expected, new = old.append_column("number of row", numbers), read(output)
            readers.assert_same(new, expected, reader)
            assert new.schema.types == expected.schema.types, reader
    if name != JUDGE_CANNOT_READ:
        assert fault_kinds(pqaudit, output) <= fault_kinds(pqaudit, source)

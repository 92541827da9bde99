"""Files by many real writers survive an update, a delete and an append."""

import datetime
import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import checks, library, program, readers, shared
from support.layout import Layout
from support.model import Edit, take

TOO_LARGE = "parquet-testing/large_string_map.brotli.parquet"
BAD_CHECKSUMS = [
    "parquet-testing/datapage_v1-corrupt-checksum.parquet",
    "parquet-testing/rle-dict-uncompressed-corrupt-checksum.parquet",
]
ONLY_DUCKDB_READS = "parquet-testing/incorrect_map_schema.parquet"
APART = {TOO_LARGE, ONLY_DUCKDB_READS, *BAD_CHECKSUMS}
READABLE = [name for name in shared.corpus_names() if name not in APART]


def picks(rows):
    """For each edit, the rows that it touches and the rows of the source that it puts there."""
    spread = sorted({0, rows // 3, rows // 2, rows - 1})
    return spread, [(row + 1 + rows // 7) % rows for row in spread]


def update(table):
    targets, sources = picks(table.num_rows)
    return Edit().update(targets, take(table, sources))


def delete(table):
    return Edit().delete(picks(table.num_rows)[0][-3:][: max(1, table.num_rows - 1)])


def append(table):
    return Edit().append(take(table, picks(table.num_rows)[1]))


def all_at_once(table):
    return Edit(update(table).updates, [table.num_rows // 4], append(table).appends)


def read_by_all(path):
    """The table as each reader sees it that can read the file."""
    tables = {}
    for name, read in readers.READERS.items():
        try:
            tables[name] = read(path)
        except readers.REFUSALS as reason:
            print(f"{name} cannot read the source: {reason}")
    return tables


def kinds(faults):
    """Faults without their numbers, which an edit moves."""
    return {re.sub(r"\d+", "N", fault) for fault in faults}


# Each change of the file with over 32,767 pages takes the judge ten seconds.
CASES = [
    (name, change)
    for name in READABLE
    for change in (update, delete, append, all_at_once)
    if change is all_at_once or "overflow_i16_page_cnt" not in name
]


@pytest.mark.parametrize(("name", "change"), CASES)
def test_a_real_file_survives(name, change, corpus, pqaudit, tmp_path):
    """New cells are other rows of the same file, so each reader's own view of it is the model."""
    source, output = corpus / name, tmp_path / "edited.parquet"
    tables = read_by_all(source)
    if tables["pyarrow"].num_rows == 0:
        nulls = {field.name: pa.nulls(2, field.type) for field in tables["pyarrow"].schema}
        edits = dict.fromkeys(tables, Edit().append(nulls) if change is append else Edit())
    else:
        rows = tables["pyarrow"].num_rows
        edits = {reader: change(table) for reader, table in tables.items() if len(table) == rows}
    library.save(source, edits["pyarrow"], output)

    for reader, edit in edits.items():
        expected = edit.applied_to(tables[reader])
        readers.assert_same(readers.READERS[reader](output), expected, reader)
    assert kinds(pqaudit.faults(output)) <= kinds(pqaudit.faults(source))
    if program.run("verify", source, status=None).returncode == 0:
        program.run("verify", output)
    checks.assert_same_style(Layout(output), Layout(source))


@pytest.mark.sanitized
@pytest.mark.parametrize("name", READABLE)
def test_a_real_file_takes_its_own_rows_as_a_batch(name, corpus, tmp_path):
    source, output = corpus / name, tmp_path / "edited.parquet"
    table = readers.read_pyarrow(source)
    if table.num_rows < 2:
        batch, rows, expected = source, "0", table
    else:
        batch, rows = tmp_path / "batch.parquet", "0"
        program.run("delete", source, "--rows", f"0-{table.num_rows - 2}", "--output", batch)
        readers.assert_same(readers.read_pyarrow(batch), table[-1:])
        expected = pa.concat_tables([table[-1:], table[1:]])
    if table.num_rows == 0:
        assert "row 0" in program.refusal("delete", source, "--rows", rows, "--output", output)
        return
    update = ["update", source, "--rows", rows, "--from", batch, "--output", output]
    if source.name == "int96_from_spark.parquet":  # its last row is in the year -294554
        assert "does not fit an Arrow timestamp" in program.refusal(*update)
        return
    program.run(*update)
    readers.assert_same(readers.read_pyarrow(output), expected)


def test_an_int96_beyond_nanoseconds_passes_through_a_batch(parquet):
    options = {"use_deprecated_int96_timestamps": True}
    path = parquet({"at": [datetime.datetime(2024, 1, 1)]}, **options)
    batch = parquet({"at": [datetime.datetime(9999, 12, 31)]}, "batch.parquet", **options)
    program.run("update", path, "--rows", "0", "--from", batch)
    assert "9999-12-31" in program.run("get", path, "--rows", "0").stdout


@pytest.mark.sanitized
@pytest.mark.parametrize("name", BAD_CHECKSUMS)
def test_a_page_with_a_wrong_checksum_is_not_laundered(name, corpus, tmp_path):
    path = shutil.copyfile(corpus / name, tmp_path / "damaged.parquet")
    before = program.snapshot(tmp_path)
    assert re.search("checksum|CRC", program.refusal("delete", path, "--rows", "0"))
    assert program.snapshot(tmp_path) == before


@pytest.mark.sanitized
@pytest.mark.parametrize("footer", ["and_footer", "plaintext_footer"])
def test_an_encrypted_file_is_refused_as_such(footer, corpus, tmp_path):
    source = corpus / f"parquet-testing/encrypt_columns_{footer}.parquet.encrypted"
    path = shutil.copyfile(source, tmp_path / "secret.parquet")
    before = program.snapshot(tmp_path)
    assert "encrypted" in program.refusal("delete", path, "--rows", "0").replace(str(path), "")
    assert program.snapshot(tmp_path) == before


def test_a_map_with_optional_keys_survives(corpus, tmp_path):
    source, output = corpus / ONLY_DUCKDB_READS, tmp_path / "edited.parquet"
    table = readers.read_duckdb(source)
    cell = {"my_map": pa.array([[("a", "b"), ("c", None)]], pa.map_(pa.string(), pa.string()))}
    for edit in Edit().update([0], cell), Edit().append(cell), Edit().delete([0]).append(cell):
        library.save(source, edit, output)
        readers.assert_same(readers.read_duckdb(output), edit.applied_to(table))


def test_a_chunk_of_over_two_gigabytes_is_not_inflated_by_an_empty_edit(corpus):
    assert pq.read_metadata(corpus / TOO_LARGE).num_rows == 2
    assert library.plan(corpus / TOO_LARGE, Edit()).pages_decoded == 0

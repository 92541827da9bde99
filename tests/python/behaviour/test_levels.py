"""A caller may state the compression level of new pages."""

import dataclasses
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program
from support.targets import COMMAND, READS, Table

import parquet_cow

pytestmark = pytest.mark.needs(READS)


@pytest.fixture
def texts(target, tmp_path):
    draw = random.Random(0)
    words = [draw.randbytes(4).hex() for _ in range(500)]
    rows = {"id": range(1000), "text": [" ".join(draw.choices(words, k=8)) for _ in range(1000)]}
    path = tmp_path / "texts.parquet"
    pq.write_table(pa.table(rows), path, compression="zstd", use_dictionary=False)
    return target.adopt(path)


def size_of_text(target):
    (path,) = parquet_cow.list_files(target.dataset)
    with parquet_cow.File(path, storage=target.dataset.storage) as file:
        return file.describe().row_groups[0].chunks[1].size


def test_a_stated_level_holds_for_a_page_that_hardly_changes(texts):
    usual = size_of_text(texts)
    parquet_cow.delete(
        dataclasses.replace(texts.dataset, compression_level=-9), pa.table({"id": [1]}), key="id"
    )
    assert size_of_text(texts) > 1.1 * usual


@pytest.mark.needs(COMMAND)
def test_the_command_takes_a_level(texts):
    usual = size_of_text(texts)
    words = ["delete", *texts.command_line, "--where", "id=1", "--compression-level", "-9"]
    if isinstance(texts, Table):
        assert program.pcow_table(words) == 0
    else:
        program.run(*words)
    assert size_of_text(texts) > 1.1 * usual
    for wrong in ("0", "23", "high"):
        arguments = ("--where", "id=2", "--compression-level", wrong)
        assert "1 to 22" in program.run("delete", *texts.command_line, *arguments, status=2).stderr

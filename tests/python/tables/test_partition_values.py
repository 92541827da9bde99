"""Partition values that no plain text stands for, or that two texts do."""

import pyarrow as pa
import pytest
from support import lakes

import parquet_cow

NULL = "__HIVE_DEFAULT_PARTITION__"


@pytest.fixture(params=[lakes.Delta, lakes.Iceberg])
def lake(request, tmp_path):
    return request.param(tmp_path)


def ids_with(lake, value):
    dataset = lake.adapter.dataset(lake.target)
    rows = pa.table(parquet_cow.get(dataset, pa.table({"p": [value]}), key="p"))
    assert rows["p"].to_pylist() == [value] * len(rows)
    return sorted(rows["id"].to_pylist())


@pytest.mark.parametrize("text", ["a\0b", NULL, NULL + "61"])
def test_a_text_may_hold_a_nul_or_look_like_a_null(lake, text):
    lake.create(pa.table({"id": [1, 2], "p": ["a", None]}), ["p"])
    lake.adapter.upsert(lake.target, pa.table({"id": [3, 4], "p": [text] * 2}), key="id")
    assert ids_with(lake, text) == [3, 4]
    assert lake.adapter.delete(lake.target, pa.table({"p": [text]}), key="p").rows_deleted == 2
    assert sorted(lake.read()["id"].to_pylist()) == [1, 2]


def test_a_zero_matches_the_partitions_of_both_signs(lake):
    lake.create(pa.table({"id": [1, 2], "p": [0.0, 1.5]}), ["p"])
    lake.adapter.upsert(lake.target, pa.table({"id": [3], "p": [-0.0]}), key="id")
    assert ids_with(lake, 0.0) == ids_with(lake, -0.0) == [1, 3]
    assert lake.adapter.delete(lake.target, pa.table({"p": [0.0]}), key="p").rows_deleted == 2


def test_a_row_keeps_the_sign_of_its_partitions_zero(lake):
    lake.create(pa.table({"id": [1], "p": [0.0]}), ["p"])
    for number, zero in enumerate([-0.0, 0.0, -0.0], 2):
        lake.upsert({"id": [number], "p": [zero]})
    assert list(map(str, lake.column("p"))) == ["0.0", "-0.0", "0.0", "-0.0"]

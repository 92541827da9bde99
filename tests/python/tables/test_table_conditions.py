"""Conditions among other writers, hidden rows and a table's own metadata."""

from datetime import datetime, timezone
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support.lakes import holders

import parquet_cow

ROWS = {"id": [1, 2, 3, 4], "p": ["a", "a", "b", "b"], "v": [0] * 4}


@pytest.mark.parametrize(("added", "left"), [(0, [3, 4]), (9, [3, 4, 9])])
def test_a_row_that_the_winner_adds_is_held_against_the_condition(lake, monkeypatch, added, left):
    lake.create(ROWS, ["p"])
    lake.before_commit(monkeypatch, lambda: lake.append({"id": [added], "p": ["c"], "v": [0]}))
    assert lake.adapter.delete(lake.target, where="id < 3").races_lost == 1
    assert lake.column("id") == left


@pytest.mark.parametrize("name", ["id", "day", "at"])
def test_a_file_that_its_bounds_rule_out_is_not_opened(lake, name):
    times = [datetime(2024, 1, day, 0, 0, 0, 999, timezone.utc) for day in (1, 2, 3, 4)]
    rows = ROWS | {"day": [time.date() for time in times], "at": times}
    for path in lake.create(rows, ["p"]).live_files():
        if pq.read_table(path, columns=["id"], partitioning=None)["id"][0].as_py() == 1:
            Path(path).write_bytes(b"damaged")
    where = (name, ">=", rows[name][3])
    assert lake.adapter.update(lake.target, where=where, set={"v": 1}).rows_updated == 1


def test_a_hidden_row_is_neither_evaluated_nor_counted_but_is_forgotten(iceberg):
    iceberg.create({"id": [1, 2], "p": ["a", "a"], "v": ["1", "ann.qx7z"]}, ["p"])
    iceberg.delete_by_position(*iceberg.live_files(), [1])
    iceberg.append({"id": [3], "p": ["b"], "v": ["3"]})
    assert iceberg.adapter.delete(iceberg.target, where="v::int < 2").rows_deleted == 1
    assert iceberg.adapter.forget(iceberg.target, where="v like 'ann%'", purge=True).complete
    assert (iceberg.column("id"), bool(holders(iceberg.directory, "qx7z"))) == ([3], False)


def test_no_error_of_forget_shows_a_partition_that_is_compared(lake):
    for path in lake.create({"id": [1], "p": ["ann.qx7z"]}, ["p"]).live_files():
        Path(path).write_bytes(b"damaged")
    for where in [("p", ">", "a"), "p like 'ann%'"]:
        with pytest.raises(parquet_cow.Error) as caught:
            lake.adapter.forget(lake.target, where=where)
        assert "qx7z" not in str(caught.value)

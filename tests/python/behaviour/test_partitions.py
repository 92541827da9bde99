"""Where a row goes, and what becomes of the files that it leaves."""

from datetime import date

import pyarrow as pa
import pytest
from support.targets import PARTITIONS, READS, counts

pytestmark = pytest.mark.needs(PARTITIONS)

FIRST, SECOND = date(2024, 1, 1), date(2024, 1, 2)


@pytest.fixture
def days(target):
    rows = {"id": [1, 2, 1, 4], "day": [FIRST, FIRST, SECOND, SECOND], "tip": [10, 20, 11, 40]}
    target.make(rows, ["day"]).append([{"id": 3, "day": FIRST, "tip": 30}])
    return target


def test_only_the_files_with_a_change_are_rewritten(days):
    report = days.update({"id": [2, 3], "tip": [21, 30]})
    assert (report.files_rewritten, report.files_added, report.files_removed) == (1, 0, 0)


def test_a_key_may_be_or_include_a_partition(days):
    assert days.update({"id": [1], "day": [SECOND], "tip": [0]}, ["day", "id"]).rows_updated == 1
    report = days.delete({"day": [FIRST]}, "day")
    assert (report.rows_deleted, report.files_removed, report.files_rewritten) == (3, 2, 0)


def test_a_whole_partition_can_be_renamed(days):
    report = days.update({"was": [FIRST], "day": [SECOND]}, "day", key_in_batch="was")
    assert counts(report) == {"rows_updated": 3, "rows_moved": 3}


def test_a_row_whose_partition_changes_moves_with_all_its_cells(target):
    rows = {"id": [1, 2, 3], "tags": [["a", None], [], None], "user": [{"n": 1, "m": 2}] * 3}
    target.make(rows | {"y": [1] * 3, "m": [1] * 3}, ["y", "m"])
    report = target.update({"id": [1, 2, 3], "m": [2, 1, None], "user": [{"m": 3}, None, None]})
    assert counts(report) == {"rows_updated": 3, "rows_moved": 2}


def test_any_text_is_a_partition_that_readers_get_back_and_a_key_finds(target):
    texts = [
        "x",
        "a/b",
        "../..",
        "50%",
        "%41",
        "a=b",
        "a b+c",
        "São",
        "x.pcow",
        "l\n2",
        "#:",
        "007",
    ]
    target.make({"id": [0], "city": ["x"]}, ["city"])
    target.upsert({"id": range(len(texts) + 1), "city": [*texts, None]})
    assert target.delete({"city": [*texts[1:], "7"]}, "city").keys_unmatched == 1


@pytest.mark.needs(READS)
def test_zeros_tell_partitions_of_text_apart(target):
    target.make({"id": [0, 1, 2], "p": ["7", "007", "x"]}, ["p"])
    assert target.get({"p": ["007"]}) == [{"id": 1, "p": "007"}]
    target.forget({"p": ["007"]})


@pytest.mark.parametrize(
    "values", [[9, 8, 10], [date(2024, 1, day) for day in (9, 8, 10)]], ids=["integer", "date"]
)
def test_a_partition_can_be_the_order(target, values):
    stored, *given = values
    target.make({"id": [1, 2], "seq": [stored] * 2}, ["seq"])
    report = target.update({"id": [1, 2], "seq": pa.array(given)}, order_by="seq")
    assert counts(report) == {"rows_updated": 1, "rows_moved": 1, "rows_skipped": 1}

"""Other writers, and commits whose outcome is not known."""

import multiprocessing

import pytest

import parquet_cow

ROWS = {"id": [1, 2, 3, 4], "p": ["a", "a", "b", "b"], "v": [0] * 4}


def pairs(lake):
    return [(row["id"], row["v"]) for row in lake.rows()]


def test_an_unrelated_commit_costs_no_rewrite(lake, monkeypatch):
    lake.create(ROWS, ["p"])
    lake.before_commit(
        monkeypatch, lambda: lake.append({"id": [0, 9], "p": ["a"] * 2, "v": [0] * 2})
    )
    report = lake.update({"id": [1], "v": [5]})
    assert (report.races_lost, report.files_redone) == (1, 0)
    assert pairs(lake) == [(0, 0), (1, 5), (2, 0), (3, 0), (4, 0), (9, 0)]


def test_only_the_file_that_the_winner_replaced_is_redone_and_its_delete_holds(lake, monkeypatch):
    known = lake.create(ROWS, ["p"]).live_files()

    def rival():
        lake.remove("id", 2)
        known.update(lake.live_files())

    lake.before_commit(monkeypatch, rival)
    report = lake.update({"id": [1, 3], "v": [5, 5]})
    assert (report.races_lost, report.files_redone, report.rows_updated) == (1, 1, 2)
    assert pairs(lake) == [(1, 5), (3, 5), (4, 0)]
    assert lake.parquet_files() == known | lake.live_files()


def test_a_key_that_the_winner_inserted_is_not_inserted_twice(lake, monkeypatch):
    lake.create(ROWS, ["p"])
    lake.before_commit(monkeypatch, lambda: lake.append({"id": [7], "p": ["c"], "v": [1]}))
    report = lake.upsert({"id": [1, 7], "p": ["a", "c"], "v": [5, 5]})
    assert (report.rows_updated, report.rows_inserted, report.files_redone) == (2, 0, 0)
    assert pairs(lake) == [(1, 5), (2, 0), (3, 0), (4, 0), (7, 5)]


def test_an_upsert_of_the_same_values_outlasts_the_winners_delete(lake, monkeypatch):
    lake.create(ROWS, ["p"]).before_commit(monkeypatch, lambda: lake.remove("id", 1))
    lake.upsert({"id": [1, 3], "p": ["a", "b"], "v": [0, 5]})
    assert pairs(lake) == [(1, 0), (2, 0), (3, 5), (4, 0)]


def test_a_change_of_schema_starts_the_work_again(lake, monkeypatch):
    lake.create(ROWS).before_commit(monkeypatch, lambda: lake.add_column("w"))
    assert lake.update({"id": [1], "v": [5]}).files_redone == 1
    assert lake.rows()[0] == {"id": 1, "p": "a", "v": 5, "w": None}


def test_a_commit_that_reports_a_failure_but_happened_counts_once(lake, monkeypatch):
    first = lake.create(ROWS).version
    lake.lose_replies(monkeypatch, commits=True)
    report = lake.upsert({"id": [1, 9], "v": [5, 5]})
    assert lake.versions() == [first, report.snapshot]
    assert pairs(lake) == [(1, 5), (2, 0), (3, 0), (4, 0), (9, 5)]


def test_files_are_kept_when_the_outcome_is_unknown(lake, monkeypatch):
    before = lake.create(ROWS).parquet_files()
    lake.lose_replies(monkeypatch, commits=False)
    with pytest.raises(parquet_cow.CommitUnknownError, match="no reply"):
        lake.update({"id": [1], "v": [5]})
    assert len(lake.parquet_files() - before) == 1
    assert lake.live_files() == before


def test_files_are_kept_when_a_commit_is_interrupted(lake, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    before = lake.create(ROWS).parquet_files()
    lake.before_commit(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        lake.update({"id": [1], "v": [5]})
    assert len(lake.parquet_files() - before) == 1


def write_rounds(kind, folder, writer, start):
    lake = kind(folder)
    start.wait()
    for turn in range(1, 5):
        lake.upsert({"id": [writer, 100 + turn], "p": ["a", "a"], "v": [turn, 0]})


def test_processes_that_change_one_file_lose_nothing(lake, kind):
    lake.create({"id": [2, 0, 1], "p": ["a"] * 3, "v": [0] * 3}).build_index()
    context = multiprocessing.get_context("spawn")
    start = context.Barrier(3, timeout=120)
    writers = [
        context.Process(target=write_rounds, args=(kind, lake.folder, n, start)) for n in range(3)
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0] * 3
    assert pairs(lake) == [(0, 4), (1, 4), (2, 4), (101, 0), (102, 0), (103, 0), (104, 0)]
    assert len(lake.versions()) == 13


def test_delete_missing_also_deletes_what_the_winner_added(lake, monkeypatch):
    lake.create(ROWS, ["p"])
    lake.before_commit(monkeypatch, lambda: lake.append({"id": [7], "p": ["c"], "v": [1]}))
    assert lake.update({"id": [1, 3], "v": [5, 5]}, delete_missing=True).rows_deleted == 3
    assert pairs(lake) == [(1, 5), (3, 5)]

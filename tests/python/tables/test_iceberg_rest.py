"""Through a REST catalog that hides most snapshots and loses replies, no committed file goes."""

import pyarrow as pa
import pytest
from support.lakes import holders
from support.rest_catalog import served

import parquet_cow

ROWS = {"id": [1, 2], "name": ["Ann", "Bo"]}
CHANGE = pa.table({"id": [1], "name": ["Anna"]})


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("parquet_cow.iceberg._plan.back_off", lambda attempt: None)


def add_rows(lake, *numbers):
    for number in numbers:
        lake.append({"id": [number], "name": [f"No. {number}"]})


def expire_all(lake):
    lake.target.maintenance.expire_snapshots().by_ids(lake.versions()[:-1]).commit()


@pytest.mark.parametrize(
    ("version", "status", "expires"), [(2, 504, False), (2, 409, True), (1, 500, True)]
)
def test_a_commit_that_others_have_buried_counts_once(iceberg, version, status, expires):
    def bury(apply):
        apply()
        add_rows(iceberg, 3, 4)
        if expires:
            expire_all(iceberg)
        return status

    with served(iceberg.create(ROWS, properties={"format-version": str(version)}), bury) as table:
        assert iceberg.adapter.update(table, CHANGE, key="id").races_lost == 0
    assert iceberg.column("name") == ["Anna", "Bo", "No. 3", "No. 4"]


def test_a_commit_that_lands_after_the_call_has_its_files(iceberg):
    pending = []
    with (
        served(iceberg.create(ROWS), lambda apply: pending.append(apply) or 504) as table,
        pytest.raises(parquet_cow.CommitUnknownError),
    ):
        iceberg.adapter.update(table, CHANGE, key="id")
    pending.pop()()
    assert iceberg.column("name") == ["Anna", "Bo"]


def test_a_commit_that_has_left_no_sign_is_not_taken_for_lost(iceberg):
    def undo(apply):
        apply()
        iceberg.target.overwrite(pa.table(ROWS))
        add_rows(iceberg, 3)
        expire_all(iceberg)
        return 504

    with served(iceberg.create(ROWS), undo) as table, pytest.raises(parquet_cow.CommitUnknownError):
        iceberg.adapter.update(table, CHANGE, key="id")


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_commit_whose_place_a_hidden_snapshot_took_is_tried_again(iceberg, version):
    rivals = [(3, 4)]

    def overtake(apply):
        return (add_rows(iceberg, *rivals.pop()) or 504) if rivals else apply()

    with served(iceberg.create(ROWS, properties={"format-version": version}), overtake) as table:
        assert iceberg.adapter.update(table, CHANGE, key="id").races_lost == 1
    assert iceberg.column("name") == ["Anna", "Bo", "No. 3", "No. 4"]


@pytest.mark.parametrize("status", [None, 504])
def test_a_purge_expires_hidden_snapshots_and_leaves_no_gap_in_time(iceberg, status):
    add_rows(iceberg.create(ROWS), 3, 4)
    before, moment = iceberg.versions(), iceberg.target.current_snapshot().timestamp_ms
    with served(iceberg, lambda apply: apply() or status) as table:
        report = iceberg.adapter.forget(table, pa.table({"id": [3]}), key="id", purge=True)
    assert (report.complete, list(report.snapshots_given_up)) == (True, before)
    assert (holders(iceberg.folder, "No. 3"), iceberg.column("id")) == ([], [1, 2, 4])
    assert iceberg.versions() == [report.change.snapshot]
    assert iceberg.target.snapshot_as_of_timestamp(moment) is None


@pytest.mark.parametrize("status", [None, 504])
def test_a_table_is_created_by_one_commit_even_if_the_reply_is_lost(iceberg, status):
    with served(iceberg, lambda apply: apply() or status) as absent:
        parquet_cow.iceberg.upsert(
            absent, pa.table(ROWS), key="id", create=True, partition_by=["name"]
        )
    assert iceberg.target.scan().to_arrow().sort_by("id").to_pydict() == ROWS
    assert [field.name for field in iceberg.target.spec().fields] == ["name"]
    assert len(iceberg.versions()) == 1


def test_a_dotted_name_beside_the_field_that_it_spells_is_refused(iceberg):
    rows = pa.table({"id": [1], "a.b": [1], "a": [{"b": 2}]})
    with served(iceberg) as absent, pytest.raises(parquet_cow.UnsupportedError, match=r'"a\.b"'):
        parquet_cow.iceberg.upsert(absent, rows, key="id", create=True)

"""Rows by condition: comparisons, SQL and pyarrow's expressions, on whatever target."""

import json
from datetime import date, datetime, timedelta, timezone

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support import program
from support.targets import COMMAND, READS, Table, counts

import parquet_cow

pytestmark = pytest.mark.needs(READS)

START = datetime(2024, 1, 1, tzinfo=timezone.utc)
ROWS = [
    {
        "id": n,
        "day": date(2024, 1, 1 + n // 6),
        "at": START + timedelta(hours=4 * n),
        "city": ["a", "b", None][n % 3],
        "fare": None if n == 7 else n * 1.5,
        "email": f"rider{n:02}.qx7z@example.org",
    }
    for n in range(18)
]


@pytest.fixture
def trips(target):
    return target.make(pa.Table.from_pylist(ROWS), ["day"])


def change(target, verb, where, matches, values=None, **options):
    """Makes a change, and the same in the model, by the plain functions `matches` and `values`."""
    report = getattr(target.module, verb)(target.address, where=where, **options)
    found = [row for row in target.model.rows if matches(row)]
    for row in found if values else ():
        row.update(values(row))
    if not values:
        target.model.rows[:] = [row for row in target.model.rows if not matches(row)]
    target.assert_as_modelled()
    told = counts(getattr(report, "change", report))
    assert told.get("rows_updated" if values else "rows_deleted", 0) == len(found)
    return report


def ids(target, where):
    return sorted(pa.table(parquet_cow.get(target.dataset, where=where))["id"].to_pylist())


def test_each_kind_of_condition_chooses_rows_and_a_null_matches_none(trips):
    assert ids(trips, [("city", "!=", "a"), ("day", "<=", date(2024, 1, 2))]) == [1, 4, 7, 10]
    assert ids(trips, [("day", "=", "2024-01-02"), ("fare", "<", 12.5)]) == [6, 8]
    assert ids(trips, "city in ('a', 'b') and fare > 20") == [15, 16]
    assert ids(trips, [pc.field("city").is_null(), "day > date '2024-01-02'"]) == [14, 17]


def test_a_delete_removes_whole_files_and_some_rows_in_one_commit(trips):
    limit = START + timedelta(hours=30)
    before = trips.contents()
    plan = trips.module.delete(trips.address, where=("at", "<", limit), dry_run=True)
    assert (counts(plan), trips.contents()) == ({"rows_deleted": 8}, before)
    change(trips, "delete", ("at", "<", limit), lambda row: row["at"] < limit)
    assert counts(change(trips, "delete", ("id", ">", 99), lambda row: False)) == {}


def test_an_update_takes_constants_and_computed_values_and_moves_rows(trips):
    change(
        trips,
        "update",
        [("id", ">=", 4), "city = 'b'"],
        lambda row: row["id"] >= 4 and row["city"] == "b",
        lambda row: {
            "fare": row["fare"] and row["fare"] * 2,
            "day": date(2024, 1, 3),
            "city": None,
        },
        set={"city": None, "day": date(2024, 1, 3)},
        set_sql={"fare": "fare * 2"},
    )


def test_a_new_column_is_computed_or_set(trips):
    trips.module.update(trips.address, where="id < 2", set_sql={"n": "id * 2"}, add_columns=True)
    trips.module.update(trips.address, where=("id", ">", 16), set={"m": "x"}, add_columns=True)
    rows = trips.get({"id": [0, 1, 9, 17]})
    found = {row["id"]: (row["n"], row["m"]) for row in rows}
    assert found == {0: (0, None), 1: (2, None), 9: (None, None), 17: (None, "x")}


def test_an_equality_goes_by_the_index_and_the_index_follows(trips):
    trips.build_index()
    where, values = [("id", "=", 5), ("fare", ">", 0)], {"id": "id + 100"}
    report = change(
        trips, "update", where, lambda row: row["id"] == 5, lambda _: {"id": 105}, set_sql=values
    )
    assert report.files_scanned == 0
    assert [row["id"] for row in trips.get({"id": [5, 105]})] == [105]


def test_forget_erases_what_matches_from_the_history_too(trips):
    change(trips, "delete", ("id", "=", 1), lambda row: row["id"] == 1)
    where = "email like 'rider0%'"
    report = change(trips, "forget", where, lambda row: row["id"] < 10, purge=True)
    assert report.complete
    assert not trips.holds("rider0")


def test_forget_redacts_the_old_rows(trips):
    limit = START + timedelta(hours=6)
    report = change(
        trips,
        "forget",
        ("at", "<", limit),
        lambda row: row["at"] < limit,
        lambda _: {"email": None},
        redact="email",
        purge=True,
    )
    assert report.complete
    assert [trips.holds(f"rider0{n}") for n in range(3)] == [False, False, True]


@pytest.mark.needs(COMMAND)
def test_the_command_takes_comparisons_and_sql(trips, capfd):
    def run(verb, *flags):
        assert program.pcow_table([verb, *trips.command_line, *flags, "--json"]) == 0
        return json.loads(capfd.readouterr().out)

    sql = ["--where-sql", "city = 'a'", "--set-sql", "fare = round(fare * 1.1, 1)"]
    assert run("update", "--where", "id>=12", *sql)["rows_updated"] == 2
    assert trips.column("fare")[12:16] == [19.8, 19.5, 21.0, 24.8]
    if not isinstance(trips, Table):
        assert (
            program.report("delete", *trips.command_line, "--where", "id > 2")["rows_deleted"] == 15
        )

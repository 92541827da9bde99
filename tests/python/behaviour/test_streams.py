"""Batches of events: their order, their words, and those that come late."""

import math

import pyarrow as pa
import pytest
from support.targets import ANY_TYPE, NUMBERED, counts

from parquet_cow import BadBatchError

needs, on_spark = pytest.mark.needs, pytest.mark.on_spark

STREAM = {"order_by": "seq", "op": "op"}


def events(names, *rows):
    return dict(zip(names.split(), zip(*rows, strict=True), strict=True))


def send(target, *steps, **options):
    return counts(target.upsert(events("op id seq", *steps), **STREAM, **options))


@on_spark("directory")
def test_the_events_of_a_key_fold_in_their_order_and_ties_in_the_batchs(target):
    target.make({"id": [1, 2, 3, 6], "v": ["old"] * 4, "kept": [1] * 4})
    batch = events(
        "id seq op v",
        *[(1, 10, "u", "new"), (1, 9, "u", "older"), (2, 5, "d", None), (2, 4, "u", "older")],
        *[(4, 1, "c", "first"), (5, 2, "d", None), (5, 1, "c", "older")],
        *[(6, 2, "c", "again"), (6, 1, "d", None), (4, 1, None, "second")],
    )
    target.upsert(batch, **STREAM)
    assert target.column("v") == ["new", "old", "second", "again"]
    assert target.column("kept") == [1, 1, None, None]


def test_of_many_events_that_tie_the_last_wins(target):
    batch = events("id seq p", *((key, 1, p) for p in "bcdefg" for key in (1, 2)))
    target.make({"id": [1], "p": ["a"]}, ["p"]).upsert(batch, order_by="seq")
    assert target.column("p") == ["g", "g"]


def test_partial_events_add_up(target):
    target.make({"id": [1], "a": [0], "b": [0], "c": [0]})
    steps = [{"seq": 10, "a": 2}, {"seq": 9, "a": 1, "b": None}]
    target.upsert([step | {"id": key} for key in (1, 2) for step in steps], order_by="seq")
    assert [target.column(name) for name in "abc"] == [[2, 2], [None, None], [0, None]]


def test_a_struct_that_was_set_to_null_keeps_no_field(target):
    target.make({"id": [1], "user": [{"n": 1, "m": 2}]})
    target.update({"id": [1, 1], "seq": [2, 1], "user": [{"n": 5}, None]}, order_by="seq")
    assert target.column("user") == [{"n": 5, "m": None}]


def test_an_event_older_than_the_stored_row_is_skipped(target):
    target.make({"id": [1, 2, 3, 4], "seq": [5, 5, 5, None]})
    sent = send(target, ("u", 1, 4), ("u", 2, 5), ("d", 3, 4), ("u", 4, -9))
    assert sent == {"rows_updated": 2, "rows_skipped": 2}


def test_a_delete_may_leave_required_columns_null_and_a_folded_row_may_not(target):
    schema = pa.schema([pa.field("id", pa.int64(), False), pa.field("a", pa.string(), False)])
    target.make(pa.table({"id": [1, 2], "a": ["x", "y"]}, schema))
    target.upsert({"id": [1, 3], "a": [None, "z"], "op": ["d", "c"]}, op="op")
    batch = {"id": [2, 4, 4], "seq": [1, 1, 2]}
    error = target.refusal(BadBatchError, '"a"', "upsert", batch, order_by="seq")
    assert error.batch_row == 2 or NUMBERED not in target.has


SETS = "c r i u +I +U create read load insert update upsert update_after update_postimage FALSE 0"
DIALECTS = [
    ([*SETS.split(), " I", "", None], ["d", "-D", "-d", "D ", "DELETE", "True", "1"]),
    ([False, None], [True]),
    ([0], [1]),
    ([b"u"], [b"d"]),
]


def test_each_dialect_sets_and_deletes(target):
    target.make({"id": range(40), "v": [-1] * 40})
    left = dict.fromkeys(range(40), -1)
    for number, (sets, deletes) in enumerate(DIALECTS):
        ids = list(left)[: len(sets + deletes)]
        target.call("upsert", {"id": ids, "v": [number] * len(ids), "op": sets + deletes}, op="op")
        left = {n: number if n in ids else v for n, v in left.items() if n not in ids[len(sets) :]}
        assert (target.column("id"), target.column("v")) == (list(left), list(left.values()))


@needs(ANY_TYPE)
def test_the_words_may_be_categories(target):
    ops = pa.array(["d", "u"]).dictionary_encode()
    target.make({"id": [1, 2]}).upsert({"id": [1, 3], "op": ops}, op="op")


def test_other_words_are_refused_before_their_keys_are_missed(target):
    target.make({"id": [1]})
    for ops, cause in [
        ("ut", "truncate"),
        ("um", "message"),
        ("ux", "no known"),
        ([0, 2], "no kn"),
    ]:
        batch = {"id": [1, None], "op": list(ops)}
        assert target.refusal(BadBatchError, cause, "upsert", batch, op="op").column == "op"


@pytest.mark.parametrize("order_by", [None, "seq"])
def test_a_before_image_gives_way_to_its_after_image(target, order_by):
    target.make({"id": range(4), "v": ["old"] * 4, "kept": [1] * 4})
    batch = events(
        "id op v",
        *[(0, "-U", "old"), (0, "+U", "new"), (1, "+U", "new"), (1, "update_before", "old")],
        *[(2, "update_preimage", "old"), (2, "update_postimage", "new")],
        *[(3, "update_postimage", "new"), (3, "update_preimage", "old")],
    )
    target.call(
        "upsert", batch | ({"seq": [7] * 8} if order_by else {}), op="op", order_by=order_by
    )
    assert (target.column("v"), target.column("kept")) == (["new"] * 4, [1] * 4)


def test_a_before_image_alone_takes_the_row_from_its_old_key(target):
    batch = events("id op seq", (1, "-U", 1), (1, "+U", 1), (1, "-U", 1), (3, "+U", 1))
    target.make({"id": [1, 2]}).refusal(BadBatchError, "no after-image", "update", batch, **STREAM)
    target.call("upsert", batch, **STREAM)
    assert target.column("id") == [2, 3]


ASCENDING = [
    ("0/FFFFFF0", "0/10000010"),
    ("9/FFFFFFFF", "10/0"),
    ("9", "10"),
    ("-10", "-9.5"),
    ("1.25", "1.5"),
    ("999", "1.0e3"),
    ("9" * 40, "1" + "0" * 40),
    ("0001E5", "000200"),
    ("00009f", "0000A0"),
    ("2024-01-01T10:00:00+01:00", "2024-01-01T09:30:00Z"),
    ("2024-01-01T10:00:00Z", "2024-01-01T10:00:00.5Z"),
    ("2024-01-01T09:00:00", "2024-01-01 10:00:00"),
    ("2024/01/31 10:00:00", "2024/02/01 09:00:00"),
    ("2024-01-01 10:00:00 CET", "2024-01-01 11:00:00 CET"),
    ("2024-10-27T02:30+02:00[Europe/Paris]", "2024-10-27T02:10+01:00[Europe/Paris]"),
    ("9:59:00.25", "10:00"),
    ("mysql-bin.000003:999", "mysql-bin.000003:1000"),
    ("mysql-bin.999999:1000", "mysql-bin.1000000:4"),
    ("00000027:00000758:000f", "00000027:000007a0:0001"),
    ("1700000000000-9", "1700000000000-10"),
    ("0-1-99", "0-1-100"),
    ("v9", "v10"),
    ("01ARZ3NDEKTSV4RRFFQ69G5FAV", "01BX5ZZKBKACTAV9WEVGEMMVRZ"),
]


def test_text_is_ordered_by_what_it_says(target):
    """In the batch, against a stored row, and both ways."""
    stored, steps = [], []
    for n, (earlier, later) in zip(range(0, 999, 3), ASCENDING, strict=False):
        stored += [(n, None, "old"), (n + 1, earlier, "old"), (n + 2, later, "old")]
        steps += [(n, later, "a"), (n, earlier, "b"), (n + 1, later, "c"), (n + 2, earlier, "d")]
    target.make(events("id at v", *stored)).call("upsert", events("id at v", *steps), order_by="at")
    assert target.column("v") == ["a", "c", "old"] * len(ASCENDING)


UNORDERED = [
    ("31/12/2023", "02/01/2024"),
    ("12/2023", "01/2024"),
    ("Dec-2023", "Jan-2024"),
    ("9:05 PM", "10:05 AM"),
    ("2024-01-01T10:00:00", "2024-01-01T10:30:00+02:00"),
    ("2024-10-27 02:30:00 CEST", "2024-10-27 02:10:00 CET"),
    ("2024-01-01T10:00[Asia/Tokyo]", "2024-01-01T09:00[Europe/Paris]"),
    ("FF", "100"),
    ("1e3", "999"),
    ("1.9.0", "1.10.0"),
    ("first", "second"),
    ("123", "NaN"),
    ("a-bin.000001:4", "b-bin.000001:4"),
    ("16fd2706-8baf-433b-82eb-8c7fada847da", "f47ac10b-58cc-4372-a567-0e02b2c3d479"),
]


def test_text_with_no_safe_order_is_refused(target):
    target.make({"id": range(len(UNORDERED)), "at": [pair[0] for pair in UNORDERED]})
    for n, pair in enumerate(UNORDERED):
        for batch in ({"id": [n], "at": pair[1:]}, {"id": [99, 99], "at": pair}):
            error = target.refusal(BadBatchError, "no safe order", "upsert", batch, order_by="at")
            assert [text for text in ('"at"', *pair) if text not in str(error)] == []


def test_a_nan_is_no_age_in_a_row_and_an_event_needs_its_order(target):
    target.make({"id": [1], "at": [math.nan]})
    target.call("update", {"id": [1], "at": [-5.0]}, order_by="at")
    assert target.column("at") == [-5.0]
    for order, cause in [(math.nan, "no safe order"), (None, "the order is null")]:
        batch = {"id": [2, 1], "at": [1.0, order]}
        target.refusal(BadBatchError, cause, "update", batch, order_by="at")


@pytest.fixture
def people(target):
    return target.make({"id": [1, 2], "seq": [10, 10], "email": ["ann@qx7z.org", "bo@qx7z.org"]})


def test_a_delete_keeps_out_older_events_whether_or_not_it_found_a_row(people):
    people.delete({"id": [1, 2, 7], "seq": [30] * 3}, order_by="seq")
    sent = send(people, ("u", 1, 20), ("c", 2, 30), ("c", 7, 20), ("c", 8, 20))
    assert (sent, people.column("id")) == ({"rows_skipped": 2, "rows_inserted": 2}, [2, 8])


def test_a_row_that_is_made_again_takes_nothing_from_before_its_delete(target):
    send(target.make({"id": [1], "a": [0], "b": [0]}), ("d", 1, 30))
    target.upsert([{"id": 1, "seq": 20, "a": 2}, {"id": 1, "seq": 40, "b": 4}], order_by="seq")
    target.update([{"id": 1, "seq": 25, "a": 3}], order_by="seq")
    assert target.read().to_pylist() == [{"id": 1, "a": None, "b": 4}]


def test_keys_and_orders_are_remembered_by_value_in_any_type(target):
    first = {
        "id": pa.array([1], pa.int8()),
        "at": pa.array([3600 * 10**6], pa.timestamp("us", "UTC")),
    }
    target.make({"id": [1, 2]}).call("delete", first, order_by="at")
    for at, left in [("01:59:59.9+01:00", [2]), ("01:00:00.1Z", [1, 2])]:
        target.call("upsert", {"id": [1], "at": [f"1970-01-01T{at}"]}, order_by="at")
        assert target.column("id") == left


def test_a_key_is_remembered_in_any_order_and_case_of_its_columns(target):
    target.make({"id": [1, 1], "p": ["a", "b"]}, ["p"])
    target.delete({"id": [1], "p": ["a"], "seq": [5]}, ["id", "p"], order_by="seq")
    late = {"ID": [1, 1], "p": ["a", "c"], "SEQ": [4, 4]}
    assert target.upsert(late, ["P", "ID"], order_by="SEQ").rows_skipped == 1


def test_a_dry_run_and_a_replay_heed_the_record_and_write_nothing(people):
    send(people, ("d", 1, 30))
    before = people.contents()
    sent = send(people, ("u", 1, 20), ("d", 2, 30), dry_run=True)
    assert sent == {"rows_skipped": 1, "rows_deleted": 1}
    send(people, ("d", 1, 30), ("u", 1, 20))
    assert people.contents() == before


def test_a_batch_with_no_time_neither_adds_to_the_record_nor_heeds_it(people):
    send(people, ("d", 1, 30), remember_deletes=0)
    send(people, ("d", 2, 30), remember_deletes=7200)
    assert send(people, ("c", 1, 20), ("c", 2, 20)) == {"rows_inserted": 1, "rows_skipped": 1}
    assert send(people, ("c", 2, 20), remember_deletes=0) == {"rows_inserted": 1}


def test_the_record_may_lie_in_a_directory_of_the_callers(people, tmp_path):
    send(people, ("d", 1, 30), index_directory=tmp_path / "state")
    assert not any("_deletes" in name for name in people.contents())
    assert send(people, ("u", 1, 20), index_directory=tmp_path / "state") == {"rows_skipped": 1}


def test_the_record_outlives_a_new_index(people):
    people.build_index()
    send(people, ("d", 1, 30))
    people.build_index()
    assert send(people, ("u", 1, 20)) == {"rows_skipped": 1}


def test_the_record_holds_no_key_even_one_that_is_its_own_order(people):
    people.delete({"email": ["cy@w3k9.org"], "seq": [30]}, "email", order_by="seq")
    people.call("delete", {"email": ["di@w3k9.org"]}, "email", order_by="Email")
    assert not people.holds("w3k9")


@pytest.mark.parametrize("subject", [{"id": [1]}, {"email": ["ann@qx7z.org"]}], ids=["id", "email"])
def test_forget_takes_its_subjects_out_of_the_record_and_no_other(people, subject):
    send(people, ("d", 1, 30), ("d", 2, 31))
    if "email" in subject:
        people.upsert({"id": [1], "seq": [40]} | subject, order_by="seq")
    people.forget(subject)
    assert send(people, ("c", 1, 20), ("c", 2, 20)) == {"rows_inserted": 1, "rows_skipped": 1}

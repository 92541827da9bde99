"""A delete that one path remembers keeps out the late events of every path that overlaps it."""

import itertools

import pytest
from support import lake, program

FILES = {f"t/p={p}/q=0/a.parquet": {"id": [p, p + 2], "seq": [10, 10]} for p in (0, 1)}
# What an event must say to reach the row of id 1.
PLACES = {
    "t": {"p": 1, "q": 0},
    "t/p=1": {"q": 0},
    "t/p=1/q=0": {},
    "t/p=1/q=0/a.parquet": {},
}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(lake.write(tmp_path, FILES))
    return tmp_path


def send(verb, path, *events, key="id"):
    return lake.counts(lake.change(verb, path, events, "--order-by", "seq", key=key))


def rows(here):
    return sorted((row["id"], int(row["p"])) for row in lake.rows(here / "t"))


@pytest.mark.parametrize("is_keyed_by_partition", [False, True])
@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(PLACES, 2)))
def test_a_late_event_is_skipped_and_a_newer_one_inserts(
    here, first, second, is_keyed_by_partition
):
    def send_to(verb, path, seq):
        key = ",".join(["id", *PLACES[path]]) if is_keyed_by_partition else "id"
        return send(verb, path, {"id": 1, "seq": seq} | PLACES[path], key=key)

    send_to("delete", first, 30)
    assert send_to("upsert", second, 20) == {"rows_skipped": 1}
    assert rows(here) == [(0, 0), (2, 0), (3, 1)]
    assert send_to("upsert", second, 40)["rows_inserted"] == 1


@pytest.mark.parametrize(("first", "second"), [("t", "t/p=1"), ("t/p=1", "t")])
def test_in_s3_too(s3, first, second):
    for name, columns in FILES.items():
        s3.put_table(name, columns)
    send("delete", s3.url(first), {"id": 1, "seq": 30})
    late = {"id": 1, "seq": 20} | PLACES[second]
    assert send("upsert", s3.url(second), late) == {"rows_skipped": 1}


@pytest.mark.parametrize("key", ["id", "id,p"])
def test_a_delete_through_a_partition_says_nothing_of_another(here, key):
    send("delete", "t/p=1", {"id": 7, "seq": 30}, {"id": 8, "seq": 30})
    late = [{"id": n, "seq": seq, "p": p, "q": 0} for n in (7, 8) for seq, p in [(5, 1), (20, 0)]]
    send("upsert", "t", *late, {"id": 8, "seq": 25, "p": 1, "q": 0}, key=key)
    moved_into_the_delete = [] if key == "id" else [(8, 0)]
    assert rows(here)[4:] == [(7, 0), *moved_into_the_delete]


def test_a_key_with_a_partition_says_nothing_of_another(here):
    send("delete", "t", {"id": 7, "p": 1, "seq": 30}, key="id,p")
    send("upsert", "t/p=0", {"id": 7, "seq": 20, "q": 0})
    assert rows(here)[4:] == [(7, 0)]


def test_a_delete_that_a_partition_has_is_remembered_for_the_whole_too(here):
    send("delete", "t/p=1", {"id": 1, "seq": 30})
    send("delete", "t", {"id": 1, "p": 1, "seq": 25})
    assert send("upsert", "t/p=0", {"id": 1, "seq": 20, "q": 0}) == {"rows_skipped": 1}


def test_another_column_of_the_same_letters_is_another_key(parquet):
    path = parquet({"id": [1, 2], "ID": [5, 6], "seq": [10, 10]})
    send("delete", path, {"id": 1, "seq": 30})
    assert send("upsert", path, {"id": 9, "ID": 1, "seq": 20}, key="ID")["rows_inserted"] == 1


@pytest.mark.parametrize("was_deleted", [False, True])
@pytest.mark.parametrize("subject", ["id=1", "ID=1"])
def test_an_erasure_in_a_partition_reaches_a_key_that_names_the_partition(
    here, subject, was_deleted
):
    send("delete", "t", {"id": 1 if was_deleted else 9, "p": 1, "seq": 30}, key="id,p")
    program.run("forget", "t/p=1", "--where", subject)
    late = [{"id": n, "seq": 5} | PLACES["t"] for n in (1, 9)]
    report = lake.change("upsert", here / "t", late, "--order-by", "seq", key="id,p")
    assert report["rows_skipped"] == (0 if was_deleted else 1)

"""Rows that a Delta table hides by deletion vectors."""

import json
import struct
import uuid
import zlib
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support.delta_log import actions, alter, copy_of_sparks, entry, queried, write_entry
from support.lakes import holders

import parquet_cow

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
ROWS = {"id": [1, 2, 3, 4], "name": ["Anna", "Bertil", "Cecilia", "Dagmar"]}


def z85(data):
    words = struct.iter_unpack(">I", data + bytes(-len(data) % 4))
    return "".join(Z85[word // 85**power % 85] for (word,) in words for power in range(4, -1, -1))


def hide(lake, positions, storage="u", add=None):
    """As the protocol spells it: one bucket with one array. Gives the file's new action."""
    add, name, count = add or actions(lake, 0, "add")[0], uuid.uuid4(), len(positions)
    data = struct.pack(
        f"<IQIIIHHI{count}H", 1681511377, 1, 0, 12346, 1, 0, count - 1, 16, *positions
    )
    vector = {"storageType": storage, "sizeInBytes": len(data), "cardinality": count}
    if storage == "i":
        vector["pathOrInlineDv"] = z85(data)
    else:
        path = Path(lake.directory, "ab", f"deletion_vector_{name}.bin")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"\1" + struct.pack(f">I{len(data)}sI", len(data), data, zlib.crc32(data)))
        text = path.as_uri() if storage == "p" else "ab" + z85(name.bytes)
        vector |= {"pathOrInlineDv": text, "offset": 1}
    new = add | {"deletionVector": vector}
    write_entry(lake, lake.version + 1, [{"remove": add}, {"add": new}])
    return new


def vector_files(lake):
    return sorted(Path(lake.directory).rglob("*.bin"))


@pytest.fixture
def table(delta):
    return alter(delta.create(ROWS), features=["deletionVectors"])


@pytest.mark.parametrize("storage", "upi")
def test_a_hidden_row_matches_no_key_and_stays_out_of_the_new_file(table, storage):
    hidden = hide(table, [0, 2], storage)
    report = table.upsert({"id": [2, 3], "name": ["x", "y"]})
    assert (report.rows_updated, report.rows_inserted) == (1, 1)
    assert queried(table) == [(2, "x"), (3, "y"), (4, "Dagmar")]
    assert actions(table, 3, "remove")[0]["deletionVector"] == hidden["deletionVector"]
    assert sum(json.loads(add["stats"])["numRecords"] for add in actions(table, 3, "add")) == 3


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_row_that_a_rival_hides_meanwhile_does_not_come_back(table, monkeypatch, is_indexed):
    before = hide(table, [0])
    if is_indexed:
        table.build_index()
    table.before_commit(monkeypatch, lambda: hide(table, [0, 2], add=before))
    assert table.update({"id": [2, 3], "name": ["x", "y"]}).rows_updated == 1
    assert queried(table) == [(2, "x"), (4, "Dagmar")]


@pytest.mark.parametrize(
    ("damage", "words"),
    [(lambda data: data[:-6] + b"\3" + data[-5:], "checksum"), (lambda data: data[:-1], "is no")],
)
def test_a_damaged_vector_is_not_guessed_at(table, damage, words):
    hide(table, [0])
    (path,) = vector_files(table)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(parquet_cow.CorruptError, match=f"{path.name}, byte 1: .*{words}"):
        table.delete({"id": [2]})
    assert table.version == 2


def test_an_erasure_rewrites_a_file_whose_subject_is_only_hidden(table):
    hide(table, [1])
    assert table.forget({"name": ["Bertil"]}, "name", purge=True).complete
    assert holders(table.directory, "Bertil") == vector_files(table) == []
    assert [row[0] for row in queried(table)] == [1, 3, 4]


def test_a_purge_takes_a_row_that_was_hidden_when_the_subject_came(table):
    hide(table, [1])
    table.append({"id": [2], "name": ["Renamed"]})
    foreseen = table.forget({"name": ["Renamed"]}, "name", purge=True, dry_run=True)
    report = table.forget({"name": ["Renamed"]}, "name", purge=True)
    assert report.complete
    assert set(foreseen.snapshots_given_up) <= set(report.snapshots_given_up)
    assert holders(table.directory, "Bertil") == []
    assert [row[0] for row in queried(table)] == [1, 3, 4]


def test_a_purge_keeps_a_later_vector_and_removes_those_before_it(table):
    table.append({"id": [5], "name": ["Gone"]})
    earlier = hide(table, [0])
    spent = vector_files(table)
    hide(table, [0, 1], add=earlier)
    (needed,) = set(vector_files(table)) - set(spent)
    assert table.forget({"name": ["Gone"]}, "name", purge=True).complete
    assert vector_files(table) == [needed]
    assert [row[0] for row in queried(table)] == [3, 4]


def test_a_subject_that_spark_has_hidden_is_erased(delta):
    rows = copy_of_sparks(delta, "deletion_vectors")
    hidden = min(set(range(len(rows))) - set(rows["id"].to_pylist()))
    assert delta.forget({"id": [hidden]}, purge=True).remaining == ()
    assert not any(hidden in pq.read_table(p)["id"].to_pylist() for p in delta.parquet_files())
    assert [row[0] for row in queried(delta)] == rows["id"].to_pylist()


def test_a_vector_that_no_version_names_is_no_trace_and_may_be_of_a_commit_under_way(table):
    hide(table, [0, 1, 3])
    entry(table, 2).unlink()
    assert table.forget({"id": [3]}, purge=True).complete
    assert len(vector_files(table)) == 1

"""Delta's change data feed has exactly the rows that changed."""

import json
import random
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import inline_spark
from support.delta_log import actions, create_mapped, mapped_metadata, write_entry
from support.lakes import holders
from support.program import snapshot

import parquet_cow
from parquet_cow import spark

ON = {"delta.enableChangeDataFeed": "true"}
ROWS = {"id": [1, 2, 3, 4], "p": ["a", "a", "b c", None], "name": ["Ann", "Bob", "Cyd", "Dee"]}


def feed(lake, version):
    """As deltalake reads it: the kind of each row, and its cells."""
    rows = pa.table(lake.table().load_cdf(version, version).read_all()).to_pylist()
    names = lake.table().schema().to_arrow().names
    return Counter((row["_change_type"], *(repr(row[n]) for n in names)) for row in rows)


def difference(lake, version):
    """What the feed must be, by the rows that deltalake reads before and after."""
    old, new = ({row["id"]: row for row in lake.rows(v)} for v in (version - 1, version))
    images = []
    for key in (key for key in old.keys() | new.keys() if old.get(key) != new.get(key)):
        if key in old:
            images.append(("update_preimage" if key in new else "delete", old[key]))
        if key in new:
            images.append(("update_postimage" if key in old else "insert", new[key]))
    return Counter((kind, *map(repr, row.values())) for kind, row in images)


def named_files(lake):
    named = (a for v in lake.versions() for kind in ("add", "cdc") for a in actions(lake, v, kind))
    return {action["path"].rpartition("/")[2] for action in named}


@pytest.mark.parametrize("in_tasks", [False, True])
def test_the_feed_is_the_difference_between_two_versions(delta, in_tasks):
    dice = random.Random(in_tasks)
    cells = {
        "p": (pa.string(), ["a", "b c", None]),
        "tags": (pa.list_(pa.int64()), [None, [], [1], [1, None]]),
        "s": (pa.struct({"x": pa.int64(), "y": pa.string()}), [None, {"x": 1}, {"y": "y"}]),
    }

    def batch(keys, names):
        made = {n: pa.array([dice.choice(cells[n][1]) for _ in keys], cells[n][0]) for n in names}
        return pa.table({"id": keys, **made})

    delta.create(batch([*range(12)], cells), ["p"], ON)
    for step in range(8):
        verb = ("upsert", "update", "upsert", "delete")[step % 4]
        keys, options = dice.sample(range(16), 6), {"key": "id"}
        rows = batch(keys * (1 + step % 2), dice.sample([*cells], dice.randint(1, 3)))
        if step % 2:
            rows = rows.append_column("at", pa.arange(0, len(rows)))
            options |= {"order_by": "at", "remember_deletes": 0}
        if in_tasks:
            frame = inline_spark.Session().createDataFrame(rows)
            version = getattr(spark, verb)(delta.target, frame, **options).snapshot
        else:
            version = getattr(delta, verb)(rows, **options).snapshot
        assert feed(delta, version) == difference(delta, version)
    assert {Path(path).name for path in delta.parquet_files()} == named_files(delta)


def test_a_batch_that_spills_has_its_feed(delta):
    rows = {"id": [9, 3, 2, 1], "p": ["b", "a", "z", "a"], "name": ["Ivy", "Cy", "Bo", "An"]}
    delta.create(ROWS, ["p"], ON).upsert(rows, limits=parquet_cow.Limits(memory=1))
    assert feed(delta, 1) == difference(delta, 1)


def test_a_row_in_which_no_cell_differs_is_no_change(delta):
    delta.create(ROWS, ["p"], ON).update({"id": [1, 2, 3], "name": ["Ann", "Rob", "Cyd"]})
    assert feed(delta, 1).keys() == {
        ("update_preimage", "2", "'a'", "'Bob'"),
        ("update_postimage", "2", "'a'", "'Rob'"),
    }
    before = snapshot(delta.directory)
    assert delta.update({"id": [1], "name": ["Ann"]}).snapshot is None
    delta.delete({"id": [1]}, dry_run=True)
    assert snapshot(delta.directory) == before


def test_change_files_have_physical_names_and_no_partition_column(delta):
    types = {"id": "long", "p": "string", "v": "long"}
    create_mapped(delta, types, ["p"], [({"id": [1, 2]}, ["a"])])
    metadata = mapped_metadata([(name, name, kind) for name, kind in types.items()], ["p"])
    metadata["metaData"]["configuration"] |= ON
    write_entry(delta, 1, [metadata])
    delta.update({"id": [1], "p": ["b"], "v": [7]})
    found = {
        json.dumps(cdc["partitionValues"]): pq.read_table(Path(delta.directory, cdc["path"]))
        for cdc in actions(delta, 2, "cdc")
    }
    assert {partition: rows.to_pylist() for partition, rows in found.items()} == {
        '{"col-p": "a"}': [{"col-id": 1, "col-v": None, "_change_type": "update_preimage"}],
        '{"col-p": "b"}': [{"col-id": 1, "col-v": 7, "_change_type": "update_postimage"}],
    }


@pytest.mark.parametrize("rivals_key", [2, 3, 9])
def test_after_a_lost_race_the_feed_follows_the_winner(delta, monkeypatch, rivals_key):
    delta.create(ROWS, ["p"], ON)
    delta.before_commit(monkeypatch, lambda: delta.upsert({"id": [rivals_key], "name": ["won"]}))
    assert delta.upsert({"id": [1, 4, 9], "name": ["x", "y", "z"]}).snapshot == 2
    assert feed(delta, 2) == difference(delta, 2)
    assert {Path(path).name for path in delta.parquet_files()} == named_files(delta)


@pytest.mark.parametrize("redact", [None, ["name"]])
@pytest.mark.parametrize("key", [{"id": [2]}, {"name": ["Bob"]}])
def test_an_erasure_reports_its_own_preimage_and_a_purge_removes_it(delta, key, redact):
    delta.create(ROWS, ["p"], ON)
    report = delta.forget(key, [*key], redact=redact)
    assert feed(delta, 1) == difference(delta, 1) != Counter()
    assert any("_change_data" in trace.path for trace in report.remaining)
    assert delta.forget(key, [*key], redact=redact, purge=True).complete
    assert holders(delta.directory, "Bob") == []


@pytest.mark.parametrize("in_tasks", [False, True])
def test_a_purge_leaves_no_image_of_a_subject_and_the_feed_goes_on(delta, in_tasks):
    delta.create(ROWS, ["p"], ON).update({"id": [2], "p": ["b c"]})
    subjects = pa.table({"name": ["Bob"]})
    if in_tasks:
        frame = inline_spark.Session().createDataFrame(subjects)
        assert spark.forget(delta.target, frame, key="name", purge=True).complete
    else:
        assert delta.forget(subjects, "name", purge=True).complete
    assert holders(delta.directory, "Bob") == []
    version = delta.delete({"id": [1]}).snapshot
    assert feed(delta, version).keys() == {("delete", "1", "'a'", "'Ann'")}


def test_a_rewrite_that_changes_no_row_is_no_change_of_data(delta):
    delta.create(ROWS, properties=ON)
    (path,) = delta.live_files()
    rows = pq.read_table(path)
    pq.write_table(rows.replace_schema_metadata({"note": "Zoe"}), path)
    (add,) = actions(delta, 0, "add")
    write_entry(delta, 1, [{"add": add | {"size": Path(path).stat().st_size}}])
    assert delta.forget({"name": ["Zoe"]}, "name").change.snapshot == 2
    assert feed(delta, 2) == Counter()


def test_rows_that_only_fill_new_files_are_written_once(delta):
    delta.create(ROWS, ["p"], ON).upsert({"id": [8, 9], "p": ["new", "newer"]})
    assert actions(delta, 1, "cdc") == []
    assert feed(delta, 1) == difference(delta, 1)

"""What a commit to Delta Lake has to get right, and what is refused."""

import json
from datetime import date, datetime, timezone
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.delta_log import actions, entry
from support.lakes import holders
from support.program import snapshot

import parquet_cow

ROWS = {"id": [1, 2, 3], "name": ["a", "b", "c"]}


def alter(lake, *, features=None, settings=None, notes=None):
    """Commits what deltalake cannot."""
    (metadata,) = actions(lake, 0, "metaData")
    schema = json.loads(metadata["schemaString"])
    schema["fields"][1]["metadata"] = notes or {}
    lines = [
        {
            "metaData": metadata
            | {"configuration": settings or {}, "schemaString": json.dumps(schema)}
        }
    ]
    if features:
        both = [
            name for name in features if name in ("deletionVectors", "v2Checkpoint", "newToRead")
        ]
        lines.append(
            {
                "protocol": {
                    "minReaderVersion": 3,
                    "minWriterVersion": 7,
                    "readerFeatures": both,
                    "writerFeatures": features,
                }
            }
        )
    entry(lake, lake.version + 1).write_text("\n".join(map(json.dumps, lines)))


def test_an_entry_has_encoded_paths_and_exact_counts_and_no_key(delta):
    delta.create({"id": [987654, 2, 3], "p": ["a b%"] * 3, "s": [{"x": 1}, {"x": 7}, None]}, ["p"])
    delta.delete({"id": [987654]})
    (old,), (remove,), (add,) = (
        actions(delta, 0, "add"),
        actions(delta, 1, "remove"),
        actions(delta, 1, "add"),
    )
    assert (remove["path"], remove["size"], remove["dataChange"]) == (
        old["path"],
        old["size"],
        True,
    )
    assert add["path"].startswith("p=a%2520b%2525/")
    assert (add["partitionValues"], add["dataChange"]) == ({"p": "a b%"}, True)
    assert add["size"] == Path(*delta.live_files()).stat().st_size
    assert json.loads(add["stats"]) == {
        "numRecords": 2,
        "minValues": {"id": 2, "s": {"x": 7}},
        "maxValues": {"id": 3, "s": {"x": 7}},
        "nullCount": {"id": 0, "s": {"x": 1}},
    }
    assert "987654" not in entry(delta, 1).read_text()


def through_pyarrow(lake, *condition):
    """This reader takes the logged bounds as promises about every row."""
    dataset = lake.table().to_pyarrow_dataset()
    wanted = pq.filters_to_expression([condition])
    return dataset.to_table(filter=wanted, use_threads=False)["id"].to_pylist()


def test_the_maximum_of_a_column_with_nan_excludes_no_number(delta):
    delta.create({"id": [1, 2, 3], "f": [1.0, 2.0, 3.0]}).update({"id": [1], "f": [float("nan")]})
    delta.delete({"id": [3]})
    assert json.loads(actions(delta, 2, "add")[0]["stats"])["maxValues"] == {"id": 2}
    assert through_pyarrow(delta, "f", "=", 2.0) == [2]


def test_bounds_that_a_footer_lacks_are_measured(delta):
    moments = [datetime(2020, 1, 1, tzinfo=timezone.utc), datetime.max.replace(tzinfo=timezone.utc)]
    rows = pa.table({"id": [1, 2, 3], "at": [*moments, moments[0].replace(year=1999)]})
    pq.write_table(rows, *delta.create(rows).live_files(), write_statistics=False)
    delta.delete({"id": [3]})
    assert (
        json.loads(actions(delta, 1, "add")[0]["stats"])["minValues"]["at"]
        == "2020-01-01T00:00:00.000Z"
    )
    assert through_pyarrow(delta, "at", "=", moments[1]) == [2]


def logged(lake, version):
    return json.loads(actions(lake, version, "add")[0]["stats"])


def test_a_nan_that_deltalake_left_out_of_its_maximum_is_noticed(delta):
    delta.create({"id": [1, 2, 3], "f": [float("nan"), 2.0, 3.0]}).delete({"id": [3]})
    assert logged(delta, 1)["maxValues"] == {"id": 2}
    delta.delete({"id": [1]})
    assert logged(delta, 2)["maxValues"] == {"id": 2, "f": 2.0}


@pytest.mark.parametrize(
    ("given", "stored", "options"),
    [
        (["a", "b", "c"], pa.array([b"a", b"\xfc", b"c"]).view(pa.string()), {}),
        (
            pa.array([0, 0, 0], pa.timestamp("us", "UTC")),
            pa.array([1, 1001, 5], pa.timestamp("ns")),
            {"use_deprecated_int96_timestamps": True, "store_schema": False},
        ),
        ([date(1500, 1, 10)] * 3, [date(1500, 1, 10)] * 3, {}),
    ],
    ids=["text that is no UTF-8", "INT96 with nanoseconds", "a day of the legacy calendar"],
)
def test_values_that_the_log_cannot_bound_stop_no_erasure(delta, given, stored, options):
    (path,) = delta.create({"id": [1, 2, 3], "v": given}).live_files()
    keys = {"org.apache.spark.version": "2.4.8"}
    pq.write_table(pa.table({"id": [1, 2, 3], "v": stored}, metadata=keys), path, **options)
    kept = pq.read_table(path)["v"][:2]
    assert delta.forget({"id": [3]}, purge=True).complete
    assert (logged(delta, 1)["minValues"], logged(delta, 1)["maxValues"]) == ({"id": 1}, {"id": 2})
    assert pq.read_table(*delta.live_files())["v"] == kept


def test_a_column_takes_no_bounds_from_a_field_with_the_same_path(delta):
    delta.create({"id": [1, 2], "s.x": [1, 2], "s": [{"x": 8}, {"x": 9}]}).delete({"id": [2]})
    assert logged(delta, 1)["minValues"].get("s.x", 1) == 1
    assert logged(delta, 1)["maxValues"].get("s", {"x": 8}) == {"x": 8}


def test_statistics_cover_the_columns_that_the_table_asks_for(delta):
    delta.create(ROWS, properties={"delta.dataSkippingNumIndexedCols": "1"}).delete({"id": [1]})
    assert json.loads(actions(delta, 1, "add")[0]["stats"])["minValues"] == {"id": 2}


def test_checkpoints_are_written_and_read(delta):
    delta.create(ROWS, properties={"delta.checkpointInterval": "2"})
    for name in "xy":
        delta.update({"id": [1], "name": [name]})
    for version in range(2):
        entry(delta, version).unlink()
    delta.delete({"id": [2]})
    assert delta.column("name") == ["y", "c"]


def test_a_checkpoint_is_sound_after_a_file_of_the_null_partition_is_removed(delta):
    delta.create({"id": [1, 2], "p": [None, "a"]}, ["p"]).delete({"id": [1, 2]})
    delta.table().create_checkpoint()
    (path,) = Path(delta.directory).glob("_delta_log/*.checkpoint.parquet")
    assert pq.read_table(path)["remove"].drop_null().length() == 2
    assert delta.upsert({"id": [3], "p": ["a"]}).rows_inserted == 1


def test_a_table_object_is_brought_up_to_date(delta):
    table = delta.create(ROWS).table()
    delta.remove("id", 1)
    assert delta.adapter.delete(table, pa.table({"id": [2]}), key="id").snapshot == 2
    assert table.to_pyarrow_dataset().to_table()["id"].to_pylist() == [3]


def test_a_version_whose_entry_a_purge_removed_is_not_written_again(delta, monkeypatch):
    def overtake():
        delta.update({"id": [1], "name": ["x"]})
        delta.forget({"id": [2]}, purge=True)

    delta.create(ROWS).before_commit(monkeypatch, overtake)
    assert delta.upsert({"id": [9]}).snapshot == 3
    assert delta.column("id") == [1, 3, 9]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("newToRead", {"features": ["newToRead"]}),
        ("somethingNew", {"features": ["somethingNew"]}),
    ],
)
def test_a_feature_that_is_not_honoured_is_refused_by_name(delta, name, change):
    alter(delta.create(ROWS), **change)
    before = snapshot(delta.directory)
    with pytest.raises(parquet_cow.UnsupportedError, match=name):
        delta.upsert({"id": [1], "name": ["x"]})
    assert snapshot(delta.directory) == before


def test_a_delete_can_break_no_constraint(delta):
    delta.create(ROWS).table().alter.add_constraint({"positive": "id > 0"})
    assert delta.delete({"id": [1]}).rows_deleted == 1


def test_an_empty_partition_value_is_refused(delta):
    with pytest.raises(parquet_cow.BadBatchError, match="empty partition value"):
        delta.create(ROWS, ["name"]).upsert({"id": [9], "name": [""]})


def test_a_purge_reaches_checkpoints_predicates_and_change_data(delta):
    delta.create(
        {"id": [1, 2], "name": ["Gone", "kept"]}, properties={"delta.enableChangeDataFeed": "true"}
    )
    delta.table().create_checkpoint()
    delta.remove("name", "Gone")
    delta.table().alter.set_table_properties({"delta.enableChangeDataFeed": "false"})
    remains = delta.forget({"name": ["Gone"]}, "name").remaining
    assert {("log", "a predicate"), ("checkpoint", "statistics")} <= {
        (t.place, t.detail) for t in remains
    }
    assert any("_change_data" in trace.path for trace in remains)
    assert delta.forget({"name": ["Gone"]}, "name", purge=True).snapshots_given_up == (0, 1)
    assert holders(delta.directory, "Gone") == []
    assert delta.column("name") == ["kept"]


def test_a_directory_that_is_no_table_is_refused(delta):
    Path(delta.directory).mkdir()
    with pytest.raises(parquet_cow.InvalidArgumentError, match="no Delta table"):
        delta.delete({"id": [1]})


def test_a_purge_leaves_the_source_of_a_shallow_clone_whole_and_says_so(delta, tmp_path):
    (shared,) = delta.create(ROWS).live_files()
    (add,) = actions(delta, 0, "add")
    clone = type(delta)(tmp_path / "clone")
    entry(clone, 0).parent.mkdir(parents=True)
    entry(clone, 0).write_text(
        entry(delta, 0).read_text().replace(add["path"], Path(shared).as_uri())
    )
    report = clone.forget({"id": [2]}, purge=True)
    assert (clone.column("id"), delta.column("id")) == ([1, 3], [1, 2, 3])
    assert {trace.path for trace in report.remaining} == {shared}

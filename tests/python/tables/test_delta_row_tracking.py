"""Row tracking and domain metadata, on a table that Spark made."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import inline_spark, shared
from support.delta_log import actions, copy_of_sparks, write_entry
from support.lakes import holders

from parquet_cow import CorruptError, spark

FIXTURE, LAST = "tables/delta/row_tracking", 5
DOMAIN = "delta.rowTracking"


@pytest.fixture
def tracked(delta):
    copy_of_sparks(delta, "row_tracking")
    return delta


def sparks_ids():
    rows = pq.read_table(shared.require(FIXTURE) / "row_ids.parquet").to_pylist()
    return {key: (row_id, version) for key, row_id, version in map(dict.values, rows)}


def live_adds(lake):
    """By deltalake's replay of the log."""
    table = lake.table()
    table.create_checkpoint()
    path = Path(lake.directory, "_delta_log", f"{table.version():020}.checkpoint.parquet")
    return [add for add in pq.read_table(path)["add"].to_pylist() if add]


def ids(lake):
    """By key, the stable id and version, as the protocol has readers find them."""
    settings, found = lake.table().metadata().configuration, {}
    names = [settings[f"{DOMAIN}.materialized{n}ColumnName"] for n in ("RowId", "RowCommitVersion")]
    for add in live_adds(lake):
        for position, row in enumerate(
            pq.read_table(Path(lake.directory, add["path"])).to_pylist()
        ):
            row_id, version = map(row.get, names)
            found[row["id"]] = (
                add["baseRowId"] + position if row_id is None else row_id,
                add["defaultRowCommitVersion"] if version is None else version,
            )
    return found


def mark(lake, version):
    (domain,) = actions(lake, version, "domainMetadata")
    return json.loads(domain["configuration"])["rowIdHighWaterMark"]


def domain(name, configuration, *, removed=False):
    return {"domainMetadata": {"domain": name, "configuration": configuration, "removed": removed}}


def configure(lake, **settings):
    (metadata,) = actions(lake, 0, "metaData")
    metadata["configuration"] |= {f"delta.{name}": text for name, text in settings.items()}
    write_entry(lake, LAST + 1, [{"metaData": metadata}])


def test_every_call_keeps_the_ids_that_spark_gave(tracked):
    expected, fresh = sparks_ids(), mark(tracked, LAST) + 1
    first, second, third, fourth, last = [*sorted(expected)[10:14], max(expected)]
    tracked.upsert({"id": [first, last, 9000], "town": ["a", "b", "c"]})
    tracked.delete({"id": [second]})
    tracked.forget({"id": [third]}, redact={"town": "gone"})
    tracked.forget({"id": [fourth]}, purge=True)

    found = ids(tracked)
    assert found[9000][0] >= fresh
    expected[9000] = found[9000][0], LAST + 1
    for key, version in ((first, LAST + 1), (last, LAST + 1), (third, LAST + 3)):
        expected[key] = expected[key][0], version
    del expected[second], expected[fourth]
    assert found == expected


def test_sparks_tasks_and_a_compaction_keep_them_too(tracked):
    expected = sparks_ids()
    keys = [min(expected), max(expected)]
    batch = pa.table({"id": [*keys, 9000], "town": ["a", "b", "c"]})
    spark.upsert(tracked.table(), inline_spark.Session().createDataFrame(batch), key="id")
    expected[9000] = ids(tracked)[9000]
    assert tracked.adapter.compact(tracked.target).files_removed
    assert ids(tracked) == expected | {key: (expected[key][0], LAST + 1) for key in keys}


def test_fresh_ids_are_drawn_again_after_a_lost_race(tracked, monkeypatch):
    key = min(sparks_ids())
    tracked.before_commit(monkeypatch, lambda: tracked.upsert({"id": [max(sparks_ids()), 9000]}))
    assert tracked.update({"id": [key], "town": ["a"]}).races_lost == 1

    (add,), (remove,) = (actions(tracked, LAST + 2, kind) for kind in ("add", "remove"))
    assert add["baseRowId"] == mark(tracked, LAST + 1) + 1
    assert mark(tracked, LAST + 2) == add["baseRowId"] + json.loads(add["stats"])["numRecords"] - 1
    assert {"baseRowId", "defaultRowCommitVersion"} <= remove.keys()
    assert actions(tracked, LAST + 2, "commitInfo")[0]["tags"] == {f"{DOMAIN}.preserved": "true"}
    assert ids(tracked)[key] == (sparks_ids()[key][0], LAST + 2)


@pytest.mark.parametrize("is_suspended", [False, True])
def test_no_id_is_stored_unless_tracking_is_enabled(tracked, is_suspended):
    configure(tracked, enableRowTracking="false", rowTrackingSuspended=json.dumps(is_suspended))
    tracked.update({"id": [min(sparks_ids())], "town": ["a"]})
    (add,) = actions(tracked, LAST + 2, "add")
    assert add.get("baseRowId") == (None if is_suspended else mark(tracked, LAST) + 1)
    assert len(actions(tracked, LAST + 2, "domainMetadata")) == (not is_suspended)
    assert "tags" not in actions(tracked, LAST + 2, "commitInfo")[0]
    names = pq.read_schema(Path(tracked.directory, add["path"])).names
    assert names == pa.schema(tracked.table().schema()).names


@pytest.mark.parametrize(
    "action",
    [
        domain(DOMAIN, "{}"),
        domain(DOMAIN, '{"rowIdHighWaterMark":7}'),
        domain(DOMAIN, json.dumps({"rowIdHighWaterMark": 2**63 - 1})),
        domain(DOMAIN, "", removed=True),
    ],
)
def test_a_mark_that_would_give_an_id_twice_is_refused(tracked, action):
    write_entry(tracked, LAST + 1, [action])
    before = tracked.parquet_files()
    with pytest.raises(CorruptError, match="rowIdHighWaterMark"):
        tracked.upsert({"id": [9000]})
    assert tracked.parquet_files() == before


def test_a_purge_keeps_domains_and_reaches_one_that_was_removed(tracked):
    email = pq.read_table(shared.require(FIXTURE) / "rows.parquet")["email"][20].as_py()
    note = json.dumps({"last": email})
    write_entry(tracked, LAST + 1, [domain("app.a", '{"n":1}'), domain("app.b", note)])
    write_entry(tracked, LAST + 2, [domain("app.b", note, removed=True)])
    traces = tracked.forget({"email": [email]}, "email").remaining
    assert any(trace.path.endswith(f"{LAST + 1:020}.json") for trace in traces)

    assert not tracked.forget({"email": [email]}, "email", purge=True).remaining
    assert not holders(tracked.directory, email)
    (checkpoint,) = Path(tracked.directory, "_delta_log").glob("*.checkpoint.parquet")
    domains = filter(None, pq.read_table(checkpoint)["domainMetadata"].to_pylist())
    assert {kept["domain"] for kept in domains} == {"app.a", DOMAIN}


def test_rows_keep_their_ids_and_versions_when_a_column_is_dropped(tracked):
    name = tracked.table().schema().fields[-1].name
    assert tracked.adapter.drop_columns(tracked.target, name).files_rewritten > 0
    assert ids(tracked) == sparks_ids()

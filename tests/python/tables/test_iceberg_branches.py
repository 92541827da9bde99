"""Calls on a branch, and erasures from all of them."""

import pyarrow as pa
import pytest
from support import inline_spark, lakes
from support.program import pcow_table

import parquet_cow

ROWS = {"id": [1, 2, 3], "email": ["ann@example.org", "bob@example.org", "cy@example.org"]}
ROWS["n"] = [0, 0, 0]
ANN = {"email": ["ann@example.org"]}


@pytest.fixture
def table(iceberg):
    return fork(iceberg.create(ROWS))


def fork(lake, name="dev"):
    lake.target.manage_snapshots().create_branch(lake.version, name, 10**9).commit()
    return lake


def on(lake, branch, column="id"):
    return [row[column] for row in lake.rows(lake.target.refs()[branch].snapshot_id)]


def here(lake, verb, rows, key="id", **options):
    return getattr(lake, verb)(rows, key, **options)


def in_tasks(lake, verb, rows, key="id", **options):
    from parquet_cow import spark

    frame = inline_spark.Session().createDataFrame(pa.table(rows))
    return getattr(spark, verb)(lake.target, frame, key=key, **options)


@pytest.fixture(params=[here, in_tasks])
def call(request):
    return request.param


def test_a_change_moves_only_its_branch(table, call):
    call(table, "upsert", {"id": [1, 4], "n": [1, 4]}, branch="dev")
    call(table, "delete", {"id": [2]}, branch="main")
    report = call(table, "update", {"id": [2], "n": [2]}, branch="dev")
    assert (on(table, "dev", "n"), on(table, "main")) == ([1, 2, 0, 4], [1, 3])
    ref = table.target.refs()["dev"]
    assert (ref.snapshot_id, ref.max_ref_age_ms) == (report.snapshot, 10**9)


def test_the_shell_takes_a_branch(table, tmp_path, capfd):
    def run(command, *arguments):
        return pcow_table([command, *table.command_line, *arguments])

    assert run("delete", "--where", "id=2", "--branch", "dev") == 0
    assert (on(table, "dev"), on(table, "main")) == ([1, 3], [1, 2, 3])
    assert run("forget", "--where", "email=ann@example.org", "--purge") == 0
    assert (on(table, "dev"), on(table, "main")) == ([3], [2, 3])
    assert pcow_table(["delete", str(tmp_path), "--where", "id=2", "--branch", "dev"]) == 1
    assert "--branch takes an Iceberg table" in capfd.readouterr().err


@pytest.mark.parametrize(("name", "words"), [("v1", "is a tag"), ("", "is no branch")])
def test_only_a_branch_is_committed_to(table, call, name, words):
    table.target.manage_snapshots().create_tag(table.version, "v1").commit()
    before = table.target.metadata_location
    with pytest.raises(parquet_cow.InvalidArgumentError, match=words):
        call(table, "delete", {"id": [1]}, branch=name)
    assert table.target.metadata_location == before


def test_a_delta_table_has_no_branch(delta, call):
    with pytest.raises(parquet_cow.UnsupportedError, match="branch"):
        call(delta.create(ROWS), "delete", {"id": [1]}, branch="dev")


def test_a_commit_to_another_branch_is_no_conflict(table, monkeypatch):
    table.before_commit(monkeypatch, lambda: table.remove("id", 1))
    assert table.update({"id": [1], "n": [1]}, branch="dev").files_redone == 0
    assert (on(table, "dev", "n"), on(table, "main")) == ([1, 0, 0], [2, 3])


def test_a_lost_reply_is_settled_on_the_branch(table, monkeypatch):
    table.lose_replies(monkeypatch, commits=True)
    assert table.delete({"id": [1]}, branch="dev").snapshot == table.versions()[-1]


def test_one_index_answers_for_each_branch(table):
    table.build_index(branch="dev")
    table.upsert({"id": [4], "n": [4]}, branch="dev")
    table.delete({"id": [1]}, branch="dev")
    assert table.update({"id": [1, 4], "n": [7, 7]}).unmatched_rows == (1,)
    assert table.update({"id": [1, 4], "n": [8, 8]}, branch="dev").unmatched_rows == (0,)
    assert (on(table, "main", "n"), on(table, "dev", "n")) == ([7, 0, 0], [0, 0, 8])


def test_a_delete_is_remembered_only_on_its_branch(table, call):
    call(table, "delete", {"id": [1], "n": [9]}, order_by="n", branch="dev")
    call(table, "delete", {"id": [2], "n": [9]}, order_by="n")
    for branch in ("dev", "main"):
        call(table, "upsert", {"id": [1, 2], "n": [5, 5]}, order_by="n", branch=branch)
    assert (on(table, "dev"), on(table, "main")) == ([2, 3], [1, 3])
    assert on(table, "dev", "n") == on(table, "main", "n") == [5, 0]


def test_an_erasure_visits_each_branch(table, call):
    fork(table, "same").upsert({"id": [4], **ANN}, branch="dev")
    assert call(table, "forget", ANN, "email", purge=True).remaining == ()
    assert on(table, "dev") == on(table, "same") == on(table, "main") == [2, 3]
    assert lakes.holders(table.folder, "ann@") == []


def test_a_redaction_that_keeps_its_key_is_complete(table, call):
    report = call(table, "forget", {"id": [1]}, redact=["email"], purge=True)
    assert 'on the branch "dev"' in {trace.detail for trace in report.cleaned}
    assert on(table, "dev", "email") == [None, *ROWS["email"][1:]]
    assert (report.remaining, lakes.holders(table.folder, "ann@")) == ((), [])


def test_compaction_takes_a_branch(table):
    table.target.append(pa.table(ROWS), branch="dev")
    assert table.adapter.compact(table.target, branch="dev").files_removed > 0
    assert (on(table, "dev"), on(table, "main")) == ([1, 1, 2, 2, 3, 3], [1, 2, 3])


def test_a_dry_run_changes_no_branch(table, call):
    before = table.target.metadata_location
    report = call(table, "forget", ANN, "email", purge=True, dry_run=True)
    assert list(report.snapshots_given_up) == [table.version]
    assert table.target.metadata_location == before


def test_a_tag_and_the_branches_that_are_not_named_are_reported(table, call):
    table.target.manage_snapshots().create_tag(table.version, "v1").commit()
    report = call(table, "forget", ANN, "email", purge=True, branch="dev")
    (kept,) = (trace.detail for trace in report.remaining if trace.place == "snapshot")
    assert sorted(kept.split('"')[1::2]) == ["main", "v1"]
    assert (on(table, "dev"), on(table, "main"), on(table, "v1")) == ([2, 3], [1, 2, 3], [1, 2, 3])


def test_a_purge_reaches_a_branchs_deletes_and_partitions(iceberg, call):
    fork(iceberg.create({"id": [2, 3], "email": ROWS["email"][1:], "p": [0, 0]}))
    iceberg.delete_by_value({"email": ROWS["email"][:2]}, branch="dev")
    with iceberg.target.update_spec() as spec:
        spec.add_identity("email")
    iceberg.upsert({"id": [1], **ANN}, branch="dev")
    assert call(iceberg, "forget", ANN, "email", purge=True).remaining == ()
    assert (on(iceberg, "dev"), on(iceberg, "main")) == ([3], [2, 3])
    assert lakes.holders(iceberg.folder, "ann@") + lakes.holders(iceberg.folder, "ann%40") == []

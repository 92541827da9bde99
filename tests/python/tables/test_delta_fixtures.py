"""Every call, on each of the Delta tables that Spark wrote. deltalake reads the result."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import inline_spark, shared
from support.delta_log import copy_of_sparks, queried, widened_rows
from support.lakes import holders
from support.program import pcow_table

import parquet_cow
from parquet_cow import spark

NAMES = sorted(path.name for path in shared.FOLDER.glob("tables/delta/*")) or ["absent"]


@pytest.mark.parametrize("name", NAMES)
def test_each_call_leaves_the_rows_of_a_plain_model(delta, name):
    given = copy_of_sparks(delta, name)
    rows = {row["id"]: row for row in given.to_pylist()}
    first, second, middle, last = (sorted(rows)[at] for at in (0, 1, len(rows) // 2, -1))
    absent = sorted(set(range(last + 2)) - rows.keys())[0]

    def check():
        read = widened_rows if name == "type_widening" else queried
        assert read(delta) == [tuple(rows[key].values()) for key in sorted(rows)]

    assert delta.update({"id": [first, absent], "email": ["a@b.c", "d@e.f"]}).rows_updated == 1
    rows[first]["email"] = "a@b.c"
    check()
    assert delta.build_index().rows >= len(rows)
    changes = [rows[last] | {"email": "g@h.i"}, rows[second] | {"id": absent, "email": "j@k.l"}]
    assert delta.upsert(pa.Table.from_pylist(changes, given.schema)).rows_inserted == 1
    rows |= {row["id"]: row for row in changes}
    found = parquet_cow.get(delta.adapter.dataset(delta.target), pa.table({"id": [last]}), key="id")
    assert pa.table(found).to_pylist() == [rows[last]]
    assert delta.delete({"id": [second]}).rows_deleted == 1
    del rows[second]
    check()
    delta.adapter.compact(delta.target)
    check()
    subject = rows.pop(middle)["email"]
    assert not delta.forget({"email": [subject]}, "email").complete
    assert delta.forget({"email": [subject]}, "email", purge=True).remaining == ()
    assert holders(delta.directory, subject) == []
    check()


def in_tasks(lake, verb, rows, tmp_path):
    frame = inline_spark.Session().createDataFrame(pa.table(rows))
    options = {"purge": True} if verb == "forget" else {}
    report = getattr(spark, verb)(lake.table(), frame, key="id", **options)
    assert verb != "forget" or report.complete


def in_the_shell(lake, verb, rows, tmp_path):
    pq.write_table(pa.table(rows), tmp_path / "batch")
    options = ["--key", "id", "--from", str(tmp_path / "batch"), *["--purge"] * (verb == "forget")]
    assert pcow_table([verb, *lake.command_line, *options]) == 0


@pytest.mark.parametrize("call", [in_tasks, in_the_shell])
def test_sparks_tasks_and_the_shell_honour_all_features_at_once(delta, tmp_path, call):
    rows = copy_of_sparks(delta, "clustered_all_features").to_pylist()
    emails = {row["id"]: row["email"] for row in rows}
    call(delta, "upsert", {"id": [8, 250], "email": ["a@b.c", "d@e.f"]}, tmp_path)
    call(delta, "delete", {"id": [251]}, tmp_path)
    call(delta, "forget", {"id": [450]}, tmp_path)
    del emails[251]
    assert holders(delta.directory, emails.pop(450)) == []
    assert {row[0]: row[1] for row in queried(delta)} == emails | {8: "a@b.c", 250: "d@e.f"}
